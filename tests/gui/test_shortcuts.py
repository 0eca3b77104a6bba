"""Default shortcuts, gestures and menu roles are usable on Windows, macOS and Linux."""

import re

import pytest
from PySide6.QtGui import QAction, QKeySequence, QShortcut

import bnstudio as bn
from bnstudio.gui.commands import actions
from bnstudio.gui.state import preferences

# Patterns match QKeySequence's portable text. On macOS, Ctrl means Command and Meta means Control.
RESERVED_PATTERNS = {
    "Alt selects menus, Ctrl+Alt is AltGr, and Option types characters": r".*Alt\+.*",
    "Windows and Linux desktops reserve the logo key": r"Meta\+.*",
    "macOS application and window commands": r"Ctrl\+(Shift\+)?(Space|Tab|`)|Ctrl\+[HM,.?]",
    "macOS log-out, screenshots and help search": r"Ctrl\+Shift\+[Q3456/]",
    "macOS Show Desktop, display mirroring and VoiceOver": r"(Shift\+)?F11|Ctrl\+F[1235]",
    "Windows Start menu, Task Manager and input language": r"Ctrl\+(Shift\+)?Esc|Ctrl\+Shift\+0",
    "Menu bar and context menu on Windows and Linux": r"(Shift\+)?F10",
    "KDE virtual desktops and window overview": r"Ctrl\+F([123479]|10|12)",
    "IBus Unicode input": r"Ctrl\+Shift\+U",
    "Mac keyboards lack the key": r"(.*\+)?(Ins|Print|Pause|ScrollLock|NumLock|Menu|F1[3-9]|F2\d)",
}
# Mac laptops produce these only with Fn, so a command needs another shortcut as well.
FN_KEY_PATTERN = r"(.*\+)?(Del|Home|End|PgUp|PgDown)"


def find_conflicts(shortcut):
    return [reason for reason, regex in RESERVED_PATTERNS.items() if re.fullmatch(regex, shortcut)]


def list_shortcut_groups(window):
    """Return the shortcuts of each action and each widget-scoped QShortcut, as portable text."""
    groups = [action.shortcuts() for action in window.findChildren(QAction)]
    groups += [shortcut.keys() for shortcut in window.findChildren(QShortcut)]
    groups = [[key.toString() for key in group if not key.isEmpty()] for group in groups]
    return [group for group in groups if group]


@pytest.mark.parametrize(
    "shortcut", ["Ctrl+Alt+1", "Alt+Ctrl+G", "Ctrl+M", "F11", "Shift+Ctrl+3", "Shift+Ins"]
)
def test_reserved_shortcut_is_detected(shortcut):
    assert find_conflicts(QKeySequence(shortcut).toString())


def test_no_default_shortcut_is_reserved(clinic):
    groups = list_shortcut_groups(clinic.window)
    assert ["Ctrl+S"] in groups
    assert ["Del", "Backspace"] in groups

    conflicts = {key: find_conflicts(key) for group in groups for key in group}
    assert {key: reasons for key, reasons in conflicts.items() if reasons} == {}

    for group in groups:
        assert not all(re.fullmatch(FN_KEY_PATTERN, key) for key in group), group


def test_ctrl_digits_switch_pages_and_never_enter_evidence(clinic):
    window = clinic.window
    for shortcut, page in [
        ("Ctrl+2", "data_page"),
        ("Ctrl+3", "tagging_page"),
        ("Ctrl+1", "network_page"),
    ]:
        clinic.press_keys(shortcut)
        assert window.is_current_page(page)
    network = bn.add_node(clinic.network, "Die", list("abcdef"))
    clinic.session.document.apply_edit(
        "Add node", lambda project: project.with_network(network).with_node_position("Die", 0, 0)
    )
    clinic.session.selection.set_keys([network["Die"].id])
    clinic.press_keys("Ctrl+4")
    assert not clinic.project.evidence

    clinic.press_keys("4")
    assert clinic.project.evidence == {"Die": bn.Observed("d")}

    clinic.press_keys("Alt+5")
    assert clinic.project.evidence == {"Die": bn.Do("e")}


def test_user_shortcut_takes_precedence_over_a_default(launch):
    preferences.set_value("keys/next_scenario", "Ctrl+2")
    user = launch()
    user.run_command("example_asia")
    user.press_keys("Ctrl+2")
    assert list(user.project.evidence) == ["Dyspnoea"]
    assert user.window.is_current_page("network_page")


def test_only_about_and_quit_move_to_the_macos_application_menu(clinic):
    roles = {
        name: action.menuRole()
        for name, action in clinic.window.commands.items()
        if action.menuRole() != QAction.MenuRole.NoRole
    }
    assert roles == {"about": QAction.MenuRole.AboutRole, "quit": QAction.MenuRole.QuitRole}


def test_scoped_shortcuts_are_not_key_equivalents_in_the_macos_menu_bar(launch, monkeypatch):
    monkeypatch.setattr(actions, "_IS_MACOS", True)
    commands = launch().window.commands
    assert commands["uniform"].text() == "&Uniform (U)"
    assert commands["uniform"].shortcut().isEmpty()
    assert [name for name, action in commands.items() if "\t" in action.text()] == []
