"""What the models see of a sample: the cells that passed QC, and the genes with a position."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from partcnv_cli.data.blocks import in_threads, slices, view
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.on_disk import SparseCounts
from partcnv_cli.data.options import Normalization

# Cells to ask for at a time: a few tens of megabytes, however large the sample.
CELLS_AT_ONCE = 768
# Dense counts that fit the processor's cache.
CACHED_ENTRIES = 400_000
# Whatever is drawn from all the cells is drawn from about this many, which stay in memory.
HELD_CELLS = 10_000
GOLDEN_RATIO = (1 + 5**0.5) / 2


class GeneFactors(Protocol):
    """A size factor for each gene in each cell, as SC2P gives. Arrays are (cells, columns)."""

    @property
    def phases(self) -> Any: ...

    def offsets(self, cells: np.ndarray | slice, genes: np.ndarray) -> np.ndarray: ...

    def active(
        self, counts: np.ndarray, cells: np.ndarray | slice, genes: np.ndarray
    ) -> np.ndarray: ...


@dataclass(frozen=True)
class Sample:
    """A view of the matrix, which is too large to copy. Cells and genes are numbered within it."""

    counts: SparseCounts  # (barcodes, features), as read
    rows: np.ndarray  # (cells,) rising: the rows that passed QC
    totals: np.ndarray  # (cells,) float64: all counts of each cell
    genes: Genes  # located, and seen in enough cells
    assayed: Genes  # located, seen or not: a gene that the assay lacks is not a zero
    reads: bool = False  # read counts without UMIs
    sc2p: GeneFactors | None = None  # its factors replace the depth, if it is there
    sc2p_optional: bool = False  # the default method may keep to the depth, if that shows more
    # As `counts`, with the entries of a few marker genes alone. It spares a pass over the file.
    marker_counts: sparse.csr_array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def normalization(self) -> Normalization:
        return Normalization.SC2P if self.sc2p else Normalization.DEPTH

    def by_cell(self, cells: np.ndarray | slice) -> sparse.csr_array:
        """(cells, features) for rising cells."""
        return self.counts[self.rows[cells]]

    def entries(self, cells: np.ndarray) -> np.ndarray:
        """(cells,) how many features each shows."""
        return np.diff(self.counts.indptr)[self.rows[cells]]

    def of_markers(
        self, columns: np.ndarray, cells: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """As `by_gene`, for the marker genes of sex and lineage."""
        if self.marker_counts is None:
            return self.by_gene(columns, cells)
        return self.marker_counts[self.rows[cells]][:, columns].toarray().T.astype(np.float32)

    def by_gene(
        self, columns: np.ndarray, cells: np.ndarray | slice = slice(None), threads: int = 1
    ) -> np.ndarray:
        """Dense float32 counts (columns, cells), for distinct columns and rising cells."""
        rows = self.rows[cells]
        dense = np.empty((len(columns), len(rows)), dtype=np.float32)
        # Sending the unwanted columns to a spare one is quicker than picking the wanted.
        place = np.full(self.counts.shape[1], len(columns), dtype=np.int32)
        place[columns] = np.arange(len(columns))

        def fill(block: slice) -> None:
            counts = self.counts[rows[block]]
            for part in slices(counts.shape[0], CACHED_ENTRIES // (len(columns) + 1) + 1):
                some = view(counts, part)
                arrays = (some.data, place.take(some.indices), some.indptr)
                wide = sparse.csr_array(arrays, shape=(some.shape[0], len(columns) + 1))
                dense[:, block][:, part] = wide.toarray()[:, :-1].T

        list(in_threads(fill, slices(len(rows), CELLS_AT_ONCE), threads))
        return dense


def drawn(chances: np.ndarray, first: int = 0) -> np.ndarray:
    """Rising positions of evenly spread cells, each taken with its chance, from cell `first` on.

    A cell that one draw takes is in every draw with a higher chance, so most are among those held.
    """
    turns = np.arange(first, first + len(chances)) * GOLDEN_RATIO
    return np.flatnonzero(turns - np.floor(turns) < chances)
