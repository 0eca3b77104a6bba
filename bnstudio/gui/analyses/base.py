"""The base class of the analysis panels, which reruns a task on a worker when inputs change."""

from collections.abc import Callable
from typing import Any, ClassVar, override

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QStackedWidget, QWidget

from bnstudio.core.errors import ModelError
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import SerialExecutor
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.operations.review import create_project_engine


class AnalysisPanel(QWidget):
    """A tab that shows either the result of its task or a notice.

    It runs again when a query starts or the value of `get_inputs` changes. When another project is
    opened, `AnalysisTabWidget` disposes of it.

    Attributes
    ----------
    title
        The tab's title.
    draws_on_canvas
        Whether it runs even while hidden. Other panels wait until they are shown.
    needs_nodes
        Whether it shows a notice instead of running on an empty network.
    follows_evidence
        Whether it runs again when a query starts.
    is_computed_by_panel
        Whether it is reopened for the next project. False if its result is passed to it.
    min_height_fraction
        The fraction of the window's height that it opens with, at least.
    """

    title: ClassVar[str]
    draws_on_canvas: ClassVar[bool] = False
    needs_nodes: ClassVar[bool] = True
    follows_evidence: ClassVar[bool] = True
    is_computed_by_panel: ClassVar[bool] = True
    min_height_fraction: ClassVar[float] = 0

    def __init__(
        self, canvas: CanvasView, body: QWidget, side_widget: QWidget | None = None
    ) -> None:
        super().__init__()
        self.canvas = canvas
        self.session = canvas.session
        self._runner = LatestJobRunner(self.session.jobs, SerialExecutor())
        self._body = body
        self._is_stale = True
        self.controls_layout = builders.create_hbox()
        self.notice_label = builders.create_placeholder("")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.notice_label)
        self._pages.addWidget(body)
        content: QWidget | QLayout = self._pages
        if side_widget:
            content = builders.create_two_column_layout(side_widget, self._pages)
        self.setLayout(builders.create_vbox(self.controls_layout, content, margin=8))

        # One user action often emits several signals, which the timer coalesces into one run.
        self._run_timer = QTimer(self, singleShot=True, interval=0)
        self._run_timer.timeout.connect(self.run_if_stale)
        self._inputs = self.get_inputs(self.session.document.project)
        if self.follows_evidence:
            self.session.inference.query_started.connect(self.refresh)
        self.session.document.changed.connect(self._refresh_if_inputs_changed)

    def get_inputs(self, project: Project) -> tuple[object, ...]:
        """Return what the result depends on, besides the beliefs. By default, the nodes' labels."""
        return tuple(node.label for node in project.network.nodes)

    def create_task(self) -> Task[Any] | str:
        """Return the task to run, or a notice of what the user must do first."""
        raise NotImplementedError

    def render_result(self, result: Any) -> None:
        """Show the result of the task."""
        raise NotImplementedError

    def clear_overlay(self) -> None:
        """Remove the last result from the canvas."""

    def clear_result(self) -> None:
        """Clear the result when a notice replaces it, so that none of it can be read or copied."""
        for table in self.findChildren(ResultTableView):
            table.show_rows(table.table_model.header, 0, lambda _: ())

    def refresh(self) -> None:
        """Discard the running task, and schedule a new run."""
        self._runner.discard()
        self._is_stale = True
        self.clear_overlay()
        self._body.setEnabled(False)
        self._run_timer.start()

    def dispose(self) -> None:
        """Stop the worker and clear the overlay, before the panel is deleted."""
        # Signals can still start the timer until Qt has deleted the panel.
        self._run_timer.blockSignals(True)
        self._runner.shutdown()
        self.clear_overlay()

    def create_engine_factory(self, *, unroll: bool = False) -> Callable[[], Engine]:
        """Return a function, for the worker to call, that gives the current network's engine.

        For a dynamic Bayesian network, the function raises `ModelError` unless `unroll` is set.
        """
        inference = self.session.inference
        project = self.session.document.project
        settings = inference.settings

        def create_engine() -> Engine:
            if not project.network.is_temporal:
                return inference.get_engine(project.network, settings)
            if unroll:
                return create_project_engine(project, settings)
            raise ModelError("This needs a network without temporal arcs. Choose Network > Unroll.")

        return create_engine

    def create_engine_task[ResultT](
        self, query: Callable[[Engine], Task[ResultT]]
    ) -> Task[ResultT]:
        """Return a task that runs `query` on the current network's engine."""
        create_engine = self.create_engine_factory()

        def query_task() -> Task[ResultT]:
            return (yield from query(create_engine()))

        return query_task()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._run_timer.start()

    def _refresh_if_inputs_changed(self) -> None:
        previous_inputs = self._inputs
        self._inputs = self.get_inputs(self.session.document.project)
        if previous_inputs != self._inputs:
            self.refresh()

    def run_if_stale(self) -> None:
        """Start the task if the result is stale and the panel is visible or draws on the canvas."""
        if not self._is_stale or not (self.isVisible() or self.draws_on_canvas):
            return
        self._is_stale = False
        if self.needs_nodes and not self.session.document.network:
            self.show_notice("Add some nodes first.")
            return

        task_or_notice = self.create_task()
        if isinstance(task_or_notice, str):
            self.show_notice(task_or_notice)
            return
        if self._pages.currentWidget() is self.notice_label:
            self.show_notice("Working…")
        self._runner.start(
            task_or_notice,
            label=self.title,
            on_done=self.show_result_page,
            on_error=self.show_notice,
            on_cancel=lambda: self.show_notice("Stopped. Press F5 to run again."),
        )

    def show_notice(self, notice: object) -> None:
        """Show `notice`, a text or an error, in place of the result."""
        self.notice_label.setText(str(notice))
        self._pages.setCurrentIndex(0)
        self.clear_result()

    def show_result_page(self, result: object) -> None:
        """Show `result` in place of the notice."""
        self._pages.setCurrentIndex(1)
        self._body.setEnabled(True)
        self.render_result(result)
