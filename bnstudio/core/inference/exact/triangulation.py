"""Triangulation of the moral graph by randomised greedy variable elimination."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.model.flat_network import FlatGraph
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.jit.intrinsics import count_trailing_zeros
from bnstudio.core.utils.jit.kernel import inline_kernel, tiered_kernel

type BitSets = NDArray[np.uint64]
"""Sets of variables, of shape (sets, words). Variable v is bit `v % 64` of word `v // 64`."""

MAX_ELIMINATION_CELLS = 2.0**63
"""An elimination is abandoned once its cliques have this many cells in total."""

_MIN_FILL, _WEIGHTED_MIN_FILL, _MIN_WEIGHT = range(3)
_HEURISTIC_COUNT = 3
_MAX_ATTEMPTS = 200
_INTRACTABLE_CELL_COUNT = 1e11  # Above this, no randomised attempt is made.
# Above this many variables, scanning a bit set costs more than the rest of an elimination step.
_SCAN_DOMINATED_VARIABLE_COUNT = 1500

_SCORE_NOISE = 0.7  # The maximum relative increase of a score in a randomised attempt.
_MAX_SCORED_DEGREE = 48  # No larger clique fits in memory, so its exact score is irrelevant.
_HIGH_DEGREE_PENALTY = 1e100
_ELIMINATE_LAST_PENALTY = 1e150

# A linear congruential generator, which gives the same noise compiled and interpreted.
_LCG_MULTIPLIER = 1103515245
_LCG_INCREMENT = 12345
_LCG_MASK = 0x7FFFFFFF

_LOWEST_BIT = np.uint64(1)


class EliminationResult(NamedTuple):
    """An elimination order of all variables, and the total number of cells in its cliques."""

    order: IntArray
    cell_count: float


def find_elimination_order(
    graph: FlatGraph,
    cardinalities: IntArray,
    eliminate_last: BoolArray,
    attempt_cost: float,
    initial_result: EliminationResult | None = None,
) -> EliminationResult:
    """Return the best of several greedy eliminations.

    The search stops once it has cost as much as one propagation with the best order so far.

    Parameters
    ----------
    graph
        Only its families are read.
    cardinalities
        State count of each variable. A variable of cardinality 1, such as an observed one, joins
        no other variable's clique.
    eliminate_last
        Mask of the variables that must come after all the others.
    attempt_cost
        Cost of one elimination, in cells propagated.
    initial_result
        A known order, which is returned unless a better one is found.

    Returns
    -------
    EliminationResult
        If every attempt is abandoned, the order is empty and the cell count is
        `MAX_ELIMINATION_CELLS`.
    """
    adjacency = _build_moral_graph(cardinalities, graph.family_members, graph.family_offsets)
    best = initial_result or EliminationResult(np.empty(0, np.int64), MAX_ELIMINATION_CELLS)
    attempt_cost *= max(len(cardinalities) / _SCAN_DOMINATED_VARIABLE_COUNT, 1)

    for attempt in range(_MAX_ATTEMPTS):
        is_over_budget = attempt * attempt_cost > best.cell_count
        is_intractable = attempt >= _HEURISTIC_COUNT and best.cell_count > _INTRACTABLE_CELL_COUNT
        if is_over_budget or is_intractable:
            break
        order, cell_count = _eliminate_greedily(
            adjacency.copy(), cardinalities, eliminate_last, attempt, best.cell_count
        )
        if cell_count < best.cell_count:
            best = EliminationResult(order, cell_count)
    return best


@tiered_kernel(lambda family_members: 6 * len(family_members))
def _build_moral_graph(
    cardinalities: IntArray, family_members: IntArray, family_offsets: IntArray
) -> BitSets:
    """Return the adjacency sets: row v has the variables that share a family with v.

    The arguments are as in `FlatGraph`. A variable of cardinality 1 gets no edges.
    """
    variable_count = len(cardinalities)
    adjacency = np.zeros((variable_count, (variable_count + 63) >> 6), np.uint64)
    for family in range(len(family_offsets) - 1):
        for i in range(family_offsets[family], family_offsets[family + 1]):
            for j in range(family_offsets[family], i):
                if cardinalities[family_members[i]] > 1 and cardinalities[family_members[j]] > 1:
                    _set_edge(adjacency, family_members[i], family_members[j], True)
    return adjacency


def _estimate_elimination_cost(adjacency: BitSets) -> float:
    """Estimate the microseconds needed to interpret one elimination.

    The time is quartic in the treewidth, which grows about as the square root of the cycle count.
    """
    degrees = np.bitwise_count(adjacency).sum(axis=1, dtype=float)
    cycle_count = max(degrees.sum() / 2 - np.count_nonzero(degrees), 0)
    return float(150 * len(degrees) + 2 * degrees @ degrees + 2 * cycle_count**2)


@tiered_kernel(_estimate_elimination_cost)
def _eliminate_greedily(
    adjacency: BitSets,
    cardinalities: IntArray,
    eliminate_last: BoolArray,
    attempt: int,
    cell_limit: float,
) -> tuple[IntArray, float]:
    """Eliminate the variable of lowest score until none is left, overwriting `adjacency`.

    `attempt` cycles through the heuristics. After the first cycle it also seeds multiplicative
    noise on the scores. Returns the order and the total cell count of its cliques. As soon as that
    reaches `cell_limit`, returns an incomplete order and infinity.
    """
    variable_count, word_count = adjacency.shape
    heuristic = attempt % _HEURISTIC_COUNT
    noise = 0.0 if attempt < _HEURISTIC_COUNT else _SCORE_NOISE
    random_state = attempt
    order = np.empty(variable_count, np.int64)
    neighbours = np.empty(variable_count, np.int64)
    scratch = np.empty(variable_count, np.int64)
    stale_variables = np.empty(variable_count, np.int64)
    stale_set = np.zeros((1, word_count), np.uint64)

    # A tournament tree: leaf `variable_count + v` holds variable v, and each inner node holds the
    # lower-scoring of its children's variables. Node 1 is the root.
    scores = np.zeros(variable_count)
    tournament = np.empty(2 * variable_count, np.int64)
    for variable in range(variable_count):
        stale_variables[variable] = variable
        tournament[variable_count + variable] = variable
    for node in range(variable_count - 1, 0, -1):
        tournament[node] = tournament[2 * node]

    stale_count = variable_count
    total_cells = 0.0
    for position in range(variable_count):
        for index in range(stale_count):
            variable = stale_variables[index]
            random_state = (random_state * _LCG_MULTIPLIER + _LCG_INCREMENT) & _LCG_MASK
            score = _compute_score(adjacency, cardinalities, variable, heuristic, scratch)
            score *= 1 + noise * random_state / _LCG_MASK
            if eliminate_last[variable]:
                score = (score + 1) * _ELIMINATE_LAST_PENALTY
            _update_score(scores, tournament, variable, score)

        # Remove the best variable from the graph. Its neighbours' scores become stale.
        eliminated = tournament[1]
        order[position] = eliminated
        _update_score(scores, tournament, eliminated, math.inf)
        degree = _list_members(adjacency, eliminated, neighbours)
        clique_cells = float(cardinalities[eliminated])
        for word in range(word_count):
            stale_set[0, word] = adjacency[eliminated, word]
        for i in range(degree):
            clique_cells *= cardinalities[neighbours[i]]
            _set_edge(adjacency, eliminated, neighbours[i], False)
        total_cells += clique_cells
        if total_cells >= cell_limit:
            return order, math.inf

        # Add the fill-in edges. Each changes the scores of the common neighbours of its ends.
        for i in range(degree):
            for j in range(i):
                if not _has_edge(adjacency, neighbours[i], neighbours[j]):
                    _set_edge(adjacency, neighbours[i], neighbours[j], True)
                    for word in range(word_count):
                        stale_set[0, word] |= (
                            adjacency[neighbours[i], word] & adjacency[neighbours[j], word]
                        )
        stale_count = _list_members(stale_set, 0, stale_variables)
    return order, total_cells


@inline_kernel
def _compute_score(
    adjacency: BitSets, cardinalities: IntArray, variable: int, heuristic: int, neighbours: IntArray
) -> float:
    """Return the cost of eliminating `variable` next. `neighbours` is scratch space.

    Min-fill counts the fill-in edges, weighted min-fill sums the products of their ends'
    cardinalities, and min-weight counts the clique's cells. Ties go to the smaller clique.
    """
    degree = _list_members(adjacency, variable, neighbours)
    if degree > _MAX_SCORED_DEGREE:
        return _HIGH_DEGREE_PENALTY * degree

    clique_cells = float(cardinalities[variable])
    fill = 0.0
    weighted_fill = 0.0
    for i in range(degree):
        clique_cells *= cardinalities[neighbours[i]]
        for j in range(i):
            if not _has_edge(adjacency, neighbours[i], neighbours[j]):
                fill += 1
                weighted_fill += cardinalities[neighbours[i]] * cardinalities[neighbours[j]]

    tie_breaker = clique_cells / (clique_cells + 1000)  # Increasing, and less than 1.
    if fill == 0:  # A simplicial variable is always safe to eliminate, so it goes first.
        return tie_breaker * 1e-3
    if heuristic == _MIN_WEIGHT:
        return clique_cells
    fill_score = fill if heuristic == _MIN_FILL else weighted_fill
    return fill_score + tie_breaker


@inline_kernel
def _update_score(scores: FloatArray, tournament: IntArray, variable: int, score: float) -> None:
    """Set a variable's score, and update the tournament tree from its leaf to the root."""
    scores[variable] = score
    node = (len(scores) + variable) >> 1
    while node:
        left = tournament[2 * node]
        right = tournament[2 * node + 1]
        tournament[node] = left if scores[left] <= scores[right] else right
        node >>= 1


@inline_kernel
def _list_members(bit_sets: BitSets, row: int, members: IntArray) -> int:
    """Write the members of `bit_sets[row]` to `members` in ascending order. Return their count."""
    member_count = 0
    for word in range(bit_sets.shape[1]):
        bits = bit_sets[row, word]
        while bits:
            members[member_count] = 64 * word + count_trailing_zeros(bits)
            member_count += 1
            bits &= bits - _LOWEST_BIT
    return member_count


@inline_kernel
def _has_edge(adjacency: BitSets, first: int, second: int) -> bool:
    return bool(adjacency[first, second >> 6] >> np.uint64(second & 63) & _LOWEST_BIT)


@inline_kernel
def _set_edge(adjacency: BitSets, first: int, second: int, is_present: bool) -> None:
    if _has_edge(adjacency, first, second) != is_present:
        adjacency[first, second >> 6] ^= _LOWEST_BIT << np.uint64(second & 63)
        adjacency[second, first >> 6] ^= _LOWEST_BIT << np.uint64(first & 63)
