"""The panel that compares scenarios, in a table and as extra bars on the canvas."""

from typing import override

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from bnstudio.core.errors import BnError
from bnstudio.core.inference import comparison
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.result_table import ResultTableView

_MAX_DRAWN_SCENARIOS = 3
_MAX_WARNINGS = 3
_NO_EVIDENCE_NAME = "No evidence"


class ScenarioComparisonPanel(AnalysisPanel):
    """Shows the posteriors under each saved scenario and under no evidence."""

    title = "Compare scenarios"
    draws_on_canvas = True

    def __init__(self, canvas: CanvasView) -> None:
        self.result_table = ResultTableView("Beliefs in each scenario")
        self.scenario_list = builders.configure_widget(
            QListWidget(), "Scenarios to draw on the canvas", maximumWidth=250
        )
        self.scenario_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._warnings_label = builders.create_label(role="approximate", word_wrap=True)
        lists_layout = builders.create_hbox(self.scenario_list, self.result_table)
        body_layout = builders.create_vbox(lists_layout, self._warnings_label)
        super().__init__(canvas, builders.create_container(body_layout))
        hint = (
            f"Tick up to {_MAX_DRAWN_SCENARIOS} to draw their bars. "
            "Select nodes to list only those."
        )
        self.controls_layout.addWidget(builders.create_label(hint, "muted"), 1)
        self.controls_layout.addWidget(self.result_table.create_copy_button())
        self._queried_scenarios: dict[str, Evidence] = {}
        self._outcomes: dict[str, Beliefs | BnError] = {}
        self._checked_names = list(self._get_scenarios())[:1]
        self._settings = self.session.inference.settings
        self.scenario_list.itemChanged.connect(self._on_item_changed)
        self.session.document.changed.connect(self._refresh_if_scenarios_changed)
        self.session.selection.changed.connect(self._populate_table)

    @override
    def create_task(self) -> Task[dict[str, Beliefs | BnError]] | str:
        scenarios = self._get_scenarios()
        self._queried_scenarios = scenarios
        if not self.session.document.project.scenarios:
            return "Enter some evidence, then choose Evidence > Save as scenario."
        return self.create_engine_task(
            lambda engine: comparison.compare_scenarios_task(engine, scenarios)
        )

    @override
    def render_result(self, result: dict[str, Beliefs | BnError]) -> None:
        self._outcomes = result
        self._checked_names = [name for name in self._checked_names if name in result]
        warnings = list(comparison.iter_scenario_warnings(result))
        self._warnings_label.setText("\n".join(warnings[:_MAX_WARNINGS]))
        self._warnings_label.setVisible(bool(warnings))
        with QSignalBlocker(self.scenario_list):
            self.scenario_list.clear()
            for name in result:
                QListWidgetItem(name, self.scenario_list)
        self._draw_checked_scenarios()
        self._populate_table()

    @override
    def clear_overlay(self) -> None:
        self._outcomes = {}
        self.canvas.diagram_scene.update_overlay(scenario_beliefs={})

    @override
    def refresh(self) -> None:
        # The current evidence is not part of any scenario, so changing it needs no new run.
        beliefs = self._get_first_beliefs()
        settings = self.session.inference.settings
        is_current = (
            beliefs is not None
            and beliefs.network.has_same_model(self.session.document.network)
            and self._queried_scenarios == self._get_scenarios()
            and self._settings == settings
        )
        if not is_current:
            self._settings = settings
            super().refresh()

    def _get_first_beliefs(self) -> Beliefs | None:
        """Return the result of the first scenario that did not fail."""
        outcomes = self._outcomes.values()
        return next((outcome for outcome in outcomes if isinstance(outcome, Beliefs)), None)

    def _get_scenarios(self) -> dict[str, Evidence]:
        """Return the saved scenarios, followed by an empty one if none of them is empty."""
        scenarios = dict(self.session.document.project.scenarios)
        if {} not in scenarios.values():
            scenarios.setdefault(_NO_EVIDENCE_NAME, {})
        return scenarios

    def _refresh_if_scenarios_changed(self) -> None:
        if self._queried_scenarios != self._get_scenarios():
            self.refresh()

    def _on_item_changed(self, item: QListWidgetItem) -> None:
        """Record the item's check state. Beyond the limit, the oldest scenario is unchecked."""
        names = [name for name in self._checked_names if name != item.text()]
        if item.checkState() == Qt.CheckState.Checked:
            names.append(item.text())
        self._checked_names = names[-_MAX_DRAWN_SCENARIOS:]
        self._draw_checked_scenarios()

    def _draw_checked_scenarios(self) -> None:
        with QSignalBlocker(self.scenario_list):
            for row in range(self.scenario_list.count()):
                item = self.scenario_list.item(row)
                is_checked = item.text() in self._checked_names
                item.setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)

        scenario_beliefs = {
            name: outcome
            for name, outcome in self._outcomes.items()
            if name in self._checked_names and isinstance(outcome, Beliefs)
        }
        self.canvas.diagram_scene.update_overlay(scenario_beliefs=scenario_beliefs)

    def _populate_table(self) -> None:
        network = self.session.document.network
        outcomes = self._outcomes
        beliefs = self._get_first_beliefs()
        if not outcomes or (beliefs is not None and not beliefs.network.has_same_model(network)):
            return
        names = [node.name for node in self.session.selection.nodes] or network
        rows = list(comparison.iter_scenario_rows(network, outcomes, names))

        self.result_table.show_rows(
            ["Node", "State", *outcomes],
            len(rows),
            lambda row: comparison.format_scenario_row(network, rows[row]),
        )
