"""A patient's samples in their order, and which earlier sample each one follows."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Generic, Protocol, TypeVar

from partcnv_cli.cohort.columns import OTHER_USE, read_switch
from partcnv_cli.cohort.sheet import EMPTY, Sheet, SheetRow, refuse_rows
from partcnv_cli.cohort.timepoints import order_of, out_of_order, readings_of
from partcnv_cli.data.options import Method
from partcnv_cli.errors import InputError

# What a sheet may say in place of a patient. Such rows have nothing to do with each other.
NOBODY = (*EMPTY, "?", "unknown")


class TimedSample(Protocol):
    @property
    def patient(self) -> str: ...

    @property
    def timepoint(self) -> str: ...


V = TypeVar("V", bound=TimedSample)


@dataclass(frozen=True)
class Course(Generic[V]):
    patient: str
    visits: list[V]
    timed: bool  # The time points gave the order. Otherwise it is the sheet's.
    doubt: str  # why that order cannot be trusted, with the remedy


@dataclass(frozen=True)
class Defaults:
    """The options of `batch` that decide what a row asks for, and what of it is shared."""

    method: Method = Method.ADJUSTED
    follow: bool = True
    columns: Sequence[str] = ()


def courses(visits: Sequence[V]) -> list[Course[V]]:
    """Each patient's visits, by time point where all can be compared, or else as given."""
    by_patient = defaultdict(list)
    for visit in visits:
        if visit.patient.casefold() not in NOBODY:
            by_patient[visit.patient].append(visit)
    readings, found = readings_of(visit.timepoint for visit in visits), []
    for patient, own in by_patient.items():
        texts = [visit.timepoint for visit in own]
        orders = {order for reading in readings if (order := order_of(texts, reading))}
        if len(orders) == 1:
            found.append(Course(patient, [own[index] for index in orders.pop()], True, ""))
            continue
        doubt, pairs = "", [out_of_order(texts, reading) for reading in readings]
        if orders or (any(pairs) and not all(pairs)):
            doubt = (
                "the order of its patient's timepoints depends on whether the day is first. "
                "Write them like 2024-01-31."
            )
        elif pair := pairs[0]:
            doubt = (
                f"its patient's timepoint {pair[0]} stands after {pair[1]} in the sheet. Put the "
                "rows in order of time, or write all as dates or all like day 90."
            )
        found.append(Course(patient, own, False, doubt))
    return found


def order_notes(rows: Sequence[SheetRow], chosen: Collection[SheetRow]) -> list[str]:
    """The order of each patient that has several samples, and one of them chosen."""
    patients = {row.patient for row in chosen}
    return [
        f"the order of {course.patient}'s samples, "
        + ("by timepoint: " if course.timed else "as in the sheet: ")
        + ", ".join(
            row.sample + f" ({row.timepoint})" * bool(row.timepoint) for row in course.visits
        )
        + f".{' But ' + course.doubt if course.doubt else ''}"
        for course in courses(rows)
        if course.patient in patients and len(course.visits) > 1
    ]


def earlier_samples(sheet: Sheet, defaults: Defaults) -> dict[str, str]:
    """Sample -> the sample of the sheet that it follows."""
    problems, follows, links = [], {}, {}
    for row in sheet.rows:
        try:
            follows[row.sample] = read_switch(row.follow) and defaults.follow
        except InputError as error:
            problems.append((row, f"follow: {error} {OTHER_USE}"))
    refuse_rows(sheet.path, problems)

    # The published methods can neither follow nor teach what the genes did.
    method = defaults.method
    able = [r for r in sheet.rows if r.cells.get("method", method).casefold() == Method.ADJUSTED]
    for course in courses(able):
        for before, row in zip(course.visits, course.visits[1:], strict=False):
            if follows[row.sample] and "earlier" not in row.cells:
                links[row.sample] = before.sample
        linked = [row for row in course.visits if row.sample in links]
        problems += [(row, course.doubt) for row in linked[:1] if course.doubt]
    for row in sheet.rows:
        if (named := unicodedata.normalize("NFC", row.cells.get("earlier", ""))) in follows:
            links[row.sample] = named
    try:
        TopologicalSorter({sample: [earlier] for sample, earlier in links.items()}).prepare()
    except CycleError as circle:
        problem = "earlier leads back to this sample. Name one that was taken before it."
        problems += [(row, problem) for row in sheet.rows if row.sample in circle.args[1]]
    refuse_rows(sheet.path, problems)
    return links


def lost_earlier(earlier: str) -> str:
    """Why a follower has no result. Called alone, it could miss a small clone and look clear."""
    return (
        f"It follows {earlier}, which has no result. Mend or skip that row, or write no in this "
        "row's column follow."
    )
