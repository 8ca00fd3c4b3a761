import json

import pytest
from simulated import LOSS_7, Run, simulated
from support import partcnv

NORMAL = "46,XX[20]"


def power(sample, karyotype):
    done = partcnv("power", sample, "--karyotype", karyotype, "--json")
    return json.loads(done.stdout)["aberrations"]


def test_predictions_from_normal_cells_hold_for_planted_clones(tmp_path):
    (predicted,) = power(simulated(NORMAL, 600), LOSS_7)
    run = Run(simulated(LOSS_7, 600), tmp_path / "half", "--karyotype", LOSS_7)
    assert run.accuracy == pytest.approx(predicted["accuracy"], abs=0.04)
    for multiple, detected in ((1.6, True), (0.2, False)):
        share = multiple * predicted["smallest_detectable_fraction"]
        sample = simulated(LOSS_7, 600, "--fraction", share)
        run = Run(sample, tmp_path / str(multiple), "--karyotype", LOSS_7)
        assert (run.verdicts["loss_7"] == "detected") == detected


def test_a_smaller_region_has_less_power():
    large, small = power(simulated(NORMAL, 600), "45,XX,-7,del(20)(q11.1q13.1)[10]/46,XX[10]")
    assert large["genes"] > small["genes"]
    assert large["accuracy"] > small["accuracy"]
    assert large["smallest_detectable_fraction"] < small["smallest_detectable_fraction"]


def test_the_table_says_why_a_figure_is_missing():
    done = partcnv("power", simulated(NORMAL, 600), "--karyotype", "44,X,-X,-7[10]/46,XX[10]")
    rows = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert "NA" in rows["loss_X"]
    assert "NA" not in rows["loss_7"]
    assert "X inactivation" in done.stderr
