"""Passes over a matrix that is too large to copy or widen, a few rows at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy import sparse

from partcnv_cli.data.on_disk import DiskCounts, SparseCounts

Task = TypeVar("Task")
Done = TypeVar("Done")

# Entries handled at a time: a widened block still fits the processor's cache.
BLOCK_ENTRIES = 1 << 19
BLOCK_ROWS = 500


def in_threads(work: Callable[[Task], Done], items: Iterable[Task], threads: int) -> Iterator[Done]:
    """As `map`, in order. Unlike `Executor.map`, it takes only a few items ahead."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Done]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


@contextmanager
def meanwhile(work: Callable[[], Done], threads: int) -> Iterator[Callable[[], Done]]:
    """Gives a function to ask, once, for the result. With threads, the work begins now."""
    with ThreadPoolExecutor(1) as pool:
        yield work if threads == 1 else pool.submit(work).result


def store(filling: np.ndarray, part: slice, values: np.ndarray) -> np.ndarray:
    """Put the next values in an array, or in a wider successor that takes over what it holds."""
    if values.itemsize > filling.itemsize:
        narrow, filling = filling, np.empty(len(filling), dtype=values.dtype)
        filling[: part.start] = narrow[: part.start]
    filling[part] = values
    return filling


def row_blocks(counts: SparseCounts) -> list[slice]:
    """On disk they are longer, as the chunk between two blocks is read for both."""
    entries = BLOCK_ENTRIES * (4 if isinstance(counts, DiskCounts) else 1)
    starts = np.searchsorted(counts.indptr, np.arange(entries, counts.indptr[-1], entries))
    return [slice(*pair) for pair in pairwise(sorted({0, *starts.tolist(), counts.shape[0]}))]


def slices(count: int, size: int) -> list[slice]:
    """Consecutive parts of so many items, the last of which may be short."""
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def entries_of(counts: sparse.csr_array, rows: slice) -> slice:
    return slice(int(counts.indptr[rows.start]), int(counts.indptr[rows.stop]))


def view(counts: SparseCounts, rows: slice) -> sparse.csr_array:
    """Some rows, sharing the matrix's memory. Slicing and the constructor would both copy them."""
    if isinstance(counts, DiskCounts):
        return counts[np.arange(rows.start, rows.stop)]
    block = sparse.csr_array((rows.stop - rows.start, counts.shape[1]), dtype=counts.dtype)
    entries = entries_of(counts, rows)
    block.data, block.indices = counts.data[entries], counts.indices[entries]
    block.indptr = counts.indptr[rows.start : rows.stop + 1] - counts.indptr[rows.start]
    return block


def blocks_of(counts: SparseCounts) -> Iterator[sparse.csr_array]:
    """The same ones wherever the counts are held, so that what is drawn from them is too."""
    return (view(counts, rows) for rows in slices(counts.shape[0], BLOCK_ROWS))


def with_values(counts: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Other values (entries,) in the same places."""
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def row_sums(
    counts: SparseCounts, columns: np.ndarray | None = None, threads: int = 1
) -> np.ndarray:
    """(rows,) float64 sums, over all columns or over those of a mask."""
    if columns is not None and not columns.any():
        return np.zeros(counts.shape[0])

    def add_up(rows: slice) -> np.ndarray:
        block = view(counts, rows)
        if columns is not None:
            return block @ columns.astype(float)
        sums, filled = np.zeros(block.shape[0]), np.diff(block.indptr) > 0
        sums[filled] = np.add.reduceat(block.data, block.indptr[:-1][filled], dtype=np.int64)
        return sums

    return np.concatenate([np.zeros(0), *in_threads(add_up, row_blocks(counts), threads)])


def column_sums(counts: SparseCounts) -> np.ndarray:
    """(columns,) float64. SciPy's `sum` would first widen the whole matrix."""
    sums = (np.ones(each.shape[0]) @ each for each in blocks_of(counts))
    return sum(sums, start=np.zeros(counts.shape[1]))


def cells_per_column(counts: SparseCounts, chosen: np.ndarray, threads: int = 1) -> np.ndarray:
    """(columns,) how many of the rows in a mask have a count in each column."""
    none = np.zeros(counts.shape[1], dtype=np.int64)

    def tally(rows: slice) -> np.ndarray:
        block = view(counts, rows)
        seen = np.bincount(block.indices, minlength=len(none))
        if not chosen[rows].all():
            seen -= np.bincount(block[~chosen[rows]].indices, minlength=len(none))
        return seen

    blocks = (rows for rows in row_blocks(counts) if chosen[rows].any())
    return sum(in_threads(tally, blocks, threads), start=none)


def keep_columns(counts: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """The columns of a mask, packed into the memory of `counts`, which is spoilt."""
    columns, indptr = np.flatnonzero(kept), np.zeros_like(counts.indptr)
    for rows in row_blocks(counts):
        block, first = view(counts, rows)[:, columns], indptr[rows.start]
        counts.data[first : first + block.nnz] = block.data
        counts.indices[first : first + block.nnz] = block.indices
        indptr[rows.start + 1 : rows.stop + 1] = first + block.indptr[1:]
    arrays = (counts.data[: indptr[-1]], counts.indices[: indptr[-1]], indptr)
    return sparse.csr_array(arrays, shape=(counts.shape[0], len(columns)))
