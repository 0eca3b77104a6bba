"""The joint posterior panel."""

from tests.gui.analyses.helpers import get_table_rows
from tests.gui.driver import get_current_panel


def test_joint_posterior_follows_the_selection(clinic):
    clinic.run_command("joint")
    assert "Select some nodes" in get_current_panel(clinic).notice_label.text()
    clinic.select_nodes("Smoker", "Bronchitis")
    assert get_table_rows(clinic)[:3] == [
        ["Smoker", "Bronchitis", "Probability"],
        ["yes", "yes", "0.3"],
        ["yes", "no", "0.2"],
    ]
