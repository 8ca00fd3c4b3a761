"""The share of a cell's counts that comes from other cells."""

import numpy as np

from partcnv_cli.data.dosage import AMBIENT

# A few genes must agree, so that no one of them sets the bound by chance.
AGREEING_GENES = 10
# With no cell types to compare, the bound says nothing.
MAX_AMBIENT = 0.4


def ambient_bound(counts: np.ndarray, cluster: np.ndarray) -> float:
    """From counts (genes, cells): what is left of cell types' markers in the other types."""
    pooled = counts @ (cluster[:, None] == np.unique(cluster)).astype(np.float32)
    even = np.outer(pooled.sum(axis=1), pooled.sum(axis=0) / pooled.sum()) + 1e-6
    bounds = ((pooled + 2 * np.sqrt(pooled) + 3) / even).min(axis=1)
    return float(np.clip(np.sort(bounds)[:AGREEING_GENES][-1], AMBIENT, MAX_AMBIENT))
