"""The junction tree of a graph, which depends on neither the CPT values nor the evidence."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import LimitError
from bnstudio.core.inference.exact.bucket_tree import BucketTree, build_bucket_tree
from bnstudio.core.inference.exact.plan import PropagationPlan, build_propagation_plan
from bnstudio.core.inference.exact.triangulation import (
    MAX_ELIMINATION_CELLS,
    EliminationResult,
    find_elimination_order,
)
from bnstudio.core.model.flat_network import FlatGraph
from bnstudio.core.utils.array_types import BoolArray, IntArray
from bnstudio.core.utils.formatting import format_byte_size

# All costs are in cells propagated. Building a plan for one query has a fixed cost, and a cost for
# each variable.
_FIXED_PLANNING_COST = 25_000
_PLANNING_COST_PER_VARIABLE = 200

# One greedy elimination costs about 400 for each variable. Understating that lengthens the search,
# which suits a tree that serves many queries. Overstating it suits a tree that serves one.
_THOROUGH_ATTEMPT_COST = 50
_QUICK_ATTEMPT_COST = 1500

# A new elimination order seldom pays unless the evidence has already reduced the tree to less than
# this fraction of its cells, and to less than this multiple of the cost of the alternative.
_REORDERING_MAX_CELL_FRACTION = 0.7
_REORDERING_MAX_COST_RATIO = 3


class Clique(NamedTuple):
    """A maximal clique of the junction tree.

    Attributes
    ----------
    nodes
        The names of its nodes.
    cells
        The number of joint states of those nodes.
    parent
        The index of its parent in the list of cliques, or None for a root.
    separator
        The names of the nodes that it shares with its parent.
    """

    nodes: tuple[str, ...]
    cells: int
    parent: int | None
    separator: tuple[str, ...]


class JunctionTree:
    """The bucket tree and plan of a whole graph, and a factory of smaller trees for given evidence.

    Attributes
    ----------
    memory_limit
        The maximum number of bytes that a plan may require.
    bucket_tree
        The tree without evidence, or None if it would exceed `MAX_ELIMINATION_CELLS`.
    cell_count
        The total number of cells in that tree, which is the cost of one propagation.
    planning_cost
        The cost, in cells propagated, of building a plan for one query.
    """

    def __init__(self, graph: FlatGraph, memory_limit: int) -> None:
        variable_count = len(graph.cardinalities)
        self.graph = graph
        self.memory_limit = memory_limit
        self.planning_cost = _FIXED_PLANNING_COST + _PLANNING_COST_PER_VARIABLE * variable_count
        self._empty_mask = np.zeros(variable_count, np.bool_)

        elimination = find_elimination_order(
            graph, graph.cardinalities, self._empty_mask, _THOROUGH_ATTEMPT_COST * variable_count
        )
        self.cell_count = elimination.cell_count
        self.bucket_tree = self._build_tree(graph.cardinalities, elimination)

    @cached_property
    def plan(self) -> PropagationPlan | None:
        """The full plan, valid for any evidence, or None if it exceeds `memory_limit`.

        If it is None, the plan of a tree from `build_tree_for_evidence` may still fit.
        """
        if self.bucket_tree is None or self.bucket_tree.required_bytes > self.memory_limit:
            return None
        fixed_states = np.zeros_like(self.graph.cardinalities)
        return build_propagation_plan(self.graph, self.bucket_tree, fixed_states)

    def build_tree_for_evidence(
        self, states: IntArray, alternative_cost: float = np.inf
    ) -> BucketTree | None:
        """Build a tree that omits the observed variables from all separators.

        Parameters
        ----------
        states
            The observed state of each variable, negative if it is not observed.
        alternative_cost
            The cost, in cells, of answering the query without this tree. If it is low, no new
            elimination order is searched for.

        Returns
        -------
        BucketTree or None
            None if the tree would exceed `MAX_ELIMINATION_CELLS`.
        """
        cardinalities = np.where(states >= 0, 1, self.graph.cardinalities)
        attempt_cost = _QUICK_ATTEMPT_COST * len(cardinalities)
        if self.bucket_tree is None or self.plan is None:
            elimination = find_elimination_order(
                self.graph, cardinalities, self._empty_mask, attempt_cost
            )
            return self._build_tree(cardinalities, elimination)

        order = self.bucket_tree.elimination_order
        reduced_tree = build_bucket_tree(self.graph, cardinalities, order)
        cell_count = float(reduced_tree.cell_counts.sum())
        reordering_limit = min(
            _REORDERING_MAX_CELL_FRACTION * self.cell_count,
            _REORDERING_MAX_COST_RATIO * alternative_cost,
        )
        if attempt_cost < cell_count < reordering_limit:
            initial_result = EliminationResult(order, cell_count)
            elimination = find_elimination_order(
                self.graph, cardinalities, self._empty_mask, attempt_cost, initial_result
            )
            if elimination.cell_count < cell_count:
                return self._build_tree(cardinalities, elimination)
        return reduced_tree

    def build_constrained_tree(
        self, states: IntArray, eliminate_last: BoolArray
    ) -> BucketTree | None:
        """Build a tree for the observed `states` that ends with the variables in `eliminate_last`.

        Returns None if the tree would exceed `MAX_ELIMINATION_CELLS`.
        """
        cardinalities = np.where(states >= 0, 1, self.graph.cardinalities)
        elimination = find_elimination_order(
            self.graph, cardinalities, eliminate_last, _THOROUGH_ATTEMPT_COST * len(cardinalities)
        )
        return self._build_tree(cardinalities, elimination)

    def require_within_memory(self, tree: BucketTree | None) -> BucketTree:
        """Return `tree`, or raise `LimitError` if it is None or exceeds `memory_limit`."""
        if tree is None or tree.required_bytes > self.memory_limit:
            raise self._build_limit_error(tree)
        return tree

    def require_plan(self) -> PropagationPlan:
        """Return `plan`, or raise `LimitError` if it exceeds `memory_limit`."""
        if self.plan is None:
            raise self._build_limit_error(self.bucket_tree)
        return self.plan

    def describe(self) -> str:
        """Return a sentence that gives the tree's size and compares it with `memory_limit`."""
        required_bytes = self._require_bucket_tree().required_bytes
        comparison = "within" if required_bytes <= self.memory_limit else "over"
        return (
            f"Without evidence, an exact query visits {self.cell_count:,.0f} cells and needs "
            f"{format_byte_size(required_bytes)}, {comparison} the limit of "
            f"{format_byte_size(self.memory_limit)}."
        )

    def build_cliques(self, variable_names: Sequence[str]) -> list[Clique]:
        """Return the maximal cliques, each after its parent.

        A bucket is merged into a child whose scope contains all of its variables.
        """
        tree = self._require_bucket_tree()
        cliques: list[Clique] = []
        clique_indices: dict[int, int] = {}
        for bucket in reversed(range(len(tree.elimination_order))):
            variables = tree.get_bucket_variables(bucket)
            nodes = tuple(variable_names[variable] for variable in variables)
            separator = nodes[1:]
            cell_count = int(tree.cell_counts[bucket])
            parent = clique_indices[int(tree.scopes[bucket, 1])] if separator else None

            if parent is not None and len(cliques[parent].nodes) == len(separator):
                clique_indices[bucket] = parent
                cliques[parent] = cliques[parent]._replace(nodes=nodes, cells=cell_count)
            else:
                clique_indices[bucket] = len(cliques)
                cliques.append(Clique(nodes, cell_count, parent, separator))
        return cliques

    def _build_tree(
        self, cardinalities: IntArray, elimination: EliminationResult
    ) -> BucketTree | None:
        if elimination.cell_count >= MAX_ELIMINATION_CELLS:
            return None
        return build_bucket_tree(self.graph, cardinalities, elimination.order)

    def _require_bucket_tree(self) -> BucketTree:
        """Return `bucket_tree` if it exists, even if it exceeds `memory_limit`."""
        if self.bucket_tree is None:
            raise self._build_limit_error(None)
        return self.bucket_tree

    def _build_limit_error(self, tree: BucketTree | None) -> LimitError:
        if tree is None:
            required_size = f"more than {format_byte_size(MAX_ELIMINATION_CELLS / 4)}"
        else:
            required_size = format_byte_size(tree.required_bytes)
        return LimitError(
            f"Exact inference would need {required_size} of memory, and the limit is "
            f"{format_byte_size(self.memory_limit)}. Enter more evidence or raise the limit. "
            "For posterior marginals alone, the approximate methods need far less."
        )
