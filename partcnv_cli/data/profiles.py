"""Pooled expression of normal lineages."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.genes import Genes

# Counts per million added before the logarithm: about where a pooled profile turns to noise.
PSEUDO_CPM = 3.0


@dataclass(frozen=True)
class Profiles:
    gene_ids: list[str]
    per_million: np.ndarray  # (genes, lineages); NaN where the assay lacked the gene

    def logged(self, genes: Genes) -> np.ndarray:
        """(genes, lineages) for the sample's genes, NaN where they are not known."""
        row_of = {gene_id: row for row, gene_id in enumerate(self.gene_ids)}
        rows = np.array([row_of.get(gene_id, -1) for gene_id in genes.id.tolist()], dtype=int)
        return np.where(rows[:, None] < 0, np.nan, np.log(self.per_million[rows] + PSEUDO_CPM))


@dataclass(frozen=True)
class Fingerprint:
    """Checksums of single cells, by which they are known again."""

    counts: frozenset[int]
    barcodes: frozenset[int]


@dataclass(frozen=True)
class SamplePools:
    """What one sample gives to its cohort's profiles."""

    profiles: Profiles  # as if no cell had a gain or loss; NaN where that is not known
    lineages: tuple[str, ...]  # the names of its columns
    fingerprints: tuple[Fingerprint, ...]  # of this sample, and then of the patient's earlier ones


@dataclass(frozen=True)
class CohortProfiles:
    """Each patient is in one numbered group, which can be left out."""

    profiles: Profiles
    columns: tuple[tuple[int, str], ...]  # the group and the lineage of each
    fingerprints: tuple[tuple[int, Fingerprint], ...]  # of each sample, with its group
