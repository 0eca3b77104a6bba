"""Hill climbing and tabu search, whose moves add, remove or reverse one arc."""

from typing import NamedTuple

import numpy as np

from bnstudio.core.learning.structure.cpdag import (
    AdjacencyMatrix,
    compute_reachability,
    update_reachability,
)
from bnstudio.core.learning.structure.scores import StructureScorer, get_parent_indices
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.tasks import Progress, Task

MAX_NON_IMPROVING_MOVES = 50
"""The standard length of a tabu search past its best graph."""

_FAMILIES_PER_REPORT = 16


class _Move(NamedTuple):
    """A change to the arc `parent` -> `child`. `arcs` is the resulting graph."""

    parent: int
    child: int
    is_reversal: bool
    gain: float
    arcs: AdjacencyMatrix


def run_hill_climbing_task(
    scorer: StructureScorer, initial_arcs: AdjacencyMatrix, max_non_improving_moves: int = 0
) -> Task[AdjacencyMatrix]:
    """Apply the move with the highest gain repeatedly, and return the best graph.

    If `max_non_improving_moves` is positive, this is tabu search: it continues for that many moves
    past the best graph, and never revisits a graph. The partial result is the best graph so far.
    """
    arcs = initial_arcs.copy()
    variable_count = len(arcs)
    reachable = compute_reachability(arcs)
    # The gain from adding each arc or, if it is present, from removing it.
    gains = np.empty((variable_count, variable_count))

    def update_gains(child: int) -> None:
        _, gains[:, child] = scorer.score_family(child, get_parent_indices(arcs, child))

    for child in range(variable_count):
        update_gains(child)
        if (child + 1) % _FAMILIES_PER_REPORT == 0:
            yield Progress(0)

    min_gain = -np.inf if max_non_improving_moves else scorer.tolerance
    visited = {_pack_graph(arcs)}
    best_arcs = arcs.copy()
    total_gain = 0.0
    best_total_gain = 0.0
    move_count = 0
    non_improving_count = 0
    while non_improving_count <= max_non_improving_moves:
        move = _select_move(arcs, reachable, gains, visited, min_gain, scorer.tolerance)
        if move is None:
            break

        arcs = move.arcs
        if arcs[move.parent, move.child]:
            update_reachability(reachable, move.parent, move.child)
        else:
            reachable = compute_reachability(arcs)
        update_gains(move.child)
        if move.is_reversal:
            update_gains(move.parent)

        total_gain += move.gain
        move_count += 1
        non_improving_count += 1
        if total_gain > best_total_gain + scorer.tolerance:
            best_arcs = arcs
            best_total_gain = total_gain
            non_improving_count = 0
        yield Progress(move_count / (move_count + variable_count), best_arcs)
    return best_arcs


def _select_move(
    arcs: AdjacencyMatrix,
    reachable: AdjacencyMatrix,
    gains: FloatArray,
    visited: set[bytes],
    min_gain: float,
    tolerance: float,
) -> _Move | None:
    """Return the best move to an acyclic graph that is not in `visited`, and add that graph.

    Of moves within `tolerance` of the best, the first is selected. Return None if no gain exceeds
    `min_gain`.
    """
    parents, children = arcs.nonzero()
    has_indirect_path = (arcs[parents] & reachable[:, children].T).any(axis=1)
    reversal_gains = gains[parents, children] + gains[children, parents]
    reversal_gains[has_indirect_path] = -np.inf
    toggle_gains = np.where(reachable.T, -np.inf, gains).ravel()
    move_gains = np.concatenate([toggle_gains, reversal_gains])

    gain = move_gains.max()
    while gain > min_gain:
        move_index = int((move_gains >= gain - tolerance).argmax())
        is_reversal = move_index >= len(toggle_gains)
        if is_reversal:
            arc_index = move_index - len(toggle_gains)
            parent = int(parents[arc_index])
            child = int(children[arc_index])
        else:
            parent, child = divmod(move_index, len(arcs))

        new_arcs = arcs.copy()
        new_arcs[parent, child] = not arcs[parent, child]
        new_arcs[child, parent] = is_reversal
        key = _pack_graph(new_arcs)
        if key not in visited:
            visited.add(key)
            return _Move(parent, child, is_reversal, gain, new_arcs)
        move_gains[move_index] = -np.inf
        gain = move_gains.max()
    return None


def _pack_graph(arcs: AdjacencyMatrix) -> bytes:
    return np.packbits(arcs).tobytes()
