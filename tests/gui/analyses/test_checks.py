"""The model checks panel."""

from bnstudio.gui.editors.check_dialog import CheckDialog
from tests.gui.analyses.helpers import click_result_row
from tests.gui.driver import get_current_panel, get_result_rows


def test_check_is_rerun_after_an_edit_while_its_panel_is_closed(clinic):
    clinic.select_nodes("Bronchitis")
    clinic.run_command("checks")
    get_current_panel(clinic).add_button.click()
    dialog = clinic.window.findChild(CheckDialog)
    dialog.accept()
    assert "needs a value" in dialog.error_label.text()

    dialog.upper_bound_edit.setText("0,5")
    dialog.accept()
    clinic.activate_window()
    clinic.wait_until_idle()
    clinic.window.analysis_tabs.dispose_panel(get_current_panel(clinic))
    assert clinic.window.status_bar.checks_button.text() == "✓ 1 check passed"

    clinic.fill_cpt("Smoker", "0.9", "0.1")
    assert clinic.window.status_bar.checks_button.text() == "✗ 1 of 1 check failed"

    clinic.window.status_bar.checks_button.click()
    clinic.wait_until_idle()
    assert [row[1].strip() for row in get_result_rows(clinic)][:2] == [
        "P(Bronchitis = yes) is below 0.5",
        "Look at Bronchitis | Smoker = yes",
    ]

    click_result_row(clinic, 0)
    get_current_panel(clinic).remove_button.click()
    assert not clinic.project.analysis.checks
