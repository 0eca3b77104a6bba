"""The independence panel."""

import bnstudio as bn
from tests.gui.analyses.helpers import get_highlighted_arcs, get_node_tags, get_summary_text
from tests.gui.driver import get_current_panel, select_combo_item


def test_highlights_follow_the_selection_and_evidence_while_the_panel_is_current(clinic):
    clinic.run_command("independence")
    clinic.select_nodes("Tuberculosis", "Smoker")
    assert "are independent" in get_summary_text(clinic)

    clinic.session.set_finding("Positive X-ray", bn.Observed("yes"))
    clinic.wait_until_idle()
    assert get_highlighted_arcs(clinic) == {
        ("Tuberculosis", "Either"),
        ("Lung cancer", "Either"),
        ("Smoker", "Lung cancer"),
    }

    clinic.select_nodes("Bronchitis")
    assert get_node_tags(clinic) == {
        "Smoker": "parent",
        "Dyspnoea": "child",
        "Either": "other parent",
    }

    clinic.run_command("edit_table")
    assert get_node_tags(clinic) == {}
    assert get_highlighted_arcs(clinic) == set()


def test_implied_independences_are_tested_once_data_are_linked(clinic, tmp_path):
    clinic.run_command("independence")
    select_combo_item(clinic, get_current_panel(clinic).mode_combo, "implied")
    assert "With data" in get_summary_text(clinic)
    network = bn.add_arc(clinic.network, "Smoker", "Tuberculosis")
    bn.save_sample(network, 500, tmp_path / "cases.csv")
    clinic.open_file(tmp_path / "cases.csv")
    clinic.run_command("independence")
    assert "reject 0" in get_summary_text(clinic)
