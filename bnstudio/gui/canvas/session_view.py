"""A view whose scene shows a session's project, beliefs and selection."""

from collections.abc import Sequence
from functools import reduce

from PySide6.QtCore import QPointF, QRectF, QTimer

from bnstudio.core.errors import BnError, CycleError, ImpossibleEvidenceError
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project
from bnstudio.gui.canvas.node_painter import MIN_READABLE_ZOOM
from bnstudio.gui.canvas.viewport import ZoomableView
from bnstudio.gui.state.selection import ArcKey, SelectionKey
from bnstudio.gui.state.session import Session

_LARGE_NETWORK_ZOOM = 0.75
_MIN_REVEAL_ZOOM = MIN_READABLE_ZOOM + 0.01  # Rounding must not take it below the threshold.
_REVEAL_VIEWPORT_FRACTION = 0.85
_CYCLE_HIGHLIGHT_MS = 4000


class SessionView(ZoomableView):
    """A view that keeps its scene in step with `session`, and can scroll to parts of it.

    It handles no editing input. `CanvasView` adds that, through gestures and inline editors that
    depend on this class only.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._cycle_timer = QTimer(self, singleShot=True, interval=_CYCLE_HIGHLIGHT_MS)
        self._cycle_timer.timeout.connect(self._clear_cycle_highlight)
        session.document.changed.connect(self._update_project)
        session.document.error_occurred.connect(self._highlight_cycle)
        session.inference.changed.connect(self._update_beliefs)
        session.selection.changed.connect(self._update_selection)

    def show_initial_view(self) -> None:
        """Fit the whole network if it stays readable, or else centre the node of highest degree."""
        network = self.session.document.network
        if self.compute_fit_zoom() >= MIN_READABLE_ZOOM or not network:
            self.zoom_to_fit()
            return

        hub_node = max(
            network.nodes, key=lambda node: len(node.parents) + len(network.children[node.name])
        )
        hub_rect = self.diagram_scene.get_visible_item(hub_node.id).scene_rect
        self.set_centre_and_zoom(hub_rect.center(), _LARGE_NETWORK_ZOOM)

    def reveal_node(self, node: Node) -> None:
        """Select `node`, and bring it into view at a readable zoom."""
        self.reveal_items([node.id])

    def reveal_items(self, keys: Sequence[SelectionKey]) -> None:
        """Select `keys`, and bring the first into view at a readable zoom."""
        self.session.selection.set_keys(keys)
        rect = self._get_item_rect(keys[0])
        if self.zoom < MIN_READABLE_ZOOM:
            self.set_centre_and_zoom(rect.center(), 1.0)
        elif not self.visible_rect.contains(rect):
            self.set_centre_and_zoom(rect.center(), self.zoom)

    def ensure_nodes_visible(self, names: list[str]) -> None:
        """Scroll and zoom out to the named nodes, unless at least half are visible already.

        If they do not all fit at a readable zoom, the last is centred.
        """
        network = self.session.document.network
        rects = [self._get_item_rect(network[name].id) for name in names if name in network]
        visible_count = sum(map(self.visible_rect.contains, rects))
        if visible_count >= len(rects) / 2:
            return

        bounds = reduce(QRectF.united, rects)
        viewport_size = self.viewport().size()
        fit_zoom = _REVEAL_VIEWPORT_FRACTION * min(
            viewport_size.width() / bounds.width(), viewport_size.height() / bounds.height()
        )
        centre = bounds.center() if fit_zoom >= MIN_READABLE_ZOOM else rects[-1].center()
        self.set_centre_and_zoom(centre, min(self.zoom, max(fit_zoom, _MIN_REVEAL_ZOOM)))

    def move_selection(self, offset: QPointF, merge_key: object = None) -> None:
        """Move the selected nodes and notes. Moves with equal `merge_key` undo as one."""
        selection = self.session.selection

        def move_items(project: Project) -> Project:
            diagram = project.diagram.with_items_translated(
                selection.node_ids, selection.note_indices, offset.x(), offset.y()
            )
            return project.with_diagram(diagram)

        self.session.document.apply_edit("Move", move_items, merge_key)

    def _get_item_rect(self, key: SelectionKey) -> QRectF:
        """Return the scene rectangle of a note, a node, or an arc's child."""
        if isinstance(key, int):
            return self.diagram_scene.note_items[key].scene_rect
        node_id = key.child_id if isinstance(key, ArcKey) else key
        return self.diagram_scene.get_visible_item(node_id).scene_rect

    def _update_project(self) -> None:
        self.diagram_scene.set_project(self.session.document.project)

    def _update_selection(self) -> None:
        self.diagram_scene.update_overlay(selected_keys=set(self.session.selection.keys))

    def _update_beliefs(self) -> None:
        inference = self.session.inference
        conflicting_nodes = set[str]()
        if isinstance(inference.error, ImpossibleEvidenceError):
            conflicting_nodes = set(inference.error.conflict)
        self.diagram_scene.update_overlay(
            beliefs=inference.beliefs,
            previous_beliefs=inference.previous_beliefs,
            has_stale_beliefs=inference.is_stale,
            conflicting_nodes=conflicting_nodes,
            temporal_posterior=inference.temporal_posterior,
            slice_index=inference.slice_index,
            posterior_kind=inference.posterior_kind,
            evidence=self.diagram_scene.project.get_slice_evidence(inference.slice_index),
        )

    def _highlight_cycle(self, error: BnError) -> None:
        if isinstance(error, CycleError):
            cycle_keys = self.diagram_scene.get_path_keys(error.path)
            self.diagram_scene.update_overlay(error_keys=cycle_keys)
            self._cycle_timer.start()

    def _clear_cycle_highlight(self) -> None:
        self.diagram_scene.update_overlay(error_keys=frozenset())
