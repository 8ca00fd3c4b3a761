"""The search for the tree of clones with the best score.

It starts from one flat class. A split adds a class, the moves change the classes' genomes, and a
merge takes a class away. EM refits the cells after each.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from partcnv_cli.data.blocks import in_threads, meanwhile, slices
from partcnv_cli.data.hypothesis import AberrantClone, Hypothesis
from partcnv_cli.data.sample import drawn
from partcnv_cli.model.likelihood.bins import Bins
from partcnv_cli.model.likelihood.some_cells import of_cells
from partcnv_cli.model.mixture.genotypes import Genotypes, all_normal
from partcnv_cli.model.mixture.tree_fit import Clones, fit_clones
from partcnv_cli.model.search.changes import Change, as_listed, changes_of, loss_of_y
from partcnv_cli.model.search.moves import Editor, Move
from partcnv_cli.model.search.presence import RULED_OUT_UP_TO, Support
from partcnv_cli.model.search.prior import MARGIN, Prior
from partcnv_cli.model.search.scan import best_part, loh_scores, suspects
from partcnv_cli.model.search.score import Score, score_of
from partcnv_cli.model.search.splits import Split, cell_evidence, try_split

# Times that the genomes and the cells are fitted in turn, after a split or a merge.
ALTERNATIONS = 3
# A class's genome is read again when its number of cells has moved by more than this share.
SAME_CELLS = 0.1
# With this many clones beyond the listed ones, only the flat class is still searched for more.
MAX_FOUND_CLONES = 8
# Unlisted clones are sought among this many cells. The model's misfit adds up over the cells as
# evidence does, and false findings have been counted only in samples up to this size.
SEARCHED_CELLS = 10_000
# With fewer cells the time goes to Python, which threads cannot share.
THREADED_CELLS = 5_000
# From this share of cells without Y, a fit that lacks the loss takes their level for a man's.
SHARED_LOSS_OF_Y = 0.5


@dataclass
class Search:
    bins: Bins
    hypothesis: Hypothesis
    listed: Mapping[str, Change]  # the aberrations that can be tested
    scan_y: bool
    threads: int = 1
    prior: Prior = field(init=False)
    clones: Clones = field(init=False)
    # The scan's splits that fell short, by chromosome and direction. They are not tried again.
    rejected: dict[tuple[str, str], Split | None] = field(default_factory=dict)
    needed_all_cells: bool = False  # for a listed clone, which the searched cells did not show
    _score: Score | None = None
    _splits: dict[tuple, Split | None] = field(default_factory=dict)
    # Genomes that no move improved, and how many cells they had then.
    _settled: dict[bytes, float] = field(default_factory=dict)
    _visited: set[frozenset[bytes]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.prior = Prior(self.bins, self.hypothesis, self.listed)

    def run(self) -> None:
        cells = len(self.bins.normal.depth)
        if self._large:
            chosen = drawn(np.full(cells, SEARCHED_CELLS / cells))[:SEARCHED_CELLS]
            fewer = Search(
                of_cells(self.bins, chosen), self.hypothesis, self.listed, self.scan_y, self.threads
            )
            fewer._from_flat()
            self._go_on_from(fewer)
        else:
            self._from_flat()
        if self.bins.alleles is not None:
            self._drop_contradicted()

    @property
    def _large(self) -> bool:
        return len(self.bins.normal.depth) > SEARCHED_CELLS

    def _from_flat(self) -> None:
        """Listed clones come first, as their changes are far easier to see together."""
        self._adopt(all_normal(len(self.bins), *self.bins.cells.features.shape))
        with meanwhile(lambda: loh_scores(self.bins), self.threads) as scanned:
            # Y's level is one for all classes, so a loss in most cells cannot come class by class.
            if self.scan_y and self.bins.y_counts.lost_share > SHARED_LOSS_OF_Y:
                flat = self.clones.genotypes.occupied
                self._split([self._try([loss_of_y(self.bins)], flat, read=False)])
            while self._split(self._listed_splits()):
                pass
            self._settle()
            loh = scanned()
        while (
            self._split(self._listed_splits()) or self._split(self._scanned(loh)) or self._merge()
        ):
            self._settle()

    def _go_on_from(self, fewer: "Search") -> None:
        """All cells join the clones that some have shown, and may show listed ones as written.

        Among so many, slight misfit can pass for one change. So a part of a clone stays a hint.
        """
        features = self.bins.cells.features
        self._adopt(fewer.clones.genotypes.for_cells(features))
        while self._split(self._listed_clones()):
            self.needed_all_cells = True
        for place, split in fewer.rejected.items():
            if split and Support(split.evidence, split.cost).presence > RULED_OUT_UP_TO:
                # It stays a hint, for which a rough fit of its carriers will do.
                member = fit_clones(
                    self.bins, split.genotypes.for_cells(features), np.inf
                ).genotypes.member
                self.rejected[place] = replace(
                    split, genotypes=replace(split.genotypes, member=member)
                )
        for name, change in self.listed.items():
            split = None if self.has(name).any() else self.split_by(name)
            if split and split.gain > 0:
                self.rejected[change.place(self.bins)] = split

    @property
    def score(self) -> Score:
        """For the present classes."""
        self._score = self._score or score_of(self.prior, self.clones.optimum)
        return self._score

    @property
    def editor(self) -> Editor:
        genotypes = self.clones.genotypes
        free = genotypes.occupied
        # Known normal cells are the better reference, so only a split can give them a change.
        known = self.bins.cells.known_normal
        free[0] &= not (len(known) and genotypes.member[0, known].mean() > 0.5)
        then = [self._settled.get(row.tobytes(), 0) for row in genotypes.dosage]
        moved = ~np.isclose(genotypes.member.sum(axis=1), then, rtol=SAME_CELLS)
        return Editor(self.score, self.scan_y, free, np.flatnonzero(free & moved).tolist())

    def has(self, name: str) -> np.ndarray:
        """(classes,) bool: those with a change of that direction in the aberration's region."""
        change = self.listed[name]
        return ((self.clones.genotypes.dosage[:, change.run] - 1) * change.step > 0).any(axis=1)

    def listed_in(self, classes: np.ndarray) -> list[str]:
        """The aberrations that all the classes of a mask have."""
        return [name for name in self.listed if self.has(name)[classes].all()]

    def changes_in(self, clone: AberrantClone) -> dict[str, Change]:
        """Those of a listed clone that can be tested, and are no mere part of another."""
        named = (name for name in self.listed if name in clone.steps)
        changes = {
            name: as_listed(self.bins, self.listed[name], clone.steps[name]) for name in named
        }
        return {name: each for name, each in changes.items() if each.step}

    def split_by(self, name: str) -> Split | None:
        """The best further class with a listed change. The real change may be a part of it."""
        change = self.listed[name]
        if (name,) not in self._splits:
            if change not in self.prior.seen_earlier:
                change = best_part(self.clones, change)
            self._splits[name,] = self._try([change], ~self.has(name))
        return self._splits[name,]

    def split_for(self, clone: AberrantClone) -> Split | None:
        """A listed clone as a further class, from the classes that are most like it."""
        wanted = self.changes_in(clone)
        if not wanted:
            return None
        has = {name: self.has(name) for name in self.listed}
        distance = np.sum([has[name] != (name in wanted) for name in has], axis=0)
        if not distance[nearest := int(distance.argmin())]:
            return self._stemline(clone.id, list(wanted.values()), distance == 0)
        added = [name for name in has if name in wanted and not has[name][nearest]]
        removed = [self.listed[name] for name in has if name not in wanted and has[name][nearest]]
        if len(added) == 1 and not removed:
            return self.split_by(added[0])
        if (key := (clone.id, "clone")) not in self._splits:
            own = changes_of(self.bins, self.clones.genotypes.dosage[nearest] - 1)
            changes = [wanted[name] for name in added]
            changes += [-each for each in own if any(map(each.shared_bins, removed))]
            alike = np.all([each == each[nearest] for each in has.values()], axis=0)
            self._splits[key] = self._try(changes, alike)
        return self._splits[key]

    def allele_evidence(self, classes: np.ndarray, change: Change) -> float | None:
        """What the alleles add for a change that the classes of a mask have, if they could."""
        if not self.bins.with_alleles[self.bins.placed(change.run)].any():
            return None
        dosage = self.clones.genotypes.dosage
        now, then = map(
            self.score.allele_evidence, (dosage, Move(classes, [-change]).applied(dosage))
        )
        return float((now - then)[self.bins.placed(change.run)].sum())

    def merged_evidence(self, without: Genotypes, classes: np.ndarray, cost: float) -> float:
        """The cells' log Bayes factor for the classes of a mask, against the classes `without`."""
        null = self.clones.whole.run(without).finish()
        return cell_evidence(self.clones.optimum, null, classes, cost)

    def _try(
        self, changes: Sequence[Change], parents: np.ndarray, read: bool = True
    ) -> Split | None:
        return try_split(
            self.clones, self.prior, changes, parents, self.scan_y, read=read and not self._large
        )

    def _stemline(self, name: str, written: list[Change], classes: np.ndarray) -> Split | None:
        """A clone as it was written, if the classes of a mask all have further changes too."""
        if (key := (name, "stemline")) not in self._splits:
            genomes = (
                changes_of(self.bins, row - 1) for row in self.clones.genotypes.dosage[classes]
            )
            further = min(
                ([-e for e in own if not e.lies_in(*written)] for own in genomes), key=len
            )
            self._splits[key] = self._try(further, classes) if further else None
        return self._splits[key]

    def _listed_clones(self) -> Iterator[Split | None]:
        return map(self.split_for, sorted(self.hypothesis.clones, key=lambda each: len(each.steps)))

    def _listed_splits(self) -> Iterator[Split | None]:
        yield from self._listed_clones()
        for name in sorted(self.listed, key=lambda name: -len(self.listed[name])):
            if not self.has(name).any():
                yield self.split_by(name)

    def _scanned(self, loh: Mapping[Change, float]) -> Iterator[Split | None]:
        parents = self.clones.genotypes.occupied
        parents[1:] &= len(parents) <= len(self.hypothesis.clones) + MAX_FOUND_CLONES
        others = {}
        if self.bins.alleles is not None:
            # A clone that lacks the haplotype already explains an arm's score.
            lost = (self.bins.minor_shares(self.clones.genotypes.dosage) == 0).any(axis=0)
            others = {c: s for c, s in loh.items() if not lost[self.bins.placed(c.run)].any()}
        if self.scan_y:
            y = self.bins.y_counts
            others[loss_of_y(self.bins)] = y.lost.objective - y.kept.objective
        threads = self.threads if len(self.bins.normal.depth) > THREADED_CELLS else 1
        changes = suspects(self.clones, parents, self.rejected.keys(), others, threads)
        for some in (changes[part] for part in slices(len(changes), threads)):
            splits = list(in_threads(lambda change: self._try([change], parents), some, threads))
            for change, split in zip(some, splits, strict=True):
                yield split
                self.rejected[change.place(self.bins)] = split

    def _split(self, splits: Iterable[Split | None]) -> bool:
        """Adopt the first that raises the score. A tree that was left is not entered again."""
        for split in splits:
            if split and split.gain > 0 and _key(split.genotypes) not in self._visited:
                self._settled.pop(split.genotypes.dosage[split.genotypes.origin[-1]].tobytes(), 0)
                self._adopt(split.genotypes)
                return True
        return False

    def _settle(self) -> None:
        for turn in range(ALTERNATIONS):
            genotypes = self.clones.genotypes
            kept = genotypes.occupied | (np.arange(len(genotypes)) == 0)
            if not kept.all():
                self._adopt(genotypes.taken(kept))
                genotypes = self.clones.genotypes
            better = self.editor.improved(self.score(genotypes.dosage), afresh=turn < 2)
            moved = replace(genotypes, dosage=better.dosage)
            sizes = zip(genotypes.dosage, genotypes.member.sum(axis=1), strict=True)
            self._settled |= {row.tobytes(): size for row, size in sizes}
            if _key(moved) in self._visited:
                break
            self._adopt(moved)

    def _drop_contradicted(self) -> None:
        """Expression may mislead by more than the score allows, so contrary alleles decide."""
        genotypes = self.clones.genotypes
        tree, dosage = self.prior.tree(genotypes.dosage), genotypes.dosage
        for number, parent in tree.parents.items():
            classes, before = (
                tree.lineage(number),
                1 if parent is None else genotypes.dosage[parent],
            )
            for change in changes_of(self.bins, genotypes.dosage[number] - before):
                against = (self.allele_evidence(classes, change) or 0) < -MARGIN
                if against and not change.lies_in(*self.listed.values()):
                    dosage = Move(classes, [-change]).applied(dosage)
        if dosage is not genotypes.dosage:
            self._adopt(replace(genotypes, dosage=dosage))

    def _merge(self) -> bool:
        """Take away the class that the cells miss least, if that raises the score."""
        genotypes, gains = self.clones.genotypes, {}
        cost, numbers = self.prior.tree(genotypes.dosage).cost, np.arange(len(genotypes))
        for number in numbers[1:]:
            without = genotypes.taken(numbers != number)
            saved = cost - self.prior.tree(without.dosage).cost
            gains[number] = saved - self.merged_evidence(without, numbers == number, saved)
        if max(gains.values(), default=0) <= 0:
            return False
        self._settled.clear()
        self._adopt(genotypes.taken(numbers != max(gains, key=gains.__getitem__)))
        return True

    def _adopt(self, genotypes: Genotypes) -> None:
        self.clones, self._score = fit_clones(self.bins, genotypes), None
        self._visited.add(_key(genotypes))
        self._splits.clear()


def _key(genotypes: Genotypes) -> frozenset[bytes]:
    return frozenset(row.tobytes() for row in genotypes.dosage if (row != 1).any())
