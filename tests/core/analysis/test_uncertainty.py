"""Credible intervals and variance contributions, against closed forms and simulation."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn
from bnstudio.core.model.definitions.cpt import CPT
from tests.support import build_binary_network


def test_interval_of_a_root_matches_its_beta_distribution():
    network = bn.set_experience(build_binary_network(A=("", [0.2])), "A", 30)
    result = bn.uncertainty(bn.Engine(network), "A", "1")
    assert result.interval == approx(stats.beta(6, 24).ppf([0.025, 0.975]), abs=0.012)

    [contribution] = result.get_top_contributions()
    assert (contribution.share, contribution.cases, contribution.source) == (1.0, 30.0, "expert")


def test_variance_contributions_match_the_delta_method():
    network = build_binary_network(A=("", [0.3]), B=("A", [0.1, 0.8]), Aside=("A", [0.5, 0.6]))
    network = bn.set_experience(network, "B", 9, rows=[1])
    result = bn.uncertainty(bn.Engine(network), "B", "1", experience=99)

    # Each is derivative² · p (1 - p) / (experience + 1).
    variances = {
        ("B", 1): 0.3**2 * 0.16 / 10,
        ("A", 0): 0.7**2 * 0.21 / 100,
        ("B", 0): 0.7**2 * 0.09 / 100,
    }
    total = sum(variances.values())
    fractions = {entry.row[:2]: entry.share for entry in result.get_top_contributions()}
    assert fractions == approx({row: variance / total for row, variance in variances.items()})
    assert np.ptp(result.interval) == approx(2 * 1.96 * total**0.5, rel=0.06)


def test_intervals_of_fitted_networks_cover_the_true_posterior():
    true_network = build_binary_network(A=("", [0.3]), B=("A", [0.1, 0.8]))
    expected = bn.Engine(true_network).query({"B": "1"})["A"]["1"]
    covered_count = 0
    for seed in range(30):
        data = bn.sample(true_network, 150, seed=seed)
        engine = bn.Engine(bn.fit(true_network, data).network)
        lower, upper = bn.uncertainty(engine, "A", "1", {"B": "1"}).interval
        assert upper - lower < 0.35
        if lower <= expected <= upper:
            covered_count += 1
    assert covered_count >= 26


def test_state_unseen_in_a_small_sample_has_a_wide_interval():
    network = bn.Network([bn.Node("A", ("0", "1"), (), CPT([1, 0], counts=[3]))])
    _, upper = bn.uncertainty(bn.Engine(network), "A", "1").interval
    assert upper > 0.3


def test_intervals_shrink_to_the_point_values_with_large_experience(pump):
    engine = bn.Engine(pump.network)
    evidence = pump.scenarios["Keeps tripping"]
    result = bn.uncertainty(engine, "Repair", evidence=evidence, experience=1e7)
    beliefs = engine.query(evidence)

    assert result.interval[0] < result.value < result.interval[1]
    assert result.interval == approx([beliefs.decisions.expected_utility] * 2, rel=0.05)
    for name, (lower_bounds, upper_bounds) in result.node_intervals.items():
        assert lower_bounds == approx(beliefs.get_marginal(name), abs=0.02)
        assert upper_bounds == approx(beliefs.get_marginal(name), abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"experience": 0}, "experience .* not 0"), ({"seed": -1}, "seed .* not -1")],
)
def test_invalid_option_is_named_in_the_error(asia, options, message):
    with pytest.raises(bn.BnError, match=message):
        bn.uncertainty(bn.Engine(asia.network), "Smoker", **options)
