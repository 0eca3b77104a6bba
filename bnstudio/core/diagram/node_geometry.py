"""How large a node is drawn.

Sizes come from the text alone, not from a font, so that a diagram without overlaps on one
machine has none on another, and layout needs no display.
"""

import math
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from bnstudio.core.model.node import Node

NODE_PADDING = 10.0
ROW_HEIGHT = 20.0
TITLE_LINE_HEIGHT = 16.0
BADGE_WIDTH = 20.0
VALUE_WIDTH = 50.0
BAR_WIDTH = 64.0
_MAX_LABEL_WIDTH = 190.0
_MAX_TITLE_WIDTH = 230.0
_MOMENTS_WIDTH = 150.0
_CHART_WIDTH = 170.0
_CHART_HEIGHT = 52.0
_BOLD_WIDTH_FACTOR = 1.16


class NodeGeometry(NamedTuple):
    """A node's size in pixels. Its states fill a grid under the header, column by column."""

    width: float
    height: float
    header_height: float
    column_count: int
    row_count: int
    label_width: float
    chart_height: float = 0.0


def compute_node_geometry(
    node: Node, is_compact: bool = False, is_temporal: bool = False
) -> NodeGeometry:
    """Compute the size of a node.

    A utility has one row, for its value. A node with numeric states has a footer, for its mean. A
    continuous node has a density chart, and if `is_temporal`, a discrete node has a time series.
    """
    geometry = _compute_base_geometry(
        node.label, node.states or ("expected",), is_compact or not node.states
    )
    if node.is_continuous:
        chart_height = 0.0 if is_compact else _CHART_HEIGHT
        return geometry._replace(
            width=max(geometry.width, _CHART_WIDTH),
            height=geometry.height + chart_height,
            chart_height=chart_height,
        )
    if is_temporal and geometry.row_count:
        chart_height = min(max(14.0 * len(node.states), 36), _CHART_HEIGHT + 12)
        geometry = geometry._replace(
            height=geometry.height + chart_height, chart_height=chart_height
        )
    if node.scale is None or is_compact:
        return geometry
    width = _round_up_to_even(
        max(geometry.width, _MOMENTS_WIDTH + _estimate_text_width(node.scale.unit))
    )
    return geometry._replace(width=width, height=geometry.height + ROW_HEIGHT)


def compute_collapsed_size(name: str) -> tuple[float, float]:
    """Return the width and height of the collapsed submodel `name`."""
    return _round_up_to_even(
        min(max(_estimate_text_width(name) * _BOLD_WIDTH_FACTOR + 56, 170), 320)
    ), 60.0


@lru_cache(maxsize=4096)
def _compute_base_geometry(title: str, states: tuple[str, ...], is_compact: bool) -> NodeGeometry:
    title_width = _estimate_text_width(title) * _BOLD_WIDTH_FACTOR
    line_count = min(math.ceil(title_width / _MAX_TITLE_WIDTH), 3)
    line_width = title_width
    if line_count > 1:
        # Wrapping at words leaves ragged lines, so a wrapped title gets extra width.
        line_width = min(title_width / line_count + 50, _MAX_TITLE_WIDTH + 50)
    header_width = line_width + 2 * NODE_PADDING + BADGE_WIDTH
    header_height = max(line_count, 1) * TITLE_LINE_HEIGHT + 12
    label_width = min(max(map(_estimate_text_width, states)) + 8, _MAX_LABEL_WIDTH)
    if is_compact:
        width = max(header_width, min(label_width, 110) + VALUE_WIDTH + 2 * NODE_PADDING)
        return NodeGeometry(
            _round_up_to_even(width),
            header_height + ROW_HEIGHT + 6,
            header_height,
            1,
            0,
            label_width,
        )
    # Dozens of states go into columns, which keeps the node roughly square.
    column_count = math.ceil(len(states) / max(14, math.sqrt(7 * len(states))))
    row_count = math.ceil(len(states) / column_count)
    column_width = label_width + VALUE_WIDTH + BAR_WIDTH + 2 * NODE_PADDING
    width = max(column_count * column_width, header_width)
    return NodeGeometry(
        _round_up_to_even(width),
        header_height + row_count * ROW_HEIGHT + 10,
        header_height,
        column_count,
        row_count,
        label_width,
    )


def _round_up_to_even(length: float) -> float:
    return 2.0 * math.ceil(length / 2)


def _estimate_text_width(text: str) -> float:
    """Return an upper estimate for a 12-pixel sans-serif font."""
    return sum(map(_estimate_character_width, text))


@lru_cache(maxsize=4096)
def _estimate_character_width(character: str) -> float:
    if character in "mwMW%@<>=+" or unicodedata.east_asian_width(character) in "WF":
        return 12.0
    if character in "iljIftr.,:;'!|()/- ":
        return 4.4
    return 8.6 if character.isupper() else 7.4
