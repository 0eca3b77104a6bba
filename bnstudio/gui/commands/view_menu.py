"""The View menu, as data."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.commands.editing import EditCommands
from bnstudio.gui.commands.navigator import Navigator, PageName
from bnstudio.gui.panels.docks import DockManager
from bnstudio.gui.state.theme_preference import (
    THEME_PREFERENCES,
    get_theme_preference,
    set_theme_preference,
)

_ZOOM_STEP = 1.25


def build_view_menu(
    canvas: CanvasView, navigator: Navigator, editing: EditCommands, docks: DockManager
) -> list[MenuEntry]:
    """Return the entries of the View menu."""
    minimap = canvas.minimap
    return [
        *_build_page_commands(canvas, navigator),
        SEPARATOR,
        *_build_zoom_commands(canvas, navigator),
        SEPARATOR,
        Command(
            "compact",
            "&Compact nodes",
            editing.toggle_compact,
            "Ctrl+Shift+B",
            "arrows-in-line-vertical",
            is_enabled=navigator.has_project,
            is_checked=editing.is_compact,
        ),
        Command(
            "minimap",
            "&Minimap",
            lambda: minimap.set_auto_show_enabled(not minimap.is_auto_show_enabled),
            is_checked=lambda: minimap.is_auto_show_enabled,
        ),
        *_build_dock_entries(canvas, navigator, docks),
        Menu("theme", "&Theme", [_build_theme_command(name) for name in THEME_PREFERENCES]),
    ]


def _build_page_commands(canvas: CanvasView, navigator: Navigator) -> list[Command]:
    def build_command(
        page_name: PageName, text: str, shortcut: str, get_page: Callable[[], QWidget]
    ) -> Command:
        return Command(
            page_name,
            text,
            lambda: navigator.show_page(get_page()),
            shortcut,
            is_enabled=navigator.has_project,
            is_checked=partial(navigator.is_current_page, page_name),
        )

    return [
        build_command("network_page", "&Network", "Ctrl+1", lambda: canvas),
        build_command("data_page", "&Data", "Ctrl+2", lambda: navigator.data_workspace),
        build_command("tagging_page", "Ta&gging", "Ctrl+3", lambda: navigator.tagging_workspace),
    ]


def _build_zoom_commands(canvas: CanvasView, navigator: Navigator) -> list[Command]:
    zoom_command = partial(Command, is_enabled=navigator.has_project)
    return [
        zoom_command(
            "zoom_in", "Zoom &in", lambda: canvas.scale_zoom(_ZOOM_STEP), "Ctrl++; Ctrl+="
        ),
        zoom_command("zoom_out", "Zoom &out", lambda: canvas.scale_zoom(1 / _ZOOM_STEP), "Ctrl+-"),
        zoom_command(
            "life_size", "&Actual size", lambda: canvas.scale_zoom(1 / canvas.zoom), "Ctrl+9"
        ),
        zoom_command("fit_view", "&Fit to window", canvas.zoom_to_fit, "Ctrl+0", "corners-out"),
    ]


def _build_dock_entries(
    canvas: CanvasView, navigator: Navigator, docks: DockManager
) -> list[MenuEntry]:
    """Return the dock commands. They show the canvas first, since other pages hide the docks."""

    def toggle_enlarged() -> None:
        navigator.show_page(canvas)
        docks.toggle_bottom_dock_enlarged()

    def reset_layout() -> None:
        navigator.show_page(canvas)
        docks.reset_layout()

    toggle_actions = [dock.toggleViewAction() for dock in docks.values()]
    return [
        Menu("panels", "&Panels", toggle_actions, navigator.has_project),
        Command(
            "enlarge",
            "&Enlarge the table or analysis",
            toggle_enlarged,
            "Ctrl+Shift+F",
            "arrows-out-simple",
            is_enabled=navigator.has_project,
            is_checked=docks.is_bottom_dock_enlarged,
        ),
        Command("reset_panels", "&Reset panels", reset_layout, is_enabled=navigator.has_project),
    ]


def _build_theme_command(preference: str) -> Command:
    return Command(
        f"theme_{preference}",
        preference.title(),
        partial(set_theme_preference, preference),
        is_checked=lambda: get_theme_preference() == preference,
    )
