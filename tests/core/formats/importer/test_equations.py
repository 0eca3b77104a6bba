import numpy as np
import pytest
from pytest import approx

from tests.core.formats.sample_files import load_edited_sample, load_sample, query_beliefs

# The equation of the node 'Square' in equations.xdsl, which gives it no intervals.
SQUARE_EQUATION = "(U&gt;=0 ? U^2 : 0)"


@pytest.fixture(scope="module")
def project():
    return load_sample("equations.xdsl")


@pytest.fixture(scope="module")
def beliefs(project):
    return query_beliefs(project)


def test_linear_gaussian_equation_becomes_continuous_node(project, beliefs):
    expected_mean = 2 * 1 + 0.75 * 10
    expected_variance = 16 + 0.25 + 100 * 0.1875

    assert project.network["Y"].is_continuous
    assert beliefs.moments("Y") == approx((expected_mean, expected_variance**0.5))


def test_nonlinear_equation_is_discretised(beliefs):
    assert beliefs.moments("Square")[0] == approx(4 / 3, abs=0.02)


def test_untranslatable_equation_is_withheld(beliefs):
    assert beliefs.withheld_nodes == {"Strange"}


@pytest.mark.parametrize(
    ("equation", "expected_mean"),
    [
        ("Choose(U>0.5 ? 1 : 0,10,20)", 17.5),
        ("Switch(U>1,1,10,20)", 15),
        ("Bernoulli(0.0001)*1000000", 100),
        ("Poisson(0.00001)", 0.00001),
        ("1e-14*Uniform(0,1)", 5e-15),
        ("Binomial(1000,0.7)", 700),
        ("Lognormal(0,1)", np.exp(0.5)),
    ],
)
def test_inferred_scale_preserves_mean(tmp_path, equation, expected_mean):
    project = load_edited_sample("equations.xdsl", SQUARE_EQUATION, equation, tmp_path)

    mean, _ = query_beliefs(project).moments("Square")

    assert mean == approx(expected_mean, rel=0.02, abs=0)


def test_choose_with_random_selector_is_withheld(tmp_path):
    equation = "Choose(Binomial(2,0.5),1,2,3)"

    project = load_edited_sample("equations.xdsl", SQUARE_EQUATION, equation, tmp_path)

    assert "Square" in query_beliefs(project).withheld_nodes
