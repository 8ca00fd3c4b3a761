"""The further classes that the karyotype proposes for a tree: its clones, and their changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from partcnv_cli.data.hypothesis import AberrantClone
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.mixture.tree_fit import Clones
from partcnv_cli.model.search.carried import Carried
from partcnv_cli.model.search.prior import MARGIN, Prior
from partcnv_cli.model.search.rivals import Rival
from partcnv_cli.model.search.scan import best_part


@dataclass(frozen=True)
class ListedSplits:
    """They are of the patient's classes. Each is tried once."""

    clones: Clones
    prior: Prior
    carried: Sequence[Carried]
    attempt: Callable[[Sequence[Change], np.ndarray], Rival | None]  # changes, and their parents
    _tried: dict[tuple[str, str], Rival | None] = field(default_factory=dict)

    @cached_property
    def has(self) -> Mapping[str, np.ndarray]:
        """Each aberration's classes (classes,)."""
        none = np.zeros(len(self.clones.classes), dtype=bool)
        return {
            name: np.any([none, *(e.classes for e in self.carried if name in e.names)], axis=0)
            for name in self.prior.listed
        }

    def of_clones(self, clones: Sequence[AberrantClone]) -> Iterator[Rival | None]:
        return map(self.of_clone, sorted(clones, key=lambda each: len(each.steps)))

    def of_changes(self) -> Iterator[Rival | None]:
        """Those that no class has, the longest first."""
        names = sorted(self.has, key=lambda name: -len(self.prior.listed[name]))
        return (self.of_change(name) for name in names if not self.has[name].any())

    def changes_in(self, clone: AberrantClone) -> dict[str, Change]:
        """Those of a listed clone that can be tested, and are no mere part of another."""
        return {
            name: replace(change, step=clone.steps[name])
            for name, change in self.prior.listed.items()
            if name in clone.steps and (clone.steps[name] or not change.step)
        }

    def of_change(self, name: str) -> Rival | None:
        """The real change may be a part of the listed one."""
        change = self.prior.listed[name]
        if (key := ("change", name)) not in self._tried:
            if change not in self.prior.seen_earlier:
                change = best_part(self.clones, change)
            split = self.attempt([change], ~(self.has[name] | self.clones.genomes.donor))
            mates = self.prior.came_with(name)
            if split and not all(split.classes.genomes.touched(each)[-1] for each in mates):
                # Its whole clone is far likelier to be back than is a part that nobody has seen.
                support = replace(split.support, threshold=split.support.threshold + MARGIN)
                split = replace(split, support=support)
            self._tried[key] = split
        return self._tried[key]

    def of_clone(self, clone: AberrantClone) -> Rival | None:
        if (key := ("clone", clone.id)) not in self._tried:
            self._tried[key] = self._from_nearest(clone)
        return self._tried[key]

    def nearest(self, clone: AberrantClone) -> list[tuple[list[Change], np.ndarray]]:
        """The classes (classes,) that are most like it, with what would make them into it.

        A stem line is as near to its subclone as to the flat class, and its cells may be in either.
        """
        wanted, genomes = self.changes_in(clone), self.clones.genomes
        ways: dict[tuple[Change, ...], np.ndarray] = {}
        for number in np.flatnonzero(~genomes.donor).tolist():
            own = ways.setdefault(self._difference(wanted, number), np.zeros(len(genomes), bool))
            own[number] = True
        if () in ways:
            # The clone as it was written, if those classes all have further changes too.
            owns = map(genomes.changes, np.flatnonzero(ways[()]).tolist())
            further = ([-e for e in own if not e.lies_in(*wanted.values())] for own in owns)
            return [(changes, ways[()])] if (changes := min(further, key=len)) else []
        least = min(map(len, ways), default=0)
        return [(list(changes), own) for changes, own in ways.items() if len(changes) == least]

    def _difference(self, wanted: Mapping[str, Change], number: int) -> tuple[Change, ...]:
        """From a class to a listed clone. Copies count where the listed clones differ in them."""
        changes = [change for name, change in wanted.items() if not self.has[name][number]]
        for each in (each for each in self.carried if each.classes[number]):
            if any(name in self.has and name not in wanted for name in each.names):
                changes.append(-each.change)
            elif each.listed and each.listed in wanted and self.prior.varies(each.listed):
                step = wanted[each.listed].step - each.change.step
                changes += [replace(each.change, step=step, skew=0)] * (abs(step) > 1e-6)
        return tuple(changes)

    def _from_nearest(self, clone: AberrantClone) -> Rival | None:
        names = {change: name for name, change in self.prior.listed.items()}
        splits = (
            self.of_change(names[changes[0]])
            if len(changes) == 1 and changes[0] in names
            else self.attempt(changes, parents)
            for changes, parents in (self.nearest(clone) if self.changes_in(clone) else ())
        )
        return max(filter(None, splits), key=lambda each: each.support.gain, default=None)
