"""Conversion of a `ParsedNetwork` to a `Project`: its names, evidence, diagram and warnings."""

from dataclasses import replace
from typing import NamedTuple

from bnstudio.core.diagram.diagram import Diagram, Placement, Submodel
from bnstudio.core.diagram.overlap_removal import remove_overlaps
from bnstudio.core.errors import BnError
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.importer.network_builder import MAX_LISTED_NODES, NetworkBuilder
from bnstudio.core.formats.importer.parsed_network import ParsedNetwork
from bnstudio.core.model.evidence import Evidence, Finding, Observed, as_evidence
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project
from bnstudio.core.utils.formatting import format_list, make_unique_name
lazy from bnstudio.core.model.edits.structure import with_parents_renamed
lazy from bnstudio.core.project.layout import laid_out


class _OriginalNames(NamedTuple):
    """The names that an export from bnstudio replaced, keyed by their identifiers in the file."""

    nodes: dict[str, str]
    states_by_node: dict[str, dict[str, str]]


def build_project(parsed: ParsedNetwork) -> Project:
    """Validate `parsed` and build a project from it, modifying `parsed` in the process.

    Whatever is omitted or converted is listed in the project's `warnings`.

    Raises
    ------
    ParseError
        If the nodes do not form a valid network.
    """
    builder = NetworkBuilder(parsed)
    network = builder.build_network()
    warnings = builder.describe_missing_parameters(network)

    original_names = _decode_original_names(network, parsed)
    if original_names.nodes:
        nodes = [_restore_names(node, original_names) for node in network.nodes]
        network = Network(nodes, network.name, network.notes)

    evidence = _convert_evidence(parsed.evidence, network, original_names, parsed)
    scenarios = {
        name: _convert_evidence(findings, network, original_names, parsed)
        for name, findings in parsed.scenarios.items()
    }
    project = _add_diagram(Project(network, evidence=evidence, scenarios=scenarios), parsed)
    if parsed.slice_count and network.is_temporal:
        project = project.with_timeline(slices=parsed.slice_count)

    warnings.extend(_format_warning(message, names) for message, names in parsed.warnings.items())
    return replace(project, warnings=tuple(warnings))


def _format_warning(message: str, node_names: list[str]) -> str:
    if not node_names:
        return f"{message}."
    quoted_names = [repr(name) for name in dict.fromkeys(node_names)]
    return f"{message}: {format_list(quoted_names, MAX_LISTED_NODES)}."


def _decode_original_names(network: Network, parsed: ParsedNetwork) -> _OriginalNames:
    """Decode the nodes' name mappings, keeping node names and state names unique."""
    original_names = _OriginalNames({}, {})
    for node in network.nodes:
        name_mapping = parsed.nodes[node.name].name_mapping
        if not name_mapping:
            continue

        name, state_names = identifiers.decode_name_mapping(name_mapping, node.name)
        if name != node.name:
            name = make_unique_name(name, {*network, *original_names.nodes.values()})
        original_names.nodes[node.name] = name

        restored_states = {state_names.get(state, state) for state in node.states}
        if len(restored_states) == len(node.states):
            original_names.states_by_node[node.name] = state_names
    return original_names


def _restore_names(node: Node, original_names: _OriginalNames) -> Node:
    name = original_names.nodes.get(node.name, node.name)
    state_names = original_names.states_by_node.get(node.name, {})
    return replace(
        with_parents_renamed(node, original_names.nodes),
        name=name,
        title="" if node.title == name else node.title,
        states=tuple(state_names.get(state, state) for state in node.states),
        fault_states=frozenset(state_names.get(state, state) for state in node.fault_states),
    )


def _convert_evidence(
    evidence: Evidence, network: Network, original_names: _OriginalNames, parsed: ParsedNetwork
) -> Evidence:
    """Restore the names in `evidence`, and drop each invalid finding with a warning."""
    valid_findings: dict[str, Finding] = {}
    for identifier, finding in evidence.items():
        name = original_names.nodes.get(identifier, identifier)
        if isinstance(finding, Observed):
            state_names = original_names.states_by_node.get(identifier, {})
            finding = Observed(state_names.get(finding.state, finding.state))
        try:
            valid_findings |= as_evidence(network, {name: finding})
        except BnError:
            parsed.add_omission_warning("a finding that is not valid for its node", identifier)
    return valid_findings


def _add_diagram(project: Project, parsed: ParsedNetwork) -> Project:
    """Add the file's positions, colours, submodels and text notes to `project`."""
    # A node's id is its identifier in the file, even if its original name was restored.
    nodes = [parsed.nodes[node.id] for node in project.network.nodes]
    has_annotations = bool(parsed.text_notes) or any(node.colour or node.submodel for node in nodes)

    placements = {}
    for node in nodes:
        if node.centre or has_annotations:
            x, y = node.centre or (0, 0)
            placements[node.name] = Placement(x, y, colour=node.colour, submodel=node.submodel)
    submodels = {name: Submodel(submodel.parent) for name, submodel in parsed.submodels.items()}
    diagram = Diagram(placements, tuple(parsed.text_notes), submodels=submodels)
    diagram = diagram.without_empty_submodels()

    if has_annotations and not any(node.centre for node in nodes):
        return laid_out(project.with_diagram(diagram))
    submodel_centres = {name: submodel.centre for name, submodel in parsed.submodels.items()}
    return project.with_diagram(remove_overlaps(project.network, diagram, submodel_centres))
