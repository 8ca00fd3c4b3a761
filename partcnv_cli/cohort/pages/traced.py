"""A patient's clones, each traced through the samples."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from partcnv_cli.cohort.cohort_tables import ALL_CELLS, Line, clone_lines
from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.colours import CLONES
from partcnv_cli.results.clone_rows import CloneRow
from partcnv_cli.results.wording import ReportedChange, clone_name, first_of, has_share, percent


@dataclass(eq=False)
class Track:
    name: str
    colour: str
    parent: "Track | None" = None
    rows: dict[str, CloneRow] = field(default_factory=dict)  # sample -> its row there

    @property
    def first(self) -> CloneRow:
        return next(iter(self.rows.values()))

    @property
    def has_cells(self) -> bool:
        return any(has_share(row.facts) for row in self.rows.values())

    @property
    def changes(self) -> set[str]:
        return {name for row in self.rows.values() for name in row.facts["aberrations"]}

    def gained_in(self, sample: str) -> list[ReportedChange]:
        """What it shows there, and did not when it was first seen."""
        known = {each["id"] for each in self.first.changes}
        known |= self.parent.changes if self.parent else set()
        return [e for e in self.rows[sample].changes if e["id"] not in known and e.has_carriers]


def tracks_of(samples: Sequence[CohortSample]) -> list[Track]:
    """A follow-up's clone has its earlier name. Otherwise the changes tell it. In tree order."""
    tracks: list[Track] = []
    for sample in samples:
        own: dict[str, Track] = {}
        for row in sample.told.rows if sample.results else []:
            clone = row.facts
            free = [track for track in tracks if sample.name not in track.rows]
            earlier = sample.member.earlier
            same = [
                t for t in free if earlier in t.rows and t.rows[earlier].facts["id"] == clone["id"]
            ]
            same = same or [t for t in free if t.changes == set(clone["aberrations"])]
            if not same:
                tracks.append(_new_track(clone["id"], sample.name, tracks))
                tracks[-1].parent = own.get(clone["parent"])
            track = own[clone["id"]] = same[0] if same else tracks[-1]
            track.rows[sample.name] = row
    return list(_descendants(tracks, None))


def _descendants(tracks: Sequence[Track], parent: Track | None) -> Iterator[Track]:
    for track in (each for each in tracks if each.parent is parent):
        yield track
        yield from _descendants(tracks, track)


def trends(samples: Sequence[CohortSample], tracks: Sequence[Track]) -> dict[str, str]:
    """The clones that both of the last two samples show, with intervals that do not overlap."""
    moved: dict[str, list[str]] = {"Larger share": [], "Smaller share": []}
    for track in tracks:
        pair = [track.rows[each.name].facts for each in samples[-2:] if each.name in track.rows]
        if [each["verdict"] for each in pair] != ["detected"] * 2:
            continue
        then, now = (each["fraction_interval"] for each in pair)
        if None not in (*then, *now) and (now[0] > then[1] or now[1] < then[0]):
            before, after = (percent(each["fraction"]) for each in pair)
            heading = "Larger share" if now[0] > then[1] else "Smaller share"
            moved[heading].append(f"{track.name} ({before} → {after})")
    return {heading: first_of(some) for heading, some in moved.items() if some}


def cell_type_rows(
    samples: Sequence[CohortSample], tracks: Sequence[Track]
) -> dict[str, dict[str, list[tuple[Track | None, Line]]]]:
    """Cell type -> sample -> each clone's line, the commonest type first. None is the donor.

    A type is left out if no clone has a share of it in any sample.
    """
    rows: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    sizes: Counter[str] = Counter()
    clonal = set()
    for sample in samples:
        by_id = {t.rows[sample.name].facts["id"]: t for t in tracks if sample.name in t.rows}
        for line in clone_lines(sample):
            if (kind := line.get("cell_type", ALL_CELLS)) != ALL_CELLS:
                sizes[kind] += line["cells"] * (sample.name not in rows[kind])
                rows[kind][sample.name].append((by_id.get(line["clone"]), line))
                clonal.update([kind] * (line["clone"] in by_id and line["fraction"] >= 0))
    return {kind: dict(rows[kind]) for kind, _ in sizes.most_common() if kind in clonal}


def _new_track(clone: str, sample: str, tracks: Sequence[Track]) -> Track:
    name = clone_name(clone)
    if any(track.name == name for track in tracks):
        name += f" of {sample}"
    # The colour of the sample's report, unless another clone of this patient has it.
    taken = {track.colour for track in tracks}
    usual = cell_group(clone).colour
    return Track(name, next((c for c in (usual, *CLONES) if c not in taken), usual))
