"""Which cells are set against which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partcnv_cli.contrast.calls import NORMAL
from partcnv_cli.contrast.clusters import state_clusters


@dataclass(frozen=True)
class Comparison:
    cell_type: str
    clone: str
    clone_rows: np.ndarray
    normal_rows: np.ndarray

    def describe(self) -> dict[str, str | int]:
        return {
            "cell_type": self.cell_type,
            "clone": self.clone,
            "clone_cells": len(self.clone_rows),
            "normal_cells": len(self.normal_rows),
        }

    def shortfall(self, min_cells: int) -> str | None:
        """Why the groups cannot be compared, if they cannot."""
        if min(len(self.clone_rows), len(self.normal_rows)) >= min_cells:
            return None
        return (
            f"{len(self.clone_rows):,} clone and {len(self.normal_rows):,} normal cells have a "
            f"confident call, and each group needs {min_cells:,}."
        )


def cluster_names(counts: sparse.csr_array, group: np.ndarray, untouched: np.ndarray) -> np.ndarray:
    """(barcodes,) the cluster of each cell with a confident call, or None."""
    rows = np.flatnonzero(group != "")
    names = np.full(len(group), None)
    names[rows] = [f"cluster_{n + 1}" for n in state_clusters(counts[rows][:, untouched])]
    return names


def comparisons(group: np.ndarray, types: np.ndarray, clones: Sequence[str]) -> list[Comparison]:
    """Every clone in every type, starting with the type that has the most confident calls."""
    rows_of: dict[str, list[int]] = {}
    for row, name in enumerate(types.tolist()):
        if name is not None:
            # A type without any confident call is kept, so that it is skipped by name.
            rows_of.setdefault(name, []).extend([row] if group[row] else [])
    found = []
    for name in sorted(rows_of, key=lambda name: (-len(rows_of[name]), name)):
        rows = np.array(rows_of[name], dtype=int)
        normal = rows[group[rows] == NORMAL]
        found += [Comparison(name, clone, rows[group[rows] == clone], normal) for clone in clones]
    return found
