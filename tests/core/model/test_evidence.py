import pytest

import bnstudio as bn

STATES = ("x", "y", "z")


@pytest.fixture(scope="module")
def project():
    """Return a project with one finding, and a scenario for each type of finding."""
    network = bn.add_node(bn.Network(), "A", STATES, table=[0.1, 0.3, 0.6])
    scenarios = {
        "observed": {"A": bn.Observed("x")},
        "do": {"A": bn.Do("z")},
        "ruled out": {"A": bn.RuledOut("x")},
        "likelihood": {"A": bn.Likelihood([4, 0, 2])},
        "soft": {"A": bn.Soft([0.5, 0.25, 0.25])},
    }
    return bn.Project(network, scenarios=scenarios).with_evidence({"A": "y"})


def get_findings(project):
    return [evidence.get("A") for evidence in (project.evidence, *project.scenarios.values())]


def test_merging_states_updates_findings(project):
    edited = project.with_states("A", bn.StateChange.merging(STATES, "xy", "w"))
    assert get_findings(edited) == [
        bn.Observed("w"),
        bn.Observed("w"),
        bn.Do("z"),
        None,
        bn.Likelihood([1, 2]),
        bn.Soft([0.75, 0.25]),
    ]


def test_removing_and_reordering_states_updates_findings(project):
    edited = project.with_states("A", bn.StateChange.arranging(STATES, "zy"))
    assert get_findings(edited) == [
        bn.Observed("y"),
        None,
        bn.Do("z"),
        None,
        bn.Likelihood([2, 0]),
        bn.Soft([0.5, 0.5]),
    ]


def test_renaming_state_updates_findings(project):
    edited = project.with_states("A", bn.StateChange.renaming(STATES, "x", "w"))
    assert get_findings(edited)[1:4] == [bn.Observed("w"), bn.Do("z"), bn.RuledOut("w")]


def test_renaming_node_keeps_findings(project):
    edited = project.with_network(bn.rename_node(project.network, "A", "B"))
    assert edited.evidence == {"B": bn.Observed("y")}
    assert edited.scenarios["do"] == {"B": bn.Do("z")}


def test_removing_node_retracts_findings(project):
    edited = project.with_network(bn.remove_nodes(project.network, ["A"]))
    assert not edited.evidence
    assert not any(edited.scenarios.values())
