from pathlib import Path
from typing import Annotated

import typer

from partcnv_cli.terminal import say


def collect(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder with a result folder for each sample.")
    ],
    *,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The sample sheet, if it has changed since the runs."),
    ] = None,
) -> None:
    """Gather a cohort's results in cohort.tsv, and in a table for MultiQC."""
    from partcnv_cli.cohort import TABLE
    from partcnv_cli.cohort.records import members_of, write_members
    from partcnv_cli.cohort.sheet import read_sheet
    from partcnv_cli.cohort.table import collect_cohort

    if sheet and folder.is_dir():
        write_members(folder, members_of(read_sheet(sheet)))
    collected = collect_cohort(folder)
    if collected.unlisted:
        say(f"note: not in the sheet, so left out: {', '.join(collected.unlisted)}.")
    counts = (f"{n:,} {state.replace('_', ' ')}" for state, n in collected.samples.most_common())
    say(f"Wrote {folder / TABLE}: {', '.join(counts)}.")
