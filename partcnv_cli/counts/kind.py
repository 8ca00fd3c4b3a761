"""Whether a matrix counts molecules (UMIs) or amplified reads, and whether it counts at all."""

import numpy as np

from partcnv_cli.counts.matrix import CountMatrix

# Cells that are looked at, spread evenly over those with enough genes to judge.
JUDGED_CELLS = 200
JUDGED_GENES = 200
# See `has_read_counts`.
MIN_READS_SHAPE = 0.5


def has_read_counts(matrix: CountMatrix) -> bool:
    """Whether the counts are reads without UMIs, as from Smart-seq2.

    However deeply a cell is sequenced, most of the genes it shows have a few molecules. Without
    UMIs each of those molecules is read many times, so the low counts thin out and the bulk of
    the genes sits far above them. Depth alone would mistake deep UMI data for reads.
    """
    cells = judged_cells(matrix)
    return bool(cells) and np.median([np.mean(cell >= 20) for cell in cells]) > 0.3


def judged_cells(matrix: CountMatrix) -> list[np.ndarray]:
    """The counts above zero in each of some typical cells."""
    indptr = matrix.counts.indptr
    detected = np.diff(indptr)
    rows = np.flatnonzero(detected >= max(1, min(JUDGED_GENES, detected.max(initial=0) // 2)))
    rows = rows[:: max(1, len(rows) // JUDGED_CELLS)]
    return [matrix.counts.data[indptr[row] : indptr[row + 1]] for row in rows]
