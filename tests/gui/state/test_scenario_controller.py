"""Which scenario is current, and stepping through the scenarios."""

import pytest
from PySide6.QtCore import QObject

import bnstudio as bn
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.jobs import JobManager
from bnstudio.gui.state.scenario_controller import ScenarioController


@pytest.fixture
def document(qapp):
    """Yield a document without evidence, whose first two scenarios are equal."""
    project = bn.Project(bn.load(bn.example("asia")).network)
    node = project.network.nodes[0]
    for name, state_index in (("First", 0), ("Copy of first", 0), ("Last", 1)):
        project = project.with_scenario(name, {node.name: node.states[state_index]})

    parent = QObject()
    document = Document(JobManager(parent), parent)
    document.reset(project)
    yield document  # noqa: PT022 - the generator keeps `parent` alive.


@pytest.fixture
def scenarios(document):
    return ScenarioController(document)


def test_no_scenario_is_current_after_loading_is_undone(scenarios, document):
    scenarios.load("Last")
    assert scenarios.get_current_name() == "Last"
    document.undo()
    assert scenarios.get_current_name() is None


def test_loading_an_equal_scenario_makes_it_current_without_an_undo_step(
    scenarios, document, qtbot
):
    scenarios.load("First")
    with qtbot.waitSignal(document.changed):
        scenarios.load("Copy of first")
    assert scenarios.get_current_name() == "Copy of first"
    assert document.undo_stack.count() == 1


@pytest.mark.parametrize(
    ("step", "expected_names"),
    [
        (1, ["First", "Copy of first", "Last", "First"]),
        (-1, ["Last", "Copy of first", "First", "Last"]),
    ],
)
def test_load_adjacent_visits_every_scenario_and_wraps_around(scenarios, step, expected_names):
    for expected_name in expected_names:
        scenarios.load_adjacent(step)
        assert scenarios.get_current_name() == expected_name
