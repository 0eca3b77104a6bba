"""The base class of the Data workspace's Compare, Explore and Ratings views."""

from collections.abc import Callable
from typing import override

from PySide6.QtWidgets import QStackedWidget, QWidget

from bnstudio.core.data.encoding import match_columns
from bnstudio.core.data.table import DataTable
from bnstudio.core.model.network import Network
from bnstudio.core.reports.result_view import ResultView
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.gui.panels.result_panel import ResultPanel
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.workspaces.page import WorkspacePage


class DataView(WorkspacePage):
    """A row of controls above a result that is computed on a worker thread.

    The result is cleared as soon as the table or its column settings change.
    """

    message_topic = "learning"

    def __init__(self, session: Session, job_label: str) -> None:
        self.result_panel = ResultPanel(session, job_label)
        self.placeholder_label = builders.create_placeholder("")
        self.controls_layout = builders.create_hbox()
        self.footer_layout = builders.create_hbox()
        self._result_stack = QStackedWidget()
        self._result_stack.addWidget(self.placeholder_label)
        self._result_stack.addWidget(
            builders.create_container(builders.create_vbox(self.result_panel, self.footer_layout))
        )
        super().__init__(
            session, builders.create_vbox(self.controls_layout, self._result_stack, spacing=8)
        )
        self._job_label = job_label
        self._shown_inputs: tuple[object, ...] = ()
        session.data_link.changed.connect(self.refresh_timer.start)

    @override
    def get_inputs(self) -> tuple[object, ...]:
        return self.session.data_link.table, self.session.data_link.learning_config.columns

    @override
    def clear_result(self) -> None:
        self._shown_inputs = ()
        self.show_placeholder("")

    def reset_controls(self, table: DataTable) -> None:
        """Reinitialise the controls for `table`, after `get_inputs` has changed."""
        raise NotImplementedError

    @override
    def update_content(self) -> str | None:
        table = self.session.data_link.table
        if table is None:
            return "Open some data first."

        inputs = self.get_inputs()
        if inputs != self._shown_inputs:
            self._shown_inputs = inputs
            self.job_runner.discard()
            self.reset_controls(table)
        return None

    def get_usable_columns(self, table: DataTable) -> dict[str, str]:
        """Return the columns that can be variables, as choices that map each name to itself."""
        matches = match_columns(table, Network(), self.session.data_link.learning_config.columns)
        parsed_columns = [match.parsed_column for match in matches]
        names = [parsed.column.name for parsed in parsed_columns if parsed.can_be_node]
        return {name: name for name in names}

    def add_controls(self, *controls: QWidget | str) -> None:
        """Fill the top row with `controls` and the export button. A string becomes a label."""
        for control in controls:
            if isinstance(control, str):
                self.controls_layout.addWidget(builders.create_label(control, "muted"))
            else:
                self.controls_layout.addWidget(control)
        self.controls_layout.addStretch(1)
        self.controls_layout.addWidget(self.result_panel.export_button)

    def compute_result[ResultT](
        self,
        task: Task[ResultT],
        on_done: Callable[[ResultT], object],
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        """Replace the running job with `task`, and show a placeholder until it has a result."""
        self._shown_inputs = self.get_inputs()
        self.watch_inputs()
        self.show_placeholder("Working…")
        self.job_runner.start(
            task,
            label=self._job_label,
            on_done=on_done,
            on_error=self.show_placeholder,
            on_progress=on_progress,
            on_cancel=self.on_job_cancelled,
        )

    def on_job_cancelled(self) -> None:
        """Report the cancellation, unless a partial result is shown."""
        if self._result_stack.currentWidget() is self.placeholder_label:
            self.show_placeholder("Stopped.")

    def show_placeholder(self, message: object) -> None:
        """Replace the result with `message`, a string or an error."""
        self.result_panel.show_views([])
        self.placeholder_label.setText(str(message))
        self._result_stack.setCurrentIndex(0)

    def show_views(self, *views: ResultView) -> None:
        """Replace the placeholder or the previous result with `views`."""
        self._result_stack.setCurrentIndex(1)
        self.result_panel.show_views(views)
