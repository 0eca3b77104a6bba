"""The panel of the disagreements among pooled experts."""

from typing import override

from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.state.staleness import StalenessWatcher, capture_inputs
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
lazy from bnstudio.core.elicitation.opinion_pool import OpinionPoolResult


class ExpertDisagreementPanel(AnalysisPanel):
    """Shows the opinion pool result that it is given, until the network's structure changes."""

    title = "Experts"
    is_computed_by_panel = False
    follows_evidence = False

    def __init__(self, canvas: CanvasView) -> None:
        self.result_table = ResultTableView("Where the experts disagree")
        self.summary_label = builders.create_label(role="muted")
        super().__init__(canvas, self.result_table)
        self.opinion_pool_result: OpinionPoolResult | None = None
        self.controls_layout.addWidget(self.summary_label, 1)
        self.controls_layout.addWidget(self.result_table.create_copy_button())
        self._watcher = StalenessWatcher(self.session, self, self.set_opinion_pool_result)
        self.result_table.clicked.connect(lambda index: self._reveal_node(index.row()))

    def set_opinion_pool_result(self, result: OpinionPoolResult | None = None) -> None:
        """Show `result`, or clear the panel if it is None."""
        self.opinion_pool_result = result
        self.summary_label.setText(result.describe() if result else "")
        self.refresh()
        self._watcher.watch(capture_inputs(self._get_structure) if result else None)

    @override
    def create_task(self) -> Task[OpinionPoolResult] | str:
        result = self.opinion_pool_result
        if result is None:
            return "Read two or more experts' workbooks to see where they disagree."
        return as_task(lambda: result)

    @override
    def render_result(self, result: OpinionPoolResult) -> None:
        self.result_table.show_rows(
            result.column_headers,
            len(result.disagreements),
            lambda row: result.disagreements[row].format_cells(result.expert_names),
        )

    def _get_structure(self) -> list[object]:
        """Return what the listed rows refer to. Editing parameters leaves the list valid."""
        nodes = self.session.document.network.node_variants
        return [(node.name, node.states, node.parents, type(node.definition)) for node in nodes]

    def _reveal_node(self, row: int) -> None:
        if self.opinion_pool_result is None:
            return
        name = self.opinion_pool_result.disagreements[row].node
        if node := self.session.document.network.get(name):
            self.canvas.reveal_node(node)
