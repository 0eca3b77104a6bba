"""Off-screen rendering of a diagram to a raster image, SVG or PDF."""

import html
import math
import time
from dataclasses import replace

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem

from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.gui.canvas import fonts
from bnstudio.gui.canvas.legend import compute_legend_size, paint_legend
from bnstudio.gui.canvas.overlay import CanvasOverlay
from bnstudio.gui.canvas.scene import DiagramScene
from bnstudio.gui.widgets import theme

_MARGIN = 16
_LEGEND_OFFSET = QPointF(8, 8)
_PROGRESS_INTERVAL_SECONDS = 0.02
_SCREEN_DPI = 96
_POINTS_PER_INCH = 72
_IMAGE_SCALE = 2
_MAX_IMAGE_PIXELS = 64_000_000
_MAX_IMAGE_SIDE_PIXELS = 30_000
_MAX_PAGE_SIDE_POINTS = 14_400  # PDF readers refuse a larger page.
_PNG_QUALITY = 80  # PNG is always lossless. A higher value compresses less, and much faster.


class SceneRenderer:
    """A renderer with a scene of its own, in the light theme and without a selection.

    It must be created and used on the main thread.
    """

    def __init__(self, project: Project, overlay: CanvasOverlay) -> None:
        self._scene = DiagramScene(theme.load_colours("light"))
        self._scene.overlay = replace(
            overlay, evidence={}, selected_keys=frozenset(), error_keys=frozenset()
        )
        self._scene.set_project(project)  # This also sets the overlay's evidence.

        content_rect = self._scene.content_rect
        legend_position = content_rect.bottomLeft() + _LEGEND_OFFSET
        self._legend_rect = QRectF(legend_position, compute_legend_size(self._scene))
        bounds = content_rect.united(self._legend_rect)
        self._source_rect = bounds.adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)

    def render_image_task(self) -> Task[QImage]:
        """Render at twice the actual size, or at the largest scale that the image limits allow."""
        yield Progress(0)
        width = self._source_rect.width()
        height = self._source_rect.height()
        scale = min(
            _IMAGE_SCALE,
            math.sqrt(_MAX_IMAGE_PIXELS / (width * height)),
            _MAX_IMAGE_SIDE_PIXELS / max(width, height),
        )
        image = QImage(
            math.ceil(width * scale), math.ceil(height * scale), QImage.Format.Format_RGB32
        )
        image.fill(self._scene.colours.surface)
        yield from self._paint_task(image, scale)
        return image

    def render_svg_task(self) -> Task[bytes]:
        """Render an SVG document at the actual size."""
        buffer = _open_buffer()
        size = self._source_rect.size()
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setResolution(_SCREEN_DPI)
        generator.setTitle(self._scene.project.network.name or "Bayesian network")
        generator.setDescription("")
        generator.setSize(size.toSize())
        generator.setViewBox(QRectF(QPointF(), size))
        yield from self._paint_task(generator, scale=1)

        # A browser that lacks the font, or knows it by another name, would fall back to a serif.
        family = html.escape(fonts.get_font(12).family()).encode()
        return _read_buffer(buffer).replace(
            b' font-family="%s"' % family, b' font-family="%s, sans-serif"' % family
        )

    def render_pdf_task(self) -> Task[bytes]:
        """Render a PDF document of one page, which has the size of the diagram."""
        longest_side = max(self._source_rect.width(), self._source_rect.height())
        scale = min(_POINTS_PER_INCH / _SCREEN_DPI, _MAX_PAGE_SIDE_POINTS / longest_side)
        size = self._source_rect.size() * scale
        page_size = QPageSize(size, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)

        buffer = _open_buffer()
        writer = QPdfWriter(buffer)
        writer.setResolution(_POINTS_PER_INCH)
        writer.setTitle(self._scene.project.network.name)
        writer.setPageSize(page_size)
        writer.setPageMargins(QMarginsF())
        yield from self._paint_task(writer, scale)
        return _read_buffer(buffer)

    def _paint_task(self, device: QPaintDevice, scale: float) -> Task[None]:
        """Paint the items one at a time, so that the task can report progress and be cancelled."""
        all_items = self._scene.items(Qt.SortOrder.AscendingOrder)
        items = [item for item in all_items if item.isVisible()]
        items.sort(key=QGraphicsItem.zValue)  # A scene without an index does not sort its items.
        option = QStyleOptionGraphicsItem()
        next_report_time = 0.0
        with QPainter(device) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(scale, scale)
            painter.translate(-self._source_rect.topLeft())
            if not isinstance(device, QImage):  # An image is already filled.
                painter.fillRect(self._source_rect, self._scene.colours.surface)

            for index, item in enumerate(items):
                if time.monotonic() > next_report_time:
                    yield Progress(index / len(items))
                    next_report_time = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
                painter.save()
                painter.translate(item.scenePos())
                item.paint(painter, option, None)
                painter.restore()

            if not self._legend_rect.isEmpty():
                paint_legend(painter, self._scene, self._legend_rect.topLeft())


def encode_png(image: QImage) -> bytes:
    """Return `image` as the contents of a PNG file. This is safe on any thread."""
    buffer = _open_buffer()
    image.save(buffer, "PNG", _PNG_QUALITY)  # type: ignore[call-overload]
    return _read_buffer(buffer)


def _open_buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    return buffer


def _read_buffer(buffer: QBuffer) -> bytes:
    return bytes(buffer.data().data())
