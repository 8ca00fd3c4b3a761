"""Lists and tables that go with a matrix: which cells to use, and each one's type or batch."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from pathlib import Path

import h5py
import numpy as np

from partcnv_cli.counts.features import NUMBER
from partcnv_cli.counts.find import MATRIX
from partcnv_cli.counts.source import LazyColumns
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import NO_VALUE, Row, column_key, read_rows, too_many_cells
from partcnv_cli.io.streams import open_bytes
from partcnv_cli.io.workbook import WORKBOOK_MAGIC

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
WORDY = re.compile(r"(?!.*[ACGTN]{8})\D+", re.IGNORECASE)


class OtherBarcodesError(InputError):
    """A file's barcodes are not the matrix's."""


@dataclass(frozen=True)
class OwnSample:
    """How a table of several samples names the one that is wanted."""

    column: str
    evident: bool  # The column's name says that it holds samples.
    values: Callable[[set[str]], set[str]]  # the wanted ones, among the column's


class BarcodeIndex:
    """Finds a matrix's barcodes as other tools respell them, where only one can be meant."""

    def __init__(self, barcodes: np.ndarray) -> None:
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


class SideTable:
    """A file's rows, matched with the barcodes of a matrix."""

    def __init__(self, path: Path, barcodes: np.ndarray) -> None:
        self.path, self.barcodes, self.index = path, barcodes, BarcodeIndex(barcodes)
        knows = self.index.knows
        rows = read_rows(path, expected=knows)
        if len(rows) == 1 and len(set(filter(knows, rows[0].cells))) > 1:
            rows = [Row(rows[0].line, [cell]) for cell in rows[0].cells]
        some = rows[:: max(1, len(rows) // 500)]
        self.barcode_column = max(
            range(max(len(row.cells) for row in some)),
            key=lambda column: len(set(filter(knows, _column(some, column)))),
        )
        names = _column(rows, self.barcode_column)
        cells = self._cells_named(names, rows)
        # The rows that name a barcode of the matrix, the number of each one's, and the other rows.
        self.rows = [row for cell, row in zip(cells, rows, strict=True) if cell is not None]
        self.cells = [cell for cell in cells if cell is not None]
        self.strangers = [row for cell, row in zip(cells, rows, strict=True) if cell is None]
        self.header = _header(rows, self.barcode_column, self.rows[:500]) if self.rows else None
        listed = set(_column(self.below_header(rows), self.barcode_column)) - {""}
        if (shared := len(set(self.cells))) < max(1, MIN_OVERLAP * min(len(listed), len(barcodes))):
            unknown = ["", *filter(None, _column(self.strangers, self.barcode_column))]
            raise OtherBarcodesError(
                f"only {shared:,} barcodes of {path} are in the matrix: it has "
                f"{unknown[-1][:60]!r}, and the matrix {str(barcodes[0])!r}. "
                "Give this sample's barcodes, as the matrix spells them."
            )

    def _cells_named(self, names: list[str], rows: list[Row]) -> list[int | None]:
        cells = list(map(self.index.exact.get, names))
        # One spelling holds for the whole file: beside exact matches, a near one is another cell.
        if 2 * cells.count(None) > len(cells):
            loose = list(map(self.index.row, names))
            cells = max(cells, loose, key=lambda each: len(set(each) - {None}))
        if AMBIGUOUS in cells:
            at = cells.index(AMBIGUOUS)
            raise InputError(
                f"{self.path}, line {rows[at].line}: {names[at]!r} could be several barcodes of "
                "the matrix. Write barcodes in full, with their suffix."
            )
        return cells

    def below_header(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if self.header is None or row.line > self.header.line]

    def headings(self) -> list[str]:
        """Those of the header, provided that no row goes beyond them."""
        if self.header is None:
            return []
        if long := next((r for r in self.rows if any(r.cells[len(self.header.cells) :])), None):
            raise too_many_cells(self.path, long)
        return self.header.cells

    def other_columns(self) -> list[int]:
        """Those that are not empty, the barcodes over again, or the row numbers that come first."""
        names = _column(self.rows, self.barcode_column)

        def says_more(column: int) -> bool:
            values = _column(self.rows, column)
            numbered = column < self.barcode_column and all(map(str.isdigit, values))
            row_numbers = numbered and len(set(values)) == len(values)
            return any(values) and not row_numbers and values != names

        return list(filter(says_more, range(max(len(row.cells) for row in self.rows))))

    def labels(self, column: int, kind: str) -> np.ndarray:
        """(barcodes,) each one's label in a column, or None."""
        labels = np.full(len(self.barcodes), None, dtype=object)
        given = map(cache(tidy_label), _column(self.rows, column))
        for cell, row, label in zip(self.cells, self.rows, given, strict=True):
            if label and labels[cell] not in (None, label):
                raise InputError(
                    f"{self.path}, line {row.line}: {self.barcodes[cell]!r} is both "
                    f"{labels[cell]!r} and {label!r}. Give each barcode one {kind}."
                )
            labels[cell] = label or labels[cell]
        return labels

    def drop_other_samples(self, column: int, sample: OwnSample) -> None:
        """Those rows, that is, which they have for this sample's barcodes by chance."""
        found, absent = (
            list(map(cache(tidy_label), _column(rows, column)))
            for rows in (self.rows, self.below_header(self.strangers))
        )
        wanted = sample.values({label for label in (*found, *absent) if label})
        own, own_absent = (sum(map(wanted.__contains__, labels)) for labels in (found, absent))
        others, others_absent = len(found) - own, len(absent) - own_absent
        # A column of cell types must not settle whose a barcode is.
        is_sample = sample.evident or others < MIN_OVERLAP * (others + others_absent)
        if is_sample and own >= MIN_OVERLAP * min(own + own_absent, len(self.barcodes)):
            rows_of, pairs = Counter(self.cells), zip(self.cells, found, strict=True)
            kept = [label in wanted or rows_of[cell] == 1 for cell, label in pairs]
            self.cells, self.rows = [*compress(self.cells, kept)], [*compress(self.rows, kept)]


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
    table = SideTable(path, barcodes)
    header, rows = table.header, table.rows
    between = [row for row in table.strangers if rows[0].line < row.line < rows[-1].line]
    names = _column(between, table.barcode_column)
    if title := next((name for name in names if _is_title(name, header, barcodes[0])), None):
        raise InputError(f"{path} begins another list at {title[:40]!r}. Keep only the wanted one.")
    for column in table.other_columns():
        beside = zip(map(table.index.row, _column(rows[:20], column)), table.cells, strict=False)
        if any(other not in (None, AMBIGUOUS, cell) for other, cell in beside):
            raise InputError(
                f"{path} has lists of barcodes side by side. Keep only the wanted one."
            )
        values = Counter(_column(rows, column))
        if not _are_groups(values):
            continue
        # Whether `doublet` or TRUE means the cells to take cannot be told, and neither means all.
        heading = (_column([header], column)[0] if header else "")[:40] or "COLUMN"
        shown = ", ".join(repr(value[:30]) for value, _ in values.most_common(4))
        raise InputError(
            f"{path} labels its barcodes ({shown}), but every row of a list is taken. Keep only "
            "the wanted rows' barcodes, or give the table as `metadata=` and choose from it with "
            f"{heading}=VALUE."
        )
    listed = np.zeros(len(barcodes), dtype=bool)
    listed[table.cells] = True
    return listed


def read_labels(path: Path, barcodes: np.ndarray, kind: str) -> np.ndarray:
    """(barcodes,) each one's label, or None. `kind` is "cell type" or "batch"."""
    table = SideTable(path, barcodes)
    if not (columns := table.other_columns()):
        raise InputError(f"{path} has barcodes alone. Add a column with each one's {kind}.")
    batch = "batch" in kind
    headings = list(map(column_key, table.headings()))
    for pattern in LABEL_HEADINGS["batch" if batch else "type"]:
        named = [n for n, heading in enumerate(headings) if re.fullmatch(pattern, heading)]
        if len(named := [n for n in named if n != table.barcode_column]) == 1:
            if named[0] not in columns:
                raise InputError(f"the column {headings[named[0]]} of {path} is empty. Fill it in.")
            return table.labels(named[0], kind)
        if named:
            break
    if len(columns) == 1:
        return table.labels(columns[0], kind)
    raise InputError(
        f"{path} has {len(columns)} columns beside the barcodes. Head the one with the {kind} "
        f"as {'batch' if batch else 'cell_type'}, or give the table as `metadata=` and name it."
    )


def read_columns(path: Path, barcodes: np.ndarray, sample: OwnSample | None = None) -> LazyColumns:
    """The columns of a table of barcodes, by their headings."""
    table = SideTable(path, barcodes)
    if not (headings := table.headings()):
        raise InputError(f"{path} has no header. Add a first row that names its columns.")
    keys = list(map(column_key, headings))
    if sample and keys.count(key := column_key(sample.column)) == 1:
        table.drop_other_samples(keys.index(key), sample)

    def read(heading: str) -> np.ndarray:
        if headings.count(heading) > 1:
            raise InputError(f"{path} has two columns named {heading!r}. Rename or remove one.")
        return table.labels(headings.index(heading), heading)

    named = (name for n, name in enumerate(headings) if name and n != table.barcode_column)
    return {name: partial(read, name) for name in named}


def tidy_label(text: str) -> str | None:
    """Labels that look the same are the same, however their accents and spaces were typed."""
    label = " ".join(unicodedata.normalize("NFC", text).split())
    return None if label.casefold() in NO_VALUE else label


def _are_groups(values: Counter[str]) -> bool:
    """Whether a column sorts the rows, unlike a constant, a measurement or a second name."""
    if all(map(NUMBER.fullmatch, values)):
        return 1 < len(values) <= min(MAX_NUMBERED_LABELS, max(2, values.total() // 2))
    return 1 < len(values) <= max(20, values.total() // 2)


def _column(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for row in rows]


def _is_title(name: str, header: Row | None, barcode: str) -> bool:
    """Whether a name among the barcodes is a word, and more than a joined file's header again."""
    plain = BARCODE_HEADING.fullmatch(column_key(name)) or (header and name in header.cells)
    return bool(
        WORDY.fullmatch(name) and tidy_label(name) and not (plain or WORDY.fullmatch(barcode))
    )


def _header(rows: list[Row], column: int, entries: list[Row]) -> Row | None:
    """The row of headings above the first known barcode, lined up with the rows below it."""
    first, width = entries[0], min(len(row.cells) for row in entries)
    above = [row for row in rows[:20] if row.line < first.line]
    # R leaves out the heading of the row names.
    short = width - 1 if any(row.cells[width - 1] for row in entries) else None
    lined_up = [Row(row.line, [""] * (len(row.cells) == short) + row.cells) for row in above]
    least = max(1, sum(map(bool, first.cells)) - 1)
    full = [row for row in lined_up if sum(map(bool, row.cells)) >= least]
    keys = map(column_key, _column(full, column))
    named = list(compress(full, map(BARCODE_HEADING.fullmatch, keys)))
    return named[-1] if named else full[0] if full else None
