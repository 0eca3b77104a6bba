"""Fixtures that open main windows and isolate them from the user's settings."""

import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

import bnstudio as bn
from bnstudio.core.inference.warm_up import warm_up_method
from bnstudio.gui.main_window import MainWindow
from bnstudio.gui.state import autosave
from bnstudio.gui.state.theme_preference import apply_theme_preference
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.wheel_filter import install_wheel_guard
from tests.gui.driver import WindowDriver


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Redirect preferences, caches and recovery files to a temporary directory."""
    home_directory = tmp_path / "home"
    monkeypatch.setenv("BNSTUDIO_HOME", str(home_directory))
    return home_directory


@pytest.fixture
def answers(monkeypatch):
    """Return the queue of answers to modal questions; None cancels.

    A question that is asked while the queue is empty fails the test.
    """
    queued_answers = []
    monkeypatch.setattr(builders, "ask_question", lambda *_: queued_answers.pop(0))
    return queued_answers


@pytest.fixture(scope="session")
def unfreeze_heap_at_exit():
    yield
    gc.unfreeze()


@pytest.fixture(scope="module", autouse=True)
def freeze_heap(unfreeze_heap_at_exit):
    """Exclude the loaded libraries from the garbage collection after each test, for speed."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def launch(qtbot, answers, monkeypatch):
    """Yield a function that opens a window and returns its driver; close all windows afterwards."""
    apply_theme_preference()
    install_wheel_guard(QApplication.instance())
    warm_up_method("exact")
    gc.disable()  # As in the application: a worker thread must never collect Qt objects.

    yield lambda: WindowDriver(qtbot, monkeypatch)
    for window in list(MainWindow.open_windows):
        answers[:] = ["Discard"]
        window.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    QApplication.clipboard().clear()
    gc.collect()


@pytest.fixture
def blank(launch):
    """Return the driver of a window with an empty project."""
    user = launch()
    user.run_command("new")
    return user


@pytest.fixture
def clinic(launch):
    """Return the driver of a window with the Asia (chest clinic) example."""
    user = launch()
    user.run_command("example_asia")
    return user


@pytest.fixture
def short_autosave_delay(monkeypatch):
    monkeypatch.setattr(autosave, "DELAY_MS", 10)


@pytest.fixture
def project_path(asia, tmp_path):
    """Return the path of a project file that contains the Asia example."""
    path = tmp_path / "clinic.bnproj"
    bn.save(asia, path)
    return path


@pytest.fixture
def saved(launch, project_path, short_autosave_delay):
    """Return the driver of a window that has opened `project_path` and has no unsaved changes."""
    user = launch()
    user.open_file(project_path)
    return user


@pytest.fixture
def modified(clinic, tmp_path):
    """Return `clinic`, saved as clinic.bnproj in `tmp_path`, with an unsaved finding on Smoker."""
    clinic.stub_file_dialogs(tmp_path / "clinic.bnproj")
    clinic.run_command("save")
    clinic.click(clinic.get_node_point("Smoker", "yes"))
    return clinic


@pytest.fixture
def open_star_network(launch, tmp_path):
    """Return a function that opens a network with an arc from each parent to Y, and selects Y."""

    def open_network(states=("yes", "no"), parents="AB"):
        network = bn.Network()
        for name in parents:
            network = bn.add_node(network, name, states)
        network = bn.add_node(network, "Y", states, parents)
        path = tmp_path / "star.bnproj"
        bn.save(network, path)

        user = launch()
        user.open_file(path)
        user.select_nodes("Y")
        return user

    return open_network
