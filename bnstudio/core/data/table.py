"""`DataTable` and `Column`: cells as they were read, before any type inference."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.errors import DataError
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count, format_list, make_unique_name
lazy from bnstudio.core.data.sources import CellSource

# The codes of cells that have no label. They are negative so that `Column.codes` can index a
# lookup array with one entry per label, then one for numbers and one for empty cells.
EMPTY_CODE = -1
NUMBER_CODE = -2

_WORD_SEPARATOR = re.compile(r"[_.?:]|(?<=\w)-(?=\w)")


def format_cell_number(value: float) -> str:
    """Format `value` with at most 15 significant digits, as spreadsheets do."""
    return f"{value:.15g}"


def normalise_name(text: str) -> str:
    """Return a key that ignores case and word separators: "X-ray?" and "x_ray" give "x ray"."""
    words = _WORD_SEPARATOR.sub(" ", text.casefold()).split()
    return " ".join(words)


@dataclass(frozen=True, eq=False)
class Column:
    """A dictionary-encoded column of a `DataTable`.

    Attributes
    ----------
    name
        The column's name, which is unique in its table.
    labels
        The texts that `codes` refers to.
    codes
        For each row, an index into `labels`, `EMPTY_CODE` or `NUMBER_CODE`.
    numbers
        For each row, the value of a cell whose code is `NUMBER_CODE`. A column that was read with
        few distinct numbers stores them as labels, and has None here.
    declared_states
        The ordered states of an ARFF nominal attribute or of an ordered pandas categorical.
    source_index
        The column's index in the table's `source`, from which its cells are written back. None
        for a column that was computed.
    source_heading
        The heading as the user supplied it. None for a column that was computed.
    computed_mask
        True for the cells that were filled in, which are not written back from the source.
    """

    name: str
    labels: tuple[str, ...]
    codes: NDArray[np.signedinteger[Any]]
    numbers: FloatArray | None = None
    declared_states: tuple[str, ...] = ()
    source_index: int | None = None
    source_heading: str | None = None
    computed_mask: BoolArray | None = None

    @classmethod
    def from_numbers(cls, name: str, numbers: FloatArray) -> Column:
        """Create a numeric column that shares the array `numbers`. NaN is an empty cell."""
        codes = np.where(np.isnan(numbers), np.int8(EMPTY_CODE), np.int8(NUMBER_CODE))
        return cls(name, (), codes, numbers)

    @cached_property
    def label_counts(self) -> IntArray:
        """The number of cells with each label."""
        offset = -NUMBER_CODE  # np.bincount takes no negative values.
        counts = np.bincount(
            self.codes.astype(np.int64) + offset, minlength=len(self.labels) + offset
        )
        return counts[offset:]

    def get_cell_text(self, row: int) -> str:
        """Return the text of the cell at index `row`."""
        code = self.codes[row]
        if code == NUMBER_CODE and self.numbers is not None:
            return format_cell_number(self.numbers[row])
        return "" if code == EMPTY_CODE else self.labels[code]

    def to_strings(self) -> list[str]:
        """Return the text of every cell."""
        return self.format_cells(np.array([*self.labels, "", ""], object))

    def format_cells(self, label_texts: NDArray[np.object_], decimal_mark: str = ".") -> list[str]:
        """Return the text of every cell, with `decimal_mark` in numbers.

        `label_texts` has the text for each label, followed by two empty strings.
        """
        texts = label_texts[self.codes]
        if self.numbers is not None:
            is_number = self.codes == NUMBER_CODE
            unique_numbers, inverse = np.unique(self.numbers[is_number], return_inverse=True)
            number_texts = list(map(format_cell_number, unique_numbers.tolist()))
            if decimal_mark != ".":
                number_texts = [text.replace(".", decimal_mark) for text in number_texts]
            texts[is_number] = np.array(number_texts, object)[inverse]
        cells: list[str] = texts.tolist()
        return cells

    def select_rows(self, rows: IntArray | slice) -> Column:
        """Return a column with the cells at the indices `rows`."""
        numbers = None if self.numbers is None else self.numbers[rows]
        computed_mask = None if self.computed_mask is None else self.computed_mask[rows]
        return replace(self, codes=self.codes[rows], numbers=numbers, computed_mask=computed_mask)

    def with_empty_cells(self, indices: IntArray) -> Column:
        """Return a copy with an empty cell inserted before each of `indices`."""
        numbers = self.numbers
        if numbers is not None:
            numbers = np.insert(numbers, indices, np.nan)
        computed_mask = self.computed_mask
        if computed_mask is not None:
            computed_mask = np.insert(computed_mask, indices, False)
        codes = np.insert(self.codes, indices, EMPTY_CODE)
        return replace(self, codes=codes, numbers=numbers, computed_mask=computed_mask)

    def with_filled_labels(self, rows: IntArray, labels: Sequence[str], codes: IntArray) -> Column:
        """Return a copy with `labels[codes]` in `rows`. A negative code leaves its cell as is."""
        has_value = codes >= 0
        filled_rows = rows[has_value]
        all_labels = (*self.labels, *labels)
        new_codes = self.codes.astype(np.min_scalar_type(NUMBER_CODE - len(all_labels)))
        new_codes[filled_rows] = len(self.labels) + codes[has_value].astype(np.int64)
        computed_mask = self._extend_computed_mask(filled_rows)
        return replace(self, labels=all_labels, codes=new_codes, computed_mask=computed_mask)

    def with_filled_numbers(self, rows: IntArray, numbers: FloatArray) -> Column:
        """Return a copy with `numbers` in `rows`. NaN leaves its cell as is."""
        has_value = ~np.isnan(numbers)
        filled_rows = rows[has_value]
        codes = self.codes.copy()
        codes[filled_rows] = NUMBER_CODE
        new_numbers = np.full(len(codes), np.nan) if self.numbers is None else self.numbers.copy()
        new_numbers[filled_rows] = numbers[has_value]
        computed_mask = self._extend_computed_mask(filled_rows)
        return replace(self, codes=codes, numbers=new_numbers, computed_mask=computed_mask)

    def _extend_computed_mask(self, rows: IntArray) -> BoolArray:
        """Return a copy of `computed_mask` that is also True at `rows`."""
        mask = np.zeros(len(self.codes), np.bool_)
        mask[rows] = True
        return mask if self.computed_mask is None else mask | self.computed_mask


@dataclass(frozen=True, eq=False)
class DataTable:
    """An immutable table of cases, as `read_table` returns it.

    `len(table)` is the number of cases, and `table[name]` is a `Column`.

    Attributes
    ----------
    columns
        The columns by name, in order.
    row_numbers
        For each case, the 1-based row number that a spreadsheet would show.
    path
        The absolute path of the file, or "" if there is none. The table is never written to it.
    decimal_mark
        The decimal mark that the file's format implies, which resolves ambiguous numbers such as
        1,234. See `number_formats.parse_formatted_numbers`.
    sheet_name
        The worksheet that was read, if the file is a workbook.
    sheet_names
        All worksheets of that workbook.
    warnings
        The assumptions that were made in reading the file.
    empty_row_numbers
        The empty rows, which are not cases but are written back.
    source
        The original cells.
    other_input_paths
        Other files from which computed columns derive. The table is never written to them.
    excluded_row_numbers
        The rows of units, totals, notes and repeated headers, which are not cases but are written
        back.
    legacy_encoding
        The code page of the file, or "" if it is ASCII or Unicode.
    """

    columns: Mapping[str, Column]
    row_numbers: IntArray
    path: str = ""
    decimal_mark: str = ""
    sheet_name: str = ""
    sheet_names: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    empty_row_numbers: Sequence[int] = ()
    source: CellSource | None = None
    other_input_paths: tuple[str, ...] = ()
    excluded_row_numbers: Sequence[int] = ()
    legacy_encoding: str = ""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, name: str) -> Column:
        """Return the column called `name`, or else the only one with the same normalised name."""
        if name in self.columns:
            return self.columns[name]
        key = normalise_name(name)
        matches = [candidate for candidate in self.columns if normalise_name(candidate) == key]
        if len(matches) != 1:
            column_list = format_list(map(repr, self.columns), max_items=30)
            raise DataError(f"There is no column called {name!r}. The columns are {column_list}.")
        return self.columns[matches[0]]

    def __repr__(self) -> str:
        return f"<DataTable of {len(self):,} rows and {len(self.columns):,} columns>"

    def with_columns(self, new_columns: Iterable[Column]) -> DataTable:
        """Return a copy with `new_columns` appended. A duplicate name gets a numeric suffix."""
        columns = dict(self.columns)
        for column in new_columns:
            name = make_unique_name(column.name, columns)
            columns[name] = replace(column, name=name)
        return replace(self, columns=columns)

    def with_input_path(self, path: str) -> DataTable:
        """Return a copy that may not be written to `path`."""
        return replace(self, other_input_paths=(*self.other_input_paths, path))

    def with_units_row(self, source: CellSource) -> DataTable:
        """Return a copy that reads from `source`, whose first row has units and is not a case."""
        excluded_row_numbers = [source.first_row_number, *self.excluded_row_numbers]
        return replace(self, source=source, excluded_row_numbers=excluded_row_numbers)

    def select_rows(self, rows: IntArray) -> DataTable:
        """Return a table with the cases at the indices `rows`, and no empty or excluded rows."""
        columns = {name: column.select_rows(rows) for name, column in self.columns.items()}
        return replace(
            self,
            columns=columns,
            row_numbers=self.row_numbers[rows],
            empty_row_numbers=(),
            excluded_row_numbers=(),
        )

    def find_copied_rows(self) -> list[int]:
        """Return the sorted numbers of the rows that are not cases, but are written back."""
        return sorted([*self._find_empty_rows(), *self.excluded_row_numbers])

    def with_gap_rows(self) -> DataTable:
        """Return a copy in which the empty rows between cases are cases, as in a time series."""
        gap_row_numbers = [
            row_number
            for row_number in self._find_empty_rows()
            if self.row_numbers[0] < row_number < self.row_numbers[-1]
        ]
        return self._insert_empty_cases(gap_row_numbers, "time slices with no observations")

    def with_empty_records(self) -> DataTable:
        """Return a copy in which records of empty cells, such as `,,`, are cases.

        Empty lines, and records next to a footer, are layout and do not become cases.
        """
        candidates = self._find_empty_rows()
        if self.source is None or not candidates:
            return self

        last_case_number = self.row_numbers[-1]
        has_footer = max(self.excluded_row_numbers, default=0) > last_case_number
        if has_footer:
            candidates = [row_number for row_number in candidates if row_number < last_case_number]
        record_row_numbers = self.source.find_empty_records(candidates)
        return self._insert_empty_cases(record_row_numbers, "cases with no values")

    def _find_empty_rows(self) -> Sequence[int]:
        """Return `empty_row_numbers`, unless they are only the line spacing of the file."""
        is_double_spaced = len(self) > 2 and (np.diff(self.row_numbers) == 2).all()
        return () if is_double_spaced else self.empty_row_numbers

    def _insert_empty_cases(self, row_numbers: list[int], interpretation: str) -> DataTable:
        """Return a copy in which the empty rows `row_numbers` are cases, with a warning."""
        if not row_numbers:
            return self
        indices = np.searchsorted(self.row_numbers, row_numbers)
        columns = {name: column.with_empty_cells(indices) for name, column in self.columns.items()}
        warning = f"{format_count(len(row_numbers), 'blank row')}: taken as {interpretation}."
        return replace(
            self,
            columns=columns,
            row_numbers=np.insert(self.row_numbers, indices, row_numbers),
            warnings=(*self.warnings, warning),
            empty_row_numbers=sorted(set(self.empty_row_numbers) - set(row_numbers)),
        )
