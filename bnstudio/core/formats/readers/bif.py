"""Reader of BIF, in bnlearn's dialect (bare words, labelled rows) and JavaBayes's (quoted names).

CPT order: a labelled row names its parents' states, so rows may come in any order, and `default`
fills the rest. In a `table` statement the child varies slowest and the last parent fastest.

Not supported: variables that are not discrete, and any `function` property but `max`, which is
read as a noisy-MAX. Properties other than label, notes and position are omitted with a warning.
"""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import DefinitionError, ParseError
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.parsed_network import ParsedFamily, ParsedNetwork, ParsedNode
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.formats.scanner import STRING_PATTERN, Scanner, split_names, unquote_string
from bnstudio.core.model.definitions.base import Domain, FamilyDomains
from bnstudio.core.model.definitions.cpt import ROW_SUM_TOLERANCE, normalise_rows
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.project.project import Project
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count

_TEXT_BEFORE_BRACE = re.compile(rf'(?:{STRING_PATTERN}|[^{{}};"]++)*+')
_PROPERTY = re.compile(rf'((?:(?<=\d)"|{STRING_PATTERN}|\{{[^{{}}]*+\}}|[^;\n"{{}}]++)*+);?')
_KEY_AND_VALUE = re.compile(r"(\w+)\s*=?\s*(.*)", re.DOTALL)
_STATE_COUNT = re.compile(r"\d{1,9}")
# A row's labels may contain parentheses, as the state (5_10] does, if they are on one line.
_ROW = re.compile(rf'\(((?:{STRING_PATTERN}|[^();"]++)*+|[^;"\n]*)\)([^;(){{}}]*+)(?:;|(?=\}}))')
_NUMBERS = re.compile(r"[^;(){}]*+")


class _Statement(NamedTuple):
    """The source text of a labelled row, or of a `table` or `default`, which has no labels."""

    labels: str
    numbers: str
    position: int


@dataclass
class _ProbabilityBlock:
    """A `probability` block, whose numbers are parsed once all variables are declared."""

    position: int
    parents: list[str] = field(default_factory=list)
    rows: list[_Statement] = field(default_factory=list)
    statements_by_keyword: dict[str, _Statement] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)


def parse_project(text: str) -> Project:
    """Parse the text of a BIF file."""
    return BifParser(text).parse_project()


def apply_node_properties(
    node: ParsedNode, properties: dict[str, str], parsed: ParsedNetwork
) -> None:
    """Move the known BIF or XMLBIF `properties` into `node`, and warn about the others."""
    node.title = identifiers.unescape_property(properties.pop("label", ""))
    node.notes = identifiers.unescape_property(properties.pop("notes", ""))
    node.centre = tables.parse_point(properties.pop("position", ""))
    name_mapping = properties.pop(identifiers.NAME_MAPPING_PROPERTY, "")
    node.name_mapping = identifiers.unescape_property(name_mapping)
    for key in properties:
        parsed.add_omission_warning(f"the property {key!r}", node.name)


class BifParser:
    """A single-use recursive-descent parser of BIF. The DSC reader subclasses it."""

    VARIABLE_KEYWORD = "variable"

    def __init__(self, text: str) -> None:
        # One name may have a precomposed accent in one statement and a combining one in another.
        self._scanner = Scanner(unicodedata.normalize("NFC", text))
        self._parsed = ParsedNetwork(self._scanner.get_line_number)
        self._blocks: dict[str, _ProbabilityBlock] = {}

    def parse_project(self) -> Project:
        """Parse the whole text. Its blocks may come in any order."""
        scanner = self._scanner
        while scanner.peek_token():
            if scanner.accept_token(self.VARIABLE_KEYWORD):
                self._read_variable()
            elif scanner.accept_token("probability"):
                self._read_probability_block()
            elif scanner.accept_token("network"):
                self._read_network()
            elif not scanner.accept_token(";"):
                expected = f"{self.VARIABLE_KEYWORD!r} or 'probability'"
                raise scanner.build_unexpected_token_error(expected)

        for name, block in self._blocks.items():
            node = self._parsed.get_node(name, block.position)
            builder = partial(self._build_definition, block)
            node.family = ParsedFamily(block.parents, builder, block.position)
            for key in sorted(block.properties.keys() - {"function"}):
                self._parsed.add_omission_warning(f"the property {key!r}", name)
        return build_project(self._parsed)

    def _read_network(self) -> None:
        scanner = self._scanner
        name = unquote_string(scanner.expect_pattern(_TEXT_BEFORE_BRACE, "a name")[0].strip())
        if name == "unknown":  # bnlearn's name for every network.
            name = ""

        properties: dict[str, str] = {}
        scanner.expect_token("{")
        while not scanner.accept_token("}"):
            self._read_property(properties, "'property' or '}'")

        self._parsed.name = identifiers.unescape_property(properties.pop("label", name))
        self._parsed.notes = identifiers.unescape_property(properties.pop("notes", ""))
        for key in sorted(properties.keys() - {"software"}):
            self._parsed.add_omission_warning(f"the network's property {key!r}")

    def _read_variable(self) -> None:
        scanner = self._scanner
        position = scanner.next_token_position
        name = scanner.read_name("the name of a variable")
        node = self._parsed.add_node(ParsedNode(name, position))

        properties: dict[str, str] = {}
        scanner.expect_token("{")
        while not scanner.accept_token("}"):
            if scanner.accept_token("type"):
                node.states = self._read_states(name)
            else:
                self._read_property(properties, "'type', 'property' or '}'")
        apply_node_properties(node, properties, self._parsed)

    def _read_states(self, name: str) -> list[str]:
        """Read `discrete [count] { states };`."""
        scanner = self._scanner
        position = scanner.next_token_position
        scanner.expect_token("discrete")
        scanner.expect_token("[")
        state_count = int(scanner.expect_pattern(_STATE_COUNT, "the number of states")[0])
        scanner.expect_token("]")
        scanner.expect_token("{")
        states_text = scanner.expect_pattern(_TEXT_BEFORE_BRACE, "the states")[0]
        scanner.expect_token("}")
        scanner.accept_token(";")

        states = _split_state_names(states_text, state_count)
        if len(states) != state_count:
            declared = format_count(state_count, "state")
            message = f"{name!r} is declared with {declared} but lists {len(states)}."
            raise scanner.build_error(message, position)
        return states

    def _read_property(self, properties: dict[str, str], expected: str) -> None:
        """Read `property key = value;` or `property "key = value";`. The `;` is optional."""
        if not self._scanner.accept_token("property"):
            raise self._scanner.build_unexpected_token_error(expected)
        text = self._scanner.expect_pattern(_PROPERTY, "a property")[1].strip()
        if match := _KEY_AND_VALUE.match(unquote_string(text)):
            key, value = match.groups()
            properties[key] = unquote_string(value)

    def _read_probability_block(self) -> None:
        scanner = self._scanner
        block = _ProbabilityBlock(scanner.next_token_position)
        scanner.expect_token("(")
        child = scanner.read_name("the name of a variable")
        if child in self._blocks:
            raise scanner.build_error(f"{child!r} has two probability blocks.", block.position)
        self._blocks[child] = block

        scanner.accept_token("|")
        while not scanner.accept_token(")"):
            block.parents.append(scanner.read_name("a parent or ')'"))

        scanner.expect_token("{")
        while True:
            if row := scanner.accept_pattern(_ROW):
                block.rows.append(_Statement(row[1], row[2], row.start()))
                continue
            if scanner.accept_token("}"):
                return

            token = scanner.peek_token().lower()
            if token in ("table", "default"):
                self._read_keyword_statement(token, block, child)
            elif token == "(":
                raise self._build_malformed_row_error()
            else:
                self._read_property(block.properties, "a row, 'table', 'default' or '}'")

    def _read_keyword_statement(self, keyword: str, block: _ProbabilityBlock, child: str) -> None:
        """Read `table numbers;` or `default numbers;`. A block's last `;` is optional."""
        scanner = self._scanner
        if keyword in block.statements_by_keyword:
            message = f"{child!r} has {keyword!r} twice."
            raise scanner.build_error(message, scanner.next_token_position)

        scanner.expect_token(keyword)
        numbers = scanner.expect_pattern(_NUMBERS, "numbers")
        block.statements_by_keyword[keyword] = _Statement("", numbers[0], numbers.start())
        if scanner.peek_token() != "}":
            scanner.expect_token(";")

    def _build_malformed_row_error(self) -> ParseError:
        scanner = self._scanner
        position = scanner.next_token_position
        if ";" not in scanner.text[position:]:
            return scanner.build_truncation_error("the rest of the row")
        message = "A row needs the form '(states) numbers;'. Check its parentheses and semicolon."
        return scanner.build_error(message, position)

    def _build_definition(
        self, block: _ProbabilityBlock, domains: FamilyDomains
    ) -> FloatArray | NoisyMax:
        """Return the CPT rows. Labelled rows override `table`, which overrides `default`."""
        *parent_sizes, state_count = domains.shape
        rows = np.full((math.prod(parent_sizes), state_count), np.nan)
        if default := block.statements_by_keyword.get("default"):
            rows[:] = self._parse_statements([default], domains, state_count)
        if table := block.statements_by_keyword.get("table"):
            values = self._parse_statements([table], domains, rows.size)
            rows[:] = values.reshape(state_count, -1).T
        if block.rows:
            values = self._parse_statements(block.rows, domains, state_count)
            rows[self._compute_row_indices(block.rows, domains)] = values

        function_name = block.properties.get("function", "").strip()
        if not function_name or not np.isnan(rows).any():
            return rows
        noisy_max = _build_noisy_max(function_name, rows.reshape(domains.shape))
        self._parsed.add_warning(
            "Read as a noisy-MAX whose given rows include the leak", domains.child.name
        )
        return noisy_max

    def _build_state_indices(self, parent: Domain) -> dict[str, int]:
        """Return the state index for each label by which a row may refer to a state of `parent`."""
        return {state: index for index, state in enumerate(parent.states)}

    def _compute_row_indices(self, rows: list[_Statement], domains: FamilyDomains) -> list[int]:
        """Return the row-major index of the parent configuration that each of `rows` names."""
        parents = domains.parents
        indices_by_parent = [self._build_state_indices(parent) for parent in parents]
        row_indices: dict[int, None] = {}  # An ordered set.
        for row in rows:
            labels = _split_state_names(row.labels, len(parents))
            if len(labels) != len(parents):
                actual = format_count(len(labels), "state")
                message = f"This row names {actual}, not {len(parents)}."
                raise self._scanner.build_error(message, row.position)

            row_index = 0
            for parent, indices, label in zip(parents, indices_by_parent, labels, strict=True):
                if label not in indices:
                    message = f"{parent.name!r} has no state {label!r}."
                    raise self._scanner.build_error(message, row.position)
                row_index = row_index * len(indices) + indices[label]

            if row_index in row_indices:
                raise self._scanner.build_error("This row is given twice.", row.position)
            row_indices[row_index] = None
        return list(row_indices)

    def _parse_statements(
        self, statements: list[_Statement], domains: FamilyDomains, value_count: int
    ) -> FloatArray:
        """Return the numbers of `statements`, with shape (len(statements), value_count)."""
        # Fast path: parse all the statements in one call.
        texts = [statement.numbers.replace(",", " ") for statement in statements]
        if all(len(text.split()) == value_count for text in texts):
            with suppress(ParseError):
                values = tables.parse_parameters(" ".join(texts), domains, value_count * len(texts))
                return values.reshape(-1, value_count)

        # Parse them separately, to report the line of the invalid one.
        rows = []
        for statement in statements:
            with self._parsed.locate_errors(statement.position):
                rows.append(tables.parse_parameters(statement.numbers, domains, value_count))
        return np.array(rows)


def _build_noisy_max(function_name: str, cpt: FloatArray) -> NoisyMax:
    """Build a noisy-MAX from a partial `cpt` of shape (*parents, states), with NaN where missing.

    It needs each row in which at most one parent is not in its first state. These are compound
    parameters: they include the leak.
    """
    parent_count = cpt.ndim - 1
    other_parents_off = (0,) * (parent_count - 1)
    compound_tables = [
        np.moveaxis(cpt, axis, -2)[other_parents_off] for axis in range(parent_count)
    ]
    has_missing_rows = any(np.isnan(table).any() for table in compound_tables)
    if function_name != "max" or not compound_tables or has_missing_rows:
        raise DefinitionError(f"Its rows are to be combined by the function {function_name!r}.")

    leak = normalise_rows(compound_tables[0][0])
    normalised_tables = [normalise_rows(table) for table in compound_tables]
    noisy_max = NoisyMax.from_compound_parameters(normalised_tables, leak, range(cpt.shape[-1]))

    for cause_table, expected in zip(noisy_max.cause_tables, compound_tables, strict=True):
        actual = noisy_max.compute_max_distribution(noisy_max.leak, cause_table)
        if np.abs(actual - expected).max() > ROW_SUM_TOLERANCE:
            raise DefinitionError(
                "It is a noisy-MAX in which a cause does less than the leak alone."
            )
    return noisy_max


def _split_state_names(text: str, expected_count: int) -> list[str]:
    """Split at commas and spaces, or at commas alone if only that gives `expected_count` names."""
    names = split_names(text)
    if len(names) > expected_count and '"' not in text and text.count(",") == expected_count - 1:
        return [name.strip() for name in text.split(",")]
    return names
