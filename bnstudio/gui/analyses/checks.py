"""The panel that lists and edits the model's checks."""

from typing import override

from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.gui.analyses.highlighting import AnalysisOutput, HighlightingPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.editors.check_dialog import CheckDialog
from bnstudio.gui.widgets import builders
lazy from bnstudio.core.analysis.checks import CheckResult
lazy from bnstudio.core.reports.checks import flatten_check_results


class ChecksPanel(HighlightingPanel):
    """Shows the results of the saved and built-in checks, which do not depend on the evidence."""

    analysis = get_analysis("check")
    title = analysis.title
    follows_evidence = False

    def __init__(self, canvas: CanvasView) -> None:
        self.add_button = builders.create_push_button(
            "Add a check…", lambda: CheckDialog(canvas.session).open()
        )
        self.edit_button = builders.create_push_button(
            "Edit…", lambda: CheckDialog(canvas.session, self._get_selected_check_index()).open()
        )
        self.remove_button = builders.create_push_button("Remove", self._remove_selected_check)
        super().__init__(canvas, self.add_button, self.edit_button, self.remove_button)
        self._results_by_row: list[CheckResult] = []
        self.result_panel.row_selected.connect(self._update_buttons)

    @override
    def get_inputs(self, project: Project) -> tuple[object, ...]:
        return project.network, project.analysis.checks, project.scenarios, project.engine

    @override
    def render_result(self, result: AnalysisOutput) -> None:
        self._results_by_row = [check for check, _ in flatten_check_results(result.result)]
        super().render_result(result)
        self._update_buttons()

    @override
    def clear_overlay(self) -> None:
        super().clear_overlay()
        self._results_by_row = []
        self._update_buttons()

    def _get_selected_check_index(self) -> int | None:
        """Return the index of the selected row's check among the saved checks, if it is one."""
        row = self.result_panel.table_views[0].currentIndex().row()
        if not 0 <= row < len(self._results_by_row):
            return None
        check = self._results_by_row[row].check
        checks = self.session.document.project.analysis.checks
        return checks.index(check) if check in checks else None

    def _update_buttons(self) -> None:
        has_selected_check = self._get_selected_check_index() is not None
        self.add_button.setEnabled(bool(self.session.document.network))
        self.edit_button.setEnabled(has_selected_check)
        self.remove_button.setEnabled(has_selected_check)

    def _remove_selected_check(self) -> None:
        selected_index = self._get_selected_check_index()
        checks = self.session.document.project.analysis.checks
        remaining_checks = [check for index, check in enumerate(checks) if index != selected_index]
        self.session.document.apply_edit(
            "Remove a check", lambda project: project.with_analysis(checks=remaining_checks)
        )
