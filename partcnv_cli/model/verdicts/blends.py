"""Doublets of a clone's cell and a normal one show all of its changes weakly.

They pass for a stem line with only the strongest of those changes. The tree keeps them apart, as
they would blur the clone, but their class is then in doubt.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from partcnv_cli.model.search.rivals import Rival
from partcnv_cli.model.search.visit import Visit

# Doublets of two given classes are under this share of the cells.
MOST_DOUBLETS = 0.08
# The clone's shares of their counts.
BLENDS = (0.3, 0.5, 0.7)
# Log odds against a small class's being doublets.
BLEND_COST = 1.0


def without_doublets(visit: Visit) -> Iterator[Rival]:
    """The tree without each small class that a larger clone in weaker form fits better."""
    genomes, autosomal = visit.clones.genomes, visit.clones.bins.autosomal
    shares, changed = visit.clones.classes.member.mean(axis=1), genomes.dosage[:, autosomal] != 1
    for place, number in enumerate(np.flatnonzero(~genomes.flat)):
        larger = changed.any(axis=1) & (shares > shares[number])
        if shares[number] > min(MOST_DOUBLETS, shares @ genomes.flat) or not larger.any():
            continue
        own = np.outer(np.arange(len(shares)) == number, autosomal)
        blends = [
            genomes.with_dosage(np.where(own, 1 + part * (clone - 1), genomes.dosage))
            for clone in genomes.dosage[larger]
            for part in BLENDS
        ]
        if visit.score.fitted(blends)[0].max() > visit.scored.log_likelihood + BLEND_COST:
            rival = visit.merged[place]  # Not before: in a large sample it refits all the cells.
            yield replace(rival, support=replace(rival.support, contested=True), doublets=True)
