"""Finding the extent of an xlsx or ods sheet before it is loaded, and removing stray cells.

calamine allocates the whole rectangle around a sheet's cells, and aborts the process if it cannot.
One cell in XFD1048576 makes that rectangle 17 billion cells.

Here an `entry` is the name of a worksheet's XML file in the workbook's ZIP archive.
"""

import io
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat

_BLOCK_BYTES = 2**17
_SMALL_SHEET_CELLS = 200_000
_MAX_STRAY_CELLS = 10
_MIN_ROW_GAP = 1000
_MIN_COLUMN_GAP = 100

_XLSX_WORKBOOK_ENTRY = "xl/workbook.xml"
_XLSX_RELATIONSHIPS_ENTRY = "xl/_rels/workbook.xml.rels"
_ODS_CONTENT_ENTRY = "content.xml"
_ODS_VALUE_ATTRIBUTES = frozenset(["office:value-type", "office:value", "table:formula"])

# A tag such as <c r="B7">, with groups for the column letters and the row number. A self-closing
# tag does not match: it is a cell with a format and no value, which calamine does not store.
_CELL_START_TAG = re.compile(
    rb"""<(?:\w++:)?+c\s(?:[^>]*?\s)??r=["']([A-Z]++)(\d++)[^>]*+(?<!/)>"""
)
_CELL_ELEMENT = re.compile(_CELL_START_TAG.pattern + rb".*?</(?:\w+:)?c>", re.DOTALL)


class SheetBounds(NamedTuple):
    """The 1-based numbers of the last row and column in use, apart from any stray cells."""

    row_count: int
    column_count: int
    has_stray_cells: bool


class SheetSize(NamedTuple):
    """The name and the extent of an ods sheet."""

    name: str
    row_count: int
    column_count: int


def find_sheet_entries(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map each sheet's name to its entry in `archive`. Empty unless it is an xlsx file."""
    entries = set(archive.namelist())
    if _XLSX_WORKBOOK_ENTRY not in entries or _XLSX_RELATIONSHIPS_ENTRY not in entries:
        return {}

    entry_by_relationship_id = {}
    for relationship in ElementTree.fromstring(archive.read(_XLSX_RELATIONSHIPS_ENTRY)):
        # A target is either absolute or relative to /xl.
        target = PurePosixPath("/xl", relationship.get("Target", ""))
        entry_by_relationship_id[relationship.get("Id")] = str(target).lstrip("/")

    entry_by_sheet_name = {}
    workbook = ElementTree.fromstring(archive.read(_XLSX_WORKBOOK_ENTRY))
    for sheet in workbook.iterfind(".//{*}sheet"):
        for attribute_name, value in sheet.items():
            # The namespace of r:id differs between strict and transitional files.
            if attribute_name.endswith("}id") and entry_by_relationship_id.get(value) in entries:
                entry_by_sheet_name[sheet.get("name", "")] = entry_by_relationship_id[value]
    return entry_by_sheet_name


def measure_sheet(archive: zipfile.ZipFile, entry: str) -> SheetBounds:
    """Return the bounds of an xlsx sheet's values. A large, sparse sheet can have stray cells."""
    counts_by_row_text = Counter[bytes]()
    counts_by_column_letters = Counter[bytes]()
    for block in read_row_blocks(archive, entry):
        references = _CELL_START_TAG.findall(block)
        counts_by_column_letters.update(map(itemgetter(0), references))
        counts_by_row_text.update(map(itemgetter(1), references))

    counts_by_row = {int(text): count for text, count in counts_by_row_text.items()}
    counts_by_column = {
        parse_column_letters(letters): count for letters, count in counts_by_column_letters.items()
    }
    last_row = max(counts_by_row, default=0)
    last_column = max(counts_by_column, default=0)
    area = last_row * last_column
    is_half_full = area <= 2 * counts_by_row_text.total()
    if area <= _SMALL_SHEET_CELLS or is_half_full:
        return SheetBounds(last_row, last_column, has_stray_cells=False)

    row_count = _find_table_end(counts_by_row, _MIN_ROW_GAP)
    column_count = _find_table_end(counts_by_column, _MIN_COLUMN_GAP)
    has_stray_cells = row_count < last_row or column_count < last_column
    return SheetBounds(row_count, column_count, has_stray_cells)


def _find_table_end(cell_counts: dict[int, int], min_gap: int) -> int:
    """Return the last row or column, ignoring a few cells that follow a gap of over `min_gap`.

    `cell_counts` maps the number of each row, or of each column, to its number of cells.
    """
    positions = sorted(cell_counts, reverse=True)
    table_end = positions[0]
    stray_count = 0
    for position, previous_position in pairwise(positions):
        stray_count += cell_counts[position]
        if stray_count > _MAX_STRAY_CELLS:
            break
        if position - previous_position > min_gap:
            table_end = previous_position
    return table_end


def measure_ods_sheets(archive: zipfile.ZipFile) -> list[SheetSize]:
    """Return the extent of each sheet's values. Empty unless `archive` is an ods file."""
    if _ODS_CONTENT_ENTRY not in archive.namelist():
        return []
    sizes: list[SheetSize] = []
    row_number = 0
    column_number = 0

    def handle_start_tag(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row_number, column_number
        if tag == "table:table":
            sizes.append(SheetSize(attributes.get("table:name", ""), 0, 0))
            row_number = 0
        elif tag == "table:table-row":
            row_number += _get_repeat_count(attributes, "table:number-rows-repeated")
            column_number = 0
        elif tag in ("table:table-cell", "table:covered-table-cell") and sizes:
            column_number += _get_repeat_count(attributes, "table:number-columns-repeated")
            if not _ODS_VALUE_ATTRIBUTES.isdisjoint(attributes):
                name, row_count, column_count = sizes[-1]
                if row_number != row_count or column_number > column_count:
                    sizes[-1] = SheetSize(name, row_number, max(column_count, column_number))

    parser = expat.ParserCreate()
    parser.StartElementHandler = handle_start_tag
    with archive.open(_ODS_CONTENT_ENTRY) as file:
        try:
            parser.ParseFile(file)
        except expat.ExpatError as error:
            raise ElementTree.ParseError(str(error)) from None
    return sizes


def _get_repeat_count(attributes: dict[str, str], attribute_name: str) -> int:
    text = attributes.get(attribute_name, "")
    return int(text) if text.isdecimal() else 1


def remove_stray_cells(
    archive: zipfile.ZipFile, entry: str, bounds: SheetBounds
) -> tuple[io.BytesIO, list[str]]:
    """Return a copy of the workbook without `entry`'s cells beyond `bounds`, and their references.

    A reference is a cell's address, such as "XFD15".
    """
    removed_references = []

    def filter_cell(cell: re.Match[bytes]) -> bytes:
        column_letters, row_text = cell.groups()
        row_number = int(row_text)
        column_number = parse_column_letters(column_letters)
        if row_number <= bounds.row_count and column_number <= bounds.column_count:
            return cell[0]
        removed_references.append((column_letters + row_text).decode())
        return b""

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new_archive:
        for name in archive.namelist():
            with new_archive.open(name, "w") as output:
                if name == entry:
                    for block in read_row_blocks(archive, entry):
                        output.write(_CELL_ELEMENT.sub(filter_cell, block))
                else:
                    with archive.open(name) as original:
                        shutil.copyfileobj(original, output)
    content.seek(0)
    return content, removed_references


def read_row_blocks(archive: zipfile.ZipFile, entry: str) -> Iterator[bytes]:
    """Yield the XML of `entry` in blocks that end between rows."""
    pending = b""
    with archive.open(entry) as file:
        while block := file.read(_BLOCK_BYTES):
            head, tag_end, tail = block.rpartition(b"row>")
            if tag_end:
                yield pending + head + tag_end
                pending = b""
            pending += tail
    yield pending


def parse_column_letters(letters: bytes) -> int:
    """Return the 1-based number of a spreadsheet column: A is 1, and AA is 27."""
    column_number = 0
    for letter in letters:
        column_number = 26 * column_number + letter - ord("A") + 1
    return column_number
