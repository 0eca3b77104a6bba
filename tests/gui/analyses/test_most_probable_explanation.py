"""The most probable explanation panel."""

from tests.gui.analyses.helpers import get_overlay, get_table_rows
from tests.gui.driver import get_current_panel


def test_canvas_shows_the_selected_explanation(clinic):
    clinic.press_keys("F6")
    for name in ("Positive X-ray", "Dyspnoea"):
        clinic.click(clinic.get_node_point(name, "yes"))
    panel = get_current_panel(clinic)
    assert get_table_rows(clinic)[1][2] == "0.0259334"
    assert get_overlay(clinic).explanation_states["Bronchitis"] == "yes"

    panel.result_table.selectRow(1)
    assert get_overlay(clinic).explanation_states["Bronchitis"] == "no"

    panel.scope_combo.setCurrentIndex(1)
    clinic.select_nodes("Lung cancer")
    assert get_overlay(clinic).explanation_states == {"Lung cancer": "yes"}
    assert get_table_rows(clinic)[1][1] == "0.621253"
