"""One sample's contrast from end to end: load, group the cells, test genes and sets, write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from partcnv_cli.contrast import output
from partcnv_cli.contrast.calls import read_calls
from partcnv_cli.contrast.contrast_options import ContrastOptions
from partcnv_cli.contrast.differential import compare
from partcnv_cli.contrast.enrichment import read_gene_sets
from partcnv_cli.contrast.grouped import GroupedCells, comparisons, group_cells
from partcnv_cli.contrast.reference import read_reference
from partcnv_cli.counts.read import checksum
from partcnv_cli.data.blocks import in_threads
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.errors import InputError, with_flags
from partcnv_cli.io.spreadsheet import safe_text
from partcnv_cli.results.contrast_names import CELLS
from partcnv_cli.results.result_folders import open_results
from partcnv_cli.results.tables import write_table

CONFOUNDED = {
    "donor": "The comparisons with `reference=` are confounded with the donor: a gene may differ "
    "because the cells are of other people, or were prepared in another way.",
    "cell_type": "No cell type has enough of both clone and normal cells, so they were compared "
    "across types. Most of the genes mark those types, and are no effect of the clone.",
}


def run_contrast(
    options: ContrastOptions,
    out: Path,
    *,
    force: bool = False,
    threads: int = 1,
    step: Progress = silent,
) -> dict[str, Any]:
    """Write the files, and return what `contrast.json` says of the results."""
    with output.contrast_folder(out, options, force=force) as staging, threadpool_limits(1):
        calls, reference = read_calls(open_results(options.calls)), None
        if options.reference:
            step("Reading the reference")
            reference = read_reference(options, calls.summary["parameters"]["layer"], threads)
        step("Reading and grouping the cells")
        cells = group_cells(calls, options, reference, checksum, threads)
        if reference and reference.holds(calls.barcodes, cells.counts):
            raise InputError("`reference=` holds the sample's own cells. Give healthy people's.")
        step("Testing the genes")
        return contrast_sample(cells, options, staging, threads)


def contrast_sample(
    cells: GroupedCells, options: ContrastOptions, folder: Path, threads: int
) -> dict[str, Any]:
    sets = read_gene_sets(options.gene_sets, cells.features) if options.gene_sets else None
    every = comparisons(cells, options)
    pairs = [pair for pair in every if pair.smaller >= options.min_cells]
    tables = in_threads(lambda pair: compare(*cells.counts_of(pair)), pairs, threads)
    tests = [(pair.describe(), table) for pair, table in zip(pairs, tables, strict=True)]
    compared = output.write_tests(tests, cells.features, sets, output.SAMPLE_COLUMNS, folder)
    write_table(_cell_table(cells), folder / CELLS)
    reason = f"Each group needs {options.min_cells:,} cells with a confident call."
    skipped = [p.describe() | {"reason": reason} for p in every if p.smaller < options.min_cells]
    lack = f"{options.min_cells:,} confident cells in each group"
    content = {
        "input": {key: cells.calls.summary["input"][key] for key in ("name", "sha256")},
        "markers": cells.markers,
        **describe(compared, skipped, lack, _warnings(cells), options),
    }
    output.write_summary(options, content, folder)
    return content


def describe(
    compared: Sequence[dict[str, Any]],
    skipped: Sequence[dict[str, Any]],
    lack: str,
    warnings: Sequence[str],
    options: ContrastOptions,
) -> dict[str, Any]:
    """What was compared, and in one line what was not, for lack of what, and the way forward."""
    advice = None
    if skipped:
        ways = [
            "add healthy samples with `reference=`" * (not options.reference),
            "give broader `cell_types=`" * bool(options.cell_types),
            "lower `min_cells=`" * (options.min_cells > 10),
        ]
        how_many = f"{len(skipped):,} of" if compared else "all"
        advice = (
            f"Skipped {how_many} {len(compared) + len(skipped):,} comparisons, for lack of {lack}. "
            f"For more, {', or '.join(filter(None, ways)) or 'add cells'}."
        )
    elif not compared:
        advice = "Nothing was compared: no cell is confidently in a clone of the kind asked for."
    confounders = dict.fromkeys(pair["confounded_with"] for pair in compared)
    warnings = [*warnings, *(CONFOUNDED[name] for name in confounders if name)]
    return {
        "comparisons": compared,
        "skipped": skipped,
        "advice": advice and with_flags(advice),
        "warnings": list(map(with_flags, warnings)),
    }


def _cell_table(cells: GroupedCells) -> dict[str, np.ndarray]:
    labels = {"cell_type": cells.types, "clone": cells.calls.group}
    if cells.healthy:
        labels["healthy_state"] = cells.healthy.states
    return {"barcode": cells.calls.barcodes} | {
        name: np.array([safe_text(label) if label else None for label in values], dtype=object)
        for name, values in labels.items()
    }


def _warnings(cells: GroupedCells) -> list[str]:
    warnings = cells.calls.warnings
    if unlabelled := pd.isna(cells.types[cells.calls.group != ""]).sum():
        warnings.append(f"{unlabelled:,} confident cells have no cell type, and were left out.")
    return warnings
