"""Each clone's verdict and cells, and each cell's probability of any listed or found change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partcnv_cli.data.fit import CloneFit
from partcnv_cli.data.hypothesis import AberrantClone
from partcnv_cli.genome.bands import change_id
from partcnv_cli.model.calls.classes import Classes
from partcnv_cli.model.likelihood.bins import Bins
from partcnv_cli.model.verdicts.findings import Findings
from partcnv_cli.model.verdicts.support import Hint
from partcnv_cli.model.verdicts.verdict import MAX_UNDETECTED, UNKNOWN, Judgement


def clone_fits(findings: Findings, classes: Classes, eligible: np.ndarray) -> tuple[CloneFit, ...]:
    """`eligible` (cells,) is near 0 for a cell that is known to be normal."""
    listed = {clone.id: clone for clone in findings.search.hypothesis.clones}
    shown = [_as_shown(clone, findings, classes) for clone in classes.clones]
    # A listed clone descends from the clones that it was written with, seen or not.
    parents = {
        clone.id: clone.parent_among(shown)
        or (listed[clone.id].parent_among(listed.values()) if clone.id in listed else None)
        for clone in shown
    }

    def there(name: str, changes: np.ndarray) -> bool:
        """Whether its cells, or a subclone's, have any of the changes (classes,)."""
        below = (other for other, parent in parents.items() if parent == name)
        return changes[classes.clone_ids == name].any() or any(
            there(each, changes) for each in below
        )

    fits = []
    for clone in shown:
        own = classes.clone_ids == clone.id
        fit = (
            _detected(clone, own, findings, classes)
            if own.any()
            else _absent(clone, findings, classes, eligible)
        )
        if not own.any() and there(clone.id, classes.having(*clone.steps)):
            fit = replace(
                fit,
                verdict="detected",
                reason=f"A subclone of it is there. As for the clone alone: {fit.reason}",
            )
        was = listed.get(clone.id, clone)
        lost = tuple(name for name in was.steps if was.earlier and name not in clone.steps)
        fits.append(replace(fit, parent=parents[clone.id], found=clone.id not in listed, lost=lost))
    return tuple(fits)


def overall(
    findings: Findings, classes: Classes, clones: Sequence[CloneFit], unexplained: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """(cells,) each: the probability of a listed change, and of a found one.

    `unexplained` (cells,) is the probability of lacking both Y and XIST, for a reason unknown.
    """
    hinted = [each.presence * each.carriers for each in findings.hints]
    hinted.append((1 - findings.flat_presence) * classes.shares.member[0])
    hinted += [] if unexplained is None else [UNKNOWN * unexplained]
    unseen = [each for each in clones if each.clone.id not in classes.clone_ids]

    def combined(unrelated: bool, also: np.ndarray | bool, hints: list[np.ndarray]) -> np.ndarray:
        sure = classes.shares.probability(classes.in_clones(unrelated=unrelated) | also)
        doubts = [each.probability for each in unseen if each.clone.unrelated == unrelated]
        doubt = sum(map(np.nan_to_num, doubts)) + np.max(hints or [np.zeros(1)], axis=0)
        return np.maximum(sure, np.minimum(sure + doubt, MAX_UNDETECTED))

    found = combined(True, classes.having(*classes.found), hinted)
    return combined(False, False, []) if findings.search.hypothesis.clones else found, found


def hint_warning(hint: Hint, bins: Bins) -> str:
    names = (change_id(bins.region(each.run), each.kind(bins)) for each in hint.changes)
    assay = "A SNP array" if any(each.kind(bins) == "loh" for each in hint.changes) else "FISH"
    return (
        f"{hint.cells:,} of the cells hint at {', '.join(names)}, with a probability of "
        f"{hint.presence:.2f}. So they are not called normal. {assay} could settle it."
    )


def _beyond_counts(clone: AberrantClone, findings: Findings) -> bool:
    """Without alleles, a karyotype's LOH has as little say in the calls as its translocations."""
    if findings.search.bins.alleles is not None or clone.earlier or not clone.iscn:
        return False
    missing = clone.steps.keys() & findings.absent.keys()
    return {e.change for e in findings.search.hypothesis.aberrations if e.id in missing} == {"loh"}


def _as_shown(clone: AberrantClone, findings: Findings, classes: Classes) -> AberrantClone:
    """An earlier sample's clone that is there, without the changes that its cells have lost."""
    own = classes.clone_ids == clone.id
    if not (clone.earlier and own.any()):
        return clone
    earlier = {each.id for each in findings.search.hypothesis.aberrations if each.earlier}

    def lost(name: str) -> bool:
        if name in findings.absent:
            return findings.absent[name].verdict == "not_detected"
        return not (classes.having(name) & own).any()

    steps = {n: step for n, step in clone.steps.items() if not (n in earlier and lost(n))}
    return replace(clone, steps=steps)


def _detected(
    clone: AberrantClone, own: np.ndarray, findings: Findings, classes: Classes
) -> CloneFit:
    judged = [each for carried, each in findings.present if (carried.classes & own).any()]
    sure = sum(each.verdict == "detected" for each in judged)
    if len(judged) == 1:
        reason = judged[0].reason
    else:
        reason = f"The same cells show {len(judged)} changes together, and {sure} of them alone."
    probability = classes.shares.probability(own)
    return CloneFit(
        clone=clone,
        probability=probability,
        fraction=float(probability.mean()),
        fraction_interval=classes.shares.interval(own),
        verdict="detected",
        reason=reason,
        smallest_clone=min((each.smallest for each in judged if each.smallest), default=None),
    )


def _absent(
    clone: AberrantClone, findings: Findings, classes: Classes, eligible: np.ndarray
) -> CloneFit:
    """Its cells could only be those that have the changes of it which the mixture does show."""
    judgement = findings.absent_clones[clone.id]
    shown = [name for name in clone.steps if name not in findings.absent]
    if judgement is None:
        reason = "Its changes are there, but no cells were seen to have just this set of them."
        judgement = Judgement(reason, doubt=0.0)
    possible = np.all([classes.having(name) for name in shown], axis=0)
    if not shown:
        possible = ~classes.in_clones(unrelated=False)
    elif len(shown) == len(clone.steps):
        possible = np.ones_like(possible)  # Its judgement has looked at each cell.
    probability = judgement.doubt * classes.shares.probability(possible) * eligible
    if _beyond_counts(clone, findings):
        probability = np.full_like(probability, np.nan)
    ruled_out = judgement.verdict == "not_detected"
    return CloneFit(
        clone=clone,
        probability=probability,
        fraction=float(probability.mean()) if ruled_out else np.nan,
        fraction_interval=(0.0, judgement.largest),
        verdict=judgement.verdict,
        reason=judgement.reason,
        smallest_clone=judgement.smallest,
    )
