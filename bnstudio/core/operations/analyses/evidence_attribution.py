"""The registry entry of evidence attribution."""

from typing import Annotated, override

from msgspec import Meta

from bnstudio.core.model.evidence import Evidence
from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    Flag,
    JsonObject,
    MenuItem,
    ReportSection,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.evidence_attribution import (
    AttributionResult,
    attribute_evidence_task,
)
lazy from bnstudio.core.reports.evidence_attribution import build_attribution_view
lazy from bnstudio.core.reports.result_view import ResultView


class AttributionOptions(BaseOptions, frozen=True, kw_only=True):
    """Options of evidence attribution."""

    baseline_scenario: Annotated[
        str, Meta(description="Compare with this scenario instead of no evidence.")
    ] = ""


@register_analysis
class AttributionAnalysis(Analysis[AttributionOptions, "AttributionResult"]):
    """The Shapley value of each finding in the change of the target."""

    name = "explain"
    title = "Why did it move?"
    description = "Explain why a belief moved: each finding's Shapley value, and its active paths."
    options_type = AttributionOptions
    position = 10
    flags = frozendict(baseline_scenario=Flag("--before", "SCENARIO"))
    menu_items = (
        MenuItem("why", "&Why did it move?", "Ctrl+Shift+W", "evidence", previews_selection=True),
    )
    report_section = ReportSection("The evidence", max_rows=300)
    uses_target = True

    @override
    def describe_missing_input(self, context: AnalysisContext, options: AttributionOptions) -> str:
        if _get_baseline(context, options) == context.evidence:
            return "Enter or change some findings to see how each moves the target."
        return ""

    @override
    def run_task(
        self, context: AnalysisContext, options: AttributionOptions
    ) -> Task[AttributionResult]:
        node, state = context.get_target()
        baseline = _get_baseline(context, options)
        return attribute_evidence_task(context.engine, node, state, context.evidence, baseline)

    @override
    def build_views(
        self, result: AttributionResult, context: AnalysisContext, options: AttributionOptions
    ) -> list[ResultView]:
        return [build_attribution_view(result)]

    @override
    def to_json(
        self, result: AttributionResult, context: AnalysisContext, options: AttributionOptions
    ) -> JsonObject:
        return {
            "target": result.target.label,
            "before": result.value_before,
            "after": result.value_after,
            "exact": result.is_exact,
            "findings": [contribution._asdict() for contribution in result.contributions],
            "sentence": result.sentence(),
        }


def _get_baseline(context: AnalysisContext, options: AttributionOptions) -> Evidence:
    if options.baseline_scenario:
        return context.project.get_scenario(options.baseline_scenario)
    return context.baseline_evidence or {}
