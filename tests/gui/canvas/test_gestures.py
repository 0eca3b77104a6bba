"""Mouse gestures on the canvas: entering evidence, moving nodes and editing notes."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import (
    QMouseEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from pytest import approx

import bnstudio as bn
from bnstudio.gui.canvas.arc_item import ArcStyle
from bnstudio.gui.canvas.overlay import get_state_probabilities
from tests.gui.driver import CTRL_MODIFIER, LEFT_BUTTON, NO_MODIFIER, SHIFT_MODIFIER


def test_click_toggles_an_observation(clinic):
    clinic.click(clinic.get_node_point("Smoker", "yes"))
    assert clinic.get_bar_percentages("Lung cancer")[0] == "10.0%"

    previous_beliefs = clinic.canvas.diagram_scene.overlay.previous_beliefs
    prior = get_state_probabilities(previous_beliefs, clinic.network["Lung cancer"])
    assert prior[0] == approx(0.055)

    clinic.click(clinic.get_node_point("Smoker", "no"))
    assert clinic.get_bar_percentages("Lung cancer")[0] == "1.0%"

    clinic.click(clinic.get_node_point("Smoker", "no"))
    assert not clinic.project.evidence


def test_double_click_always_observes_the_state(clinic):
    for _ in range(2):
        clinic.double_click(clinic.get_node_point("Smoker", "yes"))
        assert clinic.project.evidence == {"Smoker": bn.Observed("yes")}


def test_click_modifiers_select_the_type_of_finding(clinic):
    clinic.click(clinic.get_node_point("Smoker", "yes"), SHIFT_MODIFIER)
    clinic.click(clinic.get_node_point("Smoker", "no"), SHIFT_MODIFIER)
    assert "not all can be ruled out" in clinic.message_text

    clinic.click(clinic.get_node_point("Tuberculosis", "yes"), CTRL_MODIFIER | SHIFT_MODIFIER)
    assert clinic.project.evidence == {"Smoker": bn.RuledOut("yes"), "Tuberculosis": bn.Do("yes")}
    assert clinic.get_bar_percentages("Visit to Asia")[0] == "1.0%"

    arc_items = clinic.canvas.diagram_scene.arc_items
    cut_arc_keys = [key for key, arc in arc_items.items() if arc.style_name == ArcStyle.CUT]
    assert cut_arc_keys == [
        (clinic.network["Visit to Asia"].id, clinic.network["Tuberculosis"].id, 0)
    ]


def test_diagram_edits_do_not_start_inference(clinic):
    started_queries = []
    clinic.run_command("life_size")
    clinic.session.inference.query_started.connect(lambda: started_queries.append(True))
    empty_point = clinic.get_node_point("Visit to Asia") - QPoint(110, 35)
    node_point = clinic.get_node_point("Tuberculosis")
    clinic.drag(empty_point, node_point)
    assert clinic.get_selected_names() == {"Visit to Asia", "Tuberculosis"}

    clinic.drag(node_point, node_point + QPoint(-40, 3))
    # The vertical offset snaps back to 0, in line with Smoker.
    assert clinic.get_node_item("Visit to Asia").pos() == QPointF(-40, 0)

    clinic.press_keys("Down", "Down", "Shift+Right")
    assert clinic.get_node_item("Tuberculosis").pos() == QPointF(-39, 160)

    clinic.press_keys("Ctrl+Z")
    assert clinic.get_node_item("Tuberculosis").pos() == QPointF(-40, 140)

    clinic.select_nodes("Smoker", "Either", "Dyspnoea")
    clinic.run_command("align_left")
    smoker_rect = clinic.get_node_item("Smoker").scene_rect
    assert smoker_rect.left() == clinic.get_node_item("Either").scene_rect.left()

    clinic.run_command("distribute_down")
    assert clinic.get_node_item("Either").pos().y() == 210

    clinic.run_command("colour_purple")
    clinic.run_command("compact")
    node_layout = clinic.get_node_item("Smoker").node_layout
    assert node_layout.colour == "purple"
    assert node_layout.state_rows == []

    clinic.run_command("layout")
    assert not started_queries


def test_escape_cancels_a_drag(clinic):
    start = clinic.get_node_point("Smoker")
    clinic.drag(start, start + QPoint(90, 40), release=False)
    clinic.press_keys("Esc")
    QTest.mouseRelease(clinic.canvas.viewport(), LEFT_BUTTON)
    assert clinic.get_node_item("Smoker").pos() == QPointF(400, 0)
    assert not clinic.window.isWindowModified()


def test_note_is_created_resized_and_deleted(blank):
    blank.run_command("note")
    blank.click(QPoint(200, 200))
    blank.type_text("<b>why</b>\n")
    blank.drag(QPoint(438, 210), QPoint(600, 210))
    assert [(note.text, note.width) for note in blank.project.diagram.notes] == [
        ("<b>why</b>", 400)
    ]

    blank.click(QPoint(220, 210))
    blank.press_keys("Del")
    assert not blank.project.diagram.notes


def test_ctrl_click_intervenes_only_with_shift(clinic):
    clinic.click(clinic.get_node_point("Smoker", "yes"), CTRL_MODIFIER)
    assert clinic.get_selected_names() == {"Smoker"}
    assert not clinic.project.evidence

    clinic.click(clinic.get_node_point("Smoker", "yes"), CTRL_MODIFIER | SHIFT_MODIFIER)
    assert clinic.project.evidence == {"Smoker": bn.Do("yes")}

    clinic.click(clinic.get_node_point("Smoker", "yes"), CTRL_MODIFIER | SHIFT_MODIFIER)
    assert not clinic.project.evidence


@pytest.mark.parametrize(("modifiers", "expected_y"), [(NO_MODIFIER, 0), (CTRL_MODIFIER, 3)])
def test_ctrl_disables_snapping(clinic, modifiers, expected_y):
    clinic.run_command("life_size")
    start = clinic.get_node_point("Visit to Asia")
    end = QPointF(start + QPoint(-40, 3))
    viewport = clinic.canvas.viewport()
    # QTest.mouseMove cannot hold a modifier.
    for event_type, position, button, buttons in [
        (QMouseEvent.Type.MouseButtonPress, QPointF(start), LEFT_BUTTON, LEFT_BUTTON),
        (QMouseEvent.Type.MouseMove, end, Qt.MouseButton.NoButton, LEFT_BUTTON),
        (QMouseEvent.Type.MouseButtonRelease, end, LEFT_BUTTON, Qt.MouseButton.NoButton),
    ]:
        global_position = viewport.mapToGlobal(position)
        event = QMouseEvent(event_type, position, global_position, button, buttons, modifiers)
        QApplication.sendEvent(viewport, event)
    clinic.wait_until_idle()
    assert clinic.get_node_item("Visit to Asia").pos() == QPointF(-40, expected_y)


def test_escape_reverts_note_text_that_was_applied_while_typing(blank):
    blank.run_command("note")
    blank.click(QPoint(200, 200))
    blank.type_text("long")
    blank.qtbot.waitUntil(lambda: [note.text for note in blank.project.diagram.notes] == ["long"])
    blank.press_keys("Esc")
    assert not blank.project.diagram.notes
    assert not blank.window.isWindowModified()
