"""The base class of the pages in the Data and Tagging workspaces."""

from collections.abc import Callable
from typing import ClassVar, override

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QStackedWidget

from bnstudio.core.errors import BnError
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import StalenessWatcher, capture_inputs
from bnstudio.gui.widgets import builders

_NOTICE_INDEX = 0
_CONTENT_INDEX = 1


class WorkspacePage(QStackedWidget):
    """A page that shows either its content, or a notice about a missing prerequisite.

    It is refreshed after project edits, but only while visible. When `get_inputs` changes, the
    running job is discarded and the result is cleared, even while the page is hidden.
    """

    message_topic: ClassVar[str]
    reports_cancelled_jobs: ClassVar[bool] = False
    """True for a page whose job only the user can start again."""

    def __init__(self, session: Session, body: QLayout) -> None:
        super().__init__()
        self.session = session
        self.notice_label = builders.create_placeholder("")
        self.job_runner = LatestJobRunner(session.jobs)
        self.addWidget(self.notice_label)
        self.addWidget(builders.create_container(builders.create_vbox(body, margin=10)))
        self.refresh_timer = QTimer(self, singleShot=True, interval=0)
        self.refresh_timer.timeout.connect(self.refresh)
        session.document.changed.connect(self.refresh_timer.start)
        self._watcher = StalenessWatcher(session, self, self._invalidate_result)

    def get_inputs(self) -> tuple[object, ...]:
        """Return the inputs on which the page's result depends."""
        raise NotImplementedError

    def clear_result(self) -> None:
        """Remove the result of the last job."""

    def watch_inputs(self) -> None:
        """Clear the result as soon as `get_inputs` differs from its current value."""
        self._watcher.watch(capture_inputs(self.get_inputs))

    def update_content(self) -> str | None:
        """Update the widgets. Return a notice to show in their place, or None."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Update the content or the notice, if the page is visible."""
        if not self.isVisible():
            return
        notice = self.update_content()
        self.notice_label.setText(notice or "")
        self.setCurrentIndex(_NOTICE_INDEX if notice else _CONTENT_INDEX)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def apply_theme(self) -> None:
        """Schedule a refresh, so that the content takes the current theme's colours."""
        self.refresh_timer.start()

    def start_job[ResultT](
        self,
        label: str,
        task: Task[ResultT],
        on_done: Callable[[ResultT], object],
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        """Replace the running job with `task`, which is discarded if the page's inputs change."""
        self.watch_inputs()
        self.job_runner.start(
            task, label=label, on_done=on_done, on_error=self.show_error, on_progress=on_progress
        )

    def show_error(self, error: BnError) -> None:
        """Show `error` in the window's message bar, under `message_topic`."""
        self.session.messages.show_message(self.message_topic, str(error), "error")

    def _invalidate_result(self) -> None:
        job = self.job_runner.discard()
        if job is not None and job.label and self.reports_cancelled_jobs:
            self.session.messages.show_notice(
                f"{job.label} was stopped: its inputs changed.", "warning"
            )
        self.clear_result()
        self.refresh_timer.start()
