"""The legend that explains the bars, on the canvas and in exported images."""

from typing import NamedTuple, override

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from bnstudio.gui.canvas import fonts
from bnstudio.gui.canvas.scene import DiagramScene
from bnstudio.gui.canvas.viewport import ZoomableView

_LEFT_MARGIN = 10
_BOTTOM_MARGIN = 3
_HEIGHT = 22
_EXTRA_WIDTH = 4
_CORNER_RADIUS = 6
_FONT_SIZE = 12
_FIRST_BASELINE = QPointF(10, 15.5)
_ENTRY_SPACING = 16
_MAX_SCENARIO_NAME_WIDTH = 180
_SWATCH_RECT = QRectF(0, -7, 14, 6)  # Relative to the start of the entry's baseline.
_SWATCH_ADVANCE = 20


class _LegendEntry(NamedTuple):
    """A caption. One with a `series_index` starts with a swatch of that series' colour."""

    series_index: int | None
    text: str
    width: float


class LegendView(QWidget):
    """The legend in the lower left corner of `view`. It is hidden while it has no entries."""

    def __init__(self, view: ZoomableView) -> None:
        super().__init__(view)
        self._view = view
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        view.visible_rect_changed.connect(self._update_geometry)
        view.diagram_scene.overlay_changed.connect(self._update_geometry)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_legend(painter, self._view.diagram_scene, QPointF())

    def _update_geometry(self) -> None:
        size = compute_legend_size(self._view.diagram_scene).toSize()
        top = self._view.height() - size.height() - _BOTTOM_MARGIN
        self.setGeometry(_LEFT_MARGIN, top, size.width(), size.height())
        self.setVisible(not size.isEmpty())


def compute_legend_size(scene: DiagramScene) -> QSizeF:
    """Return the size of the one-line legend, which is empty if there are no entries."""
    entries = _measure_entries(scene)
    if not entries:
        return QSizeF(0, 0)
    return QSizeF(sum(entry.width for entry in entries) + _EXTRA_WIDTH, _HEIGHT)


def paint_legend(painter: QPainter, scene: DiagramScene, top_left: QPointF) -> None:
    """Paint the legend of the scene's overlay, in the scene's colours."""
    colours = scene.colours
    # The half-pixel inset aligns the one-pixel border with the pixel grid.
    border_rect = QRectF(top_left, compute_legend_size(scene)).adjusted(0.5, 0.5, -0.5, -0.5)
    painter.setPen(colours.card_border)
    painter.setBrush(colours.surface)
    painter.drawRoundedRect(border_rect, _CORNER_RADIUS, _CORNER_RADIUS)

    painter.setPen(colours.text)
    painter.setFont(fonts.get_font(_FONT_SIZE))
    baseline = top_left + _FIRST_BASELINE
    for entry in _measure_entries(scene):
        if entry.series_index is None:
            painter.drawText(baseline, entry.text)
        else:
            painter.fillRect(_SWATCH_RECT.translated(baseline), colours.series[entry.series_index])
            painter.drawText(baseline + QPointF(_SWATCH_ADVANCE, 0), entry.text)
        baseline += QPointF(entry.width, 0)


def _measure_entries(scene: DiagramScene) -> list[_LegendEntry]:
    entries = []
    for series_index, caption in scene.overlay.build_legend_entries():
        text = caption
        swatch_width = 0
        if series_index is not None:
            text = fonts.elide_text(caption, _MAX_SCENARIO_NAME_WIDTH, _FONT_SIZE)
            swatch_width = _SWATCH_ADVANCE
        width = swatch_width + fonts.measure_text_width(text, _FONT_SIZE) + _ENTRY_SPACING
        entries.append(_LegendEntry(series_index, text, width))
    return entries
