"""Thread pools for functions and tasks that release the GIL, as kernels do."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from bnstudio.core.utils.tasks import Progress, Task, run_task

CORE_COUNT = os.process_cpu_count() or 1
"""The number of cores in this process's CPU affinity mask."""

_PROGRESS_INTERVAL_SECONDS = 0.05


class _TaskCancelledError(Exception):
    """Raised on a worker thread to close its task."""


def map_parallel[ItemT, ResultT](
    function: Callable[[ItemT], ResultT], items: Sequence[ItemT]
) -> list[ResultT]:
    """Return `[function(item) for item in items]`, computed on up to `CORE_COUNT` threads."""
    thread_count = min(CORE_COUNT, len(items))
    if thread_count <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count) as executor:
        return list(executor.map(function, items))


def run_parallel[ResultT](tasks: Sequence[Task[ResultT]], thread_count: int) -> Task[list[ResultT]]:
    """Run `tasks` on `thread_count` threads, and return their results in the same order.

    This is itself a task, which reports their mean progress. Closing it cancels those that have
    not started, and closes each of the others at its next progress report.
    """
    cancel_event = threading.Event()
    fractions = [0.0] * len(tasks)

    def record_progress(task_index: int, progress: Progress) -> None:
        fractions[task_index] = progress.fraction
        if cancel_event.is_set():
            raise _TaskCancelledError

    executor = ThreadPoolExecutor(thread_count)
    try:
        futures = [
            executor.submit(run_task, task, partial(record_progress, task_index))
            for task_index, task in enumerate(tasks)
        ]
        while wait(futures, _PROGRESS_INTERVAL_SECONDS).not_done:
            total_fraction = sum(
                1 if future.done() else fraction
                for future, fraction in zip(futures, fractions, strict=True)
            )
            yield Progress(total_fraction / len(tasks))
        return [future.result() for future in futures]
    finally:
        cancel_event.set()
        executor.shutdown(cancel_futures=True)
