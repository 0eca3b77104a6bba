"""The linked data table follows its file on disk."""

import os
import sys
from pathlib import Path

import openpyxl
import pytest

import bnstudio as bn
from bnstudio.core.utils.file_io import write_bytes
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state import autosave


@pytest.fixture
def data_path(saved, tmp_path):
    """Return the path of a CSV file that the project in `saved` is linked to."""
    write_smoker_data(tmp_path / "clinic.csv", 10)
    saved.open_file(tmp_path / "clinic.csv")
    return tmp_path / "clinic.csv"


def write_smoker_data(path, smoker_count):
    """Write a CSV file of 100 cases, of which `smoker_count` have Smoker = yes."""
    path.write_text("Smoker\n" + "yes\n" * smoker_count + "no\n" * (100 - smoker_count))


def test_fit_immediately_after_a_rewrite_uses_the_new_rows(saved, data_path):
    write_smoker_data(data_path, 70)
    saved.submit_dialog("fit")
    assert saved.network["Smoker"].definition.values[0] == pytest.approx(0.7, abs=0.01)


def test_rewritten_file_is_reloaded_automatically(saved, data_path, qtbot):
    data_path.write_text("Smoker\nyes\nno\n")
    qtbot.waitUntil(lambda: len(saved.session.data_link.table or ()) == 2)
    assert "clinic.csv changed on disk" in saved.message_text


def test_rewrite_with_identical_content_keeps_the_table(saved, data_path):
    table = saved.session.data_link.table
    write_bytes(data_path, data_path.read_bytes())
    saved.session.file_monitor.poll_files()
    assert saved.session.data_link.table is table


def test_deleted_file_unloads_the_table_until_it_is_recreated(saved, data_path):
    data_path.unlink()
    saved.window.commands["fit"].trigger()
    saved.wait_until_idle()
    assert saved.session.data_link.table is None
    assert "clinic.csv" in str(saved.session.data_link.error)

    write_smoker_data(data_path, 70)
    saved.qtbot.waitUntil(lambda: saved.session.data_link.table is not None)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems' file names are Unicode.")
def test_link_to_a_non_utf_8_path_is_saved_and_autosaved(saved, project_path, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    write_smoker_data(path, 10)
    saved.open_file(path)
    recovery_directory = autosave.preferences.get_recovery_directory()
    saved.qtbot.waitUntil(lambda: any(recovery_directory.glob("*.info")))
    saved.run_command("save")
    assert Path(bn.load(project_path).learning_config.path) == path


def test_export_cannot_overwrite_the_linked_file(saved, data_path):
    original_content = data_path.read_bytes()
    saved.stub_file_dialogs(data_path)
    saved.run_command("fill")
    assert "is an input" in saved.message_text

    saved.session.start_write_job(data_path, as_task(lambda: write_bytes(data_path, b"")))
    saved.wait_until_idle()
    assert data_path.read_bytes() == original_content


def test_reopening_a_workbook_keeps_the_selected_sheet(saved, tmp_path):
    workbook = openpyxl.Workbook()
    for sheet, header in ((workbook.active, "First"), (workbook.create_sheet("Later"), "Second")):
        for cell in (header, "yes", "no"):
            sheet.append([cell])
    workbook.save(tmp_path / "cases.xlsx")
    saved.open_file(tmp_path / "cases.xlsx")
    saved.session.data_link.edit_learning_config(
        "Choose a sheet", lambda config: config.with_values(sheet="Later")
    )
    saved.open_file(tmp_path / "cases.xlsx")
    assert list(saved.session.data_link.table.columns) == ["Second"]


def test_template_dialog_lists_the_reloaded_columns(saved, tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("a,b\nyes,no\nno,yes\n")
    saved.open_file(path)
    saved.window.file_commands.open_template_dialog()
    column_list = saved.get_open_dialog().column_list
    path.write_text("x,y,z\nyes,no,no\nno,yes,yes\n")
    saved.poll_files()
    assert [column_list.item(row).text() for row in range(column_list.count())] == ["x", "y", "z"]
