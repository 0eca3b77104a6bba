"""The minimap: an overview of the whole diagram, in the canvas's lower right corner."""

from typing import override

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from bnstudio.gui.canvas import pens
from bnstudio.gui.canvas.viewport import ZoomableView
from bnstudio.gui.state import preferences

_PREFERENCE_KEY = "minimap"
_MARGIN = 10
_MAP_SIZE = QSize(176, 112)
_CONTENT_FRACTION = 0.92  # The diagram's extent, relative to the minimap's.


class MinimapView(QWidget):
    """An overview that is shown while part of the diagram is outside `view`.

    A click or drag on it centres `view` on that point.
    """

    def __init__(self, view: ZoomableView) -> None:
        super().__init__(view)
        self._view = view
        self._scene = view.diagram_scene
        self._cached_pixmap: QPixmap | None = None
        self.is_auto_show_enabled = preferences.get_value(_PREFERENCE_KEY, True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Minimap")
        self.resize(_MAP_SIZE)
        self.hide()
        view.visible_rect_changed.connect(self._update_geometry)
        self._scene.layout_changed.connect(self._invalidate_pixmap)

    def set_auto_show_enabled(self, is_enabled: bool) -> None:
        """Enable or disable the minimap, and save that preference."""
        self.is_auto_show_enabled = is_enabled
        preferences.set_value(_PREFERENCE_KEY, is_enabled)
        self._update_geometry()

    def apply_theme(self) -> None:
        """Repaint in the scene's current colours."""
        self._invalidate_pixmap()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        if self._cached_pixmap is None:
            self._cached_pixmap = self._render_pixmap()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._cached_pixmap)
            painter.setPen(pens.get_pen(self._scene.colours, "accent", 2))
            painter.drawRect(self._compute_transform().mapRect(self._view.visible_rect))
            painter.setPen(self._scene.colours.card_border)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._centre_view(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._centre_view(event)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._centre_view(event)

    def _centre_view(self, event: QMouseEvent) -> None:
        inverse_transform, _ = self._compute_transform().inverted()
        self._view.centerOn(inverse_transform.map(event.position()))

    def _invalidate_pixmap(self) -> None:
        self._cached_pixmap = None
        self._update_geometry()

    def _update_geometry(self) -> None:
        """Move the minimap to the view's corner, show or hide it, and repaint it."""
        view = self._view
        self.move(view.width() - self.width() - _MARGIN, view.height() - self.height() - _MARGIN)

        has_nodes = bool(self._scene.node_items)
        is_clipped = has_nodes and not view.visible_rect.contains(self._scene.content_rect)
        # Hiding the minimap under the pointer would end a drag.
        self.setVisible(self.is_auto_show_enabled and (is_clipped or self.underMouse()))
        self.update()

    def _compute_transform(self) -> QTransform:
        """Return the transform from scene coordinates to the minimap's."""
        bounds = self._scene.content_rect
        x_scale = self.width() / max(bounds.width(), 1)
        y_scale = self.height() / max(bounds.height(), 1)
        scale = _CONTENT_FRACTION * min(x_scale, y_scale)
        transform = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        transform.scale(scale, scale)
        transform.translate(-bounds.center().x(), -bounds.center().y())
        return transform

    def _render_pixmap(self) -> QPixmap:
        """Return an image with a filled rectangle for each node or collapsed submodel."""
        colours = self._scene.colours
        pixmap = QPixmap(self.size() * self.devicePixelRatio())
        pixmap.setDevicePixelRatio(self.devicePixelRatio())
        pixmap.fill(colours.surface)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(self._compute_transform())
            for node_id in self._scene.node_items:
                painter.fillRect(self._scene.get_visible_item(node_id).scene_rect, colours.arc)
        return pixmap
