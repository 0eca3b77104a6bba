"""Mean field: a fully factorised approximation of the posterior, fitted by coordinate ascent.

The objective is the evidence lower bound (ELBO) on log P(evidence).
"""

from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.approximate.constraint_search import find_feasible_assignment
from bnstudio.core.inference.approximate.message_kernels import run_mean_field_sweep
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.results import InferenceResult, IterationReport
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.flat_network import FlatGraph, FlatNetwork
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray, compute_offsets
from bnstudio.core.utils.tasks import Progress, Task

_RESTART_COUNT = 4


class _MeanFieldFit(NamedTuple):
    """The result of coordinate ascent from one initial assignment."""

    elbo: float
    marginals: FloatArray
    residuals: list[float]


def run_mean_field_task(
    flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
) -> Task[InferenceResult]:
    """Return the fit with the highest ELBO of several restarts. The evidence must be possible.

    Each restart begins with a point mass on a feasible assignment, because under a diffuse
    distribution a zero in a CPT would make every expected logarithm infinite. Variables with no
    evidence on or below them keep their CPTs instead of being factorised, which loses no ELBO.
    """
    graph = flat_network.graph
    rng = np.random.default_rng(settings.seed)
    is_relevant = evidence.compute_ancestral_mask(graph)
    edges, edge_offsets = _index_edges(graph, is_relevant)
    with np.errstate(divide="ignore"):
        log_likelihoods = np.log(evidence.to_dense_likelihoods(graph))

    fits = []
    for restart in range(_RESTART_COUNT):
        states = find_feasible_assignment(flat_network, evidence, rng)
        assert states is not None
        marginals = np.zeros(graph.state_offsets[-1])
        marginals[graph.state_offsets[:-1] + states] = 1

        residuals = []
        for iteration in range(settings.max_iterations):
            residual, elbo = run_mean_field_sweep(
                graph.family_members,
                graph.family_offsets,
                graph.cpt_offsets,
                graph.state_offsets,
                graph.topological_order,
                is_relevant,
                edges,
                edge_offsets,
                flat_network.cpts,
                flat_network.log_cpts,
                log_likelihoods,
                marginals,
            )
            residuals.append(residual)
            if residual <= settings.tolerance:
                break
            yield Progress((restart + iteration / settings.max_iterations) / _RESTART_COUNT)
        fits.append(_MeanFieldFit(elbo, marginals, residuals))

    best_fit = max(fits, key=lambda fit: fit.elbo)
    converged = best_fit.residuals[-1] <= settings.tolerance
    report = IterationReport(converged, tuple(best_fit.residuals))
    warnings: tuple[str, ...] = ()
    if not converged:
        warnings = ("Mean field did not converge. Increase the maximum number of iterations.",)
    return InferenceResult("mean-field", best_fit.marginals, best_fit.elbo, report, warnings)


def _index_edges(graph: FlatGraph, is_relevant: BoolArray) -> tuple[IntArray, IntArray]:
    """Return `(edges, offsets)`, an index from each variable to the relevant CPTs that contain it.

    `edges[offsets[v]:offsets[v + 1]]` has a row (CPT, axis of v in that CPT) for each of them.
    """
    variable_count = len(graph.cardinalities)
    edge_cpts = np.repeat(np.arange(variable_count), np.diff(graph.family_offsets))
    edge_indices = np.flatnonzero(is_relevant[edge_cpts])
    variables = graph.family_members[edge_indices]

    edge_indices = edge_indices[np.argsort(variables, kind="stable")]
    cpts = edge_cpts[edge_indices]
    axes = edge_indices - graph.family_offsets[cpts]
    offsets = compute_offsets(np.bincount(variables, minlength=variable_count))
    return np.column_stack([cpts, axes]), offsets
