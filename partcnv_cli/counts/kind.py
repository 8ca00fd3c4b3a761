"""Whether a matrix counts molecules (UMIs) or amplified reads."""

import numpy as np

from partcnv_cli.data.on_disk import SparseCounts

# Cells that are looked at, spread evenly over those with enough genes to judge.
JUDGED_CELLS = 50
JUDGED_GENES = 200
# Genes that a cell shows -> the highest upper quartile of their counts that UMIs would give.
# Blood profiles drawn to 100,000, 300,000 and 1,000,000 molecules show 8,000, 10,700 and 13,500
# genes, with quartiles of 6, 13 and 33. Two Smart-seq2 samples have 186 at 6,800 genes and 162 at
# 3,700, and still 29 and 24 when thinned to a tenth of their reads.
UMI_QUARTILE = {4_000: 10, 8_000: 22, 11_000: 40, 14_000: 70}
# The standard deviation of log2 counts: 0.9 to 1.3 in droplets, and over 3 in those samples.
MIN_READ_SPREAD = 1.5


def has_read_counts(counts: SparseCounts, part: slice = slice(None)) -> bool:
    """Whether the counts in these rows are reads without UMIs, as from Smart-seq2.

    Depth alone cannot tell. More molecules bring more genes into view, whereas amplification
    raises the counts of the genes already seen, and unevenly.
    """
    detected = np.diff(counts.indptr)[part]
    rows = np.flatnonzero(detected >= max(1, min(JUDGED_GENES, detected.max(initial=0) // 2)))
    some = counts[(part.start or 0) + rows[:: max(1, len(rows) // JUDGED_CELLS)]]
    return 2 * sum(map(_is_amplified, np.split(some.data, some.indptr[1:-1]))) > some.shape[0]


def _is_amplified(counts: np.ndarray) -> bool:
    """For one cell's counts above zero."""
    limit = np.interp(len(counts), list(UMI_QUARTILE), list(UMI_QUARTILE.values()))
    high = np.count_nonzero(counts > limit) > len(counts) / 4
    return bool(high and np.log2(counts, dtype=np.float64).std() > MIN_READ_SPREAD)
