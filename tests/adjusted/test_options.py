"""Known normal cells, libraries, cell types, threads and normalisation."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from simulated import LOSS_7, MATRIX, Run, called, read_tsv, simulated
from support import REAL_DATA, needs_real_data, partcnv

from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import read_counts
from partcnv_cli.simulation.files import write_matrix

GIVEN = ("--karyotype", LOSS_7)


def changed_copy(sample, folder, change):
    """`change` takes dense counts (cells, features) and the genes, and gives new counts."""
    folder.mkdir()
    matrix = read_counts(sample)
    counts = change(matrix.counts.toarray(), prepare(matrix, limits=QcLimits()).sample.assayed)
    write_matrix(replace(matrix, counts=sparse.csr_array(counts)), folder / MATRIX)
    (folder / "truth.tsv").write_bytes((sample / "truth.tsv").read_bytes())
    return folder


def thin_chromosome_7(cells):
    def change(counts, genes):
        block = np.ix_(cells, genes.column[genes.chromosome == "chr7"])
        counts[block] = np.random.default_rng(0).binomial(counts[block], 0.6)
        return counts

    return change


def test_listed_normal_cells_are_normal(tmp_path):
    sample = simulated(LOSS_7)
    known = [row["barcode"] for row in read_tsv(sample / "truth.tsv") if row["clone"] == "normal"]
    (tmp_path / "normal.txt").write_text("\n".join(known[:60]))
    run = Run(sample, tmp_path / "out", *GIVEN, "--normal", tmp_path / "normal.txt")
    assert (run.cells.loc[known[:60], "p_aberrant"] == 0).all()
    assert run.verdicts == {"loss_7": "detected"}
    assert run.accuracy > 0.88


def test_known_normal_cells_or_a_control_overrule_the_profiles(tmp_path):
    """An assay that under-counts chromosome 7 looks like a loss in every cell."""
    biased = thin_chromosome_7(np.arange(600))
    sample = changed_copy(simulated("46,XX[20]", 600), tmp_path / "sample", biased)
    other = simulated("46,XX[20]", 600, "--seed", 1)
    changed_copy(other, tmp_path / "control", biased)
    barcodes = [row["barcode"] for row in read_tsv(sample / "truth.tsv")]
    (tmp_path / "normal.txt").write_text("\n".join(barcodes[:100]))
    assert Run(sample, tmp_path / "plain", *GIVEN).verdicts == {"loss_7": "detected"}
    for name in ("control", "normal.txt"):
        run = Run(sample, tmp_path / f"with_{name}", *GIVEN, "--normal", tmp_path / name)
        assert run.verdicts["loss_7"] != "detected", name


def test_libraries_with_their_own_bias_for_each_gene(tmp_path):
    def bias(counts, _):
        rng = np.random.default_rng(0)
        counts[::2] = rng.binomial(counts[::2], rng.uniform(0.4, 1, counts.shape[1]))
        return counts

    sample = changed_copy(simulated(LOSS_7, 600), tmp_path / "sample", bias)
    barcodes = [row["barcode"] for row in read_tsv(sample / "truth.tsv")]
    table = pd.DataFrame({"barcode": barcodes, "batch": ["a", "b"] * 300})
    table.to_csv(tmp_path / "batch.csv", index=False)
    run = Run(sample, tmp_path / "out", *GIVEN, "--batch", tmp_path / "batch.csv")
    assert run.accuracy > 0.87
    excess = run.cells["p_aberrant"] - run.carrier
    assert abs(excess[::2].mean() - excess[1::2].mean()) < 0.05


def test_each_types_share_of_the_clone():
    truth = pd.read_csv(simulated(LOSS_7) / "truth.tsv", sep="\t").groupby("cell_type")["loss_7"]
    table = pd.read_csv(called(LOSS_7, *GIVEN) / "cell_types.tsv", sep="\t", index_col="cell_type")
    shares = table.loc[table["clone"] == "clone_1", "fraction"]
    assert (shares - truth.mean()).abs().max() < 0.15
    assert len(shares) == 4


def test_threads_do_not_change_the_results_beyond_the_fitted_cells(tmp_path):
    sample = simulated(LOSS_7, 3_400, "--depth", 2_500)
    one, _ = (Run(sample, tmp_path / str(n), *GIVEN, "--threads", n) for n in (1, 3))
    for name in ("cells.tsv", "genes.tsv", "summary.json"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "3" / name).read_bytes()
    assert one.accuracy > 0.83


@pytest.mark.parametrize("arguments", [["--help"], ["call", "--help"], ["parse", LOSS_7]])
def test_help_and_parse_load_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "partcnv_cli", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "pandas", "h5py"}


def test_read_counts_are_recognised_and_called_with_sc2p(tmp_path):
    def amplify(counts, _):
        rng = np.random.default_rng(0)
        reads = rng.poisson(counts * rng.lognormal(4.5, 0.8, counts.shape))
        return reads + rng.poisson(1.2, counts.shape) * (rng.random(counts.shape) < 0.1)

    sample = changed_copy(simulated(LOSS_7, 200, "--depth", 40_000), tmp_path / "reads", amplify)
    for option, used in (("auto", "sc2p"), ("depth", "depth")):
        run = Run(sample, tmp_path / option, *GIVEN, "--normalization", option)
        assert (
            run.summary["input"] | {"kind": "reads", "normalization": used} == run.summary["input"]
        )
        assert run.verdicts == {"loss_7": "detected"}
        assert run.accuracy > 0.85


def test_sc2p_is_refused_for_umis(tmp_path):
    options = ("--normalization", "sc2p", "--out", tmp_path / "out")
    assert "UMI" in partcnv("call", simulated(LOSS_7), *GIVEN, *options, status=1).stderr


@needs_real_data
def test_a_real_aml_marrow_has_its_loss_in_blasts_and_not_in_t_cells(tmp_path):
    folder = REAL_DATA / "cells"
    partcnv("call", folder / "aml328.h5", "--karyotype", "45,XX,-7[20]", "--out", tmp_path)
    cells = pd.read_csv(tmp_path / "cells.tsv", sep="\t", index_col="barcode")
    groups = pd.read_csv(folder / "aml328.labels.tsv", sep="\t", index_col="barcode")["group"]
    shares = (cells["p_aberrant"] >= 0.5).groupby(groups).mean()
    assert shares["t_cell"] < 0.1 < 0.9 < shares["malignant"]
    assert json.loads((tmp_path / "summary.json").read_text())["input"]["kind"] == "umis"


@pytest.mark.parametrize(("cells", "cause"), [(300, "the sample itself"), (10, "needs 20 cells")])
def test_a_useless_control_is_refused(tmp_path, cells, cause):
    options = ("--normal", simulated(LOSS_7, cells), "--out", tmp_path / "out")
    assert cause in partcnv("call", simulated(LOSS_7, 300), *GIVEN, *options, status=1).stderr
