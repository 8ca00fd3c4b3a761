"""The steps of SC2P, against known parameters, statsmodels and the R package's output."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from read_counts_sample import draw_reads
from scipy import sparse, special, stats
from support import REAL_DATA, needs_real_data

from partcnv_cli.counts.sc2p.active import Expression, GeneStatistics, describe_genes, shrink
from partcnv_cli.counts.sc2p.background import fit_background
from partcnv_cli.counts.sc2p.curve import local_linear
from partcnv_cli.counts.sc2p.phases import fit_sc2p
from partcnv_cli.data import blocks

ALL = slice(None)


def fitted(counts, rows=None):
    return fit_sc2p(sparse.csr_array(counts), rows)


def test_background_recovers_a_zero_inflated_poisson():
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.7, 200_000) * (rng.random(200_000) > 0.8)
    background = fit_background(np.bincount(counts, minlength=16)[None], genes=250_000)
    assert background.rate[0] == pytest.approx(1.7, abs=0.03)
    assert background.zero_inflation[0] == pytest.approx(0.8, abs=0.005)
    assert background.share[0] == pytest.approx(0.8, abs=0.005)
    assert background.ceiling()[0] == np.quantile(counts, 0.99)


def test_background_rate_is_the_weighted_regression():
    frequencies = np.array([8000, 350, 120, 70, 0, 56, 43, 34, 41, 20, 0, 25, 21, 27, 15, 26])
    x = np.flatnonzero(frequencies)[1:]
    y = np.log(frequencies[x]) + special.gammaln(x + 1)
    slope = sm.WLS(y, sm.add_constant(x), weights=np.exp(-x)).fit().params[1]
    assert fit_background(frequencies[None], 10_000).rate[0] == pytest.approx(np.exp(slope))


def test_active_density_is_near_the_exact_lognormal_poisson():
    counts = np.arange(3.0, 40)
    concentrations = 2 ** stats.norm(5, 2).ppf((np.arange(20_000) + 0.5) / 20_000)
    exact = stats.poisson.pmf(counts[:, None], 1.5 * concentrations).mean(axis=1)
    gene = Expression(np.array([5.0]), np.array([2.0]))
    density = gene.density(counts, np.zeros(len(counts), int), np.full(len(counts), 1.5))
    np.testing.assert_allclose(density, exact, rtol=0.07)


def test_gene_statistics_match_a_plain_loop():
    rng = np.random.default_rng(1)
    counts = rng.integers(1, 900, (15, 60)) * (rng.random((15, 60)) < np.linspace(0, 1, 60))
    library = rng.uniform(0.5, 3, 15)
    found = describe_genes(sparse.csc_array(counts), library)
    for gene, column in enumerate(counts.T):
        on = column > 0
        assert found.cells[gene] == on.sum()
        if on.sum() < 2:
            assert found.spread[gene] == 0
            continue
        values = np.log2(1 + column[on] / library[on])
        above = (values - np.median(values))[values > np.median(values)]
        assert found.mean[gene] == pytest.approx(np.log2(column.sum() / library[on].sum()))
        assert found.spread[gene] == pytest.approx(1.4826 * np.median(above))
        assert found.squares[gene] == pytest.approx(values.var() * on.sum())


def test_shrinkage_comes_close_to_the_true_posterior():
    rng = np.random.default_rng(2)
    cells = rng.integers(2, 12, 20_000)
    variance = 3 * 8 / rng.chisquare(8, len(cells))
    observed = variance * rng.chisquare(cells - 1) / (cells - 1)
    means = rng.normal(6, 1, len(cells)) + rng.normal(0, np.sqrt(variance / cells))
    shrunk = shrink(GeneStatistics(cells, means, observed * (cells - 1), np.sqrt(observed)))
    np.testing.assert_allclose(shrunk.mean, 6 + (means - 6) * cells / (cells + 4), atol=0.1)
    posterior = (8 * 3 + (cells - 1) * observed) / (8 + cells - 1)
    np.testing.assert_allclose(shrunk.spread**2, posterior, rtol=0.06)


@pytest.mark.parametrize("size", [50, 333, 2_000])
def test_curve_is_lowess(size):
    rng = np.random.default_rng(size)
    x = np.sort(rng.gamma(9, 0.7, size))
    y = np.sin(x / 2) + rng.normal(0, 1, size)
    knots = np.linspace(x[0], x[-1], 20)
    expected = sm.nonparametric.lowess(y, x, frac=0.8, it=0, xvals=knots)
    np.testing.assert_allclose(local_linear(x, y, knots), expected, atol=1e-3)


def test_planted_phases_and_bias_are_found():
    counts, active, bias = draw_reads(cells=80, genes=3_000)
    fit = fitted(counts)
    assert (fit.active(counts, ALL, ALL) == active).mean() > 0.97

    def error(offsets):
        """Each gene's level is its own, so only the differences between cells count."""
        wrong = offsets - bias
        return np.sqrt(np.mean((wrong - wrong.mean(axis=0))[active] ** 2))

    assert error(fit.offsets(ALL, ALL)) < 0.6 * error(np.log2(counts.sum(axis=1, keepdims=True)))


def test_blocks_rows_and_unseen_genes_change_nothing(monkeypatch):
    counts, _, _ = draw_reads()
    rows = np.arange(0, len(counts), 2)
    whole = fitted(counts[rows])
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 700)
    pieces = fitted(np.hstack([counts, np.zeros_like(counts)]), rows)
    cells, genes = np.array([7, 2, 11]), np.arange(500, 5, -3)
    block = counts[rows][np.ix_(cells, genes)]
    np.testing.assert_allclose(
        pieces.offsets(cells, genes), whole.offsets(ALL, ALL)[np.ix_(cells, genes)], atol=1e-5
    )
    np.testing.assert_array_equal(
        pieces.active(block.astype(np.float32), cells, genes),
        whole.active(counts[rows], ALL, ALL)[np.ix_(cells, genes)],
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_any_matrix_gets_a_finite_result(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 9]), rng.choice([1, 3, 400])
    top = rng.choice([1, 3, 16, 255, 2**32 - 1])
    counts = rng.integers(rng.choice([0, top]), top + 1, shape)
    counts *= rng.random(shape) < rng.choice([0.05, 0.5, 1])
    counts[0, 0] = top
    counts = counts.astype(np.min_scalar_type(top))
    fit = fitted(counts)
    posterior = fit.posterior(counts, ALL, ALL)
    assert ((posterior >= 0) & (posterior <= 1)).all()
    assert np.abs(fit.offsets(ALL, ALL)).max() < 40
    np.testing.assert_array_equal(fit.active(counts, ALL, ALL).sum(axis=1), fit.active_genes)


@needs_real_data
def test_agrees_with_the_r_package():
    def table(name):
        return pd.read_csv(REAL_DATA / "sc2p" / name, sep="\t", index_col=0)

    counts = table("counts.tsv.gz").to_numpy().T
    fit, cells, genes = fitted(counts), table("r_cells.tsv"), table("r_genes.tsv")
    np.testing.assert_allclose(fit.phases.background.rate, cells["lambda"], atol=1e-4)
    np.testing.assert_allclose(fit.phases.background.zero_inflation, cells["p0"], atol=2e-3)
    np.testing.assert_allclose(fit.phases.library, cells["L"], atol=1e-4)
    np.testing.assert_allclose(fit.phases.expression.mean, genes["mean"], atol=0.2)
    assert np.median(np.abs(fit.phases.expression.spread - genes["sd"])) < 0.01
    active, theirs = fit.active(counts, ALL, ALL), table("r_active.tsv.gz").to_numpy().T > 0.99
    assert (active == theirs).mean() > 0.999
    both, offsets = active & theirs, table("r_offsets.tsv.gz").to_numpy().T
    assert np.corrcoef(fit.offsets(ALL, ALL)[both], offsets[both])[0, 1] > 0.99
