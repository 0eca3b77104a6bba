"""Writing tables as CSV or TSV.

Input cells are copied unchanged. Computed text is escaped, so that a spreadsheet never evaluates a
state name as a formula.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bnstudio.core.data.cell_formats import escape_formula, quote_cells
from bnstudio.core.data.number_formats import has_ambiguous_decimal_mark
from bnstudio.core.data.table import Column, DataTable
from bnstudio.core.errors import FileError
from bnstudio.core.utils.array_types import BoolArray, IntArray
from bnstudio.core.utils.file_io import atomic_write, get_format_suffix, write_bytes
from bnstudio.core.utils.output_policy import check_output
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import Progress, Task

_SEPARATOR_BY_SUFFIX = frozendict({".csv": ",", ".tsv": "\t", ".txt": "\t"})
_CELLS_PER_CHUNK = 500_000
_DECIMAL_POINT = re.compile(r"\d\.\d")
_DECIMAL_COMMA_NUMBER = re.compile(r"[-+]?[\d. ]*,\d+")


def format_delimited_cell(text: str, separator: str = "\t") -> str:
    """Return `text` as one cell, escaped and quoted as needed."""
    [cell] = quote_cells([escape_formula(text)], separator)
    return cell


def format_delimited_text(rows: Iterable[Iterable[str]], separator: str = "\t") -> str:
    """Return `rows` as lines of escaped and quoted cells."""
    lines = []
    for row in rows:
        cells = [format_delimited_cell(text, separator) for text in row]
        lines.append(separator.join(cells) + "\n")
    return "".join(lines)


def save_rows(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write `header` and `rows` to `path`, whose extension determines the separator."""
    text = format_delimited_text([header, *rows], _get_separator(path))
    write_bytes(path, _encode_file_start(text, is_ascii=text.isascii()))


@contextmanager
def open_column_writer(
    path: PathLike, columns: Sequence[Column]
) -> Iterator[Callable[[Sequence[Column]], None]]:
    """Write a header for `columns`, and yield a function that appends rows.

    The function takes columns with the same names and labels as `columns`.
    """
    separator = _get_separator(path)
    label_texts = list(map(_escape_labels, columns))
    with _open_output(path, columns, separator) as write_cells:

        def write_columns(chunk: Sequence[Column]) -> None:
            pairs = zip(chunk, label_texts, strict=True)
            write_cells([column.format_cells(texts) for column, texts in pairs])

        yield write_columns


def write_table_task(path: PathLike, table: DataTable) -> Task[None]:
    """Write `table` in chunks. Cells that were not computed are copied from `table.source`."""
    check_output(path, [table.path, *table.other_input_paths])
    columns = list(table.columns.values())
    separator = _choose_separator(path, table)
    is_ascii = table.source is None or table.source.is_ascii
    row_count = len(table) + len(table.find_copied_rows())

    with _open_output(
        path, columns, separator, is_ascii=is_ascii, legacy_encoding=table.legacy_encoding
    ) as write_cells:
        formatters = [_ColumnFormatter(table, column, separator) for column in columns]
        written_count = 0
        for chunk in _split_output_rows(table):
            write_cells([formatter.format_chunk(chunk) for formatter in formatters])
            written_count += chunk.row_count
            yield Progress(written_count / row_count)


# A NamedTuple evaluates its annotations, which would import pandas. An alias stays unevaluated.
type _SourceRows = pd.DataFrame | None


class _OutputChunk(NamedTuple):
    """Consecutive output rows: cases, and copied rows such as totals and empty rows.

    Attributes
    ----------
    row_count
        The number of rows of both kinds.
    source_rows
        The original cells of all these rows, or None if the table has no source.
    case_indices
        The indices of the cases within this chunk.
    table_rows
        The indices of those cases within the table.
    """

    row_count: int
    source_rows: _SourceRows
    case_indices: IntArray
    table_rows: slice


def _split_output_rows(table: DataTable) -> Iterator[_OutputChunk]:
    """Yield the cases and the copied rows of `table`, merged by row number, in chunks."""
    copied_row_numbers = table.find_copied_rows()
    insertion_indices = np.searchsorted(table.row_numbers, copied_row_numbers)
    row_numbers = np.insert(table.row_numbers, insertion_indices, copied_row_numbers)
    is_case: BoolArray = np.insert(np.ones(len(table), np.bool_), insertion_indices, False)

    frames: Iterable[pd.DataFrame | None] = [None]
    if table.source is not None:
        frames = table.source.select_rows(row_numbers)

    rows_per_chunk = max(_CELLS_PER_CHUNK // len(table.columns), 1)
    row_offset = 0
    case_offset = 0
    for frame in frames:
        frame_length = len(row_numbers) if frame is None else len(frame)
        for start in range(0, frame_length, rows_per_chunk):
            row_count = min(rows_per_chunk, frame_length - start)
            source_rows = None if frame is None else frame.iloc[start : start + row_count]
            case_indices = np.flatnonzero(is_case[row_offset : row_offset + row_count])
            table_rows = slice(case_offset, case_offset + len(case_indices))
            yield _OutputChunk(row_count, source_rows, case_indices, table_rows)
            row_offset += row_count
            case_offset += len(case_indices)


class _ColumnFormatter:
    """A formatter that merges one column's computed cells with those of the table's source."""

    def __init__(self, table: DataTable, column: Column, separator: str) -> None:
        self._column = column
        self._source = table.source
        self._label_texts = _escape_labels(column)
        self._decimal_mark = _choose_decimal_mark(table, column, separator)

    def format_chunk(self, chunk: _OutputChunk) -> list[str]:
        """Return the column's unquoted cell for each row of `chunk`."""
        column = self._column.select_rows(chunk.table_rows)
        if self._source is None or chunk.source_rows is None or column.source_index is None:
            computed_cells = column.format_cells(self._label_texts, self._decimal_mark)
            if len(computed_cells) == chunk.row_count:
                return computed_cells
            cells = [""] * chunk.row_count  # A computed column is empty in the copied rows.
            _replace_cells(cells, chunk.case_indices, computed_cells)
            return cells

        cells = self._source.format_cells(chunk.source_rows.iloc[:, column.source_index])
        if column.computed_mask is not None:
            computed_rows = np.flatnonzero(column.computed_mask)
            computed_column = column.select_rows(computed_rows)
            computed_cells = computed_column.format_cells(self._label_texts, self._decimal_mark)
            _replace_cells(cells, chunk.case_indices[computed_rows], computed_cells)
        return cells


def _replace_cells(cells: list[str], indices: IntArray, new_cells: list[str]) -> None:
    for index, new_cell in zip(indices.tolist(), new_cells, strict=True):
        cells[index] = new_cell


@contextmanager
def _open_output(
    path: PathLike,
    columns: Sequence[Column],
    separator: str,
    *,
    is_ascii: bool = True,
    legacy_encoding: str = "",
) -> Iterator[Callable[[Sequence[list[str]]], None]]:
    """Write the header, and yield a function that appends rows, given each column's cells.

    `is_ascii` says whether the cells to be copied are ASCII. The output is in `legacy_encoding` if
    that can represent all of it. Copied cells then keep their bytes, even if the input's encoding
    was guessed wrongly.
    """
    headings = [
        escape_formula(column.name) if column.source_heading is None else column.source_heading
        for column in columns
    ]
    header = separator.join(quote_cells(headings, separator)) + "\n"

    computed_texts = ("".join(column.labels) for column in columns if _has_computed_cells(column))
    if legacy_encoding and _can_keep_encoding(path, [header, *computed_texts], legacy_encoding):
        encoding = legacy_encoding
        encoded_header = header.encode(encoding)
    else:
        encoding = "utf-8"
        has_ascii_labels = all("".join(column.labels).isascii() for column in columns)
        is_output_ascii = is_ascii and header.isascii() and has_ascii_labels
        encoded_header = _encode_file_start(header, is_ascii=is_output_ascii)

    with atomic_write(path) as file:

        def write_cells(cells_by_column: Sequence[list[str]]) -> None:
            quoted_columns = [quote_cells(cells, separator) for cells in cells_by_column]
            # An empty line is not read as a case, so a lone empty cell is quoted.
            lines = [separator.join(row) or '""' for row in zip(*quoted_columns, strict=True)]
            file.write("\n".join([*lines, ""]).encode(encoding))

        file.write(encoded_header)
        yield write_cells


def _encode_file_start(text: str, *, is_ascii: bool) -> bytes:
    """Encode `text` as UTF-8, with the byte-order mark that Excel needs for a non-ASCII file."""
    return text.encode("utf-8" if is_ascii else "utf-8-sig")


def _can_keep_encoding(path: PathLike, texts: Iterable[str], encoding: str) -> bool:
    """Return whether the guessed `encoding` can represent `texts`.

    If it lacks a letter, the input is probably in another code page, and converting it to UTF-8
    would corrupt the copied cells. That raises `FileError`.
    """
    characters = sorted(set("".join(texts)))
    unsupported = [
        character for character in characters if not character.encode(encoding, "ignore")
    ]
    if letter := next(filter(str.isalpha, unsupported), None):
        raise FileError(
            path,
            f"The results contain {letter!r}, which {encoding}, the guessed encoding of the data "
            "file, lacks. Save the data file as UTF-8, so that its cells can be copied unchanged.",
        )
    return not unsupported


def _has_computed_cells(column: Column) -> bool:
    return column.source_index is None or column.computed_mask is not None


def _escape_labels(column: Column) -> NDArray[np.object_]:
    """Return the lookup array for `Column.format_cells`, which is empty if no cell is computed."""
    if not _has_computed_cells(column):
        return np.empty(0, object)
    return np.array([*map(escape_formula, column.labels), "", ""], object)


def _get_separator(path: PathLike) -> str:
    separator = _SEPARATOR_BY_SUFFIX.get(get_format_suffix(path))
    if separator is None:
        raise FileError(path, "The extension must be .csv, .tsv or .txt.")
    return separator


def _choose_separator(path: PathLike, table: DataTable) -> str:
    """Return the separator for `path`, or the input's semicolon if the numbers depend on it.

    The separator implies a decimal mark, so another one could change how 1,234 or 1.234 is read
    back. A .tsv file cannot have semicolons, so it is refused if 1.234 would become a decimal.
    """
    separator = _get_separator(path)
    if table.decimal_mark != ",":
        return separator

    for column in table.columns.values():
        if column.source_index is None or not has_ambiguous_decimal_mark(column.labels):
            continue
        if get_format_suffix(path) != ".tsv":
            return ";"
        if example := next(filter(_DECIMAL_POINT.search, column.labels), None):
            raise FileError(
                path,
                f"In the column {column.name!r}, {example} may have a thousands separator, but a "
                "tab-separated file would make it a decimal. Write a .csv file, which keeps the "
                "input's semicolons.",
            )
    return separator


def _choose_decimal_mark(table: DataTable, column: Column, separator: str) -> str:
    """Return the decimal mark of the computed numbers in `column`.

    It is a comma if the output has semicolons, or if the numbers fill a column of decimal commas.
    """
    if separator == ";":
        return ","
    is_filled = table.decimal_mark == "," and column.computed_mask is not None
    if is_filled and any(map(_DECIMAL_COMMA_NUMBER.fullmatch, column.labels)):
        return ","
    return "."
