"""Counts that are too many to hold, and are read from their file as they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class DiskCounts:
    """Stands in for a `csr_array` of (barcodes, features) that is only asked for rising rows."""

    read: Callable[[np.ndarray], sparse.csr_array]
    indptr: np.ndarray  # until the rows have been read, it counts features that are left out too
    features: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.features

    def __getitem__(self, rows: np.ndarray) -> sparse.csr_array:
        return self.read(rows)

    def holding(self, held: np.ndarray, counts: sparse.csr_array) -> "DiskCounts":
        """With the counts of some rising rows in memory. A lone row costs a whole chunk to read."""

        def read(rows: np.ndarray) -> sparse.csr_array:
            place = held.searchsorted(rows)
            known = np.append(held, -1)[place] == rows
            if known.all():
                return counts[place]
            # Rows that fill their stretch of the file are quicker to read as one.
            if 2 * len(rows) > rows[-1] - rows[0]:
                return self.read(rows)
            parts = [counts[place[known]], self.read(rows[~known])]
            order = np.argsort(~known, kind="stable").argsort()
            return sparse.vstack(parts, format="csr")[order]

        return replace(self, read=read)


SparseCounts: TypeAlias = sparse.csr_array | DiskCounts


def among(counts: SparseCounts, own: np.ndarray) -> SparseCounts:
    """With an empty row for each further barcode. The mask `own` marks the rows of `counts`."""
    before = np.concatenate([[0], np.cumsum(own)])
    if isinstance(counts, DiskCounts):

        def read(rows: np.ndarray) -> sparse.csr_array:
            return among(counts.read(before[rows[own[rows]]]), own[rows])

        return DiskCounts(read, counts.indptr[before], counts.features)
    arrays = (counts.data, counts.indices, counts.indptr[before])
    longer = sparse.csr_array(arrays, shape=(len(own), counts.shape[1]))
    longer.has_canonical_format = True
    return longer


def rows_of(counts: SparseCounts, rows: np.ndarray) -> DiskCounts:
    """Some rising rows, which are copied only as they are asked for."""
    indptr = np.append(0, np.diff(counts.indptr)[rows].cumsum(dtype=np.int64))
    return DiskCounts(lambda some: counts[rows[some]], indptr, counts.shape[1])
