"""A pop-up list that is filtered by typing, as used for the command palette."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, override

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from bnstudio.gui.widgets import builders, theme

_WIDTH = 620
_HEIGHT = 380
_MAX_VISIBLE_ITEMS = 300
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class PickerItem(NamedTuple):
    """One entry. `text` and `detail` are searched. Without a `callback`, it is disabled."""

    text: str
    callback: Callable[[], object] | None
    detail: str = ""
    shortcut_text: str = ""


def filter_items(items: Iterable[PickerItem], query: str) -> list[PickerItem]:
    """Return the items that contain every word of `query`: enabled first, then by relevance."""
    words = query.casefold().split()

    def is_match(item: PickerItem) -> bool:
        searched_text = f"{item.text} {item.detail}".casefold()
        return all(word in searched_text for word in words)

    def get_sort_key(item: PickerItem) -> tuple[bool, ...]:
        text = item.text.casefold()
        return (
            item.callback is None,
            text.rstrip("…").split() != words,
            not text.startswith(" ".join(words)),
            not all(f" {word}" in f" {text}" for word in words),
            not all(word in text for word in words),
        )

    return sorted(filter(is_match, items), key=get_sort_key)


class Picker(QFrame):
    """A search field over a list. It opens when created, and deletes itself when closed."""

    def __init__(self, parent: QWidget, prompt: str, choices: Iterable[PickerItem]) -> None:
        window = parent.window()
        super().__init__(window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._items = list(choices)
        self.visible_items: list[PickerItem] = []
        self.search_edit = builders.configure_widget(QLineEdit(), prompt, placeholderText=prompt)
        self.match_tree = builders.configure_widget(
            QTreeWidget(columnCount=3),
            "Matches",
            headerHidden=True,
            rootIsDecorated=False,
            uniformRowHeights=True,
        )
        self.match_tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header = self.match_tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setMaximumSectionSize(_WIDTH * 3 // 5)
        self._empty_label = builders.create_placeholder("Nothing matches.")
        self.setLayout(
            builders.create_vbox(self.search_edit, self.match_tree, self._empty_label, margin=8)
        )
        self.search_edit.textChanged.connect(self._apply_filter)
        self.search_edit.returnPressed.connect(self._activate_current_item)
        self.search_edit.installEventFilter(self)
        self.match_tree.itemClicked.connect(self._activate_current_item)
        self._apply_filter("")
        self.resize(_WIDTH, _HEIGHT)
        self.move(window.mapToGlobal(QPoint((window.width() - _WIDTH) // 2, 72)))
        self.show()
        self.search_edit.setFocus()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            return QApplication.sendEvent(self.match_tree, event)
        return False

    def _apply_filter(self, query: str) -> None:
        self.visible_items = filter_items(self._items, query)[:_MAX_VISIBLE_ITEMS]
        self.match_tree.clear()
        for choice in self.visible_items:
            item = QTreeWidgetItem(
                self.match_tree,
                [" ".join(choice.text.split()), choice.detail, choice.shortcut_text],
            )
            item.setDisabled(choice.callback is None)
            for column in (1, 2):
                item.setForeground(column, theme.get_colours().muted)
        if self.visible_items and self.visible_items[0].callback:
            self.match_tree.setCurrentIndex(self.match_tree.model().index(0, 0))
        self.match_tree.setVisible(bool(self.visible_items))
        self._empty_label.setVisible(not self.visible_items)

    def _activate_current_item(self) -> None:
        row = self.match_tree.currentIndex().row()
        callback = self.visible_items[row].callback if row >= 0 else None
        if callback:
            self.close()
            callback()
