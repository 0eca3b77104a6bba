"""The outline: a filterable list of the network's nodes."""

from typing import NamedTuple

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QWidget

from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.formatting import get_natural_sort_key
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import select_rows


class _OutlineEntry(NamedTuple):
    node_id: str
    label: str


class OutlinePanel(QWidget):
    """A list of the nodes whose name or title contains the filter text, in natural order.

    Its selection is the session's, so it mirrors the canvas.
    """

    def __init__(self, canvas: CanvasView) -> None:
        super().__init__()
        self._canvas = canvas
        self._session = canvas.session
        self._filter_text = ""
        self._entries: list[_OutlineEntry] = []
        self._listed_network: Network | None = None

        self._summary_label = builders.create_label(role="muted", word_wrap=True)
        self.node_list = builders.configure_widget(QListWidget(), "Nodes", uniformItemSizes=True)
        self.node_list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.node_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.node_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setLayout(builders.create_vbox(self.node_list, self._summary_label))

        self.node_list.itemSelectionChanged.connect(self._select_nodes)
        self._session.document.changed.connect(self._on_project_changed)
        self._session.selection.changed.connect(self._show_selection)

    def set_filter_text(self, text: str) -> None:
        """List only the nodes that match `text`, ignoring case."""
        self._filter_text = text.strip().casefold()
        self._update_entries()

    def reveal_next_match(self) -> None:
        """Reveal the listed node after the selected one. Exact matches come first in the cycle."""
        network = self._session.document.network
        nodes = [network.nodes_by_id[entry.node_id] for entry in self._entries]
        if not nodes:
            if self._filter_text:
                self._session.messages.show_notice("No node has that in its name.")
            return

        nodes.sort(key=lambda node: not self._is_exact_match(node))
        selected_node = self._session.selection.single_node
        index = 0
        if selected_node in nodes:
            index = (nodes.index(selected_node) + 1) % len(nodes)
        self._canvas.reveal_node(nodes[index])

    def _is_exact_match(self, node: Node) -> bool:
        return self._filter_text in (node.name.casefold(), node.title.casefold())

    def _on_project_changed(self) -> None:
        if self._session.document.network is not self._listed_network:
            self._update_entries()

    def _update_entries(self) -> None:
        network = self._session.document.network
        self._listed_network = network
        entries = [
            _OutlineEntry(node.id, node.label)
            for node in network.nodes
            if self._filter_text in f"{node.name}\n{node.title}".casefold()
        ]
        entries.sort(key=lambda entry: get_natural_sort_key(entry.label))

        if self._filter_text:
            self._summary_label.setText(f"{len(entries):,} of {len(network):,} match")
        else:
            self._summary_label.setText(network.summary)

        if entries != self._entries:
            self._entries = entries
            with QSignalBlocker(self.node_list):
                self.node_list.clear()
                self.node_list.addItems([" ".join(entry.label.split()) for entry in entries])
            self._show_selection()

    def _select_nodes(self) -> None:
        """Copy the list's selection to the session."""
        node_ids = [
            self._entries[index.row()].node_id for index in self.node_list.selectedIndexes()
        ]
        if len(node_ids) == 1:
            self._canvas.reveal_node(self._session.document.network.nodes_by_id[node_ids[0]])
        else:
            self._session.selection.set_keys(node_ids)

    def _show_selection(self) -> None:
        """Copy the session's selection to the list."""
        selected_ids = set(self._session.selection.node_ids)
        rows = [row for row, entry in enumerate(self._entries) if entry.node_id in selected_ids]
        select_rows(self.node_list, rows)
        if len(rows) == 1:
            with QSignalBlocker(self.node_list):
                self.node_list.setCurrentRow(rows[0], QItemSelectionModel.SelectionFlag.NoUpdate)
