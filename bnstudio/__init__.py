"""bnstudio: Bayesian networks from Python. `docs/python.md` is the guide.

Names are imported on first use, so that a program loads only what it calls.
"""

import importlib.util
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnstudio.api import *  # noqa: F403

__version__ = "0.1.0"

# This module uses no recent syntax, so that an older interpreter reaches this check.
if sys.version_info < (3, 15):  # noqa: UP036
    sys.exit(f"bnstudio needs Python 3.15 or later, but this is Python {sys.version.split()[0]}.")


def __getattr__(name: str) -> object:
    is_submodule = name.isidentifier() and importlib.util.find_spec(f"bnstudio.{name}") is not None
    if name == "__all__" or not (name.startswith("_") or is_submodule):
        api = importlib.import_module("bnstudio.api")
        if name == "__all__" or name in api.__all__:
            return globals().setdefault(name, getattr(api, name))
    raise AttributeError(f"module 'bnstudio' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(importlib.import_module("bnstudio.api").__all__)
