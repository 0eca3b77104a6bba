"""A file that the project links to, read on a worker whenever the link or the file changes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from bnstudio.core.errors import BnError
from bnstudio.core.project.project import Project
from bnstudio.core.utils.file_versions import FileVersion
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state.document import Document, ProjectEdit
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import JobManager

type ReadArguments = tuple[Any, ...]
"""The arguments of a reader: a path, followed by any options."""


class LinkedFile[ContentT](QObject):
    """The content of the file that `get_source` names, as returned by `read_file`.

    `content` is None if there is no link, while the file is being read, and after an `error`.
    """

    changed = Signal()
    changed_on_disk = Signal(object)
    """Emitted with the path, when a change to the file has started a reload."""

    def __init__(
        self,
        document: Document,
        jobs: JobManager,
        get_source: Callable[[Project], ReadArguments],
        read_file: Callable[..., ContentT],
    ) -> None:
        super().__init__(document)
        self._document = document
        self._runner = LatestJobRunner(jobs)
        self._get_source = get_source
        self._read_file = read_file
        self._source: ReadArguments | None = None
        self._version: FileVersion | None = None
        self.content: ContentT | None = None
        self.error: BnError | None = None
        document.replaced.connect(self._reset_source)
        document.changed.connect(self._on_project_changed)

    def load_and_link(
        self, text: str, edit: ProjectEdit, on_error: Callable[[BnError], object]
    ) -> None:
        """Read the file to which `edit` would link, and apply `edit` only if that succeeds."""
        source = self._get_source(edit(self._document.project))
        version = FileVersion.from_path(source[0], skip_large_digest=True)
        self._start_reading(source, partial(self._apply_link, text, edit, version), on_error)

    def link_loaded_content(self, text: str, edit: ProjectEdit, content: ContentT) -> None:
        """Apply `edit`, which links to a file whose `content` is already in memory."""
        source = self._get_source(edit(self._document.project))
        self._apply_link(
            text, edit, FileVersion.from_path(source[0], skip_large_digest=True), content
        )

    def relink_to_copy(self, old_path: str, copy: FileVersion) -> None:
        """Link to and watch `copy` instead of `old_path`, without reading the content again."""
        new_path = str(copy.path)
        if self._source and self._source[0] == old_path and self.content is not None:
            self._source = (new_path, *self._source[1:])
            self._version = copy
        self._document.replace_link(old_path, new_path)

    def reload(self) -> None:
        """Clear the content, and read the file again."""
        self._source = self._get_source(self._document.project)
        self._runner.discard()
        self._version = None
        self._set_content(None)
        if self._source[0]:
            # The version is taken first, so that a write during the read is seen as a change.
            self._version = FileVersion.from_path(self._source[0], skip_large_digest=True)
            self._start_reading(
                self._source, self._set_content, lambda error: self._set_content(None, error)
            )

    def reload_if_changed(self, *, wait: bool = False) -> None:
        """Reload if the file's content has changed. If `wait`, block until it has been read."""
        if self._version is None or self._runner.is_running:
            return
        previous = self._version
        self._version = previous.read_current_version()
        if self._version.has_same_content(previous):
            return
        self.reload()
        self.changed_on_disk.emit(Path(previous.path))
        if wait:
            self._runner.wait_for_result()

    def _apply_link(
        self, text: str, edit: ProjectEdit, version: FileVersion, content: ContentT
    ) -> None:
        self._runner.discard()
        self._source = self._get_source(edit(self._document.project))
        self._version = version
        self._document.apply_edit(text, edit)
        self._set_content(content)

    def _reset_source(self) -> None:
        self._source = None

    def _on_project_changed(self) -> None:
        if self._source != self._get_source(self._document.project):
            self.reload()

    def _start_reading(
        self,
        source: ReadArguments,
        on_done: Callable[[ContentT], object],
        on_error: Callable[[BnError], object],
    ) -> None:
        self._runner.start(
            as_task(lambda: self._read_file(*source)),
            label=f"Reading {Path(source[0]).name}",
            on_done=on_done,
            on_error=on_error,
            on_cancel=lambda: on_error(BnError("The file was not read.")),
        )

    def _set_content(self, content: ContentT | None, error: BnError | None = None) -> None:
        self.content = content
        self.error = error
        self.changed.emit()
