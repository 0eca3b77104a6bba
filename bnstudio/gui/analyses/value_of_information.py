"""The panel of the value of information in an influence diagram."""

from typing import override

from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
lazy from bnstudio.core.inference.decisions.policies import InformationValue
lazy from bnstudio.core.inference.decisions.value_of_information import (
    compute_value_of_information_task,
)

_HINT = "The expected utility gained by knowing a node for certain, as early as it can be known."
_HEADER = ("Node", "Worth", "If known before")


class ValueOfInformationPanel(AnalysisPanel):
    """Lists the expected value of perfect information about each chance node."""

    title = "Value of information"

    def __init__(self, canvas: CanvasView) -> None:
        self.result_table = ResultTableView(self.title)
        super().__init__(canvas, self.result_table)
        self.controls_layout.addWidget(builders.create_label(_HINT, "muted"), 1)
        self.controls_layout.addWidget(self.result_table.create_copy_button())

    @override
    def create_task(self) -> Task[list[InformationValue]]:
        evidence = self.session.document.project.evidence
        return self.create_engine_task(
            lambda engine: compute_value_of_information_task(engine, evidence)
        )

    @override
    def render_result(self, result: list[InformationValue]) -> None:
        network = self.session.document.network
        rows = [
            (network[node].label, f"{value:,.6g}", network[decision].label)
            for node, decision, value in result
        ]
        self.result_table.show_rows(_HEADER, len(rows), rows.__getitem__)
