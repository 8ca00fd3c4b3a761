"""What one sample hands to the next."""

import json
import shutil
from dataclasses import replace

import numpy as np
from fits import change_fit, clone_fit, found_clone, unlisted
from simulated import CASES, LOSS_7, STORED, called, run, simulated

from partcnv_cli.data.fit import Fit
from partcnv_cli.data.hypothesis import GeneEffects
from partcnv_cli.data.region import Region
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.results.follow_up import describe_follow_up, read_earlier
from partcnv_cli.results.result_folders import FOLLOW_UP

ENDS = Region("chr7", 60_000_000, 150_000_000)
EFFECTS = GeneEffects(("A", "B"), (-0.5, -0.25), (0.05, 0.1))


def handed_on(tmp_path, hypothesis, **fit):
    shutil.copy(called(*CASES["detected"]) / "summary.json", tmp_path)
    content = describe_follow_up(hypothesis, Fit(p_aberrant=np.ones(1), p_found=np.ones(1), **fit))
    (tmp_path / FOLLOW_UP).write_text(json.dumps(content))
    return read_earlier(tmp_path)


def diagnosis(tmp_path):
    listed = make_hypothesis("47,XY,+21[2]/45,XY,-7[10]/46,XY[8]")
    (gain, loss), (absent, present) = listed.aberrations, listed.clones
    return handed_on(
        tmp_path,
        listed,
        aberrations=(
            change_fit(gain, verdict="not_detected"),
            change_fit(loss, refined_region=ENDS, effects=EFFECTS),
        ),
        found=(change_fit(unlisted("gain_8")), change_fit(unlisted("loss_Y"))),
        clones=(
            clone_fit(absent, verdict="not_detected"),
            clone_fit(replace(present, steps={"loss_7": -1, "gain_8": 0.5})),
            found_clone("found_1", {"loss_Y": -1}),
        ),
        sex="male",
    )


def test_a_diagnosis_hands_on_its_clones_as_the_cells_showed_them(tmp_path):
    earlier = diagnosis(tmp_path)
    assert [(each.id, each.steps, each.earlier, each.fraction) for each in earlier.clones] == [
        ("clone_2", {"loss_7": -1, "gain_8": 0.5}, True, None),
        ("found_1", {"loss_Y": -1}, True, None),
        ("clone_1", {"gain_21": 0.5}, False, None),
    ]
    gain, loss, *found = earlier.aberrations
    assert (loss.region, loss.effects, loss.metaphase_fraction) == (ENDS, EFFECTS, None)
    assert [each.earlier for each in (gain, loss, *found)] == [False, True, True, True]
    assert earlier.earlier_sex == "male"


def test_neither_a_remission_nor_a_few_residual_cells_forget_the_diagnosis(tmp_path):
    earlier = diagnosis(tmp_path)
    vague = {"effects": replace(EFFECTS, error=(1, 1)), "refined_region": Region("chr7", 0, 9)}
    for residual in ((), ("clone_2", "loss_7")):
        verdicts = dict.fromkeys(residual, "detected")
        later = handed_on(
            tmp_path,
            earlier,
            aberrations=[
                change_fit(each, verdict=verdicts.get(each.id, "not_detected"), **vague)
                for each in earlier.aberrations
            ],
            clones=[
                clone_fit(each, verdict=verdicts.get(each.id, "not_detected"))
                for each in earlier.clones
            ],
            sex="female",
        )
        assert later == replace(earlier, records=(*earlier.records, None))


def test_a_folder_of_version_1_gives_its_clones_and_ends():
    earlier, stored = read_earlier(STORED), json.loads((STORED / "summary.json").read_text())
    assert [(each.id, each.steps, each.earlier) for each in earlier.clones] == [
        ("clone_1", {"loss_5q13_q33": -0.5}, True),
        ("clone_2", {"loss_5q13_q33": -0.5, "loss_7": -0.5}, True),
    ]
    assert [vars(each.region) for each in earlier.aberrations] == [
        each["refined_region"] for each in stored["aberrations"]
    ]
    assert earlier.sex == "male"
    assert "nothing is marked new" in earlier.notes[0]


def test_a_relapse_is_called_from_the_remissions_folder(tmp_path):
    earlier = called(*CASES["detected"])
    for name, truth, verdict in [
        ("cr", "46,XX[20]", "not_detected"),
        ("relapse", LOSS_7, "detected"),
    ]:
        run("call", simulated(truth), "--earlier", earlier, "--out", tmp_path / name)
        earlier = tmp_path / name
        (clone,) = json.loads((earlier / "summary.json").read_text())["clones"]
        assert (clone["id"], clone["earlier"], clone["verdict"]) == ("clone_1", True, verdict)


def test_a_subclone_that_arose_since_is_new(tmp_path):
    evolved = simulated("45,XX,-7[10]/46,idem,+8[5]/46,XX[5]", 500)
    done = run("call", evolved, "--earlier", called(*CASES["detected"]), "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert [(each["id"], each["new"]) for each in summary["found"]] == [("gain_8", True)]
    assert [(each["parent"], each["new"]) for each in summary["clones"]] == [
        (None, False),
        ("clone_1", True),
    ]
    assert not summary["warnings"]
    assert "New: +8" in done.stdout.splitlines()


def test_cells_of_the_other_sex_are_refused_unless_a_transplant_explains_them(tmp_path):
    man, out = simulated("46,XY[20]", 100), tmp_path / "out"
    for earlier in (called(*CASES["detected"]), called(LOSS_7)):
        said = run("call", man, "--earlier", earlier, "--out", out, status=1).stderr
        assert "these cells look male, but the sample of --earlier was female" in said
    assert (
        "was male"
        in run("call", simulated(LOSS_7), "--earlier", STORED, "--out", out, status=1).stderr
    )
    assert not out.exists()
    run("call", man, "--earlier", earlier, "--karyotype", "//46,XY", "--out", out)
    run("call", man, "--earlier", out, "--out", tmp_path / "next")
    assert json.loads((tmp_path / "next/summary.json").read_text())["donor"]["fraction"] > 0.9


def test_an_unrelated_clone_in_place_of_the_earlier_may_be_another_patients(tmp_path):
    other = simulated("49,XX,+2,+8,+11[14]/46,XX[6]")
    done = run("call", other, "--earlier", called(*CASES["detected"]), "--out", tmp_path)
    assert "may be another patient's" in done.stderr
    assert "another patient's" in json.loads((tmp_path / "summary.json").read_text())["warnings"][0]


def test_a_folder_that_cannot_serve_is_refused(tmp_path):
    folder = shutil.copytree(called(*CASES["detected"]), tmp_path / "earlier")

    def refusal(earlier, out):
        arguments = ("--earlier", earlier, "--out", out, "--force")
        return run("call", simulated(LOSS_7), *arguments, status=1).stderr

    assert "would remove the input" in refusal(folder, folder)
    assert "holds no finished run" in refusal(tmp_path, tmp_path / "out")
    (folder / FOLLOW_UP).write_text("[]")
    assert f"{FOLLOW_UP} is damaged" in refusal(folder, tmp_path / "out")
