"""Each clone's verdict and cells, and each cell's probability of any listed or found change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from partcnv_cli.data.fit import CloneFit
from partcnv_cli.data.hypothesis import AberrantClone
from partcnv_cli.model.calls.named import Named
from partcnv_cli.model.search.outlook import as_normal
from partcnv_cli.model.search.presence import DETECTED_FROM
from partcnv_cli.model.verdicts.findings import Findings
from partcnv_cli.model.verdicts.support import judge_clone
from partcnv_cli.model.verdicts.trees import Mean
from partcnv_cli.model.verdicts.verdict import UNKNOWN, UNTESTED_CARRIER

MAY_BE_DOUBLETS = (
    "may be doublets, or rich in a larger clone's RNA: they show all of that clone's changes in "
    "weaker form."
)


def clone_fits(findings: Findings, named: Named, eligible: np.ndarray) -> tuple[CloneFit, ...]:
    """`eligible` (cells,) is near 0 for a cell that is known to be normal."""
    listed = {clone.id: clone for clone in findings.hypothesis.clones}
    shown = [_as_shown(clone, findings, named) for clone in named.clones]
    # A change that is in doubt does not keep a clone from being a parent.
    judged = zip(named.ids, findings.present, strict=True)
    sure = {name for name, (_, each) in judged if each.verdict == "detected"}
    firm = [
        replace(each, steps=steps)
        for each in shown
        if each.id in set(named.clone_ids) - named.doublets
        and (steps := {n: s for n, s in each.steps.items() if n in sure})
    ]
    # A listed clone descends from the clones that it was written with, seen or not.
    parents = {
        clone.id: clone.parent_among(e for e in shown if e.id not in named.doublets)
        or next((e.parent_among(firm) for e in firm if e.id == clone.id), None)
        or (listed[clone.id].parent_among(listed.values()) if clone.id in listed else None)
        for clone in shown
    }

    def there(name: str, changes: np.ndarray) -> bool:
        """Whether its cells, or a subclone's, have any of the changes (classes,)."""
        below = (other for other, parent in parents.items() if parent == name)
        return changes[named.clone_ids == name].any() or any(there(each, changes) for each in below)

    fits = []
    for clone in shown:
        own = named.clone_ids == clone.id
        fit = (
            _in_tree(clone, own, findings, named)
            if own.any()
            else _absent(clone, findings, named, eligible)
        )
        if not own.any() and there(clone.id, named.having(*clone.steps)):
            fit = replace(
                fit,
                verdict="detected",
                reason=f"A subclone of it is there. As for the clone alone: {fit.reason}",
            )
        was = listed.get(clone.id, clone)
        gone = (name for name in was.steps if was.earlier and name not in clone.steps)
        lost = tuple(name for name in gone if name in findings.absent)
        fits.append(replace(fit, parent=parents[clone.id], found=clone.id not in listed, lost=lost))
    return tuple(fits)


def overall(
    findings: Findings, named: Named, clones: Sequence[CloneFit], unexplained: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """(cells,) each: the probability of a listed change, and of a found one.

    `unexplained` (cells,) is the probability of lacking both Y and XIST, for a reason unknown.
    """
    trees, unseen = findings.trees, [e for e in clones if e.clone.id not in named.clone_ids]
    changed = ~trees.genomes.flat
    listed = changed & trees.in_classes(named.in_clones(unrelated=False))
    of_clones = {name for each in clones if not each.clone.unrelated for name in each.clone.steps}
    for each, _ in findings.present:
        if each.listed in of_clones:
            listed |= trees.having(each.change, each.classes) & trees.in_classes(
                trees.best.genomes.flat
            )
    changes = zip(named.ids, findings.present, strict=True)
    groups = [trees.having(e.change, e.classes) for name, (e, _) in changes if name in named.found]
    groups += [trees.having(change) for change, _ in findings.suspected]
    found = np.any([changed & trees.in_classes(named.in_clones(unrelated=True)), *groups], axis=0)

    def combined(group: np.ndarray, unrelated: bool, further: np.ndarray | float) -> np.ndarray:
        doubts = [np.nan_to_num(e.probability) for e in unseen if e.clone.unrelated == unrelated]
        names = {
            n for each in clones if each.clone.unrelated == unrelated for n in each.clone.steps
        }
        doubts += [each.suspects for name, each in findings.absent.items() if name in names]
        shown = trees.mean(group, named.shares).probability
        return shown + (1 - shown) * reduce(np.maximum, doubts, further)

    without_y = 0.0 if unexplained is None else UNTESTED_CARRIER * unexplained
    if not findings.hypothesis.clones:
        return (combined(found | listed, True, without_y),) * 2
    return combined(listed, False, 0.0), combined(found, True, without_y)


def in_any_clone(findings: Findings, named: Named, clones: Sequence[CloneFit]) -> Mean:
    mean = findings.trees.mean(~findings.trees.genomes.flat, named.shares)
    return with_unseen_parents(mean, clones, named)


def with_unseen_parents(mean: Mean, clones: Iterable[CloneFit], named: Named) -> Mean:
    """A clone that only its subclone shows may be too faint to count, so the interval widens."""
    unseen = (e for e in clones if e.verdict == "detected" and e.clone.id not in named.clone_ids)
    possible = reduce(np.fmax, (each.probability / UNKNOWN for each in unseen), 0.0)
    low, high = mean.interval
    further = float(np.mean(possible * (1 - mean.probability)))
    return replace(mean, interval=(low, min(high + further, 1.0)))


def _beyond_counts(clone: AberrantClone, findings: Findings) -> bool:
    """Without alleles, a karyotype's LOH has as little say in the calls as its translocations."""
    if findings.data.alleles or clone.earlier or not clone.iscn:
        return False
    missing = clone.steps.keys() & findings.absent.keys()
    return {e.change for e in findings.hypothesis.aberrations if e.id in missing} == {"loh"}


def _as_shown(clone: AberrantClone, findings: Findings, named: Named) -> AberrantClone:
    """An earlier sample's clone that is there, without the changes that its cells have lost."""
    own = named.clone_ids == clone.id
    if not (clone.earlier and own.any()):
        return clone
    earlier = {each.id for each in findings.hypothesis.aberrations if each.earlier}

    def lost(name: str) -> bool:
        if name in findings.absent:
            return findings.absent[name].verdict == "not_detected"
        return not (named.having(name) & own).any()

    steps = {n: step for n, step in clone.steps.items() if not (n in earlier and lost(n))}
    return replace(clone, steps=steps)


def _in_tree(clone: AberrantClone, own: np.ndarray, findings: Findings, named: Named) -> CloneFit:
    trees, best = findings.trees, findings.best
    judged = [each for carried, each in findings.present if (carried.classes & own).any()]
    group, number = trees.in_classes(own), int((named.shares.without_prior * own).argmax())
    mean, rival = trees.mean(group, named.shares), trees.dissent(group)
    if rival and (support := -rival.support).presence < DETECTED_FROM:
        verdict, reason = "inconclusive", f"Its cells may not be a clone of their own: {support}."
        reason = f"Its cells {MAY_BE_DOUBLETS}" if clone.id in named.doublets else reason
    elif len(judged) == 1:
        verdict, reason = "detected", judged[0].reason
    else:
        sure = sum(each.verdict == "detected" for each in judged)
        verdict = "detected"
        reason = f"Its cells have {len(judged)} changes in common, and {sure} of those are sure."
    changes = best.clones.genomes.changes(number)
    return CloneFit(
        clone=clone,
        probability=mean.probability,
        fraction=mean.fraction,
        fraction_interval=mean.interval,
        verdict=verdict,  # type: ignore[arg-type]
        reason=reason,
        smallest_clone=as_normal(best.clones, changes)
        .outlook()
        .smallest_clone(best.prior.alone(changes)),
        donor=bool(best.clones.genomes.donor[number]),
    )


def _absent(
    clone: AberrantClone, findings: Findings, named: Named, eligible: np.ndarray
) -> CloneFit:
    """Its cells could only be those that have the changes of it which the mixture does show."""
    judgement = judge_clone(findings.best, findings.trees, clone, findings.absent)
    shown = [name for name in clone.steps if name not in findings.absent]
    possible = np.all([named.having(name) for name in shown], axis=0)
    if not shown:
        possible = ~named.in_clones(unrelated=False)
    elif len(shown) == len(clone.steps):
        possible = np.ones_like(possible)  # Its judgement has looked at each cell.
    probability = judgement.doubt * named.shares.probability(possible) * eligible
    if _beyond_counts(clone, findings):
        probability = np.full_like(probability, np.nan)
    ruled_out = judgement.verdict == "not_detected"
    return CloneFit(
        clone=clone,
        probability=probability,
        fraction=float(probability.mean()) if ruled_out else np.nan,
        fraction_interval=(0.0, min(judgement.largest, named.shares.interval(possible)[1])),
        verdict=judgement.verdict,
        reason=judgement.reason,
        smallest_clone=judgement.smallest,
    )
