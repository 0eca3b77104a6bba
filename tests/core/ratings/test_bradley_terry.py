import itertools
import math

import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn

# Player "a" wins twice and draws once.
GAMES_WITH_A_DRAW = {
    "date": [1, 2, 3],
    "home": ["a", "a", "b"],
    "away": ["b", "b", "a"],
    "winner": ["a", "a", "Draw"],
}
WIN_PROBABILITY = 2.5 / 3


def test_baseball_abilities_match_published_values():
    """The 1987 season, from Agresti's Categorical Data Analysis (2002), section 10.6."""
    teams = ["Milwaukee", "Detroit", "Toronto", "New York", "Boston", "Cleveland", "Baltimore"]
    first_team_wins = [7, 9, 7, 7, 9, 11, 7, 5, 11, 9, 9, 7, 7, 8, 12, 6, 7, 10, 7, 12, 6]
    games_per_pair = 13
    rows = []
    pairs = itertools.combinations(teams, 2)
    for (first, second), win_count in zip(pairs, first_team_wins, strict=True):
        rows.append((first, second, win_count))
        rows.append((second, first, games_per_pair - win_count))

    result = bn.standings(pd.DataFrame(rows, columns=["Winner", "Loser", "NumCases"]))

    differences = [result.ability[team] - result.ability["Baltimore"] for team in teams]
    assert differences == approx([1.58, 1.44, 1.29, 1.25, 1.11, 0.68, 0], abs=0.006)


def test_draw_counts_as_half_a_win():
    result = bn.standings(GAMES_WITH_A_DRAW)
    assert result.chance("a", "b") == approx(WIN_PROBABILITY)
    assert result.warnings == ()


def test_standard_error_of_two_players_matches_closed_form():
    # Each ability is half the log odds, whose variance is 1 / (n p (1 − p)).
    log_odds_variance = 1 / (3 * WIN_PROBABILITY * (1 - WIN_PROBABILITY))
    result = bn.standings(GAMES_WITH_A_DRAW)
    assert result.ability_se["a"] == approx(math.sqrt(log_odds_variance) / 2)


def test_unbeaten_player_gets_a_finite_ability_with_a_warning():
    result = bn.standings({"winner": ["a", "a", "b"], "loser": ["b", "c", "c"]})
    assert list(result.ability) == ["a", "b", "c"]
    assert math.isfinite(result.ability["a"])
    assert len(result.warnings) == 1


def test_winner_loser_and_count_columns_are_recognised_by_name():
    games = {"loser_name": ["Bob", "ann"], "winner_name": ["Ann", "BOB"], "count": [10, 1]}
    assert bn.standings(games).chance("Ann", "BOB") == approx(10 / 11)


def test_table_without_a_winner_column_is_rejected():
    with pytest.raises(bn.BnError, match="Name a column 'winner'"):
        bn.standings({"home": ["a", "b"], "away": ["b", "a"]})
