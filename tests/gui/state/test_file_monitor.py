"""Changes that other programs make to the project file and to compared files."""

import os
import shutil

import bnstudio as bn
from bnstudio.gui.state import autosave
from tests.gui.driver import get_result_rows


def modify_file_externally(path):
    bn.save(bn.load(path).with_evidence({"Bronchitis": "no"}), path)


def save_with_changed_prior(project, path):
    network = bn.set_table(project.network, "Smoker", [0.1, 0.9])
    bn.save(project.with_network(network), path)


def list_recovery_files():
    return list(autosave.preferences.get_recovery_directory().glob("*.bnproj"))


def test_externally_changed_project_can_be_reloaded(saved, project_path, qtbot):
    modify_file_externally(project_path)
    qtbot.waitUntil(lambda: "has changed on disk" in saved.message_text)
    saved.click_button("Reload")
    assert list(saved.project.evidence) == ["Bronchitis"]
    assert not saved.message_text


def test_saving_or_touching_the_file_is_not_an_external_change(saved, project_path):
    for state in ("yes", "no"):
        saved.session.set_finding("Smoker", bn.Observed(state))
        saved.run_command("save")
        os.utime(project_path, (0, 0))
        saved.session.file_monitor.poll_files()
        assert not saved.message_text
    assert bn.load(project_path) == saved.project


def test_deleting_the_project_file_marks_the_document_modified(saved, project_path):
    project_path.unlink()
    saved.session.file_monitor.poll_files()
    assert saved.window.isWindowModified()
    saved.run_command("save")
    assert bn.load(project_path) == saved.project


def test_network_diff_follows_its_file_on_disk(saved, project_path, tmp_path):
    saved.run_command("differences")
    assert not get_result_rows(saved)

    save_with_changed_prior(saved.project, project_path)
    saved.poll_files()
    assert get_result_rows(saved)

    other_path = tmp_path / "other.bnproj"
    shutil.copy(project_path, other_path)
    saved.stub_file_dialogs(other_path)
    saved.click_button("Compare with…")
    bn.save(saved.project, other_path)
    saved.poll_files()
    assert not get_result_rows(saved)


def test_renaming_the_file_and_back_leaves_the_document_unmodified(saved, project_path, qtbot):
    moved_path = project_path.rename(project_path.with_name("moved.bnproj"))
    saved.poll_files()
    qtbot.waitUntil(lambda: bool(list_recovery_files()))
    moved_path.rename(project_path)
    saved.poll_files()
    assert not saved.window.isWindowModified()
    assert not saved.message_text

    qtbot.waitUntil(lambda: not list_recovery_files())
