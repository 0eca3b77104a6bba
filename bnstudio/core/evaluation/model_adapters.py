"""Adapters that give Bayesian networks and scikit-learn estimators one interface.

A model is fitted to the given rows of a `PredictionProblem`, and reads no other rows.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, override

import numpy as np
lazy from sklearn.calibration import CalibratedClassifierCV

from bnstudio.core.data.encoding import encode_table, match_columns
from bnstudio.core.data.settings import DEFAULT_COLUMN_SETTINGS, DiscretisationOptions
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.grid_search import (
    INNER_FOLD_COUNT,
    TrainingSet,
    build_estimator,
    search_grid_task,
)
from bnstudio.core.evaluation.model_registry import HARD_MARGIN_COST, MODEL_SPECS, ModelSpec
from bnstudio.core.evaluation.prediction import check_prediction_target, predict_posteriors_task
from bnstudio.core.evaluation.prediction_problem import PredictionProblem
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.pipeline import learn_network_task
from bnstudio.core.learning.structure.learner import fit_network_task
from bnstudio.core.model.lowering import lower_for_learning
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.tasks import Progress, Task

_PREDICTION_BATCH_ROWS = 4000
# The prior weight, in cases, that gives a state with no training rows the overall mean.
_EMPTY_STATE_WEIGHT = 1e-9
# A dual coefficient this large shows that a hard-margin SVM could not separate the rows.
_MAX_SEPARABLE_DUAL_COEFFICIENT = HARD_MARGIN_COST / 100


class PredictiveModel(ABC):
    """A model that is fitted to rows of a prediction problem, and predicts its target.

    Attributes
    ----------
    tuned_hyperparameters
        The value that the grid search chose for each hyperparameter that it tuned, by name.
    warnings
        Messages about the fit.
    """

    def __init__(self, problem: PredictionProblem, spec: ModelSpec) -> None:
        self.problem = problem
        self.spec = spec
        self.tuned_hyperparameters: dict[str, Any] = {}
        self.warnings: list[str] = []

    @abstractmethod
    def fit_task(self, rows: IntArray, settings: Mapping[str, Any]) -> Task[None]:
        """Fit to at most `spec.max_rows` of `rows`, with the user's `settings` by keyword."""

    @abstractmethod
    def predict_task(self, table: DataTable) -> Task[FloatArray]:
        """Predict the target in each row of `table`.

        The result has shape (rows, states) or, for a continuous target, (rows, 2) with the mean
        and the standard deviation. The latter is NaN if the model does not estimate it.
        """


def fit_model_task(
    problem: PredictionProblem, name: str, rows: IntArray, user_network: Network | None
) -> Task[PredictiveModel]:
    """Fit the model `MODEL_SPECS[name]` to `rows`. Only "network" uses `user_network`."""
    spec = MODEL_SPECS[name]
    settings = spec.parse_hyperparameters(problem.learning_config.compare.fixed.get(name, {}))

    model: PredictiveModel
    if name == "network":
        model = NetworkModel(problem, spec, user_network)
    elif spec.is_network:
        model = NetworkModel(problem, spec)
    else:
        model = SklearnModel(problem, spec)

    if len(rows) > spec.max_rows:
        model.warnings.append(f"It learns from {spec.max_rows:,} rows at most, drawn at random.")
    yield from model.fit_task(rows, settings)
    return model


class NetworkModel(PredictiveModel):
    """A Bayesian network: `user_network` with its parameters refitted or, if None, a learned one.

    The states of its target node need not be the problem's, as when they discretise a continuous
    target. Each state therefore predicts the target's distribution over the training rows in that
    state, and a prediction is the mixture of those under the node's posterior.
    """

    def __init__(
        self, problem: PredictionProblem, spec: ModelSpec, user_network: Network | None = None
    ) -> None:
        super().__init__(problem, spec)
        self._user_network = user_network

    @override
    def fit_task(self, rows: IntArray, settings: Mapping[str, Any]) -> Task[None]:
        rng = np.random.default_rng(self.problem.learning_config.fit.seed)
        rows = np.sort(rng.permutation(rows)[: self.spec.max_rows])
        table = self.problem.table.select_rows(rows)
        self._config = self._build_config(table, settings)

        if self._user_network is None:
            initial_network = Network(self.problem.fixed_nodes)
            result = yield from learn_network_task(initial_network, table, self._config)
            self.network = result.network
        else:
            self.network = yield from self._refit_parameters_task(self._user_network, table)

        self._target_node = self._find_target_node(self.network)
        self._fit_state_statistics(table, rows)

    @override
    def predict_task(self, table: DataTable) -> Task[FloatArray]:
        dataset = encode_table(table, self.network, self._config.columns)
        posteriors = yield from predict_posteriors_task(self.network, dataset, self._target_node)
        if self.network[self._target_node].is_continuous:
            return posteriors

        is_impossible = np.isnan(posteriors[:, :1])
        mixtures = posteriors @ self._state_statistics
        statistics = np.where(is_impossible, self._overall_statistics, mixtures)
        if self.problem.is_classification:
            return _smooth_probabilities(statistics, self._case_count)

        first_moments, second_moments = statistics.T
        variances = np.maximum(second_moments - first_moments**2, 0)
        return np.column_stack([first_moments + self._target_mean, np.sqrt(variances)])

    def _build_config(self, table: DataTable, settings: Mapping[str, Any]) -> LearningConfig:
        """Return the problem's learning options, overridden by the spec and by `settings`."""
        options = {"method": "auto", **self.spec.fixed_keywords, **settings}
        bin_count = options.pop("bins", None)
        config = self.problem.learning_config.with_values(
            **options, continuous=False, from_present=False
        )
        if bin_count is None:
            return config

        # The bin count applies to the numeric features whose discretisation the user has not set.
        bins = DiscretisationOptions(count=bin_count)
        for parsed_column, node_name, _ in match_columns(table, Network(), config.columns):
            role, _ = parsed_column.role_and_reason
            has_default_bins = parsed_column.settings.bins == DEFAULT_COLUMN_SETTINGS.bins
            if node_name != self.problem.target_node and role == "number" and has_default_bins:
                config = config.with_column(parsed_column.column.name, bins=bins)
        return config

    def _refit_parameters_task(self, network: Network, table: DataTable) -> Task[Network]:
        check_prediction_target(network, self.problem.target_node)
        network = lower_for_learning(network)
        if network.is_temporal:
            raise DataError("It is a dynamic Bayesian network, which cannot be compared.")
        self._find_target_node(network)  # Raises before the fit if there is no suitable node.

        dataset = encode_table(table, network, self._config.columns)
        result = yield from fit_network_task(
            network, dataset, self._config.fit, smooth_by_default=True
        )
        return result.network

    def _find_target_node(self, network: Network) -> str:
        """Return the name of the node that matches the target column, or raise `DataError`."""
        target_column = self.problem.target_column
        matches = match_columns(self.problem.table, network, self._config.columns)
        nodes_by_column = {match.parsed_column.column.name: match.node for match in matches}
        node = nodes_by_column[target_column]
        if node is None:
            raise DataError(f"It has no node for {target_column!r}.")
        if self.problem.is_classification and not node.states:
            raise DataError(f"It has no discrete node for {target_column!r}.")
        return node.name

    def _fit_state_statistics(self, table: DataTable, rows: IntArray) -> None:
        """Average the target's statistics over the training rows in each state of its node.

        The statistics are a one-hot vector for a discrete target and, for a continuous one, the
        deviation from the mean and its square. `table` holds `rows` of the problem's table.
        """
        target_values = self.problem.target_values[rows]
        weights = self.problem.weights[rows]
        self._target_mean = float(target_values.mean())
        self._case_count = float(weights.sum())
        if self.problem.is_classification:
            row_statistics = self.problem.encode_targets(rows)
        else:
            row_statistics = (target_values - self._target_mean)[:, None] ** [1, 2]
        self._overall_statistics = np.average(row_statistics, axis=0, weights=weights)

        dataset = encode_table(table, self.network, self._config.columns)
        state_codes = dataset.codes[list(self.network).index(self._target_node)]
        state_count = len(self.network[self._target_node].states)
        is_in_state = state_codes == np.arange(state_count)[:, None]
        weights_by_state = is_in_state * weights  # The shape is (states, rows).

        sums = weights_by_state @ row_statistics + _EMPTY_STATE_WEIGHT * self._overall_statistics
        total_weights = weights_by_state.sum(axis=1, keepdims=True) + _EMPTY_STATE_WEIGHT
        self._state_statistics = sums / total_weights


class SklearnModel(PredictiveModel):
    """A scikit-learn estimator, with feature encoding, tuning and probability calibration.

    Attributes
    ----------
    estimator
        The fitted estimator, without its calibration.
    training_indices
        The index in the problem's table of each row on which `estimator` was fitted.
    """

    @override
    def fit_task(self, rows: IntArray, settings: Mapping[str, Any]) -> Task[None]:
        self.training_indices = self._sample_training_rows(rows)
        training_set = self._fit_encoders(self.training_indices)

        best_settings = yield from self._tune_task(settings, training_set)
        yield Progress(1)

        estimator = build_estimator(self.spec, best_settings, training_set)
        if self.problem.is_classification and not hasattr(estimator, "predict_proba"):
            # Platt scaling converts an SVM's decision values to probabilities.
            self._predictor = CalibratedClassifierCV(estimator, cv=INNER_FOLD_COUNT, ensemble=False)
            self._predictor.fit(training_set.features, training_set.targets)
            self.estimator = self._predictor.calibrated_classifiers_[0].estimator
        else:
            self._predictor = estimator.fit(training_set.features, training_set.targets)
            self.estimator = self._predictor
        self._add_svm_warnings(is_hard_margin=best_settings.get("C") == HARD_MARGIN_COST)

    @override
    def predict_task(self, table: DataTable) -> Task[FloatArray]:
        raw_features = self.problem.features.extract_matrix(table)
        predictions = []
        for start in range(0, len(raw_features), _PREDICTION_BATCH_ROWS):
            yield Progress(start / len(raw_features))
            batch = raw_features[start : start + _PREDICTION_BATCH_ROWS]
            features = np.asarray(self._encoder.transform(batch))
            if self.problem.is_classification:
                predictions.append(self._predict_probabilities(features))
            else:
                predictions.append(self._predict_means_and_sds(features))
        return np.vstack(predictions)

    def encode_features(self, table: DataTable) -> FloatArray:
        """Return the rows of `table` as `estimator` takes them, of shape (rows, features)."""
        raw_features = self.problem.features.extract_matrix(table)
        return np.array(self._encoder.transform(raw_features))

    def _sample_training_rows(self, rows: IntArray) -> IntArray:
        """Sample `rows` by weight, and repeat a rare class so that each inner fold can have it."""
        rows = self.problem.sample_rows(rows, self.spec.max_rows)
        if self.problem.is_classification:
            class_codes = self.problem.target_codes[rows]
            class_sizes = np.bincount(class_codes)[class_codes]
            repeat_counts = np.ceil(INNER_FOLD_COUNT / class_sizes).astype(np.int64)
            rows = rows.repeat(repeat_counts)

        if len(rows) < 2 * INNER_FOLD_COUNT or np.ptp(self.problem.target_values[rows]) == 0:
            raise DataError("There are too few cases of each value to learn from.")
        return rows

    def _fit_encoders(self, rows: IntArray) -> TrainingSet:
        """Fit the feature encoder and the scale of a continuous target, and encode `rows`."""
        self._encoder = self.problem.features.build_encoder()
        features = self._encoder.fit_transform(self.problem.feature_matrix[rows])
        if self.problem.is_classification:
            class_codes = self.problem.target_codes[rows]
            return TrainingSet(features, class_codes, rows, is_classification=True)

        target_values = self.problem.target_values[rows]
        self._target_mean = float(target_values.mean())
        self._target_sd = float(target_values.std())
        standardised_targets = (target_values - self._target_mean) / self._target_sd
        return TrainingSet(features, standardised_targets, rows, is_classification=False)

    def _tune_task(
        self, settings: Mapping[str, Any], training_set: TrainingSet
    ) -> Task[dict[str, Any]]:
        """Tune the hyperparameters that `settings` lacks, and return all values by keyword."""
        hyperparameters = self.spec.hyperparameters
        candidates = {
            hyperparameter.keyword: hyperparameter.candidate_values
            for hyperparameter in hyperparameters.values()
        }
        for keyword, value in settings.items():
            candidates[keyword] = (value,)

        best_settings = yield from search_grid_task(self.spec, candidates, training_set)
        for name, hyperparameter in hyperparameters.items():
            if len(candidates[hyperparameter.keyword]) > 1:
                self.tuned_hyperparameters[name] = best_settings[hyperparameter.keyword]
        return best_settings

    def _add_svm_warnings(self, *, is_hard_margin: bool) -> None:
        """Warn if an SVM found no hard margin or did not converge. Other estimators pass."""
        max_dual_coefficient = np.abs(getattr(self.estimator, "dual_coef_", 0)).max()
        if is_hard_margin and max_dual_coefficient >= _MAX_SEPARABLE_DUAL_COEFFICIENT:
            self.warnings.append("No hard margin separates these rows.")
        elif getattr(self.estimator, "fit_status_", 0) != 0:
            self.warnings.append("It was stopped before it had converged.")

    def _predict_probabilities(self, features: FloatArray) -> FloatArray:
        # The estimator has no column for a state that is absent from the training rows.
        probabilities = np.zeros((len(features), len(self.problem.target_states)))
        probabilities[:, self._predictor.classes_] = self._predictor.predict_proba(features)
        return _smooth_probabilities(probabilities, len(self.training_indices))

    def _predict_means_and_sds(self, features: FloatArray) -> FloatArray:
        if "return_std" in inspect.signature(self._predictor.predict).parameters:
            means, sds = self._predictor.predict(features, return_std=True)
        else:
            means = self._predictor.predict(features)
            sds = np.full(len(features), np.nan)
        return np.column_stack([means * self._target_sd + self._target_mean, sds * self._target_sd])


def _smooth_probabilities(probabilities: FloatArray, case_count: float) -> FloatArray:
    """Add one uniform pseudo-case to `case_count` cases of each row of `probabilities`.

    Every model's probabilities are smoothed in this way, so no log loss is infinite.
    """
    state_count = probabilities.shape[1]
    return np.array((probabilities * case_count + 1 / state_count) / (case_count + 1))
