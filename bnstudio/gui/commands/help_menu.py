"""The Help menu, as data."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow

from bnstudio import __version__
from bnstudio.gui.commands.actions import Command, MenuEntry, iter_menu_choices
from bnstudio.gui.panels.manual import ManualWindow
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets.picker import Picker


def build_help_menu(session: Session, window: QMainWindow) -> list[MenuEntry]:
    """Return the entries of the Help menu. The command palette searches the menus of `window`."""

    def open_command_palette() -> None:
        Picker(window, "Find a command", iter_menu_choices(window.menuBar()))

    show_version = partial(session.messages.show_notice, f"bnstudio {__version__}")
    return [
        Command("palette", "Find a &command…", open_command_palette, "Ctrl+K"),
        Command("manual", "&Manual", partial(ManualWindow, window, "window.md"), "F1"),
        Command("tutorial", "&Tutorial", partial(ManualWindow, window, "tutorial.md")),
        Command("about", "&About", show_version, menu_role=QAction.MenuRole.AboutRole),
    ]
