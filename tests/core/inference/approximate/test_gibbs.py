"""Blocked Gibbs sampling."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.inference.approximate import gibbs_blocks, sampler_selection
from tests.core.inference.support import assert_intervals_have_nominal_coverage
from tests.support import (
    build_binary_network,
    build_random_network,
)


@pytest.fixture
def minimal_blocks(monkeypatch):
    """Block only variables that zeros couple, as in a network too large to be a single block."""
    monkeypatch.setattr(gibbs_blocks, "_COUPLING_TIERS", ())
    monkeypatch.setattr(
        sampler_selection,
        "build_gibbs_blocks",
        lambda flat_network, evidence, _: gibbs_blocks.build_gibbs_blocks(
            flat_network, evidence, 0
        ),
    )


@pytest.mark.usefixtures("minimal_blocks")
def test_intervals_account_for_slow_mixing():
    assert_intervals_have_nominal_coverage("gibbs", 2000)


@pytest.mark.parametrize(
    ("sweep_count", "thinning", "kept_count"), [(100, 1, 100), (100, 7, 15), (5, 9, 1), (1, 1, 1)]
)
def test_thinning_keeps_every_kth_sweep(sweep_count, thinning, kept_count):
    engine = bn.Engine(
        build_random_network(0),
        "gibbs",
        samples=sweep_count,
        thinning=thinning,
        chains=3,
        burn_in=4,
    )
    beliefs = engine.query()
    assert beliefs.report.samples == 3 * kept_count
    assert sum(beliefs["N3"].values()) == approx(1)


@pytest.mark.usefixtures("minimal_blocks")
def test_chains_that_do_not_mix_give_a_warning():
    network = build_binary_network(A=("", [0.5]), B=("A", [1e-9, 1 - 1e-9]), C=("B", [0.4, 0.6]))
    beliefs = bn.Engine(network, "gibbs", chains=8, samples=500).query({"C": "1"})
    assert beliefs.report.r_hat > 2
    assert "chains disagree" in beliefs.warnings[0]


def test_full_conditional_includes_the_children():
    network = build_binary_network(A=("", [0.5]), B=("A", [0.2, 0.9]))
    assert bn.Engine(network, "gibbs").query({"B": "1"})["A"]["1"] == approx(9 / 11, abs=0.01)
