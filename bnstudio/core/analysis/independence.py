"""Graphical independence: d-separation, active paths, Markov blankets and implied statements."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bnstudio.core.errors import LimitError, ModelError
from bnstudio.core.model.d_separation import BallVisit, BayesBall, find_requisite_observations
from bnstudio.core.model.evidence import Evidence, EvidenceLike, as_evidence
from bnstudio.core.model.network import Network, run_breadth_first_search
from bnstudio.core.utils.tasks import Progress, Task

type NodePath = tuple[str, ...]

MAX_ACTIVE_PATHS = 20
MAX_INDEPENDENCE_STATEMENTS = 30_000
_MAX_SEARCH_STEPS = 20_000


@dataclass(frozen=True)
class SeparationResult:
    """The result of `separation`.

    Attributes
    ----------
    first_node, second_node : str
        The two nodes.
    paths : list of tuple of str
        Up to 20 active paths from the first to the second, shortest first.
    blocking_nodes : list of str
        If the two are d-separated, each node whose finding could be retracted to connect them.
    """

    first_node: str
    second_node: str
    paths: list[NodePath]
    blocking_nodes: list[str]

    @property
    def is_separated(self) -> bool:
        """Whether the evidence d-separates the two nodes."""
        return not self.paths


class IndependenceStatement(NamedTuple):
    """The statement that `first` and `second` are conditionally independent, `given` some nodes."""

    first: str
    second: str
    given: tuple[str, ...]


def separation(
    network: Network, first: str, second: str, evidence: EvidenceLike | None = None
) -> SeparationResult:
    """Test whether the evidence d-separates two nodes.

    Parameters
    ----------
    network : Network
        The network whose graph is examined.
    first, second : str
        The names of two different nodes.
    evidence : mapping, optional
        The findings, by node name. Observations of `first` and `second` are ignored, but an
        intervention on either still cuts its incoming arcs.

    Returns
    -------
    SeparationResult
        The shortest active paths or, if there is none, the findings that block them.

    Raises
    ------
    ModelError
        If a node is unknown, the two are the same, or the network is dynamic.
    """
    _require_static_network(network)
    if network[first].name == network[second].name:
        raise ModelError("Choose two different nodes.")

    findings = as_evidence(network, evidence or {})
    paths = find_active_paths(network, first, second, findings)
    blocking_nodes = [] if paths else _find_blocking_nodes(network, first, second, findings)
    return SeparationResult(first, second, paths, blocking_nodes)


def _find_blocking_nodes(
    network: Network, first: str, second: str, evidence: Evidence
) -> list[str]:
    blocking_nodes = []
    for retracted in evidence:
        remaining = {name: finding for name, finding in evidence.items() if name != retracted}
        ball = BayesBall.from_evidence(network, remaining, {first, second})
        if second in ball.find_reachable_nodes([first]):
            blocking_nodes.append(retracted)
    return blocking_nodes


def find_active_paths(
    network: Network, first: str, second: str, evidence: Evidence
) -> list[NodePath]:
    """Return up to `MAX_ACTIVE_PATHS` active paths from `first` to `second`, shortest first.

    This is an A* search over Bayes-ball visits, with a limit on its steps. It does not use
    networkx, because a path must not repeat a node, and each node has two visits.
    """
    ball = BayesBall.from_evidence(network, evidence, {first, second})
    start = (first, False)

    def get_successors(visit: BallVisit) -> list[BallVisit]:
        if visit[0] == second:
            return []
        return [successor for successor in ball.get_next_visits(visit) if successor[0] != first]

    distances = _compute_distances_to_goal(start, second, get_successors)
    paths: list[NodePath] = []
    # Entries are (lower bound on the final length, -length so far, path, last visit).
    frontier: list[tuple[int, int, NodePath, BallVisit]] = [(0, 0, (first,), start)]
    for _ in range(_MAX_SEARCH_STEPS):
        if not frontier or len(paths) == MAX_ACTIVE_PATHS:
            break
        *_, path, visit = heapq.heappop(frontier)
        if path[-1] == second:
            paths.append(path)
        for successor in get_successors(visit):
            name, _ = successor
            if successor in distances and name not in path:
                min_length = len(path) + distances[successor]
                heapq.heappush(frontier, (min_length, -len(path), (*path, name), successor))
    return paths


def _compute_distances_to_goal(
    start: BallVisit, goal: str, get_successors: Callable[[BallVisit], list[BallVisit]]
) -> dict[BallVisit, int]:
    """Return the number of steps to the node `goal` from each visit that can lead there."""
    predecessors: dict[BallVisit, list[BallVisit]] = defaultdict(list)
    for visit in run_breadth_first_search([start], get_successors):
        for successor in get_successors(visit):
            predecessors[successor].append(visit)

    goal_visits = [(goal, False), (goal, True)]
    search_tree = run_breadth_first_search(goal_visits, predecessors.__getitem__)
    distances: dict[BallVisit, int] = {}
    for visit, next_visit in search_tree.items():
        distances[visit] = 0 if visit in goal_visits else distances[next_visit] + 1
    return distances


def format_node_path(network: Network, path: NodePath) -> str:
    """Format `path` with the direction of each arc, as in "A → B ← C"."""
    text = network[path[0]].label
    for previous, name in itertools.pairwise(path):
        arrow = "→" if previous in network[name].parents else "←"
        text += f" {arrow} {network[name].label}"
    return text


def markov_blanket(network: Network, name: str) -> dict[str, str]:
    """Return the nodes that make one node conditionally independent of all the others.

    Parameters
    ----------
    network : Network
        The network whose graph is examined.
    name : str
        The node's name.

    Returns
    -------
    dict of str to str
        The relation of each node in the blanket: "parent", "child" or "other parent of a child".
        Utility nodes do not count as children.

    Raises
    ------
    ModelError
        If the node is unknown, or the network is dynamic.
    """
    _require_static_network(network)
    blanket = dict.fromkeys(network[name].parents, "parent")
    children = [child for child in network.children[name] if network[child].kind != "utility"]
    blanket |= dict.fromkeys(children, "child")
    for child in children:
        for parent in network[child].parents:
            if parent != name:
                blanket.setdefault(parent, "other parent of a child")
    return blanket


def list_implied_independences_task(
    network: Network, about: Iterable[str] = ()
) -> Task[list[IndependenceStatement]]:
    """Return an independence statement for each pair of non-adjacent nodes, utilities excepted.

    The conditioning set is the parents of the topologically later node, reduced to those that are
    requisite. If `about` names any nodes, only the pairs that include one of them are listed.
    """
    _require_static_network(network)
    names = [name for name in network.topological_order if network[name].kind != "utility"]
    selected_names = {network[name].name for name in about} or set(names)
    pair_count = len(selected_names) * (2 * len(names) - len(selected_names) - 1) // 2
    if pair_count > MAX_INDEPENDENCE_STATEMENTS:
        raise LimitError(
            f"There are {pair_count:,} pairs of nodes, and the limit is "
            f"{MAX_INDEPENDENCE_STATEMENTS:,}. Choose the nodes to list them for."
        )

    statements = []
    for index, later in enumerate(names):
        yield Progress((index / len(names)) ** 2)
        parents = network[later].parents
        for earlier in names[:index]:
            if earlier in parents or selected_names.isdisjoint((earlier, later)):
                continue
            requisite = find_requisite_observations(
                network, set(parents), [earlier], (), frozenset()
            )
            given = tuple(parent for parent in parents if parent in requisite)
            statements.append(IndependenceStatement(earlier, later, given))
    return statements


def _require_static_network(network: Network) -> None:
    if network.is_temporal:
        raise ModelError("This analysis cannot take a dynamic Bayesian network. Unroll it first.")
