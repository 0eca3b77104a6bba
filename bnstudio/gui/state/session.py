"""The state that all the parts of one window share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bnstudio.core.model.evidence import (
    Do,
    Evidence,
    EvidenceLike,
    Finding,
    Observed,
    toggle_ruled_out,
)
from bnstudio.core.model.node import Node
from bnstudio.core.utils.output_policy import record_input, start_run
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.state import preferences
from bnstudio.gui.state.checks_controller import ChecksController
from bnstudio.gui.state.data_link import DataLink
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.file_monitor import FileMonitor
from bnstudio.gui.state.inference_controller import InferenceController
from bnstudio.gui.state.jobs import Job, JobManager
from bnstudio.gui.state.linked_file import LinkedFile
from bnstudio.gui.state.scenario_controller import ScenarioController
from bnstudio.gui.state.selection import Selection
from bnstudio.gui.state.tagging_state import TaggingState
from bnstudio.gui.widgets.file_dialogs import FileDialogs
from bnstudio.gui.widgets.messages import MessageOverlay
from bnstudio.gui.widgets.modifiers import INTERVENTION_MODIFIER, RULE_OUT_MODIFIER


class Session:
    """The document, selection, jobs and controllers of one window.

    `central_widget` is the Qt parent of them all, and messages are overlaid on it.
    """

    def __init__(self, central_widget: QWidget) -> None:
        self.central_widget = central_widget
        self.jobs = JobManager(central_widget)
        self.messages = MessageOverlay(central_widget)
        self.document = Document(self.jobs, central_widget)
        # Connected first, so that the selection is valid before any other slot sees a change.
        self.selection = Selection(self.document)
        self.file_dialogs = FileDialogs(
            central_widget,
            self.document,
            get_recent_files=preferences.get_recent_files,
            on_error=self.document.error_occurred.emit,
        )
        self.scenarios = ScenarioController(self.document)
        self.data_link = DataLink(self.document, self.jobs)
        self.inference = InferenceController(self.document, self.jobs, self.data_link)
        self.checks = ChecksController(self.document, self.jobs, self.inference)
        self.tagging = TaggingState(self.document, self.jobs)
        links: list[LinkedFile[Any]] = [
            self.data_link,
            self.tagging.corpus_link,
            self.tagging.tagger_link,
        ]
        self.file_monitor = FileMonitor(self.document, self.jobs, links)
        for link in links:
            link.changed_on_disk.connect(self._announce_reload)
        self.document.error_occurred.connect(self.messages.show_error)
        self.document.replaced.connect(self.messages.dismiss_all)
        self.document.undone.connect(lambda: self.messages.dismiss("learning"))

    @property
    def findings(self) -> Evidence:
        """The evidence by node name. In a dynamic Bayesian network, that of the displayed slice."""
        return self.document.project.get_slice_evidence(self.inference.slice_index)

    def set_finding(self, name: str, finding: Finding | None) -> bool:
        """Enter a finding or, with None, retract it. Return False if it was refused."""
        text = "Enter evidence" if finding else "Retract evidence"
        return self.set_findings(text, {name: finding})

    def set_findings(self, text: str, findings: EvidenceLike) -> bool:
        """Enter `findings` in the displayed slice, as one undo step named `text`."""
        project = self.document.project
        keyed_findings = {
            project.get_finding_key(name, self.inference.slice_index): finding
            for name, finding in findings.items()
        }
        evidence = {**project.evidence, **keyed_findings}
        return self.document.apply_edit(text, lambda project: project.with_evidence(evidence))

    def toggle_state(self, node: Node, index: int, modifiers: Qt.KeyboardModifier) -> None:
        """Toggle an observation of state `index`, or the finding that `modifiers` selects."""
        state = node.states[index]
        current = self.findings.get(node.name)
        finding: Finding | None
        if INTERVENTION_MODIFIER in modifiers:
            finding = None if current == Do(state) else Do(state)
        elif RULE_OUT_MODIFIER in modifiers:
            finding = toggle_ruled_out(current, state)
        else:
            finding = None if current in (Observed(state), Do(state)) else Observed(state)
        self.set_finding(node.name, finding)

    def start_write_job[ResultT](
        self,
        path: Path,
        task: Task[ResultT],
        then: Callable[[ResultT], object] | None = None,
    ) -> None:
        """Run `task`, which writes `path`, and report its outcome. It cannot replace an input."""
        inputs = self.document.get_input_paths()

        def write_task() -> Task[ResultT]:
            with start_run([path]):
                for source in inputs:
                    record_input(source)
                return (yield from task)

        def on_done(result: ResultT) -> None:
            self.messages.dismiss("file")
            self.messages.show_notice(f"Wrote {path.name}.")
            if then:
                then(result)

        job = Job(
            f"Writing {path.name}",
            on_done,
            lambda error: self.messages.show_message("file", str(error), "error"),
            is_writing_file=True,
        )
        self.jobs.start(job, write_task())

    def _announce_reload(self, path: Path) -> None:
        if path.exists():
            self.messages.show_notice(f"{path.name} changed on disk, so it was read again.")
        else:
            self.messages.show_notice(f"{path.name} is no longer on disk.", "warning")

    def close(self) -> None:
        """Stop the jobs, timers and worker threads."""
        self.file_monitor.stop()
        self.jobs.discard_all(is_closing=True)
        self.inference.close()
        self.checks.close()
