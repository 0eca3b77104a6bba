"""The commands that open, save and export projects, and guard against losing unsaved changes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QDialog, QMainWindow

from bnstudio import package_data
from bnstudio.core import formats
from bnstudio.core.data import readers
from bnstudio.core.errors import BnError
from bnstudio.core.formats.writers.bif import BifDialect
from bnstudio.core.project.layout import position_unplaced_nodes
from bnstudio.core.project.project import Project
from bnstudio.core.utils.file_io import get_format_suffix
from bnstudio.core.utils.file_versions import FileVersion
from bnstudio.core.utils.output_policy import PROJECT_SUFFIX, is_same_file
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.canvas.export import DiagramExporter, export_report_task
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.learning import LearningCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.commands.tagging import TaggingCommands
from bnstudio.gui.editors.sampling_dialog import SamplingDialog, save_project_sample_task
from bnstudio.gui.state import preferences
from bnstudio.gui.state.autosave import (
    AutosaveController,
    RecoveryFile,
    find_orphaned_recovery_files,
)
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import Job
from bnstudio.gui.state.tagger_cache import save_with_tagger
from bnstudio.gui.widgets import builders, file_dialogs
from bnstudio.gui.workspaces.data.template_dialog import TemplateDialog
lazy from bnstudio.core.learning.templates.model_selection import TemplateFitResult

# A save blocks the GUI thread for at most this long, and then continues in the background.
_SAVE_TIMEOUT_SECONDS = 0.05
_STATUS_MESSAGE_TIMEOUT_MS = 3000
_EXPORT_SUFFIXES = (".xdsl", ".dne", ".net", ".xml", ".uai", ".dot")


class FileCommands:
    """The commands of the File menu.

    Data files are passed on to `learning_commands`, and corpora and taggers to `tagging_commands`.
    """

    def __init__(
        self,
        canvas: CanvasView,
        navigator: Navigator,
        window: QMainWindow,
        learning_commands: LearningCommands,
        tagging_commands: TaggingCommands,
    ) -> None:
        self._canvas = canvas
        self._navigator = navigator
        self._window = window
        self._learning_commands = learning_commands
        self._tagging_commands = tagging_commands
        self._session = canvas.session
        self._document = self._session.document
        self.autosave = AutosaveController(self._session)
        self._open_runner = LatestJobRunner(self._session.jobs)
        self._save_job: Job | None = None
        monitor = self._session.file_monitor
        monitor.project_changed.connect(self._offer_reload)
        monitor.project_removed.connect(self._report_removal)
        monitor.project_restored.connect(lambda: self._session.messages.dismiss("disk"))

    def create_project(self) -> None:
        """Replace the project with an empty one, after offering to save any changes."""
        if self.confirm_discard():
            self._document.reset(Project())

    def open_template_dialog(self) -> None:
        """Open the dialog that fits a template model to a data file."""
        TemplateDialog(self._session, on_fitted=self._open_fitted_template).open()

    def choose_project_file(self) -> None:
        """Ask for a file, and open it."""
        path = self._session.file_dialogs.ask_open_path(
            "Open", file_dialogs.NETWORK_FILTER, record_as_input=False
        )
        if path:
            self.open_path(path)

    def open_path(self, path: Path) -> None:
        """Open a network, data, corpus or tagger file, according to its suffix.

        The current project is replaced only after the new one has loaded successfully.
        """
        if self._tagging_commands.can_open(path):
            self._tagging_commands.open_path(path)
            return
        if get_format_suffix(path) in readers.DATA_FILE_SUFFIXES:
            self._learning_commands.open_data_file(path)
            return
        path = path.absolute()

        def show_project(project: Project, version: FileVersion) -> None:
            if _can_save_in_place(path):
                self._document.reset(project, path, path, version)
            else:
                self._document.reset(project, None, path)
            if not _is_example(path):
                preferences.add_recent_file(path)
            self._offer_recovery(path)

        self._load_project(path, show_project)

    def recover_project(self, recovery_file: RecoveryFile) -> None:
        """Open `recovery_file` as a modified project, unless another window has claimed it."""

        def show_project(project: Project, _: FileVersion) -> None:
            origin_path = recovery_file.origin_path
            if origin_path and _can_save_in_place(origin_path):
                # No file has this signature, so only the digest can match the one on disk.
                base_version = FileVersion(origin_path, (), recovery_file.read_info().base_digest)
                self._document.reset(project, origin_path, origin_path, base_version)
            else:
                self._document.reset(project, None, origin_path)
            self._document.undo_stack.resetClean()
            self.autosave.set_recovery_file(recovery_file)
            self._session.messages.show_notice("Your unsaved changes are back. Save to keep them.")
            self._session.file_monitor.poll_files()

        if recovery_file in find_orphaned_recovery_files():
            self._load_project(recovery_file.path, show_project)
        else:
            self._session.messages.show_notice(
                "Another window has already recovered these changes."
            )

    def save_project(self) -> None:
        """Save to the project's path, asking first if the file has changed on disk."""
        self._flush_pending_edits()
        path = self._document.path
        if path is None:
            self.save_project_as()
            return
        if not self._has_changed_on_disk(path):
            self._start_save(path)
            return

        question = f"{path.name} has changed on disk since it was opened here."
        detail = "Replacing it loses those changes."
        answer = builders.ask_question(self._window, question, detail, "Save as…", "Replace")
        if answer == "Replace":
            self._start_save(path)
        elif answer:
            self.save_project_as()

    def save_project_as(self) -> None:
        """Ask for a path, and save the project to it."""
        self._flush_pending_edits()
        path = self._ask_output_path("Save as", {"bnstudio project": PROJECT_SUFFIX})
        if path:
            self._start_save(path)

    def confirm_discard(self, replacement: Path | None = None) -> bool:
        """Offer to save any changes, and return whether the project may be closed.

        If `replacement` is the project's own file, this is a reload. It then asks only if there
        are unsaved edits, not if the file alone has changed.
        """
        self._flush_pending_edits()
        self._session.file_monitor.poll_project_file()
        document = self._document
        has_edits = not document.undo_stack.isClean()
        is_reload = False
        if replacement and document.path:
            is_reload = is_same_file(replacement, document.path)
        if not document.is_modified or (is_reload and not has_edits):
            return True

        if has_edits:
            question = f"Save the changes to {document.title}?"
            detail = "They will be lost otherwise."
        else:
            question = f"Save this version of {document.title}?"
            detail = "The file was replaced or deleted on disk, so this may be the only copy."
        answer = builders.ask_question(self._window, question, detail, "Save", "Discard")
        if answer == "Save":
            self.save_project()
            self._flush_pending_edits()
        return answer == "Discard" or not self._document.is_modified

    def confirm_cancel_exports(self) -> bool:
        """Ask about any file that is still being written, and return whether to close now.

        If the user chooses to wait, the window closes once the file has been written.
        """
        job = next((job for job in self._session.jobs.running_jobs if job.is_writing_file), None)
        if job is None:
            return True

        question = f"{job.label} has not finished."
        detail = "If you close now, the file will not be written."
        answer = builders.ask_question(
            self._window, question, detail, "Close when done", "Close now"
        )
        if answer != "Close when done":
            return answer == "Close now"
        if job not in self._session.jobs.running_jobs:  # It ended while the question was open.
            return not isinstance(job.result, Exception) and self.confirm_cancel_exports()

        report_done = job.on_done

        def report_and_close(result: object) -> None:
            report_done(result)
            self._window.close()

        job.on_done = report_and_close
        return False

    def export_network(self) -> None:
        """Export to another tool's format, after confirming what that format cannot store."""
        suffixes = {"BIF, as bnlearn writes it": ".bif", "BIF, as JavaBayes writes it": ".bif"}
        for suffix in _EXPORT_SUFFIXES:
            suffixes[formats.WRITERS_BY_SUFFIX[suffix].title] = suffix
        choice = self._session.file_dialogs.ask_save_path("Export network", suffixes)
        if choice is None:
            return

        path, format_name = choice
        project = self._document.project
        losses = "\n".join(formats.describe_export_losses(project, path))
        if losses and not builders.ask_question(
            self._window, "Export without these?", losses, "Export"
        ):
            return

        dialect: BifDialect = "javabayes" if "JavaBayes" in format_name else "bnlearn"
        task = as_task(lambda: formats.save(project, path, dialect=dialect))
        self._session.start_write_job(path, task)

    def export_diagram_image(self) -> None:
        """Ask for a path, and write an image of the diagram."""
        path = self._ask_output_path("Export picture", file_dialogs.IMAGE_FORMATS)
        if path:
            self._session.start_write_job(path, self._create_diagram_exporter().save_task(path))

    def copy_diagram_image(self) -> None:
        """Render the diagram, and put the image on the clipboard."""

        def set_clipboard(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            self._session.messages.show_notice("The diagram is on the clipboard as a picture.")

        job = Job("Drawing", set_clipboard, self._show_error)
        self._session.jobs.start(job, self._create_diagram_exporter().render_image_task())

    def export_samples(self) -> None:
        """Ask for sampling options and a path, and write cases sampled from the network."""
        dialog = SamplingDialog(self._document, self._window)
        is_accepted = dialog.exec() == QDialog.DialogCode.Accepted
        dialog.deleteLater()
        if not is_accepted:
            return

        path = self._ask_output_path("Save cases", file_dialogs.TABLE_FORMATS)
        if path:
            task = save_project_sample_task(self._document.project, path)
            self._session.start_write_job(path, task)

    def export_report(self) -> None:
        """Ask for a path, and write an HTML report, reusing the posterior if it is up to date."""
        self._flush_pending_edits()
        path = self._ask_output_path("Export a report", {"Web page": ".html"})
        if path is None:
            return

        inference = self._session.inference
        posterior = None
        if not inference.is_stale and not inference.is_busy:
            posterior = inference.temporal_posterior or inference.beliefs
        task = export_report_task(self._document.project, posterior, path, inference.settings)
        self._session.start_write_job(path, task)

    def _ask_output_path(self, title: str, suffixes: dict[str, str]) -> Path | None:
        choice = self._session.file_dialogs.ask_save_path(title, suffixes)
        if choice is None:
            return None
        path, _ = choice
        return path

    def _offer_recovery(self, path: Path) -> None:
        """Show a message for each orphaned recovery file of the project at `path`."""
        for recovery_file in find_orphaned_recovery_files():
            if recovery_file.origin_path and is_same_file(recovery_file.origin_path, path):
                action = ("Recover", partial(self.recover_project, recovery_file))
                topic = f"recovery {recovery_file.path.name}"
                self._session.messages.show_message(topic, recovery_file.describe(), action=action)

    def _open_fitted_template(self, project: Project, fit_result: TemplateFitResult) -> None:
        """Open `project` as unsaved, in a new window if this one has a network or a corpus."""
        session = self._session
        if self._document.network or self._document.project.tagging.corpus:
            session = self._navigator.open_new_session()
        session.document.reset(project)
        session.document.undo_stack.resetClean()
        session.messages.show_notice(fit_result.describe())
        session.messages.show_warnings("learning", fit_result.warnings)

    def _flush_pending_edits(self) -> None:
        """Wait for a running save, commit the focused field, and wait for background edits."""
        if self._save_job:
            self._session.jobs.wait_for_result(self._save_job, None)
        self._navigator.commit_pending_input()
        self._document.wait_for_edits()

    def _create_diagram_exporter(self) -> DiagramExporter:
        return DiagramExporter(self._document.project, self._canvas.diagram_scene.overlay)

    def _load_project(
        self, path: Path, show_project: Callable[[Project, FileVersion], None]
    ) -> None:
        """Load `path` on a worker, and call `show_project` if the current project may be closed."""

        def read_file() -> tuple[Project, FileVersion]:
            # The version is taken first, so that a write during the read is seen as a change.
            version = FileVersion.from_path(path)
            return position_unplaced_nodes(formats.load(path)), version

        def on_loaded(loaded: tuple[Project, FileVersion]) -> None:
            project, version = loaded
            previous_version = self._document.saved_version
            if not self.confirm_discard(path):
                return
            saved_version = self._document.saved_version
            if (
                saved_version
                and saved_version is not previous_version
                and is_same_file(saved_version.path, path)
            ):
                # `confirm_discard` has just overwritten the file that was loaded.
                self._load_project(path, show_project)
            else:
                show_project(project, version)
                self._session.messages.show_warnings("file", project.warnings)

        self._open_runner.start(
            as_task(read_file),
            label=f"Opening {path.name}",
            on_done=on_loaded,
            on_error=self._show_error,
        )

    def _start_save(self, path: Path) -> None:
        """Save on a worker. If the project is edited meanwhile, it remains modified."""
        document = self._document
        project = document.project
        monitor = self._session.file_monitor

        def write_file() -> tuple[FileVersion, FileVersion | None]:
            tagger_copy = save_with_tagger(project, path)
            return FileVersion.from_path(path), tagger_copy

        def on_saved(versions: tuple[FileVersion, FileVersion | None]) -> None:
            version, tagger_copy = versions
            monitor.is_saving = False
            document.record_save(path, version)
            if document.project is project:
                document.undo_stack.setClean()
            else:
                document.undo_stack.resetClean()
                self.autosave.schedule_rewrite()
            if tagger_copy:
                self._session.tagging.tagger_link.relink_to_copy(
                    project.tagging.tagger, tagger_copy
                )
            for topic in ("file", "disk"):
                self._session.messages.dismiss(topic)
            self._window.statusBar().showMessage(f"  Wrote {path}", _STATUS_MESSAGE_TIMEOUT_MS)
            preferences.add_recent_file(path)

        def on_error(error: BnError) -> None:
            monitor.is_saving = False
            self._show_error(error)

        monitor.is_saving = True
        self._save_job = Job(f"Saving {path.name}", on_saved, on_error, can_cancel=False)
        self._session.jobs.start(self._save_job, as_task(write_file))
        self._session.jobs.wait_for_result(self._save_job, _SAVE_TIMEOUT_SECONDS)

    def _has_changed_on_disk(self, path: Path) -> bool:
        """Return whether `path` exists with content other than that last loaded or saved."""
        disk_version = FileVersion.from_path(path)
        if disk_version.signature is None:
            return False
        saved_version = self._document.saved_version
        return saved_version is None or not disk_version.has_same_content(saved_version)

    def _offer_reload(self) -> None:
        if path := self._document.path:
            text = f"{path.name} has changed on disk since it was opened here."
            self._session.messages.show_message(
                "disk", text, action=("Reload", partial(self.open_path, path))
            )

    def _report_removal(self) -> None:
        text = f"{self._document.title} is no longer on disk. Save to write it again."
        self._session.messages.show_message("disk", text)

    def _show_error(self, error: BnError) -> None:
        self._session.messages.show_message("file", str(error), "error")


def _is_example(path: Path) -> bool:
    return any(is_same_file(path, example) for example in package_data.list_examples())


def _can_save_in_place(path: Path) -> bool:
    """Return whether Save may overwrite `path`.

    It must not overwrite an example, or a file in another format, which could lose content.
    """
    return get_format_suffix(path) == PROJECT_SUFFIX and not _is_example(path)
