"""Strength of influence, against closed forms."""

import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn
from tests.support import build_binary_network

LOGIC_GATES = build_binary_network(
    A=("", [0.5]), B=("", [0.2]), And=("AB", [0, 0, 0, 1]), Xor=("AB", [0, 1, 1, 0])
)


def compute_strengths(network, evidence=None):
    arcs = bn.arc_strengths(bn.Engine(network), evidence)
    return {(arc.parent, arc.child): arc.strength for arc in arcs}


@pytest.fixture
def unconnected_network():
    network = bn.Network()
    for name in "ABY":
        network = bn.add_node(network, name)
    return network


def test_strength_is_averaged_over_the_other_parents():
    expected = {("A", "And"): 0.2, ("B", "And"): 0.5, ("A", "Xor"): 1, ("B", "Xor"): 1}
    assert compute_strengths(LOGIC_GATES) == approx(expected)


def test_strength_depends_on_evidence_about_the_other_parents():
    assert compute_strengths(LOGIC_GATES, {"B": "0"})["A", "And"] == 0


def test_arc_into_an_intervention_has_no_strength():
    assert compute_strengths(LOGIC_GATES, {"Xor": bn.Do("1")})["A", "Xor"] == 0


def test_noisy_or_has_the_strengths_of_its_cpt(unconnected_network):
    network = bn.set_noisy_max(unconnected_network, "Y", {"A": 0.8, "B": 0.4}, leak=0.1)
    assert compute_strengths(network) == approx(compute_strengths(bn.to_table(network, "Y")))


def test_gaussian_strength_is_the_total_variation_distance(unconnected_network):
    network = bn.add_continuous(unconnected_network, "X", ["A"])
    network = bn.set_gaussian(network, "X", [0, 2], [1, 1])
    assert compute_strengths(network)["A", "X"] == approx(2 * stats.norm.cdf(1) - 1)
