"""Zooming, panning and the minimap."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from tests.gui.driver import NO_MODIFIER


def test_wheel_zooms_about_the_cursor_and_the_view_can_be_moved_back(clinic):
    canvas = clinic.canvas
    cursor = clinic.get_node_point("Dyspnoea")
    assert not canvas.minimap.isVisible()

    for _ in range(5):
        wheel_event = QWheelEvent(
            cursor,
            cursor,
            QPoint(),
            QPoint(0, 120),
            Qt.MouseButton.NoButton,
            NO_MODIFIER,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
        QApplication.sendEvent(canvas.viewport(), wheel_event)
    assert canvas.zoom > 2

    zoom_offset = clinic.get_node_point("Dyspnoea") - cursor
    assert zoom_offset.manhattanLength() <= 4

    clinic.drag(QPoint(100, 100), QPoint(300, 150), button=Qt.MouseButton.MiddleButton)
    pan_offset = clinic.get_node_point("Dyspnoea") - cursor
    assert (pan_offset - QPoint(200, 50)).manhattanLength() <= 4

    clinic.click(QPoint(20, 15), widget=canvas.minimap)
    assert canvas.visible_rect.intersects(clinic.get_node_item("Visit to Asia").scene_rect)

    clinic.press_keys("Ctrl+0")
    assert canvas.visible_rect.contains(canvas.diagram_scene.content_rect)
