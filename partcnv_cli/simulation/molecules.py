"""Which molecules cover a SNP, and which allele each shows.

The noise is as measured in public cellsnp-lite and Numbat files; see docs/samples.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partcnv_cli.data.alleles import Sites
from partcnv_cli.data.blocks import column_sums
from partcnv_cli.data.genes import Genes
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.data.sample import CELLS_AT_ONCE
from partcnv_cli.errors import InputError
from partcnv_cli.simulation.carriers import first_haplotype_shares, group_names
from partcnv_cli.simulation.design import Design
from partcnv_cli.simulation.drawing import Simulation

# A gene's counts a cell, and the share of its molecules that then covers a heterozygous SNP.
# Highly expressed genes are short and conserved, so they have fewer.
GENE_COUNTS, COVERED_SHARES = (0.15, 0.6, 2.5, 10), (0.23, 0.17, 0.073, 0.017)
# Real cells have about 5% of all their molecules at such a SNP.
COVERED_OVERALL = 0.05
SNPS_PER_GENE = 6
# The SD of the log coverage of a gene's SNPs. The few near its 3' end take most of the reads.
COVERAGE_SPREAD = 1.5
# Beta-binomial correlations of the two haplotypes' expression: a gene's own, and within one cell.
GENE_BIAS, BURSTING = 0.06, 0.15
# Reads with ALT align less often, which gives it this share at a balanced site.
ALT_SHARE = 0.477
MISREAD, AMBIENT_MOLECULES = 0.006, 0.03
# Edited or misaligned sites show both alleles in everyone, whatever the copies.
FALSE_SITES = 0.015
# cellsnp-lite's --minCOUNT in the recipe.
LEAST_MOLECULES = 2
MAX_COUNTS = 1_000_000_000
# Random streams beside that of the counts. The SNPs and a person's genotype ignore `seed`.
SNP_STREAM, PATIENT_STREAM, DONOR_STREAM, MOLECULE_STREAM = range(1, 5)


@dataclass(frozen=True)
class DrawnAlleles:
    sites: Sites
    alt: sparse.csr_array  # (sites, cells)
    depth: sparse.csr_array


@dataclass(frozen=True)
class Population:
    """Arrays are (genes, SNPS_PER_GENE)."""

    position: np.ndarray
    ref: np.ndarray  # 0 to 3, for ACGT
    frequency: np.ndarray  # of ALT
    coverage: np.ndarray  # adds up to 1 in each gene
    artefact: np.ndarray  # the share of ALT at a false site, and NaN at a true one


def simulate_alleles(
    simulation: Simulation, hypothesis: Hypothesis, design: Design
) -> DrawnAlleles:
    genes = simulation.genes.take(np.isin(simulation.genes.chromosome, AUTOSOMES))
    counts = simulation.matrix.counts[:, genes.column]
    if counts.data.sum(dtype=np.int64) > MAX_COUNTS:
        raise InputError(f"alleles are drawn for up to {MAX_COUNTS:,} counts. Use fewer cells.")
    snps, rng = _population(genes), np.random.default_rng([design.seed, MOLECULE_STREAM])
    people = [_person(snps, [design.person, stream]) for stream in (PATIENT_STREAM, DONOR_STREAM)]
    has_alt, bias = map(np.array, zip(*people, strict=True))
    number_of = {name: number for number, name in enumerate(group_names(hypothesis))}
    groups = simulation.truth["clone"].map(number_of).to_numpy()
    person = (groups == number_of["donor"]).astype(int)
    copies = first_haplotype_shares(hypothesis, design, genes)
    covering = _covering_shares(counts, snps)
    ends = snps.coverage.cumsum()

    alts, depths = [], []
    for first in range(0, len(groups), CELLS_AT_ONCE):
        block = counts[first : first + CELLS_AT_ONCE].tocoo()
        seen = rng.binomial(block.data.astype(np.int64), covering[block.col])
        cell, gene, seen = block.row[seen > 0], block.col[seen > 0], seen[seen > 0]
        usual = _tilted(copies[groups[first + cell], gene], bias[person[first + cell], gene])
        cell, gene, share = (np.repeat(x, seen) for x in (cell, gene, _beta(usual, BURSTING, rng)))
        site = np.searchsorted(ends, gene + rng.random(len(gene))).clip(max=len(ends) - 1)
        # Ambient RNA is that of any cell of the sample.
        stray = rng.random(len(cell)) < AMBIENT_MOLECULES
        source = np.where(stray, rng.integers(len(groups), size=len(cell)), first + cell)
        share = np.where(stray, copies[groups[source], gene], share)
        of_first, of_second = (has_alt[person[source], side, site] for side in (0, 1))
        chance = _tilted(share * of_first + (1 - share) * of_second, ALT_SHARE)
        artefact = snps.artefact.ravel()[site]
        chance = np.where(np.isnan(artefact), chance.clip(MISREAD, 1 - MISREAD), artefact)
        is_alt, shape = rng.random(len(site)) < chance, (len(ends), block.shape[0])
        alts.append(sparse.csr_array((is_alt.astype(np.int32), (site, cell)), shape))
        depths.append(sparse.csr_array((np.ones(len(site), np.int32), (site, cell)), shape))
    alt, depth = (sparse.hstack(parts, format="csr") for parts in (alts, depths))
    return _reported(genes, snps, alt, depth)


def _population(genes: Genes) -> Population:
    rng, shape = np.random.default_rng([0, SNP_STREAM]), (len(genes), SNPS_PER_GENE)
    coverage = rng.lognormal(0, COVERAGE_SPREAD, shape)
    return Population(
        position=rng.integers(genes.start[:, None], genes.end[:, None], shape),
        ref=rng.integers(4, size=shape),
        frequency=rng.triangular(0.05, 0.05, 0.95, shape),  # common SNPs, and the rarer the more
        coverage=coverage / coverage.sum(axis=1, keepdims=True),
        artefact=np.where(rng.random(shape) < FALSE_SITES, rng.uniform(0.1, 0.6, shape), np.nan),
    )


def _person(snps: Population, seed: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """(2, sites) whether each haplotype has ALT, and (genes,) the first one's share of the RNA."""
    rng, frequency = np.random.default_rng(seed), snps.frequency.ravel()
    has_alt = rng.random((2, len(frequency))) < frequency
    return has_alt, _beta(np.full(len(snps.frequency), 0.5), GENE_BIAS, rng)


def _covering_shares(counts: sparse.csr_array, snps: Population) -> np.ndarray:
    """(genes,) of the molecules that cover any of the SNPs, homozygous ones too."""
    level = column_sums(counts) / counts.shape[0]
    covered = np.interp(np.log(level + 1e-9), np.log(GENE_COUNTS), COVERED_SHARES)
    covered *= COVERED_OVERALL * level.sum() / (covered @ level + 1e-9)
    return np.minimum(covered / np.mean(2 * snps.frequency * (1 - snps.frequency)), 1)


def _tilted(share: np.ndarray, by: np.ndarray | float) -> np.ndarray:
    """With its odds multiplied by those of another share."""
    return share * by / (share * by + (1 - share) * (1 - by))


def _beta(mean: np.ndarray, correlation: float, rng: np.random.Generator) -> np.ndarray:
    weight, mean = (1 - correlation) / correlation, mean.clip(1e-6, 1 - 1e-6)
    return rng.beta(weight * mean, weight * (1 - mean))


def _reported(
    genes: Genes, snps: Population, alt: sparse.csr_array, depth: sparse.csr_array
) -> DrawnAlleles:
    """The sites with enough molecules, in genome order. ALT is REF's transition."""
    numbers = [AUTOSOMES.index(name) + 1 for name in genes.chromosome]
    bases, ref = np.array(list("ACGT")), snps.ref.ravel()
    sites = Sites(
        np.repeat(numbers, SNPS_PER_GENE), snps.position.ravel(), bases[ref], bases[(ref + 2) % 4]
    )
    _, rows = np.unique(np.c_[sites.chromosome, sites.position], axis=0, return_index=True)
    rows = rows[depth.sum(axis=1)[rows] >= LEAST_MOLECULES]
    alt.eliminate_zeros()
    return DrawnAlleles(sites.take(rows), alt[rows], depth[rows])
