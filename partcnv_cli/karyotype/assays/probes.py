"""Where a FISH probe lies, and which one lies in a region."""

import re
from contextlib import suppress
from functools import cache
from importlib import resources

from partcnv_cli.data.region import AUTOSOMES, CHROMOSOMES, Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import whole_bands, whole_chromosome, widened
from partcnv_cli.karyotype.regions import centromere_of, holds, read_region

# D8Z2 is a repeat of chromosome 8's centromere, and CEP8, SE8 and the like are makers' names for
# it. A paint, too, counts whole chromosomes.
CENTRIC = re.compile(
    r"D(\d+|[XY])Z\d*|(?:CEP|CEN|SE|XCE|CCP|CSP|WCP|XCP|CHR)-?(\d\d?|[XY])|(\d+|[XY])CEN"
)
TELOMERE = re.compile(r"(\d+|[XY])([PQ])(?:TEL|TER|SUBTEL)\d*|(?:SUB)?TEL(\d+|[XY])([PQ])")
# The 5' or the 3' half of a break-apart probe.
HALF = re.compile(r"^[35]'|[35]'$")
# What makers add to a gene's name: extra-long, break-apart and dual-fusion.
TRADE = re.compile(r"-?(?:XT|BAP?|DF)$")
# Probes for these loci lie across their breakpoints, and are used to find translocations.
RECEPTOR = re.compile(r"IG[HKL]([ACDEGJMV]\d?)?|TC?R(AD|[ABDG])C?")


def probe_key(name: str) -> str:
    """One spelling for a probe's name."""
    return re.sub(r"^(?:LSI|XL|SPEC)\s|[\s@]", "", name.upper())


def contig_loci(name: str) -> list[str]:
    """The loci of a contig such as D5S23/D5S721."""
    return [HALF.sub("", part) for part in re.split("[/:]", probe_key(name))]


def is_receptor(name: str) -> bool:
    return any(RECEPTOR.fullmatch(TRADE.sub("", part)) for part in contig_loci(name))


def is_pseudoautosomal(place: Region) -> bool:
    """Whether it lies at an end that X and Y share, so that both sexes have two copies."""
    if place.chromosome in AUTOSOMES:
        return False
    from partcnv_cli.genome.gene_table import PSEUDOAUTOSOMAL

    first, last = (each for each in PSEUDOAUTOSOMAL if each.chromosome == place.chromosome)
    return not first.end <= (place.start + place.end) // 2 < last.start


def locus_of(name: str) -> Region | None:
    """Of a marker, gene or band, or of a contig of them. None if it is unknown."""
    loci = [locus for part in contig_loci(name) if (locus := _respelled(part))]
    return loci[0] if len({locus.chromosome for locus in loci}) == 1 else None


def usual_probe(region: Region) -> str | None:
    """The most usual one that lies in a region. A centromere's is for a whole chromosome."""
    whole = widened(region) == whole_chromosome(region.chromosome)
    for name in _shipped("usual_probes.tsv")[region.chromosome].split():
        if whole or (not CENTRIC.fullmatch(name) and (at := _locus(name)) and holds(region, at)):
            return name
    return None


def probe_beside(region: Region, margin: int) -> str | None:
    """A more usual one than any in a region, within `margin` bases of the bands that name it."""
    bands = whole_bands(region)
    end = min(bands.end + margin, whole_chromosome(region.chromosome).end)
    name = usual_probe(Region(region.chromosome, max(bands.start - margin, 0), end))
    return name if name and name != usual_probe(region) and not CENTRIC.fullmatch(name) else None


def _respelled(name: str) -> Region | None:
    """As written, or else as CCND1XT, C-KIT and HER-2 are meant."""
    gene = re.sub("^C-", "", TRADE.sub("", name))
    return next(filter(None, map(_locus, (name, gene, gene.replace("-", "")))), None)


def _locus(name: str) -> Region | None:
    name = _shipped("probes.tsv").get(name, name)
    whole = CENTRIC.fullmatch(name)
    if whole and (chromosome := f"chr{whole[whole.lastindex or 0]}") in CHROMOSOMES:
        return centromere_of(chromosome)
    with suppress(InputError):
        if end := TELOMERE.fullmatch(name):
            number, side = filter(None, end.groups())
            arm = read_region(number + side, [])
            start = arm.start if side == "P" else arm.end - 1
            return Region(arm.chromosome, start, start + 1)
        if re.match(r"(\d+|[XY])[PQ](\d|$)", name, re.IGNORECASE):
            return read_region(name, [])
    return _gene(name)


@cache
def _shipped(table: str) -> dict[str, str]:
    text = resources.files("partcnv_cli.cytobands").joinpath(table).read_text("utf-8")
    return dict(line.split("\t") for line in text.splitlines()[1:])


def _gene(name: str) -> Region | None:
    """By today's symbols alone. Of the earlier ones, NEU, CBP and SYT were other genes'."""
    # Only here, since it loads numpy, which no banded karyotype needs.
    from partcnv_cli.genome.gene_table import shipped_genes

    genes, symbol = shipped_genes(), name.replace("ORF", "orf")
    row = genes.row_of.get(symbol)
    if row is None or genes.symbol[row] != symbol or genes.chromosome[row] not in CHROMOSOMES:
        return None
    return Region(str(genes.chromosome[row]), int(genes.start[row]), int(genes.end[row]))
