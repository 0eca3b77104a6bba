"""Writes Hugin's .net."""

import re
from collections.abc import Iterator, Sequence

from bnstudio.core.formats import identifiers
from bnstudio.core.formats.scanner import quote_string
from bnstudio.core.formats.writers.common import (
    IdentifierMap,
    get_exported_parameters,
    get_scale_levels,
    is_scale_supported,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project

SUPPORTED_FEATURES = frozenset({"names", "decisions", "continuous", "levels", "counts"})

_KEYWORDS = {"chance": "node", "decision": "decision", "utility": "utility"}
# Hugin takes any text as a state, but some readers of its files do not.
_SAFE_STATE = re.compile(r"[\w<>=+.-]+", re.ASCII)


def serialise_project(project: Project) -> str:
    """Return the NET text of a project that is restricted to `SUPPORTED_FEATURES`."""
    return "\n".join(_iter_lines(project)) + "\n"


def _iter_lines(project: Project) -> Iterator[str]:
    network = project.network
    names = IdentifierMap(network, _SAFE_STATE)
    placements = project.diagram.placements
    # Hugin's y axis points up.
    left = min((placement.x for placement in placements.values()), default=0)
    bottom = max((placement.y for placement in placements.values()), default=0)
    network_fields = {
        "node_size": "(100 40)",
        "name": _format_string(network.name),
        "HR_Desc": _format_string(network.notes),
    }
    yield from _format_block("net", network_fields)

    for node in network.nodes:
        label = node.title or re.sub(r'["\\]|//', " ", names.get_label(node))
        fields = {"label": quote_string(label)}
        if placement := placements.get(node.id):
            fields["position"] = f"({placement.x - left:.0f} {bottom - placement.y:.0f})"
        if states := names.state_identifiers[node.name].values():
            fields["states"] = f"({' '.join(map(quote_string, states))})"
        fields |= _build_scale_fields(node)
        fields["HR_Desc"] = _format_string(node.notes)
        fields[identifiers.NAME_MAPPING_PROPERTY] = _format_string(names.encode_name_mapping(node))
        keyword = "continuous node" if node.is_continuous else _KEYWORDS[node.kind]
        yield from _format_block(f"{keyword} {names.node_identifiers[node.name]}", fields)

    for node in network.nodes:
        family = names.node_identifiers[node.name]
        if node.parents:
            family += f" | {' '.join(names.get_parent_identifiers(node))}"
        fields = _build_potential_fields(node, network, names)
        yield from _format_block(f"potential ({family})", fields)


def _build_scale_fields(node: Node) -> dict[str, str]:
    if not (node.scale and is_scale_supported(node, SUPPORTED_FEATURES)):
        return {}
    values = get_scale_levels(node.scale)
    return {
        "subtype": "interval" if node.scale.has_intervals else "number",
        "state_values": f"({' '.join(map(repr, values))})".replace("inf", "infinity"),
    }


def _build_potential_fields(node: Node, network: Network, names: IdentifierMap) -> dict[str, str]:
    if node.kind == "decision":
        return {}
    parents = [network[name] for name in node.parents]
    parent_shape = [len(parent.states) for parent in parents if parent.states]
    if node.is_linear_gaussian:
        regressors = [
            names.node_identifiers[parent.name] for parent in parents if parent.is_continuous
        ]
        rows = []
        for intercept, variance, *weights in node.gaussian.rows.tolist():
            terms = "".join(map(_format_term, weights, regressors, strict=True))
            rows.append(f"normal ( {intercept!r}{terms}, {variance!r} )")
        return {"data": _format_nested(rows, parent_shape)}

    values = get_exported_parameters(node, network)
    if node.kind == "utility":
        utilities = list(map(repr, values.ravel().tolist()))
        return {"data": _format_nested(utilities, parent_shape or [1])}
    rows = [
        f"( {' '.join(map(repr, row))} )" for row in values.reshape(-1, len(node.states)).tolist()
    ]
    fields = {"data": _format_nested(rows, parent_shape)}
    if (counts := node.definition.counts) is not None:
        fields["experience"] = _format_nested(list(map(repr, counts.tolist())), parent_shape or [1])
    return fields


def _format_term(weight: float, parent: str) -> str:
    return f" {'-' if weight < 0 else '+'} {abs(weight)!r} * {parent}"


def _format_nested(entries: list[str], parent_shape: Sequence[int]) -> str:
    """Group `entries` in nested brackets, with one level for each parent."""
    for size in reversed(parent_shape):
        entries = [
            "(" + "\n\t".join(entries[start : start + size]) + ")"
            for start in range(0, len(entries), size)
        ]
    return entries[0]


def _format_block(heading: str, fields: dict[str, str]) -> list[str]:
    return [
        heading,
        "{",
        *(f"    {key} = {value};" for key, value in fields.items() if value),
        "}",
        "",
    ]


def _format_string(text: str) -> str:
    return quote_string(text) if text else ""
