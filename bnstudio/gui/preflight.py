"""Diagnosing why Qt cannot start. Qt itself aborts, and often names the wrong library."""

import ctypes
import importlib
import os
import re
import sys
from pathlib import Path

lazy import PySide6

from bnstudio.core.errors import BnError

DRAWING_PACKAGES = "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0"
WINDOW_PACKAGES = "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"

_MB_ICONERROR = 0x10


def check_qt_libraries() -> None:
    """Raise `BnError` unless Qt can be imported, which is enough to draw to a file."""
    try:
        importlib.import_module("PySide6.QtWidgets")
    except ModuleNotFoundError as error:
        raise BnError(f"Qt is not installed ({error}). Install bnstudio again with pip.") from error
    except ImportError as error:
        raise BnError(_describe_missing_library(error, DRAWING_PACKAGES)) from error


def check_display() -> None:
    """Raise `BnError` unless Qt can be imported and a display is configured."""
    check_qt_libraries()
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    if sys.platform == "linux" and not has_display:
        raise BnError(
            "There is no display to open the window on. Start bnstudio from a desktop, or connect "
            "with 'ssh -X'. The commands in 'bnstudio --help' need no display."
        )


def report_startup_error(message: str) -> None:
    """Show `message` without Qt: on standard error, or in a message box if there is no console."""
    if sys.platform == "win32" and sys.__stderr__ is None:
        ctypes.windll.user32.MessageBoxW(None, message, "bnstudio", _MB_ICONERROR)
    else:
        print(f"bnstudio: {message}", file=sys.stderr, flush=True)


def diagnose_display_failure() -> str:
    """Return the likely reason why Qt failed to start its platform plugin."""
    if sys.platform == "linux" and "xcb" in (os.environ.get("QT_QPA_PLATFORM") or "xcb"):
        try:
            load_x11_plugin()
        except OSError as error:
            return _describe_missing_library(error, WINDOW_PACKAGES)
    settings = [
        f"{name}={os.environ[name]}"
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        if name in os.environ
    ]
    return (
        f"The display could not be opened ({', '.join(settings) or 'none is set'}). "
        "Check that it is running and that you may use it, or start bnstudio from a desktop."
    )


def load_x11_plugin() -> None:
    """Load Qt's xcb plugin directly, so that `OSError` names the library that is missing."""
    ctypes.CDLL(str(Path(PySide6.__file__).parent / "Qt/plugins/platforms/libqxcb.so"))


def _describe_missing_library(error: Exception, packages: str) -> str:
    library = re.search(r"lib[\w.+-]+\.so[.\d]*(?=: cannot open)", str(error))
    if library is None:
        return f"Qt could not be loaded: {error}. Install bnstudio again with pip."
    return (
        f"Qt needs the system library {library[0]}, which is missing. "
        f"On Debian or Ubuntu, run: sudo apt-get install {packages}"
    )
