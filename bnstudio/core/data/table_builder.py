"""Building a `DataTable` from DataFrames.

Rows are encoded one chunk at a time, so that a large file is never held as Python strings.
"""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bnstudio.core.data.cell_formats import DisplayedCell, format_typed_cell
from bnstudio.core.data.sources import CellSource, TypedSource
from bnstudio.core.data.table import EMPTY_CODE, NUMBER_CODE, Column, DataTable, format_cell_number
from bnstudio.core.errors import DataError
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count, make_unique_name

type TableLike = DataTable | pd.DataFrame | Mapping[str, Sequence[Any]]

MAX_NUMERIC_LABEL_COUNT = 500
"""A column with more distinct numbers than this stores them as floats instead of as labels."""

MAX_INTEGER_DIGITS = 15
"""A longer integer stays a label, because it would lose digits as a float."""

_MAX_TRAILING_NOTE_ROWS = 10
_CARDINALITY_SAMPLE_ROWS = 4 * MAX_NUMERIC_LABEL_COUNT
_INDEX_COLUMN_NAME = "rownames"
# A `str.translate` table that deletes zero-width characters, direction marks and soft hyphens.
_INVISIBLE_CHARACTERS = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad"))
_FORMULA_ESCAPE = re.compile(r"^'(?=\s*[-+=@])")


def normalise_cell(value: object) -> str:
    """Return the text of a cell in the form in which cells are compared.

    Booleans, floats and dates are formatted as a spreadsheet shows them. Text is put in Unicode
    NFC, without invisible characters, extra whitespace or the apostrophe of `escape_formula`.
    """
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return format_cell_number(float(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, DisplayedCell):
        return normalise_cell(value.value)

    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE_CHARACTERS)
    return _FORMULA_ESCAPE.sub("", " ".join(text.split()))


class _EncodedCells(NamedTuple):
    """One chunk of `Column.codes` and `Column.numbers`."""

    codes: IntArray
    numbers: FloatArray | None


class _ColumnBuilder:
    """An accumulator of one column's chunks, which share one dictionary of labels."""

    def __init__(self, heading: str, is_numeric: bool) -> None:
        self.heading = heading
        self.has_multiline_cell = False
        self._is_numeric = is_numeric
        self._code_by_label = {"": EMPTY_CODE}
        self._code_chunks: list[NDArray[Any]] = []
        # Grown in place: concatenating chunks would need the column's memory twice.
        self._number_buffer = bytearray()

    def encode_cells(self, cells: pd.Series[Any]) -> _EncodedCells:
        """Encode `cells` without storing them. In a numeric column, only non-numbers get labels."""
        if not self._is_numeric:
            return _EncodedCells(self._encode_labels(cells), None)
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_label = ~np.isfinite(numbers)
        codes = np.full(len(numbers), NUMBER_CODE)
        codes[is_label] = self._encode_labels(cells[is_label])
        return _EncodedCells(codes, numbers)

    def match_heading(self, codes: IntArray) -> BoolArray:
        """Return a mask of the cells that equal the column's heading."""
        unused_code = len(self._code_by_label)
        mask: BoolArray = codes == self._code_by_label.get(self.heading, unused_code)
        return mask

    def append_cells(self, cells: _EncodedCells, row_mask: BoolArray) -> None:
        """Store those of `cells` that `row_mask` selects, in the smallest integer type."""
        code_type = np.min_scalar_type(NUMBER_CODE - len(self._code_by_label))
        self._code_chunks.append(cells.codes[row_mask].astype(code_type))
        if cells.numbers is not None:
            self._number_buffer += cells.numbers[row_mask].tobytes()

    def build_column(self, name: str, row_count: int) -> Column:
        """Return a column of the first `row_count` stored cells, and release the chunks."""
        labels = tuple(self._code_by_label)[1:]
        codes = np.concatenate(self._code_chunks)[:row_count]
        numbers = np.frombuffer(self._number_buffer)[:row_count] if self._number_buffer else None
        self._code_chunks = []
        return Column(name, labels, codes, numbers)

    def _encode_labels(self, cells: pd.Series[Any]) -> IntArray:
        inverse, unique_cells = pd.factorize(cells)
        self.has_multiline_cell |= any(
            isinstance(cell, str) and "\n" in cell.strip() for cell in unique_cells
        )
        code_by_label = self._code_by_label
        unique_codes = [
            code_by_label.setdefault(normalise_cell(cell), len(code_by_label) - 1)
            for cell in unique_cells
        ]
        # pd.factorize gives NaN the index -1, which selects the last entry.
        codes: IntArray = np.array([*unique_codes, EMPTY_CODE])[inverse]
        return codes


class _TableBuilder:
    """An accumulator of chunks, which sorts rows into cases, empty rows and repeated headers."""

    def __init__(
        self, column_builders: list[_ColumnBuilder], source: CellSource, keep_all_rows: bool
    ) -> None:
        self._column_builders = column_builders
        self._source = source
        self._keep_all_rows = keep_all_rows
        self._next_row_number = source.first_row_number
        self._row_number_chunks: list[IntArray] = []
        self._filled_count_chunks: list[IntArray] = []
        self._empty_row_numbers: list[int] = []
        self._repeated_header_numbers: list[int] = []

    def append_chunk(self, chunk: pd.DataFrame) -> None:
        """Encode and store the next rows of the source."""
        builders = self._column_builders
        first_row_number = self._next_row_number
        self._next_row_number += len(chunk)
        limits.check_data_cells(self._next_row_number * len(builders))

        encoded_columns = []
        filled_counts = np.zeros(len(chunk), np.int64)
        equals_header = np.ones(len(chunk), np.bool_)
        for index, builder in enumerate(builders):
            cells = builder.encode_cells(chunk.iloc[:, index])
            filled_counts += cells.codes != EMPTY_CODE
            equals_header &= builder.match_heading(cells.codes)
            encoded_columns.append(cells)

        if self._keep_all_rows:
            is_case = np.ones(len(chunk), np.bool_)
        else:
            is_empty = filled_counts == 0
            # A single cell that equals its heading can be a value.
            is_header = equals_header & (filled_counts > 1)
            is_case = ~is_empty & ~is_header
            self._empty_row_numbers += (first_row_number + np.flatnonzero(is_empty)).tolist()
            self._repeated_header_numbers += (first_row_number + np.flatnonzero(is_header)).tolist()

        for builder, cells in zip(builders, encoded_columns, strict=True):
            builder.append_cells(cells, is_case)
        self._row_number_chunks.append(first_row_number + np.flatnonzero(is_case))
        self._filled_count_chunks.append(filled_counts[is_case])

    def build_table(self, source_headings: Sequence[str]) -> DataTable:
        """Return the table of the stored rows, without any notes below the data."""
        if not any(map(len, self._row_number_chunks)):
            raise DataError("There are no rows of data under the header.")
        row_numbers = np.concatenate(self._row_number_chunks)
        case_count = len(row_numbers)
        if not self._keep_all_rows:
            case_count = _find_notes_start(row_numbers, np.concatenate(self._filled_count_chunks))

        warnings = []
        note_row_numbers = row_numbers[case_count:].tolist()
        if note_row_numbers:
            warnings.append(
                f"From row {note_row_numbers[0]:,} on there are only notes, which are not analysed."
            )
        if self._repeated_header_numbers:
            repeat_count = format_count(len(self._repeated_header_numbers), "row")
            warnings.append(f"{repeat_count} repeating the header: not analysed.")

        columns, column_warnings = self._build_columns(case_count, source_headings)
        return DataTable(
            columns,
            row_numbers[:case_count],
            warnings=(*warnings, *column_warnings),
            empty_row_numbers=self._empty_row_numbers,
            source=self._source,
            excluded_row_numbers=[*self._repeated_header_numbers, *note_row_numbers],
        )

    def _build_columns(
        self, row_count: int, source_headings: Sequence[str]
    ) -> tuple[dict[str, Column], list[str]]:
        """Return the columns that have a heading or a value, and the warnings about them."""
        columns: dict[str, Column] = {}
        warnings = []
        for index, builder in enumerate(self._column_builders):
            heading = builder.heading
            default_name = _INDEX_COLUMN_NAME if index == 0 else f"Column {index + 1}"
            name = make_unique_name(heading or default_name, columns)
            column = builder.build_column(name, row_count)
            if heading or (column.codes != EMPTY_CODE).any():
                columns[name] = replace(
                    column, source_index=index, source_heading=source_headings[index]
                )

            if builder.has_multiline_cell:
                warnings.append(
                    f"In {name!r}, a quoted cell spans several lines. "
                    "If none should, a stray quotation mark has merged rows into one cell."
                )
            if heading and name != heading:
                warnings.append(f"Two columns are called {heading!r}; the later is now {name!r}.")
        return columns, warnings


def build_table(
    header: Sequence[object],
    chunks: Iterable[pd.DataFrame],
    source: CellSource,
    numeric_flags: Sequence[bool],
    *,
    source_headings: Sequence[str],
    keep_all_rows: bool = False,
) -> DataTable:
    """Build a table from consecutive chunks of parsed rows.

    Parameters
    ----------
    header
        The cells of the header row.
    chunks
        The rows of `source`, with one column for each cell of `header`.
    source
        The original cells, for writing the table back.
    numeric_flags
        For each column, whether to store its numbers as floats instead of as labels.
    source_headings
        `header` as it is to be written back.
    keep_all_rows
        If False, empty rows, repeated headers and notes below the data do not become cases.
    """
    column_builders = [
        _ColumnBuilder(normalise_cell(heading), is_numeric)
        for heading, is_numeric in zip(header, numeric_flags, strict=True)
    ]
    builder = _TableBuilder(column_builders, source, keep_all_rows)
    for chunk in chunks:
        builder.append_chunk(chunk)
    return builder.build_table(source_headings)


def _find_notes_start(row_numbers: IntArray, filled_counts: IntArray) -> int:
    """Return the index of the first note below the data, or the row count if there is none.

    Notes are a few single-cell rows, such as "Exported 8 January", that follow both the last row
    with several cells and a gap in `row_numbers`.
    """
    row_count = len(row_numbers)
    multi_cell_indices = np.flatnonzero(filled_counts > 1)
    if len(multi_cell_indices) == 0:
        return row_count
    indices_after_gap = np.flatnonzero(np.diff(row_numbers) > 1) + 1
    candidates = indices_after_gap[indices_after_gap > multi_cell_indices[-1]]
    if len(candidates) > 0 and row_count - candidates[0] <= _MAX_TRAILING_NOTE_ROWS:
        return int(candidates[0])
    return row_count


def as_table(data: TableLike) -> DataTable:
    """Convert a DataFrame, or a mapping from column names to cells. A `DataTable` is returned."""
    if isinstance(data, DataTable):
        return data
    if not isinstance(data, pd.DataFrame | Mapping):
        raise DataError("Give the data as a DataFrame, or as a table from bn.read_table.")

    try:
        frame = _widen_float32_columns(_create_data_frame(data))
        table = convert_data_frame(list(frame.columns), frame)
    except (ValueError, TypeError) as error:
        raise DataError(
            f"The data must be columns of scalar values, all of the same length ({error})."
        ) from None

    ordered_categories = {
        normalise_cell(name): tuple(map(normalise_cell, cells.cat.categories))
        for name, cells in frame.items()
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered
    }
    columns = {
        name: replace(column, declared_states=ordered_categories.get(name, ()))
        for name, column in table.columns.items()
    }
    return replace(table, columns=columns)


def with_index_column(data: TableLike) -> TableLike:
    """Return `data` with a DataFrame's index as the first column, if it is named or has strings."""
    if not isinstance(data, pd.DataFrame):
        return data
    if not data.index.name and data.index.inferred_type != "string":
        return data
    name = str(data.index.name or _INDEX_COLUMN_NAME)
    return data if name in data.columns else data.reset_index(names=name)


def convert_data_frame(header: Sequence[object], frame: pd.DataFrame) -> DataTable:
    """Build a table with every row of `frame`, numbered from 1."""
    numeric_flags = [_should_store_as_floats(cells) for _, cells in frame.items()]
    headings = list(map(format_typed_cell, header))
    source = TypedSource(frame, first_row_number=1)
    return build_table(
        header, [frame], source, numeric_flags, source_headings=headings, keep_all_rows=True
    )


def _create_data_frame(data: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=False)  # Copy-on-write isolates it from the caller's later edits.
    # With the object dtype, pandas does not convert a list of integers and None to floats.
    arrays = {
        name: cells if hasattr(cells, "dtype") else np.array(cells, object)
        for name, cells in data.items()
    }
    return pd.DataFrame(arrays)


def _widen_float32_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert float32 to float64 through text, so that 0.1 does not become 0.10000000149."""
    names = list(frame.select_dtypes("float32"))
    if not names:
        return frame
    return frame.astype(dict.fromkeys(names, str)).astype(dict.fromkeys(names, float))


def _should_store_as_floats(cells: pd.Series[Any]) -> bool:
    """Return whether `cells` are too many distinct numbers for labels, and fit in floats."""
    inferred_type = pd.api.types.infer_dtype(cells)
    if inferred_type not in ("floating", "integer", "mixed-integer-float"):
        return False
    if inferred_type == "integer" and cells.max() >= 10.0**MAX_INTEGER_DIGITS:
        return False
    # The first rows usually decide it, which saves hashing the whole column.
    if cells.iloc[:_CARDINALITY_SAMPLE_ROWS].nunique() > MAX_NUMERIC_LABEL_COUNT:
        return True
    return cells.nunique() > MAX_NUMERIC_LABEL_COUNT
