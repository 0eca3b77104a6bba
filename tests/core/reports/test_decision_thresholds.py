"""The view of decision thresholds, on Raiffa's oil wildcatter problem."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.analysis.decision_thresholds import find_decision_thresholds_task
from bnstudio.core.reports.decision_thresholds import build_thresholds_view
from bnstudio.core.utils.tasks import run_task
from tests.core.reports.support import build_axes, get_column, get_legend_labels, get_rows

# Testing costs 10 and has expected utility 22.5, against 20 without it, so it is worth 12.5.
BREAK_EVEN_UTILITY = "-12.5"


@pytest.fixture(scope="module")
def sensitivity():
    return bn.sensitivity(bn.Engine(bn.load(bn.example("oil-wildcatter")).network), "Test")


@pytest.fixture(scope="module")
def view(sensitivity):
    return build_thresholds_view(sensitivity, run_task(find_decision_thresholds_task(sensitivity)))


def test_row_gives_the_break_even_cost_of_the_test(view):
    [row] = [row for row in get_rows(view) if row[2] == BREAK_EVEN_UTILITY]
    assert row[1] == "-10"
    assert "Test" in row[3]


def test_summary_names_the_first_threshold(view):
    assert all(cell in view.summary for cell in view.get_row(0))


def test_row_figure_compares_the_optimal_policy_with_the_current_one(view):
    row_index = get_column(view, 2).index(BREAK_EVEN_UTILITY)
    [axes] = build_axes(view.get_row_figure_builder(row_index))
    optimal_line, current_line, current_point, threshold_line = axes.lines
    utilities = optimal_line.get_xdata()

    assert_allclose(current_line.get_ydata(), 32.5 + utilities)
    assert_allclose(optimal_line.get_ydata(), np.maximum(32.5 + utilities, 20))
    assert_allclose(current_point.get_xydata(), [[-10, 22.5]])
    assert threshold_line.get_xdata()[0] == approx(-12.5)
    assert len(get_legend_labels(axes)) == 2


def test_no_thresholds_give_no_rows_and_no_figure(sensitivity):
    view = build_thresholds_view(sensitivity, [])
    assert view.row_count == 0
    assert view.figure_builder is None
