"""The project that a window has open, and its undo history."""

from collections.abc import Callable
from pathlib import Path
from typing import override

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from bnstudio.core.errors import BnError
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils.file_versions import FileVersion
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state.jobs import Job, JobManager

type ProjectEdit = Callable[[Project], Project]

_QUICK_EDIT_TIMEOUT_SECONDS = 0.08


def as_project_edit(edit: Callable[..., Network], *arguments: object) -> ProjectEdit:
    """Wrap a network edit, called with `arguments`, as an edit of the project."""
    return lambda project: project.with_network(edit(project.network, *arguments))


class Document(QObject):
    """The open project. Every modification goes through `apply_edit`, and can be undone.

    Attributes
    ----------
    path
        The project file that Save writes.
    source_path
        The file that was opened, in any format.
    saved_version
        The version of `path` on which the edits are based.
    differs_from_disk
        True while `path` holds another version or is absent. The document then counts as modified.
    """

    changed = Signal()
    replaced = Signal()
    error_occurred = Signal(object)
    undone = Signal()
    modified_changed = Signal()
    saved = Signal()

    def __init__(self, jobs: JobManager, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self.project = Project()
        self.path: Path | None = None
        self.source_path: Path | None = None
        self.saved_version: FileVersion | None = None
        self.differs_from_disk = False
        self.undo_stack = QUndoStack(self)
        self.undo_stack.cleanChanged.connect(self.modified_changed)
        self._other_inputs: list[Path] = []
        self._background_jobs: list[Job] = []

    @property
    def network(self) -> Network:
        """The project's network."""
        return self.project.network

    @property
    def title(self) -> str:
        """The file's name or, without a file, the network's."""
        path = self.path or self.source_path
        return path.name if path else self.network.name or "Untitled"

    @property
    def is_modified(self) -> bool:
        """Whether closing the window would lose anything."""
        return self.differs_from_disk or not self.undo_stack.isClean()

    def set_differs_from_disk(self, differs: bool) -> None:
        """Set `differs_from_disk`, and emit `modified_changed` if it changes."""
        if differs != self.differs_from_disk:
            self.differs_from_disk = differs
            self.modified_changed.emit()

    def record_save(self, path: Path, version: FileVersion) -> None:
        """Make `path`, which was just written as `version`, the document's file; emit `saved`."""
        self.path = path
        self.saved_version = version
        self.set_differs_from_disk(False)
        self.saved.emit()

    def record_input(self, path: Path) -> None:
        """Add `path` to the input paths, until another project is opened."""
        self._other_inputs.append(path.absolute())

    def get_input_paths(self) -> list[Path | str]:
        """Return the files that no export may replace."""
        project_paths = filter(None, [self.path, self.source_path])
        return [*project_paths, *self.project.get_linked_paths(), *self._other_inputs]

    def replace_link(self, old_path: str, new_path: str) -> None:
        """Replace a link in the project and throughout its undo history. This is not an edit."""

        def relink(project: Project) -> Project:
            if old_path not in project.get_linked_paths():
                return project
            return project.with_linked_paths_mapped(
                lambda link: new_path if link == old_path else link
            )

        for command in map(self.undo_stack.command, range(self.undo_stack.count())):
            if isinstance(command, _EditCommand):
                command.transform_projects(relink)
        self.set_project(relink(self.project))

    def reset(
        self,
        project: Project,
        path: Path | None = None,
        source: Path | None = None,
        version: FileVersion | None = None,
    ) -> None:
        """Replace the project with a newly opened one, discarding the undo history and the jobs."""
        self._jobs.discard_all()
        self.undo_stack.clear()
        self.project = project
        self.path = path
        self.source_path = source or path
        self.saved_version = version
        self._other_inputs = []
        self.set_differs_from_disk(False)
        self.replaced.emit()
        self.changed.emit()

    def apply_edit(self, text: str, edit: ProjectEdit, merge_key: object = None) -> bool:
        """Apply `edit` as one undo step named `text`. Return False if it raised `BnError`.

        Consecutive edits with the same `merge_key`, such as keystrokes, are undone together.
        """
        try:
            after = edit(self.project)
        except BnError as error:
            self.error_occurred.emit(error)
            return False
        if after != self.project:
            self.undo_stack.push(_EditCommand(self, text, after, merge_key))
        return True

    def apply_edit_in_background(
        self, text: str, edit: ProjectEdit, then: Callable[[], object] | None = None
    ) -> None:
        """Apply a slow edit on a worker thread. It is repeated if the project changes meanwhile."""
        before = self.project

        def commit_edit(after: Project) -> None:
            if self.project is not before:
                self.apply_edit_in_background(text, edit, then)
            elif self.apply_edit(text, lambda _: after) and then:
                then()

        job = Job(text, commit_edit, self.error_occurred.emit)
        self._jobs.start(job, as_task(lambda: edit(before)))
        self._background_jobs = [*self._get_pending_jobs(), job]
        self._jobs.wait_for_result(job, _QUICK_EDIT_TIMEOUT_SECONDS)

    def wait_for_edits(self) -> None:
        """Block until all background edits are applied, so that a save includes them."""
        while pending := self._get_pending_jobs():
            self._jobs.wait_for_result(pending[0], None)

    def can_undo(self) -> bool:
        """Return whether there is an applied or a pending edit."""
        return self.undo_stack.canUndo() or bool(self._get_pending_jobs())

    def undo(self) -> None:
        """Discard the latest pending edit or, without one, undo the latest applied edit."""
        if pending := self._get_pending_jobs():
            self._jobs.discard(pending[-1])
        else:
            self.undo_stack.undo()
            self.undone.emit()

    def _get_pending_jobs(self) -> list[Job]:
        return [job for job in self._background_jobs if job in self._jobs.running_jobs]

    def set_project(self, project: Project) -> None:
        """Replace the project without an undo step. For use within this module only."""
        self.project = project
        self.changed.emit()


class _EditCommand(QUndoCommand):
    """Switches the document between the projects before and after one edit."""

    def __init__(self, document: Document, text: str, after: Project, merge_key: object) -> None:
        super().__init__(text)
        self._document = document
        self._before = document.project
        self._after = after
        self._merge_key = merge_key

    def transform_projects(self, edit: ProjectEdit) -> None:
        """Apply `edit` to both stored projects."""
        self._before = edit(self._before)
        self._after = edit(self._after)

    @override
    def redo(self) -> None:
        self._document.set_project(self._after)

    @override
    def undo(self) -> None:
        self._document.set_project(self._before)

    @override
    def id(self) -> int:
        return -1 if self._merge_key is None else 1

    @override
    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _EditCommand) or other._merge_key != self._merge_key:
            return False
        self._after = other._after
        self.setObsolete(self._after == self._before)
        return True
