"""The grid of samples by regions. A column takes in every change that covers its region."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.genome.bands import (
    band_region,
    band_table,
    euchromatin,
    name_region,
    whole_chromosome,
)
from partcnv_cli.genome.common import COMMON_CHANGES, arms_of
from partcnv_cli.report.disease_genes import genes_in
from partcnv_cli.report.wording import SIGNS
from partcnv_cli.results.region_shares import Facts, covers, extent

# What fits across a laptop's screen. The rarer changes are listed at the end of their rows.
MAX_COLUMNS = 14


@dataclass(frozen=True)
class Column:
    region: Region
    change: str

    @property
    def title(self) -> str:
        return SIGNS[self.change] + name_region(self.region)

    @property
    def genes(self) -> list[str]:
        return list(genes_in(self.region))


@dataclass(frozen=True)
class Mark:
    verdict: str  # "" where nothing was listed or found, and "unknown" if it could not have been
    share: float | None
    changes: list[Facts]
    notes: Sequence[str] = ()

    @property
    def unlisted(self) -> bool:
        return all(each["origin"] in ("found", "new") for each in self.changes)


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    cells: dict[str, list[Mark]]  # by sample, one for each column
    others: dict[str, list[Mark]]  # by sample, one for each change that the columns leave out
    carriers: list[int]  # the samples in which each column's change is detected


def change_grid(samples: Sequence[CohortSample]) -> Grid:
    by_arm: dict[Column, Column] = {}
    marks: dict[Column, list[Mark]] = {}
    for arms in _candidates(samples):
        own = {column: [_mark(each, column) for each in samples] for column in arms.values()}
        if len(marks) + len(own := _with_arms_joined(samples, own)) > MAX_COLUMNS:
            break
        by_arm, marks = by_arm | arms, marks | own
    columns = {column: marks[column] for column in sorted(marks, key=_place)}
    others = {
        sample.name: [
            Mark(change["verdict"], change["fraction"], [change])
            for change in sample.changes
            if not _has_columns(sample, change, by_arm)
        ]
        for sample in samples
    }
    cells = {each.name: [own[n] for own in columns.values()] for n, each in enumerate(samples)}
    carriers = [sum(mark.verdict == "detected" for mark in own) for own in columns.values()]
    return Grid(list(columns), cells, others, carriers)


def change_name(name: str) -> str:
    """`loss_5q13_q33` is −5q13–q33."""
    change, _, place = name.partition("_")
    return SIGNS[change] + place.replace("_", "–") if change in SIGNS else name


def _candidates(samples: Sequence[CohortSample]) -> list[dict[Column, Column]]:
    """For each chromosome's losses and its gains, the commonest first: each arm's column.

    That is the arm itself, or the band of it that more samples share, as 5q31 often is.
    """
    uses: Counter[tuple[Column, Region]] = Counter()
    cells: dict[tuple[str, str], float] = defaultdict(float)
    for sample in samples:
        for place in dict.fromkeys((extent(c).chromosome, c["change"]) for c in sample.changes):
            chromosome, change = place
            marks = {
                (Column(arm, change), part): _mark(sample, Column(part, change))
                for arm in arms_of(chromosome)
                for part in _parts(arm)
                if any(covers(extent(each), part) for each in sample.changes)
            }
            uses.update(pair for pair, mark in marks.items() if mark.changes)
            cells[place] += max((mark.share or 0 for mark in marks.values()), default=0)
    usual = {(where[1], name.partition("_")[0]) for name, where in COMMON_CHANGES.items()}

    def rank(pair: tuple[Column, Region]) -> tuple[float, ...]:
        arm, part = pair
        place = part.chromosome, arm.change
        return -uses[pair], place not in usual, -cells[place], *_rank(arm.region, part)

    best: dict[tuple[str, str], dict[Column, Column]] = defaultdict(dict)
    for arm, part in sorted(uses, key=rank):
        best[part.chromosome, arm.change].setdefault(arm, Column(part, arm.change))
    return list(best.values())


@cache
def _rank(arm: Region, part: Region) -> tuple[bool, int]:
    """Among equals the whole arm comes first, and then the band with most genes of disease."""
    return part != arm, -len(genes_in(part))


@cache
def _parts(arm: Region) -> tuple[Region, ...]:
    names = dict.fromkeys(band.name[:3] for band in band_table()[arm.chromosome])
    bands = (band_region(arm.chromosome, name) for name in names)
    return arm, *(band for band in bands if band and band.overlaps(arm) and euchromatin(band))


def _has_columns(sample: CohortSample, change: Facts, by_arm: dict[Column, Column]) -> bool:
    """Whether it shows in a column of every arm that it reaches."""
    region = extent(change)
    arms = [arm for arm in arms_of(region.chromosome) if arm.overlaps(region)]
    return all(
        column and covers(region, column.region) and change in _mark(sample, column).changes
        for column in (by_arm.get(Column(arm, change["change"])) for arm in arms)
    )


def _mark(sample: CohortSample, column: Column) -> Mark:
    reading = sample.genome.read(column.region, column.change)
    own = [
        each
        for each in sample.changes
        if each["change"] == column.change and extent(each).overlaps(column.region)
    ]
    if reading.share:
        return Mark("detected", reading.share, [c for c in own if c["verdict"] == "detected"])
    for verdict in ("inconclusive", "untested", "not_detected"):
        some = [each for each in own if each["verdict"] == verdict]
        if some and (verdict != "not_detected" or reading.share == 0):
            return Mark(verdict, some[0]["fraction"], some, reading.notes)
    return Mark("unknown" if reading.share is None else "", None, [], reading.notes)


def _with_arms_joined(
    samples: Sequence[CohortSample], marks: dict[Column, list[Mark]]
) -> dict[Column, list[Mark]]:
    """Two arms that have the same changes in every sample are one column, as +8 is."""
    joined = {}
    for column, own in marks.items():
        chromosome = column.region.chromosome
        arms = [marks.get(Column(arm, column.change)) for arm in arms_of(chromosome)]
        first, last = ([mark.changes for mark in arms[n] or ()] for n in (0, -1))
        whole = bool(first) and first == last
        if whole:
            column = Column(whole_chromosome(chromosome), column.change)
        joined[column] = [_mark(each, column) for each in samples] if whole else own
    return joined


def _place(column: Column) -> tuple[int, str, int]:
    return CHROMOSOMES.index(column.region.chromosome), column.change, column.region.start
