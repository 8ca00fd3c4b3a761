"""From the copies of each band to ISCN's plainest events, and from events to a clone's line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from statistics import median_low

from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import band_table, both_arms, euchromatin, outer_bands
from partcnv_cli.karyotype.effects import Effect
from partcnv_cli.karyotype.person import SEX_CHROMOSOMES, Person
from partcnv_cli.karyotype.regions import spanning

ISCN_ORDER = (*SEX_CHROMOSOMES, *AUTOSOMES)
MULTIPLIERS = ("dup", "trp", "qdp")
# What has no place goes last, in this order.
UNPLACED = ("der", "r", "mar", "dmin")

Span = tuple[int, int]  # the first and the last of `counted_bands`


@dataclass(frozen=True)
class Clause:
    """An event, as it stands between two commas."""

    text: str
    chromosome: str  # the first that it names, which gives its place
    count: int  # chromosomes that it adds to the cell
    replaces: tuple[str, ...]  # the normal homologues that it removes or rearranges


@cache
def counted_bands(chromosome: str) -> tuple[Region, ...]:
    """Without the centromere and an acrocentric's short arm, whose copies no gene shows."""
    arms = [arm.start > 0 for arm in both_arms(chromosome) if euchromatin(arm)]
    return tuple(
        Region(chromosome, band.start, band.end)
        for band in band_table()[chromosome]
        if band.stain != "acen" and band.name.startswith("q") in arms
    )


def plain_terms(chromosome: str, deltas: Sequence[int], homologues: int) -> list[Clause]:
    """Whole chromosomes, and the dels and dups that leave `deltas` in `counted_bands`.

    They are spread over the normal `homologues`, and take more than those only if they must.
    """
    bands, name = counted_bands(chromosome), chromosome.removeprefix("chr")
    arms = [[n for n, b in enumerate(bands) if b.overlaps(arm)] for arm in both_arms(chromosome)]
    # A chromosome is extra if its centromere is, and most of each arm.
    beside_centromere = [deltas[n] for n in (*arms[0][-1:], arms[1][0])]
    in_most = [median_low(deltas[n] for n in arm) for arm in arms if arm]
    whole = min(max(deltas), 0) or max(min(*beside_centromere, *in_most), 0)
    terms = [Clause(f"+{name}", chromosome, 1, ())] * whole
    terms += [Clause(f"-{name}", chromosome, -1, (chromosome,))] * -whole

    losses = _layers([whole - delta for delta in deltas], arms)
    rows = [[(run, "del") for run in layer] for layer in losses]
    rows += [[] for _ in range(max(homologues + whole - len(rows), not rows))]
    gains = Counter(run for layer in _layers([d - whole for d in deltas], arms) for run in layer)
    for run, extra in gains.items():
        # One event, if one can say it. The homologue with the fewest takes it.
        for left in range(extra, 0, -len(MULTIPLIERS)):
            min(rows, key=len).append((run, MULTIPLIERS[min(left, len(MULTIPLIERS)) - 1]))
    # A break at q13 may lie on either side of one at q13.2, so runs within runs need sub-bands.
    runs = sorted({run for row in rows for run, _ in row})
    nested = any(later[0] <= earlier[1] for earlier, later in pairwise(runs))
    texts = (_rearranged(chromosome, row, nested) for row in rows if row)
    for text, times in Counter(texts).items():
        terms.append(Clause(text + f"x{times}" * (times > 1), chromosome, 0, (chromosome,) * times))
    return terms


def _layers(depths: Sequence[int], arms: Sequence[Sequence[int]]) -> Iterator[list[Span]]:
    """The runs, within an arm, that are at least one deep, then two deep, and so on."""
    for depth in range(1, max(depths) + 1):
        groups = (groupby(arm, [each >= depth for each in depths].__getitem__) for arm in arms)
        runs = [list(run) for group in groups for deep, run in group if deep]
        yield [(run[0], run[-1]) for run in runs]


def _rearranged(chromosome: str, events: Sequence[tuple[Span, str]], finest: bool) -> str:
    bands, name = counted_bands(chromosome), chromosome.removeprefix("chr")
    texts = []
    # Repeats from the outside in, since the inner one is of one copy of the outer.
    for (first, last), kind in sorted(events, key=lambda event: (event[0][0], -event[0][1])):
        breaks = _ends(spanning(bands[first], bands[last]), finest)
        if kind == "del" and bands[first].start == 0:
            breaks = breaks[1:]
        elif kind == "del" and last == len(bands) - 1:
            breaks = breaks[:1]
        texts.append(f"{kind}({name})({''.join(breaks)})")
    return f"der({name})" * (len(texts) > 1) + "".join(texts)


def _ends(region: Region, finest: bool) -> tuple[str, ...]:
    """The first and the last band. Beside the centromere, that is the centromere's own."""
    table = band_table()[region.chromosome]
    centric = (Region(region.chromosome, b.start, b.end) for b in table if b.stain == "acen")
    beside = (band for band in centric if band.end == region.start or band.start == region.end)
    region = spanning(region, *beside)
    names = [band.name for band in table if region.start <= band.start < region.end]
    if finest:
        return names[0], names[-1]
    ends = outer_bands(region)
    return (names[0][:3], names[-1][:3]) if ends in (("p",), ("q",)) else (ends[0], ends[-1])


def terms_as_written(effects: Sequence[Effect]) -> list[Clause]:
    """Each event once, with what all its copies do."""
    terms = []
    for event, times in Counter(effect.event for effect in effects).items():
        own = [effect for effect in effects if effect.event == event]
        count, replaces = sum(each.count[0] for each in own), own[0].replaces * times
        term = Clause(event.text, next(iter(event.head.chromosomes), ""), count, replaces)
        # A doubled cell has an inborn event twice.
        copies = 1 if times in event.copies else max(times // max(event.copies[0], 1), 1)
        terms += [term, *[Clause(term.text, term.chromosome, 0, ())] * (copies - 1)]
    return terms


def normal_homologues(chromosome: str, person: Person, ploidy: int) -> int:
    """Those that are left for acquired events, beside the inborn ones."""
    own = [each for each in person.inborn(ploidy) if chromosome in each.event.head.chromosomes]
    extra = sum(each.event.sign > 0 and each.event.head.kind == "whole" for each in own)
    taken = sum(each.replaces.count(chromosome) for each in own)
    return person.copies(chromosome, ploidy) + extra - taken


def line_text(terms: Sequence[Clause], person: Person, ploidy: int) -> str:
    """The count, the sex chromosomes, and then the inborn events and `terms` in ISCN's order."""
    inborn = person.inborn(ploidy)
    marked = [each for each in inborn if each.implied]  # by the sex chromosomes, as in XXYc
    terms = [*terms_as_written([each for each in inborn if not each.implied]), *terms]
    count = person.chromosomes(ploidy) + sum(each.count[0] for each in marked)
    count += sum(term.count for term in terms)
    # After XXYc, a chromosome that was lost later still has its letter.
    taken = Counter(n for term in terms for n in term.replaces if not (marked and term.count < 0))
    for each in marked:
        taken[each.event.head.chromosomes[0]] -= each.event.sign
    letters = "".join(n[3:] * (person.copies(n, ploidy) - taken[n]) for n in SEX_CHROMOSOMES)
    sex = letters + "c" * bool(marked and letters) if person.sex else "U"
    events = (term.text for term in sorted(terms, key=_place))
    return ",".join(filter(None, [str(count) + f"<{ploidy}n>" * (ploidy != 2), sex, *events]))


def _place(term: Clause) -> tuple[int, bool, str]:
    """By chromosome; then gains and losses of the whole, and the others by the alphabet."""
    symbol = term.text.lower().lstrip("+-?~0123456789")
    if term.chromosome in ISCN_ORDER:
        structural = "(" in term.text
        return ISCN_ORDER.index(term.chromosome), structural, symbol.partition("(")[0] * structural
    return len(ISCN_ORDER) + sum(n * symbol.startswith(s) for n, s in enumerate(UNPLACED)), True, ""
