"""The prior over trees of clones. A cost is the log odds against something."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from partcnv_cli.data.dosage import PARTS
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.model.likelihood.bins import Bins
from partcnv_cli.model.search.changes import Change, as_listed, layers

# What is reported must be sure. So its cost has this margin beyond the odds against it.
MARGIN = 5.0
CLONE_COST = 5.0 + MARGIN
# The arms and chromosomes, gained or lost, that a change may be. With the clone's rate of change
# integrated out, its nth change has odds of n to this number.
PLACES = 100
# The margin of an unlisted change, in a clone that another change shows.
CHANGE_MARGIN = 3.0
# For an end that is no telomere, centromere, listed end, or end of the parent's changes.
END_COST = 3.0
# For each copy beyond the first that a change gains or loses.
COPY_COST = 2.5
# For an unlisted change that leaves no copy, which few cells survive.
NO_COPY_COST = 10.0
# For a ploidy other than the parent's, unless a listed clone has it.
PLOIDY_COST = 15.0
# Changes that add up to the second of these copies of the whole genome make another ploidy, as in
# ISCN, and cost as much. The cost rises from the first.
NET_COPIES = (0.25, 0.5)
# For a change that the karyotype leaves in doubt.
UNCERTAIN_COST = 2.0
# A run of fewer genes or bases than these cannot be told from a co-regulated locus.
MIN_GENES, MIN_BASES = 15, 5_000_000
EXCLUDED = 1e3
PLOIDIES = (2, 3, 4)
# With fewer changes, another ploidy is just a weaker response, and another origin is unlikely.
MANY_CHANGES = 5

# What is counted on the branch from one genome to another.
FOUND, LISTED, STEPS, NET, COST = range(5)


@dataclass(frozen=True)
class Tree:
    """The cheapest way to derive the classes' genomes from a flat one."""

    parents: dict[int, int | None]  # parents come first; None is the flat genome
    ploidy: np.ndarray  # (classes,)
    cost: float
    genomes: int  # that differ

    def lineage(self, number: int | None) -> np.ndarray:
        """(classes,) bool: the class and its descendants. All classes for None."""
        inside = np.zeros(len(self.parents), dtype=bool)
        for child, parent in self.parents.items():
            inside[child] = number in (None, child) or (parent is not None and inside[parent])
        return inside


class Prior:
    def __init__(self, bins: Bins, hypothesis: Hypothesis, listed: Mapping[str, Change]) -> None:
        """`listed` has the aberrations that can be tested."""
        self.bins, self.listed = bins, listed
        self._aberrations = {each.id: each for each in hypothesis.aberrations}
        self._steps = {
            name: np.array(
                [
                    as_listed(bins, change, c.steps[name]).step
                    for c in hypothesis.clones
                    if name in c.steps
                ]
            )
            for name, change in listed.items()
        }
        earlier = {each.id for each in hypothesis.aberrations if each.earlier}
        self.seen_earlier = {change for name, change in listed.items() if name in earlier}
        clones = [earlier & clone.steps.keys() for clone in hypothesis.clones if clone.earlier]
        # The changes that arose in each earlier clone, without those that it inherited.
        self._earlier = [own.difference(*(c for c in clones if c < own)) for own in clones]
        self._ploidies = [clone.ploidy for clone in hypothesis.clones]
        self.free_ends = {run.start for run in bins.arms} | {len(bins)}
        self.free_ends |= {end for each in listed.values() for end in (each.start, each.stop)}
        self._runs = list(bins.chromosomes.values())
        self._branches = cache(self._branches_on)
        self._branch = cache(self._count)

    def tree(self, dosage: np.ndarray) -> Tree:
        """For dosage (classes, bins)."""
        parts = np.rint(dosage * PARTS).astype(np.int16)
        counted = [
            self._branches(number, parts[:, run].tobytes()) for number, run in enumerate(self._runs)
        ]
        ploidy = np.append(PARTS // np.gcd.reduce([each[1] for each in counted]), 2).clip(2)
        counts = np.add.reduce([each[0] for each in counted])
        costs = self._costs(counts, ploidy).tolist()
        # A listed change makes the unlisted ones cheaper, so a subclone may cost less to found than
        # its stemline. The class with the fewest changes is therefore tried first too.
        changes = counts[-1, :-1, FOUND] + counts[-1, :-1, LISTED]
        founders = {
            int(np.where(changes > 0, each, np.inf).argmin()) for each in (costs[-1][:-1], changes)
        }
        total, parents = min((_grown(costs, each) for each in founders), key=lambda each: each[0])
        return Tree(parents, ploidy[:-1], total, len({row.tobytes() for row in parts}))

    def margin(self, name: str, mates: Iterable[str]) -> float:
        """What `detected` needs of a listed change beyond its cost, in a clone with these others.

        Its cost has no margin, so that it stays in its clone at even odds. It needs none where an
        earlier sample showed it together with one of them.
        """
        clones = (each for each in self._earlier if name in each)
        return MARGIN * (not any(each & (set(mates) - {name}) for each in clones))

    def _costs(self, counts: np.ndarray, ploidy: np.ndarray) -> np.ndarray:
        """(parents, children), from what is counted between them (parents, children, kinds)."""
        found, listed = counts[..., FOUND].astype(int), counts[..., LISTED].astype(int)
        rate = _rate_costs(len(self.bins))
        costs = CLONE_COST + counts[..., COST] + rate[found + listed] - rate[listed]
        costs += CHANGE_MARGIN * (found - (listed == 0))
        costs += COPY_COST * np.maximum(counts[..., STEPS] * ploidy - found, 0)
        usual, next_ploidy = NET_COPIES
        beyond = (np.abs(counts[..., NET]) * ploidy - usual) / (next_ploidy - usual)
        costs += PLOIDY_COST * beyond.clip(0, 1)
        unusual = [
            0 if each in self._ploidies else PLOIDY_COST if each in PLOIDIES else EXCLUDED
            for each in ploidy.tolist()
        ]
        costs += (ploidy[:, None] != ploidy) * np.array(unusual)
        return np.where(found + listed > 0, costs, 0)

    def _branches_on(self, chromosome: int, content: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The counts between all genomes, with the flat one last; and each one's unit of dosage."""
        run = self._runs[chromosome]
        parts = np.frombuffer(content, dtype=np.int16).reshape(-1, run.stop - run.start)
        rows = [*(row.tobytes() for row in parts), np.full_like(parts[0], PARTS).tobytes()]
        kinds = list(dict.fromkeys(rows))
        counts = np.array([[self._branch(run.start, one, two) for two in kinds] for one in kinds])
        kind = [kinds.index(row) for row in rows]
        unit = np.gcd.reduce(parts * self.bins.autosomal[run], axis=1)
        return counts[kind][:, kind], np.gcd(unit, PARTS)

    def _count(self, first: int, parent: bytes, child: bytes) -> np.ndarray:
        counts = np.zeros(5)
        before, after = (np.frombuffer(each, dtype=np.int16) for each in (parent, child))
        free = self.free_ends.union((first + 1 + np.flatnonzero(np.diff(before))).tolist())
        left, ends = dict(self.listed), set()
        for change in layers((after - before) / PARTS, first):
            emptied = not after[change.start - first : change.stop - first].all()
            new_ends = {change.start, change.stop} - free
            ends |= new_ends
            if change.lies_in(*left.values()):
                name = max(left, key=lambda name: change.overlap(left[name]))
                aberration = self._aberrations[name]
                del left[name]
                copies = 2 * np.abs(self._steps[name] - change.step).min()
                counts[LISTED] += 1
                counts[COST] += COPY_COST * copies + UNCERTAIN_COST * (not aberration.certain)
                counts[COST] += EXCLUDED * (bool(new_ends) and self.too_small(change))
            elif change.start >= self.bins.y:
                counts[FOUND] += 1
                counts[COST] += EXCLUDED * (change.start > self.bins.y and self.too_small(change))
            else:
                # Each haplotype is lost in an event of its own.
                counts[FOUND] += 1 + (emptied and change.step <= -1)
                counts[STEPS] += abs(change.step)
                counts[NET] += change.step * self.bins.genome_share[change.run].sum()
                counts[COST] += NO_COPY_COST * emptied + EXCLUDED * self.too_small(change)
        counts[COST] += END_COST * len(ends) + EXCLUDED * bool(after[before == 0].any())
        return counts

    def too_small(self, change: Change) -> bool:
        genes = self.bins.normal.genes
        starts = genes.genes.start[genes.genes_of(self.bins.placed(change.run))]
        return len(starts) < MIN_GENES or starts[-1] - starts[0] < MIN_BASES


def _grown(costs: list[list[float]], founder: int) -> tuple[float, dict[int, int | None]]:
    """By Prim's algorithm, from costs (parents, children) with the flat genome last.

    The flat classes come first, and then the founder.
    """
    parents: dict[int, int | None] = {}
    flat, total = len(costs) - 1, 0.0
    best = {number: (costs[flat][number], flat) for number in range(flat)}
    while best:
        number = min(best, key=best.__getitem__)
        if founder in best and best[number][0] > 0:
            number = founder
        cost, parent = best.pop(number)
        parents[number] = None if parent == flat else parent
        total += cost
        best = {other: min(way, (costs[number][other], number)) for other, way in best.items()}
    return total, parents


@cache
def _rate_costs(most: int) -> np.ndarray:
    """Of a clone's first n changes."""
    return np.cumsum([0, *(max(math.log(PLACES / n), 0) for n in range(1, most + 1))])
