"""The SC2P article's checks on two real data sets, beside scaling by the total count.

    python benchmarks/sc2p_checks.py

Needs ../shared/data. Each figure is a median over genes, in thirds by their mean when active.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.counts.read import read_counts
from partcnv_cli.counts.sc2p.phases import fit_sc2p

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# HTSeq's tallies of reads without a gene, which would swamp a cell's total.
NOT_GENES = ["no_feature", "ambiguous", "alignment_not_unique"]
MIN_ACTIVE_CELLS = 10
# The article's deep and shallow cells have four million reads and one.
THINNING = 0.25
LEVELS = ["low", "middle", "high"]
ALL = slice(None)


def samples() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each data set's counts, and which cells are in the larger of its two groups."""
    brain = read_counts(DATA / "sc2p" / "counts.tsv.gz")
    types = pd.read_csv(DATA / "sc2p" / "r_cells.tsv", sep="\t")["cell_type"]
    genes = ~np.isin(brain.symbols, NOT_GENES)
    yield "brain", brain.counts.toarray()[:, genes], (types == "astrocytes").to_numpy()
    # These cells are of one type, so the groups are the healthy donors and the patient.
    marrow = read_counts(DATA / "cells" / "cd34_smartseq2.h5")
    healthy = np.array([barcode.startswith("HDN") for barcode in marrow.barcodes])
    yield "cd34", marrow.counts.toarray(), healthy


def normalise(counts: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Log2(1 + count) by each method, which entries are active, and each gene's mean."""
    fit = fit_sc2p(sparse.csr_array(counts))
    active = fit.active(counts, ALL, ALL)
    scaled = {
        "raw": counts.astype(float),
        "total": counts / (counts.sum(axis=1, keepdims=True) / 1e6),
        "sc2p": counts / 2 ** np.where(active, fit.offsets(ALL, ALL), 0),
    }
    logs = {method: np.log2(1 + values) for method, values in scaled.items()}
    return logs, active, fit.phases.expression.mean


def where_active(values: np.ndarray, active: np.ndarray) -> pd.DataFrame:
    """Missing where inactive, and throughout for a gene that is seldom active."""
    return pd.DataFrame(values).where(active & (active.sum(axis=0) >= MIN_ACTIVE_CELLS))


def by_level(values: pd.Series, means: np.ndarray) -> list[float]:
    values = values.dropna()
    thirds = pd.qcut(means[values.index], 3, labels=False)
    return values.groupby(thirds).median().tolist()


def checks(counts: np.ndarray, group: np.ndarray) -> Iterator[tuple[str, str, list[float]]]:
    logs, active, means = normalise(counts)
    depth = pd.Series(np.log2(counts[group].sum(axis=1)))
    first = {method: where_active(logs[method][group], active[group]) for method in logs}
    change = {
        method: first[method].mean() - where_active(logs[method][~group], active[~group]).mean()
        for method in logs
    }
    for method, values in first.items():
        correlation = values.dropna(axis=1, how="all").corrwith(depth)
        yield "correlation with depth", method, by_level(correlation, means)
    for method in ("total", "sc2p"):
        ratio = first[method].std() / first["raw"].std()
        yield "sd within a group / raw", method, by_level(ratio, means)
    for method in ("total", "sc2p"):
        both = pd.DataFrame({"raw": change["raw"], "new": change[method]}).dropna()
        thirds = both.groupby(pd.qcut(means[both.index], 3, labels=False))
        slopes = [np.polyfit(third["raw"], third["new"], 1)[0] for _, third in thirds]
        yield "slope of fold changes on raw", method, slopes

    deep = counts[group]
    copies = np.random.default_rng(0).binomial(deep, THINNING)
    logs, active, means = normalise(np.vstack([deep, copies]))
    half = len(deep)
    for method, values in logs.items():
        bias = where_active(values[:half], active[:half]).mean()
        bias -= where_active(values[half:], active[half:]).mean()
        yield "deep - thinned, active entries", method, by_level(bias, means)
    shared = active[:half] & active[half:]
    for method, values in logs.items():
        bias = where_active(values[:half] - values[half:], shared).mean()
        yield "deep - thinned, active in both", method, by_level(bias, means)
    judged = active[:half].sum(axis=0) >= MIN_ACTIVE_CELLS
    for method, values in logs.items():
        bias = pd.Series(values[:half].mean(axis=0) - values[half:].mean(axis=0))[judged]
        yield "deep - thinned, all entries", method, by_level(bias, means)


def main() -> None:
    tables = {
        name: pd.DataFrame(
            {(check, method): values for check, method, values in checks(counts, group)},
            index=LEVELS,
        ).T
        for name, counts, group in samples()
    }
    print(pd.concat(tables, axis=1).round(2).to_string())


if __name__ == "__main__":
    main()
