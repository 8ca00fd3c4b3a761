"""The score of a tree of genomes: its log marginal likelihood, less the prior's cost.

The classes keep their cells here. Each class's level and its bias for GC-rich chromosomes, the
sample's response to dosage and each segment's response are integrated out, which for Gaussian
pools is exact.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from partcnv_cli.model.likelihood.bins import runs_of
from partcnv_cli.model.likelihood.expression import RESPONSE_SD
from partcnv_cli.model.mixture.tree_fit import Optimum
from partcnv_cli.model.search.genome_reader import Reader
from partcnv_cli.model.search.pools import Pools, pool, pooled_log_ratio
from partcnv_cli.model.search.prior import Prior, Tree

# SD of the share of their log ratios that all of a sample's changes show.
SAMPLE_RESPONSE_SD = 0.2
LOW_RESPONSE = 1 - 2 * SAMPLE_RESPONSE_SD
# SD of a class's log ratio for each SD of a chromosome's GC content. 19 is two SDs above the mean.
GC_BIAS_SD = 0.04


@dataclass(frozen=True)
class Scored:
    dosage: np.ndarray  # (classes, bins)
    tree: Tree
    log_likelihood: float
    level: np.ndarray  # (classes,) the log ratio of no change
    response: float  # the share of their log ratios that the changes show

    @property
    def value(self) -> float:
        return self.log_likelihood - self.tree.cost


class Score:
    """Of any genomes for the pooled classes. With their `fit`, the other data count too."""

    def __init__(self, prior: Prior, pools: Pools, fit: Optimum | None = None) -> None:
        self.prior, self.bins, self.pools, self.fit = prior, prior.bins, pools, fit
        genotypes = None if fit is None else fit.genotypes
        self.occupied = np.ones(1, dtype=bool) if genotypes is None else genotypes.occupied
        precision = self.pools.precision
        weighted = np.einsum("bij,bj->bi", precision, self.pools.log_ratio)
        self._running = [np.insert(each.cumsum(axis=0), 0, 0, 0) for each in (precision, weighted)]
        self._runs = self.bins.expressed_chromosomes
        self._chromosome = cache(self._chromosome_form)
        self._segment = cache(self._segment_form)
        self._terms = cache(self._terms_of)
        self._y = cache(self._from_y)
        self._alleles = cache(self._from_alleles)
        self._column = cache(self._pooled_alleles)
        shares = np.ones(1) if genotypes is None else genotypes.member.mean(axis=1)
        # The bias of all the cells together has been fitted with the genes' levels.
        biases = GC_BIAS_SD * np.maximum(1 - shares, 0.01)
        spreads = [*[10] * len(shares), *biases, SAMPLE_RESPONSE_SD]
        self._ridge = np.diag(np.power(spreads, -2.0))

    def __call__(self, dosage: np.ndarray) -> Scored:
        relative = dosage / self.bins.baseline(dosage)
        form = np.add.reduce(
            [self._chromosome(run.start, relative[:, run].tobytes()) for run in self._runs]
        )
        curvature, slope = form[:-1, :-1] + self._ridge, form[-1, :-1]
        best = -np.linalg.solve(curvature, slope)
        fit = -(form[-1, -1] + slope @ best + np.linalg.slogdet(curvature)[1]) / 2
        fit += self._y(dosage[:, self.bins.y].tobytes()) + self.allele_evidence(dosage).sum()
        return Scored(
            dosage, self.prior.tree(dosage), float(fit), best[: len(dosage)], float(1 + best[-1])
        )

    def reader(self, now: Scored, base: np.ndarray, classes: np.ndarray) -> Reader:
        """For a mask of classes, from the dosage `base`, at the level and the response of `now`."""
        return Reader(
            self.allele_evidence,
            self.prior,
            self.pools,
            base,
            classes,
            now.level,
            max(now.response, LOW_RESPONSE),
        )

    def _chromosome_form(self, first: int, content: bytes) -> np.ndarray:
        dosage = np.frombuffer(content).reshape(len(self.occupied), -1)
        cuts = (np.flatnonzero((dosage[:, 1:] != dosage[:, :-1]).any(axis=0)) + 1).tolist()
        forms = [
            self._segment(first + start, first + stop, dosage[:, start].tobytes())
            for start, stop in pairwise([0, *cuts, dosage.shape[1]])
        ]
        return np.add.reduce(forms)

    def _segment_form(self, start: int, stop: int, content: bytes) -> np.ndarray:
        """-2 log likelihood as a quadratic form in (levels, biases, response - 1, 1)."""
        precision, weighted = (each[stop] - each[start] for each in self._running)
        terms, classes = self._terms(content).copy(), len(weighted)
        terms[:, classes : 2 * classes] *= self.bins.chromosome_gc[start]
        form, linear = terms.T @ precision @ terms, weighted @ terms
        form[-3] -= linear
        form[:, -3] -= linear
        # The segment's own responses are two more terms, which are integrated out at once.
        for _ in range(2):
            shared, widening, form = form[-1, :-1], 1 + form[-1, -1], form[:-1, :-1]
            if widening > 1:
                form -= shared[:, None] * (shared / widening)
                form[2 * classes + 1, 2 * classes + 1] += math.log(widening)
        return form

    def _terms_of(self, content: bytes) -> np.ndarray:
        """(classes, terms of the form): what each adds to the log ratio at a dosage (classes,)."""
        log_ratio = pooled_log_ratio(self.bins, dosage := np.frombuffer(content))
        identity, kept = np.eye(len(dosage)), log_ratio * (dosage > 0)
        # No copy is no multiple of one, so it has a response of its own.
        own = RESPONSE_SD * kept, RESPONSE_SD * (log_ratio - kept)
        return np.column_stack([identity, identity, kept, log_ratio, *own])

    def _from_y(self, content: bytes) -> float:
        """What Y's dosage (classes,) adds, over the fit's own."""
        if self.fit is None:
            return 0.0
        genotypes, y = self.fit.genotypes, self.bins.y_counts
        change = y.log_likelihood(np.frombuffer(content)) - y.log_likelihood(
            genotypes.dosage[:, self.bins.y]
        )
        return float(np.log((genotypes.member * np.exp(change)).sum(axis=0)).sum(dtype=float))

    def allele_evidence(self, dosage: np.ndarray, *, uneven: bool | None = None) -> np.ndarray:
        """(bins,) without Y, against a balanced genome.

        Four copies or more may be even, or have one minor copy. Each chromosome takes the likelier.
        """
        evidence = np.zeros(self.bins.y)
        if self.fit is None or self.bins.alleles is None:
            return evidence
        ways = [self.bins.minor_shares(dosage, most) for most in (np.inf, 1)]
        ways = ways if uneven is None else [ways[uneven]]
        for run in (run for run in self._runs if run.stop <= ways[0].shape[1]):
            contents = dict.fromkeys(each[:, run].tobytes() for each in ways)
            evidence[run] = max(
                (self._alleles(run.start, each) for each in contents), key=np.add.reduce
            )
        return evidence

    @cached_property
    def minor_copies(self) -> np.ndarray:
        """(classes, bins) of the fit's own genomes. NaN where there are no alleles."""
        assert self.fit
        dosage = self.fit.genotypes.dosage
        copies = np.full(dosage.shape, np.nan)
        if self.bins.alleles is not None:
            minor = self.bins.states(dosage)[1]
            gains = self.allele_evidence(dosage, uneven=True) - self.allele_evidence(
                dosage, uneven=False
            )
            for run in (run for run in self._runs if run.stop <= minor.shape[1]):
                copies[:, run] = minor[:, run].clip(max=1 if gains[run].sum() > 0 else np.inf)
        return np.where(self.bins.with_alleles, copies, np.nan)

    def _from_alleles(self, first: int, content: bytes) -> np.ndarray:
        minor = np.frombuffer(content).reshape(len(self.occupied), -1)
        whole = first, first + minor.shape[1]
        return np.concatenate(
            [self._column(*whole, minor[:, run.start].tobytes())[run] for run in runs_of(minor)]
        )

    def _pooled_alleles(self, start: int, stop: int, content: bytes) -> np.ndarray:
        assert self.fit and self.bins.alleles
        if ((minor := np.frombuffer(content)) == 0.5).all():
            return np.zeros(stop - start)
        return self.bins.alleles.pooled(slice(start, stop), minor, self.fit.blind)


def score_of(prior: Prior, fit: Optimum) -> Score:
    return Score(prior, pool(prior.bins, fit), fit)
