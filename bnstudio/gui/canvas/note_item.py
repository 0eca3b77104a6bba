"""The graphics item of a text note."""

from typing import override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from bnstudio.core.diagram.diagram import TextNote
from bnstudio.gui.canvas import fonts, pens
from bnstudio.gui.canvas.base_scene import get_item_scene

_Z_VALUE = -2  # Below nodes and arcs.
_PADDING = 10
_CORNER_RADIUS = 4
_BORDER_MARGIN = 2
_FONT_SIZE = 12
_TEXT_FLAGS = Qt.TextFlag.TextWordWrap
_UNLIMITED_HEIGHT = 1e6


class NoteItem(QGraphicsItem):
    """A text note, as high as its wrapped text. The item's position is its top left corner.

    `key` is the note's index in `Diagram.notes`, which is also its selection key.
    """

    def __init__(self, key: int, note: TextNote) -> None:
        super().__init__()
        self.key = key
        self.selection_keys = [key]
        self.setZValue(_Z_VALUE)
        self.set_note(note)

    @property
    def scene_rect(self) -> QRectF:
        """The note's rectangle, in scene coordinates."""
        return self._card_rect.translated(self.pos())

    def set_note(self, note: TextNote) -> None:
        """Display `note`, and update the item's size and position."""
        self.prepareGeometryChange()
        self.note = note
        available_rect = QRectF(0, 0, note.width - 2 * _PADDING, _UNLIMITED_HEIGHT)
        metrics = fonts.get_font_metrics(_FONT_SIZE)
        text_height = metrics.boundingRect(available_rect, _TEXT_FLAGS, note.text).height()
        self._card_rect = QRectF(0, 0, note.width, text_height + 2 * _PADDING)
        self.setPos(note.x, note.y)

    @override
    def boundingRect(self) -> QRectF:
        return self._card_rect.adjusted(
            -_BORDER_MARGIN, -_BORDER_MARGIN, _BORDER_MARGIN, _BORDER_MARGIN
        )

    @override
    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        scene = get_item_scene(self)
        colours = scene.colours
        if self.key in scene.overlay.selected_keys:
            painter.setPen(pens.get_pen(colours, "accent", 2))
        else:
            painter.setPen(pens.get_pen(colours, "border"))
        painter.setBrush(colours.note)
        painter.drawRoundedRect(self._card_rect, _CORNER_RADIUS, _CORNER_RADIUS)

        text_rect = self._card_rect.adjusted(_PADDING, _PADDING, -_PADDING, 0)
        painter.setPen(colours.text)
        painter.setFont(fonts.get_font(_FONT_SIZE))
        painter.drawText(text_rect, _TEXT_FLAGS, self.note.text)
