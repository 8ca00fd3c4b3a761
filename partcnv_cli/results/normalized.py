"""The files of `partcnv normalize`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from zlib_ng import gzip_ng

from partcnv_cli import __version__
from partcnv_cli.counts.sc2p.curve import MIN_GENES_FOR_CURVE
from partcnv_cli.counts.sc2p.phases import ACTIVE_POSTERIOR, Sc2pFit
from partcnv_cli.data.blocks import BLOCK_ENTRIES, in_threads, slices
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.io.folder import SUMMARY
from partcnv_cli.io.spreadsheet import safe_text
from partcnv_cli.results import SCHEMA_VERSION
from partcnv_cli.results.text import write_json

MATRICES = ("active.tsv.gz", "offsets.tsv.gz", "normalized.tsv.gz")
# The matrices are written to three decimals.
STEPS_PER_UNIT = 1_000


def write_normalized(
    folder: Path,
    matrix: CountMatrix,
    fit: Sc2pFit,
    provenance: dict[str, Any],
    *,
    reads: bool,
    threads: int,
) -> dict[str, Any]:
    """Write every file, and return the summary."""
    symbols = [safe_text(symbol) for symbol in matrix.symbols]
    cells = _cell_table(matrix, fit)
    genes = pd.DataFrame(
        {
            "gene": symbols,
            "gene_id": [safe_text(name) for name in matrix.gene_ids],
            "mean": fit.phases.expression.mean,
            "sd": fit.phases.expression.spread,
            "active_cells": fit.active_cells,
        }
    )
    for name, table in (("cells.tsv", cells), ("genes.tsv", genes)):
        table.to_csv(folder / name, sep="\t", index=False, float_format="%.6g")
    _write_matrices(folder, matrix, fit, symbols, threads)
    summary = {
        "schema_version": SCHEMA_VERSION,
        "command": "normalize",
        "version": __version__,
        **provenance,
        "cells": len(cells),
        "genes": len(genes),
        "median_active_genes": float(np.median(fit.active_genes)),
        "genes_never_active": int((fit.active_cells == 0).sum()),
        "warnings": _warnings(cells, reads),
    }
    write_json(summary, folder / SUMMARY)
    return summary


def _cell_table(matrix: CountMatrix, fit: Sc2pFit) -> pd.DataFrame:
    background, active = fit.phases.background, fit.active_genes
    bias = np.select([active >= MIN_GENES_FOR_CURVE, active > 0], ["curve", "constant"], "none")
    columns = {
        "barcode": matrix.barcodes,
        "p0": background.zero_inflation,
        "lambda": background.rate,
        "L": fit.phases.library,
        "active_genes": active,
        "background": np.where(background.fitted, "fitted", "borrowed"),
        "bias": bias,
    }
    return pd.DataFrame(columns)


def _warnings(cells: pd.DataFrame, reads: bool) -> list[str]:
    few = f"have under {MIN_GENES_FOR_CURVE} active genes, and get one factor in place of a curve"
    borrowed = cells["background"] == "borrowed"
    findings = {
        "have too few small counts to fit a background, and borrow its rate": borrowed,
        few: cells["bias"] == "constant",
        "have no active gene, and are left as they are": cells["bias"] == "none",
    }
    warnings = [] if reads else ["The counts look like UMIs, and SC2P is not meant for them."]
    return warnings + [
        f"{found.sum():,} of {len(cells):,} cells {finding}. See cells.tsv."
        for finding, found in findings.items()
        if found.any()
    ]


def _write_matrices(
    folder: Path, matrix: CountMatrix, fit: Sc2pFit, symbols: list[str], threads: int
) -> None:
    by_gene = matrix.counts.tocsc()
    header = "\t".join(["gene", *matrix.barcodes]) + "\n"
    height = max(1, BLOCK_ENTRIES // 4 // len(matrix.barcodes))

    def texts(genes: slice) -> list[bytes]:
        blocks = _matrices(by_gene[:, genes].toarray(), fit, genes)
        return [_lines(symbols[genes], block.T) for block in blocks]

    with ExitStack() as stack:
        # Without a time stamp, the same input gives the same bytes.
        files = [
            stack.enter_context(gzip_ng.GzipNGFile(folder / name, "wb", compresslevel=2, mtime=0))
            for name in MATRICES
        ]
        for file in files:
            file.write(header.encode())
        for parts in in_threads(texts, slices(len(symbols), height), threads):
            for file, part in zip(files, parts, strict=True):
                file.write(part)


def _matrices(counts: np.ndarray, fit: Sc2pFit, genes: slice) -> tuple[np.ndarray, ...]:
    """One (cells, genes) block of each of MATRICES."""
    posterior = fit.posterior(counts, slice(None), genes)
    active = (posterior > ACTIVE_POSTERIOR) & (counts > 0)
    # Rounding must not carry an entry across the cut.
    above = np.maximum(posterior, ACTIVE_POSTERIOR + 1 / STEPS_PER_UNIT)
    posterior = np.where(active, above, np.minimum(posterior, ACTIVE_POSTERIOR))
    offsets = np.where(active, fit.offsets(slice(None), genes), 0).astype(float)
    return posterior, offsets, counts / np.exp2(offsets)


def _lines(names: Sequence[str], values: np.ndarray) -> bytes:
    """Rows of a table. Spelling each distinct value once is several times faster than `to_csv`."""
    codes, distinct = pd.factorize(np.rint(values * STEPS_PER_UNIT).astype(np.int64).ravel())
    words = np.array([b"\t%.13g" % value for value in (distinct / STEPS_PER_UNIT).tolist()])
    # NumPy pads the words to one length with zero bytes.
    padded = words.take(codes.reshape(values.shape))
    rows = zip(names, padded, strict=True)
    return b"".join(
        name.encode() + row.tobytes().translate(None, b"\0") + b"\n" for name, row in rows
    )
