"""The registry entry of parameter uncertainty."""

from typing import Annotated, override

from msgspec import Meta

from bnstudio.core.analysis.options import DEFAULT_EXPERIENCE, Experience
from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    Flag,
    JsonObject,
    MenuItem,
    ReportSection,
)
from bnstudio.core.operations.analyses.json_values import encode_row
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import BaseOptions, NonNegativeInt
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.uncertainty import UncertaintyResult, estimate_uncertainty_task
lazy from bnstudio.core.reports.result_view import ResultView
lazy from bnstudio.core.reports.uncertainty import build_uncertainty_view


class UncertaintyOptions(BaseOptions, frozen=True, kw_only=True):
    """Options of the uncertainty analysis."""

    experience: Experience = DEFAULT_EXPERIENCE
    seed: Annotated[NonNegativeInt, Meta(description="Seed for sampling the parameters.")] = 0


@register_analysis
class UncertaintyAnalysis(Analysis[UncertaintyOptions, "UncertaintyResult"]):
    """Credible intervals of the posteriors, and each CPT row's part in the target's variance."""

    name = "uncertainty"
    title = "Uncertainty"
    description = "Give credible intervals, and rank CPT rows by their part in a target's variance."
    options_type = UncertaintyOptions
    position = 80
    flags = frozendict(experience=Flag("--experience", "CASES"))
    menu_items = (MenuItem("uncertainty", "Uncert&ainty", "Ctrl+U", previews_selection=True),)
    report_section = ReportSection("Uncertainty")
    uses_target = True

    @override
    def get_saved_options(self, project: Project) -> UncertaintyOptions:
        return UncertaintyOptions(experience=project.analysis.experience)

    @override
    def run_task(
        self, context: AnalysisContext, options: UncertaintyOptions
    ) -> Task[UncertaintyResult]:
        node, state = context.get_target()
        return estimate_uncertainty_task(
            context.engine, node, state, context.evidence, options.experience, options.seed
        )

    @override
    def build_views(
        self, result: UncertaintyResult, context: AnalysisContext, options: UncertaintyOptions
    ) -> list[ResultView]:
        return [build_uncertainty_view(result)]

    @override
    def to_json(
        self, result: UncertaintyResult, context: AnalysisContext, options: UncertaintyOptions
    ) -> JsonObject:
        intervals = {}
        for name, (lows, highs) in result.node_intervals.items():
            states = context.engine.network[name].states
            intervals[name] = {
                state: [low, high] for state, low, high in zip(states, lows, highs, strict=True)
            }
        rows = [
            {**contribution._asdict(), **encode_row(contribution.row)}
            for contribution in result.get_top_contributions(None)
        ]
        return {
            "target": result.target.label,
            "value": result.value,
            "interval": result.interval,
            "intervals": intervals,
            "rows": rows,
        }
