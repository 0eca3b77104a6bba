"""Figure styles, and rendering to files."""

import struct

import pytest
from matplotlib.colors import to_hex

from bnstudio.core.reports.charts import build_bar_chart
from bnstudio.core.reports.figures import (
    PRINT_STYLE,
    FigureStyle,
    elide_middle,
    render_figure,
    save_figure,
)
from tests.support import read_svg_texts


@pytest.mark.parametrize(
    ("text", "max_length", "expected"),
    [
        ("short", 5, "short"),
        ("two\n lines", 20, "two lines"),
        ("abcdefghij", 5, "ab…ij"),
        ("abcdefghij", 6, "abc…ij"),
    ],
)
def test_elided_text_keeps_both_ends(text, max_length, expected):
    assert elide_middle(text, max_length) == expected


def test_png_size_is_the_logical_size_times_the_pixel_ratio():
    png = render_figure(FigureStyle((192, 96), 2).create_figure())
    assert struct.unpack(">II", png[16:24]) == (384, 192)  # The IHDR chunk's width and height.


def test_theme_colours_are_applied():
    style = FigureStyle(
        (300, 200), 1, {"surface": "#101010", "text": "#eeeeee", "border": "#555555"}
    )
    figure = build_bar_chart(["a"], [1], "x", style)
    [axes] = figure.axes
    assert to_hex(figure.get_facecolor()) == to_hex(axes.get_facecolor()) == "#101010"
    assert to_hex(axes.xaxis.label.get_color()) == "#eeeeee"


def test_dollar_signs_are_not_parsed_as_mathematics(tmp_path):
    label = r"$\unknown{$"
    save_figure(build_bar_chart([label], [1], label, PRINT_STYLE), tmp_path / "chart.svg")
    assert read_svg_texts(tmp_path / "chart.svg").count(label) == 2


@pytest.mark.parametrize(
    ("suffix", "signature", "date_key"),
    [("svg", b"<?xml", b"dc:date"), ("pdf", b"%PDF", b"CreationDate")],
)
def test_saved_figure_has_the_format_of_its_suffix_and_no_date(
    tmp_path, suffix, signature, date_key
):
    path = tmp_path / f"empty.{suffix}"
    save_figure(PRINT_STYLE.create_figure(), path)
    assert path.read_bytes().startswith(signature)
    assert date_key not in path.read_bytes()
