"""Sampling cases from a discrete network."""

import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import load_example_network


@pytest.fixture(scope="module")
def asia_cases():
    return bn.sample(load_example_network("asia"), 100_000, seed=4, missing=0.2)


def test_requested_fraction_of_values_is_missing(asia_cases):
    assert asia_cases["Dyspnoea"].count(None) == approx(20_000, rel=0.03)


def test_state_frequency_matches_the_prior(asia_cases):
    observed_states = [state for state in asia_cases["Dyspnoea"] if state is not None]
    assert observed_states.count("yes") / len(observed_states) == approx(0.436, abs=0.007)


def test_impossible_configuration_is_never_sampled(asia_cases):
    assert ("yes", "no") not in zip(asia_cases["Lung cancer"], asia_cases["Either"], strict=True)
