from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain_mixture import draw_counts
from scipy import optimize, stats

from partcnv_cli.model.normal.gram import GroupedGram
from partcnv_cli.model.normal.regression import RIDGE, Counts, fit_regression

CELLS, GENES = 1_500, 8


def made_up(gene_factors=False):
    rng = np.random.default_rng(0)
    design = np.float32(np.column_stack([np.ones(CELLS), rng.normal(size=(CELLS, 3))]))
    exposure = np.float32(rng.lognormal(0, 0.4, (GENES if gene_factors else 1, CELLS)))
    if gene_factors:
        exposure *= rng.random(exposure.shape) < 0.7
    true = np.column_stack([np.linspace(-2, 3, GENES), rng.normal(0, 0.3, (GENES, 3))])
    values = np.float32(draw_counts(exposure * np.exp(true @ design.T), 4, rng))
    return Counts(values, exposure), design


def fitted(counts, design):
    genes = SimpleNamespace(blocks=[slice(0, GENES)], genes_of=lambda bins: bins)
    return fit_regression(counts, design, genes, threads=1)


@pytest.mark.parametrize("gene_factors", [False, True])
def test_each_gene_gets_a_ridge_negative_binomial_regression(gene_factors):
    counts, design = made_up(gene_factors)
    fit = fitted(counts, design)

    def loss(slopes, row, exposure, size):
        mean = (exposure * np.exp(design @ slopes))[exposure > 0]
        likelihood = stats.nbinom.logpmf(row[exposure > 0], size, size / (size + mean))
        return RIDGE * (slopes[1:] ** 2).sum() / 2 - likelihood.sum()

    exposures = np.broadcast_to(counts.exposure, counts.values.shape)
    for gene, row in enumerate(counts.values.astype(float)):
        known = row, exposures[gene], 1 / float(fit.dispersion[gene])
        best = optimize.minimize(loss, [np.log(row.mean()), 0, 0, 0], known, tol=0.01).x
        assert_allclose(fit.coefficients[gene], best, atol=0.01)
    assert_allclose(fit.dispersion[3:], 0.25, atol=0.07)


def test_the_grouped_curvature_is_near_the_exact_one():
    _, design = made_up()
    gram, weights = GroupedGram(design), np.exp(design @ np.float32([0, 0.4, -0.3, 0.1]))
    exact = design.T @ np.diag(weights) @ design
    assert sorted(gram.order) == list(range(CELLS))
    assert_allclose(gram(weights[None, gram.order])[0], exact, atol=0.03 * exact[0, 0])
