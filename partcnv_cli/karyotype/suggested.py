"""Write clones in ISCN: listed events as they were written, and the rest as plainly as can be."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from partcnv_cli.data.hypothesis import AberrantClone, Aberration, Sex
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import (
    centromere,
    euchromatin,
)
from partcnv_cli.karyotype.copies import dosage_of
from partcnv_cli.karyotype.effects import Effect
from partcnv_cli.karyotype.line import Line
from partcnv_cli.karyotype.meaning import Karyotype
from partcnv_cli.karyotype.person import SEX_CHROMOSOMES, Person
from partcnv_cli.karyotype.plain import (
    ORDER,
    Step,
    Term,
    array_place,
    band_deltas,
    changed_runs,
    plain_terms,
)

# Clones that leave less of the cells than this are written without a normal clone.
FEWEST_NORMAL = 0.01
# A listed event stands if the cells show this share of what it changes in each arm.
SHOWN = 0.5


@dataclass(frozen=True)
class Shown:
    """A clone as the cells show it."""

    clone: AberrantClone
    changes: Sequence[Aberration]
    extents: Mapping[str, Region]
    person: Person

    def deltas(self, steps: Sequence[Step]) -> dict[str, list[int]]:
        """Against the chromosomes of `counted_as`."""
        deltas = band_deltas(steps, self.person, self.clone.ploidy)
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
    spellings = [
        _spelling(Shown(clone, own, extents, person), listed or Karyotype())
        for clone in clones
        if (own := [e for e in aberrations if e.id in clone.steps and _counts(e, clone)])
    ]
    # A chromosome takes one form in all clones, or the array would seem to correct the rest.
    hard = {name for each in spellings for name, plain in each.plain.items() if plain is None}
    for spelling in spellings:
        shown, clone = spelling.shown, spelling.shown.clone
        plain = (some or [] for name, some in spelling.plain.items() if name not in hard)
        terms = [*spelling.listed, *chain.from_iterable(plain)]
        segments = [text for name in ORDER if name in hard for text in spelling.array.get(name, ())]
        segments += [
            f"{array_place(extents[each.id])}x{clone.ploidy} hmz"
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


def _counts(change: Aberration, clone: AberrantClone) -> bool:
    """A gain or loss without a step is a part of a larger one, which has it."""
    return change.change == "loh" or bool(clone.steps[change.id])


def _spelling(shown: Shown, listed: Karyotype) -> Spelling:
    written = [
        (_standing(line, shown), clone.id == shown.clone.id)
        for line, clone in zip(listed.lines, listed.clones, strict=False)
        if not clone.donor
    ]
    (terms, kept), _ = max(
        (each for each in written if each[0][1]),
        key=lambda each: (len(each[0][1]), each[1], -len(each[0][0])),
        default=(([], set()), False),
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
        spelling.plain[chromosome] = plain_terms(chromosome, deltas, usual - taken)
        net = totals.get(chromosome, [0] * len(deltas))
        runs = changed_runs(chromosome, [n * bool(d) for n, d in zip(net, deltas, strict=True)])
        spelling.array[chromosome] = [f"{array_place(part)}x{usual + n}" for part, n in runs]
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
        net = dosage_of(replace(line, effects=tuple(effects)), [])[0]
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
        named = {name for step in effect.event.operations for name in step.chromosomes}
        chromosomes, members = effect.chromosomes | named.intersection(ORDER), [effect]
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
    def inside(region: Region, start: int, end: int) -> int:
        return euchromatin(
            Region(region.chromosome, max(region.start, start), min(region.end, end))
        )

    middle = centromere(written.chromosome)
    arms = (written.start, min(middle, written.end)), (max(middle, written.start), written.end)
    return all(inside(shown, *arm) >= SHOWN * inside(written, *arm) for arm in arms)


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
