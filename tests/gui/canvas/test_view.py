"""The canvas view: tools, and drag and drop."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

import bnstudio as bn
from tests.gui.driver import LEFT_BUTTON, NO_MODIFIER


def send_drop_events(widget, mime_data, position):
    for event_type in (QDragEnterEvent, QDropEvent):
        event = event_type(
            QPointF(position), Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, NO_MODIFIER
        )
        QApplication.sendEvent(widget, event)


def test_arc_tool_adds_an_arc_with_two_clicks(clinic):
    clinic.press_keys("F12")
    clinic.click(clinic.get_node_point("Visit to Asia"))
    clinic.click(clinic.get_node_point("Smoker"))
    assert clinic.network["Smoker"].parents == ("Visit to Asia",)


def test_node_tool_adds_a_uniquely_named_node_in_one_undo_step(clinic):
    clinic.press_keys("F9")
    clinic.click(QPoint(800, 60))
    clinic.type_text("Smoker\n")
    assert "already a node called 'Smoker'" in clinic.message_text

    clinic.type_text("s\n")
    assert list(clinic.network)[-1] == "Smokers"

    clinic.press_keys("Ctrl+Z")
    assert len(clinic.network) == 8
    assert clinic.canvas.active_tool == "select"


def test_dropped_palette_item_adds_a_node_at_the_drop_position(blank):
    palette = blank.window.palette_panel
    mime_data = palette.mimeData([palette.item(1)])
    send_drop_events(blank.canvas.viewport(), mime_data, QPoint(300, 200))
    blank.type_text("Flow\n")
    assert blank.get_bar_percentages("Flow") == ["33.3%"] * 3
    assert blank.canvas.mapFromScene(blank.get_node_item("Flow").pos()) == QPoint(300, 200)


def test_dropped_file_is_opened(clinic):
    mime_data = QMimeData()
    mime_data.setUrls([bn.example("burglar").as_uri()])
    send_drop_events(clinic.canvas.viewport(), mime_data, QPoint(300, 200))
    clinic.wait_until_idle()
    assert clinic.get_bar_percentages("Earthquake") == ["<0.01%", ">99.9%"]
