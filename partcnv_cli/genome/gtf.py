"""Gene positions from a user's GTF, in place of the shipped ones."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.errors import InputError
from partcnv_cli.genome.gene_table import (
    ENSEMBL_ID,
    MITOCHONDRION,
    NO_ROW,
    GeneTable,
    shipped_genes,
)
from partcnv_cli.io.streams import open_text

ORDER = {name: rank for rank, name in enumerate((*CHROMOSOMES, MITOCHONDRION))}
# UCSC's and Ensembl's names, and NCBI's accessions without their version.
SEQUENCES = (
    {name: name for name in ORDER}
    | {name.removeprefix("chr"): name for name in ORDER}
    | {f"NC_{number:06d}": name for number, name in enumerate(CHROMOSOMES, start=1)}
    | dict.fromkeys(("MT", "chrMT", "NC_012920"), MITOCHONDRION)
)
GENE_ID = re.compile(r'(?:^|;) *gene_id +"?([^";]+)')
GENE_NAME = re.compile(r'(?:^|;) *(?:gene_name|gene) +"?([^";]+)')
# Between releases of one build nearly all genes overlap their old selves. GRCh37 moves most.
MIN_AGREEMENT = 0.8
MIN_GENES_COMPARED = 20
MAX_POSITION = 250_000_000  # chromosome 1 is the longest


def read_gtf(path: Path) -> GeneTable:
    """Each gene's span: that of its `gene` line, or else of its transcripts and exons."""
    spans: dict[str, tuple[str, int, int, str]] = {}
    declared = set()
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            if line.startswith(("#", "track ", "browser ")) or line.isspace():
                continue
            fields = line.rstrip("\n").split("\t")
            if len(fields) < 9 or not (fields[3].isdecimal() and fields[4].isdecimal()):
                raise InputError(
                    f"{path}, line {number} is not GTF, which has nine columns between tabs. "
                    "Give a complete GRCh38 GTF, such as genes.gtf of the Cell Ranger reference."
                )
            sequence = fields[0].removeprefix("GRCh38_").partition(".")[0]
            if sequence not in SEQUENCES or not (found := GENE_ID.search(fields[8])):
                continue
            if (name := found[1]) in declared:
                continue
            chromosome, start, end = SEQUENCES[sequence], int(fields[3]) - 1, int(fields[4])
            if not 0 <= start < end <= MAX_POSITION:
                raise InputError(f"{path}, line {number}: no such span in GRCh38. Correct it.")
            if fields[2] == "gene":
                declared.add(name)
            elif earlier := spans.get(name):
                first_on, first, last, named = earlier
                if first_on == chromosome:
                    spans[name] = (chromosome, min(start, first), max(end, last), named)
                continue
            symbol = GENE_NAME.search(fields[8])
            spans[name] = (chromosome, start, end, symbol[1] if symbol else name)
    if not spans:
        raise InputError(
            f"{path} has no gene_id on a human chromosome. Give a GRCh38 GTF; GFF3 will not do."
        )
    table, shipped = _as_table(spans), shipped_genes()
    rows = shipped.match(np.array(table.id, dtype=object), np.array(table.symbol, dtype=object))
    _check_build(path, table, rows)
    # Families and immune loci are known by their symbols, which a GTF may lack or fill with IDs.
    symbols = [
        shipped.symbol[row] if row != NO_ROW and ENSEMBL_ID.search(symbol) else symbol
        for row, symbol in zip(rows.tolist(), table.symbol, strict=True)
    ]
    return replace(table, symbol=symbols)


def _as_table(spans: dict[str, tuple[str, int, int, str]]) -> GeneTable:
    names = sorted(spans, key=lambda name: (ORDER[spans[name][0]], *spans[name][1:3], name))
    chromosomes, starts, ends, symbols = zip(*(spans[name] for name in names), strict=True)
    return GeneTable(
        id=[found[0] if (found := ENSEMBL_ID.search(name)) else name for name in names],
        symbol=[symbol.removeprefix("GRCh38_") for symbol in symbols],
        chromosome=np.array(chromosomes, dtype="U5"),
        start=np.array(starts),
        end=np.array(ends),
        other_names=[""] * len(names),
    )


def _check_build(path: Path, table: GeneTable, rows: np.ndarray) -> None:
    """Headers go missing, and lifted-over files name both builds, so the positions decide."""
    shipped = shipped_genes()
    known = rows != NO_ROW
    if known.sum() < MIN_GENES_COMPARED:
        raise InputError(
            f"{path} has only {known.sum()} known human genes, too few to show that it is GRCh38. "
            "Give a whole human annotation, or leave out `genes=`."
        )
    agree = (
        (table.chromosome == shipped.chromosome[rows])
        & (table.start < shipped.end[rows])
        & (shipped.start[rows] < table.end)
    )[known].mean()
    if agree < MIN_AGREEMENT:
        raise InputError(
            f"{path} is of another genome build: only {agree:.0%} of its genes lie where GRCh38 "
            "has them. Give a GRCh38 GTF, or leave out `genes=`, which suits counts of any build."
        )
