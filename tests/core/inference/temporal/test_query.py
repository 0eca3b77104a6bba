"""Filtering, smoothing, forecasting and Viterbi paths in dynamic Bayesian networks."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import sample_temporal_evidence
from tests.support import build_hmm, build_random_hybrid_network


@pytest.fixture(scope="module")
def umbrella():
    return bn.load(bn.example("umbrella"))


def assert_matches_unrolled_network(posterior, evidence, views):
    """Assert that the "filtered" or "smoothed" `views` match exact inference after unrolling."""
    engine = bn.Engine(posterior.network, "exact", slices=posterior.slices)
    assert posterior.log_evidence == approx(engine.query(evidence).log_evidence, abs=1e-8)
    for view, t in itertools.product(views, range(posterior.slices)):
        visible_evidence = evidence
        if view == "filtered":
            # A key ends with a one-digit slice index in brackets.
            visible_evidence = {key: evidence[key] for key in evidence if int(key[-2]) <= t}
        beliefs = engine.query(visible_evidence)
        for name, rows in posterior.get_marginals(view).items():
            expected = list(beliefs[f"{name}[{t}]"].values())
            assert rows[t] == approx(expected, abs=1e-6), (view, name, t)


@pytest.mark.parametrize(
    ("observations", "filtered", "smoothed", "path", "path_probability", "likelihood"),
    [
        (
            "11011",
            [0.818182, 0.883357, 0.190668, 0.730794, 0.867339],
            [0.867339, 0.820419, 0.307484, 0.820419, 0.867339],
            "11011",
            0.011573604,
            0.0343037005,
        ),
        (
            "10101",
            [0.818182, 0.173804, 0.725081, 0.152472, 0.717684],
            [0.717684, 0.2324, 0.607195, 0.2324, 0.717684],
            "10001",
            0.002286144,
            0.0159494095,
        ),
    ],
)
def test_umbrella_posteriors_match_the_reference(
    umbrella, observations, filtered, smoothed, path, path_probability, likelihood
):
    state_by_digit = {"1": "yes", "0": "no"}
    posterior = bn.timeline(
        umbrella.network, data={"Umbrella": [state_by_digit[day] for day in observations]}
    )
    assert posterior.filtered["Rain"][:, 0] == approx(filtered, abs=1e-6)
    assert posterior.smoothed["Rain"][:, 0] == approx(smoothed, abs=1e-6)
    assert posterior.path["Rain"] == [state_by_digit[day] for day in path]
    assert np.exp([posterior.log_path, posterior.log_evidence]) == approx(
        [path_probability, likelihood]
    )


def test_forecast_decays_to_the_stationary_distribution(umbrella):
    forecast = bn.timeline(umbrella.network, umbrella.evidence, forecast=3).forecast["Rain"]
    assert forecast[:, 0] == approx(0.5 + 0.367339 * 0.4 ** np.arange(1, 4), abs=1e-6)


def test_stationary_distribution_matches_the_closed_form():
    network = build_hmm([1, 0], [[0.7, 0.3], [0.4, 0.6]], np.eye(2))
    assert bn.stationary(network, "H") == approx({"0": 4 / 7, "1": 3 / 7})


@pytest.fixture
def left_to_right_hmm():
    return build_hmm(
        initial_distribution=[0.9, 0.1, 0],
        transition_matrix=[[0.5, 0.3, 0.2], [0, 0.6, 0.4], [0, 0, 1]],
        emission_matrix=[[0.7, 0.3], [0.4, 0.6], [0.8, 0.2]],
    )


def test_left_to_right_hmm_matches_the_reference(left_to_right_hmm):
    posterior = bn.timeline(left_to_right_hmm, data={"V": list("010")})
    assert np.exp([posterior.log_evidence, posterior.log_path]) == approx([0.153823, 0.036288])
    assert posterior.smoothed["H"][0] == approx([0.930934, 0.069066, 0], abs=1e-6)
    assert posterior.path["H"] == list("012")


def test_impossible_evidence_names_its_slice(left_to_right_hmm):
    with pytest.raises(bn.ImpossibleEvidenceError, match="slice 2"):
        bn.timeline(left_to_right_hmm, {"H[1]": "2", "H[2]": "0", "V[5]": "1"})


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("discrete_count", "continuous_count", "max_lag"), [(3, 0, 1), (2, 0, 3), (0, 3, 1), (0, 2, 3)]
)
def test_posterior_matches_the_unrolled_network(discrete_count, continuous_count, max_lag, seed):
    network = build_random_hybrid_network(seed, discrete_count, continuous_count, max_lag)
    evidence = sample_temporal_evidence(network, 5, seed)
    posterior = bn.timeline(network, evidence, forecast=1)
    assert posterior.exact
    assert_matches_unrolled_network(posterior, evidence, ["filtered", "smoothed"])
    if discrete_count:
        arcs = (*network.arcs, *network.temporal_arcs)
        # The path covers the parents of arcs in a slice, and both ends of temporal arcs.
        path_names = {*arc[:-1] for arc in arcs}
        over = [f"{name}[{t}]" for name in path_names for t in range(6)]
        [best] = bn.Engine(network, slices=6).explanations(evidence, over)
        assert posterior.log_path == approx(best.log_probability)


@pytest.mark.parametrize(
    "finding", [bn.Likelihood([3, 1]), bn.RuledOut("no"), bn.Do("no"), bn.Soft([0.3, 0.7])]
)
@pytest.mark.parametrize("name", ["Rain[2]", "Umbrella[2]"])
def test_every_finding_type_matches_the_unrolled_network(umbrella, name, finding):
    evidence = {**umbrella.evidence, name: finding}
    posterior = bn.timeline(umbrella.network, evidence)
    assert_matches_unrolled_network(posterior, evidence, ["filtered", "smoothed"])


def test_million_discrete_slices_do_not_underflow_and_use_linear_memory():
    network = build_hmm([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], np.full((2, 2), 0.5))
    slice_count = 10**6
    observations = np.arange(slice_count) % 2
    # A short query loads the kernels before memory is traced.
    assert bn.timeline(network, data={"V": observations[:2000]}).log_evidence == approx(
        -1386.294361
    )

    tracemalloc.start()
    posterior = bn.timeline(network, data={"V": observations})
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert posterior.log_evidence == approx(slice_count * math.log(0.5))
    assert peak_bytes < 400 * slice_count


def test_finding_without_a_slice_is_rejected(umbrella):
    with pytest.raises(bn.EvidenceError, match=r"Rain\[0\]"):
        bn.timeline(umbrella.network, {"Rain": "yes"})


def test_forecast_beyond_the_limit_is_rejected(umbrella):
    with pytest.raises(bn.LimitError):
        bn.timeline(umbrella.network, forecast=10**9)


@pytest.mark.parametrize("seed", range(12))
def test_switching_filter_with_every_component_matches_the_unrolled_network(seed):
    network = build_random_hybrid_network(seed, 1, 2, max_lag=1, sparsity=0.2)
    evidence = sample_temporal_evidence(network, 4, seed)
    posterior = bn.timeline(network, evidence, component_count=81)
    views = ["filtered", "smoothed"] if posterior.exact else ["filtered"]
    assert_matches_unrolled_network(posterior, evidence, views)
