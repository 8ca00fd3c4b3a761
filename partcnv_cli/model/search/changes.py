"""A change as a step of dosage in a run of bins, and a genome as a sum of such changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, compress, groupby

import numpy as np

from partcnv_cli.data.dosage import PARTS
from partcnv_cli.data.hypothesis import Hypothesis, Kind
from partcnv_cli.model.likelihood.bins import Bins

# A change with less of it than this inside a listed region is a larger change that covers it.
MIN_INSIDE = 0.7


@dataclass(frozen=True)
class Change:
    """A step of dosage in a run of bins of one chromosome."""

    start: int
    stop: int
    step: float

    @property
    def run(self) -> slice:
        return slice(self.start, self.stop)

    def kind(self, bins: Bins) -> Kind:
        return "loh" if self.start > bins.y else "loss" if self.step < 0 else "gain"

    def place(self, bins: Bins) -> tuple[str, Kind]:
        """Its chromosome and direction, of which the scan tries one change."""
        return bins.chromosome[self.start], self.kind(bins)

    def __len__(self) -> int:
        return self.stop - self.start

    def __neg__(self) -> "Change":
        return Change(self.start, self.stop, -self.step)

    def shared_bins(self, other: "Change") -> int:
        """With a change of the same direction."""
        alike = self.step * other.step > 0
        return alike * max(min(self.stop, other.stop) - max(self.start, other.start), 0)

    def lies_in(self, *others: "Change") -> bool:
        return sum(map(self.shared_bins, others)) >= MIN_INSIDE * len(self)

    def overlap(self, other: "Change") -> float:
        """Their intersection over their union."""
        shared = self.shared_bins(other)
        return shared / (len(self) + len(other) - shared)


def loss_of_y(bins: Bins) -> Change:
    return Change(bins.y, bins.y + 1, -1.0)


def steps_of(changes: Iterable[Change], bins: int) -> np.ndarray:
    steps = np.zeros(bins)
    for each in changes:
        steps[each.run] += each.step
    return steps


def changes_of(bins: Bins, steps: np.ndarray) -> list[Change]:
    """Changes that add up to the steps (bins,)."""
    runs = list(bins.chromosomes.values())
    changed = np.logical_or.reduceat(steps != 0, [run.start for run in runs])
    return [change for run in compress(runs, changed) for change in layers(steps[run], run.start)]


def layers(steps: np.ndarray, first: int) -> list[Change]:
    """For one chromosome: each run of one direction, then what goes further in it."""
    # Lists, as a chromosome has a handful of runs and this is called for every move.
    runs = [(round(step * PARTS), len(list(same))) for step, same in groupby(steps.tolist())]
    parts, edges = [part for part, _ in runs], [*accumulate((n for _, n in runs), initial=first)]
    found = []
    while any(parts):
        signs = [(part > 0) - (part < 0) for part in parts]
        for sign, same in groupby(range(len(parts)), key=signs.__getitem__):
            own = slice((numbers := list(same))[0], numbers[-1] + 1)
            if step := sign * min(map(abs, parts[own])):
                found.append(Change(edges[own.start], edges[own.stop], step / PARTS))
                parts[own] = [part - step for part in parts[own]]
    return found


def as_listed(bins: Bins, change: Change, step: float) -> Change:
    """A listed change, as a clone with that step of dosage has it."""
    return change if change.kind(bins) == "loh" else Change(change.start, change.stop, step)


def listed_changes(bins: Bins, hypothesis: Hypothesis) -> dict[str, Change]:
    """Each aberration as its largest clone has it. One with no bins has a length of 0."""
    changes = {}
    for each in hypothesis.aberrations:
        carriers = [clone for clone in hypothesis.clones if each.id in clone.steps]
        step = max(carriers, key=lambda clone: clone.fraction or 0).steps[each.id]
        run = bins.of(each.region)
        if each.change == "loh":
            run, step = bins.as_loh(run), -1
        changes[each.id] = Change(run.start, run.stop, step or (each.change == "gain") - 0.5)
    return changes
