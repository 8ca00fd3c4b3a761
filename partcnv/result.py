"""What `partcnv.call` returns."""

import os
import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from partcnv_cli.cohort.all_cells import STRANGERS
from partcnv_cli.cohort.cell_groups import GROUP, NOT_CALLED, cell_groups
from partcnv_cli.cohort.cnv_matrix import USUAL_NAME, CnvMatrix, make_room, renamed_note
from partcnv_cli.cohort.join import Called, join_cells
from partcnv_cli.cohort.query import query_table
from partcnv_cli.counts.annotations import frame_table
from partcnv_cli.counts.h5ad import OBJECT
from partcnv_cli.counts.stacking import unnumbered
from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import result_folder
from partcnv_cli.report import REPORT, add_report, require_extra
from partcnv_cli.results.contents import ResultFiles
from partcnv_cli.results.copy_numbers import SEGMENTS
from partcnv_cli.results.limit_table import LIMITS
from partcnv_cli.results.overview import in_ascii
from partcnv_cli.results.plain_answer import PlainAnswer
from partcnv_cli.results.region_shares import Genome, genome_from
from partcnv_cli.results.result_folders import matrices_of, read_tsv
from partcnv_cli.results.tables import Table, table_text
from partcnv_cli.results.text import json_text, well_formed

if TYPE_CHECKING:
    from anndata import AnnData

LABELS = ("qc", "call", "clone")
# A change's column, which the next result may lack.
CHANGE_COLUMN = r"p_(gain|loss|loh)_\S+"
# What the command `annotate` adds beside the columns of `cells`.
COHORT_COLUMNS = ("partcnv_sample", "partcnv_patient", "partcnv_timepoint", "partcnv_changes")


class ResultWarning(UserWarning):
    """Something that may make a result wrong. Those of `call` are also in the summary."""


class Result:
    """The contents of a result folder. What is changed in its copies is never written."""

    def __init__(self, files: ResultFiles, inputs: Sequence[Path]) -> None:
        self._files, self._inputs = files, inputs

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`summary.json`: the verdicts, the found changes, the clones and the warnings."""
        return well_formed(self._files.summary)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """`cells.tsv`, indexed by barcode."""
        return self._cells()

    @cached_property
    def genes(self) -> pd.DataFrame:
        """`genes.tsv`."""
        return self._table("genes.tsv")

    @cached_property
    def cell_types(self) -> pd.DataFrame | None:
        """`cell_types.tsv`, if cell types were given."""
        return self._table("cell_types.tsv") if "cell_types.tsv" in self._files.tables else None

    @cached_property
    def segments(self) -> pd.DataFrame:
        """`segments.tsv`: each clone's whole genome."""
        return self._table(SEGMENTS)

    def query(self, region: str | Sequence[str]) -> pd.DataFrame:
        """The shares of cells that have lost or gained each region or gene, as `partcnv.query`."""
        genome = genome_from(self._files.summary, self._table(LIMITS), self._table(SEGMENTS))
        return query_frame(genome, region)

    def write(
        self, out: str | os.PathLike[str], *, report: bool = False, force: bool = False
    ) -> None:
        """Write the result folder, as the command's --out, --report and --force do."""
        if report:
            require_extra()
        folder, remade = Path(out), [REPORT] * report
        with result_folder(folder, force=force, inputs=self._inputs, remade=remade) as staging:
            self._files.write(staging, folder)
        if report:
            add_report(folder)

    def annotate(
        self,
        adata: "AnnData | Sequence[AnnData]",
        *,
        key: str = "partcnv",
        cells: str | None = None,
        patient: str | None = None,
    ) -> None:
        """Add each column of `cells` to `obs` as `<key>_<column>`, in place of an earlier result's.

        Cells are matched by name within their sample. In a merged object where that is not evident,
        `cells` names this sample's, as in "sample=P1". A cell that the result lacks gets missing
        values. `uns[key]` gets the summary as JSON text, which an .h5ad file can hold.

        A result of several libraries takes their merged object, or the list of them as called.

        `<key>_group` is never missing: a clone, `normal`, `uncertain` or `not_called`. The name
        `patient` goes before each clone's, so that objects can be merged afterwards.

        `obsm["X_cnv"]` gets the cells' log2 ratios along the genome, and `uns["cnv"]` their layout.
        With another `key`, or beside another program's, the name `cnv` becomes `<key>_cnv`.
        """
        table, matrices = self._cells(), matrices_of(self._files.summary)
        objects = adata if isinstance(adata, list | tuple) else [adata]
        if len(objects) == 1:
            found = self._positions(table, matrices, objects[0], cells)
            self._add(objects[0], table, found, key, patient)
            return
        if len(objects) != len(matrices):
            raise InputError(f"the result is of {len(matrices)} matrices. Give as many, or one.")
        bare, number = unnumbered(table.index.to_numpy())
        rows = [np.flatnonzero(number == each) for each in range(len(objects))]
        positions = [
            self._positions(table.iloc[own].set_axis(pd.Index(bare[own])), [matrix], each, cells)
            for own, matrix, each in zip(rows, matrices, objects, strict=True)
        ]
        for each, own, found in zip(objects, rows, positions, strict=True):
            self._add(each, table, np.append(own, -1)[found], key, patient)

    def _add(
        self,
        adata: "AnnData",
        table: pd.DataFrame,
        positions: np.ndarray,
        key: str,
        patient: str | None,
    ) -> None:
        stale = re.compile(f"{re.escape(key)}_{CHANGE_COLUMN}")
        for name in list(adata.obs):
            if stale.fullmatch(str(name)) or (key == "partcnv" and name in COHORT_COLUMNS):
                adata.obs = adata.obs.drop(columns=name)
        for column, values in table.reset_index(drop=True).reindex(positions).items():
            adata.obs[f"{key}_{column}"] = values.array
        prefix = f"{patient}_" if patient else ""
        clones = {each["id"]: prefix + each["id"] for each in self._files.summary["clones"]}
        groups = np.append(cell_groups(table, clones), NOT_CALLED)[positions]
        adata.obs[f"{key}_{GROUP}"] = pd.Categorical(pd.Index(groups, dtype=object))
        adata.uns[key] = json_text(self._files.summary)

        name, matrix = make_room(key, adata.obsm, adata.uns), CnvMatrix(len(positions))
        if not self._files.cell_bins:
            return
        rows = np.flatnonzero(positions >= 0)
        matrix.fill(rows, table.index.to_numpy()[positions[rows]], self._files.cell_bins)
        adata.obsm[f"X_{name}"] = np.vstack([block for _, block in matrix.blocks()])
        adata.uns[name] = matrix.layout
        if key == "partcnv" and name != USUAL_NAME:
            warnings.warn(renamed_note(name), ResultWarning, stacklevel=3)

    def __repr__(self) -> str:
        return f"<partcnv.Result: {in_ascii(PlainAnswer(self._files.summary).one_line)}>"

    def _positions(
        self, table: pd.DataFrame, matrices: Sequence[Any], adata: "AnnData", cells: str | None
    ) -> np.ndarray:
        """(object's cells,) each one's row of `table`, or -1."""
        chosen = any("=" in (each["cells"] or "") for each in matrices)
        if cells is None and not chosen and table.index.equals(adata.obs_names):
            return np.arange(len(table))
        stranger = table["qc"].isin(STRANGERS).to_numpy()
        own, obs = np.flatnonzero(~stranger), frame_table(adata.obs)
        called = Called("", table.index[own].to_numpy(), matrices, table.index.to_numpy)
        matches, notes = join_cells([called], OBJECT, obs, cells=cells)
        for note in notes:
            warnings.warn(note, ResultWarning, stacklevel=3)
        match = matches[called.name]
        # The barcodes that were not called keep their `qc`, which gives the reason.
        named = table.index.get_indexer(pd.Index(obs.index))
        positions = np.where(match.libraries & stranger[named], named, -1)
        positions[match.rows] = own[match.cells]
        return positions

    def _cells(self) -> pd.DataFrame:
        cells = self._table("cells.tsv").set_index("barcode")
        return cells.astype(dict.fromkeys(LABELS, object)).astype(dict.fromkeys(LABELS, "category"))

    def _table(self, name: str) -> pd.DataFrame:
        return _frame(self._files.tables[name])


def one_or_many(values: Any) -> list[Any]:
    return np.atleast_1d(np.asarray(values, dtype=object)).tolist()


def query_frame(results: Path | Genome, region: str | Sequence[str]) -> pd.DataFrame:
    """A query's table as a data frame, and its notes as warnings."""
    table, notes = query_table(results, list(map(str, one_or_many(region))))
    for note in notes:
        warnings.warn(note, ResultWarning, stacklevel=3)
    return _frame(table)


def _frame(table: Table) -> pd.DataFrame:
    """Read from the file's text, so that it is the command's to the last digit."""
    return read_tsv(StringIO("".join(table_text(table))))
