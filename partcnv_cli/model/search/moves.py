"""Moves that change the classes' genomes and leave them their cells. Each must raise the score."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from partcnv_cli.model.evidence.data import Data
from partcnv_cli.model.genomes.changes import NO_MINOR, Change, changes_of, loh_of, steps_of
from partcnv_cli.model.genomes.genomes import NEAR_HAPLOID_SHARE, Genomes, flat_genomes
from partcnv_cli.model.search.prior import MANY_CHANGES, PLOIDIES
from partcnv_cli.model.search.score import LOW_RESPONSE, Score, Scored

# Gains under this are not worth a new fit.
MIN_GAIN = 0.05
# With this share of a genome changed one way, that may be its level, and the rest what changed.
OTHER_LEVEL_SHARE = 0.15
# Edits may make up for so much of what another ploidy or level loses at first, and for twice
# as much at a lower ploidy, whose coarser steps take more of them.
WORTH_EDITING = 30.0
# Two changes that overlap by more than this may be one, read with other ends.
ONE_EVENT = 0.7


@dataclass(frozen=True)
class Move:
    """Changes that are added to the classes of a mask."""

    classes: np.ndarray
    changes: Sequence[Change]

    def applied(self, genomes: Genomes) -> Genomes:
        return genomes.changed(self.classes, self.changes)


@dataclass(frozen=True)
class Branch:
    """What a class has that its parent lacks, and the classes that inherit it."""

    parent: int | None
    classes: np.ndarray
    changes: list[Change]


@dataclass(frozen=True)
class Editor:
    score: Score
    data: Data
    free: np.ndarray  # (classes,) bool: those whose genomes may change
    edited: Sequence[int]  # those of them whose own branches the moves start from
    distinct: bool = False  # no two classes may come to have one genome

    def improved(self, now: Scored, *, afresh: bool = False) -> Scored:
        """Read each branch's genome again, and then make single moves while any gains.

        With `afresh`, the classes' ploidies and their kinship are in question too.
        """
        branches = [self._branch(now, number) for number in self.edited]
        if afresh and any(len(each.changes) >= MANY_CHANGES for each in branches if each.parent):
            now = self._best([now, self._read_alone(now)])
        for number in self.edited:
            now = self._best([now, *self._readings(now, number, afresh)])
            if self.data.shows_haplotypes.any():
                now = self._best([now, *self._loh_readings(now, number)])
        return self._climb(now, self._moves)

    def other_readings(self, now: Scored) -> Iterator[Scored]:
        """The best genomes at each other ploidy and level, for clones with many changes."""
        many = [n for n in self.edited if len(now.genomes.changes(n)) >= MANY_CHANGES]
        founded = (now.tree.lineage(n) & self.free for n in self.edited if self._founds(now, n))
        families = [classes for classes in founded if classes[many].any()]
        for classes in _distinct(*families, *[np.any(families, axis=0)] * bool(families)):
            editor = replace(self, edited=np.flatnonzero(classes).tolist())
            for each in self.score.many(list(self._at_other_levels(now.genomes, classes))):
                lower = each.genomes.ploidy.max() < now.genomes.ploidy.max()
                if each.value > now.value - WORTH_EDITING * (1 + lower):
                    yield editor._climb(each, editor.edits)

    def edits(self, now: Scored, places: Container[str]) -> Iterator[Move]:
        """Of the changes that the classes have. Those outside some chromosomes may be left out."""
        everyone, branches = self.free, [self._branch(now, n) for n in range(len(self.free))]
        every = [change for branch in branches for change in branch.changes]
        for number in self.edited:
            branch = branches[number]
            alone, copy = np.arange(len(everyone)) == number, 1 / now.genomes.ploidy[number]
            above = now.tree.lineage(branch.parent) & everyone
            children = (child for child, parent in now.tree.parents.items() if parent == number)
            # Without it, a class or a child lacks the change. Undone in all, it is flipped.
            undone = _distinct(
                branch.classes, alone, above, everyone, *map(now.tree.lineage, children)
            )
            for change in (
                e for e in branch.changes if self.score.bins.chromosome[e.start] in places
            ):
                yield from (Move(classes & everyone, [-change]) for classes in undone)
                if not self._autosomal[change.start]:
                    continue
                # The classes above may have it too, or its first copy.
                for step in {change.step, np.sign(change.step) * copy}:
                    yield Move(above & ~branch.classes, [replace(change, step=step)])
                yield from (Move(branch.classes, each) for each in self._other_copies(change, copy))
                base = now.genomes.changed(branch.classes, [-change])
                ends = [self.score.reader(now, base, branch.classes).best_ends(change)]
                # With the very ends of another branch's change, the two may be one event.
                ends += [change.at(e.start, e.stop) for e in every if e.overlap(change) > ONE_EVENT]
                for other in dict.fromkeys(each for each in ends if each != change):
                    yield Move(branch.classes, [-change, other])
            if branch.parent is not None:
                yield Move(branch.classes, [-each for each in branch.changes])
                yield Move(everyone & (np.arange(len(alone)) == branch.parent), branch.changes)

    def joins(self, now: Scored, classes: np.ndarray, change: Change) -> Iterator[Move]:
        """The classes get a listed change, or its best part if its ends are not known."""
        yield Move(classes, [change])
        if self._autosomal[change.start] and change not in self.score.prior.seen_earlier:
            yield Move(classes, [self.score.reader(now, now.genomes, classes).best_ends(change)])

    def _moves(self, now: Scored, places: Container[str]) -> Iterator[Move]:
        """The edits; and the listed changes that a class lacks, and a man's loss of Y."""
        yield from self.edits(now, places)
        usual = [change for each in self.data.evidence for change in each.usual_changes]
        for change in [*self.score.prior.listed.values(), *usual]:
            if self.score.bins.chromosome[change.start] not in places:
                continue
            touched = now.genomes.touched(change)
            for number in (number for number in self.edited if not touched[number]):
                alone = np.arange(len(touched)) == number
                for classes in _distinct(now.tree.lineage(number) & self.free, alone):
                    yield from self.joins(now, classes, change)

    def _read_alone(self, now: Scored) -> Scored:
        """Classes that came from one mixed class may be unrelated, so each is also read alone."""
        dosage, one = now.genomes.dosage.copy(), np.ones(1, dtype=bool)
        for number in self.edited:
            score = Score(self.score.prior, self.score.pools.alone(number), np.ones(1))
            alone = Editor(score, self.data, one, [0])
            read = alone._best(alone._readings(score(flat_genomes(score.bins)), 0, True))
            dosage[number, self._autosomal] = read.genomes.dosage[0, self._autosomal]
        read = self.score(now.genomes.with_dosage(dosage))
        return self._climb(read, partial(self._drops, self.edited))

    def _readings(self, now: Scored, number: int, afresh: bool) -> Iterator[Scored]:
        """Many changes may pay for a clone or a ploidy where one does not, so they come together.

        A founding clone is read `afresh` at each ploidy, and at a low response.
        """
        bins, branch = self.score.bins, self._branch(now, number)
        without = self._without(now, number)
        changes = self.score.reader(now, without, branch.classes).changes(
            now.genomes.ploidy[number]
        )
        steps = steps_of(changes, len(bins)) - steps_of(branch.changes, len(bins)) * self._autosomal
        if branch.changes:
            parts = self._by_chromosome(branch.classes, changes_of(bins, steps))
            yield self._climb(now, lambda *_: parts, repeat=False)
        read = [without.changed(branch.classes, changes)]
        if afresh and self._founds(now, number) and len(changes) >= MANY_CHANGES:
            read += self._at_each_ploidy(now, number)
        best = max(self.score.many(read), key=lambda each: each.value)
        yield self._climb(best, partial(self._drops, [number]))

    def _at_each_ploidy(self, now: Scored, number: int) -> Iterator[Genomes]:
        classes, own = now.tree.lineage(number) & self.free, now.genomes.ploidy[number]
        without, rescaled = self._without(now, number), np.outer(classes, self._autosomal)
        for ploidy, response in [(2, LOW_RESPONSE), *((each, 1.0) for each in PLOIDIES)]:
            dosage = np.where(rescaled, 1 + (without.dosage - 1) * own / ploidy, without.dosage)
            base = without.with_dosage(dosage)
            reader = replace(self.score.reader(now, base, classes), response=response)
            yield base.changed(classes, reader.changes(ploidy))

    def _at_other_levels(self, genomes: Genomes, classes: np.ndarray) -> Iterator[Genomes]:
        """The same steps in copies at each ploidy, or those from a level one copy up or down.

        No last copy comes or goes.
        """
        # Beside a tetraploid class, one whose copies are all even is tetraploid too.
        most = genomes.ploidy[classes].max()
        ploidies = np.where(most % genomes.ploidy, genomes.ploidy, most)
        steps = (genomes.dosage - 1) * ploidies[:, None]
        moved = np.outer(classes, self._autosomal) & (genomes.dosage > 0)
        for level in (0, -1, 1):
            # A level that few genes have would leave nearly all of them changed.
            at_level = (steps[:, : genomes.bins.y].round() == level) @ genomes.bins.genome_share
            own = np.where(at_level > OTHER_LEVEL_SHARE, level, 0)[:, None]
            for ploidy in PLOIDIES if not level or own[classes].any() else ():
                dosage = np.maximum(ploidy + steps - own, 1) / ploidy
                other = genomes.with_dosage(np.where(moved, dosage, genomes.dosage))
                if other.keys != genomes.keys:
                    yield other

    def _loh_readings(self, now: Scored, number: int) -> Iterator[Scored]:
        """With one haplotype nearly everywhere, a genome is more simply a near-haploid one."""
        bins, branch = self.score.bins, self._branch(now, number)
        undone = [-each for each in branch.changes if not each.step]
        without = now.genomes.changed(branch.classes, undone)
        changes = self.score.reader(now, without, branch.classes).loh()
        parts = self._by_chromosome(branch.classes, [*undone, *changes])
        yield self._climb(now, lambda *_: parts, repeat=False)
        read = [without.changed(branch.classes, changes)]
        if sum(bins.genome_share[each.run].sum() for each in changes) > NEAR_HAPLOID_SHARE:
            kept = np.where(read[0].skew == NO_MINOR, 0.5, 1)
            halved = np.where(np.outer(branch.classes, self._autosomal), kept, read[0].dosage)
            read.append(read[0].with_dosage(halved))
        for genomes in read:
            yield self._climb(self.score(genomes), partial(self._drops, [number]))

    @property
    def _autosomal(self) -> np.ndarray:
        return self.score.bins.autosomal

    def _other_copies(self, change: Change, copy: float) -> Iterator[list[Change]]:
        """A copy more or fewer. With alleles, the haplotypes may share the copies in other ways."""
        if change.step:
            yield from ([Change(change.start, change.stop, step)] for step in (-copy, copy))
        if not self.data.shows_haplotypes[change.run].any():
            return
        if not change.step:
            yield [-change, Change(change.start, change.stop, -copy)]
            yield [Change(change.start, change.stop, copy)]
            return
        yield [-change, loh_of(change.run)]
        for skew in {*range(NO_MINOR + 1)} - {change.skew}:
            yield [Change(change.start, change.stop, 0.0, skew - change.skew)]

    def _branch(self, now: Scored, number: int) -> Branch:
        parent, classes = now.tree.parents[number], now.tree.lineage(number) & self.free
        return Branch(parent, classes, now.genomes.changes(number, parent))

    def _founds(self, now: Scored, number: int) -> bool:
        return (parent := now.tree.parents[number]) is None or now.genomes.flat[parent]

    def _without(self, now: Scored, number: int) -> Genomes:
        """Less a branch's steps of dosage on the autosomes."""
        branch = self._branch(now, number)
        steps = steps_of(branch.changes, len(self.score.bins)) * self._autosomal
        return now.genomes.with_dosage(now.genomes.dosage - branch.classes[:, None] * steps)

    def _drops(self, numbers: Sequence[int], now: Scored, _: Container[str]) -> Iterator[Move]:
        for branch in (self._branch(now, number) for number in numbers):
            yield from (Move(branch.classes, [-each]) for each in branch.changes)

    def _by_chromosome(self, classes: np.ndarray, changes: Iterable[Change]) -> list[Move]:
        groups: dict[str, list[Change]] = {}
        for each in changes:
            groups.setdefault(self.score.bins.chromosome[each.start], []).append(each)
        return [Move(classes, own) for own in groups.values()]

    def _best(self, scored: Iterable[Scored]) -> Scored:
        return max(filter(self._allowed, scored), key=lambda each: each.value)

    def _allowed(self, scored: Scored) -> bool:
        return not self.distinct or len(set(scored.genomes.keys)) == len(scored.genomes)

    def _climb(
        self,
        now: Scored,
        moves: Callable[[Scored, Container[str]], Iterable[Move]],
        repeat: bool = True,
    ) -> Scored:
        """The best move on each chromosome is made, and then those chromosomes are tried again."""
        chromosome, waiting = self.score.bins.chromosome, set(self.score.bins.chromosomes)
        while waiting:
            placed = (
                ({chromosome[each.start] for each in move.changes}, move)
                for move in moves(now, waiting)
            )
            tried = [
                (places, move) for places, move in placed if places & waiting and move.classes.any()
            ]
            scored = self.score.edited(now, [move.applied(now.genomes) for _, move in tried])
            better = (
                number for number, each in scored.items() if each.value > now.value + MIN_GAIN
            )
            waiting = set()
            for number in sorted(better, key=lambda number: -scored[number].value):
                (places, move), moved = tried[number], scored[number]
                if not places & waiting:
                    moved = self.score(move.applied(now.genomes), now) if waiting else moved
                    if moved.value > now.value + MIN_GAIN and self._allowed(moved):
                        now, waiting = moved, waiting | places
            if not repeat:
                break
        return now


def _distinct(*masks: np.ndarray) -> list[np.ndarray]:
    return list({mask.tobytes(): mask for mask in masks}.values())
