"""The timeline panel: findings and beliefs in every slice."""

from typing import get_args, override

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox

from bnstudio.core.data.csv_writer import write_table_task
from bnstudio.core.inference.temporal.posterior import PosteriorKind
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.analyses.timeline_chart import TimelineChartView
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders, file_dialogs

_MAX_SLICES = 10**8


class TimelinePanel(AnalysisPanel):
    """Shows the current temporal posterior. It runs no task of its own."""

    title = "Timeline"
    min_height_fraction = 0.42

    def __init__(self, canvas: CanvasView) -> None:
        self.chart_view = TimelineChartView(canvas.session)
        super().__init__(canvas, self.chart_view)
        inference = self.session.inference
        self.view_combo = builders.configure_widget(
            QComboBox(),
            "View",
            toolTip="Smoothed beliefs use all findings, and filtered ones only those so far.",
        )
        for posterior_kind in get_args(PosteriorKind):
            self.view_combo.addItem(posterior_kind.title(), posterior_kind)
        self.view_combo.activated.connect(
            lambda: inference.select_slice(posterior_kind=self.view_combo.currentData())
        )
        self.viterbi_path_checkbox = QCheckBox("Most likely path")
        self.from_data_checkbox = QCheckBox("From data")
        self.from_data_checkbox.setToolTip("Take a slice from each row of the data that are open.")
        self.viterbi_path_checkbox.toggled.connect(self.chart_view.set_viterbi_path_visible)
        self.from_data_checkbox.clicked.connect(
            lambda is_checked: self._store_options(from_data=is_checked)
        )
        self.slice_spin_box = builders.create_spin_box(
            "Slice shown", 0, _MAX_SLICES, inference.select_slice, prefix="Slice ", maximumWidth=110
        )
        self.slice_count_spin_box = builders.create_spin_box(
            "Slices",
            0,
            _MAX_SLICES,
            lambda count: self._store_options(slices=count),
            maximumWidth=140,
        )
        self.export_button = builders.create_icon_button(
            "export", "Export these beliefs…", self._export_beliefs
        )
        self.controls_layout.addLayout(
            builders.create_hbox(
                self.view_combo,
                self.slice_spin_box,
                self.viterbi_path_checkbox,
                builders.STRETCH,
                self.from_data_checkbox,
                self.slice_count_spin_box,
                self.export_button,
            )
        )
        inference.changed.connect(self.refresh)
        self.session.document.changed.connect(self.refresh)

    @override
    def refresh(self) -> None:
        self.run_if_stale()

    @override
    def run_if_stale(self) -> None:
        inference = self.session.inference
        project = self.session.document.project
        self.view_combo.setCurrentIndex(self.view_combo.findData(inference.posterior_kind))
        self.from_data_checkbox.setChecked(project.has_timeline_data)
        self.from_data_checkbox.setEnabled(bool(project.learning_config.path))
        self.slice_count_spin_box.setSuffix(
            " more slices" if project.has_timeline_data else " slices"
        )
        for spin_box, value in (
            (self.slice_spin_box, inference.slice_index),
            (self.slice_count_spin_box, project.timeline.slices),
        ):
            with QSignalBlocker(spin_box):
                spin_box.setValue(value)
        if inference.temporal_posterior:
            self.show_result_page(inference.temporal_posterior)
        else:
            self.show_notice(inference.error or "Working…")

    @override
    def render_result(self, result: object) -> None:
        self.chart_view.refresh()

    def _store_options(self, **values: object) -> None:
        self.session.document.apply_edit(
            "Set up the timeline", lambda project: project.with_timeline(**values)
        )

    def _export_beliefs(self) -> None:
        posterior = self.session.inference.temporal_posterior
        if not posterior:
            return
        choice = self.session.file_dialogs.ask_save_path(
            "Export the beliefs", file_dialogs.TABLE_FORMATS
        )
        if not choice:
            return
        path = choice[0]
        posterior_kind = self.session.inference.posterior_kind

        def export_task() -> Task[None]:
            yield from write_table_task(path, posterior.to_table(posterior_kind))

        self.session.start_write_job(path, export_task())
