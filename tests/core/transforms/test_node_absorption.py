import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.support import build_random_network, enumerate_joint, marginalise_joint


@pytest.mark.parametrize("seed", range(15))
def test_absorption_preserves_joint_of_remaining_nodes(seed):
    network = build_random_network(seed)
    reduced = bn.absorb_node(network, "N1", "N3")
    expected = marginalise_joint(network, enumerate_joint(network), *reduced)
    assert_allclose(enumerate_joint(reduced), expected, atol=1e-12)


def test_absorption_preserves_expected_utility():
    network = bn.load(bn.example("oil-wildcatter")).network
    beliefs = bn.Engine(bn.absorb_node(network, "Oil")).query()
    assert beliefs.decisions.expected_utility == approx(22.5)
