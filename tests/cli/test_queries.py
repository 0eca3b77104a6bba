"""The query, mpe, joint, scenarios, engines, tree and information commands."""

import math

import pytest
from pytest import approx

import bnstudio as bn
from tests.cli.support import ASIA, BURGLAR, OIL
from tests.support import read_svg_texts


def test_query_omits_posteriors_that_depend_on_an_invalid_cpt(run_json, asia):
    bn.save(bn.set_table(asia.network, "Bronchitis", [[0.5, 0.1], [0.3, 0.7]]), "invalid.bif")
    result = run_json("query", "invalid.bif")
    assert set(asia.network) - set(result["beliefs"]) == {"Bronchitis", "Dyspnoea"}
    assert "Smoker = yes sums to 0.6" in result["warnings"][0]


def test_sampled_query_has_intervals(run_json):
    flags = ["--method", "gibbs", "--samples", 2000, "--thinning", 2]
    result = run_json("query", ASIA, "-e", "Dyspnoea=yes", *flags)
    low, high = result["intervals"]["Smoker"]["yes"]
    assert (result["exact"], result["samples"]) == (False, 4000)
    assert low < result["beliefs"]["Smoker"]["yes"] < high


def test_convergence_plot_traces_the_target(run_json):
    run_json(
        "query",
        ASIA,
        "--method",
        "gibbs",
        "--samples",
        500,
        "--target",
        "Smoker",
        "--plot",
        "trace.svg",
    )
    assert {"Smoker", "yes"} <= set(read_svg_texts("trace.svg"))


def test_query_solves_an_influence_diagram(run_json):
    result = run_json("query", OIL)
    assert result["expected_utility"] == approx(22.5)
    assert result["policies"]["Test"] == [
        {"given": {}, "choice": "yes", "utilities": approx({"yes": 22.5, "no": 20})}
    ]


def test_query_gives_the_moments_of_a_continuous_node(run_json):
    path = bn.example("waste-incinerator")
    result = run_json("query", path, "--scenario", "Industrial load, measured")
    assert result["beliefs"]["D"] == approx({"mean": 3.60767, "sd": 0.32585}, abs=1e-5)


def test_information_gives_the_value_of_perfect_information(run_json):
    result = run_json("information", OIL, "-e", "Test=no")
    assert result["information"][0] == {"node": "Oil", "before": "Drill", "value": approx(35)}


def test_mpe_lists_the_most_probable_explanations(run_json):
    result = run_json("mpe", ASIA, "--scenario", "Short of breath, bad X-ray", "--top", 3)
    assert result["states"]["Lung cancer"] == "yes"
    assert result["log_probability"] == approx(math.log(0.025933446))
    assert len(result["next_best"]) == 2


def test_mpe_over_a_subset_sums_out_the_other_nodes(run_json):
    assert run_json("mpe", ASIA, "--over", "Bronchitis")["states"] == {"Bronchitis": "no"}


def test_joint_gives_the_probability_of_each_configuration(run_json):
    result = run_json("joint", ASIA, "--over", "Smoker", "--over", "Bronchitis")
    assert result["joint"][1] == {"states": ["yes", "no"], "probability": approx(0.2)}


def test_scenarios_gives_the_posteriors_in_each_scenario(run_json):
    beliefs = run_json("scenarios", BURGLAR)["scenarios"]["Alarm"]["beliefs"]
    assert beliefs["Burglar"]["yes"] == approx(0.99000198)


def test_engines_gives_the_error_of_each_method(run_json):
    errors = [engine["largest_error"] for engine in run_json("engines", ASIA)["engines"]]
    assert len(errors) == 5
    assert max(errors) < 0.02


def test_tree_lists_the_cliques(run_json):
    assert len(run_json("tree", ASIA)["cliques"]) == 6


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("query --method gibbs", "95% interval"),
        ("query -e Smoker=yes", "P(evidence) = 0.5"),
        ("mpe --top 2", "P(states | evidence)"),
        ("joint --over Smoker", "yes     0.5"),
        ("scenarios", "Traveller"),
        ("engines", "Mean field"),
        ("tree", "within the limit"),
    ],
)
def test_text_output_contains_the_result(run_text, command_line, expected):
    command, *flags = command_line.split()
    assert expected in run_text(command, ASIA, *flags)
