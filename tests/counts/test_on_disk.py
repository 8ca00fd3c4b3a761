"""A matrix that stays in its file gives what one in memory gives."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest
from counts.forms import mtx_lines, sample, write_h5, write_lines, write_mtx
from scipy import sparse
from simulated import MATRIX, TWO_CLONES, new_folder, run, simulated
from support import full_disk

from partcnv_cli import terminal
from partcnv_cli.counts import mtx, prepare, stored
from partcnv_cli.counts.read import open_counts, read_counts
from partcnv_cli.counts.spill import Spill
from partcnv_cli.data import blocks
from partcnv_cli.data.on_disk import DiskCounts
from partcnv_cli.model.normal import reduction

LISTED = "46,XY,del(5)(q13q33)[14]/46,XY[6]"


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(stored, "HELD_ENTRIES", 0)
    monkeypatch.setattr(stored, "SKIPPED_ENTRIES", 100)
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 9_000)
    monkeypatch.setattr(prepare, "HELD_CELLS", 100)


def results(counts, *options):
    out = new_folder()
    done = run("call", counts, "--karyotype", LISTED, *options, "--out", out)
    return {p.name: p.read_bytes() for p in out.rglob("*") if p.suffix == ".tsv"}, out, done.stderr


@cache
def in_memory(*options):
    """Ask for it before anything is patched."""
    return results(simulated(TWO_CLONES) / MATRIX, *options)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", ["h5", "mtx"])
def test_any_rows_are_those_of_the_whole_matrix(tmp_path, on_disk, monkeypatch, form, seed):
    counts = sample().beside(["CD3", "CD4"], "Antibody Capture")
    counts.values[[0, 7, 8, 59]] = 0
    counts.values[40:42, 5] = 70_000  # so that the counts before them must be widened
    path, rng = write_h5(tmp_path / "a.h5", counts, descending=True), np.random.default_rng(seed)
    if form == "mtx":
        monkeypatch.setattr(mtx, "BLOCK_BYTES", 20_000)
        path = write_mtx(tmp_path / "mtx", counts)
    whole, chosen = read_counts(path).counts.toarray(), rng.random(60) < 0.8
    with open_counts(path) as source:
        matrix = source.stream(chosen, 1, 1).among(source.barcodes, chosen)
        assert isinstance(matrix.counts, DiskCounts)
        held = np.flatnonzero(rng.random(60) < 0.3)
        holding = matrix.counts.holding(held, matrix.counts[held])
        for rows in (np.flatnonzero(rng.random(60) < share) for share in (0, 0.1, 0.3, 1)):
            expected = (whole * chosen[:, None])[rows]
            np.testing.assert_array_equal(matrix.counts[rows].toarray(), expected)
            np.testing.assert_array_equal(holding[rows].toarray(), expected)


def test_barcodes_with_other_features_alone_do_not_make_reads_pass_for_umis(tmp_path, on_disk):
    values = sample().values * np.random.default_rng(0).integers(1, 20, sample().values.shape) ** 2
    values[:35] = 0
    peaks = [f"chr1:{start}-{start + 5}" for start in range(900)]
    path = write_h5(tmp_path / "a.h5", replace(sample(), values=values).beside(peaks, "Peaks"))
    with open_counts(path) as source:
        for read in (source.read, lambda *given: source.stream(*given, 1)):
            matrix = read(np.ones(60, dtype=bool), 1)
            assert prepare.prepare(matrix, limits=prepare.QcLimits()).sample.reads


@pytest.mark.parametrize("options", [(), ("--doublets",), ("--method", "partcnvh")])
def test_the_tables_are_the_same_to_the_byte(request, options):
    counts = simulated(TWO_CLONES) / MATRIX
    expected = in_memory(*options)[0]
    request.getfixturevalue("on_disk")
    tables, _, log = results(counts, *options, "--threads", 2)
    assert tables == expected
    assert "s left" not in log


def test_an_h5ad_file_and_a_list_of_cells(request, tmp_path):
    matrix = read_counts(simulated(TWO_CLONES))
    names = (pd.DataFrame(index=each) for each in (matrix.barcodes, matrix.gene_ids))
    data = anndata.AnnData(sparse.csr_matrix(matrix.counts, dtype=np.float32), *names)
    data.write_h5ad(path := tmp_path / "a.h5ad", compression="gzip")
    (listed := tmp_path / "cells.txt").write_text("\n".join(matrix.barcodes[20::2]))
    expected = results(path, "--cells", listed)[0]
    request.getfixturevalue("on_disk")
    assert results(path, "--cells", listed)[0] == expected


def test_the_cells_that_are_reduced_at_a_time_change_only_the_rounding(monkeypatch):
    counts = simulated(TWO_CLONES) / MATRIX
    first = pd.read_csv(in_memory()[1] / "cells.tsv", sep="\t")
    monkeypatch.setattr(reduction, "CELLS_AT_ONCE", 37)
    second = pd.read_csv(results(counts)[1] / "cells.tsv", sep="\t")
    assert (first.filter(like="p_") - second.filter(like="p_")).abs().max().max() < 0.005


def test_a_log_gets_the_cells_and_the_time_left(on_disk, monkeypatch):
    counts = simulated(TWO_CLONES) / MATRIX
    monkeypatch.setattr(terminal, "LOGGED", 0)
    assert "Checking the cells: 300 of 300, about 0 s left" in results(counts)[2]


def test_damage_far_into_the_file_is_named(tmp_path, on_disk):
    content = bytearray((simulated(TWO_CLONES) / MATRIX).read_bytes())
    middle = len(content) // 2
    content[middle : middle + 20_000] = bytes(20_000)
    (path := tmp_path / "a.h5").write_bytes(content)
    assert "corrupt" in run("call", path, "--out", tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_an_mtx_file_that_is_ordered_by_gene_is_held(on_disk, tmp_path):
    folder = write_mtx(tmp_path, sample())
    write_lines(folder / "matrix.mtx", mtx_lines(sample().values.T, by_row=True))
    with open_counts(folder) as source:
        counts = source.stream(np.ones(60, dtype=bool), 1, 1).counts
    np.testing.assert_array_equal(counts.toarray(), sample().values)


def test_a_contrast_is_the_same_from_a_temporary_file(request, tmp_path, monkeypatch):
    counts, calls = simulated(TWO_CLONES) / MATRIX, in_memory()[1]
    options = (
        "contrast",
        counts,
        "--calls",
        calls,
        "--reference",
        simulated("46,XY", 300, "--seed", 1),
    )
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 40)
    run(*options, "--out", tmp_path / "held")
    request.getfixturevalue("on_disk")
    spills, begin = [], Spill.__init__
    monkeypatch.setattr(Spill, "__init__", lambda *given: spills.append(begin(*given)))
    run(*options, "--out", tmp_path / "spilled")
    held, spilled = (
        pd.read_csv(tmp_path / name / "differential.tsv", sep="\t") for name in ("held", "spilled")
    )
    assert len(spills) > 1 and set(held["against"]) >= {"normal", "reference"}
    pd.testing.assert_frame_equal(held, spilled)


def test_a_full_temporary_folder_is_named(tmp_path):
    program = (
        "import partcnv_cli.counts.stored as s; s.HELD_ENTRIES = 0; import partcnv_cli.__main__"
    )
    command = [sys.executable, "-c", program, "power", write_mtx(tmp_path, sample())]
    done = subprocess.run(command, capture_output=True, text=True, **full_disk(10_000))
    assert done.returncode == 1 and "Set TMPDIR" in done.stderr
