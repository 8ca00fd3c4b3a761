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

    clones = Call(changed_copy(sample, with_doublets)).clones.values()
    main, *others = sorted(clones, key=lambda each: -each["fraction"])
    assert (main["verdict"], len(main["aberrations"])) == ("detected", 4)
    assert {(e["verdict"], "doublets" in e["reason"]) for e in others} == {("inconclusive", True)}
