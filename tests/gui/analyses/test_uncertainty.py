"""The parameter uncertainty panel."""

from tests.gui.analyses.helpers import click_result_row, get_overlay
from tests.gui.driver import CTRL_MODIFIER, SHIFT_MODIFIER, get_current_panel, get_result_rows


def get_interval_width(driver, name):
    """Return the width of the credible interval of the first state of node `name`."""
    lower, upper = get_overlay(driver).get_credible_intervals(driver.network[name])[0]
    return upper - lower


def test_credible_interval_narrows_when_a_row_gains_experience(clinic):
    clinic.click(clinic.get_node_point("Smoker", "yes"), CTRL_MODIFIER | SHIFT_MODIFIER)
    clinic.select_nodes("Bronchitis")
    clinic.run_command("uncertainty")
    original_width = get_interval_width(clinic, "Bronchitis")
    click_result_row(clinic, 0)
    get_current_panel(clinic).row_experience_field.setFocus()
    clinic.type_text("10000\n")
    assert get_result_rows(clinic) == [["Bronchitis | Smoker = yes", "100.0%", "10,000", "expert"]]
    assert get_interval_width(clinic, "Bronchitis") < original_width / 5
