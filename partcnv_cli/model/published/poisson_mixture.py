"""partCNV's EM: cells are carriers or not, and each class has its own Poisson mean for a gene."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, logit

from partcnv_cli.model.em import extrapolated

# The article's λ, the standard deviation of the prior on the share of carriers.
PRIOR_WIDTH = 0.1
# The article stops when no cell's posterior moves by this much.
POSTERIOR_TOLERANCE = 1e-5
MAX_EM_STEPS = 1_000
# With a weak signal EM crawls along a line. After this many plain steps have chosen the optimum,
# every third step leaps ahead, as in SQUAREM (Varadhan and Roland, 2008).
PLAIN_STEPS, MAX_LEAP = 20, 30.0
# Keeps the logarithm finite where a class has no count of a gene, as after the loss of Y.
MIN_MEAN = 1e-6
# Keeps the log odds finite when one class empties.
MIN_SHARE = 1e-9
# Half the 95% point of chi-square with one degree of freedom.
LIKELIHOOD_DROP = 1.9207


@dataclass(frozen=True)
class PoissonMixture:
    carrier_means: np.ndarray  # (genes,) the article's θ1
    other_means: np.ndarray  # (genes,) θ0
    share: float  # q

    def evidence(self, counts: sparse.csr_array) -> np.ndarray:
        """Each cell's log-likelihood ratio of carrier to other, from (cells, genes) counts."""
        shift = self.carrier_means.sum() - self.other_means.sum()
        return counts @ np.log(self.carrier_means / self.other_means) - shift

    def posterior(self, counts: sparse.csr_array) -> np.ndarray:
        return expit(self.evidence(counts) + logit(self.share))


def fit_mixture(counts: sparse.csr_array, *, gain: bool, prior: float | None) -> PoissonMixture:
    """Fit normalised counts, (cells, genes), of at least two cells.

    `prior` is the article's q0, or None for a flat prior. The EM starts from the cells with the
    most extreme totals. The carriers are the higher class for a gain, and the lower for a loss.
    """
    direction = 1 if gain else -1
    totals = direction * counts.sum(axis=1)
    mixture = run_em(counts, _top_share(totals, 0.5 if prior is None else prior), prior)
    if _is_inverted(mixture, direction):
        # The prior held the wrong class to its size, so the exchanged classes are fitted again.
        mixture = run_em(counts, 1 - mixture.posterior(counts), prior)
    if _is_inverted(mixture, direction):
        mixture = PoissonMixture(mixture.other_means, mixture.carrier_means, 1 - mixture.share)
    return mixture


def run_em(counts: sparse.csr_array, posterior: np.ndarray, prior: float | None) -> PoissonMixture:
    """Alternate M and E steps from `posterior`, (cells,), until it settles."""
    cells = len(posterior)
    by_gene = counts.T
    gene_totals = counts.sum(axis=0)
    previous = posterior
    for iteration in range(MAX_EM_STEPS):
        carriers = float(np.clip(posterior.mean(), MIN_SHARE, 1 - MIN_SHARE))
        carried = by_gene @ posterior
        mixture = PoissonMixture(
            carrier_means=np.maximum(carried / (cells * carriers), MIN_MEAN),
            other_means=np.maximum((gene_totals - carried) / (cells * (1 - carriers)), MIN_MEAN),
            share=carriers if prior is None else share_under_prior(carriers, prior),
        )
        earlier, previous, posterior = previous, posterior, mixture.posterior(counts)
        if np.abs(posterior - previous).max() < POSTERIOR_TOLERANCE:
            break
        if iteration >= PLAIN_STEPS and iteration % 3 == 0:
            posterior = extrapolated(earlier, previous, posterior, MAX_LEAP).clip(0, 1)
    return mixture


def share_under_prior(carriers: float, prior: float) -> float:
    """The root q of C/q - (N-C)/(1-q) - N(q-q0)/λ², where `carriers` is C/N and `prior` is q0."""

    def slope(share: float) -> float:
        return carriers / share - (1 - carriers) / (1 - share) - (share - prior) / PRIOR_WIDTH**2

    return brentq(slope, MIN_SHARE / 2, 1 - MIN_SHARE / 2)


def share_interval(evidence: np.ndarray, share: float) -> tuple[float, float]:
    """The 95% likelihood-ratio interval around the best `share`, with the genes' means held."""
    carrier, other = expit(evidence), expit(-evidence)

    def log_likelihood(value: float) -> float:
        return float(np.log(value * carrier + (1 - value) * other).sum())

    floor = log_likelihood(share) - LIKELIHOOD_DROP

    def bound(end: float) -> float:
        nearest = float(np.clip(end, MIN_SHARE, 1 - MIN_SHARE))
        if log_likelihood(nearest) >= floor:
            return end
        return brentq(lambda value: log_likelihood(value) - floor, share, nearest)

    return bound(0.0), bound(1.0)


def _top_share(scores: np.ndarray, share: float) -> np.ndarray:
    """1 for the highest `share` of the scores. Ties divide what is left, so order is irrelevant."""
    wanted = min(max(round(share * len(scores)), 1), len(scores) - 1)
    cut = np.sort(scores)[-wanted]
    above, tied = scores > cut, scores == cut
    return above + tied * (wanted - above.sum()) / tied.sum()


def _is_inverted(mixture: PoissonMixture, direction: int) -> bool:
    return bool(direction * (mixture.carrier_means.sum() - mixture.other_means.sum()) < 0)
