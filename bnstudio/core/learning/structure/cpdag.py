"""Adjacency matrices of DAGs, and their Markov equivalence classes (CPDAGs).

`arcs[p, c]` is True if there is an arc from p to c. A skeleton is a symmetric matrix of the edges.
These functions run in the inner loops of the searches, so they use NumPy instead of networkx.
"""

import numpy as np

from bnstudio.core.utils.array_types import BoolArray

type AdjacencyMatrix = BoolArray


def compute_reachability(arcs: AdjacencyMatrix) -> AdjacencyMatrix:
    """Return the transitive closure of `arcs`: whether a directed path leads from i to j."""
    reachable = arcs.copy()
    for intermediate in np.flatnonzero(arcs.any(axis=0) & arcs.any(axis=1)):
        reachable[reachable[:, intermediate]] |= reachable[intermediate]
    return reachable


def update_reachability(reachable: AdjacencyMatrix, parent: int, child: int) -> None:
    """Update the transitive closure `reachable` in place for a new arc `parent` -> `child`."""
    sources = reachable[:, parent].copy()
    sources[parent] = True
    targets = reachable[child].copy()
    targets[child] = True
    reachable[sources] |= targets


def compute_topological_order(arcs: AdjacencyMatrix) -> list[int]:
    """Return the variables sorted by their number of ancestors, with ties in order of index."""
    ancestor_counts = compute_reachability(arcs).sum(axis=0)
    order: list[int] = np.argsort(ancestor_counts, kind="stable").tolist()
    return order


def find_compelled_arcs(arcs: AdjacencyMatrix) -> AdjacencyMatrix:
    """Return the arcs that have the same direction in every Markov-equivalent DAG."""
    skeleton = arcs | arcs.T
    v_structure_arcs = arcs & _multiply_boolean(_find_non_adjacent_pairs(skeleton), arcs)
    return apply_meek_rules(skeleton, v_structure_arcs)


def apply_meek_rules(skeleton: AdjacencyMatrix, directed: AdjacencyMatrix) -> AdjacencyMatrix:
    """Return `directed` with the edges of `skeleton` that Meek's rules 1 to 3 orient.

    An edge is oriented if its other direction would create a cycle or a new v-structure. An edge
    that the rules would orient both ways stays undirected.
    """
    directed = directed.copy()
    non_adjacent = _find_non_adjacent_pairs(skeleton)
    while True:
        undirected = skeleton & ~directed & ~directed.T
        avoids_v_structure = _multiply_boolean(directed.T, non_adjacent)
        avoids_cycle = _multiply_boolean(directed, directed)
        forced = undirected & (avoids_v_structure | avoids_cycle)

        # Rule 3: two paths tail - k -> head, through variables k that are not adjacent.
        for tail, head in np.argwhere(undirected & _multiply_boolean(undirected, directed)):
            intermediates = np.flatnonzero(undirected[tail] & directed[:, head])
            forced[tail, head] |= non_adjacent[np.ix_(intermediates, intermediates)].any()

        forced &= ~forced.T
        if not forced.any():
            return directed
        directed |= forced


def compute_structural_hamming_distance(first: AdjacencyMatrix, second: AdjacencyMatrix) -> int:
    """Return the number of pairs of variables at which the CPDAGs of two DAGs differ."""
    differs = _build_cpdag(first) != _build_cpdag(second)
    return int(np.triu(differs | differs.T).sum())


def _build_cpdag(arcs: AdjacencyMatrix) -> AdjacencyMatrix:
    """Return the CPDAG of `arcs`, in which an undirected edge has both directions."""
    return (arcs | arcs.T) & ~find_compelled_arcs(arcs).T


def _find_non_adjacent_pairs(skeleton: AdjacencyMatrix) -> AdjacencyMatrix:
    return ~skeleton & ~np.eye(len(skeleton), dtype=np.bool_)


def _multiply_boolean(first: AdjacencyMatrix, second: AdjacencyMatrix) -> AdjacencyMatrix:
    """Return the Boolean matrix product. It is computed in float32 so that it uses BLAS."""
    return first.astype(np.float32) @ second.astype(np.float32) > 0
