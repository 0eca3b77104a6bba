"""The panels that plot the result of a learning run: an EM trace or a cross-validation."""

from typing import override

from bnstudio.core.project.project import Project
from bnstudio.core.reports.figures import FigureBuilder
from bnstudio.gui.analyses.plot import PlotPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.state.staleness import IsCurrent, StalenessWatcher

_STALE_NOTICE = (
    "The network, the data or the settings have changed. Run it again from the Learn menu."
)


class _LearningResultPanel(PlotPanel):
    """Shows the result that it is given, until the inputs of that result change."""

    needs_nodes = False
    follows_evidence = False
    is_computed_by_panel = False

    def __init__(self, canvas: CanvasView) -> None:
        super().__init__(canvas)
        self._summary = ""
        self._figure_builder: FigureBuilder | None = None
        self._watcher = StalenessWatcher(self.session, self, self.discard_result)

    @override
    def get_inputs(self, project: Project) -> tuple[object, ...]:
        return ()

    def set_result(
        self, summary: str, figure_builder: FigureBuilder, is_current: IsCurrent
    ) -> None:
        """Show a result until `is_current` returns False."""
        self._summary = summary
        self._figure_builder = figure_builder
        self.refresh()
        self._watcher.watch(is_current)

    def discard_result(self) -> None:
        """Replace the result with a notice that it is stale."""
        self._summary = ""
        self._figure_builder = None
        self.show_notice(_STALE_NOTICE)
        self.refresh()

    @override
    def get_figure_builder(self) -> FigureBuilder | str:
        return self._figure_builder or _STALE_NOTICE

    @override
    def get_summary(self) -> str:
        return self._summary


class LikelihoodTracePanel(_LearningResultPanel):
    """Plots the log-likelihood at each iteration of EM."""

    title = "EM"


class ValidationPanel(_LearningResultPanel):
    """Plots the results of a cross-validation."""

    title = "Validation"
