"""Extracting findings from text with a tagger and rules."""

import pytest
from PySide6.QtCore import Qt

import bnstudio as bn
from tests.gui.driver import get_current_panel


@pytest.fixture
def pump(launch):
    """Return a window with the pump example and no evidence."""
    driver = launch()
    driver.run_command("example_pump")
    return driver


def test_accepted_findings_of_a_new_rule_become_evidence(pump):
    pump.run_command("tagging_page")
    rules_page = pump.window.tagging_workspace.rules_page
    pump.window.tagging_workspace.tab_widget.setCurrentWidget(rules_page)
    pump.wait_until_idle()
    rules_page.tag_combo.setCurrentText("PROBLEM")
    rules_page.node_combo.setCurrentText("Pump age")
    rules_page.state_combo.setCurrentText("old")
    rules_page.phrase_field.setText("dark")
    rules_page.add_button.click()
    pump.run_command("report")
    original_percentages = pump.get_bar_percentages("Poor lubrication")
    panel = get_current_panel(pump)
    panel.text_edit.setPlainText("🙂. Oil is dark. No leaks.")
    pump.wait_until_idle()
    assert panel.text_edit.extraSelections()[0].cursor.selectedText() == "Oil is dark"

    panel.proposal_list.topLevelItem(2).setCheckState(0, Qt.CheckState.Unchecked)
    panel.accept_button.click()
    pump.wait_until_idle()
    assert pump.project.evidence == {"Dark oil": bn.Observed("yes"), "Pump age": bn.Observed("old")}
    assert pump.get_bar_percentages("Poor lubrication") != original_percentages


def test_findings_are_extracted_from_a_text_column(pump, tmp_path):
    (tmp_path / "orders.csv").write_text("No,Text\n1,Oil is dark.\n2,No leaks.\n")
    pump.open_file(tmp_path / "orders.csv")
    pump.stub_file_dialogs(tmp_path / "out.csv")
    pump.submit_dialog("extract")
    assert bn.read_table(tmp_path / "out.csv")["Dark oil"].to_strings() == ["yes", ""]
