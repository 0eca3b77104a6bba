"""A view of a diagram scene that zooms and pans."""

from typing import override

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QInputDevice,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsView

from bnstudio.gui.canvas.scene import DiagramScene
from bnstudio.gui.widgets import theme

_MIN_ZOOM = 0.005
_MAX_ZOOM = 4.0
_WHEEL_ZOOM_BASE = 1.0015  # The zoom factor for an eighth of a degree of wheel rotation.
_ACTUAL_SIZE_THRESHOLD = 0.97
_FIT_MARGIN_PIXELS = 24
_MIN_SCENE_MARGIN = 300_000


class ZoomableView(QGraphicsView):
    """A view without scroll bars that owns a `DiagramScene`."""

    visible_rect_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.diagram_scene = DiagramScene(theme.get_colours(), self)
        self.setScene(self.diagram_scene)
        self._zoom_anchor = QPointF()

        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.BoundingRectViewportUpdate)

        self.diagram_scene.layout_changed.connect(self._extend_scene_rect)
        # Qt can drop a `QGraphicsScene.update` if a widget over the view repaints first.
        self.diagram_scene.overlay_changed.connect(self.viewport().update)
        self._extend_scene_rect()
        self.setBackgroundBrush(theme.get_colours().canvas)

    @property
    def zoom(self) -> float:
        """The number of pixels per scene unit, which is 1 at the actual size."""
        return self.transform().m11()

    @property
    def visible_rect(self) -> QRectF:
        """The part of the scene that the viewport shows, in scene coordinates."""
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def scale_zoom(self, factor: float, position: QPoint | None = None) -> None:
        """Multiply the zoom by `factor`, about a `position` in the viewport or about its centre."""
        if position is None:
            position = self.viewport().rect().center()
        # Scrolling is in whole pixels, so a new anchor at every step would drift.
        if (self.mapFromScene(self._zoom_anchor) - position).manhattanLength() > 1:
            self._zoom_anchor = self.mapToScene(position)

        zoom = min(max(self.zoom * factor, _MIN_ZOOM), _MAX_ZOOM)
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.pan_view(position - self.mapFromScene(self._zoom_anchor))
        self.visible_rect_changed.emit()

    def pan_view(self, offset: QPoint) -> None:
        """Scroll so that the diagram moves by `offset` pixels."""
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - offset.x())
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() - offset.y())

    def compute_fit_zoom(self) -> float:
        """Return the zoom, at most 1, at which the whole diagram is visible."""
        bounds = self.diagram_scene.content_rect
        size = self.viewport().size()
        x_zoom = (size.width() - 2 * _FIT_MARGIN_PIXELS) / max(bounds.width(), 1)
        y_zoom = (size.height() - 2 * _FIT_MARGIN_PIXELS) / max(bounds.height(), 1)
        zoom = min(x_zoom, y_zoom)
        # The actual size is sharper, which justifies a slightly narrower margin.
        return 1.0 if zoom > _ACTUAL_SIZE_THRESHOLD else zoom

    def set_centre_and_zoom(self, point: QPointF, zoom: float) -> None:
        """Set the zoom, and centre the view on `point` of the scene."""
        self.scale_zoom(zoom / self.zoom)
        self.centerOn(point)

    def zoom_to_fit(self) -> None:
        """Show the whole diagram."""
        self.set_centre_and_zoom(self.diagram_scene.content_rect.center(), self.compute_fit_zoom())

    def apply_theme(self) -> None:
        """Repaint in the colours of the current theme."""
        colours = theme.get_colours()
        self.setBackgroundBrush(colours.canvas)
        self.diagram_scene.set_colours(colours)

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        # A mouse wheel zooms. A touchpad pans, as in other applications, unless Ctrl is held.
        is_touchpad = event.device().type() == QInputDevice.DeviceType.TouchPad
        if is_touchpad and Qt.KeyboardModifier.ControlModifier not in event.modifiers():
            offset = event.angleDelta() / 2 if event.pixelDelta().isNull() else event.pixelDelta()
            self.pan_view(offset)
        else:
            self.scale_zoom(_WHEEL_ZOOM_BASE ** event.angleDelta().y(), event.position().toPoint())

    @override
    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QNativeGestureEvent):
            return super().viewportEvent(event)
        if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.scale_zoom(1 + event.value(), event.position().toPoint())
        return True

    @override
    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.visible_rect_changed.emit()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.visible_rect_changed.emit()

    def _extend_scene_rect(self) -> None:
        """Keep the scene much larger than its contents, so that panning never reaches an edge."""
        scene = self.diagram_scene
        if scene.sceneRect().contains(_add_margin(scene.content_rect, _MIN_SCENE_MARGIN)):
            return
        centre = self.visible_rect.center()
        # The margin is doubled so that small changes do not resize the scene again.
        scene.setSceneRect(_add_margin(scene.content_rect, 2 * _MIN_SCENE_MARGIN))
        self.centerOn(centre)


def _add_margin(rect: QRectF, margin: float) -> QRectF:
    return rect.adjusted(-margin, -margin, margin, margin)
