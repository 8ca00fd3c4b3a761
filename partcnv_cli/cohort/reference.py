"""Make a cohort its own reference: profiles from the pools that its results keep."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from partcnv_cli.cohort.members import CohortSample, open_samples
from partcnv_cli.cohort.sheet import listing
from partcnv_cli.counts.cohort_profiles import write_cohort_profiles
from partcnv_cli.counts.fingerprints import SAME_COUNTS, as_words
from partcnv_cli.counts.profile_tables import shipped_profiles
from partcnv_cli.data.profiles import (
    PSEUDO_CPM,
    CohortProfiles,
    Fingerprint,
    Profiles,
    SamplePools,
)
from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.errors import InputError
from partcnv_cli.genome.common import arms_of
from partcnv_cli.genome.gene_table import shipped_genes
from partcnv_cli.io.folder import new_file
from partcnv_cli.results.lineage_pools import FEWEST_CELLS, FEWEST_COUNTS, read_pools

# Further patients share these groups, which bounds the file and the time of a call.
MOST_GROUPS = 16
# Per million. The stretches of a pool are judged by the genes that it shows well.
WELL_SHOWN = 20
STRETCH_GENES = 60
# Of a stretch's log level against the shipped profiles: more than an assay shifts it, and less than
# one copy does in most of the cells.
LARGEST_SHIFT = 0.25
# Barcodes that this many patients share are a plate's, and tell nobody apart.
COMMON_BARCODE = 3


def write_reference(results: Sequence[Path], out: Path) -> tuple[int, list[str]]:
    """The number of patients in the file, and warnings."""
    with new_file(out) as draft:
        samples = [sample for folder in results for sample in open_samples(folder)]
        pools = [read_pools(each.results.folder) if each.results else None for each in samples]
        lacking = defaultdict(list)
        for sample, own in zip(samples, pools, strict=True):
            if not (own and own.lineages):
                lacking[_lack(sample, own)].append(sample.name)
        warnings = [f"left out, as {why}: {listing(names)}." for why, names in lacking.items()]
        known = [(own, each.patient) for each, own in zip(samples, pools, strict=True) if own]
        if not any(own.lineages for own, _ in known):
            raise InputError(" ".join(["no sample can give a profile. All were", *warnings]))
        cohort, patients = cohort_profiles(known, shipped_profiles())
        write_cohort_profiles(cohort, draft, packed=out.suffix.lower() == ".gz")
    return patients, warnings


def _lack(sample: CohortSample, pools: SamplePools | None) -> str:
    if not sample.results:
        return "they have no result"
    if sample.summary["parameters"]["method"] != "adjusted":
        return "only the default method knows a whole genome's copies"
    if not pools:
        return "results of partcnv 0.3 and before keep no pooled counts (call them again)"
    return f"a profile takes {FEWEST_CELLS} called cells, {FEWEST_COUNTS:,} counts and known copies"


def cohort_profiles(
    samples: Sequence[tuple[SamplePools, str]], shipped: Profiles
) -> tuple[CohortProfiles, int]:
    """From each sample's pools and its patient's name, or "". With the number of patients."""
    patients = _by_patient(samples)
    barcodes = Counter(
        barcode
        for own in patients
        for barcode in frozenset().union(*(each.barcodes for each in _fingerprints(own)))
    )
    common = {barcode for barcode, count in barcodes.items() if count >= COMMON_BARCODE}
    reference = _Reference(shipped)
    columns: dict[tuple[int, str], np.ndarray] = {}
    fingerprints = []
    for number in range(1, min(len(patients), MOST_GROUPS) + 1):
        group = [pools for own in patients[number - 1 :: MOST_GROUPS] for pools in own]
        lineages = defaultdict(list)
        for pools in group:
            for name, column in zip(pools.lineages, reference.screened(pools), strict=True):
                lineages[name].append(column)
        for name, own in sorted(lineages.items()):
            columns[number, name] = np.ma.masked_invalid(own).mean(axis=0).filled(np.nan)
        fingerprints += [
            (number, replace(each, barcodes=each.barcodes - common))
            for each in _fingerprints(group)
        ]
    profiles = Profiles(shipped.gene_ids, np.column_stack(list(columns.values())))
    return CohortProfiles(profiles, tuple(columns), tuple(fingerprints)), len(patients)


def _fingerprints(samples: Sequence[SamplePools]) -> list[Fingerprint]:
    return sorted({each for pools in samples for each in pools.fingerprints}, key=as_words)


def _by_patient(samples: Sequence[tuple[SamplePools, str]]) -> list[list[SamplePools]]:
    """Samples are one patient's by that name, by their cells, or by those of an earlier sample.

    They come in the order of their checksums, which says nothing of the sheet's.
    """
    numbers: dict[object, int] = {}
    rows = []
    for pools, patient in samples:
        keys: set[object] = {key for each in pools.fingerprints for key in each.counts}
        named = [*pools.fingerprints, *[patient.casefold()] * bool(patient)]
        keys |= {(each, n) for each in named for n in range(SAME_COUNTS)}
        rows.append([numbers.setdefault(key, len(numbers)) for key in keys])
    ends = np.cumsum([0, *map(len, rows)])
    has = sparse.csr_array((np.ones(ends[-1]), np.concatenate(rows), ends))
    count, patient_of = connected_components(has @ has.T >= SAME_COUNTS)
    patients = [
        [samples[at][0] for at in np.flatnonzero(patient_of == n).tolist()] for n in range(count)
    ]
    pooled = (own for own in patients if any(pools.lineages for pools in own))
    return sorted(pooled, key=lambda own: as_words(_fingerprints(own)[0]))


class _Reference:
    """The shipped profiles, which show where a pool has a change that its own run missed.

    The cohort cannot show that, as half of it may have the same change.
    """

    def __init__(self, shipped: Profiles) -> None:
        self.gene_ids = shipped.gene_ids
        logs = np.ma.masked_invalid(np.log(shipped.per_million + PSEUDO_CPM))
        level = logs.mean(axis=1).filled(np.log(PSEUDO_CPM))[:, None]
        self.predictors = np.hstack([np.ones_like(level), level, (logs - level).filled(0)])
        table = shipped_genes()
        rows = np.array([table.row_of[name] for name in self.gene_ids])
        chromosome, start = table.chromosome[rows], table.start[rows]
        order = start.argsort()
        self.arms = [
            order[((chromosome == name) & (start >= arm.start) & (start < arm.end))[order]]
            for name in AUTOSOMES
            for arm in arms_of(name)
        ]

    def screened(self, pools: SamplePools) -> Iterator[np.ndarray]:
        """Each pool for the shipped genes. Where it is in doubt, it has what those predict."""
        row_of = {name: row for row, name in enumerate(pools.profiles.gene_ids)}
        rows = np.array([row_of.get(name, -1) for name in self.gene_ids])
        for column in pools.profiles.per_million.T:
            own = np.where(rows < 0, np.nan, column[rows])
            yield np.where(rows < 0, np.nan, self._mended(own))

    def _mended(self, own: np.ndarray) -> np.ndarray:
        logs = np.log(own + PSEUDO_CPM)
        known = sound = np.isfinite(logs)
        for _ in range(2):
            chosen = self.predictors[sound]
            gram = chosen.T @ chosen + np.eye(chosen.shape[1])
            predicted = self.predictors @ np.linalg.solve(gram, logs[sound] @ chosen)
            shown = known & (predicted > np.log(WELL_SHOWN + PSEUDO_CPM))
            residual = logs - predicted
            residual -= np.median(residual[shown]) if shown.any() else 0
            sound = known.copy()
            for stretch in self._stretches(shown):
                sound[stretch] &= abs(np.median(residual[stretch[shown[stretch]]])) <= LARGEST_SHIFT
        return np.where(sound, own, (np.exp(predicted) - PSEUDO_CPM).clip(0))

    def _stretches(self, shown: np.ndarray) -> Iterator[np.ndarray]:
        """The arms in parts with like numbers of the `shown` genes."""
        for arm in self.arms:
            if total := shown[arm].sum():
                parts = max(total // STRETCH_GENES, 1)
                yield from np.split(
                    arm, shown[arm].cumsum().searchsorted(np.arange(1, parts) * total / parts)
                )
