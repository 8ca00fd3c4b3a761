"""Which cells are set against which."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.results.contrast_names import ALL_CLONES, MATCHED, NORMAL, REFERENCE, UNMATCHED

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
        return {
            **labels(self.clone, self.against, self.cell_type),
            "clone_cells": len(self.clone_rows),
            "normal_cells": len(self.other_rows),
        }


def labels(clone: str, against: str, cell_type: str) -> dict[str, str | None]:
    """The columns that name a comparison, and what else than the clone divides its groups."""
    confounder = (
        "donor" if against == REFERENCE else "cell_type" if cell_type == UNMATCHED else None
    )
    return {
        "cell_type": cell_type,
        "clone": clone,
        "against": against,
        "confounded_with": confounder,
    }


def rows_by_type(types: np.ndarray, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """The labelled rows of a mask."""
    rows = np.flatnonzero(chosen)
    found: dict[str, list[int]] = {}
    for row, name in zip(rows.tolist(), types[rows].tolist(), strict=True):
        if name is not None:
            found.setdefault(name, []).append(row)
    return {name: np.array(some) for name, some in found.items()}


def within_types(
    clone: str, against: str, own: Mapping[str, np.ndarray], others: Mapping[str, np.ndarray]
) -> list[Comparison]:
    """One for each type that the clone has cells of, starting with the type that has most."""
    none = np.empty(0, dtype=int)
    names = sorted(own, key=lambda name: (-len(own[name]), name))
    return [Comparison(clone, against, name, own[name], others.get(name, none)) for name in names]


def matched(by_type: Sequence[Comparison], min_cells: int) -> Comparison:
    """The types together, from cells drawn so that both groups have the same make-up."""
    sizes = np.array([(len(pair.clone_rows), len(pair.other_rows)) for pair in by_type])

    def cost(taken: np.ndarray) -> tuple[bool, float]:
        # The variance of a difference of means goes with the sum of the groups' inverse sizes.
        totals = taken.sum(axis=0)
        return totals.min() < min_cells, (1 / np.maximum(totals, 1)).sum()

    taken = min(((sizes // ratio).min(axis=1, keepdims=True) * ratio for ratio in RATIOS), key=cost)
    return replace(
        by_type[0],
        cell_type=MATCHED,
        clone_rows=_drawn((pair.clone_rows for pair in by_type), taken[:, 0]),
        other_rows=_drawn((pair.other_rows for pair in by_type), taken[:, 1]),
    )


def unmatched(clone: str, own: np.ndarray, normal: np.ndarray) -> Comparison:
    """Two masks of cells, whatever their types."""
    return Comparison(clone, NORMAL, UNMATCHED, np.flatnonzero(own), np.flatnonzero(normal))


def equal_numbers(pair: Comparison) -> Comparison:
    """With as many cells drawn from the larger group as the smaller has."""
    clone, other = (_drawn([rows], [pair.smaller]) for rows in (pair.clone_rows, pair.other_rows))
    return replace(pair, clone_rows=clone, other_rows=other)


def offered(by_type: Sequence[Comparison], min_cells: int) -> list[Comparison]:
    """The comparisons within types and, where all are too small, the matched one."""
    if len(by_type) < 2 or any(pair.smaller >= min_cells for pair in by_type):
        return list(by_type)
    return [*by_type, matched(by_type, min_cells)]


def without_repeats(pairs: Sequence[Comparison]) -> list[Comparison]:
    """Pooling adds nothing in a type whose aberrant cells are all of one clone."""

    def cells(pair: Comparison) -> tuple[str, str, bytes]:
        return pair.against, pair.cell_type, pair.clone_rows.tobytes()

    single = {cells(pair) for pair in pairs if pair.clone != ALL_CLONES}
    return [pair for pair in pairs if pair.clone != ALL_CLONES or cells(pair) not in single]


def _drawn(groups: Iterable[np.ndarray], counts: Iterable[int]) -> np.ndarray:
    rng = np.random.default_rng(0)
    parts = [rng.permutation(rows)[:count] for rows, count in zip(groups, counts, strict=True)]
    return np.sort(np.concatenate(parts))
