"""Regions: read one as a user writes it, and cut, join and compare them."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import TypeVar

from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import (
    band_region,
    centromere,
    chromosome_length,
    euchromatin,
    known_band,
    whole_chromosome,
)

REGION_FORMS = "Write it like chr20:q11.1-q13.1, 5q, chr7 or chr5:67,400,000-160,500,000."

Label = TypeVar("Label")

_BAND = r"[pq](?:ter|\d{1,2}(?:\.\d{1,3})?)?|cen"
_POSITION = r"\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12}"
_TO = r"(?:[-‐-―−~_]|\.\.|->)"
REGION = re.compile(
    rf"""(?:chr)?(?P<chromosome>\d{{1,2}}|x|y)
    (?: :? (?P<first>{_BAND}) (?:{_TO}? (?P<last>{_BAND}) | {_TO} (?P<armless>\d\d(?:\.\d{{1,3}})?)
                              | {_TO} (?:chr)?(?P=chromosome):? (?P<repeated>{_BAND}))?
      | : (?P<start>{_POSITION}) {_TO} (?P<end>{_POSITION}) )?""",
    re.VERBOSE | re.ASCII,
)


def bands_named(text: str) -> tuple[str, ...]:
    return tuple(re.findall(_BAND, text.lower()))


def read_region(text: str, notes: list[str]) -> Region:
    """Bands, which are included at both ends, or positions, 0-based and half-open."""
    match = REGION.fullmatch(re.sub(r"(?<!\d)\s+|\s+(?![\s\d])", "", text.lower()))
    if not match:
        raise InputError(f"{text} is not a region. {REGION_FORMS}")
    chromosome = "chr" + match["chromosome"].upper().lstrip("0")
    if chromosome not in CHROMOSOMES:
        raise InputError(f"in {text}, the chromosomes are 1 to 22, X and Y.")
    if match["start"]:
        start, end = (int(re.sub(r"\D", "", match[side])) for side in ("start", "end"))
        if start >= end:
            raise InputError(f"{text} does not end after its start. Put the start first.")
        if end > (length := chromosome_length(chromosome)):
            raise InputError(
                f"{text} runs past the end of {chromosome}, which has {length:,} bases"
                " in GRCh38. Lift positions of another build over to GRCh38, or give bands."
            )
        return Region(chromosome, start, end)
    if not (first := match["first"]):
        return whole_chromosome(chromosome)
    last = match["last"] or match["repeated"] or first
    if match["armless"]:
        last = first[0] + match["armless"]
    edges = [edge for band in (first, last) for edge in _edges(text, chromosome, band, notes)]
    if min(edges) == max(edges):
        raise InputError(f"{text} is a point, not a region. {REGION_FORMS}")
    return Region(chromosome, min(edges), max(edges))


def _edges(text: str, chromosome: str, band: str, notes: list[str]) -> tuple[int, ...]:
    if band in ("cen", "p10", "q10"):
        return (centromere(chromosome),)
    if band.endswith("ter"):
        return (0 if band == "pter" else chromosome_length(chromosome),)
    name = known_band(chromosome, band)
    if not name or not (region := band_region(chromosome, name)):
        raise InputError(f"in {text}, {chromosome} has no band {band}. Check the band.")
    if name != band and (note := f"{chromosome} has no {band}; it is read as {name}.") not in notes:
        notes.append(note)
    return region.start, region.end


def centromere_of(chromosome: str) -> Region:
    return Region(chromosome, centromere(chromosome) - 1, centromere(chromosome) + 1)


def holds(outer: Region, inner: Region) -> bool:
    return outer.overlaps(inner) and outer.start <= inner.start and inner.end <= outer.end


def spanning(*regions: Region) -> Region:
    """From the first to the last of some regions of one chromosome."""
    start, end = min(each.start for each in regions), max(each.end for each in regions)
    return Region(regions[0].chromosome, start, end)


def shared(one: Region, other: Region) -> Region:
    """The part that two regions of one chromosome have in common."""
    return Region(one.chromosome, max(one.start, other.start), min(one.end, other.end))


def between_edges(regions: Iterable[Region]) -> list[Region]:
    """The pieces from each end of a region to the next end, in the order of the genome."""
    edges = {(CHROMOSOMES.index(r.chromosome), at) for r in regions for at in (r.start, r.end)}
    pairs = pairwise(sorted(edges))
    return [Region(CHROMOSOMES[a], start, end) for (a, start), (b, end) in pairs if a == b]


def joined_runs(pieces: Iterable[tuple[Region, Label]]) -> list[tuple[Region, Label]]:
    """Regions with a value each, joined where one begins at the end of another with its value."""
    runs: list[tuple[Region, Label]] = []
    last = None
    for region, value in pieces:
        if last == (region.chromosome, region.start, value):
            region = Region(region.chromosome, runs.pop()[0].start, region.end)
        runs.append((region, value))
        last = region.chromosome, region.end, value
    return runs


def without(region: Region, others: Iterable[Region]) -> list[Region]:
    """The pieces that the others leave of it."""
    pieces, start = [], region.start
    for other in sorted(filter(region.overlaps, others), key=lambda other: other.start):
        pieces.append(Region(region.chromosome, start, other.start))
        start = max(start, other.end)
    pieces.append(Region(region.chromosome, start, region.end))
    return [piece for piece in pieces if piece.start < piece.end]


def covered(region: Region, by: Iterable[Region]) -> float:
    """The share of its euchromatin that the others cover, or of its bases if it has none."""
    left = without(region, by)
    if total := euchromatin(region):
        return 1 - sum(map(euchromatin, left)) / total
    return 1 - sum(piece.end - piece.start for piece in left) / (region.end - region.start)
