"""Badges, tags and handles on a node. They are vector shapes, so exports need no icon font."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from bnstudio.core.model.evidence import Do, Finding, Likelihood, Observed, RuledOut, Soft
from bnstudio.gui.canvas import fonts, pens
from bnstudio.gui.widgets.theme import ThemeColours

# Coordinates are relative to the centre of the badge.
_FINDING_RECT = QRectF(-8, -8, 16, 16)
_TICK_LINES = (QLineF(-3.8, 0.2, -1, 3), QLineF(-1, 3, 3.8, -2.8))
_MINUS_LINE = QLineF(-4, 0, 4, 0)
_LETTER_L_LINES = (QLineF(-2, -4, -2, 3.5), QLineF(-2, 3.5, 3, 3.5))
_DOWN_ARROW_LINES = (QLineF(0, -4.5, 0, 4), QLineF(-3.5, 1, 0, 4.5), QLineF(3.5, 1, 0, 4.5))
_BULLSEYE_RADII = (4.4, 0.6)
_TRIANGLE_VERTICES = (QPointF(0, -8.5), QPointF(9, 7.5), QPointF(-9, 7.5))
_EXCLAMATION_MARK_RECTS = (QRectF(-1, -3, 2, 5.5), QRectF(-1, 4, 2, 2))
_QUESTION_MARK_RECT = QRectF(-7, -7, 14, 14)
_UNIT_DIAMOND_VERTICES = (QPointF(0, -1), QPointF(1, 0), QPointF(0, 1), QPointF(-1, 0))

_UNREVIEWED_RADIUS = 6.5
_STAR_OUTER_RADIUS = 5.6
_STAR_INNER_RADIUS = 2.4
_TAG_CORNER_RADIUS = 5
_HANDLE_RADIUS = 4


def paint_finding_badge(
    painter: QPainter, centre: QPointF, finding: Finding, background: QColor, foreground: QColor
) -> None:
    """Paint the symbol for the type of `finding`, on a square for `Do` and otherwise on a disc."""
    painter.save()
    painter.translate(centre)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(background)
    corner_radius = 2 if isinstance(finding, Do) else 8
    painter.drawRoundedRect(_FINDING_RECT, corner_radius, corner_radius)

    painter.setPen(QPen(foreground, 1.8, c=Qt.PenCapStyle.RoundCap))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    match finding:
        case Observed():
            painter.drawLines(_TICK_LINES)
        case RuledOut():
            painter.drawLine(_MINUS_LINE)
        case Likelihood():
            painter.drawLines(_LETTER_L_LINES)
        case Soft():
            for radius in _BULLSEYE_RADII:
                painter.drawEllipse(QPointF(), radius, radius)
        case Do():
            painter.drawLines(_DOWN_ARROW_LINES)
    painter.restore()


def paint_alert_badge(painter: QPainter, centre: QPointF, colours: ThemeColours) -> None:
    """Paint an exclamation mark in a triangle."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colours.danger)
    painter.drawPolygon([centre + vertex for vertex in _TRIANGLE_VERTICES])
    for rect in _EXCLAMATION_MARK_RECTS:
        painter.fillRect(rect.translated(centre), colours.surface)


def paint_unreviewed_badge(painter: QPainter, centre: QPointF, colours: ThemeColours) -> None:
    """Paint a question mark in a circle."""
    painter.setPen(pens.get_pen(colours, "evidence"))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(centre, _UNREVIEWED_RADIUS, _UNREVIEWED_RADIUS)
    painter.setFont(fonts.get_font(10, bold=True))
    painter.drawText(_QUESTION_MARK_RECT.translated(centre), Qt.AlignmentFlag.AlignCenter, "?")


def paint_star(painter: QPainter, centre: QPointF, colour: QColor) -> None:
    """Paint a five-pointed star, which marks the best option of a decision."""
    vertices = []
    for i, radius in enumerate((_STAR_OUTER_RADIUS, _STAR_INNER_RADIUS) * 5):
        angle_degrees = 90 + 36 * i
        vertices.append(centre + QLineF.fromPolar(radius, angle_degrees).p2())
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawPolygon(vertices)


def paint_diamond(painter: QPainter, centre: QPointF, radius: float, colour: QColor) -> None:
    """Paint a diamond, which marks a state of the displayed explanation."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawPolygon([centre + vertex * radius for vertex in _UNIT_DIAMOND_VERTICES])


def paint_tag(
    painter: QPainter,
    card_rect: QRectF,
    text: str,
    colour_name: str,
    colours: ThemeColours,
    zoom: float = 1,
) -> None:
    """Paint an analysis's label on the top edge of `card_rect`."""
    font_size = _get_tag_font_size(zoom)
    elided_text = fonts.elide_text(text, card_rect.width() - 14, font_size, bold=True)
    text_width = fonts.measure_text_width(elided_text, font_size, bold=True)
    rect = QRectF(card_rect.x() + 2, card_rect.y() - font_size - 2, text_width + 12, font_size + 5)

    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colours[colour_name])
    painter.drawRoundedRect(rect, _TAG_CORNER_RADIUS, _TAG_CORNER_RADIUS)
    painter.setPen(colours.surface)
    painter.setFont(fonts.get_font(font_size, bold=True))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, elided_text)


def paint_arc_handles(
    painter: QPainter, card_rect: QRectF, colours: ThemeColours, *, is_active: bool
) -> None:
    """Paint a handle on each edge of a hovered node, from which an arc can be dragged.

    `card_rect` must be centred on the origin. The handles are filled if `is_active`.
    """
    painter.setPen(pens.get_pen(colours, "accent", 1.5))
    painter.setBrush(colours.accent if is_active else colours.surface)
    for centre in (
        QPointF(0, card_rect.top()),
        QPointF(0, card_rect.bottom()),
        QPointF(card_rect.left(), 0),
        QPointF(card_rect.right(), 0),
    ):
        painter.drawEllipse(centre, _HANDLE_RADIUS, _HANDLE_RADIUS)


def _get_tag_font_size(zoom: float) -> int:
    """Return a font size that increases as `zoom` decreases, so that a tag stays readable."""
    if zoom > 0.8:
        return 11
    if zoom > 0.55:
        return 14
    return 18
