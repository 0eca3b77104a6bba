"""The panel that lists all nodes."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
)

from bnstudio.core.model.definitions.conversion import get_node_type
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project
from bnstudio.core.utils.formatting import (
    get_natural_sort_key,
)
from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView, select_rows

_HINT = "Click a heading to sort. Select rows and right-click to edit their nodes."


def _format_unreviewed(node: Node) -> str:
    """Return the number of unreviewed rows. A mask of length 1 covers the whole definition."""
    if len(node.unreviewed_mask) > 1:
        return str(sum(node.unreviewed_mask))
    return "all" if node.unreviewed_mask else ""


def _format_roles(node: Node) -> str:
    roles = []
    if node.fault_states:
        roles.append("fault")
    if node.observation_cost:
        roles.append(f"test, {node.observation_cost:g}")
    return ", ".join(roles)


_COLUMNS: dict[str, Callable[[Project, Node], str]] = {
    "Name": lambda _, node: node.name,
    "Title": lambda _, node: node.title,
    "Kind": lambda _, node: get_node_type(node),
    "Definition": lambda _, node: node.definition.TITLE,
    "Parents": lambda _, node: str(len(node.parents)),
    "Children": lambda project, node: str(len(project.network.children[node.name])),
    "Unreviewed": lambda _, node: _format_unreviewed(node),
    "Role": lambda _, node: _format_roles(node),
    "Submodel": lambda project, node: project.diagram.placements[node.id].submodel,
    "Colour": lambda project, node: project.diagram.placements[node.id].colour,
    "Unit": lambda _, node: node.scale.unit if node.scale else "",
    "States": lambda _, node: ", ".join(node.states),
}


class NodeTablePanel(AnalysisPanel):
    """A sortable table of the nodes, whose selection is synchronised with the canvas."""

    title = "Nodes"
    follows_evidence = False
    min_height_fraction = 0.34

    def __init__(self, canvas: CanvasView) -> None:
        table = ResultTableView("All nodes")
        self.result_table = table
        super().__init__(canvas, table)
        self._node_ids: list[str] = []
        self._shown_project = Project()

        table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header = table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.controls_layout.addWidget(builders.create_label(_HINT, "muted"), 1)
        self.controls_layout.addWidget(table.create_copy_button())

        self.session.document.changed.connect(self._refresh_if_nodes_changed)
        self.session.selection.changed.connect(self._select_rows_of_nodes)
        header.sortIndicatorChanged.connect(lambda: self.render_result(self._shown_project))
        table.selectionModel().selectionChanged.connect(self._select_nodes_of_rows)
        table.customContextMenuRequested.connect(self._request_context_menu)

    @override
    def create_task(self) -> Task[Project]:
        project = self.session.document.project
        return as_task(lambda: project)

    @override
    def render_result(self, result: Project) -> None:
        header = self.result_table.horizontalHeader()
        format_sort_cell = list(_COLUMNS.values())[header.sortIndicatorSection()]
        nodes = sorted(
            result.network.nodes,
            key=lambda node: get_natural_sort_key(format_sort_cell(result, node)),
            reverse=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )
        self._shown_project = result
        self._node_ids = [node.id for node in nodes]

        def format_row(row: int) -> list[str]:
            return [format_cell(result, nodes[row]) for format_cell in _COLUMNS.values()]

        scroll_bar = self.result_table.verticalScrollBar()
        scroll_position = scroll_bar.value()
        self.result_table.show_rows(list(_COLUMNS), len(nodes), format_row)
        scroll_bar.setValue(scroll_position)
        self._select_rows_of_nodes()

    def _refresh_if_nodes_changed(self) -> None:
        project = self.session.document.project
        shown = self._shown_project
        if project.network is not shown.network or project.diagram is not shown.diagram:
            self.refresh()

    def _select_nodes_of_rows(self) -> None:
        indices = self.result_table.selectionModel().selectedRows()
        self.session.selection.set_keys(self._node_ids[index.row()] for index in indices)

    def _select_rows_of_nodes(self) -> None:
        selected_ids = set(self.session.selection.node_ids)
        rows = (row for row, node_id in enumerate(self._node_ids) if node_id in selected_ids)
        select_rows(self.result_table, rows)

    def _request_context_menu(self, position: QPoint) -> None:
        self.canvas.context_menu_requested.emit(self.result_table.viewport().mapToGlobal(position))
