"""What the mixture knows of each cell beside its counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from partcnv_cli.data.blocks import Done, in_threads, slices
from partcnv_cli.data.sample import HELD_CELLS

# The region effects' curvature is smooth in the cells, so this many give it.
CURVATURE_CELLS = 400

Owner = TypeVar("Owner", bound=Any)


@dataclass(frozen=True)
class Cells:
    design: np.ndarray  # (terms, cells)
    projection: np.ndarray  # (cells, terms): regresses values on the design
    features: np.ndarray  # (features, cells) for the clones' log odds
    log_eligible: np.ndarray  # (cells,) added to those: far under 0 for a declared normal
    lineages: np.ndarray  # (lineages, cells) probabilities
    cluster: np.ndarray  # (cells,)
    threads: int = 1

    @cached_property
    def blocks(self) -> list[slice]:
        """Of the cells whose scores are held at a time."""
        return slices(len(self.cluster), HELD_CELLS + HELD_CELLS // 10)

    def in_blocks(self, work: Callable[[slice], Done]) -> Iterator[Done]:
        return in_threads(work, self.blocks, min(self.threads, len(self.blocks)))

    @property
    def in_cluster(self) -> np.ndarray:
        """Float32 (clusters, cells)."""
        return self._summands[len(self.features) :]

    @cached_property
    def known_normal(self) -> np.ndarray:
        """The numbers of the cells that were declared normal."""
        return np.flatnonzero(self.log_eligible < np.log(0.01))

    def takes_in_all(self, probability: np.ndarray) -> bool:
        """Whether a group (cells,) holds nearly all cells, and nearly all known normal ones too."""
        known = self.known_normal
        return bool(len(known) and min(probability[known].mean(), probability.mean()) > 0.9)

    @cached_property
    def some_design(self) -> tuple[int, np.ndarray, np.ndarray]:
        """A stride, and for the cells that it picks, their design and its outer products."""
        stride = max(round(self.design.shape[1] / CURVATURE_CELLS), 1)
        some = self.design[:, ::stride].T.copy()
        return stride, some, (some[:, :, None] * some[:, None]).reshape(len(some), -1)

    def score_gram(self, residuals: np.ndarray) -> np.ndarray:
        """Of the products of residuals (rows, cells) and features: (rows * features,) each way."""

        def gram(part: slice) -> np.ndarray:
            scores = residuals[:, None, part] * self.features[:, part]
            scores = scores.reshape(-1, scores.shape[-1])
            return (scores @ scores.T).astype(float)

        return reduce(np.add, self.in_blocks(gram))

    def feature_sums(self, weights: np.ndarray, part: slice) -> np.ndarray:
        """What `rough_feature_gram` needs of some cells' weights (rows, those cells)."""
        return by_rows(weights, self._summands[:, part])

    def rough_feature_gram(self, sums: np.ndarray) -> np.ndarray:
        """Exact on its diagonal, and elsewhere as if weights were even within each cluster."""
        features = len(self.features)
        gram = (sums[:, features:] @ self._cluster_grams).reshape(-1, features, features)
        scale = np.sqrt(sums[:, :features] / (np.diagonal(gram, 0, 1, 2) + 1e-12))
        return gram * scale[..., None] * scale[:, None]

    @cached_property
    def _summands(self) -> np.ndarray:
        in_cluster = self.cluster == np.unique(self.cluster)[:, None]
        return np.vstack([self.features**2, in_cluster], dtype=np.float32)

    @cached_property
    def _cluster_grams(self) -> np.ndarray:
        parts = (self.features[:, inside > 0].astype(float) for inside in self.in_cluster)
        return np.array([(part @ part.T).ravel() / part.shape[1] for part in parts])


def by_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`. For a few long rows, BLAS is quicker with one at a time."""
    return np.matmul(right, left[..., None])[..., 0] if len(left) < 6 else left @ right.T


def taken(owner: Owner, rows: np.ndarray, *names: str) -> Owner:
    """A dataclass whose named arrays (..., cells) keep some cells alone."""
    return replace(owner, **{name: getattr(owner, name).take(rows, axis=-1) for name in names})
