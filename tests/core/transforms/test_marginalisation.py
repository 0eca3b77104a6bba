"""Removing arcs and nodes by marginalisation."""

import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.transforms.marginalisation import compute_joint_prior
from tests.support import (
    build_binary_network,
    build_grid_network,
    build_random_network,
    enumerate_joint,
    marginalise_joint,
)


@pytest.fixture(scope="module")
def network_with_invalid_root():
    network = build_binary_network(A=("", [0.5]), B=("A", [0.1, 0.9]))
    return bn.set_table(network, "A", [0.9, 0.05])


@pytest.mark.parametrize("seed", range(20))
def test_remove_arc_keeps_joint_of_remaining_family(seed):
    network = build_random_network(seed)
    parent, child = network.arcs[seed % len(network.arcs)]

    edited = bn.remove_arc(network, parent, child)

    family = [*edited[child].parents, child]
    assert parent not in family
    expected = marginalise_joint(network, enumerate_joint(network), *family)
    actual = marginalise_joint(edited, enumerate_joint(edited), *family)
    assert_allclose(actual, expected, atol=1e-12)


def test_remove_arc_keeps_rows_of_given_state():
    network = build_binary_network(A=("", [0.5]), B=("", [0.5]), C=("AB", [0.1, 0.2, 0.3, 0.4]))
    edited = bn.remove_arc(network, "A", "C", keep="1")
    assert edited["C"].definition.values[:, 1] == approx([0.3, 0.4])


def test_average_of_invalid_rows_is_invalid():
    network = build_binary_network(A=("", [0.5]), B=("A", [0, 0]))
    network = bn.set_table(network, "B", [[0.5, 0.4], [0.5, 0.6]])
    assert bn.remove_arc(network, "A", "B")["B"].definition.invalid_row_indices == (0,)


def test_remove_nodes_keeps_marginal_of_child(asia):
    edited = bn.remove_nodes(asia.network, ["Either", "Bronchitis", "Smoker"])
    assert bn.Engine(edited).query()["Dyspnoea"]["yes"] == approx(0.4359706)


def test_marginalising_invalid_parent_is_rejected(network_with_invalid_root):
    with pytest.raises(bn.ModelError, match=r"depends on 'A'. Fix that node first"):
        bn.remove_nodes(network_with_invalid_root, ["A"])


def test_invalid_parent_can_be_removed_with_its_child(network_with_invalid_root):
    assert list(bn.remove_nodes(network_with_invalid_root, ["A", "B"])) == []


def test_prior_is_sampled_if_exact_inference_is_too_large():
    network = build_grid_network(30)
    expected = bn.Engine(network, "likelihood-weighting", seed=5).query().get_marginal("n29_29")
    assert compute_joint_prior(network, ["n29_29"]) == approx(expected, abs=0.01)
