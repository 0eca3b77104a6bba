"""Removing overlaps from an imported diagram, whose nodes were smaller in the other tool."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bnstudio.core.diagram.boxes import (
    compute_node_boxes,
    compute_submodel_boxes,
)
from bnstudio.core.diagram.diagram import Diagram, TextNote
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
lazy from bnstudio.core.diagram.layout import compute_layout

_CLEARANCE = 24.0
_MAX_SCALE_FACTOR = 4.0
_DEGENERATE_SCALE_FACTOR = 20 * _MAX_SCALE_FACTOR
_SCALED_QUANTILE = 0.6
"""The fraction of boxes that scaling separates. The others are moved individually."""


def remove_overlaps(
    network: Network, diagram: Diagram, submodel_centres: Mapping[str, tuple[float, float]]
) -> Diagram:
    """Return `diagram` scaled and adjusted so that no boxes overlap.

    The contents of each submodel have coordinates of their own, and `submodel_centres` has its
    position in the enclosing level. If most nodes coincide, their positions are discarded.
    """
    for level in (*diagram.get_submodels_innermost_first(), ""):
        adjusted_diagram = _separate_level(network, diagram, level, submodel_centres)
        if adjusted_diagram is None:
            if diagram.submodels or diagram.notes:
                return compute_layout(network, diagram)
            return replace(diagram, placements={})
        diagram = adjusted_diagram
    return diagram


def _separate_level(
    network: Network,
    diagram: Diagram,
    level: str,
    submodel_centres: Mapping[str, tuple[float, float]],
) -> Diagram | None:
    """Separate the direct contents of one submodel. Return None if most of them coincide."""
    node_boxes = compute_node_boxes(network, diagram)
    submodel_boxes = compute_submodel_boxes(diagram, node_boxes)
    node_ids = [key for key, placement in diagram.placements.items() if placement.submodel == level]
    names = [name for name, submodel in diagram.submodels.items() if submodel.parent == level]
    notes = () if level else diagram.notes
    if not node_ids and not names:
        return diagram

    # The rows of `boxes` are (x, y, width, height): first nodes, then submodels, then notes.
    rows: list[tuple[float, ...]] = [node_boxes[node_id] for node_id in node_ids]
    for name in names:
        box = submodel_boxes[name]
        rows.append((*submodel_centres.get(name, (0, 0)), box.width, box.height))
    boxes = np.array(rows, np.float64)
    scale_factor = _compute_scale_factor(boxes)
    if scale_factor is None:
        return None
    boxes[:, :2] = np.round(boxes[:, :2] * scale_factor)
    boxes = np.vstack([boxes, *(_estimate_note_box(note, scale_factor) for note in notes)])
    centres = _separate_boxes(boxes, first_note_index=len(rows))

    node_centres = [(x, y) for x, y in centres[: len(node_ids)].tolist()]
    diagram = diagram.with_node_positions(dict(zip(node_ids, node_centres, strict=True)))
    for name, (x, y) in zip(names, centres[len(node_ids) : len(rows)].tolist(), strict=True):
        dx = round(x - submodel_boxes[name].x)
        dy = round(y - submodel_boxes[name].y)
        diagram = diagram.with_items_translated(diagram.submodel_members[name], (), dx, dy)
    if not notes:
        return diagram
    corners = np.round(centres - boxes[:, 2:] / 2)[len(rows) :]
    moved_notes = [replace(note, x=x, y=y) for note, (x, y) in zip(notes, corners, strict=True)]
    return replace(diagram, notes=tuple(moved_notes))


def _estimate_note_box(note: TextNote, scale_factor: float) -> list[float]:
    """Return (x, y, width, height), assuming characters of 7.2 by 16 pixels."""
    paragraphs = note.text.split("\n")
    line_count = sum(math.ceil((len(text) + 1) * 7.2 / note.width) for text in paragraphs)
    height = 18 + 16 * line_count
    x = note.x * scale_factor + note.width / 2
    y = note.y * scale_factor + height / 2
    return [x, y, note.width, height]


def _compute_scale_factor(boxes: FloatArray) -> float | None:
    """Return a factor for the centres that separates most boxes, or None if most coincide."""
    x, y = boxes.T[:2].copy()
    width, height = boxes.T[2:] + _CLEARANCE
    required_factors = np.zeros(len(boxes))
    with np.errstate(divide="ignore"):
        for i in range(1, len(boxes)):
            x_factors = (width[:i] + width[i]) / np.abs(x[:i] - x[i])
            y_factors = (height[:i] + height[i]) / np.abs(y[:i] - y[i])
            pair_factors = np.minimum(x_factors, y_factors) / 2
            required_factors[:i] = np.maximum(required_factors[:i], pair_factors)
            required_factors[i] = pair_factors.max()

    required_factors.sort()
    if required_factors[len(boxes) // 2] > _DEGENERATE_SCALE_FACTOR:
        return None
    if required_factors[-1] <= 1:
        return 1.0
    quantile = required_factors[int(_SCALED_QUANTILE * (len(boxes) - 1))]
    return float(np.clip(1.1 * quantile, 1, _MAX_SCALE_FACTOR))


def _separate_boxes(boxes: FloatArray, first_note_index: int) -> FloatArray:
    """Return centres without overlaps, by moving each box right or down from the earlier ones.

    The boxes are taken from top to bottom, with the notes last.
    """
    is_note = np.arange(len(boxes)) >= first_note_index
    order = np.lexsort((boxes[:, 0], boxes[:, 1], is_note))
    x, y, width, height = boxes[order].T.copy()
    for i in range(1, len(boxes)):
        min_dx = (width[:i] + width[i]) / 2
        min_dy = (height[:i] + height[i]) / 2
        while True:
            overlaps = (np.abs(x[:i] - x[i]) < min_dx) & (np.abs(y[:i] - y[i]) < min_dy)
            if not overlaps.any():
                break
            free_x = (x[:i] + min_dx)[overlaps].max() + _CLEARANCE
            free_y = (y[:i] + min_dy)[overlaps].max() + _CLEARANCE
            if free_x - x[i] < free_y - y[i]:
                x[i] = free_x
            else:
                y[i] = free_y
    return np.stack([x, y], axis=1)[np.argsort(order)]
