"""Estimating the CPTs of a discrete network: by counting if the data are complete, else by EM."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import DataError, ModelError
from bnstudio.core.inference.exact.batch import compute_expected_counts_task
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.learning.options import FitOptions
from bnstudio.core.learning.structure.score_kernels import accumulate_family_counts
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.flat_network import FlatNetwork, flatten_network
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

type ObjectiveTrace = tuple[float, ...]

HIDDEN_NODES_WARNING_PREFIX = "The data have no values for"
CONVERGENCE_WARNING_PREFIX = "EM had not converged"

_DEFAULT_HIDDEN_NODE_RESTARTS = 5
_RELATIVE_TIE_TOLERANCE = 1e-4
_FIRST_START_NOISE = 0.05
_RESTART_COUNT_WEIGHT = 0.1


@dataclass(frozen=True)
class FitResult:
    """The result of parameter learning.

    Attributes
    ----------
    network
        The network with the estimated parameters.
    log_likelihood
        The natural logarithm of the data's likelihood under `network`.
    iterations
        The number of EM iterations, or 0 if the data are complete.
    converged
        False if EM stopped at `max_iterations` before it reached `tolerance`.
    objective_traces
        For each starting point, EM's objective at the start and after each iteration. The
        objective is the log-likelihood plus the log prior. The selected run is last.
    warnings
        Assumptions made in reading the data, and reasons to doubt the estimates.
    """

    network: Network
    log_likelihood: float
    iterations: int
    converged: bool
    objective_traces: tuple[ObjectiveTrace, ...]
    warnings: tuple[str, ...]

    def describe(self) -> str:
        """Return a summary of the log-likelihood and of EM's convergence."""
        summary = f"Log-likelihood {self.log_likelihood:,.6g}."
        if self.iterations:
            outcome = "converged" if self.converged else "had not converged"
            summary += f" EM {outcome} after {format_count(self.iterations, 'iteration')}."
        return summary


class ParameterEstimate(NamedTuple):
    """Estimated CPTs and their expected counts, both in the layout of `FlatNetwork.cpts`.

    `impossible_weight` is positive if some cases have the probability 0. `log_likelihood` omits
    their zero factors.
    """

    cpts: FloatArray
    counts: FloatArray
    log_likelihood: float
    impossible_weight: float
    trace: ObjectiveTrace
    converged: bool


class CPTEstimator:
    """An estimator of all the CPTs of a discrete network, under a Dirichlet prior.

    Parameters
    ----------
    smooth_by_default
        Whether `options.smoothing=None` means one pseudo-count spread over each row, or none.
    placeholder_nodes
        Nodes whose current CPTs hold no knowledge, and so get no `options.prior_weight`.

    Attributes
    ----------
    free_mask
        Whether each cell of `flat_network.cpts` is estimated, that is, its node is not locked.
    pseudo_counts
        The Dirichlet prior's pseudo-count for each cell.
    """

    def __init__(
        self,
        network: Network,
        dataset: EncodedDataset,
        options: FitOptions,
        *,
        smooth_by_default: bool = False,
        placeholder_nodes: Collection[str] = (),
    ) -> None:
        check_has_observations(network, dataset)
        _check_used_cpts(network, options)
        self.flat_network = flatten_network(network)
        self._dataset = dataset
        self._options = options

        graph = self.flat_network.graph
        cpts = self.flat_network.cpts
        cpt_sizes = np.diff(graph.cpt_offsets)
        self._row_lengths = graph.cardinalities.repeat(cpt_sizes // graph.cardinalities)
        self._row_offsets = np.cumsum(self._row_lengths) - self._row_lengths
        self.free_mask = np.repeat([not node.is_locked for node in network.nodes], cpt_sizes)

        uniform_cpts = 1 / self._row_lengths.repeat(self._row_lengths)
        is_normalised = np.isclose(self.sum_rows(cpts), 1).repeat(self._row_lengths)
        self._fallback_cpts = np.where(is_normalised, cpts, uniform_cpts)

        smoothing: FloatArray | float | None = options.smoothing
        if smoothing is None:
            smoothing = uniform_cpts if smooth_by_default else 0.0
        node_weights = [
            0.0 if name in placeholder_nodes else options.prior_weight for name in network
        ]
        prior_weights = np.repeat(node_weights, cpt_sizes)
        self.pseudo_counts: FloatArray = self.free_mask * (smoothing + prior_weights * cpts)

    def sum_rows(self, cell_values: FloatArray) -> FloatArray:
        """Return the sum of `cell_values` over each CPT row."""
        return np.add.reduceat(cell_values, self._row_offsets)

    def count_families(self, dataset: EncodedDataset) -> FloatArray:
        """Return each cell's count, from the cases in which its whole family is observed."""
        graph = self.flat_network.graph
        counts = np.zeros(len(self.flat_network.cpts))
        weights = np.empty(0) if dataset.weights is None else dataset.weights
        for variable in range(len(graph.cardinalities)):
            accumulate_family_counts(
                dataset.codes,
                weights,
                graph.get_family(variable),
                graph.cardinalities,
                counts[graph.get_cpt_slice(variable)],
            )
        return counts

    def estimate_parameters_task(
        self, *, restrict_to_prior_support: bool = False
    ) -> Task[tuple[ParameterEstimate, tuple[ObjectiveTrace, ...]]]:
        """Return the best estimate, and the trace of each EM run.

        The partial result is the traces so far. With `restrict_to_prior_support`, EM starts with
        the probability 0 in the cells whose pseudo-count is 0.
        """
        if self._dataset.is_complete:
            return self._estimate_by_counting(), ()

        # Complete rows need no inference, so they are counted once.
        unique_rows, _ = self._dataset.deduplicate_rows()
        is_complete = unique_rows.codes.min(axis=0) >= 0
        complete_counts = self.count_families(unique_rows.select_rows(np.flatnonzero(is_complete)))
        incomplete_rows = unique_rows.select_rows(np.flatnonzero(~is_complete))
        tree = JunctionTree(self.flat_network.graph, limits.MAX_INFERENCE_BYTES)

        run_count = choose_run_count(self._options, unique_rows)
        runs: list[ParameterEstimate] = []
        for run_index in range(run_count):
            initial_counts = self._sample_initial_counts(unique_rows, run_index)
            if restrict_to_prior_support:
                initial_counts[self.pseudo_counts <= 0] = 0
            initial_cpts = self._run_m_step(initial_counts)
            task = self._run_em_task(initial_cpts, tree, incomplete_rows, complete_counts, runs)
            run = yield from scale_progress(task, run_index, run_count, keep_partial_results=True)
            runs.append(run)

        # Of tied runs the first is kept, since it labels hidden states as the current CPTs do.
        best_objective = max(run.trace[-1] for run in runs)
        threshold = best_objective - _RELATIVE_TIE_TOLERANCE * abs(best_objective)
        best_run = next(run for run in runs if run.trace[-1] >= threshold)
        other_traces = [run.trace for run in runs if run is not best_run]
        return best_run, (*other_traces, best_run.trace)

    def _estimate_by_counting(self) -> ParameterEstimate:
        counts = self.count_families(self._dataset)
        cpts = self._run_m_step(counts)
        return ParameterEstimate(
            cpts,
            counts,
            log_likelihood=sum_weighted_logs(counts, cpts),
            impossible_weight=float(counts[cpts == 0].sum()),
            trace=(),
            converged=True,
        )

    def _run_em_task(
        self,
        cpts: FloatArray,
        tree: JunctionTree,
        incomplete_rows: EncodedDataset,
        complete_counts: FloatArray,
        previous_runs: Sequence[ParameterEstimate],
    ) -> Task[ParameterEstimate]:
        """Run EM from `cpts`. `previous_runs` are used only in the progress reports."""
        max_iterations = self._options.max_iterations
        weights = incomplete_rows.weights
        assert weights is not None
        trace: list[float] = []
        while True:
            e_step = compute_expected_counts_task(
                FlatNetwork(tree.graph, cpts), tree, incomplete_rows.codes, weights
            )
            expected_counts, row_log_likelihoods = yield from scale_progress(
                e_step, len(trace), max_iterations + 1
            )
            counts = expected_counts + complete_counts
            is_possible = row_log_likelihoods > -np.inf
            log_likelihood = float(weights[is_possible] @ row_log_likelihoods[is_possible])
            log_likelihood += sum_weighted_logs(complete_counts, cpts)

            objective = log_likelihood + sum_weighted_logs(self.pseudo_counts, cpts)
            gain = objective - trace[-1] if trace else np.inf
            converged = gain <= self._options.tolerance * abs(objective)
            trace.append(objective)
            if converged or len(trace) > max_iterations:
                impossible_weight = weights[~is_possible].sum() + complete_counts[cpts == 0].sum()
                return ParameterEstimate(
                    cpts, counts, log_likelihood, float(impossible_weight), tuple(trace), converged
                )

            traces = (*(run.trace for run in previous_runs), tuple(trace))
            yield Progress(len(trace) / (max_iterations + 1), traces)
            cpts = self._run_m_step(counts)

    def _run_m_step(self, counts: FloatArray) -> FloatArray:
        """Return the CPTs that normalise `counts` plus the pseudo-counts.

        A row in which both are 0 keeps its current values, or becomes uniform if those are invalid.
        """
        posterior_counts = counts + self.pseudo_counts
        row_sums = self.sum_rows(posterior_counts).repeat(self._row_lengths)
        cpts = self._fallback_cpts.copy()
        np.divide(posterior_counts, row_sums, out=cpts, where=row_sums > 0)
        return np.where(self.free_mask, cpts, self.flat_network.cpts)

    def _sample_initial_counts(self, dataset: EncodedDataset, run_index: int) -> FloatArray:
        """Return positive counts to start EM from. Only the first run uses the current CPTs."""
        rng = np.random.default_rng([self._options.seed, run_index])
        noise = rng.exponential(size=len(self.free_mask))
        counts = self.count_families(dataset)
        if run_index > 0:
            return counts * _RESTART_COUNT_WEIGHT + noise

        # Noise breaks the symmetry between states of a hidden node that the CPTs treat alike.
        offsets = noise if dataset.hidden_node_indices else 1
        return counts + self.flat_network.cpts + _FIRST_START_NOISE * offsets


def fit_discrete_network_task(
    network: Network,
    dataset: EncodedDataset,
    options: FitOptions,
    *,
    smooth_by_default: bool = False,
    placeholder_nodes: Collection[str] = (),
) -> Task[FitResult]:
    """Estimate the CPTs of the unlocked nodes. `CPTEstimator` describes the keywords."""
    estimator = CPTEstimator(
        network,
        dataset,
        options,
        smooth_by_default=smooth_by_default,
        placeholder_nodes=placeholder_nodes,
    )
    estimate, traces = yield from estimator.estimate_parameters_task()

    nodes = []
    names_with_empty_rows = []
    for variable, node in enumerate(network.nodes):
        cpt_slice = estimator.flat_network.graph.get_cpt_slice(variable)
        shape = node.cpt.values.shape
        values = estimate.cpts[cpt_slice].reshape(shape)
        row_counts = estimate.counts[cpt_slice].reshape(-1, shape[-1]).sum(axis=1)
        nodes.append(_with_estimated_cpt(node, values, row_counts, options.prior_weight))
        if not (node.is_locked or row_counts.all() or estimator.pseudo_counts[cpt_slice].any()):
            names_with_empty_rows.append(repr(node.name))

    warnings = [*dataset.warnings, *describe_hidden_nodes(network, dataset)]
    if names_with_empty_rows:
        warnings.append(
            f"Some rows of {format_list(names_with_empty_rows)} have no cases, and keep their "
            "parameters."
        )
    if estimate.impossible_weight:
        warnings.append(
            "Some cases are impossible under the locked CPTs, and add nothing to the likelihood."
        )
    if not estimate.converged:
        warnings.append(describe_non_convergence(options))

    return FitResult(
        network=network.with_nodes(*nodes),
        log_likelihood=estimate.log_likelihood,
        iterations=max(len(estimate.trace) - 1, 0),
        converged=estimate.converged,
        objective_traces=traces,
        warnings=tuple(warnings),
    )


def sum_weighted_logs(counts: FloatArray, probabilities: FloatArray) -> float:
    """Return the sum of count * log(probability) over the cells whose probability is positive."""
    log_probabilities = np.log(np.where(probabilities > 0, probabilities, 1))
    return float((counts * log_probabilities).sum())


def choose_run_count(options: FitOptions, dataset: EncodedDataset) -> int:
    """Return the number of EM starting points. By default, it is 1 unless a node is hidden."""
    if options.restarts:
        return options.restarts
    return _DEFAULT_HIDDEN_NODE_RESTARTS if dataset.hidden_node_indices else 1


def check_has_observations(network: Network, dataset: EncodedDataset) -> None:
    """Raise `DataError` if every node of `network` is hidden in `dataset`."""
    if len(dataset.hidden_node_indices) == len(network):
        raise DataError("Every value is missing, so there is nothing to learn from.")


def describe_hidden_nodes(network: Network, dataset: EncodedDataset) -> list[str]:
    """Return one warning that names the hidden nodes that are not locked, or no warning."""
    hidden_nodes = (network.nodes[index] for index in dataset.hidden_node_indices)
    names = [repr(node.name) for node in hidden_nodes if not node.is_locked]
    if not names:
        return []

    warning = (
        f"{HIDDEN_NODES_WARNING_PREFIX} {format_list(names)}. EM estimates a hidden node's "
        "parameters from the other nodes; lock the node to keep them."
    )
    return [warning]


def describe_non_convergence(options: FitOptions) -> str:
    """Return the warning that EM stopped at `options.max_iterations`."""
    return (
        f"{CONVERGENCE_WARNING_PREFIX} after {options.max_iterations:,} iterations. Increase the "
        "maximum number of iterations."
    )


def _check_used_cpts(network: Network, options: FitOptions) -> None:
    """Raise `ModelError` if a CPT that is locked or serves as a prior has an invalid row."""
    for node in network.nodes:
        if (node.is_locked or options.prior_weight) and node.cpt.invalid_row_indices:
            warnings = build_definition_warnings(network)
            raise ModelError(next(warning for warning in warnings if repr(node.name) in warning))


def _with_estimated_cpt(
    node: Node, values: FloatArray, row_counts: FloatArray, prior_weight: float
) -> Node:
    """Return `node` with its row counts and, unless it is locked, with the CPT `values`."""
    is_unreviewed = unreviewed_rows.decode_mask(node.unreviewed_mask, len(row_counts))
    if node.is_locked:
        cpt = CPT(node.cpt.values, row_counts, node.cpt.experience)
    else:
        experience = np.full(len(row_counts), prior_weight) if prior_weight else None
        cpt = CPT(values, row_counts, experience)
        is_unreviewed = is_unreviewed & (row_counts == 0)
    return replace(node, definition=cpt, unreviewed_mask=unreviewed_rows.encode_mask(is_unreviewed))
