"""Manual alignment of nodes: align, distribute and snap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnstudio.core.diagram.diagram import Diagram
from bnstudio.core.diagram.node_geometry import compute_node_geometry
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray

X_AXIS = 0
Y_AXIS = 1
ALIGN_START = -1
ALIGN_CENTRE = 0
ALIGN_END = 1


class SnapResult(NamedTuple):
    """A move by `offset` along one axis, which aligns a box with `guide_position`."""

    offset: float
    guide_position: float


def align_nodes(
    network: Network, diagram: Diagram, node_ids: Sequence[str], axis: int, side: int
) -> Diagram:
    """Align nodes along `axis`. `side` is `ALIGN_START`, `ALIGN_CENTRE` or `ALIGN_END`."""
    centres, sizes = compute_centres_and_sizes(network, diagram, node_ids)
    edge_offsets = side * sizes[:, axis] / 2
    edges = centres[:, axis] + edge_offsets
    guide_position: float
    if side == ALIGN_START:
        guide_position = edges.min()
    elif side == ALIGN_END:
        guide_position = edges.max()
    else:
        guide_position = round(edges.mean())
    centres[:, axis] = guide_position - edge_offsets
    return _move_nodes(diagram, node_ids, centres)


def distribute_nodes(
    network: Network, diagram: Diagram, node_ids: Sequence[str], axis: int
) -> Diagram:
    """Make the gaps between nodes equal, leaving the outermost two where they are."""
    centres, sizes = compute_centres_and_sizes(network, diagram, node_ids)
    order = np.argsort(centres[:, axis], kind="stable")
    lengths = sizes[order, axis]
    start = centres[order[0], axis] - lengths[0] / 2
    end = centres[order[-1], axis] + lengths[-1] / 2
    gap = (end - start - lengths.sum()) / max(len(node_ids) - 1, 1)
    centres[order, axis] = start + np.cumsum(lengths + gap) - gap - lengths / 2
    return _move_nodes(diagram, node_ids, centres)


def find_snap(
    centre: float, length: float, centres: FloatArray, lengths: FloatArray, max_offset: float
) -> SnapResult | None:
    """Find the smallest move that aligns a box with another's centre or, failing that, edge."""
    if len(centres) == 0:
        return None
    for side in (ALIGN_CENTRE, ALIGN_START, ALIGN_END):
        guide_positions = centres + side * lengths / 2
        offsets = guide_positions - (centre + side * length / 2)
        nearest = np.abs(offsets).argmin()
        if abs(offsets[nearest]) <= max_offset:
            return SnapResult(float(offsets[nearest]), float(guide_positions[nearest]))
    return None


def compute_centres_and_sizes(
    network: Network, diagram: Diagram, node_ids: Sequence[str]
) -> tuple[FloatArray, FloatArray]:
    """Return the nodes' (x, y) centres and (width, height) sizes, each of shape (nodes, 2)."""
    centres = np.empty((len(node_ids), 2))
    sizes = np.empty((len(node_ids), 2))
    for index, node_id in enumerate(node_ids):
        placement = diagram.placements[node_id]
        node = network.nodes_by_id[node_id]
        geometry = compute_node_geometry(node, placement.compact, network.is_temporal)
        centres[index] = placement.x, placement.y
        sizes[index] = geometry.width, geometry.height
    return centres, sizes


def _move_nodes(diagram: Diagram, node_ids: Sequence[str], centres: FloatArray) -> Diagram:
    positions = {node_id: (x, y) for node_id, (x, y) in zip(node_ids, centres, strict=True)}
    return diagram.with_node_positions(positions)
