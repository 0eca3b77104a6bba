"""Conversion of a node to another definition type or node type."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from bnstudio.core.errors import DefinitionError, ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.decisions import create_last_decision
from bnstudio.core.model.definitions.base import Definition, Domain
from bnstudio.core.model.definitions.registry import (
    SELECTABLE_DEFINITION_TYPES,
    create_default_definition,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
lazy from bnstudio.core.model.edits.definitions import to_table

NodeType = Literal["chance", "continuous", "decision", "utility"]


def convert_definition(network: Network, name: str, definition_type: type[Definition]) -> Network:
    """Give node `name` a definition of `definition_type` that approximates its present one.

    The result is marked as unreviewed, unless it is the exact table of the old definition.
    """
    node = network[name]
    if isinstance(node.definition, definition_type):
        return network
    if definition_type.is_plain_table:
        with suppress(DefinitionError):
            return to_table(network, name)

    family = network.get_family_domains(node)
    definition = definition_type.convert_from(node.definition, family)
    definition.check_size(node.name, family.shape)
    return network.with_nodes(
        replace(node, definition=definition, unreviewed_mask=unreviewed_rows.ALL)
    )


def get_definition_types(node: Node) -> tuple[type[Definition], ...]:
    """Return the definition types that `node` can be converted to, in the order of the menus."""
    return tuple(
        definition_type
        for definition_type in SELECTABLE_DEFINITION_TYPES
        if node.kind in definition_type.NODE_KINDS
        and node.is_continuous == definition_type.is_continuous
    )


def get_node_type(node: Node) -> NodeType:
    """Return the kind of `node`, or 'continuous' for a continuous chance node."""
    return "continuous" if node.is_continuous else node.kind


def set_node_type(network: Network, name: str, node_type: NodeType) -> Network:
    """Convert a node to `node_type`, keeping its arcs and resetting its definition."""
    node = network[name]
    if node_type == get_node_type(node):
        return network

    states: tuple[str, ...] = ()
    if node_type in ("chance", "decision"):
        states = node.states or ("yes", "no")
    if any(name in (parent, child) for parent, child, _ in network.temporal_arcs):
        raise ModelError(f"To make {name!r} a {node_type} node, first remove its temporal arcs.")
    if network.children[name] and not (states and node.states):
        raise ModelError(
            f"To make {name!r} a {node_type} node, first remove the arcs that leave it."
        )

    definition: Definition
    if node_type == "decision":
        definition = create_last_decision(network)
        unreviewed_mask = unreviewed_rows.NONE
    else:
        domain = Domain(node.name, states, None, is_continuous=node_type == "continuous")
        family = network.get_family_domains(node)._replace(child=domain)
        limits.check_cpt_shape(name, [max(size, 1) for size in family.shape])
        definition = create_default_definition(family)
        unreviewed_mask = unreviewed_rows.ALL
    return network.with_nodes(
        replace(
            node,
            states=states,
            scale=node.scale if states else None,
            definition=definition,
            unreviewed_mask=unreviewed_mask,
        )
    )
