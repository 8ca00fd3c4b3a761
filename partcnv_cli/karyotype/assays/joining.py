"""Join the findings of FISH, an array or regions to a karyotype."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from partcnv_cli.karyotype.assays.corrections import MOST, NEARLY_ALL, with_ends
from partcnv_cli.karyotype.assays.stretches import covered, holds
from partcnv_cli.karyotype.meaning import Cause, ChangedSegment, Clone, Finding, Karyotype, Pattern
from partcnv_cli.karyotype.repairs import quoted

# The cells that a share without a count weighs as. FISH scores at least this many nuclei.
UNCOUNTED = 100

Carriers = tuple[int, ...]  # places in `Karyotype.clones`


def joined(karyotype: Karyotype, patterns: Sequence[Pattern]) -> Karyotype:
    """A finding that repeats a change adds to that change. The others form further clones."""
    karyotype = with_ends(karyotype, [f for pattern in patterns for f in pattern.findings])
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
            _place(replace(pattern, findings=tuple(new)), further)
    _pool(clones, {key: fmean(known.values()) for key, known in shares.items()}, nuclei, karyotype)
    for group in further:
        number = 1 + sum(clone.id.startswith("clone") for clone in clones)
        clones.append(_clone(f"clone_{number}", group))
    return replace(karyotype, clones=tuple(clones), notes=tuple(dict.fromkeys(notes)))


def _repeats(finding: Finding, change: ChangedSegment) -> bool:
    """Whether the change has the finding's place, copies and extent, as far as it knows them."""
    region, found = change.region, finding.change.region
    if not (finding.touches(change) and finding.fits(change)):
        return False
    if finding.ends == "exact":
        return min(covered(region, [found]), covered(found, [region])) >= NEARLY_ALL
    if any(holds(region, place) for place in finding.spared):
        return False
    return finding.ends == "unknown" or covered(finding.core, [region]) >= MOST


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
    shares: Mapping[Carriers, float],
    nuclei: Mapping[Carriers, int],
    karyotype: Karyotype,
) -> None:
    """Give the carriers of each repeated change the share that all the counted cells show."""
    settled: dict[int, float] = {}
    # Subclones first, so that their parents take what is left.
    for carriers in sorted(shares, key=len):
        before = {index: clones[index].fraction for index in carriers}
        share, cells = shares[carriers], nuclei[carriers] or UNCOUNTED
        if None not in (fractions := [karyotype.clones[index].fraction for index in carriers]):
            earlier = karyotype.clones[carriers[0]]
            counted = (earlier.nuclei or UNCOUNTED) if earlier.assay else karyotype.metaphases or 0
            share = (share * cells + sum(filter(None, fractions)) * counted) / (cells + counted)
        left = max(share - sum(settled.get(index, 0) for index in carriers), 0)
        weights = {index: before[index] or 1 for index in carriers if index not in settled}
        for index, weight in weights.items():
            settled[index] = left * weight / sum(weights.values())
            counted_in = nuclei[carriers] or clones[index].nuclei
            clones[index] = replace(clones[index], fraction=settled[index], nuclei=counted_in)


def _place(pattern: Pattern, further: list[list[Pattern]]) -> None:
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


def _cause(finding: Finding, share: float | None) -> Cause:
    change = finding.change
    seen = finding.probed or change.region
    return Cause(finding.iscn, seen, change.delta > 0, change.certain, finding.bands, share)


def _clone(name: str, group: Sequence[Pattern]) -> Clone:
    """Changes that were counted apart need not share a cell, and each keeps its own share."""
    composite = len(group) > 1
    findings = [(f, each.fraction if composite else None) for each in group for f in each.findings]
    return Clone(
        id=name,
        iscn=",".join(dict.fromkeys(finding.iscn for finding, _ in findings)),
        changes=tuple(finding.change for finding, _ in findings),
        causes=tuple(_cause(finding, share) for finding, share in findings),
        composite=composite,
        ploidy=group[0].ploidy,
        fraction=max((each.fraction for each in group if each.fraction is not None), default=None),
        nuclei=min((each.nuclei for each in group if each.nuclei), default=None),
        assay=True,
    )
