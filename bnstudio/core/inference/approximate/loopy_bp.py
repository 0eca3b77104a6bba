"""Loopy belief propagation on the factor graph of the CPTs. It is exact on a polytree."""

import numpy as np

from bnstudio.core.inference.approximate.message_kernels import run_loopy_bp_sweep
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.results import InferenceResult, IterationReport
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray, compute_offsets
from bnstudio.core.utils.tasks import Progress, Task

# Most networks converge within this many iterations, and damping would only slow them down.
_UNDAMPED_ITERATION_COUNT = 10
_MIN_LOG_RATIO = -600  # Keeps a possible state positive, however improbable it is.


class LoopyMessages:
    """The messages from each CPT to each variable of its family, initially uniform.

    `run_loopy_bp_sweep` describes the arrays.
    """

    def __init__(self, flat_network: FlatNetwork, evidence: EvidenceArrays) -> None:
        graph = flat_network.graph
        likelihoods = evidence.to_dense_likelihoods(graph)
        self._flat_network = flat_network
        self._schedule = np.concatenate([graph.topological_order[::-1], graph.topological_order])
        self._edge_offsets = compute_offsets(graph.cardinalities[graph.family_members])
        self._log_messages = np.zeros(self._edge_offsets[-1])
        self._log_products = np.log(np.where(likelihoods > 0, likelihoods, 1))
        self._zero_counts = (likelihoods == 0).astype(np.int64)
        self._partial_log_z = 0.0

    def run_sweep(self, damping: float) -> float:
        """Update all messages in reverse topological order, then in topological order.

        `damping` is the weight of the previous log message. Returns the largest relative change.
        """
        flat_network = self._flat_network
        graph = flat_network.graph
        residual, self._partial_log_z = run_loopy_bp_sweep(
            graph.family_members,
            graph.family_offsets,
            graph.cpt_offsets,
            graph.state_offsets,
            self._schedule,
            flat_network.cpts,
            self._edge_offsets,
            self._log_messages,
            self._log_products,
            self._zero_counts,
            flat_network.min_positive_entries,
            damping,
        )
        return residual

    def compute_marginals(self) -> tuple[FloatArray, float]:
        """Return the marginals, of shape (states,), and the Bethe estimate of log P(evidence)."""
        marginals, log_normalisers = self._normalise_log_weights(self._log_products)
        return marginals, self._partial_log_z + float(log_normalisers.sum())

    def compute_likelihoods(self) -> FloatArray:
        """Return Pearl's λ for each state, normalised for each variable.

        This is the likelihood of the evidence on the variable and below it: the product of all its
        messages except that of its own CPT. It is 0 for a state that any message rules out.
        """
        graph = self._flat_network.graph
        child_edge_offsets = self._edge_offsets[graph.family_offsets[1:] - 1]
        shifts = np.repeat(child_edge_offsets - graph.state_offsets[:-1], graph.cardinalities)
        log_priors = self._log_messages[shifts + np.arange(len(shifts))]

        log_likelihoods = self._log_products - np.nan_to_num(log_priors, neginf=0)
        likelihoods, _ = self._normalise_log_weights(log_likelihoods)
        return likelihoods

    def _normalise_log_weights(self, log_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each variable's softmax over its possible states, and its log normaliser."""
        graph = self._flat_network.graph
        first_states = graph.state_offsets[:-1]
        log_weights = np.where(self._zero_counts, -np.inf, log_weights)
        log_maxima = np.maximum.reduceat(log_weights, first_states)
        log_ratios = log_weights - log_maxima.repeat(graph.cardinalities)

        weights = np.exp(np.maximum(log_ratios, _MIN_LOG_RATIO))
        weights = np.where(self._zero_counts, 0, weights)
        totals = np.add.reduceat(weights, first_states)
        return weights / totals.repeat(graph.cardinalities), log_maxima + np.log(totals)


def run_loopy_bp_task(
    flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
) -> Task[InferenceResult]:
    """Run loopy belief propagation to convergence, or warn. The evidence must be possible."""
    messages = LoopyMessages(flat_network, evidence)
    residuals = []
    for iteration in range(settings.max_iterations):
        damping = 0.0 if iteration < _UNDAMPED_ITERATION_COUNT else settings.damping
        residuals.append(messages.run_sweep(damping))
        if residuals[-1] <= settings.tolerance:
            break
        yield Progress(iteration / settings.max_iterations)

    marginals, log_evidence = messages.compute_marginals()
    report = IterationReport(residuals[-1] <= settings.tolerance, tuple(residuals))
    warnings: tuple[str, ...] = ()
    if not report.converged:
        warnings = ("Loopy propagation did not converge. Try more damping, or a sampler.",)
    return InferenceResult("loopy", marginals, log_evidence, report, warnings)
