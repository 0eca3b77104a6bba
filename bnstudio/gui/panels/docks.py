"""The layout of the dock widgets around the canvas."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from bnstudio.gui.state import preferences

_Area = Qt.DockWidgetArea
_Feature = QDockWidget.DockWidgetFeature

_AREAS_BY_TITLE = {
    "Palette": _Area.LeftDockWidgetArea,
    "Outline": _Area.LeftDockWidgetArea,
    "Properties": _Area.RightDockWidgetArea,
    "Findings": _Area.RightDockWidgetArea,
    "Table and analyses": _Area.BottomDockWidgetArea,
}
_LEFT_DOCK_WIDTH = 180
_RIGHT_DOCK_WIDTH = 272
_ENLARGED_HEIGHT_FRACTION = 0.6


class DockManager(dict[str, QDockWidget]):
    """The window's dock widgets, by title.

    `panels` are the contents of the Palette, Outline, Properties, Findings and bottom docks, in
    that order.
    """

    def __init__(self, window: QMainWindow, panels: list[QWidget]) -> None:
        super().__init__()
        self._window = window
        self._state_before_hiding: QByteArray | None = None
        self._state_before_enlarging: QByteArray | None = None
        for title, panel in zip(_AREAS_BY_TITLE, panels, strict=True):
            dock = QDockWidget(title, window)
            dock.setObjectName(title)
            dock.setFeatures(_Feature.DockWidgetMovable | _Feature.DockWidgetClosable)
            dock.setWidget(panel)
            dock.hide()
            self[title] = dock

        self._bottom_dock = self["Table and analyses"]
        self._bottom_dock.setTitleBarWidget(QWidget())  # Removes the title bar.
        palette_panel = panels[0]
        palette_panel.setMaximumHeight(palette_panel.sizeHint().height())

    def reset_layout(self) -> None:
        """Show every dock in its default area, at its default size."""
        window = self._window
        height = self._window.height()
        self._state_before_enlarging = None
        window.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        for title, dock in self.items():
            window.addDockWidget(_AREAS_BY_TITLE[title], dock)
            dock.setFloating(False)
            dock.show()

        side_docks = [self["Outline"], self["Properties"]]
        window.resizeDocks(
            side_docks, [_LEFT_DOCK_WIDTH, _RIGHT_DOCK_WIDTH], Qt.Orientation.Horizontal
        )
        # One height for each dock. Qt scales those within an area to fit, keeping their ratios.
        heights = [1, height, height * 3 // 5, height // 3, height * 27 // 100]
        window.resizeDocks(list(self.values()), heights, Qt.Orientation.Vertical)

    def restore_layout(self) -> None:
        """Apply the layout from the preferences, or the default if none was saved."""
        self.reset_layout()
        self._window.restoreState(preferences.get_value("panels", QByteArray()))

    def save_layout(self) -> None:
        """Save the layout to the preferences, ignoring temporary hiding or enlargement."""
        normal_state = (
            self._state_before_enlarging or self._state_before_hiding or self._window.saveState()
        )
        preferences.set_value("panels", normal_state)

    def hide_docks(self) -> None:
        """Hide every dock until `unhide_docks` is called."""
        if self._state_before_hiding is None:
            self._state_before_hiding = self._window.saveState()
            for dock in self.values():
                dock.hide()

    def unhide_docks(self) -> None:
        """Restore the layout from before `hide_docks`."""
        if self._state_before_hiding is not None:
            self._window.restoreState(self._state_before_hiding)
            self._state_before_hiding = None

    def show_bottom_dock(self, min_height_fraction: float = 0) -> None:
        """Show the bottom dock, with at least `min_height_fraction` of the window's height."""
        self._bottom_dock.show()
        min_height = round(self._window.height() * min_height_fraction)
        if self._bottom_dock.height() < min_height:
            self._window.resizeDocks([self._bottom_dock], [min_height], Qt.Orientation.Vertical)

    def is_bottom_dock_enlarged(self) -> bool:
        """Return whether the bottom dock is enlarged."""
        return self._state_before_enlarging is not None

    def toggle_bottom_dock_enlarged(self) -> None:
        """Enlarge the bottom dock and hide the others, or restore the previous layout."""
        if self._state_before_enlarging is not None:
            self._window.restoreState(self._state_before_enlarging)
            self._state_before_enlarging = None
            return
        self._state_before_enlarging = self._window.saveState()
        for dock in self.values():
            dock.setVisible(dock is self._bottom_dock)
        self.show_bottom_dock(_ENLARGED_HEIGHT_FRACTION)
