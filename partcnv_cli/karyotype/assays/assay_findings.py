"""What a FISH, array, optical-mapping or sequencing result gains and loses, and in which cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from partcnv_cli.data.hypothesis import Sex
from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import whole_chromosome
from partcnv_cli.karyotype.assays.arrays import segments_in
from partcnv_cli.karyotype.assays.assay_events import changes_in, is_event, probes_in
from partcnv_cli.karyotype.assays.fish import PROBE_LENGTH, by_probes, regions_of, signals_in
from partcnv_cli.karyotype.assays.items import AMPLIFIED, Assay, Copies, Item, item_groups, share_of
from partcnv_cli.karyotype.assays.joining import with_counts, with_patterns
from partcnv_cli.karyotype.assays.markers import held_by_markers
from partcnv_cli.karyotype.assays.normal_cells import NormalCells
from partcnv_cli.karyotype.assays.probes import is_pseudoautosomal
from partcnv_cli.karyotype.meaning import ChangedSegment, Clone, Count, Finding, Meaning, Pattern
from partcnv_cli.karyotype.messages import Caution, Notes, Unreadable, quoted
from partcnv_cli.karyotype.person import Person
from partcnv_cli.karyotype.regions import without
from partcnv_cli.karyotype.stemlines import CloneLine

# Two slides show the same cells if the smaller share is at least this part of the larger.
SIMILAR_SHARE = 2 / 3
EXAMPLES = "nuc ish(D7Z1,D7S486)x1[150/200] or arr[GRCh38] 5q14.3q34(86000000_165000000)x1[0.6]"

Counted = dict[Region, int]  # the change of copies at each place


@dataclass(frozen=True)
class Observed:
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
    karyotype: Meaning, assay: Assay, patient: Person, lines: Sequence[CloneLine], notes: Notes
) -> Meaning:
    seen = list(_all_seen(assay, notes))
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
    notes += [Caution(f"{c} is constitutional, so it marks no clone.") for c in inborn]
    # A probe does not tell how far the change reaches.
    regions = [whole_chromosome(c.place.chromosome) if assay.fish else c.place for c in inborn]
    items = ",".join(dict.fromkeys(each.text for each in inborn))
    karyotype = replace(
        karyotype,
        sex=patient.sex,
        donor_sex=karyotype.donor_sex or _sex_in(donors),
        constitutional=tuple(dict.fromkeys([*karyotype.constitutional, *regions])),
        inborn_results=karyotype.inborn_results + (f"{assay.technique} {items}",) * bool(items),
    )
    normal = NormalCells(patient, lines, assay.ploidy, inborn)
    patterns = _patterns_in(own, normal, notes)
    counted = _at_each_place(own, normal)
    texts = {c.place: f"{assay.technique} {c.text}" for each in own for c in each.copies}
    counts = (Count(texts[place], place, frozenset(deltas)) for place, deltas in counted.items())
    karyotype = replace(karyotype, counts=(*karyotype.counts, *counts))
    if not transplanted:
        deltas = held_by_markers(assay, lines) | counted
        karyotype = with_counts(karyotype, deltas, assay.text)
    known = len(karyotype.clones)
    karyotype = with_patterns(karyotype, patterns)
    for clone in karyotype.clones[known:]:
        for change, cause in zip(clone.changes, clone.causes, strict=True):
            probed = cause.region
            if probed != change.region and probed.end - probed.start <= PROBE_LENGTH:
                notes.caution(
                    f"{quoted(cause.iscn)} does not tell a change's size. It is looked for at the"
                    " probe, and is detected if the cells show a larger change around it."
                )
    if transplanted or not donors:
        return karyotype
    text = ",".join(item.text for item in donors[0].items)
    donor = Clone(id="donor", iscn=text, fraction=donors[0].fraction, donor=True, assay=True)
    return replace(karyotype, clones=(*karyotype.clones, donor))


def _all_seen(assay: Assay, notes: Notes) -> Iterator[Observed]:
    seen = [_seen(assay, items, notes) for items in item_groups(assay)]
    split = {copies.place for each in seen for copies in each.copies if copies.split}
    seen = [
        replace(s, copies=[replace(c, split=c.place in split) for c in s.copies if not c.split])
        for s in seen
    ]
    # The patterns of one hybridization share its cells: (MYCx3)[16]/(MYCx2)[184].
    hybridizations: list[list[Observed]] = []
    before: set[str] = set()
    for each in seen:
        places = {copies.place.chromosome for copies in each.copies}
        if not (hybridizations and each.apart) or (places and before and not places & before):
            hybridizations.append([])
        hybridizations[-1].append(each)
        before = places
    for same in hybridizations:
        counts = ((each.items[-1].count or "").strip() for each in same)
        counted = sum(int(count) for count in counts if re.fullmatch("[0-9]{1,6}", count))
        for each in same:
            fraction, nuclei = share_of(each.items[-1], assay, counted)
            yield replace(each, fraction=fraction, nuclei=nuclei)


def _seen(assay: Assay, items: Sequence[Item], notes: Notes) -> Observed:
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
    return Observed(assay, items, copies, events, unread)


def _sex_in(seen: Sequence[Observed]) -> Sex | None:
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


def _gains_part_of_x(seen: Observed) -> bool:
    """Whether an array lists two copies of it as a change, which they are only in a man."""
    parts = (each for each in seen.on("chrX") if each.place != whole_chromosome("chrX"))
    listed = (each for each in parts if not re.search("hmz|htz|loh|aoh", each.text.lower()))
    diploid_array = not seen.assay.fish and seen.assay.ploidy in (None, 2)
    return diploid_array and any(each.copies == (2, 2) for each in listed)


def _patterns_in(seen: list[Observed], normal: NormalCells, notes: Notes) -> list[Pattern]:
    """The changes of one assay."""
    person, lines = normal.person, normal.lines
    patterns: list[Pattern] = []
    unread, read = [], 0
    for each in seen:
        if each.most("chrY") and person.sex == "female":
            notes.caution(
                f"{each.assay} shows a Y, unlike the karyotype, so those cells"
                " are set aside. After a transplant, write // before the donor's."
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
    notes += [Caution(f"'{i}' cannot be read, and is set aside.") for i in unread if not i.prose]
    if prose := ", ".join(item.text for item in unread if item.prose):
        notes.caution(
            f"'{quoted(prose)}' cannot be read, and is set aside, since words may deny a"
            " change. Write one that was found in ISCN, as in nuc ish(D8Z2x3)[40/200]."
        )
    if read and not patterns:
        notes.append(f"{seen[0].assay} reports no further gain or loss.")
    return patterns


def _around(events: Sequence[Finding], probed: Sequence[Finding]) -> list[Finding]:
    """An amplified locus keeps its copies within what an event gains or loses."""
    taken = [each.change.region for each in probed if each.change.delta >= AMPLIFIED]
    return [
        replace(each, change=replace(each.change, region=piece))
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


def _counted(seen: Observed, normal: NormalCells, notes: Notes) -> Counted:
    """Of the places whose count tells their copies."""
    acquired = {each.place: each for each in seen.copies if not each.constitutional}
    deltas = {place: normal.delta(each, notes) for place, each in acquired.items()}
    return {place: delta for place, delta in deltas.items() if delta is not None}


def _findings(
    seen: Observed, beside: list[Observed], normal: NormalCells, notes: Notes
) -> Iterator[Finding]:
    copies, deltas = {each.place: each for each in seen.copies}, _counted(seen, normal, notes)
    if len(same := {deltas.get(whole_chromosome(name)) for name in AUTOSOMES}) == 1 and any(same):
        notes.caution("Every autosome has the same copies, which expression cannot show.")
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
            notes.caution("The result does not show the sex, so X is read against two.")
            certain = False
        change = ChangedSegment(region, normal.copies(own[0].place), delta, certain)
        finding = Finding(iscn, change, ends="exact", deltas=normal.fitting(own[0]))
        yield by_probes(finding, places, deltas) if seen.assay.fish else finding


def _homozygous(seen: Observed, normal: NormalCells, notes: Notes) -> Iterator[Finding]:
    """Copy-neutral losses of heterozygosity. With other copies, a region is a gain or a loss."""
    for each in seen.copies:
        usual = normal.copies(each.place)
        neutral = each.copies in (None, (usual, usual)) and not each.change
        if not (each.homozygous and neutral) or each.constitutional:
            continue
        if each.place.chromosome in AUTOSOMES:
            notes.append(f"{each} changes no copies, so only alleles can show it.")
            change = ChangedSegment(each.place, usual, 0, not each.doubtful)
            yield Finding(each.text, change, ends="exact")
        else:
            reason = "since alleles are read on chromosomes 1 to 22 only"
            notes.caution(f"{each} is set aside on X and Y, {reason}.")


def _elsewhere(seen: Observed, beside: Sequence[Observed], normal: NormalCells) -> Counted:
    """The probes of other slides that are normal in all cells, or changed in about as many."""
    found = {place: 0 for place, deltas in _at_each_place(beside, normal).items() if deltas == {0}}
    for other in beside:
        least, most = sorted((seen.fraction or 0, other.fraction or 0))
        if not (seen.apart or other.apart) and least >= SIMILAR_SHARE * most > 0:
            deltas = _counted(other, normal, Notes())
            broad = (c.place for c in other.copies if not normal.is_focal(c, deltas))
            found |= {place: deltas[place] for place in broad if deltas.get(place)}
    return found


def _at_each_place(seen: Sequence[Observed], normal: NormalCells) -> dict[Region, set[int]]:
    found: dict[Region, set[int]] = {}
    for each in seen:
        # x2hmz in a part of the cells says nothing of the copies in the others.
        mosaic = {c.place for c in each.copies if c.homozygous and each.fraction not in (None, 1)}
        for place, delta in _counted(each, normal, Notes()).items():
            if delta or place not in mosaic:
                found.setdefault(place, set()).add(0 if each.fraction == 0 else delta)
    return found
