"""Lists and tables that go with a matrix: which cells to use, and each one's type or batch."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np

from partcnv_cli.counts.features import NUMBER
from partcnv_cli.counts.find import MATRIX
from partcnv_cli.counts.source import Columns
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import Row, column_key, read_rows
from partcnv_cli.io.streams import open_bytes
from partcnv_cli.io.workbook import WORKBOOK_MAGIC

MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null"}
BARCODE_HEADING = re.compile(r"(cell_?)?(barcode|id|name)s?|cells?|index|x|v1|0|obs_names|")
# The headings that mark the wanted column of a wider table, the surest first.
LABEL_HEADINGS = {
    "type": (r"cell_?types?", r"(cell_?)?(annotation|label|lineage|type)s?", r".*cell_?type.*"),
    "batch": (r"batch(es)?(_?id)?", r"(library|sample|donor)(_?id)?|orig_ident"),
}
# A side table may cover cells that were filtered away, or other samples. With less in common than
# this, of the shorter of the two, it is another sample's, and shares barcodes by chance.
MIN_OVERLAP = 0.5
# No table of annotations has this many numbers in a row, and no useful matrix fewer.
MATRIX_COLUMNS = 20
# A column of numbers with more values than this is a measurement, not a set of clusters.
MAX_NUMBERED_LABELS = 100
AMBIGUOUS = -1
# Unlike a barcode, they have no digit and no run of bases.
WORDS = re.compile(r"(?!.*[ACGTN]{8})\D+", re.IGNORECASE)


@dataclass(frozen=True)
class OwnSample:
    """How a table of several samples names the one that is wanted."""

    column: str
    evident: bool  # The column's name says that it holds samples.
    values: Callable[[set[str]], set[str]]  # the wanted ones, among the column's


class BarcodeIndex:
    """Finds a matrix's barcodes as other tools respell them, where only one can be meant."""

    def __init__(self, barcodes: np.ndarray) -> None:
        self.barcodes = barcodes
        self.exact = {barcode: row for row, barcode in enumerate(barcodes.tolist())}
        self.respelled: dict[str, int] = {}
        self.bare: dict[str, int] = {}

    def knows(self, name: str) -> bool:
        return self.row(name) is not None

    def row(self, name: str) -> int | None:
        if name in self.exact:
            return self.exact[name]
        if not self.respelled:
            for barcode, row in self.exact.items():
                key = _respell(barcode)
                for index, spelling in ((self.respelled, key), (self.bare, _bare(key))):
                    index[spelling] = AMBIGUOUS if spelling in index else row
        key = _respell(name)
        for index in (self.respelled, self.bare):
            if key in index:
                return index[key]
        # Only the first library's suffix can have been dropped: -2 is another cell.
        return self.respelled.get(_bare(key)) if key.endswith("-1") else None


def _respell(barcode: str) -> str:
    """R's make.names turns `-` into `.`, and puts an X before a digit."""
    return re.sub(r"^X(?=\d)", "", barcode).replace(".", "-").upper()


def _bare(barcode: str) -> str:
    return re.sub(r"(?<=[ACGTN]{8})-\d+$", "", barcode)


def is_barcode_list(path: Path) -> bool:
    """Whether a path is a list or table of barcodes, as against a count matrix of any form."""
    if not path.is_file():
        return not path.is_dir()  # A pipe cannot be a matrix, and a missing list is reported.
    if MATRIX.search(path.name) or h5py.is_hdf5(path):
        return False
    with open_bytes(path) as file:
        start = file.read(10_000_000)
    counts = rb'(?:[\t,; |]"?\d+(?:\.0+)?"?){%d}' % MATRIX_COLUMNS
    return start.startswith(WORKBOOK_MAGIC) or not re.search(counts, start)


def read_barcodes(path: Path, barcodes: np.ndarray) -> np.ndarray:
    """(barcodes,) which of them the file lists. A table that sorts them into groups is refused."""
    index = BarcodeIndex(barcodes)
    header, barcode_column, found, strangers = _match(path, index)
    rows = [row for _, row in found]
    between = (_cell(r, barcode_column) for r in strangers if rows[0].line < r.line < rows[-1].line)
    if title := next((name for name in between if _is_title(name, header, barcodes[0])), None):
        raise InputError(f"{path} begins another list at {title[:40]!r}. Keep only the wanted one.")
    for column in _other_columns(barcode_column, rows):
        if any(index.row(_cell(row, column)) not in (None, AMBIGUOUS, c) for c, row in found[:20]):
            raise InputError(
                f"{path} has lists of barcodes side by side. Keep only the wanted one."
            )
        values = Counter(_cell(row, column) for row in rows)
        if not _are_groups(values):
            continue
        # Whether `doublet` or TRUE means the cells to take cannot be told, and neither means all.
        heading = (_cell(header, column) if header else "")[:40] or "COLUMN"
        shown = ", ".join(repr(value[:30]) for value, _ in values.most_common(4))
        raise InputError(
            f"{path} labels its barcodes ({shown}), but every row of a list is taken. Keep only "
            "the wanted rows' barcodes, or give the table as `metadata=` and choose from it with "
            f"{heading}=VALUE."
        )
    listed = np.zeros(len(barcodes), dtype=bool)
    listed[[cell for cell, _ in found]] = True
    return listed


def read_labels(path: Path, barcodes: np.ndarray, kind: str) -> np.ndarray:
    """(barcodes,) each one's label, or None. `kind` is "cell type" or "batch"."""
    header, barcode_column, found, _ = _match(path, BarcodeIndex(barcodes))
    column = _label_column(path, header, barcode_column, [row for _, row in found], kind)
    return _labels(path, barcodes, found, column, kind)


def read_columns(path: Path, barcodes: np.ndarray, sample: OwnSample | None = None) -> Columns:
    """The columns of a table of barcodes, by their headings."""
    header, barcode_column, found, strangers = _match(path, BarcodeIndex(barcodes))
    if header is None:
        raise InputError(f"{path} has no header. Add a first row that names its columns.")
    _check_width(path, header, [row for _, row in found])
    keys = list(map(column_key, header.cells))
    if sample and keys.count(key := column_key(sample.column)) == 1:
        below = [row for row in strangers if row.line > header.line]
        found = _own_rows(found, below, keys.index(key), sample, len(barcodes))

    def read(heading: str) -> np.ndarray:
        if header.cells.count(heading) > 1:
            raise InputError(f"{path} has two columns named {heading}. Rename or remove one.")
        return _labels(path, barcodes, found, header.cells.index(heading), heading)

    headings = (name for n, name in enumerate(header.cells) if name and n != barcode_column)
    return {name: partial(read, name) for name in headings}


def tidy_label(text: str) -> str | None:
    """Labels that look the same are the same, however their accents and spaces were typed."""
    label = " ".join(unicodedata.normalize("NFC", text).split())
    return None if label.casefold() in MISSING else label


def _own_rows(
    found: list[tuple[int, Row]], strangers: list[Row], column: int, sample: OwnSample, cells: int
) -> list[tuple[int, Row]]:
    """Without the rows that a study's other samples have for this one's barcodes, by chance."""
    label = cache(tidy_label)
    labels = [label(_cell(row, column)) for _, row in found]
    absent = [label(_cell(row, column)) for row in strangers]
    wanted = sample.values({each for each in (*labels, *absent) if each})
    own = [pair for pair, each in zip(found, labels, strict=True) if each in wanted]
    own_absent = sum(each in wanted for each in absent)
    others, others_absent = len(found) - len(own), len(absent) - own_absent
    # A column of cell types must not settle whose a barcode is.
    is_sample = sample.evident or others < MIN_OVERLAP * (others + others_absent)
    if not is_sample or len(own) < MIN_OVERLAP * min(len(own) + own_absent, cells):
        return found
    rows_of = Counter(cell for cell, _ in found)
    pairs = zip(found, labels, strict=True)
    return [pair for pair, each in pairs if each in wanted or rows_of[pair[0]] == 1]


def _labels(
    path: Path, barcodes: np.ndarray, found: list[tuple[int, Row]], column: int, kind: str
) -> np.ndarray:
    labels, tidy = np.full(len(barcodes), None, dtype=object), cache(tidy_label)
    for cell, row in found:
        if (label := tidy(_cell(row, column))) is None:
            continue
        if labels[cell] not in (None, label):
            raise InputError(
                f"{path}, line {row.line}: {barcodes[cell]} is both {labels[cell]} and {label}. "
                f"Give each barcode one {kind}."
            )
        labels[cell] = label
    return labels


def _are_groups(values: Counter[str]) -> bool:
    """Whether a column sorts the rows, unlike a constant, a measurement or a second name."""
    if all(map(NUMBER.fullmatch, values)):
        return 1 < len(values) <= min(MAX_NUMBERED_LABELS, max(2, values.total() // 2))
    return 1 < len(values) <= max(20, values.total() // 2)


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _is_title(name: str, header: Row | None, barcode: str) -> bool:
    """Whether a name among the barcodes is a word, and more than a joined file's header again."""
    plain = BARCODE_HEADING.fullmatch(column_key(name)) or (header and name in header.cells)
    return bool(
        WORDS.fullmatch(name) and tidy_label(name) and not (plain or WORDS.fullmatch(barcode))
    )


def _match(
    path: Path, index: BarcodeIndex
) -> tuple[Row | None, int, list[tuple[int, Row]], list[Row]]:
    """The file's header, its column of barcodes, each row that names one, and the other rows."""
    barcodes = index.barcodes
    rows = read_rows(path, expected=index.knows)
    if len(rows) == 1 and len(set(filter(index.knows, rows[0].cells))) > 1:
        rows = [Row(rows[0].line, [cell]) for cell in rows[0].cells]
    some = rows[:: max(1, len(rows) // 500)]
    column = max(
        range(max(len(row.cells) for row in some)),
        key=lambda n: len({name for row in some if index.knows(name := _cell(row, n))}),
    )
    names = [_cell(row, column) for row in rows]
    cells = [index.exact.get(name) for name in names]
    # One spelling holds for the whole file: beside exact matches, a near one is another cell.
    if 2 * sum(cell is not None for cell in cells) < len(cells):
        loose = list(map(index.row, names))
        if _distinct(loose) > _distinct(cells):
            cells = loose
    if AMBIGUOUS in cells:
        at = cells.index(AMBIGUOUS)
        raise InputError(
            f"{path}, line {rows[at].line}: {names[at]} could be several barcodes of the matrix. "
            "Write barcodes in full, with their suffix."
        )
    found = [(cell, row) for cell, row in zip(cells, rows, strict=True) if cell is not None]
    header = _header(rows, column, [row for _, row in found[:500]]) if found else None
    listed = {name for name, row in zip(names, rows, strict=True) if _is_entry(row, name, header)}
    if not found or _distinct(cells) < MIN_OVERLAP * min(len(listed), len(barcodes)):
        strangers = (n for n, c in zip(names[::-1], cells[::-1], strict=True) if c is None and n)
        raise InputError(
            f"only {_distinct(cells):,} barcodes of {path} are in the matrix: it has "
            f"{next(strangers, '')[:60]!r}, and the matrix {barcodes[0]!r}. "
            "Give this sample's barcodes, as the matrix spells them."
        )
    unknown = [row for cell, row in zip(cells, rows, strict=True) if cell is None]
    return header, column, found, unknown


def _distinct(cells: Iterable[int | None]) -> int:
    return len(set(cells) - {None})


def _is_entry(row: Row, name: str, header: Row | None) -> bool:
    return bool(name) and (header is None or row.line > header.line)


def _header(rows: list[Row], column: int, entries: list[Row]) -> Row | None:
    """The row of headings above the first known barcode, lined up with the rows below it."""
    first, width = entries[0], min(len(row.cells) for row in entries)
    above = [row for row in rows[:20] if row.line < first.line]
    # R leaves out the heading of the row names.
    short = width - 1 if any(row.cells[width - 1] for row in entries) else None
    lined_up = [Row(row.line, [""] * (len(row.cells) == short) + row.cells) for row in above]
    full = [row for row in lined_up if sum(map(bool, row.cells)) >= max(1, _filled(first) - 1)]
    named = [row for row in full if BARCODE_HEADING.fullmatch(column_key(_cell(row, column)))]
    return named[-1] if named else full[0] if full else None


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _other_columns(barcode_column: int, rows: list[Row]) -> list[int]:
    """Those that are not empty, the barcodes over again, or the row numbers that come first."""
    names = [_cell(row, barcode_column) for row in rows]

    def says_more(column: int) -> bool:
        values = [_cell(row, column) for row in rows]
        numbered = column < barcode_column and all(map(str.isdigit, values))
        return (
            any(values) and not (numbered and len(set(values)) == len(values)) and values != names
        )

    return list(filter(says_more, range(max(len(row.cells) for row in rows))))


def _check_width(path: Path, header: Row, rows: list[Row]) -> None:
    if long := next((row for row in rows if any(row.cells[len(header.cells) :])), None):
        raise InputError(
            f"{path}, line {long.line}: more cells than the header has. "
            "Put quotation marks around a label that holds the separator, or use tabs."
        )


def _label_column(
    path: Path, header: Row | None, barcode_column: int, rows: list[Row], kind: str
) -> int:
    if not (columns := _other_columns(barcode_column, rows)):
        raise InputError(f"{path} has barcodes alone. Add a column with each one's {kind}.")
    if header:
        _check_width(path, header, rows)
    batch = "batch" in kind
    headings = [column_key(cell) for cell in header.cells] if header else []
    for pattern in LABEL_HEADINGS["batch" if batch else "type"]:
        named = [n for n, heading in enumerate(headings) if re.fullmatch(pattern, heading)]
        if len(named := [n for n in named if n != barcode_column]) == 1:
            if named[0] not in columns:
                raise InputError(f"the column {headings[named[0]]} of {path} is empty. Fill it in.")
            return named[0]
        if named:
            break
    if len(columns) == 1:
        return columns[0]
    raise InputError(
        f"{path} has {len(columns)} columns beside the barcodes. Head the one with the {kind} "
        f"'{'batch' if batch else 'cell_type'}', or give the table as `metadata=` and name it."
    )
