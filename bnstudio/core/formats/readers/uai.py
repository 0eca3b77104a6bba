"""Reader of the UAI competition format. Variables and states are named by their indices.

CPT order: the last variable of a function's scope varies fastest and the first slowest. In a BAYES
file the last variable is the child. A MARKOV file is converted to an equivalent Bayesian network.

Not supported: separate evidence files, and the different table order of aGrUM's UAI files, which
cannot be detected.
"""

import itertools
import math
import re
from functools import partial
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import ParseError
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.parsed_network import ParsedFamily, ParsedNetwork, ParsedNode
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.model.definitions.base import Domain, FamilyDomains
from bnstudio.core.model.evidence import Observed
from bnstudio.core.project.project import Project
from bnstudio.core.transforms.markov_to_bayesian import Factor, convert_factors_to_cpts
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray


class _Function(NamedTuple):
    """A function's variables, and the source position and text of its table."""

    scope: list[str]
    position: int
    table_text: str


def parse_project(text: str) -> Project:
    """Parse the text of a UAI file."""
    tokens = _TokenStream(re.sub(r"#[^\n]*", "", text))
    parsed = ParsedNetwork(tokens.get_line_number)
    [network_type] = tokens.read_tokens(1)
    _read_variables(tokens, parsed)
    functions = _read_functions(tokens, len(parsed.nodes))
    tokens.expect_end()

    if network_type.upper() == "MARKOV":
        factors = [_parse_factor(function, parsed) for function in functions]
        _define_markov_families(factors, parsed)
    else:
        _define_bayesian_families(functions, parsed)
    return build_project(parsed)


def _read_variables(tokens: _TokenStream, parsed: ParsedNetwork) -> None:
    variable_count = tokens.read_integer("The number of variables", limits.MAX_NODES)
    for variable_index in range(variable_count):
        position = tokens.position
        state_count = tokens.read_integer("A number of states", tables.MAX_STATE_COUNT)
        states = [str(index) for index in range(state_count)]
        parsed.add_node(ParsedNode(str(variable_index), position, states=states))


def _read_functions(tokens: _TokenStream, variable_count: int) -> list[_Function]:
    """Read all the scopes, and then the tables in the same order."""
    scopes = []
    for _ in range(tokens.read_integer("The number of functions")):
        scope_size = tokens.read_integer("The size of a scope", limits.MAX_PARENTS + 1)
        indices = [tokens.read_integer("A variable", variable_count - 1) for _ in range(scope_size)]
        scopes.append([str(index) for index in indices])

    functions = []
    for scope in scopes:
        position = tokens.position
        cell_count = tokens.read_integer("The length of a table", limits.MAX_CPT_CELLS)
        functions.append(_Function(scope, position, " ".join(tokens.read_tokens(cell_count))))
    return functions


def _define_bayesian_families(functions: list[_Function], parsed: ParsedNetwork) -> None:
    for scope, position, table_text in functions:
        if not scope or parsed.nodes[scope[-1]].family.source_position:
            raise ParseError(
                "Each table of a BAYES file must be for a variable of its own.",
                parsed.get_line_number(position),
            )
        *parents, child = scope
        builder = tables.create_table_builder(table_text)
        parsed.nodes[child].family = ParsedFamily(parents, builder, position)


def _parse_factor(function: _Function, parsed: ParsedNetwork) -> Factor:
    scope = function.scope
    with parsed.locate_errors(function.position):
        if len(set(scope)) < len(scope):
            raise ParseError("A function names one variable twice.")
        shape = [len(parsed.nodes[name].states) for name in scope]
        # This child names the function in errors. It has a state so that negative values fail.
        placeholder = Domain(f"the function of {', '.join(scope)}", ("",), None)
        domains = FamilyDomains((), placeholder)
        values = tables.parse_parameters(function.table_text, domains, math.prod(shape))
        return Factor(tuple(scope), values.reshape(shape))


def _define_markov_families(factors: list[Factor], parsed: ParsedNetwork) -> None:
    """Give the nodes CPTs that represent the normalised product of `factors`."""
    state_counts = {name: len(node.states) for name, node in parsed.nodes.items()}
    cpts = convert_factors_to_cpts(state_counts, factors)
    if cpts is None:  # The exact conversion would be too large.
        cpts = [Factor((name,), np.full(count, 1 / count)) for name, count in state_counts.items()]
        cpts += _add_factor_nodes(factors, parsed)
    else:
        parsed.add_warning(
            "This Markov network was turned into a Bayesian one with the same joint "
            "distribution, so its arcs have no causal meaning"
        )

    for (*parents, child), values in cpts:
        parsed.nodes[child].family = ParsedFamily(parents, partial(_reshape_to_rows, values))


def _add_factor_nodes(factors: list[Factor], parsed: ParsedNetwork) -> list[Factor]:
    """Add an observed binary child for each factor, and return the CPTs of these nodes.

    P(holds | scope) is proportional to the factor, so with uniform priors on the variables, the
    posterior is the Markov network's distribution.
    """
    cpts = []
    for index, (scope, values) in enumerate(factors):
        name = f"Function {index}"
        parsed.add_node(ParsedNode(name, 0, states=["holds", "fails"]))
        parsed.evidence[name] = Observed("holds")
        likelihoods = values / (values.max() or 1)
        cpts.append(Factor((*scope, name), np.stack([likelihoods, 1 - likelihoods], axis=-1)))

    parsed.scenarios["Markov network"] = parsed.evidence
    parsed.add_warning(
        "This Markov network has a node for each function. It is equivalent only while they "
        "all hold, as in the scenario 'Markov network'"
    )
    return cpts


def _reshape_to_rows(values: FloatArray, domains: FamilyDomains) -> FloatArray:
    return values.reshape(-1, domains.shape[-1])


class _TokenStream:
    """A cursor over whitespace-separated tokens. A source position is the index of a token."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = text.split()
        self.position = 0

    def read_tokens(self, count: int) -> list[str]:
        start = self.position
        if start + count > len(self._tokens):
            raise ParseError(
                "Expected more numbers, but the file ends. It may be truncated.",
                self.get_line_number(len(self._tokens) - 1),
            )
        self.position += count
        return self._tokens[start : self.position]

    def read_integer(self, description: str, maximum: int = tables.DEFAULT_MAX_INTEGER) -> int:
        [token] = self.read_tokens(1)
        try:
            return tables.parse_non_negative_int(token, description, maximum)
        except ParseError as error:
            raise ParseError(str(error), self.get_line_number(self.position - 1)) from None

    def expect_end(self) -> None:
        if self.position < len(self._tokens):
            line_number = self.get_line_number(self.position)
            raise ParseError("There are more numbers than the tables need.", line_number)

    def get_line_number(self, position: int) -> int:
        token_counts = (len(line.split()) for line in self._text.split("\n"))
        for line_number, end_position in enumerate(itertools.accumulate(token_counts), start=1):
            if end_position > position:
                return line_number
        return 1
