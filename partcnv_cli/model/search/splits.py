"""The move that adds a class: some of a class's cells get further changes.

Pools take the classes' cells as given, so the cells must show the new class too. Its Bayes factor
is the smaller of two: against no such class, and against a class that is a mere cell state.
The second is from the pools, and is lowered by their misfit.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partcnv_cli.model.genomes.changes import Change, steps_of
from partcnv_cli.model.mixture.classes import Classes
from partcnv_cli.model.mixture.tree_fit import Clones, Optimum, Run, Window, most_promising
from partcnv_cli.model.search.moves import Editor
from partcnv_cli.model.search.outlook import unchanged
from partcnv_cli.model.search.presence import POOLED_TEMPERING, Support
from partcnv_cli.model.search.prior import CLONE_COST, Prior
from partcnv_cli.model.search.rivals import Rival
from partcnv_cli.model.search.score import score_of

# Shares of a class from which EM looks for scattered carriers; and a number of cells, if that is
# far fewer. From thousands of cells too many, a start would lose to any other before it came down.
MOST_CELLS = 0.85
SHARES, FEW_CELLS = (0.02, 0.3, MOST_CELLS, 0.99), 20
# EM also starts from a half of each class, or of this many that the change suits best.
HALVED = 3
# From this evidence, the new class's genome is read for more changes, up to so many times.
WORTH_READING, READINGS = 3.0, 3
# Log odds against an assay's miscounting a region, which would fit a change in every cell as well.
BIASED_ASSAY_COST = 5.0


def try_split(
    clones: Clones,
    prior: Prior,
    changes: Sequence[Change],
    parents: np.ndarray,
    *,
    read: bool = True,
) -> Rival | None:
    """The best further class with the changes, from a class of the mask `parents`, if any is new.

    An unlisted change is one copy, whatever the ploidy of the class that it arises in. With
    `read`, the new class may turn out to have other changes too.
    """
    bins, now, data = clones.bins, clones.classes, clones.data
    unlisted = len(changes) == 1 and not changes[0].lies_in(*prior.listed.values())
    scale = np.where(unlisted and bins.autosomal[changes[0].start], 2 / now.genomes.ploidy, 1)
    window = clones.window(steps_of(changes, len(bins)))
    null = window.run(now).finish()
    if not (starts := _starts(window, null, changes, parents, scale, not unlisted)):
        return None
    fit, before, tried = (
        most_promising(starts).finish_against(null),
        prior.tree(now.genomes).cost,
        [],
    )
    last = np.arange(len(now) + 1) == len(now)
    for turn in range(READINGS):
        genomes, parent = fit.classes.genomes, fit.classes.origin[-1]
        cost = prior.tree(genomes).cost - before
        evidence = cell_evidence(fit, null, last, cost)
        if evidence >= WORTH_READING:
            score = score_of(prior, data, fit)
            scored, plain = score(genomes), score(now.genomes.taken(fit.classes.origin))
            # Where whole copies fit the classes badly, a further class would take up some of that.
            misfit = score.misfit(scored, fit.classes.occupied) / POOLED_TEMPERING - 1
            pooled = scored.log_likelihood - plain.log_likelihood
            evidence = min(evidence, max(pooled - CLONE_COST * misfit, pooled / (1 + misfit)))
        own = tuple(genomes.changes(len(now), parent))
        tried.append(Rival(fit.classes, Support(evidence, cost), own))
        if turn == READINGS - 1 or not (read and evidence >= WORTH_READING):
            break
        better = Editor(score, data, last, [len(now)], distinct=True).improved(scored)
        if better.value < scored.value + 1:
            break
        window = clones.window(better.genomes.dosage[-1] - now.genomes.dosage[parent])
        null = window.run(now).finish()
        fit = window.run(replace(fit.classes, genomes=better.genomes)).finish_against(null)
    return max(tried, key=lambda each: each.support.gain)


def cell_evidence(fit: Optimum, null: Optimum, classes: np.ndarray, cost: float) -> float:
    """The log Bayes factor for the classes of a mask, which `null` lacks and which have that cost.

    What is not listed may have been chosen to suit one odd cell, so that cell does not pay for it.
    """
    cells, (prior, posterior) = fit.mixture.cells, (fit.posterior.prior, fit.posterior.classes)
    best_cell = np.log(prior[~classes].sum(axis=0) / posterior[~classes].sum(axis=0)).max()
    evidence = fit.log_marginal - null.log_marginal - min(best_cell, max(cost - CLONE_COST, 0))
    if not fit.classes.occupied[classes].any():
        return min(evidence, 0)
    return min(evidence, BIASED_ASSAY_COST if cells.takes_in_all(classes @ posterior) else np.inf)


def _starts(
    window: Window,
    null: Optimum,
    changes: Sequence[Change],
    parents: np.ndarray,
    scale: np.ndarray,
    listed: bool,
) -> list[Run]:
    """The changes in a part of a class: wherever their level fits, or scattered over it."""
    classes, data = null.classes, window.data

    def divided(number: int, own: Sequence[Change], share: np.ndarray | float) -> Classes:
        # The last copy is lost whatever the ploidy.
        scaled = [replace(e, step=e.step * scale[number]) for e in own] if own is changes else own
        return classes.divided(number, scaled, share)

    def is_new(more: Classes) -> bool:
        return more.genomes.keys[-1] not in classes.genomes.keys

    halves = {n: divided(n, changes, 0.5) for n in np.flatnonzero(parents).tolist()}
    if not (new := [number for number, half in halves.items() if is_new(half)]):
        return []
    few = FEW_CELLS / classes.member.shape[1]
    shares = (*[few] * (few < SHARES[0] / 10), *SHARES)
    choices = [changes] * any(each.step for each in changes)
    if len(changes) == 1 and -1 < changes[0].step < 0:
        # Under one lost copy, cells with none are too far out to count as carriers.
        choices.append([replace(changes[0], step=-1.0)])
    counts = (unchanged(window, null, [each for each in own if each.step]) for own in choices)
    every = [each.gains(shares, classes.member[new]) for each in counts]
    likeliest = np.array(new)[np.argsort(-every[0].max(axis=0))[:HALVED]] if every else new
    starts = [window.run(halves[number], level=True) for number in sorted(likeliest)]
    if listed:
        # From a half, EM may give a whole cell type's dosage to the region effects, and stay there.
        largest = new[classes.member[new].sum(axis=1).argmax()]
        starts.append(window.run(divided(largest, changes, MOST_CELLS), level=True))
    guesses = (each.carriers(change) for change in changes for each in data.evidence)
    if (carriers := next((each for each in guesses if each is not None), None)) is not None:
        number = new[(classes.member[new] @ carriers).argmax()]
        starts.append(window.run(divided(number, changes, carriers)))
    for choice, gains in zip(choices, every, strict=True):
        share, best = np.unravel_index(gains.argmax(), gains.shape)
        scattered = divided(new[best], choice, shares[share])
        if is_new(scattered) and (choice is changes or gains.max() > WORTH_READING):
            starts.append(window.run(scattered))
    return starts
