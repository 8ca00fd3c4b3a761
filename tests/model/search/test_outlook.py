"""The outlook against exact sums, and against samples drawn from its own model."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain_mixture import count_likelihood, draw_counts
from scipy import optimize, special, stats

from partcnv_cli.model.search.outlook import OCCAM_COST, Unchanged

LOSS, GAIN = np.log([0.6, 1.4])
SIZE, FLOOR, LEVEL_SD = 100, 1e-4, 0.1


def region(mean, log_ratios, observed=None):
    """`mean` is (segments, cells)."""
    segments = len(mean)
    return Unchanged(
        observed=np.float32(mean if observed is None else observed),
        mean=np.float32(mean),
        size=np.full(mean.shape, SIZE, dtype=np.float32),
        log_ratio=np.array(log_ratios),
        effect=np.zeros((segments, 1)),
        precision=np.full((segments, 1, 1), LEVEL_SD**-2),
        floor=np.full(segments, FLOOR),
    )


@pytest.mark.parametrize(("mean", "log_ratio"), [(30, LOSS), (4, LOSS), (60, GAIN)])
def test_the_accuracy_is_that_of_bayes_rule(mean, log_ratio):
    normal, carrier = (
        stats.nbinom.pmf(np.arange(400), SIZE, SIZE / (SIZE + each))
        for each in (mean, mean * np.exp(log_ratio))
    )
    called = 0.4 * carrier > 0.6 * normal
    rates = region(np.full((1, 100), mean), [log_ratio]).outlook().accuracy(0.4)
    assert_allclose(rates, [carrier[called].sum(), normal[~called].sum()], atol=0.02)


@pytest.mark.parametrize("log_ratios", [[LOSS], [LOSS, GAIN, LOSS]])
def test_the_accuracy_holds_for_cells_of_unequal_depth_and_for_several_changes(log_ratios):
    rng = np.random.default_rng(0)
    mean = np.outer([15, 20, 8][: len(log_ratios)], rng.lognormal(0, 0.5, 10_000))
    changed = mean * np.exp(log_ratios)[:, None]
    carrier = rng.random(10_000) < 0.5
    observed = draw_counts(np.where(carrier, changed, mean), SIZE, rng)
    fits = [count_likelihood(observed, each, SIZE, 0).prod(axis=0) for each in (mean, changed)]
    right = ((fits[1] > fits[0]) == carrier).mean()
    assert np.mean(region(mean, log_ratios).outlook().accuracy(0.5)) == pytest.approx(
        right, abs=0.025
    )


def evidence(observed, mean):
    """Of a clone of any size against none, with the region's level free under both."""
    values, times = np.unique(observed, return_counts=True)

    def loss(level, share):
        normal, carrier = count_likelihood(
            values, mean * np.exp([[level], [level + LOSS]]), SIZE, FLOOR
        )
        return (level / LEVEL_SD) ** 2 / 2 - times @ np.log(share * carrier + (1 - share) * normal)

    without = optimize.minimize_scalar(loss, bounds=(-1, 1), args=(0,)).fun
    best = optimize.minimize(lambda x: loss(x[0] / 10, special.expit(x[1])), [0, -2], tol=0.05)
    return without - best.fun


def test_the_smallest_clone_is_mostly_detected_and_one_of_a_third_its_size_is_not():
    rng, mean, cells = np.random.default_rng(0), 60, 1_000
    smallest = region(np.full((1, cells), mean), [LOSS]).outlook().smallest_clone(10)

    def detected(share):
        ratios = np.exp(LOSS * (rng.random((30, cells)) < share))
        samples = draw_counts(mean * ratios, SIZE, rng)
        return np.mean([evidence(each, mean) >= 10 + OCCAM_COST for each in samples])

    assert 0.6 < detected(smallest) < 1
    assert detected(smallest / 3) < 0.2


def test_a_region_with_hardly_a_count_can_show_no_clone():
    assert region(np.full((1, 200), 0.2), [LOSS]).outlook().smallest_clone(10) is None


@pytest.mark.parametrize("share", [0, 0.02, 0.1])
def test_the_bound_on_a_missed_clone_lies_just_above_its_share(share):
    ratios = np.exp(LOSS * (np.arange(1_000) < 1_000 * share))
    observed = draw_counts(60 * ratios[None], SIZE, np.random.default_rng(0))
    # With no clone in the fit, the region's level has moved to the mean of all cells.
    fitted = region(np.full((1, 1_000), observed.mean()), [LOSS], observed)
    bound = replace(fitted, effect=np.log([[observed.mean() / 60]])).largest_missed_clone()
    assert share < bound < 2 * share + 0.04
