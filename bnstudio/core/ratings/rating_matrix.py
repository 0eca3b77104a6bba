"""A sparse matrix of users' ratings of items, and its construction from a table.

A table in the long layout has a user, an item and a rating in each row. One in the grid layout has
a row for each user and a column for each item.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.column_parser import ParsedColumn
from bnstudio.core.data.encoding import ColumnSettingsMap, check_magnitudes, match_columns
from bnstudio.core.data.table import DataTable, normalise_name
from bnstudio.core.errors import DataError
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray, compute_offsets
from bnstudio.core.utils.formatting import format_count, format_list

# Patterns of normalised column names.
_USER_NAME = re.compile(
    r"(user|customer|person|reviewer|rater|member|critic|judge)s? ?(id|name)?|u ?id"
)
_ITEM_NAME = re.compile(r"(item|movie|film|product|book|title|song|wine|game)s? ?(id|name)?|i ?id")
_RATING_NAME = re.compile(r"ratings?|score|stars|vote|points")
_TIME_NAME = re.compile(r"time ?stamp|date|time|datetime|when|(rated|created) (at|on)")

_ROW_NAMES_COLUMN = "rownames"  # The row labels of a data frame that was exported from R.
_YEAR_FIRST_DATE = re.compile(r"\d{4}\D\d\d\D\d\d")

# Thresholds of layout detection.
_MAX_MISSING_ID_FRACTION = 0.2
_MIN_DISTINCT_PAIR_FRACTION = 0.7
_MAX_DISTINCT_RATINGS = 10  # A column of more integers than this, all distinct, holds IDs.


class CSRMatrix(NamedTuple):
    """A compressed sparse row matrix. Row r has the entries from `row_offsets[r]` to the next."""

    row_offsets: IntArray
    column_indices: IntArray
    values: FloatArray

    @classmethod
    def from_coordinates(
        cls, rows: IntArray, columns: IntArray, values: FloatArray, row_count: int
    ) -> CSRMatrix:
        """Build a matrix from its entries, keeping their order within each row."""
        order = rows.argsort(kind="stable")
        row_offsets = compute_offsets(np.bincount(rows, minlength=row_count))
        return cls(row_offsets, columns[order], values[order])

    @property
    def row_count(self) -> int:
        """The number of rows, including empty ones."""
        return len(self.row_offsets) - 1

    def get_row(self, row: int) -> tuple[IntArray, FloatArray]:
        """Return the column indices and the values of one row."""
        entries = slice(self.row_offsets[row], self.row_offsets[row + 1])
        return self.column_indices[entries], self.values[entries]

    def to_tuple(self) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the three arrays as the plain tuple that the kernels are compiled for."""
        return self.row_offsets, self.column_indices, self.values


@dataclass(frozen=True, eq=False)
class RatingMatrix:
    """Ratings in coordinate form: user `user_indices[n]` gave item `item_indices[n]` `values[n]`.

    The dictionaries of names are in index order. A user or an item may have no ratings.
    """

    user_index_by_name: dict[str, int]
    item_index_by_name: dict[str, int]
    user_indices: IntArray
    item_indices: IntArray
    values: FloatArray
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def user_count(self) -> int:
        """The number of named users."""
        return len(self.user_index_by_name)

    @property
    def item_count(self) -> int:
        """The number of named items."""
        return len(self.item_index_by_name)

    @cached_property
    def rating_counts(self) -> tuple[IntArray, IntArray]:
        """The number of ratings by each user, and the number of each item."""
        user_counts = np.bincount(self.user_indices, minlength=self.user_count)
        item_counts = np.bincount(self.item_indices, minlength=self.item_count)
        return user_counts, item_counts

    def select_ratings(self, indices: IntArray) -> RatingMatrix:
        """Return the ratings at `indices`, with the same numbering of users and items."""
        return replace(
            self,
            user_indices=self.user_indices[indices],
            item_indices=self.item_indices[indices],
            values=self.values[indices],
        )

    def split_randomly(
        self, test_count: int, rng: np.random.Generator
    ) -> tuple[RatingMatrix, RatingMatrix]:
        """Return a training set in the original order, and `test_count` held-out ratings."""
        order = rng.permutation(len(self))
        training_indices = np.sort(order[test_count:])
        return self.select_ratings(training_indices), self.select_ratings(order[:test_count])

    def to_csr_by_user(self, values: FloatArray) -> CSRMatrix:
        """Return the (users, items) matrix of `values`, which has an entry for each rating."""
        return CSRMatrix.from_coordinates(
            self.user_indices, self.item_indices, values, self.user_count
        )

    def to_csr_by_item(self, values: FloatArray) -> CSRMatrix:
        """Return the (items, users) matrix of `values`, which has an entry for each rating."""
        return CSRMatrix.from_coordinates(
            self.item_indices, self.user_indices, values, self.item_count
        )


class _LongColumns(NamedTuple):
    """The role of each column if a table is read in the long layout.

    Attributes
    ----------
    named_count
        How many of the three roles were recognised by name. The others were assigned by position.
    """

    user: ParsedColumn
    item: ParsedColumn
    rating: ParsedColumn
    unassigned: list[ParsedColumn]
    named_count: int
    is_rating_named: bool

    @property
    def is_fully_named(self) -> bool:
        """Whether the user, the item and the rating were all recognised by name."""
        return self.named_count == 3


def build_rating_matrix(
    table: DataTable, settings: ColumnSettingsMap, layout: str = ""
) -> RatingMatrix:
    """Extract the ratings of a table. `layout` is "long", "grid", or "" to detect it.

    If a user rated an item more than once, only the latest rating is kept.
    """
    if layout not in ("", "long", "grid"):
        raise DataError(f"The layout must be 'long' or 'grid', not {layout!r}.")

    columns = [
        match.parsed_column
        for match in match_columns(table, Network(), settings)
        if match.parsed_column.settings.role != "ignore"
    ]
    time_column = _find_column(columns, _TIME_NAME)
    columns = [column for column in columns if column is not time_column]
    min_column_count = 3 if layout == "long" else 2
    if len(columns) < min_column_count:
        raise DataError(
            "Ratings need columns for the user, the item and the rating, or a column for each item."
        )

    if layout != "grid" and len(columns) >= 3:
        long_columns = _assign_long_columns(columns)
        if layout == "long" or _is_long_layout(long_columns):
            return _remove_duplicates(_read_long_layout(table, long_columns, time_column))
    return _remove_duplicates(_read_grid_layout(table, columns))


def _find_column(columns: Sequence[ParsedColumn], pattern: re.Pattern[str]) -> ParsedColumn | None:
    """Return the first column whose normalised name matches `pattern`."""
    for column in columns:
        if pattern.fullmatch(normalise_name(column.column.name)):
            return column
    return None


def _has_numbers(column: ParsedColumn) -> bool:
    return not np.isnan(column.numeric_values).all()


def _assign_long_columns(columns: Sequence[ParsedColumn]) -> _LongColumns:
    """Assign the roles among three or more columns: by name, and otherwise in order."""
    named_user = _find_column(columns, _USER_NAME)
    named_item = _find_column(columns, _ITEM_NAME)
    named_rating = _find_column(columns, _RATING_NAME)
    named_columns = [column for column in (named_user, named_item, named_rating) if column]

    unassigned = [column for column in columns if column not in named_columns]
    if columns[0].column.name == _ROW_NAMES_COLUMN and len(columns) > 3:
        del unassigned[0]

    user = named_user or unassigned.pop(0)
    item = named_item or unassigned.pop(0)
    rating = named_rating or unassigned.pop(0)
    return _LongColumns(
        user, item, rating, unassigned, len(named_columns), is_rating_named=named_rating is not None
    )


def _is_long_layout(columns: _LongColumns) -> bool:
    """Return whether the columns are named as in the long layout, or their values suggest it.

    The values suggest it if users recur, mostly with different items, and the supposed user and
    item columns do not themselves look like ratings.
    """
    if columns.is_fully_named:
        return True
    if len(columns.unassigned) > 1 and not columns.is_rating_named:
        return False

    if columns.named_count == 0:
        max_rating = np.nanmax(columns.rating.numeric_values, initial=-np.inf)
        if _is_at_most(columns.user, max_rating) and _is_at_most(columns.item, max_rating):
            return False

    _, users = columns.user.encode_identifiers()
    _, items = columns.item.encode_identifiers()
    if ((users < 0) | (items < 0)).mean() > _MAX_MISSING_ID_FRACTION:
        return False

    item_code_count = items.max() + 2  # Including -1, the code of a missing item.
    pair_count = len(np.unique(users * item_code_count + items))
    do_users_recur = len(np.unique(users)) < pair_count
    return do_users_recur and pair_count > _MIN_DISTINCT_PAIR_FRACTION * len(users)


def _is_at_most(column: ParsedColumn, maximum: float) -> bool:
    """Return whether every cell that is not missing is a number no greater than `maximum`."""
    values = np.delete(column.numeric_values, column.missing_indices)
    return bool((values <= maximum).all())


def _read_long_layout(
    table: DataTable, columns: _LongColumns, time_column: ParsedColumn | None
) -> RatingMatrix:
    """Return the ratings of the complete rows, in time order if there is a time column."""
    _check_rating_column_is_unambiguous(columns)
    user_index_by_name, users = columns.user.encode_identifiers()
    item_index_by_name, items = columns.item.encode_identifiers()
    values = _parse_ratings(table, columns.rating)

    rows = np.flatnonzero((users >= 0) & (items >= 0) & ~np.isnan(values))
    if time_column is not None:
        times = _compute_time_keys(time_column)
        rows = rows[times[rows].argsort(kind="stable")]

    warnings = []
    if not columns.is_fully_named:
        warnings.append(
            f"The users are in {columns.user.column.name!r}, the items in "
            f"{columns.item.column.name!r} and the ratings in {columns.rating.column.name!r}."
        )
    warnings += table.warnings
    incomplete_count = len(table) - len(rows)
    if incomplete_count:
        warnings.append(f"Left out {format_count(incomplete_count, 'row')} with a missing value.")

    ratings = RatingMatrix(
        user_index_by_name, item_index_by_name, users, items, values, tuple(warnings)
    )
    return ratings.select_ratings(rows)


def _check_rating_column_is_unambiguous(columns: _LongColumns) -> None:
    if columns.is_rating_named:
        return
    alternatives = [column for column in columns.unassigned if _has_numbers(column)]
    if alternatives:
        names = format_list(repr(column.column.name) for column in (columns.rating, *alternatives))
        raise DataError(
            f"The rating could be any of {names}. Leave the others out, or choose the grid layout."
        )


def _compute_time_keys(time_column: ParsedColumn) -> FloatArray:
    """Return a sort key for each row, from numbers or from dates that start with the year.

    Dates in any other format get equal keys, so that a stable sort keeps the order of the rows.
    """
    if _has_numbers(time_column):
        return time_column.numeric_values

    dates, codes = time_column.encode_identifiers()
    if not all(_YEAR_FIRST_DATE.match(date) for date in dates):
        return np.zeros(len(codes))
    ranks = np.argsort(list(dates)).argsort()
    return np.append(ranks, -1.0)[codes]  # A missing date has code -1, and sorts first.


def _read_grid_layout(table: DataTable, columns: Sequence[ParsedColumn]) -> RatingMatrix:
    warnings = list(table.warnings)
    if _is_user_column(columns[0]):
        user_column, *item_columns = columns
        user_index_by_name, users = user_column.encode_identifiers()
        if users.min() < 0:
            row_number = table.row_numbers[users.argmin()]
            raise DataError(f"Row {row_number:,} has no user in {user_column.column.name!r}.")
    else:
        item_columns = list(columns)
        user_index_by_name = {str(row + 1): row for row in range(len(table))}
        users = np.arange(len(table))
        warnings.append("No column names the users, so they are numbered from 1.")

    item_index_by_name = {}
    user_parts = []
    item_parts = []
    value_parts = []
    for item, column in enumerate(item_columns):
        item_index_by_name[column.column.name] = item
        values = _parse_ratings(table, column)
        rows = np.flatnonzero(~np.isnan(values))
        user_parts.append(users[rows])
        item_parts.append(np.full(len(rows), item))
        value_parts.append(values[rows])
        column.clear_cache()  # Otherwise the whole grid would be held as dense floats.

    return RatingMatrix(
        user_index_by_name,
        item_index_by_name,
        np.concatenate(user_parts),
        np.concatenate(item_parts),
        np.concatenate(value_parts),
        tuple(warnings),
    )


def _is_user_column(column: ParsedColumn) -> bool:
    """Return whether the first column of a grid identifies the users, rather than being an item."""
    name = column.column.name
    role, _ = column.role_and_reason
    if role == "ignore" or name == _ROW_NAMES_COLUMN or _USER_NAME.fullmatch(normalise_name(name)):
        return True
    if not _has_numbers(column):
        return True

    values = column.numeric_values
    are_integers = bool((values % 1 == 0).all())  # False if any value is NaN.
    are_distinct = len(np.unique(values)) == len(values)
    return are_integers and are_distinct and len(values) > _MAX_DISTINCT_RATINGS


def _parse_ratings(table: DataTable, column: ParsedColumn) -> FloatArray:
    """Return a column's numbers, with NaN for a missing value. Any other text is an error."""
    nan_rows = np.flatnonzero(np.isnan(column.numeric_values))
    text_rows = np.setdiff1d(nan_rows, column.missing_indices)
    if len(text_rows):
        row = text_rows[0]
        raise DataError(
            f"A rating must be a number, but {column.column.name!r} has "
            f"{column.column.get_cell_text(row)!r} in row {table.row_numbers[row]:,}. Leave that "
            "column out, or list the text as a missing value."
        )
    check_magnitudes(column, table)
    return column.numeric_values


def _remove_duplicates(ratings: RatingMatrix) -> RatingMatrix:
    """Keep the last rating of each (user, item) pair, and sort by user and then by item."""
    if not len(ratings):
        raise DataError("There are no ratings.")

    pair_codes = ratings.user_indices * ratings.item_count + ratings.item_indices
    _, indices_from_end = np.unique(pair_codes[::-1], return_index=True)
    distinct_ratings = ratings.select_ratings(len(ratings) - 1 - indices_from_end)

    duplicate_count = len(ratings) - len(distinct_ratings)
    if not duplicate_count:
        return distinct_ratings
    warning = (
        f"Left out {format_count(duplicate_count, 'rating')} that the same user gave again later."
    )
    return replace(distinct_ratings, warnings=(*ratings.warnings, warning))
