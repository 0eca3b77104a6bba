"""Parsing of the numbers in other tools' files, and the definition builders that readers share."""

import math
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NoReturn

import numpy as np

from bnstudio.core.diagram.diagram import MAX_COORDINATE
from bnstudio.core.errors import DefinitionError, ParseError
from bnstudio.core.formats.importer.parsed_network import DefinitionBuilder, Point
from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count

MAX_STATE_COUNT = 10_000
"""The limit on a state count that a file gives as a number, without listing the states."""

DEFAULT_MAX_INTEGER = 10**6

_MAX_INTEGER_DIGITS = 18
_MAX_FILE_COORDINATE = MAX_COORDINATE / 10
_SEPARATORS_TO_SPACES = str.maketrans("(),", "   ")


class TableOrder(Enum):
    """The order of a flat table's values, for a child C with parents A and B."""

    CHILD_FASTEST = auto()
    """Row-major over (A, B, C), as in bnstudio."""

    CHILD_SLOWEST = auto()
    """Row-major over (C, A, B)."""

    PARENTS_REVERSED = auto()
    """Row-major over (B, A, C)."""


def parse_numbers(text: str, description: str) -> FloatArray:
    """Parse numbers separated by whitespace, commas or parentheses into a flat array.

    `description` names the list in the error message.
    """
    tokens = text.translate(_SEPARATORS_TO_SPACES).split()
    try:
        return np.array(list(map(float, tokens)))
    except ValueError:
        invalid_token = next(token for token in tokens if not _is_number(token))
        raise ParseError(f"{invalid_token[:40]!r} in {description} is not a number.") from None


def parse_parameters(text: str, domains: FamilyDomains, expected_count: int) -> FloatArray:
    """Parse exactly `expected_count` numbers that pass `check_parameters`."""
    values = parse_numbers(text, f"the table of {domains.child.name!r}")
    check_parameter_count(values, expected_count, text, domains)
    check_parameters(values, domains)
    return values


def check_parameter_count(
    values: FloatArray, expected_count: int, text: str, domains: FamilyDomains
) -> None:
    """Raise `ParseError` unless `expected_count` values were parsed from `text`."""
    if len(values) == expected_count:
        return
    expected = format_count(expected_count, "number")
    message = f"{domains.child.name!r} needs {expected} here, but has {len(values):,}."
    if re.search(r"\b0,\d", text):
        message += " Write decimals with a point, not a comma."
    raise ParseError(message)


def check_parameters(values: FloatArray, domains: FamilyDomains) -> None:
    """Raise `ParseError` unless `values` are finite and, for a discrete child, non-negative."""
    is_valid = bool(np.isfinite(values).all())
    requirement = "finite"
    if domains.child.states:
        is_valid = is_valid and bool(values.min(initial=0) >= 0)
        requirement = "finite and non-negative"
    if not is_valid:
        raise ParseError(f"The parameters of {domains.child.name!r} must be {requirement}.")


def create_table_builder(
    text: str, order: TableOrder = TableOrder.CHILD_FASTEST
) -> DefinitionBuilder:
    """Return a builder that parses `text` as CPT rows, or as utilities for a stateless child."""

    def build_table(domains: FamilyDomains) -> FloatArray | Definition:
        *parent_sizes, state_count = (size or 1 for size in domains.shape)
        values = parse_parameters(text, domains, math.prod(parent_sizes) * state_count)

        if order is TableOrder.CHILD_SLOWEST:
            values = values.reshape(state_count, -1).T
        elif order is TableOrder.PARENTS_REVERSED:
            child_axis = len(parent_sizes)
            values = values.reshape(*parent_sizes[::-1], state_count)
            values = values.transpose(*reversed(range(child_axis)), child_axis)

        if domains.child.states:
            return values.reshape(-1, state_count)
        return UtilityTable(values.reshape(parent_sizes))

    return build_table


def create_unsupported_builder(reason: str) -> DefinitionBuilder:
    """Return a builder that makes its node unsupported, with the sentence `reason`."""

    def raise_unsupported(domains: FamilyDomains) -> NoReturn:
        raise DefinitionError(reason)

    return raise_unsupported


def build_deterministic(domains: FamilyDomains, state_indices: Sequence[int]) -> Deterministic:
    """Build a definition from one state index for each parent configuration, in row-major order."""
    parent_shape = domains.shape[:-1]
    row_count = math.prod(parent_shape)
    if len(state_indices) != row_count:
        expected = format_count(row_count, "outcome")
        raise ParseError(
            f"{domains.child.name!r} needs {expected}, but has {len(state_indices):,}."
        )
    return Deterministic(np.reshape(state_indices, parent_shape))


def get_state_index(state: str, domains: FamilyDomains) -> int:
    """Return the index of the child's `state`, or raise `ParseError`."""
    if state not in domains.child.states:
        raise ParseError(f"{domains.child.name!r} has no state {state[:40]!r}.")
    return domains.child.states.index(state)


def parse_coordinates(text: str) -> list[float]:
    """Return the numbers in `text`, or an empty list if any is out of range.

    This never raises, because an invalid position is no reason to refuse a file.
    """
    tokens = text.translate(_SEPARATORS_TO_SPACES).split()
    coordinates = [float(token) for token in tokens if _is_number(token)]
    if all(abs(coordinate) < _MAX_FILE_COORDINATE for coordinate in coordinates):
        return coordinates
    return []


def parse_point(text: str) -> Point | None:
    """Return the point (x, y), or None unless `text` has exactly two valid coordinates."""
    coordinates = parse_coordinates(text)
    if len(coordinates) != 2:
        return None
    return coordinates[0], coordinates[1]


def parse_non_negative_int(text: str, description: str, maximum: int = DEFAULT_MAX_INTEGER) -> int:
    """Parse an integer from 0 to `maximum`. `description` is the subject of the error message."""
    is_integer = text.isascii() and text.isdecimal() and len(text) <= _MAX_INTEGER_DIGITS
    if not is_integer or int(text) > maximum:
        raise ParseError(
            f"{description} must be a non-negative integer up to {maximum:,}, not {text[:40]!r}."
        )
    return int(text)


def _is_number(token: str) -> bool:
    try:
        float(token)
    except ValueError:
        return False
    return True
