"""Write clones in ISCN: listed events as they were written, and the rest as plainly as can be."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from partcnv_cli.data.hypothesis import AberrantClone, Aberration, Sex
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import (
    band_table,
    chromosome_length,
    euchromatin,
    outer_bands,
    whole_chromosome,
    widened,
)
from partcnv_cli.karyotype.effects import Effect
from partcnv_cli.karyotype.meaning import Karyotype
from partcnv_cli.karyotype.messages import Notes
from partcnv_cli.karyotype.net_copies import dosage_of
from partcnv_cli.karyotype.person import SEX_CHROMOSOMES, Person
from partcnv_cli.karyotype.regions import arms_of, runs_of, shared
from partcnv_cli.karyotype.stemlines import Line
from partcnv_cli.karyotype.written import UNKNOWN

# Clones that leave less of the cells than this are written without a normal clone.
FEWEST_NORMAL = 0.01
# A listed event stands if the cells show this share of what it changes in each arm.
SHOWN = 0.5

ORDER = (*SEX_CHROMOSOMES, *AUTOSOMES)

RegionStep = tuple[Region, float]


@dataclass(frozen=True)
class Term:
    """An event, as it stands between two commas."""

    text: str
    chromosome: str  # the first that it names, which gives its place
    count: int  # chromosomes that it adds to the cell
    replaces: tuple[str, ...]  # the normal homologues that it removes or rearranges


@dataclass(frozen=True)
class Shown:
    """A clone as the cells show it."""

    clone: AberrantClone
    changes: Sequence[Aberration]
    extents: Mapping[str, Region]
    person: Person

    def deltas(self, steps: Sequence[RegionStep]) -> dict[str, list[int]]:
        """Against the chromosomes of `counted_as`."""
        deltas = _band_deltas(steps, self.person, self.clone.ploidy)
        if self.counted_as != self.person:
            for name, usual in (("chrX", 1), ("chrY", 0)):
                deltas[name] = [(1 + delta) // 2 - usual for delta in deltas.get(name, ())]
        return {name: own for name, own in deltas.items() if any(own)}

    @property
    def counted_as(self) -> Person:
        """A haploid set has one X. A man's steps of X and Y are those of the doubled cell."""
        return Person("female") if self.clone.ploidy == 1 and self.person.sex else self.person


@dataclass(frozen=True)
class Spelling:
    """A clone's listed events that stand, and the rest of each chromosome in either form."""

    shown: Shown
    listed: list[Term]
    plain: dict[str, list[Term] | None]  # None where no plain events give it
    array: dict[str, list[str]]  # such as 11q22q25x6


def suggested_karyotype(
    aberrations: Sequence[Aberration],
    clones: Sequence[AberrantClone],
    sex: Sex | None,
    listed: Karyotype | None = None,
    extents: Mapping[str, Region] | None = None,
) -> str:
    """The clones' dosage, with only those steps that `aberrations` has.

    `extents` has the part of each one's region that the cells show, by default all of it. No
    metaphase was seen, so there are no counts, and del and dup say which bands change, not how.
    """
    extents = {each.id: each.region for each in aberrations} | dict(extents or {})
    regions = (each.region for each in aberrations)
    person = Person("male" if any(each.chromosome == "chrY" for each in regions) else sex)
    normal = _banded([], person, 2)
    written, share = [], 0.0
    arrays: dict[int, dict[str, float]] = {}
    spellings = []
    for clone in clones:
        # A gain or loss without a step is a part of a larger one, which has it.
        own = [each for each in aberrations if each.id in clone.steps]
        if own := [each for each in own if each.change == "loh" or clone.steps[each.id]]:
            spellings.append(_spelling(Shown(clone, own, extents, person), listed or Karyotype()))
    # A chromosome takes one form in all clones, or the array would seem to correct the rest.
    hard = {name for each in spellings for name, plain in each.plain.items() if plain is None}
    for spelling in spellings:
        shown, clone = spelling.shown, spelling.shown.clone
        plain = (some or [] for name, some in spelling.plain.items() if name not in hard)
        terms = [*spelling.listed, *chain.from_iterable(plain)]
        segments = [text for name in ORDER if name in hard for text in spelling.array.get(name, ())]
        segments += [
            f"{_array_place(extents[each.id])}x{clone.ploidy} hmz"
            for each in shown.changes
            if each.change == "loh"
        ]
        composite = clone.composite and len(shown.changes) > 1 and len(terms) > 1
        written.append(_banded(terms, shown.counted_as, clone.ploidy) + "[cp]" * composite)
        share += clone.fraction or 0
        # A composite's share is that of any of its changes, and so of none in particular.
        apart = clone.composite and len(shown.changes) > 1
        each_share = float("nan") if apart else clone.fraction or 0
        for segment in segments:
            shares = arrays.setdefault(clone.ploidy, {})
            shares[segment] = shares.get(segment, 0) + each_share
    if normal in written or not share > 1 - FEWEST_NORMAL:
        written = [*(text for text in written if text != normal), normal]
    return ".".join(["/".join(dict.fromkeys(written)), *(_array(*e) for e in arrays.items())])


def _spelling(shown: Shown, listed: Karyotype) -> Spelling:
    options = [
        (*_standing(line, shown), clone.id == shown.clone.id)
        for line, clone in zip(listed.lines, listed.clones, strict=False)
        if not clone.donor
    ]
    # The written clone that gives the most changes; then the one with its ID; then the simplest.
    terms, kept, _ = max(
        (option for option in options if option[1]),
        key=lambda option: (len(option[1]), option[2], -len(option[0])),
        default=([], set(), False),
    )
    steps = {
        each.id: (each.region if each.id in kept else shown.extents[each.id], step)
        for each in shown.changes
        if (step := shown.clone.steps[each.id])
    }
    totals, spelling = shown.deltas(list(steps.values())), Spelling(shown, terms, {}, {})
    for chromosome, deltas in shown.deltas([steps[n] for n in steps if n not in kept]).items():
        usual = shown.counted_as.copies(chromosome, shown.clone.ploidy)
        taken = sum(term.replaces.count(chromosome) for term in terms)
        spelling.plain[chromosome] = _plain_terms(chromosome, deltas, usual - taken)
        net = totals.get(chromosome, [0] * len(deltas))
        runs = _changed_runs(chromosome, [n * bool(d) for n, d in zip(net, deltas, strict=True)])
        spelling.array[chromosome] = [f"{_array_place(part)}x{usual + n}" for part, n in runs]
    return spelling


def _standing(line: Line, shown: Shown) -> tuple[list[Term], set[str]]:
    """The events of a written clone that agree with the cells, and the changes that they give.

    Events that share a chromosome, as +1 and der(1;7) do, stand or fall together. The cells say
    nothing against one that changes no known place, such as a translocation or a marker.
    """
    terms: list[Term] = []
    kept: set[str] = set()
    for chromosomes, effects in _linked(line.acquired):
        own = [c for c in shown.changes if c.iscn and c.region.chromosome in chromosomes]
        net = dosage_of(replace(line, effects=tuple(effects)), Notes())[0]
        written = shown.deltas([(each.region, each.delta / each.baseline) for each in net])
        if (
            written == shown.deltas([(each.region, shown.clone.steps[each.id]) for each in own])
            and all(_is_shown(each.region, shown.extents[each.id]) for each in own)
            and (spelt := _as_written(effects))
        ):
            terms += spelt
            kept |= {each.id for each in own}
    return terms, kept


def _linked(effects: Sequence[Effect]) -> list[tuple[set[str], list[Effect]]]:
    """In groups that share no chromosome."""
    groups: list[tuple[set[str], list[Effect]]] = []
    for effect in effects:
        chromosomes, members = effect.chromosomes | (effect.event.named - {UNKNOWN}), [effect]
        for other in [group for group in groups if group[0] & chromosomes]:
            groups.remove(other)
            chromosomes, members = chromosomes | other[0], other[1] + members
        groups.append((chromosomes, members))
    return groups


def _as_written(effects: Sequence[Effect]) -> list[Term]:
    """Empty where no text says just this, as after idemx2 or the loss of a derivative."""
    terms = []
    located = any(not step.bare for effect in effects for step in effect.event.operations)
    if located and not any(re.search(r"[pq](\d|\?|ter)", e.event.text.lower()) for e in effects):
        return []  # Its breakpoints were written in another clone.
    for event, times in Counter(effect.event for effect in effects).items():
        own = [effect for effect in effects if effect.event == event]
        if times not in event.copies or any(each.implied or each.left_behind for each in own):
            return []
        count, replaces = sum(each.count[0] for each in own), own[0].replaces * times
        terms.append(Term(event.text, next(iter(event.head.chromosomes), ""), count, replaces))
    return terms


def _is_shown(written: Region, shown: Region) -> bool:
    arms = (shared(written, arm) for arm in arms_of(written.chromosome))
    return all(euchromatin(shared(shown, arm)) >= SHOWN * euchromatin(arm) for arm in arms)


def _array(ploidy: int, shares: Mapping[str, float]) -> str:
    items = (
        text + f"[{max(share, 0.01):.2f}]" * (0 < share < 1 - FEWEST_NORMAL)
        for text, share in shares.items()
    )
    return f"arr{f'<{ploidy}n>' * (ploidy != 2)} {','.join(items)}"


def _banded(terms: Sequence[Term], person: Person, ploidy: int) -> str:
    def place(term: Term) -> tuple[int, bool]:
        known = term.chromosome in ORDER
        return ORDER.index(term.chromosome) if known else len(ORDER), "(" in term.text

    count = person.chromosomes(ploidy) + sum(term.count for term in terms)
    taken = Counter(name for term in terms for name in term.replaces)
    letters = "".join(n[3:] * (person.copies(n, ploidy) - taken[n]) for n in SEX_CHROMOSOMES)
    head = str(count) + f"<{ploidy}n>" * (ploidy != 2), letters if person.sex else "U"
    return ",".join(filter(None, [*head, *(term.text for term in sorted(terms, key=place))]))


def _band_deltas(steps: Sequence[RegionStep], person: Person, ploidy: int) -> dict[str, list[int]]:
    """The copies that each band of a changed chromosome gains. A part of a copy counts as one."""
    found = {}
    for chromosome in ORDER:
        bands, usual = band_table()[chromosome], person.copies(chromosome, ploidy)
        changes = [0.0] * len(bands)
        for region, step in (each for each in steps if each[0].chromosome == chromosome):
            if widened(region) == whole_chromosome(chromosome):
                region = whole_chromosome(chromosome)
            middles = enumerate((band.start + band.end) / 2 for band in bands)
            inside = [index for index, middle in middles if region.start <= middle < region.end]
            nearest = sum(band.end <= (region.start + region.end) / 2 for band in bands)
            for index in inside or [nearest]:
                changes[index] += step * usual
        rounded = (math.copysign(max(round(abs(c)), abs(c) > 1e-6), c) for c in changes)
        if any(deltas := [max(int(change), -usual) for change in rounded]):
            found[chromosome] = deltas
    return found


def _plain_terms(chromosome: str, deltas: Sequence[int], homologues: int) -> list[Term] | None:
    """Whole chromosomes, and a del or dup within an arm on each homologue. None if they fail."""
    name, least, most = chromosome.removeprefix("chr"), min(deltas), max(deltas)
    whole = least if least > 0 else most if most < 0 else 0
    terms = [Term(f"+{name}", chromosome, 1, ())] * whole
    terms += [Term(f"-{name}", chromosome, -1, (chromosome,))] * -whole
    for region, delta in _changed_runs(chromosome, [each - whole for each in deltas]):
        first, last = _ends(region)
        if delta > 1 or first[0] != last[0]:
            return None
        breaks = first + last
        if delta < 0 and region.start == 0:
            breaks = last
        elif delta < 0 and region.end == chromosome_length(chromosome):
            breaks = first
        text = f"{'dup' if delta > 0 else 'del'}({name})({breaks})" + f"x{-delta}" * (delta < -1)
        terms.append(Term(text, chromosome, 0, (chromosome,) * abs(delta)))
    return terms if sum(len(term.replaces) for term in terms) <= homologues else None


def _changed_runs(chromosome: str, deltas: Sequence[int]) -> Iterator[tuple[Region, int]]:
    """The changed ones. A part of an acrocentric chromosome begins at its centromere."""
    short_arm, long_arm = arms_of(chromosome)
    places = (Region(chromosome, band.start, band.end) for band in band_table()[chromosome])
    for run, delta in runs_of(zip(places, deltas, strict=True)):
        acrocentric = run.overlaps(long_arm) and not euchromatin(short_arm)
        if delta:
            yield shared(run, long_arm) if acrocentric else run, delta


def _ends(region: Region) -> tuple[str, str]:
    """The first and the last band."""
    ends = outer_bands(region)
    if ends and ends not in (("p",), ("q",)):
        return ends[0], ends[-1]
    bands = [b for b in band_table()[region.chromosome] if region.start <= b.start < region.end]
    return bands[0].name[:3], bands[-1].name[:3]


def _array_place(region: Region) -> str:
    name, ends = region.chromosome.removeprefix("chr"), outer_bands(widened(region))
    return f"({name}{''.join(ends)})" if ends in ((), ("p",), ("q",)) else name + "".join(ends)
