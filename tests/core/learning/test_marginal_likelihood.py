"""Marginal likelihoods and Bayes factors."""

import math

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.learning.support import build_cases
from tests.support import build_binary_network


@pytest.fixture(scope="module")
def dependent_pair():
    return build_binary_network(A=("", [0.5]), B=("A", [0.2, 0.8]))


def compute_coin_likelihood(data, alpha, beta):
    """Return the marginal likelihood of coin tosses under a Beta(alpha, beta) prior."""
    coin = build_binary_network(H=("", [alpha / (alpha + beta)]))
    return math.exp(bn.marginal_likelihood(coin, data, prior_weight=alpha + beta).log)


def test_bayes_factor_of_fair_coin_matches_closed_form():
    coin = build_binary_network(H=("", [0.5]))
    factor = bn.bayes_factor(bn.lock(coin, "H"), coin, build_cases("H", {"1": 115, "0": 85}))
    assert math.exp(factor.log) == approx(1.19713433)
    assert factor.exact


@pytest.mark.parametrize(
    ("head_count", "tail_count", "expected_likelihood", "expected_ratio"),
    [(5, 2, 0.00787891, 1.266355), (50, 20, 9.435643e-21, 0.0867984)],
)
def test_beta_prior_matches_closed_form(
    head_count, tail_count, expected_likelihood, expected_ratio
):
    data = build_cases("H", {"1": head_count, "0": tail_count})
    fair = compute_coin_likelihood(data, 50, 50)
    biased = np.mean([compute_coin_likelihood(data, 3, 10), compute_coin_likelihood(data, 10, 3)])
    assert fair == approx(expected_likelihood, rel=1e-6, abs=0)
    assert fair / biased == approx(expected_ratio, rel=1e-6, abs=0)


def test_incomplete_data_give_approximate_bayes_factor(dependent_pair):
    independent_pair = bn.remove_arc(dependent_pair, "A", "B")
    data = bn.sample(dependent_pair, 300, missing=0.2)
    factor = bn.bayes_factor(dependent_pair, independent_pair, data)
    assert factor.log > 10
    assert "approximate" in factor.describe("first", "second")


def test_em_stays_within_prior_support(asia):
    data = bn.sample(asia.network, 500, missing=0.2)
    max_log_likelihood = bn.fit(asia.network, data, prior_weight=10).log_likelihood
    log_marginal = bn.marginal_likelihood(asia.network, data, prior_weight=10).log
    assert max_log_likelihood - 40 < log_marginal < max_log_likelihood


def test_bayes_factor_rejects_different_nodes(dependent_pair):
    single_node = bn.remove_nodes(dependent_pair, ["B"])
    with pytest.raises(bn.DataError, match="differ in 'B'"):
        bn.bayes_factor(dependent_pair, single_node, bn.sample(dependent_pair, 30))


def test_bayes_factor_rejects_different_states():
    first = bn.add_node(bn.Network(), "A", "xy")
    second = bn.add_node(bn.Network(), "A", "xz")
    with pytest.raises(bn.DataError, match="differ in 'A'"):
        bn.bayes_factor(first, second, {"A": list("xxyy")})


def test_bayes_factor_warns_of_unknown_state():
    network = bn.add_node(bn.Network(), "A", "xy")
    assert "'w' in row 3" in bn.bayes_factor(network, network, {"A": list("xyw")}).warnings[0]
