"""Telling the empty droplets of an unfiltered matrix from its cells, by their total counts."""

import numpy as np

# Barcodes under this many counts are empty by any standard (EmptyDrops' `lower`).
SURELY_EMPTY = 100
# Ambient RNA alone seldom gives a droplet more.
FULLEST_EMPTY = 1_000
# Empty droplets reach this many times their usual count.
AMBIENT_SPREAD = 5
# Fewer barcodes than this at one depth could be a kind of cell.
CROWD = 10_000
BINS_PER_DECADE = 20


def least_cell_counts(totals: np.ndarray) -> int:
    """The total under which a barcode is an empty droplet; 0 for a filtered matrix.

    In a histogram of log totals, the droplets with ambient RNA alone are a peak at a low count
    that outnumbers everything above it. The cut is the valley after that peak.
    """
    unfiltered = np.count_nonzero(totals < SURELY_EMPTY) >= max(1_000, len(totals) / 10)
    bins = (np.log10(totals[totals > 0]) * BINS_PER_DECADE).astype(int)
    histogram = np.bincount(bins, minlength=_bin(FULLEST_EMPTY * AMBIENT_SPREAD) + 2)
    density = np.convolve(histogram, [1, 2, 3, 2, 1], mode="same") / 3

    for peak in range(_bin(FULLEST_EMPTY), _bin(SURELY_EMPTY / AMBIENT_SPREAD), -1):
        if not density[peak - 1] <= density[peak] > density[peak + 1]:
            continue
        valley = peak + int(density[peak : peak + _bin(AMBIENT_SPREAD) + 1].argmin())
        empty, cells = histogram[peak - _bin(2) : valley].sum(), histogram[valley:].sum()
        cut = round(10 ** (valley / BINS_PER_DECADE))
        summit = density[valley:].max()
        cells_stand_out = summit - density[valley] > 3 * np.sqrt(summit)
        if unfiltered:
            # Without a valley, what lies above may be only the deepest of many shallow cells.
            crowd = empty >= CROWD and totals[totals >= cut].sum() > totals.sum() / 3
            found = empty >= 2 * cells and (cells_stand_out or crowd)
        else:  # It may have lost only its emptiest barcodes, but that takes more proof.
            found = empty >= max(5 * cells, CROWD) and cells_stand_out
        if found:
            return max(SURELY_EMPTY, cut)
    return SURELY_EMPTY if unfiltered else 0


def _bin(total: float) -> int:
    return round(np.log10(total) * BINS_PER_DECADE)
