"""Which cells are set against which."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from partcnv_cli.results.contrast_names import MATCHED, REFERENCE, UNMATCHED

# The clone cells to one other cell that a matched comparison may have. More would gain little.
RATIOS = ((1, 1), (2, 1), (1, 2), (4, 1), (1, 4), (8, 1), (1, 8))


@dataclass(frozen=True)
class Comparison:
    clone: str  # or ALL_CLONES
    against: str  # NORMAL, REFERENCE or the parent clone
    cell_type: str  # or MATCHED, UNMATCHED
    clone_rows: np.ndarray
    other_rows: np.ndarray  # of the reference's matrix, against REFERENCE

    @property
    def smaller(self) -> int:
        return min(len(self.clone_rows), len(self.other_rows))

    def describe(self) -> dict[str, str | int | None]:
        sizes = {"clone_cells": len(self.clone_rows), "normal_cells": len(self.other_rows)}
        return labels(self.clone, self.against, self.cell_type) | sizes


def labels(clone: str, against: str, cell_type: str) -> dict[str, str | int | None]:
    """The columns that name a comparison, and what else than the clone divides its groups."""
    other = "donor" if against == REFERENCE else "cell_type" if cell_type == UNMATCHED else None
    return {"cell_type": cell_type, "clone": clone, "against": against, "confounded_with": other}


def rows_by_type(types: np.ndarray, chosen: np.ndarray | bool = True) -> dict[str, np.ndarray]:
    """Each label's rows within a mask, in the order of the labels. None is no label."""
    found: dict = pd.Series(types).groupby(np.where(chosen, types, np.array(None))).indices
    return dict(sorted(found.items()))


def within_types(
    clone: str, against: str, own: Mapping[str, np.ndarray], others: Mapping[str, np.ndarray]
) -> list[Comparison]:
    """One for each type that the clone has cells of, starting with the type that has most."""
    names, none = sorted(own, key=lambda name: -len(own[name])), np.empty(0, dtype=int)
    return [Comparison(clone, against, name, own[name], others.get(name, none)) for name in names]


def matched(by_type: Sequence[Comparison], min_cells: int) -> Comparison:
    """The types together, from cells drawn so that both groups have the same make-up."""
    sizes = np.array([(len(pair.clone_rows), len(pair.other_rows)) for pair in by_type])

    def cost(taken: np.ndarray) -> tuple[bool, float]:
        # The variance of a difference of means goes with the sum of the groups' inverse sizes.
        totals = taken.sum(axis=0)
        return totals.min() < min_cells, (1 / np.maximum(totals, 1)).sum()

    taken = min(((sizes // ratio).min(axis=1, keepdims=True) * ratio for ratio in RATIOS), key=cost)
    own = _drawn((pair.clone_rows for pair in by_type), taken[:, 0])
    others = _drawn((pair.other_rows for pair in by_type), taken[:, 1])
    return replace(by_type[0], cell_type=MATCHED, clone_rows=own, other_rows=others)


def equal_numbers(*groups: np.ndarray) -> list[np.ndarray]:
    """From each group's rows, as many as the smallest has."""
    return [_drawn([rows], [min(map(len, groups))]) for rows in groups]


def _drawn(groups: Iterable[np.ndarray], counts: Iterable[int]) -> np.ndarray:
    rng = np.random.default_rng(0)
    parts = [rng.permutation(rows)[:count] for rows, count in zip(groups, counts, strict=True)]
    return np.sort(np.concatenate(parts))
