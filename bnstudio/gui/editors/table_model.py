"""A node's `ParameterTable` as a Qt table model."""

from collections.abc import Callable
from typing import Any, override

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QModelIndex,
    Qt,
)

from bnstudio.core.elicitation.parameter_tables import (
    ParameterTable,
    build_parameter_table,
)
from bnstudio.core.errors import ModelError, ParseError
from bnstudio.core.model.definitions.base import HeaderLevel
from bnstudio.core.model.definitions.cpt import is_invalid_row_sum
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import BoolArray, FloatArray
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number, parse_weight
from bnstudio.gui.state.document import Document, as_project_edit
from bnstudio.gui.widgets.model_index import AnyModelIndex

Role = Qt.ItemDataRole
MIN_RELIABLE_CASE_COUNT = 10

_ROOT = QModelIndex()


def _build_column_labels(table: ParameterTable) -> tuple[str, ...]:
    labels = list(table.column_labels)
    if table.has_sum_column:
        labels.append("Sum")
    if table.counts is not None:
        labels.append("Cases")
    return tuple(labels)


class ParameterTableModel(QAbstractTableModel):
    """An editable table of parameters, optionally transposed or in percent.

    A *cell* is a (row, column) pair of the `ParameterTable`, regardless of transposition. Summary
    columns may follow the parameters: the row's sum and, after fitting, its number of cases.
    """

    def __init__(self, document: Document, *, is_editable: bool = True) -> None:
        super().__init__(document)
        self._document = document
        self.is_editable = is_editable
        self.is_transposed = False
        self.is_in_percent = False
        self.parameter_table: ParameterTable | None = None
        self.rows: FloatArray = np.empty((0, 0))
        self.column_labels: tuple[str, ...] = ()
        self.parent_levels: list[HeaderLevel] = []
        self._pending_sum: tuple[int, float] | None = None

    def set_parameter_table(self, table: ParameterTable | None) -> None:
        """Show `table`. If only its values changed, the selection and any open editor are kept."""
        levels = table.header_levels if table else []
        labels = _build_column_labels(table) if table else ()
        old_table = self.parameter_table
        has_same_layout = (
            old_table is not None
            and table is not None
            and old_table.source_key == table.source_key
            and self.column_labels == labels
            and self.parent_levels == levels
        )
        if not has_same_layout:
            self.beginResetModel()
        self.parameter_table = table
        self.column_labels = labels
        self.parent_levels = levels
        self._pending_sum = None
        self.rows = table.rows if table else np.empty((0, 0))
        if has_same_layout:
            last_index = self.index(self.rowCount() - 1, self.columnCount() - 1)
            self.dataChanged.emit(self.index(0, 0), last_index)
        else:
            self.endResetModel()

    def set_display_options(self, *, transposed: bool, in_percent: bool) -> None:
        """Set the orientation and the number format."""
        self.beginResetModel()
        self.is_transposed = transposed
        self.is_in_percent = in_percent
        self._pending_sum = None
        self.endResetModel()

    @property
    def has_probabilities(self) -> bool:
        """Whether the cells are probabilities, as opposed to utilities or weights."""
        return bool(self.parameter_table and self.parameter_table.has_probabilities)

    @property
    def is_deterministic(self) -> bool:
        """Whether each row selects exactly one state."""
        return bool(self.parameter_table and self.parameter_table.is_one_hot)

    def to_cell(self, index: AnyModelIndex) -> tuple[int, int]:
        """Convert a model index to a cell."""
        return self._apply_transposition(index.row(), index.column())

    def to_model_index(self, row: int, state: int) -> QModelIndex:
        """Convert a cell to a model index."""
        model_row, model_column = self._apply_transposition(row, state)
        return self.index(model_row, model_column)

    def is_summary_cell(self, index: AnyModelIndex) -> bool:
        """Return whether `index` is in the column of sums or of case counts."""
        return bool(self.to_cell(index)[1] >= self.rows.shape[1])

    def has_few_cases(self, index: AnyModelIndex) -> bool:
        """Return whether `index` is a case count below `MIN_RELIABLE_CASE_COUNT`."""
        row, column = self.to_cell(index)
        counts = self.parameter_table.counts if self.parameter_table else None
        return bool(
            counts is not None
            and column > self.rows.shape[1]
            and counts[row] < MIN_RELIABLE_CASE_COUNT
        )

    def get_row_sum(self, row: int) -> float:
        """Return a row's sum, including any value being typed, or 1 if rows need not sum to 1."""
        if self.parameter_table is None or not self.parameter_table.has_sum_column:
            return 1.0
        if self._pending_sum:
            pending_row, pending_sum = self._pending_sum
            if pending_row == row:
                return pending_sum
        return float(self.rows[row].sum())

    def has_invalid_sum(self, row: int) -> bool:
        """Return whether a row's sum is neither 0 nor within rounding of 1."""
        return bool(is_invalid_row_sum(np.array(self.get_row_sum(row))))

    def parse_value(self, text: str) -> float:
        """Parse the text of a cell, or raise `ParseError`."""
        if not self.has_probabilities:
            return parse_number(text)
        value = parse_weight(text, in_percent=self.is_in_percent)
        if self.is_deterministic and value not in (0, 1):
            raise ParseError(f"A deterministic node's cells are 0 or 100%, not {text.strip()}.")
        return value

    def set_pending_value(self, index: AnyModelIndex, value: float | None) -> None:
        """Include an uncommitted `value` in its row's sum, or with None, stop doing so."""
        if not index.isValid():
            return
        row, state = self.to_cell(index)
        other_sum = float(np.delete(self.rows[row], state).sum())
        self._pending_sum = None if value is None else (row, other_sum + value)
        self.dataChanged.emit(
            self.to_model_index(row, 0), self.to_model_index(row, len(self.column_labels) - 1)
        )

    def build_selection_mask(self, selection: QItemSelection) -> BoolArray:
        """Return a mask of the selected parameters. A summary cell alone selects its whole row."""
        mask = np.zeros((len(self.rows), len(self.column_labels)), np.bool_)
        model_mask = mask.T if self.is_transposed else mask
        for index in range(selection.count()):
            block = selection.at(index)
            model_mask[block.top() : block.bottom() + 1, block.left() : block.right() + 1] = True
        parameter_mask: BoolArray = mask[:, : self.rows.shape[1]]
        parameter_mask[mask.any(axis=1) & ~parameter_mask.any(axis=1)] = True
        return parameter_mask

    def edit_rows(
        self,
        text: str,
        transform_rows: Callable[[FloatArray], FloatArray],
        reviewed_rows: BoolArray | None = None,
        merge_key: object = None,
    ) -> bool:
        """Apply `transform_rows` as one undo step named `text`. Return False if it was refused.

        The rows that change, and those in `reviewed_rows`, are marked as reviewed.
        """

        def edit_network(network: Network) -> Network:
            table = None
            if self.is_editable and self.parameter_table:
                table = build_parameter_table(network, self.parameter_table.node.name)
            if table is None:
                raise ModelError("Select a node with a table first.")
            mask = np.zeros(len(table.rows), np.bool_) if reviewed_rows is None else reviewed_rows
            return table.with_rows(transform_rows(table.rows), mask)

        return self._document.apply_edit(text, as_project_edit(edit_network), merge_key)

    def set_row(self, row: int, values: FloatArray) -> bool:
        """Replace one row, as an undo step. Return False if that was refused."""
        row_mask = np.arange(len(self.rows)) == row
        return self.edit_rows(
            "Edit table", lambda rows: np.where(row_mask[:, None], values, rows), row_mask
        )

    def format_value(self, value: float) -> str:
        """Format a parameter for display."""
        if self.is_deterministic:
            return "●" if value else "·"
        if not self.has_probabilities:
            return "cannot occur" if np.isnan(value) else f"{value:,.8g}"
        return f"{100 * value:.6g}%" if self.is_in_percent else f"{value:.6g}"

    @override
    def rowCount(self, parent: AnyModelIndex = _ROOT) -> int:
        row_count, _ = self._apply_transposition(len(self.rows), len(self.column_labels))
        return 0 if parent.isValid() else row_count

    @override
    def columnCount(self, parent: AnyModelIndex = _ROOT) -> int:
        _, column_count = self._apply_transposition(len(self.rows), len(self.column_labels))
        return 0 if parent.isValid() else column_count

    @override
    def flags(self, index: AnyModelIndex) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        is_editable = self.is_editable and not self.is_summary_cell(index)
        return flags | Qt.ItemFlag.ItemIsEditable if is_editable else flags

    @override
    def data(self, index: AnyModelIndex, role: int = Role.DisplayRole) -> Any:
        table = self.parameter_table
        if not index.isValid() or table is None or role not in (Role.DisplayRole, Role.EditRole):
            return None
        row, column = self.to_cell(index)
        if not self.is_summary_cell(index):
            value = float(self.rows[row, column])
            if role == Role.EditRole:
                in_percent = self.is_in_percent and self.has_probabilities
                return format_exact_number(value, in_percent=in_percent)
            text = self.format_value(value)
            return f"★ {text}" if table.is_optimal(row, column) else text

        if table.counts is not None and column > self.rows.shape[1]:
            text = f"{round(table.counts[row], 1):,g}"
            return f"few: {text}" if self.has_few_cases(index) else text

        row_sum = self.get_row_sum(row)
        if row_sum == 0:
            return "cannot occur"
        text = self.format_value(row_sum)
        return f"! {text}" if self.has_invalid_sum(row) else text

    @override
    def setData(self, index: AnyModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        def replace_cell(rows: FloatArray) -> FloatArray:
            rows = rows.copy()
            rows[self.to_cell(index)] = self.parse_value(str(value))
            return rows

        row_mask = np.arange(len(self.rows)) == self.to_cell(index)[0]
        return (
            index.isValid()
            and not self.is_summary_cell(index)
            and self.edit_rows("Edit table", replace_cell, row_mask)
        )

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        """For screen readers. The headers on screen paint themselves."""
        if self.parameter_table is None or role != Role.AccessibleTextRole:
            return None
        if (orientation == Qt.Orientation.Horizontal) != self.is_transposed:
            return self.column_labels[section]
        description = self.parameter_table.describe_condition(section)
        if self.parameter_table.unreviewed_flags[section]:
            description += ", unreviewed"
        return description

    def _apply_transposition(self, first: int, second: int) -> tuple[int, int]:
        return (second, first) if self.is_transposed else (first, second)
