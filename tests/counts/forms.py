"""One small sample, the ways it may be saved, and the command line run in this process."""

import contextlib
import gzip
import io
import sys
from dataclasses import dataclass, replace
from functools import cache
from unittest import mock

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli import cli
from partcnv_cli.counts.locate import HOUSEKEEPING
from partcnv_cli.genome.gene_table import shipped_genes

KARYOTYPE = "45,XX,-7[8]/46,XX[12]"
# Genes of chromosome 7 that were renamed, and the symbols that older references have for them.
OLD_SYMBOLS = {"SEPTIN7": "SEPT7", "H2AZ2": "H2AFV", "ATP5MF": "ATP5J2", "KMT2C": "MLL3"}
GZIPPED = ("matrix.mtx.gz", "features.tsv.gz", "barcodes.tsv.gz")
MOUSE_IDS = [f"mm10___ENSMUSG{number:011d}" for number in range(900)]
PEAKS = [f"chr7:{start}-{start + 500}" for start in range(1_000, 900_000, 1_000)]


@dataclass(frozen=True)
class Counts:
    values: np.ndarray  # (cells, features)
    barcodes: list
    ids: list
    symbols: list
    types: list
    genomes: list

    def take(self, columns):
        lists = ("ids", "symbols", "types", "genomes")
        taken = {name: [getattr(self, name)[n] for n in columns] for name in lists}
        return replace(self, values=self.values[:, columns], **taken)

    def beside(self, ids, kind="Gene Expression", genome="", mean=3.0):
        """With more features after the genes."""
        more = np.random.default_rng(1).poisson(mean, (len(self.barcodes), len(ids)))
        return Counts(
            np.hstack([self.values, more]),
            self.barcodes,
            self.ids + ids,
            self.symbols + ids,
            self.types + [kind] * len(ids),
            self.genomes + [genome] * len(ids),
        )

    def frame(self):
        return pd.DataFrame(self.values.T, index=self.symbols, columns=self.barcodes)


def random_barcodes(number, seed=0):
    letters = np.random.default_rng(seed).choice(list("ACGT"), (number, 16))
    return ["".join(row) + "-1" for row in letters]


@cache
def sample():
    """60 cells, of which 24 lack a chromosome 7, so shallow that any slip moves a probability.

    The first has too few genes, and the second too many mitochondrial counts.
    """
    table, rng = shipped_genes(), np.random.default_rng(0)
    named = [*HOUSEKEEPING, *OLD_SYMBOLS, "ACTB", "HLA-A", "MT-CO1", "MT-ND1"]
    rows = sorted({*range(0, len(table.id), 18), *(table.row_of[name] for name in named)})
    symbols = [table.symbol[row] for row in rows]
    means = np.tile(rng.gamma(1, 0.3, len(rows)), (60, 1))
    means[:, np.isin(symbols, named)] = 3
    means[-24:, table.chromosome[rows] == "chr7"] *= 0.75
    means[0] /= 20
    means[1, symbols.index("MT-CO1")] = 700
    ids = [table.id[row] for row in rows]
    kinds = (["Gene Expression"] * len(rows), ["GRCh38"] * len(rows))
    return Counts(rng.poisson(means), random_barcodes(60), ids, symbols, *kinds)


def prefixed(counts, prefix="GRCh38_"):
    ids, symbols = ([prefix + name for name in names] for names in (counts.ids, counts.symbols))
    return replace(counts, ids=ids, symbols=symbols)


def decoy(counts):
    return replace(counts, values=counts.values[::-1])


def write_group(group, counts, dtype=np.int32, descending=False):
    matrix = sparse.csr_array(counts.values)
    order = np.arange(matrix.nnz)
    if descending:  # as Cell Ranger 3.0 does
        order = np.lexsort((-matrix.indices, matrix.tocoo().row))
    arrays = {
        "data": matrix.data[order].astype(dtype),
        "indices": matrix.indices[order].astype(np.int64),
        "indptr": matrix.indptr.astype(np.int64),
        "shape": np.array(matrix.shape[::-1], dtype=np.int32),
        "barcodes": np.array(counts.barcodes, dtype="S"),
    }
    for name, values in arrays.items():
        chunks = (min(len(values), 8_000),)
        group.create_dataset(name, data=values, chunks=chunks, compression="gzip", shuffle=True)


def write_h5(path, counts, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        write_group(file.create_group("matrix"), counts, **options)
        columns = (counts.ids, counts.symbols, counts.types, counts.genomes)
        for name, values in zip(("id", "name", "feature_type", "genome"), columns, strict=True):
            file[f"matrix/features/{name}"] = np.array(values, dtype="S")
    return path


def write_h5_v2(path, **genomes):
    with h5py.File(path, "w") as file:
        for name, counts in genomes.items():
            write_group(file.create_group(name), counts)
            file[f"{name}/genes"] = np.array(counts.ids, dtype="S")
            file[f"{name}/gene_names"] = np.array(counts.symbols, dtype="S")
    return path


def write_lines(path, lines, end="\n"):
    content = "".join(line + end for line in lines).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return path


def mtx_lines(values, field="integer", by_row=False):
    rows, columns = np.nonzero(values) if by_row else np.nonzero(values.T)[::-1]
    entries = zip(
        (rows + 1).tolist(), (columns + 1).tolist(), values[rows, columns].tolist(), strict=True
    )
    return [
        f"%%MatrixMarket matrix coordinate {field} general",
        "%metadata_json: {}",
        f"{values.shape[0]} {values.shape[1]} {len(rows)}",
        *(f"{row} {column} {value}" for row, column, value in entries),
    ]


def write_mtx(
    folder, counts, columns=None, names=("matrix.mtx", "features.tsv", "barcodes.tsv"), end="\n"
):
    columns = columns or (counts.ids, counts.symbols, counts.types)
    write_lines(folder / names[0], mtx_lines(counts.values.T), end)
    write_lines(folder / names[1], map("\t".join, zip(*columns, strict=True)), end)
    write_lines(folder / names[2], counts.barcodes, end)
    return folder


def as_anndata(counts, layout=sparse.csr_matrix):
    import anndata

    return anndata.AnnData(
        layout(counts.values.astype(np.float32)),
        obs=pd.DataFrame(index=counts.barcodes),
        var=pd.DataFrame({"gene_ids": counts.ids}, index=counts.symbols),
    )


def run(*arguments):
    """Exit status and standard error of the command, without the cost of starting Python."""
    messages, status = io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["partcnv", *map(str, arguments)]),
        mock.patch.dict("os.environ"),
        contextlib.redirect_stderr(messages),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        try:
            cli.main()
        except SystemExit as stop:
            status = stop.code
    return status, messages.getvalue()


def call_arguments(path, out, *options):
    return ["call", path, "--karyotype", KARYOTYPE, "--method", "partcnv", "--out", out, *options]


def called(path, out, *options):
    """The text of cells.tsv."""
    status, messages = run(*call_arguments(path, out, *options))
    assert status == 0, messages
    return (out / "cells.tsv").read_text()


def refusal(path, out, *options):
    """The message of a run that must fail briefly and leave nothing behind."""
    status, messages = run(*call_arguments(path, out, *options))
    assert status == 1, messages
    assert messages.startswith("error: ") and messages.count("\n") == 1, messages
    assert not out.exists()
    return messages
