"""Simulated samples and their results, made once for all the tests of a process that read them."""

import atexit
import csv
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from support import ROOT, partcnv

MATRIX = "filtered_feature_bc_matrix.h5"
LOSS_7 = "45,XX,-7[10]/46,XX[10]"
TWO_CLONES = "46,XY,del(5)(q13q33)[6]/45,idem,-7[8]/46,XY[6]"
# What the first version wrote. It stays as it is, so that later versions are held to opening it.
STORED = ROOT / "tests" / "results" / "version_1"


@cache
def _scratch():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def simulated(karyotype, cells=300, *options):
    """The folder that `simulate` wrote, with the cells' types in types.tsv."""
    folder = Path(tempfile.mkdtemp(dir=_scratch()))
    partcnv("simulate", "--karyotype", karyotype, "--cells", cells, *options, "--out", folder)
    rows = (f"{row['barcode']}\t{row['cell_type']}\n" for row in read_tsv(folder / "truth.tsv"))
    (folder / "types.tsv").write_text("barcode\tcell_type\n" + "".join(rows))
    return folder


@cache
def called(truth, *arguments):
    """The results of calling a sample with the karyotype `truth`. Copy them to change them."""
    folder, sample = Path(tempfile.mkdtemp(dir=_scratch())), simulated(truth)
    partcnv("call", sample, *arguments, "--cell-types", sample / "types.tsv", "--out", folder)
    return folder


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


# The truth, and the arguments of `call`, for each kind of result that there is.
CASES = {
    "detected": (LOSS_7, "--karyotype", LOSS_7),
    "absent": (LOSS_7, "--karyotype", "47,XX,+8[10]/46,XX[10]"),
    "two_clones": (TWO_CLONES, "--karyotype", TWO_CLONES),
    "published": (LOSS_7, "--karyotype", LOSS_7, "--method", "partcnvh"),
    "region": (LOSS_7, "--region", "chr7:1,000,000-150,000,000", "--change", "loss"),
    "no_genes": (LOSS_7, "--region", "chr13:1-2000", "--change", "gain"),
    "unfitted": (LOSS_7, "--region", "chr13:1-2000", "--change", "gain", "--method", "partcnv"),
    "balanced": (LOSS_7, "--karyotype", "46,XX,t(15;17)(q24;q21)[20]"),
    "donor": (
        "45,XY,-7[8]/46,XY[4]//46,XX[8]",
        "--karyotype",
        "45,XY,-7[8]/46,XY[4]//46,XX[8]",
    ),
    "complex": (
        TWO_CLONES,
        "--karyotype",
        "43~45,X,-Y,add(3)(p21),del(5)(q13q33),-7,+8,i(17)(q10),+mar[cp14]/46,XY[6]",
    ),
}


class Run:
    """A call, with each cell's truth beside it."""

    def __init__(self, sample, out, *arguments):
        self.stderr = partcnv("call", sample, *arguments, "--out", out).stderr
        self.summary = json.loads((out / "summary.json").read_text())
        self.found = {each["id"]: each for each in self.summary["aberrations"]}
        self.verdicts = {name: each["verdict"] for name, each in self.found.items()}
        self.warnings = " ".join(self.summary["warnings"])
        self.cells = pd.read_csv(out / "cells.tsv", sep="\t", index_col="barcode")
        self.truth = pd.read_csv(sample / "truth.tsv", sep="\t", index_col="barcode")
        self.carrier = self.truth["clone"].str.startswith("clone")

    @property
    def accuracy(self):
        return (self.cells["clone"] == self.truth["clone"]).mean()

    def covers(self, name):
        low, high = self.found[name]["fraction_interval"]
        return low <= self.truth[name].mean() <= high
