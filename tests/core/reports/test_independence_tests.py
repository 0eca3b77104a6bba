"""The view of implied independences and of their tests on data."""

import pytest

import bnstudio as bn
from bnstudio.core.analysis.independence import IndependenceStatement
from bnstudio.core.analysis.independence_tests import ImpliedIndependences, IndependenceTest
from bnstudio.core.reports.independence_tests import build_implied_independences_view
from tests.core.reports.support import get_column, get_rows, get_tag_colours, parse_numbers

STATEMENT = IndependenceStatement("Alarm", "Smoke", ("Fire",))


@pytest.fixture
def tested_view(network):
    tests = [
        IndependenceTest(STATEMENT, 1200, 0.001, 0.002),
        IndependenceTest(IndependenceStatement("Fire", "Smoke", ()), 900, 0.04, 0.08),
        IndependenceTest(IndependenceStatement("Fire", "Alarm", ())),
    ]
    return build_implied_independences_view(network, ImpliedIndependences(tests, True, ("few",)))


def test_without_data_only_the_statements_are_listed(network):
    view = build_implied_independences_view(network, bn.independences(network))
    assert get_rows(view) == [["Alarm", "Smoke", "Fire"]]
    assert not view.highlights.node_tags


def test_rows_give_sample_sizes_and_p_values(tested_view):
    assert [row[3:6] for row in get_rows(tested_view)] == [
        ["1,200", "0.001", "0.002"],
        ["900", "0.04", "0.08"],
        ["0", "", ""],
    ]


def test_rejected_accepted_and_untestable_statements_have_different_outcomes(tested_view):
    outcomes = get_column(tested_view, -1)
    assert len(set(outcomes)) == 3
    assert ["✗" in outcome for outcome in outcomes] == [True, False, False]


def test_summary_counts_implied_tested_and_rejected_statements(tested_view):
    assert parse_numbers(tested_view.summary) == [3, 2, 1, 5]
    assert list(tested_view.warnings) == ["few"]


def test_only_the_nodes_of_rejected_statements_are_tagged(tested_view):
    assert get_tag_colours(tested_view) == {"Alarm": "danger", "Smoke": "danger"}
