"""The cell state as regression terms: one set for expression, and one for a clone's share."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.model.kmeans import cluster_centres, squared_distances

CLUSTERS = 16
CELLS_PER_CLUSTER = 20
# Prior SDs of a clone's log odds: overall, between unlike cell types, and between libraries.
# With the second, a clone that fills one lineage and spares another is unremarkable.
OVERALL_SD, STATE_SD, LIBRARY_SD = 3.0, 4.0, 1.5
# And for each SD of a cell's likeness to a clone of an earlier sample.
LIKENESS_SD = 2.0
# Added to the kernel's eigenvalues, as close centres all but repeat each other.
JITTER = 0.02


@dataclass(frozen=True)
class DesignMap:
    """Makes the same terms for any cells of the sample."""

    libraries: int
    centre: np.ndarray  # (raw terms,)
    whitening: np.ndarray  # (raw terms, terms - 1)

    def design(self, components: np.ndarray, depth: np.ndarray, library: np.ndarray) -> np.ndarray:
        """Float32 (cells, terms): 1, then terms that are white under depth weights."""
        white = (_raw(components, depth, library, self.libraries) - self.centre) @ self.whitening
        return np.column_stack([np.ones(len(depth)), white]).astype(np.float32)


def fit_design(
    components: np.ndarray, depth: np.ndarray, library: np.ndarray, libraries: int
) -> DesignMap:
    """`components` is (cells, components), and `library` numbers each cell's from 0."""
    raw = _raw(components, depth, library, libraries)
    weight = depth / depth.sum(dtype=float)
    centre = weight @ raw
    weighted = (raw - centre) * np.sqrt(weight)[:, None]
    # Terms keep their order, the strongest first. One that the others explain is dropped.
    kept = np.abs(np.diag(np.linalg.qr(weighted, mode="r"))) > 1e-3
    kept = np.flatnonzero(kept[: len(depth) // 2])
    whitening = np.zeros((raw.shape[1], len(kept)))
    whitening[kept] = np.linalg.inv(np.linalg.qr(weighted[:, kept], mode="r"))
    return DesignMap(libraries, centre, whitening)


def state_centres(components: np.ndarray, seed: int) -> np.ndarray:
    """(clusters, components) for the fitted cells' state."""
    count = int(np.clip(len(components) // CELLS_PER_CLUSTER, 1, CLUSTERS))
    return cluster_centres(components, count, seed)


def share_features(
    components: np.ndarray, centres: np.ndarray, library: np.ndarray, likeness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Float32 (features, cells), on which a clone's log odds have N(0, 1) slopes; and clusters.

    The log odds are a Gaussian process over the state, held at the clusters' centres. Unlike a
    line, that levels off within a lineage, and leaves a small, distant population to itself.
    `likeness` is (earlier clones, cells), in standard scores.
    """
    distances = squared_distances(centres, components)
    reach = 2 * components.var(axis=0).sum() + 1e-6
    values, vectors = np.linalg.eigh(np.exp(-squared_distances(centres, centres) / reach))
    nearness = np.exp((distances.min(axis=0) - distances) / reach)
    smooth = (vectors / np.sqrt(values + JITTER)).T @ nearness
    # A cell's own noise takes it away from every centre, and must not shrink its log odds.
    smooth /= np.linalg.norm(smooth, axis=0)
    features = [
        np.full((1, len(library)), OVERALL_SD),
        STATE_SD * (smooth - smooth.mean(axis=1, keepdims=True)),
        LIBRARY_SD * (library == np.arange(library.max() + 1 if library.any() else 0)[:, None]),
        LIKENESS_SD * likeness,
    ]
    return np.ascontiguousarray(np.vstack(features, dtype=np.float32)), distances.argmin(axis=0)


def _raw(
    components: np.ndarray, depth: np.ndarray, library: np.ndarray, libraries: int
) -> np.ndarray:
    indicators = library[:, None] == np.arange(1, libraries)
    return np.column_stack([components, np.log(depth), indicators]).astype(float)
