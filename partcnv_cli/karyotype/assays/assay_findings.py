"""What a FISH, array, optical-mapping or sequencing result gains and loses, and in which cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import whole_chromosome
from partcnv_cli.karyotype.assays.assay_events import changes_in, is_event, probes_in
from partcnv_cli.karyotype.assays.copy_segments import segments_in
from partcnv_cli.karyotype.assays.corrections import with_counts
from partcnv_cli.karyotype.assays.fish import AMPLIFIED, signals_in
from partcnv_cli.karyotype.assays.items import Assay, Copies, Item, patterns_of, share_of
from partcnv_cli.karyotype.assays.joining import joined
from partcnv_cli.karyotype.assays.markers import held_by_markers
from partcnv_cli.karyotype.assays.normal_cells import NormalCells
from partcnv_cli.karyotype.assays.probes import centromere_of, core_of, is_pseudoautosomal
from partcnv_cli.karyotype.assays.reach import PROBE_LENGTH, probed, regions_of
from partcnv_cli.karyotype.assays.stretches import spanning, without
from partcnv_cli.karyotype.line import Line
from partcnv_cli.karyotype.meaning import ChangedSegment, Clone, Finding, Karyotype, Pattern
from partcnv_cli.karyotype.misread import Unreadable
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.repairs import Caution, quoted

# Two slides show the same cells if the smaller share is at least this part of the larger.
SAME_CELLS = 2 / 3
EXAMPLES = "nuc ish(D7Z1,D7S486)x1[150/200] or arr[GRCh38] 5q14.3q34(86000000_165000000)x1[0.6]"

Counted = dict[Region, int]  # the change of copies at each place


@dataclass(frozen=True)
class Seen:
    """What some of the cells show, before it is compared with the patient's normal cells."""

    assay: Assay
    items: Sequence[Item]
    copies: Sequence[Copies]
    events: Sequence[Item]
    unread: Sequence[Item]
    fraction: float | None = None
    nuclei: int | None = None

    @property
    def donor(self) -> bool:
        return self.items[0].donor

    @property
    def apart(self) -> bool:
        return self.items[0].apart

    def on(self, chromosome: str) -> list[Copies]:
        """What is counted on X or on Y, and on that chromosome alone."""
        here = (each for each in self.copies if each.place.chromosome == chromosome)
        return [each for each in here if not is_pseudoautosomal(each.place)]

    def most(self, chromosome: str) -> int | None:
        return max((each.copies[1] for each in self.on(chromosome) if each.copies), default=None)


def with_assay(
    karyotype: Karyotype, assay: Assay, patient: Person, lines: Sequence[Line], notes: list[str]
) -> Karyotype:
    seen = _all_seen(assay, notes)
    own, donors = ([each for each in seen if each.donor == donor] for donor in (False, True))
    transplanted = any(clone.donor for clone in karyotype.clones)
    if transplanted and not donors:
        # Without //, its X and Y may be the donor's.
        own = [
            replace(each, copies=[c for c in each.copies if c.place.chromosome in AUTOSOMES])
            for each in own
        ]
    patient = replace(patient, sex=karyotype.sex or _sex_in(own))
    inborn = [copies for each in own for copies in each.copies if copies.constitutional]
    notes += [Caution(f"{quoted(c.text)} is constitutional, so it marks no clone.") for c in inborn]
    # A probe does not tell how far the change reaches.
    regions = [whole_chromosome(c.place.chromosome) if assay.fish else c.place for c in inborn]
    karyotype = replace(
        karyotype,
        sex=patient.sex,
        donor_sex=karyotype.donor_sex or _sex_in(donors),
        constitutional=tuple(dict.fromkeys([*karyotype.constitutional, *regions])),
    )
    normal = NormalCells(patient, lines, assay.ploidy, inborn)
    patterns = _patterns_in(own, normal, notes)
    if not transplanted:
        deltas = held_by_markers(assay, lines) | _at_each_place(own, normal)
        karyotype = with_counts(karyotype, deltas, assay.text)
    known = len(karyotype.clones)
    karyotype = joined(karyotype, patterns)
    notes += [
        Caution(
            f"{quoted(cause.iscn)} does not tell a change's size. It is looked for at the probe,"
            " and is detected if the cells show a larger change around it."
        )
        for clone in karyotype.clones[known:]
        for change, cause in zip(clone.changes, clone.causes, strict=True)
        if cause.region != change.region and cause.region.end - cause.region.start <= PROBE_LENGTH
    ]
    if transplanted or not donors:
        return karyotype
    text = ",".join(item.text for item in donors[0].items)
    share = donors[0].fraction
    donor = Clone(id="donor", iscn=text, fraction=share, donor=True, assay=True)
    return replace(karyotype, clones=(*karyotype.clones, donor))


def _all_seen(assay: Assay, notes: list[str]) -> list[Seen]:
    seen = [_seen(assay, items, notes) for items in patterns_of(assay)]
    split = {copies.place for each in seen for copies in each.copies if copies.split}
    seen = [
        replace(s, copies=[replace(c, split=c.place in split) for c in s.copies if not c.split])
        for s in seen
    ]
    # The patterns of one hybridization share its cells: (MYCx3)[16]/(MYCx2)[184].
    hybridizations: list[int] = []
    for index, each in enumerate(seen):
        places = {copies.place.chromosome for copies in each.copies}
        before = {copies.place.chromosome for copies in seen[index - 1].copies}
        same = index and each.apart and (places & before or not (places and before))
        hybridizations.append(hybridizations[-1] if same else index)
    counted: Counter[int] = Counter()
    for number, each in zip(hybridizations, seen, strict=True):
        count = (each.items[-1].count or "").strip()
        counted[number] += int(count) if re.fullmatch("[0-9]{1,6}", count) else 0
    shares = (
        share_of(each.items[-1], assay, counted[number])
        for number, each in zip(hybridizations, seen, strict=True)
    )
    return [replace(s, fraction=f, nuclei=n) for s, (f, n) in zip(seen, shares, strict=True)]


def _seen(assay: Assay, items: Sequence[Item], notes: list[str]) -> Seen:
    copies: list[Copies] = []
    events, unread = [], []
    for item in items:
        found = None
        if item.tree:
            found = signals_in(item, notes) if assay.fish else segments_in(item, assay.build, notes)
        elif is_event(item):
            found, all_it_says = probes_in(item) if assay.fish else ([], False)
            events += [item] * (not all_it_says)
        copies += found or ()
        unread += [item] * (found is None)
    return Seen(assay, items, copies, events, unread)


def _sex_in(seen: Sequence[Seen]) -> Sex | None:
    """Y0 beside one X, or alone, is taken for a man's loss of Y, which is far the commoner."""
    if any(each.most("chrY") for each in seen):
        return "male"
    for each in seen:
        # An array lists a part of X, or a share of cells, only for a change: (X)x2[0.5] is a man's.
        all_of_x = any(copies.place == whole_chromosome("chrX") for copies in each.copies)
        usual = each.assay.fish or (all_of_x and each.fraction is None)
        if usual and each.most("chrX") == (each.assay.ploidy or 2):
            return "female"
    return "male" if any(each.on("chrY") or _gains_part_of_x(each) for each in seen) else None


def _gains_part_of_x(seen: Seen) -> bool:
    """Whether an array lists two copies of it as a change, which they are only in a man."""
    parts = (each for each in seen.on("chrX") if each.place != whole_chromosome("chrX"))
    listed = (each for each in parts if not re.search("hmz|htz|loh|aoh", each.text.lower()))
    diploid_array = not seen.assay.fish and seen.assay.ploidy in (None, 2)
    return diploid_array and any(each.copies == (2, 2) for each in listed)


def _patterns_in(seen: Sequence[Seen], normal: NormalCells, notes: list[str]) -> list[Pattern]:
    """The changes of one assay."""
    person, lines = normal.person, normal.lines
    patterns: list[Pattern] = []
    unread, read = [], 0
    for each in seen:
        if each.most("chrY") and person.sex == "female":
            notes.append(
                Caution(
                    f"{quoted(each.assay.text)} shows a Y, unlike the karyotype, so those cells"
                    " are set aside. After a transplant, write // before the donor's."
                )
            )
            continue
        findings = [*_findings(each, seen, normal, notes), *_homozygous(each, normal, notes)]
        changed, failed = changes_in(each.events, each.assay, person, lines, notes)
        changed = _around(changed, findings) if each.assay.fish else changed
        unread += [*each.unread, *failed]
        read += len(each.items) - len(each.unread) - len(failed)
        if each.fraction != 0:
            found, ploidy = (*findings, *changed), normal.ploidy or 2
            _add(Pattern(found, each.fraction, each.nuclei, each.apart, ploidy), patterns)
    if unread and not read and not lines:
        raise Unreadable(
            unread[0].position, f"this is not a result in ISCN. One looks like {EXAMPLES}."
        )
    notes += [
        Caution(f"'{quoted(item.text)}' cannot be read, and is set aside.")
        for item in unread
        if not item.prose
    ]
    if prose := ", ".join(item.text for item in unread if item.prose):
        notes.append(
            Caution(
                f"'{quoted(prose)}' cannot be read, and is set aside, since words may deny a"
                " change. Write one that was found in ISCN, as in nuc ish(D8Z2x3)[40/200]."
            )
        )
    if read and not patterns:
        notes.append(f"{quoted(seen[0].assay.text)} adds no gain or loss.")
    return patterns


def _around(events: Sequence[Finding], probed: Sequence[Finding]) -> list[Finding]:
    """An amplified locus keeps its copies within what an event gains or loses."""
    taken = [each.change.region for each in probed if each.change.delta >= AMPLIFIED]
    return [
        replace(each, change=replace(each.change, region=piece), core=core_of(piece))
        for each in events
        for piece in without(each.change.region, taken)
    ]


def _add(pattern: Pattern, patterns: list[Pattern]) -> None:
    """A second probe of one change says nothing new. Other copies of a place are other cells."""
    known = [finding.change for each in patterns for finding in each.findings]
    new = tuple(f for f in pattern.findings if pattern.apart or f.change not in known)
    again = any(f.change.region.overlaps(change.region) for f in new for change in known)
    if new:
        patterns.append(replace(pattern, findings=new, apart=pattern.apart or again))


def _counted(seen: Seen, normal: NormalCells, notes: list[str]) -> Counted:
    """Of the places whose count tells their copies."""
    acquired = {each.place: each for each in seen.copies if not each.constitutional}
    deltas = {place: normal.delta(each, notes) for place, each in acquired.items()}
    return {place: delta for place, delta in deltas.items() if delta is not None}


def _findings(
    seen: Seen, beside: Sequence[Seen], normal: NormalCells, notes: list[str]
) -> Iterator[Finding]:
    copies, deltas = {each.place: each for each in seen.copies}, _counted(seen, normal, notes)
    if len(same := {deltas.get(whole_chromosome(name)) for name in AUTOSOMES}) == 1 and any(same):
        notes.append(Caution("Every autosome has the same copies, which expression cannot show."))
        return
    runs: list[tuple[Region, Sequence[Region]]] = [(p, [p]) for p in deltas if deltas[p]]
    if seen.assay.fish:
        deltas = _elsewhere(seen, beside, normal) | deltas
        runs = list(regions_of(deltas, [p for p in copies if normal.is_focal(copies[p], deltas)]))
    for region, places in runs:
        if not (own := [copies[place] for place in places if place in copies]):
            continue
        chromosome, delta = region.chromosome, deltas[own[0].place]
        iscn = ",".join(dict.fromkeys(each.text for each in own))
        certain = not own[0].doubtful
        if chromosome == "chrX" and not normal.person.sex:
            notes.append(Caution("The result does not show the sex, so X is read against two."))
            certain = False
        change = ChangedSegment(region, normal.copies(own[0].place), delta, certain)
        finding = Finding(iscn, change, core_of(region), (), "exact", normal.fitting(own[0]))
        yield _by_probes(finding, places, deltas) if seen.assay.fish else finding


def _homozygous(seen: Seen, normal: NormalCells, notes: list[str]) -> Iterator[Finding]:
    """Copy-neutral losses of heterozygosity. With other copies, a region is a gain or a loss."""
    for each in seen.copies:
        usual = normal.copies(each.place)
        neutral = each.copies in (None, (usual, usual)) and not each.change
        if not (each.homozygous and neutral) or each.constitutional:
            continue
        if each.place.chromosome in AUTOSOMES:
            notes.append(f"{quoted(each.text)} changes no copies, so only alleles can show it.")
            change = ChangedSegment(each.place, usual, 0, not each.doubtful)
            yield Finding(each.text, change, core_of(each.place), ends="exact")
        else:
            reason = "since alleles are read on chromosomes 1 to 22 only"
            notes.append(Caution(f"{quoted(each.text)} is set aside on X and Y, {reason}."))


def _elsewhere(seen: Seen, beside: Sequence[Seen], normal: NormalCells) -> Counted:
    """The probes of other slides that are normal in all cells, or changed in about as many."""
    counts = [(other, _counted(other, normal, [])) for other in beside]
    found = {place: 0 for place, deltas in _at_each_place(beside, normal).items() if deltas == {0}}
    for other, deltas in counts:
        least, most = sorted((seen.fraction or 0, other.fraction or 0))
        if not (seen.apart or other.apart) and least >= SAME_CELLS * most > 0:
            broad = (c.place for c in other.copies if not normal.is_focal(c, deltas))
            found |= {place: deltas[place] for place in broad if deltas.get(place)}
    return found


def _at_each_place(seen: Sequence[Seen], normal: NormalCells) -> dict[Region, set[int]]:
    found: dict[Region, set[int]] = {}
    for each in seen:
        for place, delta in _counted(each, normal, []).items():
            found.setdefault(place, set()).add(0 if each.fraction == 0 else delta)
    return found


def _by_probes(finding: Finding, places: Sequence[Region], deltas: Counted) -> Finding:
    """Probes do not tell a change's ends, except that a centromere counts whole chromosomes."""
    change, middle = finding.change, centromere_of(finding.core.chromosome)
    whole = change.region == whole_chromosome(middle.chromosome)
    inside = [place for place in places if place.overlaps(change.region)] or [change.region]
    centric = whole or middle in inside
    all_along = spanning(*places).overlaps(middle)
    return replace(
        finding,
        change=replace(change, certain=change.certain and whole and middle in places),
        core=middle if centric else spanning(*inside),
        ends="unknown" if centric or len(inside) == 1 else "least",
        spared=tuple(place for place, delta in deltas.items() if delta * change.delta <= 0),
        probed=None if all_along else probed(change.region, inside),
    )
