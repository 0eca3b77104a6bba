"""Recognising a formula that is a linear Gaussian."""

from collections.abc import Mapping, Sequence

import numpy as np

from bnstudio.core.errors import DefinitionError
from bnstudio.core.model.definitions.base import FamilyDomains
from bnstudio.core.model.definitions.formula.functions import CONSTANTS, FUNCTIONS, OPERATORS
from bnstudio.core.model.definitions.formula.name_resolution import find_compared_state
from bnstudio.core.model.definitions.formula.parser import AstNode, parse_formula
from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    VARIANCE_COLUMN,
    LinearGaussian,
)
from bnstudio.core.utils.array_types import FloatArray


def parse_linear_gaussian(texts: Sequence[str], family: FamilyDomains) -> LinearGaussian:
    """Convert formulas to a `LinearGaussian`, or raise `DefinitionError` if they are not one.

    `texts` has one formula for all configurations of the discrete parents, or one for each.
    """
    trees = [parse_formula(text) for text in texts]
    parent_shape = family.shape[:-1]
    parent_names = [parent.name for parent in family.parents]
    rows = []
    with np.errstate(all="ignore"):
        for index, configuration in enumerate(np.ndindex(parent_shape)):
            state_indices = dict(zip(parent_names, configuration, strict=True))
            evaluator = _LinearEvaluator(family, state_indices)
            rows.append(evaluator.evaluate(trees[index % len(trees)]))
    if not np.isfinite(rows).all():
        raise DefinitionError("Its equation has no value.")
    is_parent_continuous = [not parent.states for parent in family.parents]
    return LinearGaussian(np.reshape(rows, (*parent_shape, -1)), is_parent_continuous)


class _LinearEvaluator:
    """Evaluates a formula symbolically, for one configuration of the discrete parents.

    Each value is a row of a `LinearGaussian`: an intercept, a variance and the parents' weights.
    """

    def __init__(self, family: FamilyDomains, state_indices: Mapping[str, int]) -> None:
        self._family = family
        self._state_indices = state_indices
        self._continuous_names = [parent.name for parent in family.parents if not parent.states]
        self._unit_rows = np.eye(FIRST_WEIGHT_COLUMN + len(self._continuous_names))

    def evaluate(self, node: AstNode) -> FloatArray:
        if node.kind == "name" and node.value in self._continuous_names:
            column = FIRST_WEIGHT_COLUMN + self._continuous_names.index(node.value)
            return np.array(self._unit_rows[column])
        if node.kind != "call" or find_compared_state(node, self._family):
            return self._build_constant_row(self._evaluate_scalar(node))
        if node.value == "if":
            condition, if_true, if_false = node.children
            is_true = self._get_constant(self.evaluate(condition))
            return self.evaluate(if_true if is_true else if_false)

        operands = [self.evaluate(child) for child in node.children]
        left = operands[0]
        right = operands[-1]
        match node.value:
            case "+":
                return left + right
            case "-":
                return left + self._scale_row(right, -1)
            case "negative":
                return self._scale_row(left, -1)
            case "*" if left[VARIANCE_COLUMN:].any():
                return self._scale_row(left, self._get_constant(right))
            case "*":
                return self._scale_row(right, self._get_constant(left))
            case "/":
                return self._scale_row(left, 1 / self._get_constant(right))
            case "normal":
                left[VARIANCE_COLUMN] += self._get_constant(right) ** 2
                return left
        if node.value not in OPERATORS | FUNCTIONS:
            raise _create_nonlinear_error()
        apply = OPERATORS.get(node.value) or FUNCTIONS[node.value].apply
        return self._build_constant_row(apply(*map(self._get_constant, operands)))

    def _evaluate_scalar(self, node: AstNode) -> float:
        """Evaluate a number, a constant, a numeric discrete parent or a test of a state."""
        if node.kind == "number":
            return float(node.value)
        reference = find_compared_state(node, self._family)
        if reference and node.value in ("==", "!=") and reference.domain.states:
            state = reference.domain.states[self._state_indices[reference.domain.name]]
            is_equal = state == reference.ast_node.value
            return is_equal if node.value == "==" else not is_equal
        for parent in self._family.parents:
            scale = parent.effective_scale
            if node.matches("name", parent.name) and scale and not scale.has_intervals:
                return scale.bounds[self._state_indices[parent.name]][0]
        if node.value.lower() not in CONSTANTS:
            raise _create_nonlinear_error()
        return CONSTANTS[node.value.lower()]

    def _build_constant_row(self, value: float) -> FloatArray:
        return np.array(self._unit_rows[INTERCEPT_COLUMN] * value)

    def _scale_row(self, row: FloatArray, factor: float) -> FloatArray:
        return np.array(row * np.where(self._unit_rows[VARIANCE_COLUMN], factor**2, factor))

    def _get_constant(self, row: FloatArray) -> np.float64:
        if row[VARIANCE_COLUMN:].any():
            raise _create_nonlinear_error()
        return np.float64(row[INTERCEPT_COLUMN])


def _create_nonlinear_error() -> DefinitionError:
    return DefinitionError("It is not normal about a straight line in its continuous parents.")
