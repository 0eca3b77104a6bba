"""Seeded random input. BNSTUDIO_STRESS_STEPS sets the number of actions in the stress test."""

import gc
import os
import random
import threading

import pytest
from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QInputDialog
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.edits import cpt_rows, structure
from bnstudio.core.operations.query import query_project_task
from bnstudio.core.utils.tasks import run_task
from bnstudio.gui.state.selection import ArcKey, list_arc_keys
from bnstudio.gui.widgets import builders
from tests.gui.driver import CTRL_MODIFIER, LEFT_BUTTON, NO_MODIFIER, SHIFT_MODIFIER

STEP_COUNT = int(os.environ.get("BNSTUDIO_STRESS_STEPS", 400))
# Commands that replace the project or act outside it, such as on files or preferences.
EXCLUDED_COMMAND_PREFIXES = (
    *("new", "open", "example", "close", "quit", "template", "export", "save_as", "save_tagger"),
    *("manual", "tutorial", "theme", "colour_other", "read_workbooks", "predict", "fill"),
    *("together", "extract", "bayes_factor"),
)
EDIT_COMMANDS = (
    "delete",
    "duplicate",
    "cut",
    "paste",
    "reverse",
    "flip",
    "layout",
    "compact",
    "align_tops",
    "next_scenario",
)
HISTORY_AND_ANALYSIS_COMMANDS = ("undo", "undo", "redo", "explain", "joint", "compare_scenarios")
MAX_NODE_COUNT = 60


def apply_random_edit(user, rng):
    """Select random items, then apply one random edit or command."""
    window = user.window
    session = user.session
    network = user.network
    if len(network) < 3:
        position = QPoint(rng.randrange(500), rng.randrange(500))
        window.canvas.insert_palette_item("three", position.toPointF())
        window.canvas.inline_editor.finish_editing()
        return

    node, other_node = rng.sample(network.nodes, 2)
    arc_keys = [ArcKey(network[parent].id, network[child].id) for parent, child in network.arcs]
    selections = [[node.id], [node.id, other_node.id], arc_keys[-1:], [0, node.id]]
    session.selection.set_keys(rng.choice(selections))
    state = rng.choice(node.states)
    node_page = window.inspector_panel.node_page
    node_page.set_node(node)

    def set_finding():
        finding_type = rng.choice([bn.Observed, bn.Do, bn.RuledOut])
        session.set_finding(node.name, finding_type(state))

    def edit_structure(edit, *arguments):
        session.document.apply_edit(
            "Edit structure", lambda project: project.with_network(edit(network, *arguments))
        )

    def make_rows_uniform():
        window.table_editor.table_view.transform_selection("Uniform", cpt_rows.make_rows_uniform)

    def replace_states():
        candidates = [*node.states, f"s{rng.random()}"]
        state_count = rng.choice([1, len(node.states)])
        node_page.states_panel.names_reordered.emit(rng.sample(candidates, state_count))

    actions = [
        window.commands[rng.choice(EDIT_COMMANDS)].trigger,
        window.commands[rng.choice(EDIT_COMMANDS)].trigger,
        window.commands[rng.choice(HISTORY_AND_ANALYSIS_COMMANDS)].trigger,
        set_finding,
        lambda: edit_structure(structure.add_arc, node.name, other_node.name),
        lambda: edit_structure(structure.rename_node, node.name, node.name + "'"),
        make_rows_uniform,
        lambda: set_first_cell(user, "0.25"),
        replace_states,
    ]
    action = rng.choice(actions)
    action()


def perform_random_action(user, rng):
    """Send one random command, click or edit, without waiting for running jobs."""
    window = user.window
    session = user.session
    viewport = user.canvas.viewport()
    start = draw_random_point(viewport, rng)
    drag_end = draw_random_point(viewport, rng)
    item_keys = [*user.network.nodes_by_id, *list_arc_keys(user.network)]
    if len(user.network) > MAX_NODE_COUNT or not item_keys:
        window.commands["undo"].trigger()
        return

    # The thresholds are the cumulative probabilities of the types of action.
    variate = rng.random()
    if variate < 0.4:
        commands = [
            name for name in window.commands if not name.startswith(EXCLUDED_COMMAND_PREFIXES)
        ]
        window.commands[rng.choice(commands)].trigger()
    elif variate < 0.55:
        item_count = min(rng.choice([1, 1, 1, 3]), len(item_keys))
        session.selection.set_keys(rng.sample(item_keys, item_count))
    elif variate < 0.7 and (node := rng.choice(user.network.nodes)).states:
        state_index = rng.randrange(len(node.states))
        modifier = rng.choice([NO_MODIFIER, SHIFT_MODIFIER, CTRL_MODIFIER | SHIFT_MODIFIER])
        session.toggle_state(node, state_index, modifier)
    elif variate < 0.8:
        modifier = rng.choice([NO_MODIFIER, NO_MODIFIER, CTRL_MODIFIER])
        end = rng.choice([start, drag_end])
        QTest.mousePress(viewport, LEFT_BUTTON, modifier, start)
        QTest.mouseMove(viewport, end)
        QTest.mouseRelease(viewport, LEFT_BUTTON, modifier, end)
    elif variate < 0.85:
        set_first_cell(user, f"{rng.random():.2f}")
        window.commands["normalise"].trigger()
    elif variate < 0.87 and window.analysis_tabs.panels:
        window.analysis_tabs.dispose_panel(rng.choice(window.analysis_tabs.panels))
    elif variate < 0.91:
        labelled_jobs = [job for job in session.jobs.running_jobs if job.label]
        session.jobs.cancel(rng.choice([None, *labelled_jobs]))
    else:
        window.commands[rng.choice(["undo", "undo", "redo"])].trigger()


def verify_displayed_beliefs(user):
    """Assert that exact beliefs on the canvas equal a new query's; return whether any are shown."""
    user.wait_until_idle()
    inference = user.session.inference
    overlay = user.canvas.diagram_scene.overlay
    if overlay.has_stale_beliefs or not overlay.beliefs or not overlay.beliefs.exact:
        return False

    expected = run_task(query_project_task(user.project, inference.settings))
    if inference.temporal_posterior:
        expected = expected.build_slice_beliefs(inference.slice_index, inference.posterior_kind)
    assert overlay.beliefs.marginals == approx(expected.marginals, abs=1e-9, nan_ok=True)
    return True


def count_live_resources(user):
    """Close all panels and empty the project, then count Qt objects, threads and projects."""
    for panel in user.window.analysis_tabs.panels:
        user.window.analysis_tabs.dispose_panel(panel)
    user.session.document.reset(bn.Project())
    user.wait_until_idle()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    project_count = sum(type(instance) is bn.Project for instance in gc.get_objects())
    return len(user.window.findChildren(QObject)), threading.active_count(), project_count


def set_first_cell(user, text):
    table_model = user.window.table_editor.table_model
    table_model.setData(table_model.to_model_index(0, 0), text)


def draw_random_point(widget, rng):
    return QPoint(rng.randrange(widget.width()), rng.randrange(widget.height()))


def close_dialogs_and_popups(user, rng):
    """Accept or reject each open dialog at random, close all popups and process pending events."""
    for dialog in filter(QDialog.isVisible, user.window.findChildren(QDialog)):
        if rng.random() < 0.5:
            dialog.reject()
        else:
            dialog.accept()
            dialog.close()  # A dialog with invalid input stays open when it is accepted.
    while popup := QApplication.activePopupWidget():
        popup.close()
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.mark.parametrize("seed", range(6))
def test_undo_and_redo_restore_the_project_after_random_edits(clinic, tmp_path, seed):
    rng = random.Random(seed)
    original_project = clinic.project
    undo_stack = clinic.session.document.undo_stack
    for _ in range(60):
        apply_random_edit(clinic, rng)
        clinic.wait_until_idle()
        clinic.window.grab()
    edited_project = clinic.project
    final_index = undo_stack.index()
    assert edited_project != original_project

    bn.save(edited_project, tmp_path / "edited.bnproj")
    assert bn.load(tmp_path / "edited.bnproj") == edited_project

    undo_stack.setIndex(0)
    clinic.wait_until_idle()
    assert clinic.project == original_project
    assert clinic.get_bar_percentages("Dyspnoea")[0] == "43.6%"

    undo_stack.setIndex(final_index)
    assert clinic.project == edited_project


@pytest.mark.parametrize("example", ["asia", "oil-wildcatter", "leaking-tank"])
def test_random_actions_keep_results_current_and_leak_nothing(
    launch, example, monkeypatch, tmp_path
):
    rng = random.Random(f"{example}{STEP_COUNT}")
    user = launch()
    user.run_command(f"example_{example}")
    for page in ("data_page", "tagging_page", "network_page"):  # Built now, so not seen as a leak.
        user.run_command(page)
    monkeypatch.setattr(builders, "ask_question", lambda *arguments: arguments[-1])
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text="": (text, True))
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (2, True))
    if not user.network.is_temporal:
        bn.save_sample(user.network, 300, tmp_path / "cases.csv", missing=0.1)
        user.open_file(tmp_path / "cases.csv")
    inference = user.session.inference
    inference.apply_settings(inference.settings.with_values(samples=2000))

    path = tmp_path / "stressed.bnproj"
    original_project = user.project
    resource_counts = []
    verified_count = 0
    for _ in range(2):
        user.session.document.reset(original_project, path)
        for step in range(STEP_COUNT // 2):
            perform_random_action(user, rng)
            close_dialogs_and_popups(user, rng)
            if step % 10 == 0:
                verified_count += verify_displayed_beliefs(user)
        user.run_command("save")
        assert bn.load(path) == user.project
        user.session.document.undo_stack.setIndex(0)
        assert user.project == original_project
        resource_counts.append(count_live_resources(user))

    assert verified_count > 0

    for first_count, second_count in zip(*resource_counts, strict=True):
        assert second_count <= 1.05 * first_count + 10
