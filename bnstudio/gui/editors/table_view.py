"""The grid of the table editor: cell painting, keyboard entry, and the clipboard."""

from collections.abc import Callable
from typing import override

import numpy as np
from PySide6.QtCore import QAbstractItemModel, QEvent, QLocale, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QApplication,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from bnstudio.core.errors import ParseError
from bnstudio.core.model.edits import cpt_rows
from bnstudio.core.utils.array_types import BoolArray, FloatArray
from bnstudio.core.utils.number_parsing import format_number_block, parse_number_block
from bnstudio.gui.editors.table_headers import (
    TABLE_ROW_HEIGHT,
    GroupedHeaderView,
    HeaderCornerWidget,
)
from bnstudio.gui.editors.table_model import ParameterTableModel
from bnstudio.gui.widgets import builders, theme
from bnstudio.gui.widgets.model_index import AnyModelIndex

Hint = QAbstractItemDelegate.EndEditHint

_MIN_COLUMN_WIDTH = 96


def _is_control_enter(event: QKeyEvent) -> bool:
    is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
    return is_enter and Qt.KeyboardModifier.ControlModifier in event.modifiers()


class ParameterCellDelegate(QStyledItemDelegate):
    """Paints cells shaded by probability, and validates their text during typing."""

    def __init__(self, table_model: ParameterTableModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._table_model = table_model
        self.is_shaded = True

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        table_model = self._table_model
        colours = theme.get_colours()
        box = option.rect
        row, state = table_model.to_cell(index)
        fill_colour = colours.surface
        text_colour = colours.text
        if table_model.has_invalid_sum(row):
            fill_colour = colours.danger_fill
            text_colour = colours.danger if table_model.is_summary_cell(index) else text_colour
        elif table_model.has_few_cases(index):
            fill_colour = colours.evidence_fill
            text_colour = colours.evidence
        elif table_model.is_summary_cell(index) or table_model.get_row_sum(row) == 0:
            fill_colour = colours.window
            text_colour = colours.muted
        elif self.is_shaded and table_model.has_probabilities:
            fill_colour = theme.blend_colours(
                fill_colour, colours.bar, 0.42 * min(table_model.rows[row, state], 1)
            )
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.fillRect(
            box,
            theme.blend_colours(fill_colour, colours.accent, 0.12) if is_selected else fill_colour,
        )
        if is_selected:
            painter.setPen(colours.accent)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for inset in range(2 if option.state & QStyle.StateFlag.State_HasFocus else 1):
                painter.drawRect(box.adjusted(inset, inset, -1 - inset, -1 - inset))
        if (
            table_model.parameter_table
            and table_model.parameter_table.unreviewed_flags[row]
            and not table_model.is_summary_cell(index)
        ):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colours.evidence)
            painter.drawPolygon([box.topLeft() + QPoint(x, y) for x, y in ((0, 0), (7, 0), (0, 7))])
        painter.setPen(text_colour)
        alignment = (
            Qt.AlignmentFlag.AlignHCenter
            if table_model.is_deterministic
            else Qt.AlignmentFlag.AlignRight
        )
        painter.drawText(
            box.adjusted(4, 0, -8, 0),
            alignment | Qt.AlignmentFlag.AlignVCenter,
            table_model.data(index),
        )

    @override
    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: AnyModelIndex
    ) -> QWidget:
        editor = QLineEdit(parent, alignment=Qt.AlignmentFlag.AlignRight)
        cell = self._table_model.to_cell(index)

        def on_text_edited(text: str) -> None:
            try:
                value = self._table_model.parse_value(text)
            except ParseError:
                value = None
            builders.set_style_property(editor, "invalid", value is None)
            self._table_model.set_pending_value(self._table_model.to_model_index(*cell), value)

        editor.textEdited.connect(on_text_edited)
        return editor

    @override
    def setModelData(
        self, editor: QWidget, model: QAbstractItemModel, index: AnyModelIndex
    ) -> None:
        editor.setProperty("invalid", not model.setData(index, editor.property("text")))

    @override
    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            editor.setProperty("required_only", _is_control_enter(event))
        return super().eventFilter(editor, event)


class ParameterTableView(QTableView):
    """A table view with grouped headers for the parents' states."""

    def __init__(self, table_model: ParameterTableModel) -> None:
        super().__init__()
        self.table_model = table_model
        self.cell_delegate = ParameterCellDelegate(table_model, self)
        self._corner = HeaderCornerWidget(self)
        self._top_header = GroupedHeaderView(Qt.Orientation.Horizontal, self)
        self._side_header = GroupedHeaderView(Qt.Orientation.Vertical, self)
        self.setHorizontalHeader(self._top_header)
        self.setVerticalHeader(self._side_header)
        self._side_header.setDefaultSectionSize(TABLE_ROW_HEIGHT)
        self.setModel(table_model)
        self.setItemDelegate(self.cell_delegate)
        self.setAccessibleName("Probability table")
        self.setTabKeyNavigation(False)
        table_model.modelReset.connect(self._update_headers)
        self.clicked.connect(self._select_outcome)
        self._update_headers()

    @property
    def selected_cell_mask(self) -> BoolArray:
        """A mask of the selected parameters, of shape (rows, columns)."""
        return self.table_model.build_selection_mask(self.selectionModel().selection())

    @property
    def selected_row_mask(self) -> BoolArray:
        """A mask of the rows that have a selected cell."""
        return np.array(self.selected_cell_mask.any(axis=1))

    def compute_preferred_width(self) -> int:
        """Return the width at which all columns are visible."""
        return self._side_header.preferred_thickness + self._top_header.length() + 40

    def focus_cell(self, row: int, state: int = 0) -> None:
        """Make a cell current, and take the keyboard focus."""
        self.setCurrentIndex(self.table_model.to_model_index(row, state))
        self.setFocus()

    def focus_next_cell(self, position: int, step: int, *, required_only: bool = False) -> None:
        """Move `step` cells from the row-major index `position`.

        `required_only` skips the cells that the definition derives from others.
        """
        if (parameter_table := self.table_model.parameter_table) is None:
            return
        for index in range(position + step, parameter_table.rows.size if step > 0 else -1, step):
            cell = divmod(index, parameter_table.rows.shape[1])
            if not required_only or parameter_table.is_input_required(*cell):
                self.focus_cell(*cell)
                return

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        row, state = self.table_model.to_cell(index)
        if self.table_model.is_deterministic and event.key() == Qt.Key.Key_Space:
            self._select_outcome(index)
            self.focus_cell(min(row + 1, len(self.table_model.rows) - 1), state)
        elif _is_control_enter(event) and self.state() != QTableView.State.EditingState:
            self.focus_next_cell(
                row * self.table_model.rows.shape[1] + state, 1, required_only=True
            )
        else:
            super().keyPressEvent(event)

    def _select_outcome(self, index: AnyModelIndex) -> None:
        # The keypad's Enter key sets KeypadModifier, and on macOS so do the arrow keys.
        modifiers = QApplication.keyboardModifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if self.table_model.is_deterministic and index.isValid() and not modifiers:
            row, state = self.table_model.to_cell(index)
            self.table_model.set_row(row, np.eye(self.table_model.rows.shape[1])[state])

    def transform_selection(
        self, text: str, transform: Callable[[FloatArray, BoolArray], FloatArray]
    ) -> None:
        """Apply a function of `cpt_rows` to the selected cells or, with none, to all cells."""
        mask = self.selected_cell_mask
        if not mask.any():
            mask = np.ones_like(mask)
        row_mask = np.array(mask.any(axis=1))
        self.table_model.edit_rows(text, lambda rows: transform(rows, mask), row_mask)

    def copy_selection(self) -> None:
        """Copy the selected cells as tab-separated text, with the locale's decimal mark."""
        table_model = self.table_model
        mask = self.selected_cell_mask
        if not mask.any():
            return
        values = np.where(mask, table_model.rows, np.nan)
        block = values[np.ix_(mask.any(axis=1), mask.any(axis=0))]
        text = format_number_block(
            block.T if table_model.is_transposed else block,
            in_percent=table_model.is_in_percent and table_model.has_probabilities,
            decimal_mark=QLocale().decimalPoint(),
        )
        QApplication.clipboard().setText(text)

    def paste_from_clipboard(self) -> None:
        """Paste a block of numbers at the selection, as one undo step."""

        def paste_block(values: FloatArray) -> FloatArray:
            block = parse_number_block(
                QApplication.clipboard().text(), self.table_model.parse_value
            )
            return cpt_rows.paste_block(
                values,
                self.selected_cell_mask,
                block.T if self.table_model.is_transposed else block,
            )

        self.table_model.edit_rows("Paste into table", paste_block)

    @override
    def closeEditor(self, editor: QWidget, hint: Hint) -> None:
        """Move to the next parameter on Enter or Tab, skipping the summary columns."""
        index = self.currentIndex()
        is_invalid = editor.property("invalid")
        required_only = bool(editor.property("required_only"))
        self.table_model.set_pending_value(index, None)
        super().closeEditor(editor, Hint.NoHint)
        step = {Hint.SubmitModelCache: 1, Hint.EditNextItem: 1, Hint.EditPreviousItem: -1}.get(hint)
        if step and index.isValid() and not is_invalid:
            row, state = self.table_model.to_cell(index)
            self.focus_next_cell(
                row * self.table_model.rows.shape[1] + state, step, required_only=required_only
            )

    @override
    def dataChanged(self, first: AnyModelIndex, last: AnyModelIndex, roles: object = ()) -> None:
        """Only repaint: Qt would also overwrite the text that is being typed."""
        self.viewport().update()

    @override
    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        # A group's label keeps to the top of the view, so the old pixels cannot just be shifted.
        self._top_header.viewport().update()
        self._side_header.viewport().update()

    @override
    def updateGeometries(self) -> None:
        super().updateGeometries()
        self._corner.setGeometry(
            self.frameWidth(),
            self.frameWidth(),
            self._side_header.width(),
            self._top_header.height(),
        )
        self._corner.raise_()

    def _update_headers(self) -> None:
        table_model = self.table_model
        value_label = "Probability" if table_model.has_probabilities else "Value"
        parent_levels = table_model.parent_levels or [("", (value_label,))]
        parent_header = self._side_header
        state_header = self._top_header
        longest_parent_name = ""
        if table_model.is_transposed:
            parent_header = self._top_header
            state_header = self._side_header
            # The parents' names are then above the states, whose header must be as wide.
            longest_parent_name = max((name for name, _ in parent_levels), key=len)

        parent_header.set_levels(parent_levels)
        state_labels = table_model.column_labels or ("",)
        state_header.set_levels([("", state_labels)], min_width_text=longest_parent_name)
        self._corner.header_view = parent_header
        _, column_labels = self._top_header.levels[-1]
        column_width = self._top_header.compute_level_width(column_labels)
        self._top_header.setDefaultSectionSize(max(column_width, _MIN_COLUMN_WIDTH))
        self.updateGeometries()
        self._corner.update()
