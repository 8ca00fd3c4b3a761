"""Tests on pooled counts, in which a person is the unit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.depth import FEWEST_GENES, PRIOR_COUNTS, ratios
from partcnv_cli.contrast.differential import ranked
from partcnv_cli.contrast.moderated import moderated_test
from partcnv_cli.data.blocks import column_sums
from partcnv_cli.data.on_disk import SparseCounts

MIN_PATIENTS, MIN_DONORS = 3, 2
# The counts that a pool should have of a gene, for the logarithm to mean something.
MIN_POOL_COUNTS = 3


@dataclass(frozen=True)
class Pool:
    """One person's summed counts in one sample. The arrays are parallel."""

    person: str
    genes: np.ndarray  # numbers that hold for the whole cohort
    counts: np.ndarray  # (1, genes), or (2, genes) for the clone and as many normal cells
    in_aberration: np.ndarray
    untouched: np.ndarray


@dataclass
class CohortGenes:
    """Numbers the genes of matrices that differ in them."""

    features: ComparedGenes | None = None  # of every gene so far

    def pool(self, person: str, features: ComparedGenes, *groups: SparseCounts) -> Pool:
        counts = np.array([column_sums(group) for group in groups], dtype=np.float32)
        kept = pd.notna(features.key) & features.is_gene
        own = features.take(kept)
        self.features = self.features.joined(own) if self.features else own
        genes = self.features.columns_of(own.key).astype(np.int32)
        return Pool(person, genes, counts[:, kept], own.in_aberration, own.untouched)


def paired_test(pools: Sequence[Pool]) -> pd.DataFrame:
    """Whether the patients' ratios of clone to normal cells lie to one side of 1."""
    return _test(map(_log_ratios, pools))


def unpaired_test(patients: Sequence[Pool], donors: Sequence[Pool]) -> pd.DataFrame:
    """Whether the patients' clones differ from the donors by more than people differ."""
    columns = [pd.Series(pool.counts[0], pool.genes) for pool in (*patients, *donors)]
    total = pd.concat(columns, axis=1, join="inner").sum(axis=1).astype(float)
    return _test(_log_levels(patients, total), _log_levels(donors, total))


def _log_ratios(pool: Pool) -> pd.DataFrame:
    # The logarithm of a few counts is biased. At one depth, the bias is the same on both sides.
    scale = ratios(pool.counts[0], pool.counts[1], pool.untouched).scale
    kept = np.minimum([[1 / scale], [scale]], 1)
    first, second = np.random.default_rng(0).binomial(pool.counts.astype(np.int64), kept)
    change = ratios(first, second, pool.untouched).log2_change
    expected = (first + second) / 2
    return _measured(pool, np.arange(len(change)), change, expected, expected / 2)


def _log_levels(pools: Sequence[Pool], total: pd.Series) -> Iterator[pd.DataFrame]:
    """Of one group's pools, against the counts of both groups together."""
    shared = [pd.Index(pool.genes).get_indexer(total.index) for pool in pools]
    counts = [pool.counts[0, own] for pool, own in zip(pools, shared, strict=True)]
    found = [
        ratios(some, total.to_numpy(), pool.untouched[own])
        for pool, own, some in zip(pools, shared, counts, strict=True)
    ]
    level = (sum(counts) + PRIOR_COUNTS) / sum(each.scale for each in found)
    for pool, own, each in zip(pools, shared, found, strict=True):
        # A logarithm falls steeply as counts near zero, so a group that has few weighs less.
        precision = each.scale * np.sqrt(level * total.to_numpy())
        yield _measured(pool, own, each.log2_change, each.scale * total.to_numpy(), precision)


def _measured(
    pool: Pool, chosen: np.ndarray, values: np.ndarray, expected: np.ndarray, precision: np.ndarray
) -> pd.DataFrame:
    """A row for each gene of which enough counts are `expected`, were there no difference.

    `precision` is the inverse of the variance that counting gives a natural logarithm.
    """
    enough = expected >= MIN_POOL_COUNTS
    own, level = chosen[enough], np.log2(expected[enough])
    table = pd.DataFrame({"gene": pool.genes[own], "person": pool.person, "value": values[enough]})
    noise = 1 / (precision[enough] * np.log(2) ** 2)
    return table.assign(noise=noise, level=level, inside=pool.in_aberration[own].astype(float))


def _test(*sides: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """From the patients' pools as `_measured`, and any donors', a table by gene, best first."""
    # A row for each gene, and each measure's column for each person. Samples are averaged.
    patients, *donors = (pd.concat(s).pivot_table(index="gene", columns="person") for s in sides)
    if any(side.empty for side in (patients, *donors)):
        return pd.DataFrame()
    tested = np.isfinite(patients["value"].to_numpy()).sum(axis=1) >= MIN_PATIENTS
    for side in donors:
        measured = np.isfinite(side["value"].to_numpy())
        enough = measured.sum(axis=1) >= min(MIN_DONORS, measured.shape[1])
        tested &= patients.index.isin(side.index[enough])
    genes = patients.index[tested]
    if len(genes) < FEWEST_GENES:
        return pd.DataFrame()

    def measures(side: pd.DataFrame, *names: str) -> list[np.ndarray]:
        return [side.loc[genes, name].to_numpy() for name in names]

    values, noise, inside, level = measures(patients, "value", "noise", "inside", "level")
    # How far people differ beyond the noise of counting says how much more a large pool weighs.
    excess = np.nanvar(values, axis=1, ddof=1) - np.nanmean(noise, axis=1)
    between = max(np.average(excess, weights=np.nanmean(noise, axis=1) ** -2), 0)

    # A patient says nothing of the genes that made their calls. Where that leaves too few
    # patients, all are used, and the gene is marked.
    marked = (inside == 0).sum(axis=1) < MIN_PATIENTS
    own = values, np.where((inside == 0) | marked[:, None], noise, np.nan)
    both = own, *(measures(side, "value", "noise") for side in donors)
    groups = [(np.nan_to_num(v), np.nan_to_num(1 / (between + noise))) for v, noise in both]
    change, p_values = moderated_test(groups, np.nanmean(level, axis=1))
    used = np.count_nonzero(groups[0][1], axis=1)
    table = pd.DataFrame({"log2_fold_change": change, "p_value": p_values}, genes)
    return ranked(table.assign(in_aberration=marked, patients=used))
