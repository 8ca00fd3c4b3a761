"""The score of a tree of genomes: its log marginal likelihood, less the prior's cost.

The classes keep their cells here. Each class's level and its bias for GC-rich chromosomes, the
sample's response to dosage and each segment's response are integrated out, which for Gaussian
pools is exact. A response far above the usual is then penalised.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partcnv_cli.data.blocks import slices
from partcnv_cli.data.dosage import PARTS
from partcnv_cli.model.evidence.data import Data
from partcnv_cli.model.evidence.evidence import Pooled
from partcnv_cli.model.genomes.genomes import Genomes
from partcnv_cli.model.likelihood.expression import RESPONSE_SD
from partcnv_cli.model.mixture.tree_fit import Optimum
from partcnv_cli.model.search.genome_reader import Reader
from partcnv_cli.model.search.pools import Pools, pool, pooled_log_ratio
from partcnv_cli.model.search.presence import POOLED_TEMPERING
from partcnv_cli.model.search.prior import Prior, Tree

# SD of the share of their log ratios that all of a sample's changes show.
SAMPLE_RESPONSE_SD = 0.2
LOW_RESPONSE = 1 - 2 * SAMPLE_RESPONSE_SD
# Expression in full proportion to the copies would show this much. More is far less likely.
FULL_RESPONSE, OVER_FULL_SD = 1.3, 0.1
# SD of a class's log ratio for each SD of a chromosome's GC content. 19 is two SDs above the mean.
GC_BIAS_SD = 0.04
# No single edit saves more than this: a clone, a ploidy and a change with two ends.
MOST_SAVED = 40.0
# Trees that are scored in one array.
BATCH = 256


@dataclass(frozen=True)
class Scored:
    genomes: Genomes
    tree: Tree
    log_likelihood: float
    level: np.ndarray  # (classes,) the log ratio of no change
    response: float  # the share of their log ratios that the changes show

    @property
    def value(self) -> float:
        return self.log_likelihood - self.tree.cost


class Score:
    """Of any genomes for the pooled classes, which have these `shares` (classes,) of the cells."""

    def __init__(
        self, prior: Prior, pools: Pools, shares: np.ndarray, others: Sequence[Pooled] = ()
    ) -> None:
        self.prior, self.bins, self.pools, self.others = prior, prior.bins, pools, others
        self._classes = len(shares)
        precision = self.pools.precision
        weighted = np.einsum("bij,bj->bi", precision, self.pools.log_ratio)
        self._running = [np.insert(each.cumsum(axis=0), 0, 0, 0) for each in (precision, weighted)]
        self._firsts = [run.start for run in self.bins.expressed_chromosomes]
        # The bias of all the cells together has been fitted with the genes' levels.
        biases = GC_BIAS_SD * np.maximum(1 - shares, 0.01)
        spreads = [*[10] * len(shares), *biases, SAMPLE_RESPONSE_SD]
        self._ridge = np.diag(np.power(spreads, -2.0))

    def __call__(self, genomes: Genomes, near: Scored | None = None) -> Scored:
        return self.many([genomes], near)[0]

    def many(self, every: Sequence[Genomes], near: Scored | None = None) -> list[Scored]:
        """It is quicker `near` a tree that they differ little from."""
        return list(self._scored(every, near, -np.inf).values())

    def edited(self, now: Scored, every: Sequence[Genomes]) -> dict[int, Scored]:
        """By their numbers, but for those that fit too badly for any saving to make up for it."""
        return self._scored(every, now, now.log_likelihood - MOST_SAVED)

    def fitted(self, every: Sequence[Genomes]) -> tuple[np.ndarray, np.ndarray]:
        """Their log likelihoods (trees,), and the terms of `_segment_forms` that fit them best."""
        form = self._forms(every)
        curvature, slope = form[:, :-1, :-1] + self._ridge, form[:, -1, :-1]
        best = -np.linalg.solve(curvature, slope[..., None])[..., 0]
        fits = -(form[:, -1, -1] + np.vecdot(slope, best) + np.linalg.slogdet(curvature)[1]) / 2
        fits -= (np.maximum(1 + best[:, -1] - FULL_RESPONSE, 0) / OVER_FULL_SD) ** 2 / 2
        return fits + [sum(each.total(genomes) for each in self.others) for genomes in every], best

    def by_bin(self, genomes: Genomes) -> np.ndarray:
        """(bins,) without Y: the log likelihood of the data beside expression."""
        parts = (each.by_bin(genomes) for each in self.others if each.by_bin)
        return sum(parts, np.zeros(self.bins.y))

    def reader(self, now: Scored, base: Genomes, classes: np.ndarray) -> Reader:
        """For a mask of classes, from their `base`, at the level and the response of `now`."""
        response = max(now.response, LOW_RESPONSE)
        return Reader(self.by_bin, self.prior, self.pools, base, classes, now.level, response)

    def shown(self, now: Scored, masks: Iterable[np.ndarray], firsts: Sequence[int]) -> np.ndarray:
        """(2, masks, runs): `Reader.shown` for masks of classes, in runs from these first bins."""
        shown = [self.reader(now, now.genomes, e).shown(slice(0, self.bins.y)) for e in masks]
        padded = np.pad(shown, [(0, 0), (0, 0), (0, 1)])
        return np.add.reduceat(padded, firsts, axis=2).swapaxes(0, 1)

    def misfit(self, now: Scored, classes: np.ndarray) -> float:
        """The mean square, in SDs, of what the genomes leave in the arms of a mask of classes.

        It is about 1 where copies are whole, and more where a class is itself a mixture.
        """
        masks, firsts = np.eye(len(classes), dtype=bool)[classes], [e.start for e in self.bins.arms]
        precision, sums = self.shown(now, masks, firsts)
        squares = sums[precision > 0] ** 2 / precision[precision > 0]
        return max(float(squares.mean()), POOLED_TEMPERING)

    def _scored(
        self, every: Sequence[Genomes], near: Scored | None, least: float
    ) -> dict[int, Scored]:
        scored = {}
        for part in slices(len(every), BATCH):
            fits, best = self.fitted(some := every[part])
            kept = np.flatnonzero(fits > least).tolist()
            trees = self.prior.trees([some[n] for n in kept], near.tree if near else None)
            for n, tree in zip(kept, trees, strict=True):
                level, response = best[n, : self._classes], float(1 + best[n, -1])
                scored[part.start + n] = Scored(some[n], tree, float(fits[n]), level, response)
        return scored

    def _forms(self, every: Sequence[Genomes]) -> np.ndarray:
        """(trees, terms, terms) the sums of their segments' forms, which they mostly share."""
        bins, parts = self.bins, np.array([each.parts for each in every])
        begins = np.ones((len(every), bins.y), dtype=bool)
        begins[:, 1:] = (parts[..., 1 : bins.y] != parts[..., : bins.y - 1]).any(axis=1)
        begins[:, self._firsts] = True
        tree, start = np.nonzero(begins)
        stop = (np.append(start[1:], 0) - 1) % bins.y + 1
        scale = 1 + np.array([each.near_haploid for each in every])
        segments = np.column_stack([start, stop, parts[tree, :, start] * scale[tree]])
        if len(every) == 1:
            return self._segment_forms(segments).sum(axis=0, keepdims=True)
        rows = np.ascontiguousarray(segments, np.int16).view(f"V{2 * segments.shape[1]}")
        _, distinct, which = np.unique(rows.ravel(), True, True)
        forms = self._segment_forms(segments[distinct])
        has = sparse.csr_array(
            (np.ones(len(tree)), which, tree.searchsorted(range(len(every) + 1)))
        )
        return (has @ forms.reshape(len(forms), -1)).reshape(-1, *forms.shape[1:])

    def _segment_forms(self, segments: np.ndarray) -> np.ndarray:
        """-2 log likelihood as quadratic forms in (levels, biases, response - 1, 1).

        A row of `segments` is a start, a stop, and each class's parts of dosage.
        """
        start, stop, dosage = segments[:, 0], segments[:, 1], segments[:, 2:] / PARTS
        precision, weighted = (each[stop] - each[start] for each in self._running)
        log_ratio, classes = pooled_log_ratio(self.bins, dosage), self._classes
        kept = log_ratio * (dosage > 0)
        # What each term adds to each class's log ratio. The last two are the segment's own
        # responses, as no copy is no multiple of one, and are integrated out at once.
        terms = np.empty((len(start), classes, 2 * classes + 4))
        terms[..., :classes] = np.eye(classes)
        terms[..., classes:-4] = np.eye(classes) * self.bins.chromosome_gc[start, None, None]
        terms[..., -4:] = np.stack(
            [kept, log_ratio, RESPONSE_SD * kept, RESPONSE_SD * (log_ratio - kept)], -1
        )
        form, linear = terms.mT @ (precision @ terms), (weighted[:, None] @ terms)[:, 0]
        form[:, -3] -= linear
        form[:, :, -3] -= linear
        for _ in range(2):
            shared, widening, form = form[:, -1, :-1], 1 + form[:, -1, -1], form[:, :-1, :-1]
            if (widening > 1).any():
                form -= shared[..., None] * (shared / widening[:, None])[:, None]
                form[:, 2 * classes + 1, 2 * classes + 1] += np.log(widening)
        return form


def score_of(prior: Prior, data: Data, fit: Optimum) -> Score:
    others = [each.pooled(fit.classes, fit.blind) for each in data.evidence]
    return Score(prior, pool(prior.bins, fit), fit.classes.member.mean(axis=1), others)
