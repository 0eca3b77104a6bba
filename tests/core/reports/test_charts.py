"""The chart types that several views share."""

import math

import numpy as np
import pytest
from matplotlib.colors import to_hex

from bnstudio.core.reports import charts
from bnstudio.core.reports.figures import PRINT_STYLE, SERIES_COLOURS, FigureStyle
from tests.core.reports.support import (
    get_bars,
    get_legend_labels,
    get_texts,
)


def test_negative_bars_have_another_colour():
    [axes] = charts.build_bar_chart(["a", "b"], [2, -1], "Effect", PRINT_STYLE).axes
    assert get_bars(axes) == {"a": 2, "b": -1}
    assert tuple(to_hex(bar.get_facecolor()) for bar in axes.patches) == SERIES_COLOURS[:2]
    assert axes.get_xlabel() == "Effect"
    assert axes.yaxis_inverted()


def test_non_finite_values_are_drawn_as_zero():
    [axes] = charts.build_bar_chart("abc", [math.inf, -math.inf, math.nan], "", PRINT_STYLE).axes
    assert get_bars(axes) == {"a": 0, "b": 0, "c": 0}


@pytest.mark.parametrize(
    ("height", "expected_count"), [(60, 3), (240, 10), (2000, charts.MAX_BARS)]
)
def test_bar_count_depends_on_the_height(height, expected_count):
    labels = [str(index) for index in range(50)]
    [axes] = charts.build_bar_chart(labels, range(50), "", FigureStyle((900, height))).axes
    assert list(get_bars(axes)) == labels[:expected_count]


def test_tornado_limits_cover_both_ends():
    [axes] = charts.build_tornado_chart(["a"], [(0.2, 0.9)], 0.5, "", PRINT_STYLE).axes
    left, right = axes.get_xlim()
    assert left < 0.2 < 0.9 < right
    assert len(get_legend_labels(axes)) == 2


def test_line_chart_annotations_point_towards_the_centre():
    points = np.linspace(0, 1, 5)
    marks = [(0.1, "low"), (0.9, "high")]
    [axes] = charts.build_line_chart(
        points, {"line": points}, (0.5, 0.5), marks, ("x", "y"), PRINT_STYLE
    ).axes

    assert get_texts(axes.texts) == ["low", "high"]
    assert [text.get_horizontalalignment() for text in axes.texts] == ["left", "right"]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "y")
    assert not axes.figure.legends
