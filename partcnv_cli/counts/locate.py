"""Placing a matrix's features on the genome, and refusing a matrix that cannot show dosage."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from partcnv_cli.data.genes import Genes
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.errors import InputError
from partcnv_cli.genome.gene_table import MITOCHONDRION, NO_ROW, GeneTable, shipped_genes
from partcnv_cli.genome.gtf import read_gtf

# Seurat and Scanpy keep 2,000 or 3,000 variable genes, and some people 5,000. A whole
# transcriptome has over 10,000, even after unexpressed genes are dropped.
PANEL_GENES = 3_000
SUSPECT_GENES = 6_000
# Expressed evenly in all cells, so a choice of variable genes leaves most of them out.
HOUSEKEEPING = (
    *("C1orf43", "CHMP2A", "EMC7", "GPI", "PSMB2", "PSMB4", "RAB7A", "REEP5", "SNRPD3", "VCP"),
    *("VPS29", "EIF3K", "SRP14", "UBE2D3", "HNRNPK", "COX4I1", "OAZ1", "SUMO2", "BTF3", "EIF1"),
)
# Ensembl's mouse IDs, the capitalisation of mouse symbols, and RIKEN clones in any case.
MOUSE = re.compile(r"ENSMUSG\d|^(mm10|mm39|GRCm3\d)[-_]|^[A-Z][a-z]{2}[a-z\d]*$")
RIKEN = re.compile(r"\d{2}RIK$", re.IGNORECASE)
FOREIGN_ID = re.compile(r"ENS[A-Z]{3,4}G\d{11}")
# Spike-ins, and the tallies of unassigned reads that HTSeq and STAR list among the genes.
NOT_GENE = re.compile(
    r"ERCC[-.]\d{5}|N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
)


@dataclass(frozen=True)
class Located:
    table: GeneTable
    rows: np.ndarray  # (features,) in the table, or NO_ROW
    mitochondrial: np.ndarray  # (features,) bool
    technical: np.ndarray  # (features,) bool: not the cell's own RNA

    @property
    def placed(self) -> np.ndarray:
        return (self.rows != NO_ROW) | self.mitochondrial

    def named(self, symbols: Collection[str]) -> np.ndarray:
        """(features,) bool: those that the table gives one of these symbols."""
        wanted = np.fromiter(map(set(symbols).__contains__, self.table.symbol), dtype=bool)
        return (self.rows != NO_ROW) & wanted[self.rows]

    def genes(self, seen: np.ndarray) -> Genes:
        """The nuclear genes in genome order, given the cells that show each feature.

        Where several features are one gene, as with a repeated symbol, the most seen stands for it.
        """
        columns = np.flatnonzero((self.rows != NO_ROW) & ~self.mitochondrial)
        columns = columns[np.lexsort((-seen[columns], self.rows[columns]))]
        columns = columns[np.diff(self.rows[columns], prepend=NO_ROW) > 0]
        return self.table.genes(self.rows[columns], columns)


def locate(matrix: CountMatrix, gtf: Path | None) -> Located:
    shipped = shipped_genes()
    known = shipped.match(matrix.gene_ids, matrix.symbols)
    technical = known == NO_ROW
    technical[technical] = are_technical(matrix.gene_ids[technical])
    located = Located(shipped, known, _mitochondrial(shipped, known), technical)
    if gtf is None:
        _check_genes(matrix, known, known != NO_ROW)
        return located

    table = read_gtf(gtf)
    rows = table.match(matrix.gene_ids, matrix.symbols)
    # The shipped table knows the earlier names that a GTF lacks.
    renamed = np.flatnonzero((rows == NO_ROW) & (known != NO_ROW))
    current = shipped.genes(known[renamed], renamed)
    rows[renamed] = table.match(current.id, current.symbol)
    _check_genes(matrix, known, (known != NO_ROW) | (rows != NO_ROW))
    if (found := np.count_nonzero(rows != NO_ROW)) <= PANEL_GENES:
        raise InputError(
            f"{gtf} places only {found:,} of the matrix's {len(rows):,} genes. "
            "Give the whole annotation, or leave out `genes=`."
        )
    return Located(table, rows, located.mitochondrial | _mitochondrial(table, rows), technical)


def are_technical(gene_ids: np.ndarray) -> np.ndarray:
    return np.array([bool(NOT_GENE.fullmatch(name)) for name in gene_ids], dtype=bool)


def _mitochondrial(table: GeneTable, rows: np.ndarray) -> np.ndarray:
    return (rows != NO_ROW) & (table.chromosome == MITOCHONDRION)[rows]


def _check_genes(matrix: CountMatrix, shipped_rows: np.ndarray, found: np.ndarray) -> None:
    matched, features = int(found.sum()), len(found)
    step = max(1, (features - matched) // 2_000)
    strangers = list(
        zip(matrix.gene_ids[~found][::step], matrix.symbols[~found][::step], strict=True)
    )
    mouse_like = step * sum(any(map(MOUSE.search, names)) for names in strangers)
    riken = step * sum(bool(RIKEN.search(symbol)) for _, symbol in strangers)
    # Mouse symbols in capitals mostly match their human orthologues, at the wrong places.
    capitalised = riken > max(100, mouse_like)
    foreign_ids = np.mean([bool(FOREIGN_ID.match(name)) for name in matrix.gene_ids[::20]]) > 0.9
    if mouse_like > max(matched, features / 3) or capitalised or foreign_ids:
        raise InputError(
            "the genes are those of a mouse, or of another species that is not human. "
            "Karyotypes and gene positions are human; give a human sample."
        )
    if matched <= PANEL_GENES and 2 * matched < features:
        examples = ", ".join(repr(symbol[:30]) for _, symbol in strangers[:3])
        raise InputError(
            f"only {matched:,} of the {features:,} features are known human genes (not "
            f"{examples}). Name the genes by Ensembl ID or HGNC symbol, or give a GTF as `genes=`."
        )
    steady = np.isin([shipped_genes().row_of[symbol] for symbol in HOUSEKEEPING], shipped_rows)
    if matched <= PANEL_GENES or (matched < SUSPECT_GENES and steady.mean() < 0.5):
        raise InputError(
            f"the matrix has only {matched:,} genes, so it holds variable genes or a panel, which "
            "cannot show dosage. Give the raw counts of all genes."
        )
