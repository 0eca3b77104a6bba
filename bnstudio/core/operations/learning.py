"""Applying a learned structure to a project, and previewing it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from bnstudio.core.diagram.diagram import ArcAnnotation, Diagram, Placement
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.layout import laid_out
from bnstudio.core.project.project import Project
lazy from bnstudio.core.learning.structure.learner import StructureResult

type Arc = tuple[str, str]


class ArcChange(NamedTuple):
    """A difference between two graphs. For a reversal, `arc` has the new direction."""

    action: Literal["Add", "Remove", "Turn to"]
    arc: Arc


def find_arc_changes(current: Network, learned: Network) -> list[ArcChange]:
    """Return the arc additions, reversals and removals that turn `current` into `learned`."""
    current_arcs = set(current.arcs)
    learned_arcs = set(learned.arcs)

    changes = []
    for parent, child in learned.arcs:
        if (parent, child) not in current_arcs:
            is_reversal = (child, parent) in current_arcs
            changes.append(ArcChange("Turn to" if is_reversal else "Add", (parent, child)))
    for parent, child in current.arcs:
        if (parent, child) not in learned_arcs and (child, parent) not in learned_arcs:
            changes.append(ArcChange("Remove", (parent, child)))
    return changes


def build_preview_project(labels: Mapping[str, str], arcs: Sequence[Arc]) -> Project:
    """Return a project for drawing a graph: its nodes are compact, with one state each.

    `labels` maps each node's name, which is also its id, to its title.
    """
    nodes = []
    for name, label in labels.items():
        parents = tuple(parent for parent, child in arcs if child == name)
        cpt = CPT.create_uniform([1] * (len(parents) + 1))
        nodes.append(Node(name, ("-",), parents, cpt, title=label, id=name))
    placements = {name: Placement(0, 0, compact=True) for name in labels}
    return Project(Network(nodes), Diagram(placements))


def build_arc_annotations(learned: StructureResult, network: Network) -> dict[Arc, ArcAnnotation]:
    """Return the non-default annotations of the learned arcs in `network`, keyed by node ids."""
    annotations = {}
    for arc in set(network.arcs) & set(learned.arcs):
        annotation = ArcAnnotation(learned.confidence.get(arc), arc in learned.undirected)
        if annotation != ArcAnnotation():
            parent, child = arc
            annotations[network[parent].id, network[child].id] = annotation
    return annotations


def apply_learned_structure(
    project: Project, learned: StructureResult, network: Network, config: LearningConfig
) -> Project:
    """Return `project` with `network`, the annotations of `learned`, and `config`.

    `network` is the learned network, or one with only some of its changes. The diagram is laid out
    again if it gains nodes or had no arcs.
    """
    has_new_nodes = not project.diagram.placements.keys() >= network.nodes_by_id.keys()
    needs_layout = has_new_nodes or not project.network.arcs

    project = replace(project.with_network(network), learning_config=config)
    annotations = build_arc_annotations(learned, network)
    project = project.with_diagram(replace(project.diagram, arc_annotations=annotations))
    return laid_out(project) if needs_layout else project
