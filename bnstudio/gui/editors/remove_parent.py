"""The dialog for removing an arc, with a preview of the child's new CPT."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from bnstudio.core.model.network import Network
from bnstudio.core.transforms.marginalisation import remove_arc
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.editors.preview import TablePreviewPanel
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.widgets import builders


class RemoveParentDialog(QDialog):
    """Offers to marginalise `parent` out of the CPT of `child`, or to fix it at one state."""

    def __init__(self, session: Session, parent: str, child: str, owner: QWidget) -> None:
        super().__init__(owner)
        self._session = session
        self._arc = (parent, child)
        self._network = session.document.network
        self._runner = LatestJobRunner(session.jobs)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Remove parent")
        self.kept_state_combo = builders.configure_widget(QComboBox(), "What to keep")
        self.kept_state_combo.addItem("Average the rows, each weighted by its probability")
        for state in self._network[parent].states:
            self.kept_state_combo.addItem(f"Keep the rows for {state}", state)
        self.preview_panel = TablePreviewPanel(session)
        parent_label = self._network[parent].label
        child_label = self._network[child].label
        question = f"Without {parent_label}, what should the table of {child_label} be?"
        buttons, _ = builders.create_dialog_buttons(self, "Remove parent")
        self.setLayout(
            builders.create_vbox(
                builders.create_label(question, word_wrap=True),
                self.kept_state_combo,
                self.preview_panel,
                buttons,
                margin=14,
                spacing=10,
            )
        )
        self.resize(560, 380)
        self.kept_state_combo.currentIndexChanged.connect(self._update_preview)
        self.finished.connect(self._stop_preview)
        self._update_preview()
        reject_when_stale(self, session, lambda: session.document.network)

    @override
    def accept(self) -> None:
        parent, child = self._arc
        kept_state = self.kept_state_combo.currentData()
        super().accept()
        self._session.document.apply_edit_in_background(
            "Remove parent", lambda project: project.without_arc(parent, child, kept_state)
        )

    def _stop_preview(self) -> None:
        self._runner.discard()
        self.preview_panel.discard_job()

    def _update_preview(self) -> None:
        kept_state = self.kept_state_combo.currentData()
        self.preview_panel.show_parameter_table(None)
        self._runner.start(
            as_task(lambda: remove_arc(self._network, *self._arc, kept_state)),
            label="Averaging",
            on_done=self._preview_child_cpt,
            on_error=self._session.messages.show_error,
        )

    def _preview_child_cpt(self, network: Network) -> None:
        _, child = self._arc
        self.preview_panel.load_node_table(network, network.get_last_variant(network[child]).name)
