"""What a normal cell of each type expresses, from the shipped profiles of real blood and marrow."""

from dataclasses import dataclass, replace
from functools import cache
from importlib import resources

import numpy as np
import pandas as pd

from partcnv_cli.data.dosage import AMBIENT
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.genome.gene_table import MITOCHONDRION, shipped_genes
from partcnv_cli.model.state import arm_names


@dataclass(frozen=True)
class CellType:
    name: str
    profile: str  # its column of profiles.tsv.gz
    abundance: float
    depth: float  # its counts, relative to the design's depth


# The first four are one man's blood cells. The others come from other platforms.
CELL_TYPES = (
    CellType("myeloid", "pbmc_v2:myeloid", abundance=0.5, depth=1.0),
    CellType("t_cell", "pbmc_v2:t", abundance=0.3, depth=0.75),
    CellType("b_cell", "pbmc_v2:b", abundance=0.12, depth=0.85),
    CellType("nk_cell", "pbmc_v2:nk", abundance=0.08, depth=0.65),
    CellType("progenitor", "sorted_blood:progenitor", abundance=0.25, depth=1.5),
    CellType("erythroid", "marrow:erythroid", abundance=0.15, depth=1.3),
)
# Standard deviation of log expression between people, so that no sample matches its profile.
PERSON_SPREAD = 0.25
# What another assay adds to each gene in each cell type, and to each arm. Real marrows then differ
# from the profiles by 0.38 in a gene, and by 0.056 in an arm, of which its genes explain 0.04.
ASSAY_GENE_SPREAD, ASSAY_ARM_SPREAD = 0.29, 0.04
# Shares of a cell's counts: in the mitochondrion's proteins, and in XIST for a woman.
MITOCHONDRIAL_SHARE = 0.05
XIST_SHARE = 4e-4
MITOCHONDRIAL_PROTEINS = ("MT-ND", "MT-CO", "MT-ATP", "MT-CYB")
# A man's sample has almost no XIST, since none of its cells could shed any.
SILENCED = 0.001


@dataclass(frozen=True)
class Transcriptome:
    gene_ids: np.ndarray  # (features,) in genome order, with the mitochondrion last
    symbols: np.ndarray
    genes: Genes  # all but the mitochondrial ones
    shares: np.ndarray  # (cell types, features) of a cell's counts, with both Y and XIST expressed


def normal_expression(rng: np.random.Generator, *, other_assay: bool = False) -> Transcriptome:
    """One person's expression in each of `CELL_TYPES`."""
    real = _real_expression()
    shares = real.shares * rng.lognormal(0, PERSON_SPREAD, len(real.gene_ids))
    if other_assay:
        names, arm = np.unique(arm_names(real.genes), return_inverse=True)
        shares *= rng.lognormal(0, ASSAY_GENE_SPREAD, shares.shape)
        shares[:, real.genes.column] *= rng.lognormal(0, ASSAY_ARM_SPREAD, len(names))[arm]
    return replace(real, shares=shares / shares.sum(axis=1, keepdims=True))


def sex_factors(genes: Genes, sex: Sex, *, mixed: bool) -> np.ndarray:
    """(genes,) factors that silence the other sex's genes. A `mixed` sample has its ambient RNA."""
    silent = genes.symbol == "XIST" if sex == "male" else _on_y(genes)
    return np.where(silent, AMBIENT if mixed else SILENCED, 1.0)


@cache
def _real_expression() -> Transcriptome:
    with resources.files("partcnv_cli.cytobands").joinpath("profiles.tsv.gz").open("rb") as file:
        profiles = pd.read_csv(file, sep="\t", index_col="gene_id", compression="gzip")
    profiles = profiles[[each.profile for each in CELL_TYPES]]
    table = shipped_genes()
    ids = np.array(table.id)
    nuclear = np.flatnonzero(pd.Index(ids).isin(profiles.index[profiles.max(axis=1) > 0]))
    mitochondrial = [
        row
        for row in np.flatnonzero(table.chromosome == MITOCHONDRION)
        if table.symbol[row].startswith(MITOCHONDRIAL_PROTEINS)
    ]
    rows = np.concatenate([nuclear, mitochondrial])
    genes = table.genes(nuclear, np.arange(len(nuclear)))
    shares = profiles.loc[genes.id].fillna(0).to_numpy().T
    # The data sets differ in sex, and one has no Y genes.
    shares[:, _on_y(genes)] = shares[0, _on_y(genes)]
    shares *= (1 - MITOCHONDRIAL_SHARE) / shares.sum(axis=1, keepdims=True)
    shares[:, genes.symbol == "XIST"] = XIST_SHARE
    each_protein = MITOCHONDRIAL_SHARE / len(mitochondrial)
    shares = np.pad(shares, [(0, 0), (0, len(mitochondrial))], constant_values=each_protein)
    return Transcriptome(ids[rows], np.array([table.symbol[row] for row in rows]), genes, shares)


def _on_y(genes: Genes) -> np.ndarray:
    return (genes.chromosome == "chrY") & ~genes.pseudoautosomal
