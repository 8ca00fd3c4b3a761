"""AnnData's tables of cells and genes as text, a column at a time.

anndata itself would read every column of an atlas, and refuses the tables that SeuratDisk writes.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from partcnv_cli.counts.checks import check_size, sizes_disagree
from partcnv_cli.counts.hdf5 import read_names, reporting_damage
from partcnv_cli.counts.source import LazyColumns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Frame:
    index: np.ndarray  # str
    columns: LazyColumns


def frame_table(frame: "pd.DataFrame") -> Frame:
    def column(number: int) -> np.ndarray:
        codes, values = frame.iloc[:, number].factorize()
        return _decoded(codes, _texts(np.asarray(values)))

    index = np.fromiter(map(str, frame.index), dtype=object, count=len(frame))
    return Frame(index, {str(name): partial(column, n) for n, name in enumerate(frame.columns)})


def stored_table(path: Path, file: Any, key: str) -> Frame:
    """`file` is a group of HDF5 or Zarr."""
    table = file[key]
    if not isinstance(file, h5py.Group):
        from anndata.io import read_elem

        return frame_table(read_elem(table))
    if isinstance(table, h5py.Dataset):  # before anndata 0.7: records, with the index first
        check_size(path, barcodes=table.size)
        index_name, *names = table.dtype.names
        index = _texts(table[index_name])
    else:
        index_name = str(_texts(np.ravel(table.attrs.get("_index", "_index")))[0])
        names = [name for name in table if name not in (index_name, "__categories")]
        if isinstance(stored := table[index_name], h5py.Dataset):
            check_size(path, barcodes=stored.size)
            index = read_names(path, stored, stored.size)
        else:
            index = np.array([name or "" for name in _column(path, table, index_name)], object)

    @reporting_damage(path)
    def column(name: str) -> np.ndarray:
        if (values := _column(path, table, name)).shape != index.shape:
            raise sizes_disagree(path, f"{key}/{name} has {len(values):,} of {len(index):,} values")
        return values

    return Frame(index, {name: partial(column, name) for name in names})


def _column(path: Path, table: h5py.Group | h5py.Dataset, name: str) -> np.ndarray:
    def whole(element: Any) -> np.ndarray:
        if isinstance(element, h5py.Group):  # values and a mask, of which categories mask none
            element = element["values"]
        check_size(path, barcodes=element.size)
        return element[:]

    element = table[name]
    if isinstance(element, h5py.Group) and "codes" in element:
        return _decoded(whole(element["codes"]), _texts(whole(element["categories"])))
    if isinstance(table, h5py.Dataset):
        categories = table.file.get(f"uns/{name}_categories")
    else:  # as anndata 0.7 and SeuratDisk keep them
        categories = table.get(f"__categories/{name}")
    if categories is not None:
        return _decoded(whole(element), _texts(whole(categories)))
    values = _texts(whole(element))
    if isinstance(element, h5py.Group):
        values[whole(element["mask"])] = None
    return values


def _decoded(codes: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """A negative code is a missing value."""
    return np.append(categories, [None])[np.maximum(codes, -1)]


def _texts(values: np.ndarray) -> np.ndarray:
    """Str objects, of which equal ones are one object, and None for NaN."""
    listed = values.tolist()
    text_of = {value: _text(value) for value in set(listed)}
    return np.fromiter(map(text_of.get, listed), dtype=object, count=len(listed))


def _text(value: object) -> str | None:
    if isinstance(value, float):
        # Whole numbers become floats in pandas once one is missing, and in R by default.
        return None if np.isnan(value) else repr(value).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)
