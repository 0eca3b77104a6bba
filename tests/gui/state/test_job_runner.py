"""`LatestJobRunner`, with tasks that block until the test releases them."""

import threading

import pytest
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from bnstudio.core.errors import BnError
from bnstudio.core.utils.tasks import Progress, as_task
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import JobManager, SerialExecutor

TIMEOUT_SECONDS = 30


class BlockingTask:
    """A task that waits for `release`, yields once, and returns `result`."""

    def __init__(self, result):
        self.result = result
        self.started = threading.Event()
        self.release = threading.Event()
        self.has_resumed_after_yield = False

    def run_task(self):
        self.started.set()
        assert self.release.wait(TIMEOUT_SECONDS)
        yield Progress(0.5)
        self.has_resumed_after_yield = True
        return self.result


@pytest.fixture
def jobs(qapp):
    parent = QObject()
    yield JobManager(parent)  # noqa: PT022 - the generator keeps `parent` alive.


@pytest.fixture
def runner(jobs):
    return LatestJobRunner(jobs)


@pytest.fixture
def events():
    """Return the list to which `start_job`'s callbacks append (name, argument) pairs."""
    return []


def start_job(runner, task, events):
    """Start `task` with callbacks that append to `events`."""
    runner.start(
        task,
        label="Testing",
        on_done=lambda result: events.append(("done", result)),
        on_error=lambda error: events.append(("error", str(error))),
        on_cancel=lambda: events.append(("cancel", None)),
    )


def start_blocking_job(runner, result, events):
    """Start a `BlockingTask`, and return it once its worker is running it."""
    task = BlockingTask(result)
    start_job(runner, task.run_task(), events)
    assert task.started.wait(TIMEOUT_SECONDS)
    return task


def wait_for_worker(job):
    """Wait until the worker has left `job`, and process the events that it posted."""
    assert job.finished_event.wait(TIMEOUT_SECONDS)
    QApplication.processEvents()


def test_task_runs_on_a_worker_and_result_arrives_on_the_main_thread(runner, qtbot):
    threads = []
    runner.start(
        as_task(threading.current_thread),
        on_done=lambda worker: threads.extend([worker, threading.current_thread()]),
        on_error=pytest.fail,
    )
    qtbot.waitUntil(lambda: not runner.is_running)
    worker_thread, callback_thread = threads
    assert worker_thread is not threading.main_thread()
    assert callback_thread is threading.main_thread()


def test_error_is_passed_to_on_error(runner, events):
    def raise_error():
        raise BnError("No such node.")

    start_job(runner, as_task(raise_error), events)
    runner.wait_for_result()
    assert events == [("error", "No such node.")]


def test_progress_is_passed_to_on_progress(runner, qtbot):
    reports = []

    def report_forever_task():
        while True:
            yield Progress(0.25, "partial")

    runner.start(
        report_forever_task(), on_done=pytest.fail, on_error=pytest.fail, on_progress=reports.append
    )
    qtbot.waitUntil(lambda: bool(reports))
    runner.discard()
    assert reports[0] == Progress(0.25, "partial")


def test_new_job_stops_the_previous_task_at_its_next_yield(runner, jobs, events):
    first_task = start_blocking_job(runner, "first", events)
    [first_job] = jobs.running_jobs
    start_job(runner, as_task(lambda: "second"), events)
    runner.wait_for_result()

    first_task.release.set()
    wait_for_worker(first_job)
    assert not first_task.has_resumed_after_yield
    assert events == [("done", "second")]


def test_new_job_suppresses_a_result_that_is_already_queued(runner, jobs, events, qtbot):
    start_job(runner, as_task(lambda: "first"), events)
    [first_job] = jobs.running_jobs
    assert first_job.finished_event.wait(TIMEOUT_SECONDS)

    start_job(runner, as_task(lambda: "second"), events)
    qtbot.waitUntil(lambda: not runner.is_running)
    assert events == [("done", "second")]


def test_runners_do_not_discard_each_others_jobs(runner, jobs, events):
    other_runner = LatestJobRunner(jobs)
    start_job(runner, as_task(lambda: "first"), events)
    start_job(other_runner, as_task(lambda: "second"), events)
    runner.wait_for_result()
    other_runner.wait_for_result()
    assert events == [("done", "first"), ("done", "second")]


def test_discard_returns_the_running_job_and_calls_no_callback(runner, events):
    start_job(runner, as_task(lambda: "result"), events)
    job = runner.discard()
    wait_for_worker(job)
    assert job.label == "Testing"
    assert not runner.is_running
    assert events == []


def test_discard_returns_none_when_no_job_is_running(runner, events):
    assert runner.discard() is None
    start_job(runner, as_task(lambda: "result"), events)
    runner.wait_for_result()
    assert runner.discard() is None


def test_cancellation_by_the_user_calls_on_cancel_only(runner, jobs, events):
    start_job(runner, as_task(lambda: "result"), events)
    [job] = jobs.running_jobs
    jobs.cancel(job)
    wait_for_worker(job)
    assert not runner.is_running
    assert events == [("cancel", None)]


def test_is_running_is_current_when_the_manager_signals_a_change(runner, jobs, events):
    states = []
    jobs.changed.connect(lambda: states.append(runner.is_running))
    start_job(runner, as_task(lambda: "result"), events)
    runner.wait_for_result()
    assert states == [True, False]


def test_wait_for_result_delivers_once_without_the_event_loop(runner, events):
    start_job(runner, as_task(lambda: "result"), events)
    runner.wait_for_result(TIMEOUT_SECONDS)
    assert events == [("done", "result")]
    QApplication.processEvents()
    assert events == [("done", "result")]


def test_job_keeps_running_after_wait_for_result_times_out(runner, events):
    task = start_blocking_job(runner, "result", events)
    runner.wait_for_result(0.001)
    assert runner.is_running

    task.release.set()
    runner.wait_for_result()
    assert events == [("done", "result")]


def test_callback_can_start_the_next_job(runner, events):
    runner.start(
        as_task(lambda: 1),
        on_done=lambda count: start_job(runner, as_task(lambda: count + 1), events),
        on_error=pytest.fail,
    )
    runner.wait_for_result()
    assert runner.is_running
    runner.wait_for_result()
    assert events == [("done", 2)]


def test_executor_skips_a_task_that_was_superseded_while_queued(jobs, events):
    runner = LatestJobRunner(jobs, SerialExecutor())
    running_task = start_blocking_job(runner, "first", events)
    queued_task = BlockingTask("second")
    start_job(runner, queued_task.run_task(), events)
    start_job(runner, as_task(lambda: "third"), events)

    running_task.release.set()
    runner.wait_for_result()
    runner.shutdown()
    assert not queued_task.started.is_set()
    assert events == [("done", "third")]


def test_shutdown_discards_the_job_and_ends_the_executor_thread(jobs, events):
    runner = LatestJobRunner(jobs, SerialExecutor())
    start_job(runner, as_task(threading.current_thread), events)
    runner.wait_for_result()
    _, executor_thread = events.pop()

    start_job(runner, as_task(lambda: "result"), events)
    runner.shutdown()
    executor_thread.join(TIMEOUT_SECONDS)
    QApplication.processEvents()
    assert not executor_thread.is_alive()
    assert events == []
