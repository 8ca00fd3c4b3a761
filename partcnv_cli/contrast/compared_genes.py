"""The genes that can be compared, and where each stands to the gains and losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.counts.locate import locate
from partcnv_cli.data.blocks import cells_per_column
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.gene_table import NO_ROW


@dataclass(frozen=True)
class ComparedGenes:
    """Parallel arrays over the columns of the matrix."""

    symbol: np.ndarray  # the matrix's, or the gene table's where the matrix has only IDs
    id: np.ndarray
    current_symbol: np.ndarray  # the gene table's, where it knows the gene
    chromosome: np.ndarray  # None where it does not
    # The gene table's ID, by which matrices are joined. Only one column of a nuclear gene has it.
    key: np.ndarray
    is_gene: np.ndarray  # false for spike-ins and tallies of unassigned reads
    in_aberration: np.ndarray
    untouched: np.ndarray  # autosomal and outside the aberrations, so fit to set the depth

    def take(self, chosen: np.ndarray) -> "ComparedGenes":
        return ComparedGenes(**{name: values[chosen] for name, values in vars(self).items()})

    def columns_of(self, keys: np.ndarray) -> np.ndarray:
        """The column of each key, or -1."""
        keyed = np.flatnonzero(pd.notna(self.key))
        return np.append(keyed, -1)[pd.Index(self.key[keyed]).get_indexer(pd.Index(keys))]

    def joined(self, other: "ComparedGenes") -> "ComparedGenes":
        """These, and then the other's genes that they lack."""
        new = vars(other.take(pd.notna(other.key) & (self.columns_of(other.key) < 0)))
        return ComparedGenes(*(np.append(old, new[name]) for name, old in vars(self).items()))


def describe_features(
    matrix: CountMatrix, regions: Sequence[Region], gtf: Path | None
) -> tuple[ComparedGenes, Genes]:
    """Also the nuclear genes in genome order, as the model takes them."""
    located = locate(matrix, gtf)
    placed = np.flatnonzero(located.rows != NO_ROW)
    genes = located.table.genes(located.rows[placed], placed)
    nuclear = located.genes(cells_per_column(matrix.counts, np.ones(len(matrix.barcodes), bool)))
    in_all = matrix.in_all_parts
    nuclear = nuclear.take(in_all[nuclear.column])

    def spread(values: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
        elsewhere[placed] = values
        return elsewhere

    inside = np.zeros(len(genes), dtype=bool)
    for region in regions:
        inside |= genes.inside(region)
        # These make no calls, but they are lost or gained with either sex chromosome.
        inside |= genes.pseudoautosomal & (region.chromosome not in AUTOSOMES)
    columns = len(matrix.symbols)
    current = spread(genes.symbol, matrix.symbols.astype(object))
    by_id = np.strings.startswith(matrix.symbols.astype(str), "ENSG")
    key = np.full(columns, None)
    key[nuclear.column] = nuclear.id
    features = ComparedGenes(
        symbol=np.where(by_id, current, matrix.symbols),
        id=matrix.gene_ids.astype(object),
        current_symbol=current,
        chromosome=spread(genes.chromosome, np.full(columns, None)),
        key=key,
        is_gene=~located.technical & in_all,
        in_aberration=spread(inside, np.zeros(columns, dtype=bool)),
        untouched=spread(np.isin(genes.chromosome, AUTOSOMES) & ~inside, np.zeros(columns, bool))
        & in_all,
    )
    return features, nuclear
