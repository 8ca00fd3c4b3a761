"""Clusters of the cell state."""

import numpy as np


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(points, others), for two arrays with a row for each point."""
    squares = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.maximum(squares, 0)


def cluster_centres(points: np.ndarray, count: int) -> np.ndarray:
    """(count, dimensions) by k-means from a seeded start."""
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(8):
        member = squared_distances(points, centres).argmin(axis=1) == np.arange(count)[:, None]
        sizes = member.sum(axis=1, keepdims=True)
        centres = np.where(sizes, member.astype(points.dtype) @ points / sizes.clip(1), centres)
    return centres
