"""Vectorised evaluation of a formula, by quasi-Monte Carlo over intervals and distributions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy import stats
lazy from scipy.stats import qmc

from bnstudio.core.errors import FormulaError
from bnstudio.core.model.definitions.base import Domain, FamilyDomains
from bnstudio.core.model.definitions.formula.functions import (
    CONSTANTS,
    DISTRIBUTIONS,
    FUNCTIONS,
    OPERATORS,
)
from bnstudio.core.model.definitions.formula.name_resolution import (
    find_compared_state,
    find_state_references,
    iter_result_nodes,
)
from bnstudio.core.model.definitions.formula.parser import (
    COMPARISON_OPERATORS,
    AstNode,
    parse_formula,
    quote_node_name,
    quote_state_name,
)
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list

_MIN_POINT_COUNT = 64
_MAX_POINT_COUNT = 4096
_TARGET_VALUE_COUNT = 2**22
_MAX_OPERATION_COUNT = 2**29
_VALUES_PER_CHUNK = 2**20


class FormulaInterpreter:
    """Evaluates a formula for every configuration of the parents that it uses.

    Each interval-valued parent and each distribution is one dimension of a low-discrepancy point
    set. Values broadcast to the shape (CPT row, point, cut point). The mask `is_live` marks the
    values that reach the result, so that a branch that is not taken may be undefined.
    """

    def __init__(self, text: str, family: FamilyDomains) -> None:
        self._text = text
        self._family = family
        tree = parse_formula(text)
        self._syntax_tree = tree
        self._state_literal_domains = {
            node.start: domain for node, domain in find_state_references(tree, family)
        }

        names = {node.value for node in tree.walk() if node.kind == "name"}
        self._used_parents = {
            parent.name: parent for parent in family.parents if parent.name in names
        }
        self._row_shape = [
            len(parent.states) if parent.name in names else 1 for parent in family.parents
        ]

        # A dimension is keyed by a parent's name, or by a distribution's offset in the text.
        keys: list[str | int] = [
            parent.name
            for parent in self._used_parents.values()
            if parent.scale and parent.scale.has_intervals
        ]
        keys += [node.start for node in tree.walk() if is_distribution(node)]
        self._dimensions = {key: index for index, key in enumerate(keys)}

        self._copied_parent_offsets = {
            node.start for node in iter_result_nodes(tree) if self._is_copied_parent(node)
        }
        self._parent_states: dict[str, Any] = {}
        self._sample_points = np.empty((1, 0))

    def _is_copied_parent(self, node: AstNode) -> bool:
        """Return whether `node` is a non-numeric parent whose states the child has too."""
        parent = self._used_parents.get(node.value) if node.kind == "name" else None
        child = self._family.child
        if parent is None or parent.effective_scale is not None or child.effective_scale:
            return False
        return set(parent.states) <= set(child.states)

    def _average_over_points(self, compute: Callable[[Any], Any], width: int) -> FloatArray:
        """Average `compute(is_live)` over the points. The result has shape (*parents, `width`)."""
        row_count = math.prod(self._row_shape)
        point_count = 1
        if self._dimensions:
            point_count = 2 ** int(math.log2(max(_TARGET_VALUE_COUNT / row_count / width, 1)))
            point_count = min(max(point_count, _MIN_POINT_COUNT), _MAX_POINT_COUNT)
        node_count = sum(1 for _ in self._syntax_tree.walk())
        if row_count * point_count * (width + node_count) > _MAX_OPERATION_COUNT:
            raise self._create_error(
                f"The formula is too much work for {row_count:,} rows. Use fewer states.",
                self._syntax_tree,
            )

        self._sample_points = _generate_points(point_count, len(self._dimensions))
        means = np.empty((row_count, width))
        chunk_size = _VALUES_PER_CHUNK // (point_count * width) + 1
        for start in range(0, row_count, chunk_size):
            rows = np.arange(start, min(start + chunk_size, row_count))
            state_indices = np.unravel_index(rows, self._row_shape or [1])
            self._parent_states = {
                parent.name: indices[:, None, None]
                for parent, indices in zip(self._family.parents, state_indices, strict=False)
            }
            with np.errstate(all="ignore"):
                values = compute(np.True_)
            means[rows] = np.array(values, np.float64, ndmin=3).mean(axis=1)
        return np.broadcast_to(
            means.reshape(*self._row_shape, width), (*self._family.shape[:-1], width)
        )

    def _evaluate_node(self, node: AstNode, is_live: Any) -> Any:
        """Return the value of a subtree. A non-numeric state of the child is its index."""
        if node.kind == "number":
            return np.float64(node.value)
        child = self._family.child
        if node.start in self._state_literal_domains:
            state_index = self._get_state_index(node, child)
            if child.effective_scale:
                return child.effective_scale.finite_bounds[state_index].mean()
            return np.float64(state_index)
        if node.start in self._copied_parent_offsets:
            parent_states = self._used_parents[node.value].states
            child_indices = np.array([child.states.index(state) for state in parent_states], float)
            return child_indices[self._parent_states[node.value]]
        if node.kind != "call":
            return self._evaluate_name(node)

        if node.value in COMPARISON_OPERATORS and (
            operands := self._evaluate_state_comparison(node)
        ):
            return OPERATORS[node.value](*operands) * 1.0
        if node.value in DISTRIBUTIONS:
            distribution, arguments = self._get_distribution(node, is_live)
            return distribution.ppf(self._get_uniform_points(node.start), *arguments)
        if node.value == "if":
            condition, if_true, if_false = node.children
            is_true = self._evaluate_node(condition, is_live) != 0
            return np.where(
                is_true,
                self._evaluate_node(if_true, is_live & is_true),
                self._evaluate_node(if_false, is_live & ~is_true),
            )
        apply = OPERATORS.get(node.value) or FUNCTIONS[node.value].apply
        value = apply(*(self._evaluate_node(operand, is_live) for operand in node.children)) * 1.0
        self._check_defined(~np.isnan(value), is_live, node)
        return value

    def _evaluate_state_comparison(self, node: AstNode) -> list[Any]:
        """Return the operands as state ranks if `node` compares states, or else an empty list."""
        if reference := find_compared_state(node, self._family):
            state = self._get_state_index(*reference)
            parent_states = self._parent_states[reference.domain.name]
            return [
                reference.domain.state_ranks[
                    state if operand is reference.ast_node else parent_states
                ]
                for operand in node.children
            ]
        first, second = (
            self._used_parents.get(operand.value) if operand.kind == "name" else None
            for operand in node.children
        )
        if (
            first
            and second
            and not (first.effective_scale and second.effective_scale)
            and first.states == second.states
        ):
            return [self._parent_states[first.name], self._parent_states[second.name]]
        return []

    def _evaluate_name(self, node: AstNode) -> Any:
        if node.kind == "text":
            raise self._create_error(
                "A state's name can only be the result, or be compared with a parent.", node
            )
        if (parent := self._used_parents.get(node.value)) is None:
            if node.value.lower() in CONSTANTS:
                return np.float64(CONSTANTS[node.value.lower()])
            parents = (
                format_list(quote_node_name(domain.name) for domain in self._family.parents)
                or "none"
            )
            raise self._create_error(
                f"{node.value!r} is not a parent. The parents are {parents}.", node
            )
        if parent.effective_scale is None:
            example = f"{quote_node_name(parent.name)} == {quote_state_name(parent.states[0])}"
            raise self._create_error(
                f"The states of {parent.name!r} have no numbers. Give them some, or compare it "
                f"with one, as in {example}.",
                node,
            )
        bounds = parent.effective_scale.finite_bounds[self._parent_states[parent.name]]
        low = bounds[..., 0]
        high = bounds[..., 1]
        if parent.name not in self._dimensions:
            return low
        return low + (high - low) * self._get_uniform_points(parent.name)

    def _get_state_index(self, node: AstNode, domain: Domain) -> int:
        if node.value not in domain.states:
            raise self._create_error(
                f"{domain.name!r} has no state {node.value!r}, only {format_list(domain.states)}.",
                node,
            )
        return domain.states.index(node.value)

    def _get_distribution(self, node: AstNode, is_live: Any) -> tuple[Any, list[Any]]:
        """Return the SciPy distribution that `node` calls, and its validated arguments."""
        name, *arguments = DISTRIBUTIONS[node.value].apply(
            *(self._evaluate_node(child, is_live) for child in node.children)
        )
        distribution = getattr(stats, name)
        self._check_defined(~np.isnan(distribution.support(*arguments)[0]), is_live, node)
        return distribution, arguments

    def _get_uniform_points(self, key: str | int) -> FloatArray:
        return self._sample_points[None, :, self._dimensions[key], None]

    def _check_defined(self, is_defined: Any, is_live: Any, node: AstNode) -> None:
        """Raise `FormulaError`, naming a parent configuration, if a live value is undefined."""
        is_invalid = np.array(is_live & ~is_defined, ndmin=3)
        if not is_invalid.any():
            return
        row = np.argwhere(is_invalid)[0, 0]
        configuration = format_list(
            f"{name} = {parent.states[self._parent_states[name].flat[row]]}"
            for name, parent in self._used_parents.items()
        )
        condition = f" when {configuration}" if configuration else ""
        raise self._create_error(f"This has no value{condition}.", node)

    def _create_error(self, reason: str, node: AstNode) -> FormulaError:
        return FormulaError(reason, self._text, node.start)


def _generate_points(count: int, dimensions: int) -> FloatArray:
    """Return Sobol points of shape (`count`, `dimensions`), each centred in its stratum."""
    if dimensions < 2:
        return (np.arange(count)[:, None] + 0.5) / count

    points: FloatArray = qmc.Sobol(dimensions, seed=0).random(count)
    return (np.floor(points * count) + 0.5) / count


def is_distribution(node: AstNode) -> bool:
    """Return whether `node` is a call of a probability distribution."""
    return node.kind == "call" and node.value in DISTRIBUTIONS
