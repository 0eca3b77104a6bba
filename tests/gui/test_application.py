"""Start-up, exit and uncaught exceptions, including paths that only Windows and macOS take."""

import subprocess
import sys
import textwrap
from pathlib import Path

import bnstudio as bn
from bnstudio.gui import application

REPOSITORY_ROOT = Path(__file__).parents[2]
# Runs the launcher, and calls the test's `on_started` from the event loop.
SCRIPT_TEMPLATE = """
import sys, threading, time
from PySide6.QtCore import QMimeData, QTimer, qAddPostRoutine
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication
import bnstudio as bn
from bnstudio.gui import application, launcher
from bnstudio.gui.main_window import MainWindow

def wait_until(predicate):
    while not predicate():
        QApplication.processEvents()
        time.sleep(0.01)

def start_with_callback(start=application.create_application):
    instance = start()
    QTimer.singleShot(0, on_started)
    return instance

{body}
application.create_application = start_with_callback
sys.exit(launcher.main())
"""


def run_launcher(body, *arguments):
    """Run SCRIPT_TEMPLATE with `body` in a subprocess, and return its lines of output."""
    script = SCRIPT_TEMPLATE.format(body=textwrap.dedent(body))
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=REPOSITORY_ROOT,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout.splitlines()


def test_window_opens_a_file_and_exits_without_standard_streams():
    body = """
        stdout = sys.stdout
        sys.stdout = None
        sys.stderr = None

        def on_started():
            [window] = MainWindow.open_windows
            wait_until(window.has_project)
            sys.stderr.write("A library's warning")
            print(window.session.document.source_path.name, file=stdout, flush=True)
            window.close()
    """
    assert run_launcher(body, bn.example("asia")) == ["asia.bnproj"]


def test_exit_runs_qt_cleanup_without_waiting_for_workers():
    """On Windows, Qt flushes the clipboard in a post routine."""
    body = """
        def on_started():
            data = QMimeData()
            data.setText("copied")
            QApplication.clipboard().setMimeData(data)
            qAddPostRoutine(lambda: print("post routine"))
            threading.Thread(target=threading.Event().wait).start()
            QApplication.closeAllWindows()
    """
    assert run_launcher(body) == ["post routine"]


def test_file_open_events_reuse_the_start_window_only_once():
    body = """
        def on_started():
            for name in ("asia", "burglar"):
                event = QFileOpenEvent(str(bn.example(name)))
                QApplication.sendEvent(QApplication.instance(), event)
            wait_until(lambda: all(window.has_project() for window in MainWindow.open_windows))
            for window in MainWindow.open_windows:
                print(window.session.document.source_path.name)
            QApplication.closeAllWindows()
    """
    assert run_launcher(body) == ["asia.bnproj", "burglar.bnproj"]


def test_uncaught_exception_is_shown_and_keeps_the_document(modified, monkeypatch, capsys):
    original_project = modified.project
    monkeypatch.setattr(sys, "excepthook", application.handle_uncaught_exception)
    monkeypatch.setattr(bn.Project, "with_evidence", lambda *_: 1 / 0)
    modified.press_keys("Ctrl+F8")
    assert "ZeroDivisionError" in modified.message_text
    assert "Traceback" in capsys.readouterr().err
    assert modified.project is original_project
