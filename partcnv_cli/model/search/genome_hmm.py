"""One hidden Markov model along a clone's whole genome.

A state is the number of copies gained or lost. At a breakpoint the state is drawn afresh: it is a
change with the clone's *rate*, which Baum-Welch learns. So a genome with twenty changes makes the
next one likely, and a quiet one does not. The chromosomes run side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from partcnv_cli.model.search.prior import COPY_COST

COPIES = np.array([0, -1, 1, -2, 2, 3, 4])
# Beta counts for the rate: changed segments, and unchanged ones.
RATE_PRIOR = (1.0, 5.0)
ITERATIONS = 1


@dataclass(frozen=True)
class Chain:
    """Steps are (position, chromosome). Steps that say nothing pad the short chromosomes."""

    log_emissions: np.ndarray  # (positions, chromosomes, ..., states)
    breaks: np.ndarray  # (positions, chromosomes, ...) the chance of a breakpoint before a step

    @cached_property
    def scaled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log of the emissions' scale (...); and those without a breakpoint, and with one."""
        peak = reduce(np.maximum, np.moveaxis(self.log_emissions, -1, 0))
        emissions = np.exp(np.maximum(self.log_emissions - peak[..., None], -50))
        return peak.sum(axis=(0, 1)), emissions * (1 - self.breaks), emissions * self.breaks


def chain_of(log_emissions: np.ndarray, breaks: np.ndarray, runs: Sequence[slice]) -> Chain:
    """From (steps, ..., states) and (steps,), for chromosomes that are runs of the steps."""
    rows = np.full((max(run.stop - run.start for run in runs), len(runs)), -1)
    for column, run in enumerate(runs):
        rows[: run.stop - run.start, column] = range(run.start, run.stop)
    chances = np.append(breaks, 0)[rows]
    chances[0] = 1
    padded = np.concatenate([log_emissions, np.zeros_like(log_emissions[:1])])
    return Chain(padded[rows], chances.reshape(*rows.shape, *[1] * (padded.ndim - 1)))


def state_chances(rate: np.ndarray) -> np.ndarray:
    """(..., states) after a breakpoint."""
    weights = np.exp(-COPY_COST * np.abs(COPIES)) * (COPIES != 0)
    return np.where(COPIES == 0, 1 - rate[..., None], rate[..., None] * weights / weights.sum())


def baum_welch_rate(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
    """(...) each: the rate of change, and the log likelihood at it."""
    changed, unchanged = RATE_PRIOR
    rate = np.full(chain.log_emissions.shape[2:-1], changed / (changed + unchanged))
    for _ in range(ITERATIONS):
        draws = expected_draws(chain, state_chances(rate))[1]
        total = draws.sum(axis=-1)
        rate = (total - draws[..., 0] + changed) / (total + changed + unchanged)
    return rate, _forward(chain, state_chances(rate))[0]


def expected_draws(chain: Chain, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood (...), and how often each state (..., states) is drawn afresh."""
    log_likelihood, kept, drawn, scales = _forward(chain, chances)
    backward, draws, ones = np.ones_like(kept[0]), np.zeros_like(kept[0]), np.ones((len(COPIES), 1))
    for stay, fresh, scale in zip(kept[::-1], drawn[::-1], scales[::-1], strict=True):
        backward /= scale
        draws += (here := fresh * backward)
        backward = stay * backward + here @ ones
    return log_likelihood, draws.sum(axis=0)


def _forward(chain: Chain, chances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The log likelihood; each step's weights for a kept state and a fresh one; and its scale."""
    peak, kept, broken = chain.scaled
    drawn, forward, scales = broken * chances, np.zeros_like(kept[0]), np.empty_like(kept[..., :1])
    # A product sums a short last axis several times as fast as `sum` does.
    ones = np.ones((len(COPIES), 1))
    for stay, fresh, scale in zip(kept, drawn, scales, strict=True):
        forward = forward * stay + fresh
        forward /= np.matmul(forward, ones, out=scale)
    return peak + np.log(scales).sum(axis=(0, 1))[..., 0], kept, drawn, scales


def viterbi_states(chain: Chain, chances: np.ndarray) -> np.ndarray:
    """(positions, chromosomes) the likeliest states, for a chain with no further axes."""
    with np.errstate(divide="ignore"):
        drawn = np.log(chain.breaks * chances)
    kept = np.log(1 - chain.breaks + chain.breaks * chances)
    # With the states first, each step's maximum is over rows.
    kept, drawn = ((each + chain.log_emissions).swapaxes(1, 2).copy() for each in (kept, drawn))
    best = np.zeros((len(kept) + 1, *kept.shape[1:]))
    for before, after, stay, fresh in zip(best, best[1:], kept, drawn, strict=False):
        stay += before
        fresh += before.max(axis=0)
        np.maximum(stay, fresh, out=after)
    # (positions, states, chromosomes) the state that each came from.
    sources = np.where(
        kept >= drawn, np.arange(len(COPIES))[:, None], best[:-1].argmax(axis=1)[:, None]
    )
    path = np.empty(kept.shape[::2], dtype=int)
    state, chromosomes = best[-1].argmax(axis=0), np.arange(path.shape[1])
    for row, source in zip(path[::-1], sources[::-1], strict=True):
        row[:] = state
        state = source[state, chromosomes]
    return path
