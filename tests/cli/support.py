"""Paths of the example projects, and a runner for tests that need a separate process."""

import os
import subprocess
import sys

import bnstudio as bn

ASIA = str(bn.example("asia"))
BURGLAR = str(bn.example("burglar"))
OIL = str(bn.example("oil-wildcatter"))
PUMP = str(bn.example("pump"))
UMBRELLA = str(bn.example("umbrella"))

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def run_python_without_display(*arguments, **variables):
    """Run Python with no display in its environment, but with the given `variables`."""
    environment = {
        name: value for name, value in os.environ.items() if name not in _DISPLAY_VARIABLES
    }
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
