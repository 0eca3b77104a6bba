"""Classification metrics, against values that were calculated from their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from bnstudio.core.evaluation.metrics import ValidationResult


@pytest.fixture
def result():
    """Return four predictions, of which the second is wrong."""
    probabilities = np.array([[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.3, 0.6], [0.5, 0.4, 0.1]])
    true_codes = np.array([0, 1, 2, 0])
    return ValidationResult("T", ("a", "b", "c"), true_codes, probabilities, np.ones(4))


def test_accuracy_is_the_fraction_of_correct_modes(result):
    assert result.accuracy == 0.75


def test_accuracy_is_weighted_by_case(result):
    weighted_result = replace(result, weights=np.array([1.0, 5, 1, 1]))
    assert weighted_result.accuracy == 3 / 8


def test_top_k_accepts_the_second_most_probable_state(result):
    assert result.top_k(2) == 1


def test_log_loss_is_the_mean_negative_log_probability_of_the_true_state(result):
    assert result.log_loss == approx(-np.log([0.7, 0.3, 0.6, 0.5]).mean())


def test_confusion_matrix_has_a_row_for_each_true_state(result):
    assert result.confusion.tolist() == [[2, 0, 0], [1, 0, 0], [0, 0, 1]]


def test_auc_counts_a_tie_as_one_half(result):
    assert result.auc(0) == 3.5 / 4


def test_auc_is_one_half_without_positive_cases(result):
    assert replace(result, true_codes=np.zeros(4, np.int64)).auc(1) == 0.5


def test_calibration_curve_omits_empty_bins(result):
    mean_predictions, observed_frequencies = result.compute_calibration_curve(0)
    assert mean_predictions.tolist() == [0.1, 0.5, 0.7]
    assert observed_frequencies.tolist() == [0, 0.5, 1]


def test_description_omits_top_k_that_covers_every_state(result):
    assert result.describe() == "Accuracy 75.0%, top 2 100.0%, log loss 0.6912, on 4 cases"
