"""Join a file's segments, however many and noisy, into the changes that expression can see."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.region import AUTOSOMES, CHROMOSOMES, Region
from partcnv_cli.genome.bands import HETEROCHROMATIN, band_table, chromosome_length
from partcnv_cli.karyotype.dna.log_ratios import level_and_threshold, threshold_for
from partcnv_cli.karyotype.dna.segments import Segments

# Bases of euchromatin. Expression cannot tell a smaller change from a co-regulated locus, and
# smaller runs of homozygosity are often inborn.
SMALLEST, SMALLEST_LOH = 5_000_000, 10_000_000
# The bases of evidence that an end costs, so that a change bridges up to twice as many.
END_BASES = 2_000_000
# Evidence for each base: of a change's direction with other copies, and of a gap among segments.
OTHER_COPIES, UNCOVERED = 0.6, -0.1
# Copies that are a fraction count as changed from this far off a whole number.
SUBCLONAL = 0.25
# A change's `step` beside the gains and losses of copies. Further copies are one state.
LOH, MOST_GAINED = 0.5, 4
PLOIDY_RANGE = (2, 8)
# Of the threshold: the log ratio from which a segment may be part of a change, and that from which
# a change is certain.
SUPPORTS, CERTAIN = 0.7, 1.5
# Bases. There are so many shorter stretches that only a certain change is listed.
SHORT = 20_000_000


@dataclass(frozen=True)
class Calls:
    """For each segment, what it would be a part of."""

    step: np.ndarray  # a change of copies, LOH or 0. NaN where the segment does not say
    evidence: np.ndarray  # for that step against none: from -1 to 1, or NaN
    copies: np.ndarray  # NaN where only the direction is known
    ploidy: int = 2
    # For log ratios: each one's distance from the level, and the least for a long change.
    ratio: np.ndarray | None = None
    threshold: float = 0


@dataclass(frozen=True)
class DnaChange:
    region: Region
    step: float
    copies: int | None
    share: float | None
    certain: bool


def stated_calls(segments: Segments, usual_of_x_and_y: tuple[float, float]) -> Calls:
    """From the program's own copies and states. X and Y have those copies in a diploid cell."""
    ploidy = _ploidy(segments)
    usual = np.array([*[2] * len(AUTOSOMES), *usual_of_x_and_y])[segments.chromosome]
    usual = np.ceil(usual * ploidy / 2)
    excess = segments.copies - usual
    direction = np.sign(excess) * (np.abs(excess) >= SUBCLONAL)
    # A state is against two copies. It also knows of a mosaic that the copies round away.
    for state, sign in (("gain", 1), ("loss", -1), ("neutral", 0), ("loh", 0)):
        decides = np.isnan(excess) | bool(sign and ploidy == 2)
        direction[(segments.state == state) & decides] = sign
    direction[np.isnan(usual) | (usual == 0)] = np.nan
    agrees = direction * excess > 0
    step = direction * np.where(agrees, np.abs(excess).round().clip(1), 1)
    homozygous = (segments.state == "loh") | (segments.minor <= 1 - SUBCLONAL)
    copies = np.where(agrees, (usual + step).clip(0), np.nan)
    step[homozygous & (step == 0) & (segments.chromosome < len(AUTOSOMES))] = LOH
    evidence = np.where(step == 0, -1, np.sign(np.abs(step)))
    return Calls(step.clip(max=MOST_GAINED), evidence, copies, ploidy)


def ratio_calls(segments: Segments) -> Calls:
    level, threshold = level_and_threshold(segments)
    # Those of X and Y depend on the sex of the program's reference, which no file states.
    ratio = np.where(segments.chromosome < len(AUTOSOMES), segments.log_ratio - level, np.nan)
    evidence = (np.abs(ratio) / (SUPPORTS * threshold) - 1).clip(max=1)
    return Calls(np.sign(ratio), evidence, np.full(len(ratio), np.nan), 2, np.abs(ratio), threshold)


def large_changes(segments: Segments, calls: Calls) -> list[DnaChange]:
    # A file with no unchanged segment lists only changes, and so what it leaves out is unchanged.
    gap = UNCOVERED if (calls.evidence < 0).any() else -1
    numbers = np.unique(segments.chromosome[calls.evidence > 0]).tolist()
    return [each for number in numbers for each in _changes_on(number, segments, calls, gap)]


def covered_bases(segments: Segments) -> np.ndarray:
    """(segments,) the euchromatin of each."""
    bases = np.zeros(len(segments))
    for number in np.unique(segments.chromosome).tolist():
        here = segments.chromosome == number
        bases[here] = _before(number, segments.end[here]) - _before(number, segments.start[here])
    return bases


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float | None:
    known = np.isfinite(values) & (weights > 0)
    if not known.any():
        return None
    return float(np.quantile(values[known], 0.5, weights=weights[known], method="inverted_cdf"))


def _ploidy(segments: Segments) -> int:
    """The median copies of the autosomes, with two wherever the file gives none."""
    counted = segments.take((segments.chromosome < len(AUTOSOMES)) & np.isfinite(segments.copies))
    bases = covered_bases(counted)
    whole = sum(_before(n, chromosome_length(name)) for n, name in enumerate(AUTOSOMES))
    median = weighted_median(np.append(counted.copies, 2), np.append(bases, whole - bases.sum()))
    return int(np.clip(round(median or 0), *PLOIDY_RANGE))


def _before(number: int, positions: np.ndarray | int) -> np.ndarray:
    """The bases of euchromatin before each position of a chromosome."""
    bands = band_table()[CHROMOSOMES[number]]
    sizes = [(band.end - band.start) * (band.stain not in HETEROCHROMATIN) for band in bands]
    return np.interp(positions, [0, *(band.end for band in bands)], np.cumsum([0, *sizes]))


def _changes_on(number: int, segments: Segments, calls: Calls, gap: float) -> Iterator[DnaChange]:
    rows = np.flatnonzero((segments.chromosome == number) & np.isfinite(calls.step))
    start, end = segments.start[rows], segments.end[rows]
    if gap == UNCOVERED:
        # Probes and baits stop short of a chromosome's ends.
        length = chromosome_length(CHROMOSOMES[number])
        unmeasured = np.diff(_before(number, np.array([0, start.min(), end.max(), length])))
        start[(start == start.min()) & (unmeasured[0] < SMALLEST)] = 0
        end[(end == end.max()) & (unmeasured[-1] < SMALLEST)] = length
    edges = np.unique([start, end])
    bases = np.diff(_before(number, edges))
    # Where segments overlap, a gain or loss shows over an LOH, and a short one over a long one.
    rank = np.abs(calls.step[rows]).clip(max=1)
    holder = np.full(len(bases), -1)
    for at in np.lexsort((start - end, rank)):
        holder[slice(*edges.searchsorted([start[at], end[at]]))] = rows[at]

    step, evidence = calls.step[holder, None], calls.evidence[holder, None]
    states = np.unique(np.append(calls.step[rows], 0))
    alike = (step * states > 0) & (step != LOH) & (states != LOH)
    scores = np.where(step == states, evidence, np.where(alike, OTHER_COPIES, -1))
    scores = np.where(holder[:, None] < 0, gap, scores) * (states != 0)
    path = _best_path(scores * bases[:, None])

    for run in np.split(np.arange(len(path)), np.flatnonzero(np.diff(path)) + 1):
        state = path[run[0]] if len(run) else 0
        if not len(shown := run[scores[run, state] > 0]):
            continue
        run = np.arange(shown[0], shown[-1] + 1)
        if (size := bases[run].sum()) < (SMALLEST_LOH if states[state] == LOH else SMALLEST):
            continue
        strength = np.inf
        if calls.ratio is not None:
            measured = run[holder[run] >= 0]
            ratio = weighted_median(calls.ratio[holder[measured]], bases[measured]) or 0
            strength = ratio / threshold_for(size, calls.threshold)
        if strength < (1 if size >= SHORT else CERTAIN):
            continue
        own = shown[step[shown, 0] == states[state]]
        copies = weighted_median(calls.copies[holder[own]], bases[own])
        yield DnaChange(
            Region(CHROMOSOMES[number], int(edges[run[0]]), int(edges[run[-1] + 1])),
            float(states[state]),
            None if copies is None else round(copies),
            weighted_median(segments.share[holder[own]], bases[own]),
            certain=strength >= CERTAIN,
        )


def _best_path(scores: np.ndarray) -> np.ndarray:
    """(pieces,) states by Viterbi's algorithm, for scores (pieces, states)."""
    best = np.zeros(scores.shape[1])
    before = np.empty(scores.shape, dtype=int)
    states = np.arange(len(best))
    for row, own in zip(before, scores, strict=True):
        switched = best.max() - END_BASES
        row[:] = np.where(best >= switched, states, best.argmax())
        best = np.maximum(best, switched) + own
    path = [int(best.argmax())]
    for row in before[:0:-1]:
        path.append(int(row[path[-1]]))
    return np.array(path[::-1][: len(scores)])
