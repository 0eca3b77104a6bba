"""The registry entry of evidence conflict."""

import math
from typing import override

from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    JsonObject,
    MenuItem,
    NoOptions,
    ReportSection,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.conflict import ConflictResult, measure_conflict_task
lazy from bnstudio.core.reports.conflict import build_conflict_view
lazy from bnstudio.core.reports.result_view import ResultView


@register_analysis
class ConflictAnalysis(Analysis[NoOptions, "ConflictResult"]):
    """The conflict score of the evidence, and the surprise of each finding."""

    name = "conflict"
    title = "Conflict"
    description = "Measure the conflict among the findings, and name the most surprising one."
    position = 30
    menu_items = (MenuItem("conflict", "Con&flict among findings", group="evidence"),)
    report_section = ReportSection("The evidence")

    @override
    def describe_missing_input(self, context: AnalysisContext, options: NoOptions) -> str:
        if len(context.evidence) < 2:
            return "Enter two or more findings to see whether they agree."
        return ""

    @override
    def run_task(self, context: AnalysisContext, options: NoOptions) -> Task[ConflictResult]:
        return measure_conflict_task(context.engine, context.evidence)

    @override
    def build_views(
        self, result: ConflictResult, context: AnalysisContext, options: NoOptions
    ) -> list[ResultView]:
        return [build_conflict_view(context.engine.network, result)]

    @override
    def to_json(
        self, result: ConflictResult, context: AnalysisContext, options: NoOptions
    ) -> JsonObject:
        findings = [
            {
                "node": finding.node,
                "surprise": _encode_bits(finding.surprise),
                "expected": finding.expected_value_text,
            }
            for finding in result.finding_conflicts
        ]
        return {
            "score": _encode_bits(result.score),
            "clash": result.inconsistent_nodes,
            "odd": [finding.node for finding in result.odd_ones],
            "findings": findings,
        }


def _encode_bits(bits: float | None) -> float | None:
    """Replace the infinite score of impossible evidence, which JSON cannot hold, with None."""
    return bits if bits is not None and math.isfinite(bits) else None
