"""Editing each type of definition in the table editor."""

from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.ranked import Ranked
from bnstudio.gui.editors.states_dialog import KIND_INTERVALS, StatesDialog
from tests.gui.driver import (
    set_definition_type,
    type_required_cells,
)

ORDINAL_STATES = ("low", "medium", "high")


def test_noisy_max_parameters_expand_to_the_equivalent_cpt(open_star_network):
    user = open_star_network(parents="ABCDEF")
    editor = set_definition_type(user, "Noisy-MAX")
    type_required_cells(user, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.1)
    assert editor.preview_panel.table_model.rows[0, 1] == approx(
        0.1 * 0.2 * 0.3 * 0.4 * 0.5 * 0.6 * 0.9
    )
    assert not user.network["Y"].unreviewed_mask

    expected_percentages = user.get_bar_percentages("Y")
    set_definition_type(user, "Table")
    assert len(editor.table_model.rows) == 64
    assert user.get_bar_percentages("Y") == expected_percentages


def test_deterministic_outcome_is_set_by_click_or_key(open_star_network):
    user = open_star_network()
    editor = set_definition_type(user, "Deterministic")
    user.press_keys("Down", "Right", "Space")
    cell_rect = editor.table_view.visualRect(editor.table_model.to_model_index(0, 1))
    user.click(cell_rect.center(), widget=editor.table_view.viewport())
    assert user.network["Y"].definition.values.ravel().tolist() == [1, 1, 0, 0]
    assert list(editor.table_model.parameter_table.unreviewed_flags) == [False, False, True, True]


def test_ranked_node_preview_follows_the_weights(open_star_network):
    user = open_star_network(ORDINAL_STATES)
    editor = set_definition_type(user, "Ranked")
    user.type_text("2\n-1\n")
    editor.settings_bars[Ranked].spread_box.setValue(0)
    user.wait_until_idle()
    modal_states = editor.preview_panel.table_model.rows.argmax(axis=1)
    assert modal_states.tolist() == [1, 0, 0, 1, 1, 1, 2, 2, 1]


def test_formula_over_interval_states_propagates_a_numeric_finding(open_star_network):
    user = open_star_network()
    user.select_nodes("A", "B", "Y")
    user.run_command("states")
    dialog = user.window.findChild(StatesDialog)
    dialog.kind_combo.setCurrentIndex(KIND_INTERVALS)
    dialog.kind_combo.activated.emit(KIND_INTERVALS)
    dialog.numbers_edit.setText("0 to 8 step 2")
    dialog.accept()
    user.wait_until_idle()
    user.activate_window()
    user.select_nodes("Y")
    editor = set_definition_type(user, "Formula")
    user.type_text("(A + B / 2")
    assert editor.formula_bar.error_label.text().endswith("2▸ ')' is missing here.")

    user.type_text(") / 2")
    assert editor.preview_panel.table_model.rows[0].tolist() == [1, 0, 0, 0]

    user.type_text("\n")
    footer_centre = user.get_node_item("A").footer_rect.center()
    user.click(user.canvas.mapFromScene(footer_centre))
    user.type_text("7.5\n")
    assert user.project.evidence == {"A": bn.Observed("6 to 8")}
    assert user.get_bar_percentages("Y") == ["0%", "25.0%", "75.0%", "0%"]


def test_interpolation_fills_the_rows_between_anchors(open_star_network):
    user = open_star_network(ORDINAL_STATES, "A")
    user.fill_cpt("Y", 1, 0, 0)
    user.window.table_editor.table_view.focus_cell(2)
    user.type_text("0\n0\n1\n")
    user.run_command("interpolate")
    assert user.network.table("Y").rows[1].tolist() == [0, 1, 0]
