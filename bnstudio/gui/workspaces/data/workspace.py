"""The Data workspace: the column list, the rows, the column editor and the analysis views."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, override

from PySide6.QtCore import QRectF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QAction, QPainter, QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QSplitter,
    QStackedWidget,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
)

from bnstudio.core.data.column_summary import ColumnSummary, summarise_columns_task
from bnstudio.core.data.table import DataTable
from bnstudio.core.utils.formatting import format_count
from bnstudio.gui.panels.data_rows import DataRowsView
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, theme
from bnstudio.gui.widgets.model_index import AnyModelIndex
from bnstudio.gui.workspaces.data.column_editor import ColumnEditor
from bnstudio.gui.workspaces.data.compare_view import ModelComparisonView
from bnstudio.gui.workspaces.data.explore_view import ExplorationView
from bnstudio.gui.workspaces.data.ratings_view import RatingsView

_HEADER_LABELS = ("Column", "Read as", "Missing", "Histogram", "Node", "Remarks")
_COLUMN_WIDTHS = (190, 180, 70, 150, 140)
_MAX_BAR_COUNT = 60
_MAX_BAR_PITCH = 18
_BAR_GAP = 1.5
_MAX_FILE_NAME_LENGTH = 40
_MAX_WARNING_COUNT = 4
_MIN_MISSING_FRACTION = 0.001  # A column with missing values never shows 0.0%.
_NO_DATA_HINT = "Open a data file, or drop one here: CSV, TSV, text, Excel, ARFF or Netica cases."
_HEADER_ROW_TITLES: dict[int | None, str] = {
    None: "Header: automatic",
    0: "No header",
    **{row: f"Header in row {row}" for row in range(1, 21)},
}


class _ListPosition(NamedTuple):
    """The state of the column list that is kept when the list is refilled."""

    current_row: int = 0
    selected_names: Sequence[str] = ()
    scroll_offset: int = 0


class _HistogramDelegate(QStyledItemDelegate):
    """A delegate that paints the histogram of each row's `ColumnSummary`."""

    def __init__(self, workspace: DataWorkspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        super().paint(painter, option, index)
        counts = self._workspace.column_summaries[index.row()].histogram[:_MAX_BAR_COUNT]
        rect = QRectF(option.rect).adjusted(4, 3, -12, -2)
        pitch = min(rect.width() / max(len(counts), 1), _MAX_BAR_PITCH)
        bar_width = max(pitch - _BAR_GAP, 1)
        max_count = max([*counts, 1])
        for bar_index, count in enumerate(counts):
            height = max(rect.height() * count / max_count, 1)
            bar = QRectF(rect.x() + bar_index * pitch, rect.bottom() - height, bar_width, height)
            painter.fillRect(bar, theme.get_colours().bar)


class DataWorkspace(QStackedWidget):
    """The tabs that show the project's data table, or a notice if there is no table."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._summary_runner = LatestJobRunner(session.jobs)
        self._summarised_inputs: tuple[DataTable, object, object] | None = None
        self.column_summaries: list[ColumnSummary] = []
        self._list_position = _ListPosition()

        self._create_notice_page()
        self._create_toolbar()
        self._create_column_list()
        self._create_tabs()
        self._warnings_label = builders.create_label(role="muted", word_wrap=True)
        self._warnings_label.setContentsMargins(10, 0, 8, 0)
        layout = builders.create_vbox(self._toolbar_layout, self._warnings_label, spacing=2)
        layout.addWidget(self.tab_widget, stretch=1)
        self.addWidget(builders.create_container(layout))

        self._refresh_timer = QTimer(self, singleShot=True, interval=0)
        self._refresh_timer.timeout.connect(self._refresh)
        self.column_list.itemSelectionChanged.connect(self._show_selected_column)
        session.data_link.changed.connect(self._clear_summaries)
        session.data_link.changed.connect(self._refresh_timer.start)
        session.document.changed.connect(self._refresh_timer.start)

    def _create_notice_page(self) -> None:
        self.notice_label = builders.create_placeholder("")
        self._notice_button_layout = builders.create_hbox()
        button_row = builders.create_hbox(
            builders.STRETCH, self._notice_button_layout, builders.STRETCH
        )
        layout = builders.create_vbox(
            builders.STRETCH, self.notice_label, button_row, builders.STRETCH, margin=30
        )
        self.addWidget(builders.create_container(layout))

    def _create_toolbar(self) -> None:
        self.summary_label = builders.create_label(role="strong")
        self.sheet_combo = builders.configure_widget(QComboBox(), "Sheet")
        self.sheet_combo.textActivated.connect(lambda name: self._set_read_options(sheet=name))
        self.header_row_combo = builders.configure_widget(QComboBox(), "Header row")
        builders.populate_combo(self.header_row_combo, _HEADER_ROW_TITLES)
        self.header_row_combo.activated.connect(
            lambda: self._set_read_options(header_row=self.header_row_combo.currentData())
        )
        self._toolbar_layout = builders.create_hbox(
            self.summary_label,
            self.sheet_combo,
            self.header_row_combo,
            builders.STRETCH,
            spacing=10,
        )
        self._toolbar_layout.setContentsMargins(10, 8, 8, 0)

    def _create_column_list(self) -> None:
        self.column_list = builders.configure_widget(
            QTreeWidget(), "Columns", rootIsDecorated=False, uniformRowHeights=True
        )
        self.column_list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.column_list.setHeaderLabels(list(_HEADER_LABELS))
        histogram_index = _HEADER_LABELS.index("Histogram")
        self.column_list.setItemDelegateForColumn(histogram_index, _HistogramDelegate(self))
        for index, width in enumerate(_COLUMN_WIDTHS):
            self.column_list.setColumnWidth(index, width)

    def _create_tabs(self) -> None:
        self.rows_view = DataRowsView(self._session)
        self.column_editor = ColumnEditor(self._session)
        self.column_editor.setFixedWidth(300)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        splitter.addWidget(self.column_list)
        splitter.addWidget(self.rows_view)
        columns_layout = builders.create_hbox(splitter, self.column_editor, margin=8)

        self.comparison_view = ModelComparisonView(self._session)
        self.exploration_view = ExplorationView(self._session)
        self.ratings_view = RatingsView(self._session)
        self.tab_widget = builders.configure_widget(QTabWidget(), "Views of the data")
        self.tab_widget.addTab(builders.create_container(columns_layout), "Columns")
        self.tab_widget.addTab(self.comparison_view, "Compare")
        self.tab_widget.addTab(self.exploration_view, "Explore")
        self.tab_widget.addTab(self.ratings_view, "Ratings")

    def add_command_buttons(self, commands: Mapping[str, QAction]) -> None:
        """Add buttons for the data commands. `commands` maps command ids to actions."""
        self._notice_button_layout.addWidget(
            builders.create_push_button("Open data…", commands["open_data"].trigger)
        )
        for name in ("open_data", "learn_structure", "fit", "validate"):
            self._toolbar_layout.addWidget(
                builders.create_action_button(commands[name], show_text=True)
            )

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_timer.start()

    def _set_read_options(self, **values: object) -> None:
        self._session.data_link.edit_learning_config(
            "Set up data", lambda config: config.with_values(**values)
        )

    def _refresh(self) -> None:
        table = self._session.data_link.table
        self.setCurrentIndex(0 if table is None else 1)
        if table is None:
            self.notice_label.setText(self._describe_missing_table())
            return

        config = self._session.data_link.learning_config
        network = self._session.document.network
        inputs = (table, config.columns, network)
        if not self.isVisible() or inputs == self._summarised_inputs:
            return
        self._summarised_inputs = inputs
        self._show_table_details(table)
        self._show_header_row(config.header_row)
        self._summary_runner.start(
            summarise_columns_task(table, network, config.columns),
            label="Summarising the columns",
            on_done=self._show_summaries,
            on_error=self._session.messages.show_error,
        )

    def _describe_missing_table(self) -> str:
        data_link = self._session.data_link
        if data_link.error:
            return f"{data_link.error}\nOpen the data again. The settings are kept."
        return "Reading…" if data_link.learning_config.path else _NO_DATA_HINT

    def _show_table_details(self, table: DataTable) -> None:
        file_name = Path(self._session.data_link.learning_config.path).name
        size = f"{format_count(len(table), 'row')}, {format_count(len(table.columns), 'column')}"
        self.summary_label.setText(f"{file_name[:_MAX_FILE_NAME_LENGTH]}: {size}")
        self._warnings_label.setText(" ".join(table.warnings[:_MAX_WARNING_COUNT]))
        self._warnings_label.setVisible(bool(table.warnings))

        self.sheet_combo.clear()
        self.sheet_combo.addItems(list(table.sheet_names))
        self.sheet_combo.setCurrentText(table.sheet_name)
        self.sheet_combo.setVisible(len(table.sheet_names) > 1)

    def _show_header_row(self, header_row: int | None) -> None:
        titles = dict(_HEADER_ROW_TITLES)
        titles.setdefault(header_row, f"Header in row {header_row}")
        builders.populate_combo(self.header_row_combo, titles)
        self.header_row_combo.setCurrentText(titles[header_row])

    def _clear_summaries(self) -> None:
        """Remove the previous table's columns, and discard the job that is summarising them."""
        self._summary_runner.discard()
        self._summarised_inputs = None
        self._clear_list()
        self.column_editor.hide()

    def _clear_list(self) -> None:
        if self.column_summaries:
            self._list_position = _ListPosition(
                max(self.column_list.currentIndex().row(), 0),
                self._get_selected_names(),
                self.column_list.verticalScrollBar().value(),
            )
        self.column_list.clear()
        self.column_summaries = []

    def _show_summaries(self, summaries: list[ColumnSummary]) -> None:
        self._clear_list()
        position = self._list_position
        self.column_summaries = summaries
        self.column_editor.show()
        for summary in summaries:
            self._add_column_item(summary)

        current_row = min(position.current_row, len(summaries) - 1)
        self.column_list.setCurrentIndex(self.column_list.model().index(current_row, 0))
        with QSignalBlocker(self.column_list):
            for name in position.selected_names:
                for item in self.column_list.findItems(name, Qt.MatchFlag.MatchExactly):
                    item.setSelected(True)
        self._show_selected_column()
        self.column_list.verticalScrollBar().setValue(position.scroll_offset)

    def _add_column_item(self, summary: ColumnSummary) -> None:
        node_text = summary.node_name or ""
        if not node_text and summary.states and self._session.document.network:
            node_text = "none yet"
        missing_text = ""
        if summary.missing_count:
            row_count = len(self._session.data_link.table or ()) or 1
            missing_text = f"{max(summary.missing_count / row_count, _MIN_MISSING_FRACTION):.1%}"
        remarks = " ".join(summary.warnings)
        texts = [summary.name, summary.type_description, missing_text, "", node_text, remarks]

        item = QTreeWidgetItem(self.column_list, texts)
        colours = theme.get_colours()
        if summary.has_invalid_values:
            item.setIcon(0, theme.create_icon("warning", colours.danger))
        if not summary.states:
            item.setForeground(0, colours.muted)
            item.setForeground(1, colours.muted)

    def _get_selected_names(self) -> list[str]:
        return [item.text(0) for item in self.column_list.selectedItems()]

    def _show_selected_column(self) -> None:
        """Edit the current column if it is selected, and otherwise the first selected one."""
        selected_names = self._get_selected_names()
        if not selected_names:
            return
        summary = self.column_summaries[self.column_list.currentIndex().row()]
        if summary.name not in selected_names:
            summary = next(
                other for other in self.column_summaries if other.name == selected_names[0]
            )
        self.column_editor.show_column(summary, selected_names)
