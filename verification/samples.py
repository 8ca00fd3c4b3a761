"""Simulate and call samples as a user would: by `partcnv simulate` and `partcnv.call`."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import partcnv
from partcnv_cli.cli import app


@dataclass(frozen=True)
class Outcome:
    """A call beside its truth. Both tables hold the cells that passed QC, in one order."""

    cells: pd.DataFrame  # cells.tsv
    summary: dict[str, Any]  # the call's summary.json
    truth: pd.DataFrame  # truth.tsv
    planted: list[dict[str, Any]]  # the `aberrations` of the simulation's summary.json


@dataclass(frozen=True)
class SimulatedFolder:
    path: Path

    def call(self, *, alleles: bool = False, **options: Any) -> Outcome:
        """`options` are the keywords of `partcnv.call`."""
        with warnings.catch_warnings(action="ignore", category=partcnv.ResultWarning):
            result = partcnv.call(
                self.path,
                alleles=self.path / "cellsnp" if alleles else None,
                progress=False,
                **options,
            )
        cells = result.cells[result.cells["qc"] == "pass"]
        truth = pd.read_csv(self.path / "truth.tsv", sep="\t", index_col="barcode")
        planted = json.loads((self.path / "summary.json").read_text())["aberrations"]
        return Outcome(cells, result.summary, truth.loc[cells.index], planted)


@dataclass(frozen=True)
class Simulator:
    """Gives each sample a seed and a genotype of its own, so that trials are independent."""

    scratch: Path
    random: np.random.Generator

    def simulate(self, karyotype: str, *options: str) -> SimulatedFolder:
        """`options` are those of `partcnv simulate`."""
        seed = str(self.random.integers(2**31))
        person = ["--person", seed] if "--alleles" in options else []
        out = self.scratch / seed
        arguments = ["--karyotype", karyotype, *options, "--seed", seed, *person, "--out", str(out)]
        # In this process, since a new one would spend most of its time on imports.
        run = CliRunner().invoke(app, ["simulate", *arguments], catch_exceptions=False)
        if run.exit_code:
            raise RuntimeError(run.output)
        return SimulatedFolder(out)
