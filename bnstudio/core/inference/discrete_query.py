"""Queries on a network of discrete chance nodes, to which every other query is reduced."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple, NoReturn

from bnstudio.core.errors import EvidenceError, ImpossibleEvidenceError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.compiled_network import CompiledNetwork, EncodedQuery
from bnstudio.core.inference.context import InferenceContext
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.methods import DiscreteProblem, ZeroProbabilityError
from bnstudio.core.inference.results import InferenceResult
from bnstudio.core.model.evidence import (
    Evidence,
    EvidenceLike,
    Likelihood,
    Soft,
    as_evidence,
    describe_conflict,
)
from bnstudio.core.utils.formatting import format_list, format_percent
from bnstudio.core.utils.tasks import Progress, Task, map_progress, run_task
lazy from bnstudio.core.inference.approximate.constraint_search import is_evidence_possible
lazy from bnstudio.core.inference.conflict import find_conflicting_findings
lazy from bnstudio.core.inference.map_queries import ConditionedNetwork
lazy from bnstudio.core.inference.soft_evidence import fit_soft_evidence_task

_NEGLIGIBLE_PROBABILITY = 1e-9


class DiscreteSolution(NamedTuple):
    """The result of a query, with what is needed to ask further questions under its evidence.

    In `evidence_arrays`, soft findings are replaced by the equivalent likelihoods.
    """

    result: InferenceResult
    problem: DiscreteProblem
    evidence_arrays: EvidenceArrays


def solve_discrete_query_task(
    context: InferenceContext, evidence: EvidenceLike
) -> Task[DiscreteSolution]:
    """Run the context's method. A sampler's progress carries its partial `Beliefs`."""

    def label_partial_result(progress: Progress) -> Progress:
        if not isinstance(progress.partial_result, InferenceResult):
            return progress
        beliefs: Beliefs = context.compiled.build_beliefs(progress.partial_result, evidence)
        return replace(progress, partial_result=beliefs)

    task = _solve_task(context, context.compiled.encode_query(evidence))
    try:
        return (yield from map_progress(task, label_partial_result))
    except ZeroProbabilityError:
        raise_impossible_evidence(context, evidence)


def convert_discrete_soft_evidence(context: InferenceContext, evidence: Evidence) -> Evidence:
    """Return `evidence` with each soft finding replaced by the likelihood of the same effect."""
    soft_names = [name for name, finding in evidence.items() if isinstance(finding, Soft)]
    if not soft_names:
        return evidence
    likelihoods = _fit_soft_evidence_exactly(context, evidence).likelihoods
    converted = dict(evidence)
    for name in soft_names:
        converted[name] = Likelihood(likelihoods[context.compiled.state_slices[name]])
    return converted


def condition_discrete_network(
    context: InferenceContext, evidence: EvidenceLike, node_names: list[str]
) -> ConditionedNetwork:
    """Prepare for exact queries about `node_names`.

    If the junction tree exceeds the memory limit, barren nodes are pruned first.
    """
    query = context.compiled.encode_query(evidence)
    if context.junction_tree.plan is None:
        lowered_network = context.compiled.lowered_network
        subnetwork = lowered_network.extract_ancestral_subnetwork([*node_names, *evidence])
        if len(subnetwork) < len(lowered_network):
            compiled = CompiledNetwork(context.network, subnetwork)
            context = context.derive_context(compiled, context.settings)
            query = compiled.encode_query(evidence)

    solver = context.build_problem(query).exact_solver
    evidence_arrays = query.evidence_arrays
    log_evidence = solver.compute_log_evidence(evidence_arrays)
    if log_evidence == -math.inf:
        raise_impossible_evidence(context, evidence)

    log_normaliser = log_evidence
    if query.target_marginals:
        evidence_arrays = _fit_soft_evidence_exactly(context, evidence)
        log_normaliser = solver.compute_log_evidence(evidence_arrays)
    return ConditionedNetwork(
        context.compiled, evidence, solver, evidence_arrays, log_normaliser, log_evidence
    )


def raise_impossible_evidence(context: InferenceContext, evidence: EvidenceLike) -> NoReturn:
    """Raise `ImpossibleEvidenceError`, naming a minimal set of conflicting findings."""
    findings = as_evidence(context.network, evidence)
    conflict = find_conflicting_findings(findings, partial(_is_impossible, context))
    raise ImpossibleEvidenceError(describe_conflict(conflict.items()), list(conflict)) from None


def _solve_task(context: InferenceContext, query: EncodedQuery) -> Task[DiscreteSolution]:
    problem = context.build_problem(query)
    solve_task = partial(context.method.solve_task, problem)
    evidence_arrays = query.evidence_arrays
    if query.target_marginals:
        evidence_arrays, result = yield from fit_soft_evidence_task(
            problem.flat_network.graph, evidence_arrays, query.target_marginals, solve_task
        )
    else:
        result = yield from solve_task(evidence_arrays)

    if warning := _build_zero_row_warning(context, query, evidence_arrays, result):
        result = result._replace(warnings=(*result.warnings, warning))
    if query.target_marginals:
        result = result._replace(log_evidence=None)  # Fitted likelihoods have an arbitrary scale.
    return DiscreteSolution(result, problem, evidence_arrays)


def _fit_soft_evidence_exactly(context: InferenceContext, evidence: EvidenceLike) -> EvidenceArrays:
    settings = context.settings.with_method("exact")
    exact_context = context.derive_context(context.compiled, settings)
    return run_task(solve_discrete_query_task(exact_context, evidence)).evidence_arrays


def _build_zero_row_warning(
    context: InferenceContext,
    query: EncodedQuery,
    evidence_arrays: EvidenceArrays,
    result: InferenceResult,
) -> str | None:
    """Return a warning if a parent configuration marked impossible has posterior mass."""
    compiled = context.compiled
    if not compiled.zero_row_nodes or result.method != "exact" or result.log_evidence is None:
        return None
    strict_solver = context.get_exact_solver(compiled.flatten_with_zero_rows(query.interventions))
    strict_log_evidence = strict_solver.compute_log_evidence(evidence_arrays)
    probability = -math.expm1(strict_log_evidence - result.log_evidence)
    if probability < _NEGLIGIBLE_PROBABILITY:
        return None
    node_names = format_list(repr(node.name) for node in compiled.zero_row_nodes)
    return (
        "A row of zeros, marked as one that cannot occur, applies in "
        f"{format_percent(probability)} of cases here, and is taken as uniform. "
        f"There are such rows in {node_names}."
    )


def _is_impossible(context: InferenceContext, evidence: Evidence) -> bool:
    """Return whether `evidence` is proved to have probability zero."""
    query = context.compiled.encode_query(evidence)
    if query.target_marginals:
        try:
            run_task(_solve_task(context, query))
        except ZeroProbabilityError:
            return True
        return False

    problem = context.build_problem(query)
    if context.uses_junction_tree and context.junction_tree.plan:
        return not problem.exact_solver.compute_log_evidence(query.evidence_arrays) > -math.inf
    try:
        return not is_evidence_possible(problem.flat_network, query.evidence_arrays)
    except EvidenceError:  # The constraint search reached its limit without a proof.
        return False
