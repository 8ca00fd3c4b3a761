"""Samples with more cells than are searched for unlisted clones."""

import pytest
from judged import Call
from simulated import simulated

from partcnv_cli.model.calls import limits
from partcnv_cli.model.likelihood import cell_terms
from partcnv_cli.model.search import tree_search, visit

RARE = "44,XX,-3,-5"
TRUTH = f"45,XX,-7[40]/{RARE}[1]/46,XX[59]"


@pytest.fixture(autouse=True)
def fewer_searched(monkeypatch):
    for module in (tree_search, visit):
        monkeypatch.setattr(module, "SEARCHED_CELLS", 120)
    monkeypatch.setattr(limits, "SEARCHED_CELLS", 120)
    monkeypatch.setattr(cell_terms, "HELD_CELLS", 250)


@pytest.mark.parametrize("alleles", [False, True])
def test_all_cells_join_a_found_clone_and_show_a_rare_listed_one(alleles):
    sample = simulated(TRUTH, 800, "--depth", 10_000, *["--alleles"] * alleles)
    options = ["--karyotype", f"{RARE}[2]/46,XX[18]", *["--alleles", sample / "cellsnp"] * alleles]
    run = Call(sample, *options)
    assert run.detected.keys() - run.listed.keys() == {"loss_7"}
    assert run.covers("loss_7")
    assert set(run.verdicts.values()) == {"detected"}
    assert run.share_called("aberrant", run.truth["loss_3"] == 1) > 0.8
    assert "confirm it by another assay" in run.warnings
    assert run.cells.equals(Call(sample, *options, "--threads", 2).cells)


@pytest.mark.parametrize("others", ["46,XX[79]", "44,XX,-4,-5[30]/46,XX[49]"])
def test_a_part_of_a_listed_clone_that_only_all_cells_show_is_left_open(others):
    sample = simulated(f"45,XX,-3[1]/{others}", 800, "--depth", 10_000)
    run = Call(sample, "--karyotype", "42,XX,-3,-4,-5,-6[2]/46,XX[18]")
    assert run.summary["clones"][0]["verdict"] != "not_detected"
    assert run.verdicts["loss_3"] == "inconclusive"
    assert "another fit of the cells disagrees" in run.listed["loss_3"]["reason"]
    assert run.share_called("normal", run.truth["loss_3"] == 1) < 0.2


def test_the_limit_for_an_unlisted_change_is_that_of_the_searched_cells(monkeypatch):
    sample = simulated(TRUTH, 800, "--depth", 10_000)
    searched = Call(sample).summary["detection_limits"]["gain_8"]
    monkeypatch.setattr(limits, "SEARCHED_CELLS", 800)
    assert searched > 2 * Call(sample).summary["detection_limits"]["gain_8"]
