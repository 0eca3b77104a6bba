"""The registry entry of arc strengths."""

from typing import override

from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    JsonObject,
    MenuItem,
    NoOptions,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.arc_strength import ArcStrength, compute_arc_strengths_task
lazy from bnstudio.core.reports.arc_strength import build_arc_strengths_view
lazy from bnstudio.core.reports.result_view import ResultView


@register_analysis
class ArcStrengthAnalysis(Analysis[NoOptions, "list[ArcStrength]"]):
    """The strength of influence of each arc."""

    name = "strength"
    title = "Strength of influence"
    description = "Rank the arcs by their strength of influence."
    position = 60
    menu_items = (MenuItem("strengths", "Strengt&h of influence"),)

    @override
    def run_task(self, context: AnalysisContext, options: NoOptions) -> Task[list[ArcStrength]]:
        return compute_arc_strengths_task(context.engine, context.evidence)

    @override
    def build_views(
        self, result: list[ArcStrength], context: AnalysisContext, options: NoOptions
    ) -> list[ResultView]:
        return [build_arc_strengths_view(context.engine.network, result)]

    @override
    def to_json(
        self, result: list[ArcStrength], context: AnalysisContext, options: NoOptions
    ) -> JsonObject:
        return {"arcs": [arc._asdict() for arc in result]}
