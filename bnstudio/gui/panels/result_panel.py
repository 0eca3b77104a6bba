"""The panel that displays `ResultView`s: a summary, tables, a figure and an export menu."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QMenu, QSplitter, QToolButton, QWidget

from bnstudio.core.reports.figures import PRINT_STYLE, FigureBuilder, save_figure
from bnstudio.core.reports.result_view import ResultView
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.panels.figure_view import FigureView
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, file_dialogs, theme
from bnstudio.gui.widgets.result_table import ResultTableView

_MAX_TABLE_COUNT = 3
_MAX_WARNING_COUNT = 3
_MIN_TABLE_WIDTH_PIXELS = 200
_MAX_TABLE_WIDTH_PERCENT = 56


class ResultPanel(QWidget):
    """Shows up to three views side by side. A single view also shows its figure.

    The caller adds `export_button` and `row_figure_checkbox` to a layout of its own. The signals
    carry a view and a row index.
    """

    row_selected = Signal(object, int)
    row_activated = Signal(object, int)

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self._session = session
        self.views: list[ResultView] = []
        self.extra_export_actions: dict[str, Callable[[], object]] = {}

        self.summary_label = builders.create_label(word_wrap=True)
        self.summary_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.warnings_label = builders.create_label(role="muted", word_wrap=True)
        self.table_views = [ResultTableView(name) for _ in range(_MAX_TABLE_COUNT)]
        self.figure_view = FigureView(session.jobs, f"{name} figure")
        self.row_figure_checkbox = QCheckBox("Draw the chosen row")
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=8)
        for widget in (*self.table_views, self.figure_view):
            self._splitter.addWidget(widget)
        self.export_button = self._create_export_button()

        layout = builders.create_vbox(
            self.summary_label, self._splitter, self.warnings_label, spacing=4
        )
        self.setLayout(layout)
        layout.setStretch(1, 1)

        for view_index in range(_MAX_TABLE_COUNT):
            self._connect_table_signals(view_index)
        self.row_figure_checkbox.toggled.connect(self.update_figure)
        self.show_views([])

    def _create_export_button(self) -> QToolButton:
        button = builders.configure_widget(QToolButton(), "Export", text="Export")
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        theme.set_icon(button, "export")

        menu = QMenu(button)
        menu.aboutToShow.connect(partial(self._populate_export_menu, menu))
        button.setMenu(menu)
        return button

    def _connect_table_signals(self, view_index: int) -> None:
        table = self.table_views[view_index]
        table.selectionModel().currentRowChanged.connect(
            lambda index, _: self._on_row_changed(view_index, index.row())
        )
        table.activated.connect(
            lambda index: self.row_activated.emit(self.views[view_index], index.row())
        )

    def show_views(self, views: Sequence[ResultView]) -> None:
        """Replace the displayed results."""
        self.views = list(views[:_MAX_TABLE_COUNT])
        self.summary_label.setText(" ".join(view.summary for view in views if view.summary))
        warnings = list(dict.fromkeys(*view.warnings for view in views))
        self.warnings_label.setText(" ".join(warnings[:_MAX_WARNING_COUNT]))
        self.warnings_label.setVisible(bool(warnings))
        self.export_button.setEnabled(bool(views))

        has_figure = False
        has_row_figures = False
        if len(views) == 1:
            has_figure = views[0].figure_builder is not None
            has_row_figures = bool(views[0].get_row_figure_builder and views[0].row_count)
        self.row_figure_checkbox.setEnabled(has_row_figures)
        for table, view in zip(self.table_views, views, strict=False):
            table.setAccessibleName(view.title)
            table.show_rows(view.header, view.row_count, view.get_row)
        self._arrange_splitter(has_figure)
        self.update_figure()

    def _arrange_splitter(self, has_figure: bool) -> None:
        """Reset the splitter's sizes, but only if the set of visible widgets changes."""
        widgets = [*self.table_views, self.figure_view]
        visibilities = [index < len(self.views) for index in range(_MAX_TABLE_COUNT)]
        visibilities.append(has_figure)
        if visibilities == [not widget.isHidden() for widget in widgets]:
            return
        for widget, is_visible in zip(widgets, visibilities, strict=True):
            widget.setVisible(is_visible)

        max_width = self.width() * _MAX_TABLE_WIDTH_PERCENT // 100
        widths = [
            min(max(table.get_preferred_width(), _MIN_TABLE_WIDTH_PIXELS), max_width)
            for table in self.table_views
        ]
        widths.append(max(self.width() - widths[0], 1))
        # Sizes that exceed the splitter's width are treated as proportions.
        self._splitter.setSizes([10 * width for width in widths])

    def _on_row_changed(self, view_index: int, row: int) -> None:
        if row >= 0:
            self.row_figure_checkbox.setChecked(self.row_figure_checkbox.isEnabled())
            self.row_selected.emit(self.views[view_index], row)
            if self.row_figure_checkbox.isChecked():
                self.update_figure()

    def update_figure(self) -> None:
        """Draw the view's figure or, if that is selected, the figure of the current row."""
        figure_builder = None
        if len(self.views) == 1:
            [view] = self.views
            figure_builder = view.figure_builder
            row = self.table_views[0].currentIndex().row()
            if view.get_row_figure_builder and self.row_figure_checkbox.isChecked() and row >= 0:
                figure_builder = view.get_row_figure_builder(row)
        self.figure_view.show_figure(figure_builder)

    def _populate_export_menu(self, menu: QMenu) -> None:
        menu.clear()
        for table, view in zip(self.table_views, self.views, strict=False):
            suffix = f": {builders.escape_menu_text(view.title)}" if len(self.views) > 1 else ""
            menu.addAction(f"Copy the table{suffix}", table.copy_to_clipboard)
            export_table = partial(
                self._save_as, "Save the table", file_dialogs.TABLE_FORMATS, view.save_table
            )
            menu.addAction(f"Save the table{suffix}…", export_table)
            if figure_builder := self.figure_view.figure_builder or view.figure_builder:
                write_figure = partial(_save_figure, figure_builder)
                export_figure = partial(
                    self._save_as, "Save the figure", file_dialogs.IMAGE_FORMATS, write_figure
                )
                menu.addAction(f"Save the figure{suffix}…", export_figure)
            menu.addSeparator()
        for text, callback in self.extra_export_actions.items():
            menu.addAction(text, callback)

    def _save_as(
        self, title: str, suffixes: dict[str, str], write: Callable[[Path], object]
    ) -> None:
        if choice := self._session.file_dialogs.ask_save_path(title, suffixes):
            path, _ = choice
            self._session.start_write_job(path, as_task(lambda: write(path)))


def _save_figure(figure_builder: FigureBuilder, path: Path) -> None:
    save_figure(figure_builder(PRINT_STYLE), path)
