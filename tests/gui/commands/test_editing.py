"""Commands that copy, reverse, delete and arrange parts of the network."""

from PySide6.QtCore import Qt

from bnstudio.gui.canvas.tooltips import build_tooltip_text
from tests.gui.driver import (
    get_current_panel,
)


def test_annotated_arc_is_reversed_and_deleted_without_changing_marginals(clinic):
    arc_point = clinic.get_arc_point("Smoker", "Bronchitis")
    clinic.double_click(arc_point)
    clinic.type_text("tar\n")
    scene_point = clinic.canvas.mapToScene(arc_point)
    assert "tar" in build_tooltip_text(clinic.canvas.diagram_scene, scene_point, 5)

    clinic.press_keys("Ctrl+R")
    assert clinic.network["Smoker"].arc_notes == {"Bronchitis": "tar"}
    assert clinic.get_bar_percentages("Dyspnoea")[0] == "43.6%"

    clinic.press_keys("Del")
    assert clinic.network["Smoker"].parents == ()
    assert clinic.get_bar_percentages("Smoker")[0] == "50.0%"


def test_copied_nodes_keep_their_cpts_within_and_between_windows(clinic, launch):
    clinic.select_nodes("Smoker", "Bronchitis")
    clinic.press_keys("Ctrl+C", "Ctrl+D")
    assert clinic.get_selected_names() == {"Smoker 2", "Bronchitis 2"}
    assert clinic.get_bar_percentages("Bronchitis 2")[0] == "45.0%"

    second_user = launch()
    second_user.run_command("new")
    second_user.press_keys("Ctrl+V")
    assert second_user.network["Bronchitis"] == clinic.network["Bronchitis"]

    second_user.press_keys("Ctrl+X")
    assert not second_user.network


def test_node_selected_in_the_sorted_node_table_is_absorbed(clinic):
    clinic.run_command("node_table")
    table = get_current_panel(clinic).result_table
    sort_column = 4
    table.horizontalHeader().setSortIndicator(sort_column, Qt.SortOrder.DescendingOrder)
    rows = [table.table_model.get_row(index) for index in range(8)]
    assert [row[sort_column] for row in rows[:3]] == ["2", "2", "1"]

    node_names = [row[0] for row in rows]
    table.selectRow(node_names.index("Either"))
    expected_percentages = clinic.get_bar_percentages("Dyspnoea")
    clinic.run_command("absorb")
    assert "Either" not in clinic.network
    assert clinic.get_bar_percentages("Dyspnoea") == expected_percentages
