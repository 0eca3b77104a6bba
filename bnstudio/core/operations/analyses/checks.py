"""The registry entry of model checks."""

from typing import Annotated, override

from msgspec import Meta

from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    JsonObject,
    MenuItem,
    ReportSection,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.checks import CheckResult
lazy from bnstudio.core.operations.review import check_project_task
lazy from bnstudio.core.reports.checks import build_checks_view
lazy from bnstudio.core.reports.result_view import ResultView


class CheckOptions(BaseOptions, frozen=True, kw_only=True):
    """Options of the model checks."""

    strict: Annotated[bool, Meta(description="Fail on warnings too.")] = False


@register_analysis
class ChecksAnalysis(Analysis[CheckOptions, "list[CheckResult]"]):
    """The project's saved checks, and the built-in ones."""

    name = "check"
    title = "Checks"
    description = "Run the model's checks. Exit with 1 if one fails."
    options_type = CheckOptions
    position = 90
    menu_items = (MenuItem("checks", "Chec&ks", "Ctrl+Shift+K"),)
    report_section = ReportSection("Checks", max_rows=300)
    default_row_count = 0
    uses_evidence = False
    unrolls_in_window = True

    @override
    def run_task(self, context: AnalysisContext, options: CheckOptions) -> Task[list[CheckResult]]:
        return check_project_task(context.project, context.engine)

    @override
    def build_views(
        self, result: list[CheckResult], context: AnalysisContext, options: CheckOptions
    ) -> list[ResultView]:
        return [build_checks_view(result)]

    @override
    def to_json(
        self, result: list[CheckResult], context: AnalysisContext, options: CheckOptions
    ) -> JsonObject:
        checks = [
            {
                "outcome": check.outcome,
                "claim": check.claim,
                "detail": check.detail,
                "node": check.node,
                "rows": [row._asdict() for row in check.responsible_rows],
            }
            for check in result
        ]
        return {"passed": not self.is_failure(result, options), "checks": checks}

    @override
    def is_failure(self, result: list[CheckResult], options: CheckOptions) -> bool:
        failing_outcomes = ("fail", "warning") if options.strict else ("fail",)
        return any(check.outcome in failing_outcomes for check in result)
