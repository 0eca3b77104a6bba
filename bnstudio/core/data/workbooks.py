"""Loading spreadsheet workbooks with calamine, after checking their size against the limits."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple
lazy from xml.etree import ElementTree

lazy import python_calamine

from bnstudio.core.data.cell_formats import DisplayedCell
from bnstudio.core.errors import DataError, FileError, LimitError
from bnstudio.core.utils import limits
from bnstudio.core.utils.file_io import open_input
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.path_types import PathLike
lazy from bnstudio.core.data import sheet_bounds, xlsx_cells


class Worksheet(NamedTuple):
    """The cell values of a sheet, starting at A1, and the warnings from reading it."""

    name: str
    rows: list[list[Any]]
    warnings: tuple[str, ...]


class _SheetContent(IntEnum):
    """What a sheet contains, in ascending order of preference as the main sheet."""

    EMPTY = 0
    VALUES = 1
    TABLE = 2


class Workbook:
    """A workbook whose sheets are loaded one at a time, each after a check of its size.

    With `keep_cell_text`, error values, uncached formulas and zero-padded integers are read as
    `DisplayedCell`s.
    """

    def __init__(self, content: bytes, *, keep_cell_text: bool = False) -> None:
        self._keep_cell_text = keep_cell_text
        self._archive = None
        self._entry_by_sheet_name: dict[str, str] = {}
        if zipfile.is_zipfile(io.BytesIO(content)):
            self._archive = zipfile.ZipFile(io.BytesIO(content))
            limits.check_workbook_bytes(sum(entry.file_size for entry in self._archive.infolist()))
            self._entry_by_sheet_name = sheet_bounds.find_sheet_entries(self._archive)
            # calamine loads every sheet of an ods file when it opens it.
            limits.check_loaded_worksheets(sheet_bounds.measure_ods_sheets(self._archive))
        self._workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.sheet_names = tuple(self._workbook.sheet_names)

    def read_sheet(self, name: str) -> Worksheet:
        """Read the sheet called `name`, or raise `DataError` if there is none."""
        if name not in self.sheet_names:
            raise DataError(
                f"There is no sheet called {name!r}. The sheets are {', '.join(self.sheet_names)}."
            )
        sheet, warnings = self._load_sheet(name)
        return self._convert_sheet(sheet, warnings)

    def read_main_sheet(self) -> Worksheet:
        """Read the first sheet that has a table, or else any value. Visible sheets come first."""
        visible = python_calamine.SheetVisibleEnum.Visible
        candidates = sorted(
            self._workbook.sheets_metadata, key=lambda metadata: metadata.visible != visible
        )
        if not candidates:
            raise DataError("The workbook has no sheets.")

        best_content = None
        non_empty_count = 0
        for metadata in candidates:
            try:
                sheet, warnings = self._load_sheet(metadata.name)
            except LimitError:
                # An oversized sheet is an error only if it might have been the one to read.
                if best_content != _SheetContent.TABLE:
                    raise
                non_empty_count += 1
                continue

            content = _classify_sheet(sheet)
            if content != _SheetContent.EMPTY:
                non_empty_count += 1
            if best_content is None or content > best_content:
                best_content = content
                best_sheet = sheet
                best_warnings = warnings

        if non_empty_count > 1:
            warning = (
                f"The sheet {best_sheet.name!r} was read, of {non_empty_count} that hold data."
            )
            best_warnings = (warning, *best_warnings)
        return self._convert_sheet(best_sheet, best_warnings)

    def _load_sheet(self, name: str) -> tuple[python_calamine.CalamineSheet, tuple[str, ...]]:
        """Return a sheet without its stray cells, and a warning if it had any."""
        workbook = self._workbook
        warnings: tuple[str, ...] = ()
        entry = self._entry_by_sheet_name.get(name)
        if self._archive and entry:
            bounds = sheet_bounds.measure_sheet(self._archive, entry)
            limits.check_worksheet_cells(name, bounds.row_count, bounds.column_count)
            if bounds.has_stray_cells:
                content, references = sheet_bounds.remove_stray_cells(self._archive, entry, bounds)
                workbook = python_calamine.CalamineWorkbook.from_filelike(content)
                warnings = (
                    f"Cells far outside the table were left out: {format_list(references)}.",
                )

        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        limits.check_worksheet_cells(name, sheet.total_height, sheet.total_width)
        return sheet, warnings

    def _convert_sheet(
        self, sheet: python_calamine.CalamineSheet, warnings: tuple[str, ...]
    ) -> Worksheet:
        # This scan comes first, and always runs, because it rejects values that crash calamine.
        displayed_cells = []
        entry = self._entry_by_sheet_name.get(sheet.name)
        if self._archive and entry:
            displayed_cells = list(xlsx_cells.find_displayed_cells(self._archive, entry))

        rows = _read_rows(sheet, preserve_errors=self._keep_cell_text)
        if not self._keep_cell_text:
            return Worksheet(sheet.name, rows, warnings)

        _replace_error_cells(rows)
        for (row_index, column_index), cell in displayed_cells:
            if 0 <= row_index < len(rows) and column_index < len(rows[row_index]):
                rows[row_index][column_index] = cell

        uncached_formula_count = sum(cell.value == "" for _, cell in displayed_cells)
        if uncached_formula_count:
            warnings += (
                f"{format_count(uncached_formula_count, 'formula')} with no saved value: read as "
                "missing. To compute the values, open the workbook in a spreadsheet program and "
                "save it.",
            )
        return Worksheet(sheet.name, rows, warnings)


def _classify_sheet(sheet: python_calamine.CalamineSheet) -> _SheetContent:
    """Classify `sheet`. A table has at least two columns, a header and two rows of data."""
    if sheet.width >= 2 and sheet.height >= 3:
        return _SheetContent.TABLE
    return _SheetContent.VALUES if sheet.height > 0 else _SheetContent.EMPTY


def _read_rows(sheet: python_calamine.CalamineSheet, *, preserve_errors: bool) -> list[list[Any]]:
    try:
        return sheet.to_python(skip_empty_area=False, preserve_errors=preserve_errors)
    except BaseException as error:
        # A large negative value makes calamine panic. PyO3's exception for that cannot be imported.
        if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
            raise
        raise DataError(
            f"The sheet {sheet.name!r} has a date or duration that is out of range ({error}). "
            "Correct that cell, or format it as a number."
        ) from None


def _replace_error_cells(rows: list[list[Any]]) -> None:
    """Replace errors such as #DIV/0!, in place, with missing values that keep their text."""
    error_type = python_calamine.CellError
    for row in rows:
        if error_type in map(type, row):
            row[:] = [
                DisplayedCell("", cell.value) if isinstance(cell, error_type) else cell
                for cell in row
            ]


@contextmanager
def open_workbook(path: PathLike, *, keep_cell_text: bool = False) -> Iterator[Workbook]:
    """Open a `Workbook`, and convert the errors from reading it to `FileError`."""
    with open_input(path) as file:
        content = file.read(limits.MAX_FILE_BYTES)
    try:
        yield Workbook(content, keep_cell_text=keep_cell_text)
    except (
        python_calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
    ) as error:
        raise FileError(path, f"The workbook is damaged or protected ({error}).") from None
    except (DataError, LimitError) as error:
        raise FileError(path, str(error)) from None


def read_workbook_sheets(path: PathLike) -> Iterator[tuple[str, list[list[Any]]]]:
    """Yield the name and the rows of each sheet."""
    with open_workbook(path) as workbook:
        for name in workbook.sheet_names:
            yield name, workbook.read_sheet(name).rows
