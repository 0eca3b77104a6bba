"""The sensitivity panel."""

from tests.gui.analyses.helpers import click_result_row
from tests.gui.driver import get_current_panel, get_result_rows, select_combo_item


def test_sensitivity_results_follow_the_mode_and_link_to_their_cpt_rows(pump):
    pump.run_command("sensitivity")
    result_panel = get_current_panel(pump).result_panel
    tornado_image = result_panel.figure_view.pixmap().toImage()
    click_result_row(pump, 1)
    assert result_panel.figure_view.pixmap().toImage() != tornado_image
    assert pump.get_selected_names() == {result_panel.views[0].get_node_ref(1).node}

    select_combo_item(pump, get_current_panel(pump).mode_combo, "reach")
    get_current_panel(pump).goal_field.setFocus()
    pump.type_text("0.6\n")
    assert "to 60.0%, the smallest change is" in result_panel.summary_label.text()

    select_combo_item(pump, get_current_panel(pump).target_selector.node_combo, "Repair")
    select_combo_item(pump, get_current_panel(pump).mode_combo, "flips")
    assert "Repair: clear the suction →" in get_result_rows(pump)[0][-1]

    node_ref = result_panel.views[0].get_node_ref(0)
    table_view = result_panel.table_views[0]
    table_view.activated.emit(table_view.table_model.index(0, 0))
    editor = pump.window.table_editor
    assert get_current_panel(pump) is editor
    row_index = editor.table_model.to_cell(editor.table_view.currentIndex())[0]
    assert (editor.current_node.name, row_index) == node_ref
