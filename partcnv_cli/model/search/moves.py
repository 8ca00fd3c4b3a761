"""Moves that change the classes' genomes and leave them their cells. Each must raise the score."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from partcnv_cli.data.dosage import rounded
from partcnv_cli.model.likelihood.bins import NEAR_HAPLOID_SHARE
from partcnv_cli.model.search.changes import Change, changes_of, loss_of_y
from partcnv_cli.model.search.prior import MANY_CHANGES, PLOIDIES
from partcnv_cli.model.search.score import LOW_RESPONSE, Score, Scored

# Gains under this are not worth a new fit.
MIN_GAIN = 0.05


@dataclass(frozen=True)
class Move:
    """Changes on one chromosome, added to the classes of a mask."""

    classes: np.ndarray
    changes: Sequence[Change]

    def applied(self, dosage: np.ndarray) -> np.ndarray:
        dosage = dosage.copy()
        for each in self.changes:
            dosage[self.classes, each.run] = rounded(dosage[self.classes, each.run] + each.step)
        return dosage


@dataclass(frozen=True)
class Branch:
    """What a class has that its parent lacks, and the classes that inherit it."""

    number: int
    parent: int | None
    classes: np.ndarray
    steps: np.ndarray  # (bins,)
    changes: list[Change]


@dataclass(frozen=True)
class Editor:
    score: Score
    scan_y: bool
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
            if self.score.bins.alleles is not None:
                now = self._best([now, *self._loh_readings(now, number)])
        return self._climb(now, self.moves)

    def _read_alone(self, now: Scored) -> Scored:
        """Classes that came from one mixed class may be unrelated, so each is also read alone."""
        dosage, one = now.dosage.copy(), np.ones(1, dtype=bool)
        for number in self.edited:
            alone = Editor(Score(self.score.prior, self.score.pools.alone(number)), False, one, [0])
            flat = alone.score(np.ones((1, dosage.shape[1])))
            row = alone._best(alone._readings(flat, 0, True)).dosage[0]
            dosage[number, self._autosomal] = row[self._autosomal]
        return self._climb(self.score(dosage), partial(self._drops, self.edited))

    def _readings(self, now: Scored, number: int, afresh: bool) -> Iterator[Scored]:
        """Many changes may pay for a clone or a ploidy where one does not, so they come together.

        A founding clone is read `afresh` at each ploidy, and at a low response.
        """
        branch, own = self._branch(now, number), int(now.tree.ploidy[number])
        without = rounded(now.dosage - branch.classes[:, None] * branch.steps * self._autosomal)
        reader = self.score.reader(now, without, branch.classes)
        steps = reader.genome(own)
        parts = self._by_chromosome(branch.classes, steps - branch.steps * self._autosomal)
        if branch.changes:
            yield self._climb(now, lambda _: parts, repeat=False)
        read = [without + branch.classes[:, None] * steps]
        founds = branch.parent is None or (now.dosage[branch.parent] == 1).all()
        if afresh and founds and len(changes_of(self.score.bins, steps)) >= MANY_CHANGES:
            for ploidy, response in [(2, LOW_RESPONSE), *((each, 1.0) for each in PLOIDIES)]:
                base, rescaled = without.copy(), np.ix_(branch.classes, self._autosomal)
                base[rescaled] = rounded(1 + (base[rescaled] - 1) * own / ploidy)
                steps = replace(reader, base=base, response=response).genome(ploidy)
                read.append(base + branch.classes[:, None] * steps)
        best = max(map(self.score, _distinct(*map(rounded, read))), key=lambda each: each.value)
        yield self._climb(best, partial(self._drops, [number]))

    def _loh_readings(self, now: Scored, number: int) -> Iterator[Scored]:
        """With one haplotype nearly everywhere, a genome is more simply a near-haploid one."""
        bins, branch = self.score.bins, self._branch(now, number)
        own = branch.steps * (np.arange(len(bins)) > bins.y)
        without = rounded(now.dosage - branch.classes[:, None] * own)
        steps = self.score.reader(now, without, branch.classes).loh()
        parts = self._by_chromosome(branch.classes, steps - own)
        yield self._climb(now, lambda _: parts, repeat=False)
        read = [rounded(without + branch.classes[:, None] * steps)]
        if -steps[bins.loh].mean() > NEAR_HAPLOID_SHARE:
            read.append(haploid := read[0].copy())
            both = haploid[branch.classes, bins.loh]
            haploid[branch.classes, bins.placed(bins.loh)] = np.where(both, 1, 0.5)
            haploid[branch.classes, bins.loh] = 1
        for dosage in read:
            yield self._climb(self.score(dosage), partial(self._drops, [number]))

    def moves(self, now: Scored) -> Iterator[Move]:
        everyone, y = self.free, self.score.bins.y
        for number in self.edited:
            branch = self._branch(now, number)
            alone, copy = np.arange(len(everyone)) == number, 1 / now.tree.ploidy[number]
            above = now.tree.lineage(branch.parent) & everyone
            children = (child for child, parent in now.tree.parents.items() if parent == number)
            # Without it, a class or a child lacks the change. Undone in all, it is flipped.
            undone = _distinct(
                branch.classes, alone, above, everyone, *map(now.tree.lineage, children)
            )
            for change in branch.changes:
                yield from (Move(classes & everyone, [-change]) for classes in undone)
                if not self._movable(change):
                    continue
                # The classes above may have it too, or its first copy.
                for step in {change.step, np.sign(change.step) * copy if change.start < y else -1}:
                    yield Move(above & ~branch.classes, [replace(change, step=step)])
                yield from (Move(branch.classes, each) for each in self._other_copies(change, copy))
                base = Move(branch.classes, [-change]).applied(now.dosage)
                if (
                    other := self.score.reader(now, base, branch.classes).best_ends(change)
                ) != change:
                    yield Move(branch.classes, [-change, other])
            for classes in _distinct(branch.classes, alone):
                for change in self._expected(now, number):
                    yield from self.joins(now, classes, change)
            if branch.parent is not None:
                yield Move(branch.classes, [-each for each in branch.changes])
                yield Move(everyone & (np.arange(len(alone)) == branch.parent), branch.changes)

    def joins(self, now: Scored, classes: np.ndarray, change: Change) -> Iterator[Move]:
        """The classes get a listed change, or its best part if its ends are not known."""
        yield Move(classes, [change])
        if self._movable(change) and change not in self.score.prior.seen_earlier:
            yield Move(classes, [self.score.reader(now, now.dosage, classes).best_ends(change)])

    @property
    def _autosomal(self) -> np.ndarray:
        return self.score.bins.autosomal

    def _movable(self, change: Change) -> bool:
        return bool(self._autosomal[self.score.bins.placed(change.run).start])

    def _other_copies(self, change: Change, copy: float) -> Iterator[list[Change]]:
        """A copy more or fewer. With alleles, a lost haplotype may have been replaced or not."""
        bins = self.score.bins
        placed = bins.placed(change.run)
        if placed != change.run:
            yield [-change, Change(placed.start, placed.stop, -copy)]
            return
        yield from ([replace(change, step=step)] for step in (-copy, copy))
        if change.step < 0 and (loh := bins.as_loh(placed)).start < loh.stop:
            yield [-change, Change(loh.start, loh.stop, -1)]

    def _branch(self, now: Scored, number: int) -> Branch:
        parent = now.tree.parents[number]
        steps = now.dosage[number] - (1 if parent is None else now.dosage[parent])
        classes = now.tree.lineage(number) & self.free
        return Branch(number, parent, classes, steps, changes_of(self.score.bins, steps))

    def _drops(self, numbers: Sequence[int], now: Scored) -> Iterator[Move]:
        for branch in (self._branch(now, number) for number in numbers):
            yield from (Move(branch.classes, [-each]) for each in branch.changes)

    def _by_chromosome(self, classes: np.ndarray, steps: np.ndarray) -> list[Move]:
        bins, groups = self.score.bins, {}  # type: ignore[var-annotated]
        for each in changes_of(bins, steps):
            groups.setdefault(bins.chromosome[each.start], []).append(each)
        return [Move(classes, changes) for changes in groups.values()]

    def _expected(self, now: Scored, number: int) -> Iterator[Change]:
        """The listed changes that a class lacks, and a man's loss of Y."""
        own = now.dosage[number]
        listed = self.score.prior.listed.values()
        for each in [*listed, *[loss_of_y(self.score.bins)] * self.scan_y]:
            if not ((own[each.run] - 1) * each.step > 0).any():
                yield each

    def _best(self, scored: Iterable[Scored]) -> Scored:
        return max(filter(self._allowed, scored), key=lambda each: each.value)

    def _allowed(self, scored: Scored) -> bool:
        return not self.distinct or scored.tree.genomes == len(scored.dosage)

    def _climb(
        self, now: Scored, moves: Callable[[Scored], Iterable[Move]], repeat: bool = True
    ) -> Scored:
        """The best move on each chromosome is made, and then those chromosomes are tried again."""
        chromosome, waiting = self.score.bins.chromosome, set(self.score.bins.chromosomes)
        while waiting:
            tried = []
            for move in moves(now):
                places = {chromosome[each.start] for each in move.changes}
                if move.classes.any() and places & waiting:
                    tried.append((self.score(move.applied(now.dosage)), places, move))
            waiting, before = set(), now.value
            for moved, places, move in sorted(tried, key=lambda each: -each[0].value):
                if moved.value > before + MIN_GAIN and not places & waiting:
                    moved = self.score(move.applied(now.dosage)) if waiting else moved
                    if moved.value > now.value + MIN_GAIN and self._allowed(moved):
                        now, waiting = moved, waiting | places
            if not repeat:
                break
        return now


def _distinct(*masks: np.ndarray) -> list[np.ndarray]:
    return list({mask.tobytes(): mask for mask in masks}.values())
