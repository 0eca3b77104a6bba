"""Translation of other tools' equations to bnstudio formulas."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
lazy from scipy.special import ndtr

from bnstudio.core.errors import DefinitionError, FormulaError, LimitError
from bnstudio.core.formats.importer.equation_dialects import EquationDialect
from bnstudio.core.formats.importer.parsed_network import (
    DefinitionBuilder,
    ParsedNetwork,
    ParsedNode,
)
from bnstudio.core.model.definitions.base import Definition, Domain, FamilyDomains
from bnstudio.core.model.definitions.cpt import tabulate
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.formula.linear import parse_linear_gaussian
from bnstudio.core.model.definitions.formula.parser import quote_node_name, quote_state_name
from bnstudio.core.model.definitions.formula.tabulation import FormulaTabulator
from bnstudio.core.model.scale import Scale
from bnstudio.core.utils.array_types import FloatArray

MAX_QUOTED_LENGTH = 300
"""The most characters of an equation that a message quotes."""

# A string, a number, an identifier (with the "(" of a call), a comparison, or anything else.
_TOKEN = re.compile(
    r'"[^"]*"|\d+\.?\d*(?:[eE][-+]?\d+)?|[^\W\d]\w*(?:\s*\()?|[=!<>]=|<>|\s+|.', re.DOTALL
)
_MAX_DEPTH = 50
_MAX_FORMULA_LENGTH = 10**5
_TABLE_TOLERANCE = 1e-6

# Discretisation of an equation for which the file gives no states.
_MAX_POINT_VALUES = 21
_INTERVAL_COUNT = 20
_MAX_Z_SCORE = 3.6
_TAIL_SCALE = 1.7


@dataclass
class Equation:
    """An equation in another tool's syntax. It is a `DefinitionBuilder` of a `Formula`.

    Every method raises `DefinitionError` if the equation cannot be translated or evaluated.

    Attributes
    ----------
    text
        The right-hand side of the equation.
    parent_names
        The node name for each identifier in `text` that may differ from it.
    constants
        The formula text to substitute for each named constant.
    """

    text: str
    dialect: EquationDialect
    parent_names: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, domains: FamilyDomains) -> Formula:
        """Return the equivalent formula, after checking that it can be evaluated."""
        formula = Formula(self.to_formula_text(domains))
        try:
            formula.check_evaluation(domains)
        except FormulaError as error:
            raise self._build_error(error.reason) from None
        return formula

    def to_linear_gaussian(self, domains: FamilyDomains) -> Definition:
        """Return the equivalent linear Gaussian definition."""
        return parse_linear_gaussian([self.to_formula_text(domains)], domains)

    def to_formula_text(self, domains: FamilyDomains) -> str:
        """Return the equation in bnstudio's formula syntax."""
        tokens = iter(_TOKEN.findall(self.text))
        [text] = self._translate_arguments(tokens, depth=0)
        if self.dialect.has_state_indices:
            for parent in domains.parents:
                if parent.states and not parent.scale:
                    text = _substitute_state_indices(text, parent)
        return text

    def infer_scale(self, domains: FamilyDomains) -> Scale:
        """Return a scale of the equation's values if they are few, and otherwise of intervals."""
        try:
            tabulator = FormulaTabulator(self.to_formula_text(domains), domains)
            distinct_values = np.unique(tabulator.sample_values(tail_scale=_TAIL_SCALE))
            samples = tabulator.sample_values()
        except FormulaError as error:
            raise self._build_error(error.reason) from None

        if len(distinct_values) <= _MAX_POINT_VALUES:
            # Values that differ only by rounding error are merged.
            rounded_values = [float(f"{value:.12g}") for value in distinct_values]
            return Scale.from_values(dict.fromkeys(rounded_values))

        edges = _compute_interval_edges(samples)
        is_integer_valued = (distinct_values == distinct_values.round()).all()
        if is_integer_valued:
            half_integers = np.unique([edges[0] - 0.5, *(np.floor(edges) + 0.5)])
            return Scale.of_edges(half_integers.tolist())
        return Scale.of_edges(_round_edges(edges))

    def _translate_arguments(self, tokens: Iterator[str], depth: int) -> list[str]:
        """Translate a call's arguments, consuming `tokens` up to its closing parenthesis.

        At depth 0 there is no call, and all the tokens form one expression.
        """
        if depth > _MAX_DEPTH:
            raise self._build_error("It is nested too deeply.")

        arguments = [""]
        for token in tokens:
            if depth and token == ")":
                break
            if depth and token == ",":
                arguments.append("")
            elif token.endswith("("):
                call_arguments = self._translate_arguments(tokens, depth + 1)
                arguments[-1] += self._translate_call(token[:-1].strip(), call_arguments)
            else:
                arguments[-1] += self._translate_token(token)
            if len(arguments[-1]) > _MAX_FORMULA_LENGTH:
                raise self._build_error("It is too long.")
        return [argument.strip() for argument in arguments]

    def _translate_token(self, token: str) -> str:
        if token in self.parent_names:
            return quote_node_name(self.parent_names[token])
        if token.isspace():
            return " "
        return self.constants.get(token, token)

    def _translate_call(self, name: str, arguments: list[str]) -> str:
        """Translate a function call or, if `name` is empty, an expression in parentheses."""
        template = self.dialect.function_templates.get(name.lower()) if name else "({0})"
        if callable(template):
            return template(arguments)
        if template is None or not _takes_argument_count(template, len(arguments)):
            raise self._build_error(
                f"bnstudio has nothing for {name or 'a list'} as it is used there."
            )
        return template.format(*arguments)

    def _build_error(self, reason: str) -> DefinitionError:
        one_line = " ".join(self.text.split())
        return DefinitionError(f"Its equation is {one_line[:MAX_QUOTED_LENGTH]}. {reason}")


def reconcile_equation_with_cpt(
    equation: Equation, table_builder: DefinitionBuilder, node: ParsedNode, parsed: ParsedNetwork
) -> DefinitionBuilder:
    """Return a builder for a `node` for which the file has both an equation and a table.

    The table is authoritative, so the builder returns the formula only if that reproduces it.
    Otherwise it returns the table, and adds the equation to the node's notes with a warning.
    """

    def build_definition(domains: FamilyDomains) -> Definition | FloatArray:
        table = table_builder(domains)
        with suppress(DefinitionError, LimitError):
            formula = equation(domains)
            formula_values = _compute_flat_table(formula, domains)
            table_values = _compute_flat_table(table, domains)
            if np.allclose(
                formula_values, table_values, rtol=_TABLE_TOLERANCE, atol=_TABLE_TOLERANCE
            ):
                return formula

        node.add_note(f"Its table was made from: {equation.text}")
        parsed.add_warning(
            "The table is kept, and the equation that made it is in the notes", node.name
        )
        return table

    return build_definition


def _compute_flat_table(source: Definition | FloatArray, domains: FamilyDomains) -> FloatArray:
    """Return the probabilities or utilities of `source` as a one-dimensional array."""
    if not isinstance(source, Definition):
        return source.ravel()
    if domains.child.states:
        return tabulate(source, domains).values.ravel()
    return source.compute_utilities(domains).ravel()


def _takes_argument_count(template: str, argument_count: int) -> bool:
    """Return whether the last replacement field of `template` is {argument_count - 1}."""
    return f"{{{argument_count - 1}}}" in template and f"{{{argument_count}}}" not in template


def _compute_interval_edges(samples: FloatArray) -> FloatArray:
    """Return edges whose intervals are narrow where `samples` are dense, and nowhere very wide.

    They are the quantiles at equally spaced z-scores, plus those edges of a uniform grid that are
    more than half a step from every quantile.
    """
    z_scores = np.linspace(-_MAX_Z_SCORE, _MAX_Z_SCORE, _INTERVAL_COUNT + 1)
    quantiles = np.quantile(samples, ndtr(z_scores))
    grid = np.linspace(quantiles[0], quantiles[-1], _INTERVAL_COUNT + 1)
    distances = np.abs(grid[:, None] - quantiles).min(axis=1)
    return np.union1d(quantiles, grid[distances > (grid[1] - grid[0]) / 2])


def _round_edges(edges: FloatArray) -> list[float]:
    """Round each edge at the second significant digit of its interval's width."""
    magnitudes = np.floor(np.log10(np.diff(edges))).astype(int)
    decimals = (1 - magnitudes).tolist()
    decimals += decimals[-1:]  # The last edge has the precision of the last interval.
    pairs = zip(edges.tolist(), decimals, strict=False)
    return sorted({round(edge, decimal_count) for edge, decimal_count in pairs})


def _substitute_state_indices(text: str, parent: Domain) -> str:
    """Replace each numeric use of `parent` in the formula `text` by the index of its state.

    A comparison with a state name is unchanged, and `parent == 1 then` becomes such a comparison.
    """
    name = quote_node_name(parent.name)
    states = [quote_state_name(state) for state in parent.states]
    chain = "".join(
        f"if {name} == {state} then {index} else " for index, state in enumerate(states[:-1])
    )
    index_expression = f"({chain}{len(states) - 1})"

    def replace_match(match: re.Match[str]) -> str:
        if match["index"] and int(match["index"]) < len(states):
            return f"{name} == {states[int(match['index'])]}"
        if match[0].startswith('"') or match[0].endswith('"'):
            return match[0]
        return index_expression + match[0][len(name) :]

    leading_string = r'"[^"]*"(?:\s*[=!<>]+\s*\w+)?'
    comparison = r'\s*[=!<>]+\s*"[^"]*"| == (?P<index>\d{1,6})(?= then)'
    pattern = rf"{leading_string}|(?<!\w){re.escape(name)}(?!\w)(?:{comparison})?"
    return re.sub(pattern, replace_match, text)
