"""`call --doublets`, on simulated cells of four types of which some share a droplet."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from simulated import LOSS_7, run, simulated

from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import read_counts
from partcnv_cli.model import doublets, state
from partcnv_cli.simulation.writing import write_matrix

CELLS, DOUBLETS = 1_200, 90


def read(path):
    return pd.read_csv(path, sep="\t")


def droplets(matrix, *parts):
    counts = sparse.vstack(parts, format="csr")
    barcodes = np.array([f"droplet{number}" for number in range(counts.shape[0])])
    return replace(matrix, counts=counts, barcodes=barcodes)


def thinned(counts, keep):
    counts = counts.copy()
    counts.data[:] = np.random.default_rng(0).binomial(counts.data, keep)
    counts.eliminate_zeros()
    return counts


def find(matrix, threads=1, seed=0):
    sample = prepare(matrix, limits=QcLimits()).sample
    assert len(sample) == len(matrix.barcodes)
    return doublets.find_doublets(sample, None, threads=threads, seed=seed)


@pytest.fixture(scope="module")
def sample():
    """The matrix of single cells, and one whose first droplets hold two."""
    folder = simulated(LOSS_7, CELLS)
    matrix, types = read_counts(folder), read(folder / "truth.tsv")["cell_type"].to_numpy()
    order = np.random.default_rng(0).permutation(CELLS)
    first, second, rest = np.split(order, [DOUBLETS, 2 * DOUBLETS])
    counts = matrix.counts.astype(np.int64)
    return SimpleNamespace(
        matrix=matrix,
        counts=counts,
        types=types,
        mixed=droplets(matrix, thinned(counts[first] + counts[second], 0.8), counts[rest]),
        of_two_types=np.flatnonzero(types[first] != types[second]),
    )


def call(matrix, folder, *options):
    write_matrix(matrix, folder / "counts.h5")
    arguments = folder / "counts.h5", "--karyotype", LOSS_7, "--doublets", "--out", folder / "out"
    run("call", *arguments, *options)
    return read(folder / "out/cells.tsv"), json.loads((folder / "out/summary.json").read_text())


def test_doublets_are_named_counted_and_left_out_of_the_calls(sample, tmp_path):
    # A barcode that fails QC comes first, so that cells and barcodes are numbered differently.
    matrix = droplets(sample.matrix, thinned(sample.counts[:1], 0.01), sample.mixed.counts)
    kind = np.where(np.arange(len(matrix.barcodes)) <= DOUBLETS, "two", "one")
    types = pd.DataFrame({"barcode": matrix.barcodes, "cell_type": kind})
    types.to_csv(tmp_path / "types.csv", index=False)
    cells, summary = call(matrix, tmp_path, "--cell-types", tmp_path / "types.csv")
    flagged = cells["qc"].eq("doublet").to_numpy()
    assert (flagged[1:] == find(sample.mixed)).all() and flagged.any()
    assert flagged[kind == "one"].mean() < 0.005
    assert cells[flagged].drop(columns=["barcode", "qc"]).isna().all(axis=None)
    assert summary["qc"]["failed"] == {"doublet": flagged.sum(), "few_genes": 1}
    assert summary["qc"]["passed"] == cells["call"].notna().sum()
    assert summary["aberrations"][0]["verdict"] == "detected"
    counted = read(tmp_path / "out/cell_types.tsv").set_index("cell_type")["cells"]
    assert counted.to_dict() == types["cell_type"][cells["qc"] == "pass"].value_counts().to_dict()


def test_most_doublets_of_two_types_are_found(sample):
    """The cut is estimated from few doublets here, so one seed in twenty finds under half."""
    found = [find(sample.mixed, seed=seed)[sample.of_two_types].mean() for seed in range(5)]
    assert np.median(found) > 0.75


def test_libraries_pair_only_their_own_cells(sample, tmp_path):
    """Mixtures of types that were never in one library are no doublets."""
    myeloid = sample.types == "myeloid"
    t_cells = sample.counts[sample.types == "t_cell"]
    own = sample.counts[myeloid]
    matrix = droplets(sample.matrix, own[:40] + t_cells[:40], own[40:], t_cells[40:])
    assert find(matrix)[:40].mean() > 0.5
    library = np.where(np.arange(len(matrix.barcodes)) < own.shape[0], "first", "second")
    table = pd.DataFrame({"barcode": matrix.barcodes, "batch": library})
    table.to_csv(tmp_path / "batch.csv", index=False)
    cells, _ = call(matrix, tmp_path, "--batch", tmp_path / "batch.csv")
    assert cells["qc"].eq("doublet").sum() <= 4


def test_a_tiny_sample_keeps_its_cells_and_says_so(sample, tmp_path):
    cells, summary = call(droplets(sample.matrix, sample.mixed.counts[60:140]), tmp_path)
    assert cells["qc"].eq("pass").all()
    assert any("Doublets were not looked for" in warning for warning in summary["warnings"])


def test_cells_beyond_the_subsample_are_judged_alike_on_any_threads(sample, monkeypatch):
    monkeypatch.setattr(state, "FITTED_CELLS", 600)
    flagged = find(sample.mixed)
    assert flagged[sample.of_two_types].mean() > 10 * flagged[DOUBLETS:].mean() + 0.2
    np.testing.assert_array_equal(find(sample.mixed, threads=2), flagged)


def test_both_ways_of_scoring_count_the_nearest_neighbours():
    rng, cells = np.random.default_rng(0), 150
    pairs = doublets.random_pairs(np.arange(cells) % 2, rng)
    assert (pairs[:, 0] != pairs[:, 1]).all() and (pairs[:, 0] % 2 == pairs[:, 1] % 2).all()
    parents = np.vstack([np.column_stack([range(cells), range(cells)]), pairs])
    points, new = rng.normal(size=(len(parents), 3)), rng.normal(size=(50, 3))
    reference = doublets.Neighbours(points, parents, cells)

    def score(point, own=()):
        nearest = np.argsort(np.linalg.norm(points - point, axis=1))
        strangers = nearest[~np.isin(parents[nearest], own).any(axis=1)]
        return (strangers[: doublets.NEIGHBOURS] >= cells).sum()

    assert list(reference.own_scores(np.arange(len(points)))) == list(map(score, points, parents))
    for cut in (28, 31, 34):
        assert list(reference.reaches(new, cut)) == [score(point) >= cut for point in new]
