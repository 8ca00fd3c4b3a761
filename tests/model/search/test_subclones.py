"""Subclones and stem lines that differ from their kin by little, and what passes for them."""

import numpy as np
import pytest
from judged import Call, call, changed_copy, read_cells
from simulated import simulated

SEEDS = range(3)


def test_a_weak_subclone_is_found_in_a_sample_with_next_to_no_normal_cells():
    karyotype = "45,XY,-7[59]/46,idem,+21[40]/46,XY[1]"
    runs = [call(karyotype, karyotype, cells=600, design=("--seed", seed)) for seed in SEEDS]
    assert [run.verdicts["gain_21"] for run in runs] == ["detected"] * len(runs)
    assert all(run.parents["clone_2"] == "clone_1" for run in runs)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_unlisted_stem_line_is_found_or_widens_its_changes_interval(seed):
    truth = "45,XY,-21[3]/44,idem,-7[3]/46,XY[14]"
    run = Call(simulated(truth, 400, "--seed", seed, "--depth", 4_000))
    assert run.found["loss_7"]["verdict"] == run.found["loss_21"]["verdict"] == "detected"
    stem = run.truth["clone"] == "clone_1"
    further = run.found["loss_21"]["fraction_interval"][1] - run.found["loss_7"]["fraction"]
    assert further > 0.75 * stem.mean()


def test_a_part_of_13q_does_not_take_in_the_short_arm():
    (loss,) = call("46,XX,del(13)(q11q22)[8]/46,XX[12]", design=("--depth", 15_000)).found.values()
    assert loss["id"].startswith("loss_13q")
    assert 17e6 < loss["region"]["start"] < 30e6


def test_doublets_of_a_clone_and_normal_cells_are_no_stem_line():
    sample = simulated("48,XX,+1,+1,-13,-18,+19,+19[8]/46,XX[12]", 600, "--depth", 8_000)
    carrier = read_cells(sample / "truth.tsv")["clone"].eq("clone_1").to_numpy()

    def with_doublets(counts, genes, rng):
        counts[np.flatnonzero(carrier)[:35]] += counts[np.flatnonzero(~carrier)[:35]]
        return counts

    run = Call(changed_copy(sample, with_doublets))
    main, *others = sorted(run.clones.values(), key=lambda each: -each["fraction"])
    assert (main["verdict"], len(main["aberrations"]), main["parent"]) == ("detected", 4, None)
    assert {(e["verdict"], "doublets" in e["reason"]) for e in others} == {("inconclusive", True)}
    assert "may be doublets" in " ".join(run.summary["notes"])
    assert list(Call(sample, "--earlier", run.folder).clones) == [main["id"]]


def test_a_listed_stem_line_that_its_subclone_could_hide_is_not_ruled_out():
    karyotype = "45,XX,-7[1]/46,idem,+21[10]/46,XX[9]"
    run = call(karyotype, karyotype, cells=1_000, design=("--seed", 2))
    assert not (run.cells["clone"] == "clone_1").any()
    assert run.clones["clone_1"]["fraction_interval"][1] > (run.truth["clone"] == "clone_1").mean()


def test_listed_clones_that_differ_only_in_copies_are_both_found():
    karyotype = "47,XY,+8[4]/48,idem,+8[8]/46,XY[8]"
    run = call(karyotype, karyotype, cells=1_000, design=("--seed", 1))
    for name in ("clone_1", "clone_2"):
        share = (run.truth["clone"] == name).mean()
        assert run.clones[name]["fraction"] == pytest.approx(share, abs=0.06)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_small_stem_line_shares_its_deletion_with_its_subclone(seed):
    truth = "46,XX,del(5)(q13q33)[1]/45,idem,-7[10]/46,XX[9]"
    run = call(truth, cells=1_000, design=("--seed", seed))
    assert [each["region"]["chromosome"] for each in run.detected.values()] == ["chr5", "chr7"]
    assert list(run.parents.values()).count(None) == 1 < len(run.parents)


@pytest.mark.parametrize("stem", ["45,X,-Y[3]/44,idem,-7[9]", "45,XY,-7[3]/44,idem,-Y[9]"])
def test_a_listed_stem_line_that_would_have_shown_has_a_low_bound(stem):
    run = call("44,X,-Y,-7[9]/46,XY[9]", f"{stem}/46,XY[9]", cells=1_000)
    assert run.clones["clone_1"]["fraction_interval"][1] < 0.1


def test_a_weak_change_may_be_in_only_a_part_of_its_clone():
    truth = "45,XY,-7[4]/46,idem,+21[10]/46,XY[6]"
    run = call(truth, "46,XY,-7,+21[14]/46,XY[6]", design=("--depth", 2_500))
    weak, strong = run.listed["gain_21"], run.listed["loss_7"]
    assert (weak["verdict"], len(run.clones)) == ("detected", 1)
    assert weak["fraction"] > run.truth["gain_21"].mean() + 0.1
    assert run.covers("gain_21")
    assert strong["fraction_interval"][0] > weak["fraction_interval"][0] + 0.1
