"""Reference computations and networks for the analysis tests."""

from dataclasses import replace

import networkx as nx
import numpy as np
from pytest import approx

import bnstudio as bn
from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.definitions.noisy_max import NoisyMax


def build_digraph(network):
    """Return the network's graph for networkx."""
    graph = nx.DiGraph(network.arcs)
    graph.add_nodes_from(network)
    return graph


def build_river_project():
    """Return a project with one trend check, which passes: Fish never rises with Pollution."""
    network = bn.add_node(bn.Network(), "Pollution", ["low", "mid", "high"], table=[0.5, 0.3, 0.2])
    network = bn.add_node(network, "Flow", ["low", "high"], table=[0.05, 0.95])
    habitat_cpt = [[1 - p, p] for p in (0.6, 0.9, 0.4, 0.7, 0.2, 0.5)]
    network = bn.add_node(network, "Habitat", ["poor", "good"], ["Pollution", "Flow"], habitat_cpt)
    network = bn.add_node(network, "Fish", ["few", "many"], ["Habitat"], [[0.8, 0.2], [0.1, 0.9]])
    trend = bn.Trend(node="Fish", state="many", cause="Pollution", never="rises")
    return bn.Project(network).with_check(trend)


def get_check_outcomes(project):
    """Run the project's checks, and return their outcomes."""
    return [result.outcome for result in bn.check(project)]


def set_parameter(network, parameter, value):
    """Return `network` with one parameter set, and the rest of its row scaled in proportion."""
    node = network[parameter.row.node]
    table = build_parameter_table(network, node.name)
    rows = table.rows.copy()
    row = rows[parameter.row.number]
    column = node.states.index(parameter.state) if node.states else 0
    other_columns = np.delete(np.arange(len(row)), column)
    if len(other_columns):
        row[other_columns] = (1 - value) * normalise_rows(row[other_columns])
    row[column] = value

    if isinstance(node.definition, NoisyMax):
        definition = replace(node.definition, rows=tuple(map(tuple, rows)))
        return network.with_nodes(replace(node, definition=definition))
    return table.with_rows(rows, np.zeros(len(rows), bool))


def assert_sensitivity_matches_edits(network, target, evidence, state=None, parameter_count=40):
    """Compare derivatives and curves with queries of edited networks, and return the result.

    The top `parameter_count` parameters are checked, and as many chosen at random.
    """
    result = bn.sensitivity(bn.Engine(network), target, state, evidence)

    def query_with(parameter, value):
        engine = bn.Engine(set_parameter(network, parameter, value))
        return result.target.get_value(engine.query(evidence))

    expected_value = result.target.get_value(bn.Engine(network).query(evidence))
    assert result.value == approx(expected_value, abs=1e-10)

    parameters = result.target_function.parameters
    random_indices = np.random.default_rng(0).permutation(parameters.reported_indices)
    for index in (*result.ranked_indices[:parameter_count], *random_indices[:parameter_count]):
        parameter = parameters.get_parameter(index)
        step = 1e-6 if parameter.value < 0.5 else -1e-6
        after_one_step = query_with(parameter, parameter.value + step)
        after_two_steps = query_with(parameter, parameter.value + 2 * step)
        finite_difference = (4 * after_one_step - after_two_steps - 3 * result.value) / (2 * step)
        assert result.derivatives[parameter.vector_index] == approx(
            finite_difference, rel=1e-4, abs=1e-7 * (1 + abs(result.value))
        )
        if not result.target_function.influence_diagram:
            expected_curve = [query_with(parameter, 0.37)]
            assert result.curve(parameter, [0.37]) == approx(expected_curve, abs=1e-9)
    return result
