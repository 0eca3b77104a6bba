"""The `bnstudio-gui` command, which opens the window without a console on Windows."""

import argparse
import traceback
from pathlib import Path

from bnstudio.core.errors import BnError
from bnstudio.gui import preflight
lazy from bnstudio.gui.application import run_application


def main() -> int:
    """Open each command-line argument as a file. Return only if start-up fails."""
    parser = argparse.ArgumentParser(prog="bnstudio-gui", description="Open the window.")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    options = parser.parse_args()
    try:
        preflight.check_display()
        return run_application(options.files)
    except BnError as error:
        preflight.report_startup_error(str(error))
        return 2
    except Exception:
        preflight.report_startup_error(traceback.format_exc())
        return 1
