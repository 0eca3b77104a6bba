"""The default search, over variable orders, which escapes the local optima of single-arc moves.

Given an order, each variable selects its parents greedily from its predecessors. Each variable is
then moved to its best position in turn, as in best order score search (Andrews and others, 2023).
"""

from typing import NamedTuple

import numpy as np

from bnstudio.core.learning.structure.cpdag import (
    AdjacencyMatrix,
    compute_reachability,
    compute_topological_order,
)
from bnstudio.core.learning.structure.hill_climbing import (
    MAX_NON_IMPROVING_MOVES,
    run_hill_climbing_task,
)
from bnstudio.core.learning.structure.scores import (
    ParentIndices,
    StructureScorer,
    get_parent_indices,
)
from bnstudio.core.utils.array_types import BoolArray
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

_MIN_ROUNDS = 2
_MAX_ROUNDS = 30
_ROUND_BUDGET = 60_000  # The number of rounds times the square of the number of variables.
_LARGE_ROW_COUNT = 50_000  # With more rows, each round is slower, so there are fewer.
_REFINEMENT_NON_IMPROVING_MOVES = 10
_MAX_PERTURBATION_STRENGTH = 3
_VARIABLES_PER_PERTURBATION = 12


class _ParentSelection(NamedTuple):
    """The parents that greedy selection chose for a variable, and the family's score.

    `relevant_mask` marks the variables whose entering or leaving the candidates could change the
    selection. For any other variable, it need not be repeated.
    """

    score: float
    parents: ParentIndices
    relevant_mask: BoolArray


def run_order_search_task(
    scorer: StructureScorer, initial_arcs: AdjacencyMatrix, seed: int, effort: float = 1
) -> Task[AdjacencyMatrix]:
    """Run tabu search, then improve its graph by order search. The score is never below tabu's.

    The graph with the best BIC is seldom the closest to the true one. A BIC search therefore
    continues under the light BIC, and returns that graph if its BIC is still no worse than tabu's.
    `effort` multiplies the number of rounds.
    """
    step_count = 4 if scorer.score_name == "bic" else 2

    def run_step_task(step_index: int, task: Task[AdjacencyMatrix]) -> Task[AdjacencyMatrix]:
        return scale_progress(task, step_index, step_count, keep_partial_results=True)

    tabu_arcs = yield from run_step_task(
        0, run_hill_climbing_task(scorer, initial_arcs, MAX_NON_IMPROVING_MOVES)
    )
    best_arcs = yield from run_step_task(1, _search_orders_task(scorer, tabu_arcs, seed, effort))
    if scorer.score_name != "bic":
        return best_arcs

    light_scorer = scorer.with_score("light-bic")
    light_arcs = yield from run_step_task(
        2, run_hill_climbing_task(light_scorer, best_arcs, MAX_NON_IMPROVING_MOVES)
    )
    light_arcs = yield from run_step_task(
        3, _search_orders_task(light_scorer, light_arcs, seed, effort)
    )
    if scorer.score_graph(light_arcs) >= scorer.score_graph(tabu_arcs):
        return light_arcs
    return best_arcs


def _search_orders_task(
    scorer: StructureScorer, initial_arcs: AdjacencyMatrix, seed: int, effort: float
) -> Task[AdjacencyMatrix]:
    """Run iterated local search: perturb the best graph's order, optimise it, and refine it."""
    variable_count = len(initial_arcs)
    rng = np.random.default_rng(seed)
    row_factor = min(_LARGE_ROW_COUNT / scorer.row_count, 1)
    budgeted_rounds = min(_ROUND_BUDGET / variable_count**2, _MAX_ROUNDS) * row_factor
    round_count = max(int(effort * budgeted_rounds), _MIN_ROUNDS)

    best_arcs = initial_arcs
    best_score = scorer.score_graph(best_arcs)
    for round_index in range(round_count):
        strength = 1 + round_index % _MAX_PERTURBATION_STRENGTH if round_index else 0
        variables = _sample_order(best_arcs, scorer.constraints.required_arcs, rng, strength)
        order = _ScoredOrder(scorer, variables)

        has_improved = True
        while has_improved:
            has_improved = False
            for variable in rng.permutation(variable_count).tolist():
                has_improved |= order.move_to_best_position(variable)
                yield Progress((round_index + 1) / (round_count + 1), best_arcs)

        refinement = run_hill_climbing_task(
            scorer, order.build_graph(), _REFINEMENT_NON_IMPROVING_MOVES
        )
        arcs = yield from scale_progress(refinement, round_index + 1, round_count + 1)
        score = scorer.score_graph(arcs)
        if score > best_score + scorer.tolerance:
            best_arcs = arcs
            best_score = score
    return best_arcs


def _sample_order(
    arcs: AdjacencyMatrix, required_arcs: AdjacencyMatrix, rng: np.random.Generator, strength: int
) -> list[int]:
    """Return a random topological order of `arcs`, except around some random variables.

    The number of those is proportional to `strength`. The order always respects `required_arcs`.
    """
    variable_count = len(arcs)
    skeleton = arcs | arcs.T
    kept_arcs = arcs.copy()
    centre_count = strength * max(1, variable_count // _VARIABLES_PER_PERTURBATION)
    for centre in rng.permutation(variable_count)[:centre_count]:
        neighbourhood = skeleton[centre].copy()
        neighbourhood[centre] = True
        kept_arcs[neighbourhood] = False
        kept_arcs[:, neighbourhood] = False

    # Sort by random keys, each raised above those of the variable's ancestors.
    permutation = rng.permutation(variable_count)
    permuted_arcs = (kept_arcs | required_arcs)[np.ix_(permutation, permutation)]
    reachable = compute_reachability(permuted_arcs)
    sort_keys = rng.random(variable_count)
    for variable in compute_topological_order(permuted_arcs):
        max_ancestor_key = sort_keys[reachable[:, variable]].max(initial=0)
        sort_keys[variable] = max(sort_keys[variable], max_ancestor_key + 1e-9)
    order: list[int] = permutation[sort_keys.argsort()].tolist()
    return order


class _ScoredOrder:
    """A mutable order of the variables, with the parents that each selects from those before it."""

    def __init__(self, scorer: StructureScorer, order: list[int]) -> None:
        self._scorer = scorer
        self._order = order
        self._required_parents = [
            get_parent_indices(scorer.constraints.required_arcs, child)
            for child in range(len(order))
        ]

        self._selections: dict[int, _ParentSelection] = {}
        predecessor_mask = np.zeros(len(order), np.bool_)
        for variable in order:
            self._selections[variable] = self._select_parents(variable, predecessor_mask)
            predecessor_mask[variable] = True

    def build_graph(self) -> AdjacencyMatrix:
        """Return the graph of the selected parents."""
        arcs = np.zeros((len(self._order), len(self._order)), np.bool_)
        for child, selection in self._selections.items():
            arcs[list(selection.parents), child] = True
        return arcs

    def move_to_best_position(self, variable: int) -> bool:
        """Move `variable` to the position with the highest score, and return whether it moved.

        It is swapped with one neighbour after another in each direction, as far as a required arc
        allows. A swap can change the parents of only those two variables.
        """
        tolerance = self._scorer.tolerance
        required_parents = self._required_parents
        current_position = self._order.index(variable)
        best_position = current_position
        best_gain = tolerance
        best_changes: dict[int, _ParentSelection] = {}

        for step, stop in ((-1, -1), (1, len(self._order))):
            predecessor_mask = np.zeros(len(self._order), np.bool_)
            predecessor_mask[self._order[:current_position]] = True
            selection = self._selections[variable]
            gain = 0.0
            changes: dict[int, _ParentSelection] = {}
            for position in range(current_position + step, stop, step):
                swapped = self._order[position]
                if variable in required_parents[swapped] or swapped in required_parents[variable]:
                    break

                predecessor_mask[swapped] = False
                swapped_selection = self._selections[swapped]
                if swapped_selection.relevant_mask[variable]:
                    predecessor_mask[variable] = step < 0
                    changes[swapped] = self._select_parents(swapped, predecessor_mask)
                    predecessor_mask[variable] = False
                    gain = gain + changes[swapped].score - swapped_selection.score

                predecessor_mask[swapped] = step > 0
                if selection.relevant_mask[swapped]:
                    changes[variable] = self._select_parents(variable, predecessor_mask)
                    gain = gain + changes[variable].score - selection.score
                    selection = changes[variable]

                if gain > best_gain + tolerance:
                    best_gain = gain
                    best_position = position
                    best_changes = dict(changes)

        if not best_changes:
            return False
        self._order.insert(best_position, self._order.pop(current_position))
        self._selections |= best_changes
        return True

    def _select_parents(self, child: int, candidate_mask: BoolArray) -> _ParentSelection:
        """Add or remove the candidate with the highest gain until no gain is positive."""
        parents = self._required_parents[child]
        relevant_mask = np.zeros_like(candidate_mask)
        tolerance = self._scorer.tolerance
        while True:
            score, gains = self._scorer.score_family(child, parents)
            candidate_gains = np.where(candidate_mask, gains, -np.inf)
            best_gain = candidate_gains.max()
            relevant_mask |= gains > max(best_gain - 2 * tolerance, tolerance)
            if best_gain <= tolerance:
                return _ParentSelection(score, parents, relevant_mask)

            best_candidate = int((candidate_gains >= best_gain - tolerance).argmax())
            parents = tuple(sorted({best_candidate} ^ set(parents)))
