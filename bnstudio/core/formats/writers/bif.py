"""Writes BIF, in the bnlearn dialect or in JavaBayes's."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from bnstudio.core.errors import BnError
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.scanner import quote_string
from bnstudio.core.formats.writers.common import (
    IdentifierMap,
    build_network_identifier,
    format_space_separated,
)
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project

BifDialect = Literal["bnlearn", "javabayes"]

SUPPORTED_FEATURES = frozenset({"names"})

_INTEGER_STATE = re.compile(r"0|[1-9][0-9]{0,8}")


def serialise_project(project: Project, dialect: BifDialect = "bnlearn") -> str:
    """Return the BIF text of a project that has only CPTs."""
    if dialect not in get_args(BifDialect):
        raise BnError(f"The BIF dialect must be 'bnlearn' or 'javabayes', not {dialect!r}.")
    return "".join(f"{line}\n" for line in _iter_lines(project, dialect))


def build_node_properties(node: Node, project: Project, names: IdentifierMap) -> dict[str, str]:
    """Return a node's non-empty properties, escaped for BIF and XMLBIF."""
    texts = {
        "label": names.get_label(node),
        "notes": node.notes,
        identifiers.NAME_MAPPING_PROPERTY: names.encode_name_mapping(node),
    }
    properties = {key: identifiers.escape_property(text) for key, text in texts.items() if text}
    if placement := project.diagram.placements.get(node.id):
        properties["position"] = f"({placement.x:.0f}, {placement.y:.0f})"
    return properties


def _iter_lines(project: Project, dialect: BifDialect) -> Iterator[str]:
    network = project.network
    names = IdentifierMap(network, _INTEGER_STATE)
    identifier = build_network_identifier(network)
    network_properties = {}
    if network.name and network.name != identifier:
        network_properties["label"] = identifiers.escape_property(network.name)
    if network.notes:
        network_properties["notes"] = identifiers.escape_property(network.notes)
    yield f"network {_format_words([identifier], dialect)} {{"
    yield from _iter_property_lines(network_properties, dialect)
    yield "}"

    for node in network.nodes:
        states = _format_words(names.state_identifiers[node.name].values(), dialect)
        yield f"variable {_format_words([names.node_identifiers[node.name]], dialect)} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {states} }};"
        yield from _iter_property_lines(build_node_properties(node, project, names), dialect)
        yield "}"
    for node in network.nodes:
        yield from _iter_probability_lines(node, names, dialect)


def _iter_probability_lines(node: Node, names: IdentifierMap, dialect: BifDialect) -> Iterator[str]:
    family = _format_words([names.node_identifiers[node.name]], dialect)
    if node.parents:
        separator = " | " if dialect == "bnlearn" else " "
        family += separator + _format_words(names.get_parent_identifiers(node), dialect)
    yield f"probability ( {family} ) {{"
    if dialect == "javabayes":  # In its tables, the child's state changes slowest.
        yield f"  table {format_space_separated(node.cpt.rows.T)};"
    else:
        parent_states = (names.state_identifiers[parent].values() for parent in node.parents)
        configurations = itertools.product(*parent_states)
        for states, row in zip(configurations, node.cpt.rows.tolist(), strict=True):
            label = f"({', '.join(states)})" if states else "table"
            yield f"  {label} {', '.join(map(repr, row))};"
    yield "}"


def _iter_property_lines(properties: dict[str, str], dialect: BifDialect) -> Iterator[str]:
    for key, text in properties.items():
        if dialect == "javabayes":
            yield f'  property "{key} = {text}";'
        else:
            yield f"  property {key} = {text if key == 'position' else quote_string(text)};"


def _format_words(words: Iterable[str], dialect: BifDialect) -> str:
    return ", ".join(words) if dialect == "bnlearn" else " ".join(map(quote_string, words))
