"""Tables as TSV text, and `cells.tsv` and `cell_types.tsv`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from partcnv_cli.analysis import DECIMALS, Analysis, is_sure
from partcnv_cli.counts.prepare import Prepared
from partcnv_cli.data.shares import share_with_interval
from partcnv_cli.io.spreadsheet import safe_text

Table = Mapping[str, np.ndarray]
PLACE = ("chromosome", "start", "end")  # the columns of a `Region`

# Rows that are made into text at a time. A raw matrix has millions of barcodes.
WRITTEN_ROWS = 100_000


def from_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    return {name: np.array([row[n] for row in rows]) for n, name in enumerate(columns)}


def cell_table(barcodes: np.ndarray, prepared: Prepared, analysis: Analysis) -> Table:
    table, (repeats, firsts) = {"barcode": barcodes, "qc": prepared.qc}, prepared.repeats
    for name, values in analysis.cells.items():
        table[name] = np.full(len(barcodes), None if values.dtype == object else np.nan)
        table[name][analysis.sample.rows] = values
        table[name][repeats] = table[name][firsts]
    return table


def cell_type_table(cell_types: np.ndarray, analysis: Analysis) -> Table:
    """Each clone's share of each type, as a mean of probabilities, so that doubt is kept."""
    named = np.array(["unlabelled" if label is None else label for label in cell_types], dtype=str)
    names, member, sizes = np.unique(named, return_inverse=True, return_counts=True)
    groups = np.split(np.argsort(member, kind="stable"), np.cumsum(sizes)[:-1])
    labels, rows = shown_labels(analysis), []
    sure = {label: is_sure(label, p, analysis.cells["call"]) for label, p in labels.items()}
    for name, cells in zip(names, groups, strict=True):
        for label, probability in labels.items():
            share, interval = share_with_interval(probability[cells])
            confident = sure[label][cells].sum()
            rows.append((safe_text(name), len(cells), label, share, *interval, confident))
    shares = "fraction", "fraction_low", "fraction_high"
    return from_rows(("cell_type", "cells", "clone", *shares, "confident_cells"), rows)


def shown_labels(analysis: Analysis) -> dict[str, np.ndarray]:
    """The labels' probabilities, NaN for a clone that the cells do not show: it has no share."""
    unknown = np.full(len(analysis.sample), np.nan)
    return analysis.labels | {
        each.clone.id: unknown
        for each in analysis.fit.clones
        if each.verdict in ("not_detected", "inconclusive")
    }


def write_table(table: Table, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(table_text(table))


def table_text(table: Table, *, significant: bool = False) -> Iterator[str]:
    """The TSV file, in pieces. Numbers have four decimals, or else six `significant` digits."""
    yield "\t".join(table) + "\n"
    for first in range(0, len(next(iter(table.values()))), WRITTEN_ROWS):
        part = slice(first, first + WRITTEN_ROWS)
        columns = (_as_text(values[part], significant) for values in table.values())
        yield "\n".join(map("\t".join, zip(*columns, strict=True))) + "\n"


def _as_text(values: np.ndarray, significant: bool) -> list[str]:
    if values.dtype.kind != "f":
        return ["NA" if v is None or v != v else str(v) for v in values.tolist()]
    if significant:
        return [f"{value:.6g}" if value == value else "NA" for value in values.tolist()]
    # Probabilities take few values at four decimals, and each is formatted once.
    distinct, which = np.unique(values.astype(float).round(DECIMALS), return_inverse=True)
    texts = [f"{v + 0:.{DECIMALS}f}" if v == v else "NA" for v in distinct.tolist()]
    return np.array(texts, dtype=object)[which].tolist()
