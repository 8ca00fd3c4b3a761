"""The code of docs/recipes.md, run as it stands."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
from counts.forms import called, sample, write_h5, write_mtx
from support import ROOT

SCANPY_PYTHON = os.environ.get("SCANPY_PYTHON", sys.executable)
MAKE_SEURAT = """
library(SeuratObject)
counts <- as(Matrix::readMM("mtx/matrix.mtx"), "CsparseMatrix")
dimnames(counts) <- list(readLines("mtx/features.tsv"), readLines("mtx/barcodes.tsv"))
seurat <- CreateSeuratObject(counts)
"""


def recipes(language):
    page = (ROOT / "docs/recipes.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def works(*command):
    return shutil.which(command[0]) and not subprocess.run(command, capture_output=True).returncode


def execute(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def cells(tmp_path):
    called(write_h5(tmp_path / "filtered_feature_bc_matrix.h5", sample()), tmp_path / "out")
    return pd.read_csv(tmp_path / "out/cells.tsv", sep="\t", index_col="barcode")


def assert_joined(path, cells):
    joined = pd.read_csv(path, index_col=0).filter(like="cnv_").rename_axis("barcode")
    pd.testing.assert_frame_equal(joined, cells.add_prefix("cnv_"))


@pytest.mark.optional
def test_scanpy(cells, tmp_path):
    if not works(SCANPY_PYTHON, "-c", "import importlib.util as u; assert u.find_spec('scanpy')"):
        pytest.skip("scanpy is missing")
    recipe, _ = recipes("python")
    saving = "adata.write_h5ad('a.h5ad'); sc.read_h5ad('a.h5ad').obs.to_csv('obs.csv')"
    execute(tmp_path, SCANPY_PYTHON, "-c", recipe + saving)
    assert_joined(tmp_path / "obs.csv", cells)


@pytest.mark.optional
def test_seurat_both_ways(cells, tmp_path):
    if not works("Rscript", "-e", "stopifnot(nzchar(system.file(package = 'SeuratObject')))"):
        pytest.skip("R with SeuratObject is missing")
    write_mtx(tmp_path / "mtx", sample(), (sample().symbols,))
    script = [MAKE_SEURAT, *recipes("r"), "write.csv(seurat[[]], 'meta.csv')"]
    (tmp_path / "recipe.R").write_text("\n".join(script))
    execute(tmp_path, "Rscript", "recipe.R")
    assert_joined(tmp_path / "meta.csv", cells)

    again = called(tmp_path / "counts", tmp_path / "again", "--cell-types", tmp_path / "types.csv")
    assert again == (tmp_path / "out/cells.tsv").read_text()
    assert "SeuratProject" in (tmp_path / "again/cell_types.tsv").read_text()


def test_genotypes_by_clone(cells, tmp_path):
    rows = [
        (barcode, ("HSC", "GMP", "")[number % 3], ("mutant", "wild", "", "mutant")[number % 4])
        for number, barcode in enumerate(cells.index)
    ]
    lines = map("\t".join, [("barcode", "cell_type", "genotype"), *reversed(rows)])
    (tmp_path / "genotypes.tsv").write_text("\n".join(lines))
    execute(tmp_path, sys.executable, "-c", recipes("python")[1])
    expected = Counter()
    for (_, kind, genotype), cell in zip(rows, cells.itertuples(), strict=True):
        clone = cell.clone if cell.p_clone >= 0.9 and cell.call != "uncertain" else "uncertain"
        label = clone if cell.qc == "pass" else "not_called"
        expected[kind or "unlabelled", label, genotype] += bool(genotype)
    table = pd.read_csv(tmp_path / "genotypes_by_clone.tsv", sep="\t", index_col=[0, 1]).stack()
    assert table[table > 0].to_dict() == +expected and len(+expected) >= 6


def test_loupe(cells, tmp_path):
    _, recipe = recipes("sh")
    execute(tmp_path, "sh", "-c", recipe)
    groups = pd.read_csv(tmp_path / "loupe.csv", keep_default_na=False)
    assert groups.columns.tolist() == ["Barcode", "partcnv call", "partcnv clone"]
    expected = cells.loc[cells["qc"] == "pass", ["call", "clone"]].reset_index()
    assert groups.to_numpy().tolist() == expected.to_numpy().tolist()
