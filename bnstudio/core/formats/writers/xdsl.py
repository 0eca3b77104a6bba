"""Writes GeNIe's .xdsl."""

from xml.etree.ElementTree import Element

import numpy as np

from bnstudio.core.diagram.boxes import BoundingBox, compute_node_boxes, compute_submodel_boxes
from bnstudio.core.diagram.diagram import colour_to_hex
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.readers.xdsl import DEFAULT_NODE_COLOUR
from bnstudio.core.formats.writers.common import (
    IdentifierMap,
    build_network_identifier,
    format_space_separated,
    get_observed_states,
)
from bnstudio.core.formats.xml_utils import add_element, serialise_xml
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.model.edits.structure import reorder_parents
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.layout import position_unplaced_nodes
from bnstudio.core.project.project import Project

SUPPORTED_FEATURES = frozenset(
    {
        "names",
        "decisions",
        "weights",
        "continuous",
        "deterministic",
        "noisy-max",
        "time",
        "scenarios",
        "text notes",
        "submodels",
        "colours",
        "roles",
    }
)

_MARGIN = 30
_MAX_ICON_WIDTH = 130
_ICON_HEIGHT = 50


def serialise_project(project: Project) -> str:
    """Return the XDSL text of a project that is restricted to `SUPPORTED_FEATURES`."""
    network = project.network
    names = IdentifierMap(network)
    root = Element(
        "smile",
        version="1.0",
        id=build_network_identifier(network),
        numsamples="10000",
        discsamples="10000",
    )
    nodes_element = add_element(root, "nodes")
    for name in network.topological_order:
        _add_node(nodes_element, network[name], names, is_temporal=network.is_temporal)
    if any(node.utility_weight != 1 for node in network.nodes):
        _add_weighted_total(nodes_element, network, names)

    if network.is_temporal:
        dynamic_element = add_element(root, "dynamic", numslices=str(project.get_slice_count()))
        _add_transition_models(dynamic_element, network, names)
    elif project.scenarios:
        _add_cases(add_element(root, "cases"), project, names)

    extensions = add_element(root, "extensions")
    genie = add_element(extensions, "genie", version="1.0", app="bnstudio", name=network.name)
    if network.notes:
        add_element(genie, "comment", _escape_text(network.notes))
    _add_layout(genie, position_unplaced_nodes(project), "", names)
    return serialise_xml(root)


def _add_node(parent: Element, node: Node, names: IdentifierMap, *, is_temporal: bool) -> None:
    tag, contents = _encode_definition(node, names.get_parent_identifiers(node), names)
    element = add_element(parent, tag, id=names.node_identifiers[node.name])
    if is_temporal:
        element.set("dynamic", "plate")
    if node.fault_states or node.observation_cost:
        element.set("diagtype", "target" if node.fault_states else "observation")
        element.set("ranked", "true")
    for state, identifier in names.state_identifiers[node.name].items():
        state_element = add_element(element, "state", id=identifier)
        if state in node.fault_states:
            state_element.set("fault", "true")
    for child_tag, text in contents.items():
        add_element(element, child_tag, text)
    if mapping := names.encode_name_mapping(node):
        add_element(element, "property", mapping, id=identifiers.NAME_MAPPING_PROPERTY)


def _add_weighted_total(parent: Element, network: Network, names: IdentifierMap) -> None:
    """Add the multi-attribute utility node that holds the weights of the utilities."""
    utilities = [node for node in network.nodes if node.kind == "utility"]
    element = add_element(parent, "mau", id=names.create_unused_identifier("Total"))
    add_element(
        element, "parents", " ".join(names.node_identifiers[node.name] for node in utilities)
    )
    add_element(element, "weights", " ".join(repr(node.utility_weight) for node in utilities))


def _encode_definition(
    node: Node, parents: list[str], names: IdentifierMap
) -> tuple[str, dict[str, str]]:
    """Return the tag of the node's element, and the text of its child elements by tag.

    `common.restrict_to_features` has turned every other definition into one of these types.
    """
    contents = {"parents": " ".join(parents)} if parents else {}
    match node.definition:
        case CPT() as cpt:
            return "cpt", contents | {"probabilities": format_space_separated(cpt.values)}
        case UtilityTable() as utilities:
            return "utility", contents | {"utilities": format_space_separated(utilities.values)}
        case Deterministic() as deterministic:
            states = list(names.state_identifiers[node.ref.name].values())
            outcomes = " ".join(states[index] for index in deterministic.values.ravel().tolist())
            return "deterministic", contents | {"resultingstates": outcomes}
        case NoisyMax() as noisy_max:
            return "noisymax", contents | _encode_noisy_max(noisy_max)
        case LinearGaussian() as gaussian:
            identifier = names.node_identifiers[node.name]
            equation = _format_equation(node, gaussian.values, 0, parents)
            return "equation", contents | {"definition": f"{identifier}={equation}"}
    return "decision", contents


def _encode_noisy_max(definition: NoisyMax) -> dict[str, str]:
    """Return each parent's states from strongest to weakest, and the rows in that order."""
    strengths = []
    rows = []
    for cause in definition.cause_tables:
        state_order = cause[:, -1].argsort(kind="stable")
        strengths += state_order.tolist()
        rows.append(cause[state_order])
    return {
        "strengths": " ".join(map(str, strengths)),
        "parameters": format_space_separated(np.vstack([*rows, definition.leak])),
    }


def _format_equation(node: Node, values: np.ndarray, axis: int, parents: list[str]) -> str:
    """Format a linear Gaussian, with a `Choose` for each discrete parent from `axis` on."""
    is_continuous = node.gaussian.is_parent_continuous
    if axis < len(parents):
        choices = [_format_equation(node, branch, axis + 1, parents) for branch in values]
        return choices[0] if is_continuous[axis] else f"Choose({parents[axis]},{','.join(choices)})"
    intercept, variance, *weights = values.tolist()
    regressors = (
        parent for parent, is_input in zip(parents, is_continuous, strict=True) if is_input
    )
    terms = "".join(
        f"{weight:+}*{parent}" for weight, parent in zip(weights, regressors, strict=True)
    )
    return (f"Normal({intercept!r},{variance**0.5!r})" if variance else repr(intercept)) + terms


def _add_transition_models(dynamic: Element, network: Network, names: IdentifierMap) -> None:
    """Add each transition model. GeNIe lists only its lagged parents, whose axes come last."""
    for node in network.nodes:
        if node.transition is None:
            continue
        variant = network.get_transition_variant(node)
        lagged_parents = [name for name in variant.parents if variant.get_ref(name).lag]
        reordered = reorder_parents(network, variant.name, [*node.parents, *lagged_parents])
        variant = reordered[variant.ref]

        lagged_identifiers = names.get_parent_identifiers(variant)[len(node.parents) :]
        tag, contents = _encode_definition(variant, lagged_identifiers, names)
        element = add_element(dynamic, tag, id=names.node_identifiers[node.name], order="1")
        for child_tag, text in contents.items():
            add_element(element, child_tag, text)


def _add_cases(cases: Element, project: Project, names: IdentifierMap) -> None:
    for title, findings in project.scenarios.items():
        case = add_element(cases, "case", name=title)
        for name, state in get_observed_states(findings).items():
            if state in names.state_identifiers.get(name, ()):
                add_element(
                    case,
                    "evidence",
                    node=names.node_identifiers[name],
                    state=names.state_identifiers[name][state],
                )


def _add_layout(parent: Element, project: Project, level: str, names: IdentifierMap) -> None:
    """Add the positions and styles of what is directly in the submodel `level`, recursively."""
    diagram = project.diagram
    node_boxes = compute_node_boxes(project.network, diagram)
    submodel_boxes = compute_submodel_boxes(diagram, node_boxes)
    nodes = [
        node for node in project.network.nodes if diagram.placements[node.id].submodel == level
    ]
    submodel_names = [
        name for name, submodel in diagram.submodels.items() if submodel.parent == level
    ]
    notes = () if level else diagram.notes
    note_boxes = [
        BoundingBox(note.x + note.width / 2, note.y + 40, note.width, 80) for note in notes
    ]
    boxes = [node_boxes[node.id] for node in nodes]
    boxes += [submodel_boxes[name] for name in submodel_names]
    boxes += note_boxes
    left = min((box.x - box.width / 2 for box in boxes), default=0) - _MARGIN
    top = min((box.y - box.height / 2 for box in boxes), default=0) - _MARGIN

    def add_style(element: Element, box: BoundingBox, colour: str | None) -> None:
        """Add the colours, font and position. `colour` is None for a text box."""
        width = box.width
        height = box.height
        if colour is not None:
            add_element(element, "interior", color=colour_to_hex(colour) or DEFAULT_NODE_COLOUR)
            add_element(element, "outline", color="000080")
            width = min(width, _MAX_ICON_WIDTH)
            height = _ICON_HEIGHT
        add_element(element, "font", color="000000", name="Arial", size="8")
        edges = (
            box.x - width / 2 - left,
            box.y - height / 2 - top,
            box.x + width / 2 - left,
            box.y + height / 2 - top,
        )
        add_element(element, "position", " ".join(f"{edge:.0f}" for edge in edges))

    for node in nodes:
        element = add_element(parent, "node", id=names.node_identifiers[node.name])
        add_element(element, "name", node.label)
        add_style(element, node_boxes[node.id], diagram.placements[node.id].colour)
        if node.notes:
            add_element(element, "comment", _escape_text(node.notes))
    for name in submodel_names:
        index = list(diagram.submodels).index(name)
        element = add_element(parent, "submodel", id=f"Submodel_{index}")
        add_element(element, "name", name)
        add_style(element, submodel_boxes[name], "")
        _add_layout(element, project, name, names)
    for note, box in zip(notes, note_boxes, strict=True):
        element = add_element(parent, "textbox")
        add_element(element, "caption", _escape_text(note.text))
        add_style(element, box, None)


def _escape_text(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")
