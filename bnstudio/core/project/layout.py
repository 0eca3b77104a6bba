"""Automatic layout and alignment, as edits of a project. The algorithms are in `core.diagram`."""

from collections.abc import Sequence

from bnstudio.core.diagram import alignment, layout
from bnstudio.core.project.project import Project


def laid_out(project: Project) -> Project:
    """Position every node afresh, in layers, with parents above their children.

    A submodel is laid out first, and then counts as one node. Text notes move beside the network.

    Parameters
    ----------
    project
        The project to lay out.

    Returns
    -------
    Project
        A copy with a new diagram, in which no nodes overlap.
    """
    return project.with_diagram(layout.compute_layout(project.network, project.diagram))


def position_unplaced_nodes(project: Project) -> Project:
    """Return a project in which every node has a position, or `project` itself if each has one."""
    diagram = layout.complete_layout(project.network, project.diagram)
    return project if diagram is project.diagram else project.with_diagram(diagram)


def align_nodes(project: Project, node_ids: Sequence[str], axis: int, side: int) -> Project:
    """Return the project after `alignment.align_nodes`."""
    diagram = alignment.align_nodes(project.network, project.diagram, node_ids, axis, side)
    return project.with_diagram(diagram)


def distribute_nodes(project: Project, node_ids: Sequence[str], axis: int) -> Project:
    """Return the project after `alignment.distribute_nodes`."""
    diagram = alignment.distribute_nodes(project.network, project.diagram, node_ids, axis)
    return project.with_diagram(diagram)
