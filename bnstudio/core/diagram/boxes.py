"""The bounding boxes of nodes and submodels on the canvas."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from bnstudio.core.diagram.diagram import Diagram
from bnstudio.core.diagram.node_geometry import compute_collapsed_size, compute_node_geometry
from bnstudio.core.model.network import Network

SUBMODEL_MARGIN = 18.0
SUBMODEL_TITLE_HEIGHT = 26.0


class BoundingBox(NamedTuple):
    """An axis-aligned rectangle with its centre at (`x`, `y`)."""

    x: float
    y: float
    width: float
    height: float

    def is_overlapping(self, other: BoundingBox) -> bool:
        """Return whether the interiors of the two boxes intersect."""
        return (
            abs(self.x - other.x) < (self.width + other.width) / 2
            and abs(self.y - other.y) < (self.height + other.height) / 2
        )


def compute_enclosing_box(boxes: Collection[BoundingBox]) -> BoundingBox:
    """Return the smallest box that contains all of `boxes`."""
    left = min(box.x - box.width / 2 for box in boxes)
    right = max(box.x + box.width / 2 for box in boxes)
    top = min(box.y - box.height / 2 for box in boxes)
    bottom = max(box.y + box.height / 2 for box in boxes)
    return BoundingBox((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)


def compute_node_boxes(network: Network, diagram: Diagram) -> dict[str, BoundingBox]:
    """Return the box of each node that has a placement, by id."""
    boxes = {}
    for node_id, placement in diagram.placements.items():
        node = network.nodes_by_id[node_id]
        geometry = compute_node_geometry(node, placement.compact, network.is_temporal)
        boxes[node_id] = BoundingBox(placement.x, placement.y, geometry.width, geometry.height)
    return boxes


def compute_submodel_boxes(
    diagram: Diagram, node_boxes: Mapping[str, BoundingBox]
) -> dict[str, BoundingBox]:
    """Return the box of each submodel, by name. Collapsing a submodel does not move its centre."""
    contents: dict[str, list[BoundingBox]] = {name: [] for name in ("", *diagram.submodels)}
    for node_id, box in node_boxes.items():
        contents[diagram.placements[node_id].submodel].append(box)

    submodel_boxes = {}
    for name in diagram.get_submodels_innermost_first():
        submodel = diagram.submodels[name]
        content_box = compute_enclosing_box(contents[name])
        width, height = compute_collapsed_size(name)
        if not submodel.collapsed:
            width = max(content_box.width + 2 * SUBMODEL_MARGIN, width)
            height = content_box.height + 2 * SUBMODEL_MARGIN + SUBMODEL_TITLE_HEIGHT
        box = BoundingBox(content_box.x, content_box.y - SUBMODEL_TITLE_HEIGHT / 2, width, height)
        submodel_boxes[name] = box
        contents[submodel.parent].append(box)
    return submodel_boxes
