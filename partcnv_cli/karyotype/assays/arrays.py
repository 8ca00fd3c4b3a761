"""From the items of an array, optical-mapping or sequencing result to copies of regions."""

import re
from collections.abc import Iterator
from functools import partial

from lark import Token, Tree

from partcnv_cli.data.region import Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import (
    chromosome_length,
    euchromatin,
    from_grch37,
    outer_bands,
    widened,
)
from partcnv_cli.karyotype.assays.items import AMPLIFIED, Copies, Item, copies_in
from partcnv_cli.karyotype.grammar import branches, leaves, start_of
from partcnv_cli.karyotype.messages import Notes, Unreadable
from partcnv_cli.karyotype.regions import read_region
from partcnv_cli.karyotype.written import range_in

POSITION = r"\d{1,3}(?:[,. ]\d{3}){1,2}(?!\d)|\d{1,12}"
STRETCH = re.compile(
    rf"({POSITION}|[pq]ter)\s*[-_]\s*({POSITION}|[pq]ter)\s*(x>?\d[\d~>-]*)?", re.IGNORECASE
)
DELTA_OF_WORD = {"del": -1, "loss": -1, "dup": 1, "gain": 1, "amp": AMPLIFIED}
# Positions may lie this far from their bands, whose edges differ between tables.
SLACK = 5_000_000
# An array has no probes at the very ends of an arm, so a whole arm falls short by up to this.
UNPROBED = 2_000_000


def segments_in(item: Item, build: str, notes: Notes) -> list[Copies] | None:
    """The copies of each region. None if the item does not say how many there are."""
    assert item.tree
    marks = leaves(item.tree)
    words = " ".join(mark.lower() for mark in marks if mark.type == "WORD")
    common = next((mark for mark in marks if mark.type == "COPIES"), "")
    change = sum(DELTA_OF_WORD.get(word, 0) for word in words.split())
    homozygous = bool(re.search("hmz|loh|aoh", words))
    if shattered := bool(re.search("cth|cha|cp?x", words)):
        notes.caution(f"{item} is too complex to be read as gains and losses.")
    inborn = bool(re.search(r"\b(c|[du]?mat|[du]?pat|d?inh|dn)\b", words))
    # x1cx is many losses somewhere in the region.
    doubtful = shattered or "?" in words
    marked = partial(Copies, doubtful=doubtful, constitutional=inborn, homozygous=homozygous)
    found = []
    for span in branches(item.tree):
        for region, own in _regions(span, item, build, notes):
            if count := own or common:
                found.append(marked(item.text, region, copies_in(count)))
            elif change or homozygous:
                found.append(marked(item.text, region, change=change))
            elif not shattered:
                return None
    return found


def _regions(span: Tree, item: Item, build: str, notes: Notes) -> Iterator[tuple[Region, str]]:
    """Each with the copies that are written inside its bracket, if any are."""
    name, *positions = leaves(span)
    if name.type == "RUN":
        first, last = range_in(name)
        for number in range(first, last + 1):
            yield _bands(name.update(value=str(number)), item, notes), ""
        return
    bands = _bands(name, item, notes)
    stretches = list(STRETCH.finditer(positions[0])) if positions else []
    for stretch in stretches:
        yield placed(stretch, bands, build, item.position + start_of(name), notes), stretch[3] or ""
    if not stretches:
        yield bands, ""


def _bands(name: Token, item: Item, notes: Notes) -> Region:
    try:
        return read_region(name, notes)
    except InputError as error:
        raise Unreadable(item.position + start_of(name), str(error)) from None


def placed(stretch: re.Match[str], bands: Region, build: str, at: int, notes: Notes) -> Region:
    """Where the positions lie in GRCh38. ISCN counts them from 1, and includes both ends."""
    chromosome = bands.chromosome
    older = bool(re.search(r"37|19", build))

    def position(text: str) -> int:
        if text.lower().endswith("ter"):
            return 0 if text.lower() == "pter" else chromosome_length(chromosome)
        number = int(re.sub(r"\D", "", text))
        return from_grch37(chromosome, number) if older else number

    start, end = sorted(position(stretch[side]) for side in (1, 2))
    start = max(start - 1, 0)
    if older:
        notes.append("GRCh37 positions are moved to GRCh38 by their bands, mostly within 0.3 Mb.")
    elif "38" not in build:
        notes.append("Positions that are not said to be of GRCh38 or GRCh37 give way to the bands.")
        return bands
    region = Region(chromosome, start, min(max(end, start + 1), chromosome_length(chromosome)))
    near = Region(chromosome, bands.start - SLACK, bands.end + SLACK)
    if not region.overlaps(near) or start >= region.end or end > region.end + SLACK:
        raise Unreadable(at, f"the positions are not in these bands of {build}. Check both.")
    return with_unprobed_ends(region)


def with_unprobed_ends(region: Region) -> Region:
    """The arm or chromosome that a region is nearly all of, or else itself."""
    whole = widened(region)
    return whole if euchromatin(whole) - euchromatin(region) < UNPROBED else region


def array_place(region: Region) -> str:
    """As an array writes it. A chromosome or an arm needs no positions, which count from 1."""
    name, ends = region.chromosome.removeprefix("chr"), "".join(outer_bands(region))
    if ends in ("", "p", "q"):
        return f"({name}{ends})"
    return f"{name}{ends}({region.start + 1}_{region.end})"
