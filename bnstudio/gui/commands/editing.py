"""The commands that edit the selection on the canvas."""

from collections.abc import Callable

from PySide6.QtCore import QMimeData, QPointF
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QColorDialog, QInputDialog

from bnstudio.core.errors import BnError
from bnstudio.core.formats import bnproj
from bnstudio.core.model.network import Network
from bnstudio.core.operations.temporal import unroll_project
from bnstudio.core.project import clipboard, layout
from bnstudio.core.project.project import Project
from bnstudio.core.transforms.arc_reversal import absorb_node
from bnstudio.core.transforms.marginalisation import marginalise_parents, remove_nodes
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.canvas.arc_creation import add_arc, prompt_to_discretise_node
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.editors.remove_parent import RemoveParentDialog
from bnstudio.gui.editors.states_dialog import StatesDialog
from bnstudio.gui.state.document import ProjectEdit, as_project_edit
from bnstudio.gui.state.jobs import Job
from bnstudio.gui.state.selection import ArcKey, list_arc_keys

FRAGMENT_MIME_TYPE = "application/x-bnstudio-fragment"

_DUPLICATE_OFFSET = 32
_COPY_TIMEOUT_SECONDS = 0.2
_DEFAULT_SLICE_COUNT = 5
_MAX_SUGGESTED_SLICE_COUNT = 500
_MAX_SLICE_COUNT = 5000


class EditCommands:
    """The commands of the Edit and Network menus that change the network or the diagram."""

    def __init__(self, canvas: CanvasView) -> None:
        self._canvas = canvas
        self._session = canvas.session
        self._document = canvas.session.document
        self._selection = canvas.session.selection

    def select_all(self) -> None:
        """Select every node and note."""
        project = self._document.project
        note_indices = range(len(project.diagram.notes))
        self._selection.set_keys([*project.network.nodes_by_id, *note_indices])

    def delete_selection(self) -> None:
        """Delete the selected nodes, arcs and notes."""
        self._document.apply_edit_in_background("Delete", self._build_deletion_edit())
        self._selection.clear()

    def copy_selection(self, on_copied: Callable[[], object] | None = None) -> None:
        """Serialise the selection on a worker, put it on the clipboard and call `on_copied`."""
        project = self._document.project
        node_ids = set(self._selection.node_ids)
        note_indices = self._selection.note_indices

        def serialise_fragment() -> str:
            fragment = clipboard.copy_fragment(project, node_ids, note_indices)
            return bnproj.serialise_project(fragment)

        def set_clipboard(text: str) -> None:
            mime_data = QMimeData()
            mime_data.setData(FRAGMENT_MIME_TYPE, text.encode())
            QApplication.clipboard().setMimeData(mime_data)
            if on_copied:
                on_copied()

        job = Job("Copying", set_clipboard, self._session.messages.show_error)
        self._session.jobs.start(job, as_task(serialise_fragment))
        self._session.jobs.wait_for_result(job, _COPY_TIMEOUT_SECONDS)

    def cut_selection(self) -> None:
        """Copy the selection, and delete it once it is on the clipboard."""
        deletion = self._build_deletion_edit()
        self.copy_selection(lambda: self._document.apply_edit_in_background("Cut", deletion))

    def paste_fragment(self) -> None:
        """Paste at the pointer if it is over the canvas, and otherwise at the view's centre."""
        mime_data = QApplication.clipboard().mimeData()
        if mime_data is None or not mime_data.hasFormat(FRAGMENT_MIME_TYPE):
            self._session.messages.show_notice("There are no copied nodes to paste.")
            return

        content = bytes(mime_data.data(FRAGMENT_MIME_TYPE).data())
        try:
            fragment = bnproj.parse_project(content.decode(errors="replace"))
        except BnError as error:
            self._session.messages.show_error(error)
            return

        canvas = self._canvas
        position = canvas.mapToScene(canvas.viewport().mapFromGlobal(QCursor.pos()))
        if not canvas.visible_rect.contains(position):
            position = canvas.visible_rect.center()
        offset = (position - QPointF(*fragment.diagram.compute_centre())).toPoint()
        self._insert_items(
            "Paste",
            lambda project: clipboard.paste_fragment(project, fragment, offset.x(), offset.y()),
        )

    def duplicate_selection(self) -> None:
        """Insert an offset copy of the selection, without using the clipboard."""
        node_ids = set(self._selection.node_ids)
        note_indices = self._selection.note_indices
        source_project = self._document.project

        def duplicate_items(project: Project) -> Project:
            fragment = clipboard.copy_fragment(source_project, node_ids, note_indices)
            return clipboard.paste_fragment(project, fragment, _DUPLICATE_OFFSET, _DUPLICATE_OFFSET)

        self._insert_items("Duplicate", duplicate_items)

    def reverse_selected_arc(self, reverse_arc: Callable[[Network, str, str], Network]) -> None:
        """Apply `reverse_arc(network, parent, child)` to the selected arc, and reselect it."""
        if arc := self._selection.single_arc:
            parent_id, child_id = (self._document.network[name].id for name in arc)
            self._document.apply_edit_in_background(
                "Reverse arc",
                as_project_edit(reverse_arc, *arc),
                lambda: self._selection.set_keys([ArcKey(child_id, parent_id)]),
            )

    def absorb_selected_nodes(self) -> None:
        """Remove the selected nodes, preserving the joint distribution of the others."""
        names = [node.name for node in self._selection.nodes]
        self._document.apply_edit_in_background("Absorb", as_project_edit(absorb_node, *names))

    def discretise_selected_node(self) -> None:
        """Offer to discretise the selected continuous node."""
        if node := self._selection.single_node:
            prompt_to_discretise_node(self._session, node.name)

    def add_temporal_self_arc(self) -> None:
        """Add a temporal arc from the selected node to itself."""
        if node := self._selection.single_node:
            add_arc(self._session, node.name, node.name, is_temporal=True)

    def unroll_network(self) -> None:
        """Ask for a number of slices, and unroll the dynamic Bayesian network over them."""
        posterior = self._session.inference.temporal_posterior
        suggested_count = _DEFAULT_SLICE_COUNT
        if posterior:
            suggested_count = min(posterior.slices, _MAX_SUGGESTED_SLICE_COUNT)

        question = "How many slices? Findings in later ones are dropped."
        slice_count, is_accepted = QInputDialog.getInt(
            self._canvas, "Unroll", question, suggested_count, 1, _MAX_SLICE_COUNT
        )
        if is_accepted:
            self._document.apply_edit_in_background(
                "Unroll",
                lambda project: unroll_project(project, slice_count),
                self._canvas.zoom_to_fit,
            )

    def open_states_dialog(self) -> None:
        """Open the dialog that edits the states of the selected discrete nodes."""
        nodes = [node for node in self._selection.nodes if node.states]
        StatesDialog(self._session, nodes).open()

    def open_remove_parent_dialog(self) -> None:
        """Open the dialog that previews the removal of the selected arc."""
        if arc := self._selection.single_arc:
            RemoveParentDialog(self._session, *arc, self._canvas).open()

    def align_nodes(self, axis: int, side: int) -> None:
        """Align the selected nodes on `axis` by `side`. Both are constants of `alignment`."""
        self._document.apply_edit(
            "Align",
            lambda project: layout.align_nodes(project, self._selection.node_ids, axis, side),
        )

    def distribute_nodes(self, axis: int) -> None:
        """Space the selected nodes evenly along `axis`."""
        self._document.apply_edit(
            "Distribute",
            lambda project: layout.distribute_nodes(project, self._selection.node_ids, axis),
        )

    def apply_auto_layout(self) -> None:
        """Lay out the whole diagram, and zoom to fit it."""
        self._document.apply_edit_in_background(
            "Lay out", layout.laid_out, self._canvas.zoom_to_fit
        )

    def set_colour(self, colour: str) -> None:
        """Set the selected nodes' colour to a name or hex code, or to the default if empty."""
        self._set_placement_fields("Colour", self._selection.node_ids, colour=colour)

    def choose_colour(self) -> None:
        """Ask for a colour for the selected nodes."""
        colour = QColorDialog.getColor(parent=self._canvas)
        if colour.isValid():
            self.set_colour(colour.name())

    def is_compact(self) -> bool:
        """Return whether all selected nodes are compact, or all nodes if none is selected."""
        placements = self._document.project.diagram.placements
        if not placements:
            return False
        node_ids = self._selection.node_ids or placements
        return all(placements[node_id].compact for node_id in node_ids)

    def toggle_compact(self) -> None:
        """Toggle the compact view of the selected nodes, or of all nodes if none is selected."""
        node_ids = self._selection.node_ids or list(self._document.network.nodes_by_id)
        self._set_placement_fields("Compact view", node_ids, compact=not self.is_compact())

    def _set_placement_fields(self, undo_text: str, node_ids: list[str], **fields: object) -> None:
        def update_diagram(project: Project) -> Project:
            return project.with_diagram(project.diagram.with_placement_fields(node_ids, **fields))

        self._document.apply_edit(undo_text, update_diagram)

    def _build_deletion_edit(self) -> ProjectEdit:
        """Return an edit that deletes the selected items.

        It identifies nodes by id and notes by value, so it stays valid while queued behind other
        edits.
        """
        selected_keys = set(self._selection.keys)
        notes = self._document.project.diagram.notes
        selected_notes = [notes[index] for index in self._selection.note_indices]

        def delete_items(project: Project) -> Project:
            network = project.network
            names = {node.name for node in network.nodes if node.id in selected_keys}
            arcs = [
                key.get_names(network)
                for key in list_arc_keys(network)
                if key in selected_keys and key.child_id not in selected_keys
            ]
            network = marginalise_parents(network, arcs)
            project = project.with_network(remove_nodes(network, names))
            return project.with_diagram(project.diagram.without_notes(selected_notes))

        return delete_items

    def _insert_items(self, undo_text: str, edit: ProjectEdit) -> None:
        """Apply `edit`, and then select and reveal the nodes and notes that it added."""
        old_project = self._document.project

        def select_new_items() -> None:
            project = self._document.project
            old_ids = old_project.network.nodes_by_id
            new_ids = [node_id for node_id in project.network.nodes_by_id if node_id not in old_ids]
            new_note_indices = range(len(old_project.diagram.notes), len(project.diagram.notes))
            self._selection.set_keys([*new_ids, *new_note_indices])
            self._canvas.ensure_nodes_visible([node.name for node in self._selection.nodes])

        self._document.apply_edit_in_background(undo_text, edit, select_new_items)
