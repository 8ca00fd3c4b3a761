"""The molecules of each cell that cover a SNP, and what they teach of the patient's haplotypes."""

from dataclasses import dataclass

import numpy as np

# What a site may be in one person. The major haplotype is the one that a clone gained or kept.
SITE_KINDS = ("homozygous_ref", "homozygous_alt", "ref_on_major", "alt_on_major", "false")


@dataclass(frozen=True)
class Sites:
    """Parallel arrays of autosomal SNPs, in genome order. No place comes twice."""

    chromosome: np.ndarray  # 1 to 22
    position: np.ndarray  # 0-based
    ref: np.ndarray  # one letter each. REF may be merely the commoner allele
    alt: np.ndarray

    def __len__(self) -> int:
        return len(self.position)

    def take(self, chosen: np.ndarray) -> "Sites":
        return Sites(**{name: values[chosen] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Alleles:
    """An entry for each site that a cell covers, in the order of the sites."""

    sites: Sites
    site: np.ndarray  # int32 (entries,) in `sites`
    cell: np.ndarray  # int32 (entries,) in the sample, so of a cell that passed QC
    alt: np.ndarray  # (entries,) molecules with ALT, in as narrow a type as they allow
    depth: np.ndarray  # (entries,) molecules with REF or ALT, at least 1


@dataclass(frozen=True)
class Haplotypes:
    """The patient's genotypes and their phase. They identify the patient."""

    sites: Sites
    chances: np.ndarray  # (sites, SITE_KINDS), each row adding up to 1


@dataclass(frozen=True)
class CellAlleles:
    alleles: Alleles | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
