"""The leading rows of what `partcnv contrast` left in the folder."""

import json
from dataclasses import dataclass

import pandas as pd

from partcnv_cli.analysis import NORMAL
from partcnv_cli.results import contrast_names as names
from partcnv_cli.results.result_folders import StoredResults

MAX_ROWS = 20
COMPARISON = ["clone", "against", "cell_type"]
TYPES = {names.MATCHED: "All, matched", names.UNMATCHED: "All, not matched"}


@dataclass(frozen=True)
class Hits:
    compared: bool  # whether anything was
    table: pd.DataFrame  # the rows under the false discovery rate
    leading: list[dict]


def contrast_hits(results: StoredResults) -> dict[str, Hits]:
    """By the name of each table that the folder has."""
    found, described = {}, results.folder / names.CONTRAST
    markers = json.loads(described.read_bytes()).get("markers", {}) if described.is_file() else {}
    types = TYPES | {name: f"{name} ({genes})" for name, genes in markers.items() if genes}
    for name in (names.DIFFERENTIAL, names.ENRICHMENT):
        if (table := results.optional_table(name)) is None:
            continue
        if "against" not in table:  # as written by version 0.1.0
            table = table.assign(against=NORMAL, confounded_with=None)
        hits = table[table["p_adjusted"] < names.FALSE_DISCOVERY_RATE].replace({"cell_type": types})
        if name == names.DIFFERENTIAL:
            hits = hits[~hits["in_aberration"].astype(bool)]
        found[name] = Hits(not table.empty, hits, _leading(hits))
    return found


def fold(log2_change: float) -> str:
    ratio = 2**log2_change
    return f"{ratio:,.2f}" if ratio >= 0.1 else f"1/{1 / ratio:,.0f}"


def p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def _leading(table: pd.DataFrame) -> list[dict]:
    """The comparisons take turns, so that the largest does not fill the table."""
    ordered = table.sort_values("p_value", kind="stable")
    turns = ordered.groupby(COMPARISON).cumcount().sort_values(kind="stable")
    chosen = ordered.loc[turns.index[:MAX_ROWS]]
    return chosen.sort_values([*COMPARISON, "p_value"]).to_dict("records")
