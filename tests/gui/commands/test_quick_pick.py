"""The command palette and the picker of nodes and arcs."""

from PySide6.QtWidgets import (
    QApplication,
)

from bnstudio.gui.commands.actions import iter_menu_choices


def test_palette_lists_every_command(clinic):
    item_texts = [item.text for item in iter_menu_choices(clinic.window.menuBar())]
    commands = [action for action in clinic.window.commands.values() if not action.menu()]
    assert len(item_texts) >= len(commands)


def test_palette_opens_from_a_text_field(clinic):
    clinic.press_keys("Ctrl+F")
    clinic.pick_first_match("Ctrl+K", "next scen")
    assert list(clinic.project.evidence) == ["Dyspnoea"]


def test_disabled_command_leaves_the_palette_open(clinic):
    clinic.press_keys("Ctrl+K")
    picker = QApplication.activePopupWidget()
    picker.search_edit.setText("flip")
    picker.search_edit.returnPressed.emit()
    assert picker.isVisible()

    picker.close()


def test_picked_arc_is_selected_for_deletion(clinic):
    clinic.pick_first_match("Ctrl+P", "smoker bronch")
    clinic.press_keys("Del")
    assert not clinic.network["Bronchitis"].parents
