"""Whose each cell is after a transplant, by Y and XIST or by its genotypes."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.model.alleles.people import People
from partcnv_cli.model.evidence.evidence import Evidence, Term
from partcnv_cli.model.genomes.bins import Bins
from partcnv_cli.model.genomes.genomes import Genomes
from partcnv_cli.model.sex import MAN, WOMAN, SexCheck

# Doublets and stray reads give this share of cells the other person's markers.
STRAY_CELLS = 0.002


@dataclass(frozen=True)
class Identity(Evidence):
    likelihood: np.ndarray  # (2, cells) of being the patient's and the donor's, adding up to 1
    markers: str  # what it rests on, in words

    def of_cells(self, bins: Bins, rows: np.ndarray) -> "Identity":
        return Identity(self.likelihood[:, rows], self.markers)

    def log_likelihood(self, genomes: Genomes, member: np.ndarray) -> Term:
        return Term(np.log(self.likelihood, dtype=np.float32)[genomes.donor.astype(int)])


def identity_of(sex: SexCheck, people: People | None) -> Identity | None:
    """None if nothing tells the patient's cells from a donor's."""
    both, markers = np.ones((2, 1)), []
    if sex.donor_kind is not None:
        # A man's cells may have lost Y, in the share that the markers suggest.
        own = [WOMAN] if sex.donor_kind == MAN else [n for n in range(3) if n != WOMAN]
        weights = sex.kinds[own].mean(axis=1) + 1e-9
        patient = weights @ sex.likelihood[own] / weights.sum()
        tells = sex.markers.counts.any(axis=0) | sex.absence_tells
        both = np.where(tells, [patient, sex.likelihood[sex.donor_kind]], 1)
        markers.append("Y genes and XIST")
    if people and people.patient is not None and len(people) > 1:
        donor = np.delete(people.likelihood, people.patient, axis=0).max(axis=0)
        both = both * [people.likelihood[people.patient], donor]
        markers.append("the alleles")
    if not markers:
        return None
    both += 1e-30
    return Identity(
        STRAY_CELLS + (1 - 2 * STRAY_CELLS) * both / both.sum(axis=0), " and ".join(markers)
    )
