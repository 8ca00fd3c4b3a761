"""Each stemline and sideline in full: what it inherits, its ploidy and its sex chromosomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from partcnv_cli.karyotype.effects import Effect, implied_effects
from partcnv_cli.karyotype.inherited_events import MOST_EVENTS, takes_away, with_events
from partcnv_cli.karyotype.messages import Notes, Unreadable
from partcnv_cli.karyotype.person import SEX_CHROMOSOMES, Person, person_of
from partcnv_cli.karyotype.written import CloneReference, Range, WrittenClone

HAPLOID = 23
MOST_PLOIDY = 16
# A count this close to what the events give at some ploidy settles the ploidy.
CLOSE_COUNT = 3
# Further off than this, the sex chromosomes cannot be telling the ploidy.
FAR_COUNT = 20


@dataclass(frozen=True)
class CloneLine:
    """A clone with all its events, one effect for each copy."""

    written: WrittenClone
    person: Person
    ploidy: int
    effects: tuple[Effect, ...]
    parent: int | None = None

    @cached_property
    def acquired(self) -> list[Effect]:
        return [effect for effect in self.effects if not effect.event.constitutional]

    @property
    def count(self) -> Range:
        """The number of chromosomes that the events give."""
        normal, counts = self.person.chromosomes(self.ploidy), [e.count for e in self.effects]
        return normal + sum(least for least, _ in counts), normal + sum(most for _, most in counts)

    @cached_property
    def miss(self) -> int:
        """How far that is from the number that is written."""
        if not self.written.modal_number:
            return 0
        (least, most), (fewest, largest) = self.written.modal_number, self.count
        return max(least - largest, fewest - most, 0)


def _parents_of(
    clone: WrittenClone, reference: CloneReference, earlier: Sequence[CloneLine], notes: Notes
) -> list[int]:
    """The earlier clones that idem, sl or sdl may mean."""
    own = [index for index, line in enumerate(earlier) if line.written.donor == clone.donor]
    if not own:
        raise Unreadable(
            reference.position,
            f"{reference.text} repeats an earlier clone, and there is none."
            " Write the sex chromosomes and the events in full.",
        )
    abnormal = [i for i in own if earlier[i].acquired or earlier[i].ploidy != 2] or own[:1]
    first, *later = abnormal
    if first != own[0]:
        notes.append(f"The first clone is normal, so {reference.text} counts from the next.")
    stem = {effect.identity for effect in earlier[first].acquired}
    related = [i for i in later if any(effect.identity in stem for effect in earlier[i].acquired)]
    sidelines = [index for index in later if index in related or earlier[index].parent is not None]
    stemlines = [index for index in abnormal if index not in sidelines]
    number = reference.number

    def numbered(indices: list[int]) -> list[int]:
        return indices if number is None else indices[number - 1 : number]

    if reference.kind != "sdl" and number is None:
        return [first]
    if reference.kind != "sdl":
        # Some laboratories write sl1 for the first sideline.
        found = numbered(stemlines) + (numbered(sidelines) if len(stemlines) == 1 else [])
    else:
        found = numbered(sidelines) or numbered(later)
        if not later and number in (None, 1):
            notes.append(f"{reference.text} is read as the stemline, the only clone before it.")
            found = [first]
    if not found:
        raise Unreadable(
            reference.position,
            f"no earlier clone is {reference.text}. The stemline is sl, and the clones that come"
            " from it are sdl1, sdl2 and so on.",
        )
    return found


def line_of(
    clone: WrittenClone, person: Person, earlier: Sequence[CloneLine], notes: Notes
) -> CloneLine:
    if clone.reference:
        line = _subclone(clone, clone.reference, earlier, notes)
    else:
        line = _stemline(clone, _mosaic(clone, person, notes), notes)
    line = _with_sex_chromosomes(line, notes)
    if clone.incomplete:
        notes.caution(f"{clone} is incomplete: it has changes that are not listed.")
    elif line.miss and not (clone.composite and _could_be_some(line)):
        line = _contradicted(line, notes)
    return line


def _mosaic(clone: WrittenClone, person: Person, notes: Notes) -> Person:
    """The person as this clone's normal cells are. In 47,XXYc/46,XY, some were born without."""
    if not person.constitutional:
        return person
    marked = {effect.identity for effect in person_of([clone], Notes(), person.sex).constitutional}
    kept = tuple(effect for effect in person.constitutional if effect.identity in marked)
    without = replace(person, constitutional=kept)

    def misfit(reading: Person) -> tuple[int, int]:
        line = _with_sex_chromosomes(_stemline(clone, reading, Notes()), Notes())
        return line.miss, len(line.acquired)

    if misfit(without) >= misfit(person):
        return person
    notes.caution(
        f"{clone} lacks a constitutional change, so the patient is read as a"
        " mosaic. Cells with and without it are normal."
    )
    return without


def _stemline(clone: WrittenClone, person: Person, notes: Notes) -> CloneLine:
    effects = with_events([], clone.events, notes)

    def at(ploidy: int) -> CloneLine:
        return CloneLine(clone, person, ploidy, _with_inborn(effects, person, ploidy))

    diploid = at(2)
    if clone.ploidy or not clone.modal_number or diploid.miss <= CLOSE_COUNT:
        return at(clone.ploidy or 2)
    # Laboratories list 60 chromosomes as gains from 46 or as losses from 69; the events tell which.
    line = min([diploid, *map(at, range(1, MOST_PLOIDY + 1))], key=lambda line: line.miss)
    if line.miss > CLOSE_COUNT and clone.sex and clone.sex.complete:
        taken = sum(c in SEX_CHROMOSOMES for effect in effects for c in effect.replaces)
        places = clone.sex.x + clone.sex.y + taken
        if 2 <= places <= MOST_PLOIDY and at(places).miss <= FAR_COUNT:
            line = at(places)
    if line.ploidy != 2:
        notes.append(_ploidy_note(line))
    return line


def _ploidy_note(line: CloneLine) -> str:
    return f"{line.written} is read against {line.ploidy}n, from its count."


def _with_inborn(effects: Sequence[Effect], person: Person, ploidy: int) -> tuple[Effect, ...]:
    """Add the constitutional changes that the clone leaves out, or mark those it has without c."""
    result = list(effects)
    listed = {effect.identity for effect in effects if effect.event.constitutional}
    for inborn in (each for each in person.inborn(ploidy) if each.identity not in listed):
        twins = [e for e in result if e.identity == inborn.identity and e is not inborn]
        if twins and not inborn.implied:
            result.remove(twins[0])
        result.append(inborn)
    return tuple(result)


def _subclone(
    clone: WrittenClone, reference: CloneReference, earlier: Sequence[CloneLine], notes: Notes
) -> CloneLine:
    def under(index: int, notes: Notes) -> CloneLine:
        parent = earlier[index]
        line = times(index, reference.times, notes)
        if clone.ploidy and reference.times == 1 and clone.ploidy == 2 * parent.ploidy:
            return times(index, 2, Notes())
        if reference.times == 1 and line.miss > HAPLOID * parent.ploidy / 2 and not clone.ploidy:
            doubled = times(index, 2, Notes())
            best = min(line, doubled, replace(line, ploidy=line.ploidy + 1), key=lambda x: x.miss)
            if best is not line:
                notes.append(_ploidy_note(best))
                return best
        return replace(line, ploidy=clone.ploidy or line.ploidy)

    def times(index: int, copies: int, notes: Notes) -> CloneLine:
        parent = earlier[index]
        person, ploidy = parent.person, parent.ploidy * copies
        if ploidy > MOST_PLOIDY or len(parent.effects) * copies > MOST_EVENTS:
            raise Unreadable(
                reference.position, "the clone is multiplied past any real cell. Check the x."
            )
        # A constitutional change that is written again is not a second one.
        has = {effect.identity for effect in parent.effects if effect.event.constitutional}
        own = [e for e in clone.events if not (e.constitutional and (e.sign, e.operations) in has)]
        inherited = list(parent.effects * copies)
        for name in SEX_CHROMOSOMES:
            # Twice a man's XXY is XXXXYY, and not the XXXYYY of his normal cells at that ploidy.
            extra = person.copies(name, parent.ploidy) * copies - person.copies(name, ploidy)
            inherited += implied_effects(reference.text, reference.position, {name: extra})
        return CloneLine(clone, person, ploidy, tuple(with_events(inherited, own, notes)), index)

    candidates = _parents_of(clone, reference, earlier, notes)
    if len(candidates) > 1:
        candidates = [index for index in candidates if not under(index, Notes()).miss]
        if len(candidates) != 1:
            raise Unreadable(
                reference.position,
                f"{reference.text} could be more than one earlier clone. Write sl for the"
                " stemline, and sdl1, sdl2 and so on for its sidelines.",
            )
        only = earlier[candidates[0]].written
        notes.append(f"{reference.text} is read as {only}, the only clone that fits the count.")
    return under(candidates[0], notes)


def _with_sex_chromosomes(line: CloneLine, notes: Notes) -> CloneLine:
    """Add the gains and losses that only the sex chromosomes show, as in 45,X or 47,XXY.

    ISCN lists the normal sex chromosomes without those that an event takes away or adds.
    Laboratories often list those too (45,XY,-Y), and the count tells which was done.
    """
    sex, person = line.written.sex, line.person
    if not sex or not sex.complete:
        return line
    effects = [e for e in line.effects if not e.implied or e.event.constitutional]
    literal, without_taken, without_added = {}, {}, {}
    for chromosome, listed in zip(SEX_CHROMOSOMES, (sex.x, sex.y), strict=True):
        here = [effect for effect in effects if chromosome in effect.event.head.chromosomes]
        taken = sum(effect.replaces.count(chromosome) for effect in here)
        gains = [effect for effect in here if effect.event.sign > 0]
        inborn = sum(effect.implied for effect in gains)
        extra = listed - (person.copies(chromosome, line.ploidy) + inborn - taken)
        literal[chromosome] = extra
        without_taken[chromosome] = extra = extra - min(max(extra, 0), taken)
        without_added[chromosome] = extra - min(max(extra, 0), len(gains) - inborn)

    def having(extras: dict[str, int], certain: bool = True) -> CloneLine:
        implied = implied_effects(sex.text, sex.position, extras)
        # Without a Y anywhere, 45,X may be a man's cells as well as a woman's.
        if not (certain and person.sex) or "?" in sex.text:
            implied = [effect.doubted() for effect in implied]
        return replace(line, effects=(*effects, *implied))

    if not any(literal.values()):
        return having({})
    readings: tuple[dict[str, int], ...] = (without_taken, literal, without_added, {})
    extras = next((reading for reading in readings if not having(reading).miss), None)
    certain = extras is not None
    if extras is None:
        extras = without_added if line.ploidy <= 2 else {}
    listed_more = sex.x + sex.y > sum(person.copies(name, line.ploidy) for name in literal)
    if sex.constitutional and certain:
        return having(extras)
    if extras != literal or (min(extras.values()) >= 0 and not listed_more):
        certain &= min(extras.values(), default=0) >= 0
        notes.caution(
            f"The sex chromosomes of {line.written} do not agree with its events."
            " The number of chromosomes decides."
        )
    elif not person.sex:
        notes.caution(
            f"No clone shows the sex, so {sex.text} is read against XX, as uncertain."
            " If the patient is male, write -Y."
        )
    elif listed_more:
        notes.caution(
            f"{sex.text} is read as an acquired gain. If it is inborn, write {sex.text}c."
        )
    return having(extras, certain)


def _could_be_some(line: CloneLine) -> bool:
    """Whether some of a composite's events give its count, as they need not share a cell."""
    least, most = line.written.modal_number or (0, 0)
    normal = line.person.chromosomes(line.ploidy)
    fewest = normal + sum(min(effect.count[0], 0) for effect in line.effects)
    largest = normal + sum(max(effect.count[1], 0) for effect in line.effects)
    return fewest <= most and least <= largest


def _contradicted(line: CloneLine, notes: Notes) -> CloneLine:
    least, most = line.count
    given = str(least) if least == most else f"{least} to {most}"
    notes.caution(
        f"The events of {line.written} give {given} chromosomes, which contradicts"
        " its count. The events are followed; check them."
    )
    # Too many chromosomes after -del(13) suggests that a normal 13 was meant to take its place.
    removals = {event.position for event in line.written.events if takes_away(event)}
    if not line.written.modal_number or line.written.modal_number[0] < least:
        return line
    effects = (e.doubted() if e.event.position in removals else e for e in line.effects)
    return replace(line, effects=tuple(effects))
