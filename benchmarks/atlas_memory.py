"""Call one sample of a large .h5ad file, and the same cells in a file of their own.

Exits 1 when the calls differ, or when the sample takes over 1.25 times the memory in the large
file. The files take about 8 bytes for each count in the temporary folder: 4 GB by default.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

MAX_TIMES_ALONE = 1.25
KARYOTYPE = "45,XX,-7[10]/46,XX[10]"
DISTINCT_CELLS = 1_000
OTHER_COLUMNS = 30


def write_files(folder: Path, cells: int, chosen: int) -> None:
    """Cells of about 1,000 genes. `sample` holds a run of them, and `shuffled` an even spread."""
    import anndata
    import h5py
    import numpy as np
    import pandas as pd
    from scipy import sparse

    from partcnv_cli.genome.gene_table import shipped_genes

    rng, ids = np.random.default_rng(0), shipped_genes().id[::2]
    means = rng.lognormal(-5.6, 2.3, len(ids))
    distinct = sparse.csr_matrix(rng.poisson(means, (DISTINCT_CELLS, len(ids))), dtype=np.float32)
    kind, number = rng.integers(DISTINCT_CELLS, size=cells), np.arange(cells)
    groups = {"sample": number // chosen, "shuffled": number % (cells // chosen)}
    obs = pd.DataFrame(
        {name: pd.Categorical([f"P{n}" for n in group]) for name, group in groups.items()}
        | {f"score_{n}": rng.random(cells, dtype=np.float32) for n in range(OTHER_COLUMNS)},
        index=["".join(row) + "-1" for row in rng.choice(list("ACGT"), (cells, 24))],
    )
    atlas = anndata.AnnData(obs=obs, var=pd.DataFrame(index=ids))
    atlas.obsm["X_umap"] = rng.random((cells, 2), dtype=np.float32)
    for column in groups:
        rows = (obs[column] == "P1").to_numpy()
        alone = atlas[rows].copy()
        alone.X = distinct[kind[rows]]
        alone.write_h5ad(folder / f"{column}.h5ad")
    atlas.write_h5ad(folder / "atlas.h5ad")
    with h5py.File(folder / "atlas.h5ad", "a") as file:
        anndata.io.write_elem(file, "X", distinct[kind[:chosen]])
        stored = anndata.io.sparse_dataset(file["X"])
        for first in range(chosen, cells, chosen):
            stored.append(distinct[kind[first : first + chosen]])


def call(counts: Path, *options: str) -> tuple[float, float, bytes]:
    """CPU seconds, peak MiB and cells.tsv."""
    out = Path(tempfile.mkdtemp(dir=counts.parent))
    words = ["call", counts, "--karyotype", KARYOTYPE, "--batch", "none", "--out", out, *options]
    with subprocess.Popen(
        [sys.executable, "-m", "partcnv_cli", *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, _, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, (out / "cells.tsv").read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=500_000)
    parser.add_argument("--chosen", type=int, default=5_000)
    options = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a child, and with its imports, so that no peak below inherits its memory.
        arguments = (folder, options.cells, options.chosen)
        writer = get_context("spawn").Process(target=write_files, args=arguments)
        writer.start()
        writer.join()
        size = (folder / "atlas.h5ad").stat().st_size / 1e9
        print(f"{options.chosen:,} of {options.cells:,} cells, in a file of {size:.1f} GB")
        for column in ("sample", "shuffled"):
            seconds, peak, cells = call(folder / "atlas.h5ad", "--cells", f"{column}=P1")
            alone_seconds, alone_peak, alone_cells = call(folder / f"{column}.h5ad")
            print(
                f"{column}: {peak:.0f} MiB and {seconds:.1f} s of CPU; alone {alone_peak:.0f} MiB "
                f"and {alone_seconds:.1f} s; {'same' if cells == alone_cells else 'OTHER'} calls"
            )
            failed |= cells != alone_cells or peak > MAX_TIMES_ALONE * alone_peak
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
