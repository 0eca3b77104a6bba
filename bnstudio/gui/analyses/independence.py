"""The panel of Markov blankets, d-separation and implied independences."""

from typing import override

from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import replace_options
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.highlighting import AnalysisOutput, HighlightingPanel, run_analysis_task
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.modifiers import CONTROL_KEY_NAME


class IndependencePanel(HighlightingPanel):
    """Runs one of two analyses on the selected nodes, as `mode_combo` says."""

    analysis = get_analysis("independence")
    title = analysis.title

    def __init__(self, canvas: CanvasView) -> None:
        modes = {"paths": "Paths or Markov blanket", "implied": "What the graph implies"}
        self.mode_combo = builders.create_compact_combo("What to show", 26, modes)
        super().__init__(canvas, self.mode_combo)
        self.mode_combo.currentIndexChanged.connect(self.refresh)
        self.session.selection.changed.connect(self.refresh)
        self.session.data_link.changed.connect(self.refresh)

    @override
    def get_inputs(self, project: Project) -> tuple[object, ...]:
        return project.network, project.learning_config.columns

    @override
    def create_task(self) -> Task[AnalysisOutput] | str:
        names = [node.name for node in self.session.selection.nodes]
        analysis = self.analysis
        if self.mode_combo.currentData() == "implied":
            analysis = get_analysis("implied")
        elif len(names) not in (1, 2):
            return (
                f"Select one node for its Markov blanket, or {CONTROL_KEY_NAME}-click two to see "
                "whether the evidence separates them."
            )

        project = self.get_project()
        options = replace_options(analysis.get_saved_options(project), nodes=names)
        return run_analysis_task(analysis, self.create_context(project), options)
