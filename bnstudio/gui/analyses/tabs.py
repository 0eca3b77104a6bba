"""The tabs under the canvas: the table editor, and whichever analyses are open."""

from typing import override

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QTabBar, QTabWidget

from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.analyses.timeline import TimelinePanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.editors.table_editor import TableEditorPanel
from bnstudio.gui.state.staleness import reject_open_dialogs
from bnstudio.gui.widgets import builders


class AnalysisTabWidget(QTabWidget):
    """The table editor's tab, and at most one tab of each panel class."""

    def __init__(self, canvas: CanvasView, table: TableEditorPanel) -> None:
        super().__init__(tabBarAutoHide=True)
        self.setAccessibleName("Table and analyses")
        self._canvas = canvas
        self._is_temporal = False
        self.addTab(table, "Table")
        canvas.session.document.replaced.connect(self._on_project_replaced)

    @override
    def tabInserted(self, index: int) -> None:
        self._update_corner_widget()

    @override
    def tabRemoved(self, index: int) -> None:
        self._update_corner_widget()

    @property
    def panels(self) -> list[AnalysisPanel]:
        """The open analysis panels, in tab order."""
        return [
            page
            for page in map(self.widget, range(self.count()))
            if isinstance(page, AnalysisPanel)
        ]

    def open_panel[PanelT: AnalysisPanel](self, panel_type: type[PanelT]) -> PanelT:
        """Make the panel of `panel_type` current, creating it if necessary, and return it."""
        panel = self._find_panel(panel_type)
        if panel is None:
            panel = panel_type(self._canvas)  # type: ignore[call-arg]
            self._add_closable_tab(panel)
        self.setCurrentWidget(panel)
        return panel

    def sync_timeline_tab(self) -> None:
        """Open the timeline's tab when the network becomes dynamic, and close it when static."""
        was_temporal = self._is_temporal
        self._is_temporal = self._canvas.session.document.network.is_temporal
        if self._is_temporal and not was_temporal:
            current_widget = self.currentWidget()
            self.open_panel(TimelinePanel)
            self.setCurrentWidget(current_widget)
        elif was_temporal and not self._is_temporal:
            panel = self._find_panel(TimelinePanel)
            if panel is not None:
                self.dispose_panel(panel)

    def _find_panel[PanelT: AnalysisPanel](self, panel_type: type[PanelT]) -> PanelT | None:
        return next((panel for panel in self.panels if isinstance(panel, panel_type)), None)

    def _add_closable_tab(self, panel: AnalysisPanel) -> None:
        close_button = builders.create_icon_button(
            "x", f"Close {panel.title}", lambda: self.dispose_panel(panel)
        )
        close_button.setIconSize(QSize(13, 13))
        close_button.setFixedSize(18, 18)
        index = self.addTab(panel, panel.title)
        self.tabBar().setTabButton(index, QTabBar.ButtonPosition.RightSide, close_button)

    def _update_corner_widget(self) -> None:
        """Hide the corner widget together with the tab bar, which needs two tabs."""
        if corner_widget := self.cornerWidget():
            corner_widget.setVisible(self.count() > 1)

    def _on_project_replaced(self) -> None:
        """Close all dialogs and rebuild the panels, so that nothing of the last project remains."""
        reject_open_dialogs(self.window())
        current_type = type(self.currentWidget())
        panels = self.panels
        for panel in panels:
            self.dispose_panel(panel)

        reopened = [self.open_panel(type(panel)) for panel in panels if panel.is_computed_by_panel]
        self.setCurrentIndex(0)
        for panel in reopened:
            if type(panel) is current_type:
                self.setCurrentWidget(panel)

    def dispose_panel(self, panel: AnalysisPanel) -> None:
        """Close the tab of `panel` and delete it."""
        panel.dispose()
        self.removeTab(self.indexOf(panel))
        panel.deleteLater()
        self._canvas.setFocus()
