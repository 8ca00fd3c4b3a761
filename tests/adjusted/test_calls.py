"""The default method on simulated samples of four cell types, through the command line."""

import numpy as np
import pytest
from simulated import LOSS_7, TWO_CLONES, Run, simulated

COMPLEX = (
    "43,XY,del(1)(p13p36),-2,-3,+4,del(5)(q13q33),+6,-7,+8,del(9)(q13q31),-10,+11,"
    "del(12)(p11p13),-13,+14,-15,-16,-17,-18,+19,-20,+21[12]/46,XY[8]"
)
NORMAL = "46,XX[20]"


@pytest.fixture
def call(tmp_path):
    def run(truth, given=None, *, cells=600, design=()):
        sample = simulated(truth, cells, *design)
        return Run(sample, tmp_path, "--karyotype", given or truth, "--force")

    return run


def test_a_scattered_clone_gets_calibrated_probabilities(call):
    run = call("46,XY,del(20)(q11.1q13.1)[6]/46,XY[14]", cells=1500)
    assert run.verdicts == {"loss_20q11.1_q13.1": "detected"}
    assert run.covers("loss_20q11.1_q13.1")
    p = run.cells["p_aberrant"]
    assert (p - run.carrier).groupby(np.minimum(p * 5 // 1, 4)).sum().abs().sum() / len(p) < 0.04
    assert run.carrier[run.cells["call"] == "aberrant"].mean() > 0.92
    assert run.carrier[run.cells["call"] == "normal"].mean() < 0.06
    assert not run.warnings


@pytest.mark.parametrize("share", [0.5, 1])
def test_a_clone_in_one_lineage_is_told_from_the_lineage(call, share):
    run = call(LOSS_7, design=("--confine", "myeloid", "--fraction", share))
    assert run.verdicts == {"loss_7": "detected"}
    assert run.accuracy > 0.95
    assert (run.cells["call"][run.truth["cell_type"] != "myeloid"] != "aberrant").mean() > 0.99


@pytest.mark.parametrize("given", ["45,XX,-7[20]", "47,XX,+8[5]/46,XX[15]", "46,XX,del(5q)"])
def test_an_absent_clone_is_ruled_out(call, given):
    run = call(NORMAL, given)
    (found,) = run.found.values()
    assert found["verdict"] == "not_detected"
    assert found["fraction_interval"][0] == 0
    assert found["fraction_interval"][1] < 0.1
    assert f"{found['smallest_detectable_fraction']:.1%}" in found["reason"]
    assert set(run.cells["call"]) == {"normal"}


def test_a_clone_in_every_cell_is_found_without_a_contrast(call):
    run = call("45,XX,-7[20]")
    assert run.verdicts == {"loss_7": "detected"}
    assert run.accuracy > 0.97


@pytest.mark.parametrize(
    ("given", "share"), [("45,XX,-7[20]", 0.15), ("45,XX,-7[2]/46,XX[18]", 0.8)]
)
def test_the_cells_overrule_the_metaphases(call, given, share):
    run = call(LOSS_7, given, design=("--fraction", share))
    found = run.found["loss_7"]
    assert found["fraction"] == pytest.approx(share, abs=0.05)
    pull = found["fraction"] - found["fraction_without_prior"]
    assert 0 < pull / (found["metaphase_fraction"] - share) < 0.05


def test_an_invented_change_does_not_ride_on_a_real_one(call):
    run = call(LOSS_7, "46,XX,-7,+8[10]/46,XX[10]")
    assert run.verdicts == {"loss_7": "detected", "gain_8": "not_detected"}
    assert run.cells["p_gain_8"].max() < 0.1
    assert run.accuracy > 0.88


def test_a_gain_is_not_reported_as_a_loss_in_the_other_cells(call):
    run = call("47,XX,+7[6]/46,XX[14]", LOSS_7)
    assert run.verdicts["loss_7"] != "detected"
    assert "aberrant" not in set(run.cells["call"])


@pytest.mark.parametrize(
    "karyotype", [TWO_CLONES, "47,XY,+8[5]/46,XY,del(8)(q21.2q24.3)[8]/46,XY[7]"]
)
def test_nested_and_overlapping_clones_are_resolved(call, karyotype):
    run = call(karyotype, design=("--depth", 15_000))
    assert set(run.verdicts.values()) == {"detected"}
    assert run.accuracy > 0.88
    assert all(map(run.covers, run.found))


def test_a_clones_changes_add_up(call):
    truth = "45,XY,del(5)(q13q33),-7,del(20)(q11.1q13.1)[8]/46,XY[12]"
    together = call(truth)
    alone = call(truth, "46,XY,del(20)(q11.1q13.1)[8]/46,XY[12]")
    assert alone.accuracy < 0.9 < 0.95 < together.accuracy
    assert ((together.cells["p_loss_20q11.1_q13.1"] > 0.5) == together.carrier).mean() > 0.95


def test_the_region_is_narrowed_to_what_changed(call):
    run = call("46,XX,del(5)(q23q31)[8]/46,XX[12]", "45,XX,-5[8]/46,XX[12]", cells=1500)
    refined = run.found["loss_5"]["refined_region"]
    assert refined["start"] == pytest.approx(115.9e6, abs=12e6)
    assert refined["end"] == pytest.approx(145.1e6, abs=6e6)


def test_an_unlisted_change_is_named(call):
    run = call(LOSS_7, "47,XX,+8[10]/46,XX[10]")
    assert "chr7" in run.warnings
    assert "chr7" in run.stderr
    assert run.verdicts == {"gain_8": "not_detected"}


def test_fifty_cells(call):
    run = call(LOSS_7, cells=50)
    assert run.verdicts == {"loss_7": "detected"}
    assert run.accuracy > 0.75
    assert "aberrant" not in set(call(NORMAL, LOSS_7, cells=50).cells["call"])


def test_ten_cells_are_inconclusive(call):
    run = call(LOSS_7, cells=10)
    assert run.verdicts == {"loss_7": "inconclusive"}
    assert set(run.cells["call"]) == {"uncertain"}


def test_a_region_of_three_genes_is_inconclusive_and_has_no_estimate(tmp_path):
    region = ("--region", "chr8:127,700,000-130,000,000", "--change", "gain")
    run = Run(simulated(NORMAL, 600), tmp_path, *region)
    (found,) = run.found.values()
    assert (found["verdict"], found["fraction"]) == ("inconclusive", None)
    assert found["fraction_interval"] == [0, 1]
    assert "genes" in found["reason"]
    assert set(run.cells["call"]) == {"uncertain"}


def test_a_karyotype_that_touches_most_chromosomes(call):
    run = call(COMPLEX, cells=300)
    assert list(run.verdicts.values()).count("detected") >= 20
    assert run.accuracy > 0.98


def test_an_uncertain_change_needs_more_evidence(call):
    plain, doubted = (call(NORMAL, f"45,XX,{event}[10]/46,XX[10]") for event in ("-7", "?-7"))
    first, second = plain.found["loss_7"], doubted.found["loss_7"]
    assert (first["certain"], second["certain"]) == (True, False)
    assert second["test"]["threshold"] > first["test"]["threshold"]
    assert second["p_present"] < first["p_present"]


def test_a_composite_karyotype_does_not_force_its_changes_into_one_cell(call):
    run = call("45,XY,-7[7]/47,XY,+8[7]/46,XY[6]", "45~47,XY,-7,+8[cp14]/46,XY[6]")
    assert run.verdicts == {"loss_7": "detected", "gain_8": "detected"}
    assert (run.cells[["p_loss_7", "p_gain_8"]] > 0.5).all(axis=1).mean() < 0.05


def test_a_clone_without_a_count_has_a_flat_prior(call):
    found = call(LOSS_7, "45,XX,-7/46,XX").found["loss_7"]
    assert found["metaphase_fraction"] is None
    assert found["fraction"] == pytest.approx(found["fraction_without_prior"], abs=0.001)


def test_a_weak_change_in_every_cell_is_not_ruled_out(call):
    run = call("47,XY,+21[20]", design=("--seed", 10, "--ratio", 0.65, "--depth", 8_000))
    assert run.verdicts["gain_21"] != "not_detected"
