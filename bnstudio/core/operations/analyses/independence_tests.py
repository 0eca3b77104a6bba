"""The registry entry of implied independences."""

from typing import Annotated, override

from msgspec import Meta

from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    Flag,
    JsonObject,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.analysis.independence_tests import (
    ImpliedIndependences,
    run_independence_tests_task,
)
lazy from bnstudio.core.data.encoding import encode_table
lazy from bnstudio.core.reports.independence_tests import build_implied_independences_view
lazy from bnstudio.core.reports.result_view import ResultView


class ImpliedOptions(BaseOptions, frozen=True, kw_only=True):
    """Options of the list of implied independences."""

    nodes: Annotated[
        tuple[str, ...], Meta(description="List only statements about these nodes.")
    ] = ()


@register_analysis
class ImpliedAnalysis(Analysis[ImpliedOptions, "ImpliedIndependences"]):
    """The conditional independences that the graph implies, tested against any data."""

    name = "implied"
    title = "Implied independences"
    description = "List the independences that the graph implies, and test them if there are data."
    options_type = ImpliedOptions
    position = 50
    flags = frozendict(nodes=Flag("--node", "NODE"))
    menu_items = ()  # The Independence panel shows it.
    uses_engine = False
    uses_evidence = False
    uses_data = True

    @override
    def run_task(
        self, context: AnalysisContext, options: ImpliedOptions
    ) -> Task[ImpliedIndependences]:
        project = context.project
        dataset = None
        if context.table is not None:
            dataset = encode_table(context.table, project.network, project.learning_config.columns)
        return run_independence_tests_task(project.network, dataset, options.nodes)

    @override
    def build_views(
        self, result: ImpliedIndependences, context: AnalysisContext, options: ImpliedOptions
    ) -> list[ResultView]:
        return [build_implied_independences_view(context.project.network, result)]

    @override
    def to_json(
        self, result: ImpliedIndependences, context: AnalysisContext, options: ImpliedOptions
    ) -> JsonObject:
        statements = [
            {
                **test.statement._asdict(),
                "p": test.p_value,
                "adjusted_p": test.adjusted_p_value,
                "rejected": test.is_rejected,
            }
            for test in result.tests
        ]
        return {"independences": statements}
