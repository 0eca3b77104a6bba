"""The panel that compares the project with another version."""

from pathlib import Path
from typing import override

from bnstudio.core import formats
from bnstudio.core.operations.analyses.registry import get_analysis
from bnstudio.core.project.project import Project
from bnstudio.core.utils.file_versions import FileVersion
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.highlighting import AnalysisOutput, HighlightingPanel, run_analysis_task
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders, file_dialogs


class NetworkDiffPanel(HighlightingPanel):
    """Shows the changes since a version on disk, which is initially the project's own file."""

    analysis = get_analysis("diff")
    title = analysis.title
    follows_evidence = False

    def __init__(self, canvas: CanvasView) -> None:
        self._path_label = builders.create_label(role="muted")
        choose_button = builders.create_push_button("Compare with…", self._choose_file)
        super().__init__(canvas, choose_button, self._path_label)
        self._chosen_path: Path | None = None
        self._version: FileVersion | None = None
        self.session.file_monitor.polled.connect(self._check_file)

    @override
    def get_inputs(self, project: Project) -> tuple[object, ...]:
        return project.network, project.scenarios, project.analysis.checks

    @override
    def create_task(self) -> Task[AnalysisOutput] | str:
        path = self._get_path()
        self._version = self._read_version()
        if path is None:
            self._path_label.clear()
            return "Choose an older version of this model to compare it with."

        suffix = "" if self._chosen_path else ", as it is saved"
        self._path_label.setText(f"Changes since {path.name}{suffix}")
        project = self.get_project()
        context = self.create_context(project)
        options = self.get_options(project)

        def load_and_compare_task() -> Task[AnalysisOutput]:
            context.older_project = formats.load(path)
            return (yield from run_analysis_task(self.analysis, context, options))

        return load_and_compare_task()

    def _get_path(self) -> Path | None:
        return self._chosen_path or self.session.document.path or self.session.document.source_path

    def _read_version(self) -> FileVersion | None:
        path = self._get_path()
        if self._version and self._version.path == path:
            return self._version.read_current_version()
        return FileVersion.from_path(path, skip_large_digest=True) if path else None

    def _check_file(self) -> None:
        """Run again if the compared file has other content, or is now another file."""
        previous = self._version
        current = self._read_version()
        self._version = current
        if current is None:
            return
        if (
            previous is None
            or previous.path != current.path
            or not previous.has_same_content(current)
        ):
            self.refresh()

    def _choose_file(self) -> None:
        path = self.session.file_dialogs.ask_open_path("Compare with", file_dialogs.NETWORK_FILTER)
        if path:
            self._chosen_path = path
            self.refresh()
