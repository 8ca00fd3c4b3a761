"""Dense tables of counts, as R, pandas, featureCounts and GEO's submitters write them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NoReturn, TextIO

import numpy as np
from scipy import sparse

from partcnv_cli.counts.checks import NotCountsError, as_counts, check_size
from partcnv_cli.counts.features import NUMBER, Features, assemble, listed_features, naming_columns
from partcnv_cli.counts.source import CountSource
from partcnv_cli.data.blocks import BLOCK_ENTRIES
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import SEPARATORS_OR_SPACE, column_key, separator_of
from partcnv_cli.io.streams import open_text

NumberedLine = tuple[int, str]

# A million barcodes of 100 characters.
MAX_LINE_CHARACTERS = 100_000_000
# The header is sought among this many lines.
OPENING_LINES = 40
# Annotations are sought among this many columns at either end.
END_COLUMNS = 20
# Columns that describe a gene with a number, and would pass for a cell.
ANNOTATION = re.compile(
    r"(gene_?|exon_?|transcript_?|effective_?)?(length|start|end|width)|chr(om(osome)?)?|strand"
    r"|entrez\w*|gene_?id"
)
TOTAL = re.compile(r"(grand_)?(total|sum)s?")
# A header with these holds genes, so the rows are cells.
GENE = re.compile(r"ENS[A-Z]*G\d{11}.*|(ACTB|B2M|GAPDH|MALAT1|EEF1A1)(\s*|__chr.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    names: list[str]  # of the columns that hold counts
    headings: list[str]  # of the columns that come before them

    @property
    def labels(self) -> int:
        return len(self.headings)


def open_dense(path: Path) -> CountSource:
    """Which side holds the barcodes shows only at the end, so the whole table is read here."""
    with open_text(path) as file:
        lines = _lines(path, file)
        opening = list(islice(lines, OPENING_LINES))
        layout = _layout(path, opening)
        body = chain((line for line in opening if line[0] > layout.header_line), lines)
        labels, counts = _read_body(path, body, layout)
    names = np.array(layout.names, dtype=object)
    described = [np.array(column, dtype=object) for column in zip(*labels, strict=True)]
    rows, columns = (
        np.array([not TOTAL.fullmatch(column_key(name)) for name in side])
        for side in (naming_columns(described)[0], names)
    )
    if not (rows.all() and columns.all()):
        counts, names = counts[rows][:, columns], names[columns]
    features = listed_features(layout.headings, [column[rows] for column in described])
    row_names = chain(features.ids, features.symbols)
    if any(map(GENE.fullmatch, names)) and not any(map(GENE.fullmatch, row_names)):
        barcodes, features = features.ids, Features(names, names)
    else:
        barcodes, counts = names, counts.T.tocsr()

    def read(chosen: np.ndarray, threads: int) -> CountMatrix:
        return assemble(path, counts[chosen], barcodes[chosen], features, threads)

    return CountSource(path, barcodes, read)


def _lines(path: Path, file: TextIO) -> Iterator[NumberedLine]:
    """The lines that hold anything, with their numbers."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), start=1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                "Give the counts as HDF5 or MTX."
            )
        if line.strip(SEPARATORS_OR_SPACE + '"\n'):
            yield number, line.rstrip("\n")


def _cells(line: str, separator: str) -> list[str]:
    """The trimmed cells of a line, up to the last that holds anything."""
    line = line.rstrip(separator + " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # One vast cell: this is not the separator.
        return [line]
    return [cell.strip() for cell in cells]


def _numbers_at_end(cells: list[str]) -> int:
    return next((n for n, c in enumerate(reversed(cells)) if not NUMBER.fullmatch(c)), len(cells))


def _layout(path: Path, opening: list[NumberedLine]) -> Layout:
    not_a_matrix = InputError(
        f"{path} is not a count matrix. Give Cell Ranger's HDF5 file or folder, an .h5ad file, or "
        "a table with a header of barcodes and a row of counts for each gene."
    )
    if len(opening) < 2:
        raise not_a_matrix

    # The ends of the lines hold counts, however many annotations come before them.
    ends = "\n".join(line.rstrip(SEPARATORS_OR_SPACE)[-2_000:] for _, line in opening[-5:])
    separator = separator_of(ends, lambda cells: len(cells) > 1 and NUMBER.fullmatch(cells[-1]))
    rows = [(number, _cells(line, separator)) for number, line in opening]
    width = sorted(len(cells) for _, cells in rows[-5:])[len(rows[-5:]) // 2]
    # Titles and comments are narrow. R leaves out the heading of the row names.
    wide = [(n, c) for n, c in rows if 2 * len(c) > width and not re.match(r"#+ |!", c[0])]
    if len(wide) < 2:
        raise not_a_matrix
    (header_line, header), body = wide[0], [cells for _, cells in wide[1:]]
    width = len(body[0])
    if len(header) not in (width, width - 1):
        raise _ragged(path, wide[1][0], width, len(header))
    headings = [""] * (width - len(header)) + header
    if _numbers_at_end(header) >= width - 1 and len(set(header)) < len(header):
        raise InputError(f"{path} has no header. Add a first row with the cells' barcodes.")

    # A column of labels holds text in most rows. One stray word is an error, reported later.
    whole = [cells for cells in body if len(cells) == width]
    described = [
        n
        for n in sorted({*range(width)[:END_COLUMNS], *range(width)[-END_COLUMNS:]})
        if n == 0
        or ANNOTATION.fullmatch(column_key(headings[n]))
        or 2 * sum(not NUMBER.fullmatch(cells[n]) for cells in whole) > len(whole)
    ]
    labels = sum(n == place for place, n in enumerate(described))
    if labels == width:
        raise not_a_matrix
    if labels < len(described):
        column = described[labels]
        raise InputError(
            f"{path}: column {column + 1} ({headings[column][:40]!r}) does not hold counts. Put "
            "gene names and annotations before the first cell, and write 0 for a missing count."
        )
    check_size(path, barcodes=width - labels)
    return Layout(separator, header_line, headings[labels:], headings[:labels])


def _read_body(
    path: Path, body: Iterator[NumberedLine], layout: Layout
) -> tuple[list[list[str]], sparse.csr_array]:
    """The labels of each row, and the counts as the file has them, (rows, columns)."""
    mark = re.escape(layout.separator)
    leading = re.compile(
        rf'(?: *"(?:[^"]|"")*" *{mark}|[^{mark}]*{mark}){{{layout.labels}}}'
        if layout.separator != " "
        else rf' *(?:"[^"]*" +|[^ ]+ +){{{layout.labels}}}'
    )
    labels, blocks, entries = [], [], 0
    while lines := list(islice(body, max(1, BLOCK_ENTRIES // len(layout.names)))):
        lines = [line for line in lines if not line[1].startswith(("#", "!"))]
        values = []
        for _, line in lines:
            if not (found := leading.match(line)):
                _explain(path, lines, layout)
            cells = _cells(found[0], layout.separator)
            labels.append(cells + [""] * (layout.labels - len(cells)))
            values.append(line[found.end() :].rstrip(layout.separator + " "))
        if not values:
            continue
        try:
            if not all(values):
                raise ValueError
            separator = layout.separator.strip(" ") or None
            block = np.loadtxt(values, delimiter=separator, quotechar='"', comments=None, ndmin=2)
            block = as_counts(block, path).reshape(len(lines), len(layout.names))
        except (ValueError, InputError):
            _explain(path, lines, layout)
        blocks.append(sparse.csr_array(block))
        entries += blocks[-1].nnz
        check_size(path, features=len(labels), entries=entries)
    if not blocks:
        raise InputError(f"{path} has a header and no counts. Check that it was saved in full.")
    return labels, sparse.vstack(blocks, format="csr")


def _explain(path: Path, lines: list[NumberedLine], layout: Layout) -> NoReturn:
    """Find what is wrong with some lines that did not parse, slowly."""
    width = layout.labels + len(layout.names)
    for number, line in lines:
        cells = _cells(line, layout.separator)
        if len(cells) != width:
            raise _ragged(path, number, len(cells), width)
        place = f"{path}, line {number}"
        for cell in cells[layout.labels :]:
            if re.fullmatch(r"[1-9]\d{0,2}([, '\xa0\u202f]\d{3})+", cell):
                raise InputError(
                    f"{place}: {cell!r} has a thousands separator or a decimal comma. "
                    "Save the raw counts as plain whole numbers."
                )
            if re.fullmatch(r"-?\d+,\d+", cell):
                raise NotCountsError(place, cell)
            try:
                value = float(cell)
            except ValueError:
                raise InputError(
                    f"{place}: {cell[:40]!r} is not a count. Write 0 where a gene was not seen, "
                    "and keep annotations out of the matrix."
                ) from None
            if not (cell.isdigit() and len(cell) < 10):
                as_counts(np.array([value]), place)
    raise InputError(f"{path}, from line {lines[0][0]}: not all are counts. Give plain numbers.")


def _ragged(path: Path, line: int, cells: int, expected: int) -> InputError:
    return InputError(
        f"{path}, line {line}: {cells:,} columns where the header has {expected:,}. "
        "The sizes disagree or the file is truncated; save or download it again."
    )
