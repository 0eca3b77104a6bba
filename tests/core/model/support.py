"""Small networks that the tests of the model share."""

import numpy as np

import bnstudio as bn
from bnstudio.core.model.definitions.conversion import convert_definition
from bnstudio.core.model.definitions.formula.definition import Formula
from tests.support import build_binary_network

LEVELS = ("low", "medium", "high")


def build_two_node_network():
    return build_binary_network(A=("", [0.5]), B=("A", [0.1, 0.2]))


def build_family(definition_type):
    """Return A -> Y <- B, where Y has a definition of `definition_type`."""
    rows = np.random.default_rng(0).dirichlet([1] * 3, 6)
    network = bn.add_node(bn.Network(), "A", LEVELS, table=[0.2, 0.3, 0.5])
    network = bn.add_node(network, "B", table=[0.4, 0.6])
    network = bn.add_node(network, "Y", LEVELS, ["A", "B"], rows)
    if definition_type is Formula:
        return bn.set_formula(network, "Y", 'if A == "high" and B then "high" else medium')
    return convert_definition(network, "Y", definition_type)


def build_uniform_network(**states_by_name):
    """Return a network of uniform nodes without arcs."""
    network = bn.Network()
    for name, states in states_by_name.items():
        network = bn.add_node(network, name, states)
    return network


def change_states(network, name, change):
    return bn.Project(network).with_states(name, change).network


def save_and_load(network, path):
    bn.save(network, path)
    return bn.load(path).network
