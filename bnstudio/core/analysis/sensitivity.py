"""One-way sensitivity of a target to every parameter.

If one parameter changes by Δ and the rest of its row covaries in proportion, the target is exactly

    value + derivative · Δ / (1 + log_evidence_derivative · Δ).

Two propagations give both derivatives for all parameters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.analysis.options import DEFAULT_SPREAD
from bnstudio.core.analysis.parameters import Parameter, ParameterRow
from bnstudio.core.analysis.target_function import TargetFunction, resolve_target_and_evidence
from bnstudio.core.analysis.targets import Target
from bnstudio.core.errors import BnError
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.evidence import EvidenceLike
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.jit.kernel import tiered_kernel

_CANCELLATION_TOLERANCE = 1e-11
_BOUND_TOLERANCE = 1e-12
_COVARIATION_EPSILON = 1e-100  # Makes entries that are all 0 covary equally.
_MIN_EVIDENCE_RATIO = 1e-9  # A change that scales P(evidence) by less makes it impossible.


class ParameterEffect(NamedTuple):
    """One bar of a tornado diagram.

    Attributes
    ----------
    parameter : Parameter
        The parameter that is varied.
    derivative : float
        The derivative of the target with respect to it.
    low, high : float
        The target with the parameter lowered by the spread, and with it raised.
    """

    parameter: Parameter
    derivative: float
    low: float
    high: float


class ParameterChange(NamedTuple):
    """The value of one parameter at which the target reaches a goal."""

    parameter: Parameter
    new_value: float


@dataclass(frozen=True, eq=False)
class SensitivityResult:
    """The result of `sensitivity`.

    Attributes
    ----------
    target : Target
        The quantity that is analysed.
    value : float
        Its current value.
    spread : float
        The relative perturbation for the tornado diagram. See `sensitivity`.
    target_function : TargetFunction
        The target as a function of the parameters.
    derivatives, log_evidence_derivatives : ndarray of shape (parameters,)
        The derivatives of the target and of log P(evidence), indexed by `Parameter.vector_index`.
    """

    target: Target
    value: float
    spread: float
    target_function: TargetFunction
    derivatives: FloatArray
    log_evidence_derivatives: FloatArray

    @cached_property
    def ranked_indices(self) -> IntArray:
        """The indices of the reported parameters with a nonzero derivative, widest swing first."""
        parameters = self.target_function.parameters
        indices, sort_keys = _compute_ranking_keys(
            parameters.reported_indices,
            parameters.perturbation_scales,
            self.spread,
            self.derivatives,
            self.log_evidence_derivatives,
        )
        return indices.take(sort_keys.argsort())

    def effect(self, rank: int) -> ParameterEffect:
        """Return one bar of the tornado diagram.

        Parameters
        ----------
        rank : int
            The bar's position, where 0 has the widest swing.

        Returns
        -------
        ParameterEffect
            The parameter, its derivative and the target at both ends of its perturbation.
        """
        parameters = self.target_function.parameters
        index = self.ranked_indices[rank : rank + 1]
        deltas = parameters.perturbation_scales[index] * [-self.spread, self.spread]
        low, high = self._evaluate_target(index, deltas).tolist()
        parameter = parameters.get_parameter(index.item())
        return ParameterEffect(parameter, self.derivatives[index].item(), low, high)

    def ranked(self, count: int | None = None) -> list[ParameterEffect]:
        """Return the bars of the tornado diagram.

        Parameters
        ----------
        count : int, optional
            The maximum number of bars. By default, one for each parameter that affects the target.

        Returns
        -------
        list of ParameterEffect
            The effects, widest swing first.
        """
        return [self.effect(rank) for rank in range(len(self.ranked_indices[:count]))]

    def curve(self, parameter: Parameter, values: FloatArray) -> FloatArray:
        """Evaluate the target as a function of one parameter.

        Parameters
        ----------
        parameter : Parameter
            A parameter from this result, such as ``effect(0).parameter``.
        values : array-like
            The values to give it. The rest of its row covaries in proportion.

        Returns
        -------
        ndarray
            The target at each of `values`, or NaN where the evidence would be impossible.
        """
        deltas = np.asarray(values) - parameter.value
        return self._evaluate_target(np.array([parameter.vector_index]), deltas)

    def changes_to(self, goal: float, count: int | None = None) -> list[ParameterChange]:
        """Find the changes of a single parameter that bring the target to a given value.

        Parameters
        ----------
        goal : float
            The value that the target is to reach.
        count : int, optional
            The maximum number of changes. By default, all are returned.

        Returns
        -------
        list of ParameterChange
            The changes, smallest first, each measured as a fraction of its parameter's range.

        Raises
        ------
        BnError
            If `goal` is not finite, or is outside 0 to 1 when the target is a probability.
        """
        if not np.isfinite(goal) or (self.target.kind == "chance" and not 0 <= goal <= 1):
            raise BnError(f"{self.target.label} cannot be {goal:g}.")

        parameters = self.target_function.parameters
        indices = self.ranked_indices
        lower_bounds = parameters.lower_bounds[indices]
        upper_bounds = parameters.upper_bounds[indices]
        is_utility = parameters.is_utility[indices]
        evidence_derivatives = self.log_evidence_derivatives[indices]
        target_change = goal - self.value

        # Solve the module's formula for Δ.
        with np.errstate(divide="ignore", invalid="ignore"):
            denominators = self.derivatives[indices] - target_change * evidence_derivatives
            deltas = target_change / denominators
            new_values = parameters.values[indices] + deltas
            is_in_bounds = new_values >= lower_bounds - _BOUND_TOLERANCE
            is_in_bounds &= new_values <= upper_bounds + _BOUND_TOLERANCE
            is_evidence_possible = 1 + evidence_derivatives * deltas > _MIN_EVIDENCE_RATIO
        new_values = np.where(is_utility, new_values, new_values.clip(lower_bounds, upper_bounds))

        feasible = np.flatnonzero((is_utility | is_in_bounds) & is_evidence_possible)
        relative_sizes = np.abs(deltas / (upper_bounds - lower_bounds))
        order = feasible[np.argsort(relative_sizes[feasible], kind="stable")]
        return [
            ParameterChange(parameters.get_parameter(int(indices[i])), float(new_values[i]))
            for i in order[:count]
        ]

    def find_most_sensitive_rows(
        self, count: int, other: SensitivityResult | None = None
    ) -> list[ParameterRow]:
        """Return up to `count` rows with the steepest derivatives, scaled by parameter range.

        A row needs a derivative of more than half the steepest. With `other`, the derivatives are
        those of the difference between the two targets.
        """
        parameters = self.target_function.parameters
        derivatives = self.derivatives - other.derivatives if other else self.derivatives
        scaled_derivatives = derivatives * (parameters.upper_bounds - parameters.lower_bounds)
        magnitudes = np.abs(scaled_derivatives[parameters.reported_indices])

        steep_count = np.count_nonzero(magnitudes > magnitudes.max(initial=0) / 2)
        order = np.argsort(-magnitudes, kind="stable")[:steep_count]
        row_indices = parameters.find_row_indices(parameters.reported_indices[order])
        unique_indices = list(dict.fromkeys(row_indices.tolist()))
        return [parameters.get_row(row_index) for row_index in unique_indices[:count]]

    def _evaluate_target(self, indices: IntArray, deltas: FloatArray) -> FloatArray:
        """Apply the module's formula, broadcasting `indices` against `deltas`."""
        evidence_ratios = 1 + self.log_evidence_derivatives[indices] * deltas
        evidence_ratios = np.where(evidence_ratios > _MIN_EVIDENCE_RATIO, evidence_ratios, np.nan)
        return self.value + self.derivatives[indices] * deltas / evidence_ratios


def sensitivity(
    engine: Engine,
    target: str,
    state: str | None = None,
    evidence: EvidenceLike | None = None,
    spread: float = DEFAULT_SPREAD,
) -> SensitivityResult:
    """Compute the exact sensitivity of a target to every parameter of every CPT and noisy-MAX.

    As a probability varies, the rest of its row covaries in proportion. Open decisions keep their
    current optimal policy.

    Parameters
    ----------
    engine : Engine
        The engine of the network to analyse. Exact inference is used whatever its method.
    target : str
        The name of the target node. A decision or a utility node stands for the expected utility,
        and then the utilities are varied too.
    state : str, optional
        The state whose probability is analysed. By default, the target is the mean of a numeric
        node, or else the probability of its most severe state. Ignored for a decision.
    evidence : mapping, optional
        The findings, by node name.
    spread : float, default 0.1
        The perturbation for the tornado diagram. A probability moves by `spread` times its distance
        from the nearer of 0 and 1, and a utility by `spread` times its absolute value.

    Returns
    -------
    SensitivityResult
        The derivatives, with methods to rank the parameters and to evaluate their curves.

    Raises
    ------
    BnError
        If `spread` is not strictly between 0 and 1.
    ModelError
        If the target is unknown or continuous, or depends on an invalid definition.
    EvidenceError
        If the evidence is invalid or impossible.
    """
    if not 0 < spread < 1:
        raise BnError(f"The spread must be between 0 and 1, not {spread:g}.")
    if engine.network[target].kind == "decision":
        state = None
    resolved_target, findings = resolve_target_and_evidence(engine, target, state, evidence)

    function = TargetFunction.from_engine(engine, resolved_target, findings)
    value, numerator_gradient, evidence_gradient = function.compute_value_and_gradients()
    parameters = function.parameters
    derivatives, log_evidence_derivatives = _compute_covaried_derivatives(
        parameters.values, parameters.row_offsets, value, numerator_gradient, evidence_gradient
    )
    return SensitivityResult(
        resolved_target, value, spread, function, derivatives, log_evidence_derivatives
    )


@tiered_kernel(lambda values, row_offsets: 2 * len(values) + (np.diff(row_offsets) ** 2).sum())
def _compute_covaried_derivatives(
    values: FloatArray,
    row_offsets: IntArray,
    target_value: float,
    numerator_gradient: FloatArray,
    evidence_gradient: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the derivatives of the target and of log P(evidence) under proportional covariation.

    For a gradient g, let D(g)[i] = g[i] - Σ_j values[j] g[j] / Σ_j values[j], over the other
    entries j of i's row. Then

        log_evidence_derivatives = D(evidence_gradient)
        derivatives = D(numerator_gradient) - target_value · D(evidence_gradient).

    A derivative within the rounding error of that subtraction becomes 0. `row_offsets` has shape
    (rows + 1,), and every other array (parameters,).
    """
    derivatives = np.empty(len(values))
    log_evidence_derivatives = np.empty(len(values))
    for row in range(len(row_offsets) - 1):
        start = row_offsets[row]
        end = row_offsets[row + 1]
        for i in range(start, end):
            total_weight = 0.0
            numerator_sum = 0.0
            evidence_sum = 0.0
            for j in range(start, end):
                weight = values[j] + _COVARIATION_EPSILON if j != i else 0.0
                total_weight += weight
                numerator_sum += weight * numerator_gradient[j]
                evidence_sum += weight * evidence_gradient[j]
            scale = 1 / total_weight if total_weight else 0.0
            numerator_mean = numerator_sum * scale
            evidence_mean = evidence_sum * scale

            evidence_derivative = evidence_gradient[i] - evidence_mean
            derivative = numerator_gradient[i] - numerator_mean - target_value * evidence_derivative
            numerator_size = abs(numerator_gradient[i]) + abs(numerator_mean)
            evidence_size = abs(evidence_gradient[i]) + abs(evidence_mean)
            size = numerator_size + abs(target_value) * evidence_size
            derivatives[i] = derivative if abs(derivative) > _CANCELLATION_TOLERANCE * size else 0.0
            log_evidence_derivatives[i] = evidence_derivative
    return derivatives, log_evidence_derivatives


@tiered_kernel(lambda reported_indices: len(reported_indices))
def _compute_ranking_keys(
    reported_indices: IntArray,
    perturbation_scales: FloatArray,
    spread: float,
    derivatives: FloatArray,
    log_evidence_derivatives: FloatArray,
) -> tuple[IntArray, FloatArray]:
    """Return the `reported_indices` with a nonzero derivative, and an ascending sort key for each.

    With Δ = spread · perturbation_scale, the key is minus half the target's swing from -Δ to Δ:

        |derivative| · Δ / ((log_evidence_derivative · Δ)² - 1).

    If Δ is 0, the key is 1 / |derivative|, which is positive and so sorts after every swing. The
    float arrays have shape (parameters,).
    """
    indices = np.empty_like(reported_indices)
    sort_keys = np.empty(len(reported_indices))
    count = 0
    for index in reported_indices:
        if derivatives[index]:
            delta = spread * perturbation_scales[index]
            magnitude = abs(derivatives[index])
            indices[count] = index
            if delta:
                evidence_change = log_evidence_derivatives[index] * delta
                sort_keys[count] = magnitude * delta / (evidence_change**2 - 1)
            else:
                sort_keys[count] = 1 / magnitude
            count += 1
    return indices[:count], sort_keys[:count]
