"""The panel of the most probable explanations."""

from typing import override

from PySide6.QtWidgets import QComboBox

from bnstudio.core.model.state_change import get_off_state_index
from bnstudio.core.utils.formatting import format_list, format_probability_from_log
from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
lazy from bnstudio.core.inference.map_queries import MapExplanation

_EXPLANATION_COUNT = 10
_MAX_LISTED_NODES = 30
_HEADER = ("Rank", "Given the evidence", "With the evidence", "States")


class MostProbableExplanationPanel(AnalysisPanel):
    """Lists the best MPE or MAP assignments, and marks the selected one on the canvas."""

    title = "Most probable explanation"
    draws_on_canvas = True

    def __init__(self, canvas: CanvasView) -> None:
        self.result_table = ResultTableView("Explanations")
        super().__init__(canvas, self.result_table)
        self._explanations: list[MapExplanation] = []

        self.scope_combo = builders.configure_widget(QComboBox(), "Nodes to explain")
        self.scope_combo.addItems(["Over all nodes", "Over the selected nodes (MAP)"])
        if len(self.session.selection.node_ids) > 1:
            self.scope_combo.setCurrentIndex(1)
        hint_label = builders.create_label("Choose a row to mark it on the canvas.", "muted")
        self.controls_layout.addWidget(self.scope_combo)
        self.controls_layout.addWidget(hint_label, 1)
        self.controls_layout.addWidget(self.result_table.create_copy_button())

        self.scope_combo.currentIndexChanged.connect(self.refresh)
        self.session.selection.changed.connect(self._on_selection_changed)
        self.result_table.selectionModel().currentRowChanged.connect(self._draw_explanation)

    @override
    def create_task(self) -> Task[list[MapExplanation]] | str:
        evidence = self.session.document.project.evidence
        names = None
        if self._is_over_selection():
            names = [node.name for node in self.session.selection.nodes]
            if not names:
                return (
                    "Select the nodes whose likeliest states you want. The others are summed out."
                )
        return self.create_engine_task(
            lambda engine: as_task(lambda: engine.explanations(evidence, names, _EXPLANATION_COUNT))
        )

    @override
    def render_result(self, result: list[MapExplanation]) -> None:
        self._explanations = result
        rows = [
            [
                str(rank),
                format_probability_from_log(explanation.log_posterior),
                format_probability_from_log(explanation.log_probability),
                self._describe_states(explanation, result[0]),
            ]
            for rank, explanation in enumerate(result, start=1)
        ]
        self.result_table.show_rows(_HEADER, len(rows), rows.__getitem__)
        self.result_table.selectRow(0)

    @override
    def clear_overlay(self) -> None:
        self._explanations = []
        self.canvas.diagram_scene.update_overlay(explanation_states={})

    def _describe_states(self, explanation: MapExplanation, best: MapExplanation) -> str:
        """Describe the best explanation with abnormal states first, and another by difference."""
        project = self.session.document.project
        network = project.network
        states = explanation.states

        def is_off(name: str) -> bool:
            node_states = network[name].states
            return node_states.index(states[name]) == get_off_state_index(node_states)

        if explanation is best:
            prefix = ""
            names = sorted((name for name in states if name not in project.evidence), key=is_off)
        else:
            prefix = "As 1, but "
            names = [name for name in states if states[name] != best.states[name]]
        assignments = (f"{network[name].label} = {states[name]}" for name in names)
        return prefix + format_list(assignments, _MAX_LISTED_NODES)

    def _is_over_selection(self) -> bool:
        return self.scope_combo.currentIndex() == 1

    def _on_selection_changed(self) -> None:
        if self._is_over_selection():
            self.refresh()

    def _draw_explanation(self) -> None:
        row = self.result_table.currentIndex().row()
        if not 0 <= row < len(self._explanations):
            return
        explanation = self._explanations[row]
        probability = format_probability_from_log(explanation.log_posterior)
        self.canvas.diagram_scene.update_overlay(
            explanation_states=explanation.states,
            explanation_caption=f"Explanation {row + 1}, with probability {probability}",
        )
