"""Allele counts as cellsnp-lite or Numbat wrote them, before sites and cells are chosen."""

import csv
import gzip
import io
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.counts.checks import sizes_disagree
from partcnv_cli.counts.mtx import mtx_header, read_mtx
from partcnv_cli.data.blocks import in_threads, row_blocks, view
from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import NO_MEMORY, damaged, open_bytes, open_text

SITE_COLUMNS = {"CHROM": "category", "POS": "int64", "REF": "category", "ALT": "category"}
VCF_HEADINGS = ("CHROM", "POS", "ID", "REF", "ALT")
NUMBAT_COLUMNS = {"cell": "category", **SITE_COLUMNS, "AD": "int64", "DP": "int64"}
# The 1000 Genomes have 37 million SNPs above a frequency of 0.05%, and RNA covers a few of them.
MAX_SITES = 20_000_000
# Some ten times what 100,000 cells give.
MAX_NONZERO = 1_000_000_000
MAX_DP = 2**31 - 1
MAX_LINE = 10_000
# A row of Numbat's takes about 100 bytes to read, and 10,000 cells give a few million.
MAX_RECORDS = 200_000_000


@dataclass(frozen=True)
class Pileup:
    sites: pd.DataFrame  # SITE_COLUMNS, with POS from 1
    barcodes: np.ndarray
    # (sites, barcodes) of `base` * AD + DP. As one number, the two need one index and one sorting.
    counts: sparse.csr_array
    base: int


def read_cellsnp(files: list[Path], threads: int) -> Pileup:
    """A matrix each for DP and AD, a VCF of their sites, and a list of their barcodes."""
    depth, alt, vcf, samples = files
    headers = {path: mtx_header(path) for path in (depth, alt)}
    expected = headers[depth].shape[0]
    for path, header in headers.items():
        _check_limits(path, sites=header.shape[0], entries=header.entries)
    with open_text(vcf) as file:
        layout = {"sep": "\t", "names": VCF_HEADINGS, "usecols": range(len(VCF_HEADINGS))}
        types = SITE_COLUMNS | {"ID": object}
        sites = _read_table(vcf, file, dtype=types, comment="#", nrows=expected + 1, **layout)
    with open_text(samples) as file:
        barcodes = np.array([name for line in file if (name := line.strip())], dtype=object)
    for path, header in headers.items():
        for size, listed, source, what in (
            (header.shape[0], len(sites), vcf, "sites"),
            (header.shape[1], len(barcodes), samples, "barcodes"),
        ):
            if size != listed:
                others = "more" if listed > size else f"only {listed:,}"
                detail = f"{path.name} has {size:,} {what}, and {source.name} {others}"
                raise damaged(path.parent, detail)
    alts, depths = (read_mtx(path, threads, np.ones(expected, dtype=bool)) for path in (alt, depth))
    return _pileup_of(depth.parent, sites.drop(columns="ID"), barcodes, alts, depths, threads)


def read_numbat(path: Path) -> Pileup:
    """A row for each SNP that a cell covers.

    Its phase, GT, is not read. It comes from a population, and a clone phases itself far better.
    """
    with open_bytes(path) as file:
        top = file.readline(MAX_LINE).decode("utf-8-sig", "replace")
        separator = max("\t,; ", key=top.count)
        headings = _cells(top, separator)
        if missing := [name for name in NUMBAT_COLUMNS if name not in headings]:
            raise InputError(
                f"{path} has no column {missing[0]}. As `alleles=`, give cellsnp-lite's folder, or "
                f"Numbat's allele counts as text, with the columns {', '.join(NUMBAT_COLUMNS)}."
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
        layout = {"sep": separator, "names": headings, "skiprows": 1, "na_filter": False}
        wanted = {"usecols": list(NUMBAT_COLUMNS), "dtype": NUMBAT_COLUMNS}
        rows = _read_table(path, file, nrows=MAX_RECORDS + 1, **layout, **wanted)
    if len(rows) > MAX_RECORDS:
        raise InputError(
            f"{path} has over {MAX_RECORDS:,} rows. Give cellsnp-lite's folder instead."
        )
    if (rows[["AD", "DP"]] < 0).any(axis=None):
        raise damaged(path, "a count is negative")

    rows["site"] = rows.groupby(list(SITE_COLUMNS), observed=True, sort=False).ngroup()
    # A SNP in two genes may have a row for each, of the same molecules.
    rows = rows.drop_duplicates(["site", "cell", "AD", "DP"])
    sites = rows.drop_duplicates("site")[list(SITE_COLUMNS)].reset_index(drop=True)
    _check_limits(path, sites=len(sites))
    barcodes = np.array(rows["cell"].cat.categories, dtype=object)
    places, shape = (rows["site"], rows["cell"].cat.codes), (len(sites), len(barcodes))
    alt, depth = (sparse.csr_array((rows[name], places), shape=shape) for name in ("AD", "DP"))
    if depth.nnz < len(rows):
        raise InputError(
            f"{path} gives a cell two different counts at one SNP, as if several samples were "
            "joined. Give one sample's table, or put each library's name before its barcodes."
        )
    return _pileup_of(path, sites, barcodes, alt, depth)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader(line.splitlines()[:1], delimiter=separator), [])


def _pileup_of(
    path: Path,
    sites: pd.DataFrame,
    barcodes: np.ndarray,
    alt: sparse.csr_array,
    depth: sparse.csr_array,
    threads: int = 1,
) -> Pileup:
    base = int(depth.data.max(initial=0)) + 1
    if base > MAX_DP:
        raise damaged(path, f"a cell has {base - 1:,} molecules at one site")
    too_many = sizes_disagree(path, "AD, the count of ALT, is above DP, that of REF and ALT")
    if alt.data.max(initial=0) >= base:
        raise too_many
    wide = np.min_scalar_type(base * base)

    def packed(rows: slice) -> sparse.csr_array:
        high, low = view(alt, rows), view(depth, rows)
        high.data, low.data = high.data.astype(wide) * wide.type(base), low.data.astype(wide)
        block = high + low
        if (block.data // base * wide.type(base + 1) > block.data).any():
            raise too_many
        return block

    blocks = [*in_threads(packed, row_blocks(depth), threads)] or [depth]
    return Pileup(sites, barcodes, sparse.vstack(blocks, format="csr"), base)


def _check_limits(path: Path, *, sites: int = 0, entries: int = 0) -> None:
    for size, limit, what in ((sites, MAX_SITES, "sites"), (entries, MAX_NONZERO, "allele counts")):
        if size > limit:
            raise InputError(
                f"{path} has over {limit:,} {what}, which is the limit. "
                "Count the alleles of one sample's cells, at common SNPs only."
            )


def _read_table(path: Path, file: IO[Any], **options: Any) -> pd.DataFrame:
    try:
        return pd.read_csv(file, **options)
    except (ValueError, OverflowError) as error:
        if NO_MEMORY.search(str(error)):
            raise MemoryError from error
        raise damaged(path, "a row lacks a column, or has text in place of a number") from error
