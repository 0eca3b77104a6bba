"""Scatter plots, in which categories differ in marker as well as in colour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from bnstudio.core.reports.figures import SERIES_COLOURS, FigureStyle, elide_middle
from bnstudio.core.utils.array_types import FloatArray, IntArray

CATEGORY_COLOURS = (
    *SERIES_COLOURS,
    "#d55e00",
    "#56b4e9",
    "#b8a500",
    "#8172b3",
    "#937860",
    "#7f7f7f",
)
MAX_POINTS = 4000
_MARKERS = "os^Dv<>PXh"


def sample_point_indices(count: int) -> IntArray:
    """Return the sorted indices of a fixed random sample of at most `MAX_POINTS`."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MAX_POINTS])


def add_jitter(points: FloatArray, is_categorical: Sequence[bool]) -> FloatArray:
    """Add uniform noise to the categorical coordinates, so that points do not coincide."""
    return np.array(
        points + np.random.default_rng(0).uniform(-0.3, 0.3, points.shape) * is_categorical
    )


def draw_points(
    axes: Axes,
    points: FloatArray,
    values: FloatArray | None,
    states: Sequence[str],
    name: str,
    style: FigureStyle,
) -> None:
    """Draw `points`, coloured by `values`: numbers, or indices into `states` if there are any."""
    x, y = points.T[:2]
    keywords: dict[str, Any] = {
        "s": 18 if len(points) < 1000 else 7,
        "linewidths": 0.3,
        "edgecolors": style.colours["surface"],
    }
    if values is None:
        axes.scatter(x, y, color=CATEGORY_COLOURS[0], **keywords)
        return

    codes = values
    labels = list(states)
    if len(states) > len(CATEGORY_COLOURS):
        last_code = len(CATEGORY_COLOURS) - 1
        codes = np.minimum(values, last_code)
        labels = [*states[:last_code], "others"]
    artists = {}
    for code, label in enumerate(labels):
        artists[label] = axes.scatter(
            *points[codes == code].T,
            color=CATEGORY_COLOURS[code],
            marker=_MARKERS[code],
            **keywords,
        )
    is_missing = np.isnan(values)
    if is_missing.any():
        artists["missing"] = axes.scatter(
            *points[is_missing].T, color="#9aa3af", marker="x", linewidths=0.6, sizes=[10]
        )

    if states:
        legend_labels = [elide_middle(label, 18) for label in artists]
        style.add_side_legend(axes, list(artists.values()), legend_labels, name)
    else:
        style.add_colour_bar(axes, axes.scatter(x, y, c=values, cmap="viridis", **keywords), name)


def set_state_ticks(axes: Axes, x_states: Sequence[str], y_states: Sequence[str] = ()) -> None:
    """Label each axis with its states, unless it has none or more than 20."""
    for axis, states in ((axes.xaxis, x_states), (axes.yaxis, y_states)):
        if 0 < len(states) <= 20:
            axis.set_ticks(
                range(len(states)), [elide_middle(state, 12) for state in states], parse_math=False
            )
