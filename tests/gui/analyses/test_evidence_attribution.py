"""The panel that attributes a change of posterior to findings."""

from tests.gui.analyses.helpers import get_highlighted_arcs, get_node_tags, get_summary_text
from tests.gui.driver import get_current_panel, select_combo_item


def test_attribution_is_relative_to_the_selected_baseline(clinic):
    clinic.click(clinic.get_node_point("Dyspnoea", "yes"))
    clinic.select_nodes("Lung cancer")
    clinic.run_command("why")
    clinic.click(clinic.get_node_point("Positive X-ray", "yes"))
    assert get_node_tags(clinic)["Lung cancer"] == "5.5% → 62.1%"
    assert ("Either", "Positive X-ray") in get_highlighted_arcs(clinic)
    select_combo_item(clinic, get_current_panel(clinic).baseline_combo, "last")
    assert "from 10.3% to 62.1%, because of Positive X-ray = yes" in get_summary_text(clinic)
