import numpy as np

from bnstudio.core.data.discretisation import (
    compute_bin_edges,
    format_interval_labels,
    parse_interval_label,
)
from bnstudio.core.data.settings import DiscretisationOptions

VALUES = np.arange(100.0)
SUPERVISED = DiscretisationOptions(method="supervised")


def test_equal_width_edges_divide_the_range():
    assert compute_bin_edges(VALUES, DiscretisationOptions(method="width", count=3)) == [33, 66]


def test_two_quantile_bins_meet_at_the_median():
    assert compute_bin_edges(VALUES**2, DiscretisationOptions(count=2)) == [2500]


def test_explicit_edges_are_sorted():
    options = DiscretisationOptions(method="edges", edges=(7, 2.5))
    assert compute_bin_edges(VALUES, options) == [2.5, 7]


def test_supervised_edges_are_the_class_boundaries():
    classes = np.digitize(VALUES, [30, 80])
    assert compute_bin_edges(VALUES, SUPERVISED, classes) == [30, 80]


def test_supervised_discretisation_has_no_edges_for_unrelated_classes():
    classes = np.arange(100) % 2
    assert compute_bin_edges(VALUES, SUPERVISED, classes) == []


def test_interval_labels_parse_back_to_their_bounds():
    labels = format_interval_labels([-2.5, 1e-7])
    expected = [(-np.inf, np.nextafter(-2.5, -3)), (-2.5, 1e-7), (1e-7, np.inf)]
    assert [parse_interval_label(label) for label in labels] == expected
