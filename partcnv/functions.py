"""`partcnv call`, `partcnv query` and `partcnv parse` as functions."""

import os
import warnings
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import wraps
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd

from partcnv_cli.cohort.query import query_folder
from partcnv_cli.data.hypothesis import Kind
from partcnv_cli.data.options import CallOptions, Direction, Method, Normalization, file_or_column
from partcnv_cli.data.progress import in_words, silent
from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.display import as_json
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.pipeline import call_sample, files_read
from partcnv_cli.terminal import LOGGED, say

from .result import Result, ResultWarning, answer, region_texts

if TYPE_CHECKING:
    from anndata import AnnData

File = str | os.PathLike[str]
Choice = TypeVar("Choice", bound=StrEnum)
P = ParamSpec("P")

# What the results call a matrix that has no file.
IN_MEMORY = Path("AnnData object")


def _empty_as_default(function: Callable[P, Result]) -> Callable[P, Result]:
    """A keyword that comes from an empty cell of a table is not given, as in a sample sheet."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> Result:
        for name in [name for name, value in kwargs.items() if pd.isna(cast(Any, value)) is True]:
            del kwargs[name]
        return function(*args, **kwargs)

    return run


@_empty_as_default
def call(
    counts: "AnnData | File",
    *,
    karyotype: str | None = None,
    region: str | Sequence[str] = (),
    change: Kind | Sequence[Kind] = (),
    fraction: float | Sequence[float] = (),
    earlier: File | None = None,
    alleles: File | None = None,
    method: Literal["adjusted", "partcnv", "partcnvh"] = "adjusted",
    normalization: Literal["auto", "depth", "sc2p"] = "auto",
    layer: str | None = None,
    metadata: File | None = None,
    cells: File | None = None,
    genes: File | None = None,
    normal: File | None = None,
    batch: File | None = None,
    cell_types: File | None = None,
    profiles: File | None = None,
    doublets: bool = False,
    min_genes: int | None = None,
    max_mito: float | None = None,
    min_gene_share: float | None = None,
    seed: int = 0,
    threads: int = 1,
    progress: bool = True,
) -> Result:
    """Say which cells carry each gain or loss, with the very numbers of `partcnv call`.

    `counts` is an AnnData object, in memory or backed, or the path of a matrix. It is not changed,
    and no file is written. The keywords are the command's options: `cells` and `normal` take a
    file or "COLUMN=VALUE[,VALUE]", and `batch` and `cell_types` a file or a column of `obs`.
    `progress` names each step on standard error. A missing value, such as NaN, means the default.

    Bad input raises `InputError`, and each warning of the result is issued as a `ResultWarning`.
    """
    source = Path(counts) if isinstance(counts, str | os.PathLike) else counts
    if not isinstance(source, Path) and not hasattr(source, "obs_names"):
        raise TypeError(f"counts must be an AnnData object or a path, not {type(counts).__name__}")
    if hasattr(source, "mod"):
        raise InputError(
            'a MuData object has several modalities. Give its RNA, as in mdata["rna"].'
        )
    options = CallOptions(
        counts=source if isinstance(source, Path) else IN_MEMORY,
        karyotype=None if karyotype is None else _text("karyotype", karyotype),
        region=tuple(_text("region", each) for each in _several(region)),
        change=tuple(_choice("change", each, Direction) for each in _several(change)),
        fraction=tuple(_share("fraction", each) for each in _several(fraction)),
        earlier=_path(earlier),
        alleles=_path(alleles),
        method=_choice("method", method, Method),
        normalization=_choice("normalization", normalization, Normalization),
        layer=None if layer is None else _text("layer", layer),
        metadata=_path(metadata),
        cells=_file_or_column("cells", cells),
        genes=_path(genes),
        normal=_file_or_column("normal", normal),
        batch=_file_or_column("batch", batch),
        cell_types=_file_or_column("cell_types", cell_types),
        profiles=_path(profiles),
        doublets=bool(doublets),
        min_genes=None if min_genes is None else _whole("min_genes", min_genes, 1),
        max_mito=None if max_mito is None else _share("max_mito", max_mito),
        min_gene_share=None if min_gene_share is None else _share("min_gene_share", min_gene_share),
        seed=_whole("seed", seed, 0),
    ).checked()

    step = in_words(lambda text: say(f"partcnv: {text}"), LOGGED) if progress else silent
    files = call_sample(source, options, threads=_whole("threads", threads, 1), step=step)
    for text in files.warnings:
        warnings.warn(text, ResultWarning, stacklevel=3)
    return Result(files, [path.resolve() for path in files_read(source, options)])


def query(results: File | Result, region: str | Sequence[str]) -> pd.DataFrame:
    """The table of `partcnv query`: the shares of cells that have lost or gained each region.

    `results` is one sample's folder, a cohort's, or what `call` returned. A region is bands,
    positions or a gene. A share is NaN where the result cannot say, and `note` then says why.
    """
    if isinstance(results, Result):
        return results.query(region)
    notes: list[str] = []
    return answer(query_folder(Path(results), region_texts(region), notes), notes)


def parse(karyotype: str) -> dict[str, Any]:
    """A karyotype's clones, and the gains and losses of each, as `partcnv parse --json` gives."""
    return as_json(read_karyotype(_text("karyotype", karyotype)))


def _several(values: Any) -> tuple[Any, ...]:
    return tuple(np.atleast_1d(np.asarray(values, dtype=object)).tolist())


def _text(option: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"`{option}=` is {str(value)[:60]}, which is not text. Give one string.")
    return str(value)


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _file_or_column(option: str, value: File | None) -> Path | str | None:
    if isinstance(value, str):
        return file_or_column(option, value)
    if value is None or isinstance(value, os.PathLike):
        return _path(value)
    raise TypeError(f"`{option}=` takes a file or names a column. Put the values in `obs` first.")


def _choice(option: str, value: str, choices: type[Choice]) -> Choice:
    try:
        return choices(str(value).lower())
    except ValueError:
        raise InputError(f"`{option}=` is {value!r}. Give one of {', '.join(choices)}.") from None


def _whole(option: str, value: int, least: int) -> int:
    if not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise InputError(f"`{option}=` is {value!r}. Give a whole number from {least} up.")
    return int(value)


def _share(option: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 <= value <= 1:
        raise InputError(f"`{option}=` is {value!r}, not from 0 to 1. For 25%, write 0.25.")
    return float(value)
