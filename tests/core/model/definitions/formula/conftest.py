"""Networks for the formula tests."""

import pytest

import bnstudio as bn
from tests.core.model.definitions.formula.support import Y_BIN_EDGES


@pytest.fixture(scope="module")
def network():
    """Return a network without arcs, with labelled, valued, interval and utility nodes."""
    network = bn.add_node(bn.Network(), "Smoker")
    project = bn.Project(bn.add_node(network, "Mood", ["sad", "glad"]))
    scales = {
        "Dose rate": bn.Scale.from_values([1, 2]),
        "X": bn.Scale.of_edges([0, 1, 2]),
        "Z": bn.Scale.of_edges([0, 1]),
        "Y": bn.Scale.of_edges(Y_BIN_EDGES),
    }
    for name, scale in scales.items():
        project = project.with_network(bn.add_node(project.network, name)).with_scale(name, scale)
    return bn.add_utility(project.network, "U")


@pytest.fixture
def causes():
    """Return a network without arcs: the causes A, B and F, and a binary node Y."""
    network = bn.add_node(bn.Network(), "A", table=[0.1, 0.9])
    network = bn.add_node(network, "B", table=[0.1, 0.9])
    network = bn.add_node(network, "F", ["low", "mid", "high"], table=[0.7, 0.2, 0.1])
    return bn.add_node(network, "Y")
