"""Counts that are too many to hold, in a temporary file that has no name and goes with them.

It serves where a file cannot give some cells without the others, as text cannot, or would have to
be unpacked over and over.
"""

import os
import tempfile
import weakref
from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy import sparse

from partcnv_cli.counts import stored
from partcnv_cli.data.blocks import BLOCK_ENTRIES, slices
from partcnv_cli.data.on_disk import DiskCounts, SparseCounts
from partcnv_cli.errors import InputError


class Spill:
    """Takes a matrix's entries row by row."""

    def __init__(self, features: int, widest: np.typing.DTypeLike = np.uint16) -> None:
        self._features, self._entries = features, 0
        self._type = np.dtype([("column", np.min_scalar_type(features)), ("count", widest)])
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def added(self, columns: np.ndarray, counts: np.ndarray) -> "Spill":
        """This with more entries, or a successor that has room for larger counts."""
        if counts.itemsize > self._type["count"].itemsize:
            wider = Spill(self._features, counts.dtype)
            for part in slices(self._entries, BLOCK_ENTRIES):
                entries = self._read([part.start], [part.stop])
                wider.added(entries["column"], entries["count"])
            return wider.added(columns, counts)
        entries = np.empty(len(counts), self._type)
        entries["column"], entries["count"] = columns, counts
        rest = entries.view(np.uint8).data
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise InputError(
                f"a large matrix needs room in {tempfile.gettempdir()}: {error.strerror}. Set "
                "TMPDIR to a folder that has 1 GB free for each 100,000 cells."
            ) from None
        self._entries += len(entries)
        return self

    def counts(self, indptr: np.ndarray) -> DiskCounts:
        def read(rows: np.ndarray) -> sparse.csr_array:
            starts, stops = indptr[rows], indptr[rows + 1]
            apart = starts[1:] != stops[:-1]
            firsts, lasts = [*starts[:1], *starts[1:][apart]], [*stops[:-1][apart], *stops[-1:]]
            entries, ends = self._read(firsts, lasts), np.append(0, np.cumsum(stops - starts))
            arrays = (
                entries["count"].copy(),
                entries["column"].astype(np.int32),
                ends.astype(np.int32),
            )
            return sparse.csr_array(arrays, shape=(len(rows), self._features))

        return DiskCounts(read, indptr, self._features)

    def _read(self, starts: list[int], stops: list[int]) -> np.ndarray:
        entries, size = np.empty(sum(stops) - sum(starts), self._type), self._type.itemsize
        room, filled = entries.view(np.uint8).data, 0
        for start, stop in zip(starts, stops, strict=True):
            place, end = start * size - filled, filled + (stop - start) * size
            while filled < end:
                filled += os.preadv(self._file.fileno(), [room[filled:end]], place + filled)
        return entries


def gathered(blocks: Iterable[sparse.csr_array], features: int, matrices: int = 1) -> SparseCounts:
    """Blocks of rows as one: in memory, if that could hold so many `matrices` of this size."""
    blocks, held = iter(blocks), [sparse.csr_array((0, features), dtype=np.uint8)]
    for block in blocks:
        held.append(block)
        if sum(each.nnz for each in held) * matrices > stored.HELD_ENTRIES:
            break
    else:
        return sparse.vstack(held, format="csr")
    spill, lengths = Spill(features), []
    for block in chain((held.pop(0) for _ in range(len(held))), blocks):
        spill = spill.added(block.indices, block.data)
        lengths.append(np.diff(block.indptr))
    return spill.counts(np.concatenate([[0], *lengths]).cumsum())
