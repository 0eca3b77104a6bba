"""The base of the panels that run an entry of the analysis registry."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, override

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from bnstudio.core.operations.analyses.base import AnalysisContext
from bnstudio.core.operations.analyses.registry import AnyAnalysis
from bnstudio.core.project.project import Project
from bnstudio.core.reports.result_view import CanvasHighlights, ResultView
from bnstudio.core.utils.options import BaseOptions
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.export import DiagramExporter
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.panels.result_panel import ResultPanel
from bnstudio.gui.widgets import file_dialogs


class AnalysisOutput(NamedTuple):
    """An analysis's result, and its views."""

    result: Any
    views: list[ResultView]


class HighlightingPanel(AnalysisPanel):
    """A panel that shows the views of `analysis`, and their highlights while it is visible.

    Selecting a row reveals its node, and activating it opens its CPT row. A subclass passes its
    controls to the constructor, and overrides `get_project`, `get_options` or `update_controls`.
    """

    analysis: ClassVar[AnyAnalysis]
    min_height_fraction = 0.36

    def __init__(self, canvas: CanvasView, *controls: QWidget) -> None:
        self.result_panel = ResultPanel(canvas.session, self.title)
        super().__init__(canvas, self.result_panel)
        self._highlights = CanvasHighlights()
        self._has_shown_result = False

        for control in controls:
            self.controls_layout.addWidget(control)
        self.controls_layout.addStretch(1)
        self.controls_layout.addWidget(self.result_panel.export_button)
        self.result_panel.extra_export_actions["Save the marked diagram…"] = self._save_diagram
        self.result_panel.row_selected.connect(self._reveal_node)
        self.result_panel.row_activated.connect(self._edit_cpt_row)

    def get_project(self) -> Project:
        """Return the project to analyse."""
        return self.session.document.project

    def get_options(self, project: Project) -> BaseOptions:
        """Return the options to run with. By default, those saved in `project`."""
        return self.analysis.get_saved_options(project)

    def update_controls(self, project: Project) -> None:
        """Make the controls show the state of `project`. It is called before each run."""

    def create_context(self, project: Project) -> AnalysisContext:
        """Return the inputs of a run on `project`."""
        return AnalysisContext(
            project,
            self.session.inference.settings,
            create_engine=self.create_engine_factory(unroll=self.analysis.unrolls_in_window),
            table=self.session.data_link.table,
        )

    @override
    def get_inputs(self, project: Project) -> tuple[object, ...]:
        return project.network, project.analysis

    @override
    def create_task(self) -> Task[AnalysisOutput] | str:
        project = self.get_project()
        self.update_controls(project)
        options = self.get_options(project)
        context = self.create_context(project)
        notice = self.analysis.describe_missing_input(context, options)
        return notice or run_analysis_task(self.analysis, context, options)

    @override
    def render_result(self, result: AnalysisOutput) -> None:
        views = result.views
        self.result_panel.show_views(views)
        # Where several views tag a node, the first one wins.
        node_tags = {**view.highlights.node_tags for view in reversed(views)}
        self._highlights = replace(views[0].highlights, node_tags=node_tags)
        if not self.isVisible():
            return

        self.canvas.diagram_scene.update_overlay(highlights=self._highlights)
        if not self._has_shown_result:
            self._has_shown_result = True
            self.canvas.ensure_nodes_visible(list(views[0].highlights.node_tags))

    @override
    def clear_overlay(self) -> None:
        self._remove_highlights()
        self._highlights = CanvasHighlights()
        self.result_panel.export_button.setEnabled(False)

    @override
    def dispose(self) -> None:
        self.result_panel.show_views([])
        super().dispose()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self.canvas.diagram_scene.update_overlay(highlights=self._highlights)
        super().showEvent(event)

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        self._remove_highlights()

    def _remove_highlights(self) -> None:
        """Clear the canvas's highlights, unless another panel has replaced them."""
        if self.canvas.diagram_scene.overlay.highlights is self._highlights:
            self.canvas.diagram_scene.update_overlay(highlights=CanvasHighlights())

    def _reveal_node(self, view: ResultView, row: int) -> None:
        if view.get_node_ref is None:
            return
        network = self.session.document.network
        name = network.resolve_key(view.get_node_ref(row).node).name
        if name in network:
            self.canvas.reveal_node(network[name])

    def _edit_cpt_row(self, view: ResultView, row: int) -> None:
        if view.get_node_ref is None:
            return
        self._reveal_node(view, row)
        cpt_row_index = view.get_node_ref(row).row_index
        if cpt_row_index is not None:
            self.session.selection.row_edit_requested.emit(cpt_row_index)

    def _save_diagram(self) -> None:
        choice = self.session.file_dialogs.ask_save_path(
            "Save the marked diagram", file_dialogs.IMAGE_FORMATS
        )
        if choice:
            path = choice[0]
            overlay = self.canvas.diagram_scene.overlay
            exporter = DiagramExporter(self.session.document.project, overlay)
            self.session.start_write_job(path, exporter.save_task(path))


def run_analysis_task(
    analysis: AnyAnalysis, context: AnalysisContext, options: BaseOptions
) -> Task[AnalysisOutput]:
    """Run `analysis` and build its views. As a generator, it does both on the worker thread."""
    result = yield from analysis.run_task(context, options)
    return AnalysisOutput(result, analysis.build_views(result, context, options))
