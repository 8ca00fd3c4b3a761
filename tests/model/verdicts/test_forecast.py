import json

import pytest
from judged import call
from simulated import LOSS_7, NORMAL, run, simulated


def power(karyotype, *options):
    return run("power", simulated(NORMAL, 300), "--karyotype", karyotype, *options)


def test_normal_cells_foretell_a_clones_accuracy_and_a_smaller_region_has_less_power():
    done = power("45,XX,-7,del(20)(q11.1q13.1)[10]/46,XX[10]", "--json")
    large, small = json.loads(done.stdout)["aberrations"]
    assert large["accuracy"] == pytest.approx(call(LOSS_7, LOSS_7).accuracy, abs=0.05)
    assert large["genes"] > small["genes"]
    assert large["accuracy"] > small["accuracy"]
    assert large["smallest_detectable_fraction"] < small["smallest_detectable_fraction"]


def test_the_table_says_why_a_figure_is_missing():
    done = power("44,X,-X,-7[10]/46,XX[10]")
    rows = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert "NA" in rows["-X"]
    assert "NA" not in rows["-7"]
    assert "X inactivation" in done.stderr
