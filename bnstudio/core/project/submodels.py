"""Submodels: named groups of nodes on the canvas, which do not affect inference."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from bnstudio.core.diagram.boxes import BoundingBox, compute_node_boxes, compute_submodel_boxes
from bnstudio.core.diagram.diagram import Diagram, Submodel
from bnstudio.core.errors import ModelError
from bnstudio.core.project.project import Project


def find_fully_selected_submodels(diagram: Diagram, node_ids: Collection[str]) -> list[str]:
    """Return the submodels whose nodes are all in `node_ids`, the outermost first."""
    return [
        name
        for name in diagram.get_submodels_innermost_first()[::-1]
        if all(node_id in node_ids for node_id in diagram.submodel_members[name])
    ]


def group(project: Project, name: str, nodes: Iterable[str]) -> Project:
    """Move nodes into a submodel, creating it if necessary.

    A submodel whose nodes are all included is nested whole. A new submodel is created inside the
    innermost submodel that encloses all of `nodes`.

    Parameters
    ----------
    project
        A project in which the nodes have positions; see `laid_out`.
    name
        The name of the submodel.
    nodes
        The names of the nodes.

    Returns
    -------
    Project
        A copy with the new diagram. Submodels that become empty are removed.
    """
    diagram = project.diagram
    node_ids = {project.network[node].id for node in nodes}
    if not name.strip() or not node_ids:
        raise ModelError("A submodel needs a name and some nodes.")
    if node_ids - diagram.placements.keys():
        raise ModelError("Lay the project out first: only nodes with positions can be grouped.")

    submodels = dict(diagram.submodels)
    nested_names = set(find_fully_selected_submodels(diagram, node_ids))
    if name in submodels:
        nested_names.difference_update(diagram.get_enclosing_submodels(name))
    else:
        submodels[name] = Submodel(_find_common_submodel(diagram, node_ids, nested_names))
    for nested_name in nested_names:
        if submodels[nested_name].parent not in nested_names:
            submodels[nested_name] = replace(submodels[nested_name], parent=name)

    direct_member_ids = [
        node_id for node_id in node_ids if diagram.placements[node_id].submodel not in nested_names
    ]
    diagram = replace(diagram, submodels=submodels)
    diagram = diagram.with_placement_fields(direct_member_ids, submodel=name)
    return project.with_diagram(diagram.without_empty_submodels())


def ungroup(project: Project, name: str) -> Project:
    """Remove a submodel, moving its contents to the enclosing one.

    Parameters
    ----------
    project
        The project.
    name
        The name of the submodel.

    Returns
    -------
    Project
        A copy with the new diagram.
    """
    diagram = collapse(project, name, collapsed=False).diagram
    diagram = _reparent_contents(diagram, name, diagram.submodels[name].parent)
    return project.with_diagram(diagram.without_empty_submodels())


def move_to_parent_submodel(project: Project, node_ids: Iterable[str]) -> Project:
    """Move each node out of its submodel, into the one around that."""
    diagram = project.diagram
    for node_id in node_ids:
        if submodel_name := diagram.placements[node_id].submodel:
            diagram = diagram.with_placement_fields(
                [node_id], submodel=diagram.submodels[submodel_name].parent
            )
    return project.with_diagram(diagram.without_empty_submodels())


def rename_submodel(project: Project, old_name: str, new_name: str) -> Project:
    """Rename a submodel, or raise `ModelError` if `new_name` is empty or in use."""
    diagram = project.diagram
    if not new_name.strip() or (new_name != old_name and new_name in diagram.submodels):
        raise ModelError("Each submodel needs a name of its own.")
    submodels = {
        new_name if name == old_name else name: submodel
        for name, submodel in diagram.submodels.items()
    }
    diagram = replace(diagram, submodels=submodels)
    return project.with_diagram(_reparent_contents(diagram, old_name, new_name))


def collapse(project: Project, name: str, *, collapsed: bool = True) -> Project:
    """Collapse a submodel to a single box, or expand it.

    Parameters
    ----------
    project
        The project.
    name
        The name of the submodel.
    collapsed
        If False, expand it. Neighbours that it would then overlap are moved away.

    Returns
    -------
    Project
        A copy with the new diagram.
    """
    diagram = project.diagram
    if name not in diagram.submodels:
        raise ModelError(f"There is no submodel called {name!r}.")
    old_boxes = compute_submodel_boxes(diagram, compute_node_boxes(project.network, diagram))
    submodel = replace(diagram.submodels[name], collapsed=collapsed)
    project = project.with_diagram(
        replace(diagram, submodels={**diagram.submodels, name: submodel})
    )
    if not collapsed:
        for enclosing_name in diagram.get_enclosing_submodels(name):
            project = _displace_neighbours(project, enclosing_name, old_boxes[enclosing_name])
    return project


def _find_common_submodel(diagram: Diagram, node_ids: set[str], excluded_names: set[str]) -> str:
    """Return the innermost submodel outside `excluded_names` that has all the nodes, or ""."""
    placement = diagram.placements[next(iter(node_ids))]
    for name in diagram.get_enclosing_submodels(placement.submodel):
        if name not in excluded_names and node_ids.issubset(diagram.submodel_members[name]):
            return name
    return ""


def _displace_neighbours(project: Project, name: str, old_box: BoundingBox) -> Project:
    """If the grown submodel `name` overlaps a sibling, move all its siblings outwards."""
    diagram = project.diagram
    node_boxes = compute_node_boxes(project.network, diagram)
    submodel_boxes = compute_submodel_boxes(diagram, node_boxes)
    parent_name = diagram.submodels[name].parent
    siblings = [
        ([node_id], box)
        for node_id, box in node_boxes.items()
        if diagram.placements[node_id].submodel == parent_name
    ]
    siblings += [
        (diagram.submodel_members[sibling_name], submodel_boxes[sibling_name])
        for sibling_name, submodel in diagram.submodels.items()
        if submodel.parent == parent_name and sibling_name != name
    ]
    new_box = submodel_boxes[name]
    if not any(new_box.is_overlapping(box) for _, box in siblings):
        return project

    x_growth = max(new_box.width - old_box.width, 0) / 2
    y_growth = max(new_box.height - old_box.height, 0) / 2
    centres = {}
    for node_ids, box in siblings:
        dx = new_box.x - old_box.x + (x_growth if box.x > old_box.x else -x_growth)
        dy = new_box.y - old_box.y + (y_growth if box.y > old_box.y else -y_growth)
        for node_id in node_ids:
            node_box = node_boxes[node_id]
            centres[node_id] = (round(node_box.x + dx), round(node_box.y + dy))
    return project.with_diagram(diagram.with_node_positions(centres))


def _reparent_contents(diagram: Diagram, old_name: str, new_name: str) -> Diagram:
    """Move the nodes and submodels that are directly in `old_name` to `new_name`."""
    submodels = {
        name: replace(submodel, parent=new_name) if submodel.parent == old_name else submodel
        for name, submodel in diagram.submodels.items()
    }
    node_ids = [
        node_id
        for node_id, placement in diagram.placements.items()
        if placement.submodel == old_name
    ]
    return replace(diagram, submodels=submodels).with_placement_fields(node_ids, submodel=new_name)
