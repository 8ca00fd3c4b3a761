"""Laplace's approximation at a mixture's optimum: the price of its slopes, and their errors."""

from functools import partial, reduce

import numpy as np

from partcnv_cli.data.blocks import slices
from partcnv_cli.data.sample import CELLS_AT_ONCE
from partcnv_cli.model.mixture.mixture import Mixture, Parameters, Posterior, Scores


def occam_factor(mixture: Mixture, at: Parameters, found: Posterior) -> float:
    """What Laplace's approximation charges for the slopes that the fit was free to choose.

    A class is as likely as not to be spread evenly over the cells of one of those before it, and so
    to differ from that one in its first slope alone.
    """
    (others, features), prior = at.slopes.shape, _slope_precision(mixture)
    curvature = prior + mixture.cells.score_gram((found.classes - found.prior)[1:])
    covariance = np.linalg.inv(curvature).reshape(others, features, others, features)
    covariance = np.pad(covariance[:, 1:, :, 1:].swapaxes(1, 2), [(1, 0), (1, 0), (0, 0), (0, 0)])
    own, mate = np.tril_indices(others + 1, -1)
    spread = covariance[own, own] + covariance[mate, mate]
    spread -= covariance[own, mate] + covariance[mate, own]
    slopes = np.pad(at.slopes[:, 1:], [(1, 0), (0, 0)])
    apart = slopes[own] - slopes[mate]
    # Savage and Dickey's ratio: those differences' posterior density at 0, over their prior's.
    distance = np.vecdot(apart, np.linalg.solve(spread, apart[..., None])[..., 0])
    ratios = np.exp(-(np.linalg.slogdet(spread)[1] + distance) / 2)
    even = np.log((1 + np.bincount(own, ratios / own)[1:]) / 2).sum()
    return float((np.linalg.slogdet(curvature)[1] - np.linalg.slogdet(prior)[1]) / 2 - even)


def information(mixture: Mixture, at: Parameters) -> np.ndarray:
    """(parameters, parameters): the posterior's curvature, from the cells' scores."""
    total = reduce(np.add, mixture.in_blocks(at, partial(_score_products, mixture)))
    first, slopes = 0, _slope_precision(mixture)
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


def _slope_precision(mixture: Mixture) -> np.ndarray:
    """Of their prior, in which any two classes' slopes differ by an SD of 1."""
    classes = len(mixture.log_ratios)
    return np.kron(2 * np.eye(classes - 1) - 2 / classes, np.eye(len(mixture.cells.features)))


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
