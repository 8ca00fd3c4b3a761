"""Normal expression profiles: shipped, or from a user's table."""

from functools import cache
from pathlib import Path

import numpy as np

from partcnv_cli.counts.cohort_profiles import COLUMN, edited
from partcnv_cli.data.profiles import Profiles
from partcnv_cli.errors import InputError
from partcnv_cli.genome.gene_table import NO_ROW, shipped_genes
from partcnv_cli.genome.traits import read_gene_table
from partcnv_cli.io.spreadsheet import NO_VALUE, read_table
from partcnv_cli.io.streams import refuse_pipe

MIN_KNOWN, MAX_LINEAGES = 1_000, 200


@cache
def shipped_profiles() -> Profiles:
    return Profiles(*read_gene_table("profiles.tsv.gz"))


def read_profiles(path: Path) -> Profiles:
    """A `gene_id` column of Ensembl IDs or symbols, and a column of counts for each lineage."""
    records = read_table(path, ["gene_id"])
    lineages = [name for name in (records[0].values if records else ()) if name != "gene_id"]
    if not 1 <= len(lineages) <= MAX_LINEAGES:
        raise InputError(f"{path} needs 1 to {MAX_LINEAGES} columns of counts beside gene_id.")
    if any(map(COLUMN.fullmatch, lineages)):
        refuse_pipe(path, "profiles")
        raise edited(path)
    values = np.full((len(records), len(lineages)), np.nan)
    for row, record in zip(values, records, strict=True):
        for column, lineage in enumerate(lineages):
            if (text := record.values[lineage]).casefold() not in NO_VALUE:
                row[column] = _count(text, f"{path}, line {record.line}")
    names = np.array([record.values["gene_id"] for record in records], dtype=object)
    table = shipped_genes()
    rows = table.match(names, names)
    known = rows != NO_ROW
    if known.sum() < MIN_KNOWN:
        raise InputError(
            f"{path} has {known.sum():,} known human genes, and profiles need {MIN_KNOWN:,}. "
            "Give Ensembl IDs or symbols, for the whole genome."
        )
    per_million = 1e6 * values / np.maximum(np.nansum(values, axis=0), 1e-9)
    return Profiles([table.id[row] for row in rows[known]], per_million[known])


def _count(text: str, place: str) -> float:
    try:
        if 0 <= (value := float(text)) < np.inf:
            return value
    except ValueError:
        pass
    raise InputError(f"{place}: {text} is not a count. Write plain numbers, such as 12.5, or NA.")
