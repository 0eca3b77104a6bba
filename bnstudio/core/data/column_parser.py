"""Interpreting a column: its missing values, its role, and the state of each cell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.data import discretisation
from bnstudio.core.data.number_formats import parse_formatted_numbers
from bnstudio.core.data.settings import (
    DEFAULT_COLUMN_SETTINGS,
    DEFAULT_NA_VALUES,
    ColumnRole,
    ColumnSettings,
)
from bnstudio.core.data.table import NUMBER_CODE, Column, format_cell_number
from bnstudio.core.model.scale import Scale
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count, format_list, get_natural_sort_key

MISSING_CODE = -1
"""The state index of a missing value."""

UNKNOWN_CODE = -2
"""The state index of a value that matches no state."""

# Thresholds of the heuristics in `ParsedColumn.role_and_reason`.
_MAX_CATEGORICAL_NUMBERS = 10
_MAX_CATEGORICAL_LABELS = 100
_MAX_UNIQUE_LABEL_FRACTION = 0.6
_MIN_ROWS_FOR_UNIQUENESS_TEST = 20
_TOLERATED_NON_NUMERIC_LABELS = 5
_MAX_ROW_ID_RANGE_RATIO = 1.2

# Netica's reserved column names, case-folded.
_NETICA_WEIGHT_NAME = "numcases"
_NETICA_ID_NAME = "idnum"

_MAX_CASE_SENSITIVE_LENGTH = 2
_CASE_INSENSITIVE_SHORT_LABELS = frozenset(["no", "y", "n", "m", "f", "t", "ok", "si", "ja"])
_MAX_REPORTED_CELLS = 3

_IDENTIFIER_NAME = re.compile(r"(?i:id|idnum|rownames|unnamed: 0|index|.*[ _.]id)|.*[a-z](Id|ID)")
_LEADING_ZERO = re.compile(r"0\d")
_DECIMAL_NUMBER = re.compile(r"[-+]?\d*[.,]\d+")
_ZERO_FRACTION = re.compile(r"(?<=\d)[.,]0{1,2}$")


class RoleAndReason(NamedTuple):
    """The role of a column and, if that is "ignore", the reason to show to the user."""

    role: ColumnRole
    reason: str = ""


IDENTIFIER_ROLE = RoleAndReason("ignore", "an identifier")


class _StateInterval(NamedTuple):
    """A closed interval of values that match the state with index `code`."""

    lower: float
    upper: float
    code: int


class ParsedColumn:
    """A column interpreted under its settings. Results are computed on demand and cached.

    Parameters
    ----------
    column
        The cells.
    settings
        The user's settings for the column.
    decimal_mark
        The table's default decimal mark.
    states, scale
        Those of the column's node, if it has one. A state such as "NA" is then not a default
        missing-value code.
    """

    def __init__(
        self,
        column: Column,
        settings: ColumnSettings,
        decimal_mark: str = "",
        states: Sequence[str] = (),
        scale: Scale | None = None,
    ) -> None:
        self.column = column
        self.settings = settings
        self._decimal_mark = decimal_mark
        self._node_states = states
        self._scale = scale

        if settings.missing is None:
            self._na_values = set(DEFAULT_NA_VALUES).difference(states, column.declared_states)
        else:
            self._na_values = set(settings.missing)

        # For each of `column.labels`, its recoded text, or "" if it is a missing value.
        self._labels = [self._recode_label(label) for label in column.labels]
        # The indices of the labels that occur in a row and are not missing values.
        self._observed_indices = [
            index
            for index, label in enumerate(self._labels)
            if label and column.label_counts[index]
        ]

    @cached_property
    def numeric_values(self) -> FloatArray:
        """The value of each cell, which is NaN if the cell is missing or is not a number."""
        column = self.column
        values: FloatArray = np.append(self._label_values, [np.nan, np.nan])[column.codes]
        if column.numbers is not None:
            values = np.where(column.codes == NUMBER_CODE, column.numbers, values)
        numeric_na_values = self._parse_literals(sorted(self._na_values))
        return np.where(np.isin(values, numeric_na_values), np.nan, values)

    @cached_property
    def missing_indices(self) -> IntArray:
        """The row indices of the missing values."""
        column = self.column
        is_missing_label = [not label for label in self._labels]
        # The two extra entries are those of NUMBER_CODE and EMPTY_CODE.
        is_missing = np.array([*is_missing_label, False, True])[column.codes]
        if column.numbers is not None:
            is_missing |= (column.codes == NUMBER_CODE) & np.isnan(self.numeric_values)
        return np.flatnonzero(is_missing)

    @cached_property
    def role_and_reason(self) -> RoleAndReason:
        """The role in the settings or, if that is "auto", the role inferred from the column.

        The first rule that applies decides:

        1. A column called NumCases has case weights, as in Netica.
        2. A column with declared states, such as an ARFF nominal attribute, has labels.
        3. A column such as "patient_id" is ignored (see `_is_named_identifier`).
        4. A column with only missing values is ignored.
        5. A column such as 36.6, 37.1, ... is numeric (see `_is_numeric`), unless it only numbers
           the rows (see `_has_row_ids`).
        6. Any other column has labels, unless too many are distinct (see `_infer_text_role`).
        """
        if self.settings.role == "ignore":
            return RoleAndReason("ignore", "your choice")
        if self.settings.role != "auto":
            return RoleAndReason(self.settings.role)

        if self.column.name.casefold() == _NETICA_WEIGHT_NAME:
            return RoleAndReason("weight")
        if self.column.declared_states:
            return RoleAndReason("labels")
        if self._is_named_identifier():
            return IDENTIFIER_ROLE
        if not self._observed_indices and self.column.numbers is None:
            return RoleAndReason("ignore", "empty")
        if self._is_numeric():
            return IDENTIFIER_ROLE if self._has_row_ids() else RoleAndReason("number")
        return self._infer_text_role()

    @property
    def role(self) -> ColumnRole:
        """The role in `role_and_reason`, which is never "auto"."""
        return self.role_and_reason.role

    @property
    def can_be_node(self) -> bool:
        """Whether the column's name and settings allow it to be a node.

        This is cheaper than `role`, because it inspects the cells only if the name suggests an
        identifier. So it is also True for free text and for an empty column.
        """
        if self.settings.role == "auto" and not _IDENTIFIER_NAME.fullmatch(self.column.name):
            return self.column.name.casefold() != _NETICA_WEIGHT_NAME
        return self.role in ("labels", "number")

    def infer_states(self, classes: IntArray | None = None) -> tuple[str, ...]:
        """Return the states of a new node for this column.

        A numeric column is discretised, with `classes` as in `compute_bin_edges`. Otherwise the
        declared states come first. The other labels follow in numeric order if all are numbers,
        and else in natural order ("Pump 2" before "Pump 10").
        """
        if self.role == "number":
            edges = discretisation.compute_bin_edges(
                self.numeric_values, self.settings.bins, classes
            )
            return discretisation.format_interval_labels(edges)

        observed_states = {self._state_by_label[label] for label in self._observed_labels}
        if self.column.numbers is not None:
            values = self.numeric_values
            unique_values = np.unique(values[~np.isnan(values)])
            observed_states.update(map(format_cell_number, unique_values))

        recoded_states = dict.fromkeys(
            self.settings.recode.get(state, state) for state in self.column.declared_states
        )
        declared_states = [
            state for state in recoded_states if state and state not in self._na_values
        ]

        other_states = sorted(observed_states - set(declared_states), key=get_natural_sort_key)
        state_values = self._parse_literals(other_states)
        if not np.isnan(state_values).any():
            other_states = [other_states[index] for index in state_values.argsort(kind="stable")]
        return (*declared_states, *other_states)

    def encode_states(self, states: Sequence[str]) -> IntArray:
        """Return each cell's index in `states`, or else `MISSING_CODE` or `UNKNOWN_CODE`.

        A cell is matched by its exact text, then ignoring case ("YES" to "yes"), then by its
        value ("20" to "18-64"). For a continuous node, `states` is empty and every number gets 0.
        """
        if not states:
            number_codes = np.where(np.isnan(self.numeric_values), UNKNOWN_CODE, 0)
            number_codes[self.missing_indices] = MISSING_CODE
            return number_codes

        label_codes = self._match_labels(states)
        # The two extra entries are those of NUMBER_CODE and EMPTY_CODE.
        lookup = np.array([*label_codes, UNKNOWN_CODE, MISSING_CODE], np.int32)
        codes: IntArray = lookup[self.column.codes]
        has_unmatched_cells = self.column.numbers is not None or any(
            label_codes[index] == UNKNOWN_CODE for index in self._observed_indices
        )
        if has_unmatched_cells:
            self._match_numbers(codes, states)
        return codes

    def encode_identifiers(self) -> tuple[dict[str, int], IntArray]:
        """Enumerate the distinct identifiers in the column, such as users or items.

        Returns
        -------
        code_by_identifier : dict
            Consecutive codes from 0. "Ann" and "ann" are one identifier, but a text with a digit
            is compared exactly, so "a1" and "A1" are two.
        codes : IntArray
            The code of each cell, or `MISSING_CODE`.
        """
        column = self.column
        code_by_identifier: dict[str, int] = {}

        def assign_code(identifier: str) -> int:
            if not identifier:
                return MISSING_CODE
            return code_by_identifier.setdefault(identifier, len(code_by_identifier))

        label_codes = [
            assign_code(label if _has_digit(label) else self._state_by_label.get(label, label))
            for label in self._labels
        ]
        codes = np.array([*label_codes, MISSING_CODE, MISSING_CODE], np.int64)[column.codes]

        if column.numbers is not None:
            is_number = column.codes == NUMBER_CODE
            unique_values, inverse = np.unique(column.numbers[is_number], return_inverse=True)
            number_texts = map(format_cell_number, unique_values.tolist())
            number_codes = list(map(assign_code, number_texts))
            codes[is_number] = np.array(number_codes, np.int64)[inverse]
        return code_by_identifier, codes

    def describe_unknown_values(
        self, codes: IntArray, states: Sequence[str], row_numbers: IntArray
    ) -> list[str]:
        """Return one warning about the cells with `UNKNOWN_CODE` in `codes`, if there are any."""
        unknown_rows = np.flatnonzero(codes == UNKNOWN_CODE)
        if len(unknown_rows) == 0:
            return []

        examples = [
            f"{self.column.get_cell_text(row)!r} in row {row_numbers[row]:,}"
            for row in unknown_rows[:_MAX_REPORTED_CELLS]
        ]
        if len(unknown_rows) > _MAX_REPORTED_CELLS:
            examples.append("more")

        if states:
            hint = f"The states are {format_list(map(repr, states), max_items=8)}."
        else:
            hint = "It needs numbers."
        return [
            f"The column {self.column.name!r} has {format_count(len(unknown_rows), 'value')} with "
            f"no matching state, treated as missing: {format_list(examples)}. {hint}"
        ]

    def collect_warnings(self) -> list[str]:
        """Return warnings about default interpretations that the user may not intend."""
        column = self.column
        warnings = []

        # A word such as NA may be a real value (North America). A symbol such as ? is not.
        na_words = [
            label
            for label, count in zip(column.labels, column.label_counts, strict=True)
            if count and label in self._na_values and label[0].isalpha()
        ]
        if na_words and self.settings.missing is None:
            warnings.append(f"In {column.name!r}, {format_list(na_words)} is read as missing.")

        if self.role == "labels" and (merged_groups := self._find_merged_labels()):
            equations = [" = ".join(sorted(group)) for group in merged_groups]
            warnings.append(
                f"In {column.name!r}, these labels are read as one state: "
                f"{format_list(equations, max_items=4)}."
            )
        return warnings

    def clear_cache(self) -> None:
        """Free the cached arrays that have an entry for each row."""
        for attribute_name in ("numeric_values", "missing_indices"):
            vars(self).pop(attribute_name, None)

    @cached_property
    def _observed_labels(self) -> list[str]:
        return [self._labels[index] for index in self._observed_indices]

    @cached_property
    def _observed_cell_count(self) -> int:
        """The number of cells with a label that is not a missing value."""
        return int(self.column.label_counts[self._observed_indices].sum())

    @cached_property
    def _label_values(self) -> FloatArray:
        """The value of each label, or NaN."""
        return parse_formatted_numbers(
            self._labels, self.column.name, self._decimal_mark, self.settings.decimal
        )

    @cached_property
    def _state_by_label(self) -> dict[str, str]:
        """The state name for each observed label.

        A decimal takes its shortest form, so "1,50" is "1.5". Labels that differ only in case
        take the most frequent spelling, so "yes", "yes" and "YES" are all "yes".
        """
        state_by_label = {}
        spelling_counts_by_key: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for index in self._observed_indices:
            label = self._labels[index]
            if _DECIMAL_NUMBER.fullmatch(label):
                state_by_label[label] = format_cell_number(self._label_values[index])
            else:
                key = label if self._is_case_sensitive(label) else _fold_case(label)
                spelling_counts_by_key[key][label] += int(self.column.label_counts[index])

        for spelling_counts in spelling_counts_by_key.values():
            # Sorting breaks ties in a way that does not depend on the order of the rows.
            state = max(sorted(spelling_counts), key=spelling_counts.__getitem__)
            state_by_label |= dict.fromkeys(spelling_counts, state)
        return state_by_label

    def _recode_label(self, label: str) -> str:
        """Apply `settings.recode`, and return "" for a missing value. The code -99 covers -99.0."""
        text = self.settings.recode.get(label, label)
        if text in self._na_values or _ZERO_FRACTION.sub("", text) in self._na_values:
            return ""
        return text

    def _parse_literals(self, texts: Sequence[str]) -> FloatArray:
        """Parse state names or missing-value codes, which do not follow the file's locale."""
        return parse_formatted_numbers(texts, self.column.name, ".", ".")

    def _is_case_sensitive(self, label: str) -> bool:
        """Return whether case matters. It does in short codes such as the genotypes AA and Aa."""
        if self.settings.keep_case:
            return True
        is_short = len(label) <= _MAX_CASE_SENSITIVE_LENGTH
        return is_short and _fold_case(label) not in _CASE_INSENSITIVE_SHORT_LABELS

    def _is_named_identifier(self) -> bool:
        """Return whether the name suggests an identifier, and the values are mostly distinct.

        "patient_id" with a new value in each row is an identifier, but "shop_id" with 3 values in
        100 rows is not. Netica's IDnum always is.
        """
        name = self.column.name
        if name.casefold() == _NETICA_ID_NAME:
            return True
        if not _IDENTIFIER_NAME.fullmatch(name):
            return False
        if self.column.numbers is not None:  # It has hundreds of distinct values.
            return True
        return len(self._observed_indices) > self._observed_cell_count / 2

    def _is_numeric(self) -> bool:
        """Return whether the column has numbers to discretise, as opposed to numeric categories.

        It needs more than 10 distinct numbers, so ratings from 1 to 5 are labels. One is enough if
        the user has changed the discretisation settings. Up to 5 distinct labels, or a tenth of
        them, may be words such as "missing", which are later reported as unknown values. A leading
        zero, as in the postal code 02134, makes the whole column categorical.
        """
        if self.column.numbers is not None:
            return True

        labels = self._observed_labels
        has_default_bins = self.settings.bins == DEFAULT_COLUMN_SETTINGS.bins
        min_number_count = _MAX_CATEGORICAL_NUMBERS + 1 if has_default_bins else 1
        max_word_count = max(_TOLERATED_NON_NUMERIC_LABELS, len(labels) // 10)
        required_count = max(min_number_count, len(labels) - max_word_count)
        # This test is cheaper than parsing, and cannot fail on an ambiguous decimal mark.
        if sum(map(_has_digit, labels)) < required_count:
            return False

        number_count = np.count_nonzero(~np.isnan(self._label_values[self._observed_indices]))
        if number_count < required_count:
            return False
        return not any(map(_LEADING_ZERO.match, labels))

    def _has_row_ids(self) -> bool:
        """Return whether the values are distinct, nearly consecutive integers: 101, 102, 104, ...

        It takes at least 20 rows, no missing value, and a range below 1.2 times the row count.
        """
        values = self.numeric_values
        if len(values) < _MIN_ROWS_FOR_UNIQUENESS_TEST:
            return False
        # A NaN makes this comparison false.
        is_dense = values.max() < values.min() + _MAX_ROW_ID_RANGE_RATIO * len(values)
        if not is_dense or not (values % 1 == 0).all():
            return False
        return len(np.unique(values)) == len(values)

    def _infer_text_role(self) -> RoleAndReason:
        """Return "labels", or "ignore" if too many labels are distinct when case is ignored.

        Too many is over 100, or over 60% of at least 20 cells. So 40 cells with 40 names are an
        identifier, and 40 cells with 35 different remarks are free text.
        """
        cell_count = self._observed_cell_count
        unique_count = len({label.casefold() for label in self._observed_labels})
        is_mostly_unique = (
            cell_count >= _MIN_ROWS_FOR_UNIQUENESS_TEST
            and unique_count > _MAX_UNIQUE_LABEL_FRACTION * cell_count
        )
        if unique_count <= _MAX_CATEGORICAL_LABELS and not is_mostly_unique:
            return RoleAndReason("labels")
        if unique_count == cell_count:
            return IDENTIFIER_ROLE
        return RoleAndReason("ignore", "free text")

    def _find_merged_labels(self) -> list[set[str]]:
        """Return the groups of labels that match one state, such as {"1.1", "1.10"}."""
        states = set(self._node_states or self._state_by_label.values())
        labels_by_key = defaultdict(set)
        for label in self._observed_labels:
            key = label.rstrip("0") if _DECIMAL_NUMBER.fullmatch(label) else _fold_case(label)
            labels_by_key[key].add(label)
        return [
            group for group in labels_by_key.values() if len(group) > 1 and len(group & states) == 1
        ]

    def _match_labels(self, states: Sequence[str]) -> list[int]:
        """Return each label's index in `states` by text, or `MISSING_CODE` or `UNKNOWN_CODE`."""
        code_by_state = {state: code for code, state in enumerate(states)}
        code_by_folded_state = {_fold_case(state): code for state, code in code_by_state.items()}
        states_differ_by_case = len(code_by_folded_state) < len(code_by_state)
        if self.settings.keep_case or states_differ_by_case:
            code_by_folded_state = {}

        label_codes = []
        for label in self._labels:
            if not label:
                label_codes.append(MISSING_CODE)
            elif label in code_by_state:
                label_codes.append(code_by_state[label])
            else:
                label_codes.append(code_by_folded_state.get(_fold_case(label), UNKNOWN_CODE))
        return label_codes

    def _match_numbers(self, codes: IntArray, states: Sequence[str]) -> None:
        """Replace `UNKNOWN_CODE` in `codes`, in place, where a state contains the cell's value."""
        unmatched_rows = np.flatnonzero(codes == UNKNOWN_CODE)
        if self._scale:
            state_indices = self._scale.find_state_indices(self.numeric_values[unmatched_rows])
            matched_codes = np.where(state_indices < 0, UNKNOWN_CODE, state_indices)
        else:
            intervals = self._parse_state_intervals(states)
            if not intervals:
                return
            values = self.numeric_values[unmatched_rows]
            matched_codes = np.full(len(values), UNKNOWN_CODE)
            for lower, upper, code in intervals:
                matched_codes[(values >= lower) & (values <= upper)] = code

        codes[unmatched_rows] = matched_codes
        codes[self.missing_indices] = MISSING_CODE

    def _parse_state_intervals(self, states: Sequence[str]) -> list[_StateInterval]:
        """Return the intervals that the state names denote, with the highest priority last.

        A shared edge belongs to the upper interval, so 5 matches "5 to 9" and not "1 to 5". A name
        that is a number, such as "5", has priority over both. A label that is recoded to a state
        is another name for that state.
        """
        code_by_name = {state: code for code, state in enumerate(states)}
        code_by_name |= {
            label: code_by_name[state]
            for label, state in self.settings.recode.items()
            if state in code_by_name
        }
        is_single_bin = tuple(states) == (discretisation.UNBOUNDED_INTERVAL_LABEL,)
        name_values = self._parse_literals(list(code_by_name))

        intervals = []
        points = []
        for (name, code), value in zip(code_by_name.items(), name_values, strict=True):
            if is_single_bin and name == states[0]:
                intervals.append(_StateInterval(-np.inf, np.inf, code))
            elif bounds := discretisation.parse_interval_label(name):
                intervals.append(_StateInterval(*bounds, code))
            if not np.isnan(value):
                points.append(_StateInterval(value, value, code))

        intervals.sort(key=lambda interval: (interval.lower, interval.upper))
        # Of two names for one number, the first has priority.
        return [*intervals, *reversed(points)]


def _fold_case(text: str) -> str:
    """Return `text` case-folded, with each run of whitespace as one space."""
    return " ".join(text.casefold().split())


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
