"""Writes the diagram for Graphviz."""

from collections.abc import Iterator

from bnstudio.core.diagram.diagram import colour_to_hex
from bnstudio.core.formats.scanner import quote_string
from bnstudio.core.project.project import Project

_SHAPES = {"chance": "ellipse", "decision": "box", "utility": "hexagon"}


def serialise_project(project: Project) -> str:
    """Return the diagram in the DOT language, with a cluster for each submodel."""
    network = project.network
    lines = [
        f"digraph {quote_string(network.name or 'network')} {{",
        *_iter_submodel_lines(project, "", "  "),
    ]
    lines += (
        f"  {quote_string(parent)} -> {quote_string(child)};" for parent, child in network.arcs
    )
    lines += (
        f'  {quote_string(parent)} -> {quote_string(child)} [style=dashed, label="t-{lag}"];'
        for parent, child, lag in network.temporal_arcs
    )
    return "\n".join([*lines, "}", ""])


def _iter_submodel_lines(project: Project, submodel_name: str, indent: str) -> Iterator[str]:
    for node in project.network.nodes:
        placement = project.diagram.placements.get(node.id)
        if (placement.submodel if placement else "") != submodel_name:
            continue
        attributes = [f"label={quote_string(node.label)}", f"shape={_SHAPES[node.kind]}"]
        if node.is_continuous:
            attributes.append("peripheries=2")
        if placement:
            attributes.append(f'pos="{placement.x:.0f},{-placement.y:.0f}"')
            if placement.colour:
                attributes.append(f'style=filled, fillcolor="#{colour_to_hex(placement.colour)}"')
        yield f"{indent}{quote_string(node.name)} [{', '.join(attributes)}];"

    for name, submodel in project.diagram.submodels.items():
        if submodel.parent == submodel_name:
            yield f"{indent}subgraph {quote_string(f'cluster {name}')} {{"
            yield f"{indent}  label={quote_string(name)};"
            yield from _iter_submodel_lines(project, name, f"{indent}  ")
            yield f"{indent}}}"
