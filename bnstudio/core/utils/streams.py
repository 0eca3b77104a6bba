"""Set-up of the standard streams, for the command line and the GUI."""

import io
import os
import sys
from pathlib import Path


def prepare_streams() -> None:
    """Make stdout and stderr safe to write to.

    A stream that is None, as under pythonw, is replaced by the null device. Characters that
    stdout cannot encode are written as backslash escapes.
    """
    for stream_name in ("stdout", "stderr"):
        if getattr(sys, stream_name) is None:
            null_stream = Path(os.devnull).open("w", errors="replace")  # noqa: SIM115
            setattr(sys, stream_name, null_stream)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
