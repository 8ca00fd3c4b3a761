"""The move that adds a class: some of a class's cells get further changes.

Pools take the classes' cells as given, so the cells must show the new class too. Its Bayes factor
is the smaller of two: against no such class, and against a class that is a mere cell state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.model.mixture.genotypes import Genotypes
from partcnv_cli.model.mixture.imbalance import loh_carriers
from partcnv_cli.model.mixture.tree_fit import Clones, Optimum, Run, Window, most_promising
from partcnv_cli.model.search.changes import Change, changes_of, steps_of
from partcnv_cli.model.search.moves import Editor
from partcnv_cli.model.search.outlook import unchanged
from partcnv_cli.model.search.prior import CLONE_COST, Prior
from partcnv_cli.model.search.score import score_of

# Shares of a class from which EM looks for scattered carriers; and a number of cells, if that is
# far fewer. From thousands of cells too many, a start would lose to any other before it came down.
SHARES, FEW_CELLS = (0.02, 0.3, 0.85, 0.99), 20
# From this evidence, the new class's genome is read for more changes, up to so many times.
WORTH_READING, READINGS = 3.0, 3
# Log odds against an assay's miscounting a region, which would fit a change in every cell as well.
BIASED_ASSAY_COST = 5.0


@dataclass(frozen=True)
class Split:
    changes: Sequence[Change]  # that set the new class apart
    genotypes: Genotypes  # with the new class last
    evidence: float
    cost: float

    @property
    def gain(self) -> float:
        return self.evidence - self.cost

    @property
    def probability(self) -> np.ndarray:
        """(cells,) of being in the new class, if it is there."""
        return self.genotypes.member[-1]


def try_split(
    clones: Clones,
    prior: Prior,
    changes: Sequence[Change],
    parents: np.ndarray,
    scan_y: bool,
    *,
    read: bool = True,
) -> Split | None:
    """The best further class with the changes, from a class of the mask `parents`, if any is new.

    An unlisted change is one copy, whatever the ploidy of the class that it arises in. With
    `read`, the new class may turn out to have other changes too.
    """
    count, now = len(clones.bins), clones.genotypes
    tree, unlisted = (
        prior.tree(now.dosage),
        len(changes) == 1 and not changes[0].lies_in(*prior.listed.values()),
    )
    scale = np.where(unlisted and clones.bins.autosomal[changes[0].start], 2 / tree.ploidy, 1)
    window = clones.window(steps_of(changes, count))
    null = window.run(now).finish()
    if not (starts := _starts(window, null, changes, parents, scale)):
        return None
    fit, before, tried = most_promising(starts).finish_against(null), tree.cost, []
    last = np.arange(len(now) + 1) == len(now)
    for turn in range(READINGS):
        dosage, origin = fit.genotypes.dosage, fit.genotypes.origin
        own = changes_of(clones.bins, dosage[-1] - now.dosage[origin[-1]])
        cost = prior.tree(dosage).cost - before
        split = Split(own, fit.genotypes, evidence := cell_evidence(fit, null, last, cost), cost)
        if evidence < WORTH_READING:
            tried.append(split)
            break
        score = score_of(prior, fit)
        scored = score(dosage)
        from_genes = scored.log_likelihood - score(now.dosage[origin]).log_likelihood
        tried.append(replace(split, evidence=min(evidence, from_genes)))
        if turn == READINGS - 1 or not read:
            break
        better = Editor(score, scan_y, last, [len(now)], distinct=True).improved(scored)
        if better.value < scored.value + 1:
            break
        window = clones.window(better.dosage[-1] - now.dosage[origin[-1]])
        null = window.run(now).finish()
        fit = window.run(replace(fit.genotypes, dosage=better.dosage)).finish_against(null)
    return max(tried, key=lambda each: each.gain)


def cell_evidence(fit: Optimum, null: Optimum, classes: np.ndarray, cost: float) -> float:
    """The log Bayes factor for the classes of a mask, which `null` lacks and which have that cost.

    What is not listed may have been chosen to suit one odd cell, so that cell does not pay for it.
    """
    cells, (prior, posterior) = fit.mixture.cells, (fit.posterior.prior, fit.posterior.classes)
    best_cell = np.log(prior[~classes].sum(axis=0) / posterior[~classes].sum(axis=0)).max()
    evidence = fit.log_marginal - null.log_marginal - min(best_cell, max(cost - CLONE_COST, 0))
    if not fit.genotypes.occupied[classes].any():
        return min(evidence, 0)
    return min(evidence, BIASED_ASSAY_COST if cells.takes_in_all(classes @ posterior) else np.inf)


def _starts(
    window: Window, null: Optimum, changes: Sequence[Change], parents: np.ndarray, scale: np.ndarray
) -> list[Run]:
    """The changes in a part of a class: wherever their level fits, or scattered over it."""
    genotypes, count = null.genotypes, len(window.bins)

    def is_new(divided: Genotypes) -> bool:
        return not (divided.dosage[-1] == genotypes.dosage).all(axis=1).any()

    steps = steps_of(changes, count)
    halves = {
        n: genotypes.divided(n, steps * scale[n], 0.5) for n in np.flatnonzero(parents).tolist()
    }
    new = [number for number, half in halves.items() if is_new(half)]
    starts = [window.run(halves[number], level=True) for number in new]
    choices = [steps] * bool(steps[: window.bins.y + 1].any())
    for change in [each for each in changes if each.start > window.bins.y][: len(new) and 1]:
        carriers = loh_carriers(window.bins, change.run)[1]
        number = new[(genotypes.member[new] @ carriers).argmax()]
        starts.append(window.run(genotypes.divided(number, steps, carriers)))
    if len(changes) == 1 and -1 < changes[0].step < 0:
        # Under one lost copy, cells with none are too far out to count as carriers.
        choices.append(np.sign(steps))
    few = FEW_CELLS / genotypes.member.shape[1]
    shares = (*[few] * (few < SHARES[0] / 10), *SHARES)
    for choice in choices if new else ():
        gains = unchanged(window, null, choice * (np.arange(count) <= window.bins.y)).gains(
            shares, genotypes.member[new]
        )
        share, number = np.unravel_index(gains.argmax(), gains.shape)
        own = choice * (scale[new[number]] if choice is steps else 1)
        scattered = genotypes.divided(new[number], own, shares[share])
        if is_new(scattered) and (choice is steps or gains.max() > WORTH_READING):
            starts.append(window.run(scattered))
    return starts
