"""The panel that attributes the change of the target to the findings."""

from typing import override

from bnstudio.core.operations.analyses.base import AnalysisContext
from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.gui.analyses.target import TargetAnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders

_PREVIOUS_EVIDENCE_KEY = "last"
_SCENARIO_PREFIX = ":"  # Keeps a scenario's name from colliding with the other keys.


class EvidenceAttributionPanel(TargetAnalysisPanel):
    """Shows each finding's Shapley value, relative to the baseline in `baseline_combo`."""

    analysis = get_analysis("explain")
    title = analysis.title

    def __init__(self, canvas: CanvasView) -> None:
        self.baseline_combo = builders.create_compact_combo("What to compare with", 22)
        super().__init__(canvas, self.baseline_combo)
        self.baseline_combo.activated.connect(self.refresh)

    @override
    def get_inputs(self, project: Project) -> tuple[object, ...]:
        return *super().get_inputs(project), project.scenarios

    @override
    def update_controls(self, project: Project) -> None:
        super().update_controls(project)
        choices = {"": "Since no evidence", _PREVIOUS_EVIDENCE_KEY: "Since the last change"}
        for name in project.scenarios:
            choices[_SCENARIO_PREFIX + name] = f"Since “{name}”"
        builders.populate_combo(self.baseline_combo, choices)

    @override
    def create_context(self, project: Project) -> AnalysisContext:
        context = super().create_context(project)
        key = self.baseline_combo.currentData()
        if key == _PREVIOUS_EVIDENCE_KEY:
            context.baseline_evidence = self.session.inference.previous_evidence
        elif key:
            context.baseline_evidence = project.scenarios[key.removeprefix(_SCENARIO_PREFIX)]
        return context
