"""Editing and querying dynamic Bayesian networks with the timeline panel."""

import pytest
from PySide6.QtWidgets import QInputDialog

import bnstudio as bn
from bnstudio.gui.analyses.timeline import TimelinePanel
from tests.gui.driver import NO_MODIFIER, SHIFT_MODIFIER


def open_example(launch, name):
    driver = launch()
    driver.open_file(bn.example(name))
    return driver


@pytest.fixture
def umbrella(launch):
    return open_example(launch, "umbrella")


def show_timeline(driver):
    return driver.window.show_analysis(TimelinePanel)


def click_timeline_cell(driver, name, slice_index, state_index=0, keys=NO_MODIFIER):
    chart_view = show_timeline(driver).chart_view
    point = chart_view.get_cell_centre(name, slice_index, state_index).toPoint()
    driver.click(point, keys, chart_view.viewport())


def test_drawn_hidden_markov_model_gives_smoothed_and_filtered_posteriors(blank):
    blank.add_node("Rain", 250, 140)
    blank.add_node("Umbrella", 550, 140)
    blank.drag(blank.get_node_border_point("Rain"), blank.get_node_point("Umbrella"))
    blank.run_command("time_arc")
    blank.click(blank.get_node_point("Rain"))
    blank.click(blank.get_node_point("Rain"))
    blank.fill_cpt("Rain", 0.7, 0.3, 0.3, 0.7)
    blank.fill_cpt("Umbrella", 0.9, 0.1, 0.2, 0.8)
    for slice_index, state_index in enumerate([0, 0, 1, 0, 0]):
        click_timeline_cell(blank, "Umbrella", slice_index, state_index)
    blank.press_keys("Left", "Left")
    assert blank.get_bar_percentages("Rain") == ["30.7%", "69.3%"]

    show_timeline(blank).view_combo.setCurrentIndex(1)
    show_timeline(blank).view_combo.activated.emit(1)
    assert blank.get_bar_percentages("Rain") == ["19.1%", "80.9%"]

    blank.click(blank.get_node_point("Rain", "yes"))
    assert blank.project.evidence["Rain[2]"] == bn.Observed("yes")

    click_timeline_cell(blank, "Rain", 7, keys=SHIFT_MODIFIER)
    assert blank.project.evidence["Rain[7]"] == bn.RuledOut("yes")


def test_first_slice_has_its_own_cpt(umbrella):
    umbrella.window.table_editor.slice_combo.setCurrentIndex(0)
    umbrella.fill_cpt("Rain", 1, 0)
    assert umbrella.get_bar_percentages("Rain") == ["100%", "0%"]
    assert umbrella.network.table("Rain(t)").values[0, 0] == 0.7


def test_timeline_closes_when_the_last_temporal_arc_is_deleted(umbrella):
    umbrella.click(umbrella.get_arc_point("Rain", "Rain", lag=1))
    umbrella.window.inspector_panel.lag_box.setValue(2)
    umbrella.wait_until_idle()
    assert umbrella.network.temporal_arcs == (("Rain", "Rain", 2),)
    umbrella.run_command("delete")
    assert not umbrella.network.is_temporal
    assert not umbrella.window.analysis_tabs.panels
    umbrella.run_command("undo")
    assert len(umbrella.project.evidence) == 5


def test_unrolled_network_keeps_the_smoothed_posterior(umbrella, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (5, True))
    umbrella.run_command("unroll")
    assert umbrella.get_bar_percentages("Rain[2]") == ["30.7%", "69.3%"]


def test_value_typed_in_the_timeline_becomes_evidence(launch):
    driver = open_example(launch, "tracker")
    click_timeline_cell(driver, "Position", 20)
    driver.type_text("12.5\n")
    assert driver.session.inference.beliefs.moments("Position") == (12.5, 0)


def test_approximate_temporal_inference_is_labelled(launch):
    assert "Approximate" in open_example(launch, "leaking-tank").status_text
