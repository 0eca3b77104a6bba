"""The dialog for exporting cases that are sampled from the network."""

from pathlib import Path
from typing import override

from PySide6.QtWidgets import QDialog, QWidget

from bnstudio.core.errors import BnError
from bnstudio.core.project.project import Project
from bnstudio.core.utils import limits
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.state.document import Document
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.options_form import OptionsForm
lazy from bnstudio.core.inference.simulation import save_sample_task


class SamplingDialog(QDialog):
    """A dialog that edits `Project.sampling`. Accepting it applies the edit to the document."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        self.setWindowTitle("Sample cases")

        options = document.project.sampling
        max_case_count = limits.MAX_DATA_CELLS // len(document.network)
        self._form = OptionsForm()
        self.case_count_box = self._form.add_field(options, "count", maximum=max_case_count)
        self.missing_fraction_box = self._form.add_field(options, "missing")
        self.seed_box = self._form.add_field(options, "seed")

        description_label = builders.create_label(
            "Cases are drawn from the network alone, without the evidence.", "muted"
        )
        self.error_label = builders.create_label(role="danger", word_wrap=True)
        self.error_label.hide()
        buttons, _ = builders.create_dialog_buttons(self, "Choose a file…")
        layout = builders.create_vbox(
            description_label, self._form, self.error_label, buttons, margin=14, spacing=14
        )
        self.setLayout(layout)

    @override
    def accept(self) -> None:
        try:
            project = self._document.project.with_sampling(**self._form.get_changed_values())
        except BnError as error:
            self.error_label.setText(str(error))
            self.error_label.show()
            return

        self._document.apply_edit("Set up sampling", lambda _: project)
        super().accept()


def save_project_sample_task(project: Project, path: Path) -> Task[None]:
    """Sample cases from the project's network with `project.sampling`, and write them to `path`."""
    options = project.sampling
    yield from save_sample_task(
        project.network, options.count, path, seed=options.seed, missing=options.missing
    )
