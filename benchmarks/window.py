"""Time the window's response to clicks, drags and scrolling. A display or Xvfb is needed.

Usage: python -m benchmarks.window
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    get_network_path,
    print_header,
    print_row,
    sample_evidence_sets,
    time_call,
)
from benchmarks.driving import open_benchmark_window
from bnstudio.core.project.layout import laid_out
from bnstudio.gui.canvas.node_painter import MIN_READABLE_ZOOM
from bnstudio.gui.main_window import MainWindow
from bnstudio.gui.workspaces.data.learning_dialogs import LearningConfigDialog
from tests.support import build_grid_network

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier
REPEAT_COUNT = 30


def time_until_painted(
    window: MainWindow, action: Callable[..., object], *arguments: object
) -> float:
    """Return the milliseconds until `action`'s labelled jobs end and the window is painted."""
    start_time = time.perf_counter()
    action(*arguments)
    while any(job.label for job in window.session.jobs.running_jobs):
        QApplication.processEvents()
        time.sleep(0.0002)
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - start_time)


def time_clicks(window: MainWindow, zoom: float) -> list[float]:
    """Return the milliseconds taken by each of several clicks that enter a finding."""
    canvas = window.canvas
    network = window.session.document.network
    times_ms = []
    for evidence in sample_evidence_sets(network, 1, REPEAT_COUNT):
        [(name, state)] = evidence.items()
        item = canvas.diagram_scene.node_items[network[name].id]
        canvas.set_centre_and_zoom(item.pos(), zoom)
        QTest.qWait(20)
        state_index = item.node.states.index(state)
        position = canvas.mapFromScene(item.get_state_centre(state_index))
        times_ms.append(
            time_until_painted(
                window, QTest.mouseClick, canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, position
            )
        )
        assert name in window.session.document.project.evidence
        time_until_painted(window, window.session.document.undo_stack.undo)
    return times_ms


def time_drag(window: MainWindow) -> float:
    """Return the median milliseconds for one mouse move while dragging a node."""
    canvas = window.canvas
    item = next(iter(canvas.diagram_scene.node_items.values()))
    canvas.set_centre_and_zoom(item.pos(), 1.0)
    start = canvas.mapFromScene(item.get_header_rect().center())
    QTest.mousePress(canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, start)
    positions = [start + QPoint(5, 2) * step for step in range(1, REPEAT_COUNT)]
    median_ms = compute_median(
        time_until_painted(window, QTest.mouseMove, canvas.viewport(), position)
        for position in positions
    )
    QTest.mouseRelease(canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, positions[-1])
    return median_ms


def benchmark_canvas(window: MainWindow) -> None:
    """Time opening, clicking, dragging and zooming on networks of increasing size."""
    print_header(
        "Network",
        "Open, ms",
        "Click, life size",
        "Click, farthest readable zoom",
        "Slowest click",
        "Drag step",
        "Zoom step, all in view",
    )
    for name in ("alarm", "hepar2", "andes", "munin"):
        window.session.document.undo_stack.setClean()
        open_ms = time_until_painted(window, window.file_commands.open_path, get_network_path(name))
        near_clicks_ms = time_clicks(window, 1.0)
        far_clicks_ms = time_clicks(window, MIN_READABLE_ZOOM + 0.01)
        drag_ms = time_drag(window)
        window.canvas.zoom_to_fit()
        zoom_ms = compute_median(
            time_until_painted(window, window.canvas.scale_zoom, factor)
            for factor in [1.05, 1 / 1.05] * 5
        )
        print_row(
            name,
            open_ms,
            compute_median(near_clicks_ms),
            compute_median(far_clicks_ms),
            max(near_clicks_ms + far_clicks_ms),
            drag_ms,
            zoom_ms,
        )


def benchmark_large_cpt(window: MainWindow) -> None:
    """Time the table editor on a CPT of 100,000 rows, in both orientations."""
    network = bn.Network()
    for name in "ABCDE":
        network = bn.add_node(network, name, "0123456789")
    rows = np.random.default_rng(0).dirichlet(np.ones(3), 100_000)
    network = bn.add_node(network, "Z", "xyz", "ABCDE", rows)
    project = laid_out(bn.Project(network))
    time_until_painted(window, window.session.document.reset, project)
    editor = window.table_editor
    selection = window.session.selection
    print_header(
        "Table of 100,000 rows", "Show, ms", "Scroll a page", "Select all", "Edit to new bars"
    )
    for is_transposed in (False, True):
        editor.set_display_option("transposed", is_transposed)
        selection.clear()
        show_ms = time_until_painted(window, selection.set_keys, [project.network["Z"].id])
        if is_transposed:
            scroll_bar = editor.table_view.horizontalScrollBar()
        else:
            scroll_bar = editor.table_view.verticalScrollBar()
        scroll_ms = compute_median(
            time_until_painted(window, scroll_bar.setValue, 3000 * step)
            for step in range(1, REPEAT_COUNT)
        )
        select_ms = time_until_painted(window, editor.table_view.selectAll)
        edit_ms = time_until_painted(
            window,
            editor.table_model.setData,
            editor.table_model.to_model_index(5, 0),
            f"0.{is_transposed:d}1",
        )
        print_row(
            "Transposed" if is_transposed else "Upright", show_ms, scroll_ms, select_ms, edit_ms
        )


def _process_events() -> None:
    time.sleep(0.002)
    QApplication.processEvents()


def benchmark_large_grid(window: MainWindow) -> None:
    """Time stalls and cancellation while sampling a network too large for exact inference."""
    inference = window.session.inference
    jobs = window.session.jobs
    network = build_grid_network(30)
    project = laid_out(bn.Project(network)).with_evidence({"n29_29": "1", "n15_15": "0"})
    open_ms = time_until_painted(window, window.session.document.reset, project)
    refusal_ms = time_until_painted(window, inference.set_method, "exact")
    print_header(
        "30 by 30 grid",
        "Exact refuses, ms",
        "Auto opens and answers",
        "Longest stall",
        "Cancel to idle",
    )
    for method in ("likelihood-weighting", "gibbs"):
        inference.apply_settings(inference.settings.with_values(method=method, samples=10**9))
        start_time = time.perf_counter()
        stalls = []
        while time.perf_counter() - start_time < 3:
            _, stall_seconds = time_call(_process_events)
            stalls.append(stall_seconds)
        job = next(job for job in jobs.running_jobs if job.label)
        jobs.cancel(job)
        _, cancel_seconds = time_call(job.finished_event.wait)
        print_row(method, refusal_ms, open_ms, 1000 * max(stalls), 1000 * cancel_seconds)


def benchmark_large_data(window: MainWindow, directory: Path) -> None:
    """Time opening, scrolling and structure learning on a million rows."""
    print_header(
        "A million rows, 50 columns", "Open and preview, s", "Scroll a page, ms", "Hill climbing, s"
    )
    hepar2 = bn.load(get_network_path("hepar2")).network
    network = bn.Network(hepar2[name] for name in hepar2.topological_order[:50])
    path = directory / "large.csv"
    bn.save_sample(network, 1_000_000, path)

    window.session.document.reset(bn.Project())
    start_time = time.perf_counter()
    window.file_commands.open_path(path)
    while not window.data_workspace.column_summaries:
        time_until_painted(window, time.sleep, 0.001)
    open_seconds = time.perf_counter() - start_time

    scroll_bar = window.data_workspace.rows_view.verticalScrollBar()
    scroll_times_ms = [
        time_until_painted(window, scroll_bar.setValue, row)
        for row in range(1, 10**6, 10**6 // REPEAT_COUNT)
    ]

    window.session.data_link.edit_learning_config(
        "Set up", lambda config: config.with_values(method="hill-climbing")
    )
    window.learning_commands.open_structure_dialog()
    dialog = window.findChild(LearningConfigDialog)
    assert dialog is not None
    learning_seconds = time_until_painted(window, dialog.accept) / 1000
    print_row("", open_seconds, compute_median(scroll_times_ms), learning_seconds)


def main() -> None:
    """Run every benchmark in one window."""
    with open_benchmark_window() as (window, home):
        benchmark_canvas(window)
        benchmark_large_cpt(window)
        benchmark_large_grid(window)
        benchmark_large_data(window, home)


if __name__ == "__main__":
    main()
