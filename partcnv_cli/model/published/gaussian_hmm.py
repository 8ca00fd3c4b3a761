"""Hidden Markov models along the genes of a region: forward-backward, Viterbi and Baum-Welch.

Emissions are logarithms, (steps, states). `start`, (states,), and `transitions` are probabilities,
and may hold zeros. `transitions[i, j]` leads from state i to state j; it is (states, states), or
(steps - 1, states, states) where it differs from step to step. There is at least one step.
"""

from dataclasses import dataclass

import numpy as np

# Baum-Welch stops when the log-likelihood gains less than this, or after so many iterations.
LIKELIHOOD_TOLERANCE = 1e-6
MAX_ITERATIONS = 200
# A state that shrinks onto one value has an unbounded likelihood.
MIN_VARIANCE = 1e-10


@dataclass(frozen=True)
class StatePosterior:
    states: np.ndarray  # (steps, states) probabilities
    moves: np.ndarray  # (states, states) expected number of transitions
    log_likelihood: float


@dataclass(frozen=True)
class GaussianHmm:
    means: np.ndarray  # (states,)
    variances: np.ndarray  # (states,)
    transitions: np.ndarray  # (states, states)
    start: np.ndarray  # (states,)

    def log_emissions(self, values: np.ndarray) -> np.ndarray:
        squares = (values[:, None] - self.means) ** 2 / self.variances
        return -0.5 * (squares + np.log(2 * np.pi * self.variances))

    def decode(self, values: np.ndarray) -> np.ndarray:
        return viterbi(self.log_emissions(values), self.transitions, self.start)


def forward_backward(
    log_emissions: np.ndarray, transitions: np.ndarray, start: np.ndarray
) -> StatePosterior:
    first, links = _chain(log_emissions, transitions, start)
    forward = _sweep(first, links, np.logaddexp)
    backward = _sweep(np.zeros_like(first), links[::-1].swapaxes(1, 2), np.logaddexp)[::-1]
    log_likelihood = float(np.logaddexp.reduce(forward[-1]))
    states = np.exp(forward + backward - log_likelihood)
    moves = np.exp(forward[:-1, :, None] + links + backward[1:, None, :] - log_likelihood)
    return StatePosterior(
        states / states.sum(axis=1, keepdims=True), moves.sum(axis=0), log_likelihood
    )


def viterbi(log_emissions: np.ndarray, transitions: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The most probable path: (steps,) state numbers."""
    first, links = _chain(log_emissions, transitions, start)
    best = _sweep(first, links, np.maximum)
    origins = (best[:-1, :, None] + links).argmax(axis=1)
    path = [int(best[-1].argmax())]
    for origin in origins[::-1].tolist():
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def baum_welch(
    values: np.ndarray, model: GaussianHmm, *, iterations: int = MAX_ITERATIONS
) -> GaussianHmm:
    """Refit every parameter of `model` to `values`, (steps,)."""
    previous = -np.inf
    for _ in range(iterations):
        posterior = forward_backward(model.log_emissions(values), model.transitions, model.start)
        if posterior.log_likelihood - previous < LIKELIHOOD_TOLERANCE:
            break
        previous = posterior.log_likelihood
        visits = posterior.states.sum(axis=0)
        means = _share(values @ posterior.states, visits, model.means)
        squares = (posterior.states * (values[:, None] - means) ** 2).sum(axis=0)
        departures = posterior.moves.sum(axis=1, keepdims=True)
        model = GaussianHmm(
            means=means,
            variances=np.maximum(_share(squares, visits, model.variances), MIN_VARIANCE),
            transitions=_share(posterior.moves, departures, model.transitions),
            start=posterior.states[0],
        )
    return model


def _share(part: np.ndarray, whole: np.ndarray, unvisited: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=unvisited.astype(float), where=whole > 0)


def _chain(
    log_emissions: np.ndarray, transitions: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Log weights of the first step, (states,), and of each move, (steps - 1, states, states)."""
    log_emissions = np.asarray(log_emissions, dtype=float)
    with np.errstate(divide="ignore"):
        return np.log(start) + log_emissions[0], np.log(transitions) + log_emissions[1:, None, :]


def _sweep(first: np.ndarray, links: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """Carry `first` through `links`, giving the log weight of each state, (steps, states).

    `combine` merges the paths into a state: `logaddexp` sums them and `maximum` keeps the best.
    Joining the links in pairs halves the chain, so numpy is called log2(steps) times, not once a
    step.
    """
    if len(links) == 0:
        return first[None]
    pairs = _follow(links[:-1:2], links[1::2], combine)
    weights = np.empty((len(links) + 1, len(first)))
    weights[::2] = _sweep(first, pairs, combine)
    weights[1::2] = _follow(weights[:-1:2, None], links[::2], combine)[:, 0]
    return weights


def _follow(left: np.ndarray, right: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """A batch of matrix products, with `combine` for the sum and addition for the product."""
    product = left[:, :, 0, None] + right[:, None, 0]
    for state in range(1, right.shape[1]):
        combine(product, left[:, :, state, None] + right[:, None, state], out=product)
    return product
