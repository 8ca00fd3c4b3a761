import pytest
from simulated import LOSS_7, Run, simulated

LOSS_Y = "45,X,-Y[8]/46,XY[12]"
DEEP = ("--depth", 20_000)


@pytest.mark.parametrize("karyotype", [LOSS_Y, "45,X,-Y[20]"])
def test_loss_of_y(tmp_path, karyotype):
    run = Run(simulated(karyotype, 300, *DEEP), tmp_path, "--karyotype", karyotype)
    assert run.verdicts == {"loss_Y": "detected"}
    assert run.accuracy > 0.93
    assert not run.warnings


def test_shallow_cells_without_y_counts_are_no_clone(tmp_path):
    run = Run(simulated("46,XY[20]", 600), tmp_path, "--karyotype", LOSS_Y)
    assert run.verdicts["loss_Y"] != "detected"
    assert (run.cells["p_aberrant"] < 0.5).all()


@pytest.mark.parametrize("method", ["adjusted", "partcnv"])
def test_a_woman_is_a_mismatch_and_her_autosomes_are_still_called(tmp_path, method):
    given = ("--karyotype", "44,X,-Y,-7[10]/46,XY[10]", "--method", method)
    run = Run(simulated(LOSS_7), tmp_path, *given)
    assert "sex mismatch" in run.warnings
    assert run.verdicts["loss_Y"] == "inconclusive"
    assert run.verdicts["loss_7"] == ("detected" if method == "adjusted" else "untested")
    assert not (run.cells["p_loss_Y"] > 0).any()


def test_a_female_donors_cells_are_labelled_and_never_a_loss_of_y(tmp_path):
    karyotype = "44,X,-Y,-7[8]/46,XY[4]//46,XX[8]"
    run = Run(simulated(karyotype, 300, *DEEP), tmp_path, "--karyotype", karyotype)
    donor = run.cells[run.truth["clone"] == "donor"]
    assert (donor["clone"] == "donor").mean() > 0.9
    assert (donor["p_loss_Y"] < 0.5).all()
    assert run.accuracy > 0.9
    assert "mismatch" not in run.warnings


def test_an_unseen_loss_of_x_is_not_ruled_out(tmp_path):
    run = Run(simulated("46,XX[20]", 600), tmp_path, "--karyotype", "45,X,-X[10]/46,XX[10]")
    assert run.verdicts == {"loss_X": "inconclusive"}


def test_a_loss_of_y_is_not_taken_for_a_gain(tmp_path):
    run = Run(simulated(LOSS_Y, 400), tmp_path, "--karyotype", "47,XYY[8]/46,XY[12]")
    assert run.verdicts == {"gain_Y": "inconclusive"}
    assert "aberrant" not in set(run.cells["call"])


def test_a_donors_cells_count_towards_the_smallest_clone(tmp_path):
    given = ("--karyotype", "45,XY,-7[1]/46,XY[2]//46,XX[17]")
    run = Run(simulated("46,XY[3]//46,XX[17]", 600), tmp_path, *given)
    assert run.verdicts == {"loss_7": "not_detected"}
    assert run.found["loss_7"]["smallest_detectable_fraction"] < 0.05
