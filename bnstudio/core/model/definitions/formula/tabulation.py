"""Converting a formula to a CPT, in closed form where possible so that rare events are exact.

Each call of a distribution is one independent random variable, so the operands of any operator
are independent given the parents.
"""

import itertools
import math
from typing import Any

import numpy as np
lazy from scipy.special import ndtr, ndtri

from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.definitions.formula.functions import DISTRIBUTIONS, FUNCTIONS, OPERATORS
from bnstudio.core.model.definitions.formula.interpreter import FormulaInterpreter, is_distribution
from bnstudio.core.model.definitions.formula.name_resolution import iter_result_nodes
from bnstudio.core.model.definitions.formula.parser import (
    COMPARISON_OPERATORS,
    AstNode,
    quote_state_name,
)
from bnstudio.core.model.scale import Scale
from bnstudio.core.utils.array_types import FloatArray

type WeightedValues = list[tuple[Any, Any]]
"""A finite mixture, as (probability, value) pairs whose probabilities sum to 1."""

_BOOLEAN_CALLS = (*COMPARISON_OPERATORS, "and", "or", "not", "bernoulli")
_LINEAR_CALLS = ("+", "-", "*", "negative", "sum", "mean")
_MAX_MIXTURE_SIZE = 16


def _is_random(node: AstNode) -> bool:
    return any(map(is_distribution, node.walk()))


def _rank_randomness(node: AstNode) -> int:
    """Return 0 if `node` is deterministic, 1 if it has only Bernoulli draws, and otherwise 2."""
    names = {descendant.value for descendant in node.walk() if is_distribution(descendant)}
    if names - {"bernoulli"}:
        return 2
    return 1 if names else 0


def _add_tolerance(cuts: Any, direction: int) -> Any:
    """Move `cuts` down (-1) or up (1) by the size of a rounding error."""
    shifted = cuts + direction * np.abs(np.nan_to_num(cuts, posinf=0, neginf=0)) * 1e-12
    return shifted + 1e-300 if direction > 0 else shifted


def _compute_expectation(mixture: WeightedValues) -> Any:
    return sum(np.where(probability > 0, probability * value, 0) for probability, value in mixture)


class FormulaTabulator(FormulaInterpreter):
    """Computes a formula's distribution from CDFs, sampling only what has no closed form."""

    def compute_probabilities(self) -> tuple[FloatArray, FloatArray]:
        """Return the CPT, and for each row the probability that fell outside the node's states.

        That probability is assigned to the nearest state.
        """
        child = self._family.child
        if not child.effective_scale:
            self._check_results_are_states()
        scale = child.effective_scale or Scale.from_values(range(len(child.states)))

        # `boundaries` separate the states. The result is in range between a low and its high.
        lows, highs = np.array(scale.bounds)[child.state_ranks.argsort()].T
        if scale.is_boolean:
            boundaries = np.ones(1)
            lows = lows[:1]
            highs = highs[1:]
        else:
            boundaries = (highs[:-1] + lows[1:]) / 2
        if scale.has_intervals:
            lows = lows[:1]
            highs = highs[-1:]
        cuts = np.concatenate(
            [_add_tolerance(boundaries, -1), _add_tolerance(lows, -1), _add_tolerance(highs, 1)]
        )

        def compute_cdf(is_live: Any) -> Any:
            cdf = self._compute_cdf(self._syntax_tree, cuts, is_live)
            if scale.is_boolean:  # A result between 0 and 1 is the probability of "yes".
                fractional_values = [
                    (probability, value * ((value > 0) & (value < cuts[0])))
                    for probability, value in self._enumerate_mixture(self._syntax_tree, is_live)
                ]
                cdf = cdf - _compute_expectation(fractional_values) * np.array([1, 0, 0])
            return cdf

        cdf = self._average_over_points(compute_cdf, len(cuts))
        boundary_cdf, low_cdf, high_cdf = np.split(cdf, [len(boundaries), -len(highs)], axis=-1)
        probabilities = np.diff(boundary_cdf, prepend=0, append=1)[..., child.state_ranks]
        out_of_range = 1 - (high_cdf - low_cdf).sum(axis=-1)
        return normalise_rows(np.maximum(probabilities, 0)), out_of_range

    def compute_means(self) -> FloatArray:
        """Return the formula's expected value, with an axis for each parent."""

        def compute_mean(is_live: Any) -> Any:
            mean = self._compute_mean(self._syntax_tree, is_live)
            self._check_defined(np.isfinite(mean), is_live, self._syntax_tree)
            return mean

        return self._average_over_points(compute_mean, 1)[..., 0]

    def sample_values(self, tail_scale: float = 1.0) -> FloatArray:
        """Return values that the formula takes, from every row and every branch, however rare.

        The points' normal scores are multiplied by `tail_scale`, so above 1 they reach the tails.
        """
        samples: list[Any] = []

        def collect_samples(is_live: Any) -> Any:
            uniform_points = self._sample_points
            self._sample_points = ndtr(tail_scale * ndtri(uniform_points))
            for probability, value in self._enumerate_mixture(self._syntax_tree, is_live):
                self._check_defined(np.abs(value) < 1e99, probability > 0, self._syntax_tree)
                values, is_possible = np.broadcast_arrays(value, probability > 0)
                samples.append(values[is_possible])
            self._sample_points = uniform_points
            return 0.0

        self._average_over_points(collect_samples, 1)
        return np.concatenate(samples, dtype=np.float64)

    def _check_results_are_states(self) -> None:
        child = self._family.child
        state_offsets = self._state_literal_domains.keys() | self._copied_parent_offsets
        for node in iter_result_nodes(self._syntax_tree):
            if node.start not in state_offsets:
                raise self._create_error(
                    f"The states of {child.name!r} have no numbers, so the result must be a "
                    f"state's name, such as {quote_state_name(child.states[0])}.",
                    node,
                )

    def _list_branches(self, node: AstNode, is_live: Any) -> list[tuple[Any, AstNode, Any]]:
        """Return (probability, subtree, live mask) for each branch of a conditional."""
        true_probability = self._compute_probability(node.children[0], is_live)
        return [
            (true_probability, node.children[1], is_live & (true_probability > 0)),
            (1 - true_probability, node.children[2], is_live & (true_probability < 1)),
        ]

    def _compute_probability(self, node: AstNode, is_live: Any) -> Any:
        """Return P(`node` is true), where any non-zero value is true."""
        if not _is_random(node):
            return (self._evaluate_node(node, is_live) != 0) * 1.0
        if node.value == "not":
            return 1 - self._compute_probability(node.children[0], is_live)
        if node.value in ("and", "or"):
            p, q = (self._compute_probability(child, is_live) for child in node.children)
            return p * q if node.value == "and" else p + q * (1 - p)
        if node.value == "bernoulli":
            self._get_distribution(node, is_live)  # It validates the argument.
            return self._compute_mean(node.children[0], is_live)
        if node.value not in COMPARISON_OPERATORS:
            return self._compute_comparison("!=", node, AstNode("number", "0", -1, -1), is_live)
        left, right = node.children
        if _is_random(left):
            return self._compute_comparison(node.value, left, right, is_live)
        mirrored_operator = node.value.translate(str.maketrans("<>", "><"))
        return self._compute_comparison(mirrored_operator, right, left, is_live)

    def _compute_comparison(
        self, operator: str, left: AstNode, right: AstNode, is_live: Any
    ) -> Any:
        """Return P(`left` `operator` `right`), from the CDF of `left` at each value of `right`."""
        mixture = []
        for weight, value in self._enumerate_mixture(right, is_live):
            bounds = [np.array(_add_tolerance(value, direction), ndmin=3) for direction in (-1, 1)]
            cdf = self._compute_cdf(left, np.concatenate(bounds, axis=2), is_live & (weight > 0))
            less, at_most = np.split(cdf, 2, axis=-1)
            probability_by_sign = {-1: less, 0: at_most - less, 1: 1 - at_most}
            terms = [
                term
                for sign, term in probability_by_sign.items()
                if OPERATORS[operator](np.int64(sign), 0)
            ]
            mixture.append((weight, sum(terms)))
        return _compute_expectation(mixture)

    def _enumerate_mixture(self, node: AstNode, is_live: Any) -> WeightedValues:
        """Return the values of `node` for each outcome of its random Boolean subexpressions."""
        if not _is_random(node) or (
            node.value in DISTRIBUTIONS and node.value not in _BOOLEAN_CALLS
        ):
            return [(np.float64(1), self._evaluate_node(node, is_live))]
        if node.value in _BOOLEAN_CALLS:
            probability = self._compute_probability(node, is_live)
            return [(probability, np.float64(1)), (1 - probability, np.float64(0))]
        if node.value == "if":
            return [
                (weight * probability, value)
                for weight, branch, is_taken in self._list_branches(node, is_live)
                for probability, value in self._enumerate_mixture(branch, is_taken)
            ]
        operand_mixtures = [self._enumerate_mixture(child, is_live) for child in node.children]
        if math.prod(map(len, operand_mixtures)) > _MAX_MIXTURE_SIZE:
            return [(np.float64(1), self._evaluate_node(node, is_live))]
        apply = OPERATORS.get(node.value) or FUNCTIONS[node.value].apply
        mixture = []
        for combination in itertools.product(*operand_mixtures):
            probability = math.prod(weight for weight, _ in combination)
            value = apply(*(operand for _, operand in combination))
            self._check_defined(~np.isnan(value), is_live & (probability > 0), node)
            mixture.append((probability, value))
        return mixture

    def _compute_mean(self, node: AstNode, is_live: Any) -> Any:
        if not _is_random(node):
            return self._evaluate_node(node, is_live)
        if node.value == "if":
            return _compute_expectation(
                [
                    (probability, self._compute_mean(branch, is_taken))
                    for probability, branch, is_taken in self._list_branches(node, is_live)
                ]
            )
        if node.value in DISTRIBUTIONS and node.value not in _BOOLEAN_CALLS:
            distribution, arguments = self._get_distribution(node, is_live)
            return distribution.mean(*arguments)
        is_constant_division = node.value == "/" and not _is_random(node.children[1])
        if node.value in _LINEAR_CALLS or is_constant_division:
            apply = OPERATORS.get(node.value) or FUNCTIONS[node.value].apply
            return apply(*(self._compute_mean(child, is_live) for child in node.children))
        return _compute_expectation(self._enumerate_mixture(node, is_live))

    def _compute_cdf(self, node: AstNode, cuts: Any, is_live: Any) -> Any:
        """Return P(`node` < cut) for each of `cuts`, along the last axis."""
        if node.matches("call", "if"):
            return _compute_expectation(
                [
                    (probability, self._compute_cdf(branch, cuts, is_taken))
                    for probability, branch, is_taken in self._list_branches(node, is_live)
                ]
            )
        if node.kind == "call" and node.value in DISTRIBUTIONS and node.value not in _BOOLEAN_CALLS:
            distribution, arguments = self._get_distribution(node, is_live)
            return distribution.cdf(
                np.ceil(cuts) - 1 if hasattr(distribution, "pmf") else cuts, *arguments
            )
        if _is_random(node) and (affine_mixture := self._decompose_affine(node, is_live)):
            return _compute_expectation(
                [
                    (
                        probability,
                        self._compute_affine_cdf(affine_term, cuts, is_live & (probability > 0)),
                    )
                    for probability, affine_term in affine_mixture
                ]
            )
        return _compute_expectation(
            [
                (probability, value < cuts)
                for probability, value in self._enumerate_mixture(node, is_live)
            ]
        )

    def _decompose_affine(self, node: AstNode, is_live: Any) -> WeightedValues:
        """Write `node` as a mixture of (operand, slope, offset), meaning slope * operand + offset.

        The operand is the one with a non-Bernoulli distribution, if only one has. The result is
        empty if `node` is not affine in it.
        """
        if node.value == "negative":
            return [(np.float64(1), (node.children[0], -1, 0))]
        if node.value not in ("+", "-", "*", "/"):
            return []
        left, right = node.children
        is_left = _rank_randomness(left) > _rank_randomness(right)
        if node.value == "/" and not is_left:
            return []
        operand = left if is_left else right

        mixture = []
        for probability, value in self._enumerate_mixture(right if is_left else left, is_live):
            if node.value == "+":
                coefficients = (1, value)
            elif node.value == "-":
                coefficients = (1, -value) if is_left else (-1, value)
            else:
                coefficients = (value if node.value == "*" else 1 / value, 0)
            mixture.append((probability, (operand, *coefficients)))
        return mixture

    def _compute_affine_cdf(
        self, affine_term: tuple[AstNode, Any, Any], cuts: Any, is_live: Any
    ) -> Any:
        """Return P(slope * operand + offset < cut), for a slope of any sign."""
        operand, slope, offset = affine_term
        self._check_defined(np.isfinite(slope), is_live, operand)
        operand_cuts = (cuts - offset) / slope
        cdf = self._compute_cdf(
            operand, np.where(slope > 0, operand_cuts, np.nextafter(operand_cuts, np.inf)), is_live
        )
        return np.where(slope > 0, cdf, np.where(slope < 0, 1 - cdf, offset < cuts))
