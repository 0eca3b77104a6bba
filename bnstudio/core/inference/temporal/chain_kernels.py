"""Forward-backward and Viterbi kernels for a batch of concatenated sequences.

Arrays over positions have shape (rows, width), and sequence s occupies the rows
`starts[s]:starts[s + 1]`. `width` is `state_count` padded to a multiple of `LANE_COUNT`; a padding
state has weight 0, or log weight -inf. A transition matrix has shape (width, width), with entry
[i, j] for the transition from state i to state j. All arrays must be C-contiguous, because
`load_vector` and `store_vector` take flat offsets. Nothing here checks bounds.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.jit.intrinsics import (
    LANE_COUNT,
    broadcast,
    load_vector,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    reduce_sum,
    store_vector,
)
from bnstudio.core.utils.jit.kernel import inline_kernel, tiered_kernel
from bnstudio.core.utils.simd import allocate_aligned

MIN_LOG_SHIFT = -1e300
"""The floor of a maximum that is subtracted from log weights, since -inf - (-inf) is NaN."""

# Terms that underflow are below 1e-308, which is negligible beside any value above this.
_UNDERFLOW_THRESHOLD = 1e-130
# Transition counts are accumulated in blocks of this many rows, which fit in the CPU cache.
_BLOCK_ROW_COUNT = 128


@tiered_kernel(lambda scores: 2 * scores.size)
def subtract_row_maxima(scores: FloatArray, shifted: FloatArray, maxima: FloatArray) -> None:
    """Set maxima[t] = max(scores[t]) and shifted[t] = scores[t] - maxima[t].

    exp(shifted) then cannot overflow. `maxima` has shape (rows,) and is at least `MIN_LOG_SHIFT`.
    """
    width = scores.shape[1]
    for t in range(len(scores)):
        lane_maxima = broadcast(MIN_LOG_SHIFT)
        for offset in range(t * width, (t + 1) * width, LANE_COUNT):
            lane_maxima = maximum(lane_maxima, load_vector(scores, offset))
        maxima[t] = reduce_max(lane_maxima)
        for offset in range(t * width, (t + 1) * width, LANE_COUNT):
            store_vector(shifted, offset, load_vector(scores, offset) + broadcast(-maxima[t]))


@tiered_kernel(lambda scores: scores.size)
def add_rows_by_code(scores: FloatArray, codes: NDArray[np.int16], table: FloatArray) -> None:
    """Add table[codes[t] + 1] to scores[t] for each row t.

    `codes` has shape (rows,). Row 0 of `table` is for the code -1, a missing value.
    """
    width = scores.shape[1]
    for t in range(len(scores)):
        source = (np.int64(codes[t]) + 1) * width
        for j in range(0, width, LANE_COUNT):
            total = load_vector(scores, t * width + j) + load_vector(table, source + j)
            store_vector(scores, t * width + j, total)


@tiered_kernel(lambda rows: rows.size)
def sum_rows_by_code(rows: FloatArray, codes: NDArray[np.int16], code_count: int) -> FloatArray:
    """Return totals[c + 1] = Σ rows[t] over all t with codes[t] = c.

    The result has shape (code_count, width). `code_count` includes the code -1, a missing value.
    """
    width = rows.shape[1]
    totals = np.zeros((code_count, width))
    for t in range(len(rows)):
        target = (np.int64(codes[t]) + 1) * width
        for j in range(0, width, LANE_COUNT):
            total = load_vector(totals, target + j) + load_vector(rows, t * width + j)
            store_vector(totals, target + j, total)
    return totals


@tiered_kernel(lambda beliefs, state_count: beliefs.size * (state_count + 4))
def run_forward_backward(
    beliefs: FloatArray,
    starts: IntArray,
    transitions: FloatArray,
    state_count: int,
    pair_sums: FloatArray,
    log_normalisers: FloatArray,
    forward: FloatArray,
) -> None:
    """Run the scaled forward-backward algorithm, replacing potentials with marginals in `beliefs`.

    With potentials ψ, none above 1, and c[t] the sum that normalises forward[t]:

        forward[t]      = ψ[t] * (forward[t - 1] @ transitions) / c[t],  forward[0] = ψ[0] / c[0]
        message[t]      = ψ[t] * backward[t] / c[t]
        backward[t - 1] = transitions @ message[t],                      backward[last] = 1
        beliefs[t]      = forward[t] * backward[t]

    `log_normalisers`, of shape (sequences,), receives log Z = Σ log c[t]. `pair_sums`, of shape
    (width, width), accumulates Σ outer(forward[t - 1], message[t]), so `pair_sums * transitions`
    is the expected transition counts. `forward` has as many rows as the longest sequence or, to
    keep every forward message, as `beliefs`.

    If underflow might have lost a term, the sequence's log Z is NaN, and it changes neither
    `beliefs` nor `pair_sums`.
    """
    width = len(transitions)
    keeps_forward = len(forward) == len(beliefs)
    scales = np.empty(len(forward))
    backward = allocate_aligned(1, width)
    transposed = allocate_aligned(width, width)
    messages = allocate_aligned(_BLOCK_ROW_COUNT, width)
    for i in range(width):
        for j in range(width):
            transposed[i, j] = transitions[j, i]
    # Excludes the padding states, which are always 0, from the underflow test.
    padding = np.zeros(width)
    padding[state_count:] = 1

    for sequence in range(len(starts) - 1):
        sequence_offset = starts[sequence] * width
        length = starts[sequence + 1] - starts[sequence]
        forward_start = starts[sequence] if keeps_forward else 0

        # Forward pass. The c[t] are multiplied while that is safe, to save a logarithm per row.
        smallest = broadcast(1.0)
        log_normaliser = 0.0
        product = 1.0
        for t in range(length):
            row = forward_start + t
            row_offset = row * width
            lane_sums = broadcast(0.0)
            for j in range(0, width, LANE_COUNT):
                if t:
                    predicted = _multiply_row(forward, row - 1, transitions, j, state_count)
                else:
                    predicted = broadcast(1.0)
                smallest = minimum(smallest, predicted + load_vector(padding, j))
                potential = load_vector(beliefs, sequence_offset + t * width + j)
                lane_sums += store_vector(forward, row_offset + j, predicted * potential)
            total = reduce_sum(lane_sums)
            smallest = minimum(smallest, broadcast(total))
            scales[t] = 1 / max(total, _UNDERFLOW_THRESHOLD)
            for offset in range(row_offset, row_offset + width, LANE_COUNT):
                store_vector(forward, offset, load_vector(forward, offset) * broadcast(scales[t]))
            product *= total
            if not _UNDERFLOW_THRESHOLD < product < 1 / _UNDERFLOW_THRESHOLD:
                log_normaliser += math.log(product)
                product = 1.0
        log_normalisers[sequence] = log_normaliser + math.log(product)
        if reduce_min(smallest) <= _UNDERFLOW_THRESHOLD:
            log_normalisers[sequence] = math.nan
            continue

        # Backward pass.
        backward[:] = 1
        for t in range(length - 1, -1, -1):
            row = forward_start + t
            row_offset = sequence_offset + t * width
            block_row = t % _BLOCK_ROW_COUNT
            scale = broadcast(scales[t])
            for j in range(0, width, LANE_COUNT):
                message = load_vector(beliefs, row_offset + j) * load_vector(backward, j) * scale
                store_vector(messages, block_row * width + j, message)
                marginal = load_vector(forward, row * width + j) * load_vector(backward, j)
                store_vector(beliefs, row_offset + j, marginal)
            for j in range(0, width, LANE_COUNT):
                lanes = _multiply_row(messages, block_row, transposed, j, state_count)
                store_vector(backward, j, lanes)
            if block_row == 0:
                start = 1 if t == 0 else 0  # No transition leads to the first position.
                stop = min(length - t, _BLOCK_ROW_COUNT)
                _add_outer_products(forward, row - 1, messages, start, stop, state_count, pair_sums)


@inline_kernel
def _multiply_row(
    rows: FloatArray, t: int, matrix: FloatArray, j: int, state_count: int
) -> FloatArray:
    """Return (rows[t] @ matrix)[j : j + LANE_COUNT].

    Even and odd terms have separate accumulators, which halves the dependency chain.
    """
    even_sum = broadcast(0.0)
    odd_sum = broadcast(0.0)
    width = len(matrix)
    for i in range(0, state_count, 2):
        even_weight = broadcast(rows[np.uint64(t), np.uint64(i)])
        even_sum += even_weight * load_vector(matrix, i * width + j)
        odd_weight = broadcast(rows[np.uint64(t), np.uint64(i + 1)])
        odd_sum += odd_weight * load_vector(matrix, (i + 1) * width + j)
    return even_sum + odd_sum


@inline_kernel
def _add_outer_products(
    forward: FloatArray,
    forward_start: int,
    messages: FloatArray,
    start: int,
    stop: int,
    state_count: int,
    pair_sums: FloatArray,
) -> None:
    """Add Σ outer(forward[forward_start + t], messages[t]) for start <= t < stop to `pair_sums`.

    Two rows of `pair_sums` are updated together, so that they share each load of a message.
    """
    width = len(pair_sums)
    for i in range(0, state_count, 2):
        for j in range(0, width, LANE_COUNT):
            even_sum = load_vector(pair_sums, i * width + j)
            odd_sum = load_vector(pair_sums, (i + 1) * width + j)
            for t in range(start, stop):
                message = load_vector(messages, t * width + j)
                row = np.uint64(forward_start + t)
                even_sum += broadcast(forward[row, np.uint64(i)]) * message
                odd_sum += broadcast(forward[row, np.uint64(i + 1)]) * message
            store_vector(pair_sums, i * width + j, even_sum)
            store_vector(pair_sums, (i + 1) * width + j, odd_sum)


@tiered_kernel(lambda scores, state_count: scores.size * (state_count + 1))
def compute_log_forward_messages(
    scores: FloatArray, log_transitions: FloatArray, state_count: int, maximise: bool
) -> FloatArray:
    """Return the forward messages of one sequence in log space, with the shape of `scores`.

        messages[0, j] = 0
        messages[t, j] = ⊕ᵢ (messages[t - 1, i] + scores[t - 1, i] + log_transitions[i, j])

    ⊕ is max if `maximise`, and otherwise log-sum-exp. messages[t] excludes scores[t].
    """
    width = len(log_transitions)
    messages = np.zeros(scores.shape)
    outgoing = np.empty(width)
    for t in range(1, len(scores)):
        for j in range(0, width, LANE_COUNT):
            offset = (t - 1) * width + j
            store_vector(outgoing, j, load_vector(messages, offset) + load_vector(scores, offset))
        for j in range(0, width, LANE_COUNT):
            best = broadcast(-math.inf)
            for i in range(state_count):
                candidate = broadcast(outgoing[i]) + load_vector(log_transitions, i * width + j)
                best = maximum(best, candidate)
            store_vector(messages, t * width + j, best)
        if maximise:
            continue

        # The maximum is the shift of the log-sum-exp.
        for j in range(state_count):
            if messages[t, j] > -math.inf:
                total = 0.0
                for i in range(state_count):
                    total += math.exp(outgoing[i] + log_transitions[i, j] - messages[t, j])
                messages[t, j] += math.log(total)
    return messages


@tiered_kernel(lambda scores, state_count: scores.size * (state_count + 1))
def run_viterbi(
    scores: FloatArray, starts: IntArray, log_transitions: FloatArray, state_count: int
) -> IntArray:
    """Return the highest-scoring path of each sequence, as states of shape (rows,).

    From the max-product messages, backtracking needs no back pointers. A tie goes to the lowest i:

        path[t] = argmaxᵢ (messages[t, i] + scores[t, i] + log_transitions[i, path[t + 1]])
    """
    path = np.zeros(len(scores), np.int64)
    # Always true. For a literal True, numba would compile a second copy of the callee.
    maximise = state_count > 0
    for sequence in range(len(starts) - 1):
        start = starts[sequence]
        stop = starts[sequence + 1]
        messages = compute_log_forward_messages(
            scores[start:stop], log_transitions, state_count, maximise
        )
        for t in range(stop - 1, start - 1, -1):
            best_score = -math.inf
            for i in range(state_count):
                transition_score = log_transitions[i, path[t + 1]] if t + 1 < stop else 0.0
                score = messages[t - start, i] + scores[t, i] + transition_score
                if score > best_score:
                    best_score = score
                    path[t] = i
    return path
