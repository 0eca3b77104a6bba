import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.edits import cpt_rows
from tests.core.model.support import build_two_node_network, change_states
from tests.support import build_binary_network


@pytest.fixture
def rounded_network():
    """Return a network in which B has one rounded row and one row of zeros."""
    network = build_binary_network(A=("", [0.5]))
    return bn.add_node(network, "B", "xyz", "A", [[0.333] * 3, [0, 0, 0]])


def test_values_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        build_two_node_network()["A"].cpt.values[0] = 1


def test_rounded_rows_and_rows_of_zeros_are_valid(rounded_network):
    assert not cpt_rows.build_definition_warnings(rounded_network)


def test_row_of_zeros_is_treated_as_uniform(rounded_network):
    assert bn.Engine(rounded_network).query().get_marginal("B") == approx([1 / 3] * 3)


def test_row_of_zeros_warns_only_if_it_can_occur(rounded_network):
    engine = bn.Engine(rounded_network)
    assert "applies in 50.0% of cases" in engine.query().warnings[0]
    assert not engine.query({"A": "0"}).warnings


def test_removing_state_renormalises_rows():
    network = build_binary_network(A=("", [0.5]))
    network = bn.add_node(network, "B", "xyz", "A", [[0.2, 0.2, 0.6], [0, 0, 1]])
    network = change_states(network, "B", bn.StateChange.arranging(("x", "y", "z"), "xy"))
    assert network["B"].cpt.values.tolist() == [[0.5, 0.5], [0.5, 0.5]]


def test_adding_state_preserves_priors_with_rows_of_zeros():
    network = bn.add_node(bn.Network(), "A", "abc", table=[0.5, 0.5, 0])
    network = bn.add_node(network, "B", "xy", "A", [[0.9, 0.1], [0, 0], [0, 0]])
    network = change_states(network, "B", bn.StateChange.arranging(("x", "y"), "xyz"))
    assert bn.Engine(network).query().get_marginal("B") == approx([0.7, 0.3, 0])
    assert network["B"].cpt.row_sums[2] == 0
