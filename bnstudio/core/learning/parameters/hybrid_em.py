"""EM for networks that have continuous nodes or temporal arcs.

On complete data, a single M-step gives the estimate.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import DataError, ModelError
from bnstudio.core.inference.hybrid.batch import HybridBatchSolver
from bnstudio.core.inference.sufficient_statistics import SufficientStatistics
from bnstudio.core.inference.temporal.smoother import SequenceSmoother
from bnstudio.core.inference.temporal.state_space import StateSpace
from bnstudio.core.learning.options import FitOptions
from bnstudio.core.learning.parameters.discrete_em import (
    FitResult,
    ObjectiveTrace,
    check_has_observations,
    choose_run_count,
    describe_hidden_nodes,
    describe_non_convergence,
    sum_weighted_logs,
)
from bnstudio.core.learning.parameters.initialisation import (
    get_continuous_columns,
    initialise_parameters,
)
from bnstudio.core.learning.parameters.regression import fit_linear_gaussian, get_row_counts
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT, normalise_rows
from bnstudio.core.model.definitions.linear_gaussian import VARIANCE_COLUMN
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

TOO_FEW_CASES_MESSAGE = "is estimated from too few cases"

# Variance floors, as fractions of a column's variance. In a time series, a trend can make that
# variance far larger than the noise of one step.
_RELATIVE_VARIANCE_FLOOR = 1e-9
_TEMPORAL_RELATIVE_VARIANCE_FLOOR = 1e-13
_MIN_DISTINCT_ROUNDED_VALUES = 10

_FIRST_SLICE_PSEUDO_COUNT = 0.1
_TRIAL_ITERATIONS = 40
_RELATIVE_TIE_TOLERANCE = 1e-6

# A Gaussian row is degenerate if its count is above this, but below twice its parameter count.
_EMPTY_ROW_COUNT = 0.5
_MIN_CASES_PER_PARAMETER = 2

# Over-relaxation.
_WARMUP_ITERATIONS = 8
_STEP_SIZE_GROWTH = 1.5
_MAX_STEP_SIZE = 1e6
_MAX_LOG_STEP = 2
_MIN_POSITIVE_VALUE = 1e-300


class _EMRun(NamedTuple):
    network: Network
    statistics: SufficientStatistics
    trace: ObjectiveTrace
    converged: bool


class HybridEM:
    """An estimator of the CPTs and linear Gaussians of a hybrid or dynamic Bayesian network.

    If `options.smoothing` is None, each CPT row has one pseudo-count with `smooth_by_default`.
    Without it, a first slice's rows still have a fraction of one, since the data may have a single
    first slice.
    """

    def __init__(
        self,
        network: Network,
        dataset: EncodedDataset,
        options: FitOptions,
        *,
        smooth_by_default: bool = False,
    ) -> None:
        check_has_observations(network, dataset)
        if network.is_temporal and dataset.weights is not None:
            raise DataError("The rows of a sequence cannot have weights.")
        if definition_warnings := build_definition_warnings(network):
            raise ModelError(definition_warnings[0])

        self._network = network
        self._dataset = dataset
        self._options = options
        self._batch_solver = None if network.is_temporal else HybridBatchSolver(network, dataset)
        self._pseudo_counts = {
            node.name: _compute_pseudo_counts(node, options, smooth_by_default)
            for node in network.node_variants
            if node.states and not node.is_locked
        }
        self._variance_floors = _compute_variance_floors(network, dataset, options)

    def fit_task(self) -> Task[FitResult]:
        """Run EM briefly from each starting point, and continue the best run to convergence.

        The partial result is the traces so far.
        """
        max_iterations = self._options.max_iterations
        run_count = choose_run_count(self._options, self._dataset)
        if run_count == 1:
            trial_iterations = max_iterations
            step_count = 1
        else:
            trial_iterations = min(_TRIAL_ITERATIONS, max_iterations)
            step_count = run_count + 1

        rng = np.random.default_rng(self._options.seed)
        runs: list[_EMRun] = []
        for run_index in range(run_count):
            initial_network = initialise_parameters(
                self._network, self._dataset, rng, randomise_all=run_index > 0
            )
            task = self._run_em_task(initial_network, (), trial_iterations, runs)
            run = yield from scale_progress(task, run_index, step_count, keep_partial_results=True)
            runs.append(run)

        best_run = _select_best_run(runs)
        other_runs = [run for run in runs if run is not best_run]
        if not best_run.converged and len(best_run.trace) <= max_iterations:
            # The continued run evaluates the last objective again.
            task = self._run_em_task(
                best_run.network, best_run.trace[:-1], max_iterations, other_runs
            )
            best_run = yield from scale_progress(
                task, run_count, run_count + 1, keep_partial_results=True
            )
        return self._build_result(best_run, other_runs)

    def _run_em_task(
        self,
        network: Network,
        initial_trace: ObjectiveTrace,
        max_iterations: int,
        other_runs: Sequence[_EMRun],
    ) -> Task[_EMRun]:
        """Run adaptive over-relaxed EM. `other_runs` are used only in the progress reports.

        After a warm-up, each step is EM's step times a growing step size. If the objective falls,
        the ordinary EM step is taken instead, and the step size is reset.
        """
        trace = list(initial_trace)
        step_size = 1.0
        em_network = network
        while True:
            statistics = yield from scale_progress(
                self._run_e_step_task(network), len(trace), max_iterations + 1
            )
            objective = statistics.log_likelihood + self._compute_log_prior(network)
            is_extrapolated = network is not em_network
            if is_extrapolated and (np.isnan(objective) or objective < trace[-1]):
                network = em_network
                step_size = 1.0
                continue

            trace.append(objective)
            converged = self._has_converged(trace)
            if converged or len(trace) > max_iterations:
                return _EMRun(network, statistics, tuple(trace), converged)
            traces = (*(run.trace for run in other_runs), tuple(trace))
            yield Progress(len(trace) / (max_iterations + 1), traces)

            old_nodes = [node for node in network.node_variants if not node.is_locked]
            new_nodes = [self._run_m_step(node, statistics) for node in old_nodes]
            em_network = network.with_nodes(*new_nodes)
            network = em_network
            if step_size > 1:
                extrapolated_nodes = [
                    self._extrapolate_node(old_node, new_node, step_size)
                    for old_node, new_node in zip(old_nodes, new_nodes, strict=True)
                ]
                network = em_network.with_nodes(*extrapolated_nodes)
            if len(trace) > _WARMUP_ITERATIONS:
                step_size = min(step_size * _STEP_SIZE_GROWTH, _MAX_STEP_SIZE)

    def _run_e_step_task(self, network: Network) -> Task[SufficientStatistics]:
        if self._batch_solver is not None:
            return (yield from self._batch_solver.compute_statistics_task(network))
        smoother = SequenceSmoother(StateSpace(network), self._dataset, for_learning=True)
        return smoother.compute_statistics()

    def _run_m_step(self, node: Node, statistics: SufficientStatistics) -> Node:
        if node.states:
            counts = statistics.counts[node.name]
            rows = normalise_rows(counts + self._pseudo_counts[node.name])
            cpt = CPT(rows.reshape(node.cpt.values.shape), counts.sum(axis=1))
            return replace(node, definition=cpt)

        gaussian = node.gaussian
        if gaussian.learnable_parameters == "nothing" or node.name not in statistics.moments:
            return node
        sequence_count = len(self._dataset.sequence_bounds) - 1
        if node.transition and sequence_count < gaussian.rows.size:
            return node  # So few first slices would give a variance of 0.

        variance_floor = self._variance_floors[node.ref.name]
        gaussian = fit_linear_gaussian(gaussian, statistics.moments[node.name], variance_floor)
        return replace(node, definition=gaussian)

    def _compute_log_prior(self, network: Network) -> float:
        return sum(
            sum_weighted_logs(pseudo_counts, network[name].cpt.rows)
            for name, pseudo_counts in self._pseudo_counts.items()
        )

    def _has_converged(self, trace: Sequence[float]) -> bool:
        if len(trace) < 2:
            return False
        if self._dataset.is_complete:
            return True
        return abs(trace[-1] - trace[-2]) <= self._options.tolerance * abs(trace[-1])

    def _extrapolate_node(self, old_node: Node, new_node: Node, step_size: float) -> Node:
        """Return the node that is `step_size` times as far from `old_node` as `new_node` is."""
        if new_node.states:
            values = _extrapolate_in_log_space(old_node.cpt.values, new_node.cpt.values, step_size)
            return replace(new_node, definition=CPT(normalise_rows(values), new_node.cpt.counts))

        old_rows = old_node.gaussian.rows
        new_rows = new_node.gaussian.rows
        rows = old_rows + step_size * (new_rows - old_rows)

        em_variances = new_rows[:, VARIANCE_COLUMN]
        variances = _extrapolate_in_log_space(old_rows[:, VARIANCE_COLUMN], em_variances, step_size)
        min_variances = np.minimum(em_variances, self._variance_floors[new_node.ref.name])
        rows[:, VARIANCE_COLUMN] = np.maximum(variances, min_variances)
        return replace(new_node, definition=new_node.gaussian.with_rows(rows))

    def _find_nodes_at_variance_floor(self, network: Network) -> list[str]:
        names = []
        for node in network.node_variants:
            if node.is_locked or not node.is_linear_gaussian:
                continue
            variances = node.gaussian.rows[:, VARIANCE_COLUMN]
            is_at_floor = (variances == self._variance_floors[node.ref.name]).any()
            if is_at_floor and node.gaussian.learnable_parameters != "nothing":
                names.append(node.name)
        return names

    def _build_result(self, run: _EMRun, other_runs: Sequence[_EMRun]) -> FitResult:
        reviewed_nodes = [
            _with_fitted_rows_reviewed(node, run.statistics)
            for node in run.network.node_variants
            if node.unreviewed_mask and not node.is_locked
        ]
        iteration_count = 0 if self._dataset.is_complete else len(run.trace) - 1
        traces = (*(other_run.trace for other_run in other_runs), run.trace)
        return FitResult(
            network=run.network.with_nodes(*reviewed_nodes),
            log_likelihood=run.statistics.log_likelihood,
            iterations=iteration_count,
            converged=run.converged,
            objective_traces=traces if iteration_count else (),
            warnings=self._build_warnings(run),
        )

    def _build_warnings(self, run: _EMRun) -> tuple[str, ...]:
        warnings = [*self._dataset.warnings, *describe_hidden_nodes(run.network, self._dataset)]
        if names := self._find_nodes_at_variance_floor(run.network):
            warnings.append(
                f"A variance of {format_list(map(repr, names))} fell to its floor, on which the "
                "likelihood then depends."
            )
        if names := _find_degenerate_nodes(run):
            warnings.append(
                f"A row of {format_list(map(repr, names))} {TOO_FEW_CASES_MESSAGE} to be reliable."
            )
        if run.statistics.impossible_weight:
            warnings.append(
                "Some cases are impossible under the locked nodes, and add nothing to the "
                "likelihood."
            )
        if not run.converged:
            warnings.append(describe_non_convergence(self._options))
        return tuple(warnings)


def _compute_pseudo_counts(node: Node, options: FitOptions, smooth_by_default: bool) -> FloatArray:
    """Return the Dirichlet prior of a discrete node, with the shape (rows, states)."""
    if options.smoothing is not None:
        smoothing = options.smoothing
    elif smooth_by_default:
        smoothing = 1 / len(node.states)
    elif node.transition:
        smoothing = _FIRST_SLICE_PSEUDO_COUNT / len(node.states)
    else:
        smoothing = 0.0
    return options.prior_weight * node.cpt.probabilities.reshape(node.cpt.rows.shape) + smoothing


def _compute_variance_floors(
    network: Network, dataset: EncodedDataset, options: FitOptions
) -> dict[str, float]:
    """Return each node's minimum variance. A hidden or constant node gets the smallest one."""
    if options.variance_floor:
        return dict.fromkeys(network, options.variance_floor)

    relative_floor = _RELATIVE_VARIANCE_FLOOR
    if network.is_temporal:
        relative_floor = _TEMPORAL_RELATIVE_VARIANCE_FLOOR
    # A state of a hidden discrete node can collapse onto cases that are equal after rounding.
    can_collapse = any(network.nodes[index].states for index in dataset.hidden_node_indices)

    floors = {}
    for name, values in get_continuous_columns(network, dataset).items():
        observed_values = values[~np.isnan(values)]
        if not len(observed_values):
            continue
        floor = relative_floor * float(observed_values.var())
        if can_collapse:
            floor = max(floor, _estimate_rounding_variance(observed_values))
        if floor:
            floors[name] = floor

    default_floor = min(floors.values(), default=_RELATIVE_VARIANCE_FLOOR)
    return {name: floors.get(name, default_floor) for name in network}


def _estimate_rounding_variance(values: FloatArray) -> float:
    """Return the variance that rounding adds, or 0 unless ties show that `values` are rounded."""
    unique_values = np.unique(values)
    if not _MIN_DISTINCT_ROUNDED_VALUES <= len(unique_values) < len(values):
        return 0.0
    resolution = float(np.diff(unique_values).min())
    return resolution**2 / 12


def _extrapolate_in_log_space(old: FloatArray, new: FloatArray, step_size: float) -> FloatArray:
    """Extrapolate by ratios, so that probabilities and variances stay positive."""
    old_logs = np.log(np.maximum(old, _MIN_POSITIVE_VALUE))
    new_logs = np.log(np.maximum(new, _MIN_POSITIVE_VALUE))
    log_steps = np.clip((step_size - 1) * (new_logs - old_logs), -_MAX_LOG_STEP, _MAX_LOG_STEP)
    return np.array(new * np.exp(log_steps))


def _select_best_run(runs: Sequence[_EMRun]) -> _EMRun:
    """Return the first run that ties with the best, excluding degenerate runs unless all are.

    A component that has collapsed onto a few cases is a singularity, not a better model.
    """
    candidates = [run for run in runs if not _find_degenerate_nodes(run)] or runs
    best_objective = max(run.trace[-1] for run in candidates)
    threshold = best_objective - _RELATIVE_TIE_TOLERANCE * abs(best_objective)
    return next(run for run in candidates if run.trace[-1] >= threshold)


def _find_degenerate_nodes(run: _EMRun) -> list[str]:
    """Return the learned Gaussian nodes of which one of several rows has very few cases."""
    names = []
    for node in run.network.node_variants:
        moments = run.statistics.moments.get(node.name)
        if moments is None or node.is_locked or node.transition:
            continue
        if node.gaussian.learnable_parameters != "all":
            continue

        row_counts = get_row_counts(moments)
        min_count = _MIN_CASES_PER_PARAMETER * node.gaussian.rows.shape[1]
        is_degenerate = (row_counts > _EMPTY_ROW_COUNT) & (row_counts < min_count)
        if len(row_counts) > 1 and is_degenerate.any():
            names.append(node.name)
    return names


def _with_fitted_rows_reviewed(node: Node, statistics: SufficientStatistics) -> Node:
    """Return `node` with only the rows that have no cases marked as unreviewed."""
    if node.states:
        row_counts = statistics.counts[node.name].sum(axis=1)
    elif node.name in statistics.moments:
        row_counts = get_row_counts(statistics.moments[node.name])
    else:
        row_counts = np.zeros(1)
    return replace(node, unreviewed_mask=unreviewed_rows.encode_mask(row_counts == 0))
