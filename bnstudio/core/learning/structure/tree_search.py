"""Naive Bayes graphs and Chow-Liu trees, which together give tree-augmented naive Bayes (TAN)."""

import numpy as np

from bnstudio.core.learning.structure.cpdag import (
    AdjacencyMatrix,
    compute_reachability,
    update_reachability,
)
from bnstudio.core.learning.structure.scores import StructureScorer, get_parent_indices
from bnstudio.core.utils.array_types import FloatArray

_EXISTING_ARC_GAIN = 1e300  # Above any real gain, so that an existing arc joins the tree first.


def build_naive_bayes_graph(scorer: StructureScorer, target: int) -> AdjacencyMatrix:
    """Return the required arcs, with an arc from `target` to each variable that may have one."""
    constraints = scorer.constraints
    arcs = constraints.required_arcs.copy()
    can_add_parent = arcs.sum(axis=0) < constraints.max_parents
    is_ancestor = compute_reachability(arcs)[:, target]
    arcs[target] |= constraints.allowed_arcs[target] & ~is_ancestor & can_add_parent
    return arcs


def with_chow_liu_tree(
    scorer: StructureScorer,
    arcs: AdjacencyMatrix,
    root: int | None,
    excluded_variable: int | None = None,
) -> AdjacencyMatrix:
    """Return `arcs` with a maximum spanning tree over all variables but `excluded_variable`.

    Prim's algorithm grows the tree from `root`. An arc's weight is its gain in log-likelihood,
    which is proportional to the mutual information given the child's parents in `arcs`. The result
    is a forest if the constraints allow no spanning tree.
    """
    arcs = arcs.copy()
    variable_count = len(arcs)
    reachable = compute_reachability(arcs)
    gains = _compute_arc_gains(scorer, arcs)
    allowed_parent_counts = scorer.constraints.allowed_arcs.sum(axis=0)

    is_visited = np.zeros(variable_count, np.bool_)
    if excluded_variable is not None:
        gains[excluded_variable] = -np.inf
        is_visited[excluded_variable] = True
    if root is not None:
        is_visited[root] = True

    while not is_visited.all():
        candidate_gains = np.where(is_visited[:, None] & ~is_visited & ~reachable.T, gains, -np.inf)
        best_gain = candidate_gains.max()
        if best_gain == -np.inf:
            # Start a new tree at the variable that has the fewest allowed parents.
            new_root = np.where(is_visited, variable_count, allowed_parent_counts).argmin()
            is_visited[new_root] = True
            continue

        best_index = int((candidate_gains >= best_gain - scorer.tolerance).argmax())
        parent, child = divmod(best_index, variable_count)
        arcs[parent, child] = True
        is_visited[child] = True
        update_reachability(reachable, parent, child)
    return arcs


def _compute_arc_gains(scorer: StructureScorer, arcs: AdjacencyMatrix) -> FloatArray:
    """Return the log-likelihood gain of adding each arc, or -inf if that is not allowed."""
    constraints = scorer.constraints
    gains = np.full(arcs.shape, -np.inf)
    for child in range(len(arcs)):
        parents = get_parent_indices(arcs, child)
        if len(parents) < constraints.max_parents:
            gains[:, child] = scorer.compute_log_likelihood_gains(
                child, parents, constraints.allowed_arcs[:, child]
            )
    gains[arcs] = _EXISTING_ARC_GAIN
    return gains
