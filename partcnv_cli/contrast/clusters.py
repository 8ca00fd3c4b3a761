"""Cell types for a sample that has no labels: clusters of the cell state.

Three things keep the clusters from begging the question. The state is blind to dosage, so that
cannot sort the cells. The calls play no part, so a cluster cannot invent a difference between them.
And clusters stay apart only if the bulk of their genes differ, so the few genes that are sought
cannot take a clone away from its normal cells.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse, special

from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.depth import ratios
from partcnv_cli.data.blocks import cells_per_column, row_sums
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.sample import Sample, drawn
from partcnv_cli.model.kmeans import cluster_centres, squared_distances
from partcnv_cli.model.state import FITTED_CELLS, cell_state

# The cells are cut into more pieces than there are types, and those that are alike are merged.
MAX_PIECES, CELLS_PER_PIECE = 30, 25
# A smaller piece is a few outliers, whose noise cannot be measured. They join the nearest piece.
MIN_PIECE_CELLS = 10
# The most widely seen genes, on which pieces are compared.
PROFILE_GENES = 3_000
# See `Profile.distance`. In blood, subsets of T cells lie under this, T and B or NK cells 0.35 to
# 0.5 apart, and lymphoid and myeloid cells 0.7 or more.
MAX_DISTANCE = 0.3
# Pieces were cut so as to differ, and small ones differ by more than sampling would explain.
NOISE_ALLOWANCE = 2.0
CHI2_MEDIAN = special.chdtri(1, 0.5)
MARKERS = 3


@dataclass(frozen=True)
class Profile:
    """A group of cells; arrays of shape (genes,)."""

    counts: np.ndarray
    noise: np.ndarray  # the variance of log2 counts that sampling these cells brings

    def distance(self, other: "Profile") -> float:
        """The standard deviation of log2 fold changes beyond noise, read from the median gene.

        It is negative where noise could explain more than there is.
        """
        found = ratios(self.counts, other.counts, np.ones(len(self.counts), dtype=bool))
        noise = NOISE_ALLOWANCE * (self.noise + other.noise)
        excess = np.median((found.log2_change**2 / CHI2_MEDIAN - noise)[found.measured])
        return float(np.sign(excess) * np.sqrt(abs(excess)))


def moments_of(counts: sparse.csr_array) -> np.ndarray:
    """(3, genes) sums over the cells, which add up from group to group: of y, y² and y · depth."""
    values = counts.astype(float)
    sums = values.T @ np.column_stack([np.ones(values.shape[0]), row_sums(counts)])
    values.data **= 2
    return np.array([sums[:, 0], values.sum(axis=0), sums[:, 1]])


def profile_of(moments: np.ndarray) -> Profile:
    sums, squares, with_depth = moments
    rate = sums / max(sums.sum(), 1)
    scatter = squares - 2 * rate * with_depth + rate**2 * with_depth.sum()
    return Profile(sums, (np.maximum(scatter, sums) + 1) / ((sums + 1) * np.log(2)) ** 2)


def cluster_names(
    counts: sparse.csr_array,
    genes: Genes,
    features: ComparedGenes,
    chosen: np.ndarray,
    prefix: str = "cluster",
    threads: int = 1,
) -> np.ndarray:
    """(rows,) the cluster of each row in a mask, numbered from the largest, and otherwise None."""
    rows, names = np.flatnonzero(chosen), np.full(len(chosen), None)
    names[rows] = f"{prefix}_1"
    count = min(MAX_PIECES, len(rows) // CELLS_PER_PIECE)
    if count < 2:
        return names
    seen = cells_per_column(counts, chosen, threads)
    shown = genes.take(seen[genes.column] > 0)
    state = cell_state(Sample(counts, rows, row_sums(counts)[rows], shown, genes), threads=threads)
    centres = cluster_centres(
        state[drawn(np.full(len(state), FITTED_CELLS / len(state)))], count, 0
    )
    cut = squared_distances(state, centres).argmin(axis=1)
    large = np.flatnonzero(np.bincount(cut) >= MIN_PIECE_CELLS)
    pieces = squared_distances(
        state, np.array([state[cut == piece].mean(axis=0) for piece in large])
    ).argmin(axis=1)
    widest = np.argsort(-seen[features.untouched], kind="stable")[:PROFILE_GENES]
    columns = np.flatnonzero(features.untouched)[np.sort(widest)]
    groups = _merge_alike(
        {n: moments_of(counts[rows[pieces == n]][:, columns]) for n in np.unique(pieces).tolist()}
    )
    groups.sort(key=lambda group: -np.isin(pieces, group).sum())
    for number, group in enumerate(groups, start=1):
        names[rows[np.isin(pieces, group)]] = f"{prefix}_{number}"
    return names


def markers(counts: sparse.csr_array, types: np.ndarray, features: ComparedGenes) -> dict[str, str]:
    """For each cluster, the genes that its cells show most often beyond the others' cells."""
    names, member = indicator(types)
    if len(names) < 2:
        return dict.fromkeys(names, "")
    seen, sizes = np.zeros((len(names), counts.shape[1])), member.sum(axis=1)[:, None]
    for row, cells in zip(seen, np.split(member.indices, member.indptr[1:-1]), strict=True):
        row[:] = cells_per_column(counts[cells], np.ones(len(cells), dtype=bool))
    excess = seen / sizes - (seen.sum(axis=0) - seen) / (sizes.sum() - sizes)
    best = np.argsort(-excess * features.is_gene, axis=1, kind="stable")[:, :MARKERS]
    return {name: " ".join(features.symbol[own]) for name, own in zip(names, best, strict=True)}


def indicator(labels: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The distinct labels, and (labels, cells) ones where a cell has the label."""
    numbers, names = pd.factorize(labels, sort=True)
    cells = np.flatnonzero(numbers >= 0)
    entries = np.ones(len(cells)), (numbers[cells], cells)
    return np.asarray(names), sparse.csr_array(entries, shape=(len(names), len(labels)))


def _merge_alike(moments: dict[int, np.ndarray]) -> list[tuple[int, ...]]:
    """Groups of pieces, from merging the nearest two until none are near."""

    @cache
    def profile(group: tuple[int, ...]) -> Profile:
        return profile_of(np.sum([moments[piece] for piece in group], axis=0))

    @cache
    def distance(first: tuple[int, ...], second: tuple[int, ...]) -> float:
        return profile(first).distance(profile(second))

    groups: list[tuple[int, ...]] = [(piece,) for piece in moments]
    while len(groups) > 1:
        first, second = min(combinations(groups, 2), key=lambda pair: distance(*pair))
        if distance(first, second) > MAX_DISTANCE:
            break
        groups = [group for group in groups if group not in (first, second)] + [first + second]
    return groups
