"""The commands that analyse a network's posteriors and structure."""

import pytest
from pytest import approx

import bnstudio as bn
from tests.cli.support import ASIA, OIL, PUMP

PUMP_SCENARIO = ("--scenario", "Keeps tripping")
IMPOSSIBLE_EVIDENCE = ("-e", "Tuberculosis=yes", "-e", "Either=no")


def test_sensitivity_gives_the_mutual_information_of_each_node(run_json):
    bits_by_node = run_json("sensitivity", ASIA, "--target", "Bronchitis")["findings"]
    assert bits_by_node["Smoker"] == approx(0.06665, abs=1e-5)
    assert bits_by_node["Tuberculosis"] == 0


def test_sensitivity_ranks_the_parameters(run_json):
    parameters = run_json("sensitivity", ASIA, "--target", "Bronchitis")["parameters"]
    assert parameters[0]["given"] == "Smoker = yes"
    assert sorted(parameter["derivative"] for parameter in parameters) == approx([0.3, 0.5, 0.5])


def test_sensitivity_finds_the_smallest_change_that_reaches_a_value(run_json):
    change = run_json("sensitivity", ASIA, "--target", "Bronchitis", "--reach", 0.5)["changes"][0]
    assert change["to"] - change["value"] == approx(0.1)


def test_sensitivity_finds_decision_thresholds(run_json):
    thresholds = run_json("sensitivity", OIL, "--target", "Test")["flips"]
    assert approx(-12.5) in [threshold["at"] for threshold in thresholds]


def test_explain_gives_the_posterior_of_the_target(run_json):
    result = run_json("explain", ASIA, "--target", "Lung cancer", "-e", "Dyspnoea=yes")
    assert result["after"] == approx(0.1028, abs=1e-4)


def test_diagnose_ranks_the_tests(run_json):
    assert run_json("diagnose", PUMP, *PUMP_SCENARIO)["tests"][0]["node"] == "Insulation test"


def test_independence_reports_d_separation(run_json):
    assert run_json("independence", ASIA, "--node", "Smoker", "--node", "Tuberculosis")["separated"]


def test_implied_lists_an_independence_for_each_non_adjacent_pair(run_json):
    assert len(run_json("implied", ASIA)["independences"]) == 20


def test_strength_ranks_a_deterministic_arc_first(run_json):
    assert run_json("strength", ASIA)["arcs"][0]["child"] == "Either"


def test_infinite_conflict_score_is_null(run_json):
    assert run_json("conflict", ASIA, *IMPOSSIBLE_EVIDENCE)["score"] is None


def test_uncertainty_interval_contains_the_posterior(run_json):
    low, high = run_json("uncertainty", PUMP, *PUMP_SCENARIO)["intervals"]["Winding fault"]["yes"]
    assert low < 0.527 < high


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["sensitivity", ASIA], "--target"),
        (["sensitivity", ASIA, "--target", "Smoker", "--state", "maybe"], "no state 'maybe'"),
        (["sensitivity", ASIA, "--target", "Smoker", "--spread", "10"], "less than 1"),
        (["explain", ASIA, "--target", "Smoker", *IMPOSSIBLE_EVIDENCE], "cannot all hold"),
        (["independence", ASIA], "--node"),
    ],
)
def test_bad_input_names_its_cause(run_error, arguments, expected_message):
    assert expected_message in run_error(*arguments)


def test_saved_goal_applies_only_to_the_saved_target(run_json, asia):
    options = {"mode": "reach", "goal": 0.5}
    bn.save(asia.with_target("Bronchitis").with_analysis(sensitivity=options), "saved.bnproj")
    assert "changes" in run_json("sensitivity", "saved.bnproj")
    assert "changes" not in run_json("sensitivity", "saved.bnproj", "--target", "Smoker")


def test_flag_overrides_the_saved_spread(run_json, asia):
    bn.save(asia.with_analysis(sensitivity={"spread": 0.4}), "saved.bnproj")
    result = run_json("sensitivity", "saved.bnproj", "--target", "Smoker", "--spread", 0.2)
    [parameter] = result["parameters"]
    assert sorted([parameter["low"], parameter["high"]]) == approx([0.4, 0.6])


def test_curve_plots_the_figure_of_one_row(run_text, tmp_path):
    run_text("sensitivity", ASIA, "--target", "Bronchitis", "--curve", 1, "--plot", "curve.svg")
    assert "Bronchitis" in (tmp_path / "curve.svg").read_text()


@pytest.fixture
def edited_pump_path():
    """Return the path of the pump project, with one CPT edited so that a check fails."""
    project = bn.load(PUMP)
    cpt_rows = [[0.5, 0.5], [0.9, 0.1], [0.2, 0.8]] * 2
    network = bn.set_table(project.network, "Worn impeller", cpt_rows)
    bn.save(project.with_network(network), "edited.bnproj")
    return "edited.bnproj"


def test_check_passes_the_pump_example(run_json):
    assert run_json("check", PUMP, "--strict")["passed"]


def test_failed_check_exits_with_1_and_names_the_responsible_row(run_json, edited_pump_path):
    checks = run_json("check", edited_pump_path, exit_status=1)["checks"]
    failed_checks = [check for check in checks if check["outcome"] == "fail"]
    assert "Worn impeller" in {check["rows"][0]["node"] for check in failed_checks}


def test_diff_names_the_changed_node(run_json, edited_pump_path):
    changes = run_json("diff", PUMP, edited_pump_path)["changes"]
    assert {change["node"] for change in changes} == {"Worn impeller"}
