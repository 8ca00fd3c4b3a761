"""An .h5ad file gives the same calls, wherever and however it holds the counts."""

import h5py
import numpy as np
import pandas as pd
import pytest
from counts.forms import (
    as_anndata,
    called,
    decoy,
    sample,
)
from scipy import sparse


def saved(folder, data):
    data.write_h5ad(folder / "a.h5ad", compression="gzip")
    return folder / "a.h5ad"


def test_by_cell(folder, counts, cells_of, expected):
    assert cells_of(saved(folder, as_anndata(counts))) == expected


def test_by_column(folder, counts, cells_of, expected):
    assert cells_of(saved(folder, as_anndata(counts, sparse.csc_matrix))) == expected


def test_dense(folder, counts, cells_of, expected):
    assert cells_of(saved(folder, as_anndata(counts, np.asarray))) == expected


def test_layer(folder, counts, cells_of, expected):
    data = as_anndata(counts)
    data.layers["counts"], data.X = data.X, data.X.log1p()
    assert cells_of(saved(folder, data)) == expected


def test_raw_beside_variable_genes(folder, counts, cells_of, expected):
    data = as_anndata(counts)
    data.raw = data.copy()
    data = data[:, :500].copy()
    data.X = data.X.log1p()
    assert cells_of(saved(folder, data)) == expected


def test_from_cellxgene(folder, counts, cells_of, expected):
    data = as_anndata(counts)
    columns = {"feature_name": pd.Categorical(counts.symbols), "feature_type": "protein_coding"}
    data.var = pd.DataFrame(columns, index=counts.ids)
    assert cells_of(saved(folder, data)) == expected


def test_with_a_type_column(folder, counts, cells_of, expected):
    counts = counts.beside(["CD4"], "ADT", mean=9_000)
    data = as_anndata(counts)
    data.var["Type"] = counts.types
    assert cells_of(saved(folder, data)) == expected


def test_with_its_counts_in_several_places(folder, counts, cells_of, expected):
    data = as_anndata(counts)
    data.raw = data.copy()
    data = data[:, 100:2_100].copy()
    data.layers["counts"], data.layers["dense"] = data.X.tocsc(), data.X.toarray()
    data.layers["spliced"] = data.X.minimum(1)
    assert cells_of(saved(folder, data)) == expected


def test_from_seuratdisk(folder, counts, cells_of, expected):
    """Laid out as its H5SeuratToH5AD writes: no encoding on the file, on `raw` or on `raw/var`."""
    with h5py.File(folder / "a.h5ad", "w") as file:
        for name, values in (("X", np.log1p(counts.values)), ("raw/X", counts.values)):
            matrix = sparse.csr_array(values.astype(float))
            for part in ("data", "indices", "indptr"):
                file[f"{name}/{part}"] = getattr(matrix, part)
            file[name].attrs.update({"shape": matrix.shape, "encoding-type": "csr_matrix"})
        tables = {"obs": counts.barcodes, "var": counts.symbols, "raw/var": counts.symbols}
        for name, values in tables.items():
            file[f"{name}/_index"] = values
            file[name].attrs["_index"] = "_index"
        file["obs/orig.ident"] = np.zeros(len(counts.barcodes), dtype=np.int32)
        file["obs/__categories/orig.ident"] = ["SeuratProject"]
    assert cells_of(folder / "a.h5ad") == expected


@pytest.mark.parametrize("layer", ["X", "counts", "raw"])
def test_layer_chooses_among_several_places_with_counts(layer, expected, tmp_path):
    right, wrong = as_anndata(sample()), as_anndata(decoy(sample()))
    data = (right if layer == "X" else wrong).copy()
    data.layers["counts"] = (right if layer == "counts" else wrong).X
    data.raw = right if layer == "raw" else wrong
    assert called(saved(tmp_path, data), tmp_path / "out", "--layer", layer) == expected
