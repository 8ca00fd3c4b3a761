"""The sex chromosomes, through the command line."""

import shutil
from dataclasses import replace

import pytest
from judged import Call, call, changed_copy
from simulated import LOSS_7, MATRIX, NORMAL, simulated

from partcnv_cli.counts.read import read_counts
from partcnv_cli.simulation.writing import write_matrix

LOSS_Y = "45,X,-Y[8]/46,XY[12]"
DEEP = {"cells": 200, "design": ("--depth", 20_000)}


@pytest.mark.parametrize("karyotype", [LOSS_Y, "45,X,-Y[20]"])
def test_loss_of_y(karyotype):
    run = call(karyotype, karyotype, **DEEP)
    assert (run.verdicts, run.warnings) == ({"loss_Y": "detected"}, "")
    assert run.accuracy > 0.93


def test_ambient_rna_does_not_shrink_a_loss_of_y():
    def soak(counts, _, rng):
        seen = counts > 0
        soup = rng.poisson(0.3 * counts.mean(axis=0), counts.shape)
        counts[seen] = rng.binomial(counts[seen], 0.7)
        return counts + soup

    sample = changed_copy(simulated(LOSS_Y, 200, *DEEP["design"], "--fraction", 0.15), soak)
    run = Call(sample, "--karyotype", LOSS_Y)
    assert run.verdicts == {"loss_Y": "detected"}
    assert run.listed["loss_Y"]["fraction"] == pytest.approx(0.15, abs=0.05)


def test_cells_with_neither_y_nor_xist_are_not_normal():
    run = call("45,X,-Y[20]", **DEEP)
    assert "neither Y nor" in run.warnings
    assert (run.found, set(run.calls)) == ({}, {"uncertain"})


def test_without_xist_cells_that_lack_y_may_be_a_womans(tmp_path):
    sample = simulated(LOSS_Y, 200, *DEEP["design"])
    matrix = read_counts(sample)
    kept = matrix.symbols != "XIST"
    names = {"gene_ids": matrix.gene_ids[kept], "symbols": matrix.symbols[kept]}
    write_matrix(replace(matrix, counts=matrix.counts[:, kept], **names), tmp_path / MATRIX)
    shutil.copy(sample / "truth.tsv", tmp_path)
    unasked = Call(tmp_path)
    assert not unasked.found and "no XIST" in unasked.warnings
    assert list(Call(tmp_path, "--karyotype", "46,XY[20]").found) == ["loss_Y"]


def test_shallow_cells_without_y_counts_are_no_clone():
    run = call("46,XY[20]", LOSS_Y)
    assert run.verdicts["loss_Y"] != "detected"
    assert (run.cells["p_aberrant"] < 0.5).all()


def test_an_old_mans_loss_of_y_stays_out_of_the_listed_clone():
    run = call("45,XY,-7[7]/45,X,-Y[7]/46,XY[6]", "45,XY,-7[7]/46,XY[13]", **DEEP)
    assert (run.verdicts, list(run.found)) == ({"loss_7": "detected"}, ["loss_Y"])
    assert run.share_called("aberrant", run.truth["clone"] == "clone_2") < 0.02


def test_a_loss_of_y_is_not_taken_for_a_gain():
    run = call(LOSS_Y, "47,XYY[8]/46,XY[12]", **DEEP)
    assert run.verdicts["gain_Y"] != "detected"
    assert list(run.found) == ["loss_Y"]
    assert "aberrant" not in set(run.calls)


@pytest.mark.parametrize("method", ["adjusted", "partcnv"])
def test_a_woman_is_a_mismatch_and_her_autosomes_are_still_called(method):
    run = call(LOSS_7, "44,X,-Y,-7[10]/46,XY[10]", "--method", method)
    assert "sex mismatch" in run.warnings
    assert run.verdicts["loss_Y"] == "inconclusive"
    assert run.verdicts["loss_7"] == ("detected" if method == "adjusted" else "untested")
    assert not (run.cells["p_loss_Y"] >= 0.5).any()


def test_an_unseen_loss_of_x_is_not_ruled_out():
    run = call(NORMAL, "45,X,-X[10]/46,XX[10]")
    assert run.verdicts == {"loss_X": "inconclusive"}
    assert set(run.calls) == {"uncertain"}
