"""Arguments and options that several subcommands take."""

from collections.abc import Callable, Collection
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from partcnv_cli.data.options import (
    FILES_OR_COLUMNS,
    OF_A_LIBRARY,
    CallOptions,
    Direction,
    Method,
    Normalization,
    file_or_column,
    of_libraries,
)
from partcnv_cli.errors import InputError, with_flags

Command = Callable[..., None]

FORMS = "Raw counts: Cell Ranger HDF5, an MTX folder, .h5ad, .h5mu, Zarr, CSV or TSV."
Matrix = Annotated[Path, Argument(help=FORMS)]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results in that folder.")]
Threads = Annotated[int, Option(min=1, help="Threads to use. The results do not change.")]
Layer = Annotated[str | None, Option(help="Where an .h5ad file holds its raw counts.")]
Karyotype = Annotated[str | None, Option(metavar="ISCN", help="The patient's karyotype.")]
KaryotypeFile = Annotated[
    Path | None, Option(metavar="FILE", help="A file that holds the karyotype.")
]
Dna = Annotated[
    Path | None, Option(metavar="FILE", help="Copy-number segments from DNA: a table or a VCF.")
]
DnaSample = Annotated[str | None, Option(metavar="NAME", help="The sample to read in that file.")]


def _file(text: str, metavar: str = "FILE") -> Any:
    return Annotated[Path | None, Option(metavar=metavar, help=text)]


def _files(text: str, metavar: str = "FILE") -> Any:
    return Annotated[list[Path] | None, Option(metavar=metavar, help=text)]


def _cells(text: str) -> Any:
    return Annotated[list[str] | None, Option(metavar="FILE|COLUMN=VALUES", help=text)]


def _labels(text: str) -> Any:
    return Annotated[list[str] | None, Option(metavar="FILE|COLUMN", help=text)]


def _share(text: str) -> Any:
    return Annotated[float | None, Option(min=0, max=1, help=text)]


# The command line's form of each field of `CallOptions`, which has the defaults.
CALL_OPTIONS: dict[str, Any] = {
    "counts": Annotated[
        list[Path], Argument(help=f"{FORMS} Several are libraries of one person's sample.")
    ],
    "karyotype": Karyotype,
    "karyotype_file": KaryotypeFile,
    "dna": Dna,
    "dna_sample": DnaSample,
    "region": Annotated[
        list[str] | None,
        Option(help="Bands or GRCh38 positions, as from FISH or an array. Repeats."),
    ],
    "change": Annotated[
        list[Direction] | None, Option(case_sensitive=False, help="One for each --region.")
    ],
    "fraction": Annotated[
        list[float] | None,
        Option(min=0, max=1, help="The share of cells expected, one for each --region."),
    ],
    "earlier": _file("The results of the patient's last sample, whose clones to follow.", "DIR"),
    "alleles": _files("cellsnp-lite's folder, or Numbat's table; one for each matrix.", "PATH"),
    "method": Annotated[
        Method, Option(case_sensitive=False, help="The published two suit one sorted cell type.")
    ],
    "normalization": Annotated[
        Normalization, Option(case_sensitive=False, help="sc2p is for read counts.")
    ],
    "normal": _cells("Cells known to be normal, as in cell_type=T,NK, or a control matrix."),
    "batch": _labels("Each cell's library, in place of those found; or none."),
    "cell_types": _labels("Each cell's type."),
    "profiles": _file("A file from `partcnv profiles`, or a table of normal profiles."),
    "doublets": Annotated[
        bool, Option("--doublets", help="Leave out droplets that seem to hold two cells.")
    ],
    "layer": Annotated[list[str] | None, Option(help="Where an .h5ad file holds its raw counts.")],
    "metadata": _files("A table of barcodes, whose columns other options can name."),
    "cells": _cells("Use only these cells, as in sample=P1."),
    "genes": _file("Gene positions of your own.", "GTF"),
    "min_genes": Annotated[
        int | None, Option(min=1, help="Leave out cells with fewer genes (UMIs: 200; reads: 500).")
    ],
    "max_mito": _share("Leave out cells over this mitochondrial share (0.2)."),
    "min_gene_share": _share("Leave out genes seen in a smaller share of cells (0.001)."),
    "seed": Annotated[int, Option(min=0, help="For the random choices of the fit.")],
}


def with_call_options(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command `CALL_OPTIONS` beside its own. It gets them as its first parameter."""
    defaults = {each.name: each.default for each in fields(CallOptions)}
    defaults["counts"] = Parameter.empty
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name), annotation=form)
        for name, form in CALL_OPTIONS.items()
        if name not in without
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            options = _call_options({each.name: given.pop(each.name) for each in shared})
            command(options, **given)

        _, *own = signature(command).parameters.values()
        run.__signature__ = Signature([*shared, *own])  # type: ignore[attr-defined]
        return run

    return decorate


def _call_options(given: dict[str, Any]) -> CallOptions:
    file = given.pop("karyotype_file")
    if file and given["karyotype"] is not None:
        raise BadParameter("give --karyotype or --karyotype-file, not both.")
    given["karyotype"] = karyotype_text(given["karyotype"], file)
    given |= {name: tuple(given[name] or ()) for name in ("region", "change", "fraction")}
    own = {name: given.pop(name, None) or [] for name in OF_A_LIBRARY}
    own |= {name: [file_or_column(name, text) for text in own[name]] for name in FILES_OR_COLUMNS}
    try:
        return of_libraries(own, **given).checked()
    except InputError as error:
        raise BadParameter(with_flags(str(error))) from None


def karyotype_text(karyotype: str | None, file: Path | None) -> str | None:
    if file is None:
        return karyotype
    from partcnv_cli.karyotype.reading import karyotype_in_file

    return karyotype_in_file(file)
