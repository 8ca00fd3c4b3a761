"""What the models see of a sample: the cells that passed QC, and the genes with a position."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from partcnv_cli.counts.blocks import view
from partcnv_cli.genome.region import Region

if TYPE_CHECKING:
    from partcnv_cli.counts.sc2p.fit import Sc2pFit


@dataclass(frozen=True)
class Genes:
    """Parallel arrays in genome order, whatever the order of the file."""

    column: np.ndarray  # in the count matrix
    id: np.ndarray  # Ensembl ID and symbol as the gene table has them
    symbol: np.ndarray
    chromosome: np.ndarray  # "chr1" to "chrY"
    start: np.ndarray
    end: np.ndarray
    # False for genes whose counts say nothing of their place's copy number: the pseudoautosomal
    # regions, the MHC, and the immunoglobulin, T-cell receptor, haemoglobin and histone loci.
    tracks_dosage: np.ndarray
    pseudoautosomal: np.ndarray

    def __len__(self) -> int:
        return len(self.column)

    def take(self, chosen: np.ndarray) -> "Genes":
        return Genes(**{name: values[chosen] for name, values in vars(self).items()})

    def inside(self, region: Region) -> np.ndarray:
        """Which genes start in the region. Pseudoautosomal genes belong to neither X nor Y."""
        return (
            (self.chromosome == region.chromosome)
            & (region.start <= self.start)
            & (self.start < region.end)
            & ~self.pseudoautosomal
        )


@dataclass(frozen=True)
class Sample:
    """A view of the matrix, which is too large to copy. Cells and genes are numbered within it."""

    counts: sparse.csr_array  # (barcodes, features), as read
    rows: np.ndarray  # (cells,) rising: the rows that passed QC
    totals: np.ndarray  # (cells,) float64: all counts of each cell
    genes: Genes  # located, and seen in enough cells
    assayed: Genes  # located, seen or not: a gene that the assay lacks is not a zero
    reads: bool = False  # read counts without UMIs
    sc2p: "Sc2pFit | None" = None  # its factors replace the depth, if it is there

    def __len__(self) -> int:
        return len(self.rows)

    def block(self, columns: np.ndarray, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Dense float32 counts, (cells, columns), for distinct columns of the matrix."""
        rows = self.rows[cells]
        dense = np.empty((len(rows), len(columns)), dtype=np.float32)
        for first in range(0, len(rows), BLOCK_CELLS):
            part = slice(first, first + BLOCK_CELLS)
            chosen = rows[part]
            span = slice(int(chosen.min()), int(chosen.max()) + 1)
            # Rows that lie close together are quicker to search in place than to copy.
            if span.stop - span.start < 1.5 * len(chosen):
                dense[part] = view(self.counts, span)[:, columns].toarray()[chosen - span.start]
            else:
                dense[part] = self.counts[chosen][:, columns].toarray()
        return dense


# Cells handled at a time: a few tens of megabytes, however large the sample.
BLOCK_CELLS = 2_000
