"""Read the genome of some classes' pooled cells with the HMM."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from partcnv_cli.model.genomes.changes import Change, changes_of, loh_of
from partcnv_cli.model.genomes.genomes import Genomes
from partcnv_cli.model.search import genome_hmm as hmm
from partcnv_cli.model.search.pools import Pools, pooled_log_ratio
from partcnv_cli.model.search.prior import EXCLUDED, MIN_BASES, MIN_GENES, Prior

# Dosage is relative. As in ISCN, the ploidy is within half a copy of the genome's mean, so the
# level of no change is sought among these copies away from that mean.
LEVELS = np.linspace(-0.45, 0.45, 11)
# Breakpoints in a genome away from the free ends, and the chance of one at a free end.
BREAKPOINTS, AT_FREE_END = 20.0, 0.5
# The rate and the level are learnt from steps of this many bins.
JOINED_BINS = 5
# A run that adds less to the log likelihood is not worth a score.
SUSPECTED_FROM = 2.0


@dataclass(frozen=True)
class Reader:
    """The common shift of a mask of classes from the genomes `base`."""

    others: Callable[[Genomes], np.ndarray]  # each bin's log likelihood, beside expression
    prior: Prior
    pools: Pools
    base: Genomes
    classes: np.ndarray
    level: np.ndarray  # (classes,) of no change
    response: float

    def changes(self, ploidy: int) -> list[Change]:
        """The likeliest ones, in whole copies of that ploidy."""
        bins, (precision, shown) = self.prior.bins, self.shown(slice(0, self.prior.bins.y))
        shown -= precision * shown.sum() / precision.sum()
        own = self.base.dosage[self.classes, : bins.y].mean(axis=0)[:, None]
        means = self._means(own, hmm.COPIES / ploidy)[:, None]
        means = means - pooled_log_ratio(bins, 1 + LEVELS / ploidy, self.response)[:, None]
        emissions = means * (shown[:, None, None] - precision[:, None, None] * means / 2)
        possible = (own + hmm.COPIES / ploidy > -1e-6) & (own > 0) & bins.autosomal[: bins.y, None]
        emissions -= EXCLUDED * ~(possible | (hmm.COPIES == 0))[:, None]
        steps = np.append(hmm.COPIES[self._path(emissions)] / ploidy, 0)
        return [each for each in changes_of(bins, steps) if not self.prior.too_small(each)]

    def loh(self) -> list[Change]:
        """The likeliest losses of heterozygosity."""
        bins = self.prior.bins
        emissions = np.where(hmm.COPIES == 0, 0, np.full((bins.y, 1, 1), -EXCLUDED))
        emissions[:, 0, hmm.COPIES == -1] = self._gains(loh_of(slice(0, bins.y)))[:, None]
        steps = np.append(hmm.COPIES[self._path(emissions)], 0)
        return [loh_of(each.run) for each in changes_of(bins, steps)]

    def suspects(self, copy: float) -> Iterator[Change]:
        """Each autosome's likeliest loss and gain of a `copy`, if expression hints at it."""
        bins = self.prior.bins
        for step in (-copy, copy):
            gains = self._expression_gains(Change(0, bins.y, step))
            for run in (run for run in bins.expressed_chromosomes if bins.autosomal[run].all()):
                running = np.append(0, gains[run].cumsum())
                if (running - np.minimum.accumulate(running)).max() > SUSPECTED_FROM:
                    yield self._best_run(Change(run.start, run.stop, step), run, gains[run])

    def _path(self, emissions: np.ndarray) -> np.ndarray:
        """(bins,) states, from log emissions (bins, levels, states), at the likeliest level."""
        bins = self.prior.bins
        breaks = np.where(self._free_ends[: bins.y], AT_FREE_END, BREAKPOINTS * bins.genome_share)
        runs = bins.expressed_chromosomes
        firsts = np.concatenate(
            [np.arange(a.start, a.stop, JOINED_BINS) for a in bins.expressed_arms]
        )
        edges = np.searchsorted(firsts, [*(run.start for run in runs), bins.y])
        joined = hmm.chain_of(
            np.add.reduceat(emissions, firsts),
            np.add.reduceat(breaks, firsts).clip(max=AT_FREE_END),
            [slice(*pair) for pair in pairwise(edges)],
        )
        rates, evidence = hmm.baum_welch_rate(joined)
        chain = hmm.chain_of(emissions[:, evidence.argmax()], breaks, runs)
        path = hmm.viterbi_states(chain, hmm.state_chances(rates[evidence.argmax()]))
        return np.concatenate([path[: run.stop - run.start, n] for n, run in enumerate(runs)])

    def best_ends(self, near: Change) -> Change:
        """The likeliest run that overlaps a change and has its step."""
        bins = self.prior.bins
        whole = bins.chromosomes[bins.chromosome[near.start]]
        return self._best_run(near, whole, self._gains(near.at(whole.start, whole.stop)))

    def _best_run(self, near: Change, whole: slice, gains: np.ndarray) -> Change:
        """`gains` are those of the bins of its `whole` chromosome."""
        genes, running = self.prior.bins.normal.genes, np.append(0, np.cumsum(gains))
        edges = np.arange(whole.start, whole.stop + 1)
        firsts = genes.edges[edges]
        starts, lasts = genes.genes.start[firsts[:-1]], genes.genes.start[firsts[1:] - 1]
        allowed = (firsts[1:] - firsts[:-1, None] >= MIN_GENES) & (
            lasts - starts[:, None] >= MIN_BASES
        )
        allowed &= (edges[:-1, None] < near.stop) & (edges[1:] > near.start)
        allowed[near.start - whole.start, near.stop - whole.start - 1] = True
        costs = self.prior.end_costs[edges] * ~np.append(self._free_ends, True)[edges]
        scores = np.where(allowed, (running - costs)[1:] - (running + costs)[:-1, None], -np.inf)
        first, last = np.unravel_index(scores.argmax(), scores.shape)
        return near.at(int(edges[first]), int(edges[last + 1]))

    def _gains(self, change: Change) -> np.ndarray:
        """(bins of its run,) what a change adds to the log likelihood."""
        base = self.base
        gains = (self.others(base.changed(self.classes, [change])) - self.others(base))[change.run]
        if change.step:
            return gains + self._expression_gains(change)
        # With one copy, no haplotype is left to lose.
        return gains - (base.dosage[self.classes, change.run].max(axis=0) <= 0.5)

    def _expression_gains(self, change: Change) -> np.ndarray:
        precision, shown = self.shown(change.run)
        mean = self.log_ratios(change)
        return mean * (shown - precision * mean / 2)

    def log_ratios(self, change: Change) -> np.ndarray:
        """(bins of its run,) the shift that a change would give."""
        return self._means(self.base.dosage[self.classes, change.run].mean(axis=0), change.step)

    @cached_property
    def _free_ends(self) -> np.ndarray:
        """(bins,) bool: a change may begin at the bin for nothing."""
        free = np.diff(self.base.parts[self.classes], prepend=0).any(axis=0)
        free[[end for end in self.prior.free_ends if end < len(free)]] = True
        return free

    def _means(self, own: np.ndarray, steps: np.ndarray | float) -> np.ndarray:
        bins = self.prior.bins
        baseline = 0.5 if self.base.near_haploid[self.classes].all() else 1
        before, after = (
            pooled_log_ratio(bins, each / baseline, self.response) for each in (own, own + steps)
        )
        return after - before

    def shown(self, run: slice) -> tuple[np.ndarray, np.ndarray]:
        """(bins of the run,) each: the precision of the shift, and that times the shift."""
        bins = self.prior.bins
        log_ratios = pooled_log_ratio(bins, self.base.relative[:, run], self.response)
        contrast = self.pools.precision[run] @ self.classes * bins.autosomal[run, None]
        shifts = self.pools.log_ratio[run] - log_ratios.T - self.level
        return contrast @ self.classes, np.vecdot(contrast, shifts)
