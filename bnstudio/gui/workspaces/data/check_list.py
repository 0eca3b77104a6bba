"""Helpers for a `QListWidget` whose items have check boxes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem


def add_checkable_item(list_widget: QListWidget, text: str, *, is_checked: bool) -> None:
    """Append an item that has a check box."""
    set_item_checked(QListWidgetItem(text, list_widget), is_checked=is_checked)


def set_item_checked(item: QListWidgetItem, *, is_checked: bool) -> None:
    """Check or uncheck `item`."""
    item.setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)


def is_item_checked(item: QListWidgetItem) -> bool:
    """Return whether `item` is checked."""
    return item.checkState() == Qt.CheckState.Checked


def get_checked_texts(list_widget: QListWidget) -> list[str]:
    """Return the texts of the checked items, in row order."""
    items = map(list_widget.item, range(list_widget.count()))
    return [item.text() for item in items if is_item_checked(item)]
