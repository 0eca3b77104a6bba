"""Forward sampling and likelihood weighting with continuous nodes."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import load_example_network

WASTE_EVIDENCE = {"W": "industrial", "C": -0.9, "L": 1.1}


@pytest.fixture(scope="module")
def waste():
    return load_example_network("waste-incinerator")


def test_sample_standard_deviation_matches_the_exact_prior(waste):
    assert np.std(bn.sample(waste, 20_000)["Mout"]) == approx(0.8603, rel=0.03)


def test_likelihood_weighting_approximates_the_exact_posterior(waste):
    beliefs = bn.Engine(waste, "likelihood-weighting", samples=100_000).query(WASTE_EVIDENCE)
    assert not beliefs.exact
    assert beliefs.moments("D") == approx((3.60767, 0.32585), abs=0.02)
    assert beliefs["B"]["stable"] == approx(0.01225, abs=0.003)
