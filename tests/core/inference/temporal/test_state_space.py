"""Kalman and switching Kalman smoothing."""

import math

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.support import NILE_FLOW, build_random_hybrid_network


def build_local_level_model():
    """Build the local level model at the published variances for the Nile."""
    network = bn.add_continuous(bn.Network(), "Level")
    network = bn.set_gaussian(network, "Level", 1120, variance=1e12)
    network = bn.set_gaussian(network, "Level(t)", variance=1469.1, weights={"Level(t-1)": 1})
    network = bn.add_continuous(network, "Flow")
    return bn.set_gaussian(network, "Flow", variance=15099, weights={"Level": 1})


def test_nile_posterior_matches_the_published_figures():
    network = build_local_level_model()
    posterior = bn.timeline(network, data={"Flow": NILE_FLOW})
    first_year = bn.timeline(network, data={"Flow": NILE_FLOW[:1]})
    assert posterior.exact
    assert posterior.log_evidence - first_year.log_evidence == approx(-632.545625, abs=1e-5)
    means, sds = posterior.smoothed["Level"][[0, 27, 28, 99]].T
    assert means == approx([1111.668, 999.585, 950.930, 798.370], abs=1e-3)
    assert sds**2 == approx([4032.158, 2326.757, 2326.757, 4032.158], abs=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_steady_state_filter_handles_missing_observations(seed):
    network = build_random_hybrid_network(seed, 0, 2, max_lag=1)
    observed_name = list(network)[-1]
    evidence = {f"{observed_name}[{t}]": math.sin(t) for t in range(150) if t not in (70, 71)}
    posterior = bn.timeline(network, evidence)
    unrolled = bn.Engine(network, slices=150).query(evidence)
    assert posterior.log_evidence == approx(unrolled.log_evidence)
    for name, rows in posterior.smoothed.items():
        expected = np.array([unrolled.moments(f"{name}[{t}]") for t in range(150)])
        assert rows == approx(expected, abs=1e-6)


def test_diverging_forecast_is_rejected():
    network = bn.set_gaussian(build_local_level_model(), "Level(t)", weights={"Level(t-1)": 2})
    with pytest.raises(bn.LimitError, match="grow too large"):
        bn.timeline(network, {"Flow[0]": 1}, forecast=2000)


def test_million_continuous_slices_stay_finite():
    posterior = bn.timeline(build_local_level_model(), data={"Flow": np.tile(NILE_FLOW, 10**4)})
    assert np.isfinite(posterior.smoothed["Level"]).all()


@pytest.fixture(scope="module")
def tank():
    return bn.load(bn.example("leaking-tank"))


def test_switching_smoother_approximates_the_unrolled_network(tank):
    evidence = {f"Gauge[{t}]": tank.evidence[f"Gauge[{t + 14}]"] for t in range(10)}
    exact = bn.Engine(tank.network, "exact", slices=10).query(evidence)
    expected_means = [exact[f"Level[{t}]"]["mean"] for t in range(10)]

    posterior = bn.timeline(tank.network, evidence)

    assert posterior.describe().startswith("Approximate")
    assert posterior.smoothed["Level"][:, 0] == approx(expected_means, abs=0.25)


def test_switching_path_locates_the_leak(tank):
    path = bn.timeline(tank.network, tank.evidence).path["Tank"]
    assert set(path[21:29]) == {"leaking"}
    assert set(path[:16] + path[34:]) == {"sound"}
