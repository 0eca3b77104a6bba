"""Hyperparameter tuning of a scikit-learn estimator, by grid search with inner cross-validation.

Unlike scikit-learn's `GridSearchCV`, it is a task, so it reports progress and can be cancelled.
"""

import itertools
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.model_registry import ModelSpec
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.tasks import Progress, Task

INNER_FOLD_COUNT = 3
_MAX_TUNING_ROWS = 1500


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The encoded training rows of an estimator, in random order.

    Attributes
    ----------
    features
        The encoded features, of shape (rows, features).
    targets
        The class codes or standardised target values, of shape (rows,).
    source_rows
        The index of each row in the data table. A row of the table may occur more than once.
    is_classification
        Whether the target is discrete.
    """

    features: FloatArray
    targets: NDArray[Any]
    source_rows: IntArray
    is_classification: bool


def build_estimator(spec: ModelSpec, settings: Mapping[str, Any], training_set: TrainingSet) -> Any:
    """Return an unfitted estimator. `settings` has a value for each hyperparameter's keyword."""
    row_count, feature_count = training_set.features.shape
    neighbour_count = settings.get("n_neighbors", 0)
    if neighbour_count > row_count:
        raise DataError(
            f"k is {neighbour_count:,}, but there are only {row_count:,} training rows."
        )

    keywords = dict(spec.fixed_keywords)
    for hyperparameter in spec.hyperparameters.values():
        value = settings[hyperparameter.keyword]
        keywords[hyperparameter.keyword] = hyperparameter.to_estimator_value(value, feature_count)

    estimator_class = pkgutil.resolve_name(spec.get_estimator_path(training_set.is_classification))
    return estimator_class(**keywords)


def search_grid_task(
    spec: ModelSpec, candidates: Mapping[str, tuple[Any, ...]], training_set: TrainingSet
) -> Task[dict[str, Any]]:
    """Return the combination of `candidates`, by keyword, with the lowest cross-validated loss."""
    combinations = itertools.product(*candidates.values())
    grid = [dict(zip(candidates, values, strict=True)) for values in combinations]
    if len(grid) == 1:
        return grid[0]

    losses = []
    for grid_index, settings in enumerate(grid):
        yield Progress(grid_index / len(grid))
        if settings.get("n_neighbors", 0) > len(training_set.targets) / 2:
            losses.append(np.inf)
        else:
            estimator = build_estimator(spec, settings, training_set)
            losses.append(_compute_cross_validated_loss(estimator, training_set))
    return grid[int(np.argmin(losses))]


def _compute_cross_validated_loss(estimator: Any, training_set: TrainingSet) -> float:
    """Return the total loss over inner folds of the first rows; infinity if a fold is degenerate.

    The loss is the squared error for a regressor, the log loss for a classifier that has
    probabilities, and the error count for one that has none.
    """
    features = training_set.features[:_MAX_TUNING_ROWS]
    targets = training_set.targets[:_MAX_TUNING_ROWS]
    fold_indices = _assign_inner_folds(training_set)
    min_training_rows = max(getattr(estimator, "n_neighbors", 0), 1)

    loss = 0.0
    for fold in range(INNER_FOLD_COUNT):
        is_held_out = fold_indices == fold
        training_targets = targets[~is_held_out]
        test_targets = targets[is_held_out]
        is_too_small = len(test_targets) == 0 or len(training_targets) < min_training_rows
        if is_too_small or np.ptp(training_targets) == 0:
            return np.inf

        estimator.fit(features[~is_held_out], training_targets)
        test_features = features[is_held_out]
        if not training_set.is_classification:
            loss += ((estimator.predict(test_features) - test_targets) ** 2).sum()
        elif hasattr(estimator, "predict_proba"):
            is_true_class = test_targets[:, None] == estimator.classes_
            likelihoods = (estimator.predict_proba(test_features) * is_true_class).sum(axis=1)
            # The offset keeps the loss finite where the true class has probability zero.
            loss -= np.log(likelihoods + 1 / len(targets)).sum()
        else:
            loss += (estimator.predict(test_features) != test_targets).sum()
    return float(loss)


def _assign_inner_folds(training_set: TrainingSet) -> IntArray:
    """Return a fold for each tuning row, stratified by class. Copies of a row share a fold."""
    source_rows = training_set.source_rows[:_MAX_TUNING_ROWS]
    _, first_indices, inverse_indices = np.unique(
        source_rows, return_index=True, return_inverse=True
    )
    if training_set.is_classification:
        order = np.lexsort((first_indices, training_set.targets[first_indices]))
    else:
        order = first_indices.argsort()

    ranks = order.argsort()
    return ranks[inverse_indices] % INNER_FOLD_COUNT
