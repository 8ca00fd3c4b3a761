"""AnnData, as a file or as an object, with raw counts in `X`, a layer or `raw`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
from scipy import sparse

from partcnv_cli.counts.annotations import Table, frame_table, stored_table
from partcnv_cli.counts.checks import as_counts, check_size, sizes_disagree
from partcnv_cli.counts.features import Features, assemble, lists_types
from partcnv_cli.counts.hdf5 import reporting_damage
from partcnv_cli.counts.source import CountSource
from partcnv_cli.counts.stored import StoredMatrix
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key

if TYPE_CHECKING:
    from anndata import AnnData

OBJECT = "the AnnData object"
# The columns of `var` as Scanpy, CELLxGENE, CellBender and the converters from R name them.
ID_COLUMNS = ("gene_ids", "gene_id", "ensembl_id", "ensembl_ids", "ensembl", "feature_id", "id")
SYMBOL_COLUMNS = ("gene_symbols", "gene_symbol", "feature_name", "gene_name", "symbol", "features")
TYPE_COLUMNS = ("feature_types", "feature_type", "type", "types", "modality", "assay")
# The layers of velocyto, alevin-fry and kallisto, which each hold only a part of the counts.
PART_OF_COUNTS = ("spliced", "unspliced", "ambiguous", "mature", "nascent")
# Two matrices are compared in this many cells at their start, in their middle and at their end.
COMPARED_CELLS = 100


@dataclass(frozen=True)
class Place:
    """A matrix, and the table of its genes."""

    matrix: Callable[[], Any]
    genes: Callable[[], Table]


@dataclass(frozen=True)
class Arrays:
    """A matrix as it is stored: dense, or as the three arrays of CSR or CSC."""

    shape: Any
    data: Any
    indices: Any = None
    indptr: Any = None
    by_feature: bool = False


def is_h5ad(file: h5py.File) -> bool:
    return "obs" in file and "var" in file


def open_h5ad(path: Path, group: h5py.Group, layer: str | None) -> CountSource:
    table_of = partial(stored_table, path)
    obsm = group.get("obsm", {})
    if isinstance(obsm, h5py.Dataset):  # before anndata 0.7
        obsm = {name: obsm.fields(name) for name in obsm.dtype.names}
    places = places_in(group, h5py.Group.get, table_of)
    return open_places(path, table_of(group, "obs"), places, obsm, layer)


def places_in(
    group: Any, matrix_of: Callable[[Any, str], Any], table_of: Callable[[Any, str], Table]
) -> dict[str, Place]:
    """Those of an AnnData in a group of HDF5 or Zarr."""
    known = [("X", "X", "var"), ("raw", "raw/X", "raw/var"), ("raw", "raw.X", "raw.var")]
    known += [(f"layers/{name}", f"layers/{name}", "var") for name in group.get("layers", ())]
    return {
        name: Place(partial(matrix_of, group, matrix), partial(table_of, group, genes))
        for name, matrix, genes in known
        if matrix in group
    }


def sparse_arrays(group: Any) -> Arrays:
    shape = group.attrs.get("shape", group.attrs.get("h5sparse_shape"))
    layout = group.attrs.get("encoding-type", group.attrs.get("h5sparse_format"))
    return Arrays(shape, group["data"], group["indices"], group["indptr"], "csc" in str(layout))


def open_anndata(data: "AnnData", layer: str | None) -> CountSource:
    genes = partial(frame_table, data.var)
    # A backed object's X fails if its file has none, and a view's is copied each time it is read.
    has_x = "X" in data.file if data.isbacked else data.X is not None
    places = {"X": Place(lambda: data.X, genes)} if has_x else {}
    if (raw := data.raw) is not None:
        places["raw"] = Place(lambda: raw.X, partial(frame_table, raw.var))
    for name in filter(None, data.layers):
        places[f"layers/{name}"] = Place(partial(data.layers.get, name), genes)
    return open_places(OBJECT, frame_table(data.obs), places, data.obsm, layer)


def open_places(
    file: Path | str, cells: Table, places: dict[str, Place], obsm: Mapping, layer: str | None
) -> CountSource:
    # A layer goes by its own name, unless that is X or raw.
    named = {
        name if (short := name.removeprefix("layers/")) in places else short: place
        for name, place in places.items()
    }
    if not named:
        raise InputError(f"{file} holds annotations and no matrix. Save it with the raw counts.")
    if layer is None:
        matrix, features = _with_counts(file, named, len(cells.index))
    elif place := (places | named).get(re.sub(r"^raw[./]X$", "raw", layer)):
        matrix, features = _stored(file, layer, place, len(cells.index)), _features(place.genes())
    else:
        raise InputError(f"{file} has no layer {layer}. Give `layer=` one of: {', '.join(named)}.")

    @reporting_damage(file)
    def read(chosen: np.ndarray, threads: int, may_stay: bool = False) -> CountMatrix:
        counts = matrix.open(chosen, threads, may_stay)
        return assemble(file, counts, cells.index[chosen], features, threads)

    umap = reporting_damage(file)(partial(_umap, obsm, len(cells.index)))
    # An object has no file to take a checksum of, so its counts are needed whole.
    stream = partial(read, may_stay=True) if isinstance(file, Path) and matrix.can_stay else None
    return CountSource(file, cells.index, read, cells.columns, umap, stream)


def _stored(file: Path | str, name: str, place: Place, cells: int) -> StoredMatrix:
    where = f"{name} of {file}"
    arrays = _arrays(place.matrix(), where)
    barcodes, features = map(int, arrays.shape)
    check_size(file, barcodes=barcodes, features=features)
    if barcodes != cells:
        raise sizes_disagree(file, f"{cells:,} barcodes for {barcodes:,} cells")
    parts = arrays.data, arrays.indices, arrays.indptr
    return StoredMatrix(file, where, (barcodes, features), *parts, arrays.by_feature)


def _arrays(element: Any, where: str) -> Arrays:
    element = getattr(element, "group", element)  # a backed object's sparse matrix
    if isinstance(element, Arrays):
        return element
    if isinstance(element, h5py.Group):
        return sparse_arrays(element)
    if sparse.issparse(element):
        by_feature = element.format == "csc"
        element = element if by_feature else element.tocsr()
        entries = element.data[: element.nnz], element.indices[: element.nnz]
        return Arrays(element.shape, *entries, element.indptr, by_feature)
    if isinstance(element, h5py.Dataset | np.ndarray):
        return Arrays(element.shape, element)
    raise InputError(
        f"{where} is of the type {type(element).__name__}. "
        "Load it with to_memory(), or give the .h5ad file."
    )


def _with_counts(
    file: Path | str, places: dict[str, Place], cells: int
) -> tuple[StoredMatrix, Features]:
    """The place with whole numbers. Of several that agree, it is the one with most genes."""
    stored = ((name, _stored(file, name, place, cells)) for name, place in places.items())
    whole = {name: matrix for name, matrix in stored if _holds_counts(matrix)}
    if not whole:
        raise InputError(
            f"{file} has no raw counts, only normalised, log-transformed or scaled values (in "
            f"{', '.join(places)}). Save the counts in a layer, or give the original matrix; "
            "round them first if they are estimated counts, as from SoupX."
        )
    names = [name for name in whole if name not in PART_OF_COUNTS] or list(whole)
    (widest, genes), *others = sorted(
        ((whole[name], places[name].genes()) for name in names),
        key=lambda pair: (-pair[0].shape[1], pair[0].by_feature),
    )
    if not all(_is_part(*other, widest, genes) for other in others):
        raise InputError(
            f"{file} has different whole numbers in several places: {', '.join(names)}. "
            "Name the one with the raw counts of all genes, with `layer=`."
        )
    return widest, _features(genes)


def _holds_counts(matrix: StoredMatrix) -> bool:
    """Judged from the first values that are not zero. The chosen cells are checked in full."""
    for part in matrix.slabs():
        try:
            if as_counts(np.asarray(matrix.data[part]), matrix.place).any():
                return True
        except InputError:
            return False
    return False


def _is_part(part: StoredMatrix, its_genes: Table, whole: StoredMatrix, genes: Table) -> bool:
    """Whether one matrix has the other's counts, for all of its genes or for some."""
    columns: Any = slice(None)
    if not np.array_equal(its_genes.index, genes.index):
        column_of = {name: column for column, name in enumerate(genes.index)}
        columns = [column_of.get(name) for name in its_genes.index]
        if None in columns or len(genes.index) != whole.shape[1]:
            return False
    chosen = np.zeros(whole.shape[0], dtype=bool)
    for first in (0, len(chosen) // 2, -COMPARED_CELLS):
        chosen[first:][:COMPARED_CELLS] = True
    ours, theirs = part.read(chosen, 1), whole.read(chosen, 1)[:, columns]
    return ours.shape == theirs.shape and ours.nnz > 0 and not (ours != theirs).nnz


def _features(genes: Table) -> Features:
    readers = {column_key(name): read for name, read in genes.columns.items()}

    def first(keys: tuple[str, ...], suits: Callable[[np.ndarray], bool]) -> np.ndarray | None:
        for key in filter(readers.__contains__, keys):
            if suits(values := np.array([value or "" for value in readers[key]()], dtype=object)):
                return values
        return None

    def names(values: np.ndarray) -> bool:
        return any(value and not value.isdigit() for value in values)

    ids, symbols = first(ID_COLUMNS, names), first(SYMBOL_COLUMNS, names)
    return Features(
        ids=genes.index if ids is None else ids,
        symbols=genes.index if symbols is None else np.where(symbols == "", genes.index, symbols),
        types=first(TYPE_COLUMNS, lists_types),
        genomes=first(("genome",), names),
    )


def _umap(obsm: Mapping, cells: int) -> np.ndarray | None:
    """X_umap comes before the likes of X_umap_harmony. One that is no map is passed over."""
    for name in sorted((n for n in obsm if "umap" in n.lower()), key=lambda n: (len(n), n)):
        element = obsm[name]
        if isinstance(element, h5py.Group):  # a data frame
            columns = [element[column] for column in element.attrs.get("column-order", ())][:3]
            values = np.transpose([c[:] for c in columns if getattr(c, "shape", ()) == (cells,)])
        elif isinstance(element, h5py.Dataset) and element.size > 3 * cells:
            continue
        else:
            values = np.asarray(element[:])
        if values.shape in ((cells, 2), (cells, 3)) and values.dtype.kind == "f":
            return values[:, :2].astype(np.float32)
    return None
