"""The jobs that a sheet asks for, whether one has changed, and the memory that it will need."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import h5py

from partcnv_cli import __version__
from partcnv_cli.cohort.columns import OTHER_USE, read_options, with_columns
from partcnv_cli.cohort.sheet import Sheet, SheetRow, refuse_rows
from partcnv_cli.counts.alleles.file_names import allele_files
from partcnv_cli.counts.cell_table import CellTable
from partcnv_cli.counts.read import input_files, open_counts
from partcnv_cli.data.options import FILES_OR_COLUMNS, NO_LIBRARIES, CallOptions, Method
from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import SUMMARY, file_digest
from partcnv_cli.loading import read_hypothesis
from partcnv_cli.results.haplotype_file import HAPLOTYPES
from partcnv_cli.results.result_folders import open_results

# What Snakemake's own two processes take inside a Slurm job.
ENGINE_MEMORY_MB = 500
# `benchmarks/cohort_scale.py --sizes` sets these beside the measured peaks.
BASE_MEMORY_MB = 1_000
MEMORY_PER_INPUT_MB = 8
# Where the counts stay on disk. A cell takes 3 kB with one clone, and more with many changes.
MEMORY_PER_CELL_MB = 0.005

content_digest = cache(file_digest)


@dataclass(frozen=True)
class Job:
    row: SheetRow
    options: CallOptions
    files: dict[str, list[Path]]  # what is read for each option that is a path
    earlier: str  # the sample of the sheet that it follows, or ""
    shares: list[float]  # of each matrix's cells, that it reads


class ColumnCheck:
    """Tries the columns that rows name on their files, which are opened once while rows agree."""

    def __init__(self) -> None:
        self.files = ExitStack()
        self._source: object = None
        self._table: CellTable | None = None
        self._shares: dict[tuple[str, str], float] = {}

    def chosen_share(self, options: CallOptions, *, alone: bool) -> float:
        """Unless the matrix is `alone`, a column or a value may be another's of the sample."""
        matrix = input_files(options.counts)[0]
        given = {name: getattr(options, name) for name in FILES_OR_COLUMNS}
        named = {
            n: text for n, text in given.items() if isinstance(text, str) and text != NO_LIBRARIES
        }
        # Only HDF5 gives its barcodes without its counts. For the rest, the run will tell.
        if not named or not h5py.is_hdf5(matrix) or not (table := self._open(options)):
            return 1
        for name, text in named.items():
            if (name, text) not in self._shares:
                try:
                    self._shares[name, text] = _share(table, name, text)
                except InputError as error:
                    if alone:
                        raise InputError(f"{name}: {error} {OTHER_USE}") from None
        return self._shares.get(("cells", named.get("cells", "")), 1)

    def _open(self, options: CallOptions) -> CellTable | None:
        metadata = (options.metadata, options.cells) if options.metadata else ()
        if self._source != (source := (options.counts, options.layer, metadata)):
            self.files.close()
            self._source, self._table, self._shares = source, None, {}
            with suppress(InputError):  # A damaged file fails its own samples, and no others.
                counts = self.files.enter_context(open_counts(options.counts, options.layer))
                self._table = CellTable(counts, *metadata)
        return self._table


def jobs_of(
    sheet: Sheet, rows: Iterable[SheetRow], method: Method, links: Mapping[str, str]
) -> list[Job]:
    """The jobs of `rows`, each after those of the samples that it follows, by `links`.

    Checks their options, karyotypes and paths, and names every row that is wrong.
    """
    by_name = {row.sample: row for row in sheet.rows}
    ordered: dict[str, SheetRow] = {}
    for row in rows:
        line = [row.sample]
        while line[-1] in links and line[-1] not in ordered:
            line.append(links[line[-1]])
        ordered |= {name: by_name[name] for name in reversed(line)}

    jobs, problems, check = [], [], ColumnCheck()
    with check.files:
        for row in ordered.values():
            try:
                jobs.append(_job(row, sheet.path.parent, method, links.get(row.sample, ""), check))
            except (InputError, OSError) as error:
                problems.append((row, with_columns(str(error))))
    refuse_rows(sheet.path, sorted(problems, key=lambda problem: problem[0].line))
    return jobs


def job_digest(job: Job, earlier: str) -> str:
    """Follows the files' contents, so that a copied or touched cohort is not run again.

    `earlier` is the fingerprint of the sample that it follows.
    """
    return _digest(job, content_digest, earlier)


def task_lines(rows: Iterable[SheetRow], jobs: Sequence[Job]) -> Iterator[str]:
    """The table of `batch --check`."""
    stamp, by_name = stamps(jobs), {job.row.sample: job for job in jobs}
    yield "task\tsample\tmemory_mb\tstamp\tearlier"
    for row in rows:
        job = by_name[row.sample]
        yield f"{row.task}\t{row.sample}\t{memory_mb(job)}\t{stamp[row.sample]}\t{job.earlier}"


def stamps(jobs: Sequence[Job]) -> dict[str, str]:
    """As `job_digest`, from sizes and dates, for an engine that plans without reading files."""

    def state(path: Path) -> str:
        status = path.stat()
        return f"{status.st_size} {status.st_mtime_ns}"

    found: dict[str, str] = {}
    for job in jobs:
        context = f"{job.row.request} {job.earlier} {found.get(job.earlier)}"
        # The letter keeps it text. As a number, the likes of 12e3456789012345 crash pandas.
        found[job.row.sample] = "s" + _digest(job, state, context)[:16]
    return found


def memory_mb(job: Job) -> int:
    def size(paths: Iterable[Path]) -> float:
        return MEMORY_PER_INPUT_MB * sum(path.stat().st_size for path in paths) / 1e6

    total, matrices = 0.0, job.options.libraries
    for options, share in zip(matrices, job.shares, strict=True):
        counts = share * size(files := input_files(options.counts))
        if counts * len(matrices) > BASE_MEMORY_MB and h5py.is_hdf5(files[0]):
            with suppress(InputError), open_counts(options.counts, options.layer) as source:
                if source.stream:
                    counts = min(counts, MEMORY_PER_CELL_MB * share * len(source.barcodes))
        total += counts
    total += size(path for name, own in job.files.items() if name != "counts" for path in own)
    return ENGINE_MEMORY_MB + BASE_MEMORY_MB + math.ceil(total)


def _job(row: SheetRow, folder: Path, method: Method, earlier: str, check: ColumnCheck) -> Job:
    cells = [
        {name: text for name, text in each.cells.items() if not (earlier and name == "earlier")}
        for each in row.libraries
    ]
    options = read_options(cells, folder, method)
    if earlier and options.method != Method.ADJUSTED:
        raise InputError("earlier needs the default method, adjusted.")
    read_hypothesis(options)
    files: dict[str, list[Path]] = {}
    for name, path in options.paths:
        if name != "earlier":
            own = allele_files(path) if name == "alleles" else input_files(path)
            files.setdefault(name, []).extend(own)
    if options.earlier:
        open_results(options.earlier)
        files["earlier"] = [options.earlier / SUMMARY, *options.earlier.glob(HAPLOTYPES)]
    shares = [check.chosen_share(each, alone=not options.further) for each in options.libraries]
    return Job(row, options, files, earlier, shares)


def _share(table: CellTable, option: str, text: str) -> float:
    if option in ("cells", "normal"):
        return float(table.select(text, some=option == "normal")[0].mean())
    table.column(text)
    return 1


def _digest(job: Job, identify: Callable[[Path], str], context: str) -> str:
    files = {name: list(map(identify, paths)) for name, paths in job.files.items()}
    given = [each.given for each in job.options.libraries]
    # A path counts by its files alone.
    text = json.dumps([__version__, given, files, context], sort_keys=True, default=lambda path: [])
    return hashlib.sha256(text.encode()).hexdigest()
