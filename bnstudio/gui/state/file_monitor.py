"""Detects changes on disk to the project's file and the files that it links to."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from bnstudio.core.utils.file_versions import FileVersion
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.jobs import JobManager
from bnstudio.gui.state.linked_file import LinkedFile

_POLL_INTERVAL_MS = 250


class FileMonitor(QObject):
    """Polls the files, because notifications miss network drives and replacement by rename.

    It also polls before a job's result is delivered, so that a stale job can still be discarded.
    """

    project_changed = Signal()
    project_removed = Signal()
    project_restored = Signal()
    polled = Signal()
    """Emitted after each check, for panels that read a file of their own."""

    def __init__(
        self, document: Document, jobs: JobManager, links: Sequence[LinkedFile[Any]]
    ) -> None:
        super().__init__(document)
        self._document = document
        self._links = links
        self._last_polled_version: FileVersion | None = None
        self._saved_version: FileVersion | None = None
        self.is_saving = False
        self._timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._timer.timeout.connect(self.poll_files)
        self._timer.start()
        jobs.about_to_finish.connect(self.poll_files)

    def poll_files(self, *, wait: bool = False) -> None:
        """Check all files now. If `wait`, block until the changed links have been reloaded."""
        for link in self._links:
            link.reload_if_changed(wait=wait)
        self.poll_project_file()
        self.polled.emit()

    def stop(self) -> None:
        """Stop the periodic polling."""
        self._timer.stop()

    def poll_project_file(self) -> None:
        """Emit a signal if the project file's content has changed since the last poll."""
        saved_version = self._document.saved_version
        if saved_version is None or self.is_saving:
            return
        if saved_version is not self._saved_version or self._last_polled_version is None:
            self._saved_version = saved_version
            self._last_polled_version = saved_version
        previous = self._last_polled_version
        current = previous.read_current_version()
        self._last_polled_version = current
        if current.has_same_content(previous):
            return
        self._document.set_differs_from_disk(not current.has_same_content(saved_version))
        if current.signature is None:
            self.project_removed.emit()
        elif current.has_same_content(saved_version):
            self.project_restored.emit()
        else:
            self.project_changed.emit()
