"""The commands that enter findings and manage scenarios."""

from functools import partial

from PySide6.QtWidgets import QInputDialog, QMenu

from bnstudio.core.model.evidence import (
    Do,
    Finding,
    Likelihood,
    Observed,
    RuledOut,
    Soft,
    toggle_ruled_out,
)
from bnstudio.core.utils.formatting import make_unique_name
from bnstudio.gui.editors.uncertain_finding import UncertainFindingDialog
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders


class EvidenceCommands:
    """The commands of the Evidence menu."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._document = session.document

    def populate_states_menu(self, menu: QMenu, kind: type[Observed | RuledOut | Do]) -> None:
        """Add an action for each state of the selected node, which toggles a `kind` finding."""
        node = self._session.selection.single_node
        if node is None:
            return

        finding = self._session.findings.get(node.name)
        for state in node.states:
            toggled_finding: Finding | None
            if kind is RuledOut:
                is_checked = isinstance(finding, RuledOut) and state in finding.states
                toggled_finding = toggle_ruled_out(finding, state)
            else:
                is_checked = finding == kind(state)
                toggled_finding = None if is_checked else kind(state)
            toggle_finding = partial(self._session.set_finding, node.name, toggled_finding)
            action = menu.addAction(builders.escape_menu_text(state), toggle_finding)
            action.setCheckable(True)
            action.setChecked(is_checked)

    def open_uncertain_finding_dialog(self, kind: type[Likelihood | Soft]) -> None:
        """Open the dialog that enters a likelihood or soft finding on the selected node."""
        if node := self._session.selection.single_node:
            UncertainFindingDialog(self._session, node, kind, self._session.central_widget).open()

    def get_retractable_names(self) -> set[str]:
        """Return the names of the selected nodes that have a finding."""
        return {node.name for node in self._session.selection.nodes} & self._session.findings.keys()

    def retract_selected_findings(self) -> None:
        """Retract the findings on the selected nodes."""
        self._session.set_findings("Retract evidence", dict.fromkeys(self.get_retractable_names()))

    def clear_evidence(self) -> None:
        """Retract every finding."""
        self._document.apply_edit("Clear evidence", lambda project: project.with_evidence({}))

    def save_scenario(self) -> None:
        """Ask for a name, and save the evidence under it."""
        parent = self._session.central_widget
        existing_names = self._document.project.scenarios
        suggested_name = make_unique_name("Scenario 1", existing_names)
        text, is_accepted = QInputDialog.getText(
            parent, "Save as scenario", "Name:", text=suggested_name
        )
        if not is_accepted:
            return

        name = text.strip()
        if name in existing_names:
            question = f"There is already a scenario called {name!r}."
            if not builders.ask_question(parent, question, "Replace its evidence?", "Replace"):
                return
        self._session.scenarios.save(name)

    def rename_scenario(self) -> None:
        """Ask for a new name for the current scenario."""
        old_name = self._session.scenarios.get_current_name()
        if old_name is None:
            return
        text, is_accepted = QInputDialog.getText(
            self._session.central_widget, "Rename scenario", "New name:", text=old_name
        )
        if is_accepted:
            self._session.scenarios.rename(old_name, text.strip())

    def delete_scenario(self) -> None:
        """Delete the current scenario."""
        name = self._session.scenarios.get_current_name()
        if name is not None:
            self._session.scenarios.delete(name)
