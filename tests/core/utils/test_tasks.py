"""Running and composing tasks."""

import pytest

from bnstudio.core.utils.tasks import Progress, as_task, map_progress, run_task, scale_progress


def two_step_task(events):
    """Yield two reports and return "result". Append "closed" to `events` on any exit."""
    try:
        yield Progress(0.5, "first")
        events.append("resumed")
        yield Progress(1, "second")
        return "result"
    finally:
        events.append("closed")


def test_run_task_reports_progress_and_returns_the_result():
    reports = []
    assert run_task(two_step_task([]), reports.append) == "result"
    assert reports == [Progress(0.5, "first"), Progress(1, "second")]


def test_run_task_closes_the_task_if_the_callback_raises():
    def interrupt(progress):
        raise KeyboardInterrupt

    events = []
    task = two_step_task(events)
    with pytest.raises(KeyboardInterrupt):
        run_task(task, interrupt)
    assert events == ["closed"]


def test_closing_a_wrapper_closes_the_inner_task():
    events = []
    inner_task = two_step_task(events)
    wrapper = map_progress(inner_task, lambda progress: progress)
    next(wrapper)
    wrapper.close()
    assert events == ["closed"]


def test_scale_progress_maps_fractions_into_one_step_and_drops_partial_results():
    reports = []
    task = scale_progress(two_step_task([]), step_index=1, step_count=4)
    assert run_task(task, reports.append) == "result"
    assert reports == [Progress(0.375), Progress(0.5)]


def test_scale_progress_can_keep_partial_results():
    task = scale_progress(two_step_task([]), keep_partial_results=True)
    assert [progress.partial_result for progress in task] == ["first", "second"]


def test_as_task_calls_the_function_only_after_its_first_report():
    calls = []
    task = as_task(lambda: calls.append("called") or 7)
    assert next(task) == Progress(0)
    assert calls == []
    assert run_task(task) == 7
