"""Structure learning with continuous nodes."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.linear_gaussian import FIRST_WEIGHT_COLUMN


@pytest.mark.parametrize("method", ["auto", "hill-climbing", "pc"])
def test_conditional_linear_gaussian_network_is_recovered(method):
    rng = np.random.default_rng(0)
    state_codes = rng.integers(2, size=3000)
    x_values = rng.normal(size=3000)
    y_values = 2 * state_codes + x_values + rng.normal(size=3000)
    z_values = 1e-6 * (y_values + rng.normal(size=3000))
    data = {"S": np.array(["a", "b"])[state_codes], "X": x_values, "Y": y_values, "Z": z_values}

    network = bn.learn(data, continuous=True, method=method).network

    assert set(network.arcs) == {("S", "Y"), ("X", "Y"), ("Y", "Z")}
    assert network["Z"].gaussian.rows[0, FIRST_WEIGHT_COLUMN] == approx(1e-6, rel=0.05)
    predictions = bn.predict(network, data, "Y").predicted
    assert np.corrcoef(predictions, y_values)[0, 1] > 0.9
