"""The k most probable joint states of some variables, with the other variables summed out."""

from collections.abc import Sequence

import numpy as np

from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.exact.bucket_tree import BucketTree
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.plan import PropagationPlan, build_propagation_plan
from bnstudio.core.inference.exact.solver import ExactSolver, MessageBuffers
from bnstudio.core.utils.array_types import FloatArray, IntArray


def find_k_best_assignments(
    solver: ExactSolver, evidence: EvidenceArrays, variables: Sequence[int], count: int
) -> tuple[IntArray, FloatArray]:
    """Return the `count` most probable assignments of `variables`, the most probable first.

    The variables are eliminated last, by maximisation, and then assigned in reverse order by a beam
    search of width `count`. The search is exact, because the messages give each partial assignment
    the probability of its best completion.

    Returns
    -------
    assignments
        State indices, of shape (k, len(variables)). Impossible assignments are omitted, so k may
        be less than `count`.
    log_probabilities
        log P(assignment, evidence), of shape (k,).

    Raises
    ------
    LimitError
        If the tree for this query exceeds the memory limit.
    """
    flat_network = solver.flat_network
    tree, first_maximising_bucket = _build_map_tree(solver.junction_tree, evidence, variables)
    fixed_states = np.maximum(evidence.states, 0)
    plan = build_propagation_plan(flat_network.graph, tree, fixed_states)
    best_score, messages = solver.collect_log_messages(plan, evidence, first_maximising_bucket)

    assignments = np.zeros((1, len(variables)), np.int64)
    scores = np.array([best_score])
    if best_score == -np.inf:
        return assignments[:0], scores[:0]

    columns = {variable: column for column, variable in enumerate(variables)}
    for bucket_index in reversed(range(first_maximising_bucket, len(tree.elimination_order))):
        variable, *separator = tree.get_bucket_variables(bucket_index).tolist()
        cardinality = tree.cardinalities[variable]
        if cardinality == 1:
            continue

        separator_indices = np.zeros(len(assignments), np.int64)
        for member in separator:
            member_states = assignments[:, columns[member]]
            separator_indices = separator_indices * tree.cardinalities[member] + member_states
        extension_scores = _score_extensions(
            plan,
            bucket_index,
            cardinality,
            separator_indices,
            scores,
            flat_network.log_cpts,
            messages,
        )

        beam = np.argsort(-extension_scores, axis=None, kind="stable")[:count]
        beam = beam[extension_scores.flat[beam] > -np.inf]
        scores = extension_scores.flat[beam]
        assignments = assignments[beam // cardinality]
        assignments[:, columns[variable]] = beam % cardinality

    # The columns of the observed variables are still 0.
    return assignments + fixed_states[list(variables)], scores


def _build_map_tree(
    junction_tree: JunctionTree, evidence: EvidenceArrays, variables: Sequence[int]
) -> tuple[BucketTree, int]:
    """Return a tree for maximising over `variables`, and its first maximising bucket."""
    is_maximised = np.zeros(len(evidence.states), np.bool_)
    is_maximised[list(variables)] = True
    is_observed = evidence.states >= 0

    if (is_maximised | is_observed).all():  # Nothing is summed out, so any order is valid.
        tree = junction_tree.build_tree_for_evidence(evidence.states)
        first_maximising_bucket = 0
    else:
        tree = junction_tree.build_constrained_tree(evidence.states, is_maximised)
        first_maximising_bucket = len(is_maximised) - int(is_maximised.sum())
    return junction_tree.require_within_memory(tree), first_maximising_bucket


def _score_extensions(
    plan: PropagationPlan,
    bucket_index: int,
    cardinality: int,
    separator_indices: IntArray,
    scores: FloatArray,
    log_cpts: FloatArray,
    messages: MessageBuffers,
) -> FloatArray:
    """Score each partial assignment extended by each state x of a bucket's variable.

    With s the assignment's separator configuration, and all terms in log space,

        extension score = score - message(s) + sum of the bucket's factors at (x, s)

    `separator_indices` and `scores` have shape (assignments,), and the result has shape
    (assignments, cardinality).
    """
    bucket = plan.get_bucket(bucket_index)
    cells = separator_indices[:, None] + bucket.message_size * np.arange(cardinality)
    scaled_messages = messages.upward[bucket.message_offset + separator_indices]
    base_scores = scores - scaled_messages - messages.scales[bucket_index]

    extension_scores: FloatArray = np.zeros(cells.shape) + base_scores[:, None]
    for link_index in range(bucket.first_cpt_link, bucket.output_link):
        factor = log_cpts if link_index < bucket.first_input_link else messages.upward
        extension_scores += factor[plan.compute_link_offsets(bucket_index, link_index, cells)]
    return extension_scores
