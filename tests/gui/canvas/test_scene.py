"""Tests of the scene that displays a project."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsSimpleTextItem

from bnstudio.core.model.edits import structure
from bnstudio.core.project.layout import position_unplaced_nodes
from bnstudio.core.project.project import Project
from bnstudio.gui.canvas.scene import DiagramScene
from bnstudio.gui.widgets.theme import load_colours


def test_arc_labels_are_created_in_node_order(qapp):
    network = Project().network
    for name in "ABCDEFGH":
        network = structure.add_node(network, name)
        network = structure.add_arc(network, name, name, lag=1)
    scene = DiagramScene(load_colours("light"))

    scene.set_project(position_unplaced_nodes(Project().with_network(network)))

    items = scene.items(Qt.SortOrder.AscendingOrder)
    labelled_arcs = [
        item.parentItem() for item in items if isinstance(item, QGraphicsSimpleTextItem)
    ]
    assert labelled_arcs == list(scene.arc_items.values())
