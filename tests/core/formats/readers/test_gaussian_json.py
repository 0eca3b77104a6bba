from pytest import approx

from tests.core.formats.sample_files import load_sample, query_beliefs


def test_coefficients_and_variances_give_moments():
    beliefs = query_beliefs(load_sample("gaussian.json"))

    assert beliefs.moments("Y") == approx((7, 13**0.5))
