"""The estimators that extend scikit-learn."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

import bnstudio as bn
from bnstudio.core.evaluation.estimators import (
    LaplaceLogisticRegression,
    SmoothedNeighboursClassifier,
)
from tests.core.evaluation.datasets import make_noise_data

PRIOR_VARIANCE = 4.0
QUERY_POINT = np.array([[2.0]])


@pytest.fixture(scope="module")
def logistic_data():
    """Return one feature, of shape (80, 1), and labels from a logistic model."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(80, 1))
    labels = rng.random(80) < expit(1.5 * features[:, 0] - 0.5)
    return features, labels.astype(int)


@pytest.fixture(scope="module")
def exact_probability(logistic_data):
    """Return the posterior predictive probability at `QUERY_POINT`, by integration on a grid."""
    features, labels = logistic_data
    slopes, intercepts = np.meshgrid(np.linspace(-3, 6, 300), np.linspace(-4, 3, 300))
    logits = slopes[..., None] * features[:, 0] + intercepts[..., None]
    signs = 2 * labels - 1
    log_likelihood = -np.logaddexp(0, -signs * logits).sum(axis=-1)
    log_posterior = log_likelihood - slopes**2 / (2 * PRIOR_VARIANCE)

    probabilities = expit(QUERY_POINT.item() * slopes + intercepts)
    return np.average(probabilities, weights=np.exp(log_posterior - log_posterior.max()))


@pytest.fixture(scope="module")
def laplace_model(logistic_data):
    return LaplaceLogisticRegression(PRIOR_VARIANCE).fit(*logistic_data)


def test_laplace_prediction_is_near_the_exact_one(laplace_model, exact_probability):
    assert laplace_model.predict_proba(QUERY_POINT)[0, 1] == approx(exact_probability, abs=0.02)


def test_laplace_interval_contains_the_exact_prediction(laplace_model, exact_probability):
    lower_bound, upper_bound = laplace_model.predict_interval(QUERY_POINT)[:, 0, 1]
    assert lower_bound < exact_probability < upper_bound


def test_smoothed_neighbours_add_one_vote_from_the_class_prior():
    features = np.array([[0.0], [1], [2], [10]])
    model = SmoothedNeighboursClassifier(n_neighbors=3).fit(features, np.array([0, 0, 0, 1]))
    assert model.predict_proba(np.array([[1.0]]))[0] == approx([3.75 / 4, 0.25 / 4])


@pytest.fixture
def separable_data():
    """Return three classes, one of them rare, that x0 identifies with no within-class variance."""
    data = make_noise_data(90, 2)
    data["y"][:3] = "c"
    _, class_codes = np.unique(data["y"], return_inverse=True)
    data["x0"] = class_codes.astype(float)
    return data


def test_discriminant_classifies_by_a_perfectly_separating_feature(separable_data):
    comparison = bn.compare(separable_data, "y", models=["discriminant"])
    assert comparison["discriminant"].measures["accuracy"].value == 1


def test_fisher_projection_loads_on_a_perfectly_separating_feature(separable_data):
    projection = bn.explore(separable_data, "fisher", by="y")
    assert np.abs(projection.loadings[0]).argmax() == 0
