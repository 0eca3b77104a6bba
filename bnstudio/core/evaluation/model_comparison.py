"""Ranking of Bayesian networks and scikit-learn models by cross-validation on the same folds."""

import math
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr

from bnstudio.core.data.encoding import EncodedDataset, encode_table
from bnstudio.core.data.table import DataTable
from bnstudio.core.data.table_builder import TableLike, as_table
from bnstudio.core.errors import BnError, DataError
from bnstudio.core.evaluation.metrics import ValidationResult
from bnstudio.core.evaluation.model_adapters import PredictiveModel, SklearnModel, fit_model_task
from bnstudio.core.evaluation.model_registry import MODEL_SPECS, ModelSpec, get_model_spec
from bnstudio.core.evaluation.prediction import PredictionResult, build_prediction_result
from bnstudio.core.evaluation.prediction_problem import PredictionProblem
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.pipeline import is_structure_learned_from_table
from bnstudio.core.model.network import Network
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.parallel import CORE_COUNT, run_parallel
from bnstudio.core.utils.tasks import Progress, Task, map_progress, run_task, scale_progress
from bnstudio.core.utils.thread_limits import limit_library_threads

Z_95 = 1.959964
"""The half-width of a normal distribution's central 95% interval, in standard deviations."""

_MIN_STANDARD_ERROR = 1e-12
# `encode_table` warns of columns that match no node. In new rows, those are expected.
_UNUSED_COLUMNS_WARNING_PREFIX = "Left out"


class MetricResult(NamedTuple):
    """One metric of a cross-validated model.

    Attributes
    ----------
    value
        The metric over all held-out rows.
    fold_values
        The metric in each fold.
    """

    value: float
    fold_values: FloatArray

    @property
    def sd(self) -> float:
        """The sample standard deviation over the folds."""
        return float(self.fold_values.std(ddof=1))


@dataclass(frozen=True, eq=False)
class ModelScore:
    """The cross-validation result of one model.

    Attributes
    ----------
    name
        The model's name, such as "tan".
    measures
        The metrics "accuracy" and "log_loss" for a discrete target, or "rmse" for a continuous one.
    seconds
        The elapsed time of tuning, fitting and predicting, over all folds.
    held_out_predictions
        The prediction for each row by the model of the fold that held it out. The shape is
        (rows, states) or, for a continuous target, (rows, 2) with the mean and the sd.
    tuned_hyperparameters
        For each tuned hyperparameter, the value that was chosen in the most folds.
    warnings
        Messages about the fits.
    """

    name: str
    measures: dict[str, MetricResult]
    seconds: float
    held_out_predictions: FloatArray
    tuned_hyperparameters: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """The model's display name."""
        return MODEL_SPECS[self.name].title


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """The scores of several models on the same folds. `comparison[name]` is one model's score.

    Attributes
    ----------
    prediction_problem
        The rows, features and folds.
    network
        The user's network, if one was given.
    scores
        A score for each model that was evaluated, best first.
    skip_reasons
        Why a model has no score, by its name.
    baseline_measures
        The metrics of always predicting the training rows' class frequencies or mean.
    """

    prediction_problem: PredictionProblem
    network: Network | None
    scores: list[ModelScore]
    skip_reasons: dict[str, str]
    baseline_measures: dict[str, MetricResult]

    @property
    def ranking_metric(self) -> str:
        """The metric by which `scores` is sorted: "accuracy", "log_loss" or "rmse"."""
        if self.prediction_problem.is_classification:
            return self.prediction_problem.learning_config.compare.by
        return "rmse"

    def __getitem__(self, name: str) -> ModelScore:
        """Return the score of the model `name`, or raise a `BnError` that says why it has none."""
        spec = get_model_spec(name)
        for score in self.scores:
            if score.name == name:
                return score

        message = f"{spec.title} was not compared."
        if name in self.skip_reasons:
            message += f" {self.skip_reasons[name]}"
        raise DataError(message)

    def beats(self, first: str, second: str) -> float:
        """Return the posterior probability that one model is better than another.

        This is the Bayesian correlated t-test of Corani and Benavoli on `ranking_metric`, which
        allows for the overlap between the folds' training rows.

        Parameters
        ----------
        first, second
            The names of two models that were compared.

        Returns
        -------
        float
            The probability that `first` is the better.

        Raises
        ------
        BnError
            If either model has no score.
        """
        metric = self.ranking_metric
        second_values = self[second].measures[metric].fold_values
        first_values = self[first].measures[metric].fold_values
        differences = second_values - first_values
        mean_improvement = _to_loss(metric, differences.mean())

        fold_count = len(differences)
        variance_factor = 1 / fold_count + 1 / (fold_count - 1)
        standard_error = differences.std(ddof=1) * math.sqrt(variance_factor)
        t_statistic = mean_improvement / max(standard_error, _MIN_STANDARD_ERROR)
        return float(stdtr(fold_count - 1, t_statistic))

    def validation(self, name: str) -> ValidationResult:
        """Return a model's held-out predictions, for the confusion matrix, ROC and calibration.

        Parameters
        ----------
        name
            The name of a model that was compared.

        Returns
        -------
        ValidationResult
            The predictions and their metrics.

        Raises
        ------
        BnError
            If the target is continuous, or the model has no score.
        """
        problem = self.prediction_problem
        if not problem.is_classification:
            raise DataError("Only a discrete target has ROC and calibration curves.")
        return ValidationResult(
            target=problem.target_node,
            states=problem.target_states,
            true_codes=problem.target_codes,
            probabilities=self[name].held_out_predictions,
            weights=problem.weights,
        )

    def predict(self, name: str, data: TableLike) -> PredictionResult:
        """Refit a model to all rows of the comparison, and predict the target in new rows.

        Parameters
        ----------
        name
            The name of a model that was compared.
        data
            The new rows. Columns are matched to the features by name.

        Returns
        -------
        PredictionResult
            The predictions. For a continuous target its table has a 95% predictive interval, from
            the held-out RMSE if the model does not estimate a standard deviation. For Bayesian
            logistic regression it has a 95% credible interval for each probability.

        Raises
        ------
        BnError
            If the model has no score, or `data` is invalid or too large.
        """
        return run_task(self.predict_task(name, as_table(data)))

    def predict_task(self, name: str, table: DataTable) -> Task[PredictionResult]:
        """Run `predict` as a task."""
        problem = self.prediction_problem
        limits.check_predicted_cells(len(table), problem.prediction_width)
        table = table.with_input_path(problem.table.path)
        dataset = encode_table(table, problem.features.schema, problem.learning_config.columns)
        with limit_library_threads():
            model = yield from scale_progress(self.refit_model_task(name, problem), 0, 2)
            predictions = yield from scale_progress(model.predict_task(table), 1, 2)

        if problem.is_classification:
            interval_columns = _compute_probability_intervals(model, table)
        else:
            held_out_rmse = self[name].measures["rmse"].value
            predictions[:, 1] = np.nan_to_num(predictions[:, 1], nan=held_out_rmse)
            interval_columns = {
                f"{problem.target_node}, 95% from": predictions @ [1, -Z_95],
                f"{problem.target_node}, 95% to": predictions @ [1, Z_95],
            }

        warnings = [*_build_new_data_warnings(problem, dataset), *model.warnings]
        return build_prediction_result(
            table,
            problem.target_node,
            problem.target_states,
            predictions,
            warnings,
            interval_columns,
        )

    def refit_model_task(self, name: str, problem: PredictionProblem) -> Task[PredictiveModel]:
        """Fit the model `name`, which must have a score, to all rows of `problem`."""
        score = self[name]
        return fit_model_task(problem, score.name, np.arange(problem.row_count), self.network)

    def with_score(self, new_score: ModelScore) -> ModelComparison:
        """Return a copy with `new_score` inserted at its rank."""
        metric = self.ranking_metric
        scores = sorted(
            [*self.scores, new_score],
            key=lambda score: _to_loss(metric, score.measures[metric].value),
        )
        return replace(self, scores=scores)

    def with_skip_reason(self, name: str, reason: str) -> ModelComparison:
        """Return a copy that records why the model `name` has no score."""
        return replace(self, skip_reasons={**self.skip_reasons, name: reason})


def _to_loss(metric: str, value: float) -> float:
    """Return a value of `metric` with the sign that makes lower better."""
    return -value if metric == "accuracy" else value


def _compute_probability_intervals(
    model: PredictiveModel, table: DataTable
) -> dict[str, FloatArray]:
    """Return the bounds of each state's probability by column heading, if the model has any."""
    if not isinstance(model, SklearnModel) or not hasattr(model.estimator, "predict_interval"):
        return {}

    problem = model.problem
    lower_bounds, upper_bounds = model.estimator.predict_interval(model.encode_features(table))
    columns = {}
    for class_index, state_code in enumerate(model.estimator.classes_):
        heading = f"P({problem.target_node}={problem.target_states[state_code]})"
        columns[f"{heading}, 95% from"] = lower_bounds[:, class_index]
        columns[f"{heading}, 95% to"] = upper_bounds[:, class_index]
    return columns


def _build_new_data_warnings(problem: PredictionProblem, dataset: EncodedDataset) -> list[str]:
    """Return the warnings about rows to predict, which `dataset` encodes for the features."""
    warnings = [
        warning
        for warning in dataset.warnings
        if not warning.startswith(_UNUSED_COLUMNS_WARNING_PREFIX)
    ]
    feature_names = problem.features.names
    absent_names = [repr(feature_names[index]) for index in dataset.hidden_node_indices]
    if absent_names:
        warnings.append(f"The new rows have no values for {format_list(absent_names)}.")
    return warnings


def compare_models_task(
    table: DataTable, config: LearningConfig, network: Network | None = None
) -> Task[ModelComparison]:
    """Cross-validate the models in `config.compare` or, if it names none, all that apply.

    Each progress report carries the comparison of the models that have finished, once there is
    one. A model that raises a `BnError` is skipped, with that as its reason.
    """
    # Invalid names and settings are rejected before the table is processed.
    options = config.compare
    for name, user_values in options.fixed.items():
        get_model_spec(name).parse_hyperparameters(user_values)
    specs = {name: get_model_spec(name) for name in options.models or MODEL_SPECS}
    yield Progress(0)

    problem = PredictionProblem.from_table(table, config)
    if not network:  # An empty network counts as none.
        network = None
    model_names, skip_reasons = _select_models(specs, problem, network, table)
    baseline_measures = _compute_measures(problem, _predict_baseline(problem))
    comparison = ModelComparison(problem, network, [], skip_reasons, baseline_measures)

    # Every model's held-out predictions are kept.
    limits.check_predicted_cells(problem.row_count, problem.prediction_width * len(model_names))
    # Models with a higher row limit are faster. They run first, to give partial results early.
    model_names.sort(key=lambda name: -specs[name].max_rows)
    with limit_library_threads():
        for model_index, name in enumerate(model_names):
            score_task = _score_model_task(problem, name, network)
            transform = partial(_to_overall_progress, comparison, model_index, len(model_names))
            try:
                score = yield from map_progress(score_task, transform)
            except BnError as error:
                comparison = comparison.with_skip_reason(name, str(error))
            else:
                comparison = comparison.with_score(score)

    if not comparison.scores:
        reasons = comparison.skip_reasons.items()
        raise DataError(" ".join(f"{specs[name].title}: {reason}" for name, reason in reasons))
    return comparison


def _select_models(
    specs: Mapping[str, ModelSpec],
    problem: PredictionProblem,
    network: Network | None,
    table: DataTable,
) -> tuple[list[str], dict[str, str]]:
    """Return the names of the models to evaluate, and the reasons for skipping others.

    A model that does not apply gets a reason only if the user requested it by name.
    """
    target_kind = "discrete" if problem.is_classification else "continuous"
    model_names = []
    skip_reasons = {}
    for name, spec in specs.items():
        if name == "network" and network is None:
            skip_reasons[name] = "No network was given."
        elif spec.is_network or spec.get_estimator_path(problem.is_classification):
            model_names.append(name)
        else:
            skip_reasons[name] = f"It cannot predict a {target_kind} target."

    if not problem.learning_config.compare.models:
        skip_reasons.clear()

    # Arcs that were learned from this table would leak the held-out rows into every fold.
    if network and "network" in model_names and is_structure_learned_from_table(network, table):
        model_names.remove("network")
        skip_reasons["network"] = "Its arcs were learned from these rows. See the learned network."
    return model_names, skip_reasons


def _to_overall_progress(
    comparison: ModelComparison, model_index: int, model_count: int, progress: Progress
) -> Progress:
    fraction = (model_index + progress.fraction) / model_count
    return Progress(fraction, comparison if comparison.scores else None)


def _score_model_task(
    problem: PredictionProblem, name: str, network: Network | None
) -> Task[ModelScore]:
    """Cross-validate the model `name` on the problem's folds."""
    predictions = np.empty((problem.row_count, problem.prediction_width))

    def run_fold_task(fold: int) -> Task[PredictiveModel]:
        training_rows = np.flatnonzero(problem.fold_indices != fold)
        fit_task = fit_model_task(problem, name, training_rows, network)
        model = yield from scale_progress(fit_task, 0, 2)

        test_rows = np.flatnonzero(problem.fold_indices == fold)
        predict_task = model.predict_task(problem.table.select_rows(test_rows))
        predictions[test_rows] = yield from scale_progress(predict_task, 1, 2)
        return model

    start_time = time.perf_counter()
    # Fitting one network already uses every core, and two at once would contend for the GIL.
    thread_count = 1 if MODEL_SPECS[name].is_network else CORE_COUNT
    fold_tasks = [run_fold_task(fold) for fold in np.unique(problem.fold_indices).tolist()]
    models = yield from run_parallel(fold_tasks, thread_count)

    tuned_hyperparameters = {
        key: statistics.mode(model.tuned_hyperparameters[key] for model in models)
        for key in models[0].tuned_hyperparameters
    }
    warnings = [*model.warnings for model in models]
    return ModelScore(
        name=name,
        measures=_compute_measures(problem, predictions),
        seconds=time.perf_counter() - start_time,
        held_out_predictions=predictions,
        tuned_hyperparameters=tuned_hyperparameters,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _predict_baseline(problem: PredictionProblem) -> FloatArray:
    """Predict each fold by the mean, or the smoothed class frequencies, of its training rows."""
    targets = problem.encode_targets()
    predictions = np.empty(targets.shape)
    for fold in np.unique(problem.fold_indices):
        is_held_out = problem.fold_indices == fold
        training_weights = problem.weights * ~is_held_out
        weighted_sums = training_weights @ targets
        total_weight = training_weights.sum()
        if problem.is_classification:  # One uniform pseudo-case, as every model has.
            weighted_sums += 1 / len(problem.target_states)
            total_weight += 1
        predictions[is_held_out] = weighted_sums / total_weight
    return predictions


def _compute_measures(
    problem: PredictionProblem, predictions: FloatArray
) -> dict[str, MetricResult]:
    """Return the metrics of held-out `predictions`, as in `ModelScore.measures`."""
    if not problem.is_classification:
        squared_errors = (predictions[:, 0] - problem.target_values) ** 2
        mse = _average_by_fold(problem, squared_errors)
        return {"rmse": MetricResult(mse.value**0.5, mse.fold_values**0.5)}

    is_correct = predictions.argmax(axis=1) == problem.target_codes
    true_state_probabilities = predictions[np.arange(problem.row_count), problem.target_codes]
    return {
        "accuracy": _average_by_fold(problem, is_correct),
        "log_loss": _average_by_fold(problem, -np.log(true_state_probabilities)),
    }


def _average_by_fold(
    problem: PredictionProblem, row_values: FloatArray | BoolArray
) -> MetricResult:
    """Return the weighted mean of `row_values`, overall and in each fold that has any weight."""
    fold_sums = np.bincount(problem.fold_indices, row_values * problem.weights)
    fold_weights = np.bincount(problem.fold_indices, problem.weights)
    has_weight = fold_weights > 0
    return MetricResult(
        value=float(fold_sums.sum() / fold_weights.sum()),
        fold_values=fold_sums[has_weight] / fold_weights[has_weight],
    )
