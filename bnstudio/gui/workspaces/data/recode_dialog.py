"""The dialog that renames or merges a column's values, or marks them as missing."""

from collections.abc import Callable, Mapping
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QTableWidget, QTableWidgetItem

from bnstudio.core.utils.formatting import get_natural_sort_key
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders

_MAX_LISTED_VALUES = 500


class RecodeDialog(QDialog):
    """A table of a column's most frequent values, with an editable replacement for each.

    If the data are reloaded, it lists the new values and keeps the replacements that were typed.
    `on_accept` receives the mapping from values to replacements, if that differs from `recode`.
    """

    def __init__(
        self,
        session: Session,
        column_name: str,
        recode: Mapping[str, str],
        on_accept: Callable[[dict[str, str]], object],
    ) -> None:
        super().__init__(session.central_widget)
        self._data_link = session.data_link
        self._column_name = column_name
        self._initial_recode = recode
        self._recode = recode
        self._on_accept = on_accept
        self.source_labels: list[str] = []
        self.replacement_items: list[QTableWidgetItem] = []

        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Recode {column_name}")
        self.value_table = builders.configure_widget(QTableWidget(0, 3), "Values")
        self.value_table.setHorizontalHeaderLabels(["Value", "Rows", "Read as"])
        self.value_table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.value_table.verticalHeader().hide()
        help_label = builders.create_label(
            "Give values one name to merge them, or no name to mark them as missing.", "muted"
        )
        buttons, _ = builders.create_dialog_buttons(self, "Recode")
        self.setLayout(builders.create_vbox(help_label, self.value_table, buttons, margin=14))
        self.resize(480, 420)
        self._populate_table()
        session.data_link.changed.connect(self._populate_table)

    @override
    def accept(self) -> None:
        recode = self._read_recode()
        if recode != self._initial_recode:
            self._on_accept(recode)
        super().accept()

    def _read_recode(self) -> dict[str, str]:
        """Return the mapping with the typed replacements. Entries for unlisted values are kept."""
        recode = dict(self._recode)
        for label, item in zip(self.source_labels, self.replacement_items, strict=True):
            if item.text() != recode.get(label, label):
                recode[label] = item.text().strip()
                if recode[label] == label:
                    del recode[label]
        return recode

    def _count_frequent_values(self) -> dict[str, int]:
        table = self._data_link.table
        if table is None or self._column_name not in table.columns:
            return {}
        column = table[self._column_name]
        indices = (-column.label_counts).argsort(kind="stable")[:_MAX_LISTED_VALUES]
        return {column.labels[index]: int(column.label_counts[index]) for index in indices}

    def _populate_table(self) -> None:
        self.value_table.setCurrentCell(-1, -1)  # Commits the cell that is being edited.
        self._recode = self._read_recode()

        counts = self._count_frequent_values()
        self.source_labels = sorted(counts, key=get_natural_sort_key)
        self.replacement_items = [
            QTableWidgetItem(self._recode.get(label, label)) for label in self.source_labels
        ]
        self.value_table.setRowCount(len(self.source_labels))
        for row, label in enumerate(self.source_labels):
            for column_index, text in enumerate((label, f"{counts[label]:,}")):
                read_only_item = QTableWidgetItem(text)
                read_only_item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                self.value_table.setItem(row, column_index, read_only_item)
            self.value_table.setItem(row, 2, self.replacement_items[row])
