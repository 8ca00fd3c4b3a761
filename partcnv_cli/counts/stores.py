"""AnnData beyond one .h5ad file: a MuData's RNA, and Zarr stores."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from partcnv_cli.counts.annotations import Table, frame_table
from partcnv_cli.counts.features import GENE_TYPES
from partcnv_cli.counts.h5ad import Arrays, open_places, places_in, sparse_arrays
from partcnv_cli.counts.hdf5 import reporting_damage
from partcnv_cli.counts.source import CountSource
from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import damaged

RNA_NAMES = {*GENE_TYPES, "scrna", "snrna", "mrna", "transcriptome"}


def open_modality(
    path: Path,
    root: Any,
    layer: str | None,
    open_group: Callable[[Any, str | None], CountSource],
    table_of: Callable[[Any, str], Table],
) -> CountSource:
    """`root` is a group of HDF5 or Zarr. `layer` may begin with a modality, as in rna/counts."""
    modalities = sorted(root["mod"])
    name, _, own_layer = (layer or "").partition("/")
    if name not in modalities:
        likely = [each for each in modalities if each.casefold().replace("_", " ") in RNA_NAMES]
        if len(likely := likely or modalities) != 1:
            raise InputError(
                f"{path} has the modalities {', '.join(modalities)}. Name the one with the RNA "
                "counts with `layer=`, as NAME or NAME/LAYER."
            )
        name, own_layer = likely[0], layer or ""
    source, shared = open_group(root["mod"][name], own_layer or None), table_of(root, "obs")
    # For each cell of the whole, its row in the modality, from 1; 0 where it has none.
    rows = np.ravel(root["obsmap"][name][:]).astype(np.int64)

    def column(read: Callable[[], np.ndarray]) -> np.ndarray:
        values = np.full(1 + len(source.barcodes), None, dtype=object)
        values[rows] = read()
        return values[1:]

    columns = {key: partial(column, read) for key, read in shared.columns.items()}
    return replace(source, columns=columns | dict(source.columns))


def open_zarr(path: Path, layer: str | None) -> CountSource:
    if not (find_spec("anndata") and find_spec("zarr")):
        raise InputError(
            f"{path} is a Zarr store, which needs anndata 0.12 or later: `pip install -U anndata`."
        )
    import zarr
    from anndata.io import read_elem

    def table_of(group: Any, key: str) -> Table:
        return frame_table(read_elem(group[key]))

    def matrix_of(group: Any, key: str) -> Arrays:
        if not isinstance(element := group[key], zarr.Group):
            return Arrays(element.shape, element)
        for array in ("data", "indices", "indptr"):
            _check_chunks(path, element[array])
        return sparse_arrays(element)

    def open_group(group: Any, layer: str | None) -> CountSource:
        places = places_in(group, matrix_of, table_of)
        obsm = group.get("obsm", {})
        maps = {name: read_elem(obsm[name]) for name in obsm if "umap" in name.lower()}
        return open_places(path, table_of(group, "obs"), places, maps, layer)

    with reporting_damage(path):
        root = zarr.open_group(str(path), mode="r")
        if "mod" in root:
            return open_modality(path, root, layer, open_group, table_of)
        if "obs" not in root or "var" not in root:
            raise InputError(f"{path} is a Zarr store, but of no AnnData. Give that of the counts.")
        return open_group(root, layer)


def _check_chunks(path: Path, array: Any) -> None:
    """Zarr reads zeros for a chunk whose file is missing, as after a copy that was cut short."""
    files = (each for each in (path / array.path).rglob("[0-9]*") if each.is_file())
    (length,) = getattr(array, "shards", None) or array.chunks
    if (held := sum(1 for _ in files)) < (needed := math.ceil(array.size / length)):
        raise damaged(path, f"{array.path} has {held:,} of its {needed:,} chunks")
