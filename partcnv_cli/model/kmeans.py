"""Clusters of cells by their state."""

import numpy as np


def clusters(state: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """(cells,) the number of each cell's cluster."""
    return squared_distances(state, cluster_centres(state, count, seed)).argmin(axis=1)


def cluster_centres(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(count, dimensions) by k-means++, whose start gives a small, distant group its centre."""
    rng = np.random.default_rng(seed)
    points = points[np.argsort((points**2).sum(axis=1))]
    centres = points[[len(points) // 2]]
    for _ in range(count - 1):
        gaps = squared_distances(points, centres).min(axis=1).astype(float) + 1e-9
        tried = points[rng.choice(len(points), 8, p=gaps / gaps.sum())]
        left = np.minimum(squared_distances(points, tried), gaps[:, None]).sum(axis=0)
        centres = np.vstack([centres, tried[left.argmin()]])
    for _ in range(8):
        member = squared_distances(points, centres).argmin(axis=1) == np.arange(count)[:, None]
        sizes = member.sum(axis=1, keepdims=True)
        centres = np.where(sizes, member.astype(points.dtype) @ points / sizes.clip(1), centres)
    return centres


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(points, others), for two arrays with a row for each point."""
    squares = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.maximum(squares, 0)
