"""Thread pools for functions and tasks."""

import threading

import pytest

from bnstudio.core.utils import parallel
from bnstudio.core.utils.tasks import Progress, as_task, run_task

TIMEOUT_SECONDS = 30


@pytest.mark.parametrize("core_count", [1, 3])
@pytest.mark.parametrize("item_count", [0, 1, 10])
def test_map_parallel_preserves_order(monkeypatch, core_count, item_count):
    monkeypatch.setattr(parallel, "CORE_COUNT", core_count)
    squares = parallel.map_parallel(lambda item: item**2, range(item_count))
    assert squares == [item**2 for item in range(item_count)]


def test_map_parallel_runs_items_concurrently(monkeypatch):
    monkeypatch.setattr(parallel, "CORE_COUNT", 2)
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    arrival_indices = parallel.map_parallel(lambda _: barrier.wait(), range(2))
    assert sorted(arrival_indices) == [0, 1]


def test_run_parallel_returns_results_in_task_order():
    second_finished = threading.Event()

    def finish_last():
        assert second_finished.wait(TIMEOUT_SECONDS)
        return "first"

    def finish_first():
        second_finished.set()
        return "second"

    task = parallel.run_parallel([as_task(finish_last), as_task(finish_first)], thread_count=2)
    assert run_task(task) == ["first", "second"]


def test_run_parallel_propagates_an_exception():
    tasks = [as_task(lambda: 1), as_task(lambda: 1 / 0)]
    with pytest.raises(ZeroDivisionError):
        run_task(parallel.run_parallel(tasks, thread_count=2))


def test_closing_run_parallel_closes_the_running_task_and_cancels_the_queued_one():
    events = []

    def endless_task():
        try:
            while True:
                yield Progress(0.5)
        finally:
            events.append("closed")

    queued_task = as_task(lambda: events.append("started"))
    task = parallel.run_parallel([endless_task(), queued_task], thread_count=1)
    # The mean progress is 0.25 once the first task has reported.
    while next(task).fraction != 0.25:
        pass
    task.close()

    assert events == ["closed"]
