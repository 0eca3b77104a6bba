"""Soft evidence: fitting the likelihoods that give some variables their target marginals."""

from collections.abc import Callable, Mapping

import numpy as np

from bnstudio.core.errors import EvidenceError
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.methods import ZeroProbabilityError
from bnstudio.core.inference.results import InferenceResult, IterationReport, SamplingReport
from bnstudio.core.model.flat_network import FlatGraph
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

_MAX_EXACT_ITERATIONS = 20_000
_MAX_VARIATIONAL_ITERATIONS = 200
_MAX_SAMPLED_ITERATIONS = 12

# Bounds on the residual, which is the largest difference between a marginal and its target.
_CONVERGED_RESIDUAL = 1e-11
_ACCEPTABLE_RESIDUAL = 1e-4
_MAX_APPROXIMATE_RESIDUAL = 0.02

_STALLED_RELATIVE_CHANGE = 1e-4
_MAX_LOG_LIKELIHOOD_RATIO = 700.0  # exp(-700) is close to the least positive float64.
_MAX_EXTRAPOLATION_STEP = 10.0


def fit_soft_evidence_task(
    graph: FlatGraph,
    evidence: EvidenceArrays,
    targets: Mapping[int, FloatArray],
    solve_task: Callable[[EvidenceArrays], Task[InferenceResult]],
) -> Task[tuple[EvidenceArrays, InferenceResult]]:
    """Fit likelihoods by iterative proportional fitting. Return them in `evidence`, and the result.

    Each variable's likelihood is multiplied in turn by target / posterior. For one variable this is
    Jeffrey's rule. For several it converges, in any order, to the distribution with the target
    marginals that is closest to the posterior in KL divergence.

    Raises
    ------
    ZeroProbabilityError
        If no likelihoods give the targets. `solve_task` must raise it for impossible evidence.
    """
    log_likelihoods = {variable: np.zeros(len(target)) for variable, target in targets.items()}

    def apply_likelihoods() -> EvidenceArrays:
        fitted = evidence
        for variable, target in targets.items():
            likelihood = _exponentiate_on_support(log_likelihoods[variable], target)
            fitted = fitted.with_likelihood(graph, variable, likelihood)
        return fitted

    result = yield from scale_progress(solve_task(apply_likelihoods()))
    for variable, target in targets.items():
        # An estimate of 0 does not prove that a state is impossible, but observing the state does.
        marginal = result.marginals[graph.get_state_slice(variable)]
        for state_index in np.flatnonzero((marginal == 0) & (target > 0)):
            one_hot = np.zeros(len(target))
            one_hot[state_index] = 1
            probe = apply_likelihoods().with_likelihood(graph, variable, one_hot)
            yield from scale_progress(solve_task(probe))

    max_iterations = _get_max_iterations(result)
    previous_residual = np.inf
    step_multiplier = 1
    for iteration in range(max_iterations):
        steps = {}
        for variable, target in targets.items():
            steps[variable] = _compute_log_ratio(result, graph.get_state_slice(variable), target)
            log_likelihoods[variable] += steps[variable]
            result = yield from scale_progress(solve_task(apply_likelihoods()))
        residual = max(
            _compute_residual(result, graph.get_state_slice(variable), target)
            for variable, target in targets.items()
        )
        if residual <= _CONVERGED_RESIDUAL:
            break

        # If the variables' steps cancel, the likelihoods drift while the marginals stay the same.
        # Doubling the step either reaches likelihoods that meet the targets, or exceeds the range.
        is_unchanged = abs(previous_residual - residual) <= _STALLED_RELATIVE_CHANGE * residual
        previous_residual = residual
        if is_unchanged and residual > _ACCEPTABLE_RESIDUAL:
            step_multiplier *= 2
            for variable, step in steps.items():
                log_likelihoods[variable] += np.clip(
                    step_multiplier * step, -_MAX_EXTRAPOLATION_STEP, _MAX_EXTRAPOLATION_STEP
                )
            result = yield from scale_progress(solve_task(apply_likelihoods()))
        else:
            step_multiplier = 1
        yield Progress(iteration / max_iterations)

    result = _check_residual(result, residual)
    return apply_likelihoods(), result


def _exponentiate_on_support(log_likelihood: FloatArray, target: FloatArray) -> FloatArray:
    """Return exp(`log_likelihood`) scaled to a maximum of 1, and 0 where `target` is 0."""
    support = target > 0
    if np.ptp(log_likelihood[support]) > _MAX_LOG_LIKELIHOOD_RATIO:
        raise ZeroProbabilityError
    likelihood = np.zeros(len(target))
    np.exp(log_likelihood - log_likelihood[support].max(), where=support, out=likelihood)
    return likelihood


def _get_max_iterations(result: InferenceResult) -> int:
    if result.method == "exact":
        return _MAX_EXACT_ITERATIONS
    if isinstance(result.report, IterationReport):
        return _MAX_VARIATIONAL_ITERATIONS
    return _MAX_SAMPLED_ITERATIONS


def _compute_log_ratio(result: InferenceResult, states: slice, target: FloatArray) -> FloatArray:
    """Return log(target / marginal), with a marginal of 0 replaced by a small positive value."""
    marginal = result.marginals[states]
    report = result.report
    min_probability = 0.1 / report.samples if isinstance(report, SamplingReport) else 1e-16
    positive_marginal = np.where(marginal, marginal, min_probability)
    with np.errstate(divide="ignore"):
        return np.where(target > 0, np.log(target) - np.log(positive_marginal), 0.0)


def _compute_residual(result: InferenceResult, states: slice, target: FloatArray) -> float:
    """Return the largest difference between a marginal and its target, less any sampling error."""
    marginal = result.marginals[states]
    differences = np.abs(marginal - target)
    report = result.report
    if isinstance(report, SamplingReport):
        differences -= (report.upper_bounds[states] - report.lower_bounds[states]) / 2
        differences = np.where((marginal == 0) & (target > 0), target, differences)
    return float(differences.max())


def _check_residual(result: InferenceResult, residual: float) -> InferenceResult:
    """Raise if `residual` is too large. Otherwise return `result`, with a warning if needed."""
    is_exact = result.method == "exact"
    error_threshold = _ACCEPTABLE_RESIDUAL if is_exact else _MAX_APPROXIMATE_RESIDUAL
    warning_threshold = _CONVERGED_RESIDUAL if is_exact else _ACCEPTABLE_RESIDUAL
    if residual > error_threshold:
        raise EvidenceError(
            f"The target distributions could be met only to within {residual:.2g}. "
            "They may conflict."
        )
    if residual > warning_threshold:
        warning = f"The target distributions were met only to within {residual:.2g}."
        return result._replace(warnings=(*result.warnings, warning))
    return result
