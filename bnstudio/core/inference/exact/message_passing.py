"""The passes over a bucket tree, from which the propagation and Gibbs kernels are composed.

A query enters the evidence and collects messages towards the roots. It then either distributes
messages back, for posteriors, or assigns a state to each variable, for a sample or the most
probable explanation.

`plan` defines `buckets`, `links`, `offset_maps` and the buffers `upward` and `downward`. The other
shared arguments are:

cpts : (CPT entries,)
    The concatenated CPTs, in the space of the `semiring`.
cpt_minima : (CPTs,)
    The smallest positive entry of each CPT. Only linear space reads it.
input_minima : (2 * buckets,)
    The smallest positive entry of each input in `upward`, indexed by its link's `source`. It is 0
    for a variable without evidence. In log space, only whether it is 0 matters.
scales : (buckets,)
    The maximum of each message, by which the message in `upward` has been divided.
row : (largest row width,)
    Scratch space.
"""

import math

import numpy as np

from bnstudio.core.inference.evidence_arrays import UNOBSERVED, VIRTUAL_EVIDENCE
from bnstudio.core.inference.exact.bucket_rows import (
    accumulate_row,
    compute_bucket_row,
    compute_cell_offset,
    multiply_row,
)
from bnstudio.core.inference.exact.bucket_tree import TreeArrays
from bnstudio.core.inference.exact.semiring import (
    Semiring,
    clear_range,
    get_one,
    get_zero,
    is_maximising,
    multiply_values,
    rescale_range,
)
from bnstudio.core.utils.array_types import FloatArray, IntArray, OffsetArray, RecordArray
from bnstudio.core.utils.jit.kernel import inline_kernel

UNDERFLOW = math.inf
"""Returned for log P(evidence) if linear space might lose a term. Repeat the call in log space."""

_MIN_SAFE_PRODUCT = 1e-290
_MIN_LOG_MARGINAL = -708.0  # Its exponential is just above the smallest normal float.

# The product of the scales is moved into a logarithm only when it leaves this range.
_MIN_SCALE_PRODUCT = 1e-12
_MAX_SCALE_PRODUCT = 1e12


@inline_kernel
def enter_evidence(
    state_offsets: IntArray,
    states: IntArray,
    likelihoods: FloatArray,
    upward: FloatArray,
    input_minima: FloatArray,
    semiring: Semiring,
) -> float:
    """Write each variable's likelihood vector to `upward`, and its minimum to `input_minima`.

    `states` and `likelihoods` are as in `EvidenceArrays`, in linear space. Each vector is divided
    by its maximum. Returns the logarithm of the product of those maxima.
    """
    log_scale = 0.0
    for variable in range(len(states)):
        start = np.uint64(state_offsets[variable])
        end = np.uint64(state_offsets[variable + 1])
        state = states[variable]
        for i in range(start, end):
            if state == VIRTUAL_EVIDENCE:
                likelihood = likelihoods[i]
            else:
                is_consistent = state == UNOBSERVED or state == np.int64(i - start)
                likelihood = 1.0 * is_consistent
            upward[i] = likelihood if semiring is None else math.log(likelihood)

        input_minima[variable] = state != UNOBSERVED
        if state == VIRTUAL_EVIDENCE:
            scale, minimum = rescale_range(upward, start, end, semiring)
            input_minima[variable] = minimum
            log_scale += math.log(scale) if semiring is None else scale
    return log_scale


@inline_kernel
def collect_messages(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    cpt_minima: FloatArray,
    upward: FloatArray,
    input_minima: FloatArray,
    scales: FloatArray,
    row: FloatArray,
    semiring: Semiring,
) -> float:
    """Write each bucket's message to `upward`, in elimination order.

    For a bucket with variable x and separator s,

        message(s) = sum (or maximum) over x of the product of its factors at (x, s)

    Each message is then divided by its maximum, which is stored in `scales`. Returns the logarithm
    of the product of the scales. Added to the result of `enter_evidence`, that is log P(evidence).
    Stops early with -inf if the evidence is impossible, or with `UNDERFLOW`.
    """
    log_scale = 0.0
    scale_product = 1.0
    for index in range(len(buckets)):
        bucket = buckets[index]
        if semiring is None:
            # No positive cell is smaller than the product of the factors' minima.
            lower_bound = 1.0
            for link_index in range(bucket["first_cpt_link"], bucket["first_input_link"]):
                lower_bound *= cpt_minima[links[link_index]["source"]]
            for link_index in range(bucket["first_input_link"], bucket["output_link"]):
                minimum = input_minima[links[link_index]["source"]]
                lower_bound *= minimum if minimum != 0 else 1.0
            if lower_bound < _MIN_SAFE_PRODUCT:
                return UNDERFLOW

        start = bucket["message_offset"]
        end = start + bucket["message_size"]
        clear_range(upward, start, end, semiring)
        output = links[bucket["output_link"]]
        maximise = is_maximising(index, semiring)
        for row_index in range(bucket["row_count"]):
            compute_bucket_row(
                row, bucket, row_index, links, offset_maps, cpts, upward, input_minima, semiring
            )
            accumulate_row(
                row, bucket["row_width"], upward, output, row_index, offset_maps, maximise, semiring
            )

        scale, minimum = rescale_range(upward, start, end, semiring)
        input_minima[output["source"]] = minimum
        if scale == get_zero(semiring):
            return -math.inf
        scales[index] = scale
        if semiring is None:
            scale_product *= scale
            if not _MIN_SCALE_PRODUCT < scale_product < _MAX_SCALE_PRODUCT:
                log_scale += math.log(scale_product)
                scale_product = 1.0
        else:
            log_scale += scale
    return log_scale + math.log(scale_product)


@inline_kernel
def distribute_messages(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    upward: FloatArray,
    downward: FloatArray,
    input_minima: FloatArray,
    scales: FloatArray,
    row: FloatArray,
    counts: FloatArray | None,
    weight: float,
    semiring: Semiring,
) -> None:
    """Compute each bucket's posterior, in reverse order, after a complete `collect_messages`.

    For a bucket with variable x and separator s, and with 0 / 0 = 0,

        posterior(x, s) = (product of its factors at (x, s)) * posterior(s) / message(s)

    Each posterior sums to `weight`, and is marginalised onto the bucket's incoming messages in
    `downward`. If `counts` is None, each variable's marginal is written to `downward` too.
    Otherwise each family's posterior is added to `counts`, which has the shape and space of `cpts`.
    """
    zero = get_zero(semiring)
    if len(buckets):
        buffer_size = buckets[-1]["message_offset"] + buckets[-1]["message_size"]
        clear_range(downward, np.uint64(0), buffer_size, semiring)

    for index in range(len(buckets) - 1, -1, -1):
        bucket = buckets[index]
        scale = scales[index]
        start = bucket["message_offset"]
        width = bucket["row_width"]
        if bucket["message_size"] == 1:  # As at a root, the single entry has all the mass.
            downward[start] = weight if semiring is None else math.log(weight)
        for i in range(start, start + bucket["message_size"]):
            if semiring is None:
                ratio = downward[i] / (upward[i] * scale)
            else:
                ratio = downward[i] - upward[i] - scale
            downward[i] = ratio if upward[i] > zero else zero
        if counts is None and bucket["first_input_link"] == bucket["output_link"]:
            continue

        maximise = is_maximising(index, semiring)
        for row_index in range(bucket["row_count"]):
            compute_bucket_row(
                row, bucket, row_index, links, offset_maps, cpts, upward, input_minima, semiring
            )
            output = links[bucket["output_link"]]
            multiply_row(row, width, downward, output, row_index, offset_maps, semiring)
            for link_index in range(bucket["first_input_link"], bucket["output_link"]):
                link = links[link_index]
                if counts is None or link["source"] >= len(buckets):  # The source is a message.
                    accumulate_row(
                        row, width, downward, link, row_index, offset_maps, maximise, semiring
                    )
            if counts is not None:
                for link_index in range(bucket["first_cpt_link"], bucket["first_input_link"]):
                    link = links[link_index]
                    accumulate_row(
                        row, width, counts, link, row_index, offset_maps, False, semiring
                    )


@inline_kernel
def extract_marginals(
    state_offsets: IntArray, downward: FloatArray, marginals: FloatArray, semiring: Semiring
) -> None:
    """Copy each variable's marginal from `downward` to `marginals`, normalised, in linear space.

    `marginals` has shape (states,). A possible state stays positive, however improbable it is.
    """
    for variable in range(len(state_offsets) - 1):
        start = np.uint64(state_offsets[variable])
        end = np.uint64(state_offsets[variable + 1])
        total = 0.0
        for i in range(start, end):
            if semiring is None:
                marginals[i] = downward[i]
            elif downward[i] > -math.inf:
                marginals[i] = math.exp(max(downward[i], _MIN_LOG_MARGINAL))
            else:
                marginals[i] = 0.0
            total += marginals[i]
        for i in range(start, end):
            marginals[i] /= total


@inline_kernel
def assign_bucket_variable(
    bucket_index: int,
    uniform: float,
    states: IntArray,
    state_weights: FloatArray,
    tree: TreeArrays,
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    upward: FloatArray,
    input_minima: FloatArray,
    semiring: Semiring,
) -> bool:
    """Set a bucket's variable x in `states`, given the states s of its separator there.

        P(x | s) is proportional to the product of the bucket's factors at (x, s)

    x is sampled by inverting the CDF at `uniform`, which is in [0, 1). If `uniform` is negative,
    x is the first state of maximum probability. The bucket's incoming messages must have been
    collected, with a plan that is not compressed. `state_weights` is scratch space with an entry
    for each state of x. Returns False if the weights underflow.
    """
    order, scopes, scope_lengths, cardinalities = tree
    bucket = buckets[bucket_index]
    cardinality = cardinalities[order[bucket_index]]
    separator_index = 0
    for axis in range(1, scope_lengths[bucket_index]):
        variable = order[scopes[bucket_index, axis]]
        separator_index = separator_index * cardinalities[variable] + states[variable]

    max_weight = -math.inf
    selected_state = 0
    for state in range(cardinality):
        cell = np.uint64(state) * bucket["message_size"] + np.uint64(separator_index)
        row_index = cell // bucket["row_width"] if bucket["row_count"] > 1 else np.uint64(0)
        column = cell - row_index * bucket["row_width"]
        weight = get_one(semiring)
        for link_index in range(bucket["first_cpt_link"], bucket["output_link"]):
            link = links[link_index]
            if link_index < bucket["first_input_link"]:
                offset = compute_cell_offset(link, row_index, column, offset_maps)
                weight = multiply_values(weight, cpts[offset], semiring)
            elif input_minima[link["source"]]:
                offset = compute_cell_offset(link, row_index, column, offset_maps)
                weight = multiply_values(weight, upward[offset], semiring)
        state_weights[state] = weight
        if weight > max_weight:
            max_weight = weight
            selected_state = state

    # Replace the weights by their cumulative sums, in linear space.
    total = 0.0
    for state in range(cardinality):
        if semiring is None:
            total += state_weights[state]
        else:
            total += math.exp(state_weights[state] - max_weight)
        state_weights[state] = total

    if uniform >= 0:
        selected_state = 0
        for state in range(cardinality - 1):  # Counting avoids an unpredictable branch.
            selected_state += state_weights[state] <= uniform * total
    states[order[bucket_index]] = selected_state
    return total >= _MIN_SAFE_PRODUCT
