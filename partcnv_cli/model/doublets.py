"""Find droplets that hold two cells, by their nearness to simulated doublets in the cell state.

A cell between two types may be a doublet or in transition. Doublets pair at random, so they fill
every place that the simulated ones do, in proportion. The emptiest of those places therefore bound
the sample's doublet rate, and cells are flagged only where that rate explains most of them.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from partcnv_cli.data.blocks import in_threads
from partcnv_cli.data.sample import Sample
from partcnv_cli.model.state import fit_state, squared_distances, subsample

NEIGHBOURS = 40
# With less, a neighbourhood is much of the sample, or the state cannot tell cell types apart.
MIN_CELLS, MIN_GENES = 100, 200
TOO_SMALL = f"Doublets were not looked for: that takes {MIN_CELLS} cells and {MIN_GENES} genes."
PAIRS_PER_CELL = 3
# Two cells share a droplet's reagents, so a simulated doublet keeps from this share of their
# counts up to all of them.
LEAST_YIELD = 0.6
# Two cells are of different types from this squared distance, in units of what noise alone gives.
# A doublet of one type is only a deep cell, and to look for it would remove the largest cells.
MIN_PARENT_DISTANCE = 2.0
# The rate is read from at least this share of the simulated doublets. The few that are least like
# any cell were often made from a doublet, and hold three cells, as hardly any droplet does.
MIN_CAUGHT = 1 / 3
# That of a heavily loaded droplet run. A higher estimate is taken to come from single cells.
MAX_RATE = 0.15
# Cells scored at a time: their distances to the reference stay near the processor's cache.
BLOCK_CELLS = 128


@dataclass(frozen=True)
class Reference:
    """The fitted cells, then the doublets simulated from them."""

    points: np.ndarray  # (cells + doublets, dimensions)
    parents: np.ndarray  # (cells + doublets, 2) positions of cells; a cell is both its own
    cells: int

    def own_scores(self) -> np.ndarray:
        """(cells + doublets,) how many of each point's NEIGHBOURS are simulated doublets."""
        rows = np.arange(self.parents.size) // 2
        holds = sparse.csr_array((np.ones(len(rows)), (rows, self.parents.ravel())))
        # Points that share a cell share its noise, so they are not each other's neighbours.
        kin = holds @ holds.T
        scores = np.empty(len(self.points), dtype=int)
        for part in _blocks(len(self.points)):
            distances = squared_distances(self.points[part], self.points)
            distances[kin[part].nonzero()] = np.inf
            radius = _smallest(distances, NEIGHBOURS)
            scores[part] = NEIGHBOURS - (distances[:, : self.cells] <= radius).sum(axis=1)
        return scores

    def reaches(self, points: np.ndarray, score: int) -> np.ndarray:
        """(points,) whether others have at least this score, which is quicker than scoring them."""
        distances = squared_distances(points, self.points)
        radius = _smallest(distances[:, : self.cells], NEIGHBOURS - score + 1)
        return np.count_nonzero(distances[:, self.cells :] < radius, axis=1) >= score


def find_doublets(
    sample: Sample, library: np.ndarray | None, *, seed: int = 0, threads: int = 1
) -> np.ndarray | None:
    """(cells,) a mask, or None if the sample is too small to tell.

    `library` numbers each cell's, and doublets form within one.
    """
    if len(sample) < MIN_CELLS or len(sample.genes) < MIN_GENES:
        return None
    library = np.zeros(len(sample), dtype=int) if library is None else library
    rng, columns = np.random.default_rng(seed), sample.genes.column
    fitted, doublet = subsample(sample, seed), np.zeros(len(sample), dtype=bool)
    pairs = random_pairs(library[fitted], rng)
    # Fitted to the simulated doublets too, the state shows what sets them apart.
    joined = _with_simulated(sample, fitted, pairs, rng)
    state = fit_state(joined.by_gene(columns, subsample(joined, seed)), sample.genes, seed)

    def place(among: Sample, cells: np.ndarray) -> np.ndarray:
        """(cells, components + 1) the state, and then the log depth."""
        counts = among.by_gene(columns, cells)
        depth = state.depth(counts)
        return np.column_stack([state.components(counts, depth), np.log(depth)])

    blocks = (joined.rows[part] for part in _blocks(len(joined)))
    points = np.vstack(list(in_threads(partial(place, joined), blocks, threads)))
    # The weakest component stands for noise. An e-fold depth counts as much as its spread.
    noise = points[: len(fitted), :-1].std(axis=0).min()
    scale = np.append(np.ones(points.shape[1] - 1, dtype=np.float32), noise)
    apart = ((points[pairs[:, 0]] - points[pairs[:, 1]])[:, :-1] ** 2).mean(axis=1)
    mixed = apart >= MIN_PARENT_DISTANCE * 2 * noise**2
    if mixed.sum() < NEIGHBOURS:
        return doublet
    reference = Reference(
        points[np.append(np.ones(len(fitted), dtype=bool), mixed)] * scale,
        np.vstack([np.arange(len(fitted)).repeat(2).reshape(-1, 2), pairs[mixed]]),
        len(fitted),
    )
    scores, simulated = np.split(reference.own_scores(), [len(fitted)])
    cut = least_doublet_score(scores, simulated, MAX_RATE * mixed.mean())
    if cut > NEIGHBOURS:
        return doublet
    others = np.setdiff1d(np.arange(len(sample)), fitted)

    def judge(part: slice) -> np.ndarray:
        return reference.reaches(place(sample, others[part]) * scale, cut)

    flagged = in_threads(judge, _blocks(len(others)), threads)
    doublet[np.append(fitted, others)] = np.concatenate([scores >= cut, *flagged])
    return doublet


def _with_simulated(
    sample: Sample, cells: np.ndarray, pairs: np.ndarray, rng: np.random.Generator
) -> Sample:
    """The cells, and then a doublet for each pair of positions among them."""
    parts, totals = [sample.counts[sample.rows[cells]]], sample.totals[cells]
    kept = rng.uniform(LEAST_YIELD, 1, len(pairs))
    for block in _blocks(len(pairs)):
        sums = parts[0][pairs[block, 0]].astype(np.int64) + parts[0][pairs[block, 1]]
        thinned = rng.binomial(sums.data, kept[block].repeat(np.diff(sums.indptr)))
        sums.data = thinned.astype(np.min_scalar_type(thinned.max()))
        sums.eliminate_zeros()
        parts.append(sums)
    totals = np.append(totals, totals[pairs].sum(axis=1) * kept)
    counts = sparse.vstack(parts, format="csr")
    return replace(sample, counts=counts, rows=np.arange(len(totals)), totals=totals, sc2p=None)


def random_pairs(library: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(pairs, 2) positions of two different cells of one library."""
    pairs = []
    for number in np.unique(library):
        ring = rng.permutation(np.flatnonzero(library == number))
        steps = range(1, min(PAIRS_PER_CELL + 1, len(ring)))
        pairs += [np.column_stack([ring, np.roll(ring, step)]) for step in steps]
    return np.vstack(pairs)


def least_doublet_score(scores: np.ndarray, simulated: np.ndarray, max_rate: float) -> int:
    """The cut with the fewest expected errors, from the scores of cells and simulated doublets.

    It is above NEIGHBOURS where no cell should be flagged.
    """
    cuts = np.arange(NEIGHBOURS + 2)
    cells, doublets = (
        len(values) - np.searchsorted(np.sort(values), cuts) for values in (scores, simulated)
    )
    caught = doublets / len(simulated)
    # Each cut bounds the number of doublets. The surest bound is taken, less one standard error,
    # so that a stray cell or two is no evidence of doublets.
    error = np.sqrt(cells + 1)
    best = np.argmin((cells + 2 * error)[caught >= MIN_CAUGHT] / caught[caught >= MIN_CAUGHT])
    found = np.clip((cells - error)[best] / caught[best], 0, max_rate * len(scores)) * caught
    gain = found - (cells - found)
    return int(cuts[::-1][gain[::-1].argmax()])


def _smallest(distances: np.ndarray, rank: int) -> np.ndarray:
    """(rows, 1) each row's value of that rank, counted from 1."""
    return np.partition(distances, rank - 1, axis=1)[:, rank - 1, None]


def _blocks(count: int) -> list[slice]:
    return [slice(first, first + BLOCK_CELLS) for first in range(0, count, BLOCK_CELLS)]
