"""Running tasks on worker threads, with every callback made on the main thread."""

import queue
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from bnstudio.core.errors import BnError
from bnstudio.core.utils.tasks import Progress, Task, run_task

_PROGRESS_INTERVAL_SECONDS = 1 / 30


class _MainThreadDispatcher(QObject):
    """Runs posted calls on the main thread.

    It outlives every window, so that a worker never emits through a deleted object.
    """

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, call: Callable[[], None]) -> None:
        call()


@cache
def _get_dispatcher() -> _MainThreadDispatcher:
    return _MainThreadDispatcher()


def run_on_main_thread_task[ResultT](task: Task[ResultT]) -> Task[ResultT]:
    """Run each step of `task` on the main thread, between events, as painting requires."""
    if threading.current_thread() is threading.main_thread():
        return (yield from task)

    def run_step(future: Future[Progress]) -> None:
        try:
            future.set_result(next(task))
        except Exception as error:
            # The traceback's frames hold Qt objects, which must be destroyed on this thread.
            traceback.clear_frames(error.__traceback__)
            future.set_exception(error)

    post = _get_dispatcher().posted.emit
    try:
        while True:
            future = Future[Progress]()
            post(partial(run_step, future))
            exception = future.exception()
            if isinstance(exception, StopIteration):
                result: ResultT = exception.value
                return result
            yield future.result()
    finally:
        post(task.close)


class _CancelledError(Exception):
    """Raised from the progress callback to stop a discarded job's task."""


class SerialExecutor:
    """Runs calls in order on one daemon thread, which never delays the program's exit."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def submit(self, call: Callable[[], object]) -> None:
        """Queue `call`."""
        self._calls.put(call)

    def shutdown(self, *, wait: bool = False) -> None:
        """End the thread after the queued calls have run."""
        self._calls.put(None)
        if wait:
            self._thread.join()

    def _serve(self) -> None:
        for call in iter(self._calls.get, None):
            try:
                call()
            except Exception:  # The calls queued after it must still run.
                traceback.print_exc()


@dataclass(eq=False)
class Job:
    """The callbacks and status of one run of a task.

    Attributes
    ----------
    label
        If not empty, the job is shown in the status bar, where it can be cancelled.
    is_writing_file
        If True, the job continues when another project is opened.
    result
        The task's return value or exception, once `finished_event` is set.
    """

    label: str
    on_done: Callable[[Any], object]
    on_error: Callable[[BnError], object]
    on_progress: Callable[[Progress], object] | None = None
    on_cancel: Callable[[], object] | None = None
    is_writing_file: bool = False
    can_cancel: bool = True
    progress_fraction: float = 0.0
    start_time: float = field(default_factory=time.monotonic)
    result: Any = None
    is_discarded: bool = False
    finished_event: threading.Event = field(default_factory=threading.Event)


class JobManager(QObject):
    """One window's running jobs. A discarded job makes no further callbacks."""

    changed = Signal()
    about_to_finish = Signal()
    """Emitted before a result is delivered, while its job can still be discarded."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running_jobs: list[Job] = []
        self._post = _get_dispatcher().posted.emit

    def start[ResultT](
        self, job: Job, task: Task[ResultT], executor: SerialExecutor | None = None
    ) -> Job:
        """Run `task` on `executor` or, without one, on a new thread."""
        self.running_jobs.append(job)
        if executor:
            executor.submit(partial(self._run, job, task))
        else:
            threading.Thread(target=self._run, args=(job, task), daemon=True).start()
        self.changed.emit()
        return job

    def wait_for_result(self, job: Job, timeout_seconds: float | None) -> None:
        """Block until `job` finishes or the timeout expires, and deliver its result if it finished.

        A short wait lets a quick job's result be painted without an intermediate state.
        """
        if job.finished_event.wait(timeout_seconds):
            self._deliver_result(job)

    def discard(self, job: Job | None) -> bool:
        """Stop `job` without calling its callbacks. Return whether it was running."""
        if job is None or job not in self.running_jobs:
            return False
        job.is_discarded = True
        self.running_jobs.remove(job)
        self.changed.emit()
        return True

    def cancel(self, job: Job | None) -> None:
        """Stop `job` at the user's request, and call its `on_cancel`."""
        if job and job.can_cancel and self.discard(job) and job.on_cancel:
            job.on_cancel()

    def discard_all(self, *, is_closing: bool = False) -> None:
        """Discard all jobs. Those that write a file are discarded only if `is_closing`."""
        for job in list(self.running_jobs):
            if is_closing or not job.is_writing_file:
                self.discard(job)
            if is_closing and job.is_writing_file:
                job.finished_event.wait(1)  # It removes its unfinished file.

    def _run[ResultT](self, job: Job, task: Task[ResultT]) -> None:
        last_report_time = time.monotonic()

        def on_progress(progress: Progress) -> None:
            nonlocal last_report_time
            if job.is_discarded:
                raise _CancelledError
            if time.monotonic() - last_report_time >= _PROGRESS_INTERVAL_SECONDS:
                last_report_time = time.monotonic()
                self._post(partial(self._deliver_progress, job, progress))

        try:
            job.result = None if job.is_discarded else run_task(task, on_progress)
        except Exception as error:
            job.result = error
        job.finished_event.set()
        self._post(partial(self._deliver_result, job))

    def _deliver_progress(self, job: Job, progress: Progress) -> None:
        if not job.is_discarded:
            job.progress_fraction = progress.fraction
            if job.on_progress:
                job.on_progress(progress)

    def _deliver_result(self, job: Job) -> None:
        if not job.is_discarded:
            self.about_to_finish.emit()
        if job.is_discarded or not self.discard(job):
            return
        if isinstance(job.result, BnError):
            job.on_error(job.result)
        elif isinstance(job.result, Exception):
            job.on_error(BnError("Something went wrong inside bnstudio."))
            raise job.result
        else:
            job.on_done(job.result)
