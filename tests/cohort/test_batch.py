"""`partcnv batch` and `partcnv collect`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from simulated import CASES, LOSS_7, MATRIX, STORED, called, read_tsv, simulated
from support import partcnv

HEADER = "sample\tcounts\tkaryotype\tpatient\ttimepoint\tmin_genes\n"
# With nothing to look for, a call is quick.
PLAIN = "46,XX[20]"


@pytest.fixture
def study(tmp_path):
    shutil.copy(simulated(LOSS_7) / MATRIX, tmp_path / "a.h5")
    (tmp_path / "broken.h5").write_text("not a matrix")
    return tmp_path


def batch(study, rows, *arguments, status=0):
    (study / "sheet.tsv").write_text(HEADER + "".join("\t".join(row) + "\n" for row in rows))
    return partcnv("batch", study / "sheet.tsv", "--out", study / "out", *arguments, status=status)


def verdicts(study):
    return [(row["sample"], row["verdict"]) for row in read_tsv(study / "out" / "cohort.tsv")]


def test_a_cohort_goes_on_past_a_failure_and_agrees_with_call(study):
    rows = [
        ("bad", "broken.h5", LOSS_7, "P2", "d0"),
        ("P1 d30", "a.h5", LOSS_7, "=P1", "+30"),
        ("two", "a.h5", "46,XX,-7,+8[10]/46,XX[10]", "007"),
        ("plain", "a.h5", PLAIN),
    ]
    done = batch(study, rows, "--jobs", 2, status=1)
    assert "bad failed: " in done.stderr
    bad, found, *others = table = read_tsv(study / "out" / "cohort.tsv")
    assert (bad["verdict"], bad["patient"], bad["fraction"]) == ("failed", "P2", "NA")
    assert "corrupt" in bad["reason"]
    assert [(row["aberration"], row["verdict"]) for row in others] == [
        ("loss_7", "detected"),
        ("gain_8", "not_detected"),
        ("NA", "nothing_to_test"),
    ]
    assert [row["patient"] for row in table[1:]] == ["'=P1", "007", "007", "NA"]

    alone = called(*CASES["detected"])
    assert (study / "out/P1 d30/cells.tsv").read_bytes() == (alone / "cells.tsv").read_bytes()
    (expected,) = json.loads((alone / "summary.json").read_text())["aberrations"]
    shares = [float(found[name]) for name in ("fraction", "fraction_low", "fraction_high")]
    assert shares == [expected["fraction"], *expected["fraction_interval"]]


def test_a_rerun_calls_only_what_changed(study):
    for name in "bcd":
        shutil.copy(study / "a.h5", study / f"{name}.h5")
    rows = [[name, f"{name}.h5", PLAIN, "P1", "", ""] for name in "abcd"]
    batch(study, rows)
    (study / "a.h5").touch()
    rows[0][3] = "P9"
    rows[1][5] = "150"
    with (study / "c.h5").open("ab") as file:
        file.write(b"\0")
    (study / "out/d/cells.tsv").unlink()

    said = batch(study, rows, "--report").stderr
    assert all(line in said for line in ("a unchanged", "b done", "c done", "d done"))
    assert read_tsv(study / "out/cohort.tsv")[0]["patient"] == "P9"
    assert all((study / "out" / name / "report.html").exists() for name in "abcd")
    assert "a done" in batch(study, rows, "--sample", "a", "--force").stderr


def test_old_results_never_stand_for_a_row_that_changed_or_failed(study):
    batch(study, [(name, "a.h5", PLAIN) for name in ("failing", "edited", "dropped")])
    batch(
        study, [("failing", "broken.h5", PLAIN), ("edited", "a.h5", LOSS_7)], "--task", 1, status=1
    )
    assert "left out: dropped" in partcnv("collect", study / "out").stderr
    assert verdicts(study) == [("failing", "failed"), ("edited", "not_run")]
    assert (study / "out/failing/cells.tsv").exists()

    batch(study, [("failing", "a.h5", PLAIN)])
    assert verdicts(study) == [("failing", "nothing_to_test")]


def test_a_task_runs_its_own_row_whatever_is_wrong_with_another(study):
    rows = [("lost", "nowhere.h5", PLAIN), ("fine", "a.h5", PLAIN)]
    batch(study, rows, "--task", 2)
    assert [path.name for path in (study / "out").glob("[!.]*")] == ["fine"]
    assert "from 1 to 2" in batch(study, rows, "--task", 3, status=2).stderr
    partcnv("collect", study / "out")
    assert verdicts(study) == [("lost", "not_run"), ("fine", "nothing_to_test")]


def test_what_batch_did_not_write_is_left_alone(study):
    shutil.copytree(called(*CASES["detected"]), study / "out/mine")
    (study / "elsewhere").mkdir()
    (study / "out/linked").symlink_to(study / "elsewhere")
    (study / "out/cohort.tsv").write_text("my own")
    before = (study / "out/mine/summary.json").read_bytes()
    for _ in range(2):
        said = batch(study, [("mine", "a.h5", PLAIN), ("linked", "a.h5", PLAIN)], status=1).stderr
        assert all(
            part in said for part in ("did not write", "leads out of", "no record of writing")
        )
    assert (study / "out/mine/summary.json").read_bytes() == before
    assert (study / "out/cohort.tsv").read_text() == "my own"
    assert not list((study / "elsewhere").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="finds the sample's process in /proc")
@pytest.mark.parametrize("stopped", ["sample", "batch"])
def test_a_stopped_run_is_reported_and_made_good(study, stopped):
    rows = [("first", "a.h5", LOSS_7), ("second", "a.h5", PLAIN)]
    batch(study, rows, "--check")
    command = [sys.executable, "-m", "partcnv_cli", "batch", "sheet.tsv", "--out", "out"]
    with subprocess.Popen(command, cwd=study, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not (study / "out/first/.partcnv-claim").exists():
            time.sleep(0.002)
        if stopped == "sample":
            child = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text()
            os.kill(int(child), signal.SIGKILL)
        else:
            run.terminate()
        said = run.communicate()[1]
    assert run.returncode != 0
    assert "Traceback" not in said
    partcnv("collect", study / "out")
    second = "nothing_to_test" if stopped == "sample" else "not_run"
    assert verdicts(study) == [("first", "failed"), ("second", second)]
    assert ("killed" in said) == (stopped == "sample")

    batch(study, rows)
    assert verdicts(study) == [("first", "detected"), ("second", "nothing_to_test")]


def test_collect_takes_folders_that_call_wrote(tmp_path):
    for name in ("b", "a", "damaged"):
        shutil.copytree(STORED, tmp_path / "out" / name)
    summary = json.loads((STORED / "summary.json").read_text())
    del summary["aberrations"][0]["verdict"]
    (tmp_path / "out/damaged/summary.json").write_text(json.dumps(summary))
    partcnv("collect", tmp_path / "out")
    assert verdicts(tmp_path) == [
        *[("a", "detected")] * 2,
        *[("b", "detected")] * 2,
        ("damaged", "failed"),
    ]

    assert "one sample's results" in partcnv("collect", tmp_path / "out/a", status=1).stderr
    assert (tmp_path / "out/a/cells.tsv").exists()
    (tmp_path / "empty").mkdir()
    assert "no sample's results" in partcnv("collect", tmp_path / "empty", status=1).stderr
