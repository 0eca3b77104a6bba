"""The palette of nodes and notes that can be added to the canvas."""

from collections.abc import Sequence
from typing import override

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem

from bnstudio.gui.canvas.palette_items import PALETTE_ITEMS, PALETTE_MIME_TYPE
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import theme

_TOOL_NAME_ROLE = Qt.ItemDataRole.UserRole


class PalettePanel(QListWidget):
    """A list of items that are added by dragging one to the canvas, or by clicking both in turn."""

    def __init__(self, canvas: CanvasView) -> None:
        super().__init__()
        self.setAccessibleName("Palette")
        self.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        for tool_name, palette_item in PALETTE_ITEMS.items():
            item = QListWidgetItem(palette_item.label, self)
            item.setData(_TOOL_NAME_ROLE, tool_name)
            item.setToolTip("Drag to the canvas, or click here and then there")
        self.apply_theme()

        def clear_stale_selection() -> None:
            if canvas.active_tool not in PALETTE_ITEMS:
                self.clearSelection()

        self.itemClicked.connect(lambda item: canvas.set_tool(item.data(_TOOL_NAME_ROLE)))
        self.itemActivated.connect(
            lambda item: canvas.set_tool(item.data(_TOOL_NAME_ROLE), is_sticky=True)
        )
        self.itemActivated.connect(lambda: canvas.setFocus())
        canvas.tool_changed.connect(clear_stale_selection)

    def apply_theme(self) -> None:
        """Redraw the icons in the current theme's colours, and fit the height to the rows."""
        for row, palette_item in enumerate(PALETTE_ITEMS.values()):
            self.item(row).setIcon(theme.create_icon(palette_item.icon_name))
        self.ensurePolished()
        self.setFixedHeight(self.sizeHintForRow(0) * self.count() + 6)

    @override
    def startDrag(self, actions: Qt.DropAction) -> None:
        super().startDrag(actions)
        self.clearSelection()

    @override
    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        mime_data = QMimeData()
        mime_data.setData(PALETTE_MIME_TYPE, items[0].data(_TOOL_NAME_ROLE).encode())
        return mime_data
