"""The likelihood of each class's share of the rarer haplotype.

No panel gives the phase. All cells of a clone have lost the same haplotype, so they phase it
themselves, as messages pass between the cells and the SNPs. Nothing may confirm itself: a SNP is
learnt from the cells that the other folds of SNPs chose, and without the cell that it then judges.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partcnv_cli.data.alleles import Sites
from partcnv_cli.model.alleles import snps
from partcnv_cli.model.alleles.snps import PATTERNS
from partcnv_cli.model.evidence.evidence import FOLDS, Term
from partcnv_cli.model.likelihood.expression import OUTLIER_FLOOR

# Cells are pooled in this many steps of their chance of an imbalance.
POOLS = 6
# The share of a cell's molecules that come from other cells: a lost haplotype shows 3% to 4%.
STRAY_MOLECULES = 0.08
# Near SNPs are in linkage or in one gene, so a block of them counts as one. These shares of blocks
# stay balanced whatever the copies, and are homozygous throughout in a normal cell.
STAYS_BALANCED, HOMOZYGOUS_BLOCK = 0.03, 0.2
# The most that a block adds to pooled evidence: cell types differ in which allele a gene expresses.
BLOCK_EVIDENCE = 5.0


@dataclass(frozen=True)
class AlleleCounts:
    """A SNP is a site in one person. SNPs, and the entries of each, are in genome order."""

    sites: Sites  # (SNPs,)
    person: np.ndarray  # (SNPs,)
    kinds: np.ndarray  # (SNPs, SITE_KINDS) beforehand
    block: np.ndarray  # (SNPs,) rising from 0. No block crosses a bin's end
    bin_firsts: np.ndarray  # (bins + 1,) in the SNPs
    snp_firsts: np.ndarray  # (SNPs + 1,) in the entries
    cell: np.ndarray  # (entries,)
    pattern: np.ndarray  # (entries,)
    cells: int
    repeats: float  # the correlation of two reads of one cell at a SNP

    @property
    def bins(self) -> int:
        return len(self.bin_firsts) - 1

    def of_cells(self, rows: np.ndarray) -> "AlleleCounts":
        number = np.full(self.cells, -1, dtype=np.int32)
        number[rows] = np.arange(len(rows))
        kept = np.flatnonzero(number[self.cell] >= 0)
        return replace(
            self,
            snp_firsts=kept.searchsorted(self.snp_firsts),
            cell=number[self.cell[kept]],
            pattern=self.pattern[kept],
            cells=len(rows),
        )

    def chances(self, *minor: float) -> np.ndarray:
        """(shares, PATTERNS, states) for these shares of the rarer haplotype."""
        return snps.pattern_chances(np.array(minor), self.repeats)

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

    def messages(self, own: slice, minor: np.ndarray, blind: np.ndarray) -> tuple[Term, float]:
        """What some SNPs say of each cell and of all, for the classes' shares (classes,)."""
        learnt = self.learn(own, minor, blind)
        logs, unexplained = learnt.predictions()
        entries = slice(self.snp_firsts[own.start], self.snp_firsts[own.stop])
        by_level = [
            np.bincount(self._fold_cell[entries], each.take(learnt.place), FOLDS * self.cells)
            for each in logs
        ]
        folds = np.reshape(by_level, (-1, FOLDS, self.cells))[learnt.level].astype(np.float32)
        total = folds.sum(axis=1)
        floored = np.maximum(total, total.max(axis=0) + np.log(OUTLIER_FLOOR, dtype=np.float32))
        evidence = float(self._by_block(own, learnt.fit).sum())
        # Bethe's approximation: each entry is in its cell's term and in its SNP's.
        price = evidence - unexplained - float(self._balanced[1][own].sum())
        values = floored + np.float32(price / self.cells)
        # Less its price, a term is how much better than balanced cells it predicts the reads.
        price += float(self._balanced[2][own].sum())
        return Term(values, total - folds.swapaxes(0, 1), price), evidence

    def learn(self, own: slice, minor: np.ndarray, blind: np.ndarray) -> "Learnt":
        """The states of some SNPs, given the classes' shares (classes,) and their cells."""
        levels, level = np.unique(minor, return_inverse=True)
        shown = (1 - STRAY_MOLECULES) * levels + STRAY_MOLECULES * blind[0].mean(axis=1) @ minor
        chances = self.chances(*shown)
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

    def phased_molecules(self, own: slice, share: float) -> np.ndarray:
        """Float32 (cells,): their entries at some SNPs that a clone of that share phases."""
        firsts, phases = self.snp_firsts[own.start : own.stop + 1], self.kinds[own, 2:4]
        carriers, known = share * np.diff(firsts), (np.diff(phases)[:, 0] / phases.sum(axis=1)) ** 2
        weight = self.balanced_kinds[own, 2:4].sum(axis=1)
        weight *= np.maximum(known, carriers / (carriers + 2))
        cells, weights = self.cell[firsts[0] : firsts[-1]], np.repeat(weight, np.diff(firsts))
        return np.bincount(cells, weights, self.cells).astype(np.float32)

    @cached_property
    def balanced_kinds(self) -> np.ndarray:
        """(SNPs, SITE_KINDS), were no class imbalanced."""
        chances = self.chances(0.5)[0]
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
    def _balanced(self) -> tuple[np.ndarray, ...]:
        """(SNPs,) each: the log marginal likelihood; what `predictions` leave out of it; and the
        log chance of each entry given the others, added up."""
        chances = self.chances(0.5)[0]
        states, fit = snps.posterior(self.counts, chances, self.kinds)
        each = np.vecdot(self.counts, -np.log(states @ (1 / chances).T.astype(np.float32)))
        return fit, (1 - snps.weights(self.counts.sum(axis=1))) * each, each

    @cached_property
    def _lost(self) -> np.ndarray:
        return snps.posterior(self.counts, self.chances(0)[0], self.kinds)[1]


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
