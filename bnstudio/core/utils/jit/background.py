"""The child process that fills the kernel cache while this process interprets kernels.

It is not a thread because numba holds the GIL for most of a compilation, and because LLVM can
crash an interpreter that exits while one of its threads is compiling.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress

_lock = threading.Lock()
_is_start_attempted = False
_process: subprocess.Popen[bytes] | None = None


def start_build() -> None:
    """Start the child process, at most once. If that fails, callers compile in this process."""
    global _is_start_attempted, _process
    with _lock:
        if _is_start_attempted:
            return
        _is_start_attempted = True

        with suppress(OSError):
            _process = _spawn_process()
            atexit.register(_detach_process, _process)


def is_building() -> bool:
    """Return whether the child process is running."""
    return _process is not None and _process.poll() is None


def wait_for_build() -> None:
    """Block until the child process, if there is one, has exited."""
    if _process is not None:
        _process.wait()


def _spawn_process() -> subprocess.Popen[bytes]:
    """Run `bnstudio.precompile` with this process's module search path."""
    search_path = os.pathsep.join(map(str, sys.path))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "bnstudio.precompile"],
        # When this process exits, the pipe closes, and the child stops after its current kernel.
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": search_path},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _detach_process(process: subprocess.Popen[bytes]) -> None:
    """Let the child outlive this process, without a `ResourceWarning` from `Popen`."""
    if process.stdin is not None:
        process.stdin.close()
    process.returncode = 0
