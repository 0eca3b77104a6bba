"""Reading delimited text: CSV, TSV, space-separated text and Netica case files.

The layout is detected from a sample of lines with the `csv` module. The whole file is then parsed
in chunks by pandas.
"""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

lazy import pandas as pd

from bnstudio.core.data import sniffer
from bnstudio.core.data.sources import DelimitedSource, TextSnapshot
from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import build_table, normalise_cell
from bnstudio.core.data.text_filters import (
    WHITESPACE_SEPARATOR,
    QuoteEscaper,
    protect_padding,
    remove_comments,
    restore_padding,
)
from bnstudio.core.errors import DataError, ParseError
from bnstudio.core.utils.file_io import open_input
from bnstudio.core.utils.path_types import PathLike

_CELLS_PER_CHUNK = 2_000_000
_MAX_QUOTED_LENGTH = 40
_DECIMAL_MARK_BY_SEPARATOR = frozendict({";": ",", ",": "."})
_PANDAS_FIELD_COUNT_ERROR = re.compile(r"Expected \d+ fields in line (?P<line_number>\d+).*")


def read_delimited_table(path: PathLike, encoding: str, header_row: int | None) -> DataTable:
    """Read a delimited text file. `header_row` is as in `read_table`."""
    snapshot = _read_snapshot(path, encoding)
    lines, separator, has_comments = _sample_lines(snapshot, path)
    rows = sniffer.split_rows(lines, separator)
    header = sniffer.find_header(rows, header_row)
    sample_rows = [row for row in rows[header.data_start :] if row]

    names = list(map(str, header.cells))
    if header.row_index is None:
        source_headings = names.copy()
    else:
        source_headings = _parse_verbatim_row(lines, separator, header.row_index)
    if sniffer.has_row_names(len(names), sample_rows, separator):
        names.insert(0, "")
        source_headings.insert(0, "")

    # One more column than any sampled row needs receives the extra cell of an overlong row.
    header_width = len(names)
    column_count = max([header_width, *map(len, sample_rows)]) + 1
    names += [""] * (column_count - header_width)
    source_headings += [""] * (column_count - len(source_headings))

    numeric_flags = [
        sniffer.should_store_as_floats([row[index] for row in sample_rows if index < len(row)])
        for index in range(column_count)
    ]
    source = DelimitedSource(
        snapshot, separator, has_comments, column_count, first_row_number=header.data_start + 1
    )
    chunks = _parse_chunks(source, numeric_flags, header_width)
    try:
        table = build_table(names, chunks, source, numeric_flags, source_headings=source_headings)
    except pd.errors.ParserError as error:
        raise DataError(_describe_parser_error(error, header.data_start)) from None

    if header.has_units:
        table = table.with_units_row(replace(source, first_row_number=header.data_start))
    return replace(
        table,
        decimal_mark=_DECIMAL_MARK_BY_SEPARATOR.get(separator, ""),
        warnings=(*header.warnings, *table.warnings),
    )


def _read_snapshot(path: PathLike, encoding: str) -> TextSnapshot:
    with open_input(path) as file:
        try:
            return TextSnapshot.from_stream(io.TextIOWrapper(file, encoding, newline=""))
        except UnicodeError as error:
            raise DataError(f"The text cannot be decoded ({error}).") from None


def _sample_lines(snapshot: TextSnapshot, path: PathLike) -> tuple[list[str], str, bool]:
    """Return the first lines without comments, their separator, and whether comments apply."""
    with snapshot.open_text() as stream:
        lines = list(itertools.islice(stream, sniffer.TYPE_SAMPLE_ROWS))

    suffixes = Path(str(path).lower()).suffixes
    is_netica = ".cas" in suffixes or sniffer.has_netica_comments(lines)
    if is_netica:
        uncommented_text = remove_comments("".join(lines))
        lines = list(io.StringIO(uncommented_text))

    separator = sniffer.find_separator(lines, has_csv_suffix=".csv" in suffixes)
    if is_netica and separator == "\t":
        # Netica aligns columns with runs of tabs. Then every line has the same number of words.
        word_counts = {len(line.split()) for line in lines} - {0}
        if len(word_counts) == 1:
            separator = WHITESPACE_SEPARATOR
    return lines, separator, is_netica


def _parse_verbatim_row(lines: Sequence[str], separator: str, row_index: int) -> list[str]:
    """Return the cells of one row, with their leading spaces and literal quotation marks."""
    escaper = QuoteEscaper(separator)
    protected_lines = [protect_padding(escaper.escape_cells(line), separator) for line in lines]
    rows = sniffer.split_rows(protected_lines, separator)
    return restore_padding(rows[row_index])


def _parse_chunks(
    source: DelimitedSource, numeric_flags: Sequence[bool], header_width: int
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `source`, in which only an empty cell is NaN."""
    text_dtypes = {
        index: object for index, is_numeric in enumerate(numeric_flags) if not is_numeric
    }
    rows_per_chunk = _CELLS_PER_CHUNK // source.column_count
    first_row_number = source.first_row_number
    for chunk in source.parse_chunks(
        rows_per_chunk, dtype=text_dtypes, keep_default_na=False, na_values=[""]
    ):
        _check_row_lengths(chunk, header_width, first_row_number)
        first_row_number += len(chunk)
        yield chunk


def _check_row_lengths(chunk: pd.DataFrame, header_width: int, first_row_number: int) -> None:
    """Raise `ParseError` if `chunk` has a value beyond the first `header_width` columns."""
    extra_columns = chunk.iloc[:, header_width:].reset_index(drop=True)
    for _, cells in extra_columns.items():
        filled_cells = cells.dropna()
        for row_index, cell in zip(filled_cells.index, filled_cells, strict=True):
            if text := normalise_cell(cell):
                raise ParseError(
                    f"This row has more cells than the header's {header_width}; the first extra "
                    f"one is {text[:_MAX_QUOTED_LENGTH]!r}. A cell that holds the separator needs "
                    "quotes.",
                    first_row_number + row_index,
                )


def _describe_parser_error(error: Exception, skipped_row_count: int) -> str:
    """Reword an error of pandas, whose line numbers exclude the rows above the data."""
    detail = str(error).removeprefix("Error tokenizing data. C error: ").strip()
    hint = " A quotation mark is never closed." if "EOF inside" in detail else ""
    if match := _PANDAS_FIELD_COUNT_ERROR.search(detail):
        row_number = int(match["line_number"]) + skipped_row_count
        detail = detail.replace(match[0], f"row {row_number} has too many cells")
    return f"The rows under the header cannot be read ({detail}).{hint}"
