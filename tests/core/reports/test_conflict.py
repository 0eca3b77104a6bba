"""The view of conflict between findings."""

import math

from pytest import approx

import bnstudio as bn
from bnstudio.core.reports.conflict import build_conflict_view
from tests.core.reports.support import (
    build_axes,
    get_bars,
    get_column,
    get_referenced_nodes,
    get_tag_colours,
    parse_numbers,
)


def build_view(network, evidence):
    return build_conflict_view(network, bn.conflict(bn.Engine(network), evidence))


def test_score_and_surprises_match_the_closed_form(network):
    view = build_view(network, {"Alarm": "yes", "Smoke": "no"})
    # With two findings, each surprise equals the score, log2(P(a) P(b) / P(a, b)).
    expected = math.log2(0.26 * 0.64 / 0.128)

    assert parse_numbers(view.summary)[0] == approx(expected, abs=1e-3)
    assert list(map(float, get_column(view, 1))) == approx([expected] * 2, abs=1e-3)
    [axes] = build_axes(view.figure_builder)
    assert get_bars(axes) == approx({"Alarm = yes": expected, "Smoke = no": expected})


def test_consistent_findings_have_a_negative_score_and_no_tags(network):
    view = build_view(network, {"Alarm": "yes", "Smoke": "yes"})
    assert parse_numbers(view.summary) == approx([math.log2(0.26 * 0.36 / 0.132)], abs=1e-3)
    assert sorted(get_referenced_nodes(view)) == ["Alarm", "Smoke"]
    assert not view.highlights.node_tags


def test_strongly_conflicting_findings_are_tagged(network):
    network = bn.set_table(network, "Alarm", [[0.99, 0.01], [0.01, 0.99]])
    view = build_view(network, {"Fire": "yes", "Alarm": "no"})
    assert get_tag_colours(view) == {"Fire": "danger", "Alarm": "danger"}
    # P(Alarm = no) = 0.794 falls to 0.01 given Fire = yes.
    assert parse_numbers(view.summary) == approx([math.log2(79.4), 79.4], abs=0.01)


def test_single_finding_has_no_score(network):
    assert parse_numbers(build_view(network, {"Alarm": "yes"}).summary) == []


def test_impossible_evidence_names_its_findings_and_has_no_figure(asia):
    view = build_view(asia.network, {"Tuberculosis": "yes", "Either": "no"})
    assert "Tuberculosis = yes" in view.summary
    assert "Tuberculosis or cancer = no" in view.summary
    assert get_column(view, 1) == ["impossible", "impossible"]
    assert view.figure_builder is None
