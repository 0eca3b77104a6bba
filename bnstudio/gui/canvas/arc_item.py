"""The graphics item of an arc, and the geometry of its path."""

from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath, QPolygonF
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsSimpleTextItem

from bnstudio.core.diagram.diagram import ArcAnnotation
from bnstudio.gui.canvas import fonts, pens
from bnstudio.gui.widgets.theme import ThemeColours

_Z_VALUE = -1  # Below nodes, and above text notes.
_HEAD_LENGTH = 10.0
_HEAD_HALF_WIDTH = 4.0
_NODE_GAP = 2  # Between an end of the arc and the node's rectangle.
_NOTE_MARKER_RADIUS = 3.5
_LABEL_FONT_SIZE = 12
_LABEL_DISTANCE = 14
_CURVE_SEGMENT_COUNT = 24
_MAX_CURVATURE_LAG = 8  # The curve of a longer lag bends no further.
_MIN_LENGTH = 1e-6  # Prevents division by zero where two points coincide.


class ArcStyle(StrEnum):
    """The visual state of an arc, which selects its pen."""

    DEFAULT = "default"
    INCIDENT = "incident"  # It starts or ends at the only selected node.
    HIGHLIGHTED = "highlighted"  # An analysis highlights it.
    CUT = "cut"  # An intervention on its child removes it.
    SELECTED = "selected"
    ERROR = "error"  # It is refused, or is part of a refused cycle.


class _PenSettings(NamedTuple):
    colour_name: str
    width: float
    is_dashed: bool = False


_PEN_SETTINGS = {
    ArcStyle.DEFAULT: _PenSettings("arc", 1.0),
    ArcStyle.INCIDENT: _PenSettings("accent", 1.4),
    ArcStyle.HIGHLIGHTED: _PenSettings("accent", 3.4),
    ArcStyle.CUT: _PenSettings("stale", 1.0, is_dashed=True),
    ArcStyle.SELECTED: _PenSettings("accent", 2.2),
    ArcStyle.ERROR: _PenSettings("danger", 2.2, is_dashed=True),
}


class ArcItem(QGraphicsPathItem):
    """An arrow between two nodes. It is a path item, so Qt paints it without calling Python.

    Attributes
    ----------
    midpoint
        The middle of the arc, in scene coordinates.
    style_name
        The style that was last passed to `set_style`.
    annotation
        The result of structure learning. Its confidence scales the line width, and an undirected
        arc has a hollow head.
    strength
        The arc strength in [0, 1], if it is displayed. It replaces the line width.
    """

    def __init__(self) -> None:
        super().__init__()
        self.midpoint = QPointF()
        self.style_name = ArcStyle.DEFAULT
        self.annotation = ArcAnnotation()
        self.strength: float | None = None
        self._points: list[QPointF] = []
        self._label: QGraphicsSimpleTextItem | None = None
        self.setZValue(_Z_VALUE)

    def update_path(
        self,
        parent_rect: QRectF,
        child_rect: QRectF,
        *,
        has_note: bool = False,
        arc_count: int = 1,
        lag: int = 0,
    ) -> None:
        """Route the arc from the border of `parent_rect` to that of `child_rect`.

        `child_rect` may have zero size. A bundle of arcs is labelled with `arc_count`. A temporal
        arc is curved, and labelled with `lag`.
        """
        points = _compute_route(parent_rect, child_rect, lag)
        self._points = points
        self.midpoint = (points[(len(points) - 1) // 2] + points[len(points) // 2]) / 2

        # The shaft stops at the base of the arrowhead.
        *shaft, tip = points
        while len(shaft) > 1 and QLineF(shaft[-1], tip).length() < _HEAD_LENGTH:
            shaft.pop()
        direction = (tip - shaft[-1]) / max(QLineF(shaft[-1], tip).length(), _MIN_LENGTH)
        normal = QPointF(-direction.y(), direction.x())
        head_base = tip - direction * _HEAD_LENGTH
        corner_offset = normal * _HEAD_HALF_WIDTH

        polyline = [*shaft, head_base]
        if lag:
            # A retraced curve encloses no area for the arrowhead's brush to fill.
            polyline.extend(reversed(shaft))
        path = QPainterPath()
        path.addPolygon(QPolygonF(polyline))
        path.addPolygon(QPolygonF([tip, head_base + corner_offset, head_base - corner_offset, tip]))
        if has_note:
            path.addEllipse(self.midpoint, _NOTE_MARKER_RADIUS, _NOTE_MARKER_RADIUS)
        self.setPath(path)

        if lag:
            outward = QLineF((shaft[0] + tip) / 2, self.midpoint).unitVector()
            self._update_label(arc_count, lag, direction=outward.p2() - outward.p1())
        elif arc_count > 1 or self._label is not None:
            self._update_label(arc_count, lag, direction=normal)

    def set_style(self, style_name: ArcStyle, colours: ThemeColours) -> None:
        """Set the pen and the brush from `style_name`, `strength` and `annotation`."""
        self.style_name = style_name
        colour_name, width, is_dashed = _PEN_SETTINGS[style_name]
        # Widths are rounded so that few distinct pens are cached.
        if self.strength is not None:
            width = round(0.6 + 6 * self.strength, 1)
            is_dashed = is_dashed or self.strength == 0
        elif self.annotation.confidence is not None:
            width *= round(0.4 + 2.4 * self.annotation.confidence, 1)

        self.setPen(pens.get_pen(colours, colour_name, width, dashed=is_dashed))
        self.setBrush(colours["surface" if self.annotation.undirected else colour_name])
        if self._label is not None:
            self._label.setBrush(colours[colour_name])

    def compute_distance(self, point: QPointF) -> float:
        """Return the shortest distance from `point` to the arc, in scene coordinates."""
        return min(
            _compute_segment_distance(point, QLineF(start, end))
            for start, end in pairwise(self._points)
        )

    def _update_label(self, arc_count: int, lag: int, direction: QPointF) -> None:
        """Set the label's text, and offset it from the midpoint along the unit `direction`."""
        parts = []
        if lag:
            parts.append(f"t−{lag}")
        if arc_count > 1:
            parts.append(f"×{arc_count}")

        if self._label is None:
            self._label = QGraphicsSimpleTextItem(self)
        self._label.setFont(fonts.get_font(_LABEL_FONT_SIZE, bold=not lag))
        self._label.setText(" ".join(parts))
        self._label.setBrush(self.pen().color())
        centre = self.midpoint + direction * _LABEL_DISTANCE
        self._label.setPos(centre - self._label.boundingRect().center())


def _compute_segment_distance(point: QPointF, segment: QLineF) -> float:
    segment_vector = segment.p2() - segment.p1()
    squared_length = max(QPointF.dotProduct(segment_vector, segment_vector), 1e-9)
    fraction = QPointF.dotProduct(point - segment.p1(), segment_vector) / squared_length
    nearest_point = segment.pointAt(min(max(fraction, 0), 1))
    return QLineF(point, nearest_point).length()


def _compute_route(parent_rect: QRectF, child_rect: QRectF, lag: int) -> list[QPointF]:
    """Return the vertices of the arc's polyline, from parent to child.

    A longer lag bends further, so that arcs between the same two nodes do not overlap.
    """
    if not lag:
        return [
            _compute_border_point(parent_rect, child_rect.center()),
            _compute_border_point(child_rect, parent_rect.center()),
        ]

    if parent_rect == child_rect:
        curve = _build_self_loop(parent_rect, lag)
    else:
        curve = _build_curve(parent_rect, child_rect, lag)
    return [curve.pointAtPercent(i / _CURVE_SEGMENT_COUNT) for i in range(_CURVE_SEGMENT_COUNT + 1)]


def _build_self_loop(rect: QRectF, lag: int) -> QPainterPath:
    """Return a cubic Bézier curve above the right half of `rect`."""
    half_width = min(8 + 9 * lag, rect.width() / 4 - 4)
    control_x = half_width + 14
    control_y = -(10 + 30 * min(lag, _MAX_CURVATURE_LAG))
    origin = QPointF(rect.right() - rect.width() / 4, rect.top() - _NODE_GAP)
    curve = QPainterPath(origin - QPointF(half_width, 0))
    curve.cubicTo(
        origin + QPointF(-control_x, control_y),
        origin + QPointF(control_x, control_y),
        origin + QPointF(half_width, 0),
    )
    return curve


def _build_curve(parent_rect: QRectF, child_rect: QRectF, lag: int) -> QPainterPath:
    """Return a quadratic Bézier curve whose control point is on the chord's bisector."""
    chord = QLineF(parent_rect.center(), child_rect.center())
    normal = QPointF(chord.dy(), -chord.dx())
    control_distance = 22 + 34 * min(lag, _MAX_CURVATURE_LAG)
    control_point = chord.center() + normal * control_distance / max(chord.length(), _MIN_LENGTH)
    curve = QPainterPath(_compute_border_point(parent_rect, control_point))
    curve.quadTo(control_point, _compute_border_point(child_rect, control_point))
    return curve


def _compute_border_point(rect: QRectF, target: QPointF) -> QPointF:
    """Return where the ray from the centre of `rect` to `target` leaves `rect` and its gap.

    If `target` is inside that area, it is returned itself.
    """
    centre = rect.center()
    x = centre.x()
    y = centre.y()
    dx = target.x() - x
    dy = target.y() - y
    half_width = rect.width() / 2 + _NODE_GAP
    half_height = rect.height() / 2 + _NODE_GAP
    fraction = 1 / max(abs(dx) / half_width, abs(dy) / half_height, 1.0)
    return QPointF(x + dx * fraction, y + dy * fraction)
