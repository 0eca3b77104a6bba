"""The models behind a recommender: a bias baseline, neighbourhoods and matrix factorisation.

Users and items are indices into a `RatingMatrix`. The models work on ratings divided by their
standard deviation, so the hyperparameters suit any rating scale.
"""

import math
from itertools import batched
from typing import NamedTuple

import numpy as np

from bnstudio.core.ratings import kernels
from bnstudio.core.ratings.rating_matrix import CSRMatrix, RatingMatrix
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.parallel import map_parallel
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

MIN_RATINGS_FOR_HOLDOUT = 100

_BIAS_PENALTY = 4.0
_BASELINE_ITERATIONS = 12

_SIMILARITY_BY_METHOD = {
    "pearson": kernels.PEARSON_SIMILARITY,
    "products": kernels.PRODUCT_SIMILARITY,
    "items": kernels.SHRUNK_PEARSON_SIMILARITY,
}
_MAX_ITEM_NEIGHBOURS = 40
_QUERIES_PER_BATCH = 500
_PARALLEL_BATCHES = 2

# The first two factors are the biases. Each is 1 on the other side.
_FACTOR_COUNT = 40
_BIAS_COUNT = 2
_USER_BIAS = 0
_ITEM_BIAS = 1
_INITIAL_FACTOR_SD = 0.1

_CANDIDATE_PENALTIES = 26 / 2.0 ** np.arange(7)
_MIN_PENALTY_TRIALS = 3
_TRIAL_ITERATIONS = 3
_FINAL_ITERATIONS = 6
_HOLDOUT_DIVISOR = 10  # One in this many ratings is held out to select the penalty.
_MAX_HOLDOUT_RATINGS = 9000

_MIN_COSINE = 0.01  # A user who is less similar than this is not reported as a neighbour.
_MIN_NORM_PRODUCT = 1e-6


class Neighbourhood(NamedTuple):
    """The users or items behind one prediction. An entry with weight 0 is not a neighbour."""

    indices: IntArray
    weights: FloatArray
    ratings: FloatArray


class BaselineModel:
    """The model rating = mean + user bias + item bias, fitted by alternating ridge regression.

    Attributes
    ----------
    mean, scale
        The mean and standard deviation of all ratings. The scale is 1 if the ratings are equal.
    """

    def __init__(self, ratings: RatingMatrix) -> None:
        self.mean = ratings.values.mean()
        self.scale = ratings.values.std() or 1.0

        users = ratings.user_indices
        items = ratings.item_indices
        user_counts, item_counts = ratings.rating_counts
        deviations = ratings.values - self.mean
        user_biases = np.zeros(len(user_counts))
        for _ in range(_BASELINE_ITERATIONS):
            item_biases = _fit_biases(items, deviations - user_biases[users], item_counts)
            user_biases = _fit_biases(users, deviations - item_biases[items], user_counts)

        # The index of an unknown user or item, -1, selects the appended 0.
        self._user_biases = np.append(user_biases, 0)
        self._item_biases = np.append(item_biases, 0)

    def predict(self, users: IntArray, items: IntArray) -> FloatArray:
        """Return the baseline of each (user, item) pair. Either may be unknown."""
        return np.asarray(self.mean + self._user_biases[users] + self._item_biases[items])


def _fit_biases(indices: IntArray, residuals: FloatArray, counts: IntArray) -> FloatArray:
    """Return the mean residual of each user or item, shrunk towards 0."""
    return np.bincount(indices, residuals, minlength=len(counts)) / (counts + _BIAS_PENALTY)


class NeighbourhoodModel:
    """The model rating = centre + similarity-weighted mean of the neighbours' deviations.

    For the methods "pearson" and "products", the neighbours are the other users who rated the item,
    and the centre is the user's mean. For "items", they are the most similar items that the user
    rated, and the centre is the baseline.
    """

    def __init__(self, ratings: RatingMatrix, baseline: BaselineModel, method: str) -> None:
        self._baseline = baseline
        self._measure = _SIMILARITY_BY_METHOD[method]
        self._is_item_based = method == "items"

        user_counts, _ = ratings.rating_counts
        user_sums = np.bincount(ratings.user_indices, ratings.values, minlength=len(user_counts))
        self._user_means = user_sums / np.maximum(user_counts, 1)
        centres = self._get_centres(ratings.user_indices, ratings.item_indices)
        deviations = (ratings.values - centres) / baseline.scale

        # The kernels compare rows, so the matrix has a row for each potential neighbour.
        if self._is_item_based:
            self._matrix = ratings.to_csr_by_item(deviations)
            self._transpose = ratings.to_csr_by_user(deviations)
            self._max_neighbours = _MAX_ITEM_NEIGHBOURS
        else:
            self._matrix = ratings.to_csr_by_user(deviations)
            self._transpose = ratings.to_csr_by_item(deviations)
            self._max_neighbours = len(ratings)

    def predict_task(self, users: IntArray, items: IntArray) -> Task[FloatArray]:
        """Predict one or more pairs of known users and items. A pair with no neighbour gets NaN."""
        rows, columns = self._get_matrix_coordinates(users, items)
        deviations = np.empty(len(rows))

        def predict_batch(queries: IntArray) -> None:
            deviations[queries] = kernels.compute_weighted_deviations(
                rows[queries],
                columns[queries],
                self._matrix.to_tuple(),
                self._transpose.to_tuple(),
                self._measure,
                self._max_neighbours,
            )

        step_count = math.ceil(len(rows) / (_PARALLEL_BATCHES * _QUERIES_PER_BATCH))
        batches = np.array_split(rows.argsort(kind="stable"), _PARALLEL_BATCHES * step_count)
        for step, step_batches in enumerate(batched(batches, _PARALLEL_BATCHES, strict=True)):
            yield Progress(step / step_count)
            map_parallel(predict_batch, step_batches)
        return self._get_centres(users, items) + deviations * self._baseline.scale

    def find_neighbours(self, user: int, item: int) -> Neighbourhood:
        """Return the candidate neighbours of one pair, weighted by their similarity."""
        row, column = self._get_matrix_coordinates(user, item)
        similarities = np.empty(self._matrix.row_count)
        sums = np.empty((self._matrix.row_count, kernels.SUM_COUNT))
        kernels.compute_similarities(
            row,
            self._matrix.to_tuple(),
            self._transpose.to_tuple(),
            self._measure,
            sums,
            similarities,
        )

        neighbours, deviations = self._transpose.get_row(column)
        weights = similarities[neighbours]
        if self._is_item_based:
            weights = weights.clip(min=0)
            centres = self._get_centres(np.full(len(neighbours), user), neighbours)
        else:
            centres = self._get_centres(neighbours, np.full(len(neighbours), item))
        return Neighbourhood(neighbours, weights, centres + deviations * self._baseline.scale)

    def _get_matrix_coordinates[IndexT](self, user: IndexT, item: IndexT) -> tuple[IndexT, IndexT]:
        return (item, user) if self._is_item_based else (user, item)

    def _get_centres(self, users: IntArray, items: IntArray) -> FloatArray:
        if self._is_item_based:
            return self._baseline.predict(users, items)
        return self._user_means[users]


class FactorisationModel:
    """The model rating = mean + scale * (user factors · item factors), with L2 penalties.

    It is fitted by alternating coordinate descent. Run `fit_task` before any prediction.
    """

    def __init__(self, ratings: RatingMatrix, baseline: BaselineModel, seed: int) -> None:
        self._ratings = ratings
        self._baseline = baseline
        self._rng = np.random.default_rng(seed)

        user_shape = (ratings.user_count, _FACTOR_COUNT)
        self._user_factors = self._rng.normal(0, _INITIAL_FACTOR_SD, user_shape)
        self._user_factors[:, _USER_BIAS] = 0
        self._user_factors[:, _ITEM_BIAS] = 1
        self._item_factors = np.zeros((ratings.item_count, _FACTOR_COUNT))
        self._item_factors[:, _USER_BIAS] = 1

    def fit_task(self) -> Task[None]:
        """Select the penalty, if there are enough ratings to hold some out, and fit to all."""
        penalty = _CANDIDATE_PENALTIES[0]
        if len(self._ratings) >= MIN_RATINGS_FOR_HOLDOUT:
            penalty = yield from self._select_penalty_task()

        self._set_training_ratings(self._ratings)
        task = self._update_factors_task(penalty, _FINAL_ITERATIONS)
        yield from scale_progress(task, _MIN_PENALTY_TRIALS, _MIN_PENALTY_TRIALS + 1)

    def predict_task(self, users: IntArray, items: IntArray) -> Task[FloatArray]:
        """Predict pairs of known users and items."""
        yield Progress(0)
        products = (self._user_factors[users] * self._item_factors[items]).sum(axis=1)
        return np.asarray(self._baseline.mean + self._baseline.scale * products)

    def find_neighbours(self, user: int, item: int) -> Neighbourhood:
        """Return the raters of `item`, weighted by their factors' cosine similarity to `user`."""
        neighbours, deviations = self._matrix_by_item.get_row(item)
        neighbour_factors = self._user_factors[neighbours, _BIAS_COUNT:]
        user_factors = self._user_factors[user, _BIAS_COUNT:]
        norm_products = np.linalg.norm(neighbour_factors, axis=1) * np.linalg.norm(user_factors)
        cosines = neighbour_factors @ user_factors / np.maximum(norm_products, _MIN_NORM_PRODUCT)

        weights = np.where((neighbours != user) & (cosines > _MIN_COSINE), cosines, 0)
        ratings = self._baseline.mean + deviations * self._baseline.scale
        return Neighbourhood(neighbours, weights, ratings)

    def _select_penalty_task(self) -> Task[float]:
        """Halve the penalty while the held-out error falls, and return the best penalty.

        Each trial starts from the factors of the previous one. Those of the best trial are kept.
        """
        test_count = min(len(self._ratings) // _HOLDOUT_DIVISOR, _MAX_HOLDOUT_RATINGS)
        training_ratings, test_ratings = self._ratings.split_randomly(test_count, self._rng)
        self._set_training_ratings(training_ratings)

        best_error = math.inf
        best_penalty = _CANDIDATE_PENALTIES[0]
        best_factors = (self._user_factors, self._item_factors)
        for trial_index, penalty in enumerate(_CANDIDATE_PENALTIES):
            # The number of trials is unknown, so any after the minimum repeat the last step.
            step_index = min(trial_index, _MIN_PENALTY_TRIALS - 1)
            step_count = _MIN_PENALTY_TRIALS + 1
            update_task = self._update_factors_task(penalty, _TRIAL_ITERATIONS)
            yield from scale_progress(update_task, step_index, step_count)
            predict_task = self.predict_task(test_ratings.user_indices, test_ratings.item_indices)
            predictions = yield from scale_progress(predict_task, step_index, step_count)

            residuals = predictions - test_ratings.values
            squared_error = float(residuals @ residuals)
            if squared_error < best_error:
                best_error = squared_error
                best_penalty = penalty
                best_factors = (self._user_factors.copy(), self._item_factors.copy())
            elif squared_error > best_error and trial_index + 1 >= _MIN_PENALTY_TRIALS:
                break

        self._user_factors, self._item_factors = best_factors
        return float(best_penalty)

    def _set_training_ratings(self, ratings: RatingMatrix) -> None:
        deviations = (ratings.values - self._baseline.mean) / self._baseline.scale
        self._matrix_by_user = ratings.to_csr_by_user(deviations)
        self._matrix_by_item = ratings.to_csr_by_item(deviations)

    def _update_factors_task(self, penalty: float, iteration_count: int) -> Task[None]:
        """Update the item factors and then the user factors, `iteration_count` times."""
        penalties = np.full(_FACTOR_COUNT, penalty)
        penalties[:_BIAS_COUNT] = _BIAS_PENALTY
        user_factors = self._user_factors
        item_factors = self._item_factors
        for iteration in range(iteration_count):
            yield Progress(iteration / iteration_count)
            _update_rows(self._matrix_by_item, item_factors, user_factors, penalties, _USER_BIAS)
            _update_rows(self._matrix_by_user, user_factors, item_factors, penalties, _ITEM_BIAS)


def _update_rows(
    matrix: CSRMatrix,
    row_factors: FloatArray,
    column_factors: FloatArray,
    penalties: FloatArray,
    constant_factor: int,
) -> None:
    """Run `kernels.update_factors` in parallel, on two ranges of rows with equal rating counts."""

    def update_range(rows: slice) -> None:
        row_offsets = matrix.row_offsets[rows.start : rows.stop + 1]
        submatrix = (row_offsets, matrix.column_indices, matrix.values)
        kernels.update_factors(
            submatrix, row_factors[rows], column_factors, penalties, constant_factor
        )

    middle_row = int(np.searchsorted(matrix.row_offsets, len(matrix.values) / 2))
    row_ranges = [slice(0, middle_row), slice(middle_row, matrix.row_count)]
    map_parallel(update_range, [rows for rows in row_ranges if rows.stop > rows.start])
