"""The views of sensitivity, for P(Alarm) = p a + (1 - p) b with p = 0.2, a = 0.9 and b = 0.1."""

import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.reports.sensitivity import build_parameter_changes_view, build_sensitivity_view
from tests.core.reports.support import (
    build_axes,
    get_column,
    get_node_refs,
    get_rows,
    get_tag_numbers,
    get_texts,
    parse_numbers,
)


@pytest.fixture(scope="module")
def sensitivity(engine):
    return bn.sensitivity(engine, "Alarm", "yes", spread=0.5)


@pytest.fixture(scope="module")
def view(sensitivity):
    return build_sensitivity_view(sensitivity)


def test_rows_give_value_derivative_and_range_in_order_of_range(view):
    numbers = [parse_numbers(" ".join(row[1:])) for row in get_rows(view)]
    assert_allclose(
        numbers, [[0.2, 0.8, 0.18, 0.34], [0.1, 0.8, 0.22, 0.3], [0.9, 0.2, 0.25, 0.27]]
    )


def test_summary_gives_the_target_the_parameter_count_and_the_spread(view):
    assert parse_numbers(view.summary)[:3] == [26, 3, 50]


def test_rows_refer_to_cpt_rows(view):
    assert get_node_refs(view) == [("Fire", 0), ("Alarm", 1), ("Alarm", 0)]


def test_nodes_are_tagged_with_their_best_rank(view):
    assert get_tag_numbers(view, "Fire") == [1]
    assert get_tag_numbers(view, "Alarm") == [2]


def test_tornado_bars_extend_from_the_current_value(view):
    [axes] = build_axes(view.figure_builder)
    assert [bar.get_x() for bar in axes.patches] == approx([0.26] * 6)
    assert [bar.get_width() for bar in axes.patches] == approx(
        [-0.08, -0.04, -0.01, 0.08, 0.04, 0.01]
    )
    assert get_texts(axes.get_yticklabels()) == get_column(view, 0)


def test_row_figure_plots_the_target_against_the_parameter(view):
    [axes] = build_axes(view.get_row_figure_builder(0))
    curve, current_point = axes.lines
    priors, posteriors = curve.get_data()

    assert (priors[0], priors[-1]) == (0, 1)
    assert_allclose(posteriors, 0.1 + 0.8 * priors)
    assert_allclose(current_point.get_xydata(), [[0.2, 0.26]])
    assert axes.get_xlabel() == view.get_row(0)[0]


def test_changes_give_the_parameter_values_that_reach_the_goal(sensitivity):
    view = build_parameter_changes_view(sensitivity, 0.5)
    assert sorted(row[1:] for row in get_rows(view)) == [
        ["0.1", "0.4", "+0.3"],
        ["0.2", "0.5", "+0.3"],
    ]

    [axes] = build_axes(view.figure_builder)
    assert axes.lines[-1].get_xdata()[0] == approx(float(view.get_row(0)[2]))


def test_unreachable_goal_has_no_rows_and_no_figure(sensitivity):
    view = build_parameter_changes_view(sensitivity, 0.99)
    assert view.row_count == 0
    assert view.figure_builder is None
    assert parse_numbers(view.summary) == [26, 99]
