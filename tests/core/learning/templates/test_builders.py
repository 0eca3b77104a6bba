"""Each fitted template, compared with a reference implementation or the generating model."""

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.decomposition import FactorAnalysis
from sklearn.mixture import GaussianMixture

import bnstudio as bn
from bnstudio.core.model.definitions.linear_gaussian import INTERCEPT_COLUMN, VARIANCE_COLUMN
from tests.support import NILE_FLOW, get_corpus_path


def load_points(dataset_name):
    if dataset_name == "iris":
        return load_iris().data
    return np.loadtxt(get_corpus_path("faithful.csv", "tables"), delimiter=",", skiprows=1)[:, 1:]


def build_columns(points):
    return {f"x{index}": column for index, column in enumerate(points.T)}


def sample_regimes(rng, length):
    """Return a binary Markov chain that changes state with the probability 0.05."""
    return np.cumsum(rng.random(length) < 0.05) % 2


def compute_path_accuracy(network, data, name, regimes):
    """Return the accuracy of the most probable path, under the better of the two labellings."""
    accuracy = np.mean(bn.timeline(network, data=data).path_codes[name] == regimes)
    return max(accuracy, 1 - accuracy)


@pytest.mark.parametrize(("dataset_name", "count"), [("faithful", 2), ("iris", 2), ("iris", 3)])
def test_mixture_matches_scikit_learn(dataset_name, count):
    points = load_points(dataset_name)
    reference = GaussianMixture(count, tol=1e-10, reg_covar=0, max_iter=2000, random_state=0)
    expected = reference.fit(points).score_samples(points).sum()
    result = bn.template("mixture", build_columns(points), states=count)
    assert result.log_likelihood == approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("dataset_name", "count", "max_excess"),
    [("faithful", 1, 0.1), ("iris", 1, 0.1), pytest.param("iris", 2, 1.1, marks=pytest.mark.slow)],
)
def test_factor_analysis_matches_scikit_learn(dataset_name, count, max_excess):
    points = load_points(dataset_name)
    reference = FactorAnalysis(count, tol=1e-4, max_iter=9000, svd_method="lapack")
    expected = reference.fit(points).score_samples(points).sum()
    result = bn.template("factor-analysis", build_columns(points), states=count)
    # On iris the optimum has a variance of 0, and scikit-learn stops further from it.
    assert -1e-3 < result.log_likelihood - expected < max_excess


def test_latent_class_recovers_parameters():
    rng = np.random.default_rng(0)
    classes = sample_regimes(rng, 1500)
    states = np.array(["n", "y"])
    data = {f"q{index}": states[classes ^ (rng.random(1500) < 0.15)] for index in range(5)}

    result = bn.template("latent-class", data)

    assert result.selected_count == 2
    assert np.sort(result.network.table("q0").rows[:, 0]) == approx([0.15, 0.85], abs=0.05)


def test_hmm_recovers_regimes_despite_missing_values():
    rng = np.random.default_rng(0)
    regimes = sample_regimes(rng, 600)
    data = {
        "y": np.where(rng.random(600) < 0.1, np.nan, 3 * regimes + rng.normal(size=600)),
        "s": np.array(["p", "q"])[regimes ^ (rng.random(600) < 0.2)],
    }

    result = bn.template("hmm", data)

    assert result.selected_count == 2
    means = result.network["y"].gaussian.rows[:, INTERCEPT_COLUMN]
    assert sorted(means) == approx([0, 3], abs=0.2)
    assert compute_path_accuracy(result.network, data, "State", regimes) > 0.95


def test_local_level_matches_nile_estimates():
    result = bn.template("kalman", {"Flow": NILE_FLOW})
    assert result.network["Flow"].gaussian.rows[0, VARIANCE_COLUMN] == approx(15099, rel=1e-3)
    assert result.network["Level(t)"].gaussian.rows[0, VARIANCE_COLUMN] == approx(1469.1, rel=1e-3)
    assert result.log_likelihood == approx(-632.545625, abs=1e-4)


def test_local_trend_forecast_extrapolates_slope():
    data = {"y": 2.0 * np.arange(60) + np.random.default_rng(0).normal(size=60)}
    network = bn.template("kalman-trend", data).network
    mean, _ = bn.timeline(network, data=data, forecast=10).forecast["y"][-1]
    assert mean == approx(138, abs=2)


def test_autoregression_matches_least_squares():
    series = np.random.default_rng(0).normal(size=800)
    for t in range(2, 800):
        series[t] += 1 + 0.5 * series[t - 1] - 0.3 * series[t - 2]
    design_matrix = np.column_stack([np.ones(798), series[1:-1], series[:-2]])
    expected, *_ = np.linalg.lstsq(design_matrix, series[2:])

    network = bn.template("kalman-ar", {"y": series}).network

    [row] = network["y(t)"].gaussian.rows
    assert np.delete(row, VARIANCE_COLUMN) == approx(expected)


def test_switching_system_recovers_regimes():
    rng = np.random.default_rng(1)
    regimes = sample_regimes(rng, 300)
    signal = np.cumsum(regimes * 2 - 1 + rng.normal(0, 0.3, 300))
    data = {"y": signal + rng.normal(0, 0.3, 300)}
    network = bn.template("switching", data, states=2).network
    assert compute_path_accuracy(network, data, "Regime", regimes) > 0.95
