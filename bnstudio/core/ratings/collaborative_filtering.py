"""The recommender: rating prediction by name, with model selection and a baseline fallback."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.table_builder import normalise_cell
from bnstudio.core.errors import DataError
from bnstudio.core.ratings.options import RECOMMENDER_TITLES
from bnstudio.core.ratings.rating_matrix import RatingMatrix
from bnstudio.core.ratings.rating_models import (
    MIN_RATINGS_FOR_HOLDOUT,
    BaselineModel,
    FactorisationModel,
    NeighbourhoodModel,
)
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.tasks import Task, run_task, scale_progress

_UNKNOWN_INDEX = -1
_HOLDOUT_DIVISOR = 5  # One in this many ratings is held out to select the method.
_MAX_HOLDOUT_RATINGS = 3000
_MAX_REPORTED_NEIGHBOURS = 3
_RATING_DECIMALS = 9  # Rounding removes the error of standardising a rating and restoring it.

# An item with fewer ratings than this is recommended last. In a small data set, the threshold is
# the total number of ratings over the divisor.
_MIN_ITEM_SUPPORT = 5
_ITEM_SUPPORT_DIVISOR = 100


class Neighbour(NamedTuple):
    """Another user and their rating of the item, or another item and the user's rating of it.

    The field names are JSON keys of the command line.
    """

    name: str
    weight: float
    rating: float


class RatingPrediction(NamedTuple):
    """The predicted rating of one item.

    Attributes
    ----------
    fallback_reason
        Why the rating is only the baseline, such as "new user", or "" if the model predicted it.
    neighbours
        The neighbours with the largest absolute weights. A baseline has none.
    """

    item: str
    rating: float
    fallback_reason: str
    neighbours: list[Neighbour]


@dataclass(frozen=True, eq=False)
class Recommender:
    """A fitted collaborative filtering model.

    Predictions are clipped to the range of the ratings. A pair with a new user, a new item or no
    neighbour gets the baseline: the mean rating plus the user's and the item's biases.

    Attributes
    ----------
    ratings
        The training data.
    method
        The method in use, which is never "auto".
    rmse_by_method
        The held-out root mean squared error of each method, if "auto" compared them.
    """

    ratings: RatingMatrix
    method: str
    _baseline: BaselineModel
    _model: NeighbourhoodModel | FactorisationModel
    rmse_by_method: dict[str, float] = field(default_factory=dict)

    def predict(self, user: object, item: object) -> RatingPrediction:
        """Predict one user's rating of one item.

        Parameters
        ----------
        user, item
            Names or IDs, as in the data. Letter case is ignored where that is unambiguous.

        Returns
        -------
        RatingPrediction
            The rating, with the neighbours behind it or the reason that it is a baseline.
        """
        [prediction] = run_task(self.predict_items_task(user, [item]))
        return prediction

    def top(self, user: object, count: int = 10) -> list[RatingPrediction]:
        """Recommend the items that a user has not rated.

        Parameters
        ----------
        user
            A name or ID, as in the data. A new user gets the baselines.
        count
            The maximum number of items.

        Returns
        -------
        list of RatingPrediction
            The items in descending order of predicted rating, except that those with very few
            ratings come last.
        """
        return run_task(self.predict_items_task(user, count=count))

    def predict_ratings(self, users: Iterable[object], items: Iterable[object]) -> FloatArray:
        """Predict the ratings of many (user, item) pairs.

        Parameters
        ----------
        users, items
            Names or IDs, with one entry for each pair.

        Returns
        -------
        numpy.ndarray
            One rating for each pair.

        Raises
        ------
        DataError
            If `users` and `items` differ in length.
        """
        user_indices = _look_up_indices(self.ratings.user_index_by_name, users)
        item_indices = _look_up_indices(self.ratings.item_index_by_name, items)
        if len(user_indices) != len(item_indices):
            raise DataError(
                f"Give as many users as items, not {len(user_indices):,} and {len(item_indices):,}."
            )
        values, _ = run_task(self._predict_pairs_task(user_indices, item_indices))
        return self._clip_ratings(values)

    def predict_items_task(
        self, user: object, items: Sequence[object] = (), count: int = 10
    ) -> Task[list[RatingPrediction]]:
        """Predict a user's ratings of `items` or, if that is empty, of the top `count` items."""
        [user_index] = _look_up_indices(self.ratings.user_index_by_name, [user])
        if items:
            item_indices = _look_up_indices(self.ratings.item_index_by_name, items)
        else:
            item_indices = self._find_unrated_items(user_index)

        user_indices = np.full(len(item_indices), user_index)
        values, is_fallback = yield from self._predict_pairs_task(user_indices, item_indices)
        # Rank before clipping, which would tie the best items.
        order = np.arange(len(items)) if items else self._rank_items(item_indices, values)[:count]
        values = self._clip_ratings(values)

        predictions = []
        for i in order:
            item_index = item_indices[i]
            name = normalise_cell(items[i]) if items else self._item_names[item_index]
            if is_fallback[i]:
                fallback_reason = self._get_fallback_reason(user_index, item_index)
                neighbours = []
            else:
                fallback_reason = ""
                neighbours = self._find_top_neighbours(user_index, item_index)
            predictions.append(
                RatingPrediction(name, float(values[i]), fallback_reason, neighbours)
            )
        return predictions

    def compute_rmse_task(self, test_ratings: RatingMatrix) -> Task[float]:
        """Return the root mean squared error on ratings that share this model's indices."""
        values, _ = yield from self._predict_pairs_task(
            test_ratings.user_indices, test_ratings.item_indices
        )
        errors = self._clip_ratings(values) - test_ratings.values
        return float(np.sqrt((errors**2).mean()))

    @cached_property
    def _user_names(self) -> list[str]:
        return list(self.ratings.user_index_by_name)

    @cached_property
    def _item_names(self) -> list[str]:
        return list(self.ratings.item_index_by_name)

    def _predict_pairs_task(
        self, users: IntArray, items: IntArray
    ) -> Task[tuple[FloatArray, BoolArray]]:
        """Return the unclipped rating of each pair of indices, and whether it is a baseline."""
        user_counts, item_counts = self.ratings.rating_counts
        # An unknown index selects the appended 0.
        is_known_user = np.append(user_counts, 0)[users] > 0
        is_known_item = np.append(item_counts, 0)[items] > 0
        is_known = is_known_user & is_known_item

        values = np.full(len(users), np.nan)
        if is_known.any():
            values[is_known] = yield from self._model.predict_task(users[is_known], items[is_known])
        is_fallback = np.isnan(values)
        return np.where(is_fallback, self._baseline.predict(users, items), values), is_fallback

    def _clip_ratings(self, values: FloatArray) -> FloatArray:
        return np.asarray(values.clip(self.ratings.values.min(), self.ratings.values.max()))

    def _find_unrated_items(self, user: int) -> IntArray:
        """Return the items that have ratings, but none by `user`."""
        _, item_counts = self.ratings.rating_counts
        rated_items = self.ratings.item_indices[self.ratings.user_indices == user]
        return np.setdiff1d(np.flatnonzero(item_counts), rated_items)

    def _rank_items(self, items: IntArray, values: FloatArray) -> IntArray:
        """Return the order of `items`: well supported first, then by rating, then by support."""
        _, item_counts = self.ratings.rating_counts
        support = item_counts[items]
        min_support = min(_MIN_ITEM_SUPPORT, len(self.ratings) // _ITEM_SUPPORT_DIVISOR)
        order: IntArray = np.lexsort((-support, -values, support < min_support))
        return order

    def _get_fallback_reason(self, user: int, item: int) -> str:
        user_counts, item_counts = self.ratings.rating_counts
        is_new_user = user == _UNKNOWN_INDEX or user_counts[user] == 0
        is_new_item = item == _UNKNOWN_INDEX or item_counts[item] == 0
        if is_new_user and is_new_item:
            return "new user and item"
        if is_new_user:
            return "new user"
        if is_new_item:
            return "new item"
        return "no neighbour"

    def _find_top_neighbours(self, user: int, item: int) -> list[Neighbour]:
        indices, weights, ratings = self._model.find_neighbours(user, item)
        names = self._item_names if self.method == "items" else self._user_names
        order = np.argsort(-np.abs(weights), kind="stable")

        neighbours = []
        for i in order[:_MAX_REPORTED_NEIGHBOURS]:
            if weights[i] != 0:
                rating = round(float(ratings[i]), _RATING_DECIMALS)
                neighbours.append(Neighbour(names[indices[i]], float(weights[i]), rating))
        return neighbours


def fit_recommender_task(
    ratings: RatingMatrix, method: str = "auto", seed: int = 0
) -> Task[Recommender]:
    """Fit a recommender by one of the methods in `RECOMMENDER_TITLES`.

    "auto" selects the method with the lowest held-out RMSE, or "pearson" if there are too few
    ratings to hold some out.
    """
    if method not in RECOMMENDER_TITLES:
        raise DataError(
            f"There is no method {method!r}. The methods are {format_list(RECOMMENDER_TITLES)}."
        )

    rmse_by_method: dict[str, float] = {}
    if method == "auto" and len(ratings) >= MIN_RATINGS_FOR_HOLDOUT:
        rmse_by_method = yield from _compare_methods_task(ratings, seed)
        method = min(rmse_by_method, key=rmse_by_method.__getitem__)
    elif method == "auto":
        method = "pearson"

    baseline = BaselineModel(ratings)
    model: NeighbourhoodModel | FactorisationModel
    if method == "factorisation":
        model = FactorisationModel(ratings, baseline, seed)
        yield from model.fit_task()
    else:
        model = NeighbourhoodModel(ratings, baseline, method)
    return Recommender(ratings, method, baseline, model, rmse_by_method)


def _compare_methods_task(ratings: RatingMatrix, seed: int) -> Task[dict[str, float]]:
    """Return the RMSE of each method on the same held-out ratings."""
    test_count = min(len(ratings) // _HOLDOUT_DIVISOR, _MAX_HOLDOUT_RATINGS)
    training_ratings, test_ratings = ratings.split_randomly(test_count, np.random.default_rng(seed))

    methods = [method for method in RECOMMENDER_TITLES if method != "auto"]
    step_count = 2 * len(methods)
    rmse_by_method = {}
    for index, method in enumerate(methods):
        fit_task = fit_recommender_task(training_ratings, method, seed)
        recommender = yield from scale_progress(fit_task, 2 * index, step_count)
        score_task = recommender.compute_rmse_task(test_ratings)
        rmse_by_method[method] = yield from scale_progress(score_task, 2 * index + 1, step_count)
    return rmse_by_method


def _look_up_indices(index_by_name: dict[str, int], names: Iterable[object]) -> IntArray:
    """Return the index of each name: an exact match, a unique caseless match, or unknown."""
    texts = list(map(normalise_cell, names))
    indices = np.array([index_by_name.get(text, _UNKNOWN_INDEX) for text in texts], np.int64)
    unmatched_positions = np.flatnonzero(indices == _UNKNOWN_INDEX)
    if not len(unmatched_positions):
        return indices

    index_by_folded_name: dict[str, int] = {}
    for name, index in index_by_name.items():
        folded_name = name.casefold()
        is_ambiguous = folded_name in index_by_folded_name
        index_by_folded_name[folded_name] = _UNKNOWN_INDEX if is_ambiguous else index
    for position in unmatched_positions:
        indices[position] = index_by_folded_name.get(texts[position].casefold(), _UNKNOWN_INDEX)
    return indices
