"""Discretising continuous nodes, and editing their parents and parameters."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn
from tests.core.inference.support import load_example_network


@pytest.fixture(scope="module")
def waste():
    return load_example_network("waste-incinerator")


def test_discrete_child_of_a_continuous_node_is_rejected(waste):
    network = bn.add_node(waste, "Alarm")
    with pytest.raises(bn.NeedsBinsError):
        bn.add_arc(network, "C", "Alarm")


def test_discretised_node_has_gaussian_bin_probabilities_and_takes_a_discrete_child(waste):
    network = bn.bin_node(bn.add_node(waste, "Alarm"), "C", [-1.5])
    network = bn.add_arc(network, "C", "Alarm")
    expected = stats.norm.cdf(-1.5, [-2, -1], np.sqrt([0.1, 0.3]))
    assert network.table("C").rows[:, 0] == approx(expected)


def test_discretising_a_parent_keeps_the_mean_of_its_child(waste):
    mean, _ = bn.Engine(bn.bin_node(waste, "D")).query().moments("L")
    assert mean == approx(1.48036, abs=0.01)


def test_discretising_a_node_converts_its_finding_to_a_bin(waste):
    project = bn.Project(waste).with_evidence({"C": -0.9})
    project = project.with_network(bn.bin_node(waste, "C", [-1, 0]))
    assert project.evidence == {"C": bn.Observed("-1 to 0")}


def test_removing_ancestors_keeps_the_moments(waste):
    beliefs = bn.Engine(bn.remove_nodes(waste, ["D", "B"])).query()
    assert beliefs.moments("L") == approx((1.48036, 0.63105), abs=1e-5)


def test_removing_an_arc_keeps_the_moments(waste):
    beliefs = bn.Engine(bn.remove_arc(waste, "B", "C")).query()
    assert beliefs.moments("C") == approx((-1.85, 0.50744), abs=1e-5)


def test_set_gaussian_keeps_omitted_parameters(waste):
    assert bn.set_gaussian(waste, "L", sd=2)["L"].gaussian.rows.tolist() == [[3, 4, -0.5]]
