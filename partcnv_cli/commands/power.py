from typing import Annotated

import typer

from partcnv_cli.commands import arguments
from partcnv_cli.data.options import CallOptions


@arguments.with_call_options(without=("method", "cell_types", "doublets"))
def power(
    options: CallOptions,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    threads: arguments.Threads = 1,
) -> None:
    """Say how well this sample could show each gain or loss."""
    from partcnv_cli.pipeline import run_power
    from partcnv_cli.results.power_table import print_power
    from partcnv_cli.results.text import json_text
    from partcnv_cli.terminal import progress

    with progress() as step:
        content = run_power(options, threads=threads, step=step)
    if as_json:
        print(json_text(content))
    else:
        print_power(content)
