"""Where the kinds of evidence disagree, or one of them says less than its user may expect."""

from collections.abc import Iterator

import numpy as np

from partcnv_cli.data.fit import Fit
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.search.visit import SEARCHED_CELLS
from partcnv_cli.model.verdicts.findings import Findings

# Alleles may miss an arm of fewer genes by chance.
LARGE_ARM_GENES = 100
SEVERAL_PEOPLE = (
    "The genotypes show {} people, and shares are of all their cells. After a transplant, write "
    "the donor's cells in the karyotype after //."
)
WHOSE_UNKNOWN = (
    "The genotypes show {} people, but not which is the patient. An earlier sample with alleles "
    "would."
)
UNCHECKED_SIZE = (
    f"A clone shows only among all the cells, and not among {SEARCHED_CELLS:,} of them. How often "
    "so many real cells give a false one is not known, so confirm it by another assay."
)
NO_SNPS = (
    "The alleles show next to no heterozygous SNP that two cells cover, so they were not used. "
    "A probe assay such as Flex reads none."
)
FOREIGN = (
    "The alleles are balanced where the cells have gained or lost chromosomes, so they were not "
    "used. They may be another sample's. Or a table such as Numbat's lacks the sites that a nearly "
    "pure tumour has lost: give cellsnp-lite's folder instead."
)


def warnings_of(findings: Findings, fit: Fit, side: SideInformation) -> Iterator[str]:
    if side.normal is not None and (carriers := int(side.normal @ (findings.in_clone > 0.5))):
        yield (
            f"{carriers:,} of the {side.normal.sum():,.0f} cells that were declared normal carry a "
            "clone's changes, and are called by their counts. Myeloid cells that look normal "
            "often belong to the clone."
        )
    if findings.search.needed_all_cells:
        yield UNCHECKED_SIZE
    for each in (each for each in fit.clones if each.donor and each.verdict == "detected"):
        yield f"{each.clone.id} is in the donor's cells, so it is no relapse."
    if side.alleles is not None:
        yield from _of_alleles(findings, fit)


def _of_alleles(findings: Findings, fit: Fit) -> Iterator[str]:
    people, bins = findings.people, findings.data.bins
    if (
        people
        and len(people) > 1
        and not (findings.hypothesis.has_donor and people.patient is not None)
    ):
        yield (WHOSE_UNKNOWN if findings.hypothesis.has_donor else SEVERAL_PEOPLE).format(
            len(people)
        )
    if findings.data.alleles is None:
        yield FOREIGN if findings.foreign_alleles else NO_SNPS
        return
    changes = (*fit.aberrations, *fit.found)
    if names := [e.aberration.id for e in changes if e.allele_support == "contradicted"]:
        yield (
            f"The alleles look balanced in {', '.join(names)}. Subclones may have lost opposite "
            "haplotypes, the file may lack the lost sites or be another sample's, or expression "
            "may mislead."
        )
    arms = [arm for arm in bins.arms if bins.autosomal[arm].all()]
    covered = findings.data.shows_haplotypes[[arm.start for arm in arms]]
    if any(bins.gene_count(arms[number]) >= LARGE_ARM_GENES for number in np.flatnonzero(~covered)):
        own = [bins.arm[arm.start][3:] for arm, has in zip(arms, covered, strict=True) if has]
        yield (
            f"The alleles cover only these arms: {', '.join(own) or 'none'}. "
            "A loss of heterozygosity elsewhere would not show."
        )
