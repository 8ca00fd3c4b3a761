"""Names and arrays in HDF5 or Zarr, and damage to the file as a message."""

import errno
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from zlib_ng import zlib_ng

from partcnv_cli.counts.checks import sizes_disagree
from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import InflateError, damaged

# How Cell Ranger compresses. HDF5 undoes it under a global lock, and zlib does not.
SHUFFLED_GZIP = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
# Names have a fixed width. Cell Ranger's widest is 256 bytes, for features.
MAX_BYTES_OF_NAMES = 2_000_000_000
NAMES_AT_ONCE = 50_000
# Cells may truly lack this many of the genes that the others show, as those of Y.
MAX_LOST_GENES = 20
# How HDF5 says that it lacks a filter, as against one that fails on damaged data.
NO_FILTER = re.compile(r"is not registered|plugin|can't open directory")
# HDF5 and Zarr report damage as whichever of these fits the structure that was hit.
DAMAGE = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, OSError, RuntimeError, TypeError),
    *(ValueError, InflateError, zlib.error),
)
# What the system says of itself, and not of a file's content.
NOT_DAMAGE = (errno.EACCES, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENOSPC, errno.ESTALE)


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    with suppress(ImportError):
        import_module("hdf5plugin")  # which gives HDF5 zstd, Blosc and LZ4
    # A file object takes no lock, which would fail on read-only and cluster file systems, and does
    # not clash with a backed AnnData object that has the same file open.
    with path.open("rb") as stream:
        with reporting_damage(path):
            file = h5py.File(stream, "r")
        with file:
            yield file


@contextmanager
def writing_hdf5(path: Path, *, new: bool = True) -> Iterator[h5py.File]:
    # Through a stream, a full disk is the usual OSError, and no lock is needed. There is no cache
    # of chunks, since HDF5 crashes if it cannot write those as it closes the file.
    with (
        path.open("wb+" if new else "rb+") as stream,
        h5py.File(stream, "w" if new else "r+", rdcc_nbytes=0) as file,
    ):
        yield file


@contextmanager
def reporting_damage(path: Path | str) -> Iterator[None]:
    """Also a decorator, for what is read from a file some time after it was opened."""
    try:
        yield
    except DAMAGE as error:
        # A str names an object in memory, which no copy would mend.
        if isinstance(path, str) or getattr(error, "errno", None) in NOT_DAMAGE:
            raise
        if NO_FILTER.search(str(error)):
            raise InputError(
                f"{path} is compressed with zstd or another filter that HDF5 lacks. Install the "
                "`h5ad` extra, run `pip install hdf5plugin`, or save it with gzip."
            ) from None
        raise damaged(path, repr(str(error).strip("'\"").partition("\n")[0][:150])) from None


def read_names(path: Path, dataset: h5py.Dataset, expected: int) -> np.ndarray:
    if dataset.shape != (expected,):
        raise sizes_disagree(path, f"{dataset.name} has {dataset.size:,} of {expected:,} names")
    if dataset.nbytes > MAX_BYTES_OF_NAMES:
        raise damaged(path, f"{dataset.name} claims {dataset.nbytes:,} bytes")
    check_stored(path, dataset)
    as_text = bytes.decode if dataset.dtype.kind in "SO" else str
    parts = (dataset[first : first + NAMES_AT_ONCE] for first in range(0, expected, NAMES_AT_ONCE))
    names = chain.from_iterable(map(as_text, part.tolist()) for part in parts)
    return np.fromiter(names, dtype=object, count=expected)


def check_stored(path: Path | str, dataset: Any) -> None:
    """Refuse an array whose values are not all in the file. It would be read with zeros there."""
    if isinstance(dataset, h5py.Dataset):
        _check_dataset(path, dataset)
    # Zarr writes no file for a chunk of zeros, so a dense matrix needs `check_dense_chunks`.
    elif isinstance(path, Path) and dataset.ndim == 1:
        held = sum(each.is_file() for each in (path / dataset.path).rglob("[0-9]*"))
        (length,) = getattr(dataset, "shards", None) or dataset.chunks
        if held < (needed := math.ceil(dataset.size / length)):
            raise damaged(path, f"{dataset.path} has {held:,} of its {needed:,} chunks")


def check_dense_chunks(path: Path | str, array: Any, counts: Any, rows: np.ndarray) -> None:
    """Refuse a Zarr chunk that is empty where other cells show that it cannot be.

    `counts` are the array's rising `rows`, as CSR. A chunk that they all lack only takes genes out.
    """
    height, width = array.chunks
    _, firsts, cells = np.unique(rows // height, return_index=True, return_counts=True)
    across = math.ceil(array.shape[1] / width)
    parts = np.split(counts.indices, counts.indptr[firsts[1:]])
    shown = np.array([np.bincount(part // width, minlength=across) for part in parts])
    by_row, by_column = shown.sum(axis=1, keepdims=True), shown.sum(axis=0)
    expected = by_row * (by_column / np.maximum(shown.sum() - by_row - by_column, 1))
    if lost := np.count_nonzero((shown == 0) & (expected > MAX_LOST_GENES * cells[:, None])):
        raise InputError(
            f"{path} lacks {lost:,} of the chunks of {array.path}, where other cells have many "
            "counts. Copy it again or, if those counts really are 0, save the matrix as sparse."
        )


def _check_dataset(path: Path | str, dataset: h5py.Dataset) -> None:
    if dataset.is_virtual or dataset.external:
        raise InputError(f"{path} keeps {dataset.name} in other files. Save it as one file.")
    if dataset.chunks:
        needed = np.ceil(np.divide(dataset.shape, dataset.chunks)).prod()
        complete = dataset.id.get_num_chunks() >= needed
    else:
        complete = dataset.id.get_storage_size() >= dataset.size
    if not complete:
        raise damaged(path, f"{dataset.name} claims {dataset.size:,} values that it does not hold")


def slab_reader(dataset: h5py.Dataset | np.ndarray) -> Callable[[slice], np.ndarray]:
    """Reads parts of a 1-d array, from any thread, perhaps in a narrower type than the array's."""
    if not isinstance(dataset, h5py.Dataset):
        return dataset.__getitem__
    settings, dtype = dataset.id.get_create_plist(), dataset.dtype
    filters = [settings.get_filter(number)[0] for number in range(settings.get_nfilters())]
    if filters != SHUFFLED_GZIP or dtype.kind not in "iu" or dtype.str[0] != "<":
        return dataset.__getitem__
    chunk = dataset.chunks[0]

    def read(part: slice) -> np.ndarray:
        starts = range(part.start - part.start % chunk, part.stop, chunk)
        packed = [dataset.id.read_direct_chunk((start,)) for start in starts]
        if any(skipped_filters for skipped_filters, _ in packed):
            return dataset[part]
        values = np.concatenate([_unpack(content, dtype, chunk) for _, content in packed])
        return values[part.start - starts[0] : part.stop - starts[0]]

    return read


def _unpack(content: bytes, dtype: np.dtype, length: int) -> np.ndarray:
    """One shuffled chunk of integers: all their lowest bytes, then all the next ones, and so on."""
    raw = zlib_ng.decompress(content, bufsize=length * dtype.itemsize)
    if len(raw) != length * dtype.itemsize:
        raise ValueError("a chunk has the wrong length")
    planes = np.frombuffer(raw, dtype=np.uint8).reshape(dtype.itemsize, length)
    # Counts and gene numbers nearly always fit two bytes, which spares moving the others.
    if dtype.itemsize > 2 and not planes[2:].max():
        return planes[1].astype(np.uint16) << 8 | planes[0]
    return np.ascontiguousarray(planes.T).view(dtype).ravel()
