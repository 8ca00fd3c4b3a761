from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from partcnv_cli.model.published.gaussian_hmm import (
    GaussianHmm,
    baum_welch,
    forward_backward,
    viterbi,
)

GUESS = GaussianHmm(
    means=np.array([0.2, 0.8]),
    variances=np.array([0.5, 0.3]),
    transitions=np.array([[0.9, 0.1], [0.1, 0.9]]),
    start=np.array([0.5, 0.5]),
)


def every_path(log_emissions, transitions, start):
    steps, states = log_emissions.shape
    paths = np.array(list(product(range(states), repeat=steps)))
    each_step = np.broadcast_to(transitions, (steps - 1, states, states))
    with np.errstate(divide="ignore"):
        moves = np.log(each_step[np.arange(steps - 1), paths[:, :-1], paths[:, 1:]])
        first = np.log(start[paths[:, 0]])
    return paths, first + moves.sum(axis=1) + log_emissions[np.arange(steps), paths].sum(axis=1)


def reference(model, **options):
    oracle = GaussianHMM(2, init_params="", covars_prior=0, min_covar=0, **options)
    oracle.startprob_, oracle.transmat_ = model.start, model.transitions
    oracle.means_, oracle.covars_ = model.means[:, None], model.variances[:, None]
    return oracle


def segments(steps, seed):
    return np.random.default_rng(seed).normal(np.arange(steps) // 70 % 2, 0.6)


@pytest.mark.parametrize("steps", range(1, 9))
@pytest.mark.parametrize("states", [2, 3])
@pytest.mark.parametrize("chain", ["fixed", "varying", "one_way"])
def test_agrees_with_enumeration(steps, states, chain):
    rng = np.random.default_rng([steps, states])
    log_emissions = rng.normal(size=(steps, states))
    start = rng.dirichlet(np.ones(states))
    shape = (steps - 1, states) if chain == "varying" else states
    transitions = rng.dirichlet(np.ones(states), shape)
    if chain == "one_way":
        # Forbidden moves, with evidence that would underflow outside the logarithm.
        transitions = np.triu(transitions) / np.triu(transitions).sum(axis=1, keepdims=True)
        start, log_emissions = np.eye(states)[0], 2_000 * log_emissions
    paths, scores = every_path(log_emissions, transitions, start)
    weights = np.exp(scores - logsumexp(scores))
    visits = np.eye(states)[paths]

    posterior = forward_backward(log_emissions, transitions, start)

    assert posterior.log_likelihood == pytest.approx(logsumexp(scores))
    assert_allclose(posterior.states, np.einsum("p,pts->ts", weights, visits), atol=1e-9)
    moves = np.einsum("p,pti,ptj->ij", weights, visits[:, :-1], visits[:, 1:])
    assert_allclose(posterior.moves, moves, atol=1e-9)
    assert_array_equal(viterbi(log_emissions, transitions, start), paths[scores.argmax()])


@pytest.mark.parametrize("steps", [601, 2_000])
def test_long_chains_agree_with_hmmlearn(steps):
    values = segments(steps, seed=steps)
    log_likelihood, states = reference(GUESS).score_samples(values[:, None])
    posterior = forward_backward(GUESS.log_emissions(values), GUESS.transitions, GUESS.start)
    assert posterior.log_likelihood == pytest.approx(log_likelihood)
    assert_allclose(posterior.states, states, atol=1e-8)
    assert_array_equal(GUESS.decode(values), reference(GUESS).predict(values[:, None]))


@pytest.mark.parametrize("iterations", [1, 4, 200])
def test_baum_welch_agrees_with_hmmlearn(iterations):
    values = segments(500, seed=1)
    oracle = reference(GUESS, n_iter=iterations, tol=1e-6).fit(values[:, None])
    model = baum_welch(values, GUESS, iterations=iterations)
    assert_allclose(model.means, oracle.means_.ravel(), atol=1e-4)
    assert_allclose(model.variances, oracle.covars_.ravel(), atol=1e-4)
    assert_allclose(model.transitions, oracle.transmat_, atol=1e-4)
    assert_allclose(model.start, oracle.startprob_, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[0.5], [1.0] * 60, [0.0] * 30 + [1e3] * 30])
def test_baum_welch_survives_constant_values(values):
    model = baum_welch(np.array(values), GUESS)
    assert_allclose(model.means[model.decode(np.array(values))], values, atol=1e-6)
    assert_allclose(model.transitions.sum(axis=1), 1)
