"""The level of unchanged DNA in a file's log ratios, and how far from it a change must be.

One copy moves a log ratio in proportion to the tumour's share, so both come from the file itself.
"""

from itertools import pairwise

import numpy as np

from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.karyotype.dna.segments import Segments

# Bases: the noise that matters is that of stretches as long as the changes that are sought.
NOISE_WINDOW, STEP = 20_000_000, 1_000_000
# A long change lies this many SDs from the level. Waves of GC content give the noise long tails,
# so its SD is taken over all that lies within the second number.
DEVIATIONS, TAILS = 3.3, 5.0
# Bases. A shorter change averages out fewer waves, and must lie further off.
LONG = 100_000_000
# One copy in 2% of the cells, which no assay resolves; and one in a third, which none mistakes.
LEAST, MOST_IF_LONG = 0.014, 0.24
# One copy gained in two thirds of the cells.
MOST_IF_SHORT = 0.4
# With less of the autosomes, the file lists changes alone. Its level is then 0, and its noise is
# taken to be an array's, which shows one copy in about a seventh of the cells.
MIN_COVERED, UNMEASURED = 0.5, 0.1
# Fewer pairs of neighbours say too little of the noise.
MIN_PAIRS = 12
# Of a normal variable with SD 1: the median of its size, and the lower quartile of the size of the
# difference between two.
MEDIAN_SIZE, QUARTILE_OF_DIFFERENCE = 0.674, 0.451


def level_and_threshold(segments: Segments) -> tuple[float, float]:
    chromosomes = [_windows(segments, number) for number in range(len(AUTOSOMES))]
    values = np.concatenate(chromosomes)
    if len(values) < MIN_COVERED * sum(map(chromosome_length, AUTOSOMES)) / NOISE_WINDOW:
        return 0.0, UNMEASURED
    near = values
    for _ in range(5):
        level = float(np.median(near))
        spread = np.median(np.abs(near - level)) / MEDIAN_SIZE
        near = values[np.abs(values - level) <= 3 * spread]
    off = np.abs(values - level)
    noise = float(np.sqrt(np.mean(off[off <= TAILS * spread] ** 2)))
    # Where most of the genome is changed, that spread is the changes'. Neighbours still agree.
    steps = [abs(b - a) for each in chromosomes for a, b in pairwise(each) if a != b]
    if len(steps) >= MIN_PAIRS:
        noise = min(noise, 1.5 * float(np.quantile(steps, 0.25)) / QUARTILE_OF_DIFFERENCE)
    return level, float(np.clip(DEVIATIONS * noise, LEAST, MOST_IF_LONG))


def threshold_for(bases: float, threshold: float) -> float:
    """For a change of this size, from that for a long one."""
    return min(threshold * max(LONG / bases, 1) ** 0.5, MOST_IF_SHORT)


def _windows(segments: Segments, number: int) -> list[float]:
    """The median log ratio of each window of a chromosome's measured part."""
    own = segments.take((segments.chromosome == number) & np.isfinite(segments.log_ratio))
    if not len(own):
        return []
    own = own.take(own.start.argsort())
    points = np.arange(STEP / 2, own.end.max(), STEP)
    holder = own.start.searchsorted(points) - 1
    values = own.log_ratio[holder[(holder >= 0) & (points < own.end[holder])]]
    count = round(len(values) * STEP / NOISE_WINDOW)
    return [float(np.median(each)) for each in np.array_split(values, count)] if count else []
