"""Batched linear algebra, and a faster EM."""

from collections.abc import Callable

import numpy as np

# Takes parameters (fits, size) to their next values, and gives the objective (fits,) at the old.
Step = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
MAX_STRIDE = 16.0


class Gram:
    """`design.T @ diag(weights) @ design` for many rows of weights in one matrix product."""

    def __init__(self, design: np.ndarray) -> None:
        terms = design.shape[1]
        rows, columns = np.triu_indices(terms)
        self._products = design[:, rows] * design[:, columns]
        self._unpack = np.empty((terms, terms), dtype=np.intp)
        self._unpack[rows, columns] = self._unpack[columns, rows] = np.arange(len(rows))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        return (weights @ self._products)[:, self._unpack]


def solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def expit(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(values, -15, 15)))


def maximise(
    step: Step, start: np.ndarray, *, rounds: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Run independent EMs side by side, sped up by SQUAREM (Varadhan and Roland, 2008).

    Returns the best parameters and their objective.
    """
    point = start
    following, objective = step(point)
    limit = np.full(len(start), 4.0)
    for _ in range(rounds):
        second, plain = step(following)
        move = following - point
        bend = second - following - move
        ratio = np.sqrt((move**2).sum(axis=1) / ((bend**2).sum(axis=1) + 1e-20))
        stride = np.clip(ratio, 1, limit)[:, None]
        leap = point + 2 * stride * move + stride**2 * bend
        after_leap, leapt = step(leap)
        good = leapt >= plain
        limit = np.where(good, np.minimum(limit * 2, MAX_STRIDE), np.maximum(limit / 4, 1))
        reached = np.where(good, leapt, plain)
        rise = reached - objective
        # The M step is one Newton step, which can overshoot: such a fit steps back halfway.
        fell = ~(rise >= 0)[:, None]
        point, following = (
            np.where(fell, point, np.where(good[:, None], leap, following)),
            np.where(fell, point + move / 2, np.where(good[:, None], after_leap, second)),
        )
        objective = np.fmax(objective, reached)
        if (np.abs(rise) < tolerance).all():
            break
    return point, objective


def logit(share: np.ndarray | float) -> np.ndarray:
    share = np.clip(share, 1e-6, 1 - 1e-6)
    return np.log(share / (1 - share))
