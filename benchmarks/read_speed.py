"""Time the readers against scipy and h5py alone. Exits 1 when MTX takes over 1.5 times mmread."""

import argparse
import gzip
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse
from scipy.io import mmread, mmwrite
from threadpoolctl import threadpool_limits

from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import checksum, read_counts
from partcnv_cli.genome.gene_table import shipped_genes

MAX_TIMES_MMREAD = 1.5
REPEATS = 5


def write_sample(folder: Path, cells: int) -> int:
    """One matrix of about 2,000 genes a cell as HDF5, MTX and gzipped MTX; return its entries."""
    rng, table = np.random.default_rng(0), shipped_genes()
    ids, symbols = table.id[::2], table.symbol[::2]
    means = rng.lognormal(-4.9, 2.5, len(ids))
    distinct = sparse.csr_array(rng.poisson(means, (500, len(ids))))
    counts = distinct[rng.integers(500, size=cells)]
    barcodes = [f"CELL{number:012d}-1" for number in range(cells)]

    arrays = {
        "data": counts.data.astype(np.int32),
        "indices": counts.indices.astype(np.int64),
        "indptr": counts.indptr.astype(np.int64),
        "shape": np.array(counts.shape[::-1]),
        "barcodes": np.array(barcodes, dtype="S"),
        "features/id": np.array(ids, dtype="S"),
        "features/name": np.array(symbols, dtype="S"),
    }
    with h5py.File(folder / "counts.h5", "w") as file:
        for name, values in arrays.items():
            chunks = (min(len(values), 80_000),)
            file.create_dataset(
                f"matrix/{name}", data=values, chunks=chunks, compression="gzip", shuffle=True
            )
    mmwrite(folder / "matrix.mtx", counts.T)
    with (
        (folder / "matrix.mtx").open("rb") as plain,
        gzip.open(folder / "matrix.mtx.gz", "wb", compresslevel=1) as packed,
    ):
        shutil.copyfileobj(plain, packed)
    features = (f"{i}\t{s}\tGene Expression\n" for i, s in zip(ids, symbols, strict=True))
    (folder / "features.tsv").write_text("".join(features))
    (folder / "barcodes.tsv").write_text("\n".join(barcodes) + "\n")
    return counts.nnz


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> float:
    """The ratio of the best wall times, taken in turns so that both meet the same load."""
    best, cpu = [float("inf")] * 2, [float("inf")] * 2
    for _ in range(REPEATS):
        for side, work in enumerate((ours, theirs)):
            start, used = time.perf_counter(), time.process_time()
            work()
            best[side] = min(best[side], time.perf_counter() - start)
            cpu[side] = min(cpu[side], time.process_time() - used)
    print(f"{name}: {best[0]:.2f} s against {best[1]:.2f} s (CPU {cpu[0]:.2f} s, {cpu[1]:.2f} s)")
    return best[0] / best[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    threads = options.threads

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        entries = write_sample(folder, options.cells)
        print(f"{options.cells:,} cells, {entries:,} entries, {threads} threads")

        def bare_read() -> object:
            with h5py.File(folder / "counts.h5") as file:
                return [file["matrix"][key][:] for key in ("data", "indices", "indptr", "barcodes")]

        def load() -> object:
            shipped_genes.cache_clear()
            matrix = read_counts(folder / "counts.h5", threads=threads)
            return prepare(matrix, limits=QcLimits(), threads=threads), checksum(
                folder / "counts.h5"
            )

        def against_mmread(path: Path) -> float:
            with threadpool_limits(threads, user_api="scipy"):
                return compare(
                    path.name, lambda: read_counts(path, threads=threads), lambda: mmread(path)
                )

        hdf5 = compare("HDF5 with QC and checksum", load, bare_read)
        plain, packed = (against_mmread(folder / file) for file in ("matrix.mtx", "matrix.mtx.gz"))
    print(
        f"MTX {plain:.2f}x and gzipped {packed:.2f}x mmread (target {MAX_TIMES_MMREAD}); "
        f"HDF5 with QC and checksum {hdf5:.2f}x a bare h5py read"
    )
    return int(max(plain, packed) > MAX_TIMES_MMREAD)


if __name__ == "__main__":
    sys.exit(main())
