"""What to look for: the aberrations and clones of a karyotype, of regions, or of both."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from partcnv_cli.data.hypothesis import AberrantClone, Aberration, Hypothesis, Kind, kind_of
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import name_region
from partcnv_cli.karyotype.assays.joining import with_patterns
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
from partcnv_cli.karyotype.messages import Caution
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.regions import bands_named, between_edges, joined_runs, read_region

DELTAS = {"gain": 1, "loss": -1, "loh": 0}

Key = tuple[Region, Kind]


def make_hypothesis(
    karyotype: str | Meaning | None = None,
    regions: Sequence[str] = (),
    changes: Sequence[str] = (),
    fractions: Sequence[float] = (),
) -> Hypothesis:
    """A region joins the karyotype as a FISH result does. A gain or a loss is of one copy."""
    if len(changes) != len(regions) or len(fractions) not in (0, len(regions)):
        raise InputError(
            f"got {len(regions)} `region=`, {len(changes)} `change=` and {len(fractions)}"
            " `fraction=`. Give each region its own change, and a fraction to all or to none."
        )
    for fraction in fractions:
        if not 0 <= fraction <= 1:
            raise InputError(f"`fraction=` {fraction:g} is not from 0 to 1. For 25%, write 0.25.")
    read = read_karyotype(karyotype) if isinstance(karyotype, str) else karyotype or Meaning()
    notes = list(read.notes)
    try:
        places = [read_region(text, notes) for text in regions]
    except InputError as error:
        raise InputError(f"`region=`: {error}") from None
    for text, place in zip(regions, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"`region=` {text} is given twice. Give each region once.")
    chromosomes = {place.chromosome for place in places}
    if "chrY" in chromosomes and read.sex == "female":
        raise InputError("a `region=` is on Y, and the karyotype has none. Check both.")
    person = Person("male" if "chrY" in chromosomes else read.sex)
    if "chrX" in chromosomes and not person.sex:
        notes.append("X is taken to have two copies. For a male patient, give a karyotype.")
    shares: Sequence[float | None] = fractions or [None for _ in regions]
    patterns = [
        Pattern((_finding(text, place, change, person),), share)
        for text, place, change, share in zip(regions, places, changes, shares, strict=True)
    ]
    both = with_patterns(replace(read, sex=person.sex, notes=tuple(notes)), patterns)
    further = tuple(replace(c, iscn=_in_words(c)) for c in both.clones[len(read.clones) :])
    return hypothesis_of(replace(both, clones=both.clones[: len(read.clones)] + further))


def _finding(text: str, place: Region, change: str, person: Person) -> Finding:
    if (delta := DELTAS.get(change.strip().lower())) is None:
        raise InputError(f"`change=` {change} is unknown. Write gain, loss or loh.")
    if not delta and place.chromosome not in AUTOSOMES:
        raise InputError(f"loh is looked for on chromosomes 1 to 22 only. Leave out {text}.")
    copies = ChangedSegment(place, person.copies(place.chromosome, 2), delta, certain=True)
    return Finding(text.strip(), copies, bands_named(text))


@dataclass(frozen=True)
class Shift:
    """One clone's change of dosage over one aberration."""

    region: Region
    size: Fraction
    certain: bool  # whether all its causes are
    causes: tuple[Cause, ...]

    @property
    def key(self) -> Key:
        return self.region, kind_of(float(self.size))


def _in_words(clone: Clone) -> str:
    pairs = zip(clone.changes, clone.causes, strict=True)
    return ", ".join(f"{change.kind} of {name_region(c.region, c.bands)}" for change, c in pairs)


def hypothesis_of(karyotype: Meaning) -> Hypothesis:
    clones = _with_variants(karyotype.clones)
    steps, inherited = _steps_of_clones(clones)
    # Clones with one dosage have one ID, and the first stands for them all.
    cells = (each for clone in karyotype.clones for each in (clone, *clone.variants))
    alike: dict[str, list[int]] = {each.id: [] for each in cells if each.aberrant}
    for index, clone in enumerate(clones):
        if clone.aberrant:
            alike[clone.id].append(index)
    sought = {
        same[0]: replace(
            clones[same[0]],
            iscn="/".join(clones[index].iscn for index in same),
            fraction=_total(clones[index].fraction for index in same),
        )
        for same in alike.values()
    }
    aberrations = _aberrations((clone, step) for i, clone in sought.items() for step in steps[i])
    donors = [clone for clone in clones if clone.donor]
    return Hypothesis(
        aberrations=tuple(aberrations.values()),
        clones=tuple(
            AberrantClone(
                id=clone.id,
                iscn=clone.iscn,
                fraction=clone.fraction,
                steps={aberrations[step.key].id: float(step.size) for step in steps[index]},
                composite=clone.composite,
                nuclei=clone.nuclei,
                ploidy=clone.ploidy,
                undone=[
                    aberrations[each.key].id
                    for each in inherited[index]
                    if each.key in aberrations
                    and each.key not in {step.key for step in steps[index]}
                    and any(step.region.overlaps(each.region) for step in steps[index])
                ],
            )
            for index, clone in sought.items()
        ),
        metaphases=karyotype.metaphases,
        sex=karyotype.sex,
        donor_sex=karyotype.donor_sex,
        donor_fraction=_total(clone.fraction for clone in donors) if donors else None,
        silent_clones=tuple(
            clone.iscn
            for clone in clones
            if (clone.events or clone.ploidy != 2) and not clone.changes and not clone.donor
        ),
        constitutional=karyotype.constitutional,
        notes=tuple(map(str, karyotype.notes)),
        cautions=tuple(str(note) for note in karyotype.notes if isinstance(note, Caution)),
    )


def _aberrations(steps: Iterable[tuple[Clone, Shift]]) -> dict[Key, Aberration]:
    """Named like loss_20q11.1_q13.1, from the bands that each change was written with.

    Regions that end in the same bands get _2, _3 and so on.
    """
    carriers: dict[Key, list[tuple[Clone, Shift]]] = {}
    for clone, step in steps:
        carriers.setdefault(step.key, []).append((clone, step))
    seen: Counter[str] = Counter()
    aberrations = {}
    for (region, change), found in carriers.items():
        name = f"{change}_{name_region(region, bands_of(found[0][1].causes)).replace('-', '_')}"
        seen[name] += 1
        shares = (c.share_of(step.causes[0]) if step.causes else c.fraction for c, step in found)
        aberrations[region, change] = Aberration(
            id=name if seen[name] == 1 else f"{name}_{seen[name]}",
            iscn=iscn_of(cause for _, step in found for cause in step.causes),
            region=region,
            change=change,
            certain=any(step.certain for _, step in found),
            metaphase_fraction=_total(shares),
        )
    return aberrations


def _with_variants(clones: Sequence[Clone]) -> list[Clone]:
    """Each clone in its place, and then the variants, which take even parts of its share."""

    def part(variant: Clone, whole: Clone) -> Clone:
        share = None if whole.fraction is None else whole.fraction / (1 + len(whole.variants))
        return replace(variant, fraction=share, nuclei=whole.nuclei)

    variants = [part(variant, clone) for clone in clones for variant in clone.variants]
    return [*(part(clone, clone) for clone in clones), *variants]


def _total(shares: Iterable[float | None]) -> float | None:
    parts = list(shares)
    # Rounded, so that 5 and 8 of 20 make 0.65 exactly.
    return None if None in parts else min(round(sum(filter(None, parts)), 12), 1.0)


def _steps_of_clones(clones: Sequence[Clone]) -> tuple[dict[int, list[Shift]], ...]:
    """Each clone's steps, and its parent's."""
    steps: dict[int, list[Shift]] = {}
    inherited: dict[int, list[Shift]] = {}
    events = [Counter(clone.events) for clone in clones]

    def parent_of(index: int) -> int | None:
        if clones[index].parent is not None:
            return clones[index].parent
        repeated = [
            other
            for other in steps
            if not (clones[other].donor or clones[other].assay) and events[other] <= events[index]
        ]
        return max(repeated, key=lambda other: events[other].total(), default=None)

    # Simplest first, so that a stemline is found even where it is written after its subclone.
    waiting = sorted(range(len(clones)), key=lambda index: events[index].total())
    while waiting:
        index = next(i for i in waiting if clones[i].parent is None or clones[i].parent in steps)
        waiting.remove(index)
        parent = parent_of(index)
        inherited[index] = [] if parent is None else steps[parent]
        steps[index] = _steps_of(clones[index], inherited[index])
    return steps, inherited


def _steps_of(clone: Clone, inherited: Sequence[Shift]) -> list[Shift]:
    """The parent's steps whose events the clone still has, and what it takes to reach its own."""
    if clone.assay:
        # What a probe saw, and not all its band, which the cells could rule out and be wrong.
        return [
            Shift(cause.region, Fraction(change.delta, change.baseline), change.certain, (cause,))
            for change, cause in zip(clone.changes, clone.causes, strict=True)
        ]
    present = {(cause.region, cause.gain) for cause in clone.causes}
    parts = [(change.region, Fraction(change.delta, change.baseline)) for change in clone.changes]

    def goes_its_way(step: Shift) -> bool:
        """A gain that a later loss has undone, even in part, is no longer a gain of that region."""
        pieces = between_edges([step.region, *(region for region, _ in parts)])
        own = (piece for piece in pieces if piece.overlaps(step.region))
        return all(step.size * sum(size for at, size in parts if at.overlaps(p)) > 0 for p in own)

    kept = [
        step
        for step in inherited
        if goes_its_way(step)
        and any((cause.region, cause.gain) in present for cause in step.causes)
    ]
    parts += [(step.region, -step.size) for step in kept]
    pieces = between_edges(region for region, _ in parts)
    # What the kept steps leave of the clone's dosage.
    left = ((p, sum((size for at, size in parts if at.overlaps(p)), Fraction())) for p in pieces)
    steps = {step.region: step for step in kept}
    for region, own in joined_runs(each for each in left if each[1]):
        if size := own + (steps[region].size if region in steps else 0):
            behind = causes_behind(region, size > 0, clone.causes)
            steps[region] = Shift(region, size, all(c.certain for c in behind), tuple(behind))
        else:
            del steps[region]
    return list(steps.values())
