"""Saving scenarios and comparing them in the scenario panel."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QInputDialog
from pytest import approx

from tests.gui.analyses.helpers import get_overlay, get_table_rows
from tests.gui.driver import get_current_panel


def test_saved_scenario_is_compared_in_the_table_and_on_the_canvas(clinic, monkeypatch):
    clinic.click(clinic.get_node_point("Smoker", "yes"))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("=Smokers", True))
    clinic.run_command("save_scenario")
    assert clinic.window.toolbar.scenario_combo.currentText() == "=Smokers"
    clinic.press_keys("F8", "F8")
    assert clinic.get_bar_percentages("Lung cancer")[0] == "62.1%"
    clinic.press_keys("Shift+F8")
    assert clinic.window.toolbar.scenario_combo.currentText() == "Short of breath"

    clinic.select_nodes("Lung cancer")
    clinic.press_keys("F7")
    header, yes_row, _ = get_table_rows(clinic)
    assert header[-2:] == ["=Smokers", "No evidence"]
    assert yes_row == ["Lung cancer", "yes", "10.3%", "62.1%", "44.4%", "10.0%", "5.5%"]
    panel = get_current_panel(clinic)
    panel.scenario_list.item(3).setCheckState(Qt.CheckState.Checked)
    assert list(get_overlay(clinic).scenario_beliefs) == ["Short of breath", "=Smokers"]
    panel.result_table.copy_to_clipboard()
    assert "\t'=Smokers\t" in QApplication.clipboard().text()
    clinic.fill_cpt("Lung cancer", 0.2, 0.8)
    beliefs = get_overlay(clinic).scenario_beliefs["=Smokers"]
    assert beliefs["Lung cancer"]["yes"] == approx(0.2)
    clinic.window.analysis_tabs.dispose_panel(panel)
    assert not get_overlay(clinic).scenario_beliefs
