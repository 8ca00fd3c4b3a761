"""False and true discoveries of `partcnv contrast` in real cells with invented calls.

python benchmarks/contrast_accuracy.py [DATA] [--only cells|patients]

With R's limma, the test across patients is also set beside limma-voom on the same pooled counts.
Exits 1 if shuffled labels give too many small p-values.
"""

import argparse
import io
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, stats
from threadpoolctl import threadpool_limits

from partcnv_cli.contrast import groups
from partcnv_cli.contrast.clusters import find_clusters
from partcnv_cli.contrast.compared_genes import ComparedGenes, describe_features
from partcnv_cli.contrast.differential import compare, up_and_down
from partcnv_cli.contrast.pooled import CohortGenes, Pool, paired_test, unpaired_test
from partcnv_cli.contrast.reference import nearest_states
from partcnv_cli.counts.read import read_counts
from partcnv_cli.data.genes import Genes

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "cells"
SAMPLES = ("pbmc_v2", "sorted_blood", "marrow", "aml328", "cd34_smartseq2")
# Eight people, and the cells of each that stand for one type.
PEOPLE = {
    **dict.fromkeys(("aml328", "aml556", "aml707b", "aml1012"), "malignant"),
    **{"marrow": "Mono", "pbmc_v2": "MNP", "sorted_blood": "CD34+", "lymphoma": "t_cell"},
}
REPLICATES = 3
CLONE_SHARE = 0.4
MIN_CELLS = 20
# Half go up and half down by this factor, drawn from the most widely seen genes.
PLANTED, FOLD, CANDIDATES = 50, 3, 1_000
# The most p-values under 0.05 and 0.001 that a design without a difference may give.
MOST_SMALL = {"p<0.05": 0.065, "p<0.001": 0.003}
VOOM = """
suppressMessages(library(limma))
counts <- as.matrix(read.csv(file("stdin"), row.names = 1))
pairs <- ncol(counts) / 2
design <- model.matrix(~ factor(rep(seq_len(pairs), each = 2)) + rep(1:0, pairs))
fit <- eBayes(lmFit(voom(counts, design), design))
write.csv(topTable(fit, pairs + 1, Inf))
"""


@dataclass(frozen=True)
class Real:
    counts: sparse.csr_array
    cells: pd.DataFrame
    features: ComparedGenes
    genes: Genes


def read(data: Path, name: str) -> Real:
    matrix = read_counts(data / f"{name}.h5")
    cells = pd.read_csv(data / f"{name}.labels.tsv", sep="\t")
    cells["group"] = cells["group"].fillna(cells["lineage"])
    return Real(matrix.counts, cells, *describe_features(matrix, (), None))


def thin(
    counts: sparse.csr_array, cells: np.ndarray, keep: np.ndarray, rng: np.random.Generator
) -> sparse.csr_array:
    """In a mask of cells, keep each gene's counts with its probability."""
    counts = counts.copy()
    chosen = np.repeat(cells, np.diff(counts.indptr))
    counts.data[chosen] = rng.binomial(counts.data[chosen], keep[counts.indices[chosen]])
    counts.eliminate_zeros()
    return counts


def plant(
    counts: sparse.csr_array, clone: np.ndarray, planted: np.ndarray, rng: np.random.Generator
) -> sparse.csr_array:
    genes = np.arange(counts.shape[1])
    up, down = (np.where(np.isin(genes, half), 1 / FOLD, 1) for half in np.array_split(planted, 2))
    return thin(thin(counts, ~clone, up, rng), clone, down, rng)


def pairs_of(types: np.ndarray, clone: np.ndarray) -> list[groups.Comparison]:
    sides = (groups.rows_by_type(types, side) for side in (clone, ~clone))
    return groups.within_types("clone_1", "normal", *sides)


def tested(
    counts: sparse.csr_array, pairs: list[groups.Comparison], features: ComparedGenes
) -> list[pd.DataFrame]:
    large = [pair for pair in pairs if pair.smaller >= MIN_CELLS]
    return [compare(counts[pair.clone_rows], counts[pair.other_rows], features) for pair in large]


def against_reference(
    real: Real, counts: sparse.csr_array, clone: np.ndarray
) -> list[pd.DataFrame]:
    """The other cells are the healthy ones, and nothing is labelled."""
    states = find_clusters(counts, real.genes, real.features, ~clone)[0]
    kept = counts[:, real.features.untouched]
    states[clone], states[~clone] = nearest_states(kept[clone], kept[~clone], states[~clone])
    return tested(counts, pairs_of(states, clone), real.features)


def score(tables: list[pd.DataFrame], planted: np.ndarray) -> dict[str, float]:
    hits = [np.concatenate(list(up_and_down(table).values())) for table in tables]
    null = np.concatenate([table["p_value"][~table.index.isin(planted)] for table in tables])
    found = np.concatenate(hits)
    return {
        "comparisons": len(tables),
        "p<0.05": (null < 0.05).mean(),
        "p<0.001": (null < 0.001).mean(),
        "KS": stats.kstest(null, "uniform").statistic,
        "false_hits": (~np.isin(found, planted)).sum() / len(tables),
        "planted_found": np.isin(planted, found).mean() if len(planted) else np.nan,
    }


def cell_trials(data: Path) -> Iterator[dict[str, object]]:
    for name in SAMPLES:
        real = read(data, name)
        for seed in range(REPLICATES):
            for design, within, tables, planted in sample_trials(real, np.random.default_rng(seed)):
                if tables:
                    yield {"design": design, "test": within, **score(tables, planted)}
    real = read(data, "marrow")
    donors = real.cells["barcode"].str.split("_").str[0]
    for donor in donors.unique():
        if tables := against_reference(real, real.counts, donors.eq(donor).to_numpy()):
            yield {"design": "another donor", "test": "reference", **score(tables, np.empty(0))}


def sample_trials(real: Real, rng: np.random.Generator) -> Iterator[tuple]:
    counts, features, labels = real.counts, real.features, real.cells["group"].to_numpy(object)
    myeloid, every = real.cells["lineage"].eq("myeloid").to_numpy(), np.ones(len(labels), bool)
    seen = np.bincount(counts.indices, minlength=counts.shape[1]) * features.untouched
    clone = rng.random(len(labels)) < CLONE_SHARE
    planted = rng.choice(np.argsort(-seen)[:CANDIDATES], PLANTED, replace=False)
    designs = {
        "shuffled": (counts, clone, planted[:0]),
        "myeloid only": (counts, clone & myeloid, planted[:0]),
        "half depth": (thin(counts, clone, np.full(len(seen), 0.5), rng), clone, planted[:0]),
        "planted": (plant(counts, clone, planted, rng), clone, planted),
    }
    for design, (changed, called, truth) in designs.items():
        clusters = find_clusters(changed, real.genes, features, every)[0]
        for within, types in (("labels", labels), ("clusters", clusters)):
            yield design, within, tested(changed, pairs_of(types, called), features), truth
        if design != "myeloid only":
            yield design, "reference", against_reference(real, changed, called), truth
    # As in a leukaemia: most myeloid cells are in the clone, and few others.
    clone = rng.random(len(labels)) < np.where(myeloid, 0.9, 0.05)
    matched = groups.matched(
        pairs_of(labels + real.cells["lineage"].to_numpy(object), clone), MIN_CELLS
    )
    yield "shuffled", "matched", tested(counts, [matched], features), planted[:0]


def patient_trials(data: Path) -> Iterator[dict[str, object]]:
    cohort, people = CohortGenes(), {}
    for name, group in PEOPLE.items():
        real = read(data, name)
        people[name] = real.counts[real.cells["group"].eq(group).to_numpy()], real.features
    totals = [cohort.pool(name, features, c) for name, (c, features) in people.items()]
    level = pd.concat([pd.Series(p.counts[0], p.genes) for p in totals], axis=1).rank(pct=True)
    candidates = level.dropna().min(axis=1).nlargest(CANDIDATES).index.to_numpy()

    def pooled(name: str, planted: np.ndarray, rng: np.random.Generator) -> Pool:
        """With from 20 to 100 normal cells."""
        counts, features = people[name]
        clone = rng.permutation(counts.shape[0]) >= rng.integers(20, 101)
        counts = plant(counts, clone, features.columns_of(cohort.features.key[planted]), rng)
        sides = groups.equal_numbers(np.flatnonzero(clone), np.flatnonzero(~clone))
        return cohort.pool(name, features, *(counts[rows] for rows in sides))

    for seed in range(2 * REPLICATES):
        rng, none = np.random.default_rng(seed), candidates[:0]
        for size in (3, 8):
            names = rng.choice(list(PEOPLE), size, replace=False)
            shared, *own = (rng.choice(candidates, PLANTED, False) for _ in range(size + 1))
            designs = {
                "shuffled": [none] * size,
                "each patient's own genes": own,
                "planted": [shared] * size,
            }
            for design, changed in designs.items():
                some = [pooled(name, g, rng) for name, g in zip(names, changed, strict=True)]
                table, truth = paired_test(some), shared if design == "planted" else none
                figures = score([table], truth)
                if design == "planted" and shutil.which("Rscript"):
                    figures |= beside_voom(some, table, shared)
                yield {"design": design, "test": f"paired, {size}", **figures}
        order = [totals[number] for number in rng.permutation(len(totals))]
        table = unpaired_test(order[:5], order[5:])
        yield {"design": "shuffled", "test": "5 patients, 3 donors", **score([table], none)}
        # Few cells of one person, so that counting is nearly all the noise.
        counts, features = people["aml556"]
        parts = np.split(rng.permutation(counts.shape[0]), np.cumsum([200, 100, 50, 30, 20]))[:5]
        some = [cohort.pool(str(len(p)), features, counts[p]) for p in parts]
        table = unpaired_test(some[:3], some[3:])
        yield {"design": "shuffled", "test": "3 patients, 2 small donors", **score([table], none)}


def beside_voom(pools: list[Pool], table: pd.DataFrame, planted: np.ndarray) -> dict[str, float]:
    sides = [pd.Series(side, pool.genes) for pool in pools for side in pool.counts]
    counts = pd.concat(sides, axis=1, join="inner").filter(table.index, axis=0).to_csv()
    command = ["Rscript", "-e", VOOM]
    done = subprocess.run(command, input=counts, capture_output=True, text=True, check=True)
    voom = pd.read_csv(io.StringIO(done.stdout), index_col=0)
    return {
        "voom_correlation": voom["logFC"].corr(table["log2_fold_change"]),
        "voom_found": np.isin(planted, voom.index[voom["adj.P.Val"] < 0.05]).mean(),
    }


def main() -> int:
    parts = {"cells": cell_trials, "patients": patient_trials}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA, help="NAME.h5, NAME.labels.tsv")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    chosen = [arguments.only] if arguments.only else parts
    table = pd.DataFrame(trial for name in chosen for trial in parts[name](arguments.data))
    means = table.groupby(["test", "design"]).mean()
    print(means.round(4).to_string())
    shuffled = means.xs("shuffled", level="design")
    return int(any((shuffled[name] > most).any() for name, most in MOST_SMALL.items()))


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
