"""Preparation of a data table for predicting one column, shared by all models in a comparison."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnstudio.core.data.encoding import (
    check_magnitudes,
    encode_table,
    match_columns,
    with_column_nodes,
)
from bnstudio.core.data.feature_matrix import FeatureSet, sample_weighted_rows
from bnstudio.core.data.settings import DEFAULT_COLUMN_SETTINGS, DiscretisationOptions
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.cross_validation import assign_stratified_folds, freeze_column_roles
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.pipeline import with_target_included
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count

MAX_COMPARISON_ROWS = 100_000
_MAX_ENCODED_CELLS = 20_000_000
_MIN_CASES = 10
_CONTINUOUS_TARGET_BINS = DiscretisationOptions(count=10)

_FEATURE_RANKING_ROWS = 2000
_MAX_LOW_CARDINALITY = 5


@dataclass(frozen=True, eq=False)
class PredictionProblem:
    """The rows of a table whose target is observed, with their features and folds.

    Attributes
    ----------
    table
        Those rows.
    learning_config
        The options, with the role of each column fixed so that it is the same in every fold.
    target_column, target_node
        The target's name in the table, and as a node.
    target_states
        The target's states. They are empty if it is continuous.
    features
        The other columns that are in use.
    fixed_nodes
        The discrete nodes whose states must be the same in the networks of all folds.
    target_values
        Each row's target value or, for a discrete target, its state index. The shape is (rows,).
    weights
        The case weights, of shape (rows,).
    fold_indices
        The fold in which each row is held out, of shape (rows,).
    warnings
        Messages about the data.
    """

    table: DataTable
    learning_config: LearningConfig
    target_column: str
    target_node: str
    target_states: tuple[str, ...]
    features: FeatureSet
    fixed_nodes: list[Node]
    target_values: FloatArray
    weights: FloatArray
    fold_indices: IntArray
    warnings: tuple[str, ...]

    @classmethod
    def from_table(cls, table: DataTable, config: LearningConfig) -> PredictionProblem:
        """Prepare `table` for the target and the fold count in `config.compare`."""
        target_column = table[config.compare.target].name
        config = with_target_included(config, table, Network(), target_column)
        target_node = map_columns_to_nodes(table, config)[target_column]

        # The target is one of these variables, and the features are the rest.
        variables = FeatureSet.from_table(table, config.columns, categorical_names=[target_node])
        if target_node not in variables.schema or len(variables.schema) < 2:
            raise DataError(
                f"A comparison needs {target_column!r} and at least one other column in use."
            )
        _check_continuous_columns(table, config, variables)

        target_states = variables.schema[target_node].states
        if not target_states:
            config = _with_default_target_bins(config, target_column)
        table, row_warnings = _select_usable_rows(table, variables, target_node, config.fit.seed)
        config = _with_midpoint_bins(table, config, variables)

        discrete_nodes = [node for node in variables.schema.nodes if node.states]
        schema = with_column_nodes(table, Network(discrete_nodes), config.columns)
        dataset = encode_table(table, schema, config.columns)
        config, fixed_nodes = freeze_column_roles(table, config, schema, target_node)
        if not target_states:  # Each fold discretises a continuous target on its training rows.
            fixed_nodes = [node for node in fixed_nodes if node.name != target_node]

        target_index = list(schema).index(target_node)
        table, fold_indices = assign_stratified_folds(
            table, schema, config, dataset, target_index, config.compare.folds
        )
        target_values = _extract_variable(table, variables, target_node)
        weights = encode_table(table, schema, config.columns).weights
        if max(dataset.total_weight, len(table)) < _MIN_CASES or np.ptp(target_values) == 0:
            raise DataError(
                f"A comparison needs {_MIN_CASES} or more cases, and two or more values of "
                f"{target_column!r}."
            )

        feature_names = [name for name in variables.names if name != target_node]
        return cls(
            table=table,
            learning_config=config,
            target_column=target_column,
            target_node=target_node,
            target_states=target_states,
            features=variables.select_features(feature_names),
            fixed_nodes=fixed_nodes,
            target_values=target_values,
            weights=np.ones(len(target_values)) if weights is None else weights,
            fold_indices=fold_indices,
            warnings=(*row_warnings, *dataset.warnings),
        )

    @property
    def is_classification(self) -> bool:
        """Whether the target is discrete."""
        return bool(self.target_states)

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.target_values)

    @property
    def prediction_width(self) -> int:
        """The size of one prediction: a probability for each state, or a mean and an sd."""
        return len(self.target_states) or 2

    @property
    def target_codes(self) -> IntArray:
        """The state index of a discrete target in each row."""
        return self.target_values.astype(np.int64)

    @cached_property
    def feature_matrix(self) -> FloatArray:
        """The features' values or state indices, of shape (rows, features); NaN if missing."""
        return self.features.extract_matrix(self.table)

    @cached_property
    def ranked_feature_names(self) -> list[str]:
        """The features in order of preference as the axes of a plot.

        Those with many distinct values come first. Within each group, the order is by the sum of
        squares of the target that a linear regression on that feature alone explains.
        """
        rows = slice(_FEATURE_RANKING_ROWS)
        targets = self.encode_targets(rows)
        scores = {
            name: _score_feature(values, targets)
            for name, values in zip(self.features.names, self.feature_matrix[rows].T, strict=True)
        }
        return sorted(scores, key=lambda name: scores[name], reverse=True)

    def encode_targets(self, rows: IntArray | slice = slice(None)) -> FloatArray:
        """Return the targets of `rows` as a matrix: one-hot if discrete, or else one column."""
        if self.is_classification:
            return np.eye(len(self.target_states))[self.target_codes[rows]]
        return self.target_values[rows][:, None]

    def sample_rows(self, rows: IntArray, max_count: int) -> IntArray:
        """Return up to `max_count` of `rows` in random order, repeated in proportion to weight."""
        rng = np.random.default_rng(self.learning_config.fit.seed)
        return rows[sample_weighted_rows(self.weights[rows], max_count, rng)]

    def select_features(self, names: Collection[str]) -> PredictionProblem:
        """Return the same problem with only the features in `names`."""
        dropped_names = set(self.features.names) - set(names)
        config = self.learning_config
        for column_name, node_name in map_columns_to_nodes(self.table, config).items():
            if node_name in dropped_names:
                config = config.with_column(column_name, role="ignore")

        return replace(
            self,
            learning_config=config,
            features=self.features.select_features(names),
            fixed_nodes=[node for node in self.fixed_nodes if node.name not in dropped_names],
        )


def map_columns_to_nodes(table: DataTable, config: LearningConfig) -> dict[str, str]:
    """Return the name that each column of `table` has as a node of a learned network."""
    matches = match_columns(table, Network(), config.columns)
    return {match.parsed_column.column.name: match.node_name for match in matches}


def _is_continuous(variables: FeatureSet, name: str) -> bool:
    return name in variables.schema and variables.schema[name].is_continuous


def _extract_variable(table: DataTable, variables: FeatureSet, name: str) -> FloatArray:
    """Return the value or state index of one variable in each row; NaN if it is missing."""
    return variables.select_features([name]).extract_matrix(table)[:, 0]


def _check_continuous_columns(
    table: DataTable, config: LearningConfig, variables: FeatureSet
) -> None:
    """Raise `DataError` if a continuous variable has a value that is too large."""
    for parsed_column, node_name, _ in match_columns(table, Network(), config.columns):
        if _is_continuous(variables, node_name):
            check_magnitudes(parsed_column, table)
            parsed_column.clear_cache()


def _with_default_target_bins(config: LearningConfig, target_column: str) -> LearningConfig:
    """Set the discretisation by which a network predicts a continuous target, unless it is set."""
    settings = config.columns.get(target_column, DEFAULT_COLUMN_SETTINGS)
    if settings.bins != DEFAULT_COLUMN_SETTINGS.bins:
        return config
    return config.with_column(target_column, bins=_CONTINUOUS_TARGET_BINS)


def _select_usable_rows(
    table: DataTable, variables: FeatureSet, target_node: str, seed: int
) -> tuple[DataTable, list[str]]:
    """Return the rows whose target is observed, subsampled if there are too many, and warnings."""
    warnings = []
    target_values = _extract_variable(table, variables, target_node)
    rows = np.flatnonzero(~np.isnan(target_values))
    missing_count = len(table) - len(rows)
    if missing_count > 0:
        warnings.append(f"Left out {format_count(missing_count, 'row')} with no target.")

    max_rows = min(MAX_COMPARISON_ROWS, _MAX_ENCODED_CELLS // len(variables.encoded_names))
    if len(rows) > max_rows:
        warnings.append(f"Only {max_rows:,} of the {len(rows):,} rows are used, drawn at random.")
        rng = np.random.default_rng(seed)
        rows = np.sort(rng.choice(rows, max_rows, replace=False))
    return table.select_rows(rows), warnings


def _with_midpoint_bins(
    table: DataTable, config: LearningConfig, variables: FeatureSet
) -> LearningConfig:
    """Discretise each numeric column that has few distinct values at the midpoints between them.

    A network would otherwise treat those values as labels, and a new value as missing. This way a
    new value has the state of the nearest one.
    """
    for parsed_column, node_name, _ in match_columns(table, Network(), config.columns):
        if not _is_continuous(variables, node_name):
            continue
        role, _ = parsed_column.role_and_reason
        if role != "labels":
            continue

        values = parsed_column.numeric_values
        distinct_values = np.unique(values[~np.isnan(values)])
        midpoints = (distinct_values[1:] + distinct_values[:-1]) / 2
        if len(midpoints) > 0:
            bins = DiscretisationOptions(method="edges", edges=tuple(midpoints.tolist()))
            config = config.with_column(parsed_column.column.name, role="number", bins=bins)
    return config


def _score_feature(values: FloatArray, targets: FloatArray) -> tuple[bool, float]:
    """Return whether a feature has many distinct values, and the sum of squares that it explains.

    `values` has shape (rows,), with NaN where missing. `targets` has shape (rows, outputs).
    """
    is_observed = ~np.isnan(values)
    observed_values = values[is_observed]
    centred = observed_values - observed_values.sum() / max(len(observed_values), 1)
    has_many_values = len(np.unique(centred)) > _MAX_LOW_CARDINALITY

    sum_of_squares = centred @ centred
    if sum_of_squares == 0:
        return has_many_values, 0.0
    cross_products = centred @ targets[is_observed]
    return has_many_values, float((cross_products**2).sum() / sum_of_squares)
