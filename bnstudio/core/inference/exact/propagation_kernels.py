"""The kernels that run a propagation plan, for marginals, counts, gradients and assignments.

`plan` defines the data layout, and `message_passing` the arguments that the kernels share. `cases`
has shape (cases, variables), and each of its rows is an `EvidenceArrays.states`. Log P(evidence) is
-inf for impossible evidence, and `UNDERFLOW` for a case that must be repeated in log space.
"""

import math
from typing import Any

import numpy as np

from bnstudio.core.inference.exact.bucket_rows import (
    accumulate_row,
    compute_bucket_row,
    find_max_row_width,
    multiply_row,
)
from bnstudio.core.inference.exact.bucket_tree import TreeArrays
from bnstudio.core.inference.exact.message_passing import (
    UNDERFLOW,
    assign_bucket_variable,
    collect_messages,
    distribute_messages,
    enter_evidence,
    extract_marginals,
)
from bnstudio.core.inference.exact.semiring import Semiring, clear_range, get_one, multiply_values
from bnstudio.core.utils.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
    OffsetArray,
    RecordArray,
)
from bnstudio.core.utils.jit.kernel import tiered_kernel

__all__ = [
    "UNDERFLOW",
    "Semiring",
    "accumulate_expected_counts",
    "accumulate_gradient",
    "compute_bucket_support",
    "impute_states",
    "propagate_evidence",
]


def _estimate_propagation_cost(buckets: RecordArray) -> float:
    """Estimate the microseconds needed to interpret a collect and a distribute pass."""
    link_counts = buckets["output_link"] - buckets["first_cpt_link"] + 1
    bucket_costs = link_counts * buckets["row_count"] * (buckets["row_width"] + 20.0)
    return 1.5 * float(bucket_costs.sum())


def _estimate_batch_cost(buckets: RecordArray, cases: IntArray) -> float:
    return len(cases) * _estimate_propagation_cost(buckets)


@tiered_kernel(_estimate_batch_cost)
def propagate_evidence(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    cpt_minima: FloatArray,
    state_offsets: IntArray,
    cases: IntArray,
    likelihoods: FloatArray,
    upward: FloatArray,
    downward: FloatArray,
    scales: FloatArray,
    marginals: FloatArray,
    log_evidence: FloatArray,
    semiring: Semiring,
) -> None:
    """Compute log P(e) and every P(X = x | e), for the evidence e of each case.

    `log_evidence` has shape (cases,). `marginals` has shape (cases, states), or no rows to skip the
    distribute pass. The marginals of a case that is impossible or underflows are left unchanged.
    All cases share `likelihoods`, of shape (states,). The last case's messages remain in `upward`,
    `downward` and `scales`.
    """
    row = np.empty(find_max_row_width(buckets))
    input_minima = np.empty(2 * len(buckets))
    for case in range(len(cases)):
        log_probability = enter_evidence(
            state_offsets, cases[case], likelihoods, upward, input_minima, semiring
        )
        log_probability += collect_messages(
            buckets,
            links,
            offset_maps,
            cpts,
            cpt_minima,
            upward,
            input_minima,
            scales,
            row,
            semiring,
        )
        log_evidence[case] = log_probability

        if len(marginals) and -math.inf < log_probability < UNDERFLOW:
            distribute_messages(
                buckets,
                links,
                offset_maps,
                cpts,
                upward,
                downward,
                input_minima,
                scales,
                row,
                None,
                1.0,
                semiring,
            )
            extract_marginals(state_offsets, downward, marginals[case], semiring)


@tiered_kernel(_estimate_batch_cost)
def accumulate_expected_counts(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    case_cpts: FloatArray,
    cpt_minima: FloatArray,
    state_offsets: IntArray,
    cases: IntArray,
    likelihoods: FloatArray,
    case_weights: FloatArray,
    buffers: FloatArray,
    counts: FloatArray,
    log_evidence: FloatArray,
    semiring: Semiring,
) -> None:
    """Run the E-step of EM: add w * P(family configuration | e) to `counts`, for each case.

    e is the case's evidence and w its entry in `case_weights`. Its log P(e) is written to
    `log_evidence`. A case that is impossible or underflows adds nothing.

    `case_cpts` and `counts` have shape (n, CPT entries), in the space of the `semiring`, and
    `likelihoods` has shape (n, states). For each of the three, n is the number of cases, or 1 if
    all cases share one row. `buffers` is scratch space of shape (2, buffer size).
    """
    row = np.empty(find_max_row_width(buckets))
    input_minima = np.empty(2 * len(buckets))
    upward = buffers[0]
    downward = buffers[1]
    scales = np.empty(len(buckets))
    for case in range(len(cases)):
        cpts = case_cpts[case % len(case_cpts)]
        case_likelihoods = likelihoods[case % len(likelihoods)]
        log_probability = enter_evidence(
            state_offsets, cases[case], case_likelihoods, upward, input_minima, semiring
        )
        log_probability += collect_messages(
            buckets,
            links,
            offset_maps,
            cpts,
            cpt_minima,
            upward,
            input_minima,
            scales,
            row,
            semiring,
        )
        log_evidence[case] = log_probability

        weight = case_weights[case]
        if -math.inf < log_probability < UNDERFLOW and weight > 0:
            case_counts = counts[case % len(counts)]
            distribute_messages(
                buckets,
                links,
                offset_maps,
                cpts,
                upward,
                downward,
                input_minima,
                scales,
                row,
                case_counts,
                weight,
                semiring,
            )


@tiered_kernel(lambda buckets: 2 * _estimate_propagation_cost(buckets))
def accumulate_gradient(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    cpt_minima: FloatArray,
    state_offsets: IntArray,
    states: IntArray,
    likelihoods: FloatArray,
    upward: FloatArray,
    downward: FloatArray,
    gradient: FloatArray,
    semiring: Semiring,
) -> float:
    """Add d log P(e) / d p to `gradient` for each CPT entry p, and return log P(e).

    The evidence e is `states` and `likelihoods`. `gradient` has the shape and space of `cpts`, and
    is left unchanged if e is impossible or underflows.

    This is reverse-mode differentiation of the collect pass, with each message's adjoint in
    `downward`. A factor's adjoint is the outgoing message's adjoint times all the other factors of
    its bucket. Unlike `distribute_messages`, it divides out no factor, so the derivative is also
    correct where p is 0.
    """
    row = np.empty(find_max_row_width(buckets))
    input_minima = np.empty(2 * len(buckets))
    scales = np.empty(len(buckets))
    log_evidence = enter_evidence(
        state_offsets, states, likelihoods, upward, input_minima, semiring
    )
    log_evidence += collect_messages(
        buckets, links, offset_maps, cpts, cpt_minima, upward, input_minima, scales, row, semiring
    )
    if not -math.inf < log_evidence < UNDERFLOW:
        return log_evidence

    identity = get_one(semiring)
    max_factor_count = 0
    for bucket in buckets:
        factor_count = np.int64(bucket["output_link"] - bucket["first_cpt_link"])
        max_factor_count = max(max_factor_count, int(factor_count))
    adjoint_rows = np.empty((max_factor_count, len(row)))
    buffer_size = buckets[-1]["message_offset"] + buckets[-1]["message_size"]
    clear_range(downward, np.uint64(0), buffer_size, semiring)

    for index in range(len(buckets) - 1, -1, -1):
        bucket = buckets[index]
        scale = scales[index]
        start = bucket["message_offset"]
        width = bucket["row_width"]
        first_link = np.int64(bucket["first_cpt_link"])
        if bucket["message_size"] == 1:
            downward[start] = identity
        for i in range(start, start + bucket["message_size"]):
            downward[i] = downward[i] / scale if semiring is None else downward[i] - scale

        # `row` is a running product. The forward pass stores the product of the factors before
        # each link, and the backward pass multiplies that by the product of those after it.
        for row_index in range(bucket["row_count"]):
            for is_backward in range(2):
                for i in range(width):
                    row[i] = identity
                if is_backward:
                    output = links[bucket["output_link"]]
                    multiply_row(row, width, downward, output, row_index, offset_maps, semiring)

                end_link = np.int64(bucket["output_link"])
                for step in range(end_link - first_link):
                    link_index = end_link - 1 - step if is_backward else first_link + step
                    link = links[link_index]
                    is_cpt = link_index < np.int64(bucket["first_input_link"])
                    adjoint = adjoint_rows[link_index - first_link]
                    if is_cpt or link["source"] >= len(buckets):  # Evidence needs no adjoint.
                        for i in range(width):
                            if is_backward:
                                adjoint[i] = multiply_values(adjoint[i], row[i], semiring)
                            else:
                                adjoint[i] = row[i]
                        if is_backward:
                            target = gradient if is_cpt else downward
                            accumulate_row(
                                adjoint,
                                width,
                                target,
                                link,
                                row_index,
                                offset_maps,
                                False,
                                semiring,
                            )
                    if is_cpt or input_minima[link["source"]]:
                        factor = cpts if is_cpt else upward
                        multiply_row(row, width, factor, link, row_index, offset_maps, semiring)
    return log_evidence


@tiered_kernel(_estimate_batch_cost)
def impute_states(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    cpt_minima: FloatArray,
    state_offsets: IntArray,
    tree: TreeArrays,
    cases: IntArray,
    likelihoods: FloatArray,
    uniforms: FloatArray,
    upward: FloatArray,
    semiring: Semiring,
) -> bool:
    """Replace the negative entries of each case by states, unless the case is impossible.

    With `uniforms` of shape (cases, buckets) and a summing `semiring`, the states are a sample from
    P(unobserved | e). With no rows of `uniforms` and `semiring` 0, they maximise that probability.
    `likelihoods` has shape (cases, states) or (1, states).

    Returns False at the first case that underflows. The earlier cases are then already complete.
    """
    row = np.empty(find_max_row_width(buckets))
    input_minima = np.empty(2 * len(buckets))
    scales = np.empty(len(buckets))
    order, _, _, cardinalities = tree
    state_weights = np.empty(cardinalities.max())
    for case, states in enumerate(cases):
        case_likelihoods = likelihoods[case % len(likelihoods)]
        enter_evidence(state_offsets, states, case_likelihoods, upward, input_minima, semiring)
        log_scale = collect_messages(
            buckets,
            links,
            offset_maps,
            cpts,
            cpt_minima,
            upward,
            input_minima,
            scales,
            row,
            semiring,
        )
        if log_scale == UNDERFLOW:
            return False

        for index in range(len(buckets) - 1, -1, -1):
            if states[order[index]] < 0 and log_scale > -math.inf:
                uniform = uniforms[case, index] if len(uniforms) else -1.0
                assign_bucket_variable(
                    index,
                    uniform,
                    states,
                    state_weights,
                    tree,
                    buckets,
                    links,
                    offset_maps,
                    cpts,
                    upward,
                    input_minima,
                    semiring,
                )
    return True


@tiered_kernel(lambda bucket: _estimate_propagation_cost(bucket))
def compute_bucket_support(
    bucket: Any,
    links: RecordArray,
    offset_maps: OffsetArray,
    log_cpts: FloatArray,
    upward: FloatArray,
    downward: FloatArray,
) -> BoolArray:
    """Return the mask of a bucket's cells that have positive prior probability.

    The mask has shape (row count, row width). `upward` and `downward` must come from a
    `propagate_evidence` in log space, with marginals and without evidence.
    """
    support = np.empty((bucket["row_count"], bucket["row_width"]), np.bool_)
    row = np.empty(bucket["row_width"])
    input_minima = np.ones(len(links))  # No input is skipped.
    for row_index in range(bucket["row_count"]):
        # Any integer semiring selects log space.
        compute_bucket_row(
            row, bucket, row_index, links, offset_maps, log_cpts, upward, input_minima, 0
        )
        output = links[bucket["output_link"]]
        multiply_row(row, bucket["row_width"], downward, output, row_index, offset_maps, 0)
        for i in range(len(row)):
            support[row_index, i] = row[i] > -math.inf
    return support
