"""Where genes lie, and which gene a matrix's feature is."""

import gzip
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from itertools import repeat

import numpy as np

from partcnv_cli.data.genes import Genes
from partcnv_cli.data.region import Region

MITOCHONDRION = "chrM"
# As the Genome Reference Consortium defines them.
PSEUDOAUTOSOMAL = (
    Region("chrX", 10_000, 2_781_479),
    Region("chrX", 155_701_382, 156_030_895),
    Region("chrY", 10_000, 2_781_479),
    Region("chrY", 56_887_902, 57_217_415),
)
# Gene clusters that a lineage, a clonotype or S phase turns on as one, which mimics dosage.
# Each runs from its first gene to its last in Ensembl 100, rounded outwards.
COREGULATED = (
    Region("chr1", 149_780_000, 149_900_000),  # the histones of S phase, HIST2
    Region("chr2", 88_850_000, 90_240_000),  # IGK
    Region("chr6", 26_010_000, 26_290_000),  # HIST1, in three parts
    Region("chr6", 27_120_000, 27_150_000),
    Region("chr6", 27_800_000, 27_900_000),
    Region("chr6", 29_720_000, 33_130_000),  # the classical MHC, HLA-F to HLA-DPB2
    Region("chr7", 38_230_000, 38_370_000),  # TRG
    Region("chr7", 142_290_000, 142_820_000),  # TRB
    Region("chr11", 5_220_000, 5_280_000),  # HBB to HBE1
    Region("chr14", 21_620_000, 22_560_000),  # TRA and TRD
    Region("chr14", 105_580_000, 106_880_000),  # IGH
    Region("chr16", 140_000, 182_000),  # HBZ to HBQ1
    Region("chr22", 22_020_000, 22_930_000),  # IGL
)
# Copies of these segments lie on other chromosomes too, and collect the loci's reads.
VARIABLE_SEGMENTS = ("IGHV", "IGKV", "IGLV", "TRBV")

ENSEMBL_ID = re.compile(r"ENSG\d{11}")
# What R's make.unique and anndata's var_names_make_unique append to a repeated symbol.
REPEAT_SUFFIX = re.compile(r"[-._]\d+$")
NO_ROW = -1


@dataclass(frozen=True)
class GeneTable:
    """Parallel arrays in genome order, with the mitochondrion last."""

    id: list[str]
    symbol: list[str]
    chromosome: np.ndarray
    start: np.ndarray
    end: np.ndarray
    other_names: list[str]  # earlier symbols and IDs, separated by spaces

    @cached_property
    def row_of(self) -> dict[str, int]:
        """The row that each ID and symbol means. A symbol of several rows means the first."""
        rows = range(len(self.id) - 1, -1, -1)
        found = {
            name: row
            for row, names in enumerate(self.other_names)
            if names
            for name in names.split()
        }
        found.update(zip(reversed(self.symbol), rows, strict=True))
        found.update(zip(reversed(self.id), rows, strict=True))
        return found

    def match(self, gene_ids: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        """Each feature's row, or NO_ROW: by ID, then by symbol, then by a respelling of either."""
        rows = np.fromiter(map(self.row_of.get, gene_ids, repeat(NO_ROW)), int, len(gene_ids))
        present = set(symbols)
        for feature in np.flatnonzero(rows == NO_ROW):
            for name in _readings(gene_ids[feature], symbols[feature], present):
                if name in self.row_of:
                    rows[feature] = self.row_of[name]
                    break
        return rows

    def genes(self, rows: np.ndarray, columns: np.ndarray) -> Genes:
        """The genes of some rows, which are those columns of a matrix."""
        chosen = rows.tolist()
        symbol = np.array([self.symbol[row] for row in chosen], dtype=str)
        chromosome, start = self.chromosome[rows], self.start[rows]
        pseudoautosomal = _inside(PSEUDOAUTOSOMAL, chromosome, start)
        masked = _inside(COREGULATED, chromosome, start) | pseudoautosomal
        masked |= np.isin(symbol.astype("U4"), VARIABLE_SEGMENTS)
        return Genes(
            column=columns,
            id=np.array([self.id[row] for row in chosen], dtype=str),
            symbol=symbol,
            chromosome=chromosome,
            start=start,
            end=self.end[rows],
            tracks_dosage=~masked,
            pseudoautosomal=pseudoautosomal,
        )


@cache
def shipped_genes() -> GeneTable:
    packed = resources.files("partcnv_cli.cytobands").joinpath("genes.tsv.gz").read_bytes()
    # One split is quicker than a table parser, and every run pays for this.
    fields = gzip.decompress(packed).decode().replace("\n", "\t").split("\t")
    gene_id, symbol, chromosome, start, end, others = (fields[6 + n : -1 : 6] for n in range(6))
    return GeneTable(
        id=gene_id,
        symbol=symbol,
        chromosome=np.array(chromosome, dtype="U5"),
        start=np.fromstring(" ".join(start), dtype=np.int64, sep=" "),
        end=np.fromstring(" ".join(end), dtype=np.int64, sep=" "),
        other_names=others,
    )


def _readings(gene_id: str, symbol: str, present: set[str]) -> list[str]:
    """The names that a feature may stand for, the surest first."""
    names = [*ENSEMBL_ID.findall(f"{gene_id} {symbol}"), symbol]
    if (first := REPEAT_SUFFIX.sub("", symbol)) in present:
        names.append(first)
    # R's make.names turns HLA-A into HLA.A, and RP11-34P13.3 into RP11.34P13.3.
    return [*names, symbol.replace(".", "-"), symbol.replace(".", "-", 1)]


def _inside(regions: tuple[Region, ...], chromosome: np.ndarray, start: np.ndarray) -> np.ndarray:
    inside = np.zeros(len(start), dtype=bool)
    for region in regions:
        near = np.flatnonzero((region.start <= start) & (start < region.end))
        inside[near] |= chromosome[near] == region.chromosome
    return inside
