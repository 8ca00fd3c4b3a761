"""Tell a file's build, and move its segments to GRCh38."""

import re
from dataclasses import replace

import numpy as np

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import band_table
from partcnv_cli.karyotype.dna.files import SegmentRows
from partcnv_cli.karyotype.dna.segments import NUMBER_OF, Segments
from partcnv_cli.karyotype.messages import Notes

OLDER, CURRENT = "GRCh37", "GRCh38"
NAMED = {
    OLDER: re.compile(r"(?<![a-z\d])(grch37|hg19|hs37d5)(?!\d)", re.IGNORECASE),
    CURRENT: re.compile(r"(?<![a-z\d])(grch38|hg38)(?!\d)", re.IGNORECASE),
}
# In the header of a VCF, and in the SAM header that GATK writes.
STATED_LENGTH = re.compile(r"(?:<ID=|SN:)(?:chr)?(\d\d?|X|Y)[,\t](?:.*?[,\t])?(?:length=|LN:)(\d+)")
# A program with bins of one size lets the last one run past the chromosome's end.
OVERHANG = 1_000_000


def in_grch38(segments: Segments, read: SegmentRows, notes: Notes) -> Segments:
    build = _build_of(segments, read, notes)
    start, end = segments.start.copy(), segments.end.copy()
    for number, chromosome in enumerate(CHROMOSOMES):
        here = segments.chromosome == number
        edges = _band_edges(chromosome, build), _band_edges(chromosome, CURRENT)
        for positions in (start, end):
            positions[here] = np.interp(positions[here], *edges).round()
    return replace(segments, start=start, end=end)


def _band_edges(chromosome: str, build: str) -> list[int]:
    bands = band_table()[chromosome]
    return [0, *(band.grch37_end if build == OLDER else band.end for band in bands)]


def _build_of(segments: Segments, read: SegmentRows, notes: Notes) -> str:
    lengths = {b: np.array([_band_edges(each, b)[-1] for each in CHROMOSOMES]) for b in NAMED}
    ends = np.zeros(len(CHROMOSOMES))
    np.maximum.at(ends, segments.chromosome, segments.end)
    beyond = {build: (ends - own).clip(0) for build, own in lengths.items()}

    if stated := STATED_LENGTH.findall(read.remarks):
        given = {(NUMBER_OF.get(name.lower(), 0), int(length)) for name, length in stated}
        builds = [b for b, own in lengths.items() if any(own[n] == length for n, length in given)]
    else:
        builds = [build for build, name in NAMED.items() if name.search(read.remarks)] or [*NAMED]
    build = min(builds, key=lambda build: beyond[build].sum(), default=None)
    if build is None or beyond[build].max() > OVERHANG:
        cause = "its chromosomes' lengths are those of neither GRCh37 nor GRCh38"
        if build:
            cause = f"a segment runs past the end of {CHROMOSOMES[beyond[build].argmax()]} in "
            cause += " and in ".join(builds)
        raise InputError(f"{read.path}: {cause}. Check the build, and lift any other over.")

    if len(builds) > 1 and not any(each.any() for each in beyond.values()):
        if len(segments):
            notes.append(
                "The DNA file does not show its build, so GRCh37 is assumed. If it is GRCh38, "
                f"write {'##reference=' if read.vcf else '# '}GRCh38 on a line above its header."
            )
    else:
        how = "by the ends of its chromosomes" if len(builds) > 1 else "as it says"
        moved = " Its positions are moved to GRCh38 by their bands." * (build == OLDER)
        notes.append(f"The DNA file is of {build}, {how}.{moved}")
    return build
