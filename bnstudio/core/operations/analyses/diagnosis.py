"""The registry entry of diagnosis."""

from typing import Annotated, override

from msgspec import Meta

from bnstudio.core.model.network import Network
from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    Flag,
    JsonObject,
    MenuItem,
    ReportSection,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.diagnosis import DiagnosisResult, diagnose_task
lazy from bnstudio.core.reports.diagnosis import build_diagnosis_views
lazy from bnstudio.core.reports.result_view import ResultView


class DiagnosisRunOptions(BaseOptions, frozen=True, kw_only=True):
    """The saved `DiagnosisOptions`, with `for_target` resolved to a node."""

    target: Annotated[
        str, Meta(description="Rank tests for this node instead of the most probable fault.")
    ] = ""
    per_cost: Annotated[bool, Meta(description="Rank tests by bits per unit of cost.")] = False


@register_analysis
class DiagnosisAnalysis(Analysis[DiagnosisRunOptions, "DiagnosisResult"]):
    """The faults by posterior, and the tests by mutual information."""

    name = "diagnose"
    title = "Diagnosis"
    description = "Rank the faults, and the tests to make next."
    options_type = DiagnosisRunOptions
    position = 20
    flags = frozendict(target=Flag("--target", "NODE"))
    menu_items = (
        MenuItem("diagnosis", "&Diagnosis", "Ctrl+Shift+D", "evidence"),
        MenuItem(
            "drivers",
            "Sensitivity to findings (&mutual information)",
            group="evidence",
            previews_selection=True,
        ),
    )
    report_section = ReportSection("Diagnosis")

    @override
    def get_saved_options(self, project: Project) -> DiagnosisRunOptions:
        saved_options = project.analysis.diagnosis
        target = ""
        if has_discrete_chance_target(project) and (
            saved_options.for_target or not has_faults(project.network)
        ):
            target = project.analysis.target
        return DiagnosisRunOptions(target=target, per_cost=saved_options.per_cost)

    @override
    def describe_missing_input(self, context: AnalysisContext, options: DiagnosisRunOptions) -> str:
        project = context.project
        if options.target or project.analysis.watch or has_faults(project.network):
            return ""
        return "Right-click nodes, and under Role mark faults, tests, nodes to watch or a target."

    @override
    def run_task(
        self, context: AnalysisContext, options: DiagnosisRunOptions
    ) -> Task[DiagnosisResult]:
        return diagnose_task(context.engine, context.evidence, options.target)

    @override
    def build_views(
        self, result: DiagnosisResult, context: AnalysisContext, options: DiagnosisRunOptions
    ) -> list[ResultView]:
        watched_nodes = context.project.analysis.watch
        return build_diagnosis_views(result, watched_nodes, per_cost=options.per_cost)

    @override
    def to_json(
        self, result: DiagnosisResult, context: AnalysisContext, options: DiagnosisRunOptions
    ) -> JsonObject:
        ranking = result.informative
        tests = ranking.tests(per_cost=options.per_cost) if ranking else []
        watched_nodes = context.project.analysis.watch
        return {
            "faults": [fault._asdict() for fault in result.faults],
            "target": ranking.target if ranking else None,
            "tests": [test._asdict() for test in tests],
            "watch": {
                name: result.beliefs[name] for name in watched_nodes if name in result.beliefs
            },
        }


def has_faults(network: Network) -> bool:
    """Return whether any node is marked as a fault."""
    return any(node.fault_states for node in network.nodes)


def has_discrete_chance_target(project: Project) -> bool:
    """Return whether mutual information with the project's target is defined."""
    network = project.network
    target = project.analysis.target
    if network.is_temporal:
        key = network.resolve_key(target)
        if key.slice_index is None:
            return False
        target = key.name
    node = network.get(target)
    return node is not None and node.kind == "chance" and bool(node.states)
