"""The interface through which commands control the window, which they never import."""

from typing import Literal, Protocol

from PySide6.QtWidgets import QWidget

from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.state.session import Session
lazy from bnstudio.gui.workspaces.data.workspace import DataWorkspace
lazy from bnstudio.gui.workspaces.tagging.workspace import TaggingWorkspace

type PageName = Literal["network_page", "data_page", "tagging_page", "review_page"]


class Navigator(Protocol):
    """Switching between a window's pages and panels. `MainWindow` implements it.

    A command that needs a particular widget takes it as an argument instead.
    """

    @property
    def data_workspace(self) -> DataWorkspace:
        """The Data page, built on first access."""

    @property
    def tagging_workspace(self) -> TaggingWorkspace:
        """The Tagging page, built on first access."""

    def has_project(self) -> bool:
        """Return whether a project has replaced the start page."""

    def is_current_page(self, page_name: PageName) -> bool:
        """Return whether the page `page_name` is the visible one."""

    def show_page(self, page: QWidget, *, reset_viewport: bool = False) -> None:
        """Show `page`. If `reset_viewport`, also reset the canvas's zoom and scroll position."""

    def show_analysis[PanelT: AnalysisPanel](self, panel_type: type[PanelT]) -> PanelT:
        """Show the tab of `panel_type` under the canvas, opening it if necessary, and return it."""

    def show_table_editor(self) -> None:
        """Show the table editor under the canvas, and give it the focus."""

    def commit_pending_input(self) -> None:
        """Commit the text of the field or cell that is being edited."""

    def open_new_session(self) -> Session:
        """Open another window, and return its session."""
