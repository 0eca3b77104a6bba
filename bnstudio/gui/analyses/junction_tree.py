"""The panel of the junction tree."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from bnstudio.core.utils.formatting import format_count
from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
lazy from bnstudio.core.inference.exact.junction_tree import Clique

_CLIQUE_INDEX_ROLE = Qt.ItemDataRole.UserRole
_MAX_INDENT_DEPTH = 12
_HEADER = ("Clique", "Joined to", "Cells", "Nodes (those shared with that clique in brackets)")


class JunctionTreePanel(AnalysisPanel):
    """Shows the cliques as a tree. Clicking one selects its nodes."""

    title = "Junction tree"

    def __init__(self, canvas: CanvasView) -> None:
        self.clique_tree = builders.configure_widget(
            QTreeWidget(), "Cliques", uniformRowHeights=True, indentation=12
        )
        self.clique_tree.setHeaderLabels(_HEADER)
        super().__init__(canvas, self.clique_tree)
        self.summary_label = builders.create_label(role="muted", word_wrap=True)
        self.controls_layout.addWidget(self.summary_label)
        self._cliques: list[Clique] = []
        self.clique_tree.itemClicked.connect(self._select_clique_nodes)

    @override
    def create_task(self) -> Task[tuple[list[Clique], str]]:
        return self.create_engine_task(
            lambda engine: as_task(lambda: (engine.cliques(), engine.junction_tree.describe()))
        )

    @override
    def render_result(self, result: tuple[list[Clique], str]) -> None:
        cliques, description = result
        clique_count = format_count(len(cliques), "clique")
        max_cells = max(clique.cells for clique in cliques)
        self.summary_label.setText(
            f"{clique_count}, the largest of {max_cells:,} cells. {description}"
        )
        if cliques != self._cliques:
            self._cliques = cliques
            self._populate_tree()

    @override
    def clear_result(self) -> None:
        self.summary_label.clear()

    def _populate_tree(self) -> None:
        self.clique_tree.clear()
        # For each clique, the item that its children are added to, and that item's depth. Beyond
        # the maximum depth, children become siblings of their parent.
        containers: list[tuple[QTreeWidgetItem, int]] = []
        for index, clique in enumerate(self._cliques):
            if clique.parent is None:
                container = self.clique_tree.invisibleRootItem()
                depth = 0
            else:
                container, depth = containers[clique.parent]
            item = QTreeWidgetItem(container, _format_clique(index, clique))
            item.setData(0, _CLIQUE_INDEX_ROLE, index)
            containers.append(
                (item, depth + 1) if depth < _MAX_INDENT_DEPTH else (container, depth)
            )

        self.clique_tree.expandAll()
        for column in range(len(_HEADER) - 1):
            self.clique_tree.resizeColumnToContents(column)

    def _select_clique_nodes(self, item: QTreeWidgetItem) -> None:
        network = self.session.document.network
        clique = self._cliques[item.data(0, _CLIQUE_INDEX_ROLE)]
        self.session.selection.set_keys(
            network[name].id for name in clique.nodes if name in network
        )


def _format_clique(index: int, clique: Clique) -> list[str]:
    nodes = ", ".join(name for name in clique.nodes if name not in clique.separator)
    if clique.separator:
        nodes += f"  [{', '.join(clique.separator)}]"
    parent = "" if clique.parent is None else str(clique.parent)
    return [str(index), parent, f"{clique.cells:,}", nodes]
