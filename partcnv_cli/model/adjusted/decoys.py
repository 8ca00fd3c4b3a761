"""The untouched genome as a yardstick: decoy regions, and arms that are not so untouched."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.model.adjusted.evidence import Evidence, fit_drift, grow, log_ratio
from partcnv_cli.model.adjusted.split import fit_splits
from partcnv_cli.model.adjusted.survey import Survey
from partcnv_cli.model.workers import Workers

DECOYS = 20
# The least log Bayes factor for `detected`, however quiet the decoys are.
MIN_GAIN = 10.0
# Twenty decoys cannot show a tail of one in a hundred, so the threshold stands well above this
# quantile of them. Their maximum would let one unlisted change hide a listed one.
DECOY_QUANTILE, DECOY_MARGIN = 0.9, 3.0
# An arm is scanned if it has this many genes, and the most suspect get a mixture.
MIN_ARM_GENES, MAX_SUSPECTS = 50, 10
# Some forty arms are scanned with no prior reason, so a warning takes more than a verdict does.
MIN_UNLISTED_GAIN = 20.0


@dataclass(frozen=True)
class Unlisted:
    arm: str  # "chr5q"
    change: str
    fraction: float


def decoy_evidence(survey: Survey, genes: np.ndarray, unlisted: list[Unlisted]) -> Evidence:
    """Runs of untouched bins, spread over the genome, with the information that `genes` have."""
    panel = survey.panel
    bins = panel.reference_bins
    clear = bins[~np.isin(panel.arms[bins], [each.arm for each in unlisted])]
    bins = clear if 2 * len(clear) >= len(bins) else bins
    information = survey.view.bin_sums[1, bins].sum(axis=1, dtype=float)
    wanted = min(survey.sums(survey.view, [genes])[1].sum(dtype=float), information.sum() / 3)
    running = np.concatenate([[0], np.cumsum(np.tile(information, 2))])
    firsts = np.unique(np.arange(DECOYS) * len(bins) // DECOYS)
    lasts = np.abs(running - (running[firsts] + wanted)[:, None]).argmin(axis=1)
    runs = [np.arange(a, max(b, a + 1)) % len(bins) for a, b in zip(firsts, lasts, strict=True)]
    return survey.bin_evidence([bins[run] for run in runs])


def threshold_of(decoy_gains: np.ndarray) -> float:
    return MIN_GAIN + DECOY_MARGIN * max(float(np.quantile(decoy_gains, DECOY_QUANTILE)), 0)


def find_unlisted(survey: Survey, workers: Workers) -> list[Unlisted]:
    """Chromosome arms that look gained or lost, outside every listed region."""
    panel, cells = survey.panel, survey.view.cells
    sizes = np.array([len(genes) for genes in panel.bins])
    free = ~panel.listed_bins & ~np.isin(panel.arms, ["chrXp", "chrXq"])
    arms = {arm: np.flatnonzero(free & (panel.arms == arm)) for arm in panel.arms.tolist()}
    arms = {arm: bins for arm, bins in arms.items() if sizes[bins].sum() >= MIN_ARM_GENES}
    if not arms:
        return []
    evidence = survey.bin_evidence(list(arms.values()))
    suspects = np.argsort(-_suspicion(evidence, cells.design), kind="stable")[: MAX_SUSPECTS // 2]
    ratios = np.tile([log_ratio(0.5), log_ratio(1.5)], len(suspects))
    splits = fit_splits(evidence.take(np.repeat(suspects, 2)), cells, ratios, workers)
    best = {
        suspect: max(splits[2 * number : 2 * number + 2], key=lambda split: split.gain)
        for number, suspect in enumerate(suspects.tolist())
    }
    return [
        Unlisted(arm, "gain" if split.log_ratio > 0 else "loss", float(split.probability.mean()))
        for number, arm in enumerate(arms)
        if (split := best.get(number)) and split.gain >= MIN_UNLISTED_GAIN
    ]


def _suspicion(evidence: Evidence, design: np.ndarray) -> np.ndarray:
    """(sets,) how far each strays from the baseline, in its drift and in its cells' spread."""
    precision = np.linalg.inv(evidence.drift_covariance)
    drift = fit_drift(evidence, design, precision)[0]
    mean = grow(evidence.expected, drift, design)
    squares = np.minimum((evidence.observed - mean) ** 2 / (mean + mean**2 / evidence.size), 16)
    spread = squares.mean(axis=1)
    excess = np.maximum(spread / np.median(spread) - 1, 0)
    return np.einsum("si,sij,sj->s", drift, precision, drift) + len(design) * excess**2 / 2
