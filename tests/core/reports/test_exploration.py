"""The views of projections and clusterings."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.reports.exploration import build_exploration_view
from tests.core.reports.support import (
    build_axes,
    get_column,
    get_legend_labels,
    get_rows,
    parse_numbers,
)

# Two groups of four points. The columns are uncorrelated, with variances 9.25 and 0.25.
DATA = {
    "x": [-3.5, -3.5, -2.5, -2.5, 2.5, 2.5, 3.5, 3.5],
    "y": [-0.5, 0.5] * 4,
    "group": ["left"] * 4 + ["right"] * 4,
}
VARIANCE_RATIOS = [9.25 / 9.5, 0.25 / 9.5]


def explore(method, count):
    columns = {name: {"role": "number"} for name in "xy"}
    return bn.explore(DATA, method, ["x", "y"], count, standardise=False, columns=columns)


@pytest.fixture(scope="module")
def projection():
    return explore("pca", 2)


def test_projection_lists_variance_ratios_and_loadings(projection):
    view = build_exploration_view(projection)
    ratios, *loadings = get_rows(view)
    assert list(view.header[1:]) == ["PC1", "PC2"]
    assert ratios[1:] == ["97.4%", "2.6%"]
    assert get_column(view, 0)[1:] == ["x", "y"]
    assert_allclose(np.abs(np.array(loadings)[:, 1:].astype(float)), np.eye(2))
    assert parse_numbers(view.summary) == [2, 2, 100]


def test_figure_plots_the_selected_components_and_the_scree(projection):
    plane, scree = build_axes(build_exploration_view(projection, "", (1, 0)).figure_builder)
    assert (plane.get_xlabel(), plane.get_ylabel()) == ("PC2", "PC1")
    expected_points = np.abs([DATA["y"], DATA["x"]]).T
    assert_allclose(np.abs(plane.collections[0].get_offsets()), expected_points)
    assert [bar.get_height() for bar in scree.patches] == approx(VARIANCE_RATIOS)


def test_points_can_be_coloured_by_a_column(projection):
    plane, _ = build_axes(build_exploration_view(projection, "group").figure_builder)
    assert get_legend_labels(plane) == ["left", "right"]


def test_clustering_lists_sizes_and_centres():
    view = build_exploration_view(explore("k-means", 2))
    sizes, x_centres, _ = get_rows(view)
    assert sizes[1:] == ["50.0%", "50.0%"]
    assert sorted(map(float, x_centres[1:])) == [-3, 3]

    plane, _ = build_axes(view.figure_builder)
    assert [len(group.get_offsets()) for group in plane.collections] == [4, 4]


def test_criterion_is_plotted_if_it_chose_the_count(projection):
    view = build_exploration_view(replace(projection, criterion_by_count={1: 0.2, 2: 0.7, 3: 0.4}))
    _, axes = build_axes(view.figure_builder)
    criterion_line, chosen_line = axes.lines
    assert_allclose(criterion_line.get_xydata(), [[1, 0.2], [2, 0.7], [3, 0.4]])
    assert chosen_line.get_xdata()[0] == 2
