"""Two groups of cells, gene by gene."""

import numpy as np
import pandas as pd

from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.depth import ratios, thinned
from partcnv_cli.contrast.hurdle import hurdle_test
from partcnv_cli.data.blocks import blocks_of, column_sums, row_sums, with_values
from partcnv_cli.data.on_disk import SparseCounts
from partcnv_cli.results.contrast_names import FALSE_DISCOVERY_RATE

# A gene is tested when this many cells show it, and this share of the smaller group's number. The
# cells of both groups count alike, so the filter cannot favour a difference.
MIN_DETECTED_CELLS = 10
MIN_DETECTED_SHARE = 0.05


def compare(clone: SparseCounts, normal: SparseCounts, features: ComparedGenes) -> pd.DataFrame:
    """From each group's counts, (cells, features), a table indexed by feature, best first."""
    sizes = clone.shape[0], normal.shape[0]
    first, second = map(column_sums, (clone, normal))
    found = ratios(first, second, features.untouched)
    # Within a type, depth goes with biology, so a covariate alone would set a deep cell of one
    # group against a different kind of cell in the other. The deeper group is thinned instead.
    deeper = found.scale * sizes[1] / sizes[0]
    groups = thinned(clone, 1 / deeper), thinned(normal, deeper)

    seen, totals, detected = zip(
        *(_tally(group, features.untouched) for group in groups), strict=True
    )
    least = max(MIN_DETECTED_CELLS, MIN_DETECTED_SHARE * min(sizes))
    tested = np.flatnonzero(features.is_gene & (seen[0] + seen[1] >= least))
    depth = np.concatenate([total / total.mean() for total in totals])
    blocks = (block for group in groups for block in blocks_of(group))
    in_clone = np.repeat([True, False], sizes)
    test = hurdle_test(blocks, tested, depth, np.concatenate(detected), in_clone)
    columns = {"log2_fold_change": found.log2_change, "in_aberration": features.in_aberration}
    columns |= {"detected_clone": seen[0] / sizes[0], "detected_normal": seen[1] / sizes[1]}
    return ranked(pd.DataFrame(columns).iloc[tested].assign(p_value=test.p_value))


def _tally(
    counts: SparseCounts, untouched: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that show each feature; and each cell's depth and detection rate."""
    seen, totals, detected = np.zeros(counts.shape[1], dtype=int), [], []
    for block in blocks_of(counts):
        seen += np.bincount(block.indices, minlength=len(seen))
        totals.append(row_sums(block, untouched))
        detected.append(with_values(block, np.ones(block.nnz)) @ untouched)
    return seen, np.concatenate(totals).clip(1), np.concatenate(detected) / untouched.sum()


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The table of a test, best first, with Benjamini and Hochberg's correction.

    The aberrations' genes differ by construction, and would loosen the threshold for the rest, so
    the two are corrected apart.
    """
    families = table.groupby("in_aberration")["p_value"]
    adjusted = families.transform(lambda p_values: false_discovery_rates(p_values.to_numpy()))
    return table.assign(p_adjusted=adjusted).sort_values("p_value", kind="stable")


def false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """As `scipy.stats.false_discovery_control`, whose import takes half as long as a contrast."""
    order = np.argsort(-p_values)
    scaled = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(scaled)[order.argsort()]


def up_and_down(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The features outside the aberrations that went up in the clone, and those that went down."""
    changed = table[~table["in_aberration"] & (table["p_adjusted"] < FALSE_DISCOVERY_RATE)]
    up = changed["log2_fold_change"].to_numpy() > 0
    return {"up": changed.index.to_numpy()[up], "down": changed.index.to_numpy()[~up]}
