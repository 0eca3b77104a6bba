"""The panel of parameter uncertainty."""

from typing import override

from bnstudio.core.analysis.options import DEFAULT_EXPERIENCE
from bnstudio.core.model.edits.annotations import get_experience, set_experience
from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.reports.result_view import NodeRowRef, ResultView
from bnstudio.gui.analyses.target import TargetAnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.fields import NumberLineEdit

_UNDO_TEXT = "Set what a row is worth"


class UncertaintyPanel(TargetAnalysisPanel):
    """Shows credible intervals, and edits the equivalent sample sizes that they depend on."""

    analysis = get_analysis("uncertainty")
    title = analysis.title

    def __init__(self, canvas: CanvasView) -> None:
        show_error = canvas.session.messages.show_error
        self.default_experience_field = NumberLineEdit(
            "Default equivalent sample size of a CPT row", self._set_default_experience, show_error
        )
        self.row_experience_field = NumberLineEdit(
            "Equivalent sample size of the selected row", self._set_row_experience, show_error
        )
        super().__init__(
            canvas,
            builders.create_label("Cases a row is worth:", "muted"),
            self.default_experience_field,
            builders.create_label("This row:", "muted"),
            self.row_experience_field,
        )
        self._selected_row: NodeRowRef | None = None
        self.result_panel.row_selected.connect(self._on_row_selected)

    @override
    def update_controls(self, project: Project) -> None:
        super().update_controls(project)
        self.default_experience_field.set_committed_number(project.analysis.experience)
        self.row_experience_field.set_committed_number(None)
        self.row_experience_field.setEnabled(False)

    def _on_row_selected(self, view: ResultView, row: int) -> None:
        self._selected_row = view.get_node_ref(row) if view.get_node_ref else None
        if self._selected_row is None:
            return
        node = self.session.document.network[self._selected_row.node]
        experience = float(get_experience(node)[self._selected_row.row_index])
        self.row_experience_field.setEnabled(True)
        self.row_experience_field.set_committed_number(experience or None)

    def _set_default_experience(self, experience: float | None) -> None:
        self.session.document.apply_edit(
            _UNDO_TEXT,
            lambda project: project.with_analysis(experience=experience or DEFAULT_EXPERIENCE),
        )

    def _set_row_experience(self, experience: float | None) -> None:
        if self._selected_row is None:
            return
        name, row_index = self._selected_row
        edit = as_project_edit(set_experience, name, experience or 0, [row_index])
        self.session.document.apply_edit(_UNDO_TEXT, edit)
