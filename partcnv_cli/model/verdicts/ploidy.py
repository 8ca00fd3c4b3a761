"""Other readings of a genome. Expression shows relative dosage only, so some fit as well."""

import numpy as np

from partcnv_cli.data.dosage import rounded
from partcnv_cli.model.search.changes import changes_of
from partcnv_cli.model.search.prior import MANY_CHANGES, PLOIDIES
from partcnv_cli.model.search.tree_search import Search

# A reading fits as well if its log likelihood is within this of the search's.
AS_WELL = 1.0


def may_be_haploid(search: Search) -> np.ndarray:
    """(classes,) bool: the gains of several chromosomes could be what a near-haploid clone kept."""
    bins, dosage = search.bins, search.clones.genotypes.dosage
    if bins.with_alleles.sum() > bins.autosomal.sum() / 2:
        return np.zeros(len(dosage), dtype=bool)
    autosomes = np.where(bins.autosomal, dosage, 1)

    def on_several(masks: np.ndarray) -> np.ndarray:
        return np.array([len(set(bins.chromosome[mask])) > 1 for mask in masks])

    gains_only = on_several(autosomes > 1) & (autosomes >= 1).all(axis=1)
    doubled = np.where(gains_only[:, None] & (autosomes > 1), np.maximum(dosage, 2), dosage)
    return on_several(autosomes >= 2) | (gains_only & _fits_as_well(search, doubled))


def other_ploidies(search: Search, number: int) -> list[int]:
    """For a class and its descendants: those at which the same steps in copies fit as well."""
    bins, dosage = search.bins, search.clones.genotypes.dosage
    tree = search.prior.tree(dosage)
    if len(changes_of(bins, (dosage[number] - 1) * bins.autosomal)) < MANY_CHANGES:
        return []
    rescaled, own = np.outer(tree.lineage(number), bins.autosomal), tree.ploidy[number]
    return [
        each
        for each in PLOIDIES
        if each != own
        and _fits_as_well(
            search, np.where(rescaled, rounded(1 + (dosage - 1) * own / each), dosage)
        )
    ]


def _fits_as_well(search: Search, dosage: np.ndarray) -> bool:
    now = search.score(search.clones.genotypes.dosage)
    return search.score(dosage).log_likelihood >= now.log_likelihood - AS_WELL
