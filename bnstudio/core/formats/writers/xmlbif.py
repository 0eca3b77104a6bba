"""Writes XMLBIF 0.3."""

import re
from xml.etree.ElementTree import Element

from bnstudio.core.formats import identifiers
from bnstudio.core.formats.writers.bif import build_node_properties
from bnstudio.core.formats.writers.common import (
    IdentifierMap,
    format_space_separated,
    get_exported_parameters,
)
from bnstudio.core.formats.xml_utils import add_element, serialise_xml
from bnstudio.core.project.project import Project

SUPPORTED_FEATURES = frozenset({"names", "decisions"})

_FREE_TEXT = re.compile(r"(?![ '])[^\x00-\x1f\ufffe\uffff]+(?<!\s)")


def serialise_project(project: Project) -> str:
    """Return the XMLBIF text of a project that has only CPTs, decisions and utilities."""
    network = project.network
    root = Element("BIF", VERSION="0.3")
    body = add_element(root, "NETWORK")
    names = IdentifierMap(network, _FREE_TEXT, _FREE_TEXT)
    add_element(body, "NAME", network.name or "unknown")
    if network.notes:
        add_element(body, "PROPERTY", f"notes = {identifiers.escape_property(network.notes)}")
    for node in network.nodes:
        variable = add_element(
            body, "VARIABLE", TYPE="nature" if node.kind == "chance" else node.kind
        )
        add_element(variable, "NAME", names.node_identifiers[node.name])
        for state in names.state_identifiers[node.name].values() or ["0"]:
            add_element(variable, "OUTCOME", state)
        for key, text in build_node_properties(node, project, names).items():
            add_element(variable, "PROPERTY", f"{key} = {text}")
    for node in network.nodes:
        definition = add_element(body, "DEFINITION")
        add_element(definition, "FOR", names.node_identifiers[node.name])
        for parent in names.get_parent_identifiers(node):
            add_element(definition, "GIVEN", parent)
        if node.kind != "decision":
            add_element(
                definition, "TABLE", format_space_separated(get_exported_parameters(node, network))
            )
    return serialise_xml(root)
