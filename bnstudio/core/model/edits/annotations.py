"""Edits of diagnostic roles and equivalent sample sizes, which change no posterior."""

import math
from collections.abc import Iterable
from dataclasses import replace

from bnstudio.core.errors import ModelError
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import get_off_state_index
from bnstudio.core.utils.array_types import FloatArray


def mark_fault(network: Network, name: str, states: Iterable[str] | None = None) -> Network:
    """Mark states of a node as faults for diagnosis.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    states
        The fault states. If None, all but the healthy state, such as 'ok' or 'no'. If empty, the
        node is no longer a fault.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node is not a discrete chance node.
    """
    node = _get_discrete_chance_node(network, name, "a fault")
    if states is None:
        states = set(node.states) - {node.states[get_healthy_state_index(node)]}
    fault_states = frozenset(node.states[node.get_state_index(state)] for state in states)
    return network.with_nodes(replace(node, fault_states=fault_states))


def mark_test(network: Network, name: str, cost: float | None = 1.0) -> Network:
    """Mark a node as a test that diagnosis can recommend.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    cost
        The cost of observing the node. If None, the node is no longer a test.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node is not a discrete chance node, or `cost` is not positive and finite.
    """
    node = _get_discrete_chance_node(network, name, "a test")
    return network.with_nodes(replace(node, observation_cost=cost))


def get_healthy_state_index(node: Node) -> int:
    """Return the off state of the node's definition, or else the one that its name suggests."""
    off_state_index = node.definition.off_state_index
    return get_off_state_index(node.states) if off_state_index is None else off_state_index


def get_experience(node: Node) -> FloatArray:
    """Return each row's equivalent sample size, with 0 where none is set."""
    if not node.definition.has_probability_rows:
        raise ModelError(f"{node.name!r} has no rows of probabilities, so it has no experience.")
    return node.definition.get_experience()


def set_experience(
    network: Network, name: str, equivalent_sample_size: float, rows: Iterable[int] | None = None
) -> Network:
    """Set the number of cases that rows of a CPT or noisy-MAX are worth.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    equivalent_sample_size
        The number of cases for each row. 0 means unspecified.
    rows
        The row indices. If None, all rows.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node has no rows of probabilities, or an argument is out of range.
    """
    node = network[name]
    experience = get_experience(node)
    row_count = len(experience)
    row_indices = list(range(row_count) if rows is None else rows)
    are_rows_valid = all(0 <= index < row_count for index in row_indices)
    if not (0 <= equivalent_sample_size < math.inf and are_rows_valid):
        raise ModelError(f"Give 0 or more cases, for rows from 0 to {row_count - 1:,}.")

    experience[row_indices] = equivalent_sample_size
    return network.with_nodes(replace(node, definition=node.definition.with_experience(experience)))


def _get_discrete_chance_node(network: Network, name: str, role: str) -> Node:
    node = network[name]
    if node.kind != "chance" or not node.states:
        raise ModelError(f"Only a chance node with states can be {role}, and {name!r} is not one.")
    return node
