"""A subclone's own events, laid over those that it inherits: idem,-der(13),+13."""

from collections.abc import Sequence
from dataclasses import replace

from partcnv_cli.karyotype.effects import BALANCED, Effect, effect_of, effects_of, whole_effect
from partcnv_cli.karyotype.messages import Notes, Unreadable, quoted
from partcnv_cli.karyotype.omitted_breakpoints import with_products
from partcnv_cli.karyotype.written import Event, Operation

# Real clones have up to about a hundred, doubled ones included.
MOST_EVENTS = 1000
# The kinds of event that gain or lose a normal chromosome, or its arm.
UNREARRANGED = ("whole", "arm")


def takes_away(event: Event) -> bool:
    """Whether the event is the loss of an abnormal chromosome."""
    head = event.head
    return event.sign < 0 and bool(head.chromosomes) and head.kind not in UNREARRANGED


def with_events(inherited: Sequence[Effect], events: Sequence[Event], notes: Notes) -> list[Effect]:
    effects = list(inherited)
    own: list[Effect] = []
    for event in events:
        if takes_away(event):
            for _ in range(event.copies[1]):
                own += _remove(event, effects, own, notes)
        elif source := _rebuilt_from(event, effects):
            notes.caution(
                f"{event} is read as made from {source.event}, which"
                " it replaces. It may be the other homologue, so it is uncertain."
            )
            effects.remove(source)
            head = source.event.head
            # The other product of a translocation stays, unless the clone writes it again.
            again = {e.head.chromosomes for e in events if not e.sign and head in e.operations}
            staying = _other_products(source, event, notes)
            rebuilt = [e for e in staying if e.event.head.chromosomes not in again]
            rebuilt += effects_of(event, notes)
            own += [effect.doubted() for effect in rebuilt]
        else:
            own += effects_of(event, notes)
        if len(effects) + len(own) > MOST_EVENTS:
            raise Unreadable(
                event.position, f"the clone has over {MOST_EVENTS} events. Check their copies."
            )
    for effect in list(own) if effects else ():
        # idem,-8 after +8 has neither.
        opposite = (-effect.event.sign, effect.event.operations)
        undone = [e for e in effects if e.identity == opposite and not e.event.constitutional]
        plain = effect.event.head.kind == "whole" and not effect.doubts
        if plain and undone and not undone[0].event.alternatives:
            effects.remove(undone[0])
            own.remove(effect)
    return effects + own


def _remove(event: Event, inherited: list[Effect], own: list[Effect], notes: Notes) -> list[Effect]:
    """Take the abnormal chromosome from one of the lists, and return the losses that remain."""
    target = _target(event, inherited) or _target(event, own)
    if target is None and event.head.kind in BALANCED:
        raise Unreadable(
            event.position,
            f"{event} takes away what the clone does not have. Take out the sign,"
            " or begin the clone with idem.",
        )
    if target is None:
        notes.caution(
            f"{event} takes away a chromosome that the clone is not said to have."
            " It is read as an uncertain loss of the normal one."
        )
        return [loss.doubted() for loss in _losses(event, event.head.chromosomes)]
    if not target.event.constitutional:
        (inherited if target in inherited else own).remove(target)
    head = target.event.head
    if head.kind in BALANCED and event.head.kind == "der" and not target.event.sign:
        return [*_other_products(target, event, notes), *_losses(event, event.head.chromosomes)]
    losses = _losses(event, target.replaces)
    if not target.event.constitutional:
        return losses
    # It stays in the baseline, so its opposite is what the clone has acquired.
    opposite = tuple(
        {name: tuple((a, b, -rise) for a, b, rise in rises) for name, rises in profile.items()}
        for profile in target.profiles
    )
    return [Effect(event, opposite, (-target.count[1], -target.count[0])), *losses]


def _other_products(source: Effect, event: Event, notes: Notes) -> list[Effect]:
    """What stays of a translocation when the product that the event names is gone."""
    head = source.event.head
    staying = list(head.chromosomes) if head.kind in BALANCED else []
    if staying:
        staying.remove(event.head.chromosomes[0])
    chains = ((Operation("der", (chromosome,)), head) for chromosome in staying)
    products = (replace(source.event, operations=c, constitutional=False) for c in chains)
    return [effect_of(with_products(product, [head]), notes) for product in products]


def _rebuilt_from(event: Event, inherited: Sequence[Effect]) -> Effect | None:
    """The inherited chromosome whose every rearrangement the event has, with more besides."""
    if event.sign or event.alternatives or event.constitutional:
        return None
    for effect in inherited:
        source, head = effect.event.steps, effect.event.head
        exchanged = head.kind in BALANCED and len(event.head.chromosomes) == 1
        hosts = set(head.chromosomes), set(event.head.chromosomes)
        if (
            not (effect.event.sign or effect.event.constitutional or effect.event.alternatives)
            and (hosts[0] >= hosts[1] if exchanged else hosts[0] <= hosts[1])
            and 0 < len(source) < len(event.steps)
            and all(any(_fits(mine, theirs) for mine in event.steps) for theirs in source)
        ):
            return effect
    return None


def _losses(event: Event, chromosomes: Sequence[str]) -> list[Effect]:
    losses = (whole_effect(event.text, event.position, name, -1) for name in chromosomes)
    return [replace(e.doubted() if event.doubtful else e, left_behind=True) for e in losses]


def _target(event: Event, effects: Sequence[Effect]) -> Effect | None:
    head, *rest = event.operations

    def identical(other: Event) -> bool:
        return other.operations == event.operations

    def same(other: Event) -> bool:
        return len(other.operations) == len(event.operations) and begins_alike(other)

    def begins_alike(other: Event) -> bool:
        remaining = iter(other.operations[1:])
        return _fits(head, other.head) and all(any(_fits(o, r) for r in remaining) for o in rest)

    def is_derivative(other: Event) -> bool:
        """-der(13) may stand for any abnormal 13, and -der(22)t(9;22) for a product of t(9;22)."""
        return (
            head.kind == "der"
            and set(head.chromosomes) <= set(other.head.chromosomes)
            and all(any(_fits(o, full) for full in other.operations) for o in rest)
            and (len(head.chromosomes) == 1 or other.head.kind not in BALANCED)
        )

    def same_symbol(other: Event) -> bool:
        return other.head.name == head.name and head.bare and not rest

    abnormal = [e for e in effects if e.event.sign >= 0 and e.event.head.kind not in UNREARRANGED]
    for test in (identical, same_symbol, same, begins_alike, is_derivative):
        found = [effect for effect in abnormal if test(effect.event)]
        if len({effect.event.operations for effect in found}) > 1:
            texts = " or ".join(dict.fromkeys(quoted(effect.event.text) for effect in found[:3]))
            raise Unreadable(event.position, f"{event} could be {texts}. Write it in full.")
        if found:
            # An extra copy goes first, since that needs no normal chromosome to be lost.
            return max(found, key=lambda effect: effect.event.sign)
    return None


def _fits(short: Operation, full: Operation) -> bool:
    """Whether `short` may name `full`, with fewer breakpoints or coarser ones."""
    groups = zip(short.breaks, full.breaks, strict=False)
    pairs = (pair for mine, theirs in groups for pair in zip(mine, theirs, strict=False))
    return short.name == full.name and all(not a or not b or a.overlaps(b) for a, b in pairs)
