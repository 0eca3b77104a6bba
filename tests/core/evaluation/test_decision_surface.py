"""Decision surfaces, and the figures of a comparison."""

import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.evaluation.decision_surface import compute_decision_surface_task
from bnstudio.core.reports import model_comparison
from bnstudio.core.reports.figures import FigureStyle, render_figure
from bnstudio.core.utils.tasks import run_task
from tests.core.evaluation.datasets import (
    DISC_RADIUS,
    FAST_SEARCH,
    make_disc_data,
    make_linear_data,
)


def compare_all_models(target):
    data = make_linear_data(90).assign(z=np.arange(90) % 4)
    network = bn.learn(data, method="tan", target="group").network
    return bn.compare(data, target, network, folds=2, fixed=FAST_SEARCH)


def compute_surface(comparison, model_name, columns):
    return run_task(compute_decision_surface_task(comparison, model_name, columns))


@pytest.fixture(scope="module")
def regression():
    return compare_all_models("y")


@pytest.fixture(scope="module")
def classification():
    return compare_all_models("group")


@pytest.fixture(scope="module")
def disc_surface():
    comparison = bn.compare(make_disc_data(), "inside", models=["svm-rbf"], folds=2)
    return compute_surface(comparison, "svm-rbf", ("x", "y"))


def test_svm_decision_function_changes_sign_across_the_boundary(disc_surface):
    centre_value = disc_surface.decision_values[45, 45]
    corner_value = disc_surface.decision_values[5, 5]
    assert centre_value * corner_value < -1


def test_support_vectors_lie_near_the_boundary(disc_surface):
    x, y = disc_surface.data_points[disc_surface.support_indices].T
    radii = np.hypot(x - 0.5, y - 0.5)
    assert np.median(np.abs(radii - DISC_RADIUS)) < 0.05


def test_every_classifier_has_a_finite_surface(classification):
    for score in classification.scores:
        surface = compute_surface(classification, score.name, ("x", "y"))
        assert np.isfinite(surface.grid_predictions).all(), score.name


def test_every_regressor_has_a_finite_surface_that_follows_the_trend(regression):
    for score in regression.scores:
        surface = compute_surface(regression, score.name, ("x", "z"))
        assert np.isfinite(surface.grid_predictions).all(), score.name

        means = surface.grid_predictions[..., 0]
        assert means[-1].mean() > means[0].mean() + 3, score.name


def test_target_is_rejected_as_an_axis(regression):
    with pytest.raises(bn.DataError, match="'y' is not one of the columns"):
        compute_surface(regression, "linear", ("x", "y"))


@pytest.mark.parametrize("fixture_name", ["regression", "classification"])
def test_comparison_figures_render_as_png(request, fixture_name):
    comparison = request.getfixturevalue(fixture_name)
    figure_builders = [
        model_comparison.prepare_decision_surface_figure(comparison, "svm-rbf", ("x", "z")),
        model_comparison.prepare_prediction_error_figure(comparison, "tan"),
        model_comparison.prepare_win_probability_figure(comparison, "tan"),
    ]
    for build_figure in figure_builders:
        figure = build_figure(FigureStyle(pixel_ratio=1))
        assert render_figure(figure).startswith(b"\x89PNG")
