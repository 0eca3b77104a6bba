"""The view of check results."""

import pytest

from bnstudio.core.analysis.checks import CheckResult
from bnstudio.core.analysis.parameters import ParameterRow
from bnstudio.core.reports.checks import build_checks_view, summarise_checks
from tests.core.reports.support import get_column, get_node_refs, get_tag_colours, parse_numbers

RESPONSIBLE_ROWS = [
    ParameterRow("Fire", 0, "", "P(Fire)"),
    ParameterRow("Alarm", 1, "Fire = no", "P(Alarm | no)"),
]
PASSED = CheckResult("pass", "claim 1", "detail 1", "Alarm")
FAILED = CheckResult("fail", "claim 2", "detail 2", "Alarm", RESPONSIBLE_ROWS)
WARNED = CheckResult("warning", "claim 3", "detail 3", "Smoke")


@pytest.fixture
def view():
    return build_checks_view([PASSED, WARNED, FAILED])


@pytest.mark.parametrize(
    ("results", "expected_counts"),
    [
        ([], []),
        ([PASSED] * 2, [2]),
        ([PASSED, PASSED, FAILED], [1, 3]),
        ([PASSED, WARNED, WARNED], [1, 2]),
    ],
)
def test_summary_counts_failures_checks_and_warnings(results, expected_counts):
    summary = summarise_checks(results)
    assert parse_numbers(summary) == expected_counts
    assert ("✗" in summary) == (FAILED in results)


def test_failure_comes_first_followed_by_its_responsible_rows(view):
    assert get_column(view, 0) == ["✗ fail", "", "", "✓ pass", "! warning"]
    assert get_column(view, 2) == ["detail 2", "", "", "detail 1", "detail 3"]
    assert "P(Fire)" in view.get_row(1)[1]
    assert get_node_refs(view) == [
        ("Alarm", None),
        ("Fire", 0),
        ("Alarm", 1),
        ("Alarm", None),
        ("Smoke", None),
    ]


def test_each_node_is_tagged_with_its_worst_outcome(view):
    assert get_tag_colours(view) == {"Alarm": "danger", "Fire": "evidence", "Smoke": "evidence"}
