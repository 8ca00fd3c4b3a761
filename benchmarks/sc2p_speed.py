"""SC2P's agreement with the R package, its speed, and its growth to 5,000 cells.

    python benchmarks/sc2p_speed.py

Needs ../shared/data. Exits 1 when a target is missed.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from partcnv_cli.counts.sc2p.phases import fit_sc2p
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.results.normalized import write_normalized

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "sc2p"
MIN_PHASE_AGREEMENT = 0.99
MIN_OFFSET_CORRELATION = 0.98
MAX_SECONDS = 1.5
SIZES = (500, 1_000, 2_500, 5_000)
# Of the cost for each cell, between the smallest size and the largest.
MAX_GROWTH = 1.5
ALL = slice(None)


def table(name: str) -> np.ndarray:
    return pd.read_csv(DATA / name, sep="\t", index_col=0).to_numpy().T


def cpu_seconds(work, *arguments, **options) -> float:
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def resampled(counts: sparse.csr_array, cells: int) -> sparse.csr_array:
    """Real cells drawn with replacement, each thinned to a depth of its own."""
    rng = np.random.default_rng(cells)
    drawn = counts[rng.integers(counts.shape[0], size=cells)]
    keep = np.repeat(rng.uniform(0.4, 1, cells), np.diff(drawn.indptr))
    drawn.data = rng.binomial(drawn.data, keep).astype(np.uint32)
    drawn.eliminate_zeros()
    return drawn


def costs(counts: sparse.csr_array) -> dict[str, float]:
    seconds = cpu_seconds(fit_sc2p, counts)
    tracemalloc.start()
    fit = fit_sc2p(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cells, genes = (np.arange(size).astype(str) for size in counts.shape)
    matrix = CountMatrix(counts, cells, genes, genes)
    with tempfile.TemporaryDirectory() as folder:
        writing = cpu_seconds(write_normalized, Path(folder), matrix, fit, {}, reads=True)
    return {"fit_s": seconds, "fit_MB": peak / 1e6, "write_s": writing}


def main() -> int:
    dense = table("counts.tsv.gz").astype(np.uint32)
    counts = sparse.csr_array(dense)
    seconds = cpu_seconds(fit_sc2p, counts)
    fit = fit_sc2p(counts)
    ours, theirs = fit.active(dense, ALL, ALL), table("r_active.tsv.gz") > 0.99
    agreement, both = (ours == theirs).mean(), ours & theirs
    correlation = np.corrcoef(fit.offsets(ALL, ALL)[both], table("r_offsets.tsv.gz")[both])[0, 1]

    scaling = pd.DataFrame({cells: costs(resampled(counts, cells)) for cells in SIZES}).T
    print(scaling.rename_axis("cells").round(1))
    each = scaling.div(scaling.index, axis=0)
    growth = (each.iloc[-1] / each.iloc[0]).max()
    print(
        f"phase agreement {agreement:.4f}, offset correlation {correlation:.3f}, "
        f"fit {seconds:.2f} s, cost per cell at {SIZES[-1]:,} cells {growth:.2f} times that at "
        f"{SIZES[0]}"
    )
    return int(
        agreement < MIN_PHASE_AGREEMENT
        or correlation < MIN_OFFSET_CORRELATION
        or seconds > MAX_SECONDS
        or growth > MAX_GROWTH
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
