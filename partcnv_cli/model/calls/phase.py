"""What the alleles show beside the calls: the patient's haplotypes, and each clone's balance."""

from collections.abc import Iterator

import numpy as np

from partcnv_cli.data.alleles import Haplotypes, Sites
from partcnv_cli.data.blocks import in_threads
from partcnv_cli.data.fit import AlleleBalance
from partcnv_cli.model.alleles import snps
from partcnv_cli.model.alleles.counts import AlleleCounts, count_patterns
from partcnv_cli.model.alleles.people import site_keys
from partcnv_cli.model.calls.named import Named
from partcnv_cli.model.evidence.alleles import AlleleEvidence
from partcnv_cli.model.mixture.tree_fit import Clones

# A site is kept for a later sample from this many cells.
MIN_SITE_CELLS = 4
# A window of the balance has about this many genes, and is shown if its SD is under this.
WINDOW_GENES, MAX_SD = 80, 0.1
MINOR_SHARES = np.array([0.0, 0.04, 0.12, 0.22, 0.33, 0.5])


def learnt_kinds(clones: Clones, evidence: AlleleEvidence) -> np.ndarray:
    """(SNPs, SITE_KINDS), given the final tree."""
    alleles, kinds = evidence.snps, evidence.snps.balanced_kinds.copy()
    for own, minor in evidence.imbalanced(clones.genomes):
        kinds[own] = snps.kinds_of(alleles.learn(own, minor, clones.optimum.blind).states)
    return kinds


def haplotypes_of(
    alleles: AlleleCounts, kinds: np.ndarray, patient: int, earlier: Haplotypes | None
) -> Haplotypes:
    """Earlier samples' sites stay, unless this one has learnt more of them."""
    own = (alleles.person == patient) & (np.diff(alleles.snp_firsts) >= MIN_SITE_CELLS)
    parts = [Haplotypes(alleles.sites.take(own), kinds[own]), *filter(None, [earlier])]
    sites = Sites(*map(np.concatenate, zip(*(vars(e.sites).values() for e in parts), strict=True)))
    firsts = np.unique(site_keys(sites), return_index=True)[1]
    return Haplotypes(sites.take(firsts), np.vstack([each.chances for each in parts])[firsts])


def balance_of(
    clones: Clones, named: Named, alleles: AlleleCounts, kinds: np.ndarray, threads: int
) -> AlleleBalance:
    """Each clone's cells are read alone, at the sites that may be heterozygous, with no phase."""
    windows = list(_windows(clones, alleles))
    label = np.where(named.clone_ids == "", "normal", named.clone_ids)
    names, number = np.unique(label, return_inverse=True)
    group = number[named.shares.member.argmax(axis=0)].astype(np.int16)[alleles.cell]
    telling = np.flatnonzero(kinds[:, 2:4].sum(axis=1) > snps.MIN_HETEROZYGOUS / 2)
    unphased = (kinds + kinds[:, [0, 1, 3, 2, 4]])[telling] / 2
    window = np.searchsorted([alleles.of(each).stop for each in windows], telling, side="right")
    pattern = group * snps.PATTERNS + alleles.pattern
    counts = count_patterns(alleles.snp_firsts, pattern, len(names) * snps.PATTERNS)[telling]

    def minor_share(own: np.ndarray) -> np.ndarray:
        fits = (snps.posterior(own, each, unphased)[1] for each in alleles.chances(*MINOR_SHARES))
        logs = np.array([np.bincount(window, each, len(windows)) for each in fits])
        chance = np.exp(logs - logs.max(axis=0))
        mean, square = np.array([MINOR_SHARES, MINOR_SHARES**2]) @ chance / chance.sum(axis=0)
        return np.where(square - mean**2 < MAX_SD**2, mean, np.nan)

    read = in_threads(minor_share, np.hsplit(counts, len(names)), threads)
    shares = dict(zip(names.tolist(), read, strict=True))
    return AlleleBalance(tuple(map(clones.bins.region, windows)), shares)


def _windows(clones: Clones, alleles: AlleleCounts) -> Iterator[slice]:
    bins = clones.bins
    for arm in (each for each in bins.arms if each.stop <= alleles.bins):
        yield from bins.parts(arm, bins.gene_count(arm) // WINDOW_GENES)
