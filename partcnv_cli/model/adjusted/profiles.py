"""Pooled expression of normal lineages, which says what each gene's level should be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partcnv_cli.sample import Genes

# Counts per million added before the logarithm: about where a pooled profile turns to noise.
PSEUDOCOUNT = 3.0
# Genes within this distance make up a gene's neighbourhood, whose density stands in for GC content.
NEIGHBOURHOOD = 1_000_000


@dataclass(frozen=True)
class Profiles:
    gene_ids: list[str]
    per_million: np.ndarray  # (genes, lineages); NaN where the assay lacked the gene

    def logged(self, genes: Genes) -> np.ndarray:
        """(genes, lineages) for the sample's genes, NaN where they are not known."""
        row_of = {gene_id: row for row, gene_id in enumerate(self.gene_ids)}
        rows = np.array([row_of.get(gene_id, -1) for gene_id in genes.id.tolist()], dtype=int)
        return np.where(rows[:, None] < 0, np.nan, np.log(self.per_million[rows] + PSEUDOCOUNT))


def gene_covariates(
    genes: Genes, assayed: Genes, profiles: Sequence[Profiles]
) -> tuple[np.ndarray, np.ndarray]:
    """What predicts a gene's counts in normal cells, (genes, covariates), and which are profiled.

    Length and gene density carry much of the difference between platforms.
    """
    logged = np.hstack([np.empty((len(genes), 0)), *(each.logged(genes) for each in profiles)])
    seen = ~np.isnan(logged)
    profiled = seen.any(axis=1)
    level = np.nansum(logged, axis=1) / np.maximum(seen.sum(axis=1), 1)
    level[~profiled] = np.log(PSEUDOCOUNT)
    contrasts = np.where(seen, logged - level[:, None], 0)
    length = np.log(np.maximum(genes.end - genes.start, 1_000))
    density = np.zeros(len(genes))
    for chromosome in np.unique(genes.chromosome):
        here = genes.chromosome == chromosome
        starts = np.sort(assayed.start[assayed.chromosome == chromosome])
        ends = np.searchsorted(starts, genes.start[here] + np.array([[-1], [1]]) * NEIGHBOURHOOD)
        density[here] = np.log(ends[1] - ends[0] + 1)
    level -= level.mean()
    length -= length.mean()
    shapes = [level, level**2, level**3, length, length**2, length * level, density]
    return np.column_stack([*shapes, contrasts]), profiled
