"""Matrix Market files with their lists of features and barcodes."""

import csv
import gzip
import io
import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product, zip_longest
from pathlib import Path

import numpy as np
from scipy import sparse

from partcnv_cli.counts.checks import as_counts, check_size, sizes_disagree
from partcnv_cli.counts.features import assemble, listed_features, naming_columns
from partcnv_cli.counts.source import CountSource
from partcnv_cli.counts.triples import read_triples
from partcnv_cli.data.blocks import store
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key, separator_of
from partcnv_cli.io.streams import damaged, open_bytes, open_text

MAX_HEADER_LINE = 1_000_000
MAX_GZIP_RATIO = 1_032  # the most that the deflate format can shrink anything
BANNER = re.compile(rb"%%MatrixMarket\s+matrix\s+coordinate\s+(\S+)\s+general", re.IGNORECASE)
# What R, pandas and Parse Biosciences put above a list. R may use the expression that made it.
HEADING = re.compile(
    r"x|v1|0|index|(cell_?)?(barcode|id|name)s?|cells?|(gene|feature|ensembl)s?(_?\w+)?|symbols?"
    r"|bc_wells|(row|col)names_\w+|"
)
# A line that R's write.table has divided with spaces, after a row number, an ID or a row name.
SPACED = re.compile(r'.*"|(\d+|ENS\S+) |(\S+) \2( |$)')
# A multiome run's features have six, and Parse Biosciences' cells about fifteen.
MAX_LIST_COLUMNS = 50


@dataclass(frozen=True)
class Header:
    rows: int
    columns: int
    entries: int


@dataclass(frozen=True)
class Listing:
    headings: list[str]
    columns: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.columns[0])


def open_mtx(path: Path, features_path: Path, barcodes_path: Path) -> CountSource:
    header = mtx_header(path)
    sizes = (header.rows, header.columns)
    for genes, cells in product(_readings(features_path), _readings(barcodes_path)):
        # kallisto, alevin-fry, Parse Biosciences and exports from AnnData have the cells in rows.
        if (listed := (len(genes), len(cells))) in (sizes, sizes[::-1]):
            break
    else:
        raise sizes_disagree(
            path,
            f"it is {header.rows:,} by {header.columns:,}, but {features_path.name} lists "
            f"{listed[0]:,} features and {barcodes_path.name} {listed[1]:,} barcodes",
        )
    check_size(path, features=listed[0], barcodes=listed[1])
    barcodes = naming_columns(cells.columns)[0] if len(cells.columns) > 1 else cells.columns[0]

    def read(chosen: np.ndarray, threads: int) -> CountMatrix:
        with open_bytes(path) as file:
            _read_header(path, file)
            counts = _read_entries(path, file, header, listed != sizes, chosen, threads)
        features = listed_features(genes.headings, genes.columns)
        return assemble(path, counts, barcodes[chosen], features, threads)

    named = zip(cells.headings, cells.columns, strict=False)
    columns = {name: partial(np.asarray, column) for name, column in named if name}
    return CountSource(path, barcodes, read, columns)


def open_sum(parts: list[CountSource]) -> CountSource:
    """Matrices of the same cells and genes, which each hold a part of the counts."""

    def read(chosen: np.ndarray, threads: int) -> CountMatrix:
        first = parts[0].read(chosen, threads)
        total = first.counts.astype(np.uint32)
        for part in parts[1:]:
            total += part.read(chosen, threads).counts
        total.data = as_counts(total.data, parts[0].name)
        return replace(first, counts=total)

    return replace(parts[0], read=read)


def mtx_header(path: Path) -> Header:
    with open_bytes(path) as file:
        return _read_header(path, file)


def read_mtx(path: Path, threads: int) -> sparse.csr_array:
    """The whole matrix, with its rows and columns as the file has them."""
    with open_bytes(path) as file:
        header = _read_header(path, file)
        return _read_entries(path, file, header, True, np.ones(header.rows, bool), threads)


def _read_header(path: Path, file: io.BufferedReader) -> Header:
    banner = BANNER.search(file.readline(MAX_HEADER_LINE))
    if not banner or banner[1].lower() in (b"pattern", b"complex"):
        raise InputError(
            f"{path} does not begin with '%%MatrixMarket matrix coordinate integer general' (or "
            "'real'). If it is not corrupt, save the counts again as a sparse matrix."
        )
    while (line := file.readline(MAX_HEADER_LINE)).startswith(b"%") or line.isspace():
        pass
    if not re.fullmatch(rb"\s*(\d{1,30}\s+){3}", line):
        raise damaged(path, "its header has no sizes")
    header = Header(*map(int, line.split()))
    sizes = (header.rows, header.columns)
    check_size(path, barcodes=max(sizes), features=min(sizes), entries=header.entries)
    packed = isinstance(file, gzip.GzipFile)
    if header.entries * len("1 1 1") > path.stat().st_size * (MAX_GZIP_RATIO if packed else 1):
        raise damaged(path, f"it is too short for the {header.entries:,} entries it claims")
    return header


def _readings(path: Path) -> list[Listing]:
    """A list, and again without its first row if that may be a header."""
    with open_text(path) as file:
        text = file.read().rstrip("\n")
    # A vertical bar is part of many names.
    separator = separator_of(text, lambda cells: not SPACED.match(cells[0]), among="\t;, ")
    lines = text.split("\n")
    if separator not in text and '"' not in text:
        rows, columns = [lines[:1], lines[:1]], [tuple(lines)]
    else:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise damaged(path, error) from None
        columns = list(islice(zip_longest(*rows, fillvalue=""), MAX_LIST_COLUMNS)) or [("",)]
    whole = [np.fromiter(map(str.strip, column), object, len(column)) for column in columns]
    # R leaves out the heading of the row names.
    short = len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1
    if short or HEADING.fullmatch(column_key(whole[0][0])):
        headed = Listing([""] * short + rows[0], [column[1:] for column in whole])
        return [Listing([], whole), headed]
    return [Listing([], whole)]


def _read_entries(
    path: Path,
    file: io.BufferedReader,
    header: Header,
    cells_in_rows: bool,
    chosen: np.ndarray,
    threads: int,
) -> sparse.csr_array:
    shape = (int(chosen.sum()), header.columns if cells_in_rows else header.rows)
    row_of = None if chosen.all() else np.cumsum(chosen, dtype=np.int32) - 1
    # The pages that the chosen cells leave empty take no memory.
    genes, counts = np.empty(header.entries, np.int32), np.empty(header.entries, np.uint8)
    # While the entries come cell by cell, as they usually do, counting them is enough.
    per_cell, cells = np.zeros(shape[0], np.int32), None
    seen = held = last_cell = 0
    for block in read_triples(path, file, (header.rows, header.columns), threads):
        if (seen := seen + len(block.counts)) > header.entries:
            raise sizes_disagree(path, f"it has more than the {header.entries:,} entries it claims")
        cell, gene = (block.rows, block.columns) if cells_in_rows else (block.columns, block.rows)
        values = block.counts
        if row_of is not None:
            kept = chosen[cell]
            cell, gene, values = row_of[cell[kept]], gene[kept], values[kept]
        part = slice(held, held := held + len(values))
        genes[part], counts = gene, store(counts, part, values)
        if cells is None and ((cell[:1] < last_cell).any() or (cell[1:] < cell[:-1]).any()):
            cells = np.empty(header.entries, np.int32)
            cells[: part.start] = np.repeat(np.arange(shape[0], dtype=np.int32), per_cell)
        if cells is not None:
            cells[part] = cell
        elif len(cell):
            last_cell = cell[-1]
            span = np.arange(cell[0], last_cell + 2, dtype=cell.dtype)
            per_cell[span[:-1]] += np.diff(np.searchsorted(cell, span))
    if seen < header.entries:
        raise damaged(path, f"it has {seen:,} of the {header.entries:,} entries it claims")
    genes, counts = genes[:held], counts[:held]
    if cells is not None:
        # Wide, because the conversion adds up repeated entries.
        return sparse.csr_array((counts.astype(np.uint32), (cells[:held], genes)), shape=shape)
    indptr = np.concatenate([[0], per_cell.cumsum()], dtype=np.int32)
    return sparse.csr_array((counts, genes, indptr), shape=shape)
