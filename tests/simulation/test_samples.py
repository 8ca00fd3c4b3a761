from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.aberrations import hypothesis_of
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.simulation.cell_types import CELL_TYPES
from partcnv_cli.simulation.counts import draw_counts
from partcnv_cli.simulation.design import ARTICLE, MAX_TYPES, Design
from partcnv_cli.simulation.samples import plant_in_background, simulate_sample

EVEN = replace(ARTICLE, cells=600, depth=5_000, changed=1)


def sought(karyotype):
    return hypothesis_of(read_karyotype(karyotype))


def counts_in(simulation, chosen):
    return simulation.matrix.counts[:, simulation.genes.column[chosen]].sum(axis=1, dtype=float)


def on(simulation, chromosome):
    return (simulation.genes.chromosome == chromosome) & ~simulation.genes.pseudoautosomal


def ratio(simulation, chosen, clone="clone_1"):
    counts, clones = counts_in(simulation, chosen), simulation.truth["clone"]
    return counts[clones == clone].mean() / counts[clones == "normal"].mean()


@pytest.mark.parametrize("dispersion", [0, 0.5])
def test_counts_have_negative_binomial_moments(dispersion):
    means = np.array([0, 0.05, 1, 20])
    counts = draw_counts(means, np.ones(40_000), dispersion, np.random.default_rng(0)).toarray()
    assert_allclose(counts.mean(axis=0), means, rtol=0.02, atol=0.004)
    assert_allclose(counts.var(axis=0), means + dispersion * means**2, rtol=0.05, atol=0.005)


def test_counts_follow_the_size_factors_across_blocks():
    sizes = np.tile([0.5, 1, 3], 40)
    counts = draw_counts(np.full(100, 400.0), sizes, 0, np.random.default_rng(0))
    assert_allclose(counts.sum(axis=1), 40_000 * sizes, rtol=0.03)


@pytest.mark.parametrize(
    ("karyotype", "chromosome", "options", "expected"),
    [
        ("45,XX,-7[10]/46,XX[10]", "chr7", {"noise": 0}, 0.5),
        ("45,XX,-7[10]/46,XX[10]", "chr7", {"ratio": 0.6, "noise": 0.3}, 0.75),
        ("47,XX,+8[10]/46,XX[10]", "chr8", {"ratio": 1.4, "noise": 0.1}, 1.35),
        ("48,XX,+8,+8[10]/46,XX[10]", "chr8", {"noise": 0}, 2),
        ("45,X,-Y[10]/46,XY[10]", "chrY", {}, 0.02),
    ],
)
def test_a_clone_shows_its_dosage_and_nothing_else(karyotype, chromosome, options, expected):
    simulation = simulate_sample(sought(karyotype), replace(EVEN, **options))
    assert ratio(simulation, on(simulation, chromosome)) == pytest.approx(expected, abs=0.04)
    assert ratio(simulation, ~on(simulation, chromosome)) == pytest.approx(1, abs=0.01)


def test_losing_the_inactive_x_removes_xist_and_little_else():
    simulation = simulate_sample(sought("45,X,-X[10]/46,XX[10]"), EVEN)
    assert ratio(simulation, simulation.genes.symbol == "XIST") < 0.1
    assert ratio(simulation, on(simulation, "chrX")) > 0.8


def test_only_the_middle_of_a_region_changes_in_the_articles_design():
    simulation = simulate_sample(sought("45,XX,-1[1]/46,XX[5]"), replace(ARTICLE, cells=600))
    thirds = np.array_split(np.flatnonzero(on(simulation, "chr1")), 3)
    assert_allclose([ratio(simulation, third) for third in thirds], [1, 0.55, 1], atol=0.03)
    assert simulation.truth["loss_1"].sum() == 100


def test_cell_types_have_their_markers_depths_and_mitochondria():
    simulation = simulate_sample(sought("46,XX[20]"), Design(cells=500, types=MAX_TYPES))
    matrix, types = simulation.matrix, simulation.truth["cell_type"]
    totals = matrix.counts.sum(axis=1)
    assert set(types) == {each.name for each in CELL_TYPES}
    markers = {"t_cell": "CD3D", "myeloid": "LYZ", "b_cell": "CD79A", "erythroid": "HBB"}
    for name, marker in markers.items():
        shares = counts_in(simulation, simulation.genes.symbol == marker) / totals
        assert types.to_frame().assign(x=shares).groupby("cell_type")["x"].mean().idxmax() == name
    assert np.median(totals[types == "myeloid"]) == pytest.approx(5_000, rel=0.1)
    assert np.median(totals[types == "t_cell"]) == pytest.approx(3_750, rel=0.1)
    mitochondrial = matrix.counts[:, np.char.startswith(matrix.symbols, "MT-")].sum()
    assert 0.03 < mitochondrial / totals.sum() < 0.08
    assert len(set(matrix.barcodes)) == 500
    assert matrix.counts.has_canonical_format


@pytest.mark.parametrize(("karyotype", "male"), [("46,XX[20]", False), ("46,XY[20]", True)])
def test_sex_shows_in_xist_and_y(karyotype, male):
    simulation = simulate_sample(sought(karyotype), Design(cells=200))
    y = counts_in(simulation, on(simulation, "chrY")).mean()
    xist = counts_in(simulation, simulation.genes.symbol == "XIST").mean()
    own, other = (y, xist) if male else (xist, y)
    assert own > 1 > 0.05 > other


def test_a_donors_cells_have_the_donors_sex_and_no_aberration():
    simulation = simulate_sample(sought("45,XX,-7[4]/46,XX[6]//46,XY[10]"), Design(cells=400))
    truth = simulation.truth
    donor = (truth["clone"] == "donor").to_numpy()
    y = counts_in(simulation, on(simulation, "chrY"))
    assert donor.sum() == 200
    assert truth["loss_7"].sum() == pytest.approx(80, abs=2)
    assert not truth["loss_7"][donor].any()
    assert 0 < y[~donor].mean() < 0.05 * y[donor].mean()


def test_shares_can_be_set_confined_or_left_uncounted():
    design = Design(depth=50, fractions={"clone_1": 0.8}, confined={"clone_1": ("myeloid",)})
    truth = simulate_sample(sought("45,XX,-7[5]/46,idem,+8[2]/46,XX[13]"), design).truth
    assert list(truth.loc[truth["clone"] == "clone_1", "cell_type"]) == ["myeloid"] * 400
    assert (truth["loss_7"].sum(), truth["gain_8"].sum()) == (500, 100)
    uncounted = simulate_sample(sought("45,XX,-7"), Design(depth=50)).truth
    assert uncounted["loss_7"].sum() == 500


def test_thinning_plants_gains_and_losses_and_adds_nothing():
    normal = simulate_sample(sought("46,XX[20]"), EVEN)
    before = normal.matrix.counts.copy()
    hypothesis = sought("45,XX,-7[6]/47,XX,+8[6]/46,XX[8]")
    types = normal.truth["cell_type"].to_numpy()
    planted = plant_in_background(normal.matrix, normal.genes, types, hypothesis, Design(noise=0))
    assert ratio(planted, on(planted, "chr7")) == pytest.approx(0.5, abs=0.03)
    assert ratio(planted, on(planted, "chr8"), "clone_2") == pytest.approx(1.5, abs=0.05)
    assert ratio(planted, on(planted, "chr1"), "clone_2") == pytest.approx(1, abs=0.03)
    assert planted.kept == pytest.approx(2 / 3)
    assert (planted.matrix.counts > before).nnz == 0
    assert (normal.matrix.counts != before).nnz == 0

    with pytest.raises(InputError, match="donor of the other sex"):
        plant_in_background(normal.matrix, normal.genes, types, sought("46,XX[5]//46,XY[5]"))
