"""What each change adds to the best tree's score, or would add."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from partcnv_cli.data.hypothesis import AberrantClone
from partcnv_cli.data.shares import as_percent
from partcnv_cli.model.genomes.bins import runs_of
from partcnv_cli.model.genomes.changes import Change, steps_of
from partcnv_cli.model.likelihood.cell_terms import Cells
from partcnv_cli.model.likelihood.expression import RESPONSE_SD
from partcnv_cli.model.lineages import T_NK
from partcnv_cli.model.search.carried import Carried
from partcnv_cli.model.search.moves import Move
from partcnv_cli.model.search.outlook import Unchanged, as_normal, unchanged
from partcnv_cli.model.search.presence import RULED_OUT_UP_TO, Support
from partcnv_cli.model.search.prior import MARGIN
from partcnv_cli.model.search.rivals import Rival
from partcnv_cli.model.search.visit import Visit
from partcnv_cli.model.verdicts.ploidy import may_be_haploid
from partcnv_cli.model.verdicts.trees import Trees
from partcnv_cli.model.verdicts.verdict import (
    SAME_AS_DECLARED,
    UNKNOWN,
    UNTESTED_CARRIER,
    X_CAVEAT,
    Judgement,
    judge_absent,
    judge_present,
)

# A change that a rival makes longer by this many genes is suspected of going on there.
LONGER_BY = 60
# SDs for a bound of 97.5%, if it is as likely as not that a clone's cells all have a change.
ONE_SIDED_Z = 1.64
NEAR_HAPLOID = (
    "Dosage is relative. A clone has twice as much of several chromosomes as of this one, so it "
    "may be near-haploid: it would then have kept those, and lost this one with the rest."
)


def without_change(visit: Visit, carried: Carried) -> Rival:
    """The same tree without it. If that takes a class away, the cells must miss it too."""
    classes, now = visit.clones.classes, visit.scored
    then = visit.score(now.genomes.changed(carried.classes, [-carried.change]), now)
    without = replace(classes, genomes=then.genomes)
    evidence, cost = now.log_likelihood - then.log_likelihood, now.tree.cost - then.tree.cost
    if then.tree.clones < now.tree.clones:
        missed = -visit.without(without.merged(), carried.classes, cost).support.evidence
        support = Support(min(evidence, missed), max(cost, 0))
    elif carried.name or carried.change.lies_in(*visit.prior.listed.values()):
        # A piece of a listed change costs as little as that change, so it needs its margin too.
        margin = _margin(visit, carried.name, carried.classes) if carried.name else MARGIN
        support = Support(evidence, max(cost + margin, 0))
    else:
        support = Support(evidence, max(cost, 0), visit.tempering)
    return Rival(without, (-support).unadopted())


def without_flat_classes(visit: Visit) -> Iterator[Rival]:
    """By chance, a few of the clones' cells may seem flat, and a donor's the patient's."""
    classes, cells = visit.clones.classes, visit.clones.bins.cells
    flat = classes.genomes.flat
    if len(classes) == 1 or (flat.sum() == 1 and len(cells.known_normal)):
        return
    for gone in np.eye(len(classes), dtype=bool)[flat & (classes.member.mean(axis=1) <= 0.5)]:
        expected = flat.sum() == 1 and _has_t_cells(cells)
        rival = visit.without(classes.taken(~gone), gone, 0.0 if expected else MARGIN)
        # A class that fills a cell type says little in single cells, and more in its pooled genes.
        # Both are of the same molecules, so each counts half. If they disagree, neither wins.
        single, pooled = rival.support.evidence, _as_a_clone(visit, gone)
        support = replace(rival.support, evidence=min(single, (single + pooled) / 2))
        contested = bool(support.presence > UNKNOWN and pooled < -MARGIN)
        yield replace(rival, support=replace(support, contested=contested))


def judge_carried(visit: Visit, trees: Trees, carried: Carried, own: Rival) -> Judgement:
    """Against its `own` absence, or against a more probable tree that lacks it too."""
    change = carried.change
    other = trees.dissent(trees.having(change, carried.classes))
    rival = other if other and other.support.presence > own.support.presence else own
    counts = as_normal(visit.clones, [change])
    judgement = judge_present(-rival.support, counts, visit.prior.alone([change]))
    if len(set(own.classes.genomes.keys)) < len(own.classes):
        return judgement  # It sets its class apart, so the mixture has counted its cells.
    return replace(judgement, lacking=min(_lacking(visit, carried), judgement.smallest or 1))


def _lacking(visit: Visit, carried: Carried) -> float:
    """The share of all cells that could lack a change, by how strongly its pool shows it."""
    change, now = carried.change, visit.scored
    if not (change.step and visit.clones.bins.autosomal[change.run].all()):
        return 0.0
    reader = visit.score.reader(now, now.genomes, carried.classes)
    precision, shown = np.sum(reader.shown(change.run), axis=1)
    without = float(reader.log_ratios(-change).mean())
    error = np.hypot(np.sqrt(visit.tempering / precision) / without, RESPONSE_SD)
    part = np.clip(shown / precision / without + ONE_SIDED_Z * error, 0, 1)
    return float(part * visit.clones.classes.member[carried.classes].sum(axis=0).mean())


def suspected(trees: Trees, known: Sequence[Change]) -> Iterator[tuple[Change, Judgement]]:
    """The changes that only rivals have, but for those `known`. One for a chromosome and kind."""
    best, places = trees.best.genomes, set()
    for rival in sorted(trees.rivals, key=lambda each: -each.support.presence):
        if rival.support.presence <= RULED_OUT_UP_TO:
            break
        genomes = rival.classes.genomes
        new = (number for number, key in enumerate(genomes.keys) if key not in best.keys)
        for whole in dict.fromkeys(each for number in new for each in genomes.changes(number)):
            change = _beyond(whole, known)
            if not change or (place := change.place(best.bins)) in places:
                continue
            carriers = trees.members(rival, trees.having(change))
            if carriers.any() and (
                change == whole or best.bins.gene_count(change.run) >= LONGER_BY
            ):
                places.add(place)
                share = as_percent(float(carriers.mean()))
                reason = f"About {share} of the cells may have it: {rival.support}."
                yield change, Judgement(reason, rival.support.presence, rival.support)


def judge_missing(
    visit: Visit, trees: Trees, names: Sequence[str], split: Rival | None, reported: float | None
) -> Judgement:
    """For listed changes that the tree lacks: in a further class, in a clone, or in a rival."""
    bins, classes, now = visit.clones.bins, visit.clones.classes, visit.scored
    changes, genomes = [visit.prior.listed[name] for name in names], now.genomes
    ways = [(split.support, split.classes.member[-1])] if split else []
    for own in map(now.tree.lineage, np.flatnonzero(~genomes.flat & ~genomes.donor).tolist()):
        moves = [Move(own, changes), *visit.editor.joins(now, own, changes[0])]
        scored = visit.score.many([e.applied(genomes) for e in moves[: 1 if names[1:] else 3]], now)
        then = max(scored, key=lambda each: each.value)
        cost = then.tree.cost - now.tree.cost + _margin(visit, names[0], own)
        support = Support(then.log_likelihood - now.log_likelihood, max(cost, 0))
        ways.append((support, own @ classes.member))
    group = np.all([trees.having(each) for each in changes], axis=0) & ~trees.genomes.donor
    if rival := trees.dissent(group):
        ways.append((rival.support, trees.members(rival, group)))
    counts = _counts_without(visit, changes)
    mates = {mate for name in names for mate in visit.prior.came_with(name)} - {*changes}
    alone = visit.prior.alone(changes) + MARGIN * bool(mates)
    # Where the patient has no cells, nothing can be split, and nothing speaks for it.
    none = Support(0.0, alone), np.zeros_like(classes.member[0])
    support, carriers = max(ways, key=lambda way: way[0].presence, default=none)
    support = support.unadopted()
    judgement = judge_absent(support, carriers, counts, alone, reported)

    def open_(reason: str, doubt: np.ndarray | float = UNTESTED_CARRIER) -> Judgement:
        return Judgement(reason, max(support.presence, UNKNOWN), support, counts, doubt=doubt)

    if all(bins.chromosome[each.start] == "chrX" for each in changes):
        return open_(f"The cells do not show it, but {X_CAVEAT}")
    if judgement.verdict != "not_detected":
        return open_(SAME_AS_DECLARED) if bins.cells.takes_in_all(carriers) else judgement
    if all(each.step < 0 for each in changes) and (doubled := may_be_haploid(visit)).any():
        return open_(NEAR_HAPLOID, UNTESTED_CARRIER * (doubled @ classes.member))
    for other in (each for number in range(len(genomes)) for each in genomes.changes(number)):
        unlike = replace(other, step=changes[0].step, skew=changes[0].skew)
        if other.kind != changes[0].kind and 2 * unlike.shared_bins(changes[0]) > len(changes[0]):
            reason = f"The cells show a {other.kind} there. {judgement.reason}"
            return replace(judgement, reason=reason)
    return judgement


def judge_clone(
    visit: Visit, trees: Trees, clone: AberrantClone, absent: dict[str, Judgement]
) -> Judgement:
    """Of what the tree lacks of a listed clone that has no class."""
    own = {name: absent[name] for name in clone.steps if name in absent}
    if not own:
        return _judge_combination(visit, clone)
    names = [name for name in visit.listed.changes_in(clone) if name in own]
    if len(names) < 2:
        return own[names[0]] if names else next(iter(own.values()))
    if clone.composite and (open_ := [e for e in own.values() if e.verdict == "inconclusive"]):
        return max(open_, key=lambda each: each.largest)
    whole = judge_missing(visit, trees, names, visit.listed.of_clone(clone), clone.fraction)
    # Cells with a part of its changes would take its name, so a likely part keeps it open.
    for each in [whole, *sorted(own.values(), key=lambda each: -each.presence)]:
        if each.support and each.support.presence > RULED_OUT_UP_TO:
            return replace(each, smallest=whole.smallest)
    # Its other changes say nothing of cells that would have to show this one.
    return next((each for each in [whole, *own.values()] if each.verdict == "not_detected"), whole)


def _judge_combination(visit: Visit, clone: AberrantClone) -> Judgement:
    """For a listed clone whose changes other clones show, as a stemline's are in its subclones.

    Its cells would now be in the class that has most of its changes and no other listed one, or
    in a subclone's. The harder of the two to tell them from decides.
    """
    classes, has, wanted = visit.clones.classes, visit.listed.has, visit.listed.changes_in(clone)
    others = np.any([classes.genomes.donor, *(has[n] for n in has if n not in wanted)], axis=0)
    shared = np.sum([0 * others, *(has[name] for name in wanted)], axis=0)
    below = int(np.where(others | (shared == len(wanted)), -1, shared).argmax())
    ways = []
    if added := [change for name, change in wanted.items() if not has[name][below]]:
        ways.append((_counts_without(visit, added), added, classes.member[below]))
    for changes, above in visit.listed.nearest(clone):
        if not set(changes) & set(wanted.values()):
            counts = _counts_without(visit, further := [-each for each in changes])
            undone = replace(counts, log_ratio=-counts.log_ratio)
            ways.append((undone, further, above @ classes.member))
    if not (ways and (split := visit.listed.of_clone(clone))):
        return Judgement(
            "Its changes are there, but no cells were seen to have just these.", doubt=0.0
        )
    support, carriers, judged = split.support.unadopted(), split.classes.member[-1], []
    for counts, changes, hosts in ways:
        each = judge_absent(support, carriers, counts, visit.prior.alone(changes), clone.fraction)
        judged.append(replace(each, doubt=np.maximum(each.suspects, each.doubt * hosts)))
    hardest = max(judged, key=lambda each: (each.presence, each.largest))
    return replace(hardest, doubt=reduce(np.maximum, (each.doubt for each in judged)))


def _counts_without(visit: Visit, changes: Sequence[Change]) -> Unchanged:
    window = visit.clones.window(steps_of(changes, len(visit.clones.bins)))
    return unchanged(window, window.run(visit.clones.classes).finish(), changes)


def _as_a_clone(visit: Visit, flat: np.ndarray) -> float:
    """What the pools gain if a flat class has the genome of the clone that suits it best."""
    now, numbers = visit.scored, np.arange(len(flat))
    clones = numbers[~now.genomes.flat & (now.genomes.donor == now.genomes.donor[flat])]
    others = [now.genomes.taken(np.where(flat, clone, numbers)) for clone in clones]
    fits = (each.log_likelihood for each in visit.score.many(others, now))
    return max(fits, default=np.inf) - now.log_likelihood


def _margin(visit: Visit, name: str, classes: np.ndarray) -> float:
    mates = [other for other, has in visit.listed.has.items() if has[classes].all()]
    return visit.prior.margin(name, mates)


def _has_t_cells(cells: Cells) -> bool:
    """They are outside most clones, so a flat class beside them needs no margin."""
    return bool((cells.lineages[T_NK] > 0.9).sum() >= 3)


def _beyond(change: Change, known: Sequence[Change]) -> Change | None:
    """Its longest part that no known change of its kind covers."""
    free = np.ones(len(change), dtype=bool)
    for each in filter(change.shared_bins, known):
        free[max(each.start - change.start, 0) : each.stop - change.start] = False
    runs = (run for run in runs_of(free) if free[run.start])
    run = max(runs, key=lambda run: run.stop - run.start, default=None)
    return run and change.at(change.start + run.start, change.start + run.stop)
