"""Drawing, solving and analysing influence diagrams in the window."""

import pytest
from PySide6.QtCore import QPoint

from tests.gui.driver import (
    get_current_panel,
)


@pytest.fixture
def oil_wildcatter(launch):
    user = launch()
    user.run_command("example_oil-wildcatter")
    return user


def test_expected_utilities_and_value_of_information_follow_the_evidence(oil_wildcatter):
    assert oil_wildcatter.get_bar_percentages("Test") == ["22.5", "20"]

    oil_wildcatter.select_nodes("Drill")
    policy_model = oil_wildcatter.window.table_editor.preview_panel.table_model
    assert policy_model.data(policy_model.index(2, 0)) == "★ 87.5"

    oil_wildcatter.click(oil_wildcatter.get_node_point("Result", "closed"))
    assert "still open" in oil_wildcatter.message_text

    oil_wildcatter.click(oil_wildcatter.get_node_point("Test", "yes"))
    assert oil_wildcatter.get_bar_percentages("Drill") == ["77.5", "-10"]

    oil_wildcatter.run_command("clear")
    oil_wildcatter.click(oil_wildcatter.get_node_point("Test", "no"))
    oil_wildcatter.run_command("information")
    result_model = get_current_panel(oil_wildcatter).result_table.table_model
    assert result_model.get_row(0) == ("Oil", "35", "Drill")


def test_typed_utilities_are_scaled_by_the_weight(blank):
    for tool, name, x in (("decision", "Go", 200), ("utility", "Gain", 500)):
        blank.canvas.set_tool(tool)
        blank.click(QPoint(x, 200))
        blank.type_text(f"{name}\n")
    blank.drag(blank.get_node_border_point("Go"), blank.get_node_point("Gain"))
    blank.fill_cpt("Gain", -5, "1 200")
    blank.window.table_editor.utility_bar.weight_edit.setFocus()
    blank.press_keys("Ctrl+A")
    blank.type_text("2\n")
    assert blank.get_bar_percentages("Go") == ["-10", "2,400"]

    blank.select_nodes("Go")
    blank.press_keys("Del")
    assert blank.network.compute_utilities("Gain") == 597.5


@pytest.mark.parametrize(
    "command",
    ["explain", "compare_scenarios", "compare_engines", "cliques", "information", "joint"],
)
def test_analysis_accepts_decisions_and_submodels(launch, command):
    user = launch()
    user.run_command("example_pump")
    user.session.selection.set_keys([user.network["Repair"].id])
    user.run_command(command)
    assert not get_current_panel(user).notice_label.isVisible()
