"""The event filter that stops the mouse wheel from changing controls."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QScrollArea,
    QSlider,
    QSpinBox,
    QTabBar,
    QWidget,
)

from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.wheel_filter import install_wheel_guard
from tests.gui.driver import turn_wheel


def test_wheel_over_a_control_scrolls_its_container_even_with_focus(qtbot, qapp):
    install_wheel_guard(qapp)
    combo = QComboBox()
    combo.addItems(["a", "b", "c"])
    tab_bar = QTabBar()
    tab_bar.addTab("a")
    tab_bar.addTab("b")
    spin_box = QSpinBox(value=5)
    slider = QSlider(Qt.Orientation.Horizontal, value=5)
    controls = [combo, tab_bar, spin_box, slider]

    layout = builders.create_vbox(*controls, QWidget(minimumHeight=2000))
    scroll_area = QScrollArea()
    scroll_area.setWidget(builders.create_container(layout))
    qtbot.addWidget(scroll_area)
    scroll_area.show()
    qtbot.waitUntil(scroll_area.isActiveWindow)

    for control in controls:
        for focus_widget in (scroll_area, control):
            focus_widget.setFocus()
            scroll_area.verticalScrollBar().setValue(0)
            turn_wheel(control, -1)
            assert (combo.currentIndex(), tab_bar.currentIndex()) == (0, 0)
            assert (spin_box.value(), slider.value()) == (5, 5)
            assert QApplication.focusWidget() is focus_widget
            assert scroll_area.verticalScrollBar().value() > 0
