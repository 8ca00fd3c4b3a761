"""The mixture against its plain version."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain_mixture import PlainMixture, derivatives, draw_counts

from partcnv_cli.model.likelihood import cell_terms as cells_module
from partcnv_cli.model.likelihood.cell_terms import Cells
from partcnv_cli.model.likelihood.expression import Segment
from partcnv_cli.model.mixture import laplace
from partcnv_cli.model.mixture.mixture import Mixture, Pseudocounts

CELLS, EXCLUDED = 240, 30
# Two clones share one loss, differ in the depth of another, and only the second has the gain.
LOG_RATIOS = np.log([[1, 1, 1], [0.6, 1, 0.6], [0.6, 1.4, 0.1]])
CASES = ["plain", "elsewhere", "pseudocounts", "eligible", "all"]


@pytest.fixture(autouse=True, params=[10_000, 100], ids=["one_block", "three_blocks"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(cells_module, "HELD_CELLS", request.param)


def made_up(case):
    """The fast mixture, the plain one, and the point that the counts were drawn at."""
    rng = np.random.default_rng(0)
    state = rng.normal(size=CELLS) + 2 * (np.arange(CELLS) % 2) - 1
    design = np.array([np.ones(CELLS), state], dtype=np.float32)
    log_eligible = np.zeros(CELLS, dtype=np.float32)
    if case in ("eligible", "all"):
        log_eligible[:EXCLUDED], log_eligible[EXCLUDED : 2 * EXCLUDED] = -14, -1
    cells = Cells(
        design, np.linalg.pinv(design), 2 * design, log_eligible, None, np.arange(CELLS) % 2
    )
    effects = np.array([[0.05, 0.03], [-0.04, 0.02], [0, -0.05]])
    truth = np.array([*effects.ravel(), 1.1, 1, 0.9, 1, 1.05, 0.85, -0.1, 0.3, -0.4, 0.2])
    unsized = PlainMixture(cells, [None] * 3, LOG_RATIOS)
    classes = np.array([rng.choice(3, p=chances) for chances in unsized.prior(truth).T])
    segments = []
    for s, (depth, floor) in enumerate([(60, 1e-4), (90, 1e-4), (3, 3e-3)]):
        expected, size = depth * rng.lognormal(0, 0.3, CELLS), rng.uniform(80, 300, CELLS)
        mean = expected * np.exp(effects[s] @ design + unsized.shown(truth)[classes, s])
        observed = draw_counts(mean, size, rng)
        observed[-1 - s] *= 8  # a cell that only the floor explains
        counts = np.float32([observed, expected, size, np.ones(CELLS)])
        covariance = np.array([[0.01, 0.002], [0.002, 0.004]]) * (1 + s)
        segments.append(
            Segment(
                slice(s, s + 1),
                *counts,
                effects[s],
                covariance,
                np.linalg.inv(covariance),
                floor,
                0.1 + s / 20,
            )
        )
    further = {}
    if case in ("elsewhere", "all"):
        further["elsewhere"] = np.float32(rng.normal(np.eye(3)[:, classes] - 2))
    if case in ("pseudocounts", "all"):
        weights = np.float32(rng.dirichlet(np.ones(CELLS)))
        groups = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]], dtype=bool)
        further["pseudocounts"] = [Pseudocounts(np.array([2.0, 3.0, 25.0]), groups, weights)]
    arguments = cells, segments, LOG_RATIOS
    return Mixture(*arguments, **further), PlainMixture(*arguments, **further), truth


def climbed(fast, classes=None):
    return fast.start(np.zeros((2, 2)), classes).advance(200, 1e-5)


@pytest.mark.parametrize("case", CASES)
def test_the_posterior_and_the_objective_at_any_point(case):
    fast, plain, truth = made_up(case)
    for point in truth + np.random.default_rng(1).normal(0, 0.1, (3, len(truth))):
        found = fast.posterior(fast.unpack(point))
        assert_allclose(found.prior, plain.prior(point), atol=1e-5)
        assert_allclose(found.classes, plain.posterior(point), atol=2e-4)
        assert found.log_likelihood == pytest.approx(plain.log_likelihoods(point).sum(), abs=0.02)
        objective = fast.resume(fast.unpack(point)).objective
        assert objective == pytest.approx(plain.objective(point), abs=0.02)


@pytest.mark.parametrize("case", ["plain", "all"])
def test_em_reaches_the_optimum_of_a_generic_optimiser(case):
    fast, plain, truth = made_up(case)
    best = plain.optimum(truth)
    for classes in (None, np.float32(plain.posterior(truth))):
        ascent = climbed(fast, classes)
        assert ascent.objective == pytest.approx(plain.objective(best), abs=0.02)
        assert_allclose(ascent.point, best, atol=0.01)
        found = fast.posterior(fast.unpack(ascent.point))
        assert_allclose(found.classes, plain.posterior(best), atol=0.01)


@pytest.mark.parametrize("case", ["elsewhere", "pseudocounts", "eligible"])
def test_em_ends_where_the_plain_objective_is_level(case):
    fast, plain, _ = made_up(case)
    point = climbed(fast).point
    information = laplace.information(fast, fast.unpack(point))
    slope = derivatives(plain.objective, point)
    assert slope @ np.linalg.solve(information, slope) / 2 < 0.02


def test_segments_that_are_kept_elsewhere_give_the_same_posterior():
    whole, plain, truth = made_up("plain")
    at = whole.unpack(truth)
    kept = whole.class_log_likelihood(at, np.array([True, False, True]))
    window = Mixture(whole.cells, whole.segments[1:2], LOG_RATIOS[:, 1:2], elsewhere=kept)
    found = window.posterior(replace(at, effects=at.effects[1:2], response=at.response[1:2, :1]))
    assert_allclose(found.classes, plain.posterior(truth), atol=2e-4)
    assert found.log_likelihood == pytest.approx(plain.log_likelihoods(truth).sum(), abs=0.02)


def test_the_information_is_the_cells_squared_scores_and_the_priors_curvature():
    fast, plain, truth = made_up("all")
    scores = derivatives(plain.log_likelihoods, truth)
    prior = -derivatives(lambda point: derivatives(plain.log_prior, point, 0.1), truth, 0.1)
    information = laplace.information(fast, fast.unpack(truth))
    assert_allclose(information, scores @ scores.T + prior, rtol=2e-3, atol=0.1)


def test_the_gradient_of_each_classes_share():
    fast, plain, truth = made_up("all")
    gradient = derivatives(lambda point: plain.posterior(point).mean(axis=1), truth).T
    assert_allclose(
        laplace.share_gradient(fast, fast.unpack(truth)), gradient, rtol=0.03, atol=0.003
    )


def test_the_price_of_the_slopes_is_that_of_their_integral():
    """By importance sampling, over each way in which a class may be even with an earlier one."""
    fast, _, _ = made_up("plain")
    at, rng = fast.unpack(climbed(fast).point), np.random.default_rng(0)
    by_class = np.exp(fast.class_log_likelihood(at, np.ones(3, bool)), dtype=float)
    # The two clones' intercepts and slopes. Any two classes differ in each by an SD of 1.
    precision = np.linalg.inv(np.kron([[1, 0.5], [0.5, 1]], np.eye(2)))

    def log_posterior(points):
        odds = np.exp(np.insert(points.reshape(-1, 2, 2) @ fast.cells.features, 0, 0, axis=1))
        mixed = (odds * by_class).sum(axis=1) / odds.sum(axis=1)
        return np.log(mixed).sum(axis=1) - np.vecdot(points @ precision, points) / 2

    mode, total = at.slopes.ravel(), 0.0
    peak, (one, first, two, second) = log_posterior(mode[None])[0], np.eye(4)
    for chance, free in [
        (1 / 4, [first, second]),
        (1 / 8, [first]),
        (1 / 8, [first + second]),
        (1 / 4, [second]),
        (1 / 4, []),
    ]:
        basis = np.array([one, two, *free])
        noise = rng.standard_normal((4_000, len(basis)))
        points = (np.linalg.lstsq(basis.T, mode)[0] + 0.15 * noise) @ basis
        weights = np.exp(log_posterior(points) - peak + (noise**2).sum(axis=1) / 2)
        scale = 0.15 ** len(basis) * np.sqrt(np.linalg.det(basis @ precision @ basis.T))
        total += chance * scale * weights.mean()
    price = laplace.occam_factor(fast, at, fast.posterior(at))
    assert price == pytest.approx(-np.log(total), abs=0.25)
