"""Small tables and lists as spreadsheets save them, and text that is safe to put in one."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import as_text, open_bytes
from partcnv_cli.io.workbook import WORKBOOK_MAGIC, read_sheets

# A million barcodes with a dozen columns each would fit.
MAX_CHARACTERS = 250_000_000
# Enough of the start of a file to tell its separator.
SAMPLE_CHARACTERS = 50_000
SEPARATORS = "\t;,|"
SEPARATORS_OR_SPACE = SEPARATORS + " "
# What R, pandas and spreadsheets write where there is no value, in lower case.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null"})


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]
    hidden: frozenset[int] = frozenset()  # the positions of a workbook's hidden columns


@dataclass(frozen=True)
class NamedRow:
    line: int
    values: dict[str, str]  # by `column_key` of the heading; "" where the cell is empty
    header: Row


def read_rows(path: Path, *, expected: Callable[[str], bool] = lambda cell: False) -> list[Row]:
    """The rows that hold anything, with their cells trimmed. Titles and headers are among them.

    The cells that are `expected` decide on the separator of a text, and the sheet of a workbook.
    """
    with open_bytes(path) as file:
        if file.peek(4).startswith(WORKBOOK_MAGIC):
            rows = _workbook_rows(path, file.read(), expected)
        else:
            with as_text(path, file) as stream:
                rows = _text_rows(path, stream.read(MAX_CHARACTERS + 1), expected)
    if not rows:
        raise InputError(f"{path} is empty. Check that it was saved in full.")
    return rows


def separator_of(
    text: str, fits: Callable[[list[str]], object], among: str = SEPARATORS_OR_SPACE
) -> str:
    """The separator that gives most rows whose cells fit, or else that divides most rows."""

    def merit(separator: str) -> tuple[int, int]:
        rows = _split(text[:SAMPLE_CHARACTERS], separator)
        found = sum(bool(fits(row.cells)) for row in rows)
        # Spaces divide the words of a label as readily as the columns that R writes.
        return found, -1 if separator == " " else sum(len(row.cells) > 1 for row in rows)

    return max(among, key=merit)


def read_table(
    path: Path,
    required: Sequence[str],
    *,
    is_remark: Callable[[Row, Row], bool] = lambda row, header: row.cells[0].startswith("#"),
) -> list[NamedRow]:
    """The records under the first row that names every required column, in any case or order."""
    wanted = {column_key(name) for name in required}
    rows = read_rows(path, expected=lambda cell: column_key(cell) in wanted)
    header = max(rows[:100], key=lambda row: len(wanted.intersection(map(column_key, row.cells))))
    keys = [column_key(cell) for cell in header.cells]
    if missing := [name for name in required if column_key(name) not in keys]:
        raise InputError(
            f"{path} has no column {', '.join(missing)}. "
            f"Its header must name {', '.join(required)}."
        )
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}. Rename or remove one.")
    records = []
    for row in rows[rows.index(header) + 1 :]:
        if row.cells == header.cells or is_remark(row, header):
            continue
        if any(row.cells[len(keys) :]):
            raise too_many_cells(path, row)
        cells = row.cells + [""] * (len(keys) - len(row.cells))
        values = {key: cell for key, cell in zip(keys, cells, strict=False) if key}
        records.append(NamedRow(row.line, values, header))
    return records


def too_many_cells(path: Path, row: Row) -> InputError:
    return InputError(
        f"{path}, line {row.line}: more cells than the header has. "
        "Put quotation marks around a value that holds the separator, or use tabs."
    )


def column_key(heading: str) -> str:
    """`Cell types`, `cell-types` and `CELL.TYPES` are all `cell_types`."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def safe_text(text: str) -> str:
    """`text` for one cell of a TSV file: on one line, and never taken for a formula."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text).strip()
    return f"'{text}" if text.startswith(("=", "+", "-", "@", '"')) else text


def _text_rows(path: Path, text: str, expected: Callable[[str], bool]) -> list[Row]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} is over {MAX_CHARACTERS:,} characters. Give a list or a table.")
    try:
        rows = _split(text, separator_of(text, lambda cells: any(map(expected, cells))))
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotation marks.") from None
    for row in rows:
        # A heading may be wrapped, but a quotation mark left open swallows whole rows.
        wrapped = (cell for cell in row.cells if "\n" in cell)
        if any(cell.count("\n") > 2 or re.search(r"\n.*[\t;,]", cell) for cell in wrapped):
            raise InputError(f"{path}, line {row.line}: a quotation mark is left open. Close it.")
    return rows


def _workbook_rows(path: Path, content: bytes, expected: Callable[[str], bool]) -> list[Row]:
    sheets = read_sheets(path, content)
    filled = [_filled(enumerate(sheet.rows, 1), sheet.hidden) for sheet in sheets]
    rows = _meant_sheet(path, filled, expected)
    if rows and (cells := sheets[filled.index(rows)].uncalculated):
        raise InputError(
            f"{path}, cell {cells[0]}: its formula has no stored value. Open the workbook in a "
            "spreadsheet program, recalculate and save it, or put values in place of the formulas."
        )
    return rows


def _meant_sheet(path: Path, sheets: list[list[Row]], expected: Callable[[str], bool]) -> list[Row]:
    """A header has several expected cells in one row, and a list has one in each of many."""

    def survey(rows: list[Row]) -> tuple[int, set[str], list[Row]]:
        found = [set(filter(expected, row.cells)) for row in rows]
        return max(map(len, found)), set().union(*found), rows

    surveys = sorted(map(survey, filter(None, sheets)), key=lambda s: (-s[0], -len(s[1])))
    (widest, names, best), *others = surveys or [(0, set(), [])]
    for width, own, rows in others:
        # Another sample's list shares a few barcodes by chance.
        if width == widest > 1 or (own != names and len(own) > max(2, len(rows) / 2)):
            raise InputError(f"{path} has several sheets that could be meant. Hide all but one.")
    return best


def _split(text: str, separator: str) -> list[Row]:
    # Not through StringIO, which would take four bytes for each character.
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    # `zip` takes the number of each row's first line before it takes the row.
    return _filled(zip(iter(lambda: reader.line_num + 1, 0), reader, strict=False))


def _filled(
    lines: Iterable[tuple[int, list[str]]], hidden: frozenset[int] = frozenset()
) -> list[Row]:
    rows = (Row(line, [cell.strip() for cell in cells], hidden) for line, cells in lines)
    return [row for row in rows if "".join(row.cells).strip(SEPARATORS)]
