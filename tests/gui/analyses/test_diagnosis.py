"""The diagnosis panel."""

from PySide6.QtWidgets import QInputDialog

from tests.gui.analyses.helpers import get_node_tags
from tests.gui.driver import get_current_panel, get_result_rows


def test_faults_and_tests_are_ranked_for_the_current_evidence(clinic, monkeypatch):
    clinic.run_command("diagnosis")
    clinic.select_nodes("Tuberculosis", "Lung cancer")
    clinic.run_command("fault")
    clinic.select_nodes("Positive X-ray", "Smoker")
    clinic.run_command("test")
    clinic.select_nodes("Positive X-ray")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("500", True))
    clinic.run_command("cost")
    clinic.run_command("watch")
    clinic.click(clinic.get_node_point("Dyspnoea", "yes"))
    assert get_result_rows(clinic)[0] == ["10.3%", "Lung cancer = yes"]
    assert get_result_rows(clinic, 1)[0][0] == "Positive X-ray"
    assert get_result_rows(clinic, 2)[0][0] == "Positive X-ray"

    get_current_panel(clinic).per_cost_checkbox.click()
    clinic.wait_until_idle()
    assert get_result_rows(clinic, 1)[0][0] == "Smoker"
    assert get_node_tags(clinic)["Smoker"] == "observe 1"
