"""Converting a formula to a CPT or a utility table."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bnstudio as bn
from tests.core.model.definitions.formula.support import Y_BIN_EDGES, query_y_probability


@pytest.mark.parametrize(
    ("text", "distribution"),
    [
        ("Normal(Dose rate, 0.5)", stats.norm(1, 0.5)),
        ("1 + Normal(0, 0.5)", stats.norm(1, 0.5)),
        ("Lognormal(1, 0.5)", stats.lognorm(0.5, scale=math.e)),
        ("Uniform(1, 5)", stats.uniform(1, 4)),
        ("Triangular(1, 2, 5)", stats.triang(0.25, 1, 4)),
        ("Exponential(0.5)", stats.expon(scale=2)),
        ("Gamma(2, 3)", stats.gamma(2, scale=3)),
        ("Weibull(2, 3)", stats.weibull_min(2, scale=3)),
        ("TruncNormal(1, 2, 0.5, 3)", stats.truncnorm(-0.25, 1, 1, 2)),
        ("Poisson(3)", stats.poisson(3)),
        ("Binomial(5, 0.3)", stats.binom(5, 0.3)),
    ],
)
def test_distribution_is_integrated_exactly(network, text, distribution):
    expected = np.diff(distribution.cdf(np.array(Y_BIN_EDGES) - 1e-10))
    assert_allclose(bn.set_formula(network, "Y", text).table("Y").rows[0], expected, atol=1e-9)


def test_sum_is_averaged_over_parent_intervals(network):
    rows = bn.set_formula(network, "Y", "X + Z").table("Y").rows
    assert_allclose(rows, [[0, 0.5, 0.5, 0, 0, 0], [0, 0, 0.5, 0.5, 0, 0]], atol=0.002)


def test_probability_is_averaged_over_a_parent_interval(network):
    rows = bn.set_formula(network, "Smoker", "Bernoulli(logistic(X))").table("Smoker").rows
    assert rows[0, 0] == approx(math.log((1 + math.e) / 2))


def get_out_of_range_warning(network, name):
    node = network[name]
    return node.definition.get_out_of_range_warning(network.get_family_domains(node))


def test_result_outside_the_range_is_clamped_with_a_warning(network):
    network = bn.set_formula(network, "Dose rate", "5 * Smoker")
    assert network.table("Dose rate").rows.tolist() == [[0, 1], [1, 0]]
    assert "falls outside" in get_out_of_range_warning(network, "Dose rate")


def test_result_between_two_state_values_gives_a_warning(network):
    network = bn.set_formula(network, "Dose rate", "1.3")
    assert "100%" in get_out_of_range_warning(network, "Dose rate")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('if Bernoulli(0.0001) then "yes" else "no"', 1e-4),
        ("Exponential(0.0001) < 1", -math.expm1(-1e-4)),
        ("4 < 1 * Normal(0, 1)", stats.norm.sf(4)),
        ("3 - Normal(0, 1) / 2 <= 1", stats.norm.sf(4)),
        ("Bernoulli(1e-6) * Normal(9, 1) > 9 or Bernoulli(1e-7) and not A", 5e-7 + 9e-8),
        ("Bernoulli(1e-3) + Bernoulli(1e-3) == 2", 1e-6),
        ("Poisson(1e-5)", 1e-5),
        ("-Poisson(2) >= 0", math.exp(-2)),
        ("if A then 0.9 else 0.2", 0.27),
        ('A > "no"', 0.1),
    ],
)
def test_event_probability_matches_the_closed_form(causes, text, expected):
    assert query_y_probability(bn.set_formula(causes, "Y", text)) == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("-1e6 * Bernoulli(0.0001)", -100),
        ("Lognormal(0, 3)", math.exp(4.5)),
        ("max(5e6 * Bernoulli(1e-6), 1)", 6),
    ],
)
def test_expected_utility_includes_rare_events(network, text, mean):
    assert bn.set_formula(network, "U", text).compute_utilities("U") == approx(mean)
