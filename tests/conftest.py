"""The environment and fixtures that every test shares."""

import os
import sys

import pytest

import bnstudio as bn

# xdist runs one process per core, so idle BLAS and OpenMP threads would only busy-wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if sys.platform == "win32":  # The offscreen platform finds no fonts there by itself.
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%WINDIR%\Fonts"))

# Results must not depend on the state of the kernel cache. tests/core/utils compares the tiers.
os.environ.setdefault("BNSTUDIO_KERNELS", "compiled")


@pytest.fixture
def asia():
    """Return the Asia example project (Lauritzen and Spiegelhalter 1988)."""
    return bn.load(bn.example("asia"))
