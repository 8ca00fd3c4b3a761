"""Cell types for a sample that has no labels: clusters of the cell state.

Three things keep the clusters from begging the question. The state is blind to dosage, so that
cannot sort the cells. The calls play no part, so a cluster cannot invent a difference between them.
And clusters stay apart only if the bulk of their genes differ, so the few genes that are sought
cannot take a clone away from its normal cells.
"""

from functools import cache
from itertools import combinations

import numpy as np
from scipy import sparse, special

from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.depth import ratios
from partcnv_cli.contrast.groups import rows_by_type
from partcnv_cli.data.blocks import blocks_of, cells_per_column, row_sums
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.on_disk import SparseCounts, rows_of
from partcnv_cli.data.sample import Sample, drawn
from partcnv_cli.model.kmeans import cluster_centres, squared_distances
from partcnv_cli.model.state import FITTED_CELLS, cell_state

# The cells are cut into more pieces than there are types, and those that are alike are merged.
MAX_PIECES, CELLS_PER_PIECE = 30, 25
# A smaller piece is a few outliers, whose noise cannot be measured. They join the nearest piece.
MIN_PIECE_CELLS = 10
# The most widely seen genes, on which pieces are compared.
PROFILE_GENES = 3_000
# The standard deviation of log2 fold changes up to which pieces are alike. In blood, subsets of T
# cells lie under it, T and B or NK cells 0.35 to 0.5 apart, and lymphoid and myeloid 0.7 or more.
MAX_DISTANCE = 0.3
# Pieces were cut so as to differ, and small ones differ by more than sampling would explain.
NOISE_ALLOWANCE = 2.0
CHI2_MEDIAN = special.chdtri(1, 0.5)
NAMED_MARKERS = 3


def find_clusters(
    counts: SparseCounts,
    genes: Genes,
    features: ComparedGenes,
    chosen: np.ndarray,
    prefix: str = "cluster",
    threads: int = 1,
) -> tuple[np.ndarray, dict[str, str]]:
    """The cluster of each row in a mask, numbered from the largest, or None; and their markers."""
    rows, names = np.flatnonzero(chosen), np.full(len(chosen), None)
    groups = [rows]
    if (count := min(MAX_PIECES, len(rows) // CELLS_PER_PIECE)) > 1:
        seen = cells_per_column(counts, chosen, threads)
        shown = genes.take(seen[genes.column] > 0)
        sample = Sample(counts, rows, row_sums(counts)[rows], shown, genes)
        pieces = [rows[some] for some in _pieces(cell_state(sample, threads=threads), count)]
        widest = np.argsort(-seen[features.untouched], kind="stable")[:PROFILE_GENES]
        columns = np.flatnonzero(features.untouched)[np.sort(widest)]
        blocks = (blocks_of(rows_of(counts, piece)) for piece in pieces)
        alike = _merge_alike([np.sum([_moments(b[:, columns]) for b in own], 0) for own in blocks])
        groups = [np.concatenate([pieces[number] for number in group]) for group in alike]
    for number, group in enumerate(sorted(groups, key=len, reverse=True), start=1):
        names[group] = f"{prefix}_{number}"
    return names, _markers(counts, rows_by_type(names), features)


def _pieces(state: np.ndarray, count: int) -> list[np.ndarray]:
    """The cells of each, by k-means."""
    fitted = state[drawn(np.full(len(state), FITTED_CELLS / len(state)))]
    cut = squared_distances(state, cluster_centres(fitted, count, 0)).argmin(axis=1)
    large = np.flatnonzero(np.bincount(cut) >= MIN_PIECE_CELLS)
    centres = np.array([state[cut == piece].mean(axis=0) for piece in large])
    return list(rows_by_type(squared_distances(state, centres).argmin(axis=1)).values())


def _moments(counts: sparse.csr_array) -> np.ndarray:
    """(3, genes) sums over the cells, which add up from group to group: of y, y² and y · depth."""
    values = counts.astype(float)
    sums = values.T @ np.column_stack([np.ones(values.shape[0]), row_sums(counts)])
    values.data **= 2
    return np.array([sums[:, 0], values.sum(axis=0), sums[:, 1]])


def _merge_alike(moments: list[np.ndarray]) -> list[tuple[int, ...]]:
    """Groups of pieces, from merging the nearest two until none are near."""

    @cache
    def profile(group: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """(genes,) the counts, and the variance of their log2 that sampling the cells brings."""
        sums, squares, with_depth = np.sum([moments[piece] for piece in group], axis=0)
        rate = sums / max(sums.sum(), 1)
        scatter = squares - 2 * rate * with_depth + rate**2 * with_depth.sum()
        return sums, (np.maximum(scatter, sums) + 1) / ((sums + 1) * np.log(2)) ** 2

    @cache
    def excess(pair: tuple[tuple[int, ...], ...]) -> float:
        """The variance of the log2 fold changes beyond noise, read from the median gene."""
        (first, second), noise = zip(*map(profile, pair), strict=True)
        found = ratios(first, second, np.ones(len(first), dtype=bool))
        beyond = found.log2_change**2 / CHI2_MEDIAN - NOISE_ALLOWANCE * sum(noise)
        return np.median(beyond[found.measured])

    groups: list[tuple[int, ...]] = [(piece,) for piece in range(len(moments))]
    while len(groups) > 1:
        pair = min(combinations(groups, 2), key=excess)
        if excess(pair) > MAX_DISTANCE**2:
            break
        groups = [group for group in groups if group not in pair] + [pair[0] + pair[1]]
    return groups


def _markers(
    counts: SparseCounts, clusters: dict[str, np.ndarray], features: ComparedGenes
) -> dict[str, str]:
    """For each cluster, the genes that its cells show most often beyond the others' cells."""
    if len(clusters) < 2:
        return dict.fromkeys(clusters, "")
    blocks = (rows_of(counts, rows) for rows in clusters.values())
    seen = np.array([cells_per_column(block, np.ones(block.shape[0], bool)) for block in blocks])
    sizes = np.array([[len(rows)] for rows in clusters.values()])
    excess = seen / sizes - (seen.sum(axis=0) - seen) / (sizes.sum() - sizes)
    best = np.argsort(-excess * features.is_gene, axis=1, kind="stable")[:, :NAMED_MARKERS]
    return dict(zip(clusters, map(" ".join, features.symbol[best]), strict=True))
