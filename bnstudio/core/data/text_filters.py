"""Filters that delimited text passes through before it reaches a CSV parser."""

import io
import re
from collections.abc import Callable
from typing import override

WHITESPACE_SEPARATOR = " "
"""The separator that stands for any run of spaces and tabs."""

_NETICA_COMMENT = re.compile(r"(?<!\S)(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_PROTECTED_SPACE = "\ufdd0"  # A Unicode noncharacter: reserved for a program's internal use.


class FilteredText(io.TextIOBase):
    """A text stream that passes whole lines of `stream` through `transform`."""

    def __init__(self, stream: io.TextIOBase, transform: Callable[[str], str]) -> None:
        self._stream = stream
        self._transform = transform

    @override
    def read(self, size: int | None = -1) -> str:
        return self._transform(self._stream.read(size) + self._stream.readline())

    @override
    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self._transform(self._stream.readline(size))


class QuoteEscaper:
    """A filter for cells such as `"as new" he said`, from which a parser would drop the quotes.

    It keeps state between calls, because a quoted cell may span several blocks of lines.
    """

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._is_inside_quotes = False

        cell_character = rf"[^{re.escape(separator)}\r\n]"
        padding = "" if separator == "\t" else " *"
        opening_quote = rf'(?<!{cell_character}){padding}"'
        quoted_text = r'[^"]*+(?:""[^"]*+)*+'
        # `suffix` is the text after the closing quote, or None if the block ends before that quote.
        ending = rf'(?:"(?P<suffix>{cell_character}*)|\Z)'
        self._quoted_cell = re.compile(opening_quote + quoted_text + ending)

    def escape_cells(self, lines: str) -> str:
        """Quote the cells with text after their closing quote, in the next block of whole lines."""
        if self._separator == WHITESPACE_SEPARATOR or '"' not in lines:
            return lines
        # A temporary opening quote continues a cell from the previous block.
        prefix = '"' if self._is_inside_quotes else ""

        def escape_cell(cell: re.Match[str]) -> str:
            suffix = cell["suffix"]
            self._is_inside_quotes = suffix is None
            is_continuation = cell.start() < len(prefix)
            if not suffix or suffix.isspace() or is_continuation:
                return cell[0]
            return '"' + cell[0].replace('"', '""') + '"'

        return self._quoted_cell.sub(escape_cell, prefix + lines)[len(prefix) :]


def remove_comments(text: str) -> str:
    """Remove Netica's // and /* */ comments, keeping the line count."""
    return _NETICA_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def protect_padding(lines: str, separator: str) -> str:
    """Replace the space that starts an unquoted cell with a placeholder, so that a parser keeps it.

    The parser's `skipinitialspace` cannot be turned off: it is what makes `a, "b, c"` two cells.
    """
    if separator == WHITESPACE_SEPARATOR:
        return lines
    cell_start_space = rf' (?<![^{re.escape(separator)}\r\n] )(?! *")'
    return re.sub(cell_start_space, _PROTECTED_SPACE, lines)


def restore_padding(cells: list[str]) -> list[str]:
    """Undo `protect_padding` in parsed cells."""
    if _PROTECTED_SPACE not in "".join(cells):
        return cells
    return [cell.replace(_PROTECTED_SPACE, " ") for cell in cells]
