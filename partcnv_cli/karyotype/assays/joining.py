"""Join the findings of an assay to a karyotype: they correct, confirm or add to its changes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.genome.bands import both_arms, euchromatin, name_region, whole_chromosome, widened
from partcnv_cli.karyotype.assays.fish import bound_at
from partcnv_cli.karyotype.meaning import (
    Cause,
    ChangedSegment,
    Clone,
    Finding,
    Meaning,
    Pattern,
    bands_of,
    causes_behind,
    iscn_of,
)
from partcnv_cli.karyotype.messages import Notes, quoted
from partcnv_cli.karyotype.regions import covered, holds, spanning, without

# The cells that a share without a count weighs as. FISH scores at least this many nuclei.
UNCOUNTED = 100
# Bases. Banding cannot see less, so a smaller segment is not the change that it saw.
VISIBLE = 5_000_000
# Two regions with known ends are the same if each covers this much of the other.
SAME_EXTENT = 0.8
# A change that covers less of what a finding says is changed falls short of it.
MAJORITY = 0.5

Carriers = tuple[int, ...]  # places in `Meaning.clones`
# What takes a change's place, or None if it stays as it is.
Redraw = Callable[[ChangedSegment], Sequence[ChangedSegment] | None]


def with_patterns(karyotype: Meaning, patterns: Sequence[Pattern]) -> Meaning:
    """A finding that repeats a change adds to that change. The others form further clones."""
    karyotype = _with_ends(karyotype, [f for pattern in patterns for f in pattern.findings])
    clones, notes = list(karyotype.clones), list(karyotype.notes)
    shares: dict[Carriers, dict[str, float]] = {}
    nuclei: dict[Carriers, int] = {}
    further: list[list[Pattern]] = []
    for pattern in patterns:
        new = []
        for finding in pattern.findings:
            carriers = tuple(i for i, clone in enumerate(clones) if _has(clone, finding))
            if not carriers:
                new.append(finding)
                continue
            notes.append(f"{quoted(finding.iscn)} repeats a change, and adds to its prior.")
            for index in carriers:
                clones[index] = _confirmed(clones[index], finding)
            if pattern.fraction is not None:
                # x3 in some cells and x4 in others add up. Two probes count the same cells.
                known, name = shares.setdefault(carriers, {}), finding.core.chromosome
                both = known.get(name, 0), pattern.fraction
                known[name] = min(sum(both), 1) if pattern.apart else max(both)
                nuclei[carriers] = max(nuclei.get(carriers, 0), pattern.nuclei or 0)
        if new:
            _add_further(replace(pattern, findings=tuple(new)), further)
    _pool(clones, {key: fmean(known.values()) for key, known in shares.items()}, nuclei, karyotype)
    for group in further:
        number = 1 + sum(clone.aberrant for clone in clones)
        clones.append(_clone(f"clone_{number}", group))
    return replace(karyotype, clones=tuple(clones), notes=tuple(dict.fromkeys(notes)))


def _repeats(finding: Finding, change: ChangedSegment) -> bool:
    """Whether the change has the finding's place, copies and extent, as far as it knows them."""
    region, found = change.region, finding.change.region
    if not (finding.touches(change) and finding.fits(change)):
        return False
    if finding.ends == "exact":
        return min(covered(region, [found]), covered(found, [region])) >= SAME_EXTENT
    if any(holds(region, place) for place in finding.spared):
        return False
    return finding.ends == "unknown" or covered(finding.core, [region]) >= MAJORITY


def _has(clone: Clone, finding: Finding) -> bool:
    changes = (change for each in (clone, *clone.variants) for change in each.changes)
    return not clone.donor and any(_repeats(finding, change) for change in changes)


def _confirmed(clone: Clone, finding: Finding) -> Clone:
    """What was in doubt under the microscope is there. Two probes do not tell a change's ends."""
    if clone.assay and not finding.change.certain:
        return clone
    same = [change for change in clone.changes if _repeats(finding, change)]

    def behind(cause: Cause) -> bool:
        return any(cause.gain == (c.delta > 0) and cause.region.overlaps(c.region) for c in same)

    return replace(
        clone,
        changes=tuple(replace(c, certain=True) if c in same else c for c in clone.changes),
        causes=tuple(replace(c, certain=True) if behind(c) else c for c in clone.causes),
        variants=tuple(_confirmed(variant, finding) for variant in clone.variants),
    )


def _pool(
    clones: list[Clone],
    shares: dict[Carriers, float],
    nuclei: dict[Carriers, int],
    given: Meaning,
) -> None:
    """Give the carriers of each repeated change the share that all the counted cells show."""
    settled: dict[int, float] = {}
    # Subclones first, so that their parents take what is left.
    for carriers in sorted(shares, key=len):
        before = {index: clones[index].fraction for index in carriers}
        share, cells = shares[carriers], nuclei[carriers] or UNCOUNTED
        if None not in (fractions := [given.clones[index].fraction for index in carriers]):
            earlier = given.clones[carriers[0]]
            counted = (earlier.nuclei or UNCOUNTED) if earlier.assay else given.metaphases or 0
            share = (share * cells + sum(filter(None, fractions)) * counted) / (cells + counted)
        left = max(share - sum(settled.get(index, 0) for index in carriers), 0)
        weights = {index: before[index] or 1 for index in carriers if index not in settled}
        for index, weight in weights.items():
            settled[index] = left * weight / sum(weights.values())
            counted_in = nuclei[carriers] or clones[index].nuclei
            clones[index] = replace(clones[index], fraction=settled[index], nuclei=counted_in)


def _add_further(pattern: Pattern, further: list[list[Pattern]]) -> None:
    """Into the first further clone, unless its cells are others. Like cells are one clone."""
    changes = [finding.change for finding in pattern.findings]
    for group in further:
        for index, known in enumerate(group):
            if [finding.change for finding in known.findings] == changes:
                both = known.fraction and pattern.fraction and known.fraction + pattern.fraction
                group[index] = replace(known, fraction=both and min(both, 1))
                return
    if further and not pattern.apart:
        further[0].append(pattern)
    else:
        further.append([pattern])


def _clone(name: str, group: Sequence[Pattern]) -> Clone:
    """Changes that were counted apart need not share a cell, and each keeps its own share."""
    composite = len(group) > 1
    changes, causes = [], []
    for pattern in group:
        share = pattern.fraction if composite else None
        for each in pattern.findings:
            changes.append(change := each.change)
            seen, gain = each.probed or change.region, change.delta > 0
            causes.append(Cause(each.iscn, seen, gain, change.certain, each.bands, share))
    return Clone(
        id=name,
        iscn=iscn_of(causes),
        changes=tuple(changes),
        causes=tuple(causes),
        composite=composite,
        ploidy=group[0].ploidy,
        fraction=max((each.fraction for each in group if each.fraction is not None), default=None),
        nuclei=min((each.nuclei for each in group if each.nuclei), default=None),
        assay=True,
    )


def _with_ends(karyotype: Meaning, findings: Sequence[Finding]) -> Meaning:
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
        wider = [
            f.core for f in near if f.fits(change) and covered(f.core, [change.region]) < MAJORITY
        ]
        # A centromere stands for all its chromosome, and so for no end.
        wider = [core for core in wider if core.end - core.start > 2]
        return [replace(change, region=spanning(change.region, *wider))] if wider else None

    return _redrawn(karyotype, redraw, iscn_of(findings)) if nearest else karyotype


def with_counts(
    karyotype: Meaning, deltas: Mapping[Region, Collection[int]], source: str
) -> Meaning:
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


def _banded(karyotype: Meaning) -> Iterator[Clone]:
    for clone in karyotype.clones:
        if not (clone.donor or clone.assay):
            yield from (clone, *clone.variants)


def _carriers(change: ChangedSegment, karyotype: Meaning) -> list[Clone]:
    return [c for c in _banded(karyotype) if any(_alike(change, each) for each in c.changes)]


def _alike(one: ChangedSegment, other: ChangedSegment) -> bool:
    """The same dosage of one region, as in a clone and its doubled form."""
    return one.region == other.region and one.delta * other.baseline == other.delta * one.baseline


def _at_every_ploidy(
    change: ChangedSegment, karyotype: Meaning, redraw: Redraw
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


def _may_be_partial(change: ChangedSegment, karyotype: Meaning) -> bool:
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
    if whole and not partial and covered(change.region, same) < SAME_EXTENT:
        return None
    return [
        replace(change, region=each.change.region) if each.fits(change) else each.change
        for each in segments
    ]


def _kept_out(spared: Region, shown: Sequence[Region]) -> list[Region]:
    """A normal probe speaks for its arm, or a centromere for both, unless a changed one does."""
    arms = filter(spared.overlaps, both_arms(spared.chromosome))
    return [bound_at(spared, shown), *(a for a in arms if not any(holds(a, p) for p in shown))]


def _redrawn(karyotype: Meaning, redraw: Redraw, source: str) -> Meaning:
    notes = Notes(karyotype.notes)

    def corrected(clone: Clone) -> Clone:
        if clone.donor or clone.assay:
            return clone
        new = {old: _at_every_ploidy(old, karyotype, redraw) for old in clone.changes}
        new = {old: drawn for old, drawn in new.items() if drawn != [old]}
        changes, causes = [old for old in clone.changes if old not in new], list(clone.causes)
        for old, drawn in new.items():
            behind = causes_behind(old.region, old.delta > 0, clone.causes)
            iscn, bands = iscn_of(behind), bands_of(behind)
            causes = [c for c in causes if not (c in behind and holds(old.region, c.region))]
            first = len(changes)
            for change in drawn:
                for piece in without(change.region, [each.region for each in changes]):
                    changes.append(replace(change, region=piece))
                    causes.append(Cause(iscn, piece, change.delta > 0, change.certain, bands))
            regions, by, what = [c.region for c in changes[first:]], quoted(source), quoted(iscn)
            if regions == [old.region]:
                notes.caution(f"{by} does not show {what}, so that is uncertain.")
            else:
                places = " and ".join(map(name_region, regions))
                notes.caution(f"By {by}, {what} is read as a {old.kind} of {places}.")
        changes.sort(key=lambda c: (CHROMOSOMES.index(c.region.chromosome), c.region.start))
        variants = tuple(map(corrected, clone.variants))
        return replace(clone, changes=tuple(changes), causes=tuple(causes), variants=variants)

    clones = tuple(map(corrected, karyotype.clones))
    return replace(karyotype, clones=clones, notes=tuple(notes))
