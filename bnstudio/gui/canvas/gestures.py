"""Mouse gestures on the canvas: panning, selecting, moving, resizing and drawing an arc."""

from collections.abc import Callable
from dataclasses import replace
from typing import override

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPen
from PySide6.QtWidgets import QApplication

from bnstudio.core.diagram import alignment
from bnstudio.core.diagram.diagram import TextNote
from bnstudio.core.errors import BnError, CycleError
from bnstudio.core.model.edits import structure
from bnstudio.gui.canvas.arc_creation import add_arc
from bnstudio.gui.canvas.arc_item import ArcItem, ArcStyle
from bnstudio.gui.canvas.node_item import NodeItem
from bnstudio.gui.canvas.note_item import NoteItem
from bnstudio.gui.canvas.session_view import SessionView
from bnstudio.gui.canvas.submodel_item import SubmodelItem
from bnstudio.gui.state.selection import SelectionKey
from bnstudio.gui.widgets.modifiers import DISABLE_SNAPPING_MODIFIER

EXTEND_SELECTION_MODIFIERS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier

_SNAP_TOLERANCE_PIXELS = 6
_ARC_TARGET_TOLERANCE = 8
_MIN_NOTE_WIDTH = 80
_RUBBER_BAND_ALPHA = 30
_X_AXIS = 0
_Y_AXIS = 1

type MovableItem = NodeItem | NoteItem | SubmodelItem


class Gesture:
    """The base class of an interaction that starts with a mouse press and ends with a release.

    A gesture is a click until the pointer has moved half of the platform's drag distance. It shows
    a preview on the scene while it lasts, and changes the document only in `commit`. Points are in
    scene coordinates.
    """

    def __init__(self, canvas: SessionView, event: QMouseEvent) -> None:
        self.canvas = canvas
        self.scene = canvas.diagram_scene
        self.session = canvas.session
        self._press_position = event.position().toPoint()
        self.start_point = canvas.mapToScene(self._press_position)
        self.is_dragging = False

    def on_mouse_move(self, event: QMouseEvent) -> None:
        """Start the drag once the pointer has moved far enough, and then continue it."""
        position = event.position().toPoint()
        distance = (position - self._press_position).manhattanLength()
        if not self.is_dragging and distance >= QApplication.startDragDistance() / 2:
            self.is_dragging = True
            self.on_drag_start()
        if self.is_dragging:
            self.on_drag(self.canvas.mapToScene(position), event)

    def on_drag_start(self) -> None:
        """Prepare for the first call of `on_drag`."""

    def on_drag(self, point: QPointF, event: QMouseEvent) -> None:
        """Update the preview for the pointer at `point`."""

    def consume_release(self, event: QMouseEvent) -> bool:
        """Return True if the gesture continues after this release of the mouse button."""
        return False

    def clear_preview(self) -> None:
        """Remove the preview. This is called before `commit`, and on cancellation."""

    def commit(self, event: QMouseEvent) -> None:
        """Apply the result of the gesture, which `event` has ended."""


class PanGesture(Gesture):
    """A drag that scrolls the view, so that the pressed point stays under the pointer."""

    @override
    def on_drag(self, point: QPointF, event: QMouseEvent) -> None:
        offset = event.position().toPoint() - self.canvas.mapFromScene(self.start_point)
        self.canvas.pan_view(offset)


class RubberBandGesture(Gesture):
    """A drag that selects the items in a rectangle. With Ctrl or Shift it extends the selection."""

    def __init__(self, canvas: SessionView, event: QMouseEvent) -> None:
        super().__init__(canvas, event)
        extends_selection = event.modifiers() & EXTEND_SELECTION_MODIFIERS
        self._retained_keys = self.session.selection.keys if extends_selection else ()
        self._rect = QRectF()
        fill = QColor(self.scene.colours.accent)
        fill.setAlpha(_RUBBER_BAND_ALPHA)
        self._band_item = self.scene.addRect(self._rect, QPen(self.scene.colours.accent, 0), fill)

    @override
    def on_drag(self, point: QPointF, event: QMouseEvent) -> None:
        self._rect = QRectF(self.start_point, point).normalized()
        self._band_item.setRect(self._rect)
        self.scene.update_overlay(selected_keys=set(self._list_selected_keys()))

    @override
    def clear_preview(self) -> None:
        self.scene.removeItem(self._band_item)
        self.scene.update_overlay(selected_keys=set(self.session.selection.keys))

    @override
    def commit(self, event: QMouseEvent) -> None:
        self.session.selection.set_keys(self._list_selected_keys())

    def _list_selected_keys(self) -> list[SelectionKey]:
        keys_in_band = self.scene.find_keys_in_rect(self._rect) if self.is_dragging else []
        return [*self._retained_keys, *keys_in_band]


class MoveGesture(Gesture):
    """A drag that moves the selection, with snap guides unless Ctrl is held.

    If the pointer does not move, `on_click` gets the item, the scene position and the modifiers.
    """

    def __init__(
        self,
        canvas: SessionView,
        event: QMouseEvent,
        item: MovableItem,
        *,
        on_click: Callable[[MovableItem, QPointF, Qt.KeyboardModifier], object],
    ) -> None:
        super().__init__(canvas, event)
        self._item = item
        self._on_click = on_click
        self._offset = QPointF()
        self._start_positions: list[tuple[NodeItem | NoteItem, QPointF]] = []
        pen = QPen(self.scene.colours.accent, 0, Qt.PenStyle.DashLine)
        self._guide_items = {axis: self.scene.addLine(QLineF(), pen) for axis in (_X_AXIS, _Y_AXIS)}

    @override
    def on_drag_start(self) -> None:
        selection = self.session.selection
        if not set(selection.keys).issuperset(self._item.selection_keys):
            selection.set_keys(self._item.selection_keys)

        moving_items: list[NodeItem | NoteItem] = [
            *(self.scene.node_items[node_id] for node_id in selection.node_ids),
            *(self.scene.note_items[index] for index in selection.note_indices),
        ]
        self._start_positions = [(item, item.pos()) for item in moving_items]
        self._start_rect = self._item.scene_rect
        project = self.scene.project
        self._target_centres, self._target_sizes = alignment.compute_centres_and_sizes(
            project.network, project.diagram, self._find_snap_targets()
        )

    @override
    def on_drag(self, point: QPointF, event: QMouseEvent) -> None:
        offset = np.round([point.x() - self.start_point.x(), point.y() - self.start_point.y()])
        start_centre = self._start_rect.center()
        centre = offset + np.array([start_centre.x(), start_centre.y()])
        size = (self._start_rect.width(), self._start_rect.height())
        tolerance = _SNAP_TOLERANCE_PIXELS / self.canvas.zoom
        is_snapping = DISABLE_SNAPPING_MODIFIER not in event.modifiers()

        for axis, guide_item in self._guide_items.items():
            snap = None
            if is_snapping:
                centres = self._target_centres[:, axis]
                sizes = self._target_sizes[:, axis]
                snap = alignment.find_snap(centre[axis], size[axis], centres, sizes, tolerance)
            guide_item.setVisible(snap is not None)
            if snap is not None:
                offset[axis] += snap.offset
                guide_item.setLine(self._build_guide_line(axis, snap.guide_position))

        self._offset = QPointF(*offset)
        self._preview_offset(self._offset)

    @override
    def clear_preview(self) -> None:
        self._preview_offset(QPointF())
        for guide_item in self._guide_items.values():
            self.scene.removeItem(guide_item)

    @override
    def commit(self, event: QMouseEvent) -> None:
        if self.is_dragging:
            self.canvas.move_selection(self._offset)
        else:
            self._on_click(self._item, self.start_point, event.modifiers())

    def _find_snap_targets(self) -> list[str]:
        """Return the ids of the visible nodes that are not being moved."""
        moving_keys = set(self.session.selection.keys)
        keys = self.scene.find_keys_in_rect(self.canvas.visible_rect)
        node_ids = [key for key in keys if isinstance(key, str) and key not in moving_keys]
        return [node_id for node_id in node_ids if self.scene.node_items[node_id].isVisible()]

    def _build_guide_line(self, axis: int, coordinate: float) -> QLineF:
        """Return a line across the view, at `coordinate` on `axis`."""
        rect = self.canvas.visible_rect
        if axis == _X_AXIS:
            return QLineF(coordinate, rect.top(), coordinate, rect.bottom())
        return QLineF(rect.left(), coordinate, rect.right(), coordinate)

    def _preview_offset(self, offset: QPointF) -> None:
        moved_node_ids = []
        for item, start_position in self._start_positions:
            item.setPos(start_position + offset)
            if isinstance(item, NodeItem):
                moved_node_ids.append(item.key)
        self.scene.reroute_arcs(moved_node_ids)


class ResizeNoteGesture(Gesture):
    """A drag of a note's right edge. `on_resized` gets the note with its new width."""

    def __init__(
        self,
        canvas: SessionView,
        event: QMouseEvent,
        item: NoteItem,
        *,
        on_resized: Callable[[TextNote], object],
    ) -> None:
        super().__init__(canvas, event)
        self._item = item
        self._on_resized = on_resized
        self._original_note = item.note
        self._resized_note = item.note

    @override
    def on_drag(self, point: QPointF, event: QMouseEvent) -> None:
        width = max(round(point.x() - self._original_note.x), _MIN_NOTE_WIDTH)
        self._resized_note = replace(self._original_note, width=width)
        self._item.set_note(self._resized_note)

    @override
    def clear_preview(self) -> None:
        self._item.set_note(self._original_note)

    @override
    def commit(self, event: QMouseEvent) -> None:
        self._on_resized(self._resized_note)


class DrawArcGesture(Gesture):
    """A drag from parent to child or, with an arc tool, a click on each of them.

    A temporal arc may end at its parent. `on_finished` is called even if no arc is added.
    """

    def __init__(
        self,
        canvas: SessionView,
        event: QMouseEvent,
        parent_item: NodeItem,
        *,
        is_tool_active: bool,
        is_temporal: bool,
        on_finished: Callable[[], object],
    ) -> None:
        super().__init__(canvas, event)
        self._parent_item = parent_item
        self._child_item: NodeItem | None = None
        self._allows_second_click = is_tool_active
        self._is_temporal = is_temporal
        self._on_finished = on_finished
        self._preview_arc = ArcItem()
        self._preview_arc.set_style(ArcStyle.SELECTED, self.scene.colours)
        self._preview_arc.setZValue(1)  # Above the nodes.
        self.scene.addItem(self._preview_arc)

    @override
    def on_drag(self, point: QPointF, event: QMouseEvent) -> None:
        child_item = self._find_child_item(event)
        child_rect = child_item.scene_rect if child_item else QRectF(point, point)
        lag = 1 if self._is_temporal else 0
        self._preview_arc.update_path(self._parent_item.scene_rect, child_rect, lag=lag)
        if child_item is not self._child_item:
            self._child_item = child_item
            self._update_validity_preview()

    @override
    def consume_release(self, event: QMouseEvent) -> bool:
        awaits_second_click = self._allows_second_click and not self.is_dragging
        self._allows_second_click = False
        return awaits_second_click

    @override
    def clear_preview(self) -> None:
        self.scene.removeItem(self._preview_arc)
        self.scene.update_overlay(error_keys=frozenset())

    @override
    def commit(self, event: QMouseEvent) -> None:
        parent = self._parent_item.node
        if child_item := self._find_child_item(event):
            add_arc(self.session, parent.name, child_item.node.name, is_temporal=self._is_temporal)
        elif not self.is_dragging:
            self.session.selection.set_keys([parent.id])
        self._on_finished()

    def _find_child_item(self, event: QMouseEvent) -> NodeItem | None:
        point = self.canvas.mapToScene(event.position().toPoint())
        item = self.scene.find_node_item(point, _ARC_TARGET_TOLERANCE)
        if item is self._parent_item and not self._is_temporal:
            return None
        return item

    def _update_validity_preview(self) -> None:
        """Show whether the arc would be refused, and highlight any cycle that it would close."""
        style = ArcStyle.SELECTED
        cycle: tuple[str, ...] = ()
        if self._child_item and not self._is_temporal:
            network = self.scene.project.network
            try:
                structure.check_arc(
                    network, self._parent_item.node.name, self._child_item.node.name
                )
            except BnError as error:
                style = ArcStyle.ERROR
                if isinstance(error, CycleError):
                    cycle = error.path
        self._preview_arc.set_style(style, self.scene.colours)
        self.scene.update_overlay(error_keys=self.scene.get_path_keys(cycle))
