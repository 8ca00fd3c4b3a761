"""Each gene's active phase: a lognormal-Poisson, with a shrunken mean and spread."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from partcnv_cli.data.variance_prior import log_bias, prior_df

# Turns a median absolute deviation into a normal distribution's standard deviation.
MAD_TO_SD = 1.4826
# Log2 values per million lie between 0 and 20, so that gene × STRIDE + value sorts by both.
STRIDE = 32
# In log2 units. Real genes spread by 0.4 or more; this keeps identical cells from giving 0.
MIN_LOG2_SPREAD = 0.1


@dataclass(frozen=True)
class Expression:
    """Arrays of shape (genes,), in log2 counts per million."""

    mean: np.ndarray  # μ
    spread: np.ndarray  # σ

    def density(self, counts: np.ndarray, genes: np.ndarray, library: np.ndarray) -> np.ndarray:
        """The probability of each count; the arguments are (entries,), `library` in millions.

        The lognormal is far wider than the Poisson, so the mixture is taken as the lognormal's
        mass within half a count. The R package's posteriors follow the same approximation.
        """
        centre, spread = self.mean[genes] + np.log2(library), self.spread[genes]
        with np.errstate(divide="ignore"):
            low = (np.log2(np.maximum(counts - 0.5, 0)) - centre) / spread
        high = (np.log2(counts + 0.5) - centre) / spread
        # Mirrored into the lower tail, where the difference does not cancel.
        side = np.where(low > 0, -1, 1)
        return np.abs(special.ndtr(side * high) - special.ndtr(side * low))

    def chance_of_zero(self, genes: np.ndarray, library: np.ndarray) -> np.ndarray:
        return special.ndtr((np.log2(0.5 / library) - self.mean[genes]) / self.spread[genes])


@dataclass(frozen=True)
class GeneStatistics:
    """Each gene by itself, over the cells in which it is first guessed to be active."""

    cells: np.ndarray
    mean: np.ndarray  # log2 of its pooled counts per million; 0 without cells
    squares: np.ndarray  # sum of squared deviations of its log2 values
    spread: np.ndarray  # upper-half MAD; 0 with under two distinct values


def describe_genes(active: sparse.csc_array, library: np.ndarray) -> GeneStatistics:
    """`active` is (cells, genes), and holds only the counts that are guessed to be active."""
    cells = np.diff(active.indptr)
    genes = np.repeat(np.arange(len(cells)), cells)

    def by_gene(values: np.ndarray) -> np.ndarray:
        return np.bincount(genes, values, minlength=len(cells))

    depth = library[active.indices]
    pooled = np.divide(
        by_gene(active.data), by_gene(depth), out=np.ones(len(cells)), where=cells > 0
    )
    values = np.sort(genes * STRIDE + np.log2(1 + active.data / depth)) - genes * STRIDE
    # Dropout drags the lower half down, so the spread is read from the upper half alone.
    ends = active.indptr[1:]
    deviations = values - _median_of_last(values, ends, cells)[genes]
    above = by_gene(deviations > 0).astype(int)
    return GeneStatistics(
        cells=cells,
        mean=np.log2(pooled),
        squares=by_gene((values - (by_gene(values) / np.maximum(cells, 1))[genes]) ** 2),
        spread=MAD_TO_SD * _median_of_last(deviations, ends, above),
    )


def _median_of_last(values: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The median of each sorted run `values[end - length : end]`; 0 for an empty one."""
    some = lengths > 0
    first, length = (ends - lengths)[some], lengths[some]
    medians = np.zeros(len(ends))
    medians[some] = (values[first + (length - 1) // 2] + values[first + length // 2]) / 2
    return medians


def shrink(genes: GeneStatistics) -> Expression:
    """Draw each gene towards the others. One that is active in under two cells takes the prior."""
    return Expression(_shrink_means(genes), _moderate_spreads(genes))


def _shrink_means(genes: GeneStatistics) -> np.ndarray:
    """A one-way random-effects model, with its two variances from the analysis of variance."""
    usable = genes.cells >= 2
    if usable.sum() < 2:
        return genes.mean
    cells, means = genes.cells[usable].astype(float), genes.mean[usable]
    prior = np.average(means, weights=cells)
    within = genes.squares[usable].sum() / (cells - 1).sum()
    between = (cells @ (means - prior) ** 2 - (len(cells) - 1) * within) / (
        cells.sum() - cells @ cells / cells.sum()
    )
    shrunk = np.full(len(usable), prior)
    if between > 0:
        shrunk[usable] += cells / (cells + within / between) * (means - prior)
    return shrunk


def _moderate_spreads(genes: GeneStatistics) -> np.ndarray:
    """Smyth's (2004) empirical Bayes: a scaled inverse χ² prior, matched to the log variances."""
    usable = genes.spread > 0
    if usable.sum() < 2:
        return np.maximum(genes.spread, MIN_LOG2_SPREAD)
    df = np.where(usable, genes.cells - 1, 0)
    logs = 2 * np.log(genes.spread[usable]) - log_bias(df[usable])
    certainty = prior_df(logs.var(ddof=1), df[usable])
    prior = np.exp(logs.mean() + log_bias(certainty))
    variance = (certainty * prior + df * genes.spread**2) / (certainty + df)
    return np.maximum(np.sqrt(variance), MIN_LOG2_SPREAD)
