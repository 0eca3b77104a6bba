"""The panel of the joint posterior of the selected nodes."""

from typing import override

import numpy as np
from PySide6.QtWidgets import QCheckBox

from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets.modifiers import CONTROL_KEY_NAME
from bnstudio.gui.widgets.result_table import ResultTableView
lazy from bnstudio.core.inference.map_queries import JointDistribution


class JointPosteriorPanel(AnalysisPanel):
    """Lists the probability of each combination of the selected nodes' states."""

    title = "Joint posterior"

    def __init__(self, canvas: CanvasView) -> None:
        self.result_table = ResultTableView("Joint posterior")
        super().__init__(canvas, self.result_table)
        self._sort_checkbox = QCheckBox("Likeliest first")
        self.controls_layout.addWidget(self._sort_checkbox, 1)
        self.controls_layout.addWidget(self.result_table.create_copy_button())
        self._sort_checkbox.toggled.connect(self.refresh)
        self.session.selection.changed.connect(self.refresh)

    @override
    def create_task(self) -> Task[JointDistribution] | str:
        evidence = self.session.document.project.evidence
        names = [node.name for node in self.session.selection.nodes]
        if not names:
            return (
                f"Select some nodes, by {CONTROL_KEY_NAME}-click or by dragging, to see their "
                "joint posterior."
            )
        return self.create_engine_task(
            lambda engine: as_task(lambda: engine.joint(names, evidence))
        )

    @override
    def render_result(self, result: JointDistribution) -> None:
        probabilities = result.probabilities.ravel()
        order = None
        if self._sort_checkbox.isChecked():
            order = np.argsort(-probabilities, kind="stable")

        def format_row(row: int) -> list[str]:
            flat_index = row if order is None else order[row]
            codes = np.unravel_index(flat_index, result.probabilities.shape)
            cells = [states[code] for states, code in zip(result.states, codes, strict=True)]
            return [*cells, f"{probabilities[flat_index]:.6g}"]

        labels = [self.session.document.network[name].label for name in result.nodes]
        self.result_table.show_rows([*labels, "Probability"], len(probabilities), format_row)
