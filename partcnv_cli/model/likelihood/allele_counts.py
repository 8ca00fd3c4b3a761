"""Alleles, the third kind of data: the likelihood of each class's share of the rarer haplotype.

No panel gives the phase. All cells of a clone have lost the same haplotype, so they phase it
themselves, as messages pass between the cells and the SNPs. Nothing may confirm itself: a SNP is
learnt from the cells that the other folds of SNPs chose, and without the cell that it then judges.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from partcnv_cli.data.alleles import Sites
from partcnv_cli.model.alleles import snps
from partcnv_cli.model.alleles.snps import PATTERNS
from partcnv_cli.model.likelihood.expression import OUTLIER_FLOOR

FOLDS = 3
# Cells are pooled in this many steps of their chance of an imbalance.
POOLS = 6
# The share of a cell's molecules that come from other cells: a lost haplotype shows 3% to 4%.
AMBIENT = 0.08
# Near SNPs are in linkage or in one gene, so a block of them counts as one. These shares of blocks
# stay balanced whatever the copies, and are homozygous throughout in a normal cell.
STAYS_BALANCED, HOMOZYGOUS_BLOCK = 0.03, 0.2
# The most that a block adds to pooled evidence: cell types differ in which allele a gene expresses.
BLOCK_EVIDENCE = 5.0


@dataclass(frozen=True)
class Messages:
    """What the alleles of some bins say of each cell, against a balanced genome."""

    folds: np.ndarray  # (FOLDS, classes, cells) log likelihoods
    log_likelihood: np.ndarray  # (classes, cells), with a share of the `price`
    price: float  # what learning the SNPs adds. It is right only once the cells have settled


@dataclass(frozen=True)
class AlleleCounts:
    """A SNP is a site in one person. SNPs, and the entries of each, are in genome order."""

    sites: Sites  # (SNPs,)
    person: np.ndarray  # (SNPs,)
    kinds: np.ndarray  # (SNPs, KINDS) beforehand
    block: np.ndarray  # (SNPs,) rising from 0. No block crosses a bin's end
    bin_firsts: np.ndarray  # (bins + 1,) in the SNPs
    snp_firsts: np.ndarray  # (SNPs + 1,) in the entries
    cell: np.ndarray  # (entries,)
    pattern: np.ndarray  # (entries,)
    cells: int

    def of(self, bins: slice) -> slice:
        return slice(int(self.bin_firsts[bins.start]), int(self.bin_firsts[bins.stop]))

    def pooled(self, bins: slice, minor: np.ndarray, blind: np.ndarray) -> np.ndarray:
        """(bins,) the evidence for the classes' shares `minor` (classes,), against a balance.

        `blind` (FOLDS, classes, cells) are probabilities, each found without that fold's SNPs.
        """
        own = self.of(bins)
        evidence = np.minimum(
            self._by_block(own, self.learn(own, minor, blind).fit), BLOCK_EVIDENCE
        )
        running = np.append(0, evidence.cumsum())
        blocks = np.append(self.block, self.block[-1] + 1)[
            self.bin_firsts[bins.start : bins.stop + 1]
        ]
        return np.diff(running[blocks - blocks[0]])

    def messages(self, minor: np.ndarray, blind: np.ndarray, first: int = 0) -> Messages:
        """For the classes' shares `minor` (classes, bins) in the bins from `first`."""
        folds, total = (
            np.zeros(blind.shape, dtype=np.float32),
            np.zeros(blind.shape[1:], dtype=np.float32),
        )
        price = 0.0
        for own, column in self.imbalanced(minor, first):
            learnt = self.learn(own, column, blind)
            logs, unexplained = learnt.predictions()
            entries = slice(self.snp_firsts[own.start], self.snp_firsts[own.stop])
            by_level = [
                np.bincount(self._fold_cell[entries], each.take(learnt.place), FOLDS * self.cells)
                for each in logs
            ]
            part = np.reshape(by_level, (-1, FOLDS, self.cells))[learnt.level].astype(np.float32)
            folds += part.swapaxes(0, 1)
            part = part.sum(axis=1)
            total += np.maximum(part, part.max(axis=0) + np.log(OUTLIER_FLOOR, dtype=np.float32))
            # Bethe's approximation: each entry is in its cell's term and in its SNP's.
            price += (
                self._by_block(own, learnt.fit).sum() - unexplained - self._balanced[1][own].sum()
            )
        return Messages(folds, total + np.float32(price / self.cells), price)

    def imbalanced(self, minor: np.ndarray, first: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """The SNPs of each run of bins in which a class is imbalanced, and the classes' shares."""
        cuts = (np.flatnonzero(np.diff(minor).any(axis=0)) + 1).tolist()
        for start, stop in pairwise([0, *cuts, minor.shape[1]]):
            own = self.of(slice(first + start, first + stop))
            if (minor[:, start] < 0.5).any() and own.stop > own.start:
                yield own, minor[:, start]

    def learn(self, own: slice, minor: np.ndarray, blind: np.ndarray) -> "Learnt":
        """The states of some SNPs, given the classes' shares (classes,) and their cells."""
        levels, level = np.unique(minor, return_inverse=True)
        shown = (1 - AMBIENT) * levels + AMBIENT * blind[0].mean(axis=1) @ minor
        chances = snps.pattern_chances(shown)
        # A cell counts as being at the lowest level or the highest, with the mean that it has.
        lowest = ((levels[-1] - minor) / (np.ptp(levels) + 1e-9)).astype(np.float32) @ blind
        pool = np.rint(lowest * (POOLS - 1)).astype(np.int32).ravel()
        means = np.bincount(pool, lowest.ravel(), POOLS) / np.bincount(pool, minlength=POOLS).clip(
            1
        )
        pooled = (chances[-1] + means[:, None, None] * (chances[0] - chances[-1])).reshape(
            POOLS * PATTERNS, -1
        )
        entries = slice(self.snp_firsts[own.start], self.snp_firsts[own.stop])
        rows = np.arange(own.stop - own.start, dtype=np.int32) * len(pooled)
        place = np.repeat(rows, np.diff(self.snp_firsts[own.start : own.stop + 1]))
        place += (pool * PATTERNS).take(self._fold_cell[entries]) + self.pattern[entries]
        counts = np.bincount(place, minlength=len(rows) * len(pooled)).reshape(-1, len(pooled))
        return Learnt(
            *snps.posterior(counts, pooled, self.kinds[own]), counts, place, pooled, chances, level
        )

    @cached_property
    def counts(self) -> np.ndarray:
        """(SNPs, PATTERNS) of cells."""
        return count_patterns(self.snp_firsts, self.pattern)

    def phased_molecules(self, bins: np.ndarray, share: float) -> np.ndarray:
        """Float32 (cells,): their entries in a mask of bins that a clone of that share phases."""
        own = np.repeat(bins, np.diff(self.bin_firsts))
        depth = np.diff(self.snp_firsts)
        carriers, phases = share * depth, self.kinds[:, 2:4]
        known = (np.diff(phases)[:, 0] / phases.sum(axis=1)) ** 2
        weight = self.balanced_kinds[:, 2:4].sum(axis=1) * np.maximum(
            known, carriers / (carriers + 2)
        )
        entries = np.repeat(own, depth)
        return np.bincount(
            self.cell[entries], np.repeat(weight[own], depth[own]), self.cells
        ).astype(np.float32)

    @cached_property
    def balanced_kinds(self) -> np.ndarray:
        """(SNPs, KINDS), were no class imbalanced."""
        chances = snps.pattern_chances(np.array([0.5]))[0]
        return snps.kinds_of(snps.posterior(self.counts, chances, self.kinds)[0])

    def _by_block(self, own: slice, fit: np.ndarray) -> np.ndarray:
        """(blocks,) log likelihood ratios, from the SNPs' log marginal likelihoods."""
        block = self.block[own] - self.block[own][:1]
        ratio, lost = (
            np.bincount(block, each - self._balanced[0][own]) for each in (fit, self._lost[own])
        )
        homozygous = np.log(HOMOZYGOUS_BLOCK) + lost
        ratio = np.logaddexp(ratio + np.log1p(-STAYS_BALANCED), np.log(STAYS_BALANCED))
        return np.logaddexp(ratio, homozygous) - np.logaddexp(0, homozygous)

    @cached_property
    def _fold_cell(self) -> np.ndarray:
        """(entries,) places in an array (FOLDS, cells)."""
        offsets = (self.block % FOLDS * self.cells).astype(np.int32)
        return np.repeat(offsets, np.diff(self.snp_firsts)) + self.cell

    @cached_property
    def _balanced(self) -> tuple[np.ndarray, np.ndarray]:
        """(SNPs,) each: the log marginal likelihood, and what `predictions` leave out of it."""
        chances = snps.pattern_chances(np.array([0.5]))[0]
        states, fit = snps.posterior(self.counts, chances, self.kinds)
        each = -np.log(states @ (1 / chances).T.astype(np.float32))
        return fit, (1 - snps.weights(self.counts.sum(axis=1))) * np.vecdot(self.counts, each)

    @cached_property
    def _lost(self) -> np.ndarray:
        return snps.posterior(self.counts, snps.pattern_chances(np.zeros(1))[0], self.kinds)[1]


@dataclass(frozen=True)
class Learnt:
    """Some SNPs. A column is a pattern in a pool of cells."""

    states: np.ndarray  # (SNPs, states)
    fit: np.ndarray  # (SNPs,) log marginal likelihoods
    counts: np.ndarray  # (SNPs, columns)
    place: np.ndarray  # (entries,) in `counts`
    pooled: np.ndarray  # (columns, states) chances
    chances: np.ndarray  # (levels, PATTERNS, states)
    level: np.ndarray  # (classes,)

    def predictions(self) -> tuple[np.ndarray, float]:
        """Log chances (levels, SNPs, columns) of an entry, given the SNP's other entries.

        Also the sum of those that the pools give all the entries, as their SNPs weigh them.
        """
        inverse = (1 / self.pooled).astype(np.float32)
        without = np.log(self.states @ inverse.T)
        ratios = np.tile(self.chances, (1, POOLS, 1)).astype(np.float32) * inverse
        weights = snps.weights(self.counts.sum(axis=1))
        return np.log(self.states @ ratios.mT) - without, -float(
            weights @ np.vecdot(self.counts, without)
        )


def count_patterns(firsts: np.ndarray, pattern: np.ndarray, patterns: int = PATTERNS) -> np.ndarray:
    """(SNPs, patterns), for SNPs whose entries begin at `firsts` (SNPs + 1,)."""
    size = (len(firsts) - 1) * patterns
    place = np.repeat(np.arange(0, size, patterns), np.diff(firsts))
    place += pattern
    return np.bincount(place, minlength=size).reshape(-1, patterns)
