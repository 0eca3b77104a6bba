"""Tasks: long computations written as generators.

A task yields `Progress` and returns its result. Each yield is also a cancellation point, since
the caller may close the generator there. A function that creates a task is named `*_task`.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """A task's progress report.

    Attributes
    ----------
    fraction
        The completed fraction of the task, from 0 to 1.
    partial_result
        The intermediate result, or None if there is none.
    """

    fraction: float
    partial_result: object = None


type Task[ResultT] = Generator[Progress, None, ResultT]


def run_task[ResultT](
    task: Task[ResultT], on_progress: Callable[[Progress], object] | None = None
) -> ResultT:
    """Run `task` to completion on this thread, and return its result.

    `on_progress` is called with each report. If it raises, the task is closed, so that its
    `finally` blocks run, and the exception propagates.
    """
    with closing(task):
        while True:
            try:
                progress = next(task)
            except StopIteration as stop:
                result: ResultT = stop.value
                return result
            if on_progress is not None:
                on_progress(progress)


def map_progress[ResultT](
    task: Task[ResultT], transform: Callable[[Progress], Progress]
) -> Task[ResultT]:
    """Wrap `task` so that it yields `transform(progress)` for each of its reports."""
    with closing(task):
        while True:
            try:
                progress = next(task)
            except StopIteration as stop:
                result: ResultT = stop.value
                return result
            yield transform(progress)


def scale_progress[ResultT](
    task: Task[ResultT],
    step_index: int = 0,
    step_count: int = 1,
    *,
    keep_partial_results: bool = False,
) -> Task[ResultT]:
    """Wrap `task` as step `step_index` of the `step_count` equal steps of a larger task.

    Its partial results are dropped, unless `keep_partial_results` is set.
    """

    def rescale(progress: Progress) -> Progress:
        fraction = (step_index + progress.fraction) / step_count
        if keep_partial_results:
            return Progress(fraction, progress.partial_result)
        return Progress(fraction)

    return map_progress(task, rescale)


def as_task[ResultT](compute: Callable[[], ResultT]) -> Task[ResultT]:
    """Wrap a blocking function as a task, which can be cancelled only before the call."""
    yield Progress(0)
    return compute()
