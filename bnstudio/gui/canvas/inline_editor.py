"""In-place editing on the canvas: names, numeric findings, arc notes and text notes."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QRectF

from bnstudio.core.diagram.diagram import TextNote
from bnstudio.core.model.edits import structure
from bnstudio.core.model.evidence import Observed
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project
from bnstudio.core.project.submodels import rename_submodel
from bnstudio.gui.canvas.note_item import NoteItem
from bnstudio.gui.canvas.session_view import SessionView
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.state.selection import ArcKey
from bnstudio.gui.widgets.inline_text_edit import InlineTextEdit

_ARC_NOTE_EDITOR_RECT = QRectF(-120, -20, 240, 40)  # Relative to the arc's midpoint.


class InlineEditController:
    """A controller that opens one text editor at a time over `canvas`, and commits its text.

    Consecutive edits with the same `merge_key` are undone as one.
    """

    def __init__(self, canvas: SessionView) -> None:
        self._canvas = canvas
        self._scene = canvas.diagram_scene
        self._session = canvas.session
        self._document = canvas.session.document
        self._document.replaced.connect(self._discard_editors)

    @property
    def is_editing(self) -> bool:
        """Whether an editor is open."""
        return any(editor.isVisible() for editor in self._canvas.findChildren(InlineTextEdit))

    def finish_editing(self) -> None:
        """Commit and close the open editor, if any."""
        for editor in self._canvas.findChildren(InlineTextEdit):
            editor.finish_editing()

    def edit_selection(self) -> None:
        """Edit the text of the selected node, submodel, arc or text note."""
        selection = self._session.selection
        keys = selection.keys
        if node := selection.single_node:
            self._canvas.reveal_node(node)
            self.edit_node_label(node)
        elif selection.submodel:
            self.edit_submodel_name(selection.submodel)
        elif len(keys) == 1 and isinstance(keys[0], ArcKey):
            self.edit_arc_note(keys[0])
        elif selection.note_indices:
            index = selection.note_indices[0]
            self.edit_text_note(index, self._scene.note_items[index].note)

    def edit_node_label(self, node: Node, merge_key: object = None) -> None:
        """Edit the text of the header: the node's title if it has one, or else its name."""

        def set_label(network: Network, text: str) -> Network:
            if node.title:
                return network.with_nodes(replace(network[node.name], title=text))
            return structure.rename_node(network, node.name, text)

        def commit_text(text: str) -> bool:
            edit = as_project_edit(set_label, text)
            return self._document.apply_edit("Rename node", edit, merge_key)

        rect = self._scene.node_items[node.id].get_header_rect()
        self._open_editor(rect, node.label, commit_text)

    def edit_numeric_finding(self, node: Node) -> None:
        """Edit the observed value of `node`. An empty text retracts the finding."""

        def commit_text(text: str) -> bool:
            return self._session.set_findings("Enter evidence", {node.name: text or None})

        item = self._scene.node_items[node.id]
        rect = item.scene_rect if item.footer_rect.isEmpty() else item.footer_rect
        finding = self._session.findings.get(node.name)
        initial_text = finding.state if isinstance(finding, Observed) else ""
        self._open_editor(rect, initial_text, commit_text)

    def edit_submodel_name(self, name: str, merge_key: object = None) -> None:
        """Edit a submodel's name in its title bar."""

        def commit_text(text: str) -> bool:
            return self._document.apply_edit(
                "Rename submodel", lambda project: rename_submodel(project, name, text), merge_key
            )

        self._open_editor(self._scene.submodel_items[name].title_rect, name, commit_text)

    def edit_arc_note(self, key: ArcKey) -> None:
        """Edit an arc's note, at the midpoint of the arc."""
        parent, child = key.get_names(self._document.network)

        def commit_text(text: str) -> bool:
            edit = as_project_edit(structure.set_arc_note, parent, child, text)
            return self._document.apply_edit("Annotate arc", edit, merge_key=commit_text)

        rect = _ARC_NOTE_EDITOR_RECT.translated(self._scene.arc_items[key].midpoint)
        initial_text = structure.get_arc_note(self._document.network, parent, child)
        self._open_editor(rect, initial_text, commit_text, is_multiline=True)

    def edit_text_note(self, index: int, note: TextNote) -> None:
        """Edit the text of `note`. An `index` just past the last note adds it to the diagram."""

        def commit_text(text: str) -> bool:
            return self.set_text_note(index, replace(note, text=text), merge_key=commit_text)

        rect = NoteItem(index, note).scene_rect  # A new note has no item in the scene yet.
        self._open_editor(rect, note.text, commit_text, is_multiline=True)

    def set_text_note(self, index: int, note: TextNote, merge_key: object = None) -> bool:
        """Store `note` at `index` in the diagram, and return whether the edit was accepted."""

        def set_note(project: Project) -> Project:
            return project.with_diagram(project.diagram.with_note(index, note))

        return self._document.apply_edit("Edit note", set_note, merge_key)

    def _discard_editors(self) -> None:
        """Close editors without committing, since their text is for the previous project."""
        for editor in self._canvas.findChildren(InlineTextEdit):
            editor.discard()

    def _open_editor(
        self,
        scene_rect: QRectF,
        text: str,
        commit_text: Callable[[str], bool],
        *,
        is_multiline: bool = False,
    ) -> None:
        self.finish_editing()
        view_rect = self._canvas.mapFromScene(scene_rect).boundingRect()
        InlineTextEdit(self._canvas, view_rect, text, commit_text, is_multiline=is_multiline)
