"""The prior over trees of clones. A cost is the log odds against something."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from partcnv_cli.data.dosage import PARTS
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.genome.frequencies import frequencies
from partcnv_cli.model.genomes.bins import Bins
from partcnv_cli.model.genomes.changes import Change, changes_between
from partcnv_cli.model.genomes.genomes import Genomes, sole_clone
from partcnv_cli.model.search.arborescence import cheapest_parents

# What is reported must be sure. So its cost has this margin beyond the odds against it.
MARGIN = 5.0
CLONE_COST = 5.0 + MARGIN
# The arms and chromosomes, gained or lost, that a change may be. With the clone's rate of change
# integrated out, its nth change has odds of n to this number.
PLACES = 100
# The margin of an unlisted change, in a clone that another change shows.
CHANGE_MARGIN = 2.6
# For an end that is no telomere, centromere, listed end, or end of the parent's changes.
END_COST = 3.0
# A piece of a listed change is as likely as its share of that change, to this power. Any short
# stretch that a cell type expresses would otherwise confirm a listed trisomy.
PIECE_POWER = 2
# Some bands are lost, gained or broken far more often than others. Tumours differ from those that
# were counted, so this share of changes is taken to be anywhere alike.
ANYWHERE = 0.4
# A whole arm's gain comes with the loss of the other in four of ten karyotypes, as an
# isochromosome. So much likelier is that than a clone's second change anywhere.
ISOCHROMOSOME_SAVING = math.log(0.4 * PLACES / 2)
# For each copy beyond the first that a change gains or loses, or moves between the haplotypes.
COPY_COST = 2.5
# For an unlisted change that leaves no copy, which few cells survive.
NO_COPY_COST = 10.0
# For a ploidy other than the parent's, unless a listed clone has it.
PLOIDY_COST = 15.0
# A genome whose unlisted changes add up to the second of these copies of the whole has another
# ploidy, as in ISCN. Expression may fit that level as well, so the cost is high. It rises from the
# first, and is that of a ploidy for a near-haploid genome.
NET_COPIES, NET_COST = (0.25, 0.5), 2 * PLOIDY_COST
# For a change that the karyotype leaves in doubt.
UNCERTAIN_COST = 2.0
# For a clone in a donor's cells, which is a few in a hundred of those after a transplant.
DONOR_COST = 3.5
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
    cost: float
    clones: int  # the branches that have changes
    changes: int  # on all of them
    genomes: Genomes
    counts: np.ndarray  # (parents, children, kinds) between them, with the flat genome last

    def lineage(self, number: int | None) -> np.ndarray:
        """(classes,) bool: the class and its descendants. All classes for None."""
        inside = np.zeros(len(self.parents), dtype=bool)
        for child, parent in self.parents.items():
            inside[child] = number in (None, child) or (parent is not None and inside[parent])
        return inside


class Prior:
    def __init__(self, bins: Bins, hypothesis: Hypothesis, listed: Mapping[str, Change]) -> None:
        """`listed` has the aberrations that can be tested."""
        self.bins, self.hypothesis, self.listed = bins, hypothesis, listed
        self._aberrations = {each.id: each for each in hypothesis.aberrations}
        self._steps = {
            name: np.array([c.steps[name] for c in hypothesis.clones if name in c.steps])
            for name in listed
        }
        self._emptying = {
            name
            for clone in hypothesis.clones
            for name in clone.steps.keys() & listed.keys()
            if sum(
                step
                for n, step in clone.steps.items()
                if n in listed and listed[n].shared_bins(listed[name])
            )
            <= -1
        }
        earlier = {each.id for each in hypothesis.aberrations if each.earlier}
        self.seen_earlier = {change for name, change in listed.items() if name in earlier}
        clones = [earlier & clone.steps.keys() for clone in hypothesis.clones if clone.earlier]
        # The changes that arose in each earlier clone, without those that it inherited.
        self._earlier = [own.difference(*(c for c in clones if c < own)) for own in clones]
        self._ploidy_costs = np.where(np.isin(range(PARTS + 1), PLOIDIES), PLOIDY_COST, EXCLUDED)
        self._ploidy_costs[[min(clone.ploidy, PARTS) for clone in hypothesis.clones]] = 0
        self.free_ends = {run.start for run in bins.arms} | {len(bins)}
        self.free_ends |= {end for each in listed.values() for end in (each.start, each.stop)}
        self._runs = list(bins.chromosomes.values())
        self._firsts = [run.start for run in self._runs]
        genes = bins.normal.genes
        starts = genes.genes.start[genes.edges[:-1]]
        own = [frequencies(name, starts[run]) for name, run in list(bins.chromosomes.items())[:-1]]
        usual = np.pad(
            ANYWHERE + (1 - ANYWHERE) * np.hstack(own), [(0, 0), (0, 2)], constant_values=1
        )
        self._frequency = dict(zip(("loss", "gain"), usual, strict=False))
        self.end_costs = END_COST - np.log(usual[2])  # (bins + 1,) before each
        self._branches = cache(self._branches_on)
        self._branch = cache(self._count)
        self._flat = self.tree(sole_clone(bins, ()))

    def tree(self, genomes: Genomes) -> Tree:
        return self.trees([genomes])[0]

    def trees(self, every: Sequence[Genomes], near: Tree | None = None) -> list[Tree]:
        """For genomes of the same classes. Only what differs from a tree `near` them is counted."""
        if not every:
            return []
        counts = np.array([self._counts(each, near) for each in every])
        costs = self._costs(counts, every)[..., :-1]
        # Among equal ways, a parent is the first class, and last the flat genome.
        choices = (costs.mT + _tie_breaks(len(every[0]))).tolist()
        chosen = list(map(cheapest_parents, choices))
        branches = np.arange(len(every))[:, None], chosen, np.arange(len(every[0]))
        changes = counts[branches][..., [FOUND, LISTED]].sum(axis=2).astype(int)
        totals = costs[branches].sum(axis=1), np.count_nonzero(changes, axis=1), changes.sum(axis=1)
        parents = map(_parents_first, map(tuple, chosen))
        return list(map(Tree, parents, *(each.tolist() for each in totals), every, counts))

    def alone(self, changes: Iterable[Change]) -> float:
        """The cost of a clone that has these changes and no others."""
        return self.trees([sole_clone(self.bins, changes)], self._flat)[0].cost

    def varies(self, name: str) -> bool:
        """Whether the listed clones have a change in unlike copies, as with +8 and +8,+8."""
        return len(set(self._steps[name].tolist())) > 1

    def margin(self, name: str, mates: Iterable[str]) -> float:
        """What `detected` needs of a listed change beyond its cost, in a clone with these others.

        Its cost has no margin, so that it stays in its clone at even odds. It needs none where an
        earlier sample showed it together with one of them.
        """
        clones = (each for each in self._earlier if name in each)
        return MARGIN * (not any(each & (set(mates) - {name}) for each in clones))

    def came_with(self, name: str) -> list[Change]:
        """The changes that earlier samples always showed together with this one."""
        groups = [each for each in self._earlier if name in each] or [set()]
        return [change for n, change in self.listed.items() if all(n in each for each in groups)]

    def _counts(self, genomes: Genomes, near: Tree | None) -> np.ndarray:
        def on(own: Genomes, number: int) -> np.ndarray:
            run = self._runs[number]
            return self._branches(number, own.parts[:, run].tobytes(), own.skew[:, run].tobytes())

        if near is None:
            return np.add.reduce([on(genomes, number) for number in range(len(self._runs))])
        other, counts = near.genomes, near.counts
        differs = genomes.parts != other.parts
        differs |= genomes.skew is not other.skew and genomes.skew != other.skew
        for number in np.flatnonzero(
            np.logical_or.reduceat(differs.any(axis=0), self._firsts)
        ).tolist():
            counts = counts + on(genomes, number) - on(other, number)
        return counts

    def _costs(self, counts: np.ndarray, every: Sequence[Genomes]) -> np.ndarray:
        """(trees, parents, children), from what is counted between them."""

        def of_children(name: str, flat: float) -> np.ndarray:
            values = np.array([getattr(each, name) for each in every])
            return np.concatenate([values, np.full_like(values[:, :1], flat)], axis=1)[:, None]

        found, listed = counts[..., FOUND].astype(int), counts[..., LISTED].astype(int)
        ploidy, rate = of_children("ploidy", 2), _rate_costs(len(self.bins))
        costs = CLONE_COST + counts[..., COST] + rate[found + listed] - rate[listed]
        costs += CHANGE_MARGIN * (found - (listed == 0))
        costs += COPY_COST * np.maximum(counts[..., STEPS] * ploidy - found, 0)
        usual, next_ploidy = NET_COPIES
        beyond = (np.abs(counts[:, -1:, :, NET]) * ploidy - usual) / (next_ploidy - usual)
        net = beyond.clip(0, 1) * np.where(
            of_children("near_haploid", False), PLOIDY_COST, NET_COST
        )
        costs += np.maximum(net - net.mT, 0)
        unusual = self._ploidy_costs[ploidy]
        costs += (ploidy != ploidy.mT) * unusual
        # More copies give finer steps of dosage, which would fit any misfit better.
        costs += found * np.log(ploidy / 2) * np.sign(unusual)
        costs *= found + listed > 0
        if every[0].donor.any():
            donor, flat = of_children("donor", False), of_children("flat", True)
            costs += DONOR_COST * (flat.mT & donor & ~flat)
            costs[:, :-1] += EXCLUDED * (donor != donor.mT)[:, :-1]
        return costs

    def _branches_on(self, chromosome: int, parts: bytes, skew: bytes) -> np.ndarray:
        """(parents, children, kinds) between all the genomes, with the flat one last."""
        run = self._runs[chromosome]
        length = 2 * (run.stop - run.start)
        parts, skew = parts + np.full(length // 2, PARTS, np.int16).tobytes(), skew + bytes(length)
        rows = [parts[n : n + length] + skew[n : n + length] for n in range(0, len(parts), length)]
        kinds = list(dict.fromkeys(rows))
        counts = np.array([[self._branch(run.start, one, two) for two in kinds] for one in kinds])
        kind = [kinds.index(row) for row in rows]
        return counts[kind][:, kind]

    def _count(self, first: int, parent: bytes, child: bytes) -> np.ndarray:
        counts, left, ends, arms = np.zeros(5), dict(self.listed), set(), set()
        genomes = [np.frombuffer(each, dtype=np.int16).reshape(2, -1) for each in (parent, child)]
        before, after = (each[0] for each in genomes)
        old_ends = first + 1 + np.flatnonzero(np.diff(genomes[0]).any(axis=0))
        free = self.free_ends.union(old_ends.tolist())
        for change in changes_between(genomes[0], genomes[1], first):
            counts[COST] += COPY_COST * (change.step > 0 and change.skew != 0)
            emptied = not after[change.start - first : change.stop - first].all()
            new_ends = {change.start, change.stop} - free
            ends |= new_ends
            if change.lies_in(*left.values()):
                name = max(left, key=lambda name: change.overlap(left[name]))
                aberration = self._aberrations[name]
                part = change.overlap(left.pop(name))
                counts[COST] -= PIECE_POWER * math.log(part) * bool(new_ends)
                copies = 2 * np.abs(self._steps[name] - change.step).min()
                counts[LISTED] += 1
                # Two listed losses may be of different clones, and need not add up to no copy.
                counts[COST] += NO_COPY_COST * (emptied and name not in self._emptying)
                counts[COST] += COPY_COST * copies + UNCERTAIN_COST * (not aberration.certain)
                counts[COST] += EXCLUDED * (bool(new_ends) and self.too_small(change))
            elif not change.step or change.start == self.bins.y:
                counts[FOUND] += 1
                counts[COST] += EXCLUDED * (not change.step and self.too_small(change))
            else:
                # Each haplotype is lost in an event of its own.
                counts[FOUND] += 1 + (emptied and change.step <= -1)
                arms |= {change.kind} if change.run in self.bins.arms else set()
                counts[STEPS] += abs(change.step)
                counts[NET] += change.step * self.bins.genome_share[change.run].sum()
                counts[COST] -= math.log(self._frequency[change.kind][change.run].mean())
                counts[COST] += NO_COPY_COST * emptied + EXCLUDED * self.too_small(change)
        counts[COST] += self.end_costs[sorted(ends)].sum() + EXCLUDED * bool(
            after[before == 0].any()
        )
        counts[COST] -= ISOCHROMOSOME_SAVING * (arms == {"gain", "loss"})
        return counts

    def too_small(self, change: Change) -> bool:
        genes = self.bins.normal.genes
        starts = genes.genes.start[genes.genes_of(change.run)]
        return len(starts) < MIN_GENES or starts[-1] - starts[0] < MIN_BASES


@lru_cache(1024)
def _parents_first(chosen: tuple[int, ...]) -> dict[int, int | None]:
    parents: dict[int, int | None] = {}
    waiting = [len(chosen)]
    for parent in waiting:
        children = [child for child, own in enumerate(chosen) if own == parent]
        parents |= dict.fromkeys(children, None if parent == len(chosen) else parent)
        waiting += children
    return parents


@cache
def _tie_breaks(classes: int) -> np.ndarray:
    """(children, parents) to add to their costs."""
    child, parent = np.indices((classes, classes + 1))
    later = (parent > child) & (parent < classes)
    return np.where(parent == child, np.inf, 1e-9 * (parent + classes * later))


@cache
def _rate_costs(most: int) -> np.ndarray:
    """Of a clone's first n changes."""
    return np.cumsum([0, *(max(math.log(PLACES / n), 0) for n in range(1, most + 1))])
