import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from tests.core.model.support import build_family


def test_interpolation_passes_through_intermediate_states():
    anchors = {("low", "yes"): [1, 0, 0], ("high", "yes"): [0, 0, 1], ("low", "no"): [0.5, 0.5, 0]}
    cpt = bn.interpolate(build_family(NoisyMax), "Y", anchors).table("Y").values
    assert_allclose(cpt[:, 0], np.eye(3), atol=1e-3)
    assert_allclose(cpt[1, 1], [0, 0.5, 0.5], atol=1e-3)


@pytest.mark.parametrize(
    ("states", "anchors"),
    [
        ("xy", {("a",): [1e-4, 0.9999], ("c",): [9e-4, 0.9991]}),
        ("xyz", {("a",): [1e-4, 0.4999, 0.5], ("c",): [9e-4, 0.4991, 0.5]}),
    ],
)
def test_small_probabilities_are_interpolated_linearly(states, anchors):
    network = bn.add_node(bn.Network(), "A", "abc")
    network = bn.add_node(network, "Y", states, ["A"])
    assert bn.interpolate(network, "Y", anchors).table("Y").rows[1, 0] == approx(5e-4)
