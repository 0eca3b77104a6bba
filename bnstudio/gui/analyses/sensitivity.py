"""The panel of the target's sensitivity to the network's parameters."""

from typing import override

from PySide6.QtCore import QSignalBlocker

from bnstudio.core.analysis.options import SensitivityOptions
from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import BaseOptions, get_option_fields, replace_options
from bnstudio.gui.analyses.target import TargetAnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.fields import NumberLineEdit


class SensitivityPanel(TargetAnalysisPanel):
    """Shows the one view of the sensitivity analysis that the saved mode selects."""

    analysis = get_analysis("sensitivity")
    title = analysis.title

    def __init__(self, canvas: CanvasView) -> None:
        mode_field = get_option_fields(SensitivityOptions)["mode"]
        self.mode_combo = builders.create_compact_combo(mode_field.title, 16, mode_field.choices)
        self.spread_spin_box = builders.create_spin_box(
            "Relative change of each parameter",
            1,
            99,
            lambda percent: self._store_options(spread=percent / 100),
            prefix="± ",
            suffix="%",
        )
        self.goal_field = NumberLineEdit(
            "The value that the target is to reach",
            lambda goal: self._store_options(goal=goal),
            canvas.session.messages.show_error,
        )
        super().__init__(canvas, self.mode_combo, self.spread_spin_box, self.goal_field)

        export_button_index = self.controls_layout.count() - 1
        self.controls_layout.insertWidget(
            export_button_index, self.result_panel.row_figure_checkbox
        )
        self.mode_combo.currentIndexChanged.connect(
            lambda _: self._store_options(mode=self.mode_combo.currentData())
        )

    @override
    def get_options(self, project: Project) -> BaseOptions:
        return replace_options(super().get_options(project), mode=project.analysis.sensitivity.mode)

    @override
    def update_controls(self, project: Project) -> None:
        super().update_controls(project)
        options = project.analysis.sensitivity
        with QSignalBlocker(self.mode_combo), QSignalBlocker(self.spread_spin_box):
            self.mode_combo.setCurrentIndex(self.mode_combo.findData(options.mode))
            self.spread_spin_box.setValue(round(100 * options.spread))
        self.goal_field.set_committed_number(options.goal)
        self.spread_spin_box.setVisible(options.mode == "tornado")
        self.goal_field.setVisible(options.mode == "reach")

    def _store_options(self, **values: object) -> None:
        def edit(project: Project) -> Project:
            options = replace_options(project.analysis.sensitivity, **values)
            return project.with_analysis(sensitivity=options)

        self.edit_analysis_settings("Set up sensitivity", edit)
