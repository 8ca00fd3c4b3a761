"""Add up each clone's events into net copies for each segment, and give the clones their IDs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, pairwise, product
from string import ascii_lowercase

from partcnv_cli.data.region import AUTOSOMES, CHROMOSOMES, Region
from partcnv_cli.genome.bands import chromosome_length, euchromatin
from partcnv_cli.karyotype.effects import Effect, implied_effects
from partcnv_cli.karyotype.meaning import Cause, ChangedSegment, Clone, causes_behind
from partcnv_cli.karyotype.messages import Notes, quoted
from partcnv_cli.karyotype.person import SEX_CHROMOSOMES
from partcnv_cli.karyotype.regions import joined_runs, shared
from partcnv_cli.karyotype.stemlines import CloneLine

# Each is a clone to the models. Real composites need two or three.
MOST_VARIANTS = 8

# One effect's rises along one chromosome, for each of its alternatives.
CopyCourse = tuple[tuple[tuple[int, int, int], ...], ...]


def clones_of(lines: Sequence[CloneLine], total: int | None, notes: Notes) -> list[Clone]:
    """`total` is all the metaphases that were counted."""
    loose = {e.position for line in lines if line.written.composite for e in line.written.events}
    identities: dict[object, int] = {}
    clones = []
    for line in lines:
        cells = [_clone(v, total, identities, notes) for v in _variants_of(line, loose, notes)]
        # The ID goes to the first that changes a copy, since its variants' IDs are made from it.
        clone = next((each for each in cells if each.changes), cells[0])
        clones.append(replace(clone, variants=tuple(each for each in cells if each is not clone)))
        if clone.donor and line.acquired:
            notes.caution(
                f"The donor's clone {quoted(clone.iscn)} is abnormal, but only the patient's"
                " changes are looked for. To look for it, give it as a karyotype without //."
            )
    return _numbered(clones, notes)


def _clone(
    line: CloneLine, total: int | None, identities: dict[object, int], notes: Notes
) -> Clone:
    written, (changes, causes) = line.written, dosage_of(line, notes)
    return Clone(
        id="donor" if written.donor else "normal",
        iscn=written.text,
        metaphases=written.metaphases,
        fraction=(written.metaphases or 0) / total if total else None,
        ploidy=line.ploidy,
        donor=written.donor,
        composite=written.composite,
        unidentified=written.incomplete or any(effect.unidentified for effect in line.acquired),
        changes=tuple(changes),
        causes=tuple(causes),
        events=tuple(identities.setdefault(e.identity, len(identities)) for e in line.acquired),
        parent=line.parent,
    )


def _numbered(clones: list[Clone], notes: Notes) -> list[Clone]:
    """The patient's clones with a change get an ID. One with an earlier one's dosage gets its."""
    changed = [index for index, clone in enumerate(clones) if clone.aberrant]
    ids: dict[object, str] = {}
    for number, index in enumerate(changed, start=1):
        clone, own = clones[index], f"clone_{number}"
        dosage = tuple((change.region, change.delta / change.baseline) for change in clone.changes)
        name = own if clone.variants else ids.setdefault((dosage, clone.composite), own)
        if name != own:
            notes.caution(
                f"{quoted(clone.iscn)} has the dosage of {name}, so expression cannot tell"
                f" them apart. The cells of both are {name}."
            )
        letters = zip(clone.variants, ascii_lowercase[1:], strict=False)
        variants = tuple(replace(variant, id=own + letter) for variant, letter in letters)
        clones[index] = replace(clone, id=name, variants=variants)
    return clones


def _variants_of(line: CloneLine, loose: Collection[int], notes: Notes) -> list[CloneLine]:
    """The line once for each largest set of its events that can share a cell.

    `loose` has the positions of the events that are written in a composite.
    """
    if not any(effect.event.position in loose for effect in line.effects):
        return [line]
    events = list({effect.identity: effect for effect in line.acquired}.values())
    clashes = set()
    for one, other in combinations(events, 2):
        if max(one.event.position, other.event.position) in loose and _clash(one, other, line):
            clashes |= {(one.identity, other.identity), (other.identity, one.identity)}
            texts = f"{one.event} and {other.event}"
            notes.caution(f"In a composite, {texts} are read as in different cells.")
    variants: list[CloneLine] = []
    waiting = [effect.identity for effect in events]
    while clashes and waiting and len(variants) < MOST_VARIANTS:
        kept: set[object] = set()
        for identity in [*waiting, *(effect.identity for effect in events)]:
            if not any((identity, other) in clashes for other in kept):
                kept.add(identity)
        waiting = [identity for identity in waiting if identity not in kept]
        effects = (e for e in line.effects if e.identity in kept or e.event.constitutional)
        variants.append(replace(line, effects=tuple(effects)))
    return variants or [line]


def _clash(one: Effect, other: Effect, line: CloneLine) -> bool:
    """+7 and -7 would cancel, and -7 with del(7)(q22) would leave no copy."""
    # Only written changes clash, unlike the loss of a normal 2 that -add(2) leaves behind.
    unwritten = any(effect.implied or effect.left_behind for effect in (one, other))
    if unwritten or not one.chromosomes & other.chromosomes:
        return False
    if one.event.head.kind == other.event.head.kind == "whole":
        return one.event.sign != other.event.sign
    losses = ([c.region for c in _causes_alone(effect) if not c.gain] for effect in (one, other))
    for first, second in product(*losses):
        if first.overlaps(second) and first.chromosome in {*one.replaces} & {*other.replaces}:
            both = shared(first, second)
            left = line.person.copies(both.chromosome, line.ploidy) + net_at(line.effects, both)
            if left <= 0 and euchromatin(both):
                return True
    return False


def _courses(chromosome: str, effects: Iterable[Effect]) -> tuple[CopyCourse, ...]:
    courses = (tuple(p[chromosome] for p in e.profiles if chromosome in p) for e in effects)
    return tuple(course for course in courses if course)


# A cohort has the same few gains and losses over and over.
@lru_cache(maxsize=4096)
def _net(
    chromosome: str, acquired: tuple[CopyCourse, ...], inborn: tuple[CopyCourse, ...] = ()
) -> tuple[tuple[Region, int, int], ...]:
    """Each segment that is changed, with its acquired and its constitutional change of copies."""
    edges = {0, chromosome_length(chromosome)}
    for course in (*acquired, *inborn):
        edges.update(edge for rises in course for *band, _ in rises for edge in band)
    return tuple(
        (Region(chromosome, start, end), delta, _delta(inborn, start))
        for start, end in pairwise(sorted(edges))
        if (delta := _delta(acquired, start))
    )


def _sides(course: CopyCourse, position: int) -> tuple[int, int]:
    """The change just before and just after the breaks that may lie at the position."""
    options = [
        (
            sum(rise for _, end, rise in rises if end <= position),
            sum(rise for start, _, rise in rises if start <= position),
        )
        for rises in course
    ]
    return max(options, key=lambda sides: abs(_widest(*sides)))


def _widest(before: int, after: int) -> int:
    """A breakpoint's band goes with the changed side; between a gain and a loss, with the loss."""
    return min(before, after) if min(before, after) < 0 else max(before, after)


def _delta(courses: Sequence[CopyCourse], position: int) -> int:
    sides = [_sides(course, position) for course in courses]
    before, after = sum(side[0] for side in sides), sum(side[1] for side in sides)
    if min(before, after) < 0:
        return min(before, after)
    # With +8, del(8)(q21q24) keeps its own bands. No band exceeds what lies on both its sides.
    summed = sum(_widest(*side) for side in sides)
    return max(min(summed, max(before, after)), min(before, after))


def net_at(effects: Iterable[Effect], place: Region) -> int:
    """The change of copies in the middle of a place."""
    return _delta(_courses(place.chromosome, effects), (place.start + place.end) // 2)


def causes_of(effects: Sequence[Effect]) -> list[Cause]:
    alone = [(effect, cause) for effect in effects for cause in _causes_alone(effect)]
    # No loss from a chromosome is certain while an unknown part of it sits in a derivative,
    unplaced = {chromosome for effect in effects for chromosome in effect.unplaced}
    # nor is the loss of all of it while an uncertain part does.
    regained = {cause.region.chromosome for _, cause in alone if cause.gain and not cause.certain}
    causes = []
    for effect, cause in alone:
        chromosome, whole = cause.region.chromosome, effect.event.head.kind == "whole"
        doubted = not cause.gain and (chromosome in unplaced or (whole and chromosome in regained))
        causes.append(replace(cause, certain=False) if doubted else cause)
    return list(dict.fromkeys(causes))


def _causes_alone(effect: Effect) -> Iterator[Cause]:
    points = []
    for step in effect.event.operations:
        points += step.located
        points += [(p.chromosome, end) for p in step.pieces for end in (p.first, p.last)]
    for chromosome in sorted(effect.chromosomes, key=CHROMOSOMES.index):
        net = _net(chromosome, _courses(chromosome, [effect]))
        bands = tuple(b for name, at in points if name == chromosome for b in at.name.split("~"))
        for run, gain in joined_runs((segment, delta > 0) for segment, delta, _ in net):
            yield Cause(effect.event.text, run, gain, chromosome not in effect.doubts, bands)


def dosage_of(line: CloneLine, notes: Notes) -> tuple[list[ChangedSegment], list[Cause]]:
    """A clone's changes, and the events behind them."""
    causes = causes_of(line.acquired)
    changes = changed_segments(line, causes, notes)
    sex = line.written.sex
    if line.ploidy > 1 or line.person.sex != "male" or (sex and not sex.complete):
        return changes, causes
    # A man has half an X and half a Y for each set of autosomes, which no whole number can say.
    notes.append(f"X and Y of {line.written} are counted as in the doubled cell.")
    named = sex or line.written.reference
    extras = implied_effects(named.text if named else "XY", 0, dict.fromkeys(SEX_CHROMOSOMES, 1))
    twice = replace(line, ploidy=2, effects=(*line.effects * 2, *extras))
    causes = causes_of(twice.acquired)
    autosomal = [change for change in changes if change.region.chromosome in AUTOSOMES]
    others = [
        c for c in changed_segments(twice, causes, Notes()) if c.region.chromosome not in AUTOSOMES
    ]
    return autosomal + others, causes


def changed_segments(
    line: CloneLine, causes: Sequence[Cause], notes: Notes
) -> list[ChangedSegment]:
    acquired, inborn = line.acquired, line.person.inborn(line.ploidy)
    pieces = []
    touched: dict[str, list[Effect]] = {}
    for effect in acquired:
        for chromosome in effect.chromosomes:
            touched.setdefault(chromosome, []).append(effect)
    for chromosome in sorted(touched, key=CHROMOSOMES.index):
        courses = _courses(chromosome, touched[chromosome]), _courses(chromosome, inborn)
        usual = line.person.copies(chromosome, line.ploidy)
        for segment, delta, constitutional in _net(chromosome, *courses):
            if (baseline := usual + constitutional) <= 0:
                continue
            certain = all(cause.certain for cause in causes_behind(segment, delta > 0, causes))
            if delta < -baseline:
                notes.caution(
                    f"{line.written} loses more copies of {chromosome} than"
                    " there are; it is read as having none."
                )
                delta, certain = -baseline, False
            pieces.append((segment, (baseline, delta, certain)))
    return [ChangedSegment(run, *copies) for run, copies in joined_runs(pieces)]
