"""The dialog of File > New from template."""

from collections.abc import Callable
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QListWidget

from bnstudio.core.data.readers import read_table
from bnstudio.core.data.table import DataTable
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.templates.builders import NETWORK_TEMPLATES, find_compatible_columns
from bnstudio.core.operations.temporal import build_template_project
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import Job
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, file_dialogs
from bnstudio.gui.workspaces.data.check_list import add_checkable_item, get_checked_texts
lazy from bnstudio.core.learning.templates.model_selection import (
    TemplateFitResult,
    fit_template_task,
)


class TemplateDialog(QDialog):
    """A dialog that fits a network template to a data file.

    Fitting continues after the dialog has closed, and ends by calling `on_fitted`.
    """

    def __init__(
        self, session: Session, *, on_fitted: Callable[[Project, TemplateFitResult], object]
    ) -> None:
        super().__init__(session.central_widget)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("New from template")
        self._on_fitted = on_fitted
        self._session = session
        self._table = session.data_link.table
        self._config = session.data_link.learning_config
        self._read_runner = LatestJobRunner(self._session.jobs)

        self.choose_file_button = builders.create_push_button("Choose a file…", self._choose_file)
        self._description_label = builders.create_label(role="muted", word_wrap=True)
        self.template_combo = builders.configure_widget(QComboBox(), "Template")
        self.sequence_combo = builders.configure_widget(QComboBox(), "Sequences")
        for key, template in NETWORK_TEMPLATES.items():
            self.template_combo.addItem(template.title, key)
        self.column_list = builders.configure_widget(QListWidget(), "Columns")
        self.count_spin_box = builders.create_spin_box(
            "How many", 0, 100, lambda _: None, specialValueText="Picked by BIC"
        )
        self._count_label = builders.create_label()

        self._form = QFormLayout(verticalSpacing=8)
        for label, field in (
            ("Data", self.choose_file_button),
            ("Template", self.template_combo),
            ("Columns", self.column_list),
            ("Sequences", self.sequence_combo),
        ):
            self._form.addRow(label, field)
        self._form.addRow(self._count_label, self.count_spin_box)
        buttons, self._accept_button = builders.create_dialog_buttons(self, "Build and fit")
        self.setLayout(
            builders.create_vbox(
                self._form, self._description_label, buttons, margin=14, spacing=10
            )
        )
        self.resize(480, 440)
        self.template_combo.currentIndexChanged.connect(self._show_template)
        self.column_list.itemChanged.connect(self._update_accept_button)
        self._show_table()
        self._session.data_link.changed.connect(self._on_linked_data_changed)

    @override
    def done(self, result: int) -> None:
        self._read_runner.discard()
        if result == QDialog.DialogCode.Accepted and self._table is not None:
            self._start_fitting(self._table)
        super().done(result)

    def _start_fitting(self, table: DataTable) -> None:
        sequence_column = ""
        if self.sequence_combo.isVisible():
            sequence_column = self.sequence_combo.currentData()
        count = None
        if self.count_spin_box.isVisible():
            count = self.count_spin_box.value() or None
        checked_columns = get_checked_texts(self.column_list)
        task = _fit_project_task(
            self.template_combo.currentData(),
            table,
            _with_sequence_column(self._config, sequence_column),
            [name for name in checked_columns if name != sequence_column],
            count,
        )

        # The dialog is deleted before the job ends, so the callbacks must not refer to it.
        on_fitted = self._on_fitted
        messages = self._session.messages
        job = Job(
            "Fitting the template",
            on_done=lambda result: on_fitted(*result),
            on_error=lambda error: messages.show_message("learning", str(error), "error"),
        )
        self._session.jobs.start(job, task)

    def _on_linked_data_changed(self) -> None:
        """Use the reloaded table, unless another file was chosen in this dialog.

        The checked columns are preserved if the column names are unchanged.
        """
        data_link = self._session.data_link
        if self._config.path != data_link.learning_config.path:
            return
        self._table = data_link.table
        if (
            data_link.table is not None
            and list(data_link.table.columns) != self._get_column_names()
        ):
            self._show_table()
        self._update_accept_button()

    def _get_column_names(self) -> list[str]:
        return [self.column_list.item(row).text() for row in range(self.column_list.count())]

    def _update_accept_button(self) -> None:
        has_checked_columns = bool(get_checked_texts(self.column_list))
        self._accept_button.setEnabled(self._table is not None and has_checked_columns)

    def _choose_file(self) -> None:
        path = self._session.file_dialogs.ask_open_path(
            "Open data", file_dialogs.DATA_FILTER, self._config.path, record_as_input=False
        )
        if not path:
            return

        def use_table(table: DataTable) -> None:
            self._table = table
            self._config = LearningConfig(path=str(path.absolute()))
            self._show_table()

        self._read_runner.start(
            as_task(lambda: read_table(path)),
            label="Reading",
            on_done=use_table,
            on_error=lambda error: self._description_label.setText(str(error)),
        )

    def _show_table(self) -> None:
        self.sequence_combo.clear()
        self.sequence_combo.addItem("All rows are one sequence", "")
        if self._table is not None:
            file_name = Path(self._config.path).name
            self.choose_file_button.setText(builders.escape_menu_text(file_name))
            for name in self._table.columns:
                self.sequence_combo.addItem(f"A new one where {name} changes", name)
            indices = map(self.sequence_combo.findData, _get_sequence_columns(self._config))
            self.sequence_combo.setCurrentIndex(max(indices, default=0))
        self._show_template()

    def _show_template(self) -> None:
        template = NETWORK_TEMPLATES[self.template_combo.currentData()]
        self._description_label.setText(template.description)
        self._count_label.setText(template.count_label.title())
        self._form.setRowVisible(self.count_spin_box, bool(template.count_label))
        self._form.setRowVisible(self.sequence_combo, template.is_temporal)
        self.column_list.clear()
        if self._table is not None:
            compatible_columns = find_compatible_columns(template, self._table, self._config)
            for name in self._table.columns:
                add_checkable_item(self.column_list, name, is_checked=name in compatible_columns)
        self._update_accept_button()


def _get_sequence_columns(config: LearningConfig) -> list[str]:
    return [name for name, settings in config.columns.items() if settings.role == "sequence"]


def _with_sequence_column(config: LearningConfig, sequence_column: str) -> LearningConfig:
    """Return `config` with only `sequence_column`, which may be "", in the "sequence" role."""
    for name in _get_sequence_columns(config):
        config = config.with_column(name, role="auto")
    if sequence_column:
        config = config.with_column(sequence_column, role="sequence")
    return config


def _fit_project_task(
    template_name: str,
    table: DataTable,
    config: LearningConfig,
    columns: list[str],
    count: int | None,
) -> Task[tuple[Project, TemplateFitResult]]:
    fit_result = yield from fit_template_task(template_name, table, config, columns, count)
    return build_template_project(fit_result), fit_result
