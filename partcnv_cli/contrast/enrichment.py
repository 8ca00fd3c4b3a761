"""Gene sets from GMT files, and their over-representation among the changed genes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.differential import false_discovery_rates, up_and_down
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import read_rows, safe_text

# Among the tested genes. A smaller set would only add to the correction.
MIN_SET_GENES = 5
# Of a file's distinct names. Collections of human symbols match far more of any transcriptome.
MIN_KNOWN_SHARE = 0.1
ENRICHMENT_COLUMNS = (
    *("gene_set", "direction", "overlap", "set_genes", "changed_genes", "tested_genes"),
    *("fold_enrichment", "p_value", "p_adjusted", "genes"),
)

GeneSet = tuple[str, np.ndarray]  # its name, and distinct columns of the matrix


def read_gene_sets(paths: Sequence[Path], features: ComparedGenes) -> list[GeneSet]:
    """Members are matched in any case, by the matrix's symbol or ID, or else the current symbol."""
    column_of = {
        name.upper(): column
        for names in (features.current_symbol, features.id, features.symbol)
        # Of a repeated symbol, the first.
        for column, name in reversed(list(enumerate(names.tolist())))
    }
    distinct: dict[tuple[str, frozenset[int]], None] = {}
    for path in paths:
        rows = read_rows(path, expected=lambda cell: cell.upper() in column_of)
        # Enrichr writes a weight after a comma.
        sets = [
            (row.cells[0], {cell.partition(",")[0].upper() for cell in row.cells[2:] if cell})
            for row in rows
            if any(row.cells[2:]) and not row.cells[0].startswith("#")
        ]
        _check_members(path, set().union(*(members for _, members in sets)), column_of)
        for name, members in sets:
            distinct[name, frozenset(column_of[m] for m in members if m in column_of)] = None
    return [(name, np.array(sorted(columns), dtype=int)) for name, columns in distinct]


def _check_members(path: Path, members: set[str], column_of: dict[str, int]) -> None:
    if not members:
        raise InputError(
            f"{path} is not a GMT file. Each line needs a set's name, a description and its "
            "genes, with tabs between them."
        )
    strangers = members - column_of.keys()
    if len(members) - len(strangers) < MIN_KNOWN_SHARE * len(members):
        raise InputError(
            f"only {len(members) - len(strangers):,} of the {len(members):,} genes in {path} are "
            f"in the matrix (not {min(strangers)[:30]!r}). Give a GMT file of human gene symbols."
        )


def enrich(table: pd.DataFrame, sets: Sequence[GeneSet], symbols: np.ndarray) -> pd.DataFrame:
    """The hypergeometric test of one comparison's changed genes, against its tested ones."""
    from scipy import stats  # slow to load, and only gene sets need it

    universe = np.isin(np.arange(len(symbols)), table.index[~table["in_aberration"]])
    tested = [(name, columns[universe[columns]]) for name, columns in sets]
    rows = []
    for direction, changed in up_and_down(table).items():
        hit = np.isin(np.arange(len(symbols)), changed)
        for name, members in tested:
            if len(changed) and len(members) >= MIN_SET_GENES:
                shared = symbols[members[hit[members]]]
                sizes = len(shared), len(members), len(changed)
                rows.append((safe_text(name), direction, *sizes, safe_text(",".join(shared))))
    result = pd.DataFrame(rows, columns=[*ENRICHMENT_COLUMNS[:5], "genes"])
    overlap, members, changed = result[list(ENRICHMENT_COLUMNS[2:5])].to_numpy(int).T
    result["tested_genes"] = total = universe.sum()
    result["fold_enrichment"] = overlap * total / (members * changed)
    p_values = np.minimum(stats.hypergeom.sf(overlap - 1, total, members, changed), 1)
    result["p_value"], result["p_adjusted"] = p_values, false_discovery_rates(p_values)
    return result.sort_values("p_value", kind="stable")
