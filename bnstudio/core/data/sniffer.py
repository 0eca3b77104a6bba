"""Heuristics that detect a file's layout: its separator, header, units row and footer."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.settings import DEFAULT_NA_VALUES
from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import (
    MAX_INTEGER_DIGITS,
    MAX_NUMERIC_LABEL_COUNT,
    normalise_cell,
)
from bnstudio.core.data.text_filters import WHITESPACE_SEPARATOR
from bnstudio.core.errors import DataError

type Rows = Sequence[Sequence[object]]

NO_SEPARATOR = "\x1f"
"""The separator of a single-column file: a control character that does not occur in text."""

TYPE_SAMPLE_ROWS = 3000
"""The number of rows that a reader samples for `should_store_as_floats`."""

_LAYOUT_SAMPLE_ROWS = 100
_SEPARATORS_BY_PRIORITY = "\t;|,"
_MIN_SEPARATOR_SCORE = 0.3
_SUFFICIENT_SEPARATOR_SCORE = 0.9
_MIN_WHITESPACE_SCORE = 0.7
_HEADER_LOOKAHEAD_ROWS = 7
_MAX_NOTES_UNDER_FOOTER = 10
_MAX_NON_NUMERIC_LABELS = 9

_NETICA_FIRST_LINE = re.compile(r"\s*/[/*]|.*\b(IDnum|NumCases)\b")
_FOOTER = re.compile(
    r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt):?( \(.*\))?|(sources?|notes?) ?:.+|```"
)
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_CENSORED_NUMBER = re.compile(r"[<>≤≥~]=? ?[-+]?[\d.,]+")
_FLOAT_LITERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_POSSIBLE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Header(NamedTuple):
    """The header of a table.

    Attributes
    ----------
    cells
        The cells of the header row, or generated names if there is none.
    row_index
        The index of the header row, or None.
    data_start
        The index of the first row of data.
    has_units
        Whether the row before `data_start` has units of measurement.
    warnings
        The assumptions to report to the user.
    """

    cells: list[object]
    row_index: int | None
    data_start: int
    has_units: bool
    warnings: tuple[str, ...]


def has_netica_comments(lines: Sequence[str]) -> bool:
    """Return whether `lines` start a Netica case file, the only format in which // is a comment.

    Its first non-empty line is a comment, such as `// ~->[CASE-1]->~`, or is a header with IDnum
    or NumCases.
    """
    first_line = next((line for line in lines if line.strip()), "")
    return _NETICA_FIRST_LINE.match(first_line) is not None


def split_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Parse `lines` as delimited text, skipping the spaces after each separator."""
    if separator == WHITESPACE_SEPARATOR:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise DataError(f"A quotation mark seems never to be closed ({error}).") from None


def find_separator(lines: Sequence[str], *, has_csv_suffix: bool) -> str:
    """Return the separator that splits the first `lines` into the most consistent cell counts.

    Tab, semicolon, bar and comma are scored by `_score_separator`, and the first that scores
    well is chosen. So the semicolon wins in `a;1,5`, where the comma splits rows as consistently.
    If none fits, the result is `WHITESPACE_SEPARATOR` or, for a single column, `NO_SEPARATOR`.
    """
    lines = lines[:_LAYOUT_SAMPLE_ROWS]
    scores = {
        separator: _score_separator(lines, separator) for separator in _SEPARATORS_BY_PRIORITY
    }
    best_score = max(scores.values())
    if best_score >= _MIN_SEPARATOR_SCORE:
        required_score = min(_SUFFICIENT_SEPARATOR_SCORE, best_score)
        return next(separator for separator, score in scores.items() if score >= required_score)

    if has_csv_suffix:
        # In a .csv file, two words such as "very high" are more likely one label than two cells.
        word_counts = map(len, split_rows(lines, WHITESPACE_SEPARATOR))
        if max(word_counts, default=0) <= 2:
            return NO_SEPARATOR
    required_score = 1.0 if has_csv_suffix else _MIN_WHITESPACE_SCORE
    if _score_separator(lines, WHITESPACE_SEPARATOR) >= required_score:
        return WHITESPACE_SEPARATOR
    return NO_SEPARATOR


def _score_separator(lines: Sequence[str], separator: str) -> float:
    """Return the fraction of non-empty rows that have the most common cell count, if that is > 1.

    A comma or a space scores 0 if it splits the data but not the heading above them. In the lines
    `Price`, `1,5` and `2,5`, the comma is a decimal mark.
    """
    rows = [row for row in split_rows(lines, separator) if row]
    if not rows:
        return 0.0
    [(modal_width, modal_count)] = Counter(map(len, rows)).most_common(1)
    if modal_width < 2:
        return 0.0

    # A header can be one cell short, because R writes no heading over its row names.
    min_width = max(modal_width - 1, 2)
    first_split_index = next(index for index, row in enumerate(rows) if len(row) >= min_width)
    if first_split_index == 1 and separator in (",", WHITESPACE_SEPARATOR):
        # Unless the second row is data, it is the header, and the first row is a title.
        second_row = rows[1]
        if _are_all_numbers(second_row) or second_row in rows[2:]:
            return 0.0
    return modal_count / len(rows)


def find_header(rows: Rows, header_row: int | None) -> Header:
    """Return the header among the first `rows` of a file.

    `header_row` is the user's choice: a 1-based row number, 0 for no header, or None to detect it.
    """
    if header_row is not None and header_row < 0:
        raise DataError(f"The header row must be 1 or more, or 0 for no header, not {header_row}.")
    index = header_row - 1 if header_row else _find_table_start(rows[:_LAYOUT_SAMPLE_ROWS])
    if index >= len(rows):
        raise DataError(f"Row {header_row} cannot be the header: the data end before it.")

    table_rows = rows[index : index + _LAYOUT_SAMPLE_ROWS]
    if header_row == 0 or (header_row is None and _starts_with_data(table_rows)):
        names: list[object] = [f"Column {column + 1}" for column in range(len(rows[index]))]
        warning = "The first row was taken as data, not as a header, so the columns are numbered."
        return Header(names, row_index=None, data_start=index, has_units=False, warnings=(warning,))

    warnings = []
    has_title = any(normalise_cell(cell) for row in rows[:index] for cell in row)
    if has_title:
        warnings.append(f"Row {index + 1} was taken as the header.")

    data_start = index + 1
    has_units = _starts_with_units(table_rows[1:])
    if has_units:
        warnings.append(f"Row {index + 2} was taken for units, and is not analysed.")
        data_start += 1
    return Header(list(rows[index]), index, data_start, has_units, tuple(warnings))


def _find_table_start(rows: Rows) -> int:
    """Return the index of the table's first row, after any titles.

    The table's width is the upper quartile of the rows' counts of non-empty cells. A row narrower
    than that is a title if it has at most half as many cells, or if an empty row follows it: for
    example `Coffee survey,,` above three columns.

    A wider row is suspect if it is not full, precedes an empty row or starts with #. It is a title
    only if a later row looks like a header: for example `Coffee survey, wave 1` directly above
    `roast,size,ok`.
    """
    text_rows = _normalise_rows(rows)
    filled_counts = [sum(map(bool, row)) for row in text_rows]
    sorted_counts = sorted(count for count in filled_counts if count)
    if not sorted_counts:
        raise DataError("There is no data.")
    table_width = sorted_counts[len(sorted_counts) * 3 // 4]

    for index, (row, filled_count) in enumerate(zip(text_rows, filled_counts, strict=True)):
        # R writes one column as a single heading over rows such as `"1" "a"`.
        is_single_heading = len(row) == filled_count == 1 and table_width == 2
        if is_single_heading and _are_numbered(text_rows[index + 1 :]):
            return index

        # pandas writes an empty heading over its index, as in `,Smoker`.
        has_empty_corner = filled_count > 0 and not row[0] and filled_count == table_width - 1
        is_full = filled_count >= table_width or has_empty_corner
        precedes_empty_row = not any(filled_counts[index + 1 : index + 2])
        if not is_full and (filled_count <= table_width / 2 or precedes_empty_row):
            continue

        may_be_title = filled_count < table_width or precedes_empty_row or row[0].startswith("#")
        if not may_be_title:
            return index
        later_indices = range(index + 1, len(rows))[:_HEADER_LOOKAHEAD_ROWS]
        has_later_header = any(
            filled_counts[later_index] >= table_width
            and _starts_with_headings(text_rows[later_index:])
            for later_index in later_indices
        )
        if not has_later_header:
            return index
    return filled_counts.index(max(filled_counts))


def _starts_with_headings(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row differs in kind from the rows below, as a header does.

    None of its cells may be a number or recur in its column. At least two columns, and at least
    half of them, must be numeric or repeat their values: `size` over 1.5 and 2.5, or `ok` over
    yes, no, yes and no.
    """
    columns = [(heading, cells) for heading, cells in _split_columns(rows) if heading]
    if any(heading in cells or _NUMBER.fullmatch(heading) for heading, cells in columns):
        return False
    regular_count = sum(
        _are_all_numbers(cells) or len(set(cells)) <= len(cells) / 2
        for _, cells in columns
        if cells
    )
    return regular_count >= max(len(columns) / 2, 2)


def _starts_with_data(rows: Rows) -> bool:
    """Return whether the first row is all numbers, such as `5.1,3.5,1.4`, and so is no header.

    The exception is a pivot table such as `,2023,2024`, which has an empty corner cell, distinct
    integers as column headings, and distinct row headings.
    """
    if not _are_all_numbers(rows[0]):
        return False
    corner, *row_headings = [normalise_cell(row[0]) if row else "" for row in rows]
    column_headings = [normalise_cell(cell) for cell in rows[0][1:]]
    is_pivot_table = (
        not corner
        and all(row_headings)
        and _are_several_and_distinct(row_headings)
        and all(map(str.isdigit, column_headings))
        and _are_several_and_distinct(column_headings)
    )
    return not is_pivot_table


def _starts_with_units(rows: Rows) -> bool:
    """Return whether the first row has units, such as `mg/l` over 1.5, 2.5 and 3.5.

    It must have text over a numeric column and no number over any, and none of its cells may recur
    in its column. A missing-value code is not text, and a censored value such as <0.4 is a number.
    """
    columns = _split_columns(_normalise_rows(rows))
    if any(first_cell in cells for first_cell, cells in columns):
        return False
    candidates = [
        first_cell
        for first_cell, cells in columns
        if first_cell
        and first_cell not in DEFAULT_NA_VALUES
        and len(cells) > 2
        and _are_all_numbers(cells)
    ]
    has_number = any(
        _NUMBER.fullmatch(text) or _CENSORED_NUMBER.fullmatch(text) for text in candidates
    )
    return bool(candidates) and not has_number


def has_row_names(header_width: int, rows: Sequence[Sequence[str]], separator: str) -> bool:
    """Return whether the data `rows` start with row names that have no heading, as R writes them.

    Every row then has one cell more than the header, and the first cells are distinct. A trailing
    separator (`a,x,`) or an unquoted decimal comma (`a,36,5`) also adds a cell, and is ruled out.
    """
    if not rows or any(len(row) != header_width + 1 for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows):
        return False
    has_trailing_separators = not any(row[-1].strip() for row in rows)
    has_decimal_commas = separator == "," and all(row[-1].isdigit() for row in rows)
    return not has_trailing_separators and not has_decimal_commas


def should_store_as_floats(sample_cells: Sequence[str]) -> bool:
    """Return whether a column can be parsed as floats while it is read, judging by a sample.

    That is faster and smaller than labels, but must lose nothing. The sample needs more than
    `MAX_NUMERIC_LABEL_COUNT` distinct literals such as -1.25, and fewer than 10 other values. It
    is rejected if every point could separate thousands, as in 1.234, or if an integer is too long
    for a float. Such columns stay labels, which `ParsedColumn` parses later.
    """
    unique_texts = {cell.strip() for cell in sample_cells}
    literals = [text for text in unique_texts if _FLOAT_LITERAL.fullmatch(text)]
    if len(literals) <= MAX_NUMERIC_LABEL_COUNT:
        return False
    if len(unique_texts) - len(literals) > _MAX_NON_NUMERIC_LABELS:
        return False

    decimals = [text for text in literals if "." in text]
    if decimals and all(map(_POSSIBLE_THOUSANDS.fullmatch, decimals)):
        return False
    return not any(len(text) > MAX_INTEGER_DIGITS and text.isdigit() for text in literals)


def exclude_footer(table: DataTable) -> DataTable:
    """Return `table` with a footer, such as `Total,543` or `Source: census`, no longer as cases."""
    footer_start = _find_footer_start(table)
    if footer_start == len(table):
        return table

    footer_row_numbers = table.row_numbers[footer_start:].tolist()
    warning = (
        f"From row {footer_row_numbers[0]:,} on there are totals or notes, which are not analysed."
    )
    return replace(
        table.select_rows(np.arange(footer_start)),
        warnings=(*table.warnings, warning),
        empty_row_numbers=table.empty_row_numbers,
        excluded_row_numbers=[*table.excluded_row_numbers, *footer_row_numbers],
    )


def _find_footer_start(table: DataTable) -> int:
    """Return the index of the first footer row, or the row count if there is none.

    A footer row's first non-empty cell matches `_FOOTER` and is unique in its column. The scan
    runs upwards and never takes the first two rows. It passes over a few single-cell rows, which
    are notes only if a footer row is above them.
    """
    footer_start = len(table)
    for row in reversed(range(2, len(table))):
        filled_columns = [column for column in table.columns.values() if column.get_cell_text(row)]
        first_column = filled_columns[0]
        has_footer_text = _FOOTER.fullmatch(first_column.get_cell_text(row))
        if has_footer_text and first_column.label_counts[first_column.codes[row]] == 1:
            footer_start = row
            continue

        may_be_note = len(filled_columns) == 1 and len(table.columns) > 1
        if not may_be_note or footer_start - row > _MAX_NOTES_UNDER_FOOTER:
            break
    return footer_start


def _normalise_rows(rows: Rows) -> list[list[str]]:
    return [list(map(normalise_cell, row)) for row in rows]


def _split_columns(rows: Sequence[Sequence[str]]) -> list[tuple[str, list[str]]]:
    """Return each cell of the first row, with the non-empty cells below it."""
    columns = itertools.zip_longest(*rows, fillvalue="")
    return [(first_cell, [cell for cell in cells if cell]) for first_cell, *cells in columns]


def _are_all_numbers(cells: Sequence[object]) -> bool:
    """Return whether every cell is a number, is empty, or is the missing-value code ? or *."""
    texts = map(normalise_cell, cells)
    return all(text in ("", "?", "*") or _NUMBER.fullmatch(text) for text in texts)


def _are_numbered(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the non-empty rows start with 1, 2, 3 and so on."""
    non_empty_rows = filter(any, rows)
    return all(row[0] == str(row_number) for row_number, row in enumerate(non_empty_rows, 1))


def _are_several_and_distinct(texts: Sequence[str]) -> bool:
    return len(texts) > 1 and len(set(texts)) == len(texts)
