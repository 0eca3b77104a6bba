"""Exploration of a table: select and encode columns, fit a method, and score every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnstudio.core.data.encoding import encode_table, match_columns
from bnstudio.core.data.feature_matrix import FeatureSet, sample_weighted_rows
from bnstudio.core.data.table import Column, DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.prediction import AugmentedTable
from bnstudio.core.exploration.projections import (
    EXPLORATION_METHODS,
    MAX_COMPONENTS,
    SILHOUETTE_CRITERION,
    ExplorationMethod,
    FittedProjection,
    ProjectionInput,
    fit_pca,
)
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.tasks import Progress, Task
from bnstudio.core.utils.thread_limits import limit_library_threads

_MIN_ROWS = 3
_MAX_CANDIDATE_COUNT = 8  # The most components or clusters that a criterion can select.
_SCREE_COMPONENTS = 20
_SCORE_DECIMALS = 9
_CELLS_PER_BATCH = 2_000_000
_SEED_MODULUS = 2**32  # scikit-learn takes only 32-bit seeds.

# A method is fitted to a sample of this many cells, but never to fewer rows than the minimum.
_MAX_SAMPLE_CELLS = 400_000
_MIN_SAMPLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class ExplorationResult:
    """A projection or clustering of the rows of a table.

    Attributes
    ----------
    features
        Every usable column of the table, including those that the method did not use.
    feature_names
        The names of the encoded features, which are the columns of `loadings`.
    scores
        The coordinates of each row, with shape (rows, components). For a clustering, they are on
        the first two principal components.
    cluster_labels
        The cluster index of each row, or None for a projection.
    loadings
        A row for each component, or for each cluster its centre in the columns' original units.
    shares
        The fraction of the variance that each component explains (between classes, for a supervised
        method), or the fraction of the rows in each cluster.
    scree_variance_ratios
        The fraction of the variance that each of the first principal components explains.
    criterion_by_count
        The BIC or silhouette of each count that was tried. Empty if no criterion chose the count.
    used_columns
        The names of the table's columns that the method used.
    """

    method: ExplorationMethod
    table: DataTable
    features: FeatureSet
    feature_names: list[str]
    scores: FloatArray
    cluster_labels: IntArray | None
    loadings: FloatArray
    shares: FloatArray
    scree_variance_ratios: FloatArray
    criterion_by_count: dict[int, float]
    warnings: tuple[str, ...]
    used_columns: list[str]

    @property
    def component_names(self) -> list[str]:
        """The name of each component or cluster, such as "PC1" or "Cluster 1"."""
        prefix = self.method.component_prefix
        return [f"{prefix}{index + 1}" for index in range(len(self.loadings))]

    def extended(self) -> AugmentedTable:
        """Return the table with the result appended as columns.

        Returns
        -------
        AugmentedTable
            Its `table` has a column of scores for each component, or one column "Cluster".
        """
        if self.cluster_labels is None:
            columns = [
                Column.from_numbers(name, scores.round(_SCORE_DECIMALS))
                for name, scores in zip(self.component_names, self.scores.T, strict=True)
            ]
        else:
            columns = [Column("Cluster", tuple(self.component_names), self.cluster_labels)]
        return AugmentedTable(self.table.with_columns(columns), self.warnings)


def explore_table_task(
    table: DataTable,
    config: LearningConfig,
    method_name: str,
    columns: Sequence[str] = (),
    count: int | None = None,
    class_column: str = "",
    *,
    standardise: bool = True,
) -> Task[ExplorationResult]:
    """Project or cluster the rows of a table. A large table is fitted on a random sample.

    Parameters
    ----------
    method_name
        A key of `EXPLORATION_METHODS`.
    columns
        The columns to use. The default is the numeric columns, or every usable column if fewer than
        two are numeric.
    count
        The number of components or clusters. If None, the method's criterion or default decides.
    class_column
        The column of class labels, which supervised methods need.
    standardise
        Whether to scale each numeric column to unit variance.
    """
    method = _get_method(method_name)
    yield Progress(0)

    node_by_column = {
        match.parsed_column.column.name: match.node_name
        for match in match_columns(table, Network(), config.columns)
    }
    class_name = node_by_column[table[class_column].name] if class_column else ""
    requested_names = [node_by_column[table[column].name] for column in columns]
    categorical_names = [class_name] if method.is_supervised else []
    all_features = FeatureSet.from_table(table, config.columns, categorical_names=categorical_names)
    features = _select_features(all_features, method, requested_names, class_name)
    if not features.names or len(table) < _MIN_ROWS:
        raise DataError("There must be at least three rows, and a column to explore.")

    values = features.extract_matrix(table)
    max_rows = max(_MAX_SAMPLE_CELLS // len(features.encoded_names), _MIN_SAMPLE_ROWS)
    # Oversampling would inflate the sample size that a criterion sees.
    oversample = not _needs_count_selection(method, count)
    rows, warnings = _sample_rows(table, all_features, config, max_rows, oversample=oversample)
    missing_count = int(np.isnan(values).sum())
    if missing_count:
        warnings.append(
            f"Imputed {format_count(missing_count, 'missing value')}: a number as its column's "
            "mean, and a label as none of the categories."
        )

    class_labels = np.full(len(rows), np.nan)
    if class_name:
        class_labels = all_features.select_features([class_name]).extract_matrix(table)[rows, 0]

    with limit_library_threads():
        encoder = features.build_encoder(standardise=standardise, add_missing_indicator=False)
        feature_matrix = encoder.fit_transform(values[rows])
        data = ProjectionInput(feature_matrix, class_labels, config.fit.seed % _SEED_MODULUS)
        projection, criterion_by_count = yield from _fit_method_task(method, data, count)
        scores, cluster_labels = yield from _transform_rows_task(projection, encoder, values)
        scree_variance_ratios = fit_pca(data, _SCREE_COMPONENTS).fractions

    loadings = projection.loadings
    if method.is_clustering:
        loadings = _restore_units(loadings, encoder)
    return ExplorationResult(
        method=method,
        table=table,
        features=all_features,
        feature_names=features.encoded_names,
        scores=scores,
        cluster_labels=cluster_labels,
        loadings=loadings,
        shares=projection.fractions,
        scree_variance_ratios=scree_variance_ratios,
        criterion_by_count=criterion_by_count,
        warnings=tuple(warnings),
        used_columns=[column for column, name in node_by_column.items() if name in features.schema],
    )


def _get_method(name: str) -> ExplorationMethod:
    if name not in EXPLORATION_METHODS:
        raise DataError(
            f"There is no method {name!r}. The methods are {format_list(EXPLORATION_METHODS)}."
        )
    return EXPLORATION_METHODS[name]


def _select_features(
    all_features: FeatureSet, method: ExplorationMethod, requested_names: list[str], class_name: str
) -> FeatureSet:
    """Return the requested features or the default ones, after checking them and the class."""
    schema = all_features.schema
    required_names = [*requested_names, class_name] if class_name else requested_names
    for name in required_names:
        if name not in schema:
            raise DataError(
                f"The column {name!r} is left out. Set it to be used as labels or as numbers."
            )
    if method.is_supervised and not (class_name and schema[class_name].states):
        raise DataError(f"{method.title} needs a column of class labels.")

    if requested_names:
        return all_features.select_features(list(dict.fromkeys(requested_names)))

    names = list(all_features.names)
    if method.is_supervised:
        names.remove(class_name)
    numeric_names = [name for name in names if schema[name].is_continuous]
    return all_features.select_features(numeric_names if len(numeric_names) >= 2 else names)


def _sample_rows(
    table: DataTable,
    all_features: FeatureSet,
    config: LearningConfig,
    max_rows: int,
    *,
    oversample: bool,
) -> tuple[IntArray, list[str]]:
    """Return up to `max_rows` row indices, drawn in proportion to case weight, and warnings."""
    dataset = encode_table(table, all_features.schema, config.columns)
    weights = np.ones(len(table)) if dataset.weights is None else dataset.weights
    rng = np.random.default_rng(config.fit.seed)
    rows = sample_weighted_rows(weights, max_rows, rng, oversample=oversample)

    warnings = list(dataset.warnings)
    if max(len(table), weights.sum()) > max_rows:
        warnings.append(f"The model was fitted to a random sample of {max_rows:,} cases.")
    return rows, warnings


def _needs_count_selection(method: ExplorationMethod, count: int | None) -> bool:
    return count is None and method.criterion != ""


def _compute_max_count(method: ExplorationMethod, matrix: FloatArray) -> int:
    """Return the most components (the rank) or clusters (the distinct rows) that can be fitted."""
    rank = int(np.linalg.matrix_rank(matrix - matrix.mean(axis=0)))
    if rank == 0:
        raise DataError("The rows are all identical in these columns.")
    max_count = len(np.unique(matrix, axis=0)) if method.is_clustering else rank
    return min(max_count, MAX_COMPONENTS)


def _fit_method_task(
    method: ExplorationMethod, data: ProjectionInput, count: int | None
) -> Task[tuple[FittedProjection, dict[int, float]]]:
    """Return the fit with the given, default or best count, and the criterion of each one tried."""
    max_count = _compute_max_count(method, data.feature_matrix)
    if count is not None and not 1 <= count <= max_count:
        noun = "clusters" if method.is_clustering else "components"
        raise DataError(f"These columns allow from 1 to {max_count:,} {noun}, not {count}.")
    if not _needs_count_selection(method, count):
        return method.fit(data, count or min(method.default_count, max_count)), {}

    is_silhouette = method.criterion == SILHOUETTE_CRITERION
    min_count = 2 if is_silhouette else 1
    if not method.is_clustering:
        max_count = max(max_count - 1, 1)  # Leave one dimension for the noise.
    candidate_counts = range(min_count, min(max_count, _MAX_CANDIDATE_COUNT) + 1)

    projections = []
    criterion_by_count = {}
    for candidate_count in candidate_counts:
        yield Progress(candidate_count / candidate_counts.stop)
        projection = method.fit(data, candidate_count)
        projections.append(projection)
        cost = float(projection.selection_cost)
        criterion_by_count[candidate_count] = -cost if is_silhouette else cost
    return min(projections, key=lambda projection: projection.selection_cost), criterion_by_count


def _transform_rows_task(
    projection: FittedProjection, encoder: Any, values: FloatArray
) -> Task[tuple[FloatArray, IntArray | None]]:
    """Encode `values` in batches, and return each row's scores and, if any, its cluster."""
    feature_count = projection.loadings.shape[1]
    batch_size = _CELLS_PER_BATCH // feature_count
    score_batches = []
    label_batches = []
    for start in range(0, len(values), batch_size):
        yield Progress(start / len(values))
        batch = encoder.transform(values[start : start + batch_size])
        score_batches.append(projection.transform(batch))
        if projection.assign_clusters is not None:
            label_batches.append(projection.assign_clusters(batch))

    cluster_labels = np.concatenate(label_batches) if label_batches else None
    return np.vstack(score_batches), cluster_labels


def _restore_units(centres: FloatArray, encoder: Any) -> FloatArray:
    """Undo the standardisation of the numeric features of cluster centres."""
    # `FeatureSet.build_encoder` passes them through a pipeline that ends in a `StandardScaler`.
    numeric_columns = encoder.output_indices_["pipeline"]
    centres = centres.copy()
    if centres[:, numeric_columns].size:
        scaler = encoder["pipeline"][-1]
        centres[:, numeric_columns] = scaler.inverse_transform(centres[:, numeric_columns])
    return centres
