"""Reading a data file in any supported format, which is detected from the content."""

import re
from dataclasses import replace
from pathlib import Path

lazy import pandas as pd

from bnstudio.core.data import sniffer
from bnstudio.core.data.arff import parse_arff
from bnstudio.core.data.cell_formats import format_typed_cell
from bnstudio.core.data.delimited_reader import read_delimited_table
from bnstudio.core.data.number_formats import TYPED_DECIMAL_MARK
from bnstudio.core.data.sources import TypedSource
from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import build_table, normalise_cell
from bnstudio.core.data.workbooks import open_workbook
from bnstudio.core.errors import BnError, FileError
from bnstudio.core.utils.file_io import (
    buffer_pipe,
    detect_file_encoding,
    is_legacy_encoding,
    open_input,
    read_text,
)
from bnstudio.core.utils.path_types import PathLike

DATA_FILE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".tab",
    ".dat",
    ".data",
    ".cas",
    ".arff",
    ".xlsx",
    ".xls",
    ".ods",
)

_FORMAT_SAMPLE_BYTES = 2**16
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # ZIP (xlsx, ods) and OLE2 (xls).
_ARFF_SIGNATURE = re.compile(rb"(?im)^\W*@relation\b")


def read_table(path: PathLike, sheet: str = "", header_row: int | None = None) -> DataTable:
    """Read a table of cases from a data file.

    The formats are delimited text, Netica case files, ARFF, and Excel and OpenDocument workbooks,
    each optionally gzipped. The format, the encoding and the separator are detected from the
    content. Titles, a row of units, empty rows, repeated headers and footers do not become cases.

    Parameters
    ----------
    path
        The file or named pipe to read.
    sheet
        The name of the worksheet, if the file is a workbook. By default, the first one that
        contains a table is read, with visible sheets before hidden ones.
    header_row
        The 1-based number of the header row, or 0 if there is none. By default it is detected.
        It does not apply to ARFF.

    Returns
    -------
    DataTable
        The cases, for `fit`, `learn`, `predict` and the other functions that take data. Later
        changes to the file do not affect it.

    Raises
    ------
    FileError
        If the file cannot be opened or parsed, has no data, or exceeds a size limit.
    """
    try:
        with buffer_pipe(path) as is_pipe:
            table = _read_any_format(path, sheet, header_row)
    except FileError:
        raise
    except BnError as error:
        raise FileError(path, str(error), getattr(error, "line", None)) from error
    return replace(table, path="" if is_pipe else str(Path(path).absolute()))


def _read_any_format(path: PathLike, sheet_name: str, header_row: int | None) -> DataTable:
    with open_input(path) as file:
        first_bytes = file.read(_FORMAT_SAMPLE_BYTES)
    if first_bytes.startswith(_WORKBOOK_SIGNATURES):
        return sniffer.exclude_footer(_read_workbook_table(path, sheet_name, header_row))

    encoding = detect_file_encoding(path)
    # Without its NUL bytes, UTF-16 text matches an ASCII pattern too.
    if _ARFF_SIGNATURE.search(first_bytes.replace(b"\0", b"")):
        table = parse_arff(read_text(path))
    else:
        table = sniffer.exclude_footer(read_delimited_table(path, encoding, header_row))

    if not is_legacy_encoding(encoding):
        return table
    warning = (
        f"The file is not valid UTF-8, and its encoding was guessed to be {encoding}. "
        "If any characters look wrong, save it as UTF-8."
    )
    return replace(table, legacy_encoding=encoding, warnings=(warning, *table.warnings))


def _read_workbook_table(path: PathLike, sheet_name: str, header_row: int | None) -> DataTable:
    with open_workbook(path, keep_cell_text=True) as workbook:
        sheet_names = workbook.sheet_names
        sheet = workbook.read_sheet(sheet_name) if sheet_name else workbook.read_main_sheet()

    header = sniffer.find_header(sheet.rows, header_row)
    units_row_count = 1 if header.has_units else 0
    frame_with_units = pd.DataFrame(
        sheet.rows[header.data_start - units_row_count :],
        columns=range(len(header.cells)),
        dtype=object,
    )
    sheet.rows.clear()  # Frees the row lists before the table is built.
    frame = frame_with_units.iloc[units_row_count:]
    source = TypedSource(frame, first_row_number=header.data_start + 1)

    sample = frame.iloc[: sniffer.TYPE_SAMPLE_ROWS].map(normalise_cell)
    numeric_flags = [sniffer.should_store_as_floats(cells.tolist()) for _, cells in sample.items()]
    # True equals 1 to pandas, so cells become text before they are compared.
    chunks = (chunk.map(normalise_cell) for chunk in source.read_chunks())
    headings = list(map(format_typed_cell, header.cells))
    table = build_table(header.cells, chunks, source, numeric_flags, source_headings=headings)

    if header.has_units:
        source_with_units = TypedSource(frame_with_units, first_row_number=header.data_start)
        table = table.with_units_row(source_with_units)
    return replace(
        table,
        decimal_mark=TYPED_DECIMAL_MARK,
        sheet_name=sheet.name,
        sheet_names=sheet_names,
        warnings=(*sheet.warnings, *header.warnings, *table.warnings),
    )
