"""cellsnp-lite's folder: a VCF of sites, a list of barcodes, and a matrix each for AD and DP."""

from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.counts.alleles.pileup import (
    SITE_COLUMNS,
    Pileup,
    check_limits,
    pileup_of,
    read_table,
)
from partcnv_cli.counts.checks import sizes_disagree
from partcnv_cli.counts.mtx import mtx_header, read_mtx
from partcnv_cli.io.streams import open_text

VCF_COLUMNS = ("CHROM", "POS", "ID", "REF", "ALT")


def read_cellsnp(files: list[Path], threads: int) -> Pileup:
    depth, alt, vcf, samples = files
    headers = {path: mtx_header(path) for path in (depth, alt)}
    check_limits(depth, sites=headers[depth].rows, entries=headers[depth].entries)
    sites = _read_sites(vcf, headers[depth].rows)
    with open_text(samples) as file:
        barcodes = np.array([name for line in file if (name := line.strip())], dtype=object)
    for path, header in headers.items():
        for size, listed, source, what in (
            (header.rows, len(sites), vcf, "sites"),
            (header.columns, len(barcodes), samples, "barcodes"),
        ):
            if size != listed:
                others = "more" if listed > size else f"only {listed:,}"
                detail = f"{path.name} has {size:,} {what}, and {source.name} {others}"
                raise sizes_disagree(path.parent, detail)
    matrices = read_mtx(alt, threads), read_mtx(depth, threads)
    return pileup_of(depth.parent, sites, barcodes, *matrices, threads)


def _read_sites(path: Path, expected: int) -> pd.DataFrame:
    with open_text(path) as file:
        headings = sum(1 for _ in takewhile(lambda line: line.startswith("#"), file))
    with open_text(path) as file:
        layout = {"names": VCF_COLUMNS, "usecols": range(len(VCF_COLUMNS)), "skiprows": headings}
        types = SITE_COLUMNS | {"ID": object}
        sites = read_table(path, file, sep="\t", dtype=types, nrows=expected + 1, **layout)
    return sites.drop(columns="ID")
