"""The views of the differences between two versions of a model."""

from pytest import approx

from bnstudio.core.analysis.network_diff import NetworkChange, NetworkDiff, PosteriorShift
from bnstudio.core.reports.network_diff import build_belief_shifts_view, build_model_changes_view
from tests.core.reports.support import (
    build_axes,
    get_bars,
    get_column,
    get_referenced_nodes,
    get_rows,
    get_tag_colours,
    parse_numbers,
)

CHANGES = [
    NetworkChange("node", "added", "Smoke"),
    NetworkChange("arc", "added", "Smoke", "", "Fire"),
    NetworkChange("arc", "removed", "Alarm", "", "Fire"),
    NetworkChange("row", "changed", "Fire", "0.1 to 0.2"),
]
SHIFTS = [
    PosteriorShift("Night", "Fire", "yes", 0.7, 0.4, 0.3),
    PosteriorShift("Day", "Alarm", "no", 0.5, 0.6, 0.1),
]
DIFF = NetworkDiff(CHANGES, SHIFTS, ["approximate"])
EMPTY_DIFF = NetworkDiff([], [], [])


def test_changes_are_listed_and_counted_by_type():
    view = build_model_changes_view(DIFF)
    assert get_column(view, 1) == ["Smoke", "Fire → Smoke", "Fire → Alarm", "Fire"]
    assert get_column(view, 2) == ["", "", "", "0.1 to 0.2"]
    assert parse_numbers(view.summary) == [1, 2, 1]
    assert get_referenced_nodes(view) == ["Smoke", "Smoke", "Alarm", "Fire"]


def test_additions_removals_and_edits_have_different_highlights():
    view = build_model_changes_view(DIFF)
    assert get_tag_colours(view) == {"Smoke": "good", "Alarm": "danger", "Fire": "evidence"}
    assert view.highlights.highlighted_arcs == {("Fire", "Smoke")}


def test_shifts_give_old_and_new_posteriors(network):
    view = build_belief_shifts_view(network, DIFF)
    assert get_rows(view) == [
        ["Night", "Fire = yes", "0.7", "0.4", "-0.3"],
        ["Day", "Alarm = no", "0.5", "0.6", "+0.1"],
    ]
    assert parse_numbers(view.summary) == [0.7, 0.4]
    assert list(view.warnings) == ["approximate"]


def test_shift_bars_are_signed(network):
    [axes] = build_axes(build_belief_shifts_view(network, DIFF).figure_builder)
    assert get_bars(axes) == approx({"Night: Fire = yes": -0.3, "Day: Alarm = no": 0.1})


def test_identical_versions_give_empty_views(network):
    for view in (
        build_model_changes_view(EMPTY_DIFF),
        build_belief_shifts_view(network, EMPTY_DIFF),
    ):
        assert view.row_count == 0
        assert view.figure_builder is None
        assert not view.highlights.node_tags
