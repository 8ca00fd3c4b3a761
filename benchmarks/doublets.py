"""`call --doublets` on doublets made from real cells: those found, the cells lost, and the calls.

python benchmarks/doublets.py [DATA] [--only cells|calls|speed]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import read_counts
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.options import CallOptions
from partcnv_cli.model.doublets import find_doublets
from partcnv_cli.pipeline import run_call
from partcnv_cli.simulation.writing import write_matrix

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "cells"
# Those without a large change of their own take planted clones.
BACKGROUNDS = ("pbmc_v2", "pbmc_v3", "sorted_blood", "marrow", "aml556")
SAMPLES = (*BACKGROUNDS, "aml328", "aml1012", "cd34_smartseq2")
ONE_TYPE = (("pbmc_v2", "MNP"), ("sorted_blood", "CD19+ B"), ("sorted_blood", "CD34+"))
REPLICATES = 3
# Of the droplets, as in a 10x channel with 10,000 cells; and the counts that a doublet keeps.
RATE, YIELD = 0.08, 0.8
# The karyotype, and the clone's share of the myeloid cells or else of all.
CLONES = (
    ("45,XY,-7[7]/46,XY[13]", 0.5, True),
    ("47,XY,+8[10]/46,XY[10]", 0.95, True),
    ("46,XY,del(5)(q13q33)[5]/46,XY[15]", 0.25, False),
)
LARGE_CELLS = 100_000


def read_sample(data: Path, name: str) -> tuple[CountMatrix, pd.DataFrame]:
    labels = pd.read_csv(data / f"{name}.labels.tsv", sep="\t")
    labels["group"] = labels["group"].fillna(labels["lineage"])
    return read_counts(data / f"{name}.h5"), labels


def with_doublets(matrix: CountMatrix, seed: int) -> tuple[CountMatrix, np.ndarray]:
    """Also each droplet's two cells, (droplets, 2). No cell is in two droplets."""
    rng, counts = np.random.default_rng(seed), matrix.counts.astype(np.int64)
    order = rng.permutation(counts.shape[0])
    pairs = order[: 2 * round(len(order) * RATE / (1 + RATE))].reshape(-1, 2)
    singles = order[pairs.size :]
    sums = counts[pairs[:, 0]] + counts[pairs[:, 1]]
    sums.data = rng.binomial(sums.data, YIELD)
    sums.eliminate_zeros()
    parents = np.vstack([np.column_stack([singles, singles]), pairs])
    droplets = sparse.vstack([counts[singles], sums], format="csr")
    return replace(matrix, counts=droplets, barcodes=matrix.barcodes[parents[:, 0]]), parents


def flagged(matrix: CountMatrix) -> np.ndarray:
    sample, doublet = prepare(matrix, limits=QcLimits()).sample, np.zeros(len(matrix.barcodes))
    doublet[sample.rows] = find_doublets(sample, None)
    return doublet


def droplets(data: Path, name: str) -> Iterator[pd.DataFrame]:
    """What each droplet holds and whether it is flagged: as published, then with doublets."""
    matrix, labels = read_sample(data, name)
    lineage, group = labels["lineage"].to_numpy(), labels["group"].to_numpy()
    yield pd.DataFrame({"kind": "as published", "group": group, "flagged": flagged(matrix)})
    for seed in range(REPLICATES):
        mixed, parents = with_doublets(matrix, seed)
        first, second = parents.T
        kinds = {"singlet": first == second, "two lineages": lineage[first] != lineage[second]}
        kind = np.select(list(kinds.values()), list(kinds), "one lineage")
        yield pd.DataFrame({"kind": kind, "group": group[first], "flagged": flagged(mixed)})


def measure_cells(data: Path) -> None:
    table = pd.concat(part.assign(sample=name) for name in SAMPLES for part in droplets(data, name))
    single = table[table["kind"].isin(["as published", "singlet"])]
    for rows, keys in ((table, "sample"), (single, ["sample", "group"])):
        shares = 100 * rows.pivot_table("flagged", keys, "kind")
        print("Flagged, %", shares.round(1).to_string(), sep="\n", end="\n\n")
    for name, group in ONE_TYPE:
        matrix, labels = read_sample(data, name)
        rows = np.flatnonzero(labels["group"] == group)
        alone = replace(matrix, counts=matrix.counts[rows], barcodes=matrix.barcodes[rows])
        print(f"{group} of {name} alone: {flagged(alone).mean():.1%} of {len(rows)} flagged")
    print(f"Cells between two types alone: {in_transition(data):.1%} flagged")


def in_transition(data: Path) -> float:
    """They are as deep and as mixed as doublets, but doublets would come in every combination."""
    matrix, labels = read_sample(data, "sorted_blood")
    counts = matrix.counts.astype(np.int64)
    first, second = (np.flatnonzero(labels["group"] == g)[:100] for g in ("CD34+", "CD19+ B"))
    between = counts[first] + counts[second]
    between.data = np.random.default_rng(0).binomial(between.data, YIELD)
    between.eliminate_zeros()
    rows = np.append(first, np.setdiff1d(np.arange(len(labels)), [first, second]))
    counts = sparse.vstack([between, counts[rows[len(first) :]]], format="csr")
    mixed = replace(matrix, counts=counts, barcodes=matrix.barcodes[rows])
    return flagged(mixed)[: len(first)].mean()


def score(folder: Path, carriers: np.ndarray, single: np.ndarray) -> dict[str, float]:
    """`carriers` is (droplets, 2). A singlet that was left out has no right call."""
    cells = pd.read_csv(folder / "cells.tsv", sep="\t")
    (found,) = json.loads((folder / "summary.json").read_text())["aberrations"]
    truth, mixed = carriers[:, 0], carriers[:, 0] != carriers[:, 1]
    confident = cells["call"].isin(["aberrant", "normal"]).to_numpy()
    right = confident & (cells["call"].eq("aberrant").to_numpy() == truth)
    scored = single & cells["p_aberrant"].notna().to_numpy()
    called = cells["p_aberrant"].to_numpy()[scored] >= 0.5
    varied = called.std() * truth[scored].std() > 0
    return {
        "MCC": np.corrcoef(called, truth[scored])[0, 1] if varied else 0,
        "right %": 100 * right[single].mean(),
        "wrong %": 100 * (confident & ~right)[single].mean(),
        "mixed called %": 100 * confident[mixed].mean() if mixed.any() else np.nan,
        "fraction error %": 100 * abs(found["fraction"] - truth[single].mean()),
        "detected": found["verdict"] == "detected",
    }


def calls(data: Path, name: str, home: Path) -> Iterator[dict[str, object]]:
    original, labels = read_sample(data, name)
    labels[["barcode", "lineage"]].to_csv(home / "lineages.csv", index=False)
    myeloid = labels["lineage"].eq("myeloid").mean()
    cases = [(original, np.zeros(len(labels), dtype=bool), CLONES[0][0])]
    for seed, (karyotype, share, confined) in enumerate(CLONES):
        options = ["--background", data / f"{name}.h5", "--cell-types", home / "lineages.csv"]
        options += ["--fraction", share * (myeloid if confined else 1), "--seed", seed]
        options += ["--karyotype", karyotype, *(["--confine", "myeloid"] if confined else [])]
        options += ["--out", home / "planted", "--force"]
        command = [sys.executable, "-m", "partcnv_cli", "simulate", *map(str, options)]
        subprocess.run(command, check=True, capture_output=True)
        truth = pd.read_csv(home / "planted" / "truth.tsv", sep="\t")["clone"].ne("normal")
        cases.append((read_counts(home / "planted"), truth.to_numpy(), karyotype))

    for seed, (matrix, carrier, karyotype) in enumerate(cases):
        mixed, parents = with_doublets(matrix, seed)
        single = parents[:, 0] == parents[:, 1]
        write_matrix(mixed, home / "mixed.h5")
        (home / "singlets.txt").write_text("\n".join(mixed.barcodes[single]))
        plain = CallOptions(counts=home / "mixed.h5", karyotype=karyotype)
        runs = {
            "kept": plain,
            "--doublets": replace(plain, doublets=True),
            "all removed": replace(plain, cells=home / "singlets.txt"),
        }
        for doublets, each in runs.items():
            run_call(each, home / "calls", force=True)
            clone = karyotype if carrier.any() else "absent"
            figures = score(home / "calls", carrier[parents], single)
            yield {"sample": name, "clone": clone, "doublets": doublets, **figures}


def measure_calls(data: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        table = pd.DataFrame(row for name in BACKGROUNDS for row in calls(data, name, Path(home)))
    table["planted"] = table["clone"] != "absent"
    planted = table[table["planted"]]
    for rows, key in ((planted, "sample"), (planted, "clone"), (table, "planted")):
        means = rows.groupby([key, "doublets"], sort=False).mean(numeric_only=True)
        print(means.round(3).to_string(), end="\n\n")


def measure_speed(data: Path) -> None:
    # Without doublets, the cells beyond the subsample would not be looked at.
    matrix = with_doublets(read_sample(data, "pbmc_v2")[0], 0)[0]
    sample = prepare(matrix, limits=QcLimits()).sample
    for cells in (len(sample), LARGE_CELLS):
        drawn = np.arange(cells) % len(sample)
        counts, totals = sample.counts[sample.rows[drawn]], sample.totals[drawn]
        large = replace(sample, counts=counts, rows=np.arange(cells), totals=totals)
        start = time.process_time()
        share = np.mean(find_doublets(large, None))
        seconds = time.process_time() - start
        tracemalloc.start()
        find_doublets(large, None)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{cells:,} cells, {share:.1%} flagged: {seconds:.1f} s of CPU, {peak / 1e6:.0f} MB")


def main() -> None:
    parts = {"cells": measure_cells, "calls": measure_calls, "speed": measure_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA, help="NAME.h5, NAME.labels.tsv")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
