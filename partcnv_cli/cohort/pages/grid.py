"""The grid of samples by changes. A column is a chromosome, an arm, or the parts of an arm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.genome.bands import both_arms, euchromatin, name_region, whole_chromosome
from partcnv_cli.genome.common import COMMON_CHANGES
from partcnv_cli.karyotype.regions import shared
from partcnv_cli.results.region_shares import COVERED, THROUGHOUT, extent
from partcnv_cli.results.wording import SIGNS, Facts, ReportedChange

# What fits across a laptop's screen. The rarer changes are named at the end of their rows.
MAX_COLUMNS = 10
# Of several changes in one place of the grid, those with the first of these verdicts show.
MARK_PRECEDENCE = ("detected", "inconclusive", "untested", "not_detected")


@dataclass(frozen=True)
class Column:
    region: Region
    change: str
    part: bool = False  # for the changes that take in under half of the region, an arm

    @property
    def title(self) -> str:
        return SIGNS[self.change] + name_region(self.region)


@dataclass(frozen=True)
class Mark:
    verdict: str  # "" where nothing was listed or found, and "unknown" if it could not have been
    share: float | None = None
    changes: Sequence[ReportedChange] = ()


@dataclass(frozen=True)
class Grid:
    carriers: dict[Column, int]  # the samples in which each column's change is detected
    cells: dict[str, list[Mark]]  # by sample, one for each column
    others: dict[str, list[ReportedChange]]  # by sample, the detected ones that have no column


def change_grid(samples: Sequence[CohortSample]) -> Grid:
    placed = {each.name: {c: _columns(each, c) for c in each.told.changes} for each in samples}

    def count(*verdicts: str) -> Counter[Column]:
        samples_with: Counter[Column] = Counter()
        for changes in placed.values():
            chosen = (each for each in changes if each.ever_shown and each["verdict"] in verdicts)
            samples_with.update({column for each in chosen for column in changes[each]})
        return samples_with

    carriers, uses = count("detected"), count(*MARK_PRECEDENCE)
    shares: Counter[Column] = Counter()
    for change, own in (item for changes in placed.values() for item in changes.items()):
        shares.update(dict.fromkeys(own, change["fraction"] if change.has_carriers else 0))
    usual = {(where[1], name.partition("_")[0]) for name, where in COMMON_CHANGES.items()}

    def rank(column: Column) -> tuple:
        rare = (column.region.chromosome, column.change) not in usual
        return -carriers[column], -uses[column], rare, -shares[column], _place(column)

    columns = sorted(sorted(uses, key=rank)[:MAX_COLUMNS], key=_place)
    return Grid(
        {column: carriers[column] for column in columns},
        {e.name: [_mark(e, placed[e.name], column) for column in columns] for e in samples},
        {e.name: [c for c in e.told.detected if placed[e.name][c] - {*columns}] for e in samples},
    )


def parts_of(sample: CohortSample, clone: Facts, change: ReportedChange) -> list[Region]:
    """The change, less any gap that the clone's segments show in it."""
    whole, stretches = extent(change.facts), sample.genome.stretches(clone, change["change"])
    parts = [part for part, changed in stretches.items() if changed and part.overlaps(whole)]
    return [shared(part, whole) for part in parts] or [whole]


def _columns(sample: CohortSample, change: ReportedChange) -> set[Column]:
    """One, unless the change takes in most of both arms and yet not the chromosome."""
    carriers = (each for each in sample.told.seen if change["id"] in each["aberrations"])
    clone = max(carriers, key=lambda each: each["fraction"] or 0, default=None)
    parts = (
        parts_of(sample, clone, change) if clone and change.has_carriers else [extent(change.facts)]
    )

    def size(region: Region) -> int:
        return sum(euchromatin(shared(each, region)) for each in parts if each.overlaps(region))

    name, kind = change.region.chromosome, change["change"]
    whole = whole_chromosome(name)
    if name == "chrY" or size(whole) >= THROUGHOUT * euchromatin(whole):
        return {Column(whole, kind)}
    arms = both_arms(name)[::-1]  # q wins a tie
    most = {Column(arm, kind) for arm in arms if size(arm) > COVERED * euchromatin(arm)}
    touched = (arm for arm in arms if arm.overlaps(change.region))
    return most or {Column(max(touched, key=size), kind, part=True)}


def _mark(sample: CohortSample, placed: dict[ReportedChange, set[Column]], column: Column) -> Mark:
    own = [change for change, columns in placed.items() if column in columns]
    for verdict in MARK_PRECEDENCE:
        if some := [each for each in own if each["verdict"] == verdict]:
            shares, ids = [e["fraction"] or 0 for e in some], {e["id"] for e in some}
            # By its clones: a cell counts once, and the `fraction` of a −7p takes in those with −7.
            cells = sum(c["fraction"] or 0 for c in sample.told.seen if ids & {*c["aberrations"]})
            return Mark(verdict, min(cells or max(shares), sum(shares)), some)
    if (column.region.chromosome, sample.summary["sex"]) == ("chrY", "female"):
        return Mark("")
    return Mark("unknown" if sample.genome.read(column.region, column.change).share is None else "")


def _place(column: Column) -> tuple[int, str, int, int, bool]:
    number, region = CHROMOSOMES.index(column.region.chromosome), column.region
    return number, column.change, region.start, -region.end, column.part
