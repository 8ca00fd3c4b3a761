"""The leading rows of what `partcnv contrast` left in the folder."""

import json
from dataclasses import dataclass

import pandas as pd

from partcnv_cli.report.wording import group_name
from partcnv_cli.results import contrast_names as names
from partcnv_cli.results.contrast_names import DIFFERENTIAL, ENRICHMENT, FALSE_DISCOVERY_RATE
from partcnv_cli.results.result_folders import StoredResults

MAX_ROWS = 20
COMPARISON = ["clone", "against", "cell_type"]
AGAINST = {names.NORMAL: "normal cells", names.REFERENCE: "healthy donors"}
TYPES = {names.MATCHED: "All, matched", names.UNMATCHED: "All, not matched"}
CAUTIONS = {
    "donor": "Healthy donors are other people, in other samples. A gene may differ from theirs "
    "for that reason alone.",
    "cell_type": "The clone and the normal cells are of different types, so most of these genes "
    "mark the types, and are no effect of the clone.",
}
RATE = f"at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"


@dataclass(frozen=True)
class LeadingRows:
    name: str
    title: str
    intro: str
    cautions: list[str]
    headings: tuple[str, ...]  # three of text, then numbers
    rows: list[tuple[str, ...]]


def contrast_tables(results: StoredResults) -> list[LeadingRows]:
    listings, described = [], results.folder / names.CONTRAST
    markers = json.loads(described.read_bytes()).get("markers", {}) if described.is_file() else {}
    types = TYPES | {name: f"{name} ({genes})" for name, genes in markers.items() if genes}
    for name, listing in ((DIFFERENTIAL, _genes), (ENRICHMENT, _sets)):
        if (table := results.optional_table(name)) is not None:
            if "against" not in table:  # as written by version 0.1.0
                table = table.assign(against=names.NORMAL, confounded_with=None)
            listings.append(listing(table.replace({"cell_type": types})))
    return listings


def _genes(table: pd.DataFrame) -> LeadingRows:
    changed = table[~table["in_aberration"].astype(bool)]
    changed = changed[changed["p_adjusted"] < FALSE_DISCOVERY_RATE]
    intro = (
        "Genes inside the gains and losses made the calls, and are left out here. "
        f"Of the others, {_how_many(changed['gene'])} differed {RATE}."
    )
    if table.empty:
        intro = "Nothing was compared. That needs enough cells of a type, in and outside a clone."
    return LeadingRows(
        "differential",
        "Genes that differ in the clone",
        intro + _rest(changed, DIFFERENTIAL),
        _cautions(changed),
        ("Gene", "Comparison", "Cell type", "Fold change", "Adjusted p"),
        [
            (
                *(row["gene"], *_comparison(row)),
                *(_fold(2 ** row["log2_fold_change"]), _p_value(row["p_adjusted"])),
            )
            for row in _leading(changed)
        ],
    )


def _sets(table: pd.DataFrame) -> LeadingRows:
    enriched = table[table["p_adjusted"] < FALSE_DISCOVERY_RATE]
    return LeadingRows(
        "enrichment",
        "Gene sets that differ in the clone",
        f"Of the gene sets given, {_how_many(enriched['gene_set'])} held more of the differing "
        f"genes than chance would put there, {RATE}.{_rest(enriched, ENRICHMENT)}",
        _cautions(enriched),
        ("Gene set", "Comparison", "Cell type", "Genes", "Adjusted p"),
        [
            (
                *(row["gene_set"], *_comparison(row)),
                f"{row['overlap']:,} of {row['set_genes']:,} {row['direction']}",
                _p_value(row["p_adjusted"]),
            )
            for row in _leading(enriched)
        ],
    )


def _comparison(row: dict) -> tuple[str, str]:
    other = AGAINST.get(row["against"]) or group_name(row["against"]).lower()
    return f"{group_name(row['clone'])} against {other}", row["cell_type"]


def _cautions(table: pd.DataFrame) -> list[str]:
    return [CAUTIONS[name] for name in table["confounded_with"].dropna().unique()]


def _leading(table: pd.DataFrame) -> list[dict]:
    """The comparisons take turns, so that the largest does not fill the table."""
    ordered = table.sort_values("p_value", kind="stable")
    turns = ordered.groupby(COMPARISON).cumcount().sort_values(kind="stable")
    chosen = ordered.loc[turns.index[:MAX_ROWS]]
    return chosen.sort_values([*COMPARISON, "p_value"]).to_dict("records")


def _how_many(names: pd.Series) -> str:
    return f"{names.nunique():,}" if len(names) else "none"


def _rest(table: pd.DataFrame, name: str) -> str:
    return f" The strongest follow, and {name} has all." if len(table) > MAX_ROWS else ""


def _fold(ratio: float) -> str:
    return f"{ratio:,.2f}" if ratio >= 0.1 else f"1/{1 / ratio:,.0f}"


def _p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"
