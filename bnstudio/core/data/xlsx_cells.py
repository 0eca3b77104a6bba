"""Reading what calamine omits from an xlsx sheet: zero padding, and formulas with no value.

The sheet's XML is scanned with regular expressions, so that blocks without such cells are skipped.
"""

import html
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from bnstudio.core.data.cell_formats import DisplayedCell
from bnstudio.core.data.sheet_bounds import parse_column_letters, read_row_blocks
from bnstudio.core.errors import DataError

type CellIndex = tuple[int, int]

_STYLES_ENTRY = "xl/styles.xml"
_NUMERIC_CELL_TYPE = b"n"
_MIN_DURATION_DAYS = -1e9
_BUILT_IN_FORMATS = {"46": "[h]:mm:ss"}  # The only built-in duration format, by numFmtId.

_DURATION_FORMAT = re.compile(r"(?i)\[(h+|m+|s+)\]")
_PADDED_FORMAT = re.compile(r"0[- 0]*0")
_FORMAT_ESCAPE = re.compile(r'["\\]')
# The groups are the attributes and the content of a <c> element.
_CELL_ELEMENT = re.compile(rb"<(?:\w++:)?+c(\s[^>]*+)(?<!/)>(.*?)</(?:\w+:)?c>", re.DOTALL)
_ATTRIBUTE = re.compile(rb"""(\w+)=["']([^"']*)""")
_REFERENCE = re.compile(rb"(?P<column>[A-Z]+)(?P<row>\d+)")
_NUMERIC_VALUE = re.compile(rb"<(?:\w+:)?v>(-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)<")
# The text of an <f> element that no non-empty <v> element follows.
_UNCACHED_FORMULA = re.compile(rb">([^<]+)</(?:\w+:)?f>(?!\s*<(?:\w+:)?v[^>/]*>[^<])")


def find_displayed_cells(
    archive: zipfile.ZipFile, entry: str
) -> Iterator[tuple[CellIndex, DisplayedCell]]:
    """Yield the zero-padded integers and uncached formulas of `entry`, by 0-based row and column.

    Raise `DataError` for a negative duration on which calamine would panic, printing to stderr.
    """
    format_by_style = _read_number_formats(archive)
    style_attribute = re.compile(rb"""\ss=["'](?:%b)["']""" % b"|".join(format_by_style))
    for block in read_row_blocks(archive, entry):
        has_formulas = b"f>" in block and _UNCACHED_FORMULA.search(block) is not None
        has_styled_cells = bool(format_by_style) and style_attribute.search(block) is not None
        if not has_formulas and not has_styled_cells:
            continue

        for attribute_text, content in _CELL_ELEMENT.findall(block):
            formula = _UNCACHED_FORMULA.search(content) if has_formulas else None
            if not formula and not style_attribute.search(attribute_text):
                continue
            attributes = dict(_ATTRIBUTE.findall(attribute_text))
            reference = _REFERENCE.fullmatch(attributes.get(b"r", b""))
            if not reference or attributes.get(b"t", _NUMERIC_CELL_TYPE) != _NUMERIC_CELL_TYPE:
                continue

            index = (int(reference["row"]) - 1, parse_column_letters(reference["column"]) - 1)
            if formula:
                formula_text = html.unescape(formula[1].decode(errors="replace"))
                yield index, DisplayedCell("", f"={formula_text}")
            elif value_match := _NUMERIC_VALUE.search(content):
                value = float(value_match[1])
                number_format = format_by_style.get(attributes.get(b"s", b""), "")
                if not _PADDED_FORMAT.fullmatch(number_format):
                    _check_duration(value, reference[0])
                elif value >= 0 and value.is_integer():
                    yield index, DisplayedCell(value, _pad_integer(int(value), number_format))


def _check_duration(days: float, reference: bytes) -> None:
    if days < _MIN_DURATION_DAYS:
        raise DataError(
            f"The cell {reference.decode()} has a date or duration that is out of range "
            f"({days:g} days). Correct it, or format it as a number."
        )


def _read_number_formats(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """Map the index of each zero-padded or duration style to its format, without escapes."""
    if _STYLES_ENTRY not in archive.namelist():
        return {}
    stylesheet = ElementTree.fromstring(archive.read(_STYLES_ENTRY))
    format_by_id = _BUILT_IN_FORMATS | {
        element.get("numFmtId", ""): _FORMAT_ESCAPE.sub("", element.get("formatCode", ""))
        for element in stylesheet.iterfind("{*}numFmts/{*}numFmt")
    }

    format_by_style = {}
    for index, style in enumerate(stylesheet.iterfind("{*}cellXfs/{*}xf")):
        number_format = format_by_id.get(style.get("numFmtId", ""), "")
        if _PADDED_FORMAT.fullmatch(number_format) or _DURATION_FORMAT.search(number_format):
            format_by_style[b"%d" % index] = number_format
    return format_by_style


def _pad_integer(value: int, number_format: str) -> str:
    """Apply a format such as `00000-0000`. Its first placeholder takes any extra digits."""
    placeholder_count = number_format.count("0")
    digits = f"{value:0{placeholder_count}}"
    leading_count = len(digits) - placeholder_count + 1
    template = number_format.replace("0", "{}")
    return template.format(digits[:leading_count], *digits[leading_count:])
