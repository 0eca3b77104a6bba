"""The panel that compares the network with its saved version."""

from tests.gui.analyses.helpers import get_node_tags
from tests.gui.driver import get_result_rows


def test_differences_are_relative_to_the_saved_file(clinic):
    clinic.fill_cpt("Smoker", "0.9", "0.1")
    clinic.run_command("differences")
    assert get_result_rows(clinic) == [["Row changed", "Smoker", "(0.5, 0.5) → (0.9, 0.1)"]]
    assert get_node_tags(clinic) == {"Smoker": "changed"}
    expected_row = ["No evidence", "Bronchitis = yes", "0.45", "0.57", "+0.12"]
    assert expected_row in get_result_rows(clinic, 1)
