"""The view and figures of a model comparison."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import bnstudio as bn
from bnstudio.core.reports import model_comparison
from tests.core.reports.support import (
    build_axes,
    get_bars,
    get_column,
    get_error_bars,
    get_legend_labels,
    get_rows,
    parse_numbers,
)


@pytest.fixture(scope="module")
def regression():
    """Return a comparison on y = 2 a - b with slight noise, which the linear model wins."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, 40))
    data = {"a": a, "b": b, "y": 2 * a - b + 0.001 * noise}
    fixed = {"neighbours": {"k": 3}, "linear": {"penalty": 1e-6}}
    return bn.compare(data, "y", models=["neighbours", "linear"], folds=4, fixed=fixed)


@pytest.fixture(scope="module")
def classification():
    """Return a linear SVM on two equal classes that a wide margin in `a` separates."""
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    data = {"a": a + np.repeat([-6, 6], 20), "b": b, "y": ["left"] * 20 + ["right"] * 20}
    return bn.compare(data, "y", models=["svm-linear"], folds=2)


def test_rows_rank_the_models_above_the_baseline(regression):
    view = model_comparison.build_comparison_view(regression)
    assert get_column(view, 0)[:2] == [regression["linear"].title, regression["neighbours"].title]
    assert view.header[1] == "RMSE"
    assert parse_numbers(view.summary) == [4, 40]

    linear, neighbours, baseline = (parse_numbers(cell)[0] for cell in get_column(view, 1))
    assert linear < 0.01 < neighbours < baseline
    assert baseline == approx(regression.prediction_problem.target_values.std(), rel=0.1)


def test_accuracy_is_given_as_a_percentage(classification):
    view = model_comparison.build_comparison_view(classification)
    accuracies = get_column(view, view.header.index("Accuracy"))
    assert accuracies == ["100.0% ± 0.0", "50.0% ± 0.0"]


def test_skipped_model_is_listed_with_its_reason(regression):
    comparison = replace(regression, skip_reasons={"logistic": "The target is numeric."})
    last_row = get_rows(model_comparison.build_comparison_view(comparison))[-1]
    assert last_row[1] == "–"
    assert "The target is numeric." in last_row[-1]


def test_ranking_figure_shows_the_sd_over_folds_and_the_baseline(regression):
    [axes] = build_axes(model_comparison.prepare_ranking_figure(regression))
    rmse = regression["neighbours"].measures["rmse"]
    sd = np.std(rmse.fold_values, ddof=1)
    assert get_error_bars(axes)[1] == approx([rmse.value - sd, rmse.value + sd])
    assert axes.lines[-1].get_xdata()[0] == regression.baseline_measures["rmse"].value


def test_win_probability_figure_has_a_bar_for_each_other_model(regression):
    [axes] = build_axes(model_comparison.prepare_win_probability_figure(regression, "linear"))
    assert get_bars(axes) == approx({regression["neighbours"].title: 1}, abs=0.05)


def test_accurate_predictions_lie_on_the_diagonal(regression):
    [axes] = build_axes(model_comparison.prepare_prediction_error_figure(regression, "linear"))
    observed, predicted = axes.collections[0].get_offsets().T
    assert len(observed) == 40
    assert_allclose(predicted, observed, atol=0.01)


def test_prediction_errors_of_a_classifier_are_a_confusion_matrix(classification):
    confusion, _, _ = build_axes(
        model_comparison.prepare_prediction_error_figure(classification, "svm-linear")
    )
    assert_array_equal(confusion.images[0].get_array(), [[20, 0], [0, 20]])


def test_regression_surface_has_a_fitted_line_and_a_plane(regression):
    line_axes, plane_axes, _ = build_axes(
        model_comparison.prepare_decision_surface_figure(regression, "linear", ("a", "b"))
    )
    slope, _ = np.polyfit(*line_axes.lines[0].get_data(), deg=1)
    assert slope == approx(2, abs=0.4)
    assert (line_axes.get_xlabel(), line_axes.get_ylabel()) == ("a", "y")
    assert (plane_axes.get_xlabel(), plane_axes.get_ylabel()) == ("a", "b")


def test_class_regions_are_drawn_with_the_points_and_support_vectors(classification):
    [axes] = build_axes(
        model_comparison.prepare_decision_surface_figure(classification, "svm-linear", ("a", "b"))
    )
    *_, support_vectors, left_points, right_points = axes.collections
    assert get_legend_labels(axes) == ["left", "right"]
    assert left_points.get_offsets()[:, 0].max() < 0 < right_points.get_offsets()[:, 0].min()
    assert len(support_vectors.get_offsets()) >= 2


def test_class_probabilities_along_one_column_sum_to_one(classification):
    [axes] = build_axes(
        model_comparison.prepare_decision_surface_figure(classification, "svm-linear", ("a",))
    )
    left, right = (line.get_ydata() for line in axes.lines)
    assert_allclose(left + right, 1)
    assert left[0] > 0.5 > left[-1]
