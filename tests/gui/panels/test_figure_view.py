"""The order in which `FigureView` renders the figures that it is given."""

import threading

from bnstudio.core.errors import BnError
from bnstudio.gui.panels.figure_view import FigureView
from bnstudio.gui.state.jobs import JobManager


def test_figure_requested_during_a_failing_render_is_rendered(qtbot, qapp):
    started = threading.Event()
    release = threading.Event()

    def build_first_figure(style):
        started.set()
        release.wait(30)
        raise BnError("First figure")

    def build_second_figure(style):
        raise BnError("Second figure")

    view = FigureView(JobManager(qapp), "Figure")
    qtbot.addWidget(view)
    with qtbot.waitExposed(view):
        view.show()
    view.show_figure(build_first_figure)
    qtbot.waitUntil(started.is_set)

    view.show_figure(build_second_figure)
    qapp.processEvents()
    release.set()
    qtbot.waitUntil(lambda: view.text() == "Second figure")
