"""Scatter plots."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bnstudio.core.reports import scatter
from bnstudio.core.reports.figures import PRINT_STYLE
from tests.core.reports.support import get_legend_labels, get_texts

POINTS = np.arange(24.0).reshape(12, 2)


@pytest.fixture
def axes():
    return PRINT_STYLE.create_figure().subplots()


def get_point_counts(axes):
    return [len(collection.get_offsets()) for collection in axes.collections]


def test_small_sample_keeps_every_point():
    assert_array_equal(scatter.sample_point_indices(5), range(5))


def test_large_sample_is_limited_sorted_and_repeatable():
    indices = scatter.sample_point_indices(10_000)
    assert len(indices) == scatter.MAX_POINTS
    assert (np.diff(indices) > 0).all()
    assert_array_equal(indices, scatter.sample_point_indices(10_000))


def test_jitter_moves_only_categorical_coordinates():
    offsets = np.abs(scatter.add_jitter(POINTS, [True, False]) - POINTS)
    assert 0 < offsets[:, 0].max() < 0.5
    assert not offsets[:, 1].any()


def test_each_state_and_missing_values_form_a_group(axes):
    codes = np.array([0] * 7 + [1] * 4 + [np.nan])
    scatter.draw_points(axes, POINTS, codes, ["a", "b"], "Class", PRINT_STYLE)
    assert get_point_counts(axes) == [7, 4, 1]
    assert_array_equal(axes.collections[1].get_offsets(), POINTS[7:11])
    assert get_legend_labels(axes)[:2] == ["a", "b"]
    assert axes.get_legend().get_title().get_text() == "Class"


def test_states_beyond_the_palette_are_merged(axes):
    scatter.draw_points(axes, POINTS, np.arange(12.0), list("abcdefghijkl"), "", PRINT_STYLE)
    assert get_point_counts(axes) == [1] * 9 + [3]


def test_numeric_values_get_a_colour_bar(axes):
    scatter.draw_points(axes, POINTS, np.arange(12.0), (), "Age", PRINT_STYLE)
    _, colour_bar = axes.figure.axes
    assert colour_bar.get_ylabel() == "Age"
    assert colour_bar.get_ylim() == (0, 11)


def test_state_names_label_the_ticks(axes):
    scatter.set_state_ticks(axes, ["a", "b"], ["x", "y", "z"])
    assert get_texts(axes.get_xticklabels()) == ["a", "b"]
    assert get_texts(axes.get_yticklabels()) == ["x", "y", "z"]
