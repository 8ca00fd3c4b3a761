from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partcnv_cli.commands import arguments
from partcnv_cli.commands.collect import collect
from partcnv_cli.data.options import Method
from partcnv_cli.errors import InputError
from partcnv_cli.terminal import say

if TYPE_CHECKING:
    from partcnv_cli.cohort.scheduler import Outcome
    from partcnv_cli.cohort.sheet import Sheet, SheetRow


def batch(
    sheet: Annotated[
        Path,
        typer.Argument(help="TSV, CSV or .xlsx with the columns sample, counts and karyotype."),
    ],
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the samples' folders.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Samples to run at once.")] = 1,
    threads: arguments.Threads = 1,
    task: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Run only the Nth sample, from 1, for a job array."),
    ] = None,
    sample: Annotated[str | None, typer.Option(metavar="NAME", help="Run only this one.")] = None,
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="For the rows that name none.")
    ] = Method.ADJUSTED,
    follow: Annotated[
        bool, typer.Option(help="Call a patient's later sample with the clones of the one before.")
    ] = True,
    columns: arguments.SheetColumns = None,
    report: Annotated[bool, typer.Option("--report", help="Write each one's report.html.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Check the sheet and list its tasks, but run nothing.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Run unchanged samples too, and replace any results.")
    ] = False,
) -> None:
    """Call every sample of a sheet, and collect the results in one table.

    The sheet's other columns stay private, unless --columns names them.
    """
    if task is not None and sample is not None:
        raise typer.BadParameter("give --task or --sample, not both.")
    if out is None and not check:
        raise typer.BadParameter("give --out, the folder for the results.")
    from partcnv_cli.cohort.patients import Defaults, earlier_samples, order_notes
    from partcnv_cli.cohort.plan import jobs_of, memory_mb, stamps
    from partcnv_cli.cohort.records import write_members
    from partcnv_cli.cohort.scheduler import Settings, run_jobs
    from partcnv_cli.cohort.sheet import read_sheet
    from partcnv_cli.report import require_extra

    defaults = Defaults(method, follow, arguments.column_names(columns))
    listed = read_sheet(sheet, defaults.columns)
    for note in listed.notes:
        say(f"note: {note}")
    chosen, links = _chosen(listed, task, sample), earlier_samples(listed, defaults)
    for note in order_notes(listed.rows, chosen):
        say(f"note: {note}")
    work = jobs_of(listed, chosen, method, links)
    if report:
        require_extra()
    if check or out is None:
        stamp, by_name = stamps(work), {job.row.sample: job for job in work}
        print("task\tsample\tmemory_mb\tstamp\tearlier")
        for row in chosen:
            job = by_name[row.sample]
            print(row.task, row.sample, memory_mb(job), stamp[row.sample], job.earlier, sep="\t")
        return

    write_members(out, listed, links, defaults)
    forced = frozenset(row.sample for row in chosen if force)
    settings = Settings(out=out, threads=threads, report=report, forced=forced)
    failed = False
    for number, outcome in enumerate(run_jobs(work, settings, at_once=jobs), start=1):
        failed |= outcome.state == "failed"
        _tell(outcome, out, f"[{number}/{len(work)}]")
    if task is None and sample is None:
        collect(out)
    if failed:
        raise typer.Exit(1)


def _chosen(sheet: "Sheet", task: int | None, sample: str | None) -> list["SheetRow"]:
    rows = [row for row in sheet.rows if task in (None, row.task) and sample in (None, row.sample)]
    if rows:
        return rows
    if task is None:
        raise InputError(f"{sheet.path} has no sample {sample}. See its samples with --check.")
    raise typer.BadParameter(f"--task must be from 1 to {len(sheet.rows)}, the sheet's samples.")


def _tell(outcome: "Outcome", out: Path, count: str) -> None:
    from partcnv_cli.cohort.cohort_tables import nothing_to_show
    from partcnv_cli.cohort.members import changes_of
    from partcnv_cli.results.lineage_words import lineages_of
    from partcnv_cli.results.overview import percent
    from partcnv_cli.results.result_folders import open_results

    name, earlier = outcome.job.row.sample, outcome.job.earlier
    if outcome.error:
        say(f"{count} {name} failed: {outcome.error}")
        return
    heading = f"{count} {name} {outcome.state}{f', following {earlier}' if earlier else ''}"
    try:
        results = open_results(out / name)
    except (InputError, OSError):  # Another task is replacing it.
        say(heading)
        return
    summary = results.summary
    findings = [
        f"{each['id']} {each['verdict']}"
        + (f" {percent(each['fraction'])}" if each["verdict"] == "detected" else "")
        for each in changes_of(summary)
    ]
    if lineages := lineages_of(summary["clones"]):
        findings.append(f"lineage {', '.join(lineages)}")
    if donor := summary["donor"]:
        findings.append(f"donor {percent(donor['fraction'])}, recipient {donor['verdict']}")
    say(f"{heading}: {'; '.join(findings) or nothing_to_show(results)}")
    for kind in ("note", "warning"):
        for text in summary[f"{kind}s"]:
            say(f"  {kind}: {text}")
