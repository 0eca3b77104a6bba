"""The bases of the panels that analyse a target node."""

from typing import override

from PySide6.QtWidgets import QWidget

from bnstudio.core.operations.analyses.base import AnalysisContext
from bnstudio.core.project.project import Project
from bnstudio.gui.analyses.highlighting import HighlightingPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.state.document import ProjectEdit
from bnstudio.gui.widgets.node_state_selector import NodeStateSelector
lazy from bnstudio.core.analysis.targets import choose_default_target


class TargetPreviewPanel(HighlightingPanel):
    """A panel that can be opened for a node without making it the project's target.

    The preview ends when the project's target changes. It is stored in the project when the user
    sets an option in the panel, since the option was chosen for that target.
    """

    def __init__(self, canvas: CanvasView, *controls: QWidget) -> None:
        super().__init__(canvas, *controls)
        self.is_previewing = False
        self._previewed_id = ""
        self._stored_target = self._get_stored_target()
        self.session.document.changed.connect(self._follow_stored_target)

    def preview_selected_node(self) -> None:
        """Start a preview, of the selected node if there is exactly one."""
        if node := self.session.selection.single_node:
            self._previewed_id = node.id
        self.is_previewing = True
        self.refresh()

    def apply_preview(self, project: Project) -> Project:
        """Return `project` with the analysis settings that the panel shows."""
        node = project.network.nodes_by_id.get(self._previewed_id)
        if node is None or node.name == project.analysis.target or project.network.is_temporal:
            return project
        return project.with_target(node.name)

    def edit_analysis_settings(self, text: str, edit: ProjectEdit) -> None:
        """Store the preview and apply `edit`, as one undo step named `text`."""
        if self.session.document.apply_edit(
            text, lambda project: edit(self.apply_preview(project))
        ):
            self._end_preview()

    @override
    def get_project(self) -> Project:
        return self.apply_preview(super().get_project())

    def _end_preview(self) -> None:
        if self.is_previewing:
            self.is_previewing = False
            self._previewed_id = ""
            self.refresh()

    def _get_stored_target(self) -> tuple[str, str]:
        """Return the node's id, which a rename does not change, and the state."""
        project = self.session.document.project
        node = project.network.get(project.analysis.target)
        return node.id if node else "", project.analysis.state

    def _follow_stored_target(self) -> None:
        previous_target = self._stored_target
        self._stored_target = self._get_stored_target()
        if previous_target != self._stored_target:
            self._end_preview()


class TargetAnalysisPanel(TargetPreviewPanel):
    """A panel with a selector that shows and sets the project's target."""

    def __init__(self, canvas: CanvasView, *controls: QWidget) -> None:
        self.target_selector = NodeStateSelector("Target")
        super().__init__(canvas, self.target_selector, *controls)
        self.target_selector.selection_changed.connect(self._store_target)

    @override
    def update_controls(self, project: Project) -> None:
        name = project.analysis.target or choose_default_target(project.network)
        self.target_selector.set_selection(project.network, name, project.analysis.state)

    @override
    def create_context(self, project: Project) -> AnalysisContext:
        node, state = self.target_selector.selection
        return super().create_context(project.with_analysis(target=node, state=state))

    def _store_target(self) -> None:
        node, state = self.target_selector.selection
        self.edit_analysis_settings(
            "Set the target", lambda project: project.with_target(node, state)
        )
