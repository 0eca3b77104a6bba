"""Headers in which each parent's states span the states of the parents after it."""

import math
from collections.abc import Iterator
from typing import override

from PySide6.QtCore import QEvent, QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QToolTip, QWidget

from bnstudio.core.model.definitions.base import HeaderLevel
from bnstudio.gui.widgets import builders, theme

TABLE_ROW_HEIGHT = 26
_PADDING = 8
_MAX_LEVEL_WIDTH = 230
_MAX_VIEW_FRACTION = 0.6


class GroupedHeaderView(QHeaderView):
    """A header with one level for each parent. It paints only the visible groups."""

    def __init__(self, orientation: Qt.Orientation, view: QTableView) -> None:
        super().__init__(orientation, view)
        self._view = view
        self.is_horizontal = orientation == Qt.Orientation.Horizontal
        self.levels: list[HeaderLevel] = []
        self._preferred_thicknesses: list[int] = []
        self.setSectionsClickable(True)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def set_levels(self, levels: list[HeaderLevel], min_width_text: str = "") -> None:
        """Replace the levels. In a vertical header, each fits its labels and `min_width_text`."""
        self.levels = levels
        if self.is_horizontal:
            self._preferred_thicknesses = [TABLE_ROW_HEIGHT] * len(levels)
        else:
            self._preferred_thicknesses = [
                self.compute_level_width((name, min_width_text, *labels)) for name, labels in levels
            ]
        self.viewport().update()

    @property
    def preferred_thickness(self) -> int:
        """The height of a horizontal header, or the width of a vertical one, before scaling."""
        return sum(self._preferred_thicknesses)

    def compute_level_width(self, labels: tuple[str, ...]) -> int:
        """Return the width in pixels that fits the longest of `labels` in bold."""
        bold_font = self.font()
        bold_font.setBold(True)
        text_width = max(map(QFontMetrics(bold_font).horizontalAdvance, labels))
        return min(text_width + 2 * _PADDING + 4, _MAX_LEVEL_WIDTH)

    def iter_level_extents(self) -> Iterator[tuple[HeaderLevel, int, int]]:
        """Yield each level with its offset and thickness, scaled down to leave room for cells."""
        available = _MAX_VIEW_FRACTION * (
            self._view.height() if self.is_horizontal else self._view.width()
        )
        scale = min(1.0, available / max(sum(self._preferred_thicknesses), 1))
        start = 0
        for level, preferred in zip(self.levels, self._preferred_thicknesses, strict=True):
            thickness = max(int(preferred * scale), min(preferred, 14))
            yield level, start, thickness
            start += thickness

    @override
    def sizeHint(self) -> QSize:
        thickness = sum(thickness for _, _, thickness in self.iter_level_extents())
        return QSize(0, thickness) if self.is_horizontal else QSize(thickness, 0)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        extent = min(
            self.viewport().width() if self.is_horizontal else self.viewport().height(),
            self.length() - self.offset(),
        )
        if extent <= 0:
            return
        first = self.logicalIndexAt(0)
        last = self.logicalIndexAt(extent - 1)
        span = math.prod(len(labels) for _, labels in self.levels)
        with QPainter(self.viewport()) as painter:
            for (_, labels), start, thickness in self.iter_level_extents():
                span //= len(labels)
                for group in range(first // span, last // span + 1):
                    group_start = max(self.sectionViewportPosition(max(group * span, first)), 0)
                    end = min((group + 1) * span - 1, last)
                    length = self.sectionViewportPosition(end) + self.sectionSize(end) - group_start
                    if self.is_horizontal:
                        box = QRect(group_start, start, length, thickness)
                    else:
                        box = QRect(start, group_start, thickness, length)
                    paint_label(
                        painter, box, labels[group % len(labels)], centred=self.is_horizontal
                    )

    @override
    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            section = self.logicalIndexAt(event.pos())
            lines = list[str]()
            for name, labels in reversed(self.levels if section >= 0 else []):
                section, label_index = divmod(section, len(labels))
                lines.insert(0, f"{name} = {labels[label_index]}" if name else labels[label_index])
            QToolTip.showText(event.globalPos(), builders.format_tooltip("\n".join(lines)), self)
            return True
        return super().viewportEvent(event)


class HeaderCornerWidget(QWidget):
    """Names the parents, in the corner where the two headers meet."""

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self.header_view: GroupedHeaderView | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        if self.header_view is None:
            return
        with QPainter(self) as painter:
            font = painter.font()
            font.setBold(True)
            painter.setFont(font)
            for (name, _), start, thickness in self.header_view.iter_level_extents():
                if self.header_view.is_horizontal:
                    box = QRect(0, start, self.width(), thickness)
                else:
                    box = QRect(start, 0, thickness, self.height())
                paint_label(painter, box, name)


def paint_label(painter: QPainter, box: QRect, text: str, *, centred: bool = False) -> None:
    """Paint one header cell, with `text` elided to fit."""
    colours = theme.get_colours()
    painter.fillRect(box, colours.window)
    painter.setPen(colours.border)
    painter.drawLine(box.bottomLeft(), box.bottomRight())
    painter.drawLine(box.topRight(), box.bottomRight())
    padding = min(_PADDING, box.width() // 8)
    text_box = QRect(
        box.x() + padding, box.y(), box.width() - 2 * padding, min(box.height(), TABLE_ROW_HEIGHT)
    )
    text = painter.fontMetrics().elidedText(
        " ".join(text.split()), Qt.TextElideMode.ElideMiddle, text_box.width()
    )
    alignment = Qt.AlignmentFlag.AlignHCenter if centred else Qt.AlignmentFlag.AlignLeft
    painter.setPen(colours.text)
    painter.drawText(text_box, alignment | Qt.AlignmentFlag.AlignVCenter, text)
