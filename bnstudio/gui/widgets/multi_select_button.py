"""A drop-down button for choosing several items."""

from collections.abc import Collection, Mapping
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QMenu, QPushButton

from bnstudio.core.utils.formatting import format_count
from bnstudio.gui.widgets import builders


class MultiSelectButton(QPushButton):
    """A button with a menu of checkable items. An empty selection stands for the defaults.

    `noun` is the singular for the button's text, such as "column". `selection_changed` is emitted
    when the menu closes, not for each item.
    """

    selection_changed = Signal()

    def __init__(self, noun: str) -> None:
        super().__init__()
        self._noun = noun
        self._committed_keys: list[str] = []
        self._menu = _CheckableMenu(self)
        self.setMenu(self._menu)
        self._menu.aboutToHide.connect(self._on_menu_closed)

    @property
    def checked_keys(self) -> list[str]:
        """The keys of the checked items, in menu order."""
        return [action.data() for action in self._menu.actions() if action.isChecked()]

    def set_choices(self, choices: Mapping[str, str], checked_keys: Collection[str] = ()) -> None:
        """Replace the items with `choices`, which maps keys to labels. No signal is emitted."""
        self._menu.clear()
        for key, label in choices.items():
            action = self._menu.addAction(builders.escape_menu_text(label))
            action.setData(key)
            action.setCheckable(True)
            action.setChecked(key in checked_keys)
        self._commit_selection()

    def _on_menu_closed(self) -> None:
        previous_keys = self._committed_keys
        self._commit_selection()
        if self._committed_keys != previous_keys:
            self.selection_changed.emit()

    def _commit_selection(self) -> None:
        self._committed_keys = self.checked_keys
        if self._committed_keys:
            self.setText(f"{format_count(len(self._committed_keys), self._noun)} ▾")
        else:
            self.setText(f"The usual {self._noun}s ▾")


class _CheckableMenu(QMenu):
    """A menu that stays open when an item is toggled, and closes on Enter."""

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if action := self.activeAction():
            action.toggle()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        action = self.activeAction()
        if action and event.key() == Qt.Key.Key_Space:
            action.toggle()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.hide()
        else:
            super().keyPressEvent(event)
