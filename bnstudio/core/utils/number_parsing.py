"""Parsing and formatting of typed numbers, lists of numbers and spreadsheet clipboard blocks."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from bnstudio.core.errors import ParseError
from bnstudio.core.utils.array_types import FloatArray

_MAX_MAGNITUDE = 1e100
_MAX_RANGE_STEPS = 1000
_MIN_FIXED_POINT_EXPONENT = -8

# A non-negative number, with a point or a comma as its decimal mark.
_UNSIGNED_NUMBER = r"\+?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?"
_WEIGHT_PATTERN = re.compile(
    rf"\s*(?P<numerator>{_UNSIGNED_NUMBER})\s*"
    rf"(?:/\s*(?P<denominator>{_UNSIGNED_NUMBER})\s*)?"
    r"(?P<percent_sign>%?)\s*"
)
# These are compiled on first use, by the `re` module's cache.
_SIGNED_NUMBER = rf"-?{_UNSIGNED_NUMBER}"
_DIGIT_GROUP_SPACE = r"(?<=\d)[ _\xa0\u202f](?=\d{3})"
_COMMA_GROUPED_NUMBER = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"
_INFINITY = r"(?i)[-+]?inf(inity)?"
_RANGE = r"(.+) to (.+) (?:step|by) (.+)"
_SPACE_BEFORE_PERCENT_SIGN = r"[^\S\t]+%"


def parse_weight(text: str, *, in_percent: bool = False) -> float:
    """Parse a non-negative number written as '0.3', '0,3', '30%' or '3/10'.

    With `in_percent`, '30' means 30%. The result may exceed 1, so that counts can be typed and
    then normalised.
    """
    match = _WEIGHT_PATTERN.fullmatch(text)
    if match is None:
        raise ParseError(f"{text.strip()!r} is not a probability. Type 0.3, 0,3, 30% or 3/10.")

    # Decimal arithmetic makes 0.7% the same float as 0.007.
    numerator = Decimal(match["numerator"].replace(",", "."))
    denominator = Decimal((match["denominator"] or "1").replace(",", "."))
    if denominator == 0:
        raise ParseError(f"{text.strip()!r} divides by zero.")

    quotient = numerator / denominator
    is_fraction = match["denominator"] is not None
    if match["percent_sign"] or (in_percent and not is_fraction):
        quotient /= 100

    value = float(quotient)
    if value > _MAX_MAGNITUDE:
        raise ParseError(f"{text.strip()} is too large.")
    return value


def parse_number(text: str) -> float:
    """Parse a signed number, such as '-70', '2,5', '1 200' or '1,200.5'.

    In '1,200' the comma could be a decimal mark or a thousands separator, so that is rejected.
    """
    literal = text.strip().replace("−", "-")
    literal = re.sub(_DIGIT_GROUP_SPACE, "", literal)
    if re.fullmatch(_COMMA_GROUPED_NUMBER, literal):
        if literal.count(",") == 1 and "." not in literal:
            raise ParseError(
                f"The comma in {literal} could be read in two ways. Leave it out, or use a point."
            )
        literal = literal.replace(",", "")

    if re.fullmatch(_SIGNED_NUMBER, literal):
        value = float(literal.replace(",", "."))
        if abs(value) < _MAX_MAGNITUDE:
            return value
    raise ParseError(f"{text.strip()!r} is not a number.")


def format_exact_number(value: float, *, in_percent: bool = False) -> str:
    """Return the shortest text that `parse_weight` parses to exactly `value`."""
    decimal = _to_decimal(value)
    suffix = ""
    if in_percent:
        decimal = decimal.scaleb(2)
        suffix = "%"

    decimal = decimal.normalize()
    if decimal.adjusted() >= _MIN_FIXED_POINT_EXPONENT:
        return f"{decimal:f}{suffix}"
    return f"{decimal:e}{suffix}"


def _to_decimal(value: float) -> Decimal:
    """Return the shortest decimal that rounds to `value`: 0.1, not 0.1000000000000000055."""
    return Decimal(repr(float(value)))


def parse_number_block(text: str, parse: Callable[[str], float] = parse_weight) -> FloatArray:
    """Parse lines of delimited cells into an array of shape (rows, columns).

    `parse` converts each cell, and an empty cell becomes NaN. Cells are separated by tabs,
    semicolons, commas or spaces.
    """
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        raise ParseError("There are no numbers to paste.")

    delimiter = _detect_delimiter(text)
    rows = [re.sub(_SPACE_BEFORE_PERCENT_SIGN, "%", line).split(delimiter) for line in lines]
    column_count = len(rows[0])
    if any(len(row) != column_count for row in rows):
        raise ParseError("The pasted rows are not all of one length.")

    block = np.full((len(rows), column_count), np.nan)
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            if not cell.strip():
                continue
            try:
                block[row_index, column_index] = parse(cell)
            except ParseError as error:
                location = f"Row {row_index + 1}, column {column_index + 1} of the pasted block"
                raise ParseError(f"{location}: {error}") from None
    return block


def _detect_delimiter(text: str) -> str | None:
    """Return the character that separates cells, or None for any whitespace."""
    for delimiter in ("\t", ";"):
        if delimiter in text:
            return delimiter
    # A comma is the decimal mark, unless the text has decimal points.
    if "," in text and "." in text:
        return ","
    return None


def format_number_block(
    block: FloatArray, *, in_percent: bool = False, decimal_mark: str = "."
) -> str:
    """Format a 2-D array as tab-separated lines for a spreadsheet. NaN becomes an empty cell."""

    def format_cell(value: float) -> str:
        if np.isnan(value):
            return ""
        return format_exact_number(value, in_percent=in_percent)

    lines = ["\t".join(map(format_cell, row)) for row in block]
    return "\n".join(lines).replace(".", decimal_mark) + "\n"


def parse_number_list(text: str) -> list[float]:
    """Parse a list of signed numbers, which may be infinite, or a range: '0 to 100 step 10'.

    Items are separated by semicolons or, if there are none, by whitespace that may follow a comma.
    """
    if range_match := re.fullmatch(_RANGE, text):
        start, stop, step = map(parse_number, range_match.groups())
        return _expand_range(_to_decimal(start), _to_decimal(stop), _to_decimal(step))

    separator = ";" if ";" in text else r",?\s+"
    ascii_text = text.replace("−", "-").replace("∞", "inf")
    items = [item.strip() for item in re.split(separator, ascii_text)]
    try:
        return [_parse_number_or_infinity(item) for item in items if item]
    except ParseError as error:
        raise ParseError(f"{error} Type a list of numbers as 18; 40; 65.") from None


def _expand_range(start: Decimal, stop: Decimal, step: Decimal) -> list[float]:
    """Return start, start + step and so on. The list ends with `stop`, even after a short step."""
    if step == 0 or not 0 <= (stop - start) / step <= _MAX_RANGE_STEPS:
        raise ParseError(f"There must be from 1 to {_MAX_RANGE_STEPS:,} steps.")

    step_count = math.ceil((stop - start) / step)
    values = [float(start + index * step) for index in range(step_count)]
    return [*values, float(stop)]


def _parse_number_or_infinity(text: str) -> float:
    if re.fullmatch(_INFINITY, text):
        return float(text)
    return parse_number(text)
