"""The registry entry of sensitivity analysis."""

from typing import Literal, override

from bnstudio.core.analysis.options import DEFAULT_SPREAD, Goal, Spread
from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    Flag,
    JsonObject,
    MenuItem,
    ReportSection,
)
from bnstudio.core.operations.analyses.json_values import encode_parameter
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.decision_thresholds import (
    DecisionThreshold,
    find_decision_thresholds_task,
)
lazy from bnstudio.core.analysis.diagnosis import ObservationRanking, rank_observations_task
lazy from bnstudio.core.analysis.sensitivity import SensitivityResult, sensitivity
lazy from bnstudio.core.reports.decision_thresholds import build_thresholds_view
lazy from bnstudio.core.reports.diagnosis import build_observation_ranking_view
lazy from bnstudio.core.reports.result_view import ResultView
lazy from bnstudio.core.reports.sensitivity import (
    build_parameter_changes_view,
    build_sensitivity_view,
)


class SensitivityRunOptions(BaseOptions, frozen=True, kw_only=True):
    """The saved `SensitivityOptions`, and which parts of the analysis to compute.

    Attributes
    ----------
    mode
        "all" gives every view that applies, and each other mode gives one view.
    ranks_findings
        Whether "all" also ranks the possible findings by mutual information.
    """

    spread: Spread = DEFAULT_SPREAD
    goal: Goal = None
    mode: Literal["all", "tornado", "reach", "flips"] = "all"
    ranks_findings: bool = True


class SensitivityOutputs:
    """The parts of a sensitivity analysis. Those that were not computed are None.

    This is not a dataclass, which would evaluate the annotations and so import the analyses.
    """

    def __init__(self, parameters: SensitivityResult) -> None:
        self.parameters = parameters
        self.thresholds: list[DecisionThreshold] | None = None
        self.ranking: ObservationRanking | None = None


@register_analysis
class SensitivityAnalysis(Analysis[SensitivityRunOptions, SensitivityOutputs]):
    """The sensitivity of the target to each parameter, and to each possible finding."""

    name = "sensitivity"
    title = "Sensitivity"
    description = "Rank the parameters, and the possible findings, by their effect on a target."
    options_type = SensitivityRunOptions
    position = 70
    flags = frozendict(
        spread=Flag("--spread", "FRACTION"),
        goal=Flag("--reach", "VALUE"),
        mode=None,
        ranks_findings=None,
    )
    menu_items = (MenuItem("sensitivity", "Sensitivit&y", "Ctrl+Shift+Y", previews_selection=True),)
    # The report ranks the findings in its Diagnosis section.
    report_section = ReportSection(
        "Sensitivity", includes_figures=True, option_overrides={"ranks_findings": False}
    )
    uses_target = True
    has_row_figures = True

    @override
    def get_saved_options(self, project: Project) -> SensitivityRunOptions:
        saved_options = project.analysis.sensitivity
        goal = saved_options.goal if saved_options.mode == "reach" else None
        return SensitivityRunOptions(spread=saved_options.spread, goal=goal)

    @override
    def describe_missing_input(
        self, context: AnalysisContext, options: SensitivityRunOptions
    ) -> str:
        if options.mode == "reach" and options.goal is None:
            return "Type the value that the target is to reach, such as 0.7."
        return ""

    @override
    def run_task(
        self, context: AnalysisContext, options: SensitivityRunOptions
    ) -> Task[SensitivityOutputs]:
        node, state = context.get_target()
        parameters = sensitivity(context.engine, node, state, context.evidence, options.spread)
        outputs = SensitivityOutputs(parameters)
        diagram = parameters.target_function.influence_diagram

        if options.mode == "flips":
            outputs.thresholds = yield from find_decision_thresholds_task(parameters)
        elif options.mode == "all" and diagram:
            outputs.thresholds = []
            if diagram.open_decisions:
                outputs.thresholds = yield from find_decision_thresholds_task(parameters)
        elif options.mode == "all" and options.ranks_findings:
            outputs.ranking = yield from rank_observations_task(
                context.engine, parameters.target.node, context.evidence
            )
        return outputs

    @override
    def build_views(
        self, result: SensitivityOutputs, context: AnalysisContext, options: SensitivityRunOptions
    ) -> list[ResultView]:
        views = []
        if options.mode in ("all", "reach") and options.goal is not None:
            views.append(build_parameter_changes_view(result.parameters, options.goal))
        if options.mode in ("all", "tornado"):
            views.append(build_sensitivity_view(result.parameters))
        if result.thresholds is not None:
            views.append(build_thresholds_view(result.parameters, result.thresholds))
        if result.ranking is not None:
            views.append(build_observation_ranking_view(context.engine.network, result.ranking))
        return views

    @override
    def to_json(
        self, result: SensitivityOutputs, context: AnalysisContext, options: SensitivityRunOptions
    ) -> JsonObject:
        parameters = result.parameters
        observations = result.ranking.observations if result.ranking else []
        document: JsonObject = {
            "target": parameters.target.label,
            "value": parameters.value,
            "findings": {observation.node: observation.bits for observation in observations},
            "parameters": [
                {**encode_parameter(parameter), "derivative": derivative, "low": low, "high": high}
                for parameter, derivative, low, high in parameters.ranked()
            ],
        }
        if options.goal is not None:
            document["changes"] = [
                {**encode_parameter(parameter), "to": new_value}
                for parameter, new_value in parameters.changes_to(options.goal, context.max_rows)
            ]
        if result.thresholds is not None:
            document["flips"] = [
                {**threshold._asdict(), "parameter": encode_parameter(threshold.parameter)}
                for threshold in result.thresholds
            ]
        return document
