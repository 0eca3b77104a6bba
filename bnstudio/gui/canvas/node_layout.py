"""The positions of the parts of a node's card, relative to its centre."""

from functools import cached_property
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from bnstudio.core.diagram.node_geometry import (
    BADGE_WIDTH,
    NODE_PADDING,
    ROW_HEIGHT,
    TITLE_LINE_HEIGHT,
    VALUE_WIDTH,
    NodeGeometry,
)
from bnstudio.core.model.node import Node
from bnstudio.gui.canvas import fonts

NODE_FONT_SIZE = 12
CORNER_RADIUS = 7.0
BAR_HEIGHT = 10.0

_DEFAULT_COLOURS = {"decision": "blue", "utility": "purple"}
_CHAMFER_SIZE = 12
_HEADER_PADDING = 12  # Above and below the title, in total.
_TITLE_BASELINE = 18.5
_BODY_PADDING = 5  # Above the first row, and below the chart.
_CHART_GAP = 4
_ROW_INSET = 3
_ROW_BASELINE = 14.3
_VALUE_GAP = 6


class StateRowLayout(NamedTuple):
    """The row of one state: its label, its probability as text, and a bar.

    Attributes
    ----------
    rect
        The area that responds to the pointer.
    label
        The state's name, elided to fit.
    label_position
        The start of the label's baseline.
    value_right_x
        The x coordinate at which the right-aligned probability ends.
    track
        The rectangle of a bar of probability 1.
    """

    rect: QRectF
    label: str
    label_position: QPointF
    value_right_x: float
    track: QRectF


class NodeLayout:
    """The rectangles, paths and text of a node's card, in item coordinates.

    The parts that need font metrics are computed on first use, so a node that is only painted at
    a low zoom does not need them. `colour` names the header's colour, or is "" for the default.
    """

    def __init__(self, node: Node, geometry: NodeGeometry, colour: str) -> None:
        self.node = node
        self.geometry = geometry
        self.colour = colour or _DEFAULT_COLOURS.get(node.kind, "")
        self.card_rect = QRectF(
            -geometry.width / 2, -geometry.height / 2, geometry.width, geometry.height
        )

    def build_outline_path(self, margin: float) -> QPainterPath:
        """Return the outline of the card, expanded by `margin` on each side.

        Corners are rounded for a chance node, square for a decision and chamfered for a utility.
        """
        path = QPainterPath()
        rect = self.card_rect.adjusted(-margin, -margin, margin, margin)
        if self.node.kind == "chance":
            path.addRoundedRect(rect, CORNER_RADIUS + margin, CORNER_RADIUS + margin)
        elif self.node.kind == "utility":
            path.addPolygon(_compute_chamfered_polygon(rect, _CHAMFER_SIZE + 0.6 * margin))
        else:
            path.addRect(rect)
        return path

    @property
    def footer_rect(self) -> QRectF:
        """The area that shows the mean and accepts a numeric finding.

        It is empty unless the node is continuous, or has a scale and shows its state rows.
        """
        has_numeric_rows = self.node.scale and self.geometry.row_count
        if not (has_numeric_rows or self.node.is_continuous):
            return QRectF()
        return QRectF(
            self.card_rect.x() + _ROW_INSET,
            self.card_rect.bottom() - ROW_HEIGHT - _ROW_INSET,
            self.card_rect.width() - 2 * _ROW_INSET,
            ROW_HEIGHT,
        )

    @property
    def chart_rect(self) -> QRectF:
        """The area of the chart above the footer. It is empty if the node has no chart."""
        if not self.geometry.chart_height:
            return QRectF()
        bottom = self.card_rect.bottom() - _BODY_PADDING - self.footer_rect.height()
        height = self.geometry.chart_height - _CHART_GAP
        return QRectF(
            self.card_rect.x() + NODE_PADDING,
            bottom - height,
            self.card_rect.width() - 2 * NODE_PADDING,
            height,
        )

    @cached_property
    def header_path(self) -> QPainterPath:
        """The part of the card's outline that is behind the title."""
        header = QPainterPath()
        header.addRect(
            self.card_rect.x(), self.card_rect.y(), self.geometry.width, self.geometry.header_height
        )
        return self.build_outline_path(0).intersected(header)

    @cached_property
    def title_lines(self) -> list[tuple[QPointF, str]]:
        """The start of the baseline and the text of each line of the wrapped title."""
        max_width = self.geometry.width - 2 * NODE_PADDING - BADGE_WIDTH
        max_lines = round((self.geometry.header_height - _HEADER_PADDING) / TITLE_LINE_HEIGHT)
        lines = fonts.wrap_text(self.node.label, max_width, max_lines, NODE_FONT_SIZE)

        unused_height = (max_lines - len(lines)) * TITLE_LINE_HEIGHT
        first_baseline = self.card_rect.y() + _TITLE_BASELINE + unused_height / 2
        left = self.card_rect.x() + NODE_PADDING
        return [
            (QPointF(left, first_baseline + i * TITLE_LINE_HEIGHT), line)
            for i, line in enumerate(lines)
        ]

    @cached_property
    def state_rows(self) -> list[StateRowLayout]:
        """A row for each state, in column-major order. A compact node has none."""
        if not self.geometry.row_count:
            return []
        return [self._build_state_row(index, state) for index, state in enumerate(self.node.states)]

    def _build_state_row(self, state_index: int, state: str) -> StateRowLayout:
        geometry = self.geometry
        column, row = divmod(state_index, geometry.row_count)
        width = geometry.width / geometry.column_count
        left = self.card_rect.x() + column * width
        top = self.card_rect.y() + geometry.header_height + _BODY_PADDING + row * ROW_HEIGHT
        bar_left = left + NODE_PADDING + geometry.label_width + VALUE_WIDTH
        bar_right = left + width - NODE_PADDING
        bar_top = top + (ROW_HEIGHT - BAR_HEIGHT) / 2
        return StateRowLayout(
            rect=QRectF(left + _ROW_INSET, top, width - 2 * _ROW_INSET, ROW_HEIGHT),
            label=fonts.elide_text(state, geometry.label_width, NODE_FONT_SIZE),
            label_position=QPointF(left + NODE_PADDING, top + _ROW_BASELINE),
            value_right_x=bar_left - _VALUE_GAP,
            track=QRectF(bar_left, bar_top, bar_right - bar_left, BAR_HEIGHT),
        )


def _compute_chamfered_polygon(rect: QRectF, chamfer_size: float) -> list[QPointF]:
    """Return the closed octagon inscribed in `rect`, which must be centred on the origin."""
    x = rect.right()
    y = rect.bottom()
    right_vertices = [
        QPointF(x - chamfer_size, -y),
        QPointF(x, chamfer_size - y),
        QPointF(x, y - chamfer_size),
        QPointF(x - chamfer_size, y),
    ]
    left_vertices = [-vertex for vertex in right_vertices]
    return [*right_vertices, *left_vertices, right_vertices[0]]
