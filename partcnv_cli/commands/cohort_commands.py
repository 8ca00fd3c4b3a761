"""The subcommands for a cohort: batch, collect, annotate, query and profiles."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from partcnv_cli.commands.arguments import Threads
from partcnv_cli.data.options import Method
from partcnv_cli.errors import InputError
from partcnv_cli.terminal import say, say_each

Columns = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="The sheet's own columns that the results may show."),
]


def batch(
    sheet: Annotated[
        Path, Argument(help="TSV, CSV or .xlsx with the columns sample, counts and karyotype.")
    ],
    *,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the samples' folders.")
    ] = None,
    jobs: Annotated[int, Option(min=1, help="Samples to run at once.")] = 1,
    threads: Threads = 1,
    task: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Run only the Nth sample, from 1, for a job array."),
    ] = None,
    sample: Annotated[str | None, Option(metavar="NAME", help="Run only this one.")] = None,
    method: Annotated[
        Method, Option(case_sensitive=False, help="For the rows that name none.")
    ] = Method.ADJUSTED,
    follow: Annotated[
        bool, Option(help="Call a patient's later sample with the clones of the one before.")
    ] = True,
    columns: Columns = None,
    report: Annotated[bool, Option("--report", help="Write each one's report.html.")] = False,
    check: Annotated[
        bool, Option("--check", help="Check the sheet and list its tasks, but run nothing.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Run unchanged samples too, and replace any results.")
    ] = False,
) -> None:
    """Call every sample of a sheet, and collect the results in one table.

    The sheet's other columns stay private, unless --columns names them.
    """
    if task is not None and sample is not None:
        raise BadParameter("give --task or --sample, not both.")
    if out is None and not check:
        raise BadParameter("give --out, the folder for the results.")
    from partcnv_cli.cohort.patients import Defaults, earlier_samples, order_notes
    from partcnv_cli.cohort.plan import jobs_of, task_lines
    from partcnv_cli.cohort.records import write_members
    from partcnv_cli.cohort.scheduler import Settings, run_jobs
    from partcnv_cli.cohort.sheet import read_sheet
    from partcnv_cli.report import require_extra

    defaults = Defaults(method, follow, _column_names(columns or []))
    listed = read_sheet(sheet, defaults.columns)
    say_each("note", listed.notes)
    chosen = [row for row in listed.rows if task in (None, row.task)]
    if not chosen:
        raise BadParameter(f"--task must be from 1 to {len(listed.rows)}, the sheet's samples.")
    chosen = [row for row in chosen if sample in (None, row.sample)]
    if not chosen:
        raise InputError(f"{sheet} has no sample {sample}. See its samples with --check.")
    links = earlier_samples(listed, defaults)
    say_each("note", order_notes(listed.rows, chosen))
    work = jobs_of(listed, chosen, method, links)
    if report:
        require_extra()
    if check or out is None:
        print(*task_lines(chosen, work), sep="\n")
        return

    write_members(out, listed, links, defaults)
    forced = frozenset(row.sample for row in chosen if force)
    failed = run_jobs(work, Settings(out, threads, report, forced), at_once=jobs)
    if task is None and sample is None:
        collect(out)
    if failed:
        raise Exit(1)


def collect(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A folder with a result folder for each sample.")
    ],
    *,
    sheet: Annotated[
        Path | None,
        Option(metavar="FILE", help="The sample sheet, if it has changed since the runs."),
    ] = None,
    columns: Columns = None,
) -> None:
    """Gather a cohort's results in tables, and in a page for the cohort and each patient."""
    if columns is not None and sheet is None:
        raise BadParameter("--columns needs --sheet, since no result holds the others.")
    from partcnv_cli.cohort.collect import collect_cohort

    collect_cohort(folder, sheet, None if columns is None else _column_names(columns))


def annotate(
    source: Annotated[
        list[Path],
        Argument(
            metavar="OBJECT",
            help="An .h5ad file or Zarr store, or the sheet or the matrices that were called.",
        ),
    ],
    results: Annotated[
        Path, Argument(help="The --out of `partcnv batch`, or of one `partcnv call`.")
    ],
    *,
    out: Annotated[Path, Option(metavar="NEW.h5ad", help="The new file.")],
    sample_column: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Of obs, with the samples' names, if not evident."),
    ] = None,
    cells: Annotated[
        str | None,
        Option(metavar="COLUMN=VALUES", help="For one sample's folder: its cells in obs."),
    ] = None,
) -> None:
    """Write an .h5ad file with each cell's call, clone, score and copy numbers."""
    if sample_column is not None and cells is not None:
        raise BadParameter("give --sample-column or --cells, not both.")
    from partcnv_cli.cohort.annotate import annotate_object

    annotate_object(source, results, out, sample_column=sample_column, cells=cells)


def query(
    results: Annotated[
        Path, Argument(help="The --out of one `partcnv call`, or of `partcnv batch`.")
    ],
    *,
    region: Annotated[
        list[str],
        Option(metavar="REGION|GENE", help="As in 5q31, 7, chr17:1-8,000,000 or TP53. Repeats."),
    ],
) -> None:
    """Print the share of each sample's cells that has lost or gained a region or a gene."""
    from partcnv_cli.cohort.query import query_table
    from partcnv_cli.results.tables import table_text

    table, notes = query_table(results, region)
    say_each("note", notes)
    say("note: a change that is much shorter than `limit_for` can be missed in any share of cells.")
    sys.stdout.writelines(table_text(table))


def profiles(
    results: Annotated[list[Path], Argument(help="The --out of `batch` or `call`. Repeats.")],
    *,
    out: Annotated[Path, Option(metavar="FILE", help="A new file, such as lab.tsv.gz.")],
) -> None:
    """Make a cohort's results into normal profiles, for --profiles."""
    from partcnv_cli.cohort.reference import write_reference

    patients, warnings = write_reference(results, out)
    say_each("warning", warnings)
    say(f"Wrote {out}, from {patients:,} patient{'s' * (patients != 1)}.")


def _column_names(given: list[str]) -> tuple[str, ...]:
    return tuple(name.strip() for text in given for name in text.split(",") if name.strip())
