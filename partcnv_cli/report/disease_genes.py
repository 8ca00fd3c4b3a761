"""The well-known genes of myeloid and lymphoid disease that lie in a region."""

from functools import cache
from importlib import resources

from partcnv_cli.data.region import Region
from partcnv_cli.genome.gene_table import shipped_genes
from partcnv_cli.results.region_shares import Facts, Genome, extent


def genes_in(region: Region) -> dict[str, Region]:
    """In genome order."""
    return {symbol: place for symbol, place in _places().items() if place.overlaps(region)}


def covered_genes(genome: Genome, change: Facts) -> list[str]:
    """Of a detected change, without those in a gap that the cells show in it."""
    genes = genes_in(extent(change)) if change["verdict"] == "detected" else {}
    return [name for name, place in genes.items() if genome.read(place, change["change"]).share]


@cache
def _places() -> dict[str, Region]:
    text = resources.files("partcnv_cli.cytobands").joinpath("disease_genes.tsv").read_text("utf-8")
    genes = shipped_genes()
    rows = sorted({genes.row_of[line.split("\t")[0]] for line in text.splitlines()[1:]})
    return {
        genes.symbol[row]: Region(str(genes.chromosome[row]), genes.start[row], genes.end[row])
        for row in rows
    }
