"""Recovery files, and recovery after a crash."""

import subprocess
import sys
import textwrap

import pytest
from PySide6.QtWidgets import QLabel, QPushButton

import bnstudio as bn
from bnstudio.gui.state import autosave


def modify_file_externally(path):
    bn.save(bn.load(path).with_evidence({"Bronchitis": "no"}), path)


def edit_and_crash(user, answers):
    """Enter a finding and close the window, leaving its recovery files as a crash would."""
    recovery_directory = autosave.preferences.get_recovery_directory()
    existing_files = set(recovery_directory.glob("*.info"))
    user.session.set_finding("Smoker", bn.Observed("yes"))
    user.qtbot.waitUntil(lambda: bool(set(recovery_directory.glob("*.info")) - existing_files))
    user.wait_until_idle()
    contents = {
        path: path.read_bytes() for path in recovery_directory.iterdir() if path.suffix != ".lock"
    }
    answers.append("Discard")
    user.window.close()
    for path, content in contents.items():
        path.write_bytes(content)


def save_with_changed_prior(project, path):
    network = bn.set_table(project.network, "Smoker", [0.1, 0.9])
    bn.save(project.with_network(network), path)


def list_recovery_files():
    return list(autosave.preferences.get_recovery_directory().glob("*.bnproj"))


def test_unsaved_changes_are_recovered_after_the_process_is_killed(launch, tmp_path):
    script = """
        import pathlib, sys, time
        import bnstudio as bn
        from bnstudio.gui import application, main_window
        from bnstudio.gui.state import preferences
        app = application.create_application()
        window = main_window.MainWindow.open_new_window()
        window.file_commands.open_path(pathlib.Path(sys.argv[1]))
        while not window.has_project():
            app.processEvents()
        window.session.set_finding("Smoker", bn.Observed("yes"))
        while not list(preferences.get_home_directory().glob("recovery/*.info")):
            app.processEvents()
            time.sleep(0.01)
        print("autosaved", flush=True)
        time.sleep(60)
    """
    bn.save(bn.load(bn.example("asia")), tmp_path / "mine.bnproj")
    command = [sys.executable, "-c", textwrap.dedent(script), tmp_path / "mine.bnproj"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"autosaved"
        assert not autosave.find_orphaned_recovery_files()
        process.kill()
        # On Windows, `process` is the virtual environment's launcher. Wait for its child to exit.
        process.stdout.read()
    user = launch()
    start_buttons = user.window.start_page.findChildren(QPushButton)
    assert "Recover" in [button.text() for button in start_buttons]

    user.open_file(tmp_path / "mine.bnproj")
    assert "Unsaved changes to mine.bnproj" in user.message_text

    user.click_button("Recover")
    assert user.get_bar_percentages("Lung cancer")[0] == "10.0%"
    assert user.window.isWindowModified()

    user.run_command("save")
    assert bn.load(tmp_path / "mine.bnproj").evidence == {"Smoker": bn.Observed("yes")}

    user.window.close()
    assert not autosave.find_orphaned_recovery_files()


@pytest.mark.parametrize("operation", ["save", "training"])
def test_kill_during_an_operation_loses_no_work(launch, tmp_path, operation):
    script = """
        import os, pathlib, sys, time
        import bnstudio as bn
        from bnstudio.gui import application, main_window
        from bnstudio.gui.state import preferences
        def kill_process(*_):
            os._exit(137)  # Like SIGKILL, which Windows lacks, it runs no cleanup.
        def wait_until(predicate):
            while not predicate():
                app.processEvents()
                time.sleep(0.01)
        app = application.create_application()
        window = main_window.MainWindow()
        window.file_commands.open_path(pathlib.Path(sys.argv[1]))
        wait_until(lambda: window.session.tagging.corpus_link.content)
        window.session.set_finding("Pump age", bn.Observed("old"))
        wait_until(lambda: list(preferences.get_home_directory().glob("recovery/*.bnproj")))
        if sys.argv[2] == "save":
            os.fsync = kill_process
            window.commands["save"].trigger()
        else:
            window.commands["train"].trigger()
            [job] = (job for job in window.session.jobs.running_jobs if "Train" in job.label)
            job.on_progress = job.on_done = kill_process
        wait_until(lambda: False)
    """
    path = tmp_path / "mine.bnproj"
    bn.save(bn.load(bn.example("pump")), path)
    original_content = path.read_bytes()
    command = [sys.executable, "-c", textwrap.dedent(script), path, operation]
    assert subprocess.run(command, timeout=200).returncode == 137
    assert path.read_bytes() == original_content

    user = launch()
    [recovery_file] = autosave.find_orphaned_recovery_files()
    user.window.file_commands.recover_project(recovery_file)
    user.wait_until_idle()
    assert user.project == bn.load(path).with_evidence({"Pump age": "old"})


def test_save_after_recovery_asks_about_an_earlier_external_change(
    saved, launch, project_path, answers
):
    modify_file_externally(project_path)
    edit_and_crash(saved, answers)
    user = launch()
    user.click_button("Recover")
    assert "has changed on disk" in user.message_text

    answers.append(None)
    user.run_command("save")
    assert not answers
    assert list(bn.load(project_path).evidence) == ["Bronchitis"]


@pytest.mark.usefixtures("short_autosave_delay")
def test_every_recovery_file_is_listed_with_its_source_path(launch, asia, tmp_path, answers):
    source_paths = [tmp_path / f"team{index}" / "clinic.bif" for index in range(5)]
    for source_path in source_paths:
        source_path.parent.mkdir()
        bn.save(asia, source_path)
        user = launch()
        user.open_file(source_path)
        edit_and_crash(user, answers)
    user = launch()
    label_text = " ".join(label.text() for label in user.window.start_page.findChildren(QLabel))
    assert all(f"clinic.bif in {source_path.parent} " in label_text for source_path in source_paths)

    user.open_file(source_paths[0])
    user.click_button("Recover")
    assert list(user.project.evidence) == ["Smoker"]
    assert user.session.document.path is None


@pytest.mark.parametrize("is_deleted", [False, True])
def test_version_that_is_overwritten_or_deleted_on_disk_is_autosaved(
    saved, project_path, answers, qtbot, is_deleted
):
    if is_deleted:
        project_path.unlink()
    else:
        save_with_changed_prior(saved.project, project_path)
    answers.append(None)
    assert not saved.window.close()  # This is before the next poll.
    assert saved.window.isWindowModified()

    qtbot.waitUntil(lambda: bool(list_recovery_files()))
    assert bn.load(list_recovery_files()[0]) == saved.project
