"""The search for the tree of clones with the best score, and for its rivals.

It starts from each person's flat class. A split adds a class, the moves change the classes'
genomes, and a merge takes a class away. EM refits the cells after each.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from partcnv_cli.data.blocks import in_threads, meanwhile, slices
from partcnv_cli.data.sample import drawn
from partcnv_cli.model.evidence.data import Data
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.genomes.genomes import Genomes
from partcnv_cli.model.mixture.classes import Classes, all_normal
from partcnv_cli.model.mixture.tree_fit import fit_clones
from partcnv_cli.model.search.presence import POOLED_TEMPERING, RULED_OUT_UP_TO
from partcnv_cli.model.search.prior import Prior
from partcnv_cli.model.search.rivals import NEGLIGIBLE, Rival
from partcnv_cli.model.search.scan import SUSPECTS, suspects
from partcnv_cli.model.search.visit import SEARCHED_CELLS, Visit

# Times that the genomes and the cells are fitted in turn, after a split or a merge.
ALTERNATIONS = 3
# A class's genome is read again when its number of cells has moved by more than this share.
SAME_CELLS = 0.1
# With this many clones beyond the listed ones, only the flat class is still searched for more.
MAX_FOUND_CLONES = 8
# With fewer cells the time goes to Python, which threads cannot share.
THREADED_CELLS = 5_000


@dataclass
class Search:
    data: Data
    prior: Prior
    best: Visit = field(init=False)
    rivals: list[Rival] = field(default_factory=list)  # but those of the listed changes
    needed_all_cells: bool = False  # for a listed clone, which the searched cells did not show
    # The splits that fell short, and the tree that they left. The scan tries one change for each
    # chromosome and direction, which is the key. A change of the tree is its own key.
    _scanned: dict[Hashable, tuple[Change, Rival | None, Visit]] = field(default_factory=dict)
    # Genomes that no move improved, and how many cells they had then.
    _settled: dict[bytes, float] = field(default_factory=dict)
    _visited: set[frozenset[bytes]] = field(default_factory=set)

    def run(self) -> "Search":
        cells = len(self.data.bins.normal.depth)
        if cells <= SEARCHED_CELLS:
            self._from_flat()
        else:
            chosen = drawn(np.full(cells, SEARCHED_CELLS / cells))[:SEARCHED_CELLS]
            some = self.data.of_cells(chosen)
            self._go_on_from(
                Search(some, Prior(some.bins, self.prior.hypothesis, self.prior.listed)).run()
            )
        likely = (each for each in self.rivals if each.support.presence >= NEGLIGIBLE)
        self.rivals = [replace(each, support=each.support.unadopted()) for each in likely]
        return self

    def _from_flat(self) -> None:
        """Listed clones come first, as their changes are far easier to see together."""
        self._adopt(all_normal(self.data.bins, donor=self.data.identity is not None))
        evidence, flat = self.data.evidence, self.best.clones.genomes
        # What does not depend on the tree is worked out meanwhile, and kept.
        with meanwhile(
            lambda: [e.proposals(flat) for e in evidence], self.data.bins.cells.threads
        ) as done:
            for change in (change for each in evidence for change in each.shared_changes()):
                self._split([self.best.split([change], self.best.clones.classes.occupied, False)])
            while self._split(self._listed_splits()):
                pass
            self._settle()
            done()
        while (
            self._split(self._listed_splits())
            or self._split(self._scan())
            or self._merge()
            or self._split(self._between())
            or self._edit()
            or self._split(self._scan_again())
        ):
            self._settle()
        splits = (split for _, split, visit in self._scanned.values() if visit is self.best)
        self.rivals = [*self.best.edited, *self.best.merged, *filter(None, splits)]

    def _go_on_from(self, fewer: "Search") -> None:
        """All cells join the clones that some have shown, and may show listed ones as written."""
        features = self.data.bins.cells.features
        self._adopt(fewer.best.clones.classes.for_cells(features))
        while self._split(self.best.listed.of_clones(self.prior.hypothesis.clones)):
            self.needed_all_cells = True
        self.rivals = list(self.best.edited)
        for each in (each for each in fewer.rivals if each.changes):
            # A rough fit of the further class's cells will do.
            classes = fit_clones(self.data, each.classes.for_cells(features), np.inf).classes
            self.rivals.append(replace(each, classes=replace(each.classes, member=classes.member)))

    def _listed_splits(self) -> Iterator[Rival | None]:
        yield from self.best.listed.of_clones(self.prior.hypothesis.clones)
        yield from self.best.listed.of_changes()

    @property
    def _parents(self) -> np.ndarray:
        classes = self.best.clones.classes
        room = (~classes.genomes.flat).sum() < len(self.prior.hypothesis.clones) + MAX_FOUND_CLONES
        return classes.occupied & (classes.genomes.flat | room)

    def _scan(self) -> Iterator[Rival | None]:
        threads = (
            self.data.bins.cells.threads if len(self.data.bins.normal.depth) > THREADED_CELLS else 1
        )
        misfit = self.best.tempering / POOLED_TEMPERING
        changes = suspects(self.best.clones, self._parents, self._scanned.keys(), misfit, threads)
        return self._tried({e.place(self.data.bins): e for e in changes}, self._parents, threads)

    def _between(self) -> Iterator[Rival | None]:
        """Some cells may have only a part of a class's changes, in that class or in its parent."""
        visit, allowed = self.best, self._parents
        ways = [(e, visit.clones.genomes.touched(-e)) for e in visit.faint(allowed)]
        ways += [(e, np.arange(len(allowed)) == n) for e, n in visit.stem_changes()]
        tried = {*self._scanned, *(e for e, _, left in self._scanned.values() if left is visit)}
        for change, parents in [way for way in ways if way[0] not in tried][:SUSPECTS]:
            yield from self._tried({change: change}, allowed & parents, 1)

    def _scan_again(self) -> Iterator[Rival | None]:
        """What came near in an earlier tree is tried in this one."""
        near = {
            key: change
            for key, (change, split, visit) in self._scanned.items()
            if split and split.support.presence > RULED_OUT_UP_TO and visit is not self.best
        }
        return self._tried(near, self.best.clones.classes.occupied, 1)

    def _tried(
        self, changes: Mapping[Hashable, Change], parents: np.ndarray, threads: int
    ) -> Iterator[Rival | None]:
        visit, keys = self.best, list(changes)
        for some in (keys[part] for part in slices(len(keys), threads)):
            splits = in_threads(lambda key: visit.either_way(changes[key], parents), some, threads)
            for key, split in zip(some, list(splits), strict=True):
                self._scanned.pop(key, None)
                yield split
                self._scanned[key] = changes[key], split, visit

    def _split(self, splits: Iterable[Rival | None]) -> bool:
        """Adopt the first that raises the score. A tree that was left is not entered again."""
        for split in filter(None, splits):
            classes = split.classes
            if split.support.gain > 0 and _key(classes.genomes) not in self._visited:
                self._settled.pop(classes.genomes.keys[classes.origin[-1]], 0)
                self._adopt(classes)
                return True
        return False

    def _settle(self) -> None:
        for turn in range(ALTERNATIONS):
            classes = self.best.clones.classes
            if not (kept := classes.occupied | classes.genomes.flat).all():
                self._adopt(classes.taken(kept))
                classes = self.best.clones.classes
            editor, sizes = self.best.editor, classes.member.sum(axis=1)
            then = [self._settled.get(key, 0) for key in classes.genomes.keys]
            moved = editor.free & ~np.isclose(sizes, then, rtol=SAME_CELLS)
            editor = replace(editor, edited=np.flatnonzero(moved).tolist())
            better = editor.improved(self.best.scored, afresh=turn < 2).genomes
            self._settled |= dict(zip(classes.genomes.keys, sizes, strict=True))
            if _key(better) in self._visited:
                break
            self._adopt(replace(classes, genomes=better))

    def _merge(self) -> bool:
        """Take away the class that the cells miss least, if that raises the score."""
        weakest = min(self.best.merged, key=lambda each: (-each.support).gain, default=None)
        if weakest is None or (-weakest.support).gain >= 0:
            return False
        self._settled.clear()
        self._adopt(weakest.classes)
        return True

    def _edit(self) -> bool:
        """Go to the best of the rivals with the same cells, if it raises the score."""
        visit, now = self.best, self.best.scored
        fresh = [each for each in visit.edited if _key(each.classes.genomes) not in self._visited]
        scored = zip(fresh, visit.score.many([e.classes.genomes for e in fresh], now), strict=True)
        better = [
            own for each, own in scored if each.support.gain >= 0 or own.value > now.value + 1
        ]
        if not better:
            return False
        best = max(better, key=lambda each: each.value)
        self._visited.add(_key(best.genomes))
        self._adopt(replace(visit.clones.classes, genomes=visit.editor.improved(best).genomes))
        return True

    def _adopt(self, classes: Classes) -> None:
        self.best = Visit(fit_clones(self.data, classes), self.prior)
        self._visited.add(_key(classes.genomes))


def _key(genomes: Genomes) -> frozenset[bytes]:
    return frozenset(key for key, flat in zip(genomes.keys, genomes.flat, strict=True) if not flat)
