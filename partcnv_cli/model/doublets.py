"""Find droplets that hold two cells, by their nearness to simulated doublets in the cell state.

A cell between two types may be a doublet or in transition. Doublets pair at random, so they fill
every place that the simulated ones do, in proportion. The emptiest of those places therefore bound
the sample's doublet rate, and cells are flagged only where that rate explains most of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from partcnv_cli.data.blocks import in_threads, slices
from partcnv_cli.data.sample import CELLS_AT_ONCE, Sample
from partcnv_cli.model.state import FITTED_CELLS, subsample, variable_genes

NEIGHBOURS = 40
# With less, a neighbourhood is much of the sample, or the state cannot tell cell types apart.
MIN_DOUBLET_CELLS, MIN_STATE_GENES = 100, 200
TOO_SMALL = (
    f"Doublets were not looked for: that takes {MIN_DOUBLET_CELLS} cells "
    f"and {MIN_STATE_GENES} genes."
)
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
SCORED_CELLS = 128
# So many simulated doublets tell how the scores of all are spread.
SCORED_DOUBLETS = 1_500


@dataclass(frozen=True)
class Neighbours:
    """The fitted cells, then the doublets simulated from them."""

    points: np.ndarray  # (cells + doublets, dimensions)
    parents: np.ndarray  # (cells + doublets, 2) positions of cells; a cell is both its own
    cells: int

    def own_scores(self, chosen: np.ndarray) -> np.ndarray:
        """(chosen,) how many of each of these points' NEIGHBOURS are simulated doublets."""
        rows = np.arange(self.parents.size) // 2
        holds = sparse.csr_array((np.ones(len(rows)), (rows, self.parents.ravel())))
        # Points that share a cell share its noise, so they are not each other's neighbours.
        kin = holds[chosen] @ holds.T
        scores = np.empty(len(chosen), dtype=int)
        for part in slices(len(chosen), SCORED_CELLS):
            distances = self._distances(self.points[chosen[part]])
            distances[kin[part].nonzero()] = np.inf
            nearest = np.partition(distances[:, : self.cells], NEIGHBOURS - 1)[:, :NEIGHBOURS]
            distances.partition(NEIGHBOURS - 1)
            scores[part] = (nearest > distances[:, NEIGHBOURS - 1, None]).sum(axis=1)
        return scores

    def reaches(self, points: np.ndarray, score: int) -> np.ndarray:
        """(points,) whether others have at least this score, which is quicker than scoring them."""
        distances = self._distances(points)
        distances[:, : self.cells].partition(NEIGHBOURS - score)
        radius = distances[:, NEIGHBOURS - score, None]
        return (distances[:, self.cells :] < radius).sum(axis=1, dtype=np.int16) >= score

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """(points, reference) squared, less a constant in each row, which takes one product."""
        return np.insert(points, 0, 1, axis=1) @ self._terms

    @cached_property
    def _terms(self) -> np.ndarray:
        return np.vstack([(self.points**2).sum(axis=1), -2 * self.points.T])


def find_doublets(
    sample: Sample, library: np.ndarray | None, *, seed: int = 0, threads: int = 1
) -> np.ndarray | None:
    """(cells,) a mask, or None if the sample is too small to tell.

    `library` numbers each cell's, and doublets form within one.
    """
    if len(sample) < MIN_DOUBLET_CELLS or len(sample.genes) < MIN_STATE_GENES:
        return None
    library = np.zeros(len(sample), dtype=int) if library is None else library
    rng, fitted = np.random.default_rng(seed), subsample(sample, seed)
    variable, doublet = variable_genes(sample, fitted), np.zeros(len(sample), dtype=bool)
    real, pairs = variable.counts(fitted), random_pairs(library[fitted], rng)
    by_cell = real.T.copy()

    def simulated(part: slice) -> np.ndarray:
        """Rounding at random thins small counts much as a binomial does, and far faster."""
        own, sums = np.random.default_rng([seed, part.start]), by_cell[pairs[part, 0]]
        sums += by_cell[pairs[part, 1]]
        sums *= own.uniform(LEAST_YIELD, 1, (len(sums), 1)).astype(np.float32)
        sums += own.random(sums.shape, dtype=np.float32)
        return np.floor(sums, out=sums).T

    # Fitted to simulated doublets too, the state shows what sets them apart.
    step = -(-(len(fitted) + len(pairs)) // FITTED_CELLS)
    state = variable.fit(
        np.hstack([real[:, ::step], simulated(slice(0, None, step))]), seed, threads
    )

    def place(counts: np.ndarray) -> np.ndarray:
        """(cells, components + 1) the state, and then the log depth."""
        depth = state.depth(counts)
        return np.column_stack([state.components(counts, depth), np.log(depth)])

    parts = in_threads(
        lambda part: place(simulated(part)), slices(len(pairs), SCORED_CELLS), threads
    )
    points = np.vstack([place(real), *parts])
    # The weakest component stands for noise. An e-fold depth counts as much as its spread.
    noise = points[: len(fitted), :-1].std(axis=0).min()
    scale = np.append(np.ones(points.shape[1] - 1, dtype=np.float32), noise)
    apart = ((points[pairs[:, 0]] - points[pairs[:, 1]])[:, :-1] ** 2).mean(axis=1)
    mixed = apart >= MIN_PARENT_DISTANCE * 2 * noise**2
    if mixed.sum() < NEIGHBOURS:
        return doublet
    reference = Neighbours(
        points[np.append(np.ones(len(fitted), dtype=bool), mixed)] * scale,
        np.vstack([np.arange(len(fitted)).repeat(2).reshape(-1, 2), pairs[mixed]]),
        len(fitted),
    )
    scores = reference.own_scores(np.arange(len(fitted)))
    some = np.arange(len(fitted), len(reference.points), mixed.sum() // SCORED_DOUBLETS + 1)
    cut = least_doublet_score(scores, reference.own_scores(some), MAX_RATE * mixed.mean())
    if cut > NEIGHBOURS:
        return doublet
    others = np.delete(np.arange(len(sample)), fitted)

    def judge(block: slice) -> np.ndarray:
        own = place(variable.counts(others[block])) * scale
        return np.concatenate(
            [reference.reaches(own[part], cut) for part in slices(len(own), SCORED_CELLS)]
        )

    flagged = in_threads(judge, slices(len(others), CELLS_AT_ONCE), threads)
    doublet[np.append(fitted, others)] = np.concatenate([scores >= cut, *flagged])
    return doublet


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
