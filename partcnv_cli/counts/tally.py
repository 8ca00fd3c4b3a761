"""The pass over all the counts that quality control needs, and what else is taken on the way."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from partcnv_cli.counts.locate import Located
from partcnv_cli.data.blocks import cells_per_column, in_threads, row_blocks, row_sums, view
from partcnv_cli.data.on_disk import Counts, DiskCounts
from partcnv_cli.data.progress import Progress
from partcnv_cli.data.sample import HELD_CELLS, drawn

# A few more cells are held than will be drawn from, as some of the possible ones fail.
SPARE = 1.1


@dataclass(frozen=True)
class Tally:
    """(barcodes,) each, without the features that are not the cell's own RNA."""

    totals: np.ndarray
    detected: np.ndarray  # genes
    mitochondrial: np.ndarray  # counts


@dataclass(frozen=True)
class Tallied:
    counts: Counts  # if on disk, with the cells that will be drawn in memory
    cells: Tally
    seen: np.ndarray  # (features,) how many of the passing barcodes show each
    markers: sparse.csr_array | None  # see `Sample.marker_counts`


def tally_cells(
    counts: Counts,
    located: Located,
    markers: Collection[str],
    passes: Callable[[slice, Tally], np.ndarray],
    possible: int,
    threads: int,
    progress: Progress,
) -> Tallied:
    """`passes` gives a mask of some rows. At most `possible` rows pass in all."""
    is_marker = located.named(markers)
    few = np.flatnonzero(is_marker | located.technical | located.mitochondrial)

    def look(rows: slice) -> tuple:
        block = view(counts, rows)
        some = block[:, few]
        technical = some[:, located.technical[few]]
        cells = Tally(
            row_sums(block) - row_sums(technical),
            np.diff(block.indptr) - np.diff(technical.indptr),
            row_sums(some, located.mitochondrial[few]),
        )
        passing = passes(rows, cells)
        return block, cells, passing, cells_per_column(block, passing), some[:, is_marker[few]]

    blocks, seen, passed = row_blocks(counts), np.zeros(counts.shape[1], dtype=int), 0
    tallies, marked, lengths, held_rows, held = [], [], [np.zeros(1, dtype=int)], [], []
    looks = in_threads(look, blocks, threads)
    for rows, (block, cells, passing, shown, own) in zip(blocks, looks, strict=True):
        tallies.append(list(vars(cells).values()))
        marked.append(own)
        seen += shown
        if isinstance(counts, DiskCounts):
            chances = np.full(passing.sum(), SPARE * HELD_CELLS / max(possible, 1))
            chosen = np.flatnonzero(passing)[drawn(chances, passed)]
            held_rows.append(rows.start + chosen)
            held.append(block[chosen])
            lengths.append(np.diff(block.indptr))
            passed += len(chances)
        progress("Checking the cells", rows.stop, counts.shape[0])
    if isinstance(counts, DiskCounts):
        counts = replace(counts, indptr=np.concatenate(lengths).cumsum())
        counts = counts.holding(np.concatenate(held_rows), sparse.vstack(held, format="csr"))
    narrow = sparse.vstack(marked, format="csr")
    arrays = (
        narrow.data,
        np.flatnonzero(is_marker).astype(np.int32)[narrow.indices],
        narrow.indptr,
    )
    return Tallied(
        counts,
        Tally(*map(np.concatenate, zip(*tallies, strict=True))),
        seen,
        sparse.csr_array(arrays, shape=counts.shape) if markers else None,
    )
