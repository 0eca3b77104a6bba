"""A view of the data's rows, in which selecting a row enters it as evidence."""

from typing import override

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from bnstudio.core.data.encoding import extract_row_evidence
from bnstudio.core.data.table import Column, DataTable
from bnstudio.core.project.project import Project
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.model_index import AnyModelIndex

_ROOT_INDEX = QModelIndex()
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_ROW_HEIGHT = 24
_COLUMN_WIDTH = 120


class _DataRowsModel(QAbstractTableModel):
    """A read-only model of a `DataTable`, which formats each cell on demand."""

    table: DataTable | None = None
    columns: tuple[Column, ...] = ()

    @override
    def rowCount(self, parent: AnyModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() or self.table is None else len(self.table)

    @override
    def columnCount(self, parent: AnyModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.columns)

    @override
    def data(self, index: AnyModelIndex, role: int = _DISPLAY_ROLE) -> str | None:
        if role != _DISPLAY_ROLE:
            return None
        return self.columns[index.column()].get_cell_text(index.row())

    @override
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE
    ) -> str | None:
        if role != _DISPLAY_ROLE or self.table is None:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return self.columns[section].name
        return str(self.table.row_numbers[section])


class DataRowsView(QTableView):
    """A table of the linked data. Selecting a row replaces the evidence with its values."""

    def __init__(self, session: Session) -> None:
        super().__init__(wordWrap=False)
        self._session = session
        self._model = _DataRowsModel(self)
        builders.configure_widget(self, "Rows of the data", tabKeyNavigation=False)
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setDefaultSectionSize(_COLUMN_WIDTH)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)

        self.selectionModel().selectionChanged.connect(self._enter_selected_row)
        session.data_link.changed.connect(self._update_model)
        self._update_model()

    def _update_model(self) -> None:
        table = self._session.data_link.table
        self._model.beginResetModel()
        self._model.table = table
        self._model.columns = tuple(table.columns.values()) if table else ()
        self._model.endResetModel()

    def _enter_selected_row(self) -> None:
        table = self._model.table
        document = self._session.document
        selected_ranges = self.selectionModel().selection()
        if not table or not selected_ranges.count() or not document.network:
            return

        row = selected_ranges.at(0).top()

        def enter_row(project: Project) -> Project:
            column_options = project.learning_config.columns
            evidence = extract_row_evidence(table, row, project.network, column_options)
            return project.with_evidence(evidence)

        document.apply_edit("Enter a row as evidence", enter_row, merge_key="row")
