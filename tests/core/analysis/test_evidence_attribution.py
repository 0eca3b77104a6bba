"""Shapley values of findings, their paths and their summary."""

import itertools

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.support import (
    build_binary_network,
    build_random_network,
    build_star_network,
    enumerate_joint,
    marginalise_joint,
    sample_evidence,
)


def sum_contributions(result):
    return sum(contribution.share for contribution in result.contributions)


@pytest.fixture
def lung_cancer_attribution(asia):
    evidence = {"Positive X-ray": "yes", "Dyspnoea": "yes", "Smoker": "no"}
    return bn.explain(bn.Engine(asia.network), "Lung cancer", evidence=evidence)


@pytest.mark.parametrize("seed", range(12))
def test_shapley_values_match_the_mean_over_all_orders(seed):
    network = build_random_network(seed, zero_fraction=0)
    findings = sample_evidence(network, seed, ("observed", "not", "do"), observed_fraction=0.6)
    evidence = dict(itertools.islice(findings.items(), 4))

    def compute_target(names):
        joint = enumerate_joint(network, {name: evidence[name] for name in names})
        return marginalise_joint(network, joint, "N3")[0]

    result = bn.explain(bn.Engine(network), "N3", "a", evidence)
    assert result.value_before == approx(compute_target([]))
    assert result.value_after == approx(compute_target(evidence))
    for contribution in result.contributions:
        effects = []
        for order in itertools.permutations(evidence):
            index = order.index(contribution.node)
            effects.append(compute_target(order[: index + 1]) - compute_target(order[:index]))
        assert contribution.share == approx(np.mean(effects), abs=1e-10)


def test_summary_names_the_main_and_the_opposing_findings(lung_cancer_attribution):
    summary = lung_cancer_attribution.sentence()
    assert summary.startswith(
        "P(Lung cancer = yes) rose from 5.5% to 24.6%, chiefly because of Positive X-ray = yes"
    )
    assert "Smoker = no (-" in summary


def test_contribution_has_its_active_path(lung_cancer_attribution):
    main_contribution = lung_cancer_attribution.contributions[0]
    assert main_contribution.paths[0] == ("Positive X-ray", "Either", "Lung cancer")


def test_summary_reports_irrelevant_evidence(asia):
    result = bn.explain(bn.Engine(asia.network), "Smoker", evidence={"Tuberculosis": "yes"})
    assert result.sentence() == "P(Smoker = yes) stays at 50.0%: no finding bears on it."


def test_sampled_shapley_values_sum_to_the_change():
    network = build_star_network([0.5, 0.5], [(0.4, 0.6)] * 30)
    evidence = {f"X{i}": "1" if i % 3 else "0" for i in range(30)}
    result = bn.explain(bn.Engine(network), "C", "1", evidence)
    assert not result.is_exact
    assert sum_contributions(result) == approx(result.value_after - 0.5)


def test_change_is_split_equally_if_every_order_is_impossible():
    network = build_binary_network(A=("", [0.3]), B=("A", [0, 1]), C=("A", [0, 1]))
    engine = bn.Engine(network)
    result = bn.explain(engine, "A", "1", {"B": "1", "C": "1"}, before={"B": "0", "C": "0"})
    assert [contribution.share for contribution in result.contributions] == approx([0.5, 0.5])


def test_impossible_order_is_ignored(oil_wildcatter):
    evidence = {"Test": "yes", "Result": "closed"}
    result = bn.explain(bn.Engine(oil_wildcatter.network), "Oil", "dry", evidence)
    values = [(contribution.node, contribution.share) for contribution in result.contributions]
    assert values == [("Result", approx(result.value_after - 0.5)), ("Test", 0)]


def test_change_in_expected_utility_is_attributed(pump):
    evidence = next(iter(pump.scenarios.values()))
    result = bn.explain(bn.Engine(pump.network), "Repair", evidence=evidence)
    assert sum_contributions(result) == approx(result.value_after - result.value_before)
    assert result.contributions[0].paths


def test_change_in_a_continuous_mean_is_attributed(waste_incinerator):
    network = waste_incinerator.network
    evidence = next(iter(waste_incinerator.scenarios.values()))
    target = next(name for name in network if network[name].is_continuous and name not in evidence)
    result = bn.explain(bn.Engine(network), target, evidence=evidence)
    assert sum_contributions(result) == approx(result.value_after - result.value_before)
    assert result.contributions[0].paths
