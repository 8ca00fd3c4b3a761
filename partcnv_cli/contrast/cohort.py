"""A cohort's contrast: each sample's own, and then the tests in which a patient is the unit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from threadpoolctl import threadpool_limits

from partcnv_cli.analysis import NORMAL
from partcnv_cli.cohort.matrices import SIDE_FILES, sheet_options
from partcnv_cli.cohort.members import CohortSample, open_cohort
from partcnv_cli.cohort.sheet import listing
from partcnv_cli.contrast import groups, output, pooled
from partcnv_cli.contrast.contrast_options import Against, ContrastOptions
from partcnv_cli.contrast.grouped import GroupedCells, group_cells
from partcnv_cli.contrast.one_sample import contrast_sample, warnings_on_calls
from partcnv_cli.contrast.pooled import MIN_DONORS, MIN_PATIENTS, CohortGenes, Pool
from partcnv_cli.contrast.reference import HealthyCells, read_reference
from partcnv_cli.counts.read import checksum
from partcnv_cli.data.on_disk import rows_of
from partcnv_cli.data.options import of_libraries
from partcnv_cli.data.progress import Progress
from partcnv_cli.errors import InputError
from partcnv_cli.results.contrast_names import ALL_CLONES, MATCHED, REFERENCE, UNMATCHED

SAMPLES = "samples"
NO_LINEAGE = "unknown"  # the lineage in results that name none
# A small pool weighs less in the test, so a donor needs only this many cells of a state.
MIN_DONOR_CELLS = 3
ONE_DONOR = (
    "The patients are held against one donor, since a matrix or a value of `reference=` counts as "
    "one person. If it holds several, give each person's cells on their own."
)


class PatientPools:
    """All that is kept of the samples, so that only one matrix is in memory at a time."""

    def __init__(self, reference: HealthyCells | None) -> None:
        self.reference, self.genes = reference, CohortGenes()
        self.given_donors = len(set(reference.donor)) if reference else 0
        # By lineage, `against` and cell type. A type that has too few cells has an empty list.
        self.patients: dict[tuple[str, str, str], list[Pool]] = defaultdict(list)
        self.donors: dict[str, list[Pool]] = {}  # by state

    def add(self, patient: str, cells: GroupedCells, options: ContrastOptions) -> None:
        """A patient's clones of one lineage are pooled, since none has a namesake elsewhere."""
        families = {each["id"]: _family(each) for each in cells.summary["clones"]}
        ranked = sorted(cells.summary["clones"], key=lambda each: -(each["fraction"] or 0))
        usual = next(filter(None, map(_family, ranked)), NO_LINEAGE)
        lineage = np.array([families.get(name) or usual for name in cells.likeliest], dtype=object)
        for name in sorted(set(lineage[cells.aberrant])):
            own = replace(cells, aberrant=cells.aberrant & (lineage == name))
            self._add_lineage(patient, name, own, options)
        if self.reference and cells.healthy and not self.donors:
            self._add_donors(self.reference, cells.healthy.states, options.min_cells)

    def _add_lineage(
        self, patient: str, lineage: str, cells: GroupedCells, options: ContrastOptions
    ) -> None:
        pairs = []
        if Against.NORMAL in options.against and (by_type := cells.by_type(ALL_CLONES, NORMAL)):
            pairs += by_type if options.cell_types else []  # Clusters have no namesakes either.
            pairs += [groups.matched(by_type, options.min_cells), cells.unmatched(ALL_CLONES)]
        pairs += cells.by_type(ALL_CLONES, REFERENCE) if cells.healthy else []
        for pair in pairs:
            pools = self.patients[lineage, pair.against, pair.cell_type]
            if pair.smaller >= options.min_cells:
                sides = [pair.clone_rows]
                if pair.against == NORMAL:
                    sides = groups.equal_numbers(pair.clone_rows, pair.other_rows)
                counts = (rows_of(cells.counts, rows) for rows in sides)
                pools.append(self.genes.pool(patient, cells.other_side(pair).features, *counts))

    def _add_donors(self, reference: HealthyCells, states: np.ndarray, min_cells: int) -> None:
        """The group that needs `min_cells` is a state's healthy cells, and not each donor's."""
        for state, cells in groups.rows_by_type(states).items():
            for donor, own in groups.rows_by_type(reference.donor[cells]).items():
                if len(cells) >= min_cells and len(own) >= MIN_DONOR_CELLS:
                    pool = self.genes.pool(donor, reference.features, reference.counts[cells[own]])
                    self.donors.setdefault(state, []).append(pool)

    def test(self) -> tuple[list[output.Tested], list[dict[str, Any]]]:
        """The tests, and the comparisons that too few patients allow."""
        tests: list[output.Tested] = []
        skipped = []
        in_order = sorted(self.patients, key=lambda k: (k[2] == UNMATCHED, k[2] == MATCHED, k))
        for lineage, against, cell_type in in_order:
            made = [pair for pair, _ in tests if pair["lineage"] == lineage]
            rivals = [p for p in made if cell_type == UNMATCHED or p["against"] == NORMAL]
            if cell_type in (MATCHED, UNMATCHED) and rivals:
                continue
            some, paired = self.patients[lineage, against, cell_type], against == NORMAL
            patients = len({pool.person for pool in some})
            donors = [] if paired else self.donors.get(cell_type, [])
            pair = groups.labels(ALL_CLONES, against, cell_type)
            pair |= {"lineage": lineage, "patients": patients, "donors": len(donors)}
            # A state that one of several donors has alone may be that person's own.
            enough = paired or len(donors) >= min(self.given_donors, MIN_DONORS)
            if patients >= MIN_PATIENTS and enough:
                table = pooled.paired_test(some) if paired else pooled.unpaired_test(some, donors)
                if not table.empty:
                    tests.append((pair, table))
                    continue
            skipped.append(pair | {"reason": "Too few people have enough cells and counts."})
        return tests, skipped


def _family(clone: dict[str, Any]) -> str | None:
    """A clone that makes red cells, or myeloid cells among others, is of a myeloid neoplasm."""
    own = clone["lineage_fractions"] if clone["lineage"] == "mixed" else [clone["lineage"]]
    return "myeloid" if "myeloid" in own or "erythroid" in own else clone["lineage"]


def run_cohort(
    options: ContrastOptions, out: Path, *, force: bool, threads: int, step: Progress
) -> dict[str, Any]:
    """Write the files, and return what `contrast.json` says of the results."""
    if not options.calls.is_dir():
        raise InputError(f"{options.calls} is no folder. Give the results of `call` or `batch`.")
    if options.matrices.further:
        raise InputError(
            f"{options.calls} is a cohort's folder. Give its sheet, or its one object."
        )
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

    with output.contrast_folder(out, options, force=force) as staging, threadpool_limits(1):
        layer = finished[0][1].summary["parameters"]["layer"]
        reference = read_reference(own[0], layer, threads, step)
        pools, tallies, digest = PatientPools(reference), {}, cache(checksum)
        for (sample, results), its in zip(finished, own, strict=True):
            step(f"Testing {sample.name}")
            try:
                cells = group_cells(results, its, reference, digest, threads)
            except InputError as error:
                raise InputError(f"{sample.name}: {error}") from error
            if reference and reference.holds(cells.barcodes, cells.counts):
                continue
            folder = staging / SAMPLES / sample.member.sample
            folder.mkdir(parents=True)
            tallies[sample.name] = len(contrast_sample(cells, its, folder, threads)["comparisons"])
            pools.add(sample.patient or sample.name, cells, its)
            for warning in warnings_on_calls(results.summary):
                warned[warning].append(sample.name)

        if not tallies:
            raise InputError("`reference=` holds every sample. Name only the healthy ones.")
        step("Testing across the patients")
        tests, skipped = pools.test()
        features = pools.genes.features or cells.features
        compared = output.write_tests(tests, ["patients"], features, options, staging, ["lineage"])
        lack = f"{MIN_PATIENTS} patients with {options.min_cells:,} confident cells in each group"
        lack += " and a clone of the same lineage"
        lack += f", or of {MIN_DONORS} donors with cells of that state" * (pools.given_donors > 1)
        warnings = [f"{listing(names)}: {text}" for text, names in warned.items()]
        if pools.given_donors == 1:
            warnings.append(ONE_DONOR)
        content = {"samples": tallies, "markers": reference.markers if reference else {}}
        content |= output.describe(compared, skipped, lack, warnings, own[0])
        output.write_summary(options, content, staging)
    return content


def _sample_options(
    samples: Sequence[CohortSample], options: ContrastOptions
) -> list[ContrastOptions]:
    """A sheet names each sample's counts, and its side files where the options name none."""
    each = [replace(options, calls=options.calls / sample.member.sample) for sample in samples]
    if options.counts.is_dir() or h5py.is_hdf5(options.counts):
        return each
    for number, row in enumerate(sheet_options(options.counts, samples)):
        own = {
            name: [getattr(options, name) or getattr(one, name) for one in row.libraries]
            for name in SIDE_FILES
        }
        files: dict = {name: next(filter(None, values), None) for name, values in own.items()}
        matrices = of_libraries(own | {"counts": [one.counts for one in row.libraries]})
        each[number] = replace(each[number], counts=row.counts, matrices=matrices, **files)
    return each
