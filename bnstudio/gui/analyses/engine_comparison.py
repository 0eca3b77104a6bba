"""The panel that compares the inference methods."""

from typing import override

from bnstudio.core.inference import comparison
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView

_HINT = "The current query by every engine. The error is the largest gap from the exact answer."


class EngineComparisonPanel(AnalysisPanel):
    """Lists each method's time and error on the current query."""

    title = "Compare engines"

    def __init__(self, canvas: CanvasView) -> None:
        self.result_table = ResultTableView("Engines")
        super().__init__(canvas, self.result_table)
        self.controls_layout.addWidget(builders.create_label(_HINT, "muted", word_wrap=True), 1)
        self.controls_layout.addWidget(self.result_table.create_copy_button())

    @override
    def create_task(self) -> Task[list[comparison.MethodTrial]]:
        evidence = self.session.document.project.evidence
        return self.create_engine_task(
            lambda engine: comparison.compare_engines_task(engine, evidence)
        )

    @override
    def render_result(self, result: list[comparison.MethodTrial]) -> None:
        self.result_table.show_rows(
            comparison.TRIAL_COLUMNS, len(result), lambda row: result[row].format_row()
        )
