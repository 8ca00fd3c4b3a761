"""Count a karyotype's abnormalities as ISCN 2024 (6.5) does, and those that only copies show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import both_arms, euchromatin, name_region
from partcnv_cli.karyotype.assays.joining import VISIBLE
from partcnv_cli.karyotype.effects import BALANCED, Effect
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.net_copies import causes_of
from partcnv_cli.karyotype.regions import covered, shared
from partcnv_cli.karyotype.spelling import counted_bands
from partcnv_cli.karyotype.stemlines import CloneLine
from partcnv_cli.karyotype.written import Event

# ISCN's clone: the metaphases that must show a change, and the loss of a chromosome.
CLONAL, CLONAL_LOSS = 2, 3
# An arm is lost or gained as a whole from this share of its euchromatin.
WHOLE_ARM = 0.9
# A normal variant, which laboratories often write without its c.
INVERSION_OF_9 = re.compile(r"inv\(9\)\(p1[1-3][.\d]*;?q1[1-3][.\d]*\)", re.IGNORECASE)

RegionDelta = tuple[Region, int]  # with the copies that it adds
Arm = tuple[str, bool]  # such as 5q, and whether it is gained


@dataclass(frozen=True)
class Abnormality:
    name: str  # as it was written, or else its kind
    kind: str  # without bands: -7, +8, del(5q), t(3q;21q), inv(3q), mar or 4n
    count: int = 1
    arms: frozenset[Arm] = frozenset()  # those that it changes, or may
    monosomy: bool = False  # of an autosome
    structural: bool = False  # of known chromosomes, unlike a marker
    alone: bool = True  # no clone has it beside another


def written_abnormalities(karyotype: Meaning) -> tuple[list[Abnormality], list[Abnormality]]:
    """Each once, over all the patient's clones; and those in too few metaphases to be a clone."""
    lines = [line for line in karyotype.lines if not line.written.donor]
    clones = [dict(_in_line(line)) for line in lines]
    found: dict[object, Abnormality] = {}
    rare: dict[object, Abnormality] = {}
    for key, each in (item for clone in clones for item in clone.items()):
        having = [line for line, clone in zip(lines, clones, strict=True) if key in clone]
        cells = sum(line.written.metaphases or CLONAL_LOSS for line in having)
        # What every metaphase shows is no chance finding, however few they were.
        needed = CLONAL_LOSS if each.kind[0] == "-" else CLONAL
        kept = found if cells >= needed or len(having) == len(lines) else rare
        known = kept.get(key, each)
        kept[key] = replace(known, count=max(each.count, known.count))
    together = {key for c in clones if len(c.keys() & found.keys()) > 1 for key in c}
    counted = [replace(each, alone=key not in together) for key, each in found.items()]
    for clone in karyotype.clones:
        # A change of a few metaphases is a clone all the same once FISH has counted it.
        if not clone.donor and (clone.assay or clone.nuclei):
            changes = [(change.region, change.delta) for change in clone.changes]
            counted = with_copies(counted, changes, clone.ploidy)
    arms = frozenset().union(*(each.arms for each in counted))
    return counted, [each for each in rare.values() if not (each.arms and each.arms <= arms)]


def _in_line(line: CloneLine) -> Iterator[tuple[object, Abnormality]]:
    if line.ploidy != 2:
        yield line.ploidy, _ploidy(line.ploidy)
    heads = [effect.event.head for effect in line.acquired]
    whole_arms = {
        n for head in heads if head.kind == "der" and head.breaks for n in head.chromosomes
    }
    alike: dict[object, list[Effect]] = {}
    for effect in line.acquired:
        alike.setdefault(effect.identity, []).append(effect)
    for identity, effects in alike.items():
        event, head = effects[0].event, effects[0].event.head
        copies = sum(each.event.copies[1] if head.kind == "mar" else 1 for each in effects)
        # What a cell had before it doubled, it has twice.
        copies = 1 if head.kind == "dmin" else ceil(copies / max(line.ploidy // 2, 1))
        count = copies - 1 + _weight(event, line)
        # In +1,der(1;7), the two of the derivative take in the gain.
        if head.kind == "whole" and event.sign > 0 and head.chromosomes[0] in whole_arms:
            count -= 1
        gone = event.sign < 0 and not head.chromosomes  # a marker that a subclone has lost
        if not gone and not INVERSION_OF_9.fullmatch("".join(event.text.split())):
            yield identity, _of_event(effects[0], count, line.ploidy)


def _weight(event: Event, line: CloneLine) -> int:
    """Two for what is unbalanced and joins chromosomes, or took two steps. One for the rest."""
    steps = event.steps
    if len(steps) == 1 and steps[0].kind in BALANCED and event.head.kind != "der":
        return 1
    # A second copy of what the clone has already, as in t(9;22),+der(22)t(9;22).
    others = {s for each in line.acquired if not each.event.sign for s in each.event.operations}
    if event.sign and steps and others.issuperset(steps):
        return 1
    return 1 + (len(event.named) > 1 or len(steps) > 1 or event.head.kind in ("trp", "qdp"))


def _of_event(effect: Effect, count: int, ploidy: int) -> Abnormality:
    event, head = effect.event, effect.event.head
    sign = "+" * (event.sign > 0) + "-" * (event.sign < 0)
    with_arms = [name[3:] + place.arm for name, place in head.located]
    places = with_arms or [name[3:] for name in head.chromosomes]
    kind = f"{sign}{head.kind}({';'.join(dict.fromkeys(places))})"
    if head.kind in ("whole", "arm"):
        kind = f"del({places[0]})" if head.kind == "arm" and event.sign < 0 else sign + places[0]
    arms = {(arm, c.gain) for c in causes_of([effect]) for arm in _arms_in([c.region])}
    arms |= {(n[3:] + arm, gain) for n in effect.unplaced for arm in "pq" for gain in (False, True)}
    lost = head.kind == "whole" and event.sign < 0
    return Abnormality(
        name=kind if effect.implied or effect.left_behind else event.text,
        kind=kind,
        count=count,
        arms=frozenset(arms),
        monosomy=lost and ploidy == 2 and head.chromosomes[0] in AUTOSOMES,
        structural=head.kind not in ("whole", "mar", "dmin"),
    )


def with_copies(
    known: Sequence[Abnormality], changes: Sequence[RegionDelta], ploidy: int
) -> list[Abnormality]:
    """And what one more clone adds, of which only the copies are known.

    A loss or gain of an arm that has one already is taken for the same, with other ends.
    """
    counted, own = list(known), list(_of_copies(changes, ploidy))
    for each in own:
        same = [other for other in counted if each.arms & other.arms or each.kind == other.kind]
        # The deletion in one arm that turns out to take the whole chromosome is its loss.
        deletion = len(same) == 1 and same[0].kind.startswith("del") and same[0].arms < each.arms
        if deletion and each.kind.startswith("-"):
            alone = same[0].alone and len(own) == 1
            counted[counted.index(same[0])] = replace(each, count=same[0].count, alone=alone)
        elif not same:
            counted.append(replace(each, alone=len(own) == 1))
    return counted


def _of_copies(changes: Sequence[RegionDelta], ploidy: int) -> Iterator[Abnormality]:
    """One for a chromosome, an isochromosome, or the pieces of an arm that are lost or gained."""
    if ploidy != 2:
        yield _ploidy(ploidy)
    for chromosome in dict.fromkeys(region.chromosome for region, _ in changes):
        name, arms = chromosome[3:], [arm for arm in both_arms(chromosome) if euchromatin(arm)]
        own = [(region, delta) for region, delta in changes if region.chromosome == chromosome]
        lost, gained = ([r for r, delta in own if delta * sign > 0] for sign in (-1, 1))
        gone, extra = ([a for a in arms if covered(a, r) >= WHOLE_ARM] for r in (lost, gained))
        if gone and extra:
            both = {(name_region(gone[0]), False), (name_region(extra[0]), True)}
            kind = f"i({name_region(extra[0])})"
            yield Abnormality(kind, kind, arms=frozenset(both), structural=True)
            continue
        for regions, whole, gain in ((lost, gone == arms, False), (gained, extra == arms, True)):
            if whole:
                kind, every = "-+"[gain] + name, frozenset((a, gain) for a in _arms_in(arms))
                monosomy = not gain and ploidy == 2 and chromosome in AUTOSOMES
                yield Abnormality(kind, kind, arms=every, monosomy=monosomy)
                continue
            touched = _arms_in(regions)
            # What runs through the centromere is one change, named for its larger side.
            through = len(touched) == 2 and all(
                any(map(b.overlaps, regions)) for b in _centric(chromosome)
            )
            for group in [touched] if through else [[arm] for arm in touched]:
                kind = f"{'dup' if gain else 'del'}({group[0]})"
                yield Abnormality(
                    kind, kind, 1, frozenset((a, gain) for a in group), structural=True
                )


def _arms_in(regions: Sequence[Region]) -> list[str]:
    """Those of which the regions of one chromosome hold enough to be seen, the most first."""
    arms = both_arms(regions[0].chromosome) if regions else ()
    held = {name_region(a): sum(euchromatin(shared(a, r)) for r in regions) for a in arms}
    return sorted((arm for arm in held if held[arm] >= VISIBLE), key=lambda arm: -held[arm])


def _centric(chromosome: str) -> list[Region]:
    """The band on each side of the centromere."""
    bands, (short, long) = counted_bands(chromosome), both_arms(chromosome)
    return [*[*filter(short.overlaps, bands)][-1:], next(filter(long.overlaps, bands))]


def _ploidy(ploidy: int) -> Abnormality:
    return Abnormality(f"{ploidy}n", f"{ploidy}n")
