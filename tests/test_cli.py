"""What holds for the command as a whole."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from simulated import LOSS_7, MATRIX, read_tsv, simulated
from support import partcnv


def test_the_report_is_written_though_nobody_reads_the_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["call", simulated(LOSS_7), "--karyotype", LOSS_7, "--report", "--out", tmp_path]
    command = [sys.executable, "-m", "partcnv_cli", *arguments, "--method", "partcnv"]
    subprocess.run(command, stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert (tmp_path / "report.html").is_file()


@pytest.mark.parametrize("arguments", [["--help"], ["call", "--help"], ["parse", LOSS_7]])
def test_help_and_parse_load_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "partcnv_cli", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "pandas", "h5py"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_goes_through_call_report_and_collect(tmp_path):
    name = os.fsdecode(b"M\xfcller")
    counts = shutil.copy(simulated(LOSS_7) / MATRIX, tmp_path / f"{name}.h5")
    out = tmp_path / "cohort" / name
    partcnv("call", counts, "--karyotype", LOSS_7, "--method", "partcnv", "--report", "--out", out)
    assert json.loads((out / "summary.json").read_text())["input"]["name"] == "M?ller.h5"
    partcnv("collect", out.parent)
    assert read_tsv(out.parent / "cohort.tsv")[0]["sample"] == "M?ller"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--region", "7"], "one --change for each --region"),
        (["--karyotype", LOSS_7, "--karyotype-file", "k.txt"], "not both"),
        (["--method", "partcnv"], "need a --karyotype or a --region"),
        (["--method", "partcnvh", "--karyotype", LOSS_7, "--earlier", "a"], "--earlier needs"),
    ],
)
def test_options_that_contradict_each_other_are_a_usage_error(options, message, tmp_path):
    assert message in partcnv("call", "counts.h5", *options, "--out", tmp_path, status=2).stderr
