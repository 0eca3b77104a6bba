"""Formatting values as cells of delimited text, in which a string must not become a formula."""

import datetime
import re
from dataclasses import dataclass

import numpy as np

_FORMULA_START = re.compile(r"\s*[-+=@]")
_SIGNED_NUMBER_OR_SIGN = re.compile(r"\s*([-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?|-+|\+)\s*")


@dataclass(frozen=True, slots=True)
class DisplayedCell:
    """A workbook cell that is analysed as `value` and written back as `text`."""

    value: float | str
    text: str


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to `text` if a spreadsheet would evaluate it.

    Signed numbers, dashes and a lone plus sign are not formulas, and are returned unchanged.
    """
    if _FORMULA_START.match(text) and not _SIGNED_NUMBER_OR_SIGN.fullmatch(text):
        return f"'{text}"
    return text


def format_typed_cell(value: object) -> str:
    """Format a value of a workbook or DataFrame without losing a digit or a space."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, DisplayedCell):
        return escape_formula(value.text)
    return escape_formula(str(value))


def quote_cells(cells: list[str], separator: str) -> list[str]:
    """Quote those of `cells` that contain `separator`, a quotation mark or a line break."""
    special_characters = f'{separator}"\r\n'
    # Most columns need no quotes, and one scan of the joined text is faster than one per cell.
    joined_text = "".join(cells)
    if not any(character in joined_text for character in special_characters):
        return cells
    needs_quotes = re.compile(f"[{special_characters}]").search
    return ['"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells]
