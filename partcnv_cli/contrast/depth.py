"""Putting two groups of cells on one scale."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partcnv_cli.counts.spill import gathered
from partcnv_cli.data.blocks import blocks_of
from partcnv_cli.data.on_disk import SparseCounts

# The groups are compared on at most this many of the best-expressed genes, and at least the next.
MOST_GENES, FEWEST_GENES = 1_000, 50
# The counts that a gene should have in the lesser group, for its ratio to mean something.
MIN_RATIO_COUNTS = 10
# Added to both groups' counts, in proportion to their size, so that a ratio is always finite.
PRIOR_COUNTS = 0.5


@dataclass(frozen=True)
class Ratios:
    """Of one group's counts to another's."""

    scale: float  # the typical gene's, which a few changed genes cannot move
    log2_change: np.ndarray  # (genes,) beyond the scale
    measured: np.ndarray  # the genes that set the scale


def ratios(first: np.ndarray, second: np.ndarray, usable: np.ndarray) -> Ratios:
    """From each group's summed counts, (genes,), and a mask of the genes that may set the scale."""
    sizes = np.maximum([first[usable].sum(), second[usable].sum()], 1)
    prior = PRIOR_COUNTS * sizes / sizes.min()
    logs = np.log2((first + prior[0]) / (second + prior[1]))
    expected = (first + second)[usable] * (sizes.min() / sizes.sum())
    count = np.clip((expected >= MIN_RATIO_COUNTS).sum(), FEWEST_GENES, MOST_GENES)
    best = np.argpartition(-expected, min(count, len(expected)) - 1)[:count]
    measured = np.flatnonzero(usable)[best]
    typical = np.median(logs[measured])
    return Ratios(float(2**typical), logs - typical, measured)


def thinned(counts: SparseCounts, keep: float) -> SparseCounts:
    """The cells as if sequenced less deeply; always the same for the same counts."""
    if keep >= 1:
        return counts
    rng = np.random.default_rng(0)
    blocks = (_thinned(block.copy(), keep, rng) for block in blocks_of(counts))
    return gathered(blocks, counts.shape[1], matrices=4)


def _thinned(counts: sparse.csr_array, keep: float, rng: np.random.Generator) -> sparse.csr_array:
    # Most counts are 1, for which one uniform number is the quicker draw.
    several = np.flatnonzero(counts.data > 1)
    drawn = rng.binomial(counts.data[several], keep)
    counts.data[:] = rng.random(counts.nnz, dtype=np.float32) < keep
    counts.data[several] = drawn
    counts.eliminate_zeros()
    return counts
