"""The tests themselves, against statsmodels and limma."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, sparse, stats
from statsmodels.stats.multitest import multipletests

from partcnv_cli.contrast import groups, hurdle
from partcnv_cli.contrast.depth import ratios
from partcnv_cli.contrast.differential import ranked
from partcnv_cli.contrast.enrichment import enrich
from partcnv_cli.contrast.moderated import moderated_test
from partcnv_cli.contrast.pooled import Pool, paired_test
from partcnv_cli.contrast.reference import nearest_states


@pytest.fixture
def cells():
    """Counts of 25 genes in 300 cells, and the rest of `hurdle_test`'s arguments."""
    rng = np.random.default_rng(0)
    depth, in_clone = rng.lognormal(0, 0.4, 300), rng.random(300) < 0.35
    means = rng.uniform(0.7, 3, (25, 1)) * depth * rng.uniform(0.6, 1.6, (25, 1)) ** in_clone
    counts = rng.negative_binomial(3, 3 / (3 + means))
    return counts, depth, (counts > 0).mean(axis=0), in_clone


def run(counts, *arguments):
    blocks = [sparse.csr_array(part) for part in np.array_split(counts.T, 3)]
    return hurdle.hurdle_test(blocks, np.arange(len(counts)), *arguments)


def test_without_its_prior_the_hurdle_is_statsmodels_logit_and_ols(cells, monkeypatch):
    monkeypatch.setattr(hurdle, "EFFECT_PRIOR_SD", 1e4)
    counts, depth, rate, in_clone = cells
    design = np.column_stack([np.ones(300), rate, in_clone])
    expected = []
    for gene in counts:
        on = gene > 0
        full, null = (sm.Logit(on, x).fit(disp=0).llf for x in (design, design[:, :2]))
        level = sm.OLS(np.log2(1 + gene / depth * np.median(depth))[on], design[on]).fit()
        expected.append((2 * (full - null), stats.chi2.isf(level.pvalues[2], 1)))
    found = run(*cells)
    np.testing.assert_allclose(np.column_stack([found.detection, found.level]), expected, atol=1e-3)
    np.testing.assert_allclose(found.p_value, stats.chi2.sf(np.sum(expected, axis=1), 2), rtol=1e-3)


def test_with_its_prior_a_gene_that_one_group_lacks_reaches_the_optimum(cells):
    counts, depth, rate, in_clone = cells
    gene = (counts[0] + 1) * in_clone * (np.arange(300) % 9 > 0)
    design = np.column_stack([np.ones(300), rate, in_clone])
    model = sm.Logit(gene > 0, design)
    full = optimize.minimize(lambda b: (b[2] / 2.5) ** 2 / 2 - model.loglike(b), np.zeros(3))
    null = sm.Logit(gene > 0, design[:, :2]).fit(disp=0).llf
    found = run(gene[None], depth, rate, in_clone)
    assert found.detection[0] == pytest.approx(2 * (-full.fun - null), abs=1e-2)
    assert np.isnan(found.level[0])
    assert found.p_value[0] == pytest.approx(stats.chi2.sf(found.detection[0], 1))


@pytest.mark.filterwarnings("error")
def test_a_part_without_information_is_dropped(cells):
    counts, _, _, in_clone = cells
    genes = np.array([counts[0] + 1, counts[0] > 0, np.ones(300), np.full(300, 2)], dtype=int)
    found = run(genes, np.ones(300), np.ones((300, 1)), in_clone)
    assert list(np.isnan(found.detection)) == [True, False, True, True]
    assert list(np.isnan(found.level)) == [False, True, True, False]
    np.testing.assert_allclose(found.p_value[2:], 1, atol=1e-3)


def test_correction_is_benjamini_hochberg_within_each_family():
    p_values, inside = np.random.default_rng(0).random(200) ** 4, np.arange(200) < 30
    table = ranked(pd.DataFrame({"p_value": p_values, "in_aberration": inside})).sort_index()
    for family in (inside, ~inside):
        expected = multipletests(p_values[family], method="fdr_bh")[1]
        np.testing.assert_allclose(table["p_adjusted"][family], expected)


def test_a_few_abundant_genes_do_not_move_the_scale():
    second = np.random.default_rng(0).integers(200, 2_000, 500).astype(float)
    first = 3 * second * np.where(np.arange(500) < 20, 32, 1)
    found = ratios(first, second, np.ones(500, dtype=bool))
    assert found.scale == pytest.approx(3, rel=0.01)
    np.testing.assert_allclose(found.log2_change, 5 * (np.arange(500) < 20), atol=0.02)


def test_enrichment_is_fishers_test_against_the_tested_genes_outside_the_aberration():
    gene = np.arange(300)  # of 400 features
    table = pd.DataFrame(
        {
            "in_aberration": gene >= 250,
            "p_adjusted": np.where((gene < 40) | (gene >= 250), 0.001, 0.5),
            "log2_fold_change": np.where(gene < 30, 1, -1),
        }
    )
    sets = [("mixed", np.r_[18:60, 280:330]), ("region", np.r_[0, 250:300])]
    found = enrich(table, sets, np.arange(400).astype(str)).set_index("direction")
    assert set(found["gene_set"]) == {"mixed"}
    for direction, square in (("up", [[12, 18], [30, 190]]), ("down", [[10, 0], [32, 208]])):
        expected = stats.fisher_exact(square, alternative="greater").pvalue
        assert found.loc[direction, "p_value"] == pytest.approx(expected)
    expected = multipletests(found["p_value"], method="fdr_bh")[1]
    np.testing.assert_allclose(found["p_adjusted"], expected)


LIMMA = """
table <- as.matrix(read.csv(file("stdin"), header = FALSE))
values <- table[, 1:7]; weights <- table[, 8:14]
values[weights == 0] <- NA
for (design in list(matrix(1, 7), cbind(1, 1:7 <= 4))) {
  fit <- limma::lmFit(values, design, weights = weights)
  fit$Amean <- table[, 15]
  fit <- limma::eBayes(fit, trend = TRUE)
  cat(fit$coefficients[, ncol(design)], "\\n", fit$p.value[, ncol(design)], "\\n")
}
"""


@pytest.mark.optional
def test_the_moderated_test_is_limmas_with_weights_and_a_trend():
    check = ["Rscript", "-e", "library(limma)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        pytest.skip("R's limma is missing")
    rng = np.random.default_rng(0)
    level, weights = rng.uniform(0, 8, 400), rng.uniform(0.2, 3, (400, 7))
    spread = np.sqrt(6 / rng.chisquare(6, 400)) * np.exp(-level / 4)
    values = spread[:, None] * (rng.normal(size=(400, 7)) / np.sqrt(weights) + rng.random((400, 1)))
    weights[:100, [0, 6]] = 0
    text = pd.DataFrame(np.column_stack([values, weights, level])).to_csv(header=False, index=False)
    done = subprocess.run(["Rscript", "-e", LIMMA], input=text, capture_output=True, text=True)
    halves = [(values[:, part], weights[:, part]) for part in (slice(4), slice(4, 7))]
    found = [*moderated_test([(values, weights)], level), *moderated_test(halves, level)]
    np.testing.assert_allclose(found, np.loadtxt(io.StringIO(done.stdout)), rtol=1e-4)


def test_a_patient_counts_once_and_not_for_the_genes_that_made_their_calls():
    rng, genes = np.random.default_rng(0), np.arange(300)

    def pool(person, inside):
        counts = rng.poisson([np.where(inside, 100, 200), np.full(300, 400)])
        return Pool(person, genes, counts, inside, ~inside)

    pools = [pool(person, genes < 20) for person in "abcc"] + [pool("d", genes < 50)]
    table = paired_test(pools).sort_index()
    assert table["patients"].tolist() == [4] * 20 + [3] * 30 + [4] * 250
    assert table["in_aberration"].tolist() == (genes < 20).tolist()
    change = table["log2_fold_change"].to_numpy()
    assert [change[:20].mean(), change[20:50].mean()] == pytest.approx([-1, 0], abs=0.06)
    assert paired_test(pools[1:4]).empty


def test_matched_groups_have_the_same_make_up():
    types = np.repeat(list("abcabd"), [200, 30, 50, 6, 12, 40])
    clone = np.arange(len(types)) < 280
    sides = (groups.rows_by_type(types, side) for side in (clone, ~clone))
    pair = groups.matched(groups.within_types("clone_1", "normal", *sides), 10)
    assert clone[pair.clone_rows].all() and not clone[pair.other_rows].any()
    assert "".join(types[pair.clone_rows]) == "a" * 12 + "b" * 24
    assert "".join(types[pair.other_rows]) == "a" * 6 + "b" * 12


def test_a_healthy_cell_is_sorted_as_if_it_were_not_among_the_healthy_ones():
    rng = np.random.default_rng(0)
    healthy, states = sparse.csr_array(rng.poisson(2, (60, 300))), np.resize(list("abc"), 60)
    sorted_anew = nearest_states(healthy[:1], healthy, states.astype(object))[1]
    alone = [
        nearest_states(healthy[[cell]], healthy[others], states[others].astype(object))[0][0]
        for cell, others in enumerate(~np.eye(60, dtype=bool))
    ]
    # Only the prior, of about one count for each gene, still holds the cell's own.
    assert (sorted_anew == alone).mean() > 0.9
    assert (sorted_anew == states).mean() < 0.5


def test_nodes_stand_for_a_covariate_with_a_value_for_each_cell(cells, monkeypatch):
    counts, depth, rate, in_clone = cells
    covariate = rate + np.random.default_rng(1).normal(0, 0.02, len(rate))
    found = run(counts, depth, covariate, in_clone).detection
    monkeypatch.setattr(hurdle, "NODES", len(rate))
    exact = run(counts, depth, covariate, in_clone).detection
    np.testing.assert_allclose(found, exact, rtol=0.01, atol=0.02)
