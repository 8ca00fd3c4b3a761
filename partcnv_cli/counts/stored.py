"""A matrix in HDF5, Zarr or a user's memory, copied a slab at a time into narrow arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from partcnv_cli.counts.checks import as_counts, check_size, sizes_disagree
from partcnv_cli.counts.hdf5 import check_dense_chunks, check_stored, reporting_damage, slab_reader
from partcnv_cli.data.blocks import BLOCK_ENTRIES, in_threads, slices, store
from partcnv_cli.data.on_disk import DiskCounts, SparseCounts
from partcnv_cli.io.streams import damaged

# With more entries, which some 20,000 cells have, a matrix may be left where it is.
HELD_ENTRIES = 40_000_000
# Entries that are quicker to read and drop than to go around.
SKIPPED_ENTRIES = 20_000


@dataclass(frozen=True)
class StoredMatrix:
    """The arrays are those of h5py, Zarr or NumPy, and are never changed."""

    file: Path | str  # these two are for messages
    place: Path | str
    shape: tuple[int, int]  # barcodes, features
    data: Any  # (entries,), or the whole matrix if it is dense
    indices: Any = None
    indptr: Any = None
    by_feature: bool = False  # CSC

    def read(self, chosen: np.ndarray, threads: int, matrices: int = 0) -> SparseCounts:
        """The rows of a mask; the others take no memory.

        Given the number of `matrices` that share the memory, many rows stay on disk.
        """
        if self.indptr is None:
            return self._read_dense(chosen)
        rows = np.flatnonzero(chosen)
        if matrices and self.can_stay:
            check_size(self.file, stored=self.data.size)
            kept = np.concatenate([[0], np.diff(self._pointers)[rows].cumsum()])
            if kept[-1] * matrices > HELD_ENTRIES:
                read = reporting_damage(self.file)(lambda some: self._read_by_cell(rows[some], 1))
                return DiskCounts(read, kept, self.shape[1])
        check_size(self.file, entries=self.data.size if chosen.all() else 0)
        if self.by_feature:
            return self._read_by_feature(chosen, threads)
        return self._read_by_cell(rows, threads)

    @property
    def can_stay(self) -> bool:
        """Whether a few cells can be read without most of the others."""
        return self.indptr is not None and not self.by_feature and self._chunk <= 4 * BLOCK_ENTRIES

    def slabs(self) -> list[slice]:
        """Consecutive parts of `data`, each of about BLOCK_ENTRIES values."""
        check_stored(self.file, self.data)
        return slices(self.data.shape[0], self._slab)

    @cached_property
    def _chunk(self) -> int:
        return int((getattr(self.data, "chunks", None) or (1,))[0])

    @cached_property
    def _slab(self) -> int:
        width = max(1, int(np.prod(self.data.shape[1:])))
        # Whole chunks are inflated only once, unless that would take a great many rows.
        chunk = min(self._chunk, max(1, 64 * BLOCK_ENTRIES // width))
        return chunk * max(1, BLOCK_ENTRIES // (chunk * width))

    @cached_property
    def _readers(self) -> list[Callable[[slice], np.ndarray]]:
        return [slab_reader(self.indices), slab_reader(self.data)]

    def _read_dense(self, chosen: np.ndarray) -> sparse.csr_array:
        blocks, entries = [sparse.csr_array((0, self.shape[1]), dtype=np.uint8)], 0
        for rows in self.slabs():
            if chosen[rows].any():
                values = np.asarray(self.data[rows])[chosen[rows]]
                blocks.append(sparse.csr_array(as_counts(values, self.place)))
                check_size(self.file, entries=(entries := entries + blocks[-1].nnz))
        counts = sparse.vstack(blocks, format="csr")
        if counts.nnz and not isinstance(self.data, h5py.Dataset | np.ndarray):
            check_dense_chunks(self.file, self.data, counts, np.flatnonzero(chosen))
        return counts

    @cached_property
    def _pointers(self) -> np.ndarray:
        file, data, indices = self.file, self.data, self.indices
        length = self.shape[self.by_feature]
        if self.indptr.shape != (length + 1,):
            detail = f"{self.indptr.size - 1:,} columns for a shape of {length:,}"
            raise sizes_disagree(file, detail)
        for array in (data, indices, self.indptr):
            check_stored(file, array)
        indptr = self.indptr[:].astype(np.int64)
        if not data.shape == indices.shape == (indptr[-1],):
            detail = f"{data.size:,} counts and {indices.size:,} indices for {indptr[-1]:,} entries"
            raise sizes_disagree(file, detail)
        if indptr[0] != 0 or (np.diff(indptr) < 0).any():
            raise damaged(file, "its column pointers are out of order")
        return indptr

    def _read_by_cell(self, rows: np.ndarray, threads: int) -> sparse.csr_array:
        indptr, (read_indices, read_data) = self._pointers, self._readers
        starts, stops = indptr[rows], indptr[rows + 1]
        kept_indptr = np.concatenate([[0], np.cumsum(stops - starts)])
        check_size(self.file, entries=kept_indptr[-1])

        def read(part: slice) -> tuple[np.ndarray, np.ndarray]:
            own = slice(stops.searchsorted(part.start, "right"), starts.searchsorted(part.stop))
            ends = np.column_stack([starts[own], stops[own]]).ravel().clip(part.start, part.stop)
            lengths = np.diff(ends, prepend=part.start, append=part.stop)
            wanted = np.arange(len(lengths)) % 2 == 1
            kept = np.repeat(wanted, lengths) if lengths[~wanted].any() else slice(None)
            features = self._inside(read_indices(part)[kept], self.shape[1])
            return features, as_counts(read_data(part)[kept], self.place)

        columns, counts = np.empty(kept_indptr[-1], np.int32), np.empty(kept_indptr[-1], np.uint8)
        held = 0
        for features, values in in_threads(read, self._parts(starts, stops), threads):
            part = slice(held, held := held + len(values))
            columns[part], counts = features, store(counts, part, values)
        shape = (len(kept_indptr) - 1, self.shape[1])
        return sparse.csr_array((counts, columns, kept_indptr.astype(np.int32)), shape=shape)

    def _parts(self, starts: np.ndarray, stops: np.ndarray) -> Iterator[slice]:
        """Runs of entries that hold these rising ranges, each within one slab."""
        starts, stops = starts[stops > starts], stops[stops > starts]
        apart = starts[1:] - stops[:-1] >= max(self._chunk, SKIPPED_ENTRIES)
        firsts = np.append(starts[:1], starts[1:][apart]).tolist()
        lasts = np.append(stops[:-1][apart], stops[-1:]).tolist()
        for first, last in zip(firsts, lasts, strict=True):
            cuts = range((first // self._slab + 1) * self._slab, last, self._slab)
            yield from (slice(*ends) for ends in pairwise([first, *cuts, last]))

    def _read_by_feature(self, chosen: np.ndarray, threads: int) -> sparse.csr_array:
        indptr, (read_indices, read_data) = self._pointers, self._readers
        row_of = np.cumsum(chosen, dtype=np.int32) - 1
        rows, counts = [np.empty(0, np.int32)], [np.empty(0, np.uint8)]
        kept_indptr = np.zeros(len(indptr), np.int64)

        def read(part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            cells = self._inside(read_indices(part), self.shape[0])
            kept = np.flatnonzero(chosen[cells])
            values = as_counts(read_data(part)[kept], self.place)
            return row_of[cells[kept]], values, np.searchsorted(kept, indptr - part.start)

        for cells, values, before in in_threads(read, self.slabs(), threads):
            rows.append(cells)
            counts.append(values)
            kept_indptr += before
            check_size(self.file, entries=kept_indptr[-1])
        arrays = (np.concatenate(counts), np.concatenate(rows), kept_indptr.astype(np.int32))
        del rows, counts
        return sparse.csc_array(arrays, shape=(int(chosen.sum()), self.shape[1])).tocsr()

    def _inside(self, indices: np.ndarray, size: int) -> np.ndarray:
        """SciPy does not check indices, and would crash. A NaN fails this test too."""
        if len(indices) and not 0 <= indices.min() <= indices.max() < size:
            raise sizes_disagree(self.file, f"an entry lies outside its shape of {size:,}")
        return indices
