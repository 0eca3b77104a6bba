"""The dialog for multi-output prediction, with an editor for the links among the targets."""

import math
from collections.abc import Callable, Sequence
from typing import override

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QCheckBox, QListWidget, QWidget

from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, theme
from bnstudio.gui.workspaces.data.check_list import add_checkable_item, get_checked_texts
from bnstudio.gui.workspaces.data.learning_dialogs import LearningConfigDialog

_BOX_WIDTH = 104
_BOX_HEIGHT = 26
_MARGIN = 4
_CORNER_RADIUS = 6
_MAX_TEXT_WIDTH = _BOX_WIDTH - 10
_CURSOR_STEPS = frozendict[int, int]({Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1})
_DESCRIPTION = "Tick the columns to predict from the rest. To link two, drag from one to the other."


class LinkEditor(QWidget):
    """An editor of an undirected graph whose nodes, the targets, are arranged on an ellipse.

    Selecting two targets in turn, or dragging between them, toggles their link. The Left and Right
    keys move a cursor, and Space selects the target under it.
    """

    links_edited = Signal()

    def __init__(self, links: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        builders.configure_widget(
            self, "Links among the targets", minimumWidth=380, minimumHeight=280
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._targets: list[str] = []
        self._links = set(map(frozenset, links))
        self._pending_target: str | None = None
        self._cursor_index = 0

    @property
    def links(self) -> list[list[str]]:
        """The sorted pairs of linked names, among the current targets only."""
        return sorted(sorted(link) for link in self._links if link <= set(self._targets))

    def set_targets(self, names: list[str]) -> None:
        """Show the targets `names`. A removed target's links reappear if it is added again."""
        self._targets = names
        self._pending_target = None
        self._cursor_index = 0
        self.update()

    def get_target_rect(self, name: str) -> QRectF:
        """Return the box of the target `name`, in widget coordinates."""
        angle = 2 * math.pi * self._targets.index(name) / len(self._targets)
        x_radius = (self.width() - _BOX_WIDTH) / 2 - _MARGIN
        y_radius = (self.height() - _BOX_HEIGHT) / 2 - _MARGIN
        offset = QPointF(x_radius * math.sin(angle), -y_radius * math.cos(angle))
        rect = QRectF(0, 0, _BOX_WIDTH, _BOX_HEIGHT)
        rect.moveCenter(QRectF(self.rect()).center() + offset)
        return rect

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._select_target(self._find_target_at(event))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        name = self._find_target_at(event)
        if self._pending_target and name != self._pending_target:
            self._select_target(name)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._targets and event.key() in _CURSOR_STEPS:
            step = _CURSOR_STEPS[event.key()]
            self._cursor_index = (self._cursor_index + step) % len(self._targets)
            self.update()
        elif self._targets and event.key() == Qt.Key.Key_Space:
            self._select_target(self._targets[self._cursor_index])
        else:
            super().keyPressEvent(event)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.get_colours().arc, 2))
            for link in self.links:
                start, end = (self.get_target_rect(name).center() for name in link)
                painter.drawLine(start, end)
            for index, name in enumerate(self._targets):
                has_cursor = self.hasFocus() and index == self._cursor_index
                self._paint_target(painter, name, has_cursor=has_cursor)

    def _paint_target(self, painter: QPainter, name: str, *, has_cursor: bool) -> None:
        colours = theme.get_colours()
        rect = self.get_target_rect(name)
        is_pending = name == self._pending_target
        if is_pending or has_cursor:
            painter.setPen(QPen(colours.accent, 2))
        else:
            painter.setPen(colours.card_border)
        painter.setBrush(colours.selection if is_pending else colours.surface)
        painter.drawRoundedRect(rect, _CORNER_RADIUS, _CORNER_RADIUS)

        text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _MAX_TEXT_WIDTH)
        painter.setPen(colours.text)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)

    def _find_target_at(self, event: QMouseEvent) -> str | None:
        for name in self._targets:
            if self.get_target_rect(name).contains(event.position()):
                return name
        return None

    def _select_target(self, name: str | None) -> None:
        """Start a link at `name`, or end the pending link there. None cancels the pending link."""
        if name and self._pending_target and name != self._pending_target:
            self._links ^= {frozenset((name, self._pending_target))}
            self.links_edited.emit()
        self._pending_target = None if self._pending_target else name
        if name:
            self._cursor_index = self._targets.index(name)
        self.update()


class MultiOutputDialog(LearningConfigDialog):
    """A dialog that edits `MultiOutputOptions`, with the columns `names` as candidate targets."""

    def __init__(
        self,
        session: Session,
        names: Sequence[str],
        on_accept: Callable[[LearningConfigDialog], object],
    ) -> None:
        super().__init__(session, "Predict together", _DESCRIPTION, on_accept)
        options = session.data_link.learning_config.together
        self.target_list = builders.configure_widget(QListWidget(), "Targets")
        for name in names:
            add_checkable_item(self.target_list, name, is_checked=name in options.targets)
        self.link_editor = LinkEditor(options.links or ())
        self.learn_links_checkbox = QCheckBox("Learn the links as a tree")
        self.learn_links_checkbox.setChecked(options.links is None)

        self.form_layout.addRow(self.target_list)
        self.form_layout.addRow(self.learn_links_checkbox)
        self.add_option_fields("penalty")
        self.body_layout.addWidget(self.link_editor, 1)

        self.value_getters["targets"] = lambda: get_checked_texts(self.target_list)
        self.value_getters["links"] = self._get_links
        self.link_editor.links_edited.connect(lambda: self.learn_links_checkbox.setChecked(False))
        self.target_list.itemChanged.connect(self._update_link_editor)
        self._update_link_editor()

    def _get_links(self) -> list[list[str]] | None:
        return None if self.learn_links_checkbox.isChecked() else self.link_editor.links

    def _update_link_editor(self) -> None:
        self.link_editor.set_targets(get_checked_texts(self.target_list))
