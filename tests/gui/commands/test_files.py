"""Opening, saving, exporting and closing never lose work."""

import errno
import os
import threading
from pathlib import Path

import pytest

import bnstudio as bn
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.utils.file_io import write_bytes
from bnstudio.core.utils.tasks import as_task

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "core" / "formats" / "samples"


@pytest.mark.parametrize(
    ("answer", "is_closed", "saved_finding_count"),
    [(None, False, 0), ("Discard", True, 0), ("Save", True, 1)],
)
def test_closing_with_unsaved_changes_follows_the_answer(
    modified, answers, tmp_path, answer, is_closed, saved_finding_count
):
    answers.append(answer)
    assert modified.window.close() == is_closed
    assert len(bn.load(tmp_path / "clinic.bnproj").evidence) == saved_finding_count


def test_failed_save_keeps_the_window_open_and_the_file_intact(
    modified, answers, tmp_path, monkeypatch
):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    answers.append("Save")
    assert not modified.window.close()
    assert "No space left" in modified.message_text
    assert modified.window.isWindowModified()
    assert not bn.load(tmp_path / "clinic.bnproj").evidence


def test_save_commits_the_open_cell_editor(modified, tmp_path):
    modified.select_nodes("Smoker")
    modified.press_keys("Ctrl+T")
    modified.type_text("0.25")
    modified.press_keys("Ctrl+S")
    network = bn.load(tmp_path / "clinic.bnproj").network
    assert network["Smoker"].definition.values[0] == 0.25


def test_save_asks_before_overwriting_external_changes(modified, answers, tmp_path):
    bn.save(bn.Network(), tmp_path / "clinic.bnproj")
    os.utime(tmp_path / "clinic.bnproj", (0, 0))
    answers.append(None)
    modified.run_command("save")
    assert not bn.load(tmp_path / "clinic.bnproj").network


def test_save_does_not_overwrite_an_imported_file(clinic, answers, tmp_path):
    clinic.stub_file_dialogs(tmp_path / "clinic.bif")
    answers.append("Export")
    clinic.run_command("export_network")
    exported_content = (tmp_path / "clinic.bif").read_bytes()
    clinic.open_file(tmp_path / "clinic.bif")
    clinic.click(clinic.get_node_point("Smoker", "yes"))
    clinic.run_command("save")
    assert (tmp_path / "clinic.bif").read_bytes() == exported_content
    assert bn.load(tmp_path / "clinic.bif.bnproj") == clinic.project


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (bytes(range(256)), "not a text file"),
        (b'{"format": 99}', "line 1: This project has format 99"),
        (b"network x {\n}\nvariable A {\n type", "line 4"),
    ],
)
def test_invalid_file_gives_one_message_and_keeps_the_document(
    modified, tmp_path, content, message
):
    original_project = modified.project
    (tmp_path / "bad.bnproj").write_bytes(content)
    modified.open_file(tmp_path / "bad.bnproj")
    [text] = modified.session.messages.get_texts().values()
    assert "bad.bnproj" in text
    assert message in text
    assert modified.project is original_project
    assert modified.window.isWindowModified()


def test_import_reports_losses_and_an_unsupported_node_can_be_redefined(launch):
    user = launch()
    user.open_file(SAMPLE_DIRECTORY / "abc.xdsl")
    assert "became their weights" in user.message_text
    assert user.get_bar_percentages("Below") == ["–", "–"]
    assert user.session.document.path is None

    user.session.selection.set_keys([user.network["Odd"].id])
    user.wait_until_idle()
    assert "noisyadder" in user.window.table_editor.preview_panel.notice_label.text()

    user.window.table_editor.change_definition_type(CPT)
    user.wait_until_idle()
    assert user.get_bar_percentages("Below") == ["50.0%", "50.0%"]


def test_edit_during_a_save_remains_unsaved(modified, tmp_path, monkeypatch, answers):
    resume_event = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: resume_event.wait(30))
    modified.window.file_commands.save_project()
    modified.session.set_finding("Bronchitis", bn.Observed("no"))
    resume_event.set()
    answers.append(None)
    assert not modified.window.close()
    assert list(bn.load(tmp_path / "clinic.bnproj").evidence) == ["Smoker"]


def test_example_opened_through_an_indirect_path_is_not_saved_in_place(launch):
    example = bn.example("asia")
    user = launch()
    user.open_file(example.parent / ".." / example.parent.name / example.name)
    assert "Smoker" in user.network
    assert user.session.document.path is None


def test_saving_while_reopening_the_same_file_loads_the_saved_version(saved, project_path, answers):
    saved.session.set_finding("Smoker", bn.Observed("yes"))
    answers.append("Save")
    saved.open_file(project_path)
    assert list(saved.project.evidence) == ["Smoker"]


@pytest.mark.parametrize(("answer", "is_closed"), [(None, False), ("Close when done", True)])
def test_closing_during_an_export_lets_it_finish(saved, tmp_path, answers, answer, is_closed):
    resume_event = threading.Event()
    path = tmp_path / "slow.csv"

    def write_when_resumed():
        resume_event.wait(30)
        write_bytes(path, b"rows")

    saved.session.start_write_job(path, as_task(write_when_resumed))
    answers.append(answer)
    assert not saved.window.close()

    resume_event.set()
    saved.qtbot.waitUntil(lambda: not saved.session.jobs.running_jobs)
    assert path.read_bytes() == b"rows"
    assert (saved.window not in type(saved.window).open_windows) == is_closed
