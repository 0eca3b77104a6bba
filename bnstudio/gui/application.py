"""The `QApplication`: start-up, shutdown and uncaught exceptions."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import override

from PySide6.QtCore import QEvent, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from bnstudio import package_data
from bnstudio.core.utils.streams import prepare_streams
from bnstudio.gui import preflight
from bnstudio.gui.main_window import MainWindow
from bnstudio.gui.state.theme_preference import apply_theme_preference
from bnstudio.gui.widgets.wheel_filter import install_wheel_guard


class Application(QApplication):
    """Opens the files that macOS delivers as events instead of as command-line arguments."""

    def __init__(self) -> None:
        # At launch, macOS also sends an event for each command-line argument, including the
        # script. Qt discards the events for those that are among its own arguments.
        arguments = sys.orig_argv[1:] if sys.platform == "darwin" else []
        super().__init__(
            ["bnstudio", *(argument for argument in arguments if not argument.startswith("-"))]
        )
        self._start_window: MainWindow | None = None

    def open_start_window(self) -> None:
        """Open a window that shows the start page."""
        self._start_window = MainWindow.open_new_window()

    def open_file(self, path: Path) -> None:
        """Open `path` in the start window if that is still unused, or else in a new window."""
        window = self._start_window
        self._start_window = None
        if window is None or window not in MainWindow.open_windows or window.has_project():
            window = MainWindow.open_new_window()
        window.file_commands.open_path(path)

    @override
    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.open_file(Path(event.file()))
            return True
        return super().event(event)


def run_application(paths: Sequence[Path]) -> int:
    """Open a window for each path, run the event loop, and exit the process."""
    application = create_application()
    for path in paths:
        application.open_file(path)
    if not paths:
        application.open_start_window()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    status = application.exec()
    # Qt hands the clipboard's contents to the system only when the application is destroyed.
    application.shutdown()
    # Exit without joining the workers, which may be inside a kernel or the compiler.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def create_application() -> Application:
    """Create the application, and configure the interpreter for Qt with worker threads."""
    prepare_streams()
    qInstallMessageHandler(_exit_instead_of_aborting)
    application = Application()
    qInstallMessageHandler(None)
    application.setDesktopFileName("bnstudio")
    application.setWindowIcon(
        QIcon(str(package_data.get_directory("resources") / "icons/bnstudio.svg"))
    )
    apply_theme_preference()
    install_wheel_guard(application)
    sys.excepthook = handle_uncaught_exception
    # A short switch interval makes workers release the GIL to the main thread sooner.
    sys.setswitchinterval(0.0005)
    # The cycle collector would destroy Qt objects on whichever thread triggered it.
    gc.disable()
    gc.freeze()
    collector = QTimer(application, interval=500)
    collector.timeout.connect(_collect_if_due)
    collector.start()
    return application


def handle_uncaught_exception(
    error_type: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Print and show `error`. The window can continue, because projects are immutable."""
    traceback.print_exception(error_type, error, trace)
    active = QApplication.activeWindow()
    for window in [active] if isinstance(active, MainWindow) else MainWindow.open_windows:
        window.session.messages.show_uncaught_exception(error)


def _collect_if_due() -> None:
    """Collect the oldest generation that exceeds its threshold, as automatic collection would."""
    counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
    generations = [index for index, (count, threshold) in enumerate(counts) if count > threshold]
    if generations:
        gc.collect(max(generations))


def _exit_instead_of_aborting(message_type: QtMsgType, _context: object, _message: str) -> None:
    if message_type == QtMsgType.QtFatalMsg:
        preflight.report_startup_error(preflight.diagnose_display_failure())
        os._exit(2)
