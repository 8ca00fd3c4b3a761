"""What every reader gives: a matrix that is open, and whose counts are not yet read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from partcnv_cli.data.matrix import CountMatrix

# Reads a column when it is asked for: (barcodes,) str objects, and None where a value is missing.
LazyColumns = Mapping[str, Callable[[], np.ndarray]]


@dataclass(frozen=True)
class CountSource:
    name: Path | str  # for messages
    barcodes: np.ndarray  # str
    # Given a mask of the barcodes and a number of threads, the counts of those barcodes alone.
    read: Callable[[np.ndarray, int], CountMatrix]
    columns: LazyColumns = field(default_factory=dict)  # what the file itself says of each cell
    umap: Callable[[], np.ndarray | None] = lambda: None  # (barcodes, 2)
    # As `read`, but many counts stay in the file, and can be had while it is open. The last
    # number is that of the matrices which share the memory.
    stream: Callable[[np.ndarray, int, int], CountMatrix] | None = None


def no_counts(chosen: np.ndarray, threads: int) -> NoReturn:
    raise AssertionError("This source stands for its barcodes and columns alone.")


def spread(columns: LazyColumns, rows: np.ndarray, barcodes: int) -> LazyColumns:
    """For a matrix of so many barcodes. `rows` has each value's row in it, or -1 if it has none."""

    def column(read: Callable[[], np.ndarray]) -> np.ndarray:
        values = np.full(barcodes + 1, None, dtype=object)
        values[rows] = read()
        return values[:-1]

    return {name: partial(column, read) for name, read in columns.items()}
