"""The final probabilities of the classes, and the share of cells in any set of them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from partcnv_cli.model.mixture.laplace import information, share_gradient
from partcnv_cli.model.mixture.mixture import Pseudocounts
from partcnv_cli.model.mixture.tree_fit import Clones

# Added to a share's SD, as a share of sqrt(f(1 - f)), for what the model leaves out.
MISFIT_SD = 0.035
# Draws of the parameters that a cell's probabilities are averaged over.
DRAWS = 24


@dataclass(frozen=True)
class Shares:
    member: np.ndarray  # (classes, cells)
    without_prior: np.ndarray  # (classes,) shares with the metaphases ignored
    covariance: np.ndarray  # (classes, classes) of the shares, from the parameters' errors

    def probability(self, classes: np.ndarray) -> np.ndarray:
        """(cells,) of being in any of the classes of a mask."""
        return np.minimum(self.member[classes].sum(axis=0, dtype=float), 1)

    def interval(self, classes: np.ndarray) -> tuple[float, float]:
        """95%, for the share of these very cells."""
        probability = self.probability(classes)
        share, cells = probability.mean(), len(probability)
        variance = max(classes @ self.covariance @ classes, 0)
        variance += (probability * (1 - probability)).mean() / cells
        # A rare clone's misfit is in proportion to it.
        misfit = MISFIT_SD**2 * share * (1 - share) * min(1, 20 * share)
        margin = 1.96 * np.sqrt(variance + misfit) + 1 / cells
        return float(max(share - margin, 0)), float(min(share + margin, 1))


def final_shares(clones: Clones, metaphases: Pseudocounts | None) -> Shares:
    """Averaged over the parameters' errors, which Laplace's approximation gives."""
    optimum, flat = clones.optimum, clones.classes.member.mean(axis=1, dtype=float)
    if len(flat) == 1:
        return Shares(clones.classes.member, flat, np.zeros((1, 1)))
    if metaphases is not None:
        optimum = optimum.with_pseudocounts(metaphases)
    mixture, at = optimum.mixture, optimum.parameters
    curvature, gradient = information(mixture, at), share_gradient(mixture, at)
    noise = np.random.default_rng(0).standard_normal((DRAWS // 2, len(curvature)))
    pulls = np.vstack([noise @ np.linalg.cholesky(curvature).T, gradient])
    errors, moved = np.split(np.linalg.solve(curvature, pulls.T).T, [len(noise)])
    draws = (mixture.unpack(each) for each in at.packed + np.vstack([errors, -errors]))
    member = reduce(np.add, (mixture.posterior(each).classes for each in draws)) / np.float32(DRAWS)
    # The averaging moves a share a little, with the metaphases or without.
    flat += (member - optimum.classes.member).mean(axis=1)
    return Shares(member, flat.clip(0, 1), gradient @ moved.T)
