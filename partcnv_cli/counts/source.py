"""What every reader gives: a matrix that is open, and whose counts are not yet read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from partcnv_cli.data.matrix import CountMatrix

# Reads a column when it is asked for: (barcodes,) str objects, and None where a value is missing.
Columns = Mapping[str, Callable[[], np.ndarray]]


@dataclass(frozen=True)
class CountSource:
    name: Path | str  # for messages
    barcodes: np.ndarray  # str
    # Given a mask of the barcodes and a number of threads, the counts of those barcodes alone.
    read: Callable[[np.ndarray, int], CountMatrix]
    columns: Columns = field(default_factory=dict)  # what the file itself says of each cell
    umap: Callable[[], np.ndarray | None] = lambda: None  # (barcodes, 2)
    # As `read`, but many counts stay in the file, and can be had while it is open.
    stream: Callable[[np.ndarray, int], CountMatrix] | None = None
