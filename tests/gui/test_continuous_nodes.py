"""Editing and observing continuous nodes in the window."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QInputDialog, QPushButton
from pytest import approx

import bnstudio as bn


def test_value_typed_on_a_density_becomes_evidence(launch):
    driver = launch()
    driver.open_file(bn.example("waste-incinerator"))
    driver.click(driver.get_node_point("W", "industrial"))
    for name, value in (("C", "-0,9"), ("L", "1.1")):
        chart_centre = driver.get_node_item(name).chart_rect.center()
        driver.click(driver.canvas.mapFromScene(chart_centre))
        driver.type_text(value + "\n")
    assert driver.get_bar_percentages("B") == ["1.2%", "98.8%"]
    assert driver.session.inference.beliefs.moments("D") == approx((3.60767, 0.32585), abs=1e-5)
    driver.run_command("compare_scenarios")
    assert not driver.canvas.grab().isNull()


def test_continuous_parent_of_a_discrete_node_is_discretised_on_request(blank, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (text, True))
    blank.add_node("Kind", 150, 80)
    blank.add_node("Alarm", 500, 300)
    blank.canvas.set_tool("continuous")
    blank.click(QPoint(200, 300))
    blank.type_text("Heat\n")
    blank.drag(blank.get_node_border_point("Kind"), blank.get_node_point("Heat"))
    blank.fill_cpt("Heat", 10, 2, 20, 2)
    assert blank.session.inference.beliefs.moments("Heat") == approx((15, 29**0.5))

    blank.drag(blank.get_node_border_point("Heat"), blank.get_node_point("Alarm"))
    assert "discretised" in blank.message_text

    buttons = blank.session.central_widget.findChildren(QPushButton)
    [discretise_button] = (button for button in buttons if button.text().startswith("Discretise"))
    discretise_button.click()
    blank.wait_until_idle()
    assert blank.network["Alarm"].parents == ("Heat",)
    assert blank.session.inference.beliefs.moments("Heat")[0] == approx(15, abs=0.1)
