"""The view of each finding's Shapley value."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.reports.evidence_attribution import build_attribution_view
from tests.core.reports.support import (
    build_axes,
    get_bars,
    get_column,
    get_referenced_nodes,
    get_tag_colours,
    get_tag_numbers,
    parse_numbers,
)

PRIOR = 0.2
GIVEN_ALARM = 0.18 / 0.26
GIVEN_SMOKE = 0.12 / 0.36
GIVEN_BOTH = 0.108 / 0.132
ALARM_SHAPLEY_VALUE = (GIVEN_ALARM - PRIOR + GIVEN_BOTH - GIVEN_SMOKE) / 2
SMOKE_SHAPLEY_VALUE = (GIVEN_SMOKE - PRIOR + GIVEN_BOTH - GIVEN_ALARM) / 2


@pytest.fixture(scope="module")
def view(engine):
    attribution = bn.explain(engine, "Fire", "yes", {"Alarm": "yes", "Smoke": "yes"})
    return build_attribution_view(attribution)


def test_rows_give_shapley_values_in_percentage_points(view):
    assert get_column(view, 0) == ["Alarm = yes", "Smoke = yes"]
    values = [parse_numbers(cell)[0] for cell in get_column(view, 1)]
    assert values == approx([100 * ALARM_SHAPLEY_VALUE, 100 * SMOKE_SHAPLEY_VALUE], abs=0.05)
    assert get_referenced_nodes(view) == ["Alarm", "Smoke"]
    assert not view.warnings


def test_figure_has_a_bar_for_each_finding(view):
    [axes] = build_axes(view.figure_builder)
    assert get_bars(axes) == approx(
        {"Alarm = yes": ALARM_SHAPLEY_VALUE, "Smoke = yes": SMOKE_SHAPLEY_VALUE}
    )


def test_highlights_show_the_paths_and_the_change_in_the_target(view):
    assert get_tag_numbers(view, "Fire") == approx([100 * PRIOR, 100 * GIVEN_BOTH], abs=0.05)
    assert sorted(map(sorted, view.highlights.highlighted_arcs)) == [
        ["Alarm", "Fire"],
        ["Fire", "Smoke"],
    ]


def test_separated_finding_is_muted(network):
    engine = bn.Engine(bn.add_node(network, "Rain"))
    view = build_attribution_view(bn.explain(engine, "Fire", "yes", {"Alarm": "no", "Rain": "yes"}))
    assert get_tag_colours(view) == {"Alarm": "evidence", "Rain": "muted", "Fire": "accent"}
