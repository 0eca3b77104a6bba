"""Cached pens for the canvas."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QPen

from bnstudio.gui.widgets.theme import ThemeColours


@cache
def get_pen(
    colours: ThemeColours, colour_name: str, width: float = 1.0, *, dashed: bool = False
) -> QPen:
    """Return a mitre-joined pen of a theme colour. It is shared, so do not modify it."""
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    pen = QPen(colours[colour_name], width, style)
    pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
    return pen
