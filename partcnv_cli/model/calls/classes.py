"""The mixture's classes in the hypothesis' terms: their changes' names, and their clones."""

from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.hypothesis import AberrantClone, Hypothesis
from partcnv_cli.genome.bands import change_id
from partcnv_cli.model.calls.naming import name_classes
from partcnv_cli.model.mixture.final_shares import Shares, final_shares
from partcnv_cli.model.verdicts.findings import Findings

# Metaphases count dividing cells, so however many there are, they weigh less than this many cells.
# Interphase nuclei are cells, though of another aliquot.
MAX_METAPHASE_WEIGHT, MAX_NUCLEI_WEIGHT = 10.0, 50.0
# What a fraction that was given without a count is taken to rest on.
USUAL_METAPHASES = 20


@dataclass(frozen=True)
class Classes:
    ids: list[str]  # of each of `Findings.present`
    found: frozenset[str]  # those that nobody listed
    steps: list[dict[str, float]]  # (classes,) by ID
    clone_ids: np.ndarray  # (classes,) "" for class 0
    ploidy: list[int]  # (classes,)
    clones: list[AberrantClone]  # the listed ones, then the new
    shares: Shares

    def in_clones(self, *, unrelated: bool) -> np.ndarray:
        """(classes,) bool: in a clone that is related to no listed one, or else in another."""
        return np.isin(self.clone_ids, [e.id for e in self.clones if e.unrelated == unrelated])

    def having(self, *names: str) -> np.ndarray:
        """(classes,) bool: with any of these changes."""
        return np.array([bool(steps.keys() & set(names)) for steps in self.steps])


def describe_classes(findings: Findings) -> Classes:
    search = findings.search
    hypothesis, genotypes = search.hypothesis, search.clones.genotypes
    steps: list[dict[str, float]] = [{} for _ in range(len(genotypes))]
    ids = []
    for carried, _ in findings.present:
        change = carried.change
        name = carried.listed
        if name is None:
            name = change_id(search.bins.region(change.run), change.kind(search.bins))
            name += "_found" * (name in findings.listed)
        ids.append(name)
        step = change.step * (change.kind(search.bins) != "loh")
        for own in (steps[number] for number in np.flatnonzero(carried.classes)):
            own[name] = step + own.get(name, 0) * (name not in findings.listed)
            # The change that covers them already has their step.
            own |= dict.fromkeys(carried.covers, 0.0)
    found = frozenset(ids) - findings.listed.keys()
    sizes = genotypes.member.sum(axis=1)
    names, clones = name_classes(steps[1:], sizes[1:].tolist(), hypothesis.clones, found)
    clone_ids = np.array(["", *names])
    shares = final_shares(search.clones, _metaphases(hypothesis, clone_ids, sizes))
    # The counts cannot tell a genome from its doubled form, so a listed clone's ploidy stands.
    written = {clone.id: clone.ploidy for clone in clones}
    units = zip(clone_ids, search.prior.tree(genotypes.dosage).ploidy.tolist(), strict=True)
    ploidy = [written.get(name, 2) if least == 2 else least for name, least in units]
    shown = {clone_ids[number]: ploidy[number] for number in np.argsort(sizes)}
    clones = [replace(clone, ploidy=shown.get(clone.id, clone.ploidy)) for clone in clones]
    return Classes(ids, found, steps, clone_ids, ploidy, clones, shares)


def _metaphases(
    hypothesis: Hypothesis, clone_ids: np.ndarray, sizes: np.ndarray
) -> np.ndarray | None:
    """(classes,) Dirichlet counts. Classes that a count does not tell apart share it by size."""
    counted = [c for c in hypothesis.clones if c.fraction is not None and c.id in clone_ids]
    if not counted:
        return None
    nuclei = max(clone.nuclei or 0 for clone in counted)
    most = MAX_NUCLEI_WEIGHT if nuclei else MAX_METAPHASE_WEIGHT
    weight = 1 / (1 / (nuclei or hypothesis.metaphases or USUAL_METAPHASES) + 1 / most)
    groups = [clone_ids == clone.id for clone in counted]
    fractions = [clone.fraction or 0 for clone in counted]
    groups.append(~np.any(groups, axis=0))
    fractions.append(max(1 - sum(fractions), 0))
    within = [group * sizes / (group @ sizes + 1e-9) for group in groups]
    return (weight * np.array(fractions) / sum(fractions) + 0.25) @ within
