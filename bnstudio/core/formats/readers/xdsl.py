"""Reader of GeNIe's .xdsl.

CPT order: the child varies fastest and the first parent slowest. In a <dynamic> definition, the
parents of lower temporal orders come before those that the definition lists.

Not supported: node types other than cpt, deterministic, noisymax, equation, decision, list, utility
and mau (such as noisyadder); a mau defined by expressions; the bounds of an equation without
intervals; marks on targets and mandatory tests; notes on states; and the details of cases other
than their evidence.
"""

import re
from collections.abc import Container, Sequence
from functools import partial

import numpy as np

from bnstudio.core.diagram.diagram import TextNote, hex_to_colour
from bnstudio.core.errors import ParseError
from bnstudio.core.formats import identifiers, xml_utils
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.equation_dialects import GENIE_DIALECT
from bnstudio.core.formats.importer.equations import Equation
from bnstudio.core.formats.importer.parsed_network import (
    PLACEHOLDER_STATES,
    DefinitionBuilder,
    ParsedFamily,
    ParsedNetwork,
    ParsedNode,
    ParsedNodeKind,
    Point,
    TemporalType,
)
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.formats.xml_utils import XmlElement
from bnstudio.core.model.definitions.base import FamilyDomains
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.evidence import Observed
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.variable_ref import MAX_LAG, VariableRef, parse_variable_name
from bnstudio.core.project.project import Project
from bnstudio.core.utils.formatting import make_unique_name

DEFAULT_NODE_COLOUR = "e5f6f7"
"""The fill colour of a new node in GeNIe, which is read as no colour."""

_DEFAULT_TEXT_NOTE_WIDTH = 240
_MIN_TEXT_NOTE_WIDTH = 160

_KIND_BY_TAG: dict[str, ParsedNodeKind] = {
    "cpt": "chance",
    "deterministic": "chance",
    "noisymax": "chance",
    "decision": "decision",
    "list": "decision",
    "utility": "utility",
    "mau": "sum",
    "equation": "equation",
}
_TEMPORAL_TYPES: dict[str, TemporalType] = {
    "plate": "each",
    "anchor": "before",
    "init": "before",
    "terminal": "after",
}
_KNOWN_ROOT_TAGS = frozenset({"nodes", "dynamic", "cases", "extensions", "properties"})
_KNOWN_NODE_TAGS = frozenset({
    "definition", "discretization", "expressions", "intervals", "parameters", "parents",
    "pointvalues", "probabilities", "property", "resultingstates", "state", "strengths",
    "utilities", "weights",
})  # fmt: skip


def parse_project(text: str) -> Project:
    """Parse the text of an .xdsl file."""
    root = xml_utils.parse_xml(text)
    parsed = ParsedNetwork(name=root.get("id", ""))
    for element in root.iter_elements("nodes/*"):
        with parsed.locate_errors(element.line_number):
            _read_node(element, parsed)
    for dynamic in root.iter_elements("dynamic"):
        _read_dynamic_section(dynamic, parsed)
    for case in root.iter_elements("cases/case"):
        _read_case(case, parsed)

    for genie in root.iter_elements("extensions/genie"):
        parsed.name = genie.get("name", parsed.name)
        parsed.notes = _read_escaped_text(genie, "comment").strip()
        _read_diagram(genie, "", parsed)
    properties = root.iter_elements("properties/property")
    parsed.add_note("\n".join(_format_property(element) for element in properties))

    for child in root:
        if child.tag not in _KNOWN_ROOT_TAGS:
            parsed.add_omission_warning(f"<{child.tag}>")
    return build_project(parsed)


def _read_node(element: XmlElement, parsed: ParsedNetwork) -> None:
    node = ParsedNode(
        element.get_required_attribute("id"),
        element.line_number,
        kind=_KIND_BY_TAG.get(element.tag, "chance"),
        temporal_type=_TEMPORAL_TYPES.get(element.get("dynamic", ""), "outside"),
    )
    parsed.add_node(node)
    _read_states(element, node)
    parents = element.get_text("parents").split()
    node.family = _read_family(element, node, parents, 0, parsed.nodes)

    for expression in element.iter_elements("expressions/*"):
        node.add_note(f"Its expression was: {expression.get_text()}")
    for property_element in element.iter_elements("property"):
        if property_element.get("id") == identifiers.NAME_MAPPING_PROPERTY:
            node.name_mapping = property_element.get_text()
        else:
            node.add_note(_format_property(property_element))

    fault_states = element.iter_elements("state[@fault='true']")
    node.fault_states = frozenset(state.get("id", "") for state in fault_states)
    if element.get("diagtype") == "observation":
        node.observation_cost = 1.0
    _report_node_omissions(element, node, parsed)


def _read_states(element: XmlElement, node: ParsedNode) -> None:
    """Set the node's states and scale. If any state lacks a label, the scale names them all."""
    for tag, create_scale in (("intervals", Scale.of_edges), ("pointvalues", Scale.from_values)):
        if text := element.get_text(tag):
            node.scale = create_scale(tables.parse_numbers(text, f"<{tag}>").tolist())
    labels = [state.get("id", "") for state in element.iter_elements("state")]

    if intervals := list(element.iter_elements("discretization/interval")):
        definition = next(element.iter_elements("definition"), element)
        bounds = [definition.get("lower", "-inf")]
        bounds += [interval.get_required_attribute("upper") for interval in intervals]
        edges = tables.parse_numbers(" ".join(bounds), "the intervals")
        node.scale = Scale.of_edges(edges.tolist())
        labels = [interval.get("label", "") for interval in intervals]

    if node.scale and not (labels and all(labels)):
        node.states = node.scale.format_state_names()
    elif not labels and element.tag not in _KIND_BY_TAG:
        node.states = PLACEHOLDER_STATES
    else:
        node.states = labels


def _report_node_omissions(element: XmlElement, node: ParsedNode, parsed: ParsedNetwork) -> None:
    has_bounds = any(definition.attrib for definition in element.iter_elements("definition"))
    if has_bounds and not node.scale:
        parsed.add_omission_warning("the bounds of an equation", node.name)
    if "mandatory" in element.attrib or "target" in element.attrib:
        parsed.add_omission_warning("GeNIe's marks on targets and mandatory tests", node.name)
    for child in element:
        if child.tag not in _KNOWN_NODE_TAGS:
            parsed.add_omission_warning(f"<{child.tag}>", node.name)


def _read_dynamic_section(dynamic: XmlElement, parsed: ParsedNetwork) -> None:
    with parsed.locate_errors(dynamic.line_number):
        slice_count_text = dynamic.get("numslices", "10")
        parsed.slice_count = tables.parse_non_negative_int(slice_count_text, "numslices")

    # Each temporal order extends the one below. Padding sorts the unvalidated text numerically.
    elements = list(dynamic.iter_elements("*"))
    elements.sort(key=lambda element: element.get("order", "").zfill(9))
    for element in elements:
        with parsed.locate_errors(element.line_number):
            _read_transition_family(element, parsed)


def _read_transition_family(element: XmlElement, parsed: ParsedNetwork) -> None:
    """Read a definition of temporal order k, which lists only its parents at lag k."""
    node = parsed.get_node(element.get_required_attribute("id"), element.line_number)
    order = tables.parse_non_negative_int(element.get_required_attribute("order"), "order", MAX_LAG)

    if node.transition_families:
        inherited_parents = node.transition_families[max(node.transition_families)].parents
    else:
        inherited_parents = [
            parent
            for parent in node.family.parents
            if parsed.get_node(parent, node.source_position).temporal_type != "before"
        ]

    listed_parents = element.get_text("parents").split()
    if not order or not listed_parents:
        raise ParseError(
            f"A temporal definition of {node.name!r} needs an order above 0, and parents."
        )
    lagged_parents = [VariableRef(name, order).format_name(parsed.nodes) for name in listed_parents]
    parents = [*inherited_parents, *lagged_parents]
    node.transition_families[order] = _read_family(element, node, parents, order, parsed.nodes)


def _read_family(
    element: XmlElement,
    node: ParsedNode,
    parents: list[str],
    order: int,
    node_names: Container[str],
) -> ParsedFamily:
    """Return the node's family of temporal `order`. A sum's weights are stored in `node`."""
    builder: DefinitionBuilder | None = None
    match element.tag:
        case "cpt" | "utility":
            if table_text := element.get_text("probabilities") or element.get_text("utilities"):
                builder = tables.create_table_builder(table_text)
        case "deterministic":
            builder = partial(_build_deterministic, element.get_text("resultingstates").split())
        case "noisymax":
            builder = partial(_build_noisy_max, element)
        case "mau":
            weights = tables.parse_numbers(element.get_text("weights"), "the weights")
            node.sum_weights[order] = weights.tolist()
        case "equation":
            builder = _read_equation(element, parents, node_names)
        case tag if tag not in _KIND_BY_TAG:
            builder = tables.create_unsupported_builder(f"It is a GeNIe node of the kind {tag!r}.")
    return ParsedFamily(parents, builder, element.line_number, is_compact=element.tag == "noisymax")


def _read_equation(element: XmlElement, parents: list[str], node_names: Container[str]) -> Equation:
    # GeNIe writes X at lag 1 as X[1]. Rewrite that to one identifier, X__1.
    right_hand_side = element.get_text("definition").partition("=")[2]
    text = re.sub(r"(\w)\[(\d+)\]", r"\1__\2", right_hand_side)

    parent_names = {}
    for parent in parents:
        ref = parse_variable_name(parent, node_names)
        if ref.lag:
            parent_names[f"{ref.name}__{ref.lag}"] = parent
    return Equation(text, GENIE_DIALECT, parent_names)


def _build_deterministic(states: list[str], domains: FamilyDomains) -> Deterministic:
    state_indices = [tables.get_state_index(state, domains) for state in states]
    return tables.build_deterministic(domains, state_indices)


def _build_noisy_max(element: XmlElement, domains: FamilyDomains) -> NoisyMax:
    """Build a noisy-MAX whose last state is the distinguished ("off") one.

    <parameters> has one row for each state of each parent, and then the leak. <strengths> gives
    the parent's state index for each of those rows.
    """
    *parent_sizes, state_count = domains.shape
    cause_row_count = sum(parent_sizes)
    split_indices = np.cumsum(parent_sizes, dtype=np.int64)

    parameter_count = (cause_row_count + 1) * state_count
    parameters = tables.parse_parameters(element.get_text("parameters"), domains, parameter_count)
    *rows_by_parent, [leak] = np.split(parameters.reshape(-1, state_count), split_indices)

    strengths = tables.parse_parameters(element.get_text("strengths"), domains, cause_row_count)
    permutations = np.split(strengths, split_indices)[:-1]

    cause_tables = []
    for rows, permutation in zip(rows_by_parent, permutations, strict=True):
        if sorted(permutation) != list(range(len(permutation))):
            raise ParseError(
                f"The strengths of {domains.child.name!r} must list each state of each parent once."
            )
        cause_tables.append(rows[permutation.argsort()])
    return NoisyMax.from_net_parameters(cause_tables, leak, range(state_count)[::-1])


def _read_case(case: XmlElement, parsed: ParsedNetwork) -> None:
    """Add the evidence of a case as a scenario."""
    if case.get("category") or any(child.tag != "evidence" for child in case):
        parsed.add_omission_warning("the comments, categories and targets of cases")

    name = make_unique_name(case.get("name", "").strip() or "Case", parsed.scenarios)
    parsed.scenarios[name] = {}
    for finding in case.iter_elements("evidence"):
        node_name = finding.get_required_attribute("node")
        state = finding.get("state") or finding.get("value", "")
        parsed.scenarios[name][node_name] = Observed(state)


def _read_diagram(container: XmlElement, submodel: str, parsed: ParsedNetwork) -> None:
    """Read the contents of <genie>, for which `submodel` is '', or of a <submodel>."""
    for element in container.iter_elements("*"):
        match element.tag:
            case "submodel":
                _read_submodel(element, submodel, parsed)
            case "textbox":
                _read_text_box(element, submodel, parsed)
            case "arccomment" if element.get("child") in parsed.nodes:
                child = parsed.nodes[element.get_required_attribute("child")]
                child.arc_notes[element.get("parent", "")] = _read_escaped_text(element, ".")
            case "node" if element.get("id", "") in parsed.nodes:
                _read_node_appearance(element, submodel, parsed)


def _read_submodel(element: XmlElement, parent: str, parsed: ParsedNetwork) -> None:
    title = element.get_text("name") or element.get("id", "")
    name = parsed.add_submodel(title, parent, _read_centre(element))
    _read_diagram(element, name, parsed)
    if comment := _read_escaped_text(element, "comment"):
        parsed.add_note(f"{name}: {comment}")


def _read_text_box(element: XmlElement, submodel: str, parsed: ParsedNetwork) -> None:
    caption = _read_escaped_text(element, "caption")
    if not caption:
        return
    if submodel:
        caption = f"{submodel}: {caption}"
    left, top, right, _ = _read_rectangle(element) or (0, 0, _DEFAULT_TEXT_NOTE_WIDTH, 0)
    width = max(right - left, _MIN_TEXT_NOTE_WIDTH)
    parsed.text_notes.append(TextNote(caption, left, top, width))


def _read_node_appearance(element: XmlElement, submodel: str, parsed: ParsedNetwork) -> None:
    node = parsed.nodes[element.get("id", "")]
    node.title = element.get_text("name")
    node.centre = _read_centre(element)
    node.submodel = submodel
    comment = _read_escaped_text(element, "comment")
    node.notes = f"{comment}\n{node.notes}".strip()

    interior = next(element.iter_elements("interior"), element)
    hex_digits = interior.get("color", "").lower()
    has_colour = re.fullmatch("[0-9a-f]{6}", hex_digits) and hex_digits != DEFAULT_NODE_COLOUR
    node.colour = hex_to_colour(hex_digits) if has_colour else ""

    if any(child.tag in ("state", "link") for child in element):
        parsed.add_omission_warning("the notes on states, and links to documents", node.name)


def _read_rectangle(element: XmlElement) -> Sequence[float] | None:
    """Return the element's (left, top, right, bottom), or None if its position is invalid."""
    coordinates = tables.parse_coordinates(element.get_text("position"))
    return coordinates if len(coordinates) == 4 else None


def _read_centre(element: XmlElement) -> Point | None:
    rectangle = _read_rectangle(element)
    if rectangle is None:
        return None
    left, top, right, bottom = rectangle
    return (left + right) / 2, (top + bottom) / 2


def _read_escaped_text(element: XmlElement, path: str) -> str:
    """Return the text at `path`, decoding GeNIe's escapes for line breaks and backslashes."""
    text = element.get_text(path)
    return re.sub(r"\\([n\\])", lambda match: "\n" if match[1] == "n" else "\\", text)


def _format_property(element: XmlElement) -> str:
    return f"{element.get('id')} = {element.get_text()}"
