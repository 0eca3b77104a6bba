"""Input fields that show a value of the document, and commit typed text through a callback."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractItemView,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from bnstudio.core.errors import BnError
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number
from bnstudio.gui.widgets import builders


class CommitLineEdit(QLineEdit):
    """A line edit that commits on Enter or loss of focus, and reverts if the text is refused."""

    def __init__(self, name: str, commit: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._commit = commit
        self._committed_text = ""
        self.editingFinished.connect(self._commit_text)

    def set_committed_text(self, text: str) -> None:
        """Show the document's value. Typing in progress is kept if that value is unchanged."""
        if text != self._committed_text or not self.hasFocus():
            self.setText(text)
            self.setCursorPosition(0)
        self._committed_text = text

    def _commit_text(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._commit(self.text().strip())
            self.setText(self._committed_text)


class NumberLineEdit(CommitLineEdit):
    """A `CommitLineEdit` that commits a number, or None if it is empty."""

    def __init__(
        self,
        name: str,
        commit: Callable[[float | None], object],
        on_error: Callable[[BnError], object],
    ) -> None:
        def parse_and_commit(text: str) -> None:
            try:
                commit(parse_number(text) if text else None)
            except BnError as error:
                on_error(error)

        super().__init__(name, parse_and_commit)
        self.setToolTip(name)
        self.setMaximumWidth(76)

    def set_committed_number(self, number: float | None) -> None:
        """Show the document's value, without rounding it."""
        self.set_committed_text("" if number is None else format_exact_number(number))


class NotesTextEdit(QPlainTextEdit):
    """A text edit that commits every keystroke, so that autosave includes a long note."""

    def __init__(self, prompt: str, commit: Callable[[str], object]) -> None:
        super().__init__(placeholderText=prompt, tabChangesFocus=True)
        self.setAccessibleName("Notes")
        self.setMinimumHeight(52)
        self.textChanged.connect(lambda: commit(self.toPlainText()))

    def set_committed_text(self, text: str) -> None:
        """Show the document's text, without committing it again."""
        if text != self.toPlainText():
            with QSignalBlocker(self):
                self.setPlainText(text)


class NameListPanel(QWidget):
    """A reorderable list of names. More buttons can be added to `actions_layout`."""

    names_reordered = Signal(object)
    item_renamed = Signal(str, str)

    def __init__(self, heading: str, *, is_editable: bool) -> None:
        super().__init__()
        self.names: tuple[str, ...] = ()
        self._is_editable = is_editable
        self.name_list = builders.configure_widget(QListWidget(), heading)
        self.name_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if is_editable:
            self.name_list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
            self.name_list.setToolTip("Double-click to rename")
        self.move_up_button = builders.create_icon_button(
            "arrow-up", "Move up", lambda: self._move_current_item(-1)
        )
        self.move_down_button = builders.create_icon_button(
            "arrow-down", "Move down", lambda: self._move_current_item(1)
        )
        self.actions_layout = builders.create_hbox(
            builders.create_label(heading, "muted"),
            builders.STRETCH,
            self.move_up_button,
            self.move_down_button,
            spacing=0,
        )
        self.setLayout(builders.create_vbox(self.actions_layout, self.name_list, spacing=2))
        self.name_list.itemChanged.connect(self._on_item_changed)

    @property
    def selected_names(self) -> list[str]:
        """The selected names, in list order."""
        return [
            self.names[row]
            for row in sorted(index.row() for index in self.name_list.selectedIndexes())
        ]

    def set_names(self, names: Sequence[str], labels: Sequence[str] = ()) -> None:
        """Show `names`, or their `labels`. The items are reused, since one may be being edited."""
        if len(names) != len(self.names):
            self.name_list.clearSelection()
        self.names = tuple(names)
        with QSignalBlocker(self.name_list):
            while self.name_list.count() > len(names):
                self.name_list.takeItem(self.name_list.count() - 1)
            for row, label in enumerate(labels or names):
                item = self.name_list.item(row) or QListWidgetItem(self.name_list)
                item.setText(label)
                if self._is_editable:
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.name_list.setFixedHeight(
            self.name_list.sizeHintForRow(0) * min(len(names), 6) + 6 if names else 0
        )

    def edit_name(self, name: str) -> None:
        """Open the inline editor of the item `name`."""
        if name in self.names:
            self.name_list.setCurrentRow(self.names.index(name))
            self.name_list.editItem(self.name_list.currentItem())

    def _move_current_item(self, step: int) -> None:
        row = self.name_list.currentRow()
        names = list(self.names)
        if self.selected_names and 0 <= row + step < len(names):
            names.insert(row + step, names.pop(row))
            self.names_reordered.emit(names)
            self.name_list.setCurrentRow(row + step)

    def _on_item_changed(self, item: QListWidgetItem) -> None:
        old_name = self.names[self.name_list.row(item)]
        new_name = item.text().strip()
        with QSignalBlocker(self.name_list):
            item.setText(old_name)
        self.item_renamed.emit(old_name, new_name)
