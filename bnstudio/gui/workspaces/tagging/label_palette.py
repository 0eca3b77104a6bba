"""The Label page's list of labels."""

import string
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QPixmap
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from bnstudio.core.tagging.schemes import OUTSIDE_TAG
from bnstudio.gui.widgets import builders, theme
from bnstudio.gui.workspaces.tagging.token_view import get_label_colour

_SHORTCUT_KEYS = tuple(string.digits)
_SWATCH_SIZE = 12


class LabelPalette(QWidget):
    """A list of labels with their shortcut keys, and a field that finds or adds a label.

    `label_chosen` is emitted with the label, or with an empty string if the user cancels.
    """

    label_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._labels: list[str] = []
        self._theme_colours: theme.ThemeColours | None = None

        self.search_field = builders.configure_widget(
            QLineEdit(), "Label", placeholderText="Find or add a label"
        )
        self.label_list = builders.configure_widget(QListWidget(), "Labels")
        self.spans_checkbox = QCheckBox("Label spans (BIO)")
        self.spans_checkbox.setChecked(True)
        self.setLayout(
            builders.create_vbox(self.search_field, self.label_list, self.spans_checkbox)
        )

        self.search_field.installEventFilter(self)
        self.search_field.textChanged.connect(self._populate_list)
        self.label_list.itemClicked.connect(self._choose_item)
        self.label_list.itemActivated.connect(self._choose_item)

    def set_labels(self, labels: list[str]) -> None:
        """List the outside tag and `labels`, unless both they and the theme are unchanged."""
        colours = theme.get_colours()
        if labels != self._labels or colours != self._theme_colours:
            self._labels = labels
            self._theme_colours = colours
            self._populate_list()

    def handle_key_text(self, text: str) -> None:
        """Choose the label whose shortcut is the digit `text`. Any other text starts a search."""
        if text not in _SHORTCUT_KEYS:
            self.search_field.setFocus()
            self.search_field.setText(text)
            return

        choices = [OUTSIDE_TAG, *self._labels]
        index = int(text)
        if index < len(choices):
            self.label_chosen.emit(choices[index])

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False

        match event.key():
            case Qt.Key.Key_Up | Qt.Key.Key_Down:
                self.label_list.keyPressEvent(event)
            case Qt.Key.Key_Return | Qt.Key.Key_Enter:
                self._choose_item(self.label_list.currentItem())
            case Qt.Key.Key_Escape:
                self._choose_item(None)
            case _:
                return False
        return True

    def _populate_list(self) -> None:
        """List the labels that start with the search text, and an "Add" item if it is new."""
        query = "_".join(self.search_field.text().split())
        choices = [OUTSIDE_TAG, *self._labels]

        self.label_list.clear()
        for index, label in enumerate(choices):
            if label.casefold().startswith(query.casefold()):
                shortcut = _SHORTCUT_KEYS[index] if index < len(_SHORTCUT_KEYS) else " "
                self._add_item(label, f"{shortcut}  {label}")
        if query and query not in choices:
            self._add_item(query, f"Add {query}")
        self.label_list.setCurrentRow(0 if query else -1)

    def _add_item(self, label: str, text: str) -> None:
        swatch = QPixmap(_SWATCH_SIZE, _SWATCH_SIZE)
        colour_name = get_label_colour(label, self._labels)
        if colour_name:
            swatch.fill(theme.get_colours().get_header_colour(colour_name))
        else:
            swatch.fill(Qt.GlobalColor.transparent)
        item = QListWidgetItem(QIcon(swatch), text, self.label_list)
        item.setData(Qt.ItemDataRole.UserRole, label)

    def _choose_item(self, item: QListWidgetItem | None) -> None:
        label = item.data(Qt.ItemDataRole.UserRole) if item else ""
        self.search_field.clear()
        self.label_chosen.emit(label)
