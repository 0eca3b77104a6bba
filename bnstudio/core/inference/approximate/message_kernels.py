"""The kernels of loopy belief propagation and mean field, each of which runs one sweep.

Both rest on one operation, which contracts a CPT with a weight vector on every axis but one.
Arguments that are named after fields of `FlatGraph` are those fields. An *edge* of the factor graph
joins a CPT to one variable of its family.
"""

import math

import numpy as np

from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.jit.kernel import inline_kernel, tiered_kernel

_MIN_SAFE_LOG_PRODUCT = -660.0  # A smaller product might underflow in linear space.

# Mean field sets a state to 0 below this log ratio to the most probable state. Otherwise a product
# of marginals could underflow, and hide a zero in a CPT.
_MIN_LOG_MARGINAL_RATIO = -36


@tiered_kernel(lambda cpts, log_messages: 8 * len(cpts) + 40 * len(log_messages))
def run_loopy_bp_sweep(
    family_members: IntArray,
    family_offsets: IntArray,
    cpt_offsets: IntArray,
    state_offsets: IntArray,
    schedule: IntArray,
    cpts: FloatArray,
    edge_offsets: IntArray,
    log_messages: FloatArray,
    log_products: FloatArray,
    zero_counts: IntArray,
    cpt_minima: FloatArray,
    damping: float,
) -> tuple[float, float]:
    """Update the messages of each CPT in `schedule`, in place.

    For a CPT f and a variable v of its family,

        cavity[v→f](x) = likelihood[v](x) * product of message[g→v](x) over the CPTs g ≠ f
        message[f→v](x) ∝ sum of f * (product of cavity[u→f] over u ≠ v), with v fixed at x

    Parameters
    ----------
    schedule
        CPT indices. It must end with a permutation of all the CPTs.
    edge_offsets, log_messages
        Edges are numbered like `family_members`. The message to the variable of edge e is
        `log_messages[edge_offsets[e]:edge_offsets[e + 1]]`.
    log_products, zero_counts
        Shape (states,). Over each state's likelihood and messages, the log of the product of the
        positive terms, and the number of zeros. Keeping the two apart lets a zero be divided out.
    cpt_minima
        The smallest positive entry of each CPT.
    damping
        The weight of the previous log message in the updated one.

    Returns
    -------
    residual
        The largest relative change of a message entry, before damping.
    partial_log_z
        Σ log Z[CPT] - Σ log Z[edge], where each Z normalises a belief. Adding Σ log Z[variable]
        gives the Bethe estimate of log P(evidence).
    """
    log_cavities = np.empty(len(log_messages))
    cavities = np.empty(len(log_messages))
    update = np.empty(len(log_products))
    scratch = np.empty((2, _find_max_cpt_size(cpt_offsets)))
    residual = 0.0
    partial_log_z = 0.0
    final_pass_start = len(schedule) - len(cpt_offsets) + 1
    for step, cpt in enumerate(schedule):
        first_edge = family_offsets[cpt]
        end_edge = family_offsets[cpt + 1]
        starts = edge_offsets[first_edge:end_edge]
        ends = edge_offsets[first_edge + 1 : end_edge + 1]

        # Compute the cavities, scaled to a maximum of 1, and a lower bound on any positive term.
        log_lower_bound = math.log(cpt_minima[cpt])
        for edge in range(first_edge, end_edge):
            start = edge_offsets[edge]
            cardinality = edge_offsets[edge + 1] - start
            first_state = state_offsets[family_members[edge]]
            log_maximum = -math.inf
            log_minimum = math.inf
            for i in range(cardinality):
                log_message = log_messages[start + i]
                log_cavities[start + i] = -math.inf
                is_zero = log_message == -math.inf
                if zero_counts[first_state + i] == is_zero:  # No other term is 0.
                    log_cavity = log_products[first_state + i] - _get_finite_part(log_message)
                    log_cavities[start + i] = log_cavity
                    log_maximum = max(log_maximum, log_cavity)
                    log_minimum = min(log_minimum, log_cavity)
            for i in range(start, start + cardinality):
                log_cavities[i] -= log_maximum
                cavities[i] = math.exp(log_cavities[i])
            log_lower_bound += log_minimum - log_maximum

        entries = cpts[cpt_offsets[cpt] : cpt_offsets[cpt + 1]]
        for edge in range(first_edge, end_edge):
            # Compute the unnormalised log message in `update`.
            start = edge_offsets[edge]
            cardinality = edge_offsets[edge + 1] - start
            axis = edge - first_edge
            if log_lower_bound > _MIN_SAFE_LOG_PRODUCT:
                _contract_cpt(entries, starts, ends, axis, cavities, scratch, update)
                for i in range(cardinality):
                    update[i] = math.log(update[i])
            else:
                _contract_cpt_in_log_space(entries, starts, ends, axis, log_cavities, update)

            first_state = state_offsets[family_members[edge]]
            log_normaliser = -math.inf
            cpt_log_z = -math.inf
            edge_log_z = -math.inf
            for i in range(cardinality):
                log_normaliser = np.logaddexp(log_normaliser, update[i])
                cpt_log_z = np.logaddexp(cpt_log_z, update[i] + log_cavities[start + i])

            # Normalise, damp and store the message, and update the variable's product.
            for i in range(cardinality):
                old_entry = log_messages[start + i]
                new_entry = update[i] - log_normaliser
                if old_entry > -math.inf and new_entry > -math.inf:
                    # The change is relative, since other evidence can make a tiny entry decisive.
                    residual = max(residual, -math.expm1(-abs(new_entry - old_entry)))
                    new_entry = damping * old_entry + (1 - damping) * new_entry
                elif old_entry != new_entry:
                    residual = 1.0
                log_messages[start + i] = new_entry
                edge_log_z = np.logaddexp(edge_log_z, new_entry + log_cavities[start + i])
                zero_count_change = int(new_entry == -math.inf) - int(old_entry == -math.inf)
                zero_counts[first_state + i] += zero_count_change
                log_change = _get_finite_part(new_entry) - _get_finite_part(old_entry)
                log_products[first_state + i] += log_change

            if step >= final_pass_start:
                cpt_term = cpt_log_z if edge == first_edge else 0.0  # Once for each CPT.
                partial_log_z += cpt_term - edge_log_z
    return residual, partial_log_z


@tiered_kernel(lambda cpts, marginals: 4 * len(cpts) + 20 * len(marginals))
def run_mean_field_sweep(
    family_members: IntArray,
    family_offsets: IntArray,
    cpt_offsets: IntArray,
    state_offsets: IntArray,
    topological_order: IntArray,
    is_relevant: BoolArray,
    edges: IntArray,
    edge_offsets: IntArray,
    cpts: FloatArray,
    log_cpts: FloatArray,
    log_likelihoods: FloatArray,
    marginals: FloatArray,
) -> tuple[float, float]:
    """Update each variable's marginal q in `marginals`, in place and in topological order.

    For a relevant variable v, with expectations E under the other variables' marginals,

        q[v](x) ∝ likelihood[v](x) * exp(sum of E[log f | v = x] over its relevant CPTs f)

    Any other variable gets the average of its CPT's rows under its parents' marginals.

    Parameters
    ----------
    is_relevant
        Mask of the variables with evidence and their ancestors. Their CPTs are the relevant ones.
    edges, edge_offsets
        `edges[edge_offsets[v]:edge_offsets[v + 1]]` has a row (CPT, axis of v in that CPT) for each
        relevant CPT that contains v.
    log_likelihoods, marginals
        Shape (states,). Every assignment that `marginals` supports must be possible.

    Returns
    -------
    residual
        The largest absolute change in the marginal of a relevant variable.
    elbo
        The sum over the relevant variables of E[log CPT + log likelihood - log q].
    """
    member_starts = state_offsets[family_members]
    member_ends = state_offsets[family_members + 1]
    scores = np.empty(len(marginals))
    expectations = np.empty(len(marginals))
    scratch = np.empty((2, _find_max_cpt_size(cpt_offsets)))
    residual = 0.0
    elbo = 0.0
    for variable in topological_order:
        if not is_relevant[variable]:
            continue
        start = state_offsets[variable]
        cardinality = state_offsets[variable + 1] - start
        for i in range(cardinality):
            scores[i] = log_likelihoods[start + i]
        for edge in range(edge_offsets[variable], edge_offsets[variable + 1]):
            cpt = edges[edge, 0]
            axis = edges[edge, 1]
            family_start = family_offsets[cpt]
            family_end = family_offsets[cpt + 1]
            entries = log_cpts[cpt_offsets[cpt] : cpt_offsets[cpt + 1]]
            starts = member_starts[family_start:family_end]
            ends = member_ends[family_start:family_end]
            _contract_cpt(entries, starts, ends, axis, marginals, scratch, expectations)
            for i in range(cardinality):
                scores[i] += expectations[i]

        # The new marginal is the softmax of the scores.
        max_score = scores[:cardinality].max()
        total = 0.0
        for i in range(cardinality):
            log_ratio = scores[i] - max_score
            scores[i] = math.exp(log_ratio) if log_ratio > _MIN_LOG_MARGINAL_RATIO else 0.0
            total += scores[i]
        for i in range(cardinality):
            probability = scores[i] / total
            residual = max(residual, abs(probability - marginals[start + i]))
            marginals[start + i] = probability

    # Average each variable's CPT over its parents, for its term of the ELBO or for its marginal.
    for variable in topological_order:
        family_start = family_offsets[variable]
        family_end = family_offsets[variable + 1]
        start = state_offsets[variable]
        source = log_cpts if is_relevant[variable] else cpts
        entries = source[cpt_offsets[variable] : cpt_offsets[variable + 1]]
        starts = member_starts[family_start:family_end]
        ends = member_ends[family_start:family_end]
        child_axis = family_end - family_start - 1
        _contract_cpt(entries, starts, ends, child_axis, marginals, scratch, expectations)
        for i in range(state_offsets[variable + 1] - start):
            probability = marginals[start + i]
            if not is_relevant[variable]:
                marginals[start + i] = expectations[i]
            elif probability > 0:
                log_joint = expectations[i] + log_likelihoods[start + i]
                elbo += probability * (log_joint - math.log(probability))
    return residual, elbo


@inline_kernel
def _contract_cpt(
    entries: FloatArray,
    starts: IntArray,
    ends: IntArray,
    kept_axis: int,
    weights: FloatArray,
    scratch: FloatArray,
    out: FloatArray,
) -> None:
    """Set out[x] to the sum of the entries with `kept_axis` at x, times their other axes' weights.

    `entries` is one CPT in C order, and its axis a has the weights `weights[starts[a]:ends[a]]`. A
    weight of 0 cancels even an infinite entry. `scratch` has shape (2, at least `len(entries)`).
    """
    next_axis = kept_axis + 1
    outer_size = _write_outer_product(starts[:kept_axis], ends[:kept_axis], weights, scratch[0])
    inner_size = _write_outer_product(starts[next_axis:], ends[next_axis:], weights, scratch[1])
    cardinality = ends[kept_axis] - starts[kept_axis]
    for state in range(cardinality):
        out[state] = 0

    for i in range(outer_size):
        if scratch[0, i]:
            for state in range(cardinality):
                total = 0.0
                offset = (i * cardinality + state) * inner_size
                for j in range(inner_size):
                    total += scratch[1, j] * entries[offset + j] if scratch[1, j] else 0.0
                out[state] += scratch[0, i] * total


@inline_kernel
def _contract_cpt_in_log_space(
    entries: FloatArray,
    starts: IntArray,
    ends: IntArray,
    kept_axis: int,
    log_weights: FloatArray,
    out: FloatArray,
) -> None:
    """Compute the logarithm of the result of `_contract_cpt`, slowly but without underflow."""
    for state in range(ends[kept_axis] - starts[kept_axis]):
        out[state] = -math.inf

    for index in range(len(entries)):
        log_term = math.log(entries[index])
        quotient = index
        kept_state = 0
        for axis in range(len(starts) - 1, -1, -1):
            quotient, state = divmod(quotient, ends[axis] - starts[axis])
            if axis == kept_axis:
                kept_state = state
            else:
                log_term += log_weights[starts[axis] + state]
        out[kept_state] = np.logaddexp(out[kept_state], log_term)


@inline_kernel
def _write_outer_product(
    starts: IntArray, ends: IntArray, weights: FloatArray, out: FloatArray
) -> int:
    """Write the outer product of some axes' weights to `out` in C order, and return its size."""
    out[0] = 1.0
    size = 1
    for axis in range(len(starts) - 1, -1, -1):
        # State 0 comes last, because it overwrites the product of the later axes.
        for state in range(ends[axis] - starts[axis] - 1, -1, -1):
            for i in range(size):
                out[state * size + i] = out[i] * weights[starts[axis] + state]
        size *= ends[axis] - starts[axis]
    return size


@inline_kernel
def _get_finite_part(log_value: float) -> float:
    """Return a term's contribution to `log_products`, which omits the zeros."""
    return log_value if log_value > -math.inf else 0.0


@inline_kernel
def _find_max_cpt_size(cpt_offsets: IntArray) -> int:
    max_size = 0
    for cpt in range(len(cpt_offsets) - 1):
        max_size = max(max_size, cpt_offsets[cpt + 1] - cpt_offsets[cpt])
    return max_size
