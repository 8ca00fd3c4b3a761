"""From each clone's net copies to the aberrations that the models look for."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

from partcnv_cli.data.hypothesis import AberrantClone, Aberration, Hypothesis, Kind, kind_of
from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.genome.bands import name_region
from partcnv_cli.karyotype.copies import causes_behind
from partcnv_cli.karyotype.meaning import Cause, Clone, Karyotype
from partcnv_cli.karyotype.repairs import Caution

Key = tuple[Region, Kind]


@dataclass(frozen=True)
class Step:
    """One clone's change of dosage over one aberration."""

    region: Region
    size: Fraction
    certain: bool = True
    causes: tuple[Cause, ...] = ()

    @property
    def key(self) -> Key:
        return self.region, kind_of(float(self.size))


def hypothesis_of(karyotype: Karyotype) -> Hypothesis:
    clones = _with_variants(karyotype.clones)
    steps = _steps_of_clones(clones)
    # Clones with one dosage have one ID, and the first stands for them all.
    alike: dict[str, list[int]] = {}
    for index, clone in enumerate(clones):
        if clone.changes and not clone.donor:
            alike.setdefault(clone.id, []).append(index)
    sought = {
        first: replace(
            clones[first],
            iscn="/".join(clones[index].iscn for index in (first, *others)),
            fraction=_total(clones[index].fraction for index in (first, *others)),
        )
        for first, *others in sorted(alike.values(), key=lambda same: _order(clones[same[0]].id))
    }
    carriers: dict[Key, list[tuple[Clone, Step]]] = {}
    for index, clone in sought.items():
        for step in steps[index]:
            carriers.setdefault(step.key, []).append((clone, step))
    ids = aberration_ids(
        {
            key: [band for cause in found[0][1].causes for band in cause.bands]
            for key, found in carriers.items()
        }
    )
    donors = [clone for clone in clones if clone.donor]
    return Hypothesis(
        aberrations=tuple(
            Aberration(
                id=ids[region, change],
                iscn=",".join(dict.fromkeys(c.iscn for _, step in found for c in step.causes)),
                region=region,
                change=change,
                certain=any(step.certain for _, step in found),
                metaphase_fraction=_total(_share(clone, step) for clone, step in found),
            )
            for (region, change), found in carriers.items()
        ),
        clones=tuple(
            AberrantClone(
                id=clone.id,
                iscn=clone.iscn,
                fraction=clone.fraction,
                steps={ids[step.key]: float(step.size) for step in steps[index]},
                composite=clone.composite,
                nuclei=clone.nuclei,
                ploidy=clone.ploidy,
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


def _with_variants(clones: Sequence[Clone]) -> list[Clone]:
    """Each clone in its place, and then the variants, which take even parts of its share."""

    def part(variant: Clone, whole: Clone) -> Clone:
        share = None if whole.fraction is None else whole.fraction / (1 + len(whole.variants))
        return replace(variant, fraction=share, nuclei=whole.nuclei)

    variants = [part(variant, clone) for clone in clones for variant in clone.variants]
    return [*(part(clone, clone) for clone in clones), *variants]


def _order(name: str) -> tuple[int, str]:
    return int("".join(filter(str.isdigit, name))), name


def _total(shares: Iterable[float | None]) -> float | None:
    parts = list(shares)
    # Rounded, so that 5 and 8 of 20 make 0.65 exactly.
    return None if None in parts else min(round(sum(filter(None, parts)), 12), 1.0)


def _share(clone: Clone, step: Step) -> float | None:
    return clone.share_of(step.causes[0]) if step.causes else clone.fraction


def aberration_ids(written: Mapping[Key, Collection[str]]) -> dict[Key, str]:
    """Names such as loss_20q11.1_q13.1, from the bands that each change was written with.

    Regions that end in the same bands get _2, _3 and so on.
    """
    seen: Counter[str] = Counter()
    ids = {}
    for (region, change), bands in written.items():
        name = f"{change}_{name_region(region, bands).replace('-', '_')}"
        seen[name] += 1
        ids[region, change] = name if seen[name] == 1 else f"{name}_{seen[name]}"
    return ids


def _steps_of_clones(clones: Sequence[Clone]) -> dict[int, list[Step]]:
    steps: dict[int, list[Step]] = {}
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
        steps[index] = _steps_of(clones[index], [] if parent is None else steps[parent])
    return steps


def _steps_of(clone: Clone, inherited: Sequence[Step]) -> list[Step]:
    """The parent's steps whose events the clone still has, and what it takes to reach its own."""
    if clone.assay:
        # What a probe saw, and not all its band, which the cells could rule out and be wrong.
        return [
            Step(cause.region, Fraction(change.delta, change.baseline), change.certain, (cause,))
            for change, cause in zip(clone.changes, clone.causes, strict=True)
        ]
    present = {(cause.region, cause.gain) for cause in clone.causes}
    altered = {change.region.chromosome for change in clone.changes}
    kept = [
        step
        for step in inherited
        if step.region.chromosome in altered
        and any((cause.region, cause.gain) in present for cause in step.causes)
    ]
    steps = {step.region: step for step in kept}
    for own in _differences(clone, kept):
        earlier = steps.get(own.region)
        step = replace(own, size=own.size + earlier.size) if earlier else own
        if step.size:
            steps[own.region] = _explained(step, clone.causes)
        else:
            del steps[own.region]
    return list(steps.values())


def _differences(clone: Clone, kept: Sequence[Step]) -> Iterator[Step]:
    """The longest segments over which the clone's dosage differs evenly from the kept steps."""
    parts = [Step(c.region, Fraction(c.delta, c.baseline)) for c in clone.changes]
    parts += [Step(step.region, -step.size) for step in kept]
    for chromosome in CHROMOSOMES:
        here = [part for part in parts if part.region.chromosome == chromosome]
        edges = sorted({edge for part in here for edge in (part.region.start, part.region.end)})
        runs: list[Step] = []
        for start, end in pairwise(edges):
            region = Region(chromosome, start, end)
            size = sum((part.size for part in here if part.region.overlaps(region)), Fraction())
            if runs and runs[-1].size == size:
                region = replace(region, start=runs.pop().region.start)
            runs.append(Step(region, size))
        yield from (run for run in runs if run.size)


def _explained(step: Step, causes: Sequence[Cause]) -> Step:
    """The step with the events behind it. It is certain if they all are."""
    behind = causes_behind(step.region, step.size > 0, causes)
    return replace(step, causes=tuple(behind), certain=all(cause.certain for cause in behind))
