"""The panel of the linked data's rows."""

from typing import override

from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.panels.data_rows import DataRowsView
from bnstudio.gui.widgets import builders


class DataRowsPanel(AnalysisPanel):
    """Shows the rows of the linked data, each of which can be entered as evidence."""

    title = "Cases"
    follows_evidence = False

    def __init__(self, canvas: CanvasView) -> None:
        self.rows_view = DataRowsView(canvas.session)
        super().__init__(canvas, self.rows_view)
        hint_label = builders.create_label("Choose a row to enter it as evidence.", "muted")
        self.controls_layout.addWidget(hint_label)
        self.session.data_link.changed.connect(self.refresh)

    @override
    def create_task(self) -> Task[None] | str:
        return as_task(lambda: None) if self.session.data_link.table else "Open some data first."

    @override
    def render_result(self, result: None) -> None:
        """Do nothing, since `rows_view` observes the data itself."""
