"""What each change adds to the final tree's score, or would add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.dosage import rounded
from partcnv_cli.data.shares import as_percent
from partcnv_cli.model.em import expit
from partcnv_cli.model.search.changes import Change, changes_of, steps_of
from partcnv_cli.model.search.moves import Move
from partcnv_cli.model.search.outlook import as_normal, unchanged
from partcnv_cli.model.search.presence import RULED_OUT_UP_TO, Support
from partcnv_cli.model.search.prior import MARGIN
from partcnv_cli.model.search.splits import Split
from partcnv_cli.model.search.tree_search import Search
from partcnv_cli.model.verdicts.carried import Carried
from partcnv_cli.model.verdicts.ploidy import may_be_haploid
from partcnv_cli.model.verdicts.verdict import (
    MAX_UNDETECTED,
    SAME_AS_DECLARED,
    UNKNOWN,
    X_CAVEAT,
    Judgement,
    judge_absent,
    judge_present,
)

NEAR_HAPLOID = (
    "Dosage is relative. A clone has twice as much of several chromosomes as of this one, so it "
    "may be near-haploid: it would then have kept those, and lost this one with the rest."
)


@dataclass(frozen=True)
class Hint:
    """Unlisted changes that fall short, but cannot be ruled out."""

    changes: Sequence[Change]
    presence: float
    carriers: np.ndarray  # (cells,)

    @property
    def cells(self) -> int:
        """That it leaves in doubt."""
        return int((self.presence * self.carriers > RULED_OUT_UP_TO).sum())


def judge_carried(search: Search, carried: Carried) -> Judgement:
    """Against the same tree without it. If that takes a class away, the cells must miss it too."""
    genotypes, change = search.clones.genotypes, carried.change
    without = replace(genotypes, dosage=Move(carried.classes, [-change]).applied(genotypes.dosage))
    now, then = search.score(genotypes.dosage), search.score(without.dosage)
    evidence, cost = now.log_likelihood - then.log_likelihood, now.tree.cost - then.tree.cost
    if then.tree.genomes < now.tree.genomes:
        evidence = min(evidence, search.merged_evidence(without.merged(), carried.classes, cost))
    elif carried.name:
        cost += search.prior.margin(carried.name, search.listed_in(carried.classes))
    counts = as_normal(search.clones, change)
    support = Support(evidence, max(cost, 0), search.allele_evidence(carried.classes, change))
    return judge_present(support, counts, threshold_alone(search, [change]))


def judge_missing(
    search: Search, names: Sequence[str], split: Split | None, reported: float | None
) -> Judgement:
    """For listed changes that the tree lacks: in a further class, or in one of its clones."""
    bins, genotypes = search.bins, search.clones.genotypes
    changes, now = [search.listed[name] for name in names], search.score(genotypes.dosage)
    ways = [(Support(split.evidence, split.cost), split.probability)] if split else []
    for classes in map(now.tree.lineage, range(1, len(genotypes))):
        moves = [Move(classes, changes), *search.editor.joins(now, classes, changes[0])]
        scored = (search.score(move.applied(now.dosage)) for move in moves[: 1 if names[1:] else 3])
        then = max(scored, key=lambda each: each.value)
        cost = then.tree.cost - now.tree.cost
        cost += search.prior.margin(names[0], search.listed_in(classes))
        support = Support(then.log_likelihood - now.log_likelihood, max(cost, 0))
        ways.append((support, classes @ genotypes.member))
    if not ways:
        return Judgement("Other changes of the region leave nothing to test.")
    support, carriers = max(ways, key=lambda way: way[0].presence)
    support = support.short()
    steps = steps_of(changes, len(bins))
    window = search.clones.window(steps)
    counts = unchanged(window, window.run(genotypes).finish(), steps)
    judgement = judge_absent(support, carriers, counts, threshold_alone(search, changes), reported)

    def open_(reason: str, doubt: np.ndarray | float = MAX_UNDETECTED) -> Judgement:
        return Judgement(reason, max(support.presence, UNKNOWN), support, counts, doubt=doubt)

    if all(bins.chromosome[each.start] == "chrX" for each in changes):
        return open_(f"The cells do not show it, but {X_CAVEAT}")
    if judgement.verdict != "not_detected":
        return open_(SAME_AS_DECLARED) if bins.cells.takes_in_all(carriers) else judgement
    doubled = may_be_haploid(search)
    if all(each.kind(bins) == "loss" for each in changes) and doubled.any():
        return open_(NEAR_HAPLOID, MAX_UNDETECTED * (doubled @ genotypes.member))
    for other in (each for row in genotypes.dosage for each in changes_of(bins, row - 1)):
        if 2 * (-other).shared_bins(changes[0]) > len(changes[0]):
            reason = f"The cells show a {other.kind(bins)} there. {judgement.reason}"
            return replace(judgement, reason=reason)
    return judgement


def judge_hinted(split: Split | None) -> Judgement | None:
    """For a listed clone whose changes other clones show, unless its own class is unlikely."""
    if split is None:
        return None
    support = Support(split.evidence, split.cost).short()
    if support.presence <= RULED_OUT_UP_TO:
        return None
    share = as_percent(float(split.probability.mean()))
    reason = f"About {share} of the cells may have just its changes: {support}."
    doubt = (support.presence * split.probability).clip(max=MAX_UNDETECTED)
    return Judgement(reason, support.presence, support, doubt=doubt)


def hints(search: Search) -> list[Hint]:
    """From the flat class's whole genome, and from the parts of it that the scan suspected."""
    bins, genotypes = search.bins, search.clones.genotypes
    now, flat = search.score(genotypes.dosage), np.arange(len(genotypes)) == 0
    changed = {
        bins.chromosome[each] for each in np.flatnonzero((genotypes.dosage != 1).any(axis=0))
    }
    found = [
        Hint(split.changes, Support(split.evidence, split.cost).presence, split.probability)
        for (chromosome, _), split in search.rejected.items()
        if split and chromosome not in changed and (split.genotypes.origin[-1] == 0)
    ]
    if search.editor.free[0]:
        read = changes_of(bins, search.score.reader(now, now.dosage, flat).genome(2))
        ways = [read, *([each] for each in read)] if read else []
        # The flat class may also have the first copy of a clone's change.
        shown = dict.fromkeys(each for row in now.dosage for each in changes_of(bins, row - 1))
        ways += [
            [replace(e, step=np.sign(e.step) / 2)]
            for e in shown
            if abs(e.step) > 0.5 and e.start < bins.y
        ]
        for changes in ways:
            gain = search.score(Move(flat, changes).applied(now.dosage)).value - now.value
            found.append(Hint(changes, Support(gain, 0).presence, genotypes.member[0]))
    found.sort(key=lambda each: -each.presence)
    places: set[str] = set()
    kept = []
    for each in found:
        own = {bins.chromosome[change.start] for change in each.changes}
        if each.presence > RULED_OUT_UP_TO and not own <= places:
            kept.append(each)
            places |= own
    return kept


def flat_presence(search: Search) -> float:
    """The probability that any cells are flat. Among the clones', a few may seem so by chance."""
    genotypes = search.clones.genotypes
    flat = np.arange(len(genotypes)) == 0
    if genotypes.member[0].mean() > 0.5 or len(search.bins.cells.known_normal):
        return 1.0
    return float(expit(search.merged_evidence(genotypes.taken(~flat), flat, 0) - MARGIN))


def threshold_alone(search: Search, changes: Sequence[Change]) -> float:
    """The threshold of a clone that has these changes and no others."""
    return search.prior.tree(rounded(1 + steps_of(changes, len(search.bins)))[None]).cost
