"""The alleles as evidence of each class's minor copies. They can be wrong.

A chromosome's alleles may say nothing of its copies: a table may lack the sites that look
homozygous, or two subclones may have lost opposite haplotypes. If that seems so of most changed
chromosomes, the alleles are not these cells'.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from partcnv_cli.model.alleles.counts import STRAY_MOLECULES, AlleleCounts
from partcnv_cli.model.evidence.evidence import FOLDS, Evidence, Pooled, Term, unblinded
from partcnv_cli.model.genomes.bins import Bins, runs_of
from partcnv_cli.model.genomes.changes import Change, loh_of
from partcnv_cli.model.genomes.genomes import Genomes, sole_clone
from partcnv_cli.model.likelihood.expression import OUTLIER_FLOOR, RegionCounts
from partcnv_cli.model.mixture.classes import Classes

# The log probability that a chromosome's alleles say nothing of its copies.
SILENT = float(np.log(0.01))
# An arm's alleles say nothing with fewer SNPs, and it is scanned from so many genes.
MIN_SNPS, MIN_SCANNED_GENES = 10, 25
# A search for a region's carriers starts from this share of them, and has up to so many rounds.
START_SHARE, CARRIER_ROUNDS = 0.35, 12
# It ends early when its evidence rises by less than this.
NO_RISE = 1.0
# Limits are worked out for the SNPs that a clone of this many cells could phase.
SMALL_CLONE = 30


@dataclass(frozen=True)
class AlleleEvidence(Evidence):
    bins: Bins
    snps: AlleleCounts

    @cached_property
    def covered(self) -> np.ndarray:
        """(bins,) bool: in an autosome's arm with enough SNPs to tell anything."""
        covered = np.zeros(len(self.bins), dtype=bool)
        for arm in (arm for arm in self.bins.arms if arm.stop <= self.snps.bins):
            own = self.snps.of(arm)
            covered[arm] = own.stop - own.start >= MIN_SNPS
        return covered & self.bins.autosomal

    @property
    def chromosomes(self) -> list[slice]:
        return [run for run in self.bins.chromosomes.values() if run.stop <= self.snps.bins]

    def of_cells(self, bins: Bins, rows: np.ndarray) -> "AlleleEvidence":
        return AlleleEvidence(bins, self.snps.of_cells(rows))

    def imbalanced(self, genomes: Genomes) -> Iterator[tuple[slice, np.ndarray]]:
        """The SNPs of each run in which a class is imbalanced, and the classes' minor shares."""
        shares = genomes.minor_share[:, : self.snps.bins]
        for run in runs_of(self.bins.chromosome[: self.snps.bins], shares):
            own = self.snps.of(run)
            if (shares[:, run.start] < 0.5).any() and own.stop > own.start:
                yield own, shares[:, run.start]

    def log_likelihood(self, genomes: Genomes, member: np.ndarray) -> Term:
        cells, total = self.snps.cells, Term(np.zeros((len(genomes), 1), dtype=np.float32))
        for own, shares in self.imbalanced(genomes):
            term, evidence = self.snps.messages(own, shares, member)
            silent = np.full_like(term.values, SILENT / cells)
            total += term if evidence > SILENT else Term(silent, unblinded(silent), SILENT)
        return total

    def pooled(self, classes: Classes, blind: np.ndarray) -> Pooled:
        @cache
        def column(start: int, stop: int, content: bytes) -> np.ndarray:
            if ((shares := np.frombuffer(content)) == 0.5).all():
                return np.zeros(stop - start)
            return self.snps.pooled(slice(start, stop), shares, blind)

        @cache
        def chromosome(first: int, content: bytes) -> tuple[np.ndarray, float]:
            shares = np.frombuffer(content).reshape(len(classes), -1)
            whole = first, first + shares.shape[1]
            parts = [column(*whole, shares[:, run.start].tobytes())[run] for run in runs_of(shares)]
            evidence = np.concatenate(parts)
            return evidence, float(np.logaddexp(evidence.sum() + np.log(-np.expm1(SILENT)), SILENT))

        def each_of(genomes: Genomes) -> Iterator[tuple[np.ndarray, float]]:
            shares = genomes.minor_share
            return (chromosome(run.start, shares[:, run].tobytes()) for run in self.chromosomes)

        def by_bin(genomes: Genomes) -> np.ndarray:
            others = np.zeros(self.bins.y - self.snps.bins)
            return np.concatenate([*(evidence for evidence, _ in each_of(genomes)), others])

        return Pooled(lambda genomes: sum(total for _, total in each_of(genomes)), by_bin)

    def proposals(self, genomes: Genomes) -> dict[Change, float]:
        """A clone that lacks the haplotype already explains an arm's score."""
        lost = (genomes.minor_share == 0).any(axis=0)
        return {each: score for each, score in self.arm_scores.items() if not lost[each.run].any()}

    @cached_property
    def arm_scores(self) -> dict[Change, float]:
        """Of each arm's LOH, as if no clone were known. A part of an arm shows in the whole."""
        arms = (arm for arm in self.bins.arms if self.covered[arm.start])
        return {
            loh_of(arm): self._one_haplotype(arm)[0]
            for arm in arms
            if self.bins.gene_count(arm) >= MIN_SCANNED_GENES
        }

    def carriers(self, change: Change) -> np.ndarray | None:
        shows = not change.step and change.skew > 0 and self.covered[change.run].any()
        return self._one_haplotype(change.run)[1] if shows else None

    def counts(
        self, changes: Sequence[Change], share: float | None, fitted: Classes | None = None
    ) -> list[RegionCounts]:
        """Only the molecules of a haplotype that would be lost are counted."""
        share = share or min(SMALL_CLONE / self.snps.cells, 0.5)
        runs = self.imbalanced(sole_clone(self.bins, changes))
        phased = [self.snps.phased_molecules(own, share) for own, minor in runs if not minor[0]]
        if not phased:
            return []
        # A normal cell has n molecules of one haplotype alone with a chance of 2 ** -n.
        mean = np.sum(phased, axis=0) * np.float32(np.log(2)) + 1e-3
        terms, size = len(self.bins.normal.design), np.full_like(mean, 1e3)
        no_effect = np.zeros(terms), np.eye(terms) * 1e4
        return [RegionCounts(mean, mean, size, np.log(STRAY_MOLECULES), *no_effect, OUTLIER_FLOOR)]

    def _one_haplotype(self, run: slice) -> tuple[float, np.ndarray]:
        """Its rough evidence in a run of bins, and each cell's probability of having just one."""
        shares = np.array([[1 - START_SHARE], [START_SHARE]], dtype=np.float32)
        member, evidence = np.broadcast_to(shares, (FOLDS, 2, self.snps.cells)), -np.inf
        for _ in range(CARRIER_ROUNDS):
            term, _ = self.snps.messages(self.snps.of(run), np.array([0.5, 0]), member)
            peak = term.values.max(axis=0)
            likelihood = np.exp(term.values - peak)
            for _ in range(5):
                total = (joint := shares * likelihood).sum(axis=0)
                shares = (joint / total).mean(axis=1, keepdims=True).clip(1e-3)
            before, evidence = evidence, float((np.log(total) + peak).sum(dtype=float))
            if evidence - before < NO_RISE:
                break
            member = term.blind_members(np.log(shares))
        return evidence, (joint / total)[1]
