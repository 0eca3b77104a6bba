"""The paths that file dialogs suggest."""

import pytest
from PySide6.QtWidgets import QFileDialog

from bnstudio.gui.widgets import file_dialogs


@pytest.fixture
def data_path(saved, tmp_path):
    """Return the path of a CSV file that the project in `saved` is linked to."""
    write_smoker_data(tmp_path / "clinic.csv", 10)
    saved.open_file(tmp_path / "clinic.csv")
    return tmp_path / "clinic.csv"


def write_smoker_data(path, smoker_count):
    """Write a CSV file of 100 cases, of which `smoker_count` have Smoker = yes."""
    path.write_text("Smoker\n" + "yes\n" * smoker_count + "no\n" * (100 - smoker_count))


def test_suggested_name_differs_from_the_input_files(saved, tmp_path, monkeypatch):
    data_path = tmp_path / "clinic.csv"
    data_path.write_text("Smoker\nyes\nno\n")
    saved.open_file(data_path)
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda _parent, _title, suggestion, *_: (suggestion, "")
    )

    path, _ = saved.session.file_dialogs.ask_save_path("Save the rows", file_dialogs.TABLE_FORMATS)

    assert path.name == "clinic-export.csv"
