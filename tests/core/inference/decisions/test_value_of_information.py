"""The value of perfect information in the oil wildcatter problem."""

import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import load_example_network


@pytest.fixture(scope="module")
def oil():
    return load_example_network("oil-wildcatter")


def test_value_for_one_node_is_conditional_on_the_evidence(oil):
    values = bn.value_of_information(bn.Engine(oil), {"Test": "no"}, ["Oil"])
    assert values == [("Oil", "Drill", approx(35))]


def test_each_node_is_valued_before_the_earliest_possible_decision(oil):
    values = bn.value_of_information(bn.Engine(oil))
    assert values == [("Oil", "Test", approx(32.5)), ("Result", "Drill", 0)]


def test_observation_before_a_decision_that_influences_it_is_rejected(oil):
    with pytest.raises(bn.ModelError, match="in time"):
        bn.value_of_information(bn.Engine(oil), nodes=["Result"], before="Test")
