"""One hidden Markov model along a clone's whole genome.

A state is the number of copies gained or lost. At a breakpoint the state is drawn afresh: it is a
change with the clone's *rate*, which Baum-Welch learns. So a genome with twenty changes makes the
next one likely, and a quiet one does not. The chromosomes run side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partcnv_cli.model.detection.prior import COPY_COST

COPIES = np.array([0, -1, 1, -2, 2, 3, 4])
# Beta counts for the rate: changed segments, and unchanged ones.
RATE_PRIOR = (1.0, 5.0)
ITERATIONS = 2


@dataclass(frozen=True)
class Chain:
    """Steps are (position, chromosome). Steps that say nothing pad the short chromosomes."""

    log_emissions: np.ndarray  # (positions, chromosomes, ..., states)
    breaks: np.ndarray  # (positions, chromosomes, ...) the chance of a breakpoint before a step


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


def baum_welch(chain: Chain) -> tuple[np.ndarray, np.ndarray]:
    """(...) each: the rate of change, and the log likelihood at it."""
    changed, unchanged = RATE_PRIOR
    rate = np.full(chain.log_emissions.shape[2:-1], changed / (changed + unchanged))
    for _ in range(ITERATIONS):
        fitted = rate
        log_likelihood, draws = forward_backward(chain, state_chances(rate))
        total = draws.sum(axis=-1)
        rate = (total - draws[..., 0] + changed) / (total + changed + unchanged)
    return fitted, log_likelihood


def forward_backward(chain: Chain, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood (...), and how often each state (..., states) is drawn afresh."""
    peak = chain.log_emissions.max(axis=-1, keepdims=True)
    emissions = np.exp(np.maximum(chain.log_emissions - peak, -50))
    kept, drawn = emissions * (1 - chain.breaks), emissions * chain.breaks * chances
    forward, scales = np.zeros_like(kept[0]), np.empty_like(peak)
    # A product sums a short last axis several times as fast as `sum` does.
    ones = np.ones((kept.shape[-1], 1))
    for stay, fresh, scale in zip(kept, drawn, scales, strict=True):
        forward = forward * stay + fresh
        forward /= np.matmul(forward, ones, out=scale)
    backward, draws = np.ones_like(forward), np.zeros_like(forward)
    for stay, fresh in zip((kept / scales)[::-1], (drawn / scales)[::-1], strict=True):
        here = fresh * backward
        draws += here
        backward = stay * backward + here @ ones
    return (np.log(scales) + peak).sum(axis=(0, 1))[..., 0], draws.sum(axis=0)


def viterbi(chain: Chain, chances: np.ndarray) -> np.ndarray:
    """(positions, chromosomes) the likeliest states, for a chain with no further axes."""
    with np.errstate(divide="ignore"):
        drawn = np.log(chain.breaks * chances)
    kept = np.log(1 - chain.breaks + chain.breaks * chances)
    best = np.zeros_like(drawn[0])
    stays, leaders = np.empty(drawn.shape, dtype=bool), np.empty(drawn.shape[:2], dtype=int)
    for step, emission in enumerate(chain.log_emissions):
        leaders[step] = best.argmax(axis=1)
        stay, fresh = best + kept[step], best.max(axis=1, keepdims=True) + drawn[step]
        stays[step] = stay >= fresh
        best = np.maximum(stay, fresh) + emission
    path, state, chromosomes = np.empty_like(leaders), best.argmax(axis=1), np.arange(len(best))
    for step in reversed(range(len(path))):
        path[step] = state
        state = np.where(stays[step, chromosomes, state], state, leaders[step])
    return path
