"""Every control is reachable by keyboard and has a name for screen readers."""

from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QDialog,
    QHeaderView,
    QMenu,
    QWidget,
)

import bnstudio as bn

PANEL_AND_DIALOG_COMMANDS = """
    why diagnosis conflict independence strengths sensitivity uncertainty checks differences explain
    joint compare_scenarios compare_engines convergence cliques information node_table report cases
    engine_settings states likelihood elicit template learn_structure fit validate predict together
    compare_models explore ratings tagging_page manual
"""
COMPOSITE_WIDGET_CLASSES = (
    "QComboBoxPrivateContainer",
    "QLineEdit",
    "QAbstractItemView",
    "QGraphicsView",
    "QTabBar",
)


@pytest.fixture
def user_with_all_panels(launch, tmp_path):
    """Yield the driver of a window in which every panel and dialog is open."""
    user = launch()
    user.run_command("example_pump")
    bn.save_sample(user.network, 50, tmp_path / "cases.csv")
    user.open_file(tmp_path / "cases.csv")
    user.session.selection.set_keys([user.network["Blocked strainer"].id])
    for command in PANEL_AND_DIALOG_COMMANDS.split():
        user.run_command(command)
    yield user
    for dialog in user.window.findChildren(QDialog):
        dialog.reject()


def format_widget_path(widget):
    """Return the class names of `widget` and its ancestors, outermost first."""
    class_name = type(widget).__name__
    if widget.parent() is None:
        return class_name
    return f"{format_widget_path(widget.parent())} > {class_name}"


def is_internal_widget(widget):
    """Return whether `widget` is a menu, a header or a part that Qt creates for another widget."""
    if isinstance(widget, QMenu | QHeaderView):
        return True
    if widget.objectName().startswith(("qt_", "Scroll")):
        return True
    return any(widget.parent().inherits(name) for name in COMPOSITE_WIDGET_CLASSES)


def get_accessible_name(widget):
    return QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)


def test_every_control_is_accessible(user_with_all_panels):
    window = user_with_all_panels.window
    widgets = [widget for widget in window.findChildren(QWidget) if not is_internal_widget(widget)]
    controls = [widget for widget in widgets if widget.focusPolicy() & Qt.FocusPolicy.TabFocus]
    assert len(controls) > 200

    unnamed_controls = [control for control in controls if not get_accessible_name(control)]
    assert not unnamed_controls, "\n".join(map(format_widget_path, unnamed_controls))

    # A button that Tab skips must have an equivalent menu command.
    menu_actions = set(window.commands.values())
    buttons = [
        widget
        for widget in widgets
        if isinstance(widget, QAbstractButton) and widget not in controls
    ]
    unreachable_buttons = [button for button in buttons if not menu_actions & set(button.actions())]
    assert not unreachable_buttons, "\n".join(map(format_widget_path, unreachable_buttons))


def test_shortcuts_and_menu_mnemonics_are_unique(clinic):
    actions = clinic.window.findChildren(QAction)
    shortcuts = [*action.shortcuts() for action in actions]
    shortcut_counts = Counter(key.toString() for key in shortcuts if not key.isEmpty())
    assert max(shortcut_counts.values()) == 1

    conflicts = []
    for menu in (clinic.window.menuBar(), *clinic.window.findChildren(QMenu)):
        texts = [action.text() for action in menu.actions() if "&" in action.text()]
        mnemonics = [text.split("&")[1][0].lower() for text in texts]
        for text, mnemonic in zip(texts, mnemonics, strict=True):
            if mnemonics.count(mnemonic) > 1:
                conflicts.append(text)
    assert not conflicts, "\n".join(conflicts)
