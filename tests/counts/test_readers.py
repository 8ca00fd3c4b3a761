"""The readers against h5py, scipy and anndata used plainly."""

import gzip
import io
import warnings
from dataclasses import replace

import anndata
import h5py
import numpy as np
import pytest
from counts.forms import mtx_lines, sample, write_h5, write_lines, write_mtx
from scipy import sparse
from scipy.io import mmread
from support import REAL_DATA, needs_real_data

from partcnv_cli.counts import dense, mtx, stored
from partcnv_cli.counts.read import input_files, read_counts
from partcnv_cli.data import blocks
from partcnv_cli.errors import InputError

FORMATS = REAL_DATA / "formats"


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (blocks, dense, stored):
        monkeypatch.setattr(module, "BLOCK_ENTRIES", 5_000)
    monkeypatch.setattr(mtx, "BLOCK_BYTES", 20_000)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("largest", "dtype"), [(255, np.uint8), (256, np.uint16), (70_000, np.uint32)]
)
def test_blocks_join_up_in_the_narrowest_type(largest, dtype, threads, small_blocks, tmp_path):
    values = sample().values.clip(max=200)
    values[40, 7], values[20] = largest, 0
    counts = replace(sample(), values=values)
    mixed = counts.beside(["CD3", "CD4"], "Antibody Capture", mean=1e6)
    mixed = mixed.take([-1, *range(len(counts.ids)), -2])
    counts.frame().to_csv(tmp_path / "a.csv")
    write_h5(tmp_path / "a.h5", mixed, descending=True)
    write_mtx(tmp_path / "mtx", mixed)
    for name in ("a.h5", "mtx", "a.csv"):
        found = read_counts(tmp_path / name, threads=threads).counts
        expected = sparse.csr_array(values)
        for part in ("data", "indices", "indptr"):
            np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))
        assert (found.dtype, found.indices.dtype) == (dtype, np.int32)


@pytest.mark.parametrize("last", ["2 2 1e+05", "2 1 0"])
def test_mtx_adds_repeats_and_drops_zeros(last, tmp_path):
    entries = ["1 1 200", "", "1 1 200", "1 2 0", last]
    write_lines(
        tmp_path / "matrix.mtx",
        ["%%MatrixMarket matrix coordinate integer general", "2 2 4", *entries],
    )
    write_lines(tmp_path / "genes.tsv", ["A", "B"])
    write_lines(tmp_path / "barcodes.tsv", ["NA", "007"])
    matrix = read_counts(tmp_path)
    assert matrix.counts.toarray().tolist() == [[400, 0], [0, float(last[4:])]]
    assert matrix.counts.data.all()
    assert matrix.barcodes.tolist() == ["NA", "007"]


@pytest.mark.parametrize("separator", [" ", "\t", "  "])
def test_mtx_numbers_of_every_length(separator, tmp_path):
    values = np.random.default_rng(0).integers(10 ** np.arange(1, 9), size=(50, 8))
    values[-1] = 10 ** np.arange(1, 9) - 1
    for largest in (0, 100_000_000, 2**32 - 1):
        values[0, 0] = largest
        write_mtx(
            tmp_path,
            replace(sample().take(range(8)), values=values, barcodes=[f"c{n}" for n in range(50)]),
        )
        lines = mtx_lines(values.T)
        write_lines(tmp_path / "matrix.mtx", [line.replace(" ", separator) for line in lines])
        np.testing.assert_array_equal(read_counts(tmp_path).counts.toarray(), values)


def test_mtx_that_starts_in_order_and_does_not_stay_so(small_blocks, tmp_path):
    lines = mtx_lines(sample().values.T)
    lines.append(lines.pop(10))
    write_lines(write_mtx(tmp_path, sample()) / "matrix.mtx", lines)
    np.testing.assert_array_equal(read_counts(tmp_path).counts.toarray(), sample().values)


def test_random_damage_never_crashes(tmp_path):
    rng = np.random.default_rng(0)
    counts = sample().take(range(40))
    counts.frame().to_csv(tmp_path / "a.csv")
    folder = write_mtx(tmp_path / "mtx", counts)
    refused = 0
    for path in (tmp_path / "a.csv", *folder.iterdir()):
        whole = path.read_bytes()
        for _ in range(60):
            content = bytearray(whole)
            for place in rng.integers(rng.choice([100, len(whole)]), size=2):
                content[place] = rng.choice(list(b'\0\t\n\r ",-.0e#\xff'))
            path.write_bytes(content)
            try:
                read_counts(path if path.parent == tmp_path else folder)
            except InputError:
                refused += 1
        path.write_bytes(whole)
    assert refused > 100


@needs_real_data
@pytest.mark.parametrize(
    "name",
    [
        "djvdj_mouse",
        "scanpy/10x_data/1.2.0/filtered_gene_bc_matrices",
        "scanpy/10x_data/3.0.0/filtered_feature_bc_matrix",
        "scanpy/10x_data/int-ids",
        "scooter/outs",
        "seurat/cr3.0",
        "soupx_v2",
        "soupx_v2/raw_gene_bc_matrices",
        "starsolo",
    ],
)
def test_real_mtx(name):
    def lines(path):
        content = path.read_bytes()
        return (gzip.decompress(content) if content[0] == 0x1F else content).decode().splitlines()

    source, features, barcodes = input_files(FORMATS / name)
    assert ("raw" in source.parent.parent.name) == ("raw" in name)
    rows = [line.split("\t") for line in lines(features)]
    genes = [n for n, row in enumerate(rows) if row[2:] in ([], ["Gene Expression"])]
    matrix = read_counts(FORMATS / name)
    expected = mmread(io.StringIO("\n".join(lines(source)) + "\n")).toarray()[genes].T
    np.testing.assert_array_equal(matrix.counts.toarray(), expected)
    assert matrix.barcodes.tolist() == lines(barcodes)
    assert matrix.symbols.tolist() == [rows[n][1] for n in genes]


@needs_real_data
@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("scanpy/10x_data/1.2.0/filtered_gene_bc_matrices_h5.h5", "hg19_chr21"),
        ("scanpy/10x_data/1.2.0/multiple_genomes.h5", "hg19_chr21"),
        ("scanpy/10x_data/3.0.0/filtered_feature_bc_matrix.h5", "matrix"),
        ("scanpy/visium_data/1.0.0/filtered_feature_bc_matrix.h5", "matrix"),
        ("tenxio/pbmc_granulocyte_ff_bc_ex.h5", "matrix"),
    ],
)
def test_real_hdf5(name, group):
    with h5py.File(FORMATS / name) as file:
        parts = tuple(file[group][key][:] for key in ("data", "indices", "indptr"))
        expected = sparse.csc_array(parts, shape=file[group]["shape"][:]).toarray().T
        symbols = file[group].get("gene_names") or file[group]["features/name"]
        symbols = symbols.asstr()[:].tolist()
    matrix = read_counts(FORMATS / name, threads=2)
    np.testing.assert_array_equal(matrix.counts.toarray(), expected)
    assert matrix.symbols.tolist() == symbols


@needs_real_data
@pytest.mark.parametrize("path", sorted(FORMATS.glob("bpcells_h5ad/*")), ids=lambda path: path.name)
def test_real_h5ad_of_every_age(path):
    with warnings.catch_warnings(action="ignore"):
        data = anndata.read_h5ad(path)
    matrix = read_counts(path, layer="X")
    np.testing.assert_array_equal(matrix.counts.toarray(), sparse.csr_array(data.X).toarray())
    assert matrix.barcodes.tolist() == data.obs_names.tolist()
