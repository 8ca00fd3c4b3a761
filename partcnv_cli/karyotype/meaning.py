"""What a karyotype means: its clones, and their net copies for each segment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from partcnv_cli.data.hypothesis import Kind, Sex, kind_of
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import whole_chromosome
from partcnv_cli.karyotype.regions import centromere_of
from partcnv_cli.karyotype.stemlines import CloneLine
from partcnv_cli.karyotype.written import Range


@dataclass(frozen=True)
class ChangedSegment:
    """A segment whose copies differ from the patient's normal cells. None overlap in a clone."""

    region: Region
    baseline: int  # copies in the patient's normal cells, scaled to the clone's ploidy
    delta: int  # 0 where an assay saw a copy-neutral loss of heterozygosity
    certain: bool

    @property
    def kind(self) -> Kind:
        return kind_of(self.delta)


@dataclass(frozen=True)
class Cause:
    """A region that one event would change if it stood alone, or that an assay saw changed."""

    iscn: str
    region: Region
    gain: bool
    certain: bool
    bands: tuple[str, ...] = ()  # its breakpoints on this chromosome, as written
    fraction: float | None = None  # of the cells, where it was counted apart from its clone


@dataclass(frozen=True)
class Finding:
    """A change that FISH, an array or the user gives."""

    iscn: str
    change: ChangedSegment
    bands: tuple[str, ...] = ()
    # An array knows both ends. Two probes know the least that is changed, and one knows no end.
    ends: Literal["exact", "least", "unknown"] = "least"
    deltas: Range | None = None  # the changes of copies that fit, where they were counted
    spared: tuple[Region, ...] = ()  # places that the same cells show not to have it
    probed: Region | None = None  # all that was seen of it, where the rest is only its bands
    loci: Region | None = None  # its changed probes, from the first to the last

    @property
    def core(self) -> Region:
        """What another change must touch to be the same one. del(7)(q22) is not the loss of 7."""
        region = self.change.region
        whole = region == whole_chromosome(region.chromosome)
        return self.loci or (centromere_of(region.chromosome) if whole else region)

    def touches(self, change: ChangedSegment) -> bool:
        return change.kind == self.change.kind and change.region.overlaps(self.core)

    def fits(self, change: ChangedSegment) -> bool:
        """Whether it has the change's copies. Those of another ploidy cannot be compared."""
        if self.deltas is None or change.baseline != self.change.baseline:
            return True
        return self.deltas[0] <= change.delta <= self.deltas[1]


@dataclass(frozen=True)
class Pattern:
    """Findings that were counted together."""

    findings: tuple[Finding, ...]
    fraction: float | None
    nuclei: int | None = None
    apart: bool = False  # in other cells than the patterns before it
    ploidy: int = 2


@dataclass(frozen=True)
class Count:
    """What FISH or an array counted at a place, in the patient's cells."""

    text: str  # nuc ish (TP53x2)
    place: Region
    deltas: frozenset[int]  # the changes of copies that some of the cells show, 0 among them


@dataclass(frozen=True, kw_only=True)
class Clone:
    id: str  # the `clone` label of its cells: "clone_1", "normal" or "donor"
    iscn: str
    metaphases: int | None = None
    fraction: float | None = None  # its share of all the cells that were counted
    nuclei: int | None = None  # the interphase nuclei among those
    ploidy: int = 2
    donor: bool = False
    composite: bool = False
    assay: bool = False  # from FISH, an array or the like, and not from banding
    unidentified: bool = False  # it holds material of unknown origin, such as a marker
    changes: tuple[ChangedSegment, ...] = ()
    causes: tuple[Cause, ...] = ()
    # A number for each acquired event, inherited ones included. Equal events have equal numbers.
    events: tuple[int, ...] = ()
    parent: int | None = None  # the index of the clone that idem, sl or sdl names
    # The other cells of a composite whose changes exclude each other, such as +7 and -7.
    variants: tuple["Clone", ...] = ()

    @property
    def aberrant(self) -> bool:
        """Whether it is looked for, and so has an ID of its own."""
        return bool(self.changes) and not self.donor

    def share_of(self, cause: Cause) -> float | None:
        """Of the cells that show one of its changes, which an assay may have counted apart."""
        return cause.fraction if self.assay and self.composite else self.fraction


@dataclass(frozen=True)
class Meaning:
    text: str = ""
    clones: tuple[Clone, ...] = ()
    notes: tuple[str, ...] = ()
    sex: Sex | None = None
    donor_sex: Sex | None = None
    constitutional: tuple[Region, ...] = ()
    inborn_results: tuple[str, ...] = ()  # what assays mark as constitutional: arr (21)x3c
    counts: tuple[Count, ...] = ()
    lines: tuple[CloneLine, ...] = ()  # the events of the banded clones, which come first
    # All that were counted, those in no clone too. None when a banded clone has no count.
    metaphases: int | None = None


def causes_behind(region: Region, gain: bool, causes: Sequence[Cause]) -> list[Cause]:
    near = [cause for cause in causes if cause.region.overlaps(region)]
    return [cause for cause in near if cause.gain == gain] or near


def iscn_of(parts: Iterable[Cause | Finding]) -> str:
    return ",".join(dict.fromkeys(part.iscn for part in parts))


def bands_of(causes: Iterable[Cause]) -> tuple[str, ...]:
    return tuple(band for cause in causes for band in cause.bands)
