"""The GRCh38 ideogram: where a band lies, and which bands a region covers."""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import product

from partcnv_cli.data.region import Region

# Centromeres, stalks and variable heterochromatin, which hold next to no expressed genes.
HETEROCHROMATIN = ("acen", "gvar", "stalk")


@dataclass(frozen=True)
class Band:
    name: str  # "q13.11"
    start: int
    end: int
    stain: str  # UCSC's: gneg, gpos25, gpos50, gpos75, gpos100, acen, gvar or stalk
    grch37_end: int


@cache
def band_table() -> dict[str, tuple[Band, ...]]:
    """Each chromosome's finest bands, from the end of p to the end of q."""
    text = resources.files("partcnv_cli.cytobands").joinpath("bands.tsv").read_text("utf-8")
    table: dict[str, list[Band]] = {}
    for row in csv.DictReader(text.splitlines(), delimiter="\t"):
        start, end, older = (int(row[key]) for key in ("start", "end", "grch37_end"))
        band = Band(row["band"], start, end, row["stain"], older)
        table.setdefault(row["chromosome"], []).append(band)
    return {chromosome: tuple(bands) for chromosome, bands in table.items()}


def chromosome_length(chromosome: str) -> int:
    return band_table()[chromosome][-1].end


@cache
def whole_chromosome(chromosome: str) -> Region:
    return Region(chromosome, 0, chromosome_length(chromosome))


@cache
def centromere(chromosome: str) -> int:
    """The position at which the arms meet."""
    return next(band.start for band in band_table()[chromosome] if band.name.startswith("q"))


def both_arms(chromosome: str) -> tuple[Region, Region]:
    return _spans(chromosome)["p"], _spans(chromosome)["q"]


@cache
def _spans(chromosome: str) -> dict[str, Region]:
    """Every name on a chromosome, at every resolution: q, q1, q13, q13.1, q13.11."""
    spans: dict[str, Region] = {}
    for band in band_table()[chromosome]:
        for name in _coarse_to_fine(band):
            start = spans[name].start if name in spans else band.start
            spans[name] = Region(chromosome, start, band.end)
    return spans


@cache
def _coarse_to_fine(band: Band) -> tuple[str, ...]:
    names = (band.name[:length] for length in range(1, len(band.name) + 1))
    return tuple(name for name in names if not name.endswith("."))


def from_grch37(chromosome: str, position: int) -> int:
    """The position that lies as far through the same band in GRCh38."""
    bands = band_table()[chromosome]
    index = sum(band.grch37_end < position for band in bands[:-1])
    band, start = bands[index], bands[index - 1].grch37_end if index else 0
    through = (position - start) / (band.grch37_end - start)
    return band.start + round(through * (band.end - band.start))


def _covered(region: Region, without: Collection[str] = ()) -> list[Band]:
    """The bands that a region touches, without those of some stains."""
    bands = (band for band in band_table()[region.chromosome] if band.stain not in without)
    return [band for band in bands if band.start < region.end and region.start < band.end]


def whole_bands(region: Region) -> Region:
    """A region out to the edges of the bands that it touches."""
    covered = _covered(region)
    return Region(region.chromosome, covered[0].start, covered[-1].end)


def band_region(chromosome: str, name: str) -> Region | None:
    """Where an arm, region, band or sub-band lies, or None when the chromosome lacks it."""
    return _spans(chromosome).get(name)


def known_band(chromosome: str, name: str) -> str | None:
    """The name itself, or the band above a sub-band that the table lacks; None for no such band."""
    while name not in _spans(chromosome):
        if "." not in name:
            return None
        name = name[:-1].removesuffix(".")
    return name


def outer_bands(region: Region, written: Collection[str] = ()) -> tuple[str, ...]:
    """The bands at a region's two ends, in the order of the chromosome.

    Of the names that fit, one that the user has `written` is taken, or else the coarsest.
    A whole chromosome gives (), a whole arm ("q",), and a single band one name.
    """
    chromosome = region.chromosome
    if region == whole_chromosome(chromosome):
        return ()
    spans = _spans(chromosome)
    for arm in "pq":
        if spans[arm] == region:
            return (arm,)
    covered = _covered(region)
    start, end = covered[0].start, covered[-1].end

    def names(band: Band) -> list[str]:
        # The first two names are the arm and ISCN's "region", too coarse to name a breakpoint.
        fitting = [
            n for n in _coarse_to_fine(band)[2:] if start <= spans[n].start and spans[n].end <= end
        ]
        return sorted(fitting, key=lambda name: name not in written)

    # One end must not contain the other, as in q13.1-q13.
    pairs = product(names(covered[0]), names(covered[-1]))
    ends = next((a, b) for a, b in pairs if a == b or not (a.startswith(b) or b.startswith(a)))
    return tuple(dict.fromkeys(ends))


def name_region(region: Region, written: Collection[str] = ()) -> str:
    """A region as cytogeneticists name it: "7", "5q", "13q14", "5q13-q33", "17p13-p11.2"."""
    return region.chromosome.removeprefix("chr") + "-".join(outer_bands(region, written))


def euchromatin(region: Region) -> int:
    """The bases of a region that are not heterochromatin."""
    bands = _covered(region, HETEROCHROMATIN)
    return sum(max(min(b.end, region.end) - max(b.start, region.start), 0) for b in bands)


def widened(region: Region) -> Region:
    """The chromosome or arm that a region differs from only in heterochromatin, or else itself.

    So the long arm of an acrocentric chromosome is that chromosome.
    """
    own = _covered(region, HETEROCHROMATIN)
    wholes = (whole_chromosome(region.chromosome), *both_arms(region.chromosome)) if own else ()
    return next((whole for whole in wholes if _covered(whole, HETEROCHROMATIN) == own), region)


def change_id(region: Region, change: str) -> str:
    """The name of a found change: loss_7, gain_3q or loss_5q13_q33."""
    return f"{change}_{name_region(widened(region)).replace('-', '_')}"
