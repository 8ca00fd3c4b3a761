"""Result folders of format versions 1 and 2, side by side in a cohort, and followed in a sheet."""

import json
import shutil

import anndata
import pandas as pd
import pytest
from simulated import STORED, TWO_CLONES, VERSION_2, read_tsv, run, simulated
from support import partcnv

FOLDERS = {"first": STORED, "second": VERSION_2}


@pytest.fixture
def out(tmp_path):
    for name, folder in FOLDERS.items():
        shutil.copytree(folder, tmp_path / "out" / name)
    return tmp_path / "out"


def test_both_are_collected_and_queried(out):
    run("collect", out)
    rows = read_tsv(out / "cohort.tsv")
    assert [(row["sample"], row["verdict"]) for row in rows] == [
        *[("first", "detected")] * 2,
        ("second", "detected"),
        ("second", "found"),
    ]
    _, *lines = run("query", out, "--region", "EZH2").stdout.splitlines()
    assert [line.split("\t")[:3] for line in lines] == [
        [row["sample"], "EZH2", row["fraction"]] for row in rows[1::2]
    ]


def test_both_annotate_one_object(out, tmp_path):
    cells = pd.concat(
        pd.DataFrame(read_tsv(folder / "cells.tsv")).assign(sample=name)
        for name, folder in FOLDERS.items()
    )
    obs = cells[["sample"]].set_axis(pd.Index(cells["sample"] + "_" + cells["barcode"]))
    anndata.AnnData(obs=obs).write_h5ad(tmp_path / "a.h5ad")
    said = run("annotate", tmp_path / "a.h5ad", out, "--out", tmp_path / "b.h5ad").stderr
    assert "no copy numbers for first, second" in said
    calls = anndata.read_h5ad(tmp_path / "b.h5ad").obs["partcnv_call"]
    assert calls.tolist() == cells["call"].tolist()


def test_a_later_sample_follows_either(tmp_path):
    rows = [f"{name}\t{simulated(TWO_CLONES)}\t{folder}" for name, folder in FOLDERS.items()]
    (tmp_path / "sheet.tsv").write_text("\n".join(["sample\tcounts\tearlier", *rows]))
    partcnv("batch", tmp_path / "sheet.tsv", "--out", tmp_path / "later")
    for name in FOLDERS:
        changes = json.loads((tmp_path / "later" / name / "summary.json").read_text())[
            "aberrations"
        ]
        assert [(each["earlier"], each["verdict"]) for each in changes] == [(True, "detected")] * 2
