"""One tree of the search, fitted to the cells, and the trees that are a step away from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.mixture.classes import Classes
from partcnv_cli.model.mixture.tree_fit import Clones
from partcnv_cli.model.search.carried import carried_changes
from partcnv_cli.model.search.listed_splits import ListedSplits
from partcnv_cli.model.search.moves import Editor
from partcnv_cli.model.search.presence import Support
from partcnv_cli.model.search.prior import MANY_CHANGES, Prior
from partcnv_cli.model.search.rivals import Rival, pooled_rivals
from partcnv_cli.model.search.scan import rough_scores
from partcnv_cli.model.search.score import Score, Scored, score_of
from partcnv_cli.model.search.splits import cell_evidence, try_split

# Unlisted clones are sought among this many cells. The model's misfit adds up over the cells as
# evidence does, and false findings have been counted only in samples up to this size.
SEARCHED_CELLS = 10_000
# A change is faint in a class that shows this many SDs too little of it.
FAINT_FROM = 1.5


@dataclass(frozen=True)
class Visit:
    """Each of its parts is worked out once, when it is first asked for."""

    clones: Clones
    prior: Prior

    @cached_property
    def score(self) -> Score:
        return score_of(self.prior, self.clones.data, self.clones.optimum)

    @cached_property
    def scored(self) -> Scored:
        return self.score(self.clones.genomes)

    @cached_property
    def tempering(self) -> float:
        """Of the pools' log odds."""
        return self.score.misfit(self.scored, self.clones.classes.occupied)

    @cached_property
    def editor(self) -> Editor:
        classes, known = self.clones.classes, self.clones.bins.cells.known_normal
        free = classes.occupied
        # Known normal cells are the better reference, so only a split can give them a change.
        if len(known) and classes.member[classes.genomes.flat][:, known].sum(axis=0).mean() > 0.5:
            free &= ~classes.genomes.flat
        return Editor(self.score, self.clones.data, free, np.flatnonzero(free).tolist())

    @cached_property
    def listed(self) -> ListedSplits:
        classes, prior = self.clones.classes, self.prior
        carried = carried_changes(
            classes, prior.tree(classes.genomes), prior.hypothesis, prior.listed
        )
        return ListedSplits(self.clones, prior, carried, self.split)

    @cached_property
    def edited(self) -> list[Rival]:
        return pooled_rivals(self.editor, self.clones.classes, self.tempering)

    @cached_property
    def merged(self) -> list[Rival]:
        """Without each clone."""
        classes, cost, rivals = self.clones.classes, self.scored.tree.cost, []
        for gone in np.eye(len(classes), dtype=bool)[~classes.genomes.flat]:
            without = classes.taken(~gone)
            rivals.append(self.without(without, gone, cost - self.prior.tree(without.genomes).cost))
        return rivals

    def faint(self, classes: np.ndarray) -> list[Change]:
        """One copy against each change that a class of the mask shows weakly, the weakest first."""
        genomes = self.clones.genomes
        scores: dict[Change, float] = {}
        for number in np.flatnonzero(classes).tolist():
            reader = self.score.reader(self.scored, genomes, np.arange(len(classes)) == number)
            for each in (
                e for e in genomes.changes(number) if e.step and self.clones.bins.autosomal[e.start]
            ):
                precision, shown = np.sum(reader.shown(each.run), axis=1)
                undoing = Change(each.start, each.stop, -0.5 if each.step > 0 else 0.5)
                score = np.sign(undoing.step) * shown / np.sqrt(precision * self.tempering)
                scores[undoing] = max(score, scores.get(undoing, -np.inf))
        return sorted(
            (e for e in scores if scores[e] > FAINT_FROM), key=scores.__getitem__, reverse=True
        )

    def stem_changes(self) -> list[tuple[Change, int]]:
        """Changes that came with others, and that some cells of the parent class may have alone.

        Each has that parent. The likeliest is first.
        """
        genomes, bins, scored = self.clones.genomes, self.clones.bins, []
        for number, parent in self.scored.tree.parents.items():
            own = genomes.changes(number, parent)
            if parent is not None and 1 < len(own) < MANY_CHANGES:
                own = [each for each in own if each.step and bins.autosomal[each.start]]
                rough = rough_scores(self.clones, own, np.arange(len(genomes)) == parent)
                scored += [(*pair, parent) for pair in zip(rough, own, strict=True)]
        scored.sort(key=lambda each: -each[0])
        return [(change, parent) for score, change, parent in scored if score > 0]

    def without(self, fewer: Classes, gone: np.ndarray, cost: float) -> Rival:
        """The `fewer` classes, which lack those of the mask `gone` and save that cost."""
        null = self.clones.whole.run(fewer).finish_against(self.clones.optimum)
        evidence = cell_evidence(self.clones.optimum, null, gone, cost)
        return Rival(null.classes, -Support(evidence, cost))

    def split(
        self, changes: Sequence[Change], parents: np.ndarray, read: bool = True
    ) -> Rival | None:
        read &= self.clones.classes.member.shape[1] <= SEARCHED_CELLS
        return try_split(self.clones, self.prior, changes, parents, read=read)

    def either_way(self, change: Change, parents: np.ndarray) -> Rival | None:
        """A gain in a few cells of a flat class may be a loss in the rest of their cell type."""
        split = self.split([change], parents)
        if not (
            split and split.support.gain > 0 and self.clones.genomes.flat[split.classes.origin[-1]]
        ):
            return split
        mirrored = change.step and self.clones.bins.autosomal[change.start]
        other = self.split([-change], parents & self.clones.genomes.flat) if mirrored else None
        return other if other and other.support.gain > split.support.gain else split
