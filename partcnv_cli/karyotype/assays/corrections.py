"""Correct the changes that banding saw by a more exact assay."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.genome.bands import (
    band_region,
    euchromatin,
    name_region,
    whole_chromosome,
    widened,
)
from partcnv_cli.karyotype.assays.reach import bound_at
from partcnv_cli.karyotype.assays.stretches import covered, holds, spanning, without
from partcnv_cli.karyotype.copies import causes_behind
from partcnv_cli.karyotype.meaning import Cause, ChangedSegment, Clone, Finding, Karyotype
from partcnv_cli.karyotype.repairs import Caution, quoted

# Bases. Banding cannot see less, so a smaller segment is not the change that it saw.
VISIBLE = 5_000_000
# Two regions with known ends are the same if each covers this much of the other.
NEARLY_ALL = 0.8
# A change that covers less of what a finding says is changed falls short of it.
MOST = 0.5

# What takes a change's place, or None if it stays as it is.
Redraw = Callable[[ChangedSegment], Sequence[ChangedSegment] | None]


def with_ends(karyotype: Karyotype, findings: Sequence[Finding]) -> Karyotype:
    """Each change takes the ends of an array's segments, and reaches as far as others show it."""
    banded = [change for clone in _banded(karyotype) for change in clone.changes]
    nearest: dict[Region, list[Finding]] = {}
    for finding in findings:
        touched = [change.region for change in banded if finding.touches(change)]
        if touched and finding.ends != "unknown":
            best = max(touched, key=lambda region: _likeness(region, finding))
            nearest.setdefault(best, []).append(finding)

    def redraw(change: ChangedSegment) -> list[ChangedSegment] | None:
        near = [each for each in nearest.get(change.region, ()) if each.touches(change)]
        if segments := [each for each in near if each.ends == "exact"]:
            return _as_segments(change, segments, _may_be_partial(change, karyotype))
        wider = [f.core for f in near if f.fits(change) and covered(f.core, [change.region]) < MOST]
        # A centromere stands for all its chromosome, and so for no end.
        wider = [core for core in wider if core.end - core.start > 2]
        return [replace(change, region=spanning(change.region, *wider))] if wider else None

    source = ",".join(dict.fromkeys(finding.iscn for finding in findings))
    return _redrawn(karyotype, redraw, source) if nearest else karyotype


def with_counts(
    karyotype: Karyotype, deltas: Mapping[Region, Collection[int]], source: str
) -> Karyotype:
    """A change gives way where no cell shows it. `deltas` are those of all patterns at a place."""

    def redraw(change: ChangedSegment) -> list[ChangedSegment] | None:
        region = change.region
        inside = [place for place in deltas if holds(region, place) or holds(place, region)]
        shown = [place for place in inside if any(d * change.delta > 0 for d in deltas[place])]
        spared = [place for place in inside if place not in shown]
        if not spared or all(clone.ploidy != 2 for clone in _carriers(change, karyotype)):
            return None
        whole = region == whole_chromosome(region.chromosome)
        if (shown and not whole) or _may_be_partial(change, karyotype):
            pieces = without(region, [b for place in spared for b in _kept_out(place, shown)])
            pieces = [piece for piece in pieces if not shown or any(map(piece.overlaps, shown))]
            if any(map(euchromatin, pieces)):
                certain = change.certain and not whole
                return [replace(change, region=piece, certain=certain) for piece in pieces]
        return [replace(change, certain=False)]

    return _redrawn(karyotype, redraw, source) if deltas else karyotype


def _banded(karyotype: Karyotype) -> Iterator[Clone]:
    for clone in karyotype.clones:
        if not (clone.donor or clone.assay):
            yield from (clone, *clone.variants)


def _carriers(change: ChangedSegment, karyotype: Karyotype) -> list[Clone]:
    return [c for c in _banded(karyotype) if any(_alike(change, each) for each in c.changes)]


def _alike(one: ChangedSegment, other: ChangedSegment) -> bool:
    """The same dosage of one region, as in a clone and its doubled form."""
    return one.region == other.region and one.delta * other.baseline == other.delta * one.baseline


def _at_every_ploidy(
    change: ChangedSegment, karyotype: Karyotype, redraw: Redraw
) -> list[ChangedSegment]:
    """Clones that had one dosage keep one, since they are one clone to the models."""
    alike = (c for clone in _banded(karyotype) for c in clone.changes if _alike(change, c))
    model = min(alike, key=lambda each: abs(each.baseline - 2))
    if not (drawn := redraw(replace(model, certain=change.certain))):
        return [change]
    return [
        replace(c, baseline=change.baseline, delta=round(c.delta * change.baseline / c.baseline))
        for c in drawn
    ]


def _may_be_partial(change: ChangedSegment, karyotype: Karyotype) -> bool:
    """Whether a part of what seems lost may sit in a marker, as it often does in -5,+mar."""
    return change.delta < 0 and all(clone.unidentified for clone in _carriers(change, karyotype))


def _likeness(region: Region, finding: Finding) -> float:
    found = covered(finding.change.region, [region])
    return found * covered(region, [finding.change.region]) if finding.ends == "exact" else found


def _as_segments(
    change: ChangedSegment, segments: Sequence[Finding], partial: bool
) -> list[ChangedSegment] | None:
    same = [each.change.region for each in segments if each.fits(change)]
    if change.region in map(widened, same) or sum(r.end - r.start for r in same) < VISIBLE:
        return None
    whole = change.region == whole_chromosome(change.region.chromosome)
    if whole and not partial and covered(change.region, same) < NEARLY_ALL:
        return None
    return [
        replace(change, region=each.change.region) if each.fits(change) else each.change
        for each in segments
    ]


def _kept_out(spared: Region, shown: Sequence[Region]) -> Iterator[Region]:
    """A normal probe speaks for its arm, or a centromere for both, unless a changed one does."""
    yield bound_at(spared, shown)
    arms = filter(None, (band_region(spared.chromosome, arm) for arm in "pq"))
    for arm in arms:
        if arm.overlaps(spared) and not any(holds(arm, place) for place in shown):
            yield arm


def _redrawn(karyotype: Karyotype, redraw: Redraw, source: str) -> Karyotype:
    notes = list(karyotype.notes)

    def corrected(clone: Clone) -> Clone:
        if clone.donor or clone.assay:
            return clone
        new = {old: _at_every_ploidy(old, karyotype, redraw) for old in clone.changes}
        new = {old: drawn for old, drawn in new.items() if drawn != [old]}
        changes, causes = [old for old in clone.changes if old not in new], list(clone.causes)
        for old, drawn in new.items():
            behind = causes_behind(old.region, old.delta > 0, clone.causes)
            iscn = ",".join(dict.fromkeys(cause.iscn for cause in behind))
            bands = tuple(band for cause in behind for band in cause.bands)
            causes = [c for c in causes if not (c in behind and holds(old.region, c.region))]
            first = len(changes)
            for change in drawn:
                for piece in without(change.region, [each.region for each in changes]):
                    changes.append(replace(change, region=piece))
                    causes.append(Cause(iscn, piece, change.delta > 0, change.certain, bands))
            notes.append(_note(iscn, old, changes[first:], source))
        changes.sort(key=lambda c: (CHROMOSOMES.index(c.region.chromosome), c.region.start))
        variants = tuple(map(corrected, clone.variants))
        return replace(clone, changes=tuple(changes), causes=tuple(causes), variants=variants)

    clones = tuple(map(corrected, karyotype.clones))
    return replace(karyotype, clones=clones, notes=tuple(notes))


def _note(iscn: str, old: ChangedSegment, new: Sequence[ChangedSegment], source: str) -> Caution:
    if [change.region for change in new] == [old.region]:
        return Caution(f"{quoted(source)} does not show {quoted(iscn)}, so that is uncertain.")
    places = " and ".join(name_region(change.region) for change in new)
    return Caution(f"By {quoted(source)}, {quoted(iscn)} is read as a {old.kind} of {places}.")
