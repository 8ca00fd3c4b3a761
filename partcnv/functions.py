"""`partcnv call`, `query`, `parse` and `profiles` as functions."""

import os
import warnings
from collections.abc import Sequence
from enum import StrEnum
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import pandas as pd

from partcnv_cli.data.hypothesis import Kind
from partcnv_cli.data.options import (
    FILES_OR_COLUMNS,
    IN_MEMORY,
    MAX_LIBRARIES,
    OF_A_LIBRARY,
    OPTION_TYPES,
    CallOptions,
    file_or_column,
    of_libraries,
)
from partcnv_cli.data.progress import in_words, silent
from partcnv_cli.errors import InputError
from partcnv_cli.karyotype.display import as_json
from partcnv_cli.loading import read_listed
from partcnv_cli.pipeline import call_sample, files_read
from partcnv_cli.terminal import LOGGED, say

from .result import Result, ResultWarning, one_or_many, query_frame

if TYPE_CHECKING:
    from anndata import AnnData

File = str | os.PathLike[str]
Files = File | Sequence[File | None] | None  # one for all the matrices, or one for each


def call(
    counts: "AnnData | File | Sequence[AnnData | File]",
    *,
    karyotype: str | None = None,
    dna: File | None = None,
    dna_sample: str | None = None,
    region: str | Sequence[str] = (),
    change: Kind | Sequence[Kind] = (),
    fraction: float | Sequence[float] = (),
    earlier: File | None = None,
    alleles: Files = None,
    method: Literal["adjusted", "partcnv", "partcnvh"] = "adjusted",
    normalization: Literal["auto", "depth", "sc2p"] = "auto",
    layer: str | Sequence[str | None] | None = None,
    metadata: Files = None,
    cells: Files = None,
    genes: File | None = None,
    normal: Files = None,
    batch: Files = None,
    cell_types: Files = None,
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

    A list of `counts` is one person's libraries. `alleles` is then a list of as many, with None for
    a library that has none. So may be `layer`, `metadata` and the four keywords above.

    Bad input raises `InputError`, and each warning of the result is issued as a `ResultWarning`.
    """
    keywords = dict(locals())
    del keywords["counts"]
    given = _filled(keywords)
    sources = list(map(_source, counts if isinstance(counts, list | tuple) else [counts]))
    progress, threads = given.pop("progress", True), _whole("threads", given.pop("threads", 1), 1)
    own: dict[str, list] = {"counts": [s if isinstance(s, Path) else IN_MEMORY for s in sources]}
    for name in given.keys() & OF_A_LIBRARY:
        value = given.pop(name)
        one_each = isinstance(value, list | tuple) and len(value) <= MAX_LIBRARIES
        own[name] = [
            None if pd.isna(each) is True else _option(name, each)
            for each in (value if one_each else [value])
        ]
    options = of_libraries(own, **{name: _option(name, value) for name, value in given.items()})

    step = in_words(lambda text: say(f"partcnv: {text}"), LOGGED) if progress else silent
    files = call_sample(sources, options.checked(), threads=threads, step=step)
    for text in files.warnings:
        warnings.warn(text, ResultWarning, stacklevel=2)
    return Result(files, [path.resolve() for path in files_read(options)])


def query(results: File | Result, region: str | Sequence[str]) -> pd.DataFrame:
    """The table of `partcnv query`: the shares of cells that have lost or gained each region.

    `results` is one sample's folder, a cohort's, or what `call` returned. A region is bands,
    positions or a gene. A share is NaN where the result cannot say, and `note` then says why.
    """
    if isinstance(results, Result):
        return results.query(region)
    return query_frame(Path(results), region)


def parse(
    karyotype: str | None = None, *, dna: File | None = None, dna_sample: str | None = None
) -> dict[str, Any]:
    """A karyotype's clones, and the gains and losses of each, as `partcnv parse --json` gives."""
    given = _filled({"karyotype": karyotype, "dna": dna, "dna_sample": dna_sample})
    if "dna" not in given:
        given["karyotype"] = karyotype  # It cannot be missing then, and is refused as no text.
    typed = {name: _option(name, value) for name, value in given.items()}
    return as_json(read_listed(CallOptions(counts=IN_MEMORY, **typed).checked()))


def profiles(results: File | Sequence[File], out: File) -> int:
    """Write a cohort's own normal profiles to the new file `out`, for `call`'s `profiles=`.

    `results` are folders of one sample or of a cohort. Returns the number of patients in the file,
    and issues a `ResultWarning` for samples that were left out.
    """
    from partcnv_cli.cohort.reference import write_reference

    folders = [results] if isinstance(results, str | os.PathLike) else results
    patients, texts = write_reference(list(map(Path, folders)), Path(out))
    for text in texts:
        warnings.warn(text, ResultWarning, stacklevel=2)
    return patients


def _filled(keywords: dict[str, Any]) -> dict[str, Any]:
    """A keyword that comes from an empty cell of a table is not given, as in a sample sheet."""
    return {name: value for name, value in keywords.items() if pd.isna(value) is not True}


def _source(counts: Any) -> "Path | AnnData":
    if isinstance(counts, str | os.PathLike):
        return Path(counts)
    if not hasattr(counts, "obs_names"):
        raise TypeError(f"counts must be an AnnData object or a path, not {type(counts).__name__}")
    if hasattr(counts, "mod"):
        raise InputError(
            'a MuData object has several modalities. Give its RNA, as in mdata["rna"].'
        )
    return counts


def _option(name: str, value: Any) -> Any:
    """A keyword's value as the field of `CallOptions` holds it."""
    annotation = OPTION_TYPES[name]
    kind = next(iter(get_args(annotation)), annotation)
    if get_origin(annotation) is tuple:
        return tuple(_value(name, each, kind) for each in one_or_many(value))
    return _value(name, value, kind)


def _value(name: str, value: Any, kind: Any) -> Any:
    if name in FILES_OR_COLUMNS and isinstance(value, str):
        return file_or_column(name, value)
    if name in FILES_OR_COLUMNS and not isinstance(value, os.PathLike):
        raise TypeError(f"`{name}=` takes a file or names a column. Put the values in `obs` first.")
    if kind is int:
        return _whole(name, value, 0 if name == "seed" else 1)
    if kind is float and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"`{name}=` is {value!r}, not from 0 to 1. For 25%, write 0.25.")
    if kind is str and not isinstance(value, str):
        raise InputError(f"`{name}=` is {str(value)[:60]}, which is not text. Give one string.")
    if issubclass(kind, StrEnum):
        if str(value).lower() not in list(kind):
            raise InputError(f"`{name}=` is {value!r}. Give one of {', '.join(kind)}.")
        return kind(str(value).lower())
    return kind(value)


def _whole(name: str, value: int, least: int) -> int:
    if not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise InputError(f"`{name}=` is {value!r}. Give a whole number from {least} up.")
    return int(value)
