"""Minimisation of a smooth convex function, by L-BFGS or by nonlinear conjugate gradients.

SciPy's minimisers cannot yield between iterations, and with half a million weights they take
longer than the objective itself.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.jit.kernel import kernel
from bnstudio.core.utils.tasks import Progress, Task

type Objective = Callable[[FloatArray], tuple[float, FloatArray]]
"""A function from weights to the value and the gradient there."""

_LBFGS_HISTORY_SIZE = 6
_CONVERGENCE_WINDOW = 10  # In iterations.

# The Wolfe constants for sufficient decrease, and for curvature by optimiser.
_WOLFE_C1 = 1e-4
_WOLFE_C2 = frozendict(lbfgs=0.9, cg=0.2)
_MAX_LINE_SEARCH_TRIALS = 30
_MAX_EXTRAPOLATION_FACTOR = 10
_MIN_RELATIVE_SLOPE = 1e-14
_TINY = 1e-300  # Keeps a denominator away from zero.


class OptimiserOptions(Protocol):
    """The settings that `minimise_objective_task` reads."""

    @property
    def optimiser(self) -> str:
        """The algorithm: "lbfgs" or "cg"."""

    @property
    def max_iterations(self) -> int:
        """The number of iterations after which the search stops unconverged."""

    @property
    def tolerance(self) -> float:
        """The relative decrease over ten iterations below which the search has converged."""


class OptimisationResult(NamedTuple):
    """The final weights, and the objective's value at the start and after each iteration."""

    weights: FloatArray
    objective_history: tuple[float, ...]
    has_converged: bool


class _Point(NamedTuple):
    """Weights, with the objective's value and gradient there."""

    weights: FloatArray
    value: float
    gradient: FloatArray


class _CorrectionPair(NamedTuple):
    """One L-BFGS iteration's change in weights s and in gradient y, and the curvature s·y."""

    step: FloatArray
    gradient_change: FloatArray
    curvature: float


def minimise_objective_task(
    objective: Objective,
    initial_weights: FloatArray,
    options: OptimiserOptions,
    preconditioner: FloatArray,
) -> Task[OptimisationResult]:
    """Minimise `objective`, and report the objective history after each iteration.

    The search has converged when ten iterations lower the value by less than `options.tolerance`
    times max(value, 1), or when no step lowers it at all.

    Parameters
    ----------
    objective
        The function to minimise.
    initial_weights
        The starting point, of shape (weights,). It is not modified.
    options
        The algorithm and its stopping criteria.
    preconditioner
        An estimate of the diagonal of the inverse Hessian, of shape (weights,).
    """
    point = _Point(initial_weights, *objective(initial_weights))
    history = [point.value]
    corrections = deque[_CorrectionPair](maxlen=_LBFGS_HISTORY_SIZE)
    direction = -preconditioner * point.gradient
    step_size = 1 / max(math.sqrt(_dot(direction, direction)), 1)
    wolfe_c2 = _WOLFE_C2[options.optimiser]
    fraction = 0.0

    for _ in range(options.max_iterations):
        slope = _dot(direction, point.gradient)
        new_point, step_size = _search_line(objective, point, direction, slope, step_size, wolfe_c2)
        if new_point.value >= point.value:  # No decrease is possible in floating point.
            return OptimisationResult(point.weights, tuple(history), has_converged=True)

        history.append(new_point.value)
        window = history[-_CONVERGENCE_WINDOW - 1 :]
        relative_decrease = (window[0] - new_point.value) / max(new_point.value, 1)
        if len(history) > _CONVERGENCE_WINDOW and relative_decrease < options.tolerance:
            return OptimisationResult(new_point.weights, tuple(history), has_converged=True)

        if options.optimiser == "lbfgs":
            direction *= step_size  # In place, it becomes the step that was taken.
            _add_correction(corrections, direction, new_point.gradient - point.gradient)
            direction = _compute_lbfgs_direction(new_point.gradient, corrections, preconditioner)
            step_size = 1.0
        else:
            direction = _compute_conjugate_direction(
                direction, point.gradient, new_point.gradient, preconditioner
            )
            # The next step is expected to give the same first-order decrease as this one.
            new_slope = _dot(direction, new_point.gradient)
            step_size *= slope / min(new_slope, -_TINY)
        point = new_point

        fraction = max(fraction, _estimate_progress(relative_decrease, len(history), options))
        yield Progress(fraction, tuple(history))

    return OptimisationResult(point.weights, tuple(history), has_converged=False)


def _estimate_progress(
    relative_decrease: float, history_length: int, options: OptimiserOptions
) -> float:
    """Return the progress towards the nearer of the tolerance and the iteration limit."""
    tolerance = min(max(options.tolerance, 1e-16), 0.5)  # Its logarithm is finite and negative.
    tolerance_fraction = math.log(min(relative_decrease, 1)) / math.log(tolerance)
    iteration_fraction = history_length / options.max_iterations
    return min(max(iteration_fraction, tolerance_fraction), 1)


def _add_correction(
    corrections: deque[_CorrectionPair], step: FloatArray, gradient_change: FloatArray
) -> None:
    """Append a correction pair, unless it would make the inverse Hessian indefinite."""
    curvature = _dot(step, gradient_change)
    if curvature > 0:
        corrections.append(_CorrectionPair(step, gradient_change, curvature))


def _compute_lbfgs_direction(
    gradient: FloatArray, corrections: deque[_CorrectionPair], preconditioner: FloatArray
) -> FloatArray:
    """Return -H @ gradient by the two-loop recursion, where H approximates the inverse Hessian."""
    direction = -gradient
    alphas = []
    for pair in reversed(corrections):
        alpha = _dot(pair.step, direction) / pair.curvature
        _add_scaled(direction, pair.gradient_change, -alpha)
        alphas.append(alpha)

    # The initial H is the preconditioner, scaled to match the latest curvature.
    direction *= preconditioner
    if corrections:
        latest = corrections[-1]
        squared_norm = _dot(latest.gradient_change * preconditioner, latest.gradient_change)
        direction *= latest.curvature / squared_norm

    for pair, alpha in zip(corrections, reversed(alphas), strict=True):
        beta = _dot(pair.gradient_change, direction) / pair.curvature
        _add_scaled(direction, pair.step, alpha - beta)
    return direction


def _compute_conjugate_direction(
    old_direction: FloatArray,
    old_gradient: FloatArray,
    gradient: FloatArray,
    preconditioner: FloatArray,
) -> FloatArray:
    """Return the Polak-Ribière direction or, if that does not descend, the steepest descent."""
    steepest_descent = -preconditioner * gradient
    numerator = -_dot(steepest_descent, gradient - old_gradient)
    denominator = _dot(preconditioner * old_gradient, old_gradient)
    beta = max(numerator / denominator, 0)

    direction = steepest_descent + beta * old_direction
    if _dot(direction, gradient) < 0:
        return direction
    return steepest_descent


def _search_line(
    objective: Objective,
    origin: _Point,
    direction: FloatArray,
    origin_slope: float,
    step_size: float,
    wolfe_c2: float,
) -> tuple[_Point, float]:
    """Return a point along `direction` that meets the strong Wolfe conditions, and its step size.

    The first trial is at `step_size`, and later ones come from the secant method on the slope (the
    directional derivative). If all fail, the lowest point is returned, which may be `origin`.
    """
    best_point = origin
    best_step_size = 0.0
    is_descent = origin_slope < -_MIN_RELATIVE_SLOPE * abs(origin.value)
    if not is_descent:
        return best_point, best_step_size

    # The step sizes that bracket the minimum, and the slopes there.
    lower = 0.0
    lower_slope = origin_slope
    upper = math.inf
    upper_slope = math.inf

    for _ in range(_MAX_LINE_SEARCH_TRIALS):
        weights = origin.weights.copy()
        _add_scaled(weights, direction, step_size)
        point = _Point(weights, *objective(weights))
        slope = _dot(point.gradient, direction)

        has_sufficient_decrease = point.value <= origin.value + _WOLFE_C1 * step_size * origin_slope
        if has_sufficient_decrease and abs(slope) <= -wolfe_c2 * origin_slope:
            return point, step_size
        if point.value < best_point.value:
            best_point = point
            best_step_size = step_size

        if has_sufficient_decrease and slope < 0:
            lower = step_size
            lower_slope = slope
        else:
            upper = step_size
            upper_slope = slope if slope > 0 else math.inf

        if upper == math.inf:
            secant_factor = origin_slope / min(origin_slope - slope, -_TINY)
            step_size *= min(secant_factor, _MAX_EXTRAPOLATION_FACTOR)
        else:
            # Staying clear of both ends makes the bracket shrink by at least a tenth.
            secant_fraction = lower_slope / (lower_slope - upper_slope)
            step_size = lower + (upper - lower) * min(max(secant_fraction, 0.1), 0.9)
    return best_point, best_step_size


# These two are kernels because BLAS would start its own threads, which busy-wait against ours.
@kernel
def _dot(first: FloatArray, second: FloatArray) -> float:
    """Return the sum of first[i] * second[i], for 1-D arrays of equal length."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def _add_scaled(target: FloatArray, source: FloatArray, factor: float) -> None:
    """Compute target += factor * source in place, for 1-D arrays of equal length."""
    for i in range(len(target)):
        target[i] += factor * source[i]
