"""The contents of a result folder, held in memory until they are written."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from partcnv_cli.data.alleles import Haplotypes
from partcnv_cli.data.profiles import SamplePools
from partcnv_cli.io.folder import SUMMARY
from partcnv_cli.results.copy_numbers import (
    CELL_BINS,
    BinnedCells,
    with_track_names,
    write_cell_bins,
)
from partcnv_cli.results.haplotype_file import write_haplotypes
from partcnv_cli.results.lineage_pools import write_pools
from partcnv_cli.results.result_folders import FOLLOW_UP
from partcnv_cli.results.tables import Table, write_table
from partcnv_cli.results.text import write_json


@dataclass(frozen=True)
class ResultFiles:
    summary: dict[str, Any]
    tables: dict[str, Table]  # by their paths in the folder
    follow_up: dict[str, Any]
    warnings: tuple[str, ...]  # the summary's, with options named as keywords
    cell_bins: BinnedCells | None
    haplotypes: Haplotypes | None
    pools: SamplePools

    def write(self, folder: Path, out: Path) -> None:
        """Into `folder`, from which the files will move to `out`."""
        for name, table in with_track_names(self.tables, out).items():
            (folder / name).parent.mkdir(exist_ok=True)
            write_table(table, folder / name)
        if self.cell_bins:
            write_cell_bins(self.cell_bins, folder / CELL_BINS)
        write_pools(self.pools, folder)
        if self.haplotypes:
            write_haplotypes(self.haplotypes, folder)
        # On one line, as it has thousands of numbers and is not for reading.
        (folder / FOLLOW_UP).write_text(json.dumps(self.follow_up, allow_nan=False) + "\n")
        write_json(self.summary, folder / SUMMARY)
