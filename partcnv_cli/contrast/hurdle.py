"""A two-part hurdle test after MAST (Finak et al., 2015), for many genes at once.

One part asks whether a gene is detected more often in the clone, and the other whether it is higher
where it is detected. The parts are independent, so their χ² statistics add up.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from partcnv_cli.data.blocks import slices, with_values

# Cochran's rule: a part is used only where the smaller group expects this many informative cells.
MIN_EXPECTED = 5
# Standard deviation of the normal prior on the clone's log odds ratio; MAST's Cauchy prior has this
# scale. It keeps a gene that one group lacks altogether from counting for too much.
EFFECT_PRIOR_SD = 2.5
# Keeps the other coefficients finite, and is too small to move a test.
HURDLE_RIDGE = 1e-6
# The logistic part sums over so many values of the covariate in each group, in place of its cells.
NODES = 32
BLOCK_GENES = 500
MAX_NEWTON_STEPS = 50
# In log-likelihood units.
NEWTON_TOLERANCE = 1e-4


@dataclass(frozen=True)
class HurdleTest:
    """Arrays of shape (genes,). A part that was not used has a statistic of NaN."""

    detection: np.ndarray
    level: np.ndarray

    @property
    def p_value(self) -> np.ndarray:
        parts = np.stack([self.detection, self.level])
        used = np.isfinite(parts).sum(axis=0)
        return np.where(used > 0, special.chdtrc(np.maximum(used, 1), np.nansum(parts, axis=0)), 1)


def hurdle_test(
    blocks: Iterable[sparse.csr_array],
    tested: np.ndarray,
    depth: np.ndarray,
    covariate: np.ndarray,
    in_clone: np.ndarray,
) -> HurdleTest:
    """Of the `tested` columns of (cells, genes) counts with no explicit zeros, in blocks of cells.

    The others are (cells,).
    """
    cells, spread = len(depth), covariate.std()
    standard = [(covariate - covariate.mean()) / spread] if spread > 1e-8 else []
    design = np.column_stack([np.ones(cells), *standard, in_clone])
    scale, width, done = np.median(depth) / depth, design.shape[1], 0
    sums = np.zeros((len(tested), width**2 + width + 2))
    for block in blocks:
        own = slice(done, done := done + block.shape[0])
        sums += _sums(block, scale[own], design[own])[tested]
    gram, moments = sums[:, : width**2].reshape(-1, width, width), sums[:, width**2 : -2]
    squares, several = sums[:, -2:].T

    detection, level = np.full((2, len(tested)), np.nan)
    used = (gram[:, 0, 0] > 0) & (gram[:, 0, 0] < cells)
    detection[used] = detection_statistic(gram[used, 0], design)
    # Where nearly every count is 1, the few others are outliers that a t test overrates.
    used = several * min(in_clone.mean(), 1 - in_clone.mean()) >= MIN_EXPECTED
    level[used] = level_statistic(gram[used], moments[used], squares[used])
    return HurdleTest(detection, level)


def _sums(counts: sparse.csr_array, scale: np.ndarray, design: np.ndarray) -> np.ndarray:
    """(genes, _) over the cells that show each: X'X, X'y, y'y, and the number of counts over 1."""
    values = np.log2(1 + counts.data * np.repeat(scale, np.diff(counts.indptr)))
    return np.column_stack(
        [
            with_values(counts, np.ones(counts.nnz)).T @ _products(design),
            with_values(counts, values).T @ design,
            with_values(counts, values**2).T @ design[:, 0],
            with_values(counts, counts.data > 1).T @ design[:, 0],
        ]
    )


def detection_statistic(sufficient: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The logistic likelihood ratio for the design's last column, from X'y (genes, columns)."""
    (nodes, cells), start = _nodes(design), np.zeros_like(sufficient)
    start[:, 0] = special.logit(sufficient[:, 0] / len(design))
    ridge = np.append(np.full(design.shape[1] - 1, HURDLE_RIDGE), EFFECT_PRIOR_SD**-2)
    gain = np.empty(len(sufficient))
    for part in slices(len(sufficient), BLOCK_GENES):
        own, at = sufficient[part], start[part]
        at[:, :-1], null = _logistic(own[:, :-1], nodes[:, :-1], cells, ridge[:-1], at[:, :-1])
        gain[part] = _logistic(own, nodes, cells, ridge, at)[1] - null
    return 2 * np.maximum(gain, 0)


def level_statistic(gram: np.ndarray, moments: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The last column's t test, as the χ² with the same tail, from each gene's X'X, X'y and y'y."""
    inverse = np.linalg.inv(gram + HURDLE_RIDGE * np.eye(gram.shape[1]))
    coefficients = np.einsum("gab,gb->ga", inverse, moments)
    cells, in_clone = gram[:, 0, 0], gram[:, -1, -1]
    df = np.maximum(cells - gram.shape[1], 1)
    variance = (squares - np.vecdot(coefficients, moments + HURDLE_RIDGE * coefficients)) / df
    t = coefficients[:, -1] / np.sqrt(np.maximum(variance, HURDLE_RIDGE) * inverse[:, -1, -1])
    tail = np.maximum(special.stdtr(df, -np.abs(t)), np.finfo(float).tiny)
    return np.where((in_clone > 0) & (in_clone < cells), special.ndtri(tail) ** 2, np.nan)


def _nodes(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fewer rows that stand for the design's, and how many cells each stands for.

    A cell is shared between the two nodes around its covariate, so that every X'y stays possible.
    """
    nodes, cells = [], []
    for own in (design[design[:, -1] == group] for group in (0, 1)):
        rows, counts = np.unique(own, axis=0, return_counts=True)
        if len(rows) > NODES:
            place = (own[:, 1] - rows[0, 1]) / (rows[-1, 1] - rows[0, 1]) * (NODES - 1)
            counts = (1 - np.abs(place - np.arange(NODES)[:, None])).clip(0).sum(axis=1)
            rows = np.linspace(rows[0], rows[-1], NODES)
        nodes.append(rows)
        cells.append(counts)
    return np.vstack(nodes), np.concatenate(cells)


def _products(design: np.ndarray) -> np.ndarray:
    """(rows, columns²): weights times this are X'WX."""
    return (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)


def _logistic(
    sufficient: np.ndarray,
    design: np.ndarray,
    cells: np.ndarray,
    ridge: np.ndarray,
    start: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's coefficients and penalised log likelihood, given X'y, by damped Newton steps."""
    best, score = start.copy(), np.full(len(start), -np.inf)
    step, moving = np.zeros_like(best), np.arange(len(best))
    products, width = _products(design) * cells[:, None], design.shape[1]
    for _ in range(MAX_NEWTON_STEPS):
        trial = best[moving] + step[moving]
        logits = trial @ design.T
        odds = np.exp(np.minimum(logits, 700))
        reached = (trial * sufficient[moving]).sum(axis=1) - trial**2 @ ridge / 2
        reached -= (np.maximum(np.log(1 + odds), logits)) @ cells
        better = reached >= score[moving]
        kept, overshot = moving[better], moving[~better]
        best[kept], score[kept] = trial[better], reached[better]
        step[overshot] /= 2

        odds = odds[better]
        chance = odds / (1 + odds)
        gradient = sufficient[kept] - chance @ products[:, :width] - ridge * best[kept]
        curvature = (chance * (1 - chance) @ products).reshape(-1, width, width) + np.diag(ridge)
        step[kept] = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        moving = np.append(
            overshot, kept[(gradient * step[kept]).sum(axis=1) > 2 * NEWTON_TOLERANCE]
        )
        if not len(moving):
            break
    return best, score
