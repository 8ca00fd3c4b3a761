"""Read the genome of some classes' pooled cells with the HMM."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from partcnv_cli.data.dosage import rounded
from partcnv_cli.model.search import genome_hmm as hmm
from partcnv_cli.model.search.changes import Change, changes_of, steps_of
from partcnv_cli.model.search.pools import Pools, pooled_log_ratio
from partcnv_cli.model.search.prior import END_COST, EXCLUDED, MIN_BASES, MIN_GENES, Prior

# Dosage is relative. As in ISCN, the ploidy is within half a copy of the genome's mean, so the
# level of no change is sought among these copies away from that mean.
LEVELS = np.linspace(-0.45, 0.45, 11)
# Breakpoints in a genome away from the free ends, and the chance of one at a free end.
BREAKPOINTS, AT_FREE_END = 20.0, 0.5
# The rate and the level are learnt from steps of this many bins.
JOINED_BINS = 5


@dataclass(frozen=True)
class Reader:
    """The common shift of a mask of classes from the dosage `base` (classes, bins)."""

    allele_evidence: Callable[[np.ndarray], np.ndarray]  # from a dosage, to each bin's
    prior: Prior
    pools: Pools
    base: np.ndarray
    classes: np.ndarray
    level: np.ndarray  # (classes,) of no change
    response: float

    def genome(self, ploidy: int) -> np.ndarray:
        """(bins,) the likeliest steps, in whole copies of that ploidy."""
        bins, (precision, shown) = self.prior.bins, self._shown(slice(0, self.prior.bins.y))
        shown -= precision * shown.sum() / precision.sum()
        own = self.base[self.classes, : bins.y].mean(axis=0)[:, None]
        means = self._means(own, hmm.COPIES / ploidy)[:, None]
        means = means - pooled_log_ratio(bins, 1 + LEVELS / ploidy, self.response)[:, None]
        emissions = means * (shown[:, None, None] - precision[:, None, None] * means / 2)
        possible = (own + hmm.COPIES / ploidy > -1e-6) & (own > 0) & bins.autosomal[: bins.y, None]
        emissions -= EXCLUDED * ~(possible | (hmm.COPIES == 0))[:, None]
        steps = np.pad(hmm.COPIES[self._path(emissions)] / ploidy, (0, len(bins) - bins.y))
        return steps - steps_of(filter(self.prior.too_small, changes_of(bins, steps)), len(bins))

    def loh(self) -> np.ndarray:
        """(bins,) the likeliest losses of heterozygosity, as steps."""
        bins, steps = self.prior.bins, np.zeros(len(self.prior.bins))
        emissions = np.where(hmm.COPIES == 0, 0, np.full((bins.y, 1, 1), -EXCLUDED))
        placed = bins.placed(bins.loh)
        emissions[placed, 0, hmm.COPIES == -1] = self._gains(bins.loh, -1)[:, None]
        steps[bins.loh] = hmm.COPIES[self._path(emissions)][placed]
        return steps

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
        rates, evidence = hmm.baum_welch(joined)
        chain = hmm.chain_of(emissions[:, evidence.argmax()], breaks, runs)
        path = hmm.viterbi(chain, hmm.state_chances(rates[evidence.argmax()]))
        return np.concatenate([path[: run.stop - run.start, n] for n, run in enumerate(runs)])

    def best_ends(self, near: Change) -> Change:
        """The likeliest run that overlaps a change and has its step."""
        bins = self.prior.bins
        whole, genes = bins.chromosomes[bins.chromosome[near.start]], bins.normal.genes
        running = np.append(0, np.cumsum(self._gains(whole, near.step)))
        edges = np.arange(whole.start, whole.stop + 1)
        firsts = genes.edges[edges - whole.start + bins.placed(whole).start]
        starts, lasts = genes.genes.start[firsts[:-1]], genes.genes.start[firsts[1:] - 1]
        allowed = (firsts[1:] - firsts[:-1, None] >= MIN_GENES) & (
            lasts - starts[:, None] >= MIN_BASES
        )
        allowed &= (edges[:-1, None] < near.stop) & (edges[1:] > near.start)
        allowed[near.start - whole.start, near.stop - whole.start - 1] = True
        costs = END_COST * ~np.append(self._free_ends, True)[edges]
        scores = np.where(allowed, (running - costs)[1:] - (running + costs)[:-1, None], -np.inf)
        first, last = np.unravel_index(scores.argmax(), scores.shape)
        return Change(int(edges[first]), int(edges[last + 1]), near.step)

    def _gains(self, run: slice, step: float) -> np.ndarray:
        """(bins of the run,) what a step there adds to the log likelihood."""
        bins, stepped = self.prior.bins, self.base.copy()
        stepped[self.classes, run] = rounded(stepped[self.classes, run] + step)
        placed = bins.placed(run)
        gains = (self.allele_evidence(stepped) - self.allele_evidence(self.base))[placed]
        if placed != run:
            # With one copy, no haplotype is left to lose.
            return gains - (self.base[self.classes, placed].max(axis=0) <= 0.5)
        precision, shown = self._shown(run)
        mean = self._means(self.base[self.classes, run].mean(axis=0), step)
        return gains + mean * (shown - precision * mean / 2)

    @property
    def _free_ends(self) -> np.ndarray:
        """(bins,) bool: a change may begin at the bin for nothing."""
        free = np.diff(self.base[self.classes], prepend=0).any(axis=0)
        free[[end for end in self.prior.free_ends if end < len(free)]] = True
        return free

    def _means(self, own: np.ndarray, steps: np.ndarray | float) -> np.ndarray:
        bins = self.prior.bins
        baseline = bins.baseline(self.base)[self.classes].max()
        before, after = (
            pooled_log_ratio(bins, each / baseline, self.response) for each in (own, own + steps)
        )
        return after - before

    def _shown(self, run: slice) -> tuple[np.ndarray, np.ndarray]:
        """(bins of the run,) each: the precision of the shift, and that times the shift."""
        bins = self.prior.bins
        log_ratios = pooled_log_ratio(
            bins, self.base[:, run] / bins.baseline(self.base), self.response
        )
        contrast = self.pools.precision[run] @ self.classes * bins.autosomal[run, None]
        shifts = self.pools.log_ratio[run] - log_ratios.T - self.level
        return contrast @ self.classes, np.vecdot(contrast, shifts)
