"""Reading the cells that the options choose, with what files and columns say of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from partcnv_cli.counts.cell_table import CellTable
from partcnv_cli.counts.libraries import evident_columns
from partcnv_cli.counts.source import CountSource
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.options import NO_LIBRARIES, CallOptions


@dataclass(frozen=True)
class ChosenCells:
    """Arrays have an entry for each barcode of `matrix`, and are None where nothing was given."""

    matrix: CountMatrix
    listed: np.ndarray | None  # bool: in a list of cells. The other barcodes' rows are empty
    normal: np.ndarray | None  # bool
    cell_types: np.ndarray | None
    batches: np.ndarray | None
    evident: dict[str, np.ndarray]  # the columns whose names say that they hold libraries
    umap: np.ndarray | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def read_chosen(source: CountSource, options: CallOptions, threads: int) -> ChosenCells:
    """The counts come last, so that a slip in a name is refused at once."""
    table, notes, warnings = CellTable(source, options.metadata, options.cells), [], []
    chosen = np.ones(len(source.barcodes), dtype=bool)
    if options.cells:
        chosen, _ = table.select(options.cells)
        notes.append(f"`cells=` selected {chosen.sum():,} of {len(chosen):,} barcodes.")
    # A list leaves every barcode its row in the results. A column takes one sample out of many,
    # whose results would otherwise each repeat all the others' barcodes.
    is_list = isinstance(options.cells, Path)
    shown = slice(None) if is_list or not options.cells else chosen

    normal = None
    if options.normal:
        normal, absent = table.select(options.normal, some=True)
        notes.append(
            f"`normal=` selected {(normal & chosen).sum():,} of {chosen.sum():,} barcodes."
        )
        warnings += [f"No cell has the value {value!r} of `normal=`." for value in absent]
        normal = normal[shown]
    types = table.labels(options.cell_types, "cell type")[shown] if options.cell_types else None
    batches, evident = None, {}
    if not options.batch:
        evident = {name: table.column(name)[shown] for name in evident_columns(table.columns)}
    elif options.batch != NO_LIBRARIES:
        batches = table.labels(options.batch, "batch")[shown]
    if (umap := table.umap()) is not None:
        umap = umap[shown]
    del table

    matrix = (source.stream or source.read)(chosen, threads)
    if is_list:
        matrix = matrix.among(source.barcodes, chosen)
    listed = chosen if is_list else None
    return ChosenCells(
        matrix, listed, normal, types, batches, evident, umap, tuple(notes), tuple(warnings)
    )
