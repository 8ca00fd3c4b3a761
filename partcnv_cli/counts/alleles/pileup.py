"""Allele counts as a file has them, before sites and cells are chosen."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.counts.checks import sizes_disagree
from partcnv_cli.data.blocks import in_threads, row_blocks, view
from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import damaged

SITE_COLUMNS = {"CHROM": "category", "POS": "int64", "REF": "category", "ALT": "category"}
# The 1000 Genomes have 37 million SNPs above a frequency of 0.05%, and RNA covers a few of them.
MAX_SITES = 20_000_000
# Some ten times what 100,000 cells give.
MAX_ENTRIES = 1_000_000_000
MAX_DEPTH = 2**31 - 1


@dataclass(frozen=True)
class Pileup:
    sites: pd.DataFrame  # SITE_COLUMNS, with POS from 1
    barcodes: np.ndarray
    # (sites, barcodes) of `base` * AD + DP. As one number, the two need one index and one sorting.
    counts: sparse.csr_array
    base: int


def pileup_of(
    path: Path,
    sites: pd.DataFrame,
    barcodes: np.ndarray,
    alt: sparse.csr_array,
    depth: sparse.csr_array,
    threads: int = 1,
) -> Pileup:
    base = int(depth.data.max(initial=0)) + 1
    if base > MAX_DEPTH:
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


def check_limits(path: Path, *, sites: int = 0, entries: int = 0) -> None:
    for size, limit, what in ((sites, MAX_SITES, "sites"), (entries, MAX_ENTRIES, "allele counts")):
        if size > limit:
            raise InputError(
                f"{path} has over {limit:,} {what}, which is the limit. "
                "Count the alleles of one sample's cells, at common SNPs only."
            )


def read_table(path: Path, file: IO[Any], **options: Any) -> pd.DataFrame:
    try:
        return pd.read_csv(file, **options)
    except (ValueError, OverflowError) as error:
        raise damaged(path, "a row lacks a column, or has text in place of a number") from error
