"""The cells of an .xlsx workbook, as the text that they show."""

import io
import re
import warnings
import zipfile
from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from partcnv_cli.errors import InputError

# An .xlsx file is a zip archive. The second is how .xls files and encrypted workbooks begin.
WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
# About two million cells, for which openpyxl takes a gigabyte.
MAX_UNPACKED_BYTES = 100_000_000
MAX_AREA = 2_000_000
# XlsxWriter stores 0 for every formula, and marks the workbook as still to be calculated.
UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')


@dataclass(frozen=True)
class Worksheet:
    rows: list[list[str]]  # from the first on
    hidden: frozenset[int]  # columns, from 0
    uncalculated: list[str]  # the cells, such as C2, whose formula has no stored value


def read_sheets(path: Path, content: bytes) -> list[Worksheet]:
    """Those that are not hidden."""
    if find_spec("openpyxl") is None:
        raise InputError(
            f"{path} is a workbook, which needs openpyxl. Install the `xlsx` extra, run "
            "`pip install openpyxl`, or save the sheet as CSV UTF-8."
        )
    from openpyxl.reader.excel import ExcelReader

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise _too_large(path, f"{MAX_UNPACKED_BYTES:,} bytes when unpacked")
            with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists
                reader = ExcelReader(io.BytesIO(content), data_only=True, keep_links=False)
                reader.read()
                parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            shown = [sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
            if sum(sheet.max_row * sheet.max_column for sheet in shown) > MAX_AREA:
                raise _too_large(path, f"{MAX_AREA:,} cells, counting those that are formatted")
            stale = bool(UNCALCULATED.search(archive.read(reader.parser.workbook_part_name)))
            return [
                _worksheet(sheet, _uncalculated(archive.read(parts[sheet.title]), stale))
                for sheet in shown
            ]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl share no base class
        raise InputError(
            f"{path} is damaged, or not an .xlsx workbook ({str(error)[:80]!r}). "
            "Save it as .xlsx without a password, or as CSV UTF-8."
        ) from None


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is over the limit of {limit}. Save the sheet as CSV UTF-8.")


def _uncalculated(xml: bytes, stale: bool) -> list[str]:
    """openpyxl gives None for these, as it does for a formula whose value is empty text."""
    found = []
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            for cell in row.iterfind("{*}c[{*}f]"):
                value = cell.findtext("{*}v")
                empty = value is None or (not value and cell.get("t") != "str")
                if empty or (stale and value == "0"):
                    found.append(cell.attrib["r"])
            row.clear()
    return found


def _worksheet(sheet: Any, uncalculated: list[str]) -> Worksheet:
    for name in uncalculated:
        sheet[name] = "="  # so that a sheet of formulas alone is not empty
    rows = [list(map(_text, row)) for row in sheet.iter_rows(values_only=True)]
    # A patient or a karyotype that is merged over several rows holds for each of them.
    for span in sheet.merged_cells.ranges:
        if span.min_col == span.max_col <= sheet.max_column:
            for row in rows[span.min_row : span.max_row]:
                row[span.min_col - 1] = rows[span.min_row - 1][span.min_col - 1]
    # Cells that are only formatted would make every row wider than its values.
    width = max((n for row in rows for n, text in enumerate(row, start=1) if text), default=0)
    spans = (each for each in sheet.column_dimensions.values() if each.hidden)
    hidden = frozenset(n for each in spans for n in range(each.min - 1, min(each.max, width)))
    return Worksheet([row[:width] for row in rows], hidden, uncalculated)


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
