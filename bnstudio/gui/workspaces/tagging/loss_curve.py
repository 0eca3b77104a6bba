"""The plot of a tagger's training loss."""

import math
from collections.abc import Sequence
from typing import override

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from bnstudio.gui.widgets import builders, theme

_MIN_PLOTTED_LOSS = 1e-6
_LEFT_MARGIN = 84
_TOP_MARGIN = 30
_RIGHT_MARGIN = 24
_BOTTOM_MARGIN = 36
_CAPTION_HEIGHT = 24
_TICK_LABEL_WIDTH = 76
_TICK_LABEL_HEIGHT = 20


class LossCurveView(QWidget):
    """The loss by iteration, on a log scale. Qt paints it, since matplotlib would slow training."""

    def __init__(self) -> None:
        super().__init__()
        builders.configure_widget(self, "Loss by iteration")
        self.losses: Sequence[float] = ()

    def set_losses(self, losses: Sequence[float]) -> None:
        """Plot one loss for each iteration. With fewer than two, a placeholder is shown."""
        self.losses = losses
        self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.get_colours()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), colours.surface)
            painter.setPen(colours.muted)
            if len(self.losses) < 2:
                placeholder = "The loss is drawn here as training runs."
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, placeholder)
                return

            plot_rect = QRectF(self.rect()).adjusted(
                _LEFT_MARGIN, _TOP_MARGIN, -_RIGHT_MARGIN, -_BOTTOM_MARGIN
            )
            self._paint_captions(painter, plot_rect)
            self._paint_curve(painter, plot_rect, colours)

    def _paint_captions(self, painter: QPainter, plot_rect: QRectF) -> None:
        painter.drawText(
            plot_rect.adjusted(0, -_CAPTION_HEIGHT, 0, 0),
            Qt.AlignmentFlag.AlignLeft,
            f"Loss {self.losses[-1]:,.6g}",
        )
        painter.drawText(
            plot_rect.adjusted(0, 0, 0, _CAPTION_HEIGHT),
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom,
            f"Iteration {len(self.losses) - 1}",
        )

    def _paint_curve(
        self, painter: QPainter, plot_rect: QRectF, colours: theme.ThemeColours
    ) -> None:
        """Paint the curve over a grid line for each power of ten."""
        log_losses = [math.log10(max(loss, _MIN_PLOTTED_LOSS)) for loss in self.losses]
        min_exponent = math.floor(min(log_losses))
        max_exponent = math.floor(max(log_losses)) + 1
        last_iteration = len(log_losses) - 1

        def map_to_plot(iteration: int, log_loss: float) -> QPointF:
            x_fraction = iteration / last_iteration
            y_fraction = (log_loss - min_exponent) / (max_exponent - min_exponent)
            offset = QPointF(plot_rect.width() * x_fraction, -plot_rect.height() * y_fraction)
            return plot_rect.bottomLeft() + offset

        for exponent in range(min_exponent, max_exponent + 1):
            line_start = map_to_plot(0, exponent)
            label_top = line_start.y() - _TICK_LABEL_HEIGHT / 2
            label_rect = QRectF(0, label_top, _TICK_LABEL_WIDTH, _TICK_LABEL_HEIGHT)
            painter.setPen(colours.muted)
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignRight, f"{10**exponent:,}")
            painter.setPen(colours.border)
            painter.drawLine(line_start, map_to_plot(last_iteration, exponent))

        points = [map_to_plot(iteration, log_loss) for iteration, log_loss in enumerate(log_losses)]
        painter.setPen(QPen(colours.bar, 2))
        painter.drawPolyline(points)
