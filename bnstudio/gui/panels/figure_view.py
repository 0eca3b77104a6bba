"""A widget that shows a matplotlib figure, rendered on a worker at the widget's size."""

from functools import cache
from typing import override

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPixmap, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QLabel, QSizePolicy

from bnstudio.core.errors import BnError
from bnstudio.core.reports.figures import FigureBuilder, FigureStyle, render_figure
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import JobManager, SerialExecutor
from bnstudio.gui.widgets import builders, theme

_MIN_FIGURE_WIDTH = 200
_MIN_FIGURE_HEIGHT = 100


@cache
def _get_render_executor() -> SerialExecutor:
    """Return the one thread that renders all figures, since matplotlib is not thread-safe."""
    return SerialExecutor()


class FigureView(QLabel):
    """A label that shows a figure, and renders it again after a resize or a change of theme.

    A new request does not discard the render in progress, since a figure that is updated often
    would then never appear. Of the requests made meanwhile, only the latest is rendered.
    """

    def __init__(self, jobs: JobManager, name: str) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        builders.configure_widget(self, name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.figure_builder: FigureBuilder | None = None
        self._needs_render = False
        self._runner = LatestJobRunner(jobs, _get_render_executor())
        self._render_timer = QTimer(self, singleShot=True, interval=0)
        self._render_timer.timeout.connect(self._render_if_needed)

    def show_figure(self, figure_builder: FigureBuilder | None) -> None:
        """Schedule a render of the figure, or clear the view if `figure_builder` is None."""
        self.figure_builder = figure_builder
        self._needs_render = True
        if figure_builder is None:
            self._runner.discard()
            self.clear()
        self._render_timer.start()

    def copy_to_clipboard(self) -> None:
        """Copy the rendered image to the clipboard."""
        QApplication.clipboard().setPixmap(self.pixmap())

    def apply_theme(self) -> None:
        """Render the figure again in the current theme's colours."""
        self.show_figure(self.figure_builder)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_figure(self.figure_builder)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._render_timer.start()

    def _render_if_needed(self) -> None:
        build_figure = self.figure_builder
        if build_figure is None or not self._needs_render:
            return
        if not self.isVisible() or self._runner.is_running:
            return

        self._needs_render = False
        size = (max(self.width(), _MIN_FIGURE_WIDTH), max(self.height(), _MIN_FIGURE_HEIGHT))
        style = FigureStyle(size, self.devicePixelRatio(), theme.get_colours().hex_codes)
        self._runner.start(
            as_task(lambda: render_figure(build_figure(style))),
            on_done=self._show_image,
            on_error=self._show_error,
        )

    def _show_image(self, png_bytes: bytes) -> None:
        pixmap = QPixmap()
        pixmap.loadFromData(png_bytes)
        pixmap.setDevicePixelRatio(self.devicePixelRatio())
        self.setPixmap(pixmap)
        self._render_if_needed()

    def _show_error(self, error: BnError) -> None:
        self.setText(str(error))
        self._render_if_needed()
