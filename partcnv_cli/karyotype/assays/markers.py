"""Write in the marker and ring chromosomes that FISH identifies: +mar.ish i(12)(p10)."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from partcnv_cli.data.region import Region
from partcnv_cli.karyotype.assays.assay_events import PROBES, is_event, written_in
from partcnv_cli.karyotype.assays.items import Assay, Item
from partcnv_cli.karyotype.assays.probes import locus_of
from partcnv_cli.karyotype.effects import BALANCED
from partcnv_cli.karyotype.messages import Notes
from partcnv_cli.karyotype.stemlines import CloneLine
from partcnv_cli.karyotype.written import UNNAMED, Event, Operation, WrittenClone

# What a marker may turn out to be, the likeliest first. The last are as often cryptic changes of
# a chromosome that looked normal.
MARKER_KINDS = ("r", "i", "idic", "ider", "dic", "der", "add", "del", "rea")


def with_markers_named(
    clones: Sequence[WrittenClone], assays: Sequence[Assay], notes: Notes
) -> list[WrittenClone]:
    """The clones as ISCN allows them to be rewritten. Each such chromosome stays an extra one."""
    banded = [event for clone in clones if not clone.donor for event in clone.events]
    markers = {_label(event): event for event in banded if event.sign >= 0 and _is_vague(event)}
    if not markers:
        return list(clones)
    room: Counter[str] = Counter()
    for clone in clones:
        room |= Counter(_label(e) for e in clone.events if e.sign >= 0 for _ in range(_number(e)))
    described = list(_described(assays))
    waiting = [(given, e) for given, e in described if given or _is_new(e, banded, described)]
    waiting.sort(key=lambda each: (not each[0], MARKER_KINDS.index(each[1].head.kind)))
    named: dict[str, list[Event]] = {label: [] for label in markers}
    for given, event in waiting:
        fitting = [n for n, marker in markers.items() if given in ("", n) and _fits(event, marker)]
        fitting.sort(key=lambda label: markers[label].head.kind == "mar" and not _is_ring(label))
        if not (free := [label for label in fitting if len(named[label]) < room[label]]):
            continue
        label = free[0]
        # Which is which matters if there are too many, or if the markers are in other clones.
        homes = {tuple(each in map(_label, c.events) for c in clones) for each in fitting}
        unsure = len(waiting) > sum(room[each] for each in markers) or len(homes) > 1
        copies = min(event.copies[0], room[label] - len(named[label]))
        named[label] += [replace(event, doubtful=event.doubtful or unsure)] * copies
        notes.caution(f"{markers[label]} is taken to be the {event} of FISH, an extra chromosome.")
    return [clone if clone.donor else _rewritten(clone, named) for clone in clones]


def held_by_markers(assay: Assay, lines: Sequence[CloneLine]) -> dict[Region, set[int]]:
    """The change of copies at each probe of a missing chromosome that a marker holds a part of.

    In -5,+mar.ish der(5)(D5S23+,EGR1-), the first is not lost and the second is.
    """
    effects = [effect for line in lines for effect in line.acquired]
    missing = {name for e in effects if e.event.sign < 0 for name in e.replaces}
    deltas: dict[Region, set[int]] = {}
    for item in assay.items if assay.fish else ():
        markers = (e for e in effects if e.event.text == f"+{item.text.lstrip('+')}")
        partial = missing & {name for effect in markers for name in effect.unplaced}
        for locus, held in _probes(item) if partial else ():
            if locus.chromosome in partial:
                deltas.setdefault(locus, set()).add(0 if held else -1)
    return deltas


def _probes(item: Item) -> Iterator[tuple[Region, bool]]:
    """Each locus of an abnormal chromosome's probes, and whether it is there."""
    probes = PROBES.search(item.text)
    for name in map(str.strip, probes[1].split(",")) if probes else ():
        if name.endswith(("+", "-")) and (locus := locus_of(name.rstrip("+-"))):
            yield locus, name.endswith("+")


def _label(event: Event) -> str:
    """The same for +mar1, -mar1 and +mar1x2, and for +mar and +2mar."""
    return re.sub(r"^[^a-z]*|\s|x\d[-~\d]*|(?<=r)s?\s*c?$", "", event.text.lower())


def _number(event: Event) -> int:
    """+2mar are two markers, and +marx2 is two copies of one."""
    return event.copies[1] if re.match(r"\W*\d", event.text) else 1


def _is_ring(label: str) -> bool:
    return bool(re.match(r"r(?![a-hj-z])", label))


def _is_vague(event: Event) -> bool:
    head, *rest = event.operations
    if head.kind == "mar":
        return True
    unknown = head.chromosomes == (UNNAMED,) or (head.bare and event.sign > 0 and not rest)
    return head.kind in ("der", "r") and unknown


def _described(assays: Sequence[Assay]) -> Iterator[tuple[str, Event]]:
    """Each abnormal chromosome once, with the marker's label where FISH gives it: mar1(D7Z1+)."""
    seen = set()
    items = (item for assay in assays if assay.fish for item in assay.items if not item.donor)
    for item in filter(is_event, items):
        for event in (event for clone in written_in(item) for event in clone.events):
            label = ""
            if event.head.kind == "mar":
                held = tuple({locus.chromosome for locus, there in _probes(item) if there})
                if len(held) != 1:
                    continue
                label = _label(event)
                event = replace(event, operations=(Operation("rea", held),))
            elif re.match(r"\W*inv\s*dup\s*\(\w+\)\s*\([pq][\d.]+\)", item.text, re.IGNORECASE):
                # The older name of an isodicentric marker.
                event = replace(event, operations=(replace(event.head, kind="idic"),))
            if event.sign >= 0 and event.head.kind in MARKER_KINDS and event.operations not in seen:
                seen.add(event.operations)
                yield label, replace(event, text=item.text)


def _is_new(event: Event, banded: Sequence[Event], described: Sequence[tuple[str, Event]]) -> bool:
    """Whether it is no other chromosome of the karyotype, and no cryptic change of a normal one."""
    head, own = event.head, set(event.head.chromosomes)
    here = [each for each in banded if own & {*each.head.chromosomes} and not _is_vague(each)]
    steps = {step.name for step in event.operations[1:]}
    abnormal = [each.head for each in here if each.head.kind != "whole"]
    # der(8) may be a product of t(8;21), and der(8)del(8)(q13) is not.
    abnormal = [b for b in abnormal if b.kind not in BALANCED or not steps or b.name in steps]
    if UNNAMED in own or any(each.name == head.name for each in abnormal):
        return False
    if event.sign > 0 or head.kind in ("r", "i", "idic"):
        return not any(each.kind in ("i", "idic") for each in abnormal)
    exchanges = {step.name for step in event.operations if step.kind == "t"}
    others = (other for _, other in described if other is not event)
    if abnormal or any(step.name in exchanges for other in others for step in other.operations):
        return False
    missing = any(each.sign < 0 for each in here)
    return head.kind != "del" or missing or not re.search(r"-\s*[,;)]", event.text)


def _fits(event: Event, marker: Event) -> bool:
    if marker.head.chromosomes not in ((), (UNNAMED,), event.head.chromosomes):
        return False
    # What banding placed in +der(?)t(?;8)(?;q22) must not be lost.
    placed = {name for step in event.operations if not step.bare for name in step.chromosomes}
    if not placed | {UNNAMED} >= {n for step in marker.operations[1:] for n in step.chromosomes}:
        return False
    ring = any(step.kind == "r" for step in event.operations)
    if _is_ring(_label(marker)):
        return ring or (event.head.kind in ("der", "rea") and not event.operations[1:])
    return True


def _rewritten(clone: WrittenClone, named: dict[str, list[Event]]) -> WrittenClone:
    events: list[Event] = []
    used: Counter[str] = Counter()
    for event in clone.events:
        label, number = _label(event), _number(event)
        known = named.get(label, [])[used[label] : used[label] + number]
        used[label] += len(known)
        sign, (least, most) = event.sign or 1, event.copies
        events += [
            replace(
                event,
                text=f"{'+' if sign > 0 else '-'}{each.text.lstrip('+')}",
                sign=sign,
                operations=each.operations,
                copies=event.copies if number == 1 else (1, 1),
                doubtful=event.doubtful or each.doubtful,
                constitutional=event.constitutional or each.constitutional,
            )
            for each in known
        ]
        if not known:
            events.append(event)
        elif len(known) < number:
            events.append(replace(event, copies=(max(least - len(known), 0), most - len(known))))
    return replace(clone, events=tuple(events))
