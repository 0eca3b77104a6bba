"""The confusion matrix, ROC and calibration plots."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from bnstudio.core.evaluation.metrics import ValidationResult
from bnstudio.core.reports.cross_validation import build_validation_figure
from tests.core.reports.support import get_legend_labels, get_texts

# Of the 6 pairs of a sick and a healthy case, 5 are ranked correctly.
TRUE_CODES = np.array([0, 0, 0, 1, 1])
SICK_PROBABILITIES = np.array([0.1, 0.2, 0.7, 0.6, 0.9])


@pytest.fixture(scope="module")
def panels():
    probabilities = np.column_stack([1 - SICK_PROBABILITIES, SICK_PROBABILITIES])
    validation = ValidationResult("Health", ("well", "sick"), TRUE_CODES, probabilities, np.ones(5))
    return build_validation_figure(validation).axes


def test_confusion_matrix_has_true_states_in_rows(panels):
    axes = panels[0]
    assert_array_equal(axes.images[0].get_array(), [[2, 1], [0, 2]])
    assert get_texts(axes.texts) == ["2", "1", "0", "2"]
    assert get_texts(axes.get_yticklabels()) == ["well", "sick"]
    assert "Health" in axes.get_xlabel()


def test_roc_curve_encloses_the_auc(panels):
    _, curve = panels[1].lines
    false_positive_rates, true_positive_rates = curve.get_data()
    assert np.trapezoid(true_positive_rates, false_positive_rates) == approx(5 / 6)


def test_legend_names_the_rarer_of_two_states(panels):
    assert get_legend_labels(panels[2]) == ["sick, AUC 0.833"]


def test_calibration_curve_is_drawn_beside_the_diagonal(panels):
    diagonal, curve = panels[2].lines
    assert_array_equal(diagonal.get_xydata(), [[0, 0], [1, 1]])
    assert_allclose(curve.get_xdata(), [0.1, 0.2, 0.6, 0.7, 0.9])
    assert_allclose(curve.get_ydata(), [0, 0, 1, 0, 1])
