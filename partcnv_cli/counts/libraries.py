"""The libraries that a matrix's cells come from: as the user gives them, or as they are evident."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.counts.barcodes import before_made_unique, library_labels
from partcnv_cli.data.options import MAX_LIBRARIES
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key

# A label with fewer cells names a well or a cell, or is a stray.
MIN_LIBRARY_CELLS = 10
PERSON_KEY = r"(patient|donor|individual|subject|participant|person|upn|(case|pt)(?=_?id))"
LIBRARY_COLUMN = re.compile(
    rf"({PERSON_KEY}|(bio)?sample|specimen|library|batch|gem_?well|channel|dataset|gsm)s?"
    r"(_?((uu)?id|identifier|name|code|label|no|nr|num|number|tag))?|orig_ident"
)
# What demultiplexing by genotype or by tag writes for a droplet that is no one person's.
UNASSIGNED = re.compile(
    r"doublets?|dbl|multiplets?|un(assigned|determined|known)|negative|amb(iguous)?", re.IGNORECASE
)
OTHER = "other"


@dataclass(frozen=True)
class Libraries:
    number: np.ndarray | None = None  # (cells,) in order of appearance; None for one library
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def evident_columns(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if LIBRARY_COLUMN.fullmatch(column_key(name)))


def given_libraries(labels: np.ndarray, origin: object) -> Libraries:
    """Cells without a label make one more library."""
    number, names = _numbered(labels)
    if len(names) > MAX_LIBRARIES:
        raise InputError(
            f"{origin} names {len(names):,} libraries, and the limit is {MAX_LIBRARIES}. "
            "Check that it is the right column, or call the sample in parts."
        )
    return Libraries(number, names) if len(names) > 1 else Libraries()


def of_matrices(
    within: Sequence[Libraries], names: Sequence[str], cells: Sequence[int]
) -> Libraries:
    """Each named matrix is a library, or as many as were found `within` its cells."""
    labels = [
        np.full(size, name, dtype=object)
        if own.number is None
        else np.array([f"{name} {each}" for each in own.names], dtype=object)[own.number]
        for own, name, size in zip(within, names, cells, strict=True)
    ]
    named = list(zip(names, within, strict=True))
    notes = tuple(f"{name}: {text}" for name, own in named for text in own.notes)
    warnings = tuple(f"{name}: {text}" for name, own in named for text in own.warnings)
    joined = given_libraries(np.concatenate(labels), "the list of matrices")
    return replace(joined, notes=notes, warnings=warnings)


def count_people(labels: np.ndarray) -> int:
    return sum(not UNASSIGNED.fullmatch(each) for each in large_groups(labels.tolist()) if each)


def people_column(columns: Mapping[str, np.ndarray]) -> str | None:
    """The evident column that names most people, if it names more than one."""
    people = {n: count_people(columns[n]) for n in columns if re.match(PERSON_KEY, column_key(n))}
    return max((name for name in people if people[name] > 1), key=people.__getitem__, default=None)


def found_libraries(columns: Mapping[str, np.ndarray], barcodes: np.ndarray) -> Libraries:
    """From the evident column that tells most libraries apart, or else from the barcodes."""
    for origin, labels in _candidates(columns, barcodes):
        if not (groups := large_groups(labels)):
            continue
        number, names = _numbered(label if label in groups else OTHER for label in labels)
        if len(names) > MAX_LIBRARIES:
            raise InputError(
                f"there are {len(names):,} samples or libraries in {origin}, and the limit is "
                f"{MAX_LIBRARIES}. Choose one person's cells with `cells=`. If all are one "
                "person's, give `batch=` a coarser column, or none."
            )
        note = (
            f"{len(names)} libraries were told apart by {origin}. If they are several people's, "
            "choose one person's with `cells=`. To call them as one, give `batch=` none."
        )
        return Libraries(number, names, (note,))
    if repeats := len(barcodes) - len(set(before_made_unique(barcodes.tolist()))):
        warning = (
            f"{repeats:,} barcodes repeat another with a number added, so the matrix merges "
            "libraries, and no column is known to tell them apart. Name it with `batch=`, or "
            "choose one person's cells with `cells=`."
        )
        return Libraries(warnings=(warning,))
    return Libraries()


def _candidates(
    columns: Mapping[str, np.ndarray], barcodes: np.ndarray
) -> Iterator[tuple[str, list[str]]]:
    listed = {name: labels.tolist() for name, labels in columns.items()}
    finest = sorted(listed, key=lambda name: -len(large_groups(listed[name]) - {None}))
    if people := people_column(columns):
        # People may be pooled in each run, and one's clone must not be another's prior.
        pairs = zip(listed[people], listed[finest[0]], strict=True)
        crossed = [f"{person or OTHER} {run or OTHER}" for person, run in pairs]
        if len(large_groups(crossed)) > len(large_groups(listed[finest[0]])):
            yield f"the columns {people} and {finest[0]}", crossed
    yield from ((f"the column {name}", listed[name]) for name in finest)
    yield "the barcodes", library_labels(barcodes.tolist()) or []


def large_groups(labels: list[str]) -> set[str]:
    """The labels with cells enough for a library, if there are several that hold most cells."""
    sizes = {label: size for label, size in Counter(labels).items() if size >= MIN_LIBRARY_CELLS}
    return set(sizes) if len(sizes) > 1 and 2 * sum(sizes.values()) > len(labels) else set()


def _numbered(labels: Iterable[str | None]) -> tuple[np.ndarray, tuple[str, ...]]:
    numbers: dict[str, int] = {}
    number = np.array([numbers.setdefault(label or OTHER, len(numbers)) for label in labels])
    return number, tuple(numbers)
