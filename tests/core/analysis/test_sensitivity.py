"""Derivatives and sensitivity curves, against queries of edited networks."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from tests.core.analysis.support import assert_sensitivity_matches_edits, set_parameter
from tests.support import (
    build_binary_network,
    build_random_network,
    build_star_network,
    sample_evidence,
)


@pytest.fixture(scope="module")
def winding_fault_sensitivity(pump):
    evidence = pump.scenarios["Keeps tripping"]
    return bn.sensitivity(bn.Engine(pump.network), "Winding fault", evidence=evidence)


@pytest.mark.parametrize("seed", range(20))
def test_derivatives_match_finite_differences_in_sparse_cpts(seed):
    network = build_random_network(seed, node_count=6)
    evidence = sample_evidence(network, seed, ("observed", "not", "likelihood", "do"))
    state = network["N2"].states[0]
    assert_sensitivity_matches_edits(network, "N2", evidence, state, parameter_count=15)


@pytest.mark.parametrize("cause_count", [1, 2, 7])
def test_noisy_max_is_differentiated_whether_lowered_to_a_cpt_or_a_chain(cause_count):
    rng = np.random.default_rng(cause_count)
    network = bn.Network()
    for index in range(cause_count):
        states = "abc" if index % 2 else "ab"
        network = bn.add_node(network, f"C{index}", states, table=rng.dirichlet([2] * len(states)))
    cause_tables = [rng.dirichlet([1] * 3, len(node.states)) for node in network.nodes]
    definition = NoisyMax.from_net_parameters(cause_tables, rng.dirichlet([1] * 3), (2, 0, 1))
    network = network.with_nodes(bn.Node("Y", ("p", "q", "r"), tuple(network), definition))

    result = assert_sensitivity_matches_edits(network, "C0", {"Y": "p"}, parameter_count=25)
    assert "Y" in {effect.parameter.row.node for effect in result.ranked()}


def test_impossible_target_state_has_nonzero_derivatives():
    network = build_binary_network(A=("", [0.3]), B=("A", [0, 0]))
    result = assert_sensitivity_matches_edits(network, "B", {}, "1")
    assert [effect.derivative for effect in result.ranked()] == approx([0.7, 0.3])


def test_derivatives_survive_underflow_of_the_evidence_probability():
    network = build_star_network([0.5, 0.5], [(0.001, 0.9), (0.9, 0.001)] * 150)
    evidence = {f"X{i}": "1" for i in range(300)}
    assert_sensitivity_matches_edits(network, "C", evidence, parameter_count=2)


def test_discrete_target_in_a_hybrid_network_is_differentiated(waste_incinerator):
    network = waste_incinerator.network
    target = next(node.name for node in network.nodes if node.states)
    scenario = next(iter(waste_incinerator.scenarios.values()))
    evidence = {name: finding for name, finding in scenario.items() if name != target}
    assert_sensitivity_matches_edits(network, target, evidence)


def test_mean_of_a_numeric_node_is_differentiated():
    network = build_random_network(3, zero_fraction=0)
    state_values = np.arange(len(network["N4"].states)) * 5 - 3
    network = bn.set_scale(network, "N4", bn.Scale.from_values(state_values))
    result = assert_sensitivity_matches_edits(network, "N4", {}, parameter_count=8)
    assert result.target.kind == "mean"


def test_changes_to_a_goal_are_sorted_by_size(winding_fault_sensitivity):
    changes = winding_fault_sensitivity.changes_to(0.9)
    sizes = [abs(new_value - parameter.value) for parameter, new_value in changes]
    assert sizes == sorted(sizes)


def test_changes_to_a_goal_reach_it(pump, winding_fault_sensitivity):
    for parameter, new_value in winding_fault_sensitivity.changes_to(0.9)[:4]:
        engine = bn.Engine(set_parameter(pump.network, parameter, new_value))
        beliefs = engine.query(pump.scenarios["Keeps tripping"])
        assert beliefs["Winding fault"]["yes"] == approx(0.9)


def test_goal_that_is_not_a_probability_is_rejected(winding_fault_sensitivity):
    with pytest.raises(bn.BnError, match="cannot be 70"):
        winding_fault_sensitivity.changes_to(70)
