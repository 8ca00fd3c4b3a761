"""Numbat's table of allele counts, with a row for each SNP that a cell covers.

Its phase, GT, is not read. It comes from a population, and a clone phases itself far better.
"""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
from scipy import sparse

from partcnv_cli.counts.alleles.pileup import (
    SITE_COLUMNS,
    Pileup,
    check_limits,
    pileup_of,
    read_table,
)
from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import damaged, open_bytes

COLUMNS = {"cell": "category", **SITE_COLUMNS, "AD": "int64", "DP": "int64"}
MAX_LINE = 10_000
# A row takes about 100 bytes while it is read, and 10,000 cells give a few million.
MAX_ROWS = 200_000_000


def read_numbat(path: Path) -> Pileup:
    with open_bytes(path) as file:
        top = file.readline(MAX_LINE).decode("utf-8-sig", "replace")
        separator = max("\t,; ", key=top.count)
        headings = _cells(top, separator)
        if missing := [name for name in COLUMNS if name not in headings]:
            raise InputError(
                f"{path} has no column {missing[0]}. As `alleles=`, give cellsnp-lite's folder, or "
                f"Numbat's allele counts as text, with the columns {', '.join(COLUMNS)}."
            )
        # R leaves out the heading of the row names.
        first = _cells(file.readline(MAX_LINE).decode(errors="replace"), separator)
        headings = [""] * (len(first) == len(headings) + 1) + headings
        # Unlike gzip, plain text shows that it was cut only by its last row.
        if not isinstance(file, gzip.GzipFile):
            file.seek(max(0, file.seek(0, io.SEEK_END) - MAX_LINE))
            last = file.read().decode(errors="replace").rpartition("\n")[2]
            if last.strip() and len(_cells(last, separator)) < len(headings):
                raise damaged(path, "its last row is incomplete")
    with open_bytes(path) as file:
        layout = {"sep": separator, "names": headings, "skiprows": 1, "usecols": list(COLUMNS)}
        rows = read_table(path, file, dtype=COLUMNS, na_filter=False, nrows=MAX_ROWS + 1, **layout)
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows. Give cellsnp-lite's folder instead.")
    if (rows[["AD", "DP"]] < 0).any(axis=None):
        raise damaged(path, "a count is negative")

    rows["site"] = rows.groupby(list(SITE_COLUMNS), observed=True, sort=False).ngroup()
    # A SNP in two genes may have a row for each, of the same molecules.
    rows = rows.drop_duplicates(["site", "cell", "AD", "DP"])
    sites = rows.drop_duplicates("site")[list(SITE_COLUMNS)].reset_index(drop=True)
    check_limits(path, sites=len(sites))
    barcodes = np.array(rows["cell"].cat.categories, dtype=object)
    places, shape = (rows["site"], rows["cell"].cat.codes), (len(sites), len(barcodes))
    alt, depth = (sparse.csr_array((rows[name], places), shape=shape) for name in ("AD", "DP"))
    if depth.nnz < len(rows):
        raise InputError(
            f"{path} gives a cell two different counts at one SNP, as if several samples were "
            "joined. Give one sample's table, or put each library's name before its barcodes."
        )
    return pileup_of(path, sites, barcodes, alt, depth)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader(line.splitlines()[:1], delimiter=separator), [])
