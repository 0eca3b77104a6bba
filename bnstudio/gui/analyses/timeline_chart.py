"""The timeline's chart: a lane for each state or continuous node, and a column for each slice."""

import math
from functools import partial
from typing import NamedTuple, override

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from bnstudio.core.model.evidence import Observed
from bnstudio.core.model.node import Node
from bnstudio.core.utils.formatting import format_mean_and_sd, format_percent
from bnstudio.gui.canvas import fonts
from bnstudio.gui.canvas.charts import TemporalChart, format_axis_value
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders, theme
from bnstudio.gui.widgets.inline_text_edit import InlineTextEdit

_NODE_COLUMN_WIDTH = 96
_STATE_COLUMN_WIDTH = 70
_STATIONARY_COLUMN_WIDTH = 64
_RULER_HEIGHT = 18
_NODE_SPACING = 7
_STATE_LANE_HEIGHT = 15
_CONTINUOUS_LANE_HEIGHT = 34
_FONT_SIZE = 11
_INITIAL_VISIBLE_SLICES = 400
_MIN_VISIBLE_SLICES = 8
_MAX_HEIGHT_SCALE = 3
_MIN_CHART_WIDTH = 20
_RIGHT_MARGIN = 8
_TICK_LABEL_WIDTH = 100
_TICK_LABEL_SPACING = 18
_WHEEL_NOTCH = 120  # Qt's angle delta for one notch, in eighths of a degree.
_ZOOM_PER_NOTCH = 0.8
_LAST_SLICE = 2**31  # `select_slice` clamps it.
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_HELP = "Arrows choose a slice and a lane, Space enters a finding, and + and - zoom."


class _Lane(NamedTuple):
    """The row of one state, or of a continuous node. The lanes of a node share its `chart`."""

    node: Node
    state_index: int
    rect: QRectF
    chart: TemporalChart


class TimelineChartView(QAbstractScrollArea):
    """A scrollable chart of the temporal posterior, in which findings can be entered."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        builders.configure_widget(self, "Timeline", accessibleDescription=_HELP)
        self._session = session
        self._inference = session.inference
        self._max_visible_slices = _INITIAL_VISIBLE_SLICES
        self._focused_lane_index = 0
        self._revealed_slice_index = -1
        self._shows_viterbi_path = False

    def set_viterbi_path_visible(self, is_visible: bool) -> None:
        """Show or hide the most likely state sequence."""
        self._shows_viterbi_path = is_visible
        self.viewport().update()

    def refresh(self) -> None:
        """Update the scroll ranges, scroll to the selected slice if it changed, and repaint."""
        posterior = self._inference.temporal_posterior
        if not posterior:
            return

        visible_count = min(self._max_visible_slices, posterior.slices)
        slice_index = self._inference.slice_index
        horizontal_bar = self.horizontalScrollBar()
        horizontal_bar.setRange(0, posterior.slices - visible_count)
        horizontal_bar.setPageStep(visible_count)
        if slice_index != self._revealed_slice_index:
            first_slice = max(horizontal_bar.value(), slice_index - visible_count + 1)
            horizontal_bar.setValue(min(first_slice, slice_index))
        self._revealed_slice_index = slice_index

        content_height = sum(self._compute_node_heights().values())
        vertical_bar = self.verticalScrollBar()
        vertical_bar.setRange(0, max(0, round(content_height - self._lanes_height)))
        vertical_bar.setPageStep(self._lanes_height)
        vertical_bar.setSingleStep(_STATE_LANE_HEIGHT)
        self.viewport().update()

    def get_cell_centre(self, name: str, slice_index: int, state: int = 0) -> QPointF:
        """Return the viewport position of a slice in the lane of a node's state, given by index."""
        lane = next(
            lane
            for lane in self._build_lanes()
            if lane.node.name == name and lane.state_index == state
        )
        return QPointF(lane.chart.get_slice_rect(slice_index).center().x(), lane.rect.center().y())

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.get_colours()
        bar_colour = colours["stale" if self._inference.is_stale else "bar"]
        viewport_rect = QRectF(self.viewport().rect())
        lanes = self._build_lanes()

        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if lanes:
                self._paint_ruler(painter, lanes[0].chart)
            painter.setClipRect(0, _RULER_HEIGHT, self.viewport().width(), self._lanes_height)
            for lane_index, lane in enumerate(lanes):
                if not lane.chart.rect.intersects(viewport_rect):
                    continue
                if lane.state_index == 0:
                    lane.chart.paint(
                        painter,
                        colours,
                        bar_colour,
                        self._inference.slice_index,
                        show_viterbi_path=self._shows_viterbi_path,
                    )
                is_focused = self.hasFocus() and lane_index == self._focused_lane_index
                self._paint_labels(painter, lane, is_focused=is_focused)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        lane_index, slice_index = self._hit_test(event.position())
        if slice_index is not None and event.button() == Qt.MouseButton.LeftButton:
            self._inference.select_slice(slice_index)
            if lane_index is not None:
                self._focused_lane_index = lane_index
                self._edit_finding(event.modifiers())

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.position().y() < _RULER_HEIGHT:
            self._inference.select_slice(self._hit_test(event.position())[1])

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom(_ZOOM_PER_NOTCH ** (event.angleDelta().y() / _WHEEL_NOTCH))
        else:
            super().wheelEvent(event)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        slice_index = self._inference.slice_index
        slices_by_key = {
            Qt.Key.Key_Left: slice_index - 1,
            Qt.Key.Key_Right: slice_index + 1,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: _LAST_SLICE,
        }
        if key in slices_by_key:
            self._inference.select_slice(slices_by_key[Qt.Key(key)])
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._move_lane_focus(1 if key == Qt.Key.Key_Down else -1)
        elif key in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._edit_finding(event.modifiers())
        elif event.text() in ("+", "=", "-"):
            self._zoom(2 if event.text() == "-" else 0.5)
        else:
            super().keyPressEvent(event)

    @override
    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            text = self._describe_cell(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), builders.format_tooltip(text), self)
            return True
        return super().viewportEvent(event)

    @property
    def _lanes_height(self) -> int:
        return self.viewport().height() - _RULER_HEIGHT

    def _compute_node_heights(self) -> dict[str, float]:
        """Return each node's height with its spacing, stretched to fill the viewport."""
        posterior = self._inference.temporal_posterior
        if not posterior:
            return {}

        min_heights = {}
        for name in posterior.smoothed:
            state_count = len(posterior.network[name].states)
            min_heights[name] = state_count * _STATE_LANE_HEIGHT or _CONTINUOUS_LANE_HEIGHT
        available_height = self._lanes_height - _NODE_SPACING * len(min_heights)
        height_scale = available_height / (sum(min_heights.values()) or 1)
        height_scale = min(max(height_scale, 1), _MAX_HEIGHT_SCALE)
        return {name: height * height_scale + _NODE_SPACING for name, height in min_heights.items()}

    def _build_lanes(self) -> list[_Lane]:
        """Return all lanes from top to bottom, in viewport coordinates."""
        posterior = self._inference.temporal_posterior
        if not posterior:
            return []

        visible_count = min(self._max_visible_slices, posterior.slices)
        first_slice = min(self.horizontalScrollBar().value(), posterior.slices - visible_count)
        visible_slices = range(first_slice, first_slice + visible_count)
        left = _NODE_COLUMN_WIDTH + _STATE_COLUMN_WIDTH
        margin = _STATIONARY_COLUMN_WIDTH if posterior.stationary_distributions else _RIGHT_MARGIN
        width = max(self.viewport().width() - left - margin, _MIN_CHART_WIDTH)

        lanes = []
        top = float(_RULER_HEIGHT - self.verticalScrollBar().value())
        for name, height in self._compute_node_heights().items():
            node = posterior.network[name]
            rect = QRectF(left, top, width, height - _NODE_SPACING)
            chart = TemporalChart(
                rect, posterior, name, self._inference.posterior_kind, visible_slices
            )
            if not node.states:
                lanes.append(_Lane(node, 0, rect, chart))
            for state_index in range(len(node.states)):
                lanes.append(_Lane(node, state_index, chart.get_state_rect(state_index), chart))
            top += height
        return lanes

    def _hit_test(self, point: QPointF) -> tuple[int | None, int | None]:
        """Return the indices of the lane and the slice at `point`, each None if there is none."""
        lanes = self._build_lanes()
        if not lanes:
            return None, None
        fraction = (point.x() - lanes[0].rect.x()) / lanes[0].rect.width()
        if not 0 <= fraction < 1:
            return None, None

        visible_slices = lanes[0].chart.visible_slices
        slice_index = visible_slices[int(fraction * len(visible_slices))]
        if point.y() > _RULER_HEIGHT:
            for lane_index, lane in enumerate(lanes):
                if lane.rect.contains(point):
                    return lane_index, slice_index
        return None, slice_index

    def _describe_cell(self, point: QPointF) -> str:
        """Return the posterior at `point`, or the keyboard help if no cell is there."""
        lane_index, slice_index = self._hit_test(point)
        if lane_index is None or slice_index is None:
            return _HELP

        node, state_index, _, chart = self._build_lanes()[lane_index]
        marginals = chart.temporal_posterior.get_marginals(chart.posterior_kind)
        marginal = marginals[node.name][slice_index]
        if node.states:
            value = f"{node.states[state_index]}: {marginal[state_index]:.6g}"
        else:
            value = format_mean_and_sd(*marginal)
        return f"{node.label}[{slice_index}] = {value}"

    def _move_lane_focus(self, step: int) -> None:
        """Move the focus by `step` lanes, wrapping around, and scroll the lane into view."""
        lanes = self._build_lanes()
        if not lanes:
            return
        self._focused_lane_index = (self._focused_lane_index + step) % len(lanes)

        rect = lanes[self._focused_lane_index].rect
        overflow_above = min(rect.top() - _RULER_HEIGHT, 0)
        overflow_below = max(rect.bottom() - _RULER_HEIGHT - self._lanes_height, 0)
        scroll_bar = self.verticalScrollBar()
        scroll_bar.setValue(round(scroll_bar.value() + overflow_above + overflow_below))
        self.viewport().update()

    def _edit_finding(self, modifiers: Qt.KeyboardModifier) -> None:
        """Toggle the focused lane's state, or open an editor for a continuous node's value."""
        lanes = self._build_lanes()
        if self._focused_lane_index >= len(lanes):
            return
        node, state_index, rect, chart = lanes[self._focused_lane_index]
        if node.states:
            self._session.toggle_state(node, state_index, modifiers)
            return

        slice_index = self._inference.slice_index
        key = self._session.document.project.get_finding_key(node.name, slice_index)
        finding = self._session.findings.get(node.name)
        text = finding.state if isinstance(finding, Observed) else ""
        editor_rect = QRectF(chart.get_slice_rect(slice_index).right(), rect.y(), 0, 0).toRect()
        InlineTextEdit(self, editor_rect, text, partial(self._set_finding, key), is_multiline=False)

    def _set_finding(self, key: str, text: str) -> bool:
        return self._session.document.apply_edit(
            "Enter evidence",
            lambda project: project.with_evidence({**project.evidence, key: text or None}),
        )

    def _zoom(self, factor: float) -> None:
        """Multiply the number of visible slices by `factor`, keeping the selected one in view."""
        if posterior := self._inference.temporal_posterior:
            visible_count = min(self._max_visible_slices, posterior.slices)
            self._max_visible_slices = max(round(visible_count * factor), _MIN_VISIBLE_SLICES)
            self._revealed_slice_index = -1
            self.refresh()

    def _paint_ruler(self, painter: QPainter, chart: TemporalChart) -> None:
        painter.setFont(fonts.get_font(_FONT_SIZE))
        painter.setPen(theme.get_colours().muted)
        for slice_index in _compute_ticks(chart):
            left = chart.get_slice_rect(slice_index).center().x() - _TICK_LABEL_WIDTH / 2
            rect = QRectF(left, 0, _TICK_LABEL_WIDTH, _RULER_HEIGHT)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, f"{slice_index:,}")

        posterior = chart.temporal_posterior
        if 0 < posterior.known < posterior.slices:
            rect = QRectF(2, 0, _NODE_COLUMN_WIDTH + _STATE_COLUMN_WIDTH, _RULER_HEIGHT)
            painter.drawText(rect, _ALIGN_LEFT, f"Forecast from slice {posterior.known:,}")
        if posterior.stationary_distributions:
            rect = QRectF(chart.rect.right(), 0, _STATIONARY_COLUMN_WIDTH - 4, _RULER_HEIGHT)
            painter.drawText(rect, _ALIGN_RIGHT, "Long run")

    def _paint_labels(self, painter: QPainter, lane: _Lane, *, is_focused: bool) -> None:
        """Paint the node's label, the state or value range, and the stationary probability."""
        node, state_index, rect, chart = lane
        colours = theme.get_colours()
        state_rect = QRectF(_NODE_COLUMN_WIDTH, rect.y(), _STATE_COLUMN_WIDTH - 6, rect.height())
        if is_focused:
            painter.fillRect(state_rect.adjusted(0, 0, 3, 0), colours.selection)

        painter.setPen(colours.text)
        if state_index == 0:
            label = fonts.elide_text(node.label, _NODE_COLUMN_WIDTH - 4, _FONT_SIZE, bold=True)
            label_rect = QRectF(2, rect.y(), _NODE_COLUMN_WIDTH, chart.rect.height())
            painter.setFont(fonts.get_font(_FONT_SIZE, bold=True))
            painter.drawText(label_rect, _ALIGN_LEFT, label)
        painter.setFont(fonts.get_font(_FONT_SIZE))
        if node.states:
            state = fonts.elide_text(node.states[state_index], state_rect.width(), _FONT_SIZE)
            painter.drawText(state_rect, _ALIGN_RIGHT, state)

        painter.setPen(colours.muted)
        distributions = chart.temporal_posterior.stationary_distributions
        if node.name in distributions:
            text = format_percent(distributions[node.name][state_index])
            text_rect = QRectF(rect.right(), rect.y(), _STATIONARY_COLUMN_WIDTH - 4, rect.height())
            painter.drawText(text_rect, _ALIGN_RIGHT, text)
        if node.is_continuous:
            low, high = chart.compute_value_range()
            for value, alignment in (
                (low, Qt.AlignmentFlag.AlignBottom),
                (high, Qt.AlignmentFlag.AlignTop),
            ):
                text = format_axis_value(value, high - low)
                painter.drawText(state_rect, Qt.AlignmentFlag.AlignRight | alignment, text)


def _compute_ticks(chart: TemporalChart) -> range:
    """Return the slices to label, in the smallest 1-2-5 step at which labels do not overlap."""
    slices = chart.visible_slices
    label_width = fonts.measure_text_width(f"{slices.stop:,}", _FONT_SIZE) + _TICK_LABEL_SPACING
    slice_width = chart.get_slice_rect(0).width()
    steps = (digit * 10**exponent for exponent in range(10) for digit in (1, 2, 5))
    step = next(step for step in steps if step * slice_width >= label_width)
    return range(math.ceil(slices.start / step) * step, slices.stop, step)
