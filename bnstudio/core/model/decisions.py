"""The order of the decisions in an influence diagram."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.network import Network
from bnstudio.core.utils.formatting import format_list


def decision_order(network: Network) -> list[str]:
    """Return the decisions in the order in which they are made.

    Parameters
    ----------
    network
        The influence diagram.

    Returns
    -------
    list of str
        The names, sorted by rank, except that a decision always follows its ancestors.
    """
    ranks = {node.name: node.decision_rank for node in network.nodes if node.kind == "decision"}
    remaining = sorted(ranks, key=ranks.__getitem__)
    ancestors = {name: network.find_ancestral_set(network[name].parents) for name in remaining}

    order = []
    while remaining:
        next_decision = next(name for name in remaining if ancestors[name].isdisjoint(remaining))
        order.append(next_decision)
        remaining.remove(next_decision)
    return order


def order_decisions(network: Network, names: Sequence[str]) -> Network:
    """Set the order in which the decisions are made.

    Parameters
    ----------
    network
        The network to edit.
    names
        The name of every decision, earliest first.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `names` does not list each decision once, or puts one before its ancestor.
    """
    current_order = decision_order(network)
    if sorted(names) != sorted(current_order):
        raise ModelError(f"List each decision once: {format_list(current_order)}.")
    for first, second in itertools.combinations(names, 2):
        if path := network.find_directed_path(second, first):
            raise ModelError(
                f"{first!r} cannot come before {second!r}, which leads to it: {' → '.join(path)}."
            )

    decisions = [
        replace(network[name], definition=DecisionDefinition(rank))
        for rank, name in enumerate(names)
    ]
    return network.with_nodes(*decisions)


def create_last_decision(network: Network) -> DecisionDefinition:
    """Return the definition of a decision that follows all those in `network`."""
    ranks = (node.decision_rank for node in network.nodes if node.kind == "decision")
    return DecisionDefinition(max(ranks, default=-1) + 1)
