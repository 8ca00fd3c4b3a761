"""Where changes usually lie: the arms, and the recurrent ones of MDS, AML, myeloma and CLL."""

from functools import cache

from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import band_region, both_arms, euchromatin, whole_chromosome

# ID -> its name in the clinic, its chromosome, and its first and last band or arm.
COMMON_CHANGES = {
    "loss_5q13_q33": ("del(5q)", "chr5", "q13", "q33"),
    "loss_7": ("-7", "chr7", "p", "q"),
    "loss_7q": ("del(7q)", "chr7", "q", "q"),
    "gain_8": ("+8", "chr8", "p", "q"),
    "loss_17p": ("del(17p)", "chr17", "p", "p"),
    "loss_20q11.2_q13.3": ("del(20q)", "chr20", "q11.2", "q13.3"),
    "loss_Y": ("-Y", "chrY", "p", "q"),
    "gain_1q": ("+1q", "chr1", "q", "q"),
    "gain_12": ("+12", "chr12", "p", "q"),
    "loss_13": ("-13", "chr13", "p", "q"),
}


def common_region(name: str) -> Region:
    _, chromosome, *bands = COMMON_CHANGES[name]
    if bands == ["p", "q"]:
        return whole_chromosome(chromosome)
    first, last = (band_region(chromosome, band) for band in bands)
    assert first and last
    return Region(chromosome, first.start, last.end)


@cache
def arms_of(chromosome: str) -> tuple[Region, ...]:
    """An acrocentric chromosome is one arm, and so is Y, which is read only as a whole."""
    whole, arms = whole_chromosome(chromosome), both_arms(chromosome)
    return arms if euchromatin(arms[0]) and chromosome != "chrY" else (whole,)
