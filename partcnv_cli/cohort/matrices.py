"""The counts that a sample was called from."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.cohort.columns import read_options
from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.cohort.sheet import read_sheet
from partcnv_cli.counts.cell_table import CellTable
from partcnv_cli.counts.read import matrix_checksum, open_counts
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.options import CallOptions, Method
from partcnv_cli.errors import InputError
from partcnv_cli.results.result_folders import StoredResults

SIDE_FILES = ("cell_types", "metadata", "genes")


def sheet_options(sheet: Path, samples: Sequence[CohortSample]) -> list[CallOptions]:
    """Each sample's counts and `SIDE_FILES`."""
    rows, options = {row.sample: row for row in read_sheet(sheet).rows}, []
    for sample in samples:
        if sample.member.sample not in rows:
            raise InputError(f"{sheet} lacks {sample.name}. Give the cohort's own sheet.")
        cells = rows[sample.member.sample].cells
        typed = {name: text for name, text in cells.items() if name in ("counts", *SIDE_FILES)}
        try:
            options.append(read_options(typed, sheet.parent, Method.ADJUSTED))
        except InputError as error:
            raise InputError(f"{sheet}, {sample.name}: {error}") from error
    return options


def called_counts(
    results: StoredResults,
    barcodes: np.ndarray,
    listed: np.ndarray,
    source: CallOptions,
    checksum: Callable[[Path], str],
    threads: int = 1,
) -> tuple[CountMatrix, np.ndarray | None]:
    """The counts and types of the barcodes of cells.tsv, provided that they were called from them.

    The mask `listed` is false for those that a list of cells left out. Of `source`, only the
    counts, the metadata and the cell types are read.
    """
    given, parameters = results.summary["input"], results.summary["parameters"]
    another = InputError(
        f"{source.counts} is not the matrix that the calls in {results.folder} were made from: its "
        f"checksum differs. Give that {given['name']}, or make new calls from this one."
    )
    same_file = checksum(source.counts) == given["sha256"]
    with open_counts(source.counts, parameters["layer"]) as opened:
        table = CellTable(opened, source.metadata, parameters["cells"])
        own = pd.Index(opened.barcodes).isin(barcodes)
        if own.sum() > len(barcodes) and "=" in (parameters["cells"] or ""):
            own &= table.select(parameters["cells"])[0]  # The samples of an object share barcodes.
        if not np.array_equal(opened.barcodes[own], barcodes):
            edited = InputError(
                f"{results.folder / 'cells.tsv'} no longer has the matrix's barcodes in their "
                "order. Run `partcnv call` again."
            )
            raise edited if same_file else another
        types = table.labels(source.cell_types, "cell type")[own] if source.cell_types else None
        own[own] = listed
        matrix = opened.read(own, threads).among(barcodes, listed)
    # Calls on an object in Python have the checksum of its counts, since it had no file.
    if not same_file and matrix_checksum(matrix) != given["sha256"]:
        raise another
    return matrix, types
