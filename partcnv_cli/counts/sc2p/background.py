"""Each cell's background phase: a zero-inflated Poisson, fitted to its small counts."""

from dataclasses import dataclass

import numpy as np
from scipy import special

# As in the R package: the largest count in the regression, and the quantile of the background
# above which a count is first guessed to be active.
MAX_SMALL_COUNT = 15
FIRST_GUESS_QUANTILE = 0.99
# The rate when no cell of the sample has two distinct small counts. Real cells have 1 to 2.
DEFAULT_RATE = 1.0


@dataclass(frozen=True)
class Background:
    """Arrays of shape (cells,)."""

    zero_inflation: np.ndarray  # p0
    rate: np.ndarray  # λ
    share: np.ndarray  # of the cell's genes that are in this phase
    fitted: np.ndarray  # false where the rate is borrowed from the other cells

    def ceiling(self) -> np.ndarray:
        """The largest count of each cell that the first guess leaves in the background."""
        mass = special.pdtr(np.arange(MAX_SMALL_COUNT), self.rate[:, None])
        inflation = self.zero_inflation[:, None]
        return (inflation + (1 - inflation) * mass < FIRST_GUESS_QUANTILE).sum(axis=1)

    def density(self, counts: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The probability of each count in its cell; both arguments are (entries,)."""
        rate, inflation = self.rate[cells], self.zero_inflation[cells]
        poisson = np.exp(counts * np.log(rate) - rate - special.gammaln(counts + 1))
        return (1 - inflation) * poisson + inflation * (counts == 0)


def fit_background(frequencies: np.ndarray, genes: int) -> Background:
    """`frequencies` is (cells, 1 + MAX_SMALL_COUNT): how many of `genes` have a count of 0, 1, ….

    For a Poisson, log frequency + log x! is a line in x with slope log λ. Weights of exp(-x) keep
    the active genes among the larger counts from bending it. Zeros beyond the line's are p0.
    """
    zeros, small = frequencies[:, 0], frequencies[:, 1:]
    x = np.arange(1, MAX_SMALL_COUNT + 1)
    y = np.log(np.maximum(small, 1)) + special.gammaln(x + 1)
    weights = np.exp(-x) * (small > 0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    mean_x, mean_y = weights @ x, (weights * y).sum(axis=1)
    centred = x - mean_x[:, None]

    fitted = (small > 0).sum(axis=1) >= 2
    slope = (weights * centred * y).sum(axis=1)[fitted] / (weights * centred**2).sum(axis=1)[fitted]
    rate = np.full(len(small), np.exp(np.median(slope)) if fitted.any() else DEFAULT_RATE)
    rate[fitted] = np.minimum(np.exp(slope), MAX_SMALL_COUNT)

    poisson_genes = np.exp(mean_y - np.log(rate) * mean_x + rate)
    # A line through a few scattered counts may promise more of them than the cell has.
    poisson_genes = np.minimum(poisson_genes, small.sum(axis=1) / -np.expm1(-rate))
    excess_zeros = np.maximum(zeros - poisson_genes * np.exp(-rate), 0)
    background_genes = poisson_genes + excess_zeros
    return Background(
        zero_inflation=np.divide(
            excess_zeros, background_genes, out=np.ones(len(small)), where=background_genes > 0
        ),
        rate=rate,
        # Half a gene from either end, so that the prior never rules out a phase.
        share=np.clip(background_genes, 0.5, genes - 0.5) / genes,
        fitted=fitted,
    )
