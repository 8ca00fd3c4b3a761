"""Laplace's approximation at a mixture's optimum: the price of its slopes, and their errors."""

from functools import partial, reduce

import numpy as np

from partcnv_cli.data.blocks import slices
from partcnv_cli.data.sample import CELLS_AT_ONCE
from partcnv_cli.model.mixture.mixture import Mixture, Parameters, Posterior, Scores


def occam_factor(mixture: Mixture, at: Parameters, found: Posterior) -> float:
    """What Laplace's approximation charges for the slopes that the fit was free to choose.

    A class is as likely as not to have one share in all cells, and so only its first slope.
    """
    curvature = mixture.cells.feature_gram((found.classes - found.prior)[1:] ** 2)
    curvature = curvature + np.eye(len(mixture.cells.features))
    # Savage and Dickey's ratio: the other slopes' posterior density at 0, over their prior's.
    others, rest = np.linalg.inv(np.linalg.inv(curvature)[:, 1:, 1:]), at.slopes[:, 1:]
    even = (np.linalg.slogdet(others)[1] - np.einsum("ki,kij,kj->k", rest, others, rest)) / 2
    return float((np.linalg.slogdet(curvature)[1] / 2 - np.logaddexp(0, even) + np.log(2)).sum())


def information(mixture: Mixture, at: Parameters) -> np.ndarray:
    """(parameters, parameters): the posterior's curvature, from the cells' scores."""
    total = reduce(np.add, mixture.in_blocks(at, partial(_score_products, mixture)))
    classes = len(mixture.log_ratios)
    slopes = np.kron(2 * np.eye(classes - 1) - 2 / classes, np.eye(len(mixture.cells.features)))
    first = 0
    for block in (*mixture.precision, np.diag(mixture.response_precision.ravel()), slopes):
        own = slice(first, first := first + len(block))
        total[own, own] += block
    return total


def share_gradient(mixture: Mixture, at: Parameters) -> np.ndarray:
    """(classes, parameters) of each class's mean probability."""
    nudge, classes = 0.02, len(mixture.log_ratios)
    gradients = [
        reduce(np.add, mixture.in_blocks(at, mixture.gradient, tilt))
        for tilt in nudge * np.eye(classes + 1, classes, dtype=np.float32)
    ]
    return (np.array(gradients[:-1]) - gradients[-1]) / (nudge * mixture.cells.design.shape[1])


def _score_products(mixture: Mixture, found: Scores) -> np.ndarray:
    """(parameters, parameters) from each cell's gradient of the log likelihood."""
    design, features = mixture.cells.design[:, found.cells], mixture.cells.features[:, found.cells]

    def products(part: slice) -> np.ndarray:
        score, residual = found.score[:, part], found.classes[1:, part] - found.prior[1:, part]
        effects = (mixture.in_segment @ score)[:, None] * design[:, part]
        slopes = residual[:, None] * features[:, part]
        scores = np.vstack([*effects, *(mixture.by_ratio @ score), *slopes])
        return (scores @ scores.T).astype(float)

    return reduce(np.add, map(products, slices(design.shape[1], CELLS_AT_ONCE * 4)))
