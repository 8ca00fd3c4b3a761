"""Which clones the suggested karyotype is made of."""

import json
import shutil
from dataclasses import replace

import numpy as np
from fits import change_fit, clone_fit, donor_fit
from simulated import LOSS_7, called, run, simulated

from partcnv_cli.analysis import call_cells
from partcnv_cli.data.fit import Fit
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.results.follow_up import earlier_karyotypes
from partcnv_cli.results.result_folders import FOLLOW_UP
from partcnv_cli.results.suggestion import suggestion

INVERSION = "45,XX,inv(3)(q21q26.2),-7[10]/46,XX[10]"


def suggested(given, cells, carriers=None, verdicts=(), donor=None):
    """Of a karyotype whose one clone is in `cells`."""
    listed = make_hypothesis(given)
    changes = tuple(
        change_fit(
            each, (carriers or {}).get(each.id, cells), dict(verdicts).get(each.id, "detected")
        )
        for each in listed.aberrations
    )
    clones = (clone_fit(listed.clones[0], cells),)
    fit = Fit(aberrations=changes, clones=clones, p_aberrant=np.array(cells, dtype=float))
    analysis = call_cells(None, listed, replace(fit, donor=donor and donor_fit(donor)))
    return suggestion(analysis, read_karyotype(given), ())


def test_an_inconclusive_change_is_left_out():
    given = "46,XX,-7,+8[10]/46,XX[10]"
    assert suggested(given, [1, 0], verdicts={"loss_7": "inconclusive"}) == "47,XX,+8/46,XX"


def test_there_is_a_normal_clone_only_with_cells():
    assert suggested(LOSS_7, [0.9] * 50) == "45,XX,-7"


def test_a_donors_cells_are_not_the_patients_recovery():
    given, cells = "45,XX,-7[2]//46,XY[18]", [1] + [0] * 49
    assert suggested(given, cells, donor=[0] + [1] * 49) == "45,XX,-7//46,XY"
    assert suggested(given, cells, donor=[0] * 9 + [1] * 41) == "45,XX,-7/46,XX//46,XY"
    # Of one sex, the cells do not tell whose they are.
    assert suggested("45,XX,-7[2]//46,XX[18]", cells) == "45,XX,-7//46,XX"


def test_a_composite_is_written_as_the_changes_that_share_cells():
    carriers = {"loss_7": [1, 1, 1, 0], "gain_8": [0, 1, 1, 0]}
    text = suggested("45~46,XX,-7,+8[cp10]", [1, 1, 1, 0], carriers)
    assert text == "45,XX,-7/46,XX,-7,+8/46,XX"


def test_later_samples_keep_a_listed_inversion(tmp_path):
    first = shutil.copytree(called(LOSS_7, "--karyotype", INVERSION), tmp_path / "first")
    # As a folder from before the karyotypes were handed on.
    stored = json.loads((first / FOLLOW_UP).read_text())
    assert stored.pop("karyotypes") == [INVERSION]
    (first / FOLLOW_UP).write_text(json.dumps(stored))
    run("call", simulated(LOSS_7), "--earlier", first, "--out", tmp_path / "second")
    summary = json.loads((tmp_path / "second/summary.json").read_text())
    assert summary["suggested_karyotype"] == "45,XX,inv(3)(q21q26.2),-7/46,XX"
    assert earlier_karyotypes(tmp_path / "second") == [INVERSION]
