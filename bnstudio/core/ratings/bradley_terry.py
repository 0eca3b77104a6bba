"""The Bradley-Terry model of paired comparisons: P(a beats b) = logistic(ability a − ability b)."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse.csgraph import connected_components

from bnstudio.core.data.column_parser import ParsedColumn
from bnstudio.core.data.encoding import ColumnSettingsMap, match_columns, read_case_weights
from bnstudio.core.data.settings import ColumnSettings
from bnstudio.core.data.table import DataTable, normalise_name
from bnstudio.core.errors import DataError, LimitError
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, compute_sigmoid
from bnstudio.core.utils.formatting import format_count
from bnstudio.core.utils.tasks import Progress, Task

type _NameArray = NDArray[np.object_]

MAX_PLAYERS = 3000

_PRIOR_SD = 2.0
_MAX_ITERATIONS = 100
_TYPICAL_ITERATIONS = 8  # Only for reporting progress.
_STEP_TOLERANCE = 1e-9

_NAME_PATTERNS_BY_ROLE = {
    "winner": re.compile(r"(winn(er|ing)|won|preferred)( ?(name|id|team|player))?"),
    "loser": re.compile(r"(los(er|ing)|lost|rejected)( ?(name|id|team|player))?"),
    "count": re.compile(r"counts?|weight|freq(uency)?|times|games|wins|n"),
}
_DRAW_LABELS = ("draw", "tie", "tied", "drawn")
_MAX_CASE_SENSITIVE_LENGTH = 2  # Short names are codes, in which "a" and "A" may differ.


@dataclass(frozen=True)
class BradleyTerryResult:
    """A fitted Bradley-Terry model. Its dictionaries are by player, in descending order of ability.

    Attributes
    ----------
    ability, ability_se
        The abilities in log odds, which have mean 0, and their standard errors.
    wins_and_losses
        The weighted numbers of games won and lost. A draw counts as half of each.
    """

    log_likelihood: float
    ability: dict[str, float]
    ability_se: dict[str, float]
    wins_and_losses: dict[str, tuple[float, float]]
    warnings: tuple[str, ...]

    def chance(self, first: object, second: object) -> float:
        """Return the probability that one player beats another.

        Parameters
        ----------
        first, second
            The names or IDs of two players, as in `ability`.

        Returns
        -------
        float
            The probability that `first` beats `second`.

        Raises
        ------
        KeyError
            If either player is unknown.
        """
        log_odds = self.ability[str(first)] - self.ability[str(second)]
        return float(compute_sigmoid(np.array(log_odds)))


class _Games(NamedTuple):
    """The two players and the result of each row: a name, a draw label, or "" if it is missing."""

    first_players: _NameArray
    second_players: _NameArray
    results: _NameArray


def has_pairwise_comparisons(table: DataTable) -> bool:
    """Return whether the table has a column that is named as holding winners."""
    return "winner" in map(_get_column_role, table.columns)


def fit_bradley_terry_task(
    table: DataTable, settings: ColumnSettingsMap
) -> Task[BradleyTerryResult]:
    """Fit the abilities by maximum likelihood, or with a normal prior if that has no solution.

    Each row has a winner and a loser, or two players and a winner that may be "draw".
    """
    players, wins, warnings = _count_wins(table, settings)

    # A finite maximum exists exactly if the graph of wins is strongly connected.
    component_count, _ = connected_components(wins > 0, connection="strong")
    if component_count == 1:
        # The likelihood ignores a shift of all abilities, so penalise only their mean.
        penalty_matrix = np.full(wins.shape, 1 / len(players))
    else:
        penalty_matrix = np.eye(len(players)) / _PRIOR_SD**2
        warnings.append(
            "Some players never lost to the rest, or never beat them, so the abilities have a "
            f"normal prior with standard deviation {_PRIOR_SD:g}."
        )
    abilities, information = yield from _maximise_task(wins, penalty_matrix)

    # The variance of each ability minus the mean ability.
    covariance = np.linalg.inv(information)
    variances = covariance.diagonal() - 2 * covariance.mean(axis=1) + covariance.mean()
    log_win_probabilities = -np.logaddexp(0, abilities - abilities[:, None])

    order = np.argsort(-abilities, kind="stable").tolist()
    return BradleyTerryResult(
        log_likelihood=float((wins * log_win_probabilities).sum()),
        ability={players[i]: float(abilities[i]) for i in order},
        ability_se={players[i]: float(np.sqrt(variances[i])) for i in order},
        wins_and_losses={
            players[i]: (float(wins[i].sum()), float(wins[:, i].sum())) for i in order
        },
        warnings=tuple(warnings),
    )


def _maximise_task(
    wins: FloatArray, penalty_matrix: FloatArray
) -> Task[tuple[FloatArray, FloatArray]]:
    """Maximise log-likelihood − aᵀ penalty_matrix a / 2 over the abilities a, by Newton's method.

    Return the abilities, and the penalised information matrix of the last iteration.
    """
    games = wins + wins.T
    abilities = np.zeros(len(wins))
    for iteration in range(_MAX_ITERATIONS):
        yield Progress(min(iteration / _TYPICAL_ITERATIONS, 1))
        win_probabilities = compute_sigmoid(abilities[:, None] - abilities)
        gradient = (wins - games * win_probabilities).sum(axis=1) - penalty_matrix @ abilities
        variances = games * win_probabilities * win_probabilities.T
        information = np.diag(variances.sum(axis=1)) - variances + penalty_matrix

        step = np.linalg.solve(information, gradient)
        step_size = np.abs(step).max()
        abilities += step / max(1, step_size)  # No ability moves by more than 1.
        if step_size < _STEP_TOLERANCE:
            break
    return abilities, information


def _get_column_role(column_name: str) -> str:
    """Return "winner", "loser" or "count" if the name shows that role, and otherwise ""."""
    for role, pattern in _NAME_PATTERNS_BY_ROLE.items():
        if pattern.fullmatch(normalise_name(column_name)):
            return role
    return ""


def _count_wins(
    table: DataTable, settings: ColumnSettingsMap
) -> tuple[list[str], FloatArray, list[str]]:
    """Return the sorted players, the matrix of how often player i beat player j, and warnings.

    A draw counts as half a win for each player.
    """
    for name in table.columns:
        if _get_column_role(name) == "count" and name not in settings:
            settings = {**settings, name: ColumnSettings(role="weight")}
    first_players, second_players, results = _read_games(table, settings)

    is_complete = (first_players != "") & (second_players != "") & (results != "")
    has_winner = (results == first_players) | (results == second_players)
    is_draw = ~has_winner & np.isin([result.casefold() for result in results], _DRAW_LABELS)
    is_valid = (first_players != second_players) & (has_winner | is_draw)
    invalid_rows = table.row_numbers[is_complete & ~is_valid]
    if len(invalid_rows):
        raise DataError(
            f"Row {invalid_rows[0]:,} needs two different players, and one of them as the winner, "
            "or 'draw'."
        )

    names = np.concatenate([first_players[is_complete], second_players[is_complete]])
    players, codes = np.unique(names.astype(str), return_inverse=True)
    if not 2 <= len(players) <= MAX_PLAYERS:
        raise LimitError(f"There must be from 2 to {MAX_PLAYERS:,} players, not {len(players):,}.")

    first_codes, second_codes = codes.reshape(2, -1)
    first_scores = np.where(is_draw, 0.5, results == first_players)[is_complete]
    weights = read_case_weights(table, settings)[is_complete]
    wins = np.zeros((len(players), len(players)))
    np.add.at(wins, (first_codes, second_codes), first_scores * weights)
    np.add.at(wins, (second_codes, first_codes), (1 - first_scores) * weights)

    warnings = list(table.warnings)
    incomplete_count = len(table) - int(is_complete.sum())
    if incomplete_count:
        warnings.append(f"Left out {format_count(incomplete_count, 'row')} with a missing value.")
    return players.tolist(), wins, warnings


def _read_games(table: DataTable, settings: ColumnSettingsMap) -> _Games:
    """Find the winner column by its name, and the players by name or by their values."""
    columns = []
    columns_by_role: dict[str, ParsedColumn] = {}
    for column, _, _ in match_columns(table, Network(), settings):
        role, _ = column.role_and_reason
        if column.settings.role != "ignore" and role != "weight":
            columns.append(column)
            columns_by_role.setdefault(_get_column_role(column.column.name), column)

    winner_column = columns_by_role.get("winner")
    loser_column = columns_by_role.get("loser")
    if winner_column is None or (loser_column is None and len(columns) < 3):
        raise DataError("Name a column 'winner', beside a 'loser' or the two players.")

    spellings: dict[str, str] = {}
    winners = _read_names(winner_column, spellings)
    if loser_column is not None:
        return _Games(winners, _read_names(loser_column, spellings), winners)

    # One player column is the one that most often equals the winner. The other is the one with the
    # most names that are known to be players.
    candidates = [
        _read_names(column, spellings) for column in columns if column is not winner_column
    ]
    candidates.sort(key=lambda names: -np.mean(names == winners))
    first_players, *other_candidates = candidates
    known_players = {*winners, *first_players}
    second_players = max(
        other_candidates, key=lambda names: sum(name in known_players for name in names)
    )
    return _Games(first_players, second_players, winners)


def _read_names(column: ParsedColumn, spellings: dict[str, str]) -> _NameArray:
    """Return the name in each cell, or "" if it is missing.

    Names that differ only in letter case take the first spelling seen. `spellings` is updated with
    those, so that they agree across columns.
    """
    names, codes = column.encode_identifiers()
    canonical_names = []
    for name in names:
        is_case_sensitive = column.settings.keep_case or len(name) <= _MAX_CASE_SENSITIVE_LENGTH
        key = name if is_case_sensitive else name.casefold()
        canonical_names.append(spellings.setdefault(key, name))
    return np.array([*canonical_names, ""], object)[codes]  # A missing value has code -1.
