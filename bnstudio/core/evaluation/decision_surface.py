"""A model's predictions on a grid over one or two features, for plotting."""

from dataclasses import dataclass, replace

import numpy as np

from bnstudio.core.data.table import Column, DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.model_adapters import PredictiveModel, SklearnModel
from bnstudio.core.evaluation.model_comparison import ModelComparison
from bnstudio.core.evaluation.prediction_problem import PredictionProblem, map_columns_to_nodes
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.tasks import Task
from bnstudio.core.utils.thread_limits import limit_library_threads

_POINTS_PER_AXIS = 90
_AXIS_PADDING_FRACTION = 0.06
_DISCRETE_AXIS_PADDING = 0.5
_MAX_RESIDUAL_ROWS = 2000


@dataclass(frozen=True, eq=False)
class DecisionSurface:
    """A model's predictions on a regular grid, and the data that it was fitted to.

    Attributes
    ----------
    feature_names
        The one or two features that span the grid.
    grid_axes
        The grid's coordinates along each feature. For a discrete one, they span its state indices.
    grid_predictions
        An array with an axis for each feature, and a last axis with the probability of each state
        or, for a continuous target, the mean and the standard deviation.
    data_points
        The features' values in the data, of shape (rows, features).
    support_indices
        For an SVM, the indices in `data_points` of the support vectors.
    decision_values
        For an SVM with two classes, the decision function on the grid. It is 0 on the decision
        boundary, and ±1 at the edges of the margin.
    """

    feature_names: tuple[str, ...]
    grid_axes: list[FloatArray]
    grid_predictions: FloatArray
    data_points: FloatArray
    support_indices: IntArray | None = None
    decision_values: FloatArray | None = None


def compute_decision_surface_task(
    comparison: ModelComparison, model_name: str, columns: tuple[str, ...]
) -> Task[DecisionSurface]:
    """Refit a model to `columns` alone, and evaluate it on a grid over them.

    `columns` are names of columns or of their nodes. The user's network is instead refitted to all
    columns, and the other features are unobserved on the grid.
    """
    full_problem = comparison.prediction_problem
    node_names = map_columns_to_nodes(full_problem.table, full_problem.learning_config)
    feature_names = _resolve_feature_names(full_problem, columns, node_names)
    problem = full_problem.select_features(feature_names)
    if np.isnan(problem.feature_matrix).all(axis=0).any():
        raise DataError("One of those columns is missing in every row.")

    feature_nodes = problem.features.schema.nodes
    grid_axes = [
        _build_axis(values, len(node.states))
        for values, node in zip(problem.feature_matrix.T, feature_nodes, strict=True)
    ]
    grid_shape = tuple(len(axis) for axis in grid_axes)

    with limit_library_threads():
        training_problem = full_problem if model_name == "network" else problem
        model = yield from comparison.refit_model_task(model_name, training_problem)
        grid_table = _build_grid_table(problem, model, grid_axes, node_names)
        predictions = yield from model.predict_task(grid_table)

    if not problem.is_classification:
        residual_sd = yield from _estimate_residual_sd_task(model, problem)
        predictions[:, 1] = np.nan_to_num(predictions[:, 1], nan=residual_sd)

    grid_predictions = predictions.reshape(*grid_shape, -1)
    surface = DecisionSurface(feature_names, grid_axes, grid_predictions, problem.feature_matrix)
    if isinstance(model, SklearnModel) and hasattr(model.estimator, "support_"):
        return _with_svm_margin(surface, model, grid_table)
    return surface


def _resolve_feature_names(
    problem: PredictionProblem, columns: tuple[str, ...], node_names: dict[str, str]
) -> tuple[str, ...]:
    """Return the distinct features that `columns` name. `node_names` maps columns to nodes."""
    feature_names = []
    for name in columns:
        if name in problem.features.schema:
            feature_names.append(name)
        else:
            feature_names.append(node_names[problem.table[name].name])

    unused_names = set(feature_names) - set(problem.features.names)
    if unused_names:
        raise DataError(
            f"{min(unused_names)!r} is not one of the columns that the models learn from."
        )
    return tuple(dict.fromkeys(feature_names))


def _build_axis(values: FloatArray, state_count: int) -> FloatArray:
    """Return evenly spaced coordinates that span a feature's states or values, with padding."""
    if state_count > 0:
        minimum = 0.0
        maximum = state_count - 1.0
        padding = _DISCRETE_AXIS_PADDING
    else:
        minimum = np.nanmin(values)
        maximum = np.nanmax(values)
        padding = _AXIS_PADDING_FRACTION * (maximum - minimum)
        if padding == 0:
            padding = _DISCRETE_AXIS_PADDING
    return np.linspace(minimum - padding, maximum + padding, _POINTS_PER_AXIS)


def _build_grid_table(
    problem: PredictionProblem,
    model: PredictiveModel,
    grid_axes: list[FloatArray],
    node_names: dict[str, str],
) -> DataTable:
    """Return a table with a row for each grid point, in C order, for `model` to predict."""
    column_names = {node_name: column_name for column_name, node_name in node_names.items()}
    coordinates = np.meshgrid(*grid_axes, indexing="ij")

    columns = {}
    for feature_index, node in enumerate(problem.features.schema.nodes):
        values = coordinates[feature_index].ravel()
        # A network, like a discrete feature, has states only for the values in the data.
        if node.states or not isinstance(model, SklearnModel):
            values = _snap_to_nearest(values, problem.feature_matrix[:, feature_index])

        name = column_names[node.name]
        if node.states:
            columns[name] = Column(name, node.states, values.astype(np.int64))
        else:
            columns[name] = Column.from_numbers(name, values)
    return DataTable(columns, np.arange(coordinates[0].size))


def _snap_to_nearest(values: FloatArray, observed_values: FloatArray) -> FloatArray:
    """Replace each of `values` by the nearest of `observed_values`, ignoring NaN."""
    levels = np.unique(observed_values[~np.isnan(observed_values)])
    midpoints = (levels[1:] + levels[:-1]) / 2
    return np.array(levels[np.searchsorted(midpoints, values)])


def _estimate_residual_sd_task(model: PredictiveModel, problem: PredictionProblem) -> Task[float]:
    """Return the model's RMSE on a sample of its training rows."""
    rows = problem.sample_rows(np.arange(problem.row_count), _MAX_RESIDUAL_ROWS)
    predictions = yield from model.predict_task(problem.table.select_rows(rows))
    residuals = predictions[:, 0] - problem.target_values[rows]
    return float(np.sqrt((residuals**2).mean()))


def _with_svm_margin(
    surface: DecisionSurface, model: SklearnModel, grid_table: DataTable
) -> DecisionSurface:
    """Add an SVM's support vectors and, if it has two classes, its decision function."""
    surface = replace(surface, support_indices=model.training_indices[model.estimator.support_])
    if not model.problem.is_classification:
        return surface

    decision_values = model.estimator.decision_function(model.encode_features(grid_table))
    if decision_values.ndim > 1:  # There are more than two classes.
        return surface
    grid_shape = surface.grid_predictions.shape[:-1]
    return replace(surface, decision_values=decision_values.reshape(grid_shape))
