"""A heat map of a square matrix, shown as a table."""

from collections.abc import Callable, Sequence
from typing import override

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QTableView

from bnstudio.core.utils.array_types import FloatArray
from bnstudio.gui.widgets import builders, theme
from bnstudio.gui.widgets.model_index import AnyModelIndex

_ROOT_INDEX = QModelIndex()
_MAX_COLOUR_WEIGHT = 0.7
_ROW_HEIGHT = 24
_MAX_TEXT_WIDTH = 120
_CELL_PADDING = 12
_SAMPLE_CELL_TEXT = "00,000"  # Determines the minimum column width.


class _HeatMapModel(QAbstractTableModel):
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    intensities: FloatArray = np.empty((0, 0))
    format_cell: Callable[[int, int], str]

    @override
    def rowCount(self, parent: AnyModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.intensities)

    @override
    def columnCount(self, parent: AnyModelIndex = _ROOT_INDEX) -> int:
        return self.rowCount(parent)

    @override
    def data(self, index: AnyModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        row = index.row()
        column = index.column()
        if role == Qt.ItemDataRole.DisplayRole:
            return self.format_cell(row, column)
        if role == Qt.ItemDataRole.BackgroundRole:
            return _get_cell_colour(float(self.intensities[row, column]))
        if role == Qt.ItemDataRole.ToolTipRole:
            cell_name = f"{self.row_names[row]} → {self.column_names[column]}"
            return builders.format_tooltip(f"{cell_name}: {self.format_cell(row, column)}")
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        return None

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        names = self.column_names if orientation == Qt.Orientation.Horizontal else self.row_names
        if role == Qt.ItemDataRole.DisplayRole and section < len(names):
            return names[section]
        return None


class HeatMapView(QTableView):
    """A square table in which each cell has a text and a background colour."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__(wordWrap=False)
        builders.configure_widget(self, accessible_name, tabKeyNavigation=False)
        self._model = _HeatMapModel(self)
        self.setModel(self._model)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)

    def set_matrix(
        self,
        row_names: Sequence[str],
        column_names: Sequence[str],
        intensities: FloatArray,
        format_cell: Callable[[int, int], str],
    ) -> None:
        """Replace the matrix.

        Parameters
        ----------
        intensities
            Shape (n, n). Values range from -1 (orange) through 0 (no colour) to 1 (blue).
        format_cell
            Returns a cell's text, given its row and column indices.
        """
        self._model.beginResetModel()
        self._model.row_names = row_names
        self._model.column_names = column_names
        self._model.intensities = intensities
        self._model.format_cell = format_cell
        self._model.endResetModel()

        metrics = self.fontMetrics()
        text_width = max(map(metrics.horizontalAdvance, [*column_names, _SAMPLE_CELL_TEXT]))
        column_width = min(text_width, _MAX_TEXT_WIDTH) + _CELL_PADDING
        self.horizontalHeader().setDefaultSectionSize(column_width)


def _get_cell_colour(intensity: float) -> QColor:
    colours = theme.get_colours()
    base_colour = colours.series[1] if intensity < 0 else colours.series[0]
    return theme.blend_colours(colours.surface, base_colour, _MAX_COLOUR_WEIGHT * abs(intensity))
