"""The view of arc strengths."""

import pytest
from pytest import approx

from bnstudio.core.analysis.arc_strength import ArcStrength
from bnstudio.core.reports.arc_strength import build_arc_strengths_view
from tests.core.reports.support import build_axes, get_bars, get_referenced_nodes, get_rows


@pytest.fixture
def view(network):
    strengths = [ArcStrength("Fire", "Alarm", 0.8), ArcStrength("Fire", "Smoke", 0.3)]
    return build_arc_strengths_view(network, strengths)


def test_each_arc_has_a_row_that_refers_to_its_child(view):
    assert list(view.header) == ["From", "To", "Strength"]
    assert get_rows(view) == [["Fire", "Alarm", "0.800"], ["Fire", "Smoke", "0.300"]]
    assert get_referenced_nodes(view) == ["Alarm", "Smoke"]


def test_highlights_hold_the_strengths(view):
    assert view.highlights.arc_strengths == {("Fire", "Alarm"): 0.8, ("Fire", "Smoke"): 0.3}


def test_figure_has_a_bar_for_each_arc(view):
    [axes] = build_axes(view.figure_builder)
    assert get_bars(axes) == approx({"Fire → Alarm": 0.8, "Fire → Smoke": 0.3})
