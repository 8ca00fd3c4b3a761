"""The subcommands for one sample: call, power, report and normalize."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from partcnv_cli.commands import arguments
from partcnv_cli.data.options import CallOptions
from partcnv_cli.errors import InputError
from partcnv_cli.terminal import progress, say, say_each


@arguments.with_call_options()
def call(
    options: CallOptions,
    *,
    out: arguments.Out,
    report: Annotated[bool, Option("--report", help="Also write report.html.")] = False,
    threads: arguments.Threads = 1,
    force: arguments.Force = False,
) -> None:
    """Say which cells carry each gain or loss, be it listed or not."""
    from partcnv_cli.pipeline import run_call
    from partcnv_cli.report import REPORT, add_report, require_extra
    from partcnv_cli.results.overview import print_overview

    if report:
        require_extra()
    # Every file is written before anything is printed, as a reader such as `head` may leave early.
    with progress() as step:
        summary = run_call(
            options, out, force=force, remade=[REPORT] * report, threads=threads, step=step
        )
        page = add_report(out) if report else None
    print_overview(summary)
    if page:
        say(f"Wrote {page}.")


@arguments.with_call_options(without=("method", "cell_types", "doublets"))
def power(
    options: CallOptions,
    *,
    as_json: Annotated[bool, Option("--json", help="Print JSON, not a table.")] = False,
    threads: arguments.Threads = 1,
) -> None:
    """Say how well this sample could show each gain or loss."""
    from partcnv_cli.pipeline import run_power
    from partcnv_cli.results.overview import print_power
    from partcnv_cli.results.text import json_text

    with progress() as step:
        content = run_power(options, threads=threads, step=step)
    if as_json:
        print(json_text(content))
    else:
        print_power(content)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out of `partcnv call`.")],
    *,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new file, in place of DIR/report.html.")
    ] = None,
) -> None:
    """Write a sample's results as one HTML page, for a haematologist to read."""
    from partcnv_cli.io.folder import new_file
    from partcnv_cli.report import add_report, render_report

    if out is None:
        out = add_report(folder)
    else:
        with new_file(out) as draft:
            draft.write_text(render_report(folder), encoding="utf-8")
    say(f"Wrote {out}.")


def normalize(
    counts: arguments.Matrix,
    *,
    out: arguments.Out,
    layer: arguments.Layer = None,
    allow_umi: Annotated[
        bool, Option("--allow-umi", help="Go on even if the counts look like UMIs.")
    ] = False,
    threads: arguments.Threads = 1,
    force: arguments.Force = False,
) -> None:
    """Normalise read counts without UMIs, such as Smart-seq2, by SC2P."""
    from partcnv_cli.counts.find import file_name
    from partcnv_cli.counts.kind import has_read_counts
    from partcnv_cli.counts.read import checksum, input_files, read_counts
    from partcnv_cli.counts.sc2p.phases import fit_sc2p
    from partcnv_cli.io.folder import result_folder
    from partcnv_cli.results.normalized import write_normalized

    files = input_files(counts)
    with result_folder(out, force=force, inputs=files, copied=files) as folder, progress() as step:
        step("Reading the counts")
        matrix = read_counts(counts, layer=layer)
        reads = has_read_counts(matrix.counts)
        if matrix.counts.nnz and not (reads or allow_umi):
            raise InputError(
                f"{counts} looks like UMI counts. SC2P is not meant for them, and would take most "
                "for background. Scale them by each cell's total, or add --allow-umi if they are "
                "shallow read counts."
            )
        step("Fitting the phases and bias curves")
        fit = fit_sc2p(matrix.counts)
        step("Writing the tables")
        provenance = {
            "parameters": {"layer": layer, "allow_umi": allow_umi},
            "input": {
                "name": file_name(counts),
                "sha256": checksum(counts),
                "kind": "reads" if reads else "umis",
            },
        }
        summary = write_normalized(folder, matrix, fit, provenance, reads=reads, threads=threads)
    say_each("warning", summary["warnings"])
    say(
        f"Normalised {summary['cells']:,} cells, with a median of "
        f"{summary['median_active_genes']:,.0f} active genes."
    )
