"""Automatic layered (Sugiyama) layout, with parents above children and no overlaps."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
lazy import fast_sugiyama

from bnstudio.core.diagram.boxes import (
    compute_enclosing_box,
    compute_node_boxes,
    compute_submodel_boxes,
)
from bnstudio.core.diagram.diagram import Diagram
from bnstudio.core.diagram.node_geometry import compute_node_geometry
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray

_HORIZONTAL_GAP = 28.0
_VERTICAL_GAP = 64.0
# A layer is wrapped beyond a width of sqrt(_WIDTH_FACTOR * the nodes' area), or this minimum.
_WIDTH_FACTOR = 3.5
_MIN_WRAP_WIDTH = 1500.0
# Crossing reduction takes superlinear time, and gains little on a graph this large.
_MAX_SUGIYAMA_ARCS = 3000

type Layers = list[list[tuple[float, int]]]
"""The layers from top to bottom, each a list of (preferred x, item index) from left to right."""


def compute_layout(network: Network, diagram: Diagram) -> Diagram:
    """Return `diagram` with every node positioned afresh, in layers.

    A submodel is laid out first, and then counts as one node.
    """
    if not network:
        return diagram
    diagram = diagram.with_node_positions(dict.fromkeys(network.nodes_by_id, (0, 0)))
    for submodel in (*diagram.get_submodels_innermost_first(), ""):
        diagram = _lay_out_level(network, diagram, submodel)

    # Notes would end up under nodes, so they line up beside the network.
    network_box = compute_enclosing_box(compute_node_boxes(network, diagram).values())
    left = network_box.x + network_box.width / 2 + 2 * _HORIZONTAL_GAP
    notes = []
    for note in diagram.notes:
        notes.append(replace(note, x=left, y=0.0))
        left += note.width + _HORIZONTAL_GAP
    return replace(diagram, notes=tuple(notes))


def complete_layout(network: Network, diagram: Diagram) -> Diagram:
    """Return `diagram` with a position for every node.

    If most nodes have none, all are laid out afresh. Otherwise those go in a row below the rest.
    """
    unplaced_nodes = [node for node in network.nodes if node.id not in diagram.placements]
    if not unplaced_nodes:
        return diagram
    if 2 * len(unplaced_nodes) > len(network):
        return compute_layout(network, diagram)

    left = math.inf
    bottom = -math.inf
    for node in network.nodes:
        if placement := diagram.placements.get(node.id):
            geometry = compute_node_geometry(node, is_temporal=network.is_temporal)
            left = min(left, placement.x - geometry.width / 2)
            bottom = max(bottom, placement.y + geometry.height / 2)

    top = bottom + _VERTICAL_GAP
    centres = {}
    for node in unplaced_nodes:
        geometry = compute_node_geometry(node, is_temporal=network.is_temporal)
        centres[node.id] = (left + geometry.width / 2, top + geometry.height / 2)
        left += geometry.width + _HORIZONTAL_GAP
    return diagram.with_node_positions(centres)


def _lay_out_level(network: Network, diagram: Diagram, level: str) -> Diagram:
    """Arrange the items, nodes and submodels, that are directly in the submodel `level`."""
    node_boxes = compute_node_boxes(network, diagram)
    item_members = []
    item_boxes = []
    for node_id in network.nodes_by_id:
        if diagram.placements[node_id].submodel == level:
            item_members.append([node_id])
            item_boxes.append(node_boxes[node_id])
    for name, box in compute_submodel_boxes(diagram, node_boxes).items():
        if diagram.submodels[name].parent == level:
            item_members.append(diagram.submodel_members[name])
            item_boxes.append(box)

    order, arcs = _build_item_graph(network, item_members)
    sizes = np.array([(box.width, box.height) for box in item_boxes])
    centres = np.zeros_like(sizes)
    components = []
    for layers in _assign_layers(order, arcs, float(np.median(sizes[:, 0]))):
        _position_layers(layers, sizes, centres)
        components.append([index for layer in layers for _, index in layer])
    _pack_components(components, sizes, centres)

    positions = {}
    for node_ids, item_box, (x, y) in zip(item_members, item_boxes, centres.tolist(), strict=True):
        for node_id in node_ids:
            box = node_boxes[node_id]
            positions[node_id] = (round(box.x + x - item_box.x), round(box.y + y - item_box.y))
    return diagram.with_node_positions(positions)


def _build_item_graph(
    network: Network, item_members: list[list[str]]
) -> tuple[list[int], list[tuple[int, int]]]:
    """Return an order of the items, and the arcs between them, directed along that order.

    Arcs may run both ways between submodels, so items are ordered by their nodes' mean
    topological rank.
    """
    node_ranks = {network[name].id: rank for rank, name in enumerate(network.topological_order)}
    item_by_name = {}
    sort_keys = []
    for index, node_ids in enumerate(item_members):
        sort_keys.append((sum(node_ranks[node_id] for node_id in node_ids) / len(node_ids), index))
        for node_id in node_ids:
            item_by_name[network.nodes_by_id[node_id].name] = index

    arcs = []
    for parent, child in network.arcs:
        source = item_by_name.get(parent)
        target = item_by_name.get(child)
        if source is None or target is None or source == target:
            continue
        arcs.append((source, target) if sort_keys[source] < sort_keys[target] else (target, source))
    order = [index for _, index in sorted(sort_keys)]
    return order, list(dict.fromkeys(arcs))


def _assign_layers(
    order: list[int], arcs: list[tuple[int, int]], typical_width: float
) -> list[Layers]:
    """Return the layers of each connected component. `order` is a topological order."""

    spacing = typical_width + _HORIZONTAL_GAP
    if not arcs:
        return [[[(0.0, node)]] for node in sorted(order)]
    if len(arcs) > _MAX_SUGIYAMA_ARCS:
        return [_assign_layers_by_depth(order, arcs, spacing)]
    components = []
    layouts = fast_sugiyama.from_edges(arcs, vertex_spacing=spacing, dummy_vertices=False)
    for positions, *_ in layouts:
        by_height = defaultdict(list)
        for node, (x, y) in positions:
            by_height[y].append((float(x), int(node)))
        components.append([sorted(by_height[y]) for y in sorted(by_height, reverse=True)])
    connected = {node for arc in arcs for node in arc}
    return components + [[[(0.0, node)]] for node in sorted(order) if node not in connected]


def _assign_layers_by_depth(
    order: list[int], arcs: list[tuple[int, int]], spacing: float
) -> Layers:
    """Layer by longest path, and order each layer by the barycentre of the parents."""
    parents = defaultdict(list)
    by_depth = defaultdict(list)
    for parent, child in arcs:
        parents[child].append(parent)
    depth: dict[int, int] = {}
    for node in order:
        depth[node] = 1 + max((depth[parent] for parent in parents[node]), default=-1)
        by_depth[depth[node]].append(node)
    x: dict[int, float] = {}
    for layer in by_depth.values():
        layer.sort(
            key=lambda node: sum(x[parent] for parent in parents[node]) / (len(parents[node]) or 1)
        )
        x.update({node: (index - len(layer) / 2) * spacing for index, node in enumerate(layer)})
    return [[(x[node], node) for node in layer] for layer in by_depth.values()]


def _position_layers(layers: Layers, sizes: FloatArray, centres: FloatArray) -> None:
    """Write to `centres` positions as close to the preferred x as the widths allow.

    A component that is much wider than a screen is compressed, and its long layers are wrapped.
    """
    preferred_xs, item_indices = zip(*(entry for layer in layers for entry in layer), strict=True)
    area = float(
        np.prod(sizes[list(item_indices)] + (_HORIZONTAL_GAP, _VERTICAL_GAP), axis=1).sum()
    )
    max_width = max(math.sqrt(_WIDTH_FACTOR * area), _MIN_WRAP_WIDTH)
    x_scale = min(1.0, max_width / (max(preferred_xs) - min(preferred_xs) + 1))
    top = 0.0
    for layer in layers:
        length = sum(sizes[index, 0] + _HORIZONTAL_GAP for _, index in layer)
        row_count = min(math.ceil(length / max_width), len(layer))
        for row in (layer[first::row_count] for first in range(row_count)):
            indices = [index for _, index in row]
            widths, heights = sizes[indices].T
            packed_xs = np.cumsum(widths + _HORIZONTAL_GAP) - widths / 2
            slack = x_scale * np.array([x for x, _ in row]) - packed_xs
            # Pushing right and pushing left both keep the nodes apart, and so does their mean.
            shifts = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
            centres[indices, 0] = packed_xs + shifts / 2
            centres[indices, 1] = top + heights.max() / 2
            top += heights.max() + _HORIZONTAL_GAP
        # Long layers make for long, flat arcs, which need more room to be told apart.
        top += _VERTICAL_GAP - _HORIZONTAL_GAP + min(2 * len(layer), 200)


def _pack_components(components: list[list[int]], sizes: FloatArray, centres: FloatArray) -> None:
    """Move the components into a block twice as wide as high, by shelf packing."""
    corners = [(centres[component] - sizes[component] / 2).min(axis=0) for component in components]
    extents = [
        (centres[component] + sizes[component] / 2).max(axis=0) - corner + 2 * _HORIZONTAL_GAP
        for component, corner in zip(components, corners, strict=True)
    ]
    row_width = max(math.sqrt(2 * sum(w * h for w, h in extents)), *(w for w, _ in extents))
    left = top = bottom = 0.0
    for index in sorted(range(len(components)), key=lambda index: -extents[index][1]):
        width, height = extents[index]
        if left + width > row_width:
            left = 0.0
            top = bottom
        centres[components[index]] += (left, top) - corners[index]
        left = left + width
        bottom = max(bottom, top + height)
