"""Every type of query on an influence diagram follows the optimal policy."""

import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import load_example_network


def solve_decisions(network, evidence=None):
    return bn.Engine(network).query(evidence).decisions


@pytest.fixture(scope="module")
def oil():
    return load_example_network("oil-wildcatter")


def test_mpe_follows_the_optimal_policy(oil):
    [best] = bn.Engine(oil).explanations()
    assert best.states == {"Oil": "dry", "Test": "yes", "Result": "no structure", "Drill": "no"}


def test_batch_follows_each_cases_optimal_policy(oil):
    batch = bn.Engine(oil).query_many([{}, {"Oil": "wet"}])
    assert batch["Drill"][:, 0] == approx([0.59, 1])


def test_sampled_cases_follow_the_optimal_policy(oil):
    assert set(bn.sample(oil, 50)["Test"]) == {"yes"}


def test_gibbs_follows_the_optimal_policy(oil):
    assert bn.Engine(oil, "gibbs").query()["Drill"]["yes"] == approx(0.59, abs=0.02)


def test_policy_accounts_for_soft_evidence(oil):
    assert solve_decisions(oil, {"Oil": bn.Soft([0, 0.5, 0.5])}).expected_utility == approx(125)
