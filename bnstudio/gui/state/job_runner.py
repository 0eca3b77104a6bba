"""A runner for requests that supersede each other, so that only the latest gets a result."""

from collections.abc import Callable

from bnstudio.core.errors import BnError
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.gui.state.jobs import Job, JobManager, SerialExecutor


class LatestJobRunner:
    """A runner of at most one job: starting another discards the one in progress.

    A discarded job stops at its task's next yield. None of its callbacks is called afterwards,
    even if its result is already in the event queue. Use the runner on the main thread only.

    Parameters
    ----------
    jobs
        The window's job manager, which also lets the user cancel a labelled job.
    executor
        The thread for the tasks. With one, a task starts only after the discarded task has
        stopped, so the two can share buffers. If None, each task gets a new thread.
    """

    def __init__(self, jobs: JobManager, executor: SerialExecutor | None = None) -> None:
        self._jobs = jobs
        self._executor = executor
        self._job: Job | None = None

    @property
    def is_running(self) -> bool:
        """Whether a job has started and has been neither delivered, discarded nor cancelled."""
        return self._job in self._jobs.running_jobs

    def start[ResultT](
        self,
        task: Task[ResultT],
        *,
        label: str = "",
        on_done: Callable[[ResultT], object],
        on_error: Callable[[BnError], object],
        on_progress: Callable[[Progress], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
    ) -> None:
        """Discard the running job, and run `task` on a worker.

        The callbacks are called on the main thread. A job with a `label` is shown in the status
        bar; `on_cancel` is called if the user cancels it there, but not if it is discarded.
        """
        self.discard()
        self._job = Job(label, on_done, on_error, on_progress, on_cancel)
        self._jobs.start(self._job, task, self._executor)

    def wait_for_result(self, timeout: float | None = None) -> None:
        """Block for up to `timeout` seconds, and deliver the result at once if it is ready.

        A job that takes longer keeps running. If `timeout` is None, there is no limit.
        """
        if self._job is not None and self.is_running:
            self._jobs.wait_for_result(self._job, timeout)

    def discard(self) -> Job | None:
        """Stop the running job without a callback. Return that job, or None if there is none."""
        job = self._job
        return job if self._jobs.discard(job) else None

    def shutdown(self) -> None:
        """Discard the running job, and let the executor's thread exit."""
        self.discard()
        if self._executor is not None:
            self._executor.shutdown()
