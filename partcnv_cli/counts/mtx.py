"""Matrix Market files with their lists of features and barcodes."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy import sparse

from partcnv_cli.counts.checks import as_counts, check_size, sizes_disagree
from partcnv_cli.counts.features import GENE_TYPES, OTHER_TYPES, Features, assemble
from partcnv_cli.counts.matrix import CountMatrix
from partcnv_cli.errors import InputError
from partcnv_cli.files import damaged, open_bytes, open_text
from partcnv_cli.spreadsheet import column_key, read_rows

# Text parsed at a time. In one piece, the parser's 16 bytes an entry would dwarf the matrix.
BLOCK_BYTES = 1 << 24
BANNER = re.compile(rb"%%MatrixMarket\s+matrix\s+coordinate\s+(\S+)\s+general", re.IGNORECASE)
# What R and pandas put above a list.
HEADING = re.compile(
    r"x|v1|0|index|(cell_?)?(barcode|id|name)s?|cells?|(gene|feature|ensembl)s?(_?\w+)?|symbols?"
)


@dataclass(frozen=True)
class Header:
    rows: int
    columns: int
    entries: int


def read_mtx(path: Path, features_path: Path, barcodes_path: Path, threads: int) -> CountMatrix:
    with open_bytes(path) as file:
        header = _read_header(path, file)
        sizes = (header.rows, header.columns)
        feature_columns = _read_list(features_path, sizes)
        barcodes = _barcodes(_read_list(barcodes_path, sizes))
        features = _features(feature_columns)
        shape = (len(barcodes), len(features.ids))
        if shape not in (sizes, sizes[::-1]):
            raise sizes_disagree(
                path,
                f"it is {header.rows:,} by {header.columns:,}, but {features_path.name} lists "
                f"{shape[1]:,} features and {barcodes_path.name} {shape[0]:,} barcodes",
            )
        check_size(path, barcodes=shape[0], features=shape[1])
        # kallisto and exports from AnnData have the cells in rows.
        counts = _read_entries(path, file, header, shape[::-1] != sizes, threads)
    return assemble(path, counts, barcodes, features, threads)


def _read_header(path: Path, file: BinaryIO) -> Header:
    banner = BANNER.search(file.readline(BLOCK_BYTES))
    if not banner or banner[1].lower() in (b"pattern", b"complex"):
        raise InputError(
            f"{path} does not begin with '%%MatrixMarket matrix coordinate integer general' (or "
            "'real'). If it is not corrupt, save the counts again as a sparse matrix."
        )
    while (line := file.readline(BLOCK_BYTES)).startswith(b"%") or line.isspace():
        pass
    if not re.fullmatch(rb"\s*(\d{1,30}\s+){3}", line):
        raise damaged(path, "its header has no sizes")
    header = Header(*map(int, line.split()))
    sizes = (header.rows, header.columns)
    check_size(path, barcodes=max(sizes), features=min(sizes), entries=header.entries)
    return header


def _read_list(path: Path, sizes: tuple[int, int]) -> list[np.ndarray]:
    """The columns of a list of features or barcodes, without any header."""
    with open_text(path) as file:
        lines = file.read().rstrip("\n").split("\n")
    if re.search(r'[,"]', lines[0]) and not re.match(r'[^"]*\t[^"]*$', lines[0]):
        rows = [row.cells for row in read_rows(path)]
    elif "\t" in lines[0] or "\t" in lines[-1]:
        rows = [line.split("\t") for line in lines]
    else:
        headed = len(lines) - 1 in sizes and HEADING.fullmatch(column_key(lines[0]))
        return [np.array([line.strip() for line in lines[1 if headed else 0 :]], dtype=object)]
    if len(rows) - 1 in sizes and any(HEADING.fullmatch(column_key(cell)) for cell in rows[0]):
        del rows[0]
    return [
        np.array([row[n].strip() if n < len(row) else "" for row in rows], dtype=object)
        for n in range(max(map(len, rows[:100]), default=1))
    ]


def _without_row_numbers(columns: list[np.ndarray]) -> list[np.ndarray]:
    numbered = len(columns) > 1 and columns[0][:2].tolist() in (["0", "1"], ["1", "2"])
    return columns[1:] if numbered else columns


def _barcodes(columns: list[np.ndarray]) -> np.ndarray:
    return _without_row_numbers(columns)[0]


def _features(columns: list[np.ndarray]) -> Features:
    """An ID, a symbol or both, then perhaps the feature type and a place in the genome."""
    columns = _without_row_numbers(columns)
    for number, column in enumerate(columns[1:], start=1):
        if {value.casefold() for value in set(column)} & (GENE_TYPES | OTHER_TYPES):
            return Features(columns[0], columns[min(1, number - 1)], types=column)
    if len(columns) == 3 and all(start.isdigit() for start in columns[1]):  # peaks.bed
        return Features(*[columns[0] + ":" + columns[1] + "-" + columns[2]] * 2)
    return Features(columns[0], columns[min(1, len(columns) - 1)])


def _read_entries(
    path: Path, file: BinaryIO, header: Header, cells_in_rows: bool, threads: int
) -> sparse.csr_array:
    cells, genes, counts = [], [], []
    held = 0
    for text in _blocks(file):
        block = _parse(path, text, header, threads)
        cells.append(block.row if cells_in_rows else block.col)
        genes.append(block.col if cells_in_rows else block.row)
        counts.append(as_counts(block.data, path))
        if (held := held + block.nnz) > header.entries:
            raise sizes_disagree(path, f"it has more than the {header.entries:,} entries it claims")
    if held < header.entries:
        raise damaged(path, f"it has {held:,} of the {header.entries:,} entries it claims")
    shape = (header.rows, header.columns) if cells_in_rows else (header.columns, header.rows)
    if not held:
        return sparse.csr_array(shape, dtype=np.uint8)

    cell, gene, count = _joined(cells), _joined(genes), _joined(counts)
    if (cell[1:] < cell[:-1]).any():
        # Wide, because the conversion adds up repeated entries.
        return sparse.csr_array((count.astype(np.uint32), (cell, gene)), shape=shape)
    indptr = np.searchsorted(cell, np.arange(shape[0] + 1, dtype=cell.dtype)).astype(np.int32)
    return sparse.csr_array((count, gene, indptr), shape=shape)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """The parts in one array. The list is emptied, to free them."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    while text := file.read(BLOCK_BYTES):
        yield text + file.readline(BLOCK_BYTES)


def _parse(path: Path, text: bytes, header: Header, threads: int) -> sparse.coo_array:
    """Whole lines of entries, given to scipy as a small file of their own."""
    from scipy.io import mmread

    if b"\0" in text:
        raise damaged(path, "it holds zero bytes")
    # Whatever the banner says: told to expect integers, the parser reads 1.5 and 1e+05 as 1.
    field = "real" if any(mark in text for mark in (b".", b"e", b"E")) else "integer"
    ends = np.flatnonzero(np.frombuffer(text, dtype=np.uint8) == ord("\n"))
    lines = np.count_nonzero(np.diff(ends, prepend=-1, append=len(text)) > len("\r\n"))
    top = f"%%MatrixMarket matrix coordinate {field} general\n"
    top += f"{header.rows} {header.columns} {lines}\n"
    try:
        return mmread(io.BytesIO(b"".join((top.encode(), text, b"\n"))))
    except (ValueError, OverflowError) as error:
        detail = re.sub(r"^Line \d+: ", "", str(error)).rstrip(".")
        raise damaged(path, f"an entry cannot be read: {detail}") from None
