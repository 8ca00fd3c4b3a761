"""Choosing and labelling a matrix's cells, by a file or by a column."""

import difflib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from partcnv_cli.counts.checks import check_barcodes
from partcnv_cli.counts.labels import (
    OwnSample,
    read_barcodes,
    read_columns,
    read_labels,
    tidy_label,
)
from partcnv_cli.counts.libraries import evident_columns
from partcnv_cli.counts.source import CountSource, LazyColumns, spread
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key

SHOWN_NAMES = 8


class CellTable:
    """The matrix's own columns, and those of a metadata file, which come first.

    Every array has an entry for each of the matrix's barcodes.
    """

    def __init__(
        self, source: CountSource, metadata: Path | None = None, cells: Path | str | None = None
    ) -> None:
        """`cells` tells whose a barcode is, where several samples of a study have it."""
        self._source = source
        self.columns = dict(source.columns)
        if metadata:
            choice = cells if isinstance(cells, str) and "=" in cells else ""
            self.columns |= self._metadata(metadata, choice)

    def column(self, name: str) -> np.ndarray:
        """Each barcode's value, or None."""
        alike = [known for known in self.columns if column_key(known) == column_key(name)]
        if name in self.columns or len(alike) == 1:
            values = self.columns[name if name in self.columns else alike[0]]().tolist()
            tidied = {value: tidy_label(value) for value in set(values) - {None}}
            return np.fromiter(map(tidied.get, values), dtype=object, count=len(values))
        if not self.columns:
            raise InputError(
                f"{name} is no file, and {self._source.name} has no columns. Check the path, or "
                "give a table of barcodes with that column as `metadata=`."
            )
        raise InputError(
            f"there is no file or column {name}. The columns are {nearest(name, self.columns)}."
        )

    def labels(self, given: Path | str, kind: str) -> np.ndarray:
        """From a table or a column. `kind` is "cell type" or "batch"."""
        if isinstance(given, Path):
            return read_labels(given, self._unique_barcodes(), kind)
        return self.column(given)

    def select(self, given: Path | str, *, some: bool = False) -> tuple[np.ndarray, list[str]]:
        """The mask of a list or of COLUMN=VALUE[,VALUE], and the values that no cell has.

        Such a value is refused, unless `some` allows it beside one that cells do have.
        """
        if isinstance(given, Path):
            if not given.exists():
                raise InputError(
                    f"{given} does not exist. Give a file, or COLUMN=VALUE as in sample=P1."
                )
            return read_barcodes(given, self._unique_barcodes()), []
        name, _, wanted = given.partition("=")
        values = self.column(name.strip()).tolist()
        known = set(values) - {None}
        found, absent = _named_values(wanted, known)
        if not found or (absent and not some):
            stranger = absent[0] if absent else ""
            raise InputError(
                f"no cell has the {name.strip()} {stranger!r}. "
                f"The values are {nearest(stranger, known) or 'all missing'}."
            )
        return np.fromiter(map(found.__contains__, values), bool, len(values)), absent

    def umap(self) -> np.ndarray | None:
        """(barcodes, 2): the object's own, or else the columns UMAP_1 and UMAP_2, as in Seurat."""
        if (own := self._source.umap()) is not None:
            return own
        named = {column_key(name).replace("_", ""): read for name, read in self.columns.items()}
        if not {"umap1", "umap2"} <= named.keys():
            return None
        axes = [list(map(_coordinate, named[key]())) for key in ("umap1", "umap2")]
        return np.array(axes, dtype=np.float32).T

    def _metadata(self, path: Path, choice: str) -> LazyColumns:
        if not choice:
            return read_columns(path, self._unique_barcodes())
        name, _, wanted = choice.partition("=")
        evident = bool(evident_columns([name]))
        sample = OwnSample(name, evident, lambda known: _named_values(wanted, known)[0])
        barcodes = self._source.barcodes
        in_matrix = column_key(name) in map(column_key, self.columns)
        if not in_matrix or len(set(barcodes.tolist())) == len(barcodes):
            return read_columns(path, self._unique_barcodes(), sample)
        # The matrix merges samples, and says itself which of its cells are this one's.
        own = self.select(choice)[0]
        check_barcodes(self._source.name, barcodes[own])
        columns = read_columns(path, barcodes[own], sample).items()
        others = {key: read for key, read in columns if column_key(key) != column_key(name)}
        return spread(others, np.flatnonzero(own), len(own))

    def _unique_barcodes(self) -> np.ndarray:
        """A file names cells by barcode, which it cannot do if two cells have the same."""
        check_barcodes(self._source.name, self._source.barcodes)
        return self._source.barcodes


def _named_values(text: str, known: set[str]) -> tuple[set[str], list[str]]:
    """Those that are known, and the others.

    A value may itself hold commas, as in `CD4-positive, alpha-beta T cell`, so the longest that is
    known comes first. Case, or the .0 of pandas, counts only where nothing else differs.
    """
    alike: dict[str, list[str]] = {}
    for value in known:
        alike.setdefault(value.casefold().removesuffix(".0"), []).append(value)
    pieces, found, absent = text.split(","), set(), []
    while pieces:
        for end in range(len(pieces), 0, -1):
            value = tidy_label(",".join(pieces[:end]).strip(" \"'")) or ""
            if matches := [value] if value in known else alike.get(value.casefold(), []):
                break
        if len(matches) == 1:
            found.add(matches[0])
        elif pieces[0].strip():
            absent.append(pieces[0].strip())
        del pieces[:end]
    return found, absent


def _coordinate(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))  # A map has no thousands.
    except ValueError:
        return np.nan


def nearest(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(name, names[:10_000])
    shown = [repr(name[:40]) for name in dict.fromkeys(close + names[:SHOWN_NAMES])][:SHOWN_NAMES]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    return ", ".join(shown) + more
