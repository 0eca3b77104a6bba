"""The PC-stable algorithm, with likelihood-ratio tests (G-tests) of conditional independence."""

import itertools
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc

from bnstudio.core.learning.structure.cpdag import (
    AdjacencyMatrix,
    apply_meek_rules,
    compute_reachability,
    update_reachability,
)
from bnstudio.core.learning.structure.scores import StructureConstraints, StructureScorer
from bnstudio.core.utils.tasks import Progress, Task

_MAX_CONDITIONING_SIZE = 4
_MIN_CASES_PER_DEGREE_OF_FREEDOM = 5


class _Separator(NamedTuple):
    """A conditioning set given which two variables tested as independent."""

    p_value: float
    variables: tuple[int, ...]


type _SeparatorsByPair = dict[tuple[int, int], _Separator]


def run_pc_stable_task(scorer: StructureScorer, alpha: float) -> Task[AdjacencyMatrix]:
    """Learn a DAG from independence tests at the significance level `alpha`.

    Edges whose direction the tests do not determine are oriented too, so the result is one member
    of the equivalence class. The partial result is the upper triangle of the skeleton so far.
    """
    skeleton, separators = yield from _learn_skeleton_task(scorer, alpha)
    return _orient_edges(skeleton, separators, scorer.constraints)


def _learn_skeleton_task(
    scorer: StructureScorer, alpha: float
) -> Task[tuple[AdjacencyMatrix, _SeparatorsByPair]]:
    """Return the skeleton, and each removed edge's separator with the highest p-value."""
    constraints = scorer.constraints
    skeleton = constraints.allowed_arcs | constraints.allowed_arcs.T
    required_edges = constraints.required_arcs | constraints.required_arcs.T
    separators: _SeparatorsByPair = {}
    level_count = _MAX_CONDITIONING_SIZE + 1

    for level in range(level_count):
        # The neighbours are fixed for a level, so that the order of the columns has no effect.
        adjacent = skeleton.copy()
        for variable in range(len(skeleton)):
            neighbours = np.flatnonzero(adjacent[variable]).tolist()
            removable_mask = adjacent[variable] & ~required_edges[variable]
            for conditioning_set in itertools.combinations(neighbours, level):
                degrees = scorer.count_degrees_of_freedom(variable, conditioning_set)
                # An edge stays if there are too few cases for a conditional test.
                is_testable = _MIN_CASES_PER_DEGREE_OF_FREEDOM * degrees <= scorer.total_weight
                if level == 0:
                    is_testable |= degrees < np.inf
                tested_mask = removable_mask & is_testable
                tested_mask[list(conditioning_set)] = False
                if not tested_mask.any():
                    continue

                gains = scorer.compute_log_likelihood_gains(variable, conditioning_set, tested_mask)
                p_values = chdtrc(np.maximum(degrees, 1), 2 * np.maximum(gains, 0))
                for neighbour in np.flatnonzero(tested_mask & (p_values > alpha)).tolist():
                    skeleton[variable, neighbour] = False
                    skeleton[neighbour, variable] = False
                    pair = (min(variable, neighbour), max(variable, neighbour))
                    separator = _Separator(p_values[neighbour], conditioning_set)
                    separators[pair] = max(separators.get(pair, separator), separator)
                yield Progress(level / level_count)
        yield Progress((level + 1) / level_count, np.triu(skeleton))
    return skeleton, separators


def _orient_edges(
    skeleton: AdjacencyMatrix, separators: _SeparatorsByPair, constraints: StructureConstraints
) -> AdjacencyMatrix:
    """Return a DAG on `skeleton`, without the edges that the constraints allow neither way."""
    skeleton = skeleton.copy()
    arcs = constraints.required_arcs.copy()
    reachable = compute_reachability(arcs)

    def add_arc_if_valid(parent: int, child: int) -> None:
        can_add_parent = arcs[:, child].sum() < constraints.max_parents
        creates_cycle = reachable[child, parent]
        if constraints.allowed_arcs[parent, child] and can_add_parent and not creates_cycle:
            arcs[parent, child] = True
            update_reachability(reachable, parent, child)

    # Orient the edges for which only one direction is allowed.
    for parent, child in np.argwhere(skeleton & ~constraints.allowed_arcs.T):
        add_arc_if_valid(parent, child)

    # Orient the v-structures. If two conflict, that with the higher p-value takes precedence.
    for first, second in sorted(separators, key=lambda pair: -separators[pair].p_value):
        for collider in np.flatnonzero(skeleton[first] & skeleton[second]).tolist():
            is_ancestor = reachable[collider, first] or reachable[collider, second]
            if collider not in separators[first, second].variables and not is_ancestor:
                add_arc_if_valid(first, collider)
                add_arc_if_valid(second, collider)

    # Orient the edges that Meek's rules force or, if there are none, the first undirected edge.
    while True:
        undirected = skeleton & ~arcs & ~arcs.T
        if not undirected.any():
            return arcs
        forced = apply_meek_rules(skeleton, arcs) & undirected
        next_arcs = np.argwhere(forced) if forced.any() else np.argwhere(undirected)[:1]
        for parent, child in next_arcs:
            add_arc_if_valid(parent, child)
            if not arcs[parent, child]:
                add_arc_if_valid(child, parent)
            is_oriented = arcs[parent, child] | arcs[child, parent]
            skeleton[parent, child] = is_oriented
            skeleton[child, parent] = is_oriented
