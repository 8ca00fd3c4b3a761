"""A cohort's contrast: each sample's own, and then the tests in which a patient is the unit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from partcnv_cli.cohort.matrices import SIDE_FILES, sheet_options
from partcnv_cli.cohort.members import CohortSample, open_cohort
from partcnv_cli.cohort.sheet import listing
from partcnv_cli.contrast import groups, output
from partcnv_cli.contrast.calls import read_calls
from partcnv_cli.contrast.contrast_options import Against, ContrastOptions
from partcnv_cli.contrast.enrichment import read_gene_sets
from partcnv_cli.contrast.grouped import GroupedCells, group_cells
from partcnv_cli.contrast.groups import Comparison
from partcnv_cli.contrast.one_sample import contrast_sample, describe
from partcnv_cli.contrast.pooled import (
    MIN_DONORS,
    MIN_PATIENTS,
    CohortGenes,
    Pool,
    paired_test,
    summed,
    unpaired_test,
)
from partcnv_cli.contrast.reference import HealthyCells, read_reference
from partcnv_cli.counts.read import checksum
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.errors import InputError
from partcnv_cli.results.contrast_names import ALL_CLONES, MATCHED, NORMAL, REFERENCE, UNMATCHED

SAMPLES = "samples"
# A small pool weighs less in the test, so a donor needs only this many cells of a state.
MIN_DONOR_CELLS = 3
ONE_DONOR = (
    "The patients are held against one donor, since a matrix or a value of `reference=` counts as "
    "one person. If it holds several, give each person's cells on their own."
)


@dataclass
class PatientPools:
    """All that is kept of the samples, so that only one matrix is in memory at a time."""

    genes: CohortGenes = field(default_factory=CohortGenes)
    # By `against` and cell type. A type that a clone has too few cells of has an empty list.
    patients: dict[tuple[str, str], list[Pool]] = field(default_factory=lambda: defaultdict(list))
    donors: dict[str, list[Pool]] = field(default_factory=dict)  # by state
    given_donors: int = 0

    def add(self, patient: str, cells: GroupedCells, options: ContrastOptions) -> None:
        for pair in _pairs(cells, options):
            pools = self.patients[pair.against, pair.cell_type]
            if pair.smaller < options.min_cells:
                continue
            if pair.against == NORMAL:
                *sides, features = cells.counts_of(groups.equal_numbers(pair))
            else:
                *sides, _, features = cells.counts_of(pair)
            pools.append(self.genes.pool(patient, summed(*sides), features))

    def add_donors(self, reference: HealthyCells, states: np.ndarray, min_cells: int) -> None:
        """The group that needs `min_cells` is a state's healthy cells, and not each donor's."""
        self.given_donors = len(np.unique(reference.donor))
        for state, cells in groups.rows_by_type(states, np.ones(len(states), dtype=bool)).items():
            for donor in np.unique(reference.donor[cells]) if len(cells) >= min_cells else ():
                if len(rows := cells[reference.donor[cells] == donor]) >= MIN_DONOR_CELLS:
                    counts = summed(reference.counts[rows])
                    pool = self.genes.pool(donor, counts, reference.features)
                    self.donors.setdefault(state, []).append(pool)


def run_cohort(
    options: ContrastOptions,
    out: Path,
    *,
    force: bool = False,
    threads: int = 1,
    step: Progress = silent,
) -> dict[str, Any]:
    """Write the files, and return what `contrast.json` says of the results."""
    if not options.calls.is_dir():
        raise InputError(f"{options.calls} is no folder. Give the results of `call` or `batch`.")
    if out.resolve() == options.calls.resolve():
        raise InputError(
            f"give a cohort's contrast a folder of its own, such as {out / 'contrast'}."
        )
    samples = open_cohort(options.calls)
    finished = [(sample, sample.results) for sample in samples if sample.results]
    if not finished:
        raise InputError(f"no sample in {options.calls} has results. Run `partcnv batch` again.")
    own = _sample_options([sample for sample, _ in finished], options)
    warned: dict[str, list[str]] = defaultdict(list)
    for sample in samples:
        if not sample.results:
            warned["Left out, as there are no results."].append(sample.name)

    pools, tallies, digest = PatientPools(), {}, cache(checksum)
    with output.contrast_folder(out, options, force=force) as staging, threadpool_limits(1):
        reference = None
        if options.reference:
            step("Reading the reference")
            layer = finished[0][1].summary["parameters"]["layer"]
            reference = read_reference(own[0], layer, threads)
        for (sample, results), its in zip(finished, own, strict=True):
            step(f"Testing {sample.name}")
            calls, folder = read_calls(results), staging / SAMPLES / sample.member.sample
            try:
                cells = group_cells(calls, its, reference, digest, threads)
            except InputError as error:
                raise InputError(f"{sample.name}: {error}") from error
            if reference and reference.holds(calls.barcodes, cells.counts):
                continue
            folder.mkdir(parents=True)
            tallies[sample.name] = len(contrast_sample(cells, its, folder, threads)["comparisons"])
            pools.add(sample.patient or sample.name, cells, its)
            if reference and cells.healthy and not pools.donors:
                pools.add_donors(reference, cells.healthy.healthy_states, options.min_cells)
            for warning in calls.warnings:
                warned[warning].append(sample.name)

        if not tallies:
            raise InputError("`reference=` holds every sample. Name only the healthy ones.")
        step("Testing across the patients")
        tests, skipped = _test_patients(pools)
        features = pools.genes.features or cells.features
        sets = read_gene_sets(options.gene_sets, features) if options.gene_sets else None
        compared = output.write_tests(tests, features, sets, output.COHORT_COLUMNS, staging)
        lack = f"{MIN_PATIENTS} patients with {options.min_cells:,} confident cells in each group"
        lack += f", or of {MIN_DONORS} donors with cells of that state" * (pools.given_donors > 1)
        warnings = [f"{listing(names)}: {text}" for text, names in warned.items()]
        if pools.given_donors == 1:
            warnings.append(ONE_DONOR)
        content = {
            "samples": tallies,
            "markers": reference.markers if reference else {},
            **describe(compared, skipped, lack, warnings, own[0]),
        }
        output.write_summary(options, content, staging)
    return content


def _sample_options(
    samples: Sequence[CohortSample], options: ContrastOptions
) -> list[ContrastOptions]:
    """A sheet names each sample's counts, and its side files where the options name none."""
    each = [replace(options, calls=options.calls / sample.member.sample) for sample in samples]
    if options.counts.is_dir() or h5py.is_hdf5(options.counts):
        return each
    return [
        replace(
            own,
            counts=row.counts,
            **{name: getattr(options, name) or getattr(row, name) for name in SIDE_FILES},
        )
        for own, row in zip(each, sheet_options(options.counts, samples), strict=True)
    ]


def _pairs(cells: GroupedCells, options: ContrastOptions) -> Iterator[Comparison]:
    """A patient's clones are pooled, since no clone has a namesake in another patient."""
    if Against.NORMAL in options.against and (by_type := cells.by_type(ALL_CLONES, NORMAL)):
        if options.cell_types:  # Clusters have no namesakes either.
            yield from by_type
        yield from (groups.matched(by_type, options.min_cells), cells.unmatched(ALL_CLONES))
    if cells.healthy:
        yield from cells.by_type(ALL_CLONES, REFERENCE)


def _test_patients(pools: PatientPools) -> tuple[list[output.Tested], list[dict[str, Any]]]:
    """The tests, and the comparisons that too few patients allow."""
    tests: list[output.Tested] = []
    skipped = []
    for against, cell_type in sorted(
        pools.patients, key=lambda k: (k[1] == UNMATCHED, k[1] == MATCHED, k)
    ):
        rivals = [p for p, _ in tests if cell_type == UNMATCHED or p["against"] == NORMAL]
        if cell_type in (MATCHED, UNMATCHED) and rivals:
            continue
        some, donors = pools.patients[against, cell_type], pools.donors.get(cell_type, [])
        pair: dict[str, Any] = groups.labels(ALL_CLONES, against, cell_type)
        pair["patients"] = len({pool.person for pool in some})
        pair["donors"] = len(donors) if against == REFERENCE else 0
        table = pd.DataFrame()
        # A state that one of several donors has alone may be that person's own.
        enough = against == NORMAL or len(donors) >= np.clip(pools.given_donors, 1, MIN_DONORS)
        if pair["patients"] >= MIN_PATIENTS and enough:
            table = paired_test(some) if against == NORMAL else unpaired_test(some, donors)
        if table.empty:
            skipped.append(pair | {"reason": "Too few people have enough cells and counts."})
        else:
            tests.append((pair, table))
    return tests, skipped
