"""One clone in ISCN: the listed events that its cells bear out, and the rest in plain events."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from math import copysign

from partcnv_cli.data.hypothesis import Aberration
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import centromere, euchromatin, whole_chromosome, widened
from partcnv_cli.karyotype.effects import Effect
from partcnv_cli.karyotype.messages import KaryotypeError
from partcnv_cli.karyotype.net_copies import net_at
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.spelling import (
    ISCN_ORDER,
    counted_bands,
    line_text,
    normal_homologues,
    plain_terms,
    terms_as_written,
)
from partcnv_cli.karyotype.stemlines import CloneLine

# A listed event stands if the cells show this share of what it changes in each arm.
SHOWN = 0.5

# Chromosome -> the change of copies in each of its `counted_bands`.
Deltas = Mapping[str, Sequence[int]]
Linked = Sequence[Effect]  # events that stand or fall together


@dataclass(frozen=True)
class Shown:
    """A clone as the cells show it."""

    # Each detected change, over the region that the cells show, with its step of dosage.
    # An unlisted one has no `iscn`.
    changes: Mapping[Aberration, float]
    fraction: float  # of the cells
    ploidy: int = 2
    iscn: str = ""  # of the listed clone that it is


@dataclass(frozen=True)
class BandCopies:
    """What a clone has gained and lost, in whole copies of whole bands."""

    clone: Shown
    patient: Person

    @property
    def person(self) -> Person:
        """A haploid set has one X. A man's steps of X and Y are those of the doubled cell."""
        return Person("female") if self.clone.ploidy == 1 and self.patient.sex else self.patient

    @cached_property
    def covered(self) -> dict[Region, float]:
        """The summed steps of each band that a change covers, or that holds a smaller one."""
        steps: dict[Region, float] = {}
        for change, step in self.clone.changes.items():
            region, bands = change.region, counted_bands(change.region.chromosome)
            if widened(region) == whole_chromosome(region.chromosome):
                region = widened(region)
            inside = [band for band in bands if region.start <= _middle(band) < region.end]
            for band in (inside or [*filter(region.overlaps, bands)][:1]) if step else ():
                steps[band] = steps.get(band, 0) + step
        return steps

    @cached_property
    def deltas(self) -> Deltas:
        changed = {band.chromosome for band in self.covered}
        return {
            name: [*map(self._delta, counted_bands(name))] for name in ISCN_ORDER if name in changed
        }

    def _delta(self, band: Region) -> int:
        """A part of a copy counts as one."""
        name, ploidy = band.chromosome, self.clone.ploidy
        usual = self.patient.copies(name, ploidy) + net_at(self.patient.inborn(ploidy), band)
        change = self.covered.get(band, 0) * usual
        delta = max(int(copysign(max(round(abs(change)), abs(change) > 1e-6), change)), -usual)
        if self.person != self.patient and name not in AUTOSOMES and self.patient.sex == "male":
            return (1 + delta) // 2 - self.person.copies(name, 1)
        return delta


def clone_text(clone: Shown, person: Person, lines: Sequence[CloneLine]) -> str:
    """`lines` are the patient's listed clones, those of the latest karyotype first."""
    copies = BandCopies(clone, person)
    options = [(_standing(line, copies), line) for line in lines if line.ploidy == clone.ploidy]

    def merit(option: tuple[list[Linked], CloneLine]) -> tuple[int, bool, int]:
        """The listed clone that gives the most changes; then its own; then the simplest."""
        groups, line = option
        own = line.written.text in clone.iscn.split("/")
        return sum(bool(_changed(group)) for group in groups), own, -len(groups)

    best = max(options, key=merit, default=None)
    groups = best[0] if best and merit(best)[0] else []
    if best and groups:
        # A mosaic's clone may lack what others have inborn.
        copies = BandCopies(clone, best[1].person)
    while True:
        text, wrong = _spelt(groups, copies)
        involved = [group for group in groups if wrong & _touched(group)]
        if not involved:
            return text
        # A translocation or an inversion goes last, since nothing else would tell of it.
        groups.remove(max(involved, key=lambda group: bool(_changed(group))))


def _spelt(groups: Sequence[Linked], copies: BandCopies) -> tuple[str, set[str]]:
    """And the chromosomes that have too few homologues for it, or read back with other copies."""
    person, ploidy = copies.person, copies.clone.ploidy
    effects = [effect for group in groups for effect in group]
    terms, wanted, wrong = terms_as_written(effects), {}, set()
    for name in dict.fromkeys([*copies.deltas, *sorted(_touched(effects) & {*ISCN_ORDER})]):
        bands, listed = counted_bands(name), _net(effects, name)
        seen = zip(bands, copies.deltas.get(name, [0] * len(bands)), listed, strict=True)
        # Where the cells show less of a listed event, its written ends stay.
        wanted[name] = [own if band in copies.covered else net for band, own, net in seen]
        rest = [own - net for own, net in zip(wanted[name], listed, strict=True)]
        free = normal_homologues(name, person, ploidy) - sum(t.replaces.count(name) for t in terms)
        terms += (plain := plain_terms(name, rest, free))
        if sum(len(term.replaces) - max(term.count, 0) for term in plain) > max(free, 0):
            wrong.add(name)
    text = line_text(terms, person, ploidy)
    try:
        (read,) = read_karyotype(text).lines if groups else (None,)
    except KaryotypeError:
        return text, _touched(effects)
    return text, wrong | {n for n in wanted if read and _net(read.acquired, n) != wanted[n]}


def _standing(line: CloneLine, copies: BandCopies) -> list[Linked]:
    """The cells say nothing against an event that changes no known place, such as a marker."""
    return [
        group
        for group in _linked(line.acquired)
        if _has_its_text(group) and all(_is_shown(group, n, copies) for n in _changed(group))
    ]


def _linked(effects: Sequence[Effect]) -> list[list[Effect]]:
    """Events that change one chromosome's copies, as +1 and der(1;7) do, are one group."""
    groups: list[list[Effect]] = []
    for effect in effects:
        near = [g for g in groups if effect.chromosomes & _changed(g) or effect.event == g[0].event]
        groups = [group for group in groups if group not in near]
        groups.append([*(each for group in near for each in group), effect])
    return groups


def _has_its_text(group: Linked) -> bool:
    """False where no text says just this, as after idemx2 or the loss of a derivative."""
    times = Counter(effect.event for effect in group)
    # Markers are one effect, however many they are.
    as_often = all(n in (e.copies if e.head.chromosomes else (1,)) for e, n in times.items())
    return as_often and not any(effect.implied or effect.left_behind for effect in group)


def _is_shown(group: Linked, chromosome: str, copies: BandCopies) -> bool:
    bands, listed = counted_bands(chromosome), _net(group, chromosome)
    seen = copies.deltas.get(chromosome, [0] * len(bands))
    # An unlisted change in its place does not make a listed event true.
    detected = [change.region for change in copies.clone.changes if change.iscn]
    for stretch in _stretches(bands, listed):
        shown = [bands[n] for n in stretch if seen[n] / listed[n] >= 1]
        shown = [band for band in shown if any(map(band.overlaps, detected))]
        if not shown or _length(shown) < SHOWN * _length([bands[n] for n in stretch]):
            return False
    # A deletion that reaches further is a longer one, and no second one on the other homologue.
    ends = (pair for a, b in pairwise(range(len(bands))) for pair in ((a, b), (b, a)))
    longer = any(listed[a] and not listed[b] and seen[b] == listed[a] for a, b in ends)
    return not (longer and all(effect.event.head.kind in ("del", "dup") for effect in group))


def _stretches(bands: Sequence[Region], deltas: Sequence[int]) -> Iterator[list[int]]:
    """The runs of changed bands that have one change and lie in one arm."""
    middle = centromere(bands[0].chromosome)
    runs = groupby(range(len(bands)), lambda n: (deltas[n], bands[n].start < middle))
    return (list(run) for (delta, _), run in runs if delta)


def _net(effects: Sequence[Effect], chromosome: str) -> list[int]:
    own = [effect for effect in effects if chromosome in effect.chromosomes]
    return [net_at(own, band) if own else 0 for band in counted_bands(chromosome)]


def _changed(group: Linked) -> set[str]:
    return {chromosome for effect in group for chromosome in effect.chromosomes}


def _touched(group: Linked) -> set[str]:
    return _changed(group).union(*(effect.event.named for effect in group))


def _length(bands: Sequence[Region]) -> int:
    return sum(map(euchromatin, bands))


def _middle(region: Region) -> float:
    return (region.start + region.end) / 2
