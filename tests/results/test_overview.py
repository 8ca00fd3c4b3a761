"""What `call` and `power` print, with changes listed and without."""

import json

from simulated import LOSS_7, read_tsv, run, simulated


def rows(done):
    return {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines() if line.strip()}


def test_with_nothing_listed_a_clone_is_found_and_its_karyotype_reads_back(tmp_path):
    shown = rows(run("call", simulated(LOSS_7), "--out", tmp_path))
    assert (*shown["loss_7"][:2], shown["loss_7"][-1]) == ("detected", "found", "1")
    assert (*shown["clone_1"][:2], shown["clone_1"][-1]) == ("detected", "found", "loss_7")
    assert "-7" in shown["Smallest"] and "-Y" not in shown["Smallest"]
    assert "aberrant," in shown["Calls:"]
    assert shown["Suggested"] == ["karyotype:", "45,XX,-7/46,XX"]
    run("parse", shown["Suggested"][1])


def test_cells_with_only_a_found_change_are_unlisted(tmp_path):
    listed = ["--karyotype", "47,XX,+8[10]/46,XX[10]", "--region", "5q", "--change", "loss"]
    shown = rows(run("call", simulated(LOSS_7), *listed, "--seed", 7, "--out", tmp_path))
    verdicts = [shown[name][0] for name in ("gain_8", "loss_5q", "loss_7", "found_1")]
    assert verdicts == ["not_detected", "not_detected", "detected", "detected"]
    labels = {(row["call"], row["clone"]) for row in read_tsv(tmp_path / "cells.tsv")}
    assert {pair for pair in labels if pair[0] != "uncertain"} - {("NA", "NA")} == {
        ("unlisted", "found_1"),
        ("normal", "normal"),
    }


def test_power_with_nothing_listed_answers_for_the_common_changes():
    content = json.loads(run("power", simulated("46,XX[20]"), "--json").stdout)
    forecast = [each["id"] for each in content["aberrations"] if each["accuracy"]]
    assert forecast == ["loss_5", "loss_5q13_q33", "loss_7", "gain_8", "loss_20q11.2_q13.3"]
