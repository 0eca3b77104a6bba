"""The views of recommendations, and of Rasch and Bradley-Terry models."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from bnstudio.core.ratings.bradley_terry import BradleyTerryResult
from bnstudio.core.ratings.collaborative_filtering import Neighbour, RatingPrediction
from bnstudio.core.ratings.rasch import RaschResult
from bnstudio.core.reports.ratings import (
    build_abilities_view,
    build_item_difficulty_view,
    build_recommendations_view,
    build_standings_view,
)
from tests.core.reports.support import (
    build_axes,
    get_bars,
    get_column,
    get_error_bars,
    get_legend_labels,
    get_rows,
    parse_numbers,
)

RASCH = RaschResult(
    log_likelihood=-12.5,
    slope=2,
    slope_se=0.25,
    difficulty={"hard": 1.0, "easy": -0.5},
    difficulty_se={"hard": 0.2, "easy": 0.1},
    person_names=["p1", "p2", "p3"],
    ability=np.array([-1.0, 1.0, 1.0]),
    ability_se=np.array([0.5, 0.4, 0.4]),
    warnings=(),
)
STANDINGS = BradleyTerryResult(
    log_likelihood=-2.25,
    ability={"A": math.log(3), "B": 0.0},
    ability_se={"A": 0.5, "B": 0.25},
    wins_and_losses={"A": (3, 1), "B": (1, 3)},
    warnings=(),
)


@pytest.fixture(scope="module")
def recommendations_view():
    ratings = {
        "user": ["u1", "u1", "u2", "u2", "u3"],
        "item": list("ababa"),
        "rating": [1, 2, 3, 4, 5],
    }
    predictions = [
        RatingPrediction("a", 4.5, "", [Neighbour("Bob", 0.75, 4)]),
        RatingPrediction("b", 3, "no neighbours", []),
    ]
    return build_recommendations_view(bn.recommend(ratings, "pearson"), "u3", predictions)


def test_recommendations_give_ratings_and_neighbours(recommendations_view):
    first_row, second_row = get_rows(recommendations_view)
    assert (first_row[:2], second_row[:2]) == (["a", "4.5"], ["b", "3"])
    assert "Bob" in first_row[2]
    assert parse_numbers(first_row[2]) == [4, 0.75]
    assert parse_numbers(recommendations_view.summary)[:3] == [5, 2, 3]

    [axes] = build_axes(recommendations_view.figure_builder)
    assert get_bars(axes) == {"a": 4.5, "b": 3}


def test_baseline_prediction_gives_its_reason(recommendations_view):
    assert "no neighbours" in recommendations_view.get_row(1)[2]
    assert "no neighbours" in recommendations_view.warnings[-1]


def test_items_are_sorted_by_difficulty():
    view = build_item_difficulty_view(RASCH)
    assert get_rows(view) == [["easy", "-0.5000", "0.1000"], ["hard", "1.0000", "0.2000"]]
    assert parse_numbers(view.summary) == [2, 0.25, -12.5]


def test_item_curves_are_logistic():
    [axes] = build_axes(build_item_difficulty_view(RASCH).figure_builder)
    assert get_legend_labels(axes) == ["easy", "hard"]
    for line, difficulty in zip(axes.lines, [-0.5, 1], strict=True):
        abilities, probabilities = line.get_data()
        assert_allclose(probabilities, 1 / (1 + np.exp(-2 * (abilities - difficulty))))


def test_abilities_have_a_row_for_each_person_and_a_histogram():
    view = build_abilities_view(RASCH)
    assert get_column(view, 0) == ["p1", "p2", "p3"]
    assert get_rows(view)[0] == ["p1", "-1.0000", "0.5000"]

    [axes] = build_axes(view.figure_builder)
    assert [bar.get_height() for bar in axes.patches if bar.get_height()] == [1, 2]


def test_standings_give_records_and_the_leaders_win_probability():
    view = build_standings_view(STANDINGS)
    assert get_rows(view) == [
        ["A", "1.0986", "0.5000", "3", "1"],
        ["B", "0.0000", "0.2500", "1", "3"],
    ]
    assert parse_numbers(view.summary) == [75, -2.25]


def test_standings_figure_has_error_bars_of_one_standard_error():
    [axes] = build_axes(build_standings_view(STANDINGS).figure_builder)
    assert_allclose(get_error_bars(axes), [[math.log(3) - 0.5, math.log(3) + 0.5], [-0.25, 0.25]])
