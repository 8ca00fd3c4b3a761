"""Open the folder that a finished `call` left."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from partcnv_cli.errors import InputError
from partcnv_cli.results import SCHEMA_VERSION


# Names that users chose: "NA" or "007" must come back as written.
TEXT_COLUMNS = ("barcode", "cell_type", "gene", "gene_id")


@dataclass(frozen=True)
class StoredResults:
    folder: Path
    summary: dict[str, Any]

    def table(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        try:
            return pd.read_csv(
                path,
                sep="\t",
                keep_default_na=False,
                na_values=["NA"],
                converters=dict.fromkeys(TEXT_COLUMNS, str),
                low_memory=False,
            )
        except ValueError as error:
            raise InputError(f"{path} is damaged. Run `partcnv call` again.") from error


def open_results(folder: Path) -> StoredResults:
    path = folder / "summary.json"
    if not path.is_file():
        raise InputError(f"{folder} holds no finished run. Give the --out of `partcnv call`.")
    try:
        summary = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged. Run `partcnv call` again.") from error
    if not isinstance(summary, dict) or summary.get("command") != "call":
        raise InputError(f"{path} was not written by `partcnv call`. Give that command's --out.")
    if summary.get("schema_version") != SCHEMA_VERSION:
        raise InputError(f"{path} was written by a later version of partcnv. Upgrade to open it.")
    return StoredResults(folder, summary)
