"""What the window displays while a query runs and after it fails."""

import threading

from PySide6.QtTest import QTest

import bnstudio as bn
from bnstudio.core.inference.engine import Engine
from bnstudio.core.utils.jit import policy
from bnstudio.gui.panels.status import COMPILING_MESSAGE
from tests.gui.driver import LEFT_BUTTON, NO_MODIFIER


def test_impossible_evidence_is_reported_until_a_conflicting_finding_is_retracted(clinic):
    for name, state in [("Smoker", "yes"), ("Lung cancer", "yes"), ("Either", "no")]:
        clinic.click(clinic.get_node_point(name, state))
    assert "Lung cancer = yes and Tuberculosis or cancer = no" in clinic.message_text
    assert clinic.canvas.diagram_scene.overlay.conflicting_nodes == {"Lung cancer", "Either"}
    assert clinic.get_bar_percentages("Dyspnoea") == ["–", "–"]

    findings_tree = clinic.window.findings_panel.findings_tree
    retract_cell = findings_tree.visualRect(findings_tree.model().index(2, 1))
    clinic.click(retract_cell.center(), widget=findings_tree.viewport())
    assert clinic.get_bar_percentages("Either") == ["100%", "0%"]
    assert not clinic.message_text

    clinic.press_keys("Ctrl+F8")
    assert findings_tree.topLevelItemCount() == 0


def test_bars_are_stale_until_the_latest_query_finishes(clinic, monkeypatch):
    resume_event = threading.Event()
    original_query_task = bn.Engine.query_task
    displayed_values = []

    def wait_and_query_task(engine, evidence):
        resume_event.wait(30)
        return original_query_task(engine, evidence)

    monkeypatch.setattr(bn.Engine, "query_task", wait_and_query_task)
    for state in ("yes", "no"):
        point = clinic.get_node_point("Smoker", state)
        QTest.mouseClick(clinic.canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, point)
    clinic.qtbot.waitUntil(lambda: clinic.canvas.diagram_scene.overlay.has_stale_beliefs)
    assert clinic.measure_bar_fraction("Bronchitis", "yes") == 0

    clinic.session.inference.changed.connect(
        lambda: displayed_values.append(clinic.get_bar_percentages("Bronchitis")[0])
    )
    resume_event.set()
    clinic.wait_until_idle()
    assert displayed_values == ["30.0%"]


def test_compiling_message_is_shown_until_the_query_finishes(clinic, qtbot, monkeypatch):
    resume_event = threading.Event()
    original_query_task = Engine.query_task

    def compile_and_query_task(engine, evidence):
        with policy.report_compiling():
            resume_event.wait(30)
        return (yield from original_query_task(engine, evidence))

    monkeypatch.setattr(Engine, "query_task", compile_and_query_task)
    messages = clinic.session.messages
    clinic.session.inference.start_query()
    qtbot.waitUntil(lambda: COMPILING_MESSAGE in messages.get_texts().values())
    resume_event.set()
    qtbot.waitUntil(lambda: not clinic.session.inference.is_busy)
    assert COMPILING_MESSAGE not in messages.get_texts().values()
    assert clinic.session.inference.beliefs.exact
