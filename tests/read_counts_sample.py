"""Read counts drawn from SC2P's own model."""

import numpy as np


def draw_reads(cells=30, genes=800, seed=0):
    """Counts, true phases and true log2 bias, each (cells, genes)."""
    rng = np.random.default_rng(seed)
    means = rng.normal(8, 1.7, genes)
    bias = rng.normal(0, 0.7, (cells, 1)) + rng.normal(0, 0.2, (cells, 1)) * (means - 8)
    active = rng.random((cells, genes)) < rng.uniform(0.15, 0.7, genes)
    expressed = rng.poisson(2 ** (rng.normal(means, 1, active.shape) + bias))
    background = rng.poisson(1.5, active.shape) * (rng.random(active.shape) < 0.15)
    return np.where(active, expressed, background), active, bias
