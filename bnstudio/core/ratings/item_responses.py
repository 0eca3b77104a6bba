"""Extraction of binary test responses from a table with a row per person and a column per item."""

from typing import NamedTuple

import numpy as np

from bnstudio.core.data.column_parser import ParsedColumn
from bnstudio.core.data.encoding import ColumnSettingsMap, match_columns, read_case_weights
from bnstudio.core.data.table import Column, DataTable
from bnstudio.core.errors import DataError, LimitError
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_list

MAX_ITEMS = 1000

_INCORRECT_LABELS = ("0", "no", "n", "false", "f", "wrong", "incorrect", "fail")
_CORRECT_LABELS = ("1", "yes", "y", "true", "t", "right", "correct", "pass")
RESPONSE_BY_LABEL = dict.fromkeys(_INCORRECT_LABELS, 0.0) | dict.fromkeys(_CORRECT_LABELS, 1.0)

# A categorical column with fewer invalid cells than this is an item with errors, not other data.
_MAX_INVALID_FRACTION = 0.25
_MIN_DISTINCT_NAME_FRACTION = 0.9


class ItemResponses(NamedTuple):
    """The responses of people to test items.

    Attributes
    ----------
    responses
        1 for correct, 0 for incorrect and NaN for not asked, with shape (people, items).
    weights
        The case weight of each person.
    """

    item_names: list[str]
    person_names: list[str]
    responses: FloatArray
    weights: FloatArray
    warnings: tuple[str, ...]


def read_item_responses(table: DataTable, settings: ColumnSettingsMap) -> ItemResponses:
    """Return the responses to each item that has both correct and incorrect answers."""
    responses_by_item, name_column, skipped_columns = _classify_columns(table, settings)
    weights = read_case_weights(table, settings)

    # An item with only one kind of response would have an infinite difficulty.
    item_names = []
    constant_items = []
    for name, responses in responses_by_item.items():
        if weights[responses == 0].any() and weights[responses == 1].any():
            item_names.append(name)
        else:
            constant_items.append(name)

    if len(item_names) < 2:
        raise DataError(
            "There must be two or more columns of answers, such as 1 and 0, each with some of both."
        )
    if len(item_names) > MAX_ITEMS:
        raise LimitError(f"There are {len(item_names):,} items, and the limit is {MAX_ITEMS:,}.")

    warnings = list(table.warnings)
    if skipped_columns:
        names = format_list(map(repr, skipped_columns))
        warnings.append(f"Left out, as not right-or-wrong answers: {names}.")
    if constant_items:
        names = format_list(map(repr, constant_items))
        warnings.append(f"Left out, since the answers are all right or all wrong: {names}.")

    if name_column is None:
        person_names = [f"Row {row_number}" for row_number in table.row_numbers]
    else:
        person_names = name_column.to_strings()
    matrix = np.column_stack([responses_by_item[name] for name in item_names])
    return ItemResponses(item_names, person_names, matrix, weights, tuple(warnings))


def _classify_columns(
    table: DataTable, settings: ColumnSettingsMap
) -> tuple[dict[str, FloatArray], Column | None, list[str]]:
    """Return the responses by item, the column that names the people, and the other columns."""
    responses_by_item = {}
    name_column = None
    skipped_columns = []
    for index, (column, name, _) in enumerate(match_columns(table, Network(), settings)):
        if column.settings.role == "ignore":
            continue
        role, _ = column.role_and_reason
        if role == "weight":
            continue

        responses, invalid_rows = _parse_responses(column)
        invalid_count = len(invalid_rows)
        filled_count = len(table) - len(column.missing_indices)
        if invalid_count == 0 and filled_count > 0:
            responses_by_item[name] = responses
        elif name_column is None and _is_name_column(column, invalid_count, is_first=index == 0):
            name_column = column.column
        elif role == "labels" and 0 < invalid_count < _MAX_INVALID_FRACTION * filled_count:
            row = invalid_rows[0]
            raise DataError(
                f"An answer must be right or wrong, such as 1 or 0, but {name!r} has "
                f"{column.column.get_cell_text(row)!r} in row {table.row_numbers[row]:,}. Recode "
                "it, or leave the column out."
            )
        else:
            skipped_columns.append(name)
    return responses_by_item, name_column, skipped_columns


def _parse_responses(column: ParsedColumn) -> tuple[FloatArray, IntArray]:
    """Return 1, 0 or NaN for each cell, and the rows that are neither a response nor missing."""
    responses_by_code = []
    for label in column.column.labels:
        recoded_label = column.settings.recode.get(label, label)
        responses_by_code.append(RESPONSE_BY_LABEL.get(recoded_label.casefold(), np.nan))
    # Empty and numeric cells have the codes -1 and -2, which index the two appended entries.
    label_responses = np.array([*responses_by_code, np.nan, np.nan])[column.column.codes]

    is_binary_number = np.isin(column.numeric_values, (0, 1))
    responses = np.where(is_binary_number, column.numeric_values, label_responses)
    responses[column.missing_indices] = np.nan
    nan_rows = np.flatnonzero(np.isnan(responses))
    return responses, np.setdiff1d(nan_rows, column.missing_indices)


def _is_name_column(column: ParsedColumn, invalid_count: int, *, is_first: bool) -> bool:
    """Return whether a column that is not an item identifies the people.

    It does if it holds mostly distinct text, or if it is the first column and is either mostly not
    responses or ignored automatically, as an identifier is.
    """
    row_count = len(column.column.codes)
    names, _ = column.encode_identifiers()
    is_text = np.isnan(column.numeric_values).all()
    if is_text and len(names) > _MIN_DISTINCT_NAME_FRACTION * row_count:
        return True
    role, _ = column.role_and_reason
    return is_first and (invalid_count > row_count / 2 or role == "ignore")
