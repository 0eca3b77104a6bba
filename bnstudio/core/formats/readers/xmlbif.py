"""Reader of XMLBIF 0.3 and 0.2. Tags may be in any letter case.

CPT order: in a 0.3 <DEFINITION> the child varies fastest and the first parent slowest. A 0.2
<PROBABILITY> is its transpose: the child varies slowest and the last parent fastest.

Not supported: tables given by <ENTRY> or <DEFAULT> elements, and any network after the first.
"""

import re

from bnstudio.core.errors import ParseError
from bnstudio.core.formats import identifiers, xml_utils
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.parsed_network import ParsedFamily, ParsedNetwork, ParsedNode
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.formats.importer.tables import TableOrder
from bnstudio.core.formats.readers.bif import apply_node_properties
from bnstudio.core.formats.xml_utils import XmlElement
from bnstudio.core.project.project import Project

_KNOWN_PROPERTY = re.compile(
    rf"(position|label|notes|{identifiers.NAME_MAPPING_PROPERTY})\s*=\s*(.*)", re.DOTALL
)
# Weka quotes the state (0-1] as '\'(0-1]\''.
_WEKA_QUOTED_NAME = re.compile(r"'\\'(.+)\\''")
_TABLE_ORDER_BY_TAG = frozendict(
    DEFINITION=TableOrder.CHILD_FASTEST, PROBABILITY=TableOrder.CHILD_SLOWEST
)


def parse_project(text: str) -> Project:
    """Parse the text of an XMLBIF file."""
    root = xml_utils.parse_xml(text)
    for element in root.iter():
        element.tag = element.tag.upper()

    network, *other_networks = list(root.iter_elements("NETWORK")) or [root]
    parsed = ParsedNetwork(name=network.get_text("NAME"))
    if other_networks:
        parsed.add_omission_warning("every network in the file but the first")
    properties, free_text = _read_properties(network)
    parsed.notes = identifiers.unescape_property(properties.get("notes", ""))
    parsed.add_note(free_text)

    for variable in network.iter_elements("VARIABLE"):
        _read_variable(variable, parsed)
    for definition in network.iter_elements(*_TABLE_ORDER_BY_TAG):
        _read_definition(definition, parsed)
    return build_project(parsed)


def _read_variable(variable: XmlElement, parsed: ParsedNetwork) -> None:
    node = parsed.add_node(ParsedNode(variable.get_text("NAME"), variable.line_number))
    variable_type = (variable.get("TYPE") or variable.get("type") or "").lower()
    if variable_type == "decision":
        node.kind = "decision"
    elif variable_type == "utility":
        node.kind = "utility"

    if node.kind != "utility":
        outcomes = variable.iter_elements("OUTCOME", "VALUE")
        node.states = [_WEKA_QUOTED_NAME.sub(r"\1", outcome.get_text()) for outcome in outcomes]

    properties, free_text = _read_properties(variable)
    apply_node_properties(node, properties, parsed)
    node.add_note(free_text)


def _read_definition(definition: XmlElement, parsed: ParsedNetwork) -> None:
    node = parsed.get_node(definition.get_text("FOR"), definition.line_number)
    if node.family.source_position:
        raise ParseError(f"{node.name!r} is defined twice.", definition.line_number)

    builder = None
    if any(child.tag in ("ENTRY", "DEFAULT") for child in definition):
        builder = tables.create_unsupported_builder("It is given by ENTRY or DEFAULT elements.")
    elif table_text := definition.get_text("TABLE"):
        builder = tables.create_table_builder(table_text, _TABLE_ORDER_BY_TAG[definition.tag])
    parents = [given.get_text() for given in definition.iter_elements("GIVEN")]
    node.family = ParsedFamily(parents, builder, definition.line_number)


def _read_properties(element: XmlElement) -> tuple[dict[str, str], str]:
    """Return the known properties by key, and the others as lines of free text."""
    properties = {}
    other_lines = []
    for property_element in element.iter_elements("PROPERTY"):
        text = property_element.get_text()
        if match := _KNOWN_PROPERTY.fullmatch(text):
            key, value = match.groups()
            properties[key] = value
        else:
            other_lines.append(text)
    return properties, "\n".join(other_lines)
