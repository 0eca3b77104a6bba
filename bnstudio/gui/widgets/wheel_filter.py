"""Keeps the mouse wheel from changing any control's value, so that it only scrolls."""

from functools import cache
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QWheelEvent, QWindow
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDial,
    QSlider,
    QTabBar,
    QWidget,
)

_POLL_INTERVAL_MS = 500


class _WheelGuard(QObject):
    """Passes the wheel events of every control to its parent. No control has to opt in.

    A wheel event reaches a `QWindow` before any widget, so only windows are filtered up front, and
    a control is filtered from the first wheel event over it. A filter on the application, or a
    proxy style, would run Python for every widget, which slows painting and start-up.

    Focus makes no difference, because a control keeps it after use, and dialogs assign it unasked.
    """

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        application.focusWindowChanged.connect(self._filter_windows)
        # Qt has no signal for a window that opens without focus.
        timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        timer.timeout.connect(self._filter_windows)
        timer.start()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QWheelEvent):
            return False
        if isinstance(watched, QWindow):
            self._filter_controls(watched, event)
            return False
        event.ignore()  # Qt propagates an ignored event to the parent widget.
        return True

    def _filter_windows(self) -> None:
        for window in QApplication.topLevelWindows():
            window.installEventFilter(self)  # Installing it again has no effect.

    def _filter_controls(self, window: QWindow, event: QWheelEvent) -> None:
        """Filter the controls to which `event` could be delivered or propagated."""
        root = QWidget.find(window.winId())
        widget = root and (root.childAt(event.position()) or root)
        while widget is not None:
            if isinstance(widget, QComboBox | QAbstractSpinBox | QSlider | QDial | QTabBar):
                widget.installEventFilter(self)
                if widget.focusPolicy() == Qt.FocusPolicy.WheelFocus:
                    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            widget = None if widget.isWindow() else widget.parentWidget()


@cache
def install_wheel_guard(application: QApplication) -> None:
    """Guard all present and future windows of `application`. A second call has no effect."""
    _WheelGuard(application)
