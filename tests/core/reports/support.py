"""Accessors for the content of result views and figures."""

import re

from bnstudio.core.reports.figures import PRINT_STYLE

_NUMBER = re.compile(r"(?<![\w.])[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


def parse_numbers(text):
    """Return the numbers in `text`, so that a test need not depend on its wording."""
    return [float(token.replace(",", "")) for token in _NUMBER.findall(text)]


def get_rows(view):
    """Return the rows of `view`, and assert that each has a cell for every heading."""
    rows = [list(row) for row in view.iter_rows()]
    assert all(len(row) == len(view.header) for row in rows)
    return rows


def get_column(view, index):
    return [row[index] for row in get_rows(view)]


def get_node_refs(view):
    return [view.get_node_ref(index) for index in range(view.row_count)]


def get_referenced_nodes(view):
    return [reference.node for reference in get_node_refs(view)]


def get_tag_colours(view):
    return {name: colour for name, (_, colour) in view.highlights.node_tags.items()}


def get_tag_numbers(view, name):
    text, _ = view.highlights.node_tags[name]
    return parse_numbers(text)


def build_axes(figure_builder):
    """Build a figure in the print style, and return its list of axes."""
    return figure_builder(PRINT_STYLE).axes


def get_texts(artists):
    return [artist.get_text() for artist in artists]


def get_bars(axes):
    """Return the length of each bar of a horizontal bar chart, by label."""
    labels = get_texts(axes.get_yticklabels())
    lengths = [bar.get_width() for bar in axes.patches]
    return dict(zip(labels, lengths, strict=True))


def get_error_bars(axes):
    """Return the [low, high] ends of each horizontal error bar."""
    [whiskers] = axes.collections
    return [segment[:, 0].tolist() for segment in whiskers.get_segments()]


def get_legend_labels(axes):
    """Return the labels in the legend of `axes`, or else in that of its figure."""
    legend = axes.get_legend() or axes.figure.legends[0]
    return get_texts(legend.get_texts())
