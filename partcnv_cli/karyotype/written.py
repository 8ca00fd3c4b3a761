"""A karyotype as it is written: clones, their events, and the events' breakpoints."""

import re
from dataclasses import dataclass, field

from partcnv_cli.karyotype.messages import Quotable

UNNAMED = "?"  # in place of a chromosome

Range = tuple[int, int]  # the least and the most, both included


@dataclass(frozen=True)
class Break:
    """A breakpoint, somewhere from `start` to `end`. The centromere and the ends are points."""

    start: int
    end: int
    name: str  # "q13.1", "q10", "qter", or the arm alone

    @property
    def arm(self) -> str:
        return self.name[0]

    @property
    def centromeric(self) -> bool:
        return self.name[1:] == "10"

    @property
    def arm_only(self) -> bool:
        return len(self.name) == 1

    @property
    def order(self) -> float:
        """Its place along the chromosome. p10 is just before the centromere, and q10 just after."""
        return (self.start + self.end) / 2 + (-0.5 if self.name[0] == "p" else 0.5)

    def overlaps(self, other: "Break") -> bool:
        return self == other or (self.start < other.end and other.start < self.end)


@dataclass(frozen=True)
class Piece:
    """A stretch of a chromosome, in the direction in which it lies in a derivative."""

    chromosome: str
    first: Break
    last: Break

    @property
    def ends(self) -> tuple[Break, Break]:
        forward = self.first.order <= self.last.order
        return (self.first, self.last) if forward else (self.last, self.first)


UNKNOWN_PIECE = Piece(UNNAMED, Break(0, 0, "pter"), Break(0, 0, "qter"))


@dataclass(frozen=True)
class Operation:
    """One symbol with its brackets: del(5)(q13q33).

    Events without brackets have the kinds "whole" (+8), "arm" (+1q), "mar", "dmin" and "variant".
    """

    kind: str
    chromosomes: tuple[str, ...] = ()
    # For each chromosome; None for one that is not known. Empty when none are given.
    breaks: tuple[tuple[Break | None, ...], ...] = ()
    pieces: tuple[Piece, ...] = ()  # of the long form
    doubtful: bool = field(default=False, compare=False)
    # The second product of a whole-arm translocation, which has the arms that are not named.
    reciprocal: bool = field(default=False, compare=False)

    @property
    def bare(self) -> bool:
        return not self.breaks and not self.pieces

    @property
    def name(self) -> tuple[str, tuple[str, ...]]:
        return self.kind, self.chromosomes

    @property
    def located(self) -> list[tuple[str, Break]]:
        """Each known breakpoint of the short form, with its chromosome."""
        groups = zip(self.chromosomes, self.breaks, strict=False)
        return [(chromosome, place) for chromosome, group in groups for place in group if place]


@dataclass(frozen=True)
class Event(Quotable):
    text: str
    position: int
    sign: int  # 1, -1, or 0 for an abnormal chromosome in the place of a normal one
    operations: tuple[Operation, ...]
    copies: Range = (1, 1)
    doubtful: bool = False
    constitutional: bool = False
    alternatives: tuple["Event", ...] = ()  # after "or"

    @property
    def head(self) -> Operation:
        return self.operations[0]

    @property
    def steps(self) -> list[Operation]:
        """Its rearrangements. A der without breakpoints only names the chromosome."""
        return [step for step in self.operations if step.kind != "der" or step.breaks]

    @property
    def named(self) -> set[str]:
        """The chromosomes of all its operations."""
        return {chromosome for step in self.operations for chromosome in step.chromosomes}


@dataclass(frozen=True)
class SexChromosomes:
    text: str
    position: int
    x: int
    y: int
    complete: bool  # False for "X?"
    constitutional: bool
    telling: bool  # False too for 52(26,X,...)x2, after which XX does not show the sex


@dataclass(frozen=True)
class CloneReference:
    """idem, sl or sdl."""

    text: str
    position: int
    kind: str
    number: int | None
    times: int


@dataclass(frozen=True)
class WrittenClone(Quotable):
    text: str
    position: int
    modal_number: Range | None
    ploidy: int | None
    sex: SexChromosomes | None
    reference: CloneReference | None
    events: tuple[Event, ...]
    incomplete: bool
    metaphases: int | None
    composite: bool
    donor: bool


def range_in(text: str) -> Range:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    return min(numbers), max(numbers)
