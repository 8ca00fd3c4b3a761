"""The `partcnv` command: its subcommands, and the one place where errors become exit codes."""

import gc
import os
import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from partcnv_cli import __version__
from partcnv_cli.commands.cohort_commands import annotate, batch, collect, profiles, query
from partcnv_cli.commands.contrast import contrast
from partcnv_cli.commands.parse import parse
from partcnv_cli.commands.sample_commands import call, normalize, power, report
from partcnv_cli.commands.simulate import simulate
from partcnv_cli.errors import InputError, with_flags
from partcnv_cli.terminal import say

COMMANDS: dict[str, dict[Any, str]] = {
    "Start with": {
        call: "Find one sample's clones, cell by cell.",
        batch: "Call every sample of a sheet.",
        report: "Write a result's page for a haematologist.",
    },
    "Before a call": {
        parse: "Show a karyotype's clones and risk group.",
        power: "Say what a sample could show.",
        normalize: "Normalise read counts without UMIs.",
        simulate: "Make a sample with known clones.",
    },
    "With the results": {
        query: "Ask about a region or a gene.",
        annotate: "Add the calls to an .h5ad file.",
        contrast: "Find the genes that differ in a clone.",
        collect: "Gather a cohort's tables and pages.",
        profiles: "Make a cohort into a normal reference.",
    },
}


class Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, commands in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{c.__name__:9}", text) for c, text in commands.items()])


class PlainTypes(TyperCommand):
    """Typer shows what may repeat as `<list[Path]>`, and has no setting for an argument's type."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            own = (each for each in self.get_params(ctx) if each.param_type_name == kind)
            if rows := list(filter(None, (each.get_help_record(ctx) for each in own))):
                with formatter.section(f"{kind.title()}s"):
                    formatter.write_dl([(_item_type(name), text) for name, text in rows])


def _item_type(name: str) -> str:
    return re.sub(r"<list\[(.*)\]>", lambda found: f"<{found[1].lower()}>", name)


app = typer.Typer(
    cls=Grouped,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (each for group in COMMANDS.values() for each in group):
    app.command(cls=PlainTypes)(command)


def show_version(wanted: bool) -> None:
    if wanted:
        print(f"partcnv {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find the cells that carry a karyotype's gains and losses in single-cell RNA-seq data."""


def main() -> None:
    # BLAS reads these as it loads, and would otherwise start a thread for every core of the node.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # At its usual pace the collector searches the libraries for cycles over and over as they load.
    gc.set_threshold(200_000)
    try:
        app(prog_name="partcnv")
    except InputError as error:
        say(f"error: {with_flags(str(error))}")
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}. Check the path, its permissions and space.")
        sys.exit(1)
    except MemoryError:
        say("error: out of memory. Ask for more, or limit the analysis with --cells.")
        sys.exit(1)
    finally:
        # Spares the search that Python would make as it exits.
        gc.freeze()
