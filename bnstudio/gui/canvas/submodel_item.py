"""The graphics item of a submodel."""

from typing import override

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from bnstudio.core.diagram.boxes import SUBMODEL_TITLE_HEIGHT, BoundingBox
from bnstudio.core.utils.formatting import format_count
from bnstudio.gui.canvas import badges, fonts, pens
from bnstudio.gui.canvas.base_scene import get_item_scene
from bnstudio.gui.canvas.node_painter import MIN_READABLE_ZOOM
from bnstudio.gui.canvas.overlay import CanvasOverlay
from bnstudio.gui.widgets.theme import ThemeColours

_FONT_SIZE = 12
_LOW_ZOOM_FONT_SIZE = 22
_CORNER_RADIUS = 8
_STACK_OFFSET = 5  # A collapsed submodel is painted as two stacked cards.
_EXPANDED_ALPHA = 110
_TEXT_LEFT = 28
_TEXT_RIGHT_MARGIN = 8
_SUMMARY_BASELINE = 44

# Relative to the centre of the collapse button.
_RIGHT_TRIANGLE_VERTICES = (QPointF(-1, -3), QPointF(6, 2), QPointF(-1, 7))
_DOWN_TRIANGLE_VERTICES = (QPointF(-3, -1), QPointF(7, -1), QPointF(2, 6))


class SubmodelItem(QGraphicsItem):
    """A frame around a submodel's nodes or, if it is collapsed, a card that replaces them.

    The item stays at the scene's origin, so item and scene coordinates are equal.

    Attributes
    ----------
    selection_keys
        The ids of its nodes. A submodel is selected if all of them are.
    node_names
        The names of the same nodes.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.selection_keys: list[str] = []
        self.node_names: set[str] = set()
        self.is_collapsed = False
        self.scene_rect = QRectF()

    @property
    def drag_handle_rect(self) -> QRectF:
        """The area in which a mouse press selects or drags the submodel."""
        return self.scene_rect if self.is_collapsed else self.title_rect

    @property
    def title_rect(self) -> QRectF:
        """The title bar."""
        rect = self.scene_rect
        return QRectF(rect.x(), rect.y(), rect.width(), SUBMODEL_TITLE_HEIGHT)

    @property
    def collapse_button_rect(self) -> QRectF:
        """The square at the left of the title bar that collapses or expands the submodel."""
        rect = self.scene_rect
        return QRectF(rect.x(), rect.y(), SUBMODEL_TITLE_HEIGHT, SUBMODEL_TITLE_HEIGHT)

    def set_geometry(self, box: BoundingBox) -> None:
        """Set `scene_rect` from the centre and size in `box`."""
        self.prepareGeometryChange()
        left = box.x - box.width / 2
        top = box.y - box.height / 2
        self.scene_rect = QRectF(left, top, box.width, box.height)

    @override
    def boundingRect(self) -> QRectF:
        # The margins hold the border, a tag above, and the stacked card at the lower right.
        return self.scene_rect.adjusted(-3, -14, 8, 8)

    @override
    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        scene = get_item_scene(self)
        # An export passes no widget, and has full detail at any scale.
        zoom = painter.worldTransform().m11() if widget else 1.0
        self._paint_frame(painter, scene.overlay, scene.colours)
        self._paint_title_bar(painter, scene.colours, zoom)
        if self.is_collapsed:
            self._paint_summary(painter, scene.overlay, scene.colours)
            self._paint_first_tag(painter, scene.overlay, scene.colours)

    def _paint_frame(
        self, painter: QPainter, overlay: CanvasOverlay, colours: ThemeColours
    ) -> None:
        if not self.node_names.isdisjoint(overlay.conflicting_nodes):
            painter.setPen(pens.get_pen(colours, "danger", 2))
        elif overlay.selected_keys >= set(self.selection_keys):
            painter.setPen(pens.get_pen(colours, "accent", 2))
        else:
            painter.setPen(pens.get_pen(colours, "card_border"))
        fill = QColor(colours.surface)
        fill.setAlpha(255 if self.is_collapsed else _EXPANDED_ALPHA)
        painter.setBrush(fill)

        if self.is_collapsed:
            back_rect = self.scene_rect.translated(_STACK_OFFSET, _STACK_OFFSET)
            painter.drawRoundedRect(back_rect, _CORNER_RADIUS, _CORNER_RADIUS)
        painter.drawRoundedRect(self.scene_rect, _CORNER_RADIUS, _CORNER_RADIUS)

    def _paint_title_bar(self, painter: QPainter, colours: ThemeColours, zoom: float) -> None:
        button_centre = self.collapse_button_rect.center()
        vertices = _RIGHT_TRIANGLE_VERTICES if self.is_collapsed else _DOWN_TRIANGLE_VERTICES
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colours.muted)
        painter.drawPolygon([button_centre + vertex for vertex in vertices])

        font_size = _FONT_SIZE if zoom >= MIN_READABLE_ZOOM else _LOW_ZOOM_FONT_SIZE
        max_width = self.scene_rect.width() - (_TEXT_LEFT + _TEXT_RIGHT_MARGIN)
        title = fonts.elide_text(self.name, max_width, font_size, bold=True)
        baseline = 15 + 0.4 * font_size
        painter.setPen(colours.text)
        painter.setFont(fonts.get_font(font_size, bold=True))
        painter.drawText(self.scene_rect.topLeft() + QPointF(_TEXT_LEFT, baseline), title)

    def _paint_summary(
        self, painter: QPainter, overlay: CanvasOverlay, colours: ThemeColours
    ) -> None:
        """Paint the number of hidden nodes, and of findings on them."""
        text = format_count(len(self.node_names), "node")
        finding_count = len(self.node_names.intersection(overlay.evidence))
        if finding_count:
            text += f", {format_count(finding_count, 'finding')}"
        painter.setPen(colours.evidence if finding_count else colours.muted)
        painter.setFont(fonts.get_font(_FONT_SIZE))
        painter.drawText(self.scene_rect.topLeft() + QPointF(_TEXT_LEFT, _SUMMARY_BASELINE), text)

    def _paint_first_tag(
        self, painter: QPainter, overlay: CanvasOverlay, colours: ThemeColours
    ) -> None:
        """Paint the first tag that belongs to a hidden node, if any does."""
        for node_name, tag in overlay.highlights.node_tags.items():
            if node_name in self.node_names:
                badges.paint_tag(painter, self.scene_rect, *tag, colours)
                return
