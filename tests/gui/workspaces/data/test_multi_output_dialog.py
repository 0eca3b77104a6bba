"""The dialog that predicts several targets jointly."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import bnstudio as bn
from bnstudio.gui.workspaces.data.multi_output_dialog import MultiOutputDialog
from tests.gui.driver import LEFT_BUTTON, NO_MODIFIER


def test_dragging_between_targets_links_them(clinic, tmp_path):
    bn.save_sample(clinic.network, 300, tmp_path / "cases.csv")
    clinic.open_file(tmp_path / "cases.csv")
    clinic.run_command("together")
    dialog = clinic.window.findChild(MultiOutputDialog)
    names = list(clinic.network)[-3:]
    for name in names:
        item = dialog.target_list.findItems(name, Qt.MatchFlag.MatchExactly)[0]
        item.setCheckState(Qt.CheckState.Checked)

    link_editor = dialog.link_editor
    start = link_editor.get_target_rect(names[0]).center().toPoint()
    end = link_editor.get_target_rect(names[2]).center().toPoint()
    QTest.mousePress(link_editor, LEFT_BUTTON, NO_MODIFIER, start)
    QTest.mouseRelease(link_editor, LEFT_BUTTON, NO_MODIFIER, end)
    clinic.stub_file_dialogs(tmp_path / "out.csv")
    dialog.accept()
    clinic.wait_until_idle()
    assert f"Links: {names[0]} – {names[2]}." in clinic.message_text
    assert f"Predicted {names[1]}" in bn.read_table(tmp_path / "out.csv").columns
