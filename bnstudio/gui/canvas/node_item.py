"""The graphics item of a node."""

from typing import override

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from bnstudio.core.diagram.diagram import Placement
from bnstudio.core.diagram.node_geometry import ROW_HEIGHT, compute_node_geometry
from bnstudio.core.model.node import Node
from bnstudio.gui.canvas.base_scene import get_item_scene
from bnstudio.gui.canvas.node_layout import NodeLayout
from bnstudio.gui.canvas.node_painter import NodePainter

# The selection outline and the arc handles extend beyond the card, and a tag extends above it.
_OUTLINE_MARGIN = 9.0
_TAG_MARGIN = 21.0


class NodeItem(QGraphicsItem):
    """A node, displayed as a card. The item's position is the centre of the card.

    The points and rectangles of this class are in scene coordinates, and those of `node_layout`
    are in item coordinates.
    """

    node: Node
    placement: Placement
    node_layout: NodeLayout
    _is_temporal: bool

    def __init__(self, node: Node, placement: Placement, is_temporal: bool) -> None:
        super().__init__()
        self._hovered_part: int | None = None
        self._rebuild_layout(node, placement, is_temporal)

    @property
    def key(self) -> str:
        """The node's id, which is its selection key."""
        return self.node.id

    @property
    def selection_keys(self) -> list[str]:
        """The keys that a click on the item selects."""
        return [self.key]

    @property
    def scene_rect(self) -> QRectF:
        """The rectangle of the card."""
        return self.node_layout.card_rect.translated(self.pos())

    @property
    def footer_rect(self) -> QRectF:
        """The rectangle of the footer, which is empty if the node has none."""
        return self.node_layout.footer_rect.translated(self.pos())

    @property
    def chart_rect(self) -> QRectF:
        """The rectangle of the chart, which is empty if the node has none."""
        return self.node_layout.chart_rect.translated(self.pos())

    def set_node(self, node: Node, placement: Placement, is_temporal: bool) -> bool:
        """Update the item, and return whether anything changed.

        `is_temporal` says whether the node is in a dynamic Bayesian network. The layout is reused
        if only the position has changed.
        """
        is_same_node = node is self.node and is_temporal == self._is_temporal
        if is_same_node and placement is self.placement:
            return False

        if (
            is_same_node
            and placement.compact == self.placement.compact
            and placement.colour == self.placement.colour
        ):
            self.placement = placement
            self.setPos(placement.x, placement.y)
        else:
            self.prepareGeometryChange()
            self._rebuild_layout(node, placement, is_temporal)
        return True

    def set_hovered_part(self, part: int | None) -> None:
        """Highlight `part`: a state's index, one of the `HOVER_*` constants, or None."""
        if part != self._hovered_part:
            self._hovered_part = part
            self.update()

    def find_state_index(self, point: QPointF) -> int | None:
        """Return the index of the state whose row contains `point`, if any."""
        item_point = point - self.pos()
        for index, row in enumerate(self.node_layout.state_rows):
            if row.rect.contains(item_point):
                return index
        return None

    def get_state_centre(self, state_index: int) -> QPointF:
        """Return the centre of a state's row."""
        return self.node_layout.state_rows[state_index].rect.center() + self.pos()

    def get_header_rect(self) -> QRectF:
        """Return the rectangle of the header, which is at least one row high."""
        rect = self.scene_rect
        rect.setHeight(max(self.node_layout.geometry.header_height, ROW_HEIGHT))
        return rect

    @override
    def boundingRect(self) -> QRectF:
        return self._bounding_rect

    @override
    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        scene = get_item_scene(self)
        # An export passes no widget, and has full detail at any scale.
        zoom = painter.worldTransform().m11() if widget else 1.0
        node_painter = NodePainter(painter, self.node_layout, scene.overlay, scene.colours)
        node_painter.paint(zoom, self._hovered_part)

    def _rebuild_layout(self, node: Node, placement: Placement, is_temporal: bool) -> None:
        self.node = node
        self.placement = placement
        self._is_temporal = is_temporal
        geometry = compute_node_geometry(node, placement.compact, is_temporal)
        self.node_layout = NodeLayout(node, geometry, placement.colour)
        self._bounding_rect = self.node_layout.card_rect.adjusted(
            -_OUTLINE_MARGIN, -_TAG_MARGIN, _OUTLINE_MARGIN, _OUTLINE_MARGIN
        )
        self.setPos(placement.x, placement.y)
