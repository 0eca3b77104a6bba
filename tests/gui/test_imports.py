"""The window's modules leave slow libraries unimported until a feature needs them."""

import subprocess
import sys


def test_main_window_does_not_import_slow_libraries():
    script = "import sys, bnstudio.gui.main_window, bnstudio.core.data.table; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "scipy", "sklearn", "matplotlib", "numba"} & set(modules)
