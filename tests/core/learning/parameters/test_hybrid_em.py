"""EM for networks that have continuous nodes or temporal arcs."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.linear_gaussian import VARIANCE_COLUMN
from tests.support import build_hmm, build_random_hybrid_network


@pytest.fixture(scope="module")
def locked_hmm():
    network = build_hmm([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]])
    return bn.lock(network, "H", "V")


def test_hmm_sequence_and_path_probabilities_match_closed_form(locked_hmm):
    timeline = bn.timeline(locked_hmm, data={"V": list("010")})
    assert np.exp(timeline.log_evidence) == approx(0.10893)
    assert np.exp(timeline.log_path) == approx(0.046656)


def test_sequence_column_separates_sequences(locked_hmm):
    data = {"V": list("0011"), "Run": list("aabb")}
    separated = bn.fit(locked_hmm, data, columns={"Run": {"role": "sequence"}})
    concatenated = bn.fit(locked_hmm, {"V": data["V"]})
    assert separated.log_likelihood == approx(-2.576562)
    assert concatenated.log_likelihood == approx(-2.732407)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("discrete_count", "continuous_count", "lags"), [(2, 3, 0), (2, 0, 2), (0, 3, 2)]
)
def test_em_increases_likelihood_past_true_network(discrete_count, continuous_count, lags, seed):
    network = build_random_hybrid_network(seed, discrete_count, continuous_count, lags)
    data = bn.sample(network, 60, seed=seed, missing=0.2)
    true_log_likelihood = bn.fit(bn.lock(network, *network), data).log_likelihood

    result = bn.fit(network, data, smoothing=0, max_iterations=15, restarts=1)

    assert np.diff(result.objective_traces[-1]).min() > -1e-6
    assert result.log_likelihood > true_log_likelihood


def test_collapsing_component_stops_at_variance_floor_with_warning():
    result = bn.template("mixture", {"x": [5, 5, 5, 5, 1, 9]}, ["x"], 2, variance_floor=1e-4)

    variances = result.network["x"].gaussian.rows[:, VARIANCE_COLUMN]
    collapsed_state = result.network["Component"].states[variances.argmin()]
    density = bn.Engine(result.network).query({"Component": collapsed_state}).density("x")
    assert np.log(density.at(density.mean)) == approx(3.686232, abs=1e-5)
    assert any("floor" in warning for warning in result.warnings)


def test_default_variance_floor_allows_narrow_distant_components():
    values = np.random.default_rng(0).normal(np.repeat([0, 5000], 150))
    network = bn.template("mixture", {"x": values}).network
    assert network["x"].gaussian.rows[:, VARIANCE_COLUMN] == approx([1, 1], rel=0.3)


def test_unobserved_initial_state_stays_possible():
    network = bn.template("markov-chain", {"s": list("aaaaabbbbb" * 3)}).network
    assert bn.timeline(network, {"s[0]": "b"}).log_evidence > -4


def test_state_without_outgoing_transition_gets_uniform_row():
    result = bn.template("markov-chain", {"S": list("aab")}, smoothing=0)
    assert result.network.table("S(t)").rows == approx(np.full((2, 2), 0.5))
    assert result.stationary_distributions == {"S": approx({"a": 0.5, "b": 0.5})}
