"""The result views that compare scenarios."""

from dataclasses import replace

import pytest

import bnstudio as bn
from bnstudio.core.model.evidence import Do, Observed, RuledOut
from bnstudio.core.reports.scenarios import build_scenario_views, describe_findings

SCENARIOS = {"Prior": {}, "Flood": {"Wet": Observed("yes")}}


@pytest.fixture
def network():
    """Return Rain -> Wet, where P(Rain = yes | Wet = yes) = 0.2 / 0.4."""
    network = bn.add_node(bn.Network(), "Rain", table=[0.2, 0.8])
    network = bn.add_node(network, "Wet", parents=["Rain"], table=[[1, 0], [0.25, 0.75]])
    return network.with_nodes(replace(network["Wet"], title="Wet grass"))


def build_views(network, scenarios, node_names):
    outcomes = bn.compare_scenarios(bn.Engine(network), scenarios)
    return build_scenario_views(network, scenarios, outcomes, node_names)


def test_findings_table_lists_only_scenarios_with_findings(network):
    scenarios = {"Prior": {}, "Test": {"Rain": Do("no"), "Wet": RuledOut("yes")}}

    findings, _ = build_views(network, scenarios, [])

    assert findings.header == ["Scenario", "Findings"]
    assert list(findings.iter_rows()) == [["Test", "do(Rain = no); Wet grass ≠ yes"]]


def test_posterior_table_matches_bayes_rule(network):
    _, posteriors = build_views(network, SCENARIOS, ["Rain"])

    assert posteriors.header == ["Node", "State", "Prior", "Flood"]
    assert list(posteriors.iter_rows()) == [
        ["Rain", "yes", "20.0%", "50.0%"],
        ["Rain", "no", "80.0%", "50.0%"],
    ]
    assert posteriors.warnings == []


def test_fault_node_lists_only_its_fault_states(network):
    _, posteriors = build_views(bn.mark_fault(network, "Wet", ["no"]), SCENARIOS, ["Wet"])

    assert list(posteriors.iter_rows()) == [["Wet grass", "no", "60.0%", "0%"]]


def test_impossible_scenario_has_a_warning_and_no_posteriors(network):
    scenarios = {"Prior": {}, "Conflict": {"Rain": Observed("yes"), "Wet": Observed("no")}}

    _, posteriors = build_views(network, scenarios, ["Rain"])

    assert posteriors.get_row(0) == ["Rain", "yes", "20.0%", "–"]
    [warning] = posteriors.warnings
    assert warning.startswith("Conflict: These findings cannot all hold")


def test_influence_diagram_adds_expected_utility_rows(network):
    network = bn.add_decision(network, "Cover")
    network = bn.add_utility(network, "Profit", ["Cover", "Rain"], [[70, 70], [0, 100]])

    _, posteriors = build_views(network, SCENARIOS, [])

    assert list(posteriors.iter_rows()) == [
        ["", "Expected utility", "80", "70"],
        ["", "… if Cover = yes", "70", "70"],
        ["", "… if Cover = no", "80", "50"],
    ]


def test_temporal_finding_names_its_slice(network):
    network = bn.add_arc(network, "Rain", "Rain", lag=1)

    assert describe_findings(network, {"Rain[2]": Observed("no")}) == ["Rain[2] = no"]
