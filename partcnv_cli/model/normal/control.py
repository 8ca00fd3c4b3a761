"""Turn a control sample of normal cells into profiles."""

import numpy as np

from partcnv_cli.data.profiles import Profiles
from partcnv_cli.data.sample import Sample
from partcnv_cli.model.kmeans import clusters
from partcnv_cli.model.state import fit_state, subsample

CONTROL_CLUSTERS = 8
CELLS_PER_LINEAGE = 100


def pool_control(control: Sample, seed: int = 0) -> Profiles:
    """One profile for each cluster of the control's cells."""
    cells, genes = subsample(control, seed), control.genes
    counts = control.by_gene(genes.column, cells)
    state = fit_state(counts, genes, seed)
    count = int(np.clip(len(cells) // CELLS_PER_LINEAGE, 1, CONTROL_CLUSTERS))
    cluster = clusters(state.components(counts, state.depth(counts)), count, seed)
    pooled = counts @ (cluster[:, None] == np.unique(cluster)).astype(np.float32)
    totals = pooled[genes.tracks_dosage].sum(axis=0, dtype=float)
    return Profiles(genes.id.tolist(), 1e6 * pooled / np.maximum(totals, 1))
