"""The mixture's classes in the hypothesis' terms: their changes' names, and their clones."""

from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.hypothesis import AberrantClone, Hypothesis
from partcnv_cli.genome.bands import change_id
from partcnv_cli.model.calls.naming import Member, name_classes
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.mixture.final_shares import Shares, final_shares
from partcnv_cli.model.mixture.mixture import Pseudocounts
from partcnv_cli.model.verdicts.findings import Findings

# Metaphases count dividing cells, so however many there are, they weigh less than this many cells.
# Interphase nuclei are cells, though of another aliquot.
MAX_METAPHASE_WEIGHT, MAX_NUCLEI_WEIGHT = 10.0, 50.0
# What a fraction that was given without a count is taken to rest on.
USUAL_METAPHASES = 20


@dataclass(frozen=True)
class Named:
    ids: list[str]  # of each of `Findings.present`
    found: frozenset[str]  # those that nobody listed
    steps: list[dict[str, float]]  # (classes,) by ID
    clone_ids: np.ndarray  # (classes,) "" for a flat one
    ploidy: list[int]  # (classes,)
    clones: list[AberrantClone]  # the listed ones, then the new
    shares: Shares
    doublets: frozenset[str]  # the clones that may be no more than that

    def in_clones(self, *, unrelated: bool) -> np.ndarray:
        """(classes,) bool: in a clone that is related to no listed one, or else in another."""
        return np.isin(self.clone_ids, [e.id for e in self.clones if e.unrelated == unrelated])

    def having(self, *names: str) -> np.ndarray:
        """(classes,) bool: with any of these changes."""
        return np.array([bool(steps.keys() & set(names)) for steps in self.steps])


def name_findings(findings: Findings) -> Named:
    hypothesis, classes = findings.hypothesis, findings.best.clones.classes
    steps: list[dict[str, float]] = [{} for _ in range(len(classes))]
    ids = [carried.listed or found_id(findings, carried.change) for carried, _ in findings.present]
    for name, (carried, _) in zip(ids, findings.present, strict=True):
        for own in (steps[number] for number in np.flatnonzero(carried.classes)):
            own[name] = carried.change.step + own.get(name, 0) * (name not in findings.listed)
            # The change that covers them already has their step.
            own |= dict.fromkeys(carried.covers, 0.0)
    found = frozenset(ids) - findings.listed.keys()
    sizes, changed = classes.member.sum(axis=1), np.flatnonzero(~classes.genomes.flat)
    members = [Member(steps[n], float(sizes[n]), bool(classes.genomes.donor[n])) for n in changed]
    names, clones = name_classes(members, hypothesis.clones, found)
    clone_ids = np.array([*[""] * (len(classes) - len(names)), *names])
    shares = final_shares(
        findings.best.clones, _metaphases(hypothesis, clone_ids, len(findings.sample))
    )
    # The counts cannot tell a genome from its doubled form, so a listed clone's ploidy stands.
    written = {clone.id: clone.ploidy for clone in clones}
    units = zip(clone_ids, classes.genomes.ploidy.tolist(), strict=True)
    ploidy = [written.get(name, 2) if least == 2 else least for name, least in units]
    shown = {clone_ids[number]: ploidy[number] for number in np.argsort(sizes)}
    clones = [replace(clone, ploidy=shown.get(clone.id, clone.ploidy)) for clone in clones]
    kept = (clone_ids[each.classes.origin] for each in findings.trees.rivals if each.doublets)
    doublets = frozenset(name for each in kept for name in {*names} - {*each})
    return Named(ids, found, steps, clone_ids, ploidy, clones, shares, doublets)


def found_id(findings: Findings, change: Change) -> str:
    name = change_id(findings.data.bins.region(change.run), change.kind)
    return name + "_found" * (name in findings.listed)


def _metaphases(hypothesis: Hypothesis, clone_ids: np.ndarray, cells: int) -> Pseudocounts | None:
    """A prior on the clones' shares of all cells."""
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
    counts = weight * np.array(fractions) / sum(fractions) + 0.25
    everyone = np.full(cells, 1 / cells, np.float32)
    return Pseudocounts(counts, np.array(groups), everyone)
