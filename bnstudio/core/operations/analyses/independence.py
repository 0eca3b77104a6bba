"""The registry entry of Markov blankets and d-separation."""

from typing import Annotated, override

from msgspec import Meta

from bnstudio.core.errors import BnError
from bnstudio.core.model.network import Network
from bnstudio.core.operations.analyses.base import (
    Analysis,
    AnalysisContext,
    Flag,
    JsonObject,
    MenuItem,
)
from bnstudio.core.operations.analyses.registry import register_analysis
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task, as_task
lazy from bnstudio.core.analysis.independence import SeparationResult, markov_blanket, separation
lazy from bnstudio.core.reports.independence import build_markov_blanket_view, build_separation_view
lazy from bnstudio.core.reports.result_view import ResultView

type IndependenceResult = dict[str, str] | SeparationResult
"""A Markov blanket, as the role of each of its nodes, or the paths between two nodes."""


class IndependenceOptions(BaseOptions, frozen=True, kw_only=True):
    """Options of the independence analysis."""

    nodes: Annotated[
        tuple[str, ...],
        Meta(description="One node for its Markov blanket, or two for their open paths."),
    ] = ()


@register_analysis
class IndependenceAnalysis(Analysis[IndependenceOptions, IndependenceResult]):
    """The Markov blanket of one node, or the d-separation of two."""

    name = "independence"
    title = "Independence"
    description = "Test whether the evidence d-separates two nodes, or list a Markov blanket."
    options_type = IndependenceOptions
    position = 40
    flags = frozendict(nodes=Flag("--node", "NODE"))
    menu_items = (MenuItem("independence", "&Independence", "Ctrl+I"),)

    @override
    def run_task(
        self, context: AnalysisContext, options: IndependenceOptions
    ) -> Task[IndependenceResult]:
        network = _get_static_network(context)
        match options.nodes:
            case [node]:
                return as_task(lambda: markov_blanket(network, node))
            case [first, second]:
                return as_task(lambda: separation(network, first, second, context.evidence))
        raise BnError(
            "Give --node once, for a Markov blanket, or twice, for the paths between two."
        )

    @override
    def build_views(
        self, result: IndependenceResult, context: AnalysisContext, options: IndependenceOptions
    ) -> list[ResultView]:
        network = _get_static_network(context)
        if isinstance(result, dict):
            return [build_markov_blanket_view(network, options.nodes[0], result)]
        return [build_separation_view(network, result)]

    @override
    def to_json(
        self, result: IndependenceResult, context: AnalysisContext, options: IndependenceOptions
    ) -> JsonObject:
        if isinstance(result, dict):
            return {"blanket": result}
        return {
            "separated": result.is_separated,
            "paths": result.paths,
            "blockers": result.blocking_nodes,
        }


def _get_static_network(context: AnalysisContext) -> Network:
    """Return the network, unrolled if it is dynamic. Only unrolling needs an engine."""
    network = context.project.network
    return context.engine.network if network.is_temporal else network
