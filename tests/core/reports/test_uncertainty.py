"""The view of parameter uncertainty."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.reports.uncertainty import build_uncertainty_view
from tests.core.reports.support import build_axes, get_bars, get_node_refs, get_rows, parse_numbers


@pytest.fixture(scope="module")
def view(engine):
    """Return the view of a root node's probability, which is distributed as Beta(20, 80)."""
    return build_uncertainty_view(bn.uncertainty(engine, "Fire", "yes", experience=100))


def test_summary_gives_the_credible_interval_of_the_beta_distribution(view):
    value, level, low, high, *_ = parse_numbers(view.summary)
    assert (value, level) == (20, 95)
    assert (low, high) == approx((12.8, 28.3), abs=1)


def test_prior_of_a_root_accounts_for_all_of_its_variance(view):
    assert [row[1:3] for row in get_rows(view)] == [["100.0%", "100"]]
    assert get_node_refs(view) == [("Fire", 0)]

    [axes] = build_axes(view.figure_builder)
    assert list(get_bars(axes).values()) == approx([1])


def test_highlighted_intervals_contain_the_posteriors(view):
    for name, expected in {"Fire": 0.2, "Alarm": 0.26, "Smoke": 0.36}.items():
        lower_bounds, upper_bounds = view.highlights.intervals[name]
        assert lower_bounds[0] < expected < upper_bounds[0]
