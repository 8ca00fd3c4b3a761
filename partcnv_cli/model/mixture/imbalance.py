"""The alleles' part in the mixture, and the cells that the alleles of one region set apart."""

from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.model.likelihood.allele_counts import FOLDS, AlleleCounts, Messages
from partcnv_cli.model.likelihood.bins import Bins
from partcnv_cli.model.mixture.genotypes import Genotypes

# A search for a region's carriers starts from this share of them, and has up to so many rounds.
START_SHARE, ROUNDS = 0.35, 12
# It ends early when its evidence rises by less than this.
NO_RISE = 1.0


@dataclass(frozen=True)
class Imbalance:
    alleles: AlleleCounts
    minor: np.ndarray  # (classes, bins) shares of the rarer haplotype
    others: np.ndarray  # (classes, cells) the log likelihood of the other data that is kept
    messages: Messages

    @property
    def elsewhere(self) -> np.ndarray:
        return self.others + self.messages.log_likelihood

    def again(self, blind: np.ndarray) -> "Imbalance":
        return replace(self, messages=self.alleles.messages(self.minor, blind))

    def blind(self, log_weights: np.ndarray) -> np.ndarray:
        """`log_weights` (classes, cells) are from the prior and from the fitted segments."""
        return _without_folds(log_weights + self.others, self.messages)


def imbalance_of(bins: Bins, genotypes: Genotypes, others: np.ndarray) -> Imbalance | None:
    if bins.alleles is None or ((minor := bins.minor_shares(genotypes.dosage)) == 0.5).all():
        return None
    messages = bins.alleles.messages(minor, unblinded(genotypes.member))
    return Imbalance(bins.alleles, minor, others, messages)


def unblinded(member: np.ndarray) -> np.ndarray:
    """The same probabilities (classes, cells) for every fold."""
    return np.broadcast_to(member, (FOLDS, *member.shape))


def loh_carriers(bins: Bins, run: slice) -> tuple[float, np.ndarray]:
    """For one haplotype in a run of bins: its rough evidence, and each cell's probability."""
    assert bins.alleles
    run, cells = bins.placed(run), bins.alleles.cells
    minor = np.repeat([[0.5], [0]], run.stop - run.start, axis=1)
    shares = np.array([[1 - START_SHARE], [START_SHARE]], dtype=np.float32)
    blind, evidence = unblinded(shares.repeat(cells, axis=1)), -np.inf
    for _ in range(ROUNDS):
        messages = bins.alleles.messages(minor, blind, run.start)
        peak = messages.log_likelihood.max(axis=0)
        likelihood = np.exp(messages.log_likelihood - peak)
        for _ in range(5):
            total = (joint := shares * likelihood).sum(axis=0)
            shares = (joint / total).mean(axis=1, keepdims=True).clip(1e-3)
        before, evidence = evidence, float((np.log(total) + peak).sum(dtype=float))
        if evidence - before < NO_RISE:
            break
        blind = _without_folds(np.log(shares), messages)
    return evidence, (joint / total)[1]


def _without_folds(log_weights: np.ndarray, messages: Messages) -> np.ndarray:
    logs = (log_weights + messages.folds.sum(axis=0) - messages.folds).astype(np.float32)
    weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -25))
    return weights / weights.sum(axis=1, keepdims=True)
