"""Choosing and labelling the cells of a sample that may have several matrices.

A file that is given for one matrix spells barcodes as that does. One for all of them spells them
as the results do, or else as the matrices do, provided that no two cells then have one name.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from partcnv_cli.counts.cell_table import CellTable
from partcnv_cli.counts.labels import OtherBarcodesError
from partcnv_cli.counts.source import CountSource, no_counts
from partcnv_cli.counts.stacking import consecutive, numbered
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.options import NO_LIBRARIES, CallOptions
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import column_key

PerCell = TypeVar("PerCell")
HOW_TO_NAME = (
    "Give each matrix its own file or none, in their order, or else one file whose barcodes end in "
    "the matrix's number: _1, _2 and so on."
)


class SampleTable:
    """Every array has an entry for each barcode of each matrix, in turn."""

    def __init__(self, sources: Sequence[CountSource], libraries: Sequence[CallOptions]) -> None:
        self._sources, self._libraries = sources, libraries
        self.barcodes = numbered([each.barcodes for each in sources])
        self.blocks = consecutive([len(each.barcodes) for each in sources])
        self._shared: dict[Path, np.ndarray] = {}  # each file without numbers -> whom it is for
        if len(sources) == 1:
            self.whole = CellTable(sources[0], libraries[0].metadata, libraries[0].cells)
            self._own = [self.whole]
            return

        metadata = {each.metadata for each in libraries} - {None}
        named = CountSource("the list of matrices", self.barcodes, no_counts)
        self.whole = CellTable(named)
        with suppress(OtherBarcodesError):
            self.whole = CellTable(named, *metadata if len(metadata) == 1 else ())
        self._map, for_all = self.whole.umap(), bool(self.whole.columns)
        self._own = [
            CellTable(source, None if for_all else each.metadata, each.cells)
            for source, each in zip(sources, libraries, strict=True)
        ]
        if not for_all and len({each.cells for each in libraries}) == 1:
            self._note_shared([each.metadata for each in libraries])
        for table, rows in zip(self._own, self.blocks, strict=True):
            table.columns |= {n: partial(_some, r, rows) for n, r in self.whole.columns.items()}
        names = {column_key(name): name for table in self._own for name in table.columns}
        self.whole.columns = {name: partial(self._column, name) for name in names.values()}

    def select(self, option: str) -> tuple[np.ndarray, list[str]]:
        """As `CellTable.select`. Without the option, all cells are chosen, and none is normal."""

        def of(table: CellTable, given: Any, cells: int) -> tuple[np.ndarray, list[str]]:
            if not given:
                return np.full(cells, option == "cells"), []
            return table.select(given, some=option == "normal")

        masks, absent = zip(*self._each(option, of), strict=True)
        return np.concatenate(masks), [value for each in absent for value in each]

    def labels(self, option: str, kind: str) -> np.ndarray:
        def of(table: CellTable, given: Any, cells: int) -> np.ndarray:
            named = given and (option, given) != ("batch", NO_LIBRARIES)
            return table.labels(given, kind) if named else np.full(cells, None)

        return np.concatenate(self._each(option, of))

    def umap(self) -> np.ndarray | None:
        """The maps of several objects are not of one space."""
        return self.whole.umap() if len(self._own) == 1 else self._map

    def refuse_ambiguous(self, chosen: np.ndarray) -> None:
        """Call this last, with the mask of the cells that are used."""
        for path, matrices in self._shared.items():
            own = [self._sources[n].barcodes[chosen[self.blocks[n]]] for n in matrices]
            if repeats := sum(map(len, own)) - len(set().union(*own)):
                raise InputError(
                    f"{path} is for several matrices, but {repeats:,} barcodes are in more than "
                    f"one of them. {HOW_TO_NAME}"
                )

    def read(
        self, chosen: np.ndarray, shown: np.ndarray, threads: int, *, may_stay: bool
    ) -> list[CountMatrix]:
        """Each matrix, with a row for each barcode of `shown`, and counts in those of `chosen`."""
        matrices = []
        for source, rows in zip(self._sources, self.blocks, strict=True):
            own, kept = chosen[rows], shown[rows]
            if not own.any():
                raise InputError(f"`cells=` chooses no cell of {source.name}. Leave that one out.")
            if may_stay and source.stream:
                matrix = source.stream(own, threads, len(self._sources))
            else:
                matrix = source.read(own, threads)
            whole = own[kept].all()
            matrices.append(matrix if whole else matrix.among(source.barcodes[kept], own[kept]))
        return matrices

    def _each(self, option: str, of: Callable[[CellTable, Any, int], PerCell]) -> list[PerCell]:
        """For all the cells at once, or else for each matrix's."""
        given = [getattr(each, option) for each in self._libraries]
        one, *others = {*given} - {None} or {None}
        if len(given) == 1 or (not isinstance(one, Path) and len({*given}) == 1):
            return [of(self.whole, one, len(self.barcodes))]
        if isinstance(one, Path) and not others:
            with suppress(OtherBarcodesError):
                return [of(self.whole, one, len(self.barcodes))]
        self._note_shared(given)
        try:
            sizes = (len(each.barcodes) for each in self._sources)
            return list(map(of, self._own, given, sizes))
        except OtherBarcodesError as error:
            raise InputError(f"{error} {HOW_TO_NAME}") from None

    def _note_shared(self, given: Sequence[Any]) -> None:
        for path in given:
            if isinstance(path, Path) and given.count(path) > 1:
                self._shared[path] = np.flatnonzero([each == path for each in given])

    def _column(self, name: str) -> np.ndarray:
        return np.concatenate(
            [
                table.column(name)
                if column_key(name) in map(column_key, table.columns)
                else np.full(len(source.barcodes), None)
                for table, source in zip(self._own, self._sources, strict=True)
            ]
        )


def _some(read: Callable[[], np.ndarray], rows: slice) -> np.ndarray:
    return read()[rows]
