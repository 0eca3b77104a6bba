"""The kernel of blocked Gibbs sampling, which samples each block from its own bucket tree."""

import numpy as np

from bnstudio.core.inference.exact.bucket_rows import find_max_row_width
from bnstudio.core.inference.exact.bucket_tree import TreeArrays
from bnstudio.core.inference.exact.message_passing import (
    UNDERFLOW,
    assign_bucket_variable,
    collect_messages,
    enter_evidence,
)
from bnstudio.core.inference.exact.semiring import Semiring
from bnstudio.core.utils.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
    OffsetArray,
    RecordArray,
)
from bnstudio.core.utils.jit.kernel import kernel

# The columns of `GibbsBlocks.block_starts`, and of `GibbsBlocks.conditioning_links`.
_FIRST_BUCKET, _FIRST_CONDITION = range(2)
_LINK, _VARIABLE, _STRIDE = range(3)


@kernel
def run_gibbs_sweeps(
    buckets: RecordArray,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    cpt_minima: FloatArray,
    state_offsets: IntArray,
    evidence_states: IntArray,
    likelihoods: FloatArray,
    tree: TreeArrays,
    block_starts: IntArray,
    conditioning_links: IntArray,
    workspace: tuple[FloatArray, FloatArray, IntArray, BoolArray],
    states: IntArray,
    uniforms: FloatArray,
    samples: IntArray,
    semiring: Semiring,
) -> bool:
    """Run Gibbs sweeps, each of which samples every block from P(block | all other variables).

    `GibbsBlocks` describes the plan, the evidence, `block_starts` and `conditioning_links`, and
    `exact.message_passing` the other arguments that are not listed here.

    Parameters
    ----------
    offset_maps
        This chain's private copy. The row maps of the CPT links are shifted in place, to follow
        the states of the variables outside each block.
    workspace
        Arrays that persist between calls: `upward`, `input_minima`, the state that each row of
        `conditioning_links` is currently shifted to (initially 0), and whether each block's
        messages are stale (initially True).
    states
        Shape (variables,). The chain's current assignment, which must have positive probability.
        It is updated in place.
    uniforms
        Shape (sweeps, sampled variables). Uniform variates in [0, 1).
    samples
        Shape (sweeps, variables). Receives `states` after each sweep.

    Returns
    -------
    bool
        False on underflow, which leaves `states` and `samples` incomplete.
    """
    upward, input_minima, conditioned_states, is_stale = workspace
    row = np.empty(find_max_row_width(buckets))
    scales = np.empty(len(buckets))
    _, _, _, cardinalities = tree
    state_weights = np.empty(cardinalities.max())
    enter_evidence(state_offsets, evidence_states, likelihoods, upward, input_minima, semiring)

    for sweep in range(len(uniforms)):
        for block in range(len(block_starts) - 1):
            # Condition the block's CPTs on the current states of the variables outside it.
            first_condition = block_starts[block, _FIRST_CONDITION]
            end_condition = block_starts[block + 1, _FIRST_CONDITION]
            for condition in range(first_condition, end_condition):
                variable = conditioning_links[condition, _VARIABLE]
                state_change = states[variable] - conditioned_states[condition]
                if state_change != 0:
                    link = links[conditioning_links[condition, _LINK]]
                    is_stale[block] = True
                    for i in range(link["row_map"], link["run_map"]):
                        offset_maps[i] += state_change * conditioning_links[condition, _STRIDE]
                    conditioned_states[condition] += state_change

            first_bucket = block_starts[block, _FIRST_BUCKET]
            end_bucket = block_starts[block + 1, _FIRST_BUCKET]
            if is_stale[block] and end_bucket - first_bucket > 1:
                is_stale[block] = False
                senders = buckets[first_bucket : end_bucket - 1]  # The root's message is unused.
                log_scale = collect_messages(
                    senders,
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

            for index in range(end_bucket - 1, first_bucket - 1, -1):
                uniform = uniforms[sweep, index]
                is_accurate = assign_bucket_variable(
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
                if not is_accurate:
                    return False

        for variable in range(len(states)):
            samples[sweep, variable] = states[variable]
    return True
