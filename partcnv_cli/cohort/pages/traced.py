"""A patient's clones, each traced through the samples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from partcnv_cli.cohort.cohort_tables import ALL_CELLS, Line, clone_lines
from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.colours import CLONES


@dataclass(eq=False)
class Track:
    name: str
    colour: str
    parent: "Track | None" = None
    seen: dict[str, dict[str, Any]] = field(default_factory=dict)  # sample -> its summary's clone

    @property
    def changes(self) -> list[str]:
        return list(dict.fromkeys(n for clone in self.seen.values() for n in clone["aberrations"]))

    @property
    def own_changes(self) -> list[str]:
        return [name for name in self.changes if not self.parent or name not in self.parent.changes]

    def gained_in(self, sample: str) -> list[str]:
        """The changes that it has there, and had in none of the samples before."""
        *before, now = list(self.seen.values())[: list(self.seen).index(sample) + 1]
        known = {name for clone in before for name in clone["aberrations"]}
        return [name for name in now["aberrations"] if before and name not in known]

    @property
    def first_detected(self) -> str | None:
        return next((s for s, clone in self.seen.items() if clone["verdict"] == "detected"), None)


def tracks_of(samples: Sequence[CohortSample]) -> list[Track]:
    """A follow-up's clone has its earlier name. Otherwise the changes tell it."""
    tracks: list[Track] = []
    for sample in samples:
        own: dict[str, Track] = {}
        clones = sample.summary.get("clones", [])
        for clone in clones:
            free = [track for track in tracks if sample.name not in track.seen]
            earlier = sample.member.earlier
            same = [t for t in free if t.seen.get(earlier, {}).get("id") == clone["id"]]
            same = same or [t for t in free if set(t.changes) == set(clone["aberrations"])]
            if not same:
                tracks.append(_new_track(clone["id"], sample.name, tracks))
            own[clone["id"]] = same[0] if same else tracks[-1]
            own[clone["id"]].seen[sample.name] = clone
        for clone in clones:
            if len((track := own[clone["id"]]).seen) == 1:
                track.parent = own.get(clone["parent"])
    return tracks


def cell_type_rows(
    samples: Sequence[CohortSample], tracks: Sequence[Track]
) -> dict[str, dict[str, list[tuple[Track | None, Line]]]]:
    """Cell type -> sample -> each clone's line, the commonest type first. None is the donor."""
    rows: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    sizes: Counter[str] = Counter()
    for sample in samples:
        by_id = {t.seen[sample.name]["id"]: t for t in tracks if sample.name in t.seen}
        for line in clone_lines(sample):
            if (kind := line.get("cell_type", ALL_CELLS)) != ALL_CELLS:
                sizes[kind] += line["cells"] * (sample.name not in rows[kind])
                rows[kind][sample.name].append((by_id.get(line["clone"]), line))
    return {kind: dict(rows[kind]) for kind, _ in sizes.most_common()}


def _new_track(clone: str, sample: str, tracks: Sequence[Track]) -> Track:
    name = clone.replace("_", " ").capitalize()
    if any(track.name == name for track in tracks):
        name += f" of {sample}"
    # The colour of the sample's report, unless another clone of this patient has it.
    taken = {track.colour for track in tracks}
    usual = cell_group(clone).colour
    return Track(name, next((c for c in (usual, *CLONES) if c not in taken), usual))
