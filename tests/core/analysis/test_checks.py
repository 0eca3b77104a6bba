"""Bounds, trends and the built-in checks."""

import pytest

import bnstudio as bn
from tests.core.analysis.support import build_river_project, get_check_outcomes
from tests.support import build_binary_network


def test_pump_example_passes_without_warnings(pump):
    assert get_check_outcomes(pump) == ["pass"] * 6


def test_failed_bound_reports_the_responsible_row(asia):
    project = asia.with_scenario("Smokes", {"Smoker": "yes"})
    project = project.with_check(bn.Bound(node="Lung cancer", scenario="Smokes", above=0.2))
    result = bn.check(project)[0]
    assert result.outcome == "fail"
    assert result.detail == "It is 0.1."
    assert [row.label for row in result.responsible_rows] == ["Lung cancer | Smoker = yes"]


def test_monotonic_network_passes_a_trend():
    assert get_check_outcomes(build_river_project()) == ["pass"]


def test_trend_detects_a_violation_that_the_marginal_hides():
    project = build_river_project()
    cpt = project.network.table("Habitat").values.copy()
    cpt[2, 0] = [0.3, 0.7]
    project = project.with_network(bn.set_table(project.network, "Habitat", cpt))

    [result] = bn.check(project)
    assert result.outcome == "fail"
    assert "between mid and high, with Flow = low" in result.detail
    assert {row.given for row in result.responsible_rows[:2]} == {
        "Pollution = mid, Flow = low",
        "Pollution = high, Flow = low",
    }


@pytest.mark.parametrize(
    ("states", "risks"),
    [
        (("high", "low"), (0.8, 0.2)),
        (("severe", "mild", "absent"), (0.8, 0.5, 0.2)),
        (("low", "high"), (0.2, 0.8)),
        (("a", "b"), (0.2, 0.8)),
    ],
)
def test_trend_orders_the_states_from_low_to_high(states, risks):
    network = bn.add_node(bn.Network(), "Cause", states)
    network = bn.add_node(network, "Risk", parents=["Cause"], table=[[p, 1 - p] for p in risks])
    project = bn.Project(network).with_check(bn.Trend(node="Risk", cause="Cause"))
    assert bn.check(project)[0].outcome == "pass"


def test_trend_is_tested_under_every_decision():
    network = bn.add_node(bn.Network(), "C", ["low", "high"])
    network = bn.add_decision(network, "D", ["a", "b"])
    cpt = [[p, 1 - p] for p in (0.1, 0.9, 0.2, 0.1)]
    network = bn.add_node(network, "R", parents=["D", "C"], table=cpt)
    project = bn.Project(network).with_check(bn.Trend(node="R", cause="C"))
    assert "with D = b" in bn.check(project)[0].detail


def test_built_in_checks_give_warnings():
    network = build_binary_network(A=("", [0]), B=("", [0.5]), C=("", [0.5]))
    network = bn.add_arc(network, "B", "C")
    results = bn.check(bn.Project(network).with_scenario("Never", {"A": "1"}))
    assert [result.claim for result in results] == [
        "C is unreviewed",
        "The arc B → C has no effect",
        "A has an impossible state",
        "The scenario “Never” has no answer",
    ]
    assert {result.outcome for result in results} == {"warning"}


def test_invalid_cpt_fails():
    network = bn.set_table(build_binary_network(A=("", [0.5])), "A", [0.5, 0.3])
    assert get_check_outcomes(bn.Project(network)) == ["fail"]
