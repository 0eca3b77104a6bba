"""The status bar, which shows the inference status, the running job and the check results."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar, QToolButton

from bnstudio.core.errors import ImpossibleEvidenceError
from bnstudio.core.model.evidence import describe_conflict
from bnstudio.core.utils.formatting import format_count, format_duration
from bnstudio.core.utils.jit import policy
from bnstudio.gui.state.jobs import Job
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
lazy from bnstudio.core.reports.checks import summarise_checks

_JOB_DISPLAY_DELAY_SECONDS = 0.15
_POLL_INTERVAL_MS = 50
_PROGRESS_STEPS = 1000
_PART_SEPARATOR = " " * 6
COMPILING_MESSAGE = (
    "Compiling the numerical kernels. This takes some seconds, and later launches reuse them."
)


class StatusBar(QStatusBar):
    """The window's status bar. It also posts inference errors and warnings as messages."""

    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session = session
        self._job: Job | None = None
        self._is_compiling_shown = False
        self.inference_label = builders.create_label()
        self.inference_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

        self._job_label = builders.create_label(role="muted")
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setFixedWidth(140)
        self.cancel_button = builders.create_push_button(
            "Cancel", lambda: session.jobs.cancel(self._job)
        )
        self._job_widget = builders.create_container(
            builders.create_hbox(self._job_label, self._progress_bar, self.cancel_button)
        )

        self.addWidget(self.inference_label, 1)
        self.addPermanentWidget(self._job_widget)
        self.checks_button = builders.configure_widget(
            QToolButton(), "Checks", toolTip="Show the checks"
        )
        self.addPermanentWidget(self.checks_button)
        self.checks_button.hide()
        session.checks.changed.connect(self._show_checks)

        # The height is fixed, so that the canvas is not resized when a job starts or ends.
        self.setFixedHeight(self._job_widget.sizeHint().height() + 6)
        self._job_widget.hide()

        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._show_job)
        session.jobs.changed.connect(self._show_job)
        session.inference.changed.connect(self._on_inference_changed)

    def _show_checks(self) -> None:
        results = self._session.checks.results  # None while the checks are running.
        self.checks_button.setVisible(results != [])
        self.checks_button.setText(summarise_checks(results) if results else "Checking…")
        has_failure = any(result.outcome == "fail" for result in results or ())
        builders.set_style_property(self.checks_button, "role", "danger" if has_failure else "")

    def _show_job(self) -> None:
        """Show the progress of the first labelled job that has run for longer than the delay."""
        labelled_jobs = [job for job in self._session.jobs.running_jobs if job.label]
        now = time.monotonic()
        slow_jobs = (
            job for job in labelled_jobs if now - job.start_time > _JOB_DISPLAY_DELAY_SECONDS
        )
        self._job = next(slow_jobs, None)
        self._job_widget.setVisible(self._job is not None)
        self._show_compiling()

        if self._job:
            self._job_label.setText(self._job.label)
            self.cancel_button.setEnabled(self._job.can_cancel)
            # A maximum of 0 makes the bar a busy indicator.
            self._progress_bar.setMaximum(_PROGRESS_STEPS if self._job.progress_fraction else 0)
            self._progress_bar.setValue(round(_PROGRESS_STEPS * self._job.progress_fraction))

        if not labelled_jobs:
            self._poll_timer.stop()
        elif not self._poll_timer.isActive():
            self._poll_timer.start()

    def _show_compiling(self) -> None:
        """Show a message while a slow job and a compilation are both in progress."""
        is_compiling = self._job is not None and policy.is_compiling()
        if not is_compiling:
            self._session.messages.dismiss("compiling")
        elif not self._is_compiling_shown:  # Not again, if the user has dismissed it.
            self._session.messages.show_message("compiling", COMPILING_MESSAGE, "info")
        self._is_compiling_shown = is_compiling

    def _on_inference_changed(self) -> None:
        self._show_inference_status()
        self._show_inference_messages()

    def _show_inference_status(self) -> None:
        inference = self._session.inference
        beliefs = inference.beliefs
        role = ""
        parts = []
        if inference.error:
            role = "danger"
            parts = ["No beliefs: see the message on the canvas"]
        elif inference.is_stale:
            role = "muted"
            parts = ["Updating…"]
        elif beliefs is not None and beliefs.network:
            role = "" if beliefs.exact else "approximate"
            summary = beliefs.describe()
            if not inference.is_busy and not inference.is_cancelled:
                summary += f", {format_duration(inference.elapsed_seconds)}"
            parts = [summary, beliefs.format_evidence_probability()]
            if beliefs.withheld_nodes:
                count_text = format_count(len(beliefs.withheld_nodes), "node")
                parts.append(f"No bars on {count_text}: see the node marked !")

        if inference.is_cancelled:
            if inference.is_stale:
                parts.clear()
            parts.insert(0, "Stopped. Press F5 to update.")
        self.inference_label.setText(_PART_SEPARATOR.join(part for part in parts if part))
        builders.set_style_property(self.inference_label, "role", role)

    def _show_inference_messages(self) -> None:
        inference = self._session.inference
        messages = self._session.messages
        error = inference.error
        if isinstance(error, ImpossibleEvidenceError) and error.conflict:
            project = self._session.document.project
            findings = (
                (project.network.get_keyed_node(name).label, project.evidence[name])
                for name in error.conflict
            )
            messages.show_message("beliefs", describe_conflict(findings), "error")
        elif error:
            messages.show_message("beliefs", str(error), "error")
        elif inference.beliefs is None or inference.is_stale or inference.is_busy:
            messages.show_warnings("beliefs", ())
        else:
            messages.show_warnings("beliefs", inference.beliefs.method_warnings)
