"""The charts that nodes and the timeline share: densities, and a posterior over time slices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from bnstudio.core.inference.hybrid.densities import Density
from bnstudio.core.inference.temporal.posterior import PosteriorKind, TemporalPosterior
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_compact_number
from bnstudio.gui.canvas import fonts
from bnstudio.gui.widgets.theme import ThemeColours

_GRID_SIZE = 120
_AXIS_FONT_SIZE = 9
_BAND_SD_COUNT = 2  # The band is the mean ± this many standard deviations.
_MAX_SD_TO_MEDIAN_RATIO = 3
_MAX_SLICES_PER_PIXEL = 2
_MIN_CURSOR_OUTLINE_WIDTH = 5
_LINE_WIDTH = 1.4
_HAIRLINE_POINT_COUNT = 250
_FILL_ALPHA = 80
_FORECAST_ALPHA = 110
_BAND_BACKGROUND_ALPHA = 130


def paint_densities(
    painter: QPainter, rect: QRectF, curves: Sequence[tuple[Density, QColor]], colours: ThemeColours
) -> None:
    """Paint densities on common axes, and label the ends of the horizontal axis.

    The first of `curves` is filled and painted on top. A point mass is a vertical line.
    """
    densities = [density for density, _ in curves]
    low, high = _compute_axis_range(densities)
    grid = np.linspace(low, high, _GRID_SIZE)
    min_sd = (high - low) / _GRID_SIZE  # A narrower peak could fall between grid points.
    density_values = [
        density.at(grid, min_sd=min_sd) if density.sd else np.zeros(_GRID_SIZE)
        for density in densities
    ]
    max_density = max(map(np.max, density_values)) or 1

    plot_rect = rect.adjusted(0, 0, 0, -_AXIS_FONT_SIZE - 2)
    axis_y = plot_rect.bottom()
    painter.fillRect(QRectF(plot_rect.left(), axis_y, plot_rect.width(), 1), colours.border)

    xs = np.linspace(plot_rect.left(), plot_rect.right(), _GRID_SIZE)
    for index in reversed(range(len(curves))):
        density, colour = curves[index]
        if not density.sd:
            x = np.interp(density.mean, grid, xs)
            painter.fillRect(QRectF(x - 1, plot_rect.top(), 2, plot_rect.height()), colour)
            continue
        ys = axis_y - plot_rect.height() * density_values[index] / max_density
        if index == 0:
            baseline = np.full(_GRID_SIZE, axis_y)
            _fill_between(painter, xs, ys, baseline, _with_alpha(colour, _FILL_ALPHA))
        _draw_polyline(painter, xs, ys, colour)

    painter.setFont(fonts.get_font(_AXIS_FONT_SIZE))
    painter.setPen(colours.muted)
    for value, alignment in (low, Qt.AlignmentFlag.AlignLeft), (high, Qt.AlignmentFlag.AlignRight):
        label = format_axis_value(value, high - low)
        painter.drawText(rect, alignment | Qt.AlignmentFlag.AlignBottom, label)


class TemporalChart(NamedTuple):
    """A chart of one node's posterior over `visible_slices`, which run from left to right.

    A discrete node has a row for each state. A continuous node has a line for its mean, inside a
    band of two standard deviations on each side.
    """

    rect: QRectF
    temporal_posterior: TemporalPosterior
    node_name: str
    posterior_kind: PosteriorKind
    visible_slices: range

    def get_slice_rect(self, slice_index: int) -> QRectF:
        """Return the column of a slice, which is outside `rect` if the slice is not visible."""
        width = self.rect.width() / len(self.visible_slices)
        left = self.rect.x() + (slice_index - self.visible_slices.start) * width
        return QRectF(left, self.rect.y(), width, self.rect.height())

    def get_state_rect(self, state_index: int) -> QRectF:
        """Return the row of a state, without the gap below it."""
        height = self.rect.height() / self._state_count
        top = self.rect.y() + state_index * height
        gap = min(2, height / 6)
        return QRectF(self.rect.x(), top, self.rect.width(), height - gap)

    def compute_value_range(self) -> tuple[float, float]:
        """Return the limits of a continuous node's vertical axis.

        Standard deviations are capped at a multiple of their median, so that a diffuse prior in
        the first slices does not compress the rest of the chart.
        """
        means, sds = self._get_marginals().T
        max_sd = _MAX_SD_TO_MEDIAN_RATIO * np.median(sds[sds > 0]) if sds.any() else 0
        half_widths = _BAND_SD_COUNT * np.minimum(sds, max_sd)
        low = float((means - half_widths).min())
        high = float((means + half_widths).max())
        margin = (high - low) / 16 or 1.0
        return low - margin, high + margin

    def paint(
        self,
        painter: QPainter,
        colours: ThemeColours,
        series_colour: QColor,
        current_slice: int,
        *,
        show_viterbi_path: bool = False,
    ) -> None:
        """Paint the chart, with the forecast faded and a cursor at `current_slice`."""
        painter.save()
        painter.setClipRect(self.rect, Qt.ClipOperation.IntersectClip)
        if self._state_count:
            self._paint_state_rows(painter, colours, series_colour)
        else:
            self._paint_mean_and_band(painter, colours, series_colour)
        if self.temporal_posterior.known:
            self._fade_forecast(painter, colours)
        if show_viterbi_path and self.node_name in self.temporal_posterior.path_codes:
            self._paint_viterbi_path(painter, colours)
        painter.restore()

        if current_slice in self.visible_slices:
            self._paint_cursor(painter, colours, current_slice)

    @property
    def _state_count(self) -> int:
        return len(self.temporal_posterior.network[self.node_name].states)

    @property
    def _plotted_slices(self) -> slice:
        """The visible slices, downsampled to what the chart's width can resolve."""
        max_count = int(_MAX_SLICES_PER_PIXEL * self.rect.width())
        step = 1 + len(self.visible_slices) // max_count
        return slice(self.visible_slices.start, self.visible_slices.stop, step)

    def _get_marginals(self) -> FloatArray:
        """Return a row for each plotted slice: its state probabilities, or its mean and sd."""
        marginals = self.temporal_posterior.get_marginals(self.posterior_kind)
        return marginals[self.node_name][self._plotted_slices]

    def _get_observations(self) -> FloatArray:
        """Return each plotted slice's observed state code or value, or NaN if it has none."""
        return self.temporal_posterior.observations[self.node_name][self._plotted_slices]

    def _compute_slice_edges(self) -> FloatArray:
        """Return the x coordinates of the n + 1 boundaries of the n plotted slices."""
        slice_count = len(range(self.temporal_posterior.slices)[self._plotted_slices])
        return np.linspace(self.rect.left(), self.rect.right(), slice_count + 1)

    def _compute_step_xs(self) -> FloatArray:
        """Return the left and right x of each plotted slice in turn, for a step function."""
        return self._compute_slice_edges().repeat(2)[1:-1]

    def _paint_state_rows(
        self, painter: QPainter, colours: ThemeColours, series_colour: QColor
    ) -> None:
        observations = self._get_observations()
        is_unobserved = np.isnan(observations)
        xs = self._compute_step_xs()
        for state_index, probabilities in enumerate(self._get_marginals().T):
            row_rect = self.get_state_rect(state_index)
            painter.fillRect(row_rect, colours.track)
            baseline = np.full(len(xs), row_rect.bottom())
            for fractions, colour in (
                (probabilities * is_unobserved, series_colour),
                (observations == state_index, colours.evidence),
            ):
                if fractions.any():
                    ys = row_rect.bottom() - row_rect.height() * fractions.repeat(2)
                    _fill_between(painter, xs, ys, baseline, colour)

    def _paint_mean_and_band(
        self, painter: QPainter, colours: ThemeColours, series_colour: QColor
    ) -> None:
        low, high = self.compute_value_range()

        def map_to_ys(values: FloatArray) -> FloatArray:
            fractions = np.clip((values - low) / (high - low), -1, 2)
            return self.rect.bottom() - self.rect.height() * fractions

        edges = self._compute_slice_edges()
        xs = (edges[:-1] + edges[1:]) / 2
        means, sds = self._get_marginals().T
        mean_ys = map_to_ys(means)
        upper_ys = map_to_ys(means + _BAND_SD_COUNT * sds)
        lower_ys = map_to_ys(means - _BAND_SD_COUNT * sds)
        painter.fillRect(self.rect, _with_alpha(colours.track, _BAND_BACKGROUND_ALPHA))
        _fill_between(painter, xs, upper_ys, lower_ys, _with_alpha(series_colour, _FILL_ALPHA))
        _draw_polyline(painter, xs, mean_ys, series_colour)

        is_observed = ~np.isnan(self._get_observations())
        marker_size = min(max(0.7 * self.get_slice_rect(0).width(), 1.5), 5)
        painter.setPen(QPen(colours.evidence, marker_size, c=Qt.PenCapStyle.RoundCap))
        painter.drawPoints(_build_polygon(xs[is_observed], mean_ys[is_observed]))

    def _fade_forecast(self, painter: QPainter, colours: ThemeColours) -> None:
        """Cover the slices after the last finding with a translucent rectangle."""
        first_slice = min(self.temporal_posterior.known, self.visible_slices.stop)
        first_slice = max(first_slice, self.visible_slices.start)
        rect = QRectF(self.get_slice_rect(first_slice).topLeft(), self.rect.bottomRight())
        painter.fillRect(rect, _with_alpha(colours.surface, _FORECAST_ALPHA))

    def _paint_viterbi_path(self, painter: QPainter, colours: ThemeColours) -> None:
        state_codes = self.temporal_posterior.path_codes[self.node_name][self._plotted_slices]
        first_row_y = self.get_state_rect(0).center().y()
        ys = first_row_y + state_codes * self.rect.height() / self._state_count
        _draw_polyline(painter, self._compute_step_xs(), ys.repeat(2), colours.text)

    def _paint_cursor(self, painter: QPainter, colours: ThemeColours, slice_index: int) -> None:
        """Outline a slice, or mark it with a line if it is too narrow for that."""
        rect = self.get_slice_rect(slice_index)
        painter.setPen(QPen(colours.text, 1))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if rect.width() > _MIN_CURSOR_OUTLINE_WIDTH:
            painter.drawRect(rect)
        else:
            line_rect = QRectF(rect.center().x() - 0.5, rect.y(), 1, rect.height())
            painter.fillRect(line_rect, colours.text)


def format_axis_value(value: float, span: float) -> str:
    """Format `value`, rounded at the second significant digit of the axis's positive `span`."""
    decimal_count = 1 - int(np.floor(np.log10(span)))
    return format_compact_number(round(value, decimal_count))


def _compute_axis_range(densities: Sequence[Density]) -> tuple[float, float]:
    """Return an interval of positive length that covers the effective range of each density."""
    ranges = np.array([density.compute_effective_range() for density in densities])
    low = ranges.min()
    high = ranges.max()
    if high - low > 1e-9 * abs(high) + 1e-100:
        return low, high
    return low - (abs(low) or 1), high + (abs(high) or 1)


def _build_polygon(xs: FloatArray, ys: FloatArray) -> QPolygonF:
    points = list(map(QPointF, xs.tolist(), ys.tolist(), strict=True))
    return QPolygonF(points)


def _fill_between(
    painter: QPainter, xs: FloatArray, upper_ys: FloatArray, lower_ys: FloatArray, colour: QColor
) -> None:
    polygon = _build_polygon(np.append(xs, xs[::-1]), np.append(upper_ys, lower_ys[::-1]))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawPolygon(polygon)


def _draw_polyline(painter: QPainter, xs: FloatArray, ys: FloatArray, colour: QColor) -> None:
    # Qt is very slow to stroke a long, jagged line wider than a pixel. Width 0 is one pixel.
    width = _LINE_WIDTH if len(xs) < _HAIRLINE_POINT_COUNT else 0
    painter.setPen(QPen(colour, width))
    painter.drawPolyline(_build_polygon(xs, ys))


def _with_alpha(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)
