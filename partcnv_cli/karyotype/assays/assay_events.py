"""Events within a FISH, optical-mapping or sequencing result: del(5)(q31q31)(EGR1-)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from partcnv_cli.karyotype.assays.arrays import STRETCH, placed
from partcnv_cli.karyotype.assays.fish import signals_in
from partcnv_cli.karyotype.assays.items import (
    AMPLIFIED,
    BRACKET,
    HGVS,
    Assay,
    Copies,
    Item,
    tree_of,
)
from partcnv_cli.karyotype.assays.probes import HALF, locus_of
from partcnv_cli.karyotype.clone_reader import read_written
from partcnv_cli.karyotype.effects import effects_of
from partcnv_cli.karyotype.meaning import Finding, bands_of, causes_behind, iscn_of
from partcnv_cli.karyotype.messages import Notes, Unreadable
from partcnv_cli.karyotype.net_copies import causes_of, changed_segments
from partcnv_cli.karyotype.omitted_breakpoints import written_out
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.stemlines import CloneLine
from partcnv_cli.karyotype.written import Event, WrittenClone

# A bracket of chromosomes, of breakpoints or of the long form, unlike one of probes or positions.
OF_THE_EVENT = re.compile(r"\((?:\d{1,2}(?!\d)|[xypq?;:.~>→\s]|-(?=[\w>])|ter|cen)+\)", re.I)
# The probes at the end of an event, and their count: (TP53)x0, (RUNX1)amp, (EGR1x1,CSF1Rx2).
PROBES = re.compile(r"\(([^()]*)\)\s*(x[\s\d~>-]+|amp)?$", re.IGNORECASE)


def is_event(item: Item) -> bool:
    begins = re.match(r"\??\s*([+-]|([a-z ]{1,12}|(mar|r)\d\s*)\()", item.text, re.IGNORECASE)
    return bool(begins) and not (item.prose or item.tree)


def probes_in(item: Item) -> tuple[list[Copies], bool]:
    """What an event's probes show that its breakpoints do not, and whether that is all it says."""
    match = PROBES.search(item.text)
    if not match or OF_THE_EVENT.fullmatch(f"({match[1]})"):
        return [], False
    probes = match[0]
    if re.match(r"\W*(dmin|hsr)", item.text, re.IGNORECASE):
        held = (name for name in match[1].split(",") if not name.strip().endswith("-"))
        probes = f"({','.join(held)})amp"
    tree = tree_of(probes, fish=True)
    found = (signals_in(replace(item, tree=tree), Notes()) if tree else None) or []
    if amplified := [each for each in found if each.change == AMPLIFIED]:
        return amplified, False
    # Signs tell what the one chromosome holds, and numbers what the cell does.
    counts = [] if re.search(r"[+-]\s*(,|;|x|$)", match[1]) else [c.copies for c in found]
    plain = re.match(r"del|[+-]\s*(\d|[xy])", item.text, re.IGNORECASE)
    bare = not re.match(r"del\s*\(\w+\)\s*\([pq]|del\s*\(\w+[pq]", item.text, re.IGNORECASE)
    if plain and counts and (bare or (1, 1) not in counts):
        return found, True
    lost = _lost_probes(item)
    return lost, bool(lost)


def _lost_probes(item: Item) -> list[Copies]:
    """What del(17)(TP53-,D17Z1+) shows, which has no breakpoints. Nothing for any other event."""
    match = re.fullmatch(r"del\s*\((\w+)\)\s*\(([^()]*)\)", item.text, re.IGNORECASE)
    found = []
    for probe in match[2].split(",") if match else ():
        name, sign = probe.strip()[:-1].strip(), probe.strip()[-1:]
        place = locus_of(name) if sign in ("+", "-") and not HALF.search(name) else None
        if match and place and place.chromosome == f"chr{match[1].upper()}":
            found.append(Copies(item.text, place, change=-(sign == "-")))
    return found if any(each.change for each in found) else []


def written_in(item: Item) -> list[WrittenClone]:
    """The event, as a clone that has nothing else. Empty if it cannot be read."""
    try:
        return read_written(_banded(item.text), Notes()).clones
    except Unreadable:
        return []


def changes_in(
    items: Sequence[Item], assay: Assay, person: Person, lines: Sequence[CloneLine], notes: Notes
) -> tuple[list[Finding], list[Item]]:
    """The net changes of events that share their cells, and the items that cannot be read."""
    written = [(item, written_in(item)) for item in items]
    clones = [(item, clone) for item, some in written for clone in some]
    unread = [item for item, some in written if not some]
    findings, effects = [], []
    in_full = written_out([clone for _, clone in clones], notes)
    for (item, _), clone in zip(clones, in_full, strict=True):
        own = [
            effect
            for event in clone.events
            if not event.constitutional and not _describes(event, lines)
            for effect in effects_of(replace(event, text=item.text), notes)
        ]
        stretch = None if assay.fish else STRETCH.search(item.text, _after_bands(item.text))
        if stretch and len(own) == 1 and own[0].event.head.kind in ("del", "dup", "trp", "qdp"):
            for each in _net(CloneLine(clone, person, 2, tuple(own)), notes):
                region = placed(stretch, each.change.region, assay.build, item.position, notes)
                findings.append(replace(each, change=replace(each.change, region=region)))
        else:
            effects += own
    if effects:
        findings += _net(CloneLine(in_full[0], person, 2, tuple(effects)), notes)
    # A deletion by ish is often written with its probe's band alone.
    return [f if assay.fish else replace(f, ends="exact") for f in findings], unread


def _banded(text: str) -> str:
    """The event as a karyotype would have it. fus joins two breaks, as t does."""
    text = re.sub(r"^fus", "t", HGVS.sub("", text), flags=re.IGNORECASE)
    text = re.sub(r"(?<=[\dr])_(?=\d{0,2}[xy]?[pq][\d.]*[_:)]|[\dxy]{0,2}[pq]ter[_:)])", ">", text)
    text = re.sub(r"(?<=\))\s*amp$", "", text, flags=re.IGNORECASE)
    return BRACKET.sub(lambda found: found[0] if OF_THE_EVENT.fullmatch(found[0]) else "", text)


def _after_bands(text: str) -> int:
    position = re.search(r"(?<=g\.)|\((?=\d[\d,~]{2,}[-_]|(\d+|[pq]ter)[-_]\d{1,3},?\d{3})", text)
    return position.start() if position else len(text)


def _describes(event: Event, lines: Sequence[CloneLine]) -> bool:
    """Whether it only says what a chromosome of the karyotype holds, and so changes nothing.

    The unknown part of an add is not counted yet, unless another event may be where it came from.
    """
    head = event.head
    known = [effect.event for line in lines for effect in line.effects]
    alike = [each for each in known if each.head.name == head.name and head.kind != "whole"]
    if alike and all(each.sign > 0 for each in alike):
        return True
    if not (head.kind in ("der", "add") or (head.bare and head.kind != "whole")):
        return False
    own, banded = set(head.chromosomes), [each.head for each in known]
    same = [each.kind for each in banded if each.kind != "whole" and own & {*each.chromosomes}]
    partners = event.named - own
    new = partners and all(partners.isdisjoint(each.chromosomes) for each in banded)
    return bool(same) and not (new and set(same) == {"add"})


def _net(line: CloneLine, notes: Notes) -> Iterator[Finding]:
    causes = causes_of(line.effects)
    for change in changed_segments(line, causes, notes):
        behind = causes_behind(change.region, change.delta > 0, causes)
        yield Finding(iscn_of(behind), change, bands_of(behind))
