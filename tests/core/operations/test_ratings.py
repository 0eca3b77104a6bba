"""The kind of a ratings table is the saved one, or else is detected."""

import pytest

from bnstudio.core.data.table_builder import as_table
from bnstudio.core.learning.options import RatingsOptions
from bnstudio.core.operations.ratings import resolve_ratings_kind

PAIRS = {"winner": ["A", "B"], "loser": ["B", "A"]}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (PAIRS, "pairs"),
        ({"Q1": ["yes", "no"], "Q2": ["no", "no"]}, "answers"),
        ({"user": ["u", "v"], "item": ["i", "j"], "rating": [4, 2]}, "ratings"),
    ],
)
def test_kind_is_detected(columns, expected):
    assert resolve_ratings_kind(as_table(columns), RatingsOptions()) == expected


def test_saved_kind_overrides_detection():
    assert resolve_ratings_kind(as_table(PAIRS), RatingsOptions(kind="grid")) == "grid"
