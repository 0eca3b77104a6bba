"""The dialog that adds or edits a check: a bound on a posterior, or a monotonic trend."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit

from bnstudio.core.analysis.options import Bound, Check, Trend
from bnstudio.core.analysis.targets import choose_default_target
from bnstudio.core.errors import BnError
from bnstudio.core.model.network import Network
from bnstudio.core.model.unrolling import unroll
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.project.project import Project
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.node_state_selector import NodeStateSelector

_MAX_LISTED_NODES = 2000
_KIND_TITLES = {"bound": "stays within bounds", "falls": "never falls", "rises": "never rises"}


class CheckDialog(QDialog):
    """Edits the project's check at `check_index`, or adds one if that is None."""

    def __init__(self, session: Session, check_index: int | None = None) -> None:
        super().__init__(session.central_widget)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Check")
        self._session = session
        self._check_index = check_index

        document = session.document
        self._network = _build_listed_network(document.project)
        if check_index is None:
            check: Check = self._create_default_check()
        else:
            check = document.project.analysis.checks[check_index]

        self._create_fields(check)
        self._create_layout()
        self.kind_combo.currentIndexChanged.connect(self._update_field_visibility)
        self._show_check(check)
        self._initial_values = self._get_field_values()
        reject_when_stale(
            self, session, lambda: (document.network, document.project.analysis.checks)
        )

    @override
    def accept(self) -> None:
        if self._check_index is not None and self._get_field_values() == self._initial_values:
            super().accept()
            return

        try:
            updated_project = self._build_updated_project()
        except BnError as error:
            self.error_label.setText(str(error))
            return
        super().accept()
        description = "Add a check" if self._check_index is None else "Edit a check"
        self._session.document.apply_edit(description, lambda _: updated_project)

    def _create_default_check(self) -> Bound:
        """Return a check on the selected node, in the scenario that equals the current evidence."""
        project = self._session.document.project
        selected_node = self._session.selection.single_node
        if selected_node is None:
            node_name = project.analysis.target or choose_default_target(self._network)
        elif project.network.is_temporal:
            slice_index = min(self._session.inference.slice_index, _count_slices(project) - 1)
            node_name = format_slice_name(selected_node.name, slice_index)
        else:
            node_name = selected_node.name

        for name, evidence in project.scenarios.items():
            if evidence == project.evidence:
                return Bound(node=node_name, scenario=name)
        return Bound(node=node_name)

    def _create_fields(self, check: Check) -> None:
        scenario_names = [*self._session.document.project.scenarios, check.scenario]
        scenario_titles = {"": "No evidence"} | {name: name for name in scenario_names if name}
        cause_titles = {
            node.name: node.label for node in self._network.nodes if len(node.states) > 1
        }
        self.scenario_combo = builders.create_compact_combo("Scenario", 28, scenario_titles)
        self.target_selector = NodeStateSelector("Node")
        self.kind_combo = builders.create_compact_combo("Constraint", 20, _KIND_TITLES)
        self.cause_combo = builders.create_compact_combo("Cause", 20, cause_titles)
        self.lower_bound_edit = _create_bound_edit("Above")
        self.upper_bound_edit = _create_bound_edit("Below")
        self.error_label = builders.create_label(role="danger", word_wrap=True)

    def _create_layout(self) -> None:
        self._form = QFormLayout(horizontalSpacing=14)
        self._form.addRow("Scenario", self.scenario_combo)
        self._form.addRow("Probability or value of", self.target_selector)
        self._form.addRow("Constraint", self.kind_combo)
        self._form.addRow("Above", self.lower_bound_edit)
        self._form.addRow("Below", self.upper_bound_edit)
        self._form.addRow("As this rises", self.cause_combo)
        buttons, _ = builders.create_dialog_buttons(self, "Save the check")
        self.setLayout(
            builders.create_vbox(self._form, self.error_label, builders.STRETCH, buttons, margin=14)
        )

    def _get_field_values(self) -> tuple[object, ...]:
        return (
            self.scenario_combo.currentIndex(),
            self.kind_combo.currentIndex(),
            self.cause_combo.currentIndex(),
            self.target_selector.selection,
            self.lower_bound_edit.text(),
            self.upper_bound_edit.text(),
        )

    def _is_trend_selected(self) -> bool:
        return bool(self.kind_combo.currentData() != "bound")

    def _build_check(self) -> Check:
        node, state = self.target_selector.selection
        scenario = self.scenario_combo.currentData()
        if self._is_trend_selected():
            return Trend(
                node=node,
                state=state,
                scenario=scenario,
                cause=self.cause_combo.currentData() or "",
                never=self.kind_combo.currentData(),
            )
        return Bound(
            node=node,
            state=state,
            scenario=scenario,
            above=_parse_bound(self.lower_bound_edit.text()),
            below=_parse_bound(self.upper_bound_edit.text()),
        )

    def _build_updated_project(self) -> Project:
        # `with_check` validates the check and appends it.
        project = self._session.document.project.with_check(self._build_check())
        checks = list(project.analysis.checks)
        if self._check_index is not None:
            checks[self._check_index] = checks.pop()
        return project.with_analysis(checks=checks)

    def _show_check(self, check: Check) -> None:
        self.scenario_combo.setCurrentIndex(max(self.scenario_combo.findData(check.scenario), 0))
        self.target_selector.set_selection(self._network, check.node, check.state)
        if isinstance(check, Trend):
            self.kind_combo.setCurrentIndex(self.kind_combo.findData(check.never))
            self.cause_combo.setCurrentIndex(self.cause_combo.findData(check.cause))
        else:
            self.lower_bound_edit.setText(_format_bound(check.above))
            self.upper_bound_edit.setText(_format_bound(check.below))
        self._update_field_visibility()

    def _update_field_visibility(self) -> None:
        is_trend = self._is_trend_selected()
        self._form.setRowVisible(self.lower_bound_edit, not is_trend)
        self._form.setRowVisible(self.upper_bound_edit, not is_trend)
        self._form.setRowVisible(self.cause_combo, is_trend)


def _count_slices(project: Project) -> int:
    """Return how many time slices the node selector can list, which is at least one."""
    max_slice_count = max(_MAX_LISTED_NODES // len(project.network), 1)
    return min(project.get_slice_count(), max_slice_count)


def _build_listed_network(project: Project) -> Network:
    if project.network.is_temporal:
        return unroll(project.network, _count_slices(project))
    return project.network


def _create_bound_edit(accessible_name: str) -> QLineEdit:
    return builders.configure_widget(QLineEdit(), accessible_name, placeholderText="no bound")


def _parse_bound(text: str) -> float | None:
    return parse_number(text) if text.strip() else None


def _format_bound(bound: float | None) -> str:
    return "" if bound is None else format_exact_number(bound)
