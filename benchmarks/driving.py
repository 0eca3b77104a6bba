"""Helpers that open a window for a benchmark and time its actions."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

import bnstudio as bn
from bnstudio.gui import application
from bnstudio.gui.main_window import MainWindow
from bnstudio.gui.widgets import builders

_REQUIRED_IDLE_ITERATIONS = 4


class ActionTiming(NamedTuple):
    """The time until an action is finished and painted, and its longest event-loop stall."""

    total_ms: float
    max_stall_ms: float


def _choose_first_answer(parent: QWidget, question: str, detail: str, *answers: str) -> str:
    return answers[0]


@contextmanager
def open_benchmark_window() -> Iterator[tuple[MainWindow, Path]]:
    """Yield a window and its temporary home directory.

    The kernels are already loaded, and every question is answered with its first button.
    """
    with tempfile.TemporaryDirectory() as home:
        os.environ["BNSTUDIO_HOME"] = home
        builders.ask_question = _choose_first_answer
        application.create_application()
        window = MainWindow.open_new_window()
        window.resize(1400, 900)
        bn.compare_engines(bn.Engine(bn.load(bn.example("asia")).network))
        yield window, Path(home)
        window.session.document.undo_stack.setClean()
        window.close()


def stub_file_dialogs(path: Path) -> None:
    """Make the open and save dialogs return `path` without appearing."""

    def get_file_name(*_: object) -> tuple[str, str]:
        return str(path), ""

    QFileDialog.getOpenFileName = get_file_name
    QFileDialog.getSaveFileName = get_file_name


def time_action(
    window: MainWindow, action: Callable[..., object], *arguments: object
) -> ActionTiming:
    """Time `action(*arguments)` and the event processing until the window is idle."""
    timestamps = [time.perf_counter()]
    action(*arguments)
    timestamps.append(time.perf_counter())

    idle_iterations = 0
    while idle_iterations < _REQUIRED_IDLE_ITERATIONS:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        timestamps.append(time.perf_counter())
        if window.session.jobs.running_jobs:
            idle_iterations = 0
            time.sleep(0.001)
        else:
            idle_iterations += 1
            time.sleep(0)  # Releases the GIL.

    total_seconds = timestamps[-1] - timestamps[0]
    max_stall_seconds = max(later - earlier for earlier, later in pairwise(timestamps))
    return ActionTiming(1000 * total_seconds, 1000 * max_stall_seconds)
