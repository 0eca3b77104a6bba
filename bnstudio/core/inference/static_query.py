"""Queries on any network without temporal arcs: reduce it, solve it and restore the result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bnstudio.core.errors import LimitError, ModelError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.context import InferenceContext
from bnstudio.core.inference.discrete_query import (
    condition_discrete_network,
    convert_discrete_soft_evidence,
    solve_discrete_query_task,
)
from bnstudio.core.inference.methods import Capability, get_method
from bnstudio.core.inference.reductions import ContinuousNodeReduction, reduce_query
from bnstudio.core.model.evidence import Evidence, EvidenceLike, Soft, as_evidence
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.inference.hybrid.likelihood_weighting import (
    run_hybrid_likelihood_weighting_task,
)
lazy from bnstudio.core.inference.map_queries import (
    ConditionedNetwork,
    MapExplanation,
    find_map_explanations,
)


def compute_beliefs_task(
    context: InferenceContext,
    evidence: EvidenceLike,
    hybrid_fallback: Callable[[Evidence], Task[Beliefs]] | None = None,
) -> Task[Beliefs]:
    """Compute the posterior of every node.

    If the network has continuous nodes and exact inference exceeds the memory limit, the automatic
    method uses `hybrid_fallback` or, without one, likelihood weighting.
    """
    if not context.network.has_continuous_nodes:
        return (yield from _reduce_and_solve_task(context, evidence))

    findings = as_evidence(context.network, evidence)
    capabilities = get_method(context.settings.method).capabilities
    if Capability.EXACT in capabilities:
        try:
            return (yield from _reduce_and_solve_task(context, findings))
        except LimitError:
            if Capability.APPROXIMATE not in capabilities:
                raise
        if hybrid_fallback:
            return (yield from hybrid_fallback(findings))
    if Capability.CONTINUOUS_SAMPLING not in capabilities:
        raise ModelError("With continuous nodes, the methods are exact and likelihood weighting.")
    task = run_hybrid_likelihood_weighting_task(context.compiled, findings, context.settings)
    return (yield from task)


def condition_on_evidence(
    context: InferenceContext, evidence: EvidenceLike, node_names: Sequence[str]
) -> ConditionedNetwork:
    """Prepare for exact queries about the discrete nodes `node_names`."""
    for name in node_names:
        if not context.network[name].states or name not in context.network:
            raise ModelError(f"{name!r} has no states of its own to choose among.")
    reduced = reduce_query(context, evidence)
    conditioned = condition_discrete_network(reduced.context, reduced.evidence, list(node_names))
    log_scale = sum(reduction.log_scale for reduction in reduced.reductions)
    return replace(conditioned, log_evidence=conditioned.log_evidence + log_scale)


def find_explanations(
    context: InferenceContext,
    evidence: EvidenceLike,
    node_names: Sequence[str] | None = None,
    count: int = 1,
) -> list[MapExplanation]:
    """Find the `count` most probable assignments to `node_names`, or to all discrete nodes."""
    names = list(context.compiled.state_slices if node_names is None else dict.fromkeys(node_names))
    return find_map_explanations(condition_on_evidence(context, evidence, names), names, count)


def convert_soft_evidence(context: InferenceContext, evidence: Evidence) -> Evidence:
    """Return `evidence` with each soft finding replaced by the likelihood of the same effect."""
    soft_names = [name for name, finding in evidence.items() if isinstance(finding, Soft)]
    if not (soft_names and context.network.has_continuous_nodes):
        return convert_discrete_soft_evidence(context, evidence)
    reduction = ContinuousNodeReduction(context, evidence)
    converted = convert_discrete_soft_evidence(reduction.context, reduction.evidence)
    return {**evidence, **{name: converted[name] for name in soft_names}}


def _reduce_and_solve_task(context: InferenceContext, evidence: EvidenceLike) -> Task[Beliefs]:
    reduced = reduce_query(context, evidence)
    solution = yield from solve_discrete_query_task(reduced.context, reduced.evidence)
    compiled = reduced.context.compiled
    beliefs = compiled.build_beliefs(solution.result, reduced.evidence)
    for reduction in reversed(reduced.reductions):
        beliefs = reduction.restore_beliefs(beliefs, compiled, solution)
    return beliefs
