"""A read-only table of results."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import override

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QSignalBlocker,
    Qt,
)
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QTableView, QWidget

from bnstudio.core.data.csv_writer import format_delimited_text
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.model_index import AnyModelIndex

_ROOT = QModelIndex()
_MIN_ELIDED_WIDTH = 150


def select_rows(view: QAbstractItemView, rows: Iterable[int]) -> None:
    """Select `rows` without emitting a signal.

    Consecutive rows form one range, because Qt's time is quadratic in the number of ranges.
    """
    model = view.model()
    ranges = QItemSelection()
    for _, pairs in groupby(enumerate(sorted(rows)), lambda pair: pair[1] - pair[0]):
        run = [row for _, row in pairs]
        ranges.select(model.index(run[0], 0), model.index(run[-1], 0))
    flags = QItemSelectionModel.SelectionFlag
    with QSignalBlocker(view.selectionModel()):
        view.selectionModel().select(ranges, flags.ClearAndSelect | flags.Rows)
    view.viewport().update()


class ResultTableModel(QAbstractTableModel):
    """A table of text, whose rows are requested from `get_row` on demand."""

    header: Sequence[str] = ()
    row_count = 0
    get_row: Callable[[int], Sequence[str]]

    @override
    def rowCount(self, parent: AnyModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else self.row_count

    @override
    def columnCount(self, parent: AnyModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.header)

    @override
    def data(self, index: AnyModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.ToolTipRole:
            return builders.format_tooltip(self.get_row(index.row())[index.column()])
        if role == Qt.ItemDataRole.DisplayRole:
            return self.get_row(index.row())[index.column()]
        return None

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        is_visible = (
            role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        )
        return self.header[section] if is_visible and section < len(self.header) else None


class ResultTableView(QTableView):
    """A read-only table that formats only its visible rows."""

    def __init__(self, name: str) -> None:
        super().__init__(wordWrap=False, showGrid=False)
        builders.configure_widget(self, name, tabKeyNavigation=False)
        self.table_model = ResultTableModel(self)
        self._preferred_widths = list[int]()
        self.setModel(self.table_model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(24)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setResizeContentsPrecision(30)

    def show_rows(
        self, header: Sequence[str], row_count: int, get_row: Callable[[int], Sequence[str]]
    ) -> None:
        """Replace the content. `get_row` returns the cells of a row, given its index."""
        self.table_model.beginResetModel()
        self.table_model.header = header
        self.table_model.row_count = row_count
        self.table_model.get_row = get_row
        self.table_model.endResetModel()
        self._preferred_widths = [
            max(self.sizeHintForColumn(column), self.horizontalHeader().sectionSizeHint(column))
            + 12
            for column in range(min(len(header), 20))
        ]
        self._fit_columns()

    def get_preferred_width(self) -> int:
        """Return the width at which no cell is elided."""
        return sum(self._preferred_widths) + 16

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Shrink the widest columns until all fit, so that numeric columns stay visible."""
        available_width = self.viewport().width()
        max_width = min(max(self._preferred_widths, default=0), 2000)
        widths = [min(width, max_width) for width in self._preferred_widths]
        while max_width > _MIN_ELIDED_WIDTH and sum(widths) > available_width:
            max_width -= 4
            widths = [min(width, max_width) for width in widths]
        if len(widths) == self.table_model.columnCount() > 0:
            widths[-1] = max(widths[-1], available_width - sum(widths[:-1]))
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)

    def create_copy_button(self) -> QWidget:
        """Create a button that calls `copy_to_clipboard`."""
        return builders.create_icon_button(
            "copy", "Copy the table for a spreadsheet", self.copy_to_clipboard
        )

    def copy_to_clipboard(self) -> None:
        """Copy the header and all rows as tab-separated text."""
        rows = [
            self.table_model.header,
            *(self.table_model.get_row(row) for row in range(self.table_model.row_count)),
        ]
        QApplication.clipboard().setText(format_delimited_text(rows))

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_to_clipboard()
        else:
            super().keyPressEvent(event)
