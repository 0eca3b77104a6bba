"""Loading the compiled kernels in the background, once the first answer is on screen."""

import threading
from functools import cache

from PySide6.QtCore import QTimer

from bnstudio.gui.state.jobs import JobManager
lazy from bnstudio.core.inference.warm_up import preload_kernels

_POLL_INTERVAL_MS = 100


def preload_when_idle(jobs: JobManager) -> None:
    """Preload once no job is running, since importing numba holds the GIL and would slow it."""

    def poll() -> None:
        if jobs.running_jobs:
            preload_when_idle(jobs)
        else:
            _start_thread()

    QTimer.singleShot(_POLL_INTERVAL_MS, jobs, poll)


@cache
def _start_thread() -> None:
    # The lambda leaves the lazy import to the new thread.
    threading.Thread(target=lambda: preload_kernels(), daemon=True).start()
