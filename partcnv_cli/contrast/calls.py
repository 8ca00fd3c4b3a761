"""What a finished `call` tells the contrast: its matrix, its regions and its confident cells."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from partcnv_cli.analysis import ABERRANT_FROM
from partcnv_cli.cohort.matrices import Source, called_counts
from partcnv_cli.contrast.contrast_options import ContrastOptions
from partcnv_cli.data.matrix import CountMatrix
from partcnv_cli.data.region import Region
from partcnv_cli.errors import InputError
from partcnv_cli.results.contrast_names import NORMAL
from partcnv_cli.results.result_folders import StoredResults


@dataclass(frozen=True)
class Calls:
    """Arrays have an entry for each barcode of `cells.tsv`."""

    summary: dict[str, Any]
    barcodes: np.ndarray
    listed: np.ndarray  # false for those that a list of cells left out
    group: np.ndarray  # NORMAL or a clone; "" without a confident call
    aberrant: np.ndarray  # sure to carry a listed change, in whichever clone
    several_clones: bool  # among those

    @property
    def regions(self) -> list[Region]:
        """Those whose expression made the calls. A copy-neutral change is told by its alleles."""
        changes = self.summary["aberrations"] + self.summary["found"]
        return [Region(**change["region"]) for change in changes if change["change"] != "loh"]

    @property
    def warnings(self) -> list[str]:
        parameters, warnings = self.summary["parameters"], []
        if parameters["method"] != "adjusted":
            warnings.append(
                f"The calls are from the method {parameters['method']}, which always finds a clone "
                "and may split the cells by their state. The differences may be that state."
            )
        if self.summary["libraries"] or (
            self.summary["schema_version"] == 1 and parameters["batch"]
        ):
            warnings.append(
                "The calls span several libraries, and the test does not adjust for them. To "
                "compare within each, put the library into the labels of `cell_types=`."
            )
        return warnings


def read_calls(stored: StoredResults) -> Calls:
    cells = stored.table("cells.tsv", ("barcode", "qc", "call", "clone", "p_clone"))
    call, clone = cells["call"], cells["clone"]
    clones = [each["id"] for each in stored.summary["clones"]]
    # A donor's cells are called normal too, but they are another person's.
    agreed = (call.eq(NORMAL) & clone.eq(NORMAL)) | (
        call.isin(["aberrant", "unlisted"]) & clone.isin(clones)
    )
    sure = pd.to_numeric(cells["p_clone"], errors="coerce") >= ABERRANT_FROM
    return Calls(
        summary=stored.summary,
        barcodes=cells["barcode"].to_numpy(str),
        listed=cells["qc"].ne("not_listed").to_numpy(),
        group=np.where(agreed & sure, clone.astype(str), ""),
        aberrant=call.eq("aberrant").to_numpy(),
        several_clones=clone[call.eq("aberrant")].nunique() > 1,
    )


def read_cells(
    calls: Calls, options: ContrastOptions, checksum: Callable[[Path], str], threads: int
) -> tuple[CountMatrix, np.ndarray | None]:
    """The counts and types of the calls' barcodes, provided that the calls were made from them."""
    if (gtf := calls.summary["parameters"]["genes"]) and not options.genes:
        raise InputError(f"the calls placed genes by {gtf}. Give it as `genes=`.")
    source = Source(options.counts, options.metadata, options.cell_types)
    results = StoredResults(options.calls, calls.summary)
    return called_counts(results, calls.barcodes, calls.listed, source, checksum, threads)
