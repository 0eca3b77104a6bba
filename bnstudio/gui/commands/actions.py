"""Declarative commands and menus, and the registry that creates and updates their Qt actions."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QLineEdit,
    QMenu,
    QMenuBar,
    QPlainTextEdit,
    QWidget,
)

from bnstudio.gui.state import preferences
from bnstudio.gui.widgets import theme
from bnstudio.gui.widgets.picker import PickerItem

_IS_MACOS = sys.platform == "darwin"
_NATIVE_TEXT = QKeySequence.SequenceFormat.NativeText


@dataclass(frozen=True)
class Command:
    """The declaration of a menu command.

    Attributes
    ----------
    name
        The command id, by which the user's key settings refer to it.
    text
        The menu label, with "&" before its mnemonic.
    shortcuts
        The default key sequences, separated by "; ".
    is_enabled
        A function whose truth value enables the command. If None, it is always enabled.
    is_checked
        A function that returns the check state. If None, the command is not checkable.
    shortcut_widgets
        If not empty, the shortcuts apply only while one of these widgets has the focus.
    menu_role
        On macOS, moves the command to the application menu. Qt's default would infer the role
        from `text`.
    """

    name: str
    text: str
    callback: Callable[[], object]
    shortcuts: str = ""
    icon_name: str = ""
    is_enabled: Callable[[], object] | None = None
    is_checked: Callable[[], bool] | None = None
    shortcut_widgets: Sequence[QWidget] = ()
    menu_role: QAction.MenuRole = QAction.MenuRole.NoRole


@dataclass(frozen=True)
class Menu:
    """The declaration of a menu. A callable `entries` populates it each time that it opens."""

    name: str
    text: str
    entries: Sequence[MenuEntry] | Callable[[QMenu], object]
    is_enabled: Callable[[], object] | None = None


SEPARATOR = None
type MenuEntry = Command | Menu | QAction | None


class _ShortcutOverrideFilter(QObject):
    """An event filter that stops text fields from overriding Ctrl+K, Ctrl+U and Ctrl+E.

    On Linux they would consume these shortcuts as line-editing keys.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._install_on_text_field)

    def _install_on_text_field(self, _: QWidget | None, focused: QWidget | None) -> None:
        if isinstance(focused, QLineEdit | QPlainTextEdit | QAbstractSpinBox):
            focused.installEventFilter(self)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.modifiers() == Qt.KeyboardModifier.ControlModifier
            and event.key() in (Qt.Key.Key_K, Qt.Key.Key_U, Qt.Key.Key_E)
        )


class ActionRegistry(dict[str, QAction]):
    """The action of every command and submenu, by id.

    The `[keys]` section of the preferences overrides the default shortcuts. `before_command` is
    called before every command runs.
    """

    def __init__(self, window: QWidget, before_command: Callable[[], object]) -> None:
        super().__init__()
        self._window = window
        self._before_command = before_command
        _ShortcutOverrideFilter(window)
        self._user_shortcuts = {
            name: QKeySequence.listFromString(preferences.get_value(f"keys/{name}", ""))
            for name in preferences.list_keys("keys")
        }
        self._actions_with_entries: list[tuple[QAction, Command | Menu]] = []

    def populate_menu(self, menu: QMenu | QMenuBar, entries: Sequence[MenuEntry]) -> None:
        """Add `entries` to `menu`, and register a new action for each `Command` and `Menu`."""
        for entry in entries:
            if entry is None:
                menu.addSeparator()
                continue
            if isinstance(entry, QAction):
                menu.addAction(entry)
                continue

            if isinstance(entry, Menu):
                action = self._create_submenu_action(entry)
            else:
                action = self._create_action(entry)
            menu.addAction(action)
            self[entry.name] = action
            self._actions_with_entries.append((action, entry))

    def update_states(self) -> None:
        """Re-evaluate the enabled and checked state of every action."""
        for action, entry in self._actions_with_entries:
            if entry.is_enabled:
                action.setEnabled(bool(entry.is_enabled()))
            if isinstance(entry, Command) and entry.is_checked:
                action.setChecked(entry.is_checked())

    def build_context_menu(self, names: Sequence[str | None]) -> QMenu:
        """Return a menu of the commands with ids `names`. It is deleted when it closes."""
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.populate_menu(menu, [None if name is None else self[name] for name in names])
        return menu

    def _create_submenu_action(self, entry: Menu) -> QAction:
        menu = QMenu(entry.text, self._window)
        if callable(entry.entries):
            populate = entry.entries
            menu.aboutToShow.connect(menu.clear)
            menu.aboutToShow.connect(lambda: populate(menu))
        else:
            self.populate_menu(menu, entry.entries)
        menu.menuAction().setMenuRole(QAction.MenuRole.NoRole)
        return menu.menuAction()

    def _resolve_shortcuts(self, command: Command) -> list[QKeySequence]:
        """Return the user's shortcuts for `command`, or else its defaults."""
        if command.name in self._user_shortcuts:
            return self._user_shortcuts[command.name]
        defaults = QKeySequence.listFromString(command.shortcuts)
        if command.shortcut_widgets:
            return defaults
        # Qt triggers neither of two actions that share a shortcut, so the user's takes precedence.
        assigned = [key for keys in self._user_shortcuts.values() for key in keys]
        return [key for key in defaults if key not in assigned]

    def _create_action(self, command: Command) -> QAction:
        action = QAction(command.text, self._window, checkable=command.is_checked is not None)
        action.setMenuRole(command.menu_role)
        # Fix the derived icon text, so that later changes to the label do not affect it.
        action.setIconText(action.iconText())
        action.setToolTip(action.iconText())

        shortcuts = self._resolve_shortcuts(command)
        shortcut_text = shortcuts[0].toString(_NATIVE_TEXT) if shortcuts else ""
        if shortcut_text:
            action.setToolTip(f"{action.iconText()} ({shortcut_text})")
            if command.shortcut_widgets:
                action.setText(_format_scoped_label(command.text, shortcut_text))
        if command.shortcut_widgets:
            _bind_scoped_shortcuts(action, shortcuts, command.shortcut_widgets)
        else:
            action.setShortcuts(shortcuts)

        if command.icon_name:
            theme.set_icon(action, command.icon_name)
            action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: self._run_command(command))
        return action

    def _run_command(self, command: Command) -> None:
        self._before_command()
        # `before_command` may have unloaded the data that the command needs.
        if command.is_enabled is None or command.is_enabled():
            command.callback()
        self.update_states()


def _format_scoped_label(text: str, shortcut: str) -> str:
    """Return the menu label of a command whose `shortcut` applies only within certain widgets.

    A menu shows the text after a tab in its shortcut column. The macOS menu bar would also bind
    that key in the whole window, so that Ctrl+D in a table would run Duplicate, not Fill down.
    """
    return f"{text} ({shortcut})" if _IS_MACOS else f"{text}\t{shortcut}"


def _trigger_unless_popup_open(action: QAction) -> None:
    if QApplication.activePopupWidget() is None:
        action.trigger()


def _bind_scoped_shortcuts(
    action: QAction, shortcuts: list[QKeySequence], widgets: Sequence[QWidget]
) -> None:
    """Make `shortcuts` trigger `action` while one of `widgets` has the focus.

    If they were set on the action itself, they would also fire while any menu is open.
    """
    for widget in widgets:
        shortcut = QShortcut(widget)
        shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        shortcut.setKeys(shortcuts)
        shortcut.activated.connect(partial(_trigger_unless_popup_open, action))


def iter_menu_choices(
    menu: QWidget, menu_path: tuple[str, ...] = (), is_menu_enabled: bool = True
) -> Iterator[PickerItem]:
    """Yield a picker item for every command in a menu or menu bar, including its submenus.

    `menu_path` holds the titles of the menus that lead to `menu`.
    """
    for action in menu.actions():
        label, _, shortcut_text = action.text().partition("\t")
        text = re.sub("&(.)", r"\1", label)
        is_enabled = is_menu_enabled and action.isEnabled()
        submenu = action.menu()
        if isinstance(submenu, QMenu):
            if is_enabled:
                submenu.aboutToShow.emit()  # Populates a dynamic menu.
            yield from iter_menu_choices(submenu, (*menu_path, text), is_enabled)
        elif text:
            shortcut_text = shortcut_text or action.shortcut().toString(_NATIVE_TEXT)
            callback = action.trigger if is_enabled else None
            yield PickerItem(text, callback, " > ".join(menu_path), shortcut_text)
