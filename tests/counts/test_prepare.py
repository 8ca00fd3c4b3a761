"""Quality control, empty droplets, and the kind of counts."""

import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from counts.forms import call_arguments, called, sample, write_h5, write_lines
from scipy import sparse
from support import REAL_DATA, needs_real_data

from partcnv_cli.counts.droplets import least_cell_counts
from partcnv_cli.counts.kind import has_read_counts
from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import read_counts

PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "partcnv_cli", *sys.argv[1:]], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def table(text):
    return pd.read_csv(io.StringIO(text), sep="\t", index_col="barcode")


@pytest.mark.parametrize("limits", [QcLimits(), QcLimits(780, 0.005, 0.3), QcLimits(0, 1, 0)])
def test_qc_agrees_with_pandas(limits, tmp_path):
    matrix = read_counts(write_h5(tmp_path / "a.h5", sample().beside(["ERCC-00002"], mean=900)))
    prepared = prepare(matrix, limits=limits)

    min_genes, max_mito, min_share = (
        vars(limits).values() if limits != QcLimits() else (200, 0.2, 0.001)
    )
    frame = sample().frame()
    mito = frame.index.str.startswith("MT-")
    passing = ((frame > 0).sum() >= min_genes) & (frame[mito].sum() / frame.sum() <= max_mito)
    kept = frame.loc[~mito, passing]
    share = (kept > 0).mean(axis=1)
    kept = kept[(share > 0) & (share >= min_share)]

    assert prepared.limits == QcLimits(min_genes, max_mito, min_share)
    assert (prepared.qc == "pass").tolist() == passing.tolist()
    assert prepared.detected.tolist() == (frame > 0).sum()[passing].tolist()
    assert prepared.sample.totals.tolist() == frame.sum()[passing].tolist()
    assert prepared.sample.genes.symbol.tolist() == kept.index.tolist()
    assert prepared.sample.assayed.symbol.tolist() == frame.index[~mito].tolist()
    np.testing.assert_array_equal(prepared.sample.by_gene(prepared.sample.genes.column).T, kept.T)
    assert prepared.gene_match_rate == 1


def test_unknown_genes_lower_the_match_rate_and_warn(tmp_path):
    counts = sample().beside([f"novel{number}" for number in range(1_000)])
    prepared = prepare(read_counts(write_h5(tmp_path / "a.h5", counts)), limits=QcLimits())
    assert prepared.gene_match_rate == len(sample().ids) / len(counts.ids)
    assert "known position" in prepared.warnings[0]


def test_mouse_cells_of_a_mixed_sample_are_left_out(tmp_path):
    counts = sample().beside([f"ENSMUSG{n:011d}" for n in range(500)], genome="mm10", mean=0.01)
    counts.values[5, -500:] = 40
    qc = table(called(write_h5(tmp_path / "a.h5", counts), tmp_path / "out"))["qc"]
    assert np.flatnonzero(qc == "other_species").tolist() == [5]


def test_cells_gives_the_calls_of_a_matrix_of_those_cells(tmp_path):
    counts = sample()
    listed = write_lines(tmp_path / "cells.txt", counts.barcodes[:9:-1])
    whole = table(called(write_h5(tmp_path / "a.h5", counts), tmp_path / "a", "--cells", listed))
    counts = replace(counts, values=counts.values[10:], barcodes=counts.barcodes[10:])
    part = table(called(write_h5(tmp_path / "b.h5", counts), tmp_path / "b"))
    assert set(whole["qc"][:10]) == {"not_listed"}
    pd.testing.assert_frame_equal(whole[10:], part)


def test_a_million_droplets(tmp_path):
    """2,000 of the droplets hold so much ambient RNA that they would pass for cells by genes."""
    rng, counts = np.random.default_rng(0), sample()
    counts = replace(
        counts, values=rng.poisson(3 * counts.values[2:]), barcodes=counts.barcodes[2:]
    )
    totals = np.concatenate([rng.lognormal(np.log(350), 0.2, 2_000), rng.poisson(0.5, 998_000)])
    droplet = np.repeat(np.arange(len(totals)), totals.astype(int))
    gene = rng.choice(len(counts.ids), len(droplet), p=counts.values.sum(0) / counts.values.sum())
    empty = sparse.csr_array(
        (np.ones(len(gene), int), (droplet, gene)), (len(totals), len(counts.ids))
    )
    assert (np.diff(empty.indptr) > 200).sum() > 1_500
    barcodes = [*counts.barcodes, *(f"EMPTY{number}-1" for number in range(len(totals)))]
    raw = replace(
        counts, values=sparse.vstack([sparse.csr_array(counts.values), empty]), barcodes=barcodes
    )

    arguments = call_arguments(write_h5(tmp_path / "raw.h5", raw), tmp_path / "raw")
    done = subprocess.run(
        [sys.executable, "-c", PEAK_MEMORY, *arguments], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 1_000 * (2**20 if sys.platform == "darwin" else 2**10)
    lines = (tmp_path / "raw/cells.tsv").read_text().splitlines()
    assert lines[:59] == called(write_h5(tmp_path / "a.h5", counts), tmp_path / "a").splitlines()
    assert [line.split("\t", 3)[1:3] for line in lines[59:]] == [["empty_droplet", "NA"]] * 10**6
    assert "unfiltered" in json.loads((tmp_path / "raw/summary.json").read_text())["warnings"][0]


@pytest.mark.parametrize("ambient", [5, 60, 150, 400, 800])
@pytest.mark.parametrize("cells", [300, 8_000])
def test_the_cut_lies_between_droplets_and_cells(ambient, cells):
    rng = np.random.default_rng(0)
    real = rng.lognormal(np.log(6_000), 0.5, cells)
    empty = rng.poisson(rng.lognormal(np.log(ambient), 0.25, 70_000))
    cut = least_cell_counts(np.concatenate([real, empty, rng.geometric(0.3, 900_000)]))
    assert (empty >= cut).sum() < 0.02 * cells
    assert (real < cut).mean() < 0.05


def test_shallow_cells_are_not_taken_for_droplets():
    rng = np.random.default_rng(0)
    neutrophils, others = rng.lognormal(np.log(600), 0.3, 6_000), rng.lognormal(8.5, 0.4, 2_000)
    assert least_cell_counts(np.concatenate([neutrophils, others])) == 0
    shallow = rng.lognormal(np.log(800), 0.5, 5_000)
    assert least_cell_counts(np.concatenate([shallow, rng.poisson(10, 100_000)])) == 100


def test_a_large_shallow_sample_is_not_taken_for_droplets():
    rng = np.random.default_rng(0)
    shallow = rng.lognormal(np.log(800), 0.5, 30_000)
    assert least_cell_counts(np.concatenate([shallow, rng.poisson(10, 200_000)])) == 100


def test_a_cell_with_too_few_genes_for_reads_shows_no_gene(tmp_path):
    values = sample().values * np.random.default_rng(0).integers(1, 20, sample().values.shape) ** 2
    values[:, 0], values[2, 0], values[2, 1_500:] = 0, 1, 0
    matrix = read_counts(write_h5(tmp_path / "a.h5", replace(sample(), values=values)))
    prepared = prepare(matrix, limits=QcLimits(max_mito=1))
    assert 200 < np.count_nonzero(values[2]) < prepared.limits.min_genes == 500
    assert prepared.qc[2] == "few_genes" and 0 not in prepared.sample.genes.column


@pytest.mark.parametrize("depth", [2e3, 2e4, 1e5, 1e6])
def test_umi_counts_are_not_reads_at_any_depth(depth):
    rng = np.random.default_rng(0)
    profile = rng.lognormal(0, 2.2, 18_000)
    assert not has_read_counts(
        sparse.csr_array(rng.poisson(depth * profile / profile.sum(), (20, 18_000)))
    )


def test_amplified_molecules_are_reads():
    rng = np.random.default_rng(0)
    profile = rng.lognormal(0, 2.2, 18_000)
    molecules = rng.poisson(2e4 * profile / profile.sum(), (20, 18_000))
    assert has_read_counts(
        sparse.csr_array(rng.poisson(molecules * rng.lognormal(3, 1, molecules.shape)))
    )


READ_COUNTS = ("cd34_smartseq2", "hl60", "ipsc_cardio", "oligodendroglioma")


@needs_real_data
@pytest.mark.parametrize("path", sorted(REAL_DATA.glob("cells/*.h5")), ids=lambda path: path.stem)
def test_real_samples(path):
    prepared = prepare(read_counts(path), limits=QcLimits())
    assert prepared.sample.reads == (path.stem in READ_COUNTS)
    assert prepared.gene_match_rate > 0.9
    # Half of the colon's cells are over the mitochondrial limit.
    assert (prepared.qc == "pass").mean() > (0.4 if path.stem == "colon" else 0.94)
    assert bool(prepared.warnings) == (path.stem == "colon")


@needs_real_data
def test_real_reads_and_pooled_real_umis():
    assert has_read_counts(read_counts(REAL_DATA / "sc2p/counts.tsv.gz").counts)
    counts = read_counts(REAL_DATA / "cells/pbmc_v3.h5").counts.toarray()
    for pooled in (5, 20, 100):
        assert not has_read_counts(
            sparse.csr_array(counts.reshape(-1, pooled, counts.shape[1]).sum(axis=1))
        )
