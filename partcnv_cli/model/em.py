"""EM, sped up by SQUAREM (Varadhan and Roland, 2008)."""

from collections.abc import Callable

import numpy as np

# Takes parameters to their next values, and gives the objective at the old ones.
Step = Callable[[np.ndarray], tuple[np.ndarray, float]]
MAX_STRIDE = 16.0


class Ascent:
    """One run of EM, which can be paused and compared with others."""

    def __init__(self, step: Step, start: np.ndarray) -> None:
        self._step, self._limit = step, 4.0
        self.point, self.rise = start, np.inf
        self._following, self.objective = step(start)

    def advance(self, rounds: int, tolerance: float) -> "Ascent":
        """Go on until a round gains less than `tolerance`."""
        for _ in range(rounds):
            if self.rise < tolerance:
                break
            second, plain = self._step(self._following)
            move = self._following - self.point
            leap = extrapolated(self.point, self._following, second, self._limit)
            after_leap, leapt = self._step(leap)
            good = leapt >= plain
            self._limit = min(2 * self._limit, MAX_STRIDE) if good else max(self._limit / 4, 1)
            reached = leapt if good else plain
            self.rise = abs(reached - self.objective)
            if reached >= self.objective:
                self.point, self._following = (
                    (leap, after_leap) if good else (self._following, second)
                )
                self.objective = reached
            else:
                # An M step that is one Newton step can overshoot.
                self._following = self.point + move / 2
        return self


def extrapolated(
    first: np.ndarray, second: np.ndarray, third: np.ndarray, limit: float
) -> np.ndarray:
    """Where three points of EM are heading, with a stride of up to `limit`."""
    move = second - first
    bend = third - second - move
    stride = np.clip(np.sqrt(move @ move / (bend @ bend + 1e-20)), 1, limit)
    return first + 2 * stride * move + stride**2 * bend


def expit(values: np.ndarray | float) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(values, -30, 30)))


def logit(share: np.ndarray | float) -> np.ndarray:
    share = np.clip(share, 1e-6, 1 - 1e-6)
    return np.log(share / (1 - share))
