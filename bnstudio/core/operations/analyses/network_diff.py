"""The registry entry of the differences between two versions of a project."""

from typing import override

from bnstudio.core.errors import BnError
from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    JsonObject,
    MenuItem,
    NoOptions,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.network_diff import NetworkDiff
lazy from bnstudio.core.operations.review import diff_projects_task
lazy from bnstudio.core.reports.network_diff import (
    build_belief_shifts_view,
    build_model_changes_view,
)
lazy from bnstudio.core.reports.result_view import ResultView


@register_analysis
class NetworkDiffAnalysis(Analysis[NoOptions, "NetworkDiff"]):
    """The changes since an older version, and the shifts of the posteriors."""

    name = "diff"
    title = "Differences"
    description = "Compare two versions: what changed, and how far each scenario's beliefs moved."
    position = 100
    menu_items = (MenuItem("differences", "Differences &between versions"),)
    default_row_count = 30
    uses_evidence = False
    uses_older_project = True

    @override
    def run_task(self, context: AnalysisContext, options: NoOptions) -> Task[NetworkDiff]:
        if context.older_project is None:
            raise BnError("There is no older version of the project to compare with.")
        return diff_projects_task(context.older_project, context.project, context.settings)

    @override
    def build_views(
        self, result: NetworkDiff, context: AnalysisContext, options: NoOptions
    ) -> list[ResultView]:
        return [
            build_model_changes_view(result),
            build_belief_shifts_view(context.project.network, result),
        ]

    @override
    def to_json(
        self, result: NetworkDiff, context: AnalysisContext, options: NoOptions
    ) -> JsonObject:
        return {
            "changes": [change._asdict() for change in result.changes],
            "shifts": [shift._asdict() for shift in result.shifts],
        }
