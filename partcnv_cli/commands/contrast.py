from pathlib import Path
from typing import Annotated

import typer

from partcnv_cli.commands import arguments


def contrast(
    counts: arguments.Counts,
    *,
    calls: Annotated[Path, typer.Option(metavar="DIR", help="The --out of `partcnv call`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of the calls.")],
    cell_types: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table: barcode, cell type. Without it, clusters."),
    ] = None,
    gene_sets: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.gmt", help="Gene sets to test for enrichment. Repeats."),
    ] = None,
    min_cells: Annotated[
        int, typer.Option(min=10, help="Skip a type with fewer clone or normal cells.")
    ] = 20,
    genes: Annotated[
        Path | None, typer.Option(metavar="GTF", help="The GTF of the calls, if they had one.")
    ] = None,
    threads: arguments.Threads = 1,
    force: arguments.Force = False,
) -> None:
    """Find the genes that differ between each clone and the normal cells of the same type."""
    from partcnv_cli.contrast.options import ContrastOptions
    from partcnv_cli.contrast.run import run_contrast
    from partcnv_cli.terminal import print_table, progress, say

    options = ContrastOptions(counts, calls, cell_types, tuple(gene_sets or ()), min_cells, genes)
    with progress() as step:
        summary = run_contrast(options, out, force=force, threads=threads, step=step)
    for skipped in summary["skipped"]:
        say(f"skipped {skipped['clone']} in {skipped['cell_type']}: {skipped['reason']}")
    for warning in summary["warnings"]:
        say(f"warning: {warning}")
    if compared := summary["comparisons"]:
        print_table(list(compared[0]), [list(map(str, row.values())) for row in compared])
        if out.resolve() == calls.resolve():
            say(f"Run `partcnv report` on {out} to put these results in the report.")
        else:
            say("The report shows a contrast only when --out is the folder of the calls.")
