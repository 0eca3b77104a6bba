"""The scene that displays a project. It mirrors the project, and never edits it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise
from typing import Unpack

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsScene

from bnstudio.core.diagram.boxes import BoundingBox, compute_submodel_boxes
from bnstudio.core.diagram.diagram import ArcAnnotation
from bnstudio.core.model.edits.structure import get_arc_note
from bnstudio.core.model.evidence import Do
from bnstudio.core.project.project import Project
from bnstudio.gui.canvas.arc_item import ArcItem, ArcStyle
from bnstudio.gui.canvas.base_scene import BaseScene, OverlayChanges
from bnstudio.gui.canvas.node_item import NodeItem
from bnstudio.gui.canvas.note_item import NoteItem
from bnstudio.gui.canvas.submodel_item import SubmodelItem
from bnstudio.gui.state.selection import ArcKey, SelectionKey, list_arc_keys
from bnstudio.gui.widgets.theme import ThemeColours

_OUTERMOST_FRAME_Z_VALUE = -1000  # Expanded submodels are below all other items.


class DiagramScene(BaseScene):
    """A scene with an item for each node, arc, text note and submodel of `project`.

    A collapsed submodel hides its nodes and takes over their arcs. Arcs that then have the same
    ends and lag form a bundle, of which only the first is visible.

    Attributes
    ----------
    node_items
        The nodes' items, by node id.
    submodel_items
        The submodels' items by name, innermost first.
    content_rect
        The bounding rectangle of the visible items.
    """

    layout_changed = Signal()
    overlay_changed = Signal()

    def __init__(self, colours: ThemeColours, parent: QObject | None = None) -> None:
        super().__init__(colours, parent)
        # Long arcs make a spatial index ineffective, and a scan of a few thousand items is fast.
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.project = Project()
        self.node_items: dict[str, NodeItem] = {}
        self.arc_items: dict[ArcKey, ArcItem] = {}
        self.note_items: list[NoteItem] = []
        self.submodel_items: dict[str, SubmodelItem] = {}
        self.content_rect = QRectF()
        self._collapsed_items_by_node_id: dict[str, SubmodelItem] = {}
        self._bundles_by_visible_arc: dict[ArcKey, list[ArcKey]] = {}
        self._arcs_by_node_id: dict[str, list[ArcKey]] = {}
        self._non_default_arc_styles: dict[ArcKey, ArcStyle] = {}
        self._displayed_arc_strengths: Mapping[tuple[str, str], float] = {}
        self._hovered_item: NodeItem | None = None

    def set_project(self, project: Project) -> None:
        """Display `project`, in which every node must have a placement.

        Only the items that differ from the previous project are updated.
        """
        previous = self.project
        self.project = project
        if project.network is not previous.network or project.diagram is not previous.diagram:
            self._update_items(previous)
            self.layout_changed.emit()
        self.update_overlay(evidence=project.get_slice_evidence(self.overlay.slice_index))

    def update_overlay(self, **changes: Unpack[OverlayChanges]) -> None:
        """Replace some fields of the overlay, and repaint."""
        self.overlay = replace(self.overlay, **changes)
        self._update_arc_styles()
        self._update_arc_strengths()
        self.overlay_changed.emit()

    def set_colours(self, colours: ThemeColours) -> None:
        """Repaint all items in the colours of another theme."""
        self.colours = colours
        for arc_item in self.arc_items.values():
            arc_item.set_style(arc_item.style_name, colours)
        self.update_overlay()

    def set_hovered_part(self, item: NodeItem | None, part: int | None = None) -> None:
        """Highlight `part` of the node under the pointer, and nothing of any other node."""
        if self._hovered_item is not None and self._hovered_item is not item:
            self._hovered_item.set_hovered_part(None)
        self._hovered_item = item
        if item is not None:
            item.set_hovered_part(part)

    def reroute_arcs(self, node_ids: Iterable[str]) -> None:
        """Update the submodels' frames and the arcs of `node_ids`, after those items have moved."""
        if self.submodel_items:
            self._update_submodel_geometry()

        @cache
        def get_visible_rect(node_id: str) -> QRectF:
            return self.get_visible_item(node_id).scene_rect

        # Labels are exported in order of creation, so a set would make an SVG file irreproducible.
        keys = [*self._arcs_by_node_id.get(node_id, ()) for node_id in node_ids]
        for key in dict.fromkeys(keys):
            self.arc_items[key].update_path(
                get_visible_rect(key.parent_id),
                get_visible_rect(key.child_id),
                has_note=self._has_arc_note(key),
                arc_count=len(self.get_bundled_arcs(key)),
                lag=key.lag,
            )

    def get_visible_item(self, node_id: str) -> NodeItem | SubmodelItem:
        """Return the item of a node, or that of the collapsed submodel that hides it."""
        return self._collapsed_items_by_node_id.get(node_id) or self.node_items[node_id]

    def get_bundled_arcs(self, key: ArcKey) -> list[ArcKey]:
        """Return the keys of all the arcs that the visible arc `key` represents."""
        return self._bundles_by_visible_arc.get(key, [key])

    def get_path_keys(self, names: Iterable[str]) -> set[SelectionKey]:
        """Return the keys of the nodes of a directed path, and of the arcs between them."""
        node_ids = [self.project.network[name].id for name in names]
        arc_keys = [ArcKey(parent_id, child_id) for parent_id, child_id in pairwise(node_ids)]
        return {*node_ids, *arc_keys}

    # Hit testing. Points, rectangles and tolerances are in scene coordinates.

    def find_node_item(self, point: QPointF, tolerance: float = 0) -> NodeItem | None:
        """Return the topmost node that contains `point`, or else one within `tolerance` of it."""
        candidates = self._find_nearby_items(NodeItem, point, tolerance)
        for margin in (0, tolerance):
            for item in candidates:
                if item.scene_rect.adjusted(-margin, -margin, margin, margin).contains(point):
                    return item
        return None

    def find_arc_key(self, point: QPointF, tolerance: float) -> ArcKey | None:
        """Return the key of the arc nearest to `point`, if it is within `tolerance`."""
        candidates = self._find_nearby_items(ArcItem, point, tolerance)
        nearest = min(candidates, key=lambda item: item.compute_distance(point), default=None)
        if nearest is None or nearest.compute_distance(point) > tolerance:
            return None
        return next((key for key, item in self.arc_items.items() if item is nearest), None)

    def find_note_item(self, point: QPointF) -> NoteItem | None:
        """Return the topmost text note that contains `point`."""
        for item in reversed(self.note_items):
            if item.scene_rect.contains(point):
                return item
        return None

    def find_submodel_item(
        self, point: QPointF, *, include_interior: bool = False
    ) -> SubmodelItem | None:
        """Return the innermost visible submodel whose drag handle contains `point`.

        With `include_interior`, the submodel's whole rectangle is tested.
        """
        for item in self.submodel_items.values():
            rect = item.scene_rect if include_interior else item.drag_handle_rect
            if item.isVisible() and rect.contains(point):
                return item
        return None

    def find_keys_in_rect(self, rect: QRectF) -> list[SelectionKey]:
        """Return the keys of the nodes, text notes and collapsed submodels that meet `rect`."""
        items = self.items(
            rect, Qt.ItemSelectionMode.IntersectsItemBoundingRect, Qt.SortOrder.AscendingOrder
        )
        keys: list[SelectionKey] = []
        for item in items:
            if isinstance(item, NodeItem | NoteItem) or (
                isinstance(item, SubmodelItem) and item.is_collapsed
            ):
                keys.extend(item.selection_keys)
        return keys

    def _find_nearby_items[ItemT](
        self, item_type: type[ItemT], point: QPointF, tolerance: float
    ) -> list[ItemT]:
        """Return the items whose bounding rectangles are near `point`, topmost first."""
        margin = tolerance + 1
        rect = QRectF(point, point).adjusted(-margin, -margin, margin, margin)
        items = self.items(rect, Qt.ItemSelectionMode.IntersectsItemBoundingRect)
        return [item for item in items if isinstance(item, item_type)]

    # Synchronisation of the items with the project.

    def _update_items(self, previous: Project) -> None:
        diagram = self.project.diagram
        changed_node_ids = self._update_node_items()
        if self.project.network is not previous.network:
            self._update_arc_items()
        if diagram.submodels or previous.diagram.submodels:
            # The arcs of a node that was or is hidden may have different ends now.
            changed_node_ids.extend(self._collapsed_items_by_node_id)
            self._update_submodel_items()
            self._hide_collapsed_nodes()
            self._bundle_arcs()
            changed_node_ids.extend(self._collapsed_items_by_node_id)
        self.reroute_arcs(changed_node_ids)

        if diagram.arc_annotations or previous.diagram.arc_annotations:
            self._update_arc_annotations()
        if diagram.notes != previous.diagram.notes:
            self._update_note_items()
        self.content_rect = self._compute_content_rect()

    def _update_node_items(self) -> list[str]:
        """Add, update and remove node items, and return the ids of the new and changed ones."""
        network = self.project.network
        placements = self.project.diagram.placements
        for node_id in self.node_items.keys() - network.nodes_by_id.keys():
            self.set_hovered_part(None)
            self.removeItem(self.node_items.pop(node_id))

        changed_node_ids = []
        for node_id, node in network.nodes_by_id.items():
            item = self.node_items.get(node_id)
            if item is None:
                item = NodeItem(node, placements[node_id], network.is_temporal)
                self.node_items[node_id] = item
                self.addItem(item)
                changed_node_ids.append(node_id)
            elif item.set_node(node, placements[node_id], network.is_temporal):
                changed_node_ids.append(node_id)
        return changed_node_ids

    def _update_arc_items(self) -> None:
        keys = list_arc_keys(self.project.network)
        for key in self.arc_items.keys() - set(keys):
            self.removeItem(self.arc_items.pop(key))
            self._non_default_arc_styles.pop(key, None)

        self._arcs_by_node_id = {}
        for key in keys:
            if key not in self.arc_items:
                item = ArcItem()
                item.set_style(ArcStyle.DEFAULT, self.colours)
                self.arc_items[key] = item
                self.addItem(item)
            for node_id in key.node_ids:
                self._arcs_by_node_id.setdefault(node_id, []).append(key)

    def _update_arc_annotations(self) -> None:
        annotations = self.project.diagram.arc_annotations
        default_annotation = ArcAnnotation()
        for key, item in self.arc_items.items():
            if key.lag:
                continue
            annotation = annotations.get(key.node_ids, default_annotation)
            if annotation != item.annotation:
                item.annotation = annotation
                item.set_style(item.style_name, self.colours)

    def _update_note_items(self) -> None:
        for item in self.note_items:
            self.removeItem(item)
        notes = self.project.diagram.notes
        self.note_items = [NoteItem(index, note) for index, note in enumerate(notes)]
        for item in self.note_items:
            self.addItem(item)

    def _update_submodel_items(self) -> None:
        diagram = self.project.diagram
        previous_items = self.submodel_items
        for name in previous_items.keys() - diagram.submodels.keys():
            self.removeItem(previous_items[name])

        self.submodel_items = {
            name: previous_items.get(name) or SubmodelItem(name)
            for name in diagram.get_submodels_innermost_first()
        }
        for name, item in self.submodel_items.items():
            submodel = diagram.submodels[name]
            member_ids = diagram.submodel_members[name]
            item.selection_keys = member_ids
            item.node_names = {self.node_items[node_id].node.name for node_id in member_ids}
            item.is_collapsed = submodel.collapsed
            if submodel.collapsed:
                item.setZValue(0)
            else:
                depth = len(diagram.get_enclosing_submodels(name))
                item.setZValue(_OUTERMOST_FRAME_Z_VALUE + depth)
            item.setVisible(not diagram.find_collapsed_submodel(submodel.parent))
            if name not in previous_items:
                self.addItem(item)

    def _update_submodel_geometry(self) -> None:
        """Fit the submodels to the current positions of the node items, even during a drag."""
        node_boxes = {}
        for node_id, item in self.node_items.items():
            geometry = item.node_layout.geometry
            node_boxes[node_id] = BoundingBox(item.x(), item.y(), geometry.width, geometry.height)
        for name, box in compute_submodel_boxes(self.project.diagram, node_boxes).items():
            self.submodel_items[name].set_geometry(box)

    def _hide_collapsed_nodes(self) -> None:
        # The outermost collapsed submodel of a node comes last, so it overwrites the others.
        self._collapsed_items_by_node_id = {
            **dict.fromkeys(item.selection_keys, item)
            for item in self.submodel_items.values()
            if item.is_collapsed
        }
        for node_id, node_item in self.node_items.items():
            node_item.setVisible(node_id not in self._collapsed_items_by_node_id)

    def _bundle_arcs(self) -> None:
        """Hide the arcs inside a collapsed submodel, and all but the first arc of each bundle."""
        bundles: dict[tuple[int, int, int], list[ArcKey]] = {}
        for key, item in self.arc_items.items():
            parent_item = self.get_visible_item(key.parent_id)
            child_item = self.get_visible_item(key.child_id)
            is_internal = parent_item is child_item and isinstance(child_item, SubmodelItem)
            bundle = bundles.setdefault((id(parent_item), id(child_item), key.lag), [])
            item.setVisible(not is_internal and not bundle)
            bundle.append(key)
        self._bundles_by_visible_arc = {keys[0]: keys for keys in bundles.values() if len(keys) > 1}

    def _has_arc_note(self, key: ArcKey) -> bool:
        network = self.project.network
        if not key.lag and not network.nodes_by_id[key.child_id].arc_notes:
            return False  # The common case needs no look-up by name.
        return bool(get_arc_note(network, *key.get_names(network)))

    def _compute_content_rect(self) -> QRectF:
        if not self._collapsed_items_by_node_id:
            return self.itemsBoundingRect()  # This is faster, but includes hidden items.
        rects = (item.sceneBoundingRect() for item in self.items() if item.isVisible())
        return reduce(QRectF.united, rects, QRectF())

    # Synchronisation of the arcs with the overlay. Other items read the overlay as they paint.

    def _update_arc_styles(self) -> None:
        styles = self._compute_non_default_arc_styles()
        for key in self._non_default_arc_styles.keys() | styles.keys():
            style = styles.get(key, ArcStyle.DEFAULT)
            if style != self.arc_items[key].style_name:
                self.arc_items[key].set_style(style, self.colours)
        self._non_default_arc_styles = styles

    def _compute_non_default_arc_styles(self) -> dict[ArcKey, ArcStyle]:
        """Return the styles that the overlay calls for. Each rule overrides those before it."""
        network = self.project.network
        overlay = self.overlay
        styles: dict[ArcKey, ArcStyle] = {}

        if len(overlay.selected_keys) == 1:
            [selected_key] = overlay.selected_keys
            if isinstance(selected_key, str):
                incident_arcs = self._arcs_by_node_id.get(selected_key, [])
                styles |= dict.fromkeys(incident_arcs, ArcStyle.INCIDENT)

        # A highlighted arc may be named in either direction.
        highlighted_arcs = overlay.highlights.highlighted_arcs
        reversed_arcs = [(end, start) for start, end in highlighted_arcs]
        highlighted_keys = self._map_visible_arcs([*highlighted_arcs, *reversed_arcs])
        styles |= dict.fromkeys(highlighted_keys, ArcStyle.HIGHLIGHTED)

        for name, finding in overlay.evidence.items():
            if isinstance(finding, Do):
                node = network[name]
                for parent in node.parents:
                    styles[ArcKey(network[parent].id, node.id)] = ArcStyle.CUT

        for keys, style in (
            (overlay.selected_keys, ArcStyle.SELECTED),
            (overlay.error_keys, ArcStyle.ERROR),
        ):
            for key in keys:
                if isinstance(key, ArcKey) and key in self.arc_items:
                    styles[key] = style
        return styles

    def _update_arc_strengths(self) -> None:
        """Set the arcs' widths from the highlights. A bundle shows its strongest arc."""
        strengths = self.overlay.highlights.arc_strengths
        displayed_strengths = self._displayed_arc_strengths
        if strengths is displayed_strengths or not (strengths or displayed_strengths):
            return

        self._displayed_arc_strengths = strengths
        ascending_arcs = sorted(strengths, key=strengths.__getitem__)
        strongest_arcs = self._map_visible_arcs(ascending_arcs)
        for key, item in self.arc_items.items():
            item.strength = strengths[strongest_arcs[key]] if key in strongest_arcs else None
            item.set_style(item.style_name, self.colours)

    def _map_visible_arcs(self, arcs: Iterable[tuple[str, str]]) -> dict[ArcKey, tuple[str, str]]:
        """Map the key of each visible arc to the last of `arcs` that it represents.

        `arcs` holds (parent, child) names. Those that are not in the network are skipped.
        """
        network = self.project.network
        visible_keys = {
            **dict.fromkeys(bundle, visible_key)
            for visible_key, bundle in self._bundles_by_visible_arc.items()
        }
        arcs_by_visible_key = {}
        for parent, child in arcs:
            if parent not in network or child not in network:
                continue
            key = ArcKey(network[parent].id, network[child].id)
            if key in self.arc_items:
                arcs_by_visible_key[visible_keys.get(key, key)] = (parent, child)
        return arcs_by_visible_key
