"""What the scores of all replicates must reach. Each kind of target gives a row of the table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

# How often a method that just meets a rate may fail it by chance. It is low since checks are many.
CHANCE = 0.005


class Row(NamedTuple):
    figure: str
    target: str
    passed: bool


@dataclass(frozen=True)
class MeanAtLeast:
    what: str
    least: float

    def judge(self, values: list[float]) -> Row:
        mean = float(np.mean(values))
        return Row(f"{mean:.3f}", f">= {self.least:.2f}", mean >= self.least)


@dataclass(frozen=True)
class WorstAtMost:
    """No sample errs above this rate, beyond what binomial chance explains in its calls."""

    what: str
    rate: float

    def judge(self, samples: list[tuple[int, int]]) -> Row:
        wrong, calls = min(samples, key=lambda each: binom.sf(each[0] - 1, each[1], self.rate))
        most = int(binom.isf(CHANCE, calls, self.rate))
        return Row(f"{wrong} of {calls}", f"<= {most} ({100 * self.rate:g}%)", wrong <= most)


@dataclass(frozen=True)
class RateAtLeast:
    """Trials succeed at this rate, short of what binomial chance explains. No trials is a fail."""

    what: str
    rate: float

    def judge(self, successes: list[bool]) -> Row:
        count, trials = sum(successes), len(successes)
        least = max(int(binom.ppf(CHANCE, trials, self.rate)), 1)
        return Row(f"{count} of {trials}", f">= {least} ({100 * self.rate:g}%)", count >= least)


@dataclass(frozen=True)
class CalibratedWithin:
    """The mean gap between probability and share of carriers, over ten bins of probability.

    True probabilities leave a gap too, so each bin is also allowed its binomial standard error.
    """

    what: str
    gap: float

    def judge(self, pairs: list[tuple[float, bool]]) -> Row:
        if not pairs:
            return Row("no cells", f"<= {self.gap:.3f}", False)
        p, carrier = np.transpose(pairs)
        bins = np.minimum(10 * p, 9).astype(int)
        gap = np.abs(np.bincount(bins, p - carrier)).sum() / len(p)
        most = self.gap + np.sqrt(np.bincount(bins, p * (1 - p))).sum() / len(p)
        return Row(f"{gap:.3f}", f"<= {most:.3f}", bool(gap <= most))


Target = MeanAtLeast | WorstAtMost | RateAtLeast | CalibratedWithin
