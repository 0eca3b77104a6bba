import numpy as np
from numpy.testing import assert_allclose

from bnstudio.core.tagging.tabular_crf import TabularCRF, TabularSamples, build_design_matrix


def test_gradient_on_a_cyclic_graph_matches_finite_differences():
    row_count = 30
    state_counts = [2, 3, 2]
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, 2, row_count)
    numbers = rng.normal(size=row_count)
    samples = TabularSamples(
        inputs=build_design_matrix([codes], [2], [numbers], row_count),
        outputs=rng.integers(0, state_counts, (row_count, len(state_counts))),
        weights=rng.random(row_count),
    )
    crf = TabularCRF(state_counts, [(0, 1), (1, 2), (0, 2)], samples, penalty=0.5)
    weights = rng.normal(size=len(crf.weights))

    step_size = 1e-5
    expected_gradient = []
    for step in step_size * np.eye(len(weights)):
        upper_loss, _ = crf.compute_loss_and_gradient(weights + step)
        lower_loss, _ = crf.compute_loss_and_gradient(weights - step)
        expected_gradient.append((upper_loss - lower_loss) / (2 * step_size))

    _, gradient = crf.compute_loss_and_gradient(weights)
    assert_allclose(gradient, expected_gradient, atol=1e-6)
