"""The Gaussian-sum filter and the expectation-correction smoother, for one sequence.

The model is a switching linear dynamical system with a discrete state s[t], one of S, a continuous
state x[t] of D dimensions, and N scalar observations y[t, n]:

    x[t]    = A x[t - 1] + b + noise,  noise ~ N(0, Q)   A, b, Q depend on the phase and s[t]
    y[t, n] = hᵀ x[t] + d + noise,     noise ~ N(0, r)   h, d, r depend on s[t] and n

The phase is min(t, phases - 1). Parameters are passed as plain tuples of arrays:

    dynamics    A (phases, S, D, D), b (phases, S, D), Q (phases, S, D, D)
    emissions   h (S, N, D), d (S, N), r (S, N)
    a mixture   weights (M,), means m (M, D), covariances P (M, D, D)

A mixture's M components are ordered by slice, then by discrete state. With S = 1 the algorithms are
the Kalman filter and the Rauch-Tung-Striebel smoother, and once the covariance reaches its steady
state they update only the means.
"""

import math

import numpy as np

from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.jit.kernel import inline_kernel_no_alloc, tiered_kernel

type ArrayTriple = tuple[FloatArray, FloatArray, FloatArray]

_LOG_TWO_PI = math.log(2 * math.pi)
# A variance that elimination reduces below this fraction of its value is treated as zero.
_PIVOT_TOLERANCE = 1e-13
# Covariances are equal if each entry differs by at most this fraction of sqrt(P[i, i] P[j, j]).
_STEADY_STATE_TOLERANCE = 1e-14
# The relative tolerance for an observation whose predictive variance is zero.
_EXACT_VALUE_TOLERANCE = 1e-9


def _estimate_pass_cost(transitions: FloatArray, filtered: ArrayTriple) -> int:
    """Estimate the microseconds to interpret a pass, which is cubic in the dimension D."""
    component_count, dimension = filtered[1].shape
    return int(len(transitions) * component_count * (dimension + 2) ** 3)


@tiered_kernel(_estimate_pass_cost)
def run_gaussian_sum_filter(
    dynamics: ArrayTriple,
    emissions: ArrayTriple,
    transitions: FloatArray,
    scores: FloatArray,
    values: FloatArray,
    filtered: ArrayTriple,
) -> float:
    """Fill the mixture `filtered` with p(s[t], x[t] | y[:t + 1]), and return log p(y).

    Each component (w, m, P) of slice t - 1, in state s', gives one candidate for each state s:

        m⁻ = A m + b,  P⁻ = A P Aᵀ + Q, then conditioned on y[t]
        weight ∝ w transitions[s', s] exp(scores[t, s]) p(y[t] | m⁻, P⁻)

    Each state keeps K components: its K - 1 heaviest candidates, and the others merged into one by
    moment matching. The result is -inf, and `filtered` incomplete, if y is impossible.

    `transitions` (S, S) are probabilities. `scores` (T, S) are log weights of the discrete states,
    including the initial distribution at t = 0. `values` (T, N) is y, with NaN for a missing value.
    `filtered` has T * S * K components and must be zero on entry.
    """
    weights, means, covariances = filtered
    length, state_count = scores.shape
    dimension = means.shape[1]
    slice_size = len(weights) // length  # S * K
    components_per_state = slice_size // state_count
    candidate_count = state_count * slice_size
    is_mixture = slice_size > 1

    new_weights = np.empty(candidate_count)  # In log space until all of a slice's are known.
    new_means = np.zeros((candidate_count, dimension))
    new_covariances = np.zeros((candidate_count, dimension, dimension))
    scratch = np.empty((dimension + 1, dimension))
    gains = np.empty((values.shape[1], dimension + 2))
    log_likelihood = 0.0
    is_steady = False

    for t in range(length):
        phase = min(t, len(dynamics[0]) - 1)

        # The steady-state gains hold only while the same nodes are observed.
        if is_steady:
            for node in range(values.shape[1]):
                is_steady &= math.isnan(values[t, node]) == math.isnan(values[t - 1, node])
        if is_steady:
            log_density = _filter_steady_state(dynamics, emissions, gains, values, t, filtered)
            log_likelihood += scores[t, 0] + log_density
            continue

        # Predict and update each candidate.
        max_log_weight = -math.inf
        for candidate in range(candidate_count):
            state = candidate // slice_size
            component = candidate % slice_size
            if t:
                source = (t - 1) * slice_size + component
                prior = weights[source] * transitions[component // components_per_state, state]
            else:
                # Each state has one candidate, predicted from a component that is still zero.
                source = 0
                prior = 1.0 if component == 0 else 0.0
            new_weights[candidate] = -math.inf
            if prior > 0 and scores[t, state] > -math.inf:
                _predict_mean(dynamics, phase, state, means, source, new_means, candidate)
                _predict_covariance(
                    dynamics, phase, state, covariances, source, new_covariances, candidate, scratch
                )
                log_density = _condition_on_values(
                    emissions, state, values, t, new_means, new_covariances, candidate, gains
                )
                log_prior = math.log(prior) if is_mixture else 0.0
                new_weights[candidate] = scores[t, state] + log_density + log_prior
                max_log_weight = max(max_log_weight, new_weights[candidate])
        if max_log_weight == -math.inf:
            return max_log_weight

        total = 0.0
        for i in range(candidate_count):
            new_weights[i] = math.exp(new_weights[i] - max_log_weight) if is_mixture else 1.0
            total += new_weights[i]
        log_likelihood += max_log_weight + (math.log(total) if is_mixture else 0.0)

        # Collapse each state's candidates to K components.
        for state in range(state_count):
            start = state * slice_size
            stop = start + slice_size
            target = t * slice_size + state * components_per_state
            for rank in range(components_per_state - 1):
                best = start + np.argmax(new_weights[start:stop])
                weight = new_weights[best] / total
                _merge_component(filtered, target + rank, weight, new_means, new_covariances, best)
                new_weights[best] = 0
            last = target + components_per_state - 1
            for candidate in range(start, stop):
                weight = new_weights[candidate] / total
                _merge_component(filtered, last, weight, new_means, new_covariances, candidate)

        is_steady = slice_size == 1 and t > phase and _are_covariances_close(covariances, t, t - 1)
    return log_likelihood


@tiered_kernel(_estimate_pass_cost)
def run_expectation_correction_smoother(
    dynamics: ArrayTriple,
    transitions: FloatArray,
    filtered: ArrayTriple,
    smoothed: ArrayTriple,
    centre: FloatArray,
    transition_counts: FloatArray,
    moments: FloatArray,
) -> None:
    """Fill the mixture `smoothed` with p(s[t], x[t] | y), with one component for each state.

    Each filtered component (w, m, P) of slice t, in state s, is paired with the smoothed component
    (w', m', P') of each state s' of slice t + 1:

        m⁻ = A m + b,  P⁻ = A P Aᵀ + Q,  J = P Aᵀ (P⁻)⁻¹
        mean = m + J (m' - m⁻),  covariance = P + J (P' - P⁻) Jᵀ,  Cov(x[t], x[t + 1]) = J P'
        weight ∝ w transitions[s, s'] N(m' | m⁻, P⁻), scaled to sum to w' over the components

    The pairs of each state s are then merged by moment matching.

    `smoothed` has T * S components and must be zero on entry. `transition_counts` (S, S)
    accumulates the weights. Unless it is empty, `moments` (phases, S, 1 + 2D, 1 + 2D) accumulates
    E[z zᵀ] for z = (1, x[t + 1] - centre, x[t] - centre), by the phase and state of slice t + 1.
    """
    weights, means, covariances = filtered
    smoothed_weights, smoothed_means, smoothed_covariances = smoothed
    state_count = len(transitions)
    dimension = means.shape[1]
    length = len(smoothed_weights) // state_count
    slice_size = len(weights) // length  # S * K
    components_per_state = slice_size // state_count
    is_mixture = slice_size > 1

    new_weights = np.empty(slice_size)  # In log space until all of a next state's are known.
    new_means = np.zeros((slice_size, dimension))
    new_covariances = np.zeros((slice_size, dimension, dimension))
    cross_covariances = np.empty((slice_size, dimension, dimension))
    gains = np.empty((dimension + 1, dimension))
    scratch = np.empty((dimension + 1, dimension))
    z = np.ones(1 + 2 * dimension)
    residual = np.empty((1, dimension))
    predicted = np.empty((2, dimension, dimension))

    # In the last slice, the smoothed posterior is the filtered one.
    for component in range(slice_size):
        source = (length - 1) * slice_size + component
        target = (length - 1) * state_count + component // components_per_state
        _merge_component(smoothed, target, weights[source], means, covariances, source)

    for t in range(length - 2, -1, -1):
        phase = min(t + 1, len(dynamics[0]) - 1)
        # In the steady state, the gains and covariances of the previous iteration still hold.
        is_steady = (
            slice_size == 1
            and phase <= t < length - 2
            and _are_covariances_close(covariances, t, t + 1)
            and _are_covariances_close(smoothed_covariances, t + 1, t + 2)
        )
        for next_state in range(state_count):
            successor = (t + 1) * state_count + next_state

            # Smooth each filtered component, given the next state.
            max_log_weight = -math.inf
            for component in range(slice_size):
                source = t * slice_size + component
                new_weights[component] = -math.inf
                prior = weights[source] * transitions[component // components_per_state, next_state]
                if prior == 0 or smoothed_weights[successor] == 0:
                    continue
                _predict_mean(dynamics, phase, next_state, means, source, residual, 0)
                for i in range(dimension):
                    residual[0, i] = smoothed_means[successor, i] - residual[0, i]
                new_weights[component] = math.log(prior) if is_mixture else 0.0
                if not is_steady:
                    _predict_covariance(
                        dynamics, phase, next_state, covariances, source, predicted, 0, gains
                    )
                    new_weights[component] += _compute_smoother_gain(
                        predicted, smoothed_covariances, successor, residual, gains
                    )
                    _smooth_covariance(
                        gains,
                        predicted,
                        covariances,
                        source,
                        smoothed_covariances,
                        successor,
                        new_covariances,
                        cross_covariances,
                        component,
                        scratch,
                    )
                max_log_weight = max(max_log_weight, new_weights[component])
                for i in range(dimension):
                    mean = means[source, i]
                    for j in range(dimension):
                        mean += gains[i, j] * residual[0, j]
                    new_means[component, i] = mean
            if max_log_weight == -math.inf:
                continue

            # Merge the results, and accumulate the sufficient statistics.
            total = 0.0
            for i in range(slice_size):
                new_weights[i] = math.exp(new_weights[i] - max_log_weight) if is_mixture else 1.0
                total += new_weights[i]
            for component in range(slice_size):
                state = component // components_per_state
                weight = smoothed_weights[successor] * new_weights[component] / total
                target = t * state_count + state
                _merge_component(smoothed, target, weight, new_means, new_covariances, component)
                transition_counts[state, next_state] += weight
                if len(moments) == 0 or weight == 0:
                    continue

                # E[z zᵀ] = Cov(z) + E[z] E[z]ᵀ. In z, x[t] begins at index `lagged`.
                lagged = 1 + dimension
                for i in range(dimension):
                    z[1 + i] = smoothed_means[successor, i] - centre[i]
                    z[lagged + i] = new_means[component, i] - centre[i]
                    for j in range(dimension):
                        next_term = weight * smoothed_covariances[successor, i, j]
                        moments[phase, next_state, 1 + i, 1 + j] += next_term
                        lagged_term = weight * new_covariances[component, i, j]
                        moments[phase, next_state, lagged + i, lagged + j] += lagged_term
                        cross_term = weight * cross_covariances[component, i, j]
                        moments[phase, next_state, lagged + i, 1 + j] += cross_term
                        moments[phase, next_state, 1 + j, lagged + i] += cross_term
                for i in range(len(z)):
                    for j in range(len(z)):
                        moments[phase, next_state, i, j] += weight * z[i] * z[j]


@inline_kernel_no_alloc
def _compute_smoother_gain(
    predicted: FloatArray,
    smoothed_covariances: FloatArray,
    successor: int,
    residual: FloatArray,
    gains: FloatArray,
) -> float:
    """Replace P Aᵀ in gains[:D] with J, and return log N(residual | 0, P⁻) up to a constant.

    `gains` has shape (D + 1, D); its last row receives (P⁻)⁻¹ residual. predicted[0] holds P⁻ and
    is factorised in place. predicted[1] receives P' - P⁻.
    """
    dimension = residual.shape[1]
    for i in range(dimension):
        gains[dimension, i] = residual[0, i]
        for j in range(dimension):
            predicted[1, i, j] = smoothed_covariances[successor, i, j] - predicted[0, i, j]
    _solve_ldl(predicted, gains)

    log_density = 0.0
    for i in range(dimension):
        pivot = predicted[0, i, i]
        if pivot > 0:
            log_density -= (gains[dimension, i] * residual[0, i] + math.log(pivot)) / 2
    return log_density


@inline_kernel_no_alloc
def _smooth_covariance(
    gains: FloatArray,
    predicted: FloatArray,
    filtered_covariances: FloatArray,
    source: int,
    smoothed_covariances: FloatArray,
    successor: int,
    covariances: FloatArray,
    cross_covariances: FloatArray,
    target: int,
    scratch: FloatArray,
) -> None:
    """Set covariances[target] = P + J (P' - P⁻) Jᵀ and cross_covariances[target] = J P'.

    `gains` and `predicted` are as `_compute_smoother_gain` leaves them.
    """
    dimension = gains.shape[1]
    for i in range(dimension):
        for j in range(dimension):
            correction = 0.0
            cross_covariance = 0.0
            for k in range(dimension):
                correction += gains[i, k] * predicted[1, j, k]
                cross_covariance += gains[i, k] * smoothed_covariances[successor, j, k]
            scratch[i, j] = correction
            cross_covariances[target, i, j] = cross_covariance

    for i in range(dimension):
        for j in range(i + 1):
            total = filtered_covariances[source, i, j]
            for k in range(dimension):
                total += scratch[i, k] * gains[j, k]
            covariances[target, i, j] = total
            covariances[target, j, i] = total


@inline_kernel_no_alloc
def _are_covariances_close(covariances: FloatArray, first: int, second: int) -> bool:
    """Return whether two components' covariances agree within `_STEADY_STATE_TOLERANCE`."""
    mismatch_count = 0
    for i in range(covariances.shape[1]):
        for j in range(i + 1):
            difference = covariances[first, i, j] - covariances[second, i, j]
            bound = _STEADY_STATE_TOLERANCE**2 * covariances[first, i, i] * covariances[first, j, j]
            mismatch_count += difference * difference > bound
    return mismatch_count == 0


@inline_kernel_no_alloc
def _filter_steady_state(
    dynamics: ArrayTriple,
    emissions: ArrayTriple,
    gains: FloatArray,
    values: FloatArray,
    t: int,
    filtered: ArrayTriple,
) -> float:
    """Filter slice t with the gains and covariance of slice t - 1; return log p(y[t] | y[:t]).

    Each slice must have a single component.
    """
    weights, means, covariances = filtered
    dimension = means.shape[1]
    last_phase = len(dynamics[0]) - 1

    log_density = 0.0
    _predict_mean(dynamics, last_phase, 0, means, t - 1, means, t)
    for node in range(values.shape[1]):
        if not math.isnan(values[t, node]):
            log_density += _update_mean(emissions, 0, node, values[t, node], gains, means, t)

    weights[t] = 1
    for i in range(dimension):
        for j in range(dimension):
            covariances[t, i, j] = covariances[t - 1, i, j]
    return log_density


@inline_kernel_no_alloc
def _predict_mean(
    dynamics: ArrayTriple,
    phase: int,
    state: int,
    source_means: FloatArray,
    source: int,
    target_means: FloatArray,
    target: int,
) -> None:
    """Set target_means[target] = A m + b, for m = source_means[source]."""
    transition_matrices, offsets, _ = dynamics
    dimension = target_means.shape[1]
    for i in range(dimension):
        mean = offsets[phase, state, i]
        for j in range(dimension):
            mean += transition_matrices[phase, state, i, j] * source_means[source, j]
        target_means[target, i] = mean


@inline_kernel_no_alloc
def _predict_covariance(
    dynamics: ArrayTriple,
    phase: int,
    state: int,
    source_covariances: FloatArray,
    source: int,
    target_covariances: FloatArray,
    target: int,
    product: FloatArray,
) -> None:
    """Set target_covariances[target] = A P Aᵀ + Q, for P = source_covariances[source].

    product[:D] receives P Aᵀ.
    """
    transition_matrices, _, noise_covariances = dynamics
    dimension = source_covariances.shape[1]
    for i in range(dimension):
        for j in range(dimension):
            total = 0.0
            for k in range(dimension):
                total += source_covariances[source, i, k] * transition_matrices[phase, state, j, k]
            product[i, j] = total

    for i in range(dimension):
        for j in range(i + 1):
            total = noise_covariances[phase, state, i, j]
            for k in range(dimension):
                total += transition_matrices[phase, state, i, k] * product[k, j]
            target_covariances[target, i, j] = total
            target_covariances[target, j, i] = total


@inline_kernel_no_alloc
def _update_mean(
    emissions: ArrayTriple,
    state: int,
    node: int,
    value: float,
    gains: FloatArray,
    means: FloatArray,
    component: int,
) -> float:
    """Add P h e / v to means[component], and return log N(e | 0, v).

    e = value - hᵀ m - d is the innovation, and v = hᵀ P h + r its variance. `gains` has shape
    (N, D + 2), with gains[node] = (*(P h), 1 / v, log(1 / v)), and 0 in place of 1 / v if v is 0.
    """
    loadings, offsets, _ = emissions
    dimension = means.shape[1]
    innovation = value - offsets[state, node]
    for i in range(dimension):
        innovation -= loadings[state, node, i] * means[component, i]

    precision = gains[node, dimension]
    if precision == 0:  # The value is already determined, so it is either certain or impossible.
        return 0.0 if abs(innovation) <= _EXACT_VALUE_TOLERANCE * abs(value) else -math.inf

    for i in range(dimension):
        means[component, i] += gains[node, i] * precision * innovation
    log_precision = gains[node, dimension + 1]
    return float(log_precision - innovation * innovation * precision - _LOG_TWO_PI) / 2


@inline_kernel_no_alloc
def _condition_on_values(
    emissions: ArrayTriple,
    state: int,
    values: FloatArray,
    t: int,
    means: FloatArray,
    covariances: FloatArray,
    component: int,
    gains: FloatArray,
) -> float:
    """Condition a component on values[t] in place, and return their log density.

    The values are processed one at a time, which needs no matrix inverse. Each updates the mean
    and fills its row of `gains` as `_update_mean` describes, and subtracts (P h)(P h)ᵀ / v from P.
    """
    loadings, _, noise_variances = emissions
    dimension = means.shape[1]
    log_density = 0.0
    for node in range(values.shape[1]):
        value = values[t, node]
        if math.isnan(value):
            continue

        noise_variance = noise_variances[state, node]
        innovation_variance = noise_variance
        for i in range(dimension):
            total = 0.0
            for j in range(dimension):
                total += covariances[component, i, j] * loadings[state, node, j]
            gains[node, i] = total
            innovation_variance += loadings[state, node, i] * total
        precision = 1 / innovation_variance if innovation_variance > 0 else 0.0
        gains[node, dimension] = precision
        gains[node, dimension + 1] = math.log(precision)
        log_density += _update_mean(emissions, state, node, value, gains, means, component)

        for i in range(dimension):
            gain = gains[node, i] * precision
            prior_variance = covariances[component, i, i]
            for j in range(i + 1):
                covariance = covariances[component, i, j] - gain * gains[node, j]
                covariances[component, i, j] = covariance
                covariances[component, j, i] = covariance
            variance = covariances[component, i, i]
            if noise_variance == 0 and variance < _PIVOT_TOLERANCE * prior_variance:
                covariances[component, i, i] = 0

        # A coordinate that a noiseless value determines must keep no rounding error.
        if noise_variance == 0:
            for i in range(dimension):
                if covariances[component, i, i] == 0:
                    for j in range(dimension):
                        covariances[component, i, j] = 0
                        covariances[component, j, i] = 0
    return log_density


@inline_kernel_no_alloc
def _merge_component(
    mixture: ArrayTriple,
    target: int,
    weight: float,
    source_means: FloatArray,
    source_covariances: FloatArray,
    source: int,
) -> None:
    """Merge a source component of the given `weight` into mixture[target] by moment matching.

    With f the source's fraction of the total weight, and δ = m_source - m:

        P ← (1 - f) (P + f δ δᵀ) + f P_source,  m ← m + f δ
    """
    weights, means, covariances = mixture
    dimension = source_means.shape[1]
    if weight > 0:
        weights[target] += weight
        fraction = weight / weights[target]
        for i in range(dimension):
            shift = fraction * (source_means[source, i] - means[target, i])
            for j in range(dimension):
                widened = covariances[target, i, j]
                widened += shift * (source_means[source, j] - means[target, j])
                incoming = source_covariances[source, i, j]
                covariances[target, i, j] = (1 - fraction) * widened + fraction * incoming
        for i in range(dimension):
            means[target, i] += fraction * (source_means[source, i] - means[target, i])


@inline_kernel_no_alloc
def _solve_ldl(matrices: FloatArray, rows: FloatArray) -> None:
    """Multiply each of `rows` in place by the inverse of the symmetric matrix matrices[0].

    The matrix's lower triangle is overwritten with its LDLᵀ factorisation, with the pivots on the
    diagonal. Directions with a zero pivot are skipped, which gives a generalised inverse.
    """
    dimension = matrices.shape[1]
    for i in range(dimension):
        diagonal = matrices[0, i, i]
        for j in range(i + 1):
            total = matrices[0, i, j]
            for k in range(j):
                total -= matrices[0, i, k] * matrices[0, j, k] * matrices[0, k, k]
            if j < i:
                matrices[0, i, j] = total / matrices[0, j, j] if matrices[0, j, j] else 0.0
            else:
                matrices[0, i, i] = total if total > _PIVOT_TOLERANCE * diagonal else 0.0

    # Forward substitution, then back substitution.
    for row in range(len(rows)):
        for i in range(dimension):
            for k in range(i):
                rows[row, i] -= matrices[0, i, k] * rows[row, k]
        for i in range(dimension - 1, -1, -1):
            total = rows[row, i] / matrices[0, i, i] if matrices[0, i, i] else 0.0
            for k in range(i + 1, dimension):
                total -= matrices[0, k, i] * rows[row, k]
            rows[row, i] = total
