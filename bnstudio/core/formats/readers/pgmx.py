"""Reader of OpenMarkov's ProbModelXML (.pgmx).

CPT order: a potential lists the child and then the parents, and the first variable varies fastest.
So the child is followed by the first parent, and the last parent varies slowest.

Not supported: model types other than Bayesian networks and influence diagrams; numeric variables;
potentials other than tables, uniform ones, sums of utilities, noisy-MAX and noisy-MIN; link
restrictions, uncertain parameters, imposed policies and saved evidence.
"""

from functools import partial

import numpy as np

from bnstudio.core.errors import DefinitionError, ParseError
from bnstudio.core.formats import xml_utils
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.parsed_network import (
    PLACEHOLDER_STATES,
    ParsedFamily,
    ParsedNetwork,
    ParsedNode,
)
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.formats.importer.tables import TableOrder
from bnstudio.core.formats.xml_utils import XmlElement
from bnstudio.core.model.definitions.base import FamilyDomains
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.scale import Scale
from bnstudio.core.project.project import Project

_SUPPORTED_MODEL_TYPES = ("BayesianNetwork", "InfluenceDiagram")
# OpenMarkov saves the prompt of an empty comment field as the comment.
_PLACEHOLDER_COMMENT_PREFIXES = ("<<Pulse dos veces", "<<Double click")


def parse_project(text: str) -> Project:
    """Parse the text of a .pgmx file."""
    root = xml_utils.parse_xml(text)
    network = next(root.iter_elements("ProbNet"), root)
    model_type = network.get("type", "BayesianNetwork")
    if model_type not in _SUPPORTED_MODEL_TYPES:
        raise ParseError(
            f"This model is a {model_type}. Expand it in OpenMarkov to a Bayesian network or an "
            "influence diagram.",
            network.line_number,
        )

    parsed = ParsedNetwork(notes=_read_notes(network))
    _read_variables(root, network, parsed)
    for link in network.iter_elements("Links/Link"):
        _read_link(link, parsed)
    for potential in network.iter_elements("Potentials/Potential"):
        _read_potential(potential, parsed)
    for element in root.iter_elements("Evidence", "Policies"):
        parsed.add_omission_warning(f"the saved {element.tag.lower()}")
    return build_project(parsed)


def _read_name(element: XmlElement) -> str:
    """Return the element's name, followed by its time slice if it has one, as in 'Rain [1]'."""
    name = element.get_required_attribute("name")
    if "timeSlice" in element.attrib:
        return f"{name} [{element.get('timeSlice')}]"
    return name


def _read_names(element: XmlElement, *paths: str) -> list[str]:
    return [_read_name(child) for child in element.iter_elements(*paths)]


def _read_notes(element: XmlElement) -> str:
    comment = element.get_text("Comment")
    lines = [] if comment.startswith(_PLACEHOLDER_COMMENT_PREFIXES) else [comment]
    for property_element in element.iter_elements("AdditionalProperties/Property"):
        lines.append(f"{property_element.get('name')} = {property_element.get('value')}")
    return "\n".join(lines).strip()


def _read_variables(root: XmlElement, network: XmlElement, parsed: ParsedNetwork) -> None:
    """Add the nodes. A utility's weight is the scale factor of its decision criterion."""
    scale_factors = {
        scale.get("Criterion"): scale.get("Value") for scale in root.iter_elements(".//Scale")
    }
    criterion_names = set()
    for variable in network.iter_elements("Variables/Variable"):
        with parsed.locate_errors(variable.line_number):
            node = parsed.add_node(_parse_variable(variable))
            if node.kind != "utility":
                continue
            for criterion in variable.iter_elements("Criterion"):
                criterion_name = criterion.get("name")
                criterion_names.add(criterion_name)
                factor_text = scale_factors.get(criterion_name) or "1"
                node.utility_weight = float(tables.parse_numbers(factor_text, "a scale").prod())

    if len(criterion_names) > 1:
        parsed.add_warning(
            "Its criteria are added up by their scales, or equally if they have none"
        )


def _parse_variable(variable: XmlElement) -> ParsedNode:
    node = ParsedNode(
        _read_name(variable),
        variable.line_number,
        states=_read_names(variable, "States/State"),
        notes=_read_notes(variable),
    )
    for coordinates in variable.iter_elements("Coordinates"):
        node.centre = tables.parse_point(f"{coordinates.get('x')} {coordinates.get('y')}")

    if variable.get("role") == "utility":
        node.kind = "utility"
        node.states = []
    elif variable.get("type") == "numeric":
        builder = tables.create_unsupported_builder("It is a numeric variable.")
        node.states = PLACEHOLDER_STATES
        node.family = ParsedFamily((), builder)
    elif variable.get("role") == "decision":
        node.kind = "decision"

    if variable.get("type") == "discretized" and node.states:
        thresholds = variable.iter_elements("Thresholds/Threshold")
        edges_text = " ".join(threshold.get_required_attribute("value") for threshold in thresholds)
        edges = tables.parse_numbers(edges_text, "the thresholds")
        node.scale = Scale.of_edges(edges.tolist(), variable.get_text("Unit"))
    return node


def _read_link(link: XmlElement, parsed: ParsedNetwork) -> None:
    """Add an arc. If its child has a potential, that later replaces the child's parents."""
    ends = _read_names(link, "Variable")
    if not ends:
        ends = [link.get_required_attribute("var1"), link.get_required_attribute("var2")]
    child = parsed.get_node(ends[-1], link.line_number)
    child.family = child.family._replace(parents=[*child.family.parents, ends[0]])
    if len(link) > 2:  # It has elements besides its two variables.
        parsed.add_omission_warning("the restrictions or conditions on a link into", child.name)


def _read_potential(potential: XmlElement, parsed: ParsedNetwork) -> None:
    name, *parents = _read_names(potential, "UtilityVariable", "Variables/Variable") or [""]
    line_number = potential.line_number
    node = parsed.get_node(name, line_number)
    potential_type = potential.get("type", "")

    if node.kind == "decision":
        parsed.add_omission_warning("the imposed policy", name)
    elif node.family.definition_builder:  # It is numeric, or an earlier potential defined it.
        return
    elif potential_type in ("Table", "ProbTable"):
        table_text = potential.get_text("Values")
        builder = tables.create_table_builder(table_text, TableOrder.PARENTS_REVERSED)
        node.family = ParsedFamily(parents, builder, line_number)
    elif potential_type == "ICIModel":
        builder = partial(_build_noisy_max, potential)
        node.family = ParsedFamily(parents, builder, line_number, is_compact=True)
    elif potential_type == "Sum" and node.kind == "utility":
        node.kind = "sum"
        node.family = ParsedFamily(parents)
        node.sum_weights = {0: [1] * len(parents)}
    elif potential_type == "Uniform":
        node.family = ParsedFamily(parents, None, line_number)
    else:
        reason = f"Its potential is of the type {potential_type!r}."
        node.family = ParsedFamily(parents, tables.create_unsupported_builder(reason), line_number)

    if potential.find("UncertainValues") is not None:
        parsed.add_omission_warning("the uncertainty about the parameters", name)


def _build_noisy_max(potential: XmlElement, domains: FamilyDomains) -> NoisyMax:
    """Build a MAX or MIN model. A noisy-MIN is a noisy-MAX over the reversed states."""
    model = potential.get_text("Model").upper()
    state_count = len(domains.child.states)
    if not state_count or not ("MAX" in model or "MIN" in model):
        raise DefinitionError(f"It is the canonical model {model!r}.")
    state_order = list(range(state_count))
    if "MAX" not in model:
        state_order.reverse()

    # A cause's subpotential has that one parent, and the leak's has none.
    texts_by_parents = {}
    for subpotential in potential.iter_elements("Subpotentials/Potential"):
        parents = _read_names(subpotential, "Variables/Variable")[1:]
        texts_by_parents[tuple(parents)] = subpotential.get_text("Values")

    cause_tables = []
    for parent in domains.parents:
        text = texts_by_parents.get((parent.name,), "")
        values = tables.parse_parameters(text, domains, state_count * len(parent.states))
        cause_tables.append(values.reshape(-1, state_count))

    if () in texts_by_parents:
        leak = tables.parse_parameters(texts_by_parents[()], domains, state_count)
    else:
        leak = np.eye(state_count)[state_order[0]]
    return NoisyMax.from_net_parameters(cause_tables, leak, state_order)
