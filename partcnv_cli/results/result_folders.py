"""Open the folder that a finished `call` left, of any format version, in today's shape."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import SUMMARY
from partcnv_cli.results import CALL_SCHEMA_VERSION
from partcnv_cli.results.older_versions import upgrade_summary, upgrade_table

if TYPE_CHECKING:
    import pandas as pd

FOLLOW_UP = "follow_up.json"
# Names that users chose: "NA" or "007" must come back as written.
NAME_COLUMNS = ("cell_type", "gene", "gene_id", "gene_set", "sample", "region", "label")


@dataclass(frozen=True)
class StoredResults:
    folder: Path
    summary: dict[str, Any]  # its `schema_version` is the folder's own

    @property
    def searched(self) -> bool:
        """Whether the folder says that its whole genome was. Version 1 never searched."""
        try:
            return bool(json.loads((self.folder / FOLLOW_UP).read_bytes())["searched"])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return False

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        with reading(self.folder / name) as path:
            table = read_tsv(path, columns)
            if columns is None and table.shape[1] == 1:  # saved with another separator
                raise damaged_result(path)
            table = upgrade_table(name, table, self.summary)
            return table if columns is None else table[list(columns)]

    def optional_table(
        self, name: str, columns: Sequence[str] | None = None
    ) -> "pd.DataFrame | None":
        return self.table(name, columns) if (self.folder / name).is_file() else None


def open_results(folder: Path) -> StoredResults:
    path = folder / SUMMARY
    if not path.is_file():
        raise InputError(f"{folder} holds no finished run. Give the --out of `partcnv call`.")
    with reading(path):
        summary = json.loads(path.read_bytes())
    if not isinstance(summary, dict) or summary.get("command") != "call":
        raise InputError(f"{path} was not written by `partcnv call`. Give that command's --out.")
    if summary.get("schema_version") not in range(1, CALL_SCHEMA_VERSION + 1):
        raise InputError(f"{path} was written by a later version of partcnv. Upgrade to open it.")
    with reading(path):
        summary = upgrade_summary(summary)
    if not _is_whole(summary, summary_schema()):
        raise damaged_result(path)
    return StoredResults(folder, summary)


def matrices_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The `name`, `sha256`, `layer` and `cells` of each matrix that was called."""
    return summary["input"].get("matrices") or [summary["parameters"] | summary["input"]]


def read_tsv(source: Path | IO[str], columns: Sequence[str] | None = None) -> "pd.DataFrame":
    """Those of `columns` that a result table has."""
    # Only here, as a follow-up opens a folder too, and reads no table.
    import pandas as pd

    return pd.read_csv(
        source,
        sep="\t",
        usecols=None if columns is None else lambda name: name in columns,
        keep_default_na=False,
        na_values=["NA"],
        converters=dict.fromkeys(NAME_COLUMNS, _as_typed) | {"barcode": str},
        dtype={"limit_for": object},
        low_memory=False,
    )


@cache
def summary_schema() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("summary.schema.json").read_bytes())


def damaged_result(path: Path) -> InputError:
    return InputError(f"{path} is damaged or missing. Run the command that wrote it again.")


@contextmanager
def reading(path: Path, *more: type[Exception]) -> Iterator[Path]:
    """Within it, what a missing or malformed file raises is worded for the user."""
    errors: tuple = (FileNotFoundError, LookupError, TypeError, ValueError, *more)
    try:
        yield path
    except errors as error:
        raise damaged_result(path) from error


def _is_whole(value: Any, schema: dict[str, Any]) -> bool:
    """Whether it has every key that the schema requires, at any depth."""
    if "$ref" in schema:
        schema = summary_schema()["$defs"][schema["$ref"].removeprefix("#/$defs/")]
    if isinstance(value, list):
        return all(_is_whole(item, schema.get("items", {})) for item in value)
    if not isinstance(value, dict):
        return schema.get("type") not in ("object", "array")
    parts = schema.get("properties", {})
    return all(
        key in value and _is_whole(value[key], parts[key]) for key in schema.get("required", ())
    )


def _as_typed(text: str) -> str:
    """Without the apostrophe that `safe_text` puts before a formula."""
    return re.sub(r"""^'(?=[=+\-@"])""", "", text)
