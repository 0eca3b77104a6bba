"""A parser for Weka's ARFF format, including sparse rows and instance weights."""

import re
from dataclasses import replace

import numpy as np
lazy import pandas as pd

from bnstudio.core.data.sources import TypedSource
from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import convert_data_frame, normalise_cell
from bnstudio.core.errors import ParseError

# The states of each nominal attribute, and () for an attribute of any other type.
type _Attributes = dict[str, tuple[str, ...]]

_DEFAULT_WEIGHT = "1"
_WEIGHT_COLUMN_NAME = "NumCases"  # `ParsedColumn` reads a column of this name as case weights.

_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*'"
_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*"'
# Quoted strings are matched too, so that a % inside one does not start a comment.
_STRING_OR_COMMENT = re.compile(rf"(?P<string>{_SINGLE_QUOTED}|{_DOUBLE_QUOTED})|(?<!\S)%.*")
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{_SINGLE_QUOTED}|"[^"]*"|[^\s{{]+)\s*(?P<type>.*)""", re.IGNORECASE
)
_NOMINAL_TYPE = re.compile(r"\{(?P<states>.*)\}")
_INSTANCE = re.compile(r"(?P<values>.*?)(?:,\s*\{\s*(?P<weight>[^\s{}]+)\s*\})?")
_VALUE = re.compile(rf"\s*(?P<value>{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|[^,]*?)\s*(?:,|$)")
_SPARSE_ENTRY = re.compile(rf"""(\d+)\s+({_SINGLE_QUOTED}|"[^"]*"|[^,}}]*)""")
_ESCAPED_CHARACTER = re.compile(r"\\(.)")


def parse_arff(text: str) -> DataTable:
    """Parse an ARFF file. Row numbers are line numbers, and weights become a NumCases column."""
    attributes: _Attributes = {}
    rows = []
    line_numbers = []
    in_data_section = False
    for line_number, raw_line in enumerate(text.splitlines(), 1):
        line = _STRING_OR_COMMENT.sub(r"\g<string>", raw_line).strip()
        if not line:
            continue
        if in_data_section and (instance := _INSTANCE.fullmatch(line)):
            values = _parse_row(instance["values"], attributes, line_number)
            rows.append([*values, instance["weight"] or _DEFAULT_WEIGHT])
            line_numbers.append(line_number)
        elif attribute := _ATTRIBUTE.fullmatch(line):
            attributes[_unquote_value(attribute["name"])] = _parse_states(attribute["type"])
        elif line.lower().startswith("@data"):
            in_data_section = True
    return _build_table(attributes, rows, line_numbers)


def _build_table(
    attributes: _Attributes, rows: list[list[str]], line_numbers: list[int]
) -> DataTable:
    """Build the table from `rows`, each of which has the attributes' values and then a weight."""
    frame = pd.DataFrame(rows, columns=range(len(attributes) + 1), dtype=object)
    if any(row[-1] != _DEFAULT_WEIGHT for row in rows):
        attributes = attributes | {_WEIGHT_COLUMN_NAME: ()}
    table = convert_data_frame(list(attributes), frame.iloc[:, : len(attributes)])

    columns = {
        column.name: replace(column, declared_states=tuple(map(normalise_cell, states)))
        for column, states in zip(table.columns.values(), attributes.values(), strict=True)
    }
    row_numbers = np.array(line_numbers, np.int64)
    source = TypedSource(frame, first_row_number=1, row_numbers=row_numbers)
    return replace(table, columns=columns, row_numbers=row_numbers, decimal_mark=".", source=source)


def _parse_states(attribute_type: str) -> tuple[str, ...]:
    """Return the states of a nominal type such as `{yes, no}`, or () for any other type."""
    nominal_type = _NOMINAL_TYPE.match(attribute_type)
    return tuple(_split_values(nominal_type["states"])) if nominal_type else ()


def _parse_row(text: str, attributes: _Attributes, line_number: int) -> list[str]:
    if text.startswith("{"):
        return _parse_sparse_row(text, attributes, line_number)
    values = _split_values(text)
    if len(values) != len(attributes):
        raise ParseError(f"This row has {len(values)} values, not {len(attributes)}.", line_number)
    return values


def _parse_sparse_row(text: str, attributes: _Attributes, line_number: int) -> list[str]:
    """Parse a row such as `{0 x, 3 1.5}`. An omitted value is 0, or the first state."""
    values = [states[0] if states else "0" for states in attributes.values()]
    for index_text, value in _SPARSE_ENTRY.findall(text):
        index = int(index_text)
        if index >= len(values):
            raise ParseError(f"There is no attribute number {index_text}.", line_number)
        values[index] = _unquote_value(value.strip())
    return values


def _split_values(text: str) -> list[str]:
    """Split `text` at the commas outside quotes, and unquote each value."""
    return [_unquote_value(match["value"]) for match in _VALUE.finditer(text) if match[0]]


def _unquote_value(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return _ESCAPED_CHARACTER.sub(r"\1", text[1:-1]) if is_quoted else text
