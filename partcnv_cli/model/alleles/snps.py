"""What a SNP may be, and what a cell then shows of it.

A SNP is homozygous, heterozygous with a bias and a phase, or false, as RNA editing makes it. A cell
counts with one read or two, since further ones mostly repeat the same burst or molecule.
"""

import numpy as np

from partcnv_cli.data.alleles import SITE_KINDS
from partcnv_cli.model.em import expit

# Measured on real alleles: the other allele's share at a homozygous site, and the mean and SD of a
# heterozygous SNP's log odds of ALT.
ERROR, BIAS_MEAN, BIAS_SD = 0.006, -0.09, 0.5
# The correlation of two reads of one cell is 0.2 between molecules, from bursts of transcription.
# It nears 1 where most are copies of one molecule, and is measured between these bounds.
REPEATS = (0.2, 0.98)
# The share of the sites that look heterozygous, but do not follow their chromosomes.
FALSE_SHARE = 0.06
# Sites are taken to be heterozygous as often as on the chromosome with the most, up to this share,
# lest a near-haploid sample pass for a person with few.
MIN_HETEROZYGOUS = 0.2
# However deep a SNP is, it weighs less than this many cells: its bias differs between cell types.
MAX_SNP_WEIGHT = 300.0

BIASES = BIAS_MEAN + BIAS_SD * np.linspace(-4, 4, 17)
FALSE_SHARES = expit(np.linspace(-4, 4, 17))
# Each state's kind, and its chance within that kind. Biases have Student's tails.
KIND = np.repeat(np.arange(len(SITE_KINDS)), [1, 1, len(BIASES), len(BIASES), len(FALSE_SHARES)])
_HEIGHT = np.concatenate(
    [[1, 1], *[(1 + ((BIASES - BIAS_MEAN) / BIAS_SD) ** 2 / 6) ** -3.5] * 2, np.ones(17)]
)
WITHIN_KIND = _HEIGHT / np.bincount(KIND, _HEIGHT)[KIND]
# What a cell shows: REF, ALT, two REF, two ALT, or one of each.
PATTERNS = 5


def patterns_of(alt: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """(entries,) from reads that are drawn at random."""
    rng = np.random.default_rng(0)
    pattern, several = (alt > 0).astype(np.int8), np.flatnonzero((alt > 0) & (alt < depth))
    pattern += np.int8(2) * (depth > 1)
    alt, depth = alt[several], depth[several]
    first = rng.random(len(alt)) * depth < alt
    second = rng.random(len(alt)) * (depth - 1) < alt - first
    pattern[several] = np.where(first == second, 2 + first, 4)
    return pattern


def fit_repeats(counts: np.ndarray) -> float:
    """From counts (SNPs, PATTERNS): cells that show both alleles, beside what chance would give."""
    alt, cells = counts @ [0, 1, 0, 1, 0.5], counts.sum(axis=1)
    both = 2 * alt * (cells - alt) / np.maximum(cells * (cells - 1), 1)
    return float(np.clip(1 - counts[:, 4].sum() / (both @ counts[:, 2:].sum(axis=1) + 1), *REPEATS))


def pattern_chances(minor: np.ndarray, repeats: float) -> np.ndarray:
    """(levels, PATTERNS, states), where the rarer haplotype has the shares `minor` (levels,)."""
    minor = np.clip(minor, 1e-6, 0.5)[:, None]
    odds = np.log((1 - minor) / minor)
    ones = np.ones_like(odds)
    alt = np.hstack(
        [0 * ones, ones, expit(BIASES - odds), expit(BIASES + odds), ones * FALSE_SHARES]
    )
    alt = alt.clip(ERROR, 1 - ERROR)
    both = alt * (1 - alt) * (1 - repeats)
    return np.stack([1 - alt, alt, 1 - alt - both, alt - both, 2 * both], axis=1)


def posterior(
    counts: np.ndarray, chances: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each SNP's states (SNPs, states), and its log marginal likelihood (SNPs,).

    `counts` (SNPs, columns) are cells, `chances` (columns, states) what each column shows, and
    `kinds` (SNPs, SITE_KINDS) the prior.
    """
    # With a row for each state, every step runs along the long axis.
    counts = counts.astype(np.float32)
    logs = np.log(chances.T, dtype=np.float32) @ counts.T
    logs *= weights(counts @ np.ones(len(chances), np.float32))
    logs -= (peak := logs.max(axis=0))
    states = np.exp(np.maximum(logs, -40, out=logs), out=logs)
    states *= np.ascontiguousarray(kinds.T)[KIND]
    states *= WITHIN_KIND.astype(np.float32)[:, None]
    states /= (total := states.sum(axis=0))
    return states.T, (np.log(total) + peak).astype(float)


def weights(cells: np.ndarray) -> np.ndarray:
    """Of each cell at SNPs that these many cover."""
    return 1 / (1 + cells / MAX_SNP_WEIGHT)


def kinds_of(states: np.ndarray) -> np.ndarray:
    """From (SNPs, states) to (SNPs, SITE_KINDS)."""
    return states @ np.eye(len(SITE_KINDS), dtype=np.float32)[KIND]


def fit_kinds(counts: np.ndarray, chromosome: np.ndarray, repeats: float) -> np.ndarray:
    """(SITE_KINDS,) the sites' shares, by EM from counts (SNPs, PATTERNS). They differ by file."""
    counts, chromosome = (each[:: len(counts) // 10_000 + 1] for each in (counts, chromosome))
    even = np.ones((len(counts), len(SITE_KINDS)), dtype=np.float32)
    likelihood = kinds_of(posterior(counts, pattern_chances(np.array([0.5]), repeats)[0], even)[0])
    kinds, mixed = even[0], np.array([1 - FALSE_SHARE, 1 - FALSE_SHARE, 2 * FALSE_SHARE]) / 2
    for _ in range(15):
        member = likelihood * kinds
        member /= member.sum(axis=1, keepdims=True)
        shares = member.mean(axis=0) + 1e-3
        each = np.bincount(chromosome, member[:, 2:].sum(axis=1)) / (np.bincount(chromosome) + 10)
        kinds = np.append(
            shares[:2], mixed * max(shares[2:].sum(), min(each.max(), MIN_HETEROZYGOUS))
        )
    return (kinds / kinds.sum()).astype(np.float32)
