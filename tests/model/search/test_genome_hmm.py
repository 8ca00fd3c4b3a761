"""The genome's HMM against a sum over every path."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from partcnv_cli.model.search import genome_hmm as hmm

RUNS = [slice(0, 4), slice(4, 5), slice(5, 8)]
STATES = len(hmm.COPIES)


def every_path(log_emissions, breaks, chances):
    """One chromosome's paths, their log weights, and the chance that each step was drawn afresh."""
    paths = np.array(list(product(range(STATES), repeat=len(breaks))))
    breaks = np.append(1, breaks[1:])
    drawn = breaks * chances[paths]
    step = drawn + (1 - breaks) * (paths == np.roll(paths, 1, axis=1))
    logs = (np.log(step) + log_emissions[np.arange(len(breaks)), paths]).sum(axis=1)
    return paths, logs, drawn / step


@pytest.mark.parametrize("seed", range(4))
def test_the_evidence_the_draws_and_the_best_path(seed):
    rng = np.random.default_rng(seed)
    emissions, breaks = rng.normal(0, 3, (8, STATES)), rng.uniform(0.01, 0.5, 8)
    chain, chances = hmm.chain_of(emissions, breaks, RUNS), hmm.state_chances(np.array(0.3))
    evidence, draws, best = 0, np.zeros(STATES), hmm.viterbi_states(chain, chances)
    for number, run in enumerate(RUNS):
        paths, logs, afresh = every_path(emissions[run], breaks[run], chances)
        evidence += logsumexp(logs)
        np.add.at(draws, paths, afresh * np.exp(logs - logsumexp(logs))[:, None])
        assert best[: run.stop - run.start, number].tolist() == paths[logs.argmax()].tolist()
    found = hmm.expected_draws(chain, chances)
    assert found[0] == pytest.approx(evidence)
    assert_allclose(found[1], draws, atol=1e-9)


def test_many_changes_make_a_weak_one_likely_and_a_quiet_genome_does_not():
    def read(changed):
        emissions = np.full((22, STATES), -20.0)
        emissions[np.arange(22), (np.arange(22) < changed).astype(int)] = 0
        emissions[-1, :2] = 0, 2
        chain = hmm.chain_of(emissions, np.ones(22), [slice(n, n + 1) for n in range(22)])
        rate, _ = hmm.baum_welch_rate(chain)
        return rate, hmm.COPIES[hmm.viterbi_states(chain, hmm.state_chances(rate))[0, -1]]

    (quiet, unchanged), (busy, lost) = read(0), read(14)
    assert (unchanged, lost) == (0, -1)
    assert quiet < 0.06 and busy == pytest.approx(15 / 27, abs=0.03)
