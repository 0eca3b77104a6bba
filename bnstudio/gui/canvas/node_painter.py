"""Painting of a node: its card, its finding and its posterior, in a detail that suits the zoom."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter

from bnstudio.core.diagram.node_geometry import NODE_PADDING, VALUE_WIDTH
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.model.evidence import Do, Finding, Likelihood, Observed, RuledOut
from bnstudio.core.utils.formatting import format_compact_number, format_mean_and_sd
from bnstudio.gui.canvas import badges, fonts, pens
from bnstudio.gui.canvas.charts import TemporalChart, paint_densities
from bnstudio.gui.canvas.node_layout import BAR_HEIGHT, CORNER_RADIUS, NODE_FONT_SIZE, NodeLayout
from bnstudio.gui.canvas.overlay import (
    NO_VALUE_TEXT,
    CanvasOverlay,
    get_posterior_density,
    get_sampling_intervals,
    get_state_probabilities,
)
from bnstudio.gui.widgets.theme import ThemeColours

MIN_READABLE_ZOOM = 0.45
"""Below this zoom, states have no text, and a click on one only selects the node."""

# The hovered part of a node is the index of a state, or one of these.
HOVER_BORDER = -1  # A drag from here draws an arc.
HOVER_FOOTER = -2  # A click here enters a numeric finding.
HOVER_BODY = -3

_MIN_CARD_ZOOM = 0.16  # Below this zoom, a node is a filled rectangle.
_VALUE_FONT_SIZE = 11
_UTILITY_FONT_SIZE = NODE_FONT_SIZE + 1
_LOW_ZOOM_TITLE_FONT_SIZE = 20
_SELECTION_MARGIN = 4
_ROW_CORNER_RADIUS = 4
_MIN_MARKED_CHANGE = 0.0005  # Half of the last displayed digit of a probability.
_NO_PEN = Qt.PenStyle.NoPen
_NO_BRUSH = Qt.BrushStyle.NoBrush


class NodePainter:
    """A painter of one node, in item coordinates. An instance serves one paint event."""

    def __init__(
        self, painter: QPainter, layout: NodeLayout, overlay: CanvasOverlay, colours: ThemeColours
    ) -> None:
        node = layout.node
        finding = overlay.evidence.get(node.name)
        self._painter = painter
        self._layout = layout
        self._overlay = overlay
        self._colours = colours
        self._node = node
        self._finding = finding
        self._fixed_state = finding.state if isinstance(finding, Observed | Do) else None
        self._finding_colour_name = _get_finding_colour_name(finding)

        self._outline_colour_name: str | None = None
        if node.id in overlay.error_keys or node.name in overlay.conflicting_nodes:
            self._outline_colour_name = "danger"
        elif node.id in overlay.selected_keys:
            self._outline_colour_name = "accent"

    def paint(self, zoom: float, hovered_part: int | None) -> None:
        """Paint the node. `hovered_part` is a state's index, a `HOVER_*` constant, or None."""
        if zoom < _MIN_CARD_ZOOM:
            self._paint_placeholder()
            return

        self._paint_card(zoom)
        self._paint_title(zoom)
        self._paint_body(zoom, hovered_part)
        if self._layout.geometry.chart_height:
            self._paint_chart()
        if zoom >= MIN_READABLE_ZOOM:
            self._paint_badge()

        card_rect = self._layout.card_rect
        if tag := self._overlay.highlights.node_tags.get(self._node.name):
            badges.paint_tag(self._painter, card_rect, *tag, self._colours, zoom)
        if hovered_part is not None:
            is_active = hovered_part == HOVER_BORDER
            badges.paint_arc_handles(self._painter, card_rect, self._colours, is_active=is_active)

    def _get_result_colour(self, colour_name: str) -> QColor:
        """Return the named colour, or the stale colour if the beliefs are out of date."""
        return self._colours["stale" if self._overlay.has_stale_beliefs else colour_name]

    def _get_bar_colour(self) -> QColor:
        return self._get_result_colour(self._finding_colour_name or "bar")

    def _get_background_colour(self) -> QColor:
        if self._finding_colour_name:
            return self._colours[f"{self._finding_colour_name}_fill"]
        return self._colours.surface

    # The card and its header.

    def _paint_placeholder(self) -> None:
        """Fill the card with the colour of its outline, tag, finding or header, in that order."""
        _, tag_colour_name = self._overlay.highlights.node_tags.get(self._node.name, ("", ""))
        colour_name = self._outline_colour_name or tag_colour_name or self._finding_colour_name
        if colour_name:
            colour = self._colours[colour_name]
        elif self._layout.colour:
            colour = self._colours.get_header_colour(self._layout.colour)
        else:
            colour = self._colours.card_border
        self._painter.fillRect(self._layout.card_rect, colour)

    def _paint_card(self, zoom: float) -> None:
        painter = self._painter
        colours = self._colours
        if colour_name := self._outline_colour_name:
            pen_width = round(2 / min(max(zoom, 0.3), 1))
            is_dashed = colour_name == "danger"
            painter.setBrush(_NO_BRUSH)
            painter.setPen(pens.get_pen(colours, colour_name, pen_width, dashed=is_dashed))
            self._draw_card_shape(_SELECTION_MARGIN)

        # A border made of two nested fills is much faster than a stroked one.
        border_width = max(2.0, 1 / zoom) if self._finding else max(1.0, 0.7 / zoom)
        painter.setPen(_NO_PEN)
        painter.setBrush(colours[self._finding_colour_name or "card_border"])
        self._draw_card_shape(border_width)
        painter.setBrush(self._get_background_colour())
        self._draw_card_shape(0)
        painter.fillPath(self._layout.header_path, colours.get_header_colour(self._layout.colour))

    def _draw_card_shape(self, margin: float) -> None:
        """Draw the card's shape, expanded by `margin`, with the current pen and brush."""
        if self._node.kind == "chance":  # The common case avoids the cost of building a path.
            rect = self._layout.card_rect.adjusted(-margin, -margin, margin, margin)
            self._painter.drawRoundedRect(rect, CORNER_RADIUS + margin, CORNER_RADIUS + margin)
        else:
            self._painter.drawPath(self._layout.build_outline_path(margin))

    def _paint_title(self, zoom: float) -> None:
        painter = self._painter
        layout = self._layout
        painter.setPen(self._colours.text)
        if zoom >= MIN_READABLE_ZOOM:
            painter.setFont(fonts.get_font(NODE_FONT_SIZE, bold=True))
            for position, line in layout.title_lines:
                painter.drawText(position, line)
        else:
            max_width = layout.geometry.width - 12
            title = fonts.elide_text(self._node.label, max_width, _LOW_ZOOM_TITLE_FONT_SIZE)
            offset = QPointF(6, layout.geometry.header_height / 2 + 7)
            painter.setFont(fonts.get_font(_LOW_ZOOM_TITLE_FONT_SIZE))
            painter.drawText(layout.card_rect.topLeft() + offset, title)

    def _paint_badge(self) -> None:
        """Paint at most one badge: for an error, a finding or unreviewed rows, in that order."""
        node = self._node
        colours = self._colours
        offset = QPointF(-NODE_PADDING - 6, self._layout.geometry.header_height / 2)
        centre = self._layout.card_rect.topRight() + offset
        if self._overlay.has_definition_error(node) or node.name in self._overlay.conflicting_nodes:
            badges.paint_alert_badge(self._painter, centre, colours)
        elif self._finding:
            fill = colours[self._finding_colour_name]
            badges.paint_finding_badge(self._painter, centre, self._finding, fill, colours.surface)
        elif node.unreviewed_mask or (node.transition and node.transition.unreviewed_mask):
            badges.paint_unreviewed_badge(self._painter, centre, colours)

    # The body. `probabilities` is the node's posterior, or None if it is not available.

    def _paint_body(self, zoom: float, hovered_part: int | None) -> None:
        probabilities = get_state_probabilities(self._overlay.beliefs, self._node)
        if self._node.kind == "utility":
            self._paint_expected_utility()
        elif self._node.is_continuous:
            self._paint_footer(probabilities, hovered_part)
        elif not self._layout.state_rows:
            self._paint_compact_body(probabilities)
        elif zoom < MIN_READABLE_ZOOM:
            self._paint_bars(probabilities)
        else:
            self._paint_row_highlights(hovered_part)
            self._paint_bars(probabilities)
            self._paint_bar_markers(probabilities)
            self._paint_state_labels()
            self._paint_state_values(probabilities)
            self._paint_best_option_marker()
            self._paint_footer(probabilities, hovered_part)

    def _paint_row_highlights(self, hovered_part: int | None) -> None:
        """Highlight the hovered state's row, and outline that of the explanation's state."""
        painter = self._painter
        colours = self._colours
        rows = self._layout.state_rows
        if hovered_part is not None and 0 <= hovered_part < len(rows):
            painter.setPen(_NO_PEN)
            painter.setBrush(colours.hover)
            painter.drawRoundedRect(rows[hovered_part].rect, _ROW_CORNER_RADIUS, _ROW_CORNER_RADIUS)

        explanation_state = self._overlay.explanation_states.get(self._node.name)
        if explanation_state in self._node.states and not self._fixed_state:
            row_rect = rows[self._node.states.index(explanation_state)].rect
            outline_rect = row_rect.adjusted(0, 1, 0, -1)
            painter.setPen(pens.get_pen(colours, "good", 1.2))
            painter.setBrush(_NO_BRUSH)
            painter.drawRoundedRect(outline_rect, _ROW_CORNER_RADIUS, _ROW_CORNER_RADIUS)
            marker_centre = QPointF(row_rect.x() - 1, row_rect.center().y())
            badges.paint_diamond(painter, marker_centre, 5.5, colours.good)

    def _paint_bars(self, probabilities: list[float] | None) -> None:
        """Paint a bar for each state, and below it one for each compared scenario."""
        overlay = self._overlay
        if not overlay.scenario_beliefs:
            self._paint_bar_series(probabilities, self._get_bar_colour(), 0, BAR_HEIGHT)
            return

        all_series = [probabilities]
        for beliefs in overlay.scenario_beliefs.values():
            all_series.append(get_state_probabilities(beliefs, self._node))
        colours = self._colours
        spacing = (BAR_HEIGHT + 7) / len(all_series)
        for index, series in enumerate(all_series):
            colour = colours.stale if overlay.has_stale_beliefs else colours.series[index]
            self._paint_bar_series(series, colour, y_offset=index * spacing - 3, height=spacing - 1)

    def _paint_bar_series(
        self, probabilities: list[float] | None, colour: QColor, y_offset: float, height: float
    ) -> None:
        if probabilities is None:
            return
        for row, probability in zip(self._layout.state_rows, probabilities, strict=False):
            bar = QRectF(row.track.x(), row.track.y() + y_offset, row.track.width(), height)
            self._painter.fillRect(bar, self._colours.track)
            if probability > 0:
                bar.setWidth(max(probability * bar.width(), 1.0))  # Never invisible.
                self._painter.fillRect(bar, colour)

    def _paint_bar_markers(self, probabilities: list[float] | None) -> None:
        """Annotate the bars, unless they are stale or compare scenarios."""
        overlay = self._overlay
        if probabilities is None or overlay.has_stale_beliefs or overlay.scenario_beliefs:
            return
        if isinstance(self._finding, Likelihood):
            self._paint_likelihood_weights(self._finding)
        if not self._fixed_state:
            self._paint_error_bars()
        self._paint_previous_probabilities(probabilities)

    def _paint_likelihood_weights(self, likelihood: Likelihood) -> None:
        """Underline each bar in proportion to its state's weight."""
        max_weight = max(likelihood.weights)
        for row, weight in zip(self._layout.state_rows, likelihood.weights, strict=True):
            length = weight / max_weight * row.track.width()
            underline = QRectF(row.track.x(), row.track.bottom() + 1, length, 2)
            self._painter.fillRect(underline, self._colours.text)

    def _paint_error_bars(self) -> None:
        """Paint the credible intervals if there are any, or else the sampling intervals."""
        intervals = self._overlay.get_credible_intervals(self._node)
        if not intervals:
            intervals = get_sampling_intervals(self._overlay.beliefs, self._node)

        for row, (low, high) in zip(self._layout.state_rows, intervals, strict=False):
            left = row.track.x() + low * row.track.width()
            right = row.track.x() + high * row.track.width()
            y = row.track.center().y()
            self._painter.fillRect(QRectF(left, y - 0.5, right - left, 1), self._colours.text)
            for x in (left, right):
                self._painter.fillRect(QRectF(x - 0.5, y - 2.5, 1, 5), self._colours.text)

    def _paint_previous_probabilities(self, probabilities: list[float]) -> None:
        """Paint a tick at the previous probability of each state whose probability changed."""
        previous_probabilities = get_state_probabilities(self._overlay.previous_beliefs, self._node)
        if previous_probabilities is None:
            return
        rows = self._layout.state_rows
        for row, current, previous in zip(rows, probabilities, previous_probabilities, strict=True):
            if abs(current - previous) >= _MIN_MARKED_CHANGE:
                x = row.track.x() + previous * row.track.width()
                tick = QRectF(x - 0.75, row.track.y() - 3, 1.5, BAR_HEIGHT + 6)
                self._painter.fillRect(tick, self._colours.muted)

    def _paint_state_labels(self) -> None:
        """Paint the names of the states, and mark those that the finding fixes or rules out."""
        painter = self._painter
        ruled_out_states = self._finding.states if isinstance(self._finding, RuledOut) else ()
        painter.setPen(self._colours.text)
        painter.setBrush(_NO_BRUSH)
        for row, state in zip(self._layout.state_rows, self._node.states, strict=True):
            is_fixed = state == self._fixed_state
            is_ruled_out = state in ruled_out_states
            label = row.label
            if is_fixed:
                bold_width = self._layout.geometry.label_width + 8
                label = fonts.elide_text(state, bold_width, NODE_FONT_SIZE, bold=True)
            painter.setFont(fonts.get_font(NODE_FONT_SIZE, bold=is_fixed, strikeout=is_ruled_out))
            painter.drawText(row.label_position, label)

            if self._overlay.scenario_beliefs:
                continue  # The track also holds bars that the finding does not apply to.
            if is_fixed:
                painter.drawRect(row.track)
            if is_ruled_out:
                painter.fillRect(row.track, QBrush(self._colours.muted, Qt.BrushStyle.BDiagPattern))

    def _paint_state_values(self, probabilities: list[float] | None) -> None:
        painter = self._painter
        painter.setFont(fonts.get_font(_VALUE_FONT_SIZE))
        painter.setPen(self._get_result_colour("stale" if probabilities is None else "text"))
        texts = self._overlay.format_state_values(self._node)
        for row, text in zip(self._layout.state_rows, texts, strict=True):
            left = row.value_right_x - fonts.measure_text_width(text, _VALUE_FONT_SIZE)
            painter.drawText(QPointF(left, row.label_position.y()), text)

    def _paint_best_option_marker(self) -> None:
        """Paint a star over the right end of the bar of a decision's best option."""
        option_index = self._overlay.find_best_option_index(self._node)
        if option_index is None:
            return
        track = self._layout.state_rows[option_index].track
        centre = QPointF(track.right() - 7, track.center().y())
        background_rect = QRectF(centre.x() - 8, track.y() - 1, 16, BAR_HEIGHT + 2)
        self._painter.fillRect(background_rect, self._get_background_colour())
        badges.paint_star(self._painter, centre, self._colours.good)

    def _paint_footer(self, probabilities: list[float] | None, hovered_part: int | None) -> None:
        """Paint the posterior mean and standard deviation, or a prompt under the pointer."""
        painter = self._painter
        rect = self._layout.footer_rect
        if rect.isEmpty():
            return
        if not self._layout.geometry.chart_height:
            separator = QRectF(rect.x() + 7, rect.y(), rect.width() - 14, 1)
            painter.fillRect(separator, self._colours.border)

        if hovered_part == HOVER_FOOTER:
            text = "Type a number"
            painter.setPen(self._colours.accent)
        else:
            text = self._format_moments(probabilities)
            painter.setPen(self._get_result_colour("text"))
        painter.setFont(fonts.get_font(_VALUE_FONT_SIZE))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)

    def _format_moments(self, probabilities: list[float] | None) -> str:
        scale = self._node.scale
        if scale and probabilities:
            mean, sd = scale.compute_mean_and_sd(np.array(probabilities))
            return f"{format_mean_and_sd(mean, sd)} {scale.unit}"
        if density := get_posterior_density(self._overlay.beliefs, self._node):
            return format_mean_and_sd(density.mean, density.sd)
        return NO_VALUE_TEXT

    def _paint_expected_utility(self) -> None:
        utility = self._overlay.get_expected_utility(self._node)
        text = NO_VALUE_TEXT if utility is None else format_compact_number(utility)
        if self._node.utility_weight != 1:
            text += f" × {format_compact_number(self._node.utility_weight)}"

        body_rect = self._layout.card_rect.adjusted(0, self._layout.geometry.header_height, 0, 0)
        self._painter.setFont(fonts.get_font(_UTILITY_FONT_SIZE, bold=True))
        self._painter.setPen(self._get_result_colour("text"))
        self._painter.drawText(body_rect, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_compact_body(self, probabilities: list[float] | None) -> None:
        """Paint one state: the explanation's if there is one, or else the most probable."""
        if probabilities is None:
            return
        states = self._node.states
        explanation_state = self._overlay.explanation_states.get(self._node.name)
        if explanation_state in states:
            state_index = states.index(explanation_state)
        else:
            state_index = probabilities.index(max(probabilities))
        label = states[state_index]
        if explanation_state:
            label = f"◆ {label}"

        header_height = self._layout.geometry.header_height
        rect = self._layout.card_rect.adjusted(NODE_PADDING, header_height, -NODE_PADDING, 0)
        baseline = rect.y() + 15
        elided_label = fonts.elide_text(label, rect.width() - VALUE_WIDTH, NODE_FONT_SIZE)
        value_text = self._overlay.format_state_values(self._node)[state_index]
        value_left = rect.right() - fonts.measure_text_width(value_text, NODE_FONT_SIZE)

        painter = self._painter
        painter.setFont(fonts.get_font(NODE_FONT_SIZE))
        painter.setPen(self._get_result_colour("text"))
        painter.drawText(QPointF(rect.x(), baseline), elided_label)
        painter.drawText(QPointF(value_left, baseline), value_text)

        bar = QRectF(rect.x(), baseline + 4, rect.width(), 3)
        painter.fillRect(bar, self._colours.track)
        bar.setWidth(rect.width() * probabilities[state_index])
        painter.fillRect(bar, self._get_bar_colour())

    # The chart.

    def _paint_chart(self) -> None:
        """Paint the posterior over time slices if there is one, or else the posterior density."""
        overlay = self._overlay
        posterior = overlay.temporal_posterior
        node_name = overlay.get_temporal_node_name(self._node)
        if not (posterior and node_name):
            self._paint_density_chart()
            return

        rect = self._layout.chart_rect
        all_slices = range(posterior.slices)
        chart = TemporalChart(rect, posterior, node_name, overlay.posterior_kind, all_slices)
        series_colour = self._get_result_colour("bar")
        chart.paint(self._painter, self._colours, series_colour, overlay.slice_index)

    def _paint_density_chart(self) -> None:
        """Paint the density over those of the compared scenarios, or else over the previous one."""
        overlay = self._overlay
        colours = self._colours
        density = get_posterior_density(overlay.beliefs, self._node)
        if not density:
            return

        comparisons: Iterable[tuple[Beliefs | None, QColor]]
        if overlay.scenario_beliefs:
            comparisons = zip(overlay.scenario_beliefs.values(), colours.series[1:], strict=False)
        else:
            comparisons = [(overlay.previous_beliefs, colours.stale)]
        curves = [(density, self._get_bar_colour())]
        for beliefs, colour in comparisons:
            if compared_density := get_posterior_density(beliefs, self._node):
                curves.append((compared_density, colour))
        paint_densities(self._painter, self._layout.chart_rect, curves, colours)


def _get_finding_colour_name(finding: Finding | None) -> str:
    """Return the name of the theme colour that marks `finding`, or "" if it is None."""
    if finding is None:
        return ""
    return "intervention" if isinstance(finding, Do) else "evidence"
