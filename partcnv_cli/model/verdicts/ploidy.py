"""A near-haploid clone and one with a few tetrasomies look alike in expression."""

import numpy as np

from partcnv_cli.model.search.visit import Visit

# A reading fits as well if its log likelihood is within this of the search's.
AS_WELL = 1.0


def may_be_haploid(visit: Visit) -> np.ndarray:
    """(classes,) bool: the gains of several chromosomes could be what a near-haploid clone kept."""
    bins, genomes = visit.clones.bins, visit.clones.genomes
    if visit.clones.data.shows_haplotypes.sum() > bins.autosomal.sum() / 2:
        return np.zeros(len(genomes), dtype=bool)
    dosage, autosomes = genomes.dosage, np.where(bins.autosomal, genomes.dosage, 1)

    def on_several(masks: np.ndarray) -> np.ndarray:
        return np.array([len(set(bins.chromosome[mask])) > 1 for mask in masks])

    gains_only = on_several(autosomes > 1) & (autosomes >= 1).all(axis=1)
    doubled = np.where(gains_only[:, None] & (autosomes > 1), np.maximum(dosage, 2), dosage)
    fit = visit.score(genomes.with_dosage(doubled)).log_likelihood
    return on_several(autosomes >= 2) | (
        gains_only & (fit >= visit.scored.log_likelihood - AS_WELL)
    )
