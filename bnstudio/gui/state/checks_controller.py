"""Reruns the project's saved checks after each edit, even if their panel is closed."""

from PySide6.QtCore import QObject, Signal

from bnstudio.core.utils.tasks import Task
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.inference_controller import InferenceController
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import JobManager, SerialExecutor
lazy from bnstudio.core.analysis.checks import CheckResult
lazy from bnstudio.core.operations.review import check_project_task, create_project_engine


class ChecksController(QObject):
    """Holds the `results` of the saved checks. They are None while the checks are running."""

    changed = Signal()

    def __init__(
        self, document: Document, jobs: JobManager, inference: InferenceController
    ) -> None:
        super().__init__(document)
        self._document = document
        self._inference = inference
        self._runner = LatestJobRunner(jobs, SerialExecutor())
        self._inputs: tuple[object, ...] = ()
        self.results: list[CheckResult] | None = []
        document.replaced.connect(self._reset_inputs)
        document.changed.connect(self._on_project_changed)

    def _run_checks_task(self, *, include_built_in: bool) -> Task[list[CheckResult]]:
        """Return a task that checks the project as it is now. The engine is built on the worker."""
        project = self._document.project
        settings = self._inference.settings

        def check_task() -> Task[list[CheckResult]]:
            if project.network.is_temporal:
                engine = create_project_engine(project, settings)
            else:
                engine = self._inference.get_engine(project.network, settings)
            task = check_project_task(project, engine, include_built_in=include_built_in)
            return (yield from task)

        return check_task()

    def close(self) -> None:
        """Stop the worker thread."""
        self._runner.shutdown()

    def _reset_inputs(self) -> None:
        self._inputs = ()

    def _on_project_changed(self) -> None:
        project = self._document.project
        previous_inputs = self._inputs
        self._inputs = (project.analysis.checks, project.scenarios, project.network, project.engine)
        if previous_inputs != self._inputs:
            self._runner.discard()
            self._set_results(None if project.analysis.checks else [])
            if project.analysis.checks:
                self._runner.start(
                    self._run_checks_task(include_built_in=False),
                    on_done=self._set_results,
                    on_error=lambda _: self._set_results([]),
                )

    def _set_results(self, results: list[CheckResult] | None) -> None:
        self.results = results
        self.changed.emit()
