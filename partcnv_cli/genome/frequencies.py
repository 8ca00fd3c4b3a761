"""How often each band is lost, gained or broken in real karyotypes, over a typical band's."""

import csv
from functools import cache
from importlib import resources

import numpy as np

FREQUENCIES = ("loss", "gain", "ends")


def frequencies(chromosome: str, positions: np.ndarray) -> np.ndarray:
    """(FREQUENCIES, positions). They are 1 on X and Y."""
    rows = _table().get(chromosome)
    if rows is None:
        return np.ones((len(FREQUENCIES), len(positions)))
    return rows[rows[:, 0].searchsorted(positions, side="right") - 1, 1:].T


@cache
def _table() -> dict[str, np.ndarray]:
    """(bands, 1 + FREQUENCIES), with each band's start first."""
    text = resources.files("partcnv_cli.cytobands").joinpath("frequencies.tsv").read_text("utf-8")
    rows: dict[str, list[list[str]]] = {}
    for row in csv.DictReader(text.splitlines(), delimiter="\t"):
        rows.setdefault(row["chromosome"], []).append([row[key] for key in ("start", *FREQUENCIES)])
    return {name: np.array(own, dtype=float) for name, own in rows.items()}
