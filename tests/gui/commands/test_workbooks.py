"""Exporting elicitation workbooks and pooling the answers."""

import openpyxl
from PySide6.QtWidgets import QFileDialog

from tests.gui.driver import (
    get_current_panel,
)


def test_imported_workbooks_are_pooled(open_star_network, tmp_path, monkeypatch):
    user = open_star_network()
    paths = [tmp_path / "one.xlsx", tmp_path / "two.xlsx"]
    for path, probability in zip(paths, (0.2, 0.6), strict=True):
        user.stub_file_dialogs(path)
        user.run_command("export_workbook")
        workbook = openpyxl.load_workbook(path)
        workbook["A"]["A6"] = probability
        workbook["A"]["B6"] = None
        workbook.save(path)
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, paths)), ""))
    user.run_command("read_workbooks")
    assert user.get_bar_percentages("A") == ["40.0%", "60.0%"]

    disagreement_model = get_current_panel(user).result_table.table_model
    assert disagreement_model.get_row(0)[:3] == ["A", "", "40%"]
