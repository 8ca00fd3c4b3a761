"""Add up a clone's events into net copies for each segment."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from partcnv_cli.data.region import AUTOSOMES, CHROMOSOMES, Region
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.karyotype.effects import Effect
from partcnv_cli.karyotype.line import Line
from partcnv_cli.karyotype.lineage import doubled
from partcnv_cli.karyotype.meaning import Cause, ChangedSegment
from partcnv_cli.karyotype.repairs import Caution, quoted

# One effect's rises along one chromosome, for each of its alternatives.
Course = tuple[tuple[tuple[int, int, int], ...], ...]


def _courses(chromosome: str, effects: Iterable[Effect]) -> tuple[Course, ...]:
    courses = (tuple(p[chromosome] for p in e.profiles if chromosome in p) for e in effects)
    return tuple(course for course in courses if course)


# A cohort has the same few gains and losses over and over.
@lru_cache(maxsize=4096)
def _net(
    chromosome: str, acquired: tuple[Course, ...], inborn: tuple[Course, ...] = ()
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


def _sides(course: Course, position: int) -> tuple[int, int]:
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


def _delta(courses: Sequence[Course], position: int) -> int:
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
    for chromosome in sorted(effect.chromosomes, key=CHROMOSOMES.index):
        runs: list[tuple[Region, bool]] = []
        for segment, delta, _ in _net(chromosome, _courses(chromosome, [effect])):
            if runs and (runs[-1][0].end, runs[-1][1]) == (segment.start, delta > 0):
                segment = replace(segment, start=runs.pop()[0].start)
            runs.append((segment, delta > 0))
        certain, bands = chromosome not in effect.doubts, tuple(_bands(effect, chromosome))
        yield from (Cause(effect.event.text, run, gain, certain, bands) for run, gain in runs)


def _bands(effect: Effect, chromosome: str) -> Iterator[str]:
    for operation in effect.event.operations:
        for name, group in zip(operation.chromosomes, operation.breaks, strict=False):
            if name == chromosome:
                yield from (band for place in group if place for band in place.name.split("~"))
        for piece in operation.pieces:
            if piece.chromosome == chromosome:
                yield from (piece.first.name, piece.last.name)


def causes_behind(region: Region, gain: bool, causes: Sequence[Cause]) -> list[Cause]:
    near = [cause for cause in causes if cause.region.overlaps(region)]
    return [cause for cause in near if cause.gain == gain] or near


def dosage_of(line: Line, notes: list[str]) -> tuple[list[ChangedSegment], list[Cause]]:
    """A clone's changes, and the events behind them."""
    causes = causes_of(line.acquired)
    changes = changes_of(line, causes, notes)
    sex = line.written.sex
    if line.ploidy > 1 or line.person.sex != "male" or (sex and not sex.complete):
        return changes, causes
    # A man has half an X and half a Y for each set of autosomes, which no whole number can say.
    notes.append(f"X and Y of {quoted(line.written.text)} are counted as in the doubled cell.")
    twice = doubled(line)
    causes = causes_of(twice.acquired)
    autosomal = [change for change in changes if change.region.chromosome in AUTOSOMES]
    others = [c for c in changes_of(twice, causes, []) if c.region.chromosome not in AUTOSOMES]
    return autosomal + others, causes


def changes_of(line: Line, causes: Sequence[Cause], notes: list[str]) -> list[ChangedSegment]:
    acquired, inborn = line.acquired, line.person.inborn(line.ploidy)
    changes: list[ChangedSegment] = []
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
            behind = causes_behind(segment, delta > 0, causes)
            certain = all(cause.certain for cause in behind)
            if delta < -baseline:
                notes.append(
                    Caution(
                        f"{quoted(line.written.text)} loses more copies of {chromosome} than"
                        " there are; it is read as having none."
                    )
                )
                delta, certain = -baseline, False
            change = ChangedSegment(segment, baseline, delta, certain)
            if changes and _continues(changes[-1], change):
                change = replace(change, region=replace(segment, start=changes.pop().region.start))
            changes.append(change)
    return changes


def _continues(last: ChangedSegment, change: ChangedSegment) -> bool:
    return (last.region.chromosome, last.region.end) == (
        change.region.chromosome,
        change.region.start,
    ) and (last.baseline, last.delta, last.certain) == (
        change.baseline,
        change.delta,
        change.certain,
    )
