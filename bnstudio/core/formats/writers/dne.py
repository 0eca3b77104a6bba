"""Writes Netica's .dne."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from bnstudio.core.diagram.diagram import Placement, TextNote, colour_to_hex
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.scanner import quote_string
from bnstudio.core.formats.writers.common import (
    IdentifierMap,
    build_network_identifier,
    get_exported_parameters,
    get_observed_states,
    get_scale_levels,
    is_scale_supported,
)
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.node import Node
from bnstudio.core.project.layout import position_unplaced_nodes
from bnstudio.core.project.project import Project

SUPPORTED_FEATURES = frozenset(
    {
        "names",
        "decisions",
        "deterministic",
        "levels",
        "levels in any order",
        "units",
        "counts",
        "evidence",
        "text notes",
        "colours",
    }
)

_KINDS = {"chance": "NATURE", "decision": "DECISION", "utility": "UTILITY"}
_MARGIN = 150


def serialise_project(project: Project) -> str:
    """Return the DNET text of a project that is restricted to `SUPPORTED_FEATURES`."""
    return "\n".join(_iter_lines(position_unplaced_nodes(project))) + "\n"


def _iter_lines(project: Project) -> Iterator[str]:
    network = project.network
    diagram = project.diagram
    names = IdentifierMap(network)
    items: list[Placement | TextNote] = [*diagram.placements.values(), *diagram.notes]
    left = min((item.x for item in items), default=0) - _MARGIN
    top = min((item.y for item in items), default=0) - _MARGIN
    colours = dict.fromkeys(placement.colour for placement in diagram.placements.values())
    colours.pop("", None)

    def format_visual(x: float, y: float) -> str:
        return f"\tvisual V1 {{center = ({x - left:.0f}, {y - top:.0f});}};"

    yield f"// ~->[DNET-1]->~\n\nbnet {build_network_identifier(network)} {{"
    yield from _format_fields(
        {"title": _format_string(network.name), "comment": _format_string(network.notes)}
    )
    yield "visual V1 {\n\tdefdispform = BELIEFBARS;\n\tnodelabeling = TITLE;"
    for rgb in map(colour_to_hex, colours):
        yield f"\tNodeSet Colour_{rgb} {{Color = 0x00{rgb};}};"
    yield "\t};"

    observed_states = get_observed_states(project.evidence)
    for name in network.topological_order:
        node = network[name]
        fields = {
            **_build_domain_fields(node, names),
            "parents": _format_list(names.get_parent_identifiers(node)),
            **_build_parameter_fields(node, project, names),
            "title": _format_string(names.get_label(node)),
            "comment": _format_string(node.notes),
            "evidence": names.state_identifiers[name].get(observed_states.get(name, ""), ""),
        }
        yield f"\nnode {names.node_identifiers[name]} {{"
        yield from _format_fields(fields)
        if mapping := names.encode_name_mapping(node):
            yield f"\tuser U1 {{{identifiers.NAME_MAPPING_PROPERTY} = {_format_string(mapping)};}};"
        yield format_visual(diagram.placements[node.id].x, diagram.placements[node.id].y)
        yield "\t};"

    # Netica represents a text note as a constant node.
    note_fields = {"kind": "CONSTANT", "discrete": "FALSE", "parents": "()"}
    for note_number, note in enumerate(diagram.notes, 1):
        yield f"\nnode {names.create_unused_identifier(f'NOTE{note_number}')} {{"
        yield from _format_fields({**note_fields, "title": _format_string(note.text)})
        yield format_visual(note.x + 60, note.y + 12)
        yield "\t};"

    for colour in colours:
        members = (
            names.node_identifiers[node.name]
            for node in network.nodes
            if diagram.placements[node.id].colour == colour
        )
        yield f"NodeSet Colour_{colour_to_hex(colour)} {{Nodes = {_format_list(members)};}};"
    yield "};"


def _build_domain_fields(node: Node, names: IdentifierMap) -> dict[str, str]:
    """Return the node's kind and states. To Netica, a node with intervals is continuous."""
    states = names.state_identifiers[node.name]
    scale = node.scale if is_scale_supported(node, SUPPORTED_FEATURES) else None
    has_intervals = bool(scale and scale.has_intervals)
    fields = {
        "kind": _KINDS[node.kind],
        "discrete": "TRUE" if states and not has_intervals else "FALSE",
        "chance": "CHANCE" if node.has_cpt else "DETERMIN",
    }
    if states:
        fields["states"] = _format_list(states.values())
    if list(states) != list(states.values()):
        fields["statetitles"] = _format_list(map(_format_string, states))
    if scale:
        levels = _format_list(map(repr, get_scale_levels(scale)))
        fields["levels"] = levels.replace("inf", "INFINITY")
        fields["units"] = _format_string(scale.unit)
    return fields


def _build_parameter_fields(node: Node, project: Project, names: IdentifierMap) -> dict[str, str]:
    if node.kind == "decision":
        return {}
    if isinstance(node.definition, Deterministic):
        states = np.array(list(names.state_identifiers[node.name].values()))
        return {"functable": _format_list(states[node.definition.values.ravel()].tolist())}
    if node.kind == "utility":
        utilities = get_exported_parameters(node, project.network).ravel().tolist()
        return {"functable": _format_list(map(repr, utilities))}
    rows = (
        ", ".join(map(repr, row) if any(row) else ["@imposs"] * len(row))
        for row in node.cpt.rows.tolist()
    )
    counts = node.cpt.counts
    return {
        "probs": "\n\t\t(" + ",\n\t\t ".join(rows) + ")",
        "numcases": "" if counts is None else _format_list(map(repr, counts.tolist())),
    }


def _format_fields(values: dict[str, str]) -> Iterator[str]:
    return (f"\t{key} = {value};" for key, value in values.items() if value)


def _format_list(entries: Iterable[str]) -> str:
    return f"({', '.join(entries)})"


def _format_string(text: str) -> str:
    """Quote `text`, escaping non-ASCII characters as UTF-8 bytes. An empty text gives ""."""

    def escape_bytes(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors="backslashreplace"))

    return re.sub(r"[^ -~]", escape_bytes, quote_string(text)) if text else ""
