import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.model import kmeans, state
from partcnv_cli.simulation.design import Design
from partcnv_cli.simulation.drawing import simulate_sample


@pytest.mark.parametrize("left_out", [0, 2])
def test_leading_vectors_are_the_singular_vectors_of_what_is_not_left_out(left_out):
    rng = np.random.default_rng(2)
    strong = rng.normal(size=(200, 5)) * [5, 4, 3, 2, 1]
    matrix = strong @ rng.normal(size=(5, 151)) + rng.normal(size=(200, 151))
    directions = np.linalg.qr(strong)[0][:, :left_out]
    rest = linalg.null_space(directions.T) if left_out else np.eye(200)
    exact = rest @ np.linalg.svd(rest.T @ matrix)[0][:, :3]
    found = state._leading_vectors(np.float32(matrix), np.float32(directions), 3, 0, 1)
    assert_allclose(np.abs(found.T @ exact), np.eye(3), atol=1e-3)


def test_the_state_tells_cell_types_and_not_dosage(monkeypatch):
    hypothesis = make_hypothesis("44,XX,-3,-5,-7,+8,+11,-17[10]/46,XX[10]")
    made = simulate_sample(hypothesis, Design(cells=600, types=2, depth=10_000))
    counts = np.float32(made.matrix.counts[:, made.genes.column].toarray().T)

    def explained(cells):
        fitted = state.fit_state(counts, made.genes, seed=0)
        components = fitted.components(counts, fitted.depth(counts))
        design = np.column_stack([np.ones(600), components])
        return 1 - np.linalg.lstsq(design, cells.to_numpy(float))[1][0] / (600 * cells.var())

    carrier = made.truth["clone"] == "clone_1"
    assert explained(made.truth["cell_type"] == "myeloid") > 0.95
    assert explained(carrier) < 0.2
    monkeypatch.setattr(state, "_dosage_directions", lambda arms, *_: np.zeros((len(arms), 0), "f"))
    assert explained(carrier) > 0.7


def test_a_small_distant_group_gets_a_cluster_of_its_own():
    points = np.random.default_rng(0).normal(size=(1_000, 5))
    points[:10, 0] += 25
    numbers = kmeans.clusters(points, 6)
    assert set(numbers[:10]).isdisjoint(numbers[10:])
