"""Whose a clone is: its lineage and the user's cell types, in the summary and in words."""

from collections.abc import Mapping

import numpy as np

# A lineage or a type is named from this share of a clone's cells.
NAMED_FROM, MOST_NAMED = 0.1, 3
TITLES = {"b": "B", "t_nk": "T or NK"}


def type_shares(cell_types: np.ndarray, probabilities: list[np.ndarray]) -> list[dict[str, float]]:
    """For each clone's probabilities (cells,), each labelled type's share of its cells."""
    numbers: dict[str | None, int] = {}
    codes = np.array([numbers.setdefault(name, len(numbers)) for name in cell_types.tolist()])
    sums = (np.bincount(codes, np.nan_to_num(each)) for each in probabilities)
    return [
        {name: own[code] / max(own.sum(), 1) for name, code in numbers.items() if name is not None}
        for own in sums
    ]


def leading(shares: Mapping[str, float]) -> dict[str, float]:
    """The largest first. Where a clone is spread over many, the largest is named all the same."""
    ranked = sorted(shares.items(), key=lambda item: -item[1])[:MOST_NAMED]
    return {
        name: round(float(share), 2)
        for rank, (name, share) in enumerate(ranked)
        if share >= (NAMED_FROM if rank else 0.01)
    }


def lineage_title(lineage: str) -> str:
    return TITLES.get(lineage, lineage.capitalize())


def shares_in_words(shares: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
