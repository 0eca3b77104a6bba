"""The page that shows a structure search's progress, and then its proposed arc changes."""

import time
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsView, QListWidget, QWidget

from bnstudio.core.model.network import Network
from bnstudio.core.operations.learning import (
    ArcChange,
    build_arc_annotations,
    build_preview_project,
    find_arc_changes,
)
from bnstudio.core.project.layout import laid_out
from bnstudio.core.project.project import Project
from bnstudio.core.utils.formatting import format_count
from bnstudio.gui.canvas.viewport import ZoomableView
from bnstudio.gui.widgets import builders
from bnstudio.gui.workspaces.data.check_list import (
    add_checkable_item,
    is_item_checked,
    set_item_checked,
)
lazy from bnstudio.core.learning.structure.learner import Arc, StructureResult

# Progress is drawn for at most this fraction of the time, so that the window stays responsive.
_MAX_DRAW_TIME_FRACTION = 0.2
_MIN_DRAW_INTERVAL_SECONDS = 0.1
_MAX_WARNING_COUNT = 3
_MAX_WARNING_LENGTH = 220
_UNDIRECTED_ARC_LEGEND = "A hollow arrowhead marks a direction that the data do not determine."


class StructureReviewPage(QWidget):
    """The learned graph, beside a checkable list of its differences from the current network.

    `on_accept` receives all the arcs that the network has once the checked changes are applied.
    """

    def __init__(
        self, on_accept: Callable[[list[Arc]], object], on_discard: Callable[[], object]
    ) -> None:
        super().__init__()
        self._current_network = Network()
        self._changes = list[ArcChange]()
        self._next_draw_time = 0.0
        self._confidences: list[float | None] = []

        self.graph_view = builders.configure_widget(ZoomableView(), "The learned graph")
        self.graph_view.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.summary_label = builders.create_label(role="strong", word_wrap=True)
        self._notes_label = builders.create_label(role="muted", word_wrap=True)
        self.change_list = builders.configure_widget(
            QListWidget(), "Changes to the arcs", wordWrap=True
        )
        self.change_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.change_list.currentRowChanged.connect(self._highlight_change)

        self.threshold_spin_box = builders.create_spin_box(
            "Minimum percentage of resamples", 0, 100, self._apply_confidence_threshold, suffix="%"
        )
        self._threshold_row = builders.create_container(
            builders.create_hbox(
                builders.create_label("Tick new arcs found in at least"),
                self.threshold_spin_box,
                builders.STRETCH,
            )
        )
        self.accept_button = builders.create_push_button(
            "Accept ticked", lambda: on_accept(self._get_accepted_arcs())
        )
        self.accept_button.setProperty("primary", True)
        self.discard_button = builders.create_push_button("Discard", on_discard)

        side_panel = builders.create_container(
            builders.create_vbox(
                self.summary_label,
                self._notes_label,
                self._threshold_row,
                self.change_list,
                builders.create_hbox(self.accept_button, self.discard_button),
                margin=10,
            )
        )
        side_panel.setFixedWidth(380)
        self.setLayout(builders.create_hbox(self.graph_view, side_panel, spacing=0))

    def clear_result(self) -> None:
        """Remove the previous result."""
        self._changes = []
        self.summary_label.setText("Searching…")
        self._notes_label.clear()
        self.change_list.clear()
        self._threshold_row.hide()
        self._confidences = []
        self.threshold_spin_box.setValue(0)
        self.accept_button.setEnabled(False)
        self.graph_view.diagram_scene.set_project(Project())

    def show_progress(self, arcs: tuple[Arc, ...]) -> None:
        """Draw the search's current `arcs`, unless the previous drawing is too recent."""
        start_time = time.monotonic()
        if start_time < self._next_draw_time:
            return

        self.summary_label.setText(f"Searching… {format_count(len(arcs), 'arc')}")
        labels = {name: name for arc in arcs for name in arc}
        self._draw_project(build_preview_project(labels, arcs))
        interval = (time.monotonic() - start_time) / _MAX_DRAW_TIME_FRACTION
        self._next_draw_time = start_time + max(interval, _MIN_DRAW_INTERVAL_SECONDS)

    def show_result(
        self, current_network: Network, result: StructureResult, score_name: str
    ) -> None:
        """Draw the learned graph, and list its changes to `current_network`, all checked."""
        self._current_network = current_network
        self._changes = find_arc_changes(current_network, result.network)
        self._show_summary(result, score_name)
        self._list_changes(result)

        labels = {node.name: node.label for node in result.network.nodes}
        preview = build_preview_project(labels, result.network.arcs)
        annotations = build_arc_annotations(result, preview.network)
        diagram = replace(preview.diagram, arc_annotations=annotations)
        self._draw_project(preview.with_diagram(diagram))
        self.accept_button.setEnabled(True)

    def _show_summary(self, result: StructureResult, score_name: str) -> None:
        changes_text = format_count(len(self._changes), "change")
        score_text = f"{score_name.upper()} {result.score:,.8g}"
        self.summary_label.setText(
            f"Finished: {result.network.summary}, {changes_text}.\n{score_text}"
        )

        notes = [warning[:_MAX_WARNING_LENGTH] for warning in result.warnings[:_MAX_WARNING_COUNT]]
        if result.undirected:
            notes.insert(0, _UNDIRECTED_ARC_LEGEND)
        self._notes_label.setText("\n".join(notes))

    def _list_changes(self, result: StructureResult) -> None:
        self._confidences = []
        for action, arc in self._changes:
            parent_label, child_label = (result.network[name].label for name in arc)
            text = f"{action} {parent_label} → {child_label}"
            if description := result.describe_arc(arc):
                text += f" ({description})"
            add_checkable_item(self.change_list, text, is_checked=True)
            self._confidences.append(result.confidence.get(arc) if action == "Add" else None)
        self._threshold_row.setVisible(bool(result.confidence))

    def _draw_project(self, project: Project) -> None:
        self.graph_view.diagram_scene.update_overlay(selected_keys=frozenset())
        self.graph_view.diagram_scene.set_project(laid_out(project))
        self.graph_view.zoom_to_fit()

    def _apply_confidence_threshold(self, min_percent: int) -> None:
        """Check an added arc only if its bootstrap confidence is at least `min_percent`."""
        for row, confidence in enumerate(self._confidences):
            if confidence is not None:
                is_stable = round(100 * confidence) >= min_percent
                set_item_checked(self.change_list.item(row), is_checked=is_stable)

    def _highlight_change(self, row: int) -> None:
        if 0 <= row < len(self._changes):
            scene = self.graph_view.diagram_scene
            scene.update_overlay(selected_keys=scene.get_path_keys(self._changes[row].arc))

    def _get_accepted_arcs(self) -> list[Arc]:
        arcs = dict.fromkeys(self._current_network.arcs)  # An ordered set.
        for row, (action, (parent, child)) in enumerate(self._changes):
            if not is_item_checked(self.change_list.item(row)):
                continue
            if action == "Remove":
                arcs.pop((parent, child), None)
            else:
                arcs.pop((child, parent), None)
                arcs[parent, child] = None
        return list(arcs)
