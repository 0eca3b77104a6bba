"""Most probable explanations, marginal MAP and joint posteriors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import FINDING_KINDS
from tests.support import (
    build_binary_network,
    build_grid_network,
    build_random_network,
    build_star_network,
    enumerate_joint,
    marginalise_joint,
    sample_evidence,
)


@pytest.fixture(scope="module")
def engine_with_three_assignments():
    network = build_binary_network(A=("", [0.6]))
    return bn.Engine(bn.add_node(network, "B", "pqr", "A", [[1, 0, 0], [0, 0.55, 0.45]]))


@pytest.mark.parametrize(
    ("over", "expected_states", "expected_posterior"),
    [(None, {"A": "0", "B": "p"}, 0.4), (["A"], {"A": "1"}, 0.6), (["B"], {"B": "p"}, 0.4)],
)
def test_best_assignment_depends_on_the_maximised_nodes(
    engine_with_three_assignments, over, expected_states, expected_posterior
):
    [best] = engine_with_three_assignments.explanations(over=over)
    assert best.states == expected_states
    assert best.posterior == approx(expected_posterior)


def test_impossible_assignments_are_not_listed(engine_with_three_assignments):
    assert len(engine_with_three_assignments.explanations(count=10)) == 3


def test_marginal_map_that_is_too_large_is_rejected_with_its_size():
    network = build_star_network([0.5, 0.5], [(0.9, 0.2)] * 40)
    with pytest.raises(bn.LimitError, match=r"would need \d+(\.\d+)? TB"):
        bn.Engine(network).explanations(over=list(network.children["C"]))


def test_joint_that_is_too_large_is_rejected_with_its_size():
    network = build_star_network([0.5, 0.5], [(0.9, 0.2)] * 40)
    with pytest.raises(bn.LimitError, match="1,099,511,627,776 entries"):
        bn.Engine(network).joint(list(network.children["C"]))


@pytest.mark.parametrize("seed", range(30))
def test_joint_and_its_k_best_assignments_match_enumeration(seed):
    network = build_random_network(seed)
    evidence = sample_evidence(network, seed, FINDING_KINDS)
    engine = bn.Engine(network)
    joint = enumerate_joint(network, evidence)
    for over in (list(network), list(network)[4:1:-1]):
        expected = marginalise_joint(network, joint, *over)
        assert_allclose(engine.joint(over, evidence).probabilities, expected, atol=1e-12)
        explanations = engine.explanations(evidence, over, count=6)
        top_posteriors = np.sort(expected[expected > 0])[::-1][:6]
        cells = set()
        for explanation, posterior in zip(explanations, top_posteriors, strict=True):
            cell = tuple(network[name].states.index(explanation.states[name]) for name in over)
            cells.add(cell)
            assert expected[cell] == approx(posterior)
            assert explanation.posterior == approx(posterior)
            assert explanation.log_probability == approx(np.log(posterior * joint.sum()))
        assert len(cells) == len(explanations)


def test_joint_ignores_barren_nodes_of_a_large_network():
    network = build_grid_network(30)
    prior = network["n0_0"].definition.values
    conditional = network["n0_1"].definition.values
    joint = bn.Engine(network).joint(["n0_0", "n0_1"])
    assert_allclose(joint.probabilities, prior[:, None] * conditional)
