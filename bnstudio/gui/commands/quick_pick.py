"""Pickers that add a parent or reveal an item by name, as keyboard alternatives to the mouse."""

from collections.abc import Iterator
from functools import partial

from bnstudio.core.utils.formatting import get_natural_sort_key
from bnstudio.gui.canvas.arc_creation import add_arc
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.state.selection import list_arc_keys
from bnstudio.gui.widgets.picker import Picker, PickerItem


def open_parent_picker(canvas: CanvasView, *, is_temporal: bool = False) -> None:
    """Open a picker that adds a parent to the selected node, by a temporal arc if `is_temporal`."""
    session = canvas.session
    child = canvas.session.selection.single_node
    assert child is not None
    excluded_names = () if is_temporal else (child.name, *child.parents)
    nodes = sorted(
        session.document.network.nodes, key=lambda node: get_natural_sort_key(node.label)
    )
    items = (
        PickerItem(
            node.label,
            partial(add_arc, session, node.name, child.name, is_temporal=is_temporal),
            node.name if node.title else "",
        )
        for node in nodes
        if node.name not in excluded_names
    )
    Picker(canvas, f"A parent for {child.label}", items)


def open_go_to_picker(canvas: CanvasView) -> None:
    """Open a picker that reveals a node, arc, submodel or note on the canvas."""
    Picker(canvas, "Go to a node, an arc, a submodel or a note", _iter_diagram_items(canvas))


def _iter_diagram_items(canvas: CanvasView) -> Iterator[PickerItem]:
    project = canvas.session.document.project
    nodes_by_id = project.network.nodes_by_id
    diagram = project.diagram
    for node in sorted(nodes_by_id.values(), key=lambda node: get_natural_sort_key(node.label)):
        yield PickerItem(node.label, partial(canvas.reveal_node, node), "Node")
    for name, members in diagram.submodel_members.items():
        yield PickerItem(name, partial(canvas.reveal_items, members), "Submodel")
    for key in list_arc_keys(project.network):
        text = f"{nodes_by_id[key.parent_id].label} → {nodes_by_id[key.child_id].label}"
        kind = "Temporal arc" if key.lag else "Arc"
        yield PickerItem(text, partial(canvas.reveal_items, [key]), kind)
    for index, note in enumerate(diagram.notes):
        yield PickerItem(note.text, partial(canvas.reveal_items, [index]), "Note")
