"""Cached fonts and text measurement for the canvas. Font sizes and widths are in pixels."""

from functools import cache, lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetricsF

_TEXT_CACHE_SIZE = 8192


@cache
def get_font(font_size: int, *, bold: bool = False, strikeout: bool = False) -> QFont:
    """Return the application's font without hinting, which would change widths with the zoom."""
    font = QFont()
    font.setPixelSize(font_size)
    font.setBold(bold)
    font.setStrikeOut(strikeout)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


@cache
def get_font_metrics(font_size: int, *, bold: bool = False) -> QFontMetricsF:
    """Return the metrics of the font that `get_font` returns."""
    return QFontMetricsF(get_font(font_size, bold=bold))


@lru_cache(maxsize=_TEXT_CACHE_SIZE)
def elide_text(text: str, width: float, font_size: int, *, bold: bool = False) -> str:
    """Return `text` as one line within `width`.

    The middle is elided, since long names often differ only at their ends.
    """
    single_line = " ".join(text.split())
    metrics = get_font_metrics(font_size, bold=bold)
    return metrics.elidedText(single_line, Qt.TextElideMode.ElideMiddle, width)


@lru_cache(maxsize=_TEXT_CACHE_SIZE)
def measure_text_width(text: str, font_size: int, *, bold: bool = False) -> float:
    """Return the horizontal advance of `text`."""
    return get_font_metrics(font_size, bold=bold).horizontalAdvance(text)


def wrap_text(text: str, width: float, max_lines: int, font_size: int) -> list[str]:
    """Split `text` into bold lines that fit `width`, eliding the last if necessary.

    A line ends after the last space or underscore in its second half, or else inside a word.
    """
    metrics = get_font_metrics(font_size, bold=True)
    lines: list[str] = []
    remainder = " ".join(text.split())
    while len(lines) < max_lines - 1:
        if measure_text_width(remainder, font_size, bold=True) <= width:
            break
        elided = metrics.elidedText(remainder, Qt.TextElideMode.ElideRight, width)
        fitting_length = max(len(elided) - 1, 1)
        separator_index = max(
            remainder.rfind(separator, fitting_length // 2, fitting_length + 1)
            for separator in " _"
        )
        line_length = separator_index + 1 if separator_index >= 0 else fitting_length
        lines.append(remainder[:line_length].rstrip())
        remainder = remainder[line_length:]
    return [*lines, elide_text(remainder, width, font_size, bold=True)]
