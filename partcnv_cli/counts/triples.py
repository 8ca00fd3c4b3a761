"""The body of a Matrix Market file: lines of row, column and value, parsed a block at a time.

In one piece, scipy's 16 bytes an entry would dwarf the matrix.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from partcnv_cli.counts.checks import as_counts
from partcnv_cli.data.blocks import in_threads
from partcnv_cli.io.streams import damaged

# Each block goes to scipy as a small file of its own.
BLOCK_BYTES = 1 << 21


@dataclass(frozen=True)
class Triples:
    rows: np.ndarray  # int32, from 0
    columns: np.ndarray
    counts: np.ndarray  # as narrow as they allow


def read_triples(
    path: Path, file: io.BufferedReader, shape: tuple[int, int], threads: int
) -> Iterator[Triples]:
    from scipy.io import mmread

    def parse(text: bytes) -> Triples:
        field, entries = _survey(path, text)
        top = f"%%MatrixMarket matrix coordinate {field} general\n{shape[0]} {shape[1]} {entries}\n"
        try:
            block = mmread(io.BytesIO(b"".join((top.encode(), text, b"\n"))))
        except (ValueError, OverflowError) as error:
            detail = re.sub(r"^Line \d+: ", "", str(error)).rstrip(".")
            if "out of bounds" in detail:
                detail = f"it lies outside the {shape[0]:,} by {shape[1]:,}"
            raise damaged(path, f"an entry cannot be read: {detail}") from None
        return Triples(block.row, block.col, as_counts(block.data, path))

    texts = iter(lambda: file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES), b"")
    # scipy takes every core of the node, and can be limited only once its parser has been loaded.
    mmread(io.BytesIO(b"%%MatrixMarket matrix coordinate integer general\n1 1 0\n"))
    with threadpool_limits(1, user_api="scipy"):
        yield from in_threads(parse, texts, threads)


def _survey(path: Path, text: bytes) -> tuple[str, int]:
    """The kind of numbers in some lines, and how many entries they are.

    scipy skips whatever follows an entry's third number, and where a header says `integer` it reads
    1.5 and 1e+05 as 1. So both are judged from the text.
    """
    marks = text.translate(None, b"0123456789 \t\r\n")
    if marks.translate(None, b".eE+-"):
        raise damaged(path, "an entry is not a number")
    blank = np.frombuffer(text, dtype=np.uint8) <= ord(" ")
    entries, spare = divmod(int(np.count_nonzero(blank[:-1] > blank[1:])) + (not blank[0]), 3)
    if spare:
        raise damaged(path, "an entry is not three numbers")
    return "real" if marks else "integer", entries
