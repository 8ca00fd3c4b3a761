"""Each cell's lineage of blood and marrow, from a few markers and with no labels."""

from collections.abc import Mapping, Sequence

import numpy as np

from partcnv_cli.data.blocks import slices
from partcnv_cli.data.sample import HELD_CELLS, Sample

# Model-labelled markers, with round counts per million in the normal profiles of their lineage.
MARKERS = {
    "t_nk": {
        **{"CD3D": 700, "CD3E": 500, "CD3G": 300, "CD2": 400, "TRAC": 700, "IL32": 1000},
        **{"IL7R": 500, "CCL5": 800, "GZMA": 300, "GNLY": 400, "KLRB1": 300, "CD247": 200},
    },
    "b": {"MS4A1": 800, "CD79A": 1200, "CD79B": 800, "CD19": 150, "BANK1": 300, "VPREB3": 200},
    "plasma": {"MZB1": 4000, "JCHAIN": 5000, "DERL3": 1500, "FKBP11": 1500, "TNFRSF17": 300},
    "erythroid": {"HBB": 20000, "HBD": 1400, "AHSP": 1600, "CA1": 1600, "GYPA": 200, "HEMGN": 300},
}
T_NK = list(MARKERS).index("t_nk")
# The other cells show this share of a marker, mostly from ambient RNA.
STRAY_MARKERS = 0.05
# Prior odds of each of those lineages against all other cells.
ODDS = 0.1
# Further kinds of cell, which only name a cell's or a clone's lineage: the mixture never sees them.
# Myeloid cells share no marker from the stem cell to the monocyte, so they are several kinds.
MONOCYTES = {"LYZ": 8000, "S100A8": 2000, "S100A9": 2000, "TYROBP": 1200, "AIF1": 1200}
STEM_CELLS = {"CD34": 150, "SPINK2": 500, "PRSS57": 300, "CYTL1": 150, "SMIM24": 200}
KINDS = (
    *MARKERS.items(),
    ("myeloid", {**MONOCYTES, "LST1": 600, "FCER1G": 700, "SPI1": 200, "CSF3R": 100}),
    ("myeloid", {"LYZ": 8000, "MPO": 1800, "AZU1": 200, "ELANE": 400, "CTSG": 300, "MS4A3": 200}),
    ("myeloid", {**STEM_CELLS, "AIF1": 600, "MPO": 300, "FLT3": 100, "CSF3R": 100}),
    ("b", {**MARKERS["b"], "MS4A1": 50, "DNTT": 800, "VPREB1": 800, "CD34": 150}),
    ("other", {}),
)
LINEAGE_MARKERS = tuple(dict.fromkeys(name for _, markers in KINDS for name in markers))
LINEAGES = ("myeloid", "erythroid", "b", "plasma", "t_nk", "other")
# A clone of stem cells makes red cells too, and one of B cells makes plasma cells.
OFFSPRING = {"myeloid": "erythroid", "b": "plasma"}
# A clone is of one lineage from this share of its marked cells, and is judged by so many cells.
ONE_LINEAGE, CLONE_CELLS = 0.75, 300
SHARE_ROUNDS = 20


def lineage_probabilities(sample: Sample) -> np.ndarray:
    """Float32 (lineages of `MARKERS`, cells)."""
    parts = slices(len(sample), HELD_CELLS)
    log_odds = np.hstack([_log_odds(sample, list(MARKERS.values()), part) for part in parts])
    # Smaller odds, once squared, leave float32's normal range and slow every product.
    odds = ODDS * np.exp(log_odds.clip(-15, 50))
    return (odds / (1 + odds.sum(axis=0))).astype(np.float32)


def lineages_of(sample: Sample, cells: np.ndarray) -> np.ndarray:
    """(`LINEAGES`, cells) probabilities, with the kinds' shares fitted to these very cells."""
    log_odds = _log_odds(sample, [markers for _, markers in KINDS], cells)
    # Many matrices leave out the genes that no cell shows.
    assayed = set(sample.assayed.named(LINEAGE_MARKERS).symbol.tolist())
    log_odds[[bool(markers) and assayed.isdisjoint(markers) for _, markers in KINDS]] = -np.inf
    member = likelihood = np.exp(log_odds - log_odds.max(axis=0))
    for _ in range(SHARE_ROUNDS):
        member = likelihood * (member.sum(axis=1, keepdims=True) + 0.01)
        member /= member.sum(axis=0)
    return np.equal.outer(LINEAGES, [name for name, _ in KINDS]) @ member


def lineage_shares(sample: Sample, probability: np.ndarray) -> dict[str, float]:
    """Of the cells of a group, given each cell's probability (cells,) of belonging to it."""
    running = np.nan_to_num(probability).cumsum(dtype=float)
    if running[-1] < 1:
        return {}
    marks = (np.arange(CLONE_CELLS) + 0.5) * running[-1] / CLONE_CELLS
    cells, times = np.unique(running.searchsorted(marks), return_counts=True)
    shares = lineages_of(sample, cells) @ times / CLONE_CELLS
    return dict(zip(LINEAGES, shares.tolist(), strict=True))


def main_lineage(shares: Mapping[str, float]) -> str | None:
    """One of `LINEAGES` or `mixed`. None without shares."""
    if not shares:
        return None
    # In shallow cells, a minority without markers is more likely of the same lineage than not.
    marked = 1 - shares["other"]
    if marked < 0.5:
        return "other"
    shares = {name: share / marked for name, share in shares.items() if name != "other"}
    whole = {name: shares[name] + shares[offspring] for name, offspring in OFFSPRING.items()}
    named = (name for name, share in [*shares.items(), *whole.items()] if share >= ONE_LINEAGE)
    return next(named, "mixed")


def _log_odds(
    sample: Sample, kinds: Sequence[Mapping[str, int]], cells: np.ndarray | slice
) -> np.ndarray:
    """(kinds, cells) against a cell that shows only strays. A marker's counts are geometric."""
    genes = sample.assayed.named(name for markers in kinds for name in markers)
    # Reads repeat molecules, so they count as if the cell had a UMI assay's depth.
    depth = np.minimum(sample.totals[cells], 10_000)
    counts = sample.of_markers(genes.column, cells) * (depth / sample.totals[cells])
    log_odds = np.zeros((len(kinds), len(depth)))
    for row, markers in zip(log_odds, kinds, strict=True):
        own = np.isin(genes.symbol, list(markers))
        made = np.outer([markers[name] for name in genes.symbol[own]], depth / 1e6)
        fit = (counts[own] + 1) * np.log((1 + STRAY_MARKERS * made) / (1 + made))
        row += (fit - counts[own] * np.log(STRAY_MARKERS)).sum(axis=0)
    return log_odds
