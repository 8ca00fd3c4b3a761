"""The cells of all samples under one header, for `cohort_cells.tsv` and for `partcnv annotate`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from partcnv_cli.analysis import ABERRANT_FROM, SCORE
from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.io.spreadsheet import safe_text

FIRST_COLUMNS = ("barcode", "sample", "patient", "timepoint", "changes")
CALL_COLUMNS = ("qc", "call", "p_aberrant", "p_found", "clone", "p_clone")
# A cohort has hundreds of changes that one sample alone has, and each would be a column of NA.
MAX_CHANGE_COLUMNS = 30
# Barcodes that are no cells of the sample. In a shared object, they are most of its cells.tsv.
STRANGERS = ("not_listed", "empty_droplet")


def cell_columns(samples: Sequence[CohortSample]) -> list[str]:
    uses = Counter(change["id"] for sample in samples for change in sample.changes)
    commonest = (f"p_{name}" for name, _ in uses.most_common(MAX_CHANGE_COLUMNS))
    return [*FIRST_COLUMNS, *CALL_COLUMNS, *commonest, SCORE]


def cell_rows(sample: CohortSample, columns: Sequence[str]) -> Iterator[str]:
    """The sample's lines of a table with `cell_columns`. It has none without its cells.tsv."""
    if not sample.results:
        return
    who = "\t".join(
        safe_text(text) or "NA" for text in (sample.name, sample.patient, sample.timepoint)
    )
    path = sample.results.folder / "cells.tsv"
    with suppress(FileNotFoundError), path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline().rstrip("\n").split("\t")
        position = {name: index for index, name in enumerate(header)}
        if not {"barcode", "qc"} <= position.keys():
            return
        # Past a row's end stands the NA for the columns that this sample lacks.
        copied = itemgetter(*(position.get(n, len(header)) for n in columns[len(FIRST_COLUMNS) :]))
        changes = [(c["id"], position.get(f"p_{c['id']}", len(header))) for c in sample.changes]
        barcode, qc = position["barcode"], position["qc"]
        for line in file:
            fields = line.rstrip("\n").split("\t")
            if len(fields) == len(header) and fields[qc] not in STRANGERS:
                fields.append("NA")
                carried = ";".join(name for name, index in changes if _is_sure(fields[index]))
                yield "\t".join((fields[barcode], who, carried or "NA", *copied(fields))) + "\n"


def write_cells(samples: Sequence[CohortSample], path: Path) -> list[str]:
    """Returns the finished samples that gave no cells."""
    columns, lacking = cell_columns(samples), []
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\t".join(columns) + "\n")
        for sample in samples:
            start = file.tell()
            file.writelines(cell_rows(sample, columns))
            if sample.results and file.tell() == start:
                lacking.append(sample.name)
    return lacking


def _is_sure(probability: str) -> bool:
    return probability.replace(".", "", 1).isdecimal() and float(probability) >= ABERRANT_FROM
