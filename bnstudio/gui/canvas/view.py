"""The editable canvas, which turns mouse and keyboard input into edits of the document."""

from collections.abc import Sequence
from functools import partial
from typing import override

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
)
from PySide6.QtWidgets import QToolTip

from bnstudio.core.diagram.diagram import TextNote
from bnstudio.core.project import submodels
from bnstudio.core.project.project import Project
from bnstudio.core.utils.formatting import make_unique_name
from bnstudio.gui.canvas import fonts, gestures
from bnstudio.gui.canvas.inline_editor import InlineEditController
from bnstudio.gui.canvas.legend import LegendView
from bnstudio.gui.canvas.minimap import MinimapView
from bnstudio.gui.canvas.node_item import NodeItem
from bnstudio.gui.canvas.node_painter import (
    HOVER_BODY,
    HOVER_BORDER,
    HOVER_FOOTER,
    MIN_READABLE_ZOOM,
)
from bnstudio.gui.canvas.note_item import NoteItem
from bnstudio.gui.canvas.palette_items import PALETTE_ITEMS, PALETTE_MIME_TYPE
from bnstudio.gui.canvas.session_view import SessionView
from bnstudio.gui.canvas.submodel_item import SubmodelItem
from bnstudio.gui.canvas.tooltips import build_tooltip_text
from bnstudio.gui.state.selection import SelectionKey
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.modifiers import INTERVENTION_MODIFIER

Modifier = Qt.KeyboardModifier

_HIT_TOLERANCE_PIXELS = 7
_NUDGE_DISTANCE = 10
_FINE_NUDGE_DISTANCE = 1
_PAN_STEP_PIXELS = 60
_ARROW_KEY_DIRECTIONS = {
    Qt.Key.Key_Left: QPoint(-1, 0),
    Qt.Key.Key_Right: QPoint(1, 0),
    Qt.Key.Key_Up: QPoint(0, -1),
    Qt.Key.Key_Down: QPoint(0, 1),
}
_EMPTY_HINT_FONT_SIZE = 15
_EMPTY_HINT = (
    "Double-click to add a node, or drag one from the palette.\n"
    "Then drag from a node's edge to draw an arc."
)


class CanvasView(SessionView):
    """The editable view of the network.

    `active_tool` is "select", "arc", "time_arc" or a key of `PALETTE_ITEMS`. Each `point`
    parameter is in scene coordinates.
    """

    tool_changed = Signal()
    context_menu_requested = Signal(QPoint)
    properties_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.active_tool = "select"
        self._is_tool_sticky = False
        self.inline_editor = InlineEditController(self)
        self.minimap = MinimapView(self)
        self._legend = LegendView(self)
        self._gesture: gestures.Gesture | None = None
        self._is_space_pressed = False
        self.setAccessibleName("Network canvas")
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        self.visible_rect_changed.connect(self.inline_editor.finish_editing)

    def set_tool(self, tool: str, *, is_sticky: bool = False) -> None:
        """Activate `tool`. Unless `is_sticky`, the tool reverts to "select" after one use."""
        self._clear_gesture()
        self.active_tool = tool
        self._is_tool_sticky = is_sticky
        cursor = Qt.CursorShape.ArrowCursor if tool == "select" else Qt.CursorShape.CrossCursor
        self.viewport().setCursor(cursor)
        self.tool_changed.emit()

    def reset_tool_unless_sticky(self) -> None:
        """Revert to the "select" tool after one use of a tool that is not sticky."""
        if not self._is_tool_sticky:
            self.set_tool("select")

    def insert_palette_item(self, palette_key: str, point: QPointF) -> None:
        """Add a node or a text note at `point`, and open an editor for its name or text.

        A node that is added inside an expanded submodel becomes a member of it.
        """
        document = self.session.document
        palette_item = PALETTE_ITEMS[palette_key]
        position = QPointF(point.toPoint())  # Rounded to whole units.
        add_node = palette_item.add_node
        if add_node is None:
            note = TextNote("", position.x(), position.y())
            self.inline_editor.edit_text_note(len(document.project.diagram.notes), note)
            return

        name = make_unique_name(f"{palette_item.name_prefix} 1", document.network)
        submodel_item = self.diagram_scene.find_submodel_item(position, include_interior=True)

        def insert_node(project: Project) -> Project:
            project = project.with_network(add_node(project.network, name))
            project = project.with_node_position(name, position.x(), position.y())
            if submodel_item and not submodel_item.is_collapsed:
                project = submodels.group(project, submodel_item.name, [name])
            return project

        merge_key = object()  # Adding and naming the node are one undo step.
        if document.apply_edit("Add node", insert_node, merge_key):
            node = document.network[name]
            self.session.selection.set_keys([node.id])
            self.inline_editor.edit_node_label(node, merge_key)

    def toggle_submodel_collapsed(self, name: str) -> None:
        """Collapse a submodel, or expand it if it is collapsed."""
        should_collapse = not self.diagram_scene.submodel_items[name].is_collapsed
        self.session.document.apply_edit(
            "Collapse" if should_collapse else "Expand",
            lambda project: submodels.collapse(project, name, collapsed=should_collapse),
        )

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.inline_editor.finish_editing()
        self.setFocus()
        if self._gesture:
            return
        button = event.button()
        is_left_button = button == Qt.MouseButton.LeftButton
        if button == Qt.MouseButton.MiddleButton or (is_left_button and self._is_space_pressed):
            self._gesture = gestures.PanGesture(self, event)
        elif is_left_button:
            self._gesture = self._handle_left_press(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._gesture:
            self._gesture.on_mouse_move(event)
        elif self.active_tool == "select":
            self._update_hover(self._get_scene_point(event))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture = self._gesture
        if gesture and not gesture.consume_release(event):
            self._clear_gesture()
            gesture.commit(event)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self.active_tool != "select":
            self.mousePressEvent(event)
            return
        if self.inline_editor.is_editing:
            return  # The first click used a tool, which has already added an item.

        scene = self.diagram_scene
        point = self._get_scene_point(event)
        if node_item := scene.find_node_item(point, self._hit_tolerance):
            self._handle_node_double_click(node_item, point, event.modifiers())
        elif submodel_item := scene.find_submodel_item(point):
            # On the button, the first click has already toggled the submodel.
            if not submodel_item.collapse_button_rect.contains(point):
                self.toggle_submodel_collapsed(submodel_item.name)
        elif arc_key := scene.find_arc_key(point, self._hit_tolerance):
            self.inline_editor.edit_arc_note(arc_key)
        elif note_item := scene.find_note_item(point):
            self.inline_editor.edit_text_note(note_item.key, note_item.note)
        else:
            self.insert_palette_item("node", point)

    @override
    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._clear_gesture()
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            keys = self._find_selection_keys(self.mapToScene(event.pos()))
            selection = self.session.selection
            # A click on part of the selection keeps all of it.
            if not keys or not set(selection.keys).issuperset(keys):
                selection.set_keys(keys)
        self.context_menu_requested.emit(event.globalPos())

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key == Qt.Key.Key_Escape:
            self._handle_escape_key()
        elif key == Qt.Key.Key_Space:
            self._is_space_pressed = True
        elif key in _ARROW_KEY_DIRECTIONS:
            self._handle_arrow_key(_ARROW_KEY_DIRECTIONS[key], event.modifiers())
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._handle_enter_key()
        elif Qt.Key.Key_1 <= key <= Qt.Key.Key_9:
            self._handle_digit_key(event)
        else:
            event.ignore()

    @override
    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._is_space_pressed = False

    @override
    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._is_space_pressed = False
        super().focusOutEvent(event)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(PALETTE_MIME_TYPE))

    @override
    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(PALETTE_MIME_TYPE))

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        payload = event.mimeData().data(PALETTE_MIME_TYPE)
        palette_key = bytes(payload.data()).decode()
        event.acceptProposedAction()
        self.insert_palette_item(palette_key, self._get_scene_point(event))

    @override
    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.diagram_scene.set_hovered_part(None)
        elif event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            point = self.mapToScene(event.pos())
            text = build_tooltip_text(self.diagram_scene, point, self._hit_tolerance)
            QToolTip.showText(event.globalPos(), builders.format_tooltip(text), self)
            return True
        return super().viewportEvent(event)

    @override
    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        scene = self.diagram_scene
        if not scene.node_items and not scene.note_items:
            painter.resetTransform()
            painter.setPen(scene.colours.muted)
            painter.setFont(fonts.get_font(_EMPTY_HINT_FONT_SIZE))
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, _EMPTY_HINT)

    @override
    def _update_project(self) -> None:
        self._clear_gesture()  # Its preview refers to items that the update may remove.
        super()._update_project()

    # Mouse input.

    def _handle_left_press(self, event: QMouseEvent) -> gestures.Gesture | None:
        """Return the gesture that the press starts, or None if the press is handled at once."""
        scene = self.diagram_scene
        point = self._get_scene_point(event)
        if self.active_tool in PALETTE_ITEMS:
            self._use_palette_tool(point)
            return None

        if node_item := scene.find_node_item(point, self._hit_tolerance):
            if self.active_tool == "select" and not self._is_on_border(node_item, point):
                return gestures.MoveGesture(self, event, node_item, on_click=self._handle_click)
            return gestures.DrawArcGesture(
                self,
                event,
                node_item,
                is_tool_active=self.active_tool != "select",
                is_temporal=self.active_tool == "time_arc",
                on_finished=self.reset_tool_unless_sticky,
            )

        if submodel_item := scene.find_submodel_item(point):
            return gestures.MoveGesture(self, event, submodel_item, on_click=self._handle_click)

        if arc_key := scene.find_arc_key(point, self._hit_tolerance):
            self._select_keys(scene.get_bundled_arcs(arc_key), event.modifiers())
            return None

        if note_item := scene.find_note_item(point):
            if self._is_on_resize_handle(note_item, point):
                set_note = partial(self.inline_editor.set_text_note, note_item.key)
                return gestures.ResizeNoteGesture(self, event, note_item, on_resized=set_note)
            return gestures.MoveGesture(self, event, note_item, on_click=self._handle_click)

        return gestures.RubberBandGesture(self, event)

    def _handle_click(
        self, item: gestures.MovableItem, point: QPointF, modifiers: Modifier
    ) -> None:
        if isinstance(item, NodeItem):
            self._handle_node_click(item, point, modifiers)
        elif isinstance(item, SubmodelItem) and item.collapse_button_rect.contains(point):
            self.toggle_submodel_collapsed(item.name)
        else:
            self._select_keys(item.selection_keys, modifiers)

    def _handle_node_click(self, item: NodeItem, point: QPointF, modifiers: Modifier) -> None:
        """Select a time slice, enter a finding or select the node, by the part that is clicked."""
        posterior = self.session.inference.temporal_posterior
        state_index = self._find_state_index(item, point)
        # Ctrl-click selects on any part of the node, unless it is an intervention on a state.
        has_control = Modifier.ControlModifier in modifiers
        if not has_control and posterior and item.chart_rect.contains(point):
            fraction = (point.x() - item.chart_rect.x()) / item.chart_rect.width()
            self.session.inference.select_slice(int(fraction * posterior.slices))
        elif not has_control and self._is_on_numeric_field(item, point):
            self.inline_editor.edit_numeric_finding(item.node)
        elif state_index is not None and (not has_control or INTERVENTION_MODIFIER in modifiers):
            self.session.toggle_state(item.node, state_index, modifiers)
        else:
            self._select_keys(item.selection_keys, modifiers)

    def _handle_node_double_click(
        self, item: NodeItem, point: QPointF, modifiers: Modifier
    ) -> None:
        if item.chart_rect.contains(point):
            return
        state_index = self._find_state_index(item, point)
        if state_index is None:
            self.properties_requested.emit()
            self.inline_editor.edit_node_label(item.node)
        elif item.node.name not in self.diagram_scene.overlay.evidence:
            # The first click retracted the finding, but a double-click always leaves one set.
            self.session.toggle_state(item.node, state_index, modifiers)

    def _update_hover(self, point: QPointF) -> None:
        """Highlight the part of a node at `point`, and set the cursor for what a press would do."""
        scene = self.diagram_scene
        cursor = Qt.CursorShape.ArrowCursor
        part = None
        node_item = scene.find_node_item(point, self._hit_tolerance)
        if node_item:
            part, cursor = self._find_part_and_cursor(node_item, point)
        else:
            note_item = scene.find_note_item(point)
            if note_item and self._is_on_resize_handle(note_item, point):
                cursor = Qt.CursorShape.SizeHorCursor
        scene.set_hovered_part(node_item, part)
        self.viewport().setCursor(cursor)

    def _select_keys(self, keys: Sequence[SelectionKey], modifiers: Modifier) -> None:
        """Replace the selection with `keys`, or toggle them if Ctrl or Shift is held."""
        if modifiers & gestures.EXTEND_SELECTION_MODIFIERS:
            self.session.selection.toggle_keys(*keys)
        else:
            self.session.selection.set_keys(keys)

    def _use_palette_tool(self, point: QPointF) -> None:
        self.insert_palette_item(self.active_tool, point)
        self.reset_tool_unless_sticky()

    def _clear_gesture(self) -> None:
        """End the current gesture, if any, without committing it."""
        gesture = self._gesture
        self._gesture = None
        if gesture:
            gesture.clear_preview()

    # Keyboard input.

    def _handle_escape_key(self) -> None:
        """Cancel the gesture and the tool or, if there is neither, clear the selection."""
        if not self._gesture and self.active_tool == "select":
            self.session.selection.clear()
        self.set_tool("select")

    def _handle_arrow_key(self, direction: QPoint, modifiers: Modifier) -> None:
        """Move the selection, or pan if nothing is selected."""
        keys = self.session.selection.keys
        if keys:
            is_fine = Modifier.ShiftModifier in modifiers
            distance = _FINE_NUDGE_DISTANCE if is_fine else _NUDGE_DISTANCE
            self.move_selection(QPointF(direction) * distance, merge_key=("nudge", keys))
        else:
            self.pan_view(direction * -_PAN_STEP_PIXELS)

    def _handle_enter_key(self) -> None:
        if self.active_tool in PALETTE_ITEMS:
            self._use_palette_tool(self.visible_rect.center())
        else:
            self.inline_editor.edit_selection()

    def _handle_digit_key(self, event: QKeyEvent) -> None:
        """Toggle the finding on the selected node's state of that number, counted from 1."""
        node = self.session.selection.single_node
        state_index = event.key() - Qt.Key.Key_1
        modifiers = event.modifiers()
        if not node or state_index >= len(node.states) or Modifier.ControlModifier in modifiers:
            event.ignore()
        elif Modifier.AltModifier in modifiers:
            self.session.toggle_state(node, state_index, INTERVENTION_MODIFIER)
        else:
            # Shift is ignored, since the AZERTY layout needs it for digits.
            self.session.toggle_state(node, state_index, Modifier.NoModifier)

    # Hit testing.

    @property
    def _hit_tolerance(self) -> float:
        """The distance, in scene units, within which the pointer hits a node or an arc."""
        return _HIT_TOLERANCE_PIXELS / max(self.zoom, MIN_READABLE_ZOOM)

    def _get_scene_point(self, event: QMouseEvent | QDropEvent) -> QPointF:
        return self.mapToScene(event.position().toPoint())

    def _find_selection_keys(self, point: QPointF) -> Sequence[SelectionKey]:
        """Return the keys of the node, submodel, text note or arc at `point`, in that order."""
        scene = self.diagram_scene
        item = (
            scene.find_node_item(point)
            or scene.find_submodel_item(point)
            or scene.find_note_item(point)
        )
        if item:
            return item.selection_keys
        if arc_key := scene.find_arc_key(point, self._hit_tolerance):
            return scene.get_bundled_arcs(arc_key)
        return []

    def _find_part_and_cursor(self, item: NodeItem, point: QPointF) -> tuple[int, Qt.CursorShape]:
        if self._is_on_border(item, point):
            return HOVER_BORDER, Qt.CursorShape.CrossCursor
        if self._is_on_numeric_field(item, point):
            return HOVER_FOOTER, Qt.CursorShape.IBeamCursor
        state_index = self._find_state_index(item, point)
        if state_index is not None:
            return state_index, Qt.CursorShape.PointingHandCursor
        return HOVER_BODY, Qt.CursorShape.ArrowCursor

    def _find_state_index(self, item: NodeItem, point: QPointF) -> int | None:
        """Return the index of the state at `point`. States respond only at a readable zoom."""
        return item.find_state_index(point) if self.zoom >= MIN_READABLE_ZOOM else None

    def _is_on_border(self, item: NodeItem, point: QPointF) -> bool:
        interior_rect = item.scene_rect.adjusted(5, 4, -5, -5)
        return not interior_rect.contains(point)

    def _is_on_resize_handle(self, item: NoteItem, point: QPointF) -> bool:
        return item.scene_rect.right() - point.x() < self._hit_tolerance

    def _is_on_numeric_field(self, item: NodeItem, point: QPointF) -> bool:
        """Return whether `point` is on the footer or a density chart, at a readable zoom."""
        rect = item.footer_rect
        if not self.session.inference.temporal_posterior:
            rect = rect.united(item.chart_rect)
        return self.zoom >= MIN_READABLE_ZOOM and rect.contains(point)
