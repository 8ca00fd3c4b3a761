"""Tests on pooled counts, in which a person is the unit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.depth import FEWEST_GENES, PRIOR_COUNTS, ratios
from partcnv_cli.contrast.differential import ranked
from partcnv_cli.contrast.moderated import Group, moderated_test

MIN_PATIENTS, MIN_DONORS = 3, 2
# The counts that a pool should have of a gene, for the logarithm to mean something.
MIN_COUNTS = 3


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

    def pool(self, person: str, counts: np.ndarray, features: ComparedGenes) -> Pool:
        kept = pd.notna(features.key) & features.is_gene
        own = features.take(kept)
        self.features = self.features.joined(own) if self.features else own
        genes = self.features.columns_of(own.key).astype(np.int32)
        return Pool(person, genes, counts[:, kept], own.in_aberration, own.untouched)


def summed(*groups: sparse.csr_array) -> np.ndarray:
    return np.array([group.sum(axis=0, dtype=float) for group in groups], dtype=np.float32)


def paired_test(pools: Sequence[Pool]) -> pd.DataFrame:
    """Whether the patients' ratios of clone to normal cells lie to one side of 1."""
    return _test(_by_person(map(_log_ratios, pools)))


def unpaired_test(patients: Sequence[Pool], donors: Sequence[Pool]) -> pd.DataFrame:
    """Whether the patients' clones differ from the donors by more than people differ."""
    columns = [pd.Series(pool.counts[0], pool.genes) for pool in (*patients, *donors)]
    total = pd.concat(columns, axis=1, join="inner").sum(axis=1).astype(float)
    return _test(*(_by_person(_log_levels(some, total)) for some in (patients, donors)))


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
    enough = expected >= MIN_COUNTS
    return pd.DataFrame(
        {
            "gene": pool.genes[chosen[enough]],
            "person": pool.person,
            "value": values[enough],
            "inside": pool.in_aberration[chosen[enough]],
            "noise": 1 / (precision[enough] * np.log(2) ** 2),
            "level": np.log2(expected[enough]),
        }
    )


def _by_person(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """A row for each gene, and each measure's column for each person. Samples are averaged."""
    return pd.concat(tables).astype({"inside": float}).pivot_table(index="gene", columns="person")


def _test(patients: pd.DataFrame, donors: pd.DataFrame | None = None) -> pd.DataFrame:
    """A table indexed by gene, best first."""
    if patients.empty or (donors is not None and donors.empty):
        return pd.DataFrame()
    tested = np.isfinite(patients["value"].to_numpy()).sum(axis=1) >= MIN_PATIENTS
    if donors is not None:
        measured = np.isfinite(donors["value"].to_numpy())
        enough = measured.sum(axis=1) >= min(MIN_DONORS, measured.shape[1])
        tested &= patients.index.isin(donors.index[enough])
    patients = patients[tested]
    if len(patients) < FEWEST_GENES:
        return pd.DataFrame()
    values, noise, inside, level = (
        patients[name].to_numpy() for name in ("value", "noise", "inside", "level")
    )
    # How far people differ beyond the noise of counting says how much more a large pool weighs.
    excess = np.nanvar(values, axis=1, ddof=1) - np.nanmean(noise, axis=1)
    between = max(np.average(excess, weights=np.nanmean(noise, axis=1) ** -2), 0)

    def group(values: np.ndarray, noise: np.ndarray) -> Group:
        return Group(np.nan_to_num(values), np.nan_to_num(1 / (between + noise)))

    # A patient says nothing of the genes that made their calls. Where that leaves too few
    # patients, all are used, and the gene is marked.
    marked = (inside == 0).sum(axis=1) < MIN_PATIENTS
    groups = [group(values, np.where((inside == 0) | marked[:, None], noise, np.nan))]
    if donors is not None:
        groups.append(
            group(*(donors.loc[patients.index, n].to_numpy() for n in ("value", "noise")))
        )
    change, p_values = moderated_test(groups, np.nanmean(level, axis=1))
    used = np.count_nonzero(groups[0].weights, axis=1)
    return ranked(patients.index.to_numpy(), change, p_values, marked, patients=used)
