"""Fill in the breakpoints that ISCN gives only once: t(9;22)(q34;q11.2),+der(22)t(9;22)."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from partcnv_cli.karyotype.messages import Notes
from partcnv_cli.karyotype.written import Event, Operation, WrittenClone

Candidate = TypeVar("Candidate")
Edits = tuple[Operation, ...]


def written_out(clones: Sequence[WrittenClone], notes: Notes) -> list[WrittenClone]:
    # Chromosomes are listed by number, so der(9)t(9;22) may come before t(9;22)(q34;q11.2).
    everywhere = [event.operations for clone in clones for event in clone.events]
    earlier: list[Edits] = []
    result = []
    for clone in clones:
        events: list[Event] = []
        for event in clone.events:
            own = [other.operations for other in events if other.sign >= 0]
            events.append(_written_out(event, own, earlier, everywhere, notes))
        earlier += [event.operations for event in events if event.sign >= 0]
        result.append(replace(clone, events=tuple(events)))
    # der(7)t(1;7)(q10;p10) alone is an old way to write der(1;7)(q10;p10), with the named arms.
    products = ((e.head, step) for clone in result for e in clone.events for step in e.operations)
    first = {t for head, t in products if t.kind == "t" and head.chromosomes[0] == t.chromosomes[0]}
    return [replace(c, events=tuple(with_products(e, first) for e in c.events)) for c in result]


def with_products(event: Event, exchanges: Collection[Operation]) -> Event:
    """Mark where the event is the second product of a whole-arm exchange among `exchanges`."""

    def second(operation: Operation) -> bool:
        places = [place for group in operation.breaks for place in group]
        whole_arms = len(places) == 2 and all(place and place.centromeric for place in places)
        host, (first, *others) = list(event.head.chromosomes), operation.chromosomes or ("",)
        return whole_arms and operation in exchanges and host == others != [first]

    marked = (replace(o, reciprocal=True) if second(o) else o for o in event.operations)
    return replace(event, operations=tuple(marked)) if event.head.kind == "der" else event


def _written_out(
    event: Event, own: list[Edits], earlier: list[Edits], everywhere: list[Edits], notes: Notes
) -> Event:
    head, *rest = event.operations
    # What a minus sign takes away is looked for among the clone's own chromosomes.
    if event.sign < 0 or head.kind == "whole" or not head.chromosomes:
        return event
    if not any(operation.bare for operation in event.operations):
        return event

    def only(found: Iterable[Sequence[Candidate]]) -> Candidate | None:
        """The one candidate of the nearest place that has any."""
        candidates = next((dict.fromkeys(nearest) for nearest in found if nearest), {})
        if len(candidates) > 1:
            notes.caution(f"{event} fits several events. Give its breakpoints.")
        return next(iter(candidates)) if len(candidates) == 1 else None

    def in_full(operation: Operation, *scopes: list[Edits]) -> Operation:
        if not operation.bare or operation.kind == "der":
            return operation
        found = only(
            [o for chain in scope for o in chain if o.name == operation.name and not o.bare]
            for scope in scopes
        )
        return replace(found, doubtful=found.doubtful or operation.doubtful) if found else operation

    # A second copy of the same chromosome is written x2, so del(6)(q13),del(6) are two deletions.
    scopes = [own, earlier] if event.sign or rest or len(head.chromosomes) > 1 else [earlier]
    if all(operation.bare for operation in event.operations):
        matches = [[c for c in scope if _spells_out(c, event.operations)] for scope in scopes]
        if any(matches):
            return replace(event, operations=only(matches) or event.operations)
    if rest or head.kind != "der":
        later = [everywhere] if rest or head.kind == "t" else []
        return replace(event, operations=tuple(in_full(o, *scopes, *later) for o in (head, *rest)))
    if event.sign and len(head.chromosomes) == 1:
        exchange = only(
            [o for o, *more in scope if o.kind == "t" and head.chromosomes[0] in o.chromosomes]
            for scope in scopes
        )
        if exchange:
            notes.caution(f"{event} is read as a product of the translocation before it.")
            return replace(event, operations=(head, exchange), doubtful=True)
    return event


def _spells_out(full: Edits, short: Edits) -> bool:
    if all(operation.bare for operation in full):
        return False
    if len(short) == 1:
        return full[0].name == short[0].name
    return [operation.name for operation in full] == [operation.name for operation in short]
