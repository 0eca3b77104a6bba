"""Differences between two versions of a project."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio import package_data


@pytest.fixture
def asia_diff(asia):
    project = asia.with_scenario("Smokes", {"Smoker": "yes"})
    network = bn.set_table(project.network, "Lung cancer", [[0.2, 0.8], [0.01, 0.99]])
    network = bn.remove_nodes(network, ["Positive X-ray"])
    network = bn.add_node(network, "Age")
    network = bn.add_arc(network, "Age", "Bronchitis")
    return bn.diff(project, project.with_network(network))


def test_changed_nodes_arcs_and_rows_are_listed(asia_diff):
    assert {change[:3] for change in asia_diff.changes if change.what != "scenario"} == {
        ("node", "removed", "Positive X-ray"),
        ("node", "added", "Age"),
        ("arc", "added", "Bronchitis"),
        ("row", "changed", "Lung cancer"),
    }


def test_changed_row_shows_its_old_and_new_values(asia_diff):
    details = [change.detail for change in asia_diff.changes if change.what == "row"]
    assert details == ["Smoker = yes: (0.1, 0.9) → (0.2, 0.8)"]


def test_posterior_shift_is_reported_for_a_scenario(asia_diff):
    expected = ("Smokes", "Lung cancer", "yes", approx(0.1), approx(0.2), approx(0.1))
    assert expected in asia_diff.shifts


def test_renaming_and_reordering_change_no_row_and_no_posterior(pump):
    project = pump.with_network(bn.rename_node(pump.network, "Flow", "Delivery"))
    for name in ("Delivery", "Shaft vibration"):
        reversed_parents = project.network[name].parents[::-1]
        project = project.with_network(bn.reorder_parents(project.network, name, reversed_parents))
    states = project.network["Bearing damage"].states
    project = project.with_states("Bearing damage", bn.StateChange.arranging(states, states[::-1]))
    renaming = bn.StateChange.renaming(("no", "yes"), "yes", "heard")
    project = project.with_states("Gravel noise", renaming)

    result = bn.diff(pump, project)
    assert {change[:3] for change in result.changes} == {
        ("node", "changed", name) for name in ("Delivery", "Bearing damage", "Gravel noise")
    }
    assert result.shifts == []
    assert result.warnings == []


@pytest.mark.parametrize("path", package_data.list_examples(), ids=lambda path: path.stem)
def test_example_does_not_differ_from_itself(path):
    result = bn.diff(bn.load(path), bn.load(path))
    assert result.changes == []
    assert result.shifts == []


def test_experience_is_the_only_change_after_adding_and_removing_an_arc(asia):
    network = bn.set_experience(asia.network, "Lung cancer", 500, [0])
    network = bn.add_arc(network, "Visit to Asia", "Lung cancer")
    network = bn.remove_arc(network, "Visit to Asia", "Lung cancer")
    [change] = bn.diff(asia, asia.with_network(network)).changes
    assert change.detail == "Experience: none → 500"


def test_removed_check_is_listed(pump):
    [change] = bn.diff(pump, pump.with_analysis(checks=pump.analysis.checks[1:])).changes
    assert (change.what, change.how) == ("check", "removed")


def test_discretised_node_can_be_compared_with_its_continuous_version(waste_incinerator):
    network = bn.bin_node(waste_incinerator.network, "L", [-3, 0, 1, 3])
    assert bn.diff(waste_incinerator.with_network(network), waste_incinerator).changes


def test_removed_state_shifts_to_probability_zero():
    project = bn.Project(bn.add_node(bn.Network(), "A", "abc", table=[0.1, 0.1, 0.8]))
    new_project = project.with_states("A", bn.StateChange.arranging(tuple("abc"), "ab"))
    shift = bn.diff(project, new_project).shifts[0]
    assert (shift.state, shift.before, shift.after) == ("c", approx(0.8), 0)


def test_change_in_a_dynamic_network_is_listed_once(umbrella):
    rows = umbrella.network.table("Umbrella").rows.copy()
    rows[0] = 0.5
    new_project = umbrella.with_network(bn.set_table(umbrella.network, "Umbrella", rows))
    assert len(bn.diff(umbrella, new_project).changes) == 1
