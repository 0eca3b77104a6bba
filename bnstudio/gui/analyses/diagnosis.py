"""The panel that ranks faults and tests."""

from functools import partial
from typing import override

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox

from bnstudio.core.operations.analyses.diagnosis import (
    DiagnosisRunOptions,
    has_discrete_chance_target,
    has_faults,
)
from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import replace_options
from bnstudio.gui.analyses.target import TargetPreviewPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders

_FOR_TARGET_INDEX = 1


class DiagnosisPanel(TargetPreviewPanel):
    """Shows the faults, the tests to make next, and the watch list."""

    analysis = get_analysis("diagnose")
    title = analysis.title

    def __init__(self, canvas: CanvasView) -> None:
        self.objective_combo = builders.create_compact_combo(
            "What the next test should be about",
            24,
            {False: "Tests for the likeliest fault", True: "Tests for the target"},
        )
        self.per_cost_checkbox = QCheckBox("Per unit of cost")
        super().__init__(canvas, self.objective_combo, self.per_cost_checkbox)

        self.objective_combo.currentIndexChanged.connect(
            lambda index: self._store_options(for_target=index == _FOR_TARGET_INDEX)
        )
        self.per_cost_checkbox.clicked.connect(
            lambda is_checked: self._store_options(per_cost=is_checked)
        )
        self.result_panel.row_activated.connect(self._target_selected_fault)

    @override
    def apply_preview(self, project: Project) -> Project:
        project = super().apply_preview(project)
        # Without faults, the findings are always ranked for the target.
        if self.is_previewing and has_faults(project.network):
            return _with_diagnosis_options(project, for_target=True)
        return project

    @override
    def update_controls(self, project: Project) -> None:
        network = project.network
        options = self.get_options(project)
        assert isinstance(options, DiagnosisRunOptions)
        with QSignalBlocker(self.objective_combo):
            self.objective_combo.setCurrentIndex(_FOR_TARGET_INDEX if options.target else 0)
        self.objective_combo.setEnabled(has_faults(network) and has_discrete_chance_target(project))
        self.per_cost_checkbox.setChecked(options.per_cost)
        self.per_cost_checkbox.setEnabled(any(node.observation_cost for node in network.nodes))

    def _store_options(self, **values: object) -> None:
        self.edit_analysis_settings("Set up diagnosis", partial(_with_diagnosis_options, **values))

    def _target_selected_fault(self) -> None:
        node = self.session.selection.single_node
        if node and node.fault_states:
            self.edit_analysis_settings(
                "Set the target", lambda project: project.with_target(node.name)
            )
            self.objective_combo.setCurrentIndex(_FOR_TARGET_INDEX)


def _with_diagnosis_options(project: Project, /, **values: object) -> Project:
    return project.with_analysis(diagnosis=replace_options(project.analysis.diagnosis, **values))
