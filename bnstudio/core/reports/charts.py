"""Charts that several results share. With `partial`, each becomes a `FigureBuilder`."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from bnstudio.core.reports.figures import SERIES_COLOURS, FigureStyle, elide_middle
from bnstudio.core.utils.array_types import FloatArray

MAX_BARS = 20
_BAR_PITCH = 19
_AXIS_HEIGHT = 50
_PIXELS_PER_CHARACTER = 11


def build_bar_chart(
    labels: Sequence[str], values: Sequence[float], x_label: str, style: FigureStyle
) -> Figure:
    """Draw as many horizontal bars as fit. Negative values have another colour."""
    figure, axes, row_count = _create_row_axes(labels, x_label, style)
    visible_values = np.nan_to_num(np.array(values[:row_count], np.float64), posinf=0, neginf=0)
    axes.barh(
        range(row_count),
        visible_values,
        0.7,
        color=[SERIES_COLOURS[int(value < 0)] for value in visible_values],
    )
    axes.axvline(0, color=style.colours["text"], linewidth=0.8)
    return figure


def build_tornado_chart(
    labels: Sequence[str],
    target_ranges: Sequence[tuple[float, float]],
    centre: float,
    x_label: str,
    style: FigureStyle,
) -> Figure:
    """Draw each parameter's effect, from the target's values with it lowered and raised."""
    figure, axes, row_count = _create_row_axes(labels, x_label, style)
    axes.use_sticky_edges = False  # Otherwise there is no margin beside a bar's base.
    deviations = np.array(target_ranges[:row_count]).reshape(-1, 2).T - centre
    lowered_bars = axes.barh(
        range(row_count),
        deviations[0],
        0.7,
        centre,
        color=SERIES_COLOURS[1],
        hatch="////",
        edgecolor=style.colours["surface"],
        linewidth=0,
    )
    raised_bars = axes.barh(range(row_count), deviations[1], 0.7, centre, color=SERIES_COLOURS[0])
    axes.axvline(centre, color=style.colours["text"], linewidth=0.8)
    style.add_top_legend(
        axes, [lowered_bars, raised_bars], ["Parameter lowered", "Parameter raised"]
    )
    return figure


def build_error_bar_chart(
    labels: Sequence[str],
    values: Sequence[float],
    errors: Sequence[float],
    x_label: str,
    style: FigureStyle,
    reference_value: float | None = None,
) -> Figure:
    """Draw each value with symmetric error bars, and a line at any `reference_value`."""
    figure, axes, row_count = _create_row_axes(labels, x_label, style)
    axes.errorbar(
        values[:row_count],
        range(row_count),
        xerr=errors[:row_count],
        fmt="o",
        color=SERIES_COLOURS[0],
        markersize=5,
        capsize=2,
    )
    if reference_value is not None:
        axes.axvline(reference_value, color=style.colours["text"], linewidth=0.8, linestyle=":")
    return figure


def build_line_chart(
    points: FloatArray,
    lines: dict[str, FloatArray],
    current_point: tuple[float, float],
    thresholds: Sequence[tuple[float, str]],
    axis_labels: tuple[str, str],
    style: FigureStyle,
) -> Figure:
    """Draw up to two curves over `points`, with `current_point` and labelled `thresholds`."""
    figure = style.create_figure()
    axes = figure.subplots()
    text_colour = style.colours["text"]
    artists = [
        axes.plot(points, line, line_style, color=colour)[0]
        for line, colour, line_style in zip(
            lines.values(), SERIES_COLOURS, ("-", "--"), strict=False
        )
    ]
    axes.plot(*current_point, "o", color=text_colour, markersize=5)
    for index, (x, text) in enumerate(thresholds):
        axes.axvline(x, color=text_colour, linewidth=0.8, linestyle=":")
        is_right = x > points.mean()
        axes.annotate(
            elide_middle(text, style.size[0] // _PIXELS_PER_CHARACTER),
            (x, 1),
            (-4 if is_right else 4, -10 - 11 * index),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            ha="right" if is_right else "left",
            color=text_colour,
            fontsize=8,
            parse_math=False,
            in_layout=False,
        )
    style.style_axes(axes, *axis_labels)
    if len(artists) > 1:
        style.add_top_legend(axes, artists, list(lines))
    return figure


def _create_row_axes(
    labels: Sequence[str], x_label: str, style: FigureStyle
) -> tuple[Figure, Axes, int]:
    """Return a figure with a labelled row for each of `labels` that fits, and their number."""
    row_count = min(len(labels), MAX_BARS, max((style.size[1] - _AXIS_HEIGHT) // _BAR_PITCH, 3))
    figure = style.create_figure()
    axes = figure.subplots()
    max_label_length = style.size[0] // _PIXELS_PER_CHARACTER
    axes.set_yticks(
        range(row_count),
        [elide_middle(text, max_label_length) for text in labels[:row_count]],
        parse_math=False,
    )
    axes.set_ylim(max(row_count, 4) - 0.5, -0.5)
    axes.locator_params("x", nbins=max(style.size[0] // 110, 3))
    style.style_axes(axes, x_label, "")
    axes.grid(axis="y", visible=False)
    return figure, axes, row_count
