"""Stratified k-fold cross-validation of a Bayesian network as a classifier.

Discretisation, structure and parameters are all learned from the training rows of each fold, so
nothing leaks from the held-out rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnstudio.core.data.column_parser import ParsedColumn
from bnstudio.core.data.encoding import (
    EncodedDataset,
    encode_table,
    match_columns,
    with_column_nodes,
)
from bnstudio.core.data.table import Column, DataTable, normalise_name
from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.metrics import ValidationResult
from bnstudio.core.evaluation.prediction import (
    build_validation_result,
    check_prediction_target,
    predict_posteriors_task,
)
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.parameters.discrete_em import FitResult
from bnstudio.core.learning.pipeline import (
    is_structure_learned_from_table,
    learn_network_task,
    resolve_node_name,
    with_target_included,
)
from bnstudio.core.learning.structure.learner import StructureResult, fit_network_task
from bnstudio.core.model.lowering import lower_for_learning
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count
from bnstudio.core.utils.tasks import Task, scale_progress

_MAX_FOLDS = 10_000
_NO_FOLD = -1

# A weight column with one of these names, and integer values, holds frequency weights.
_FREQUENCY_COLUMN_NAMES = ("numcases", "cases", "count", "counts", "freq", "frequency", "n")

# Of the warnings from a fold's fit, only that EM did not converge is passed on.
_CONVERGENCE_WARNING_PREFIX = "EM "
_STRUCTURE_LEAKAGE_WARNING = (
    "These arcs were learned from the same rows, so the score is optimistic. Learn the structure "
    "in each fold instead."
)


def cross_validate_task(
    network: Network | None,
    table: DataTable,
    config: LearningConfig,
    target: str,
    fold_count: int = 5,
) -> Task[ValidationResult]:
    """Predict `target` in each row of `table` with a network that was fitted to the other folds.

    Each fold refits the parameters of `network` or, if that is None, learns the discretisation
    and the structure too. Rows whose target is missing are used only for training.
    """
    # `schema` supplies the nodes and states against which the whole table is encoded.
    if network is None:
        config = with_target_included(config, table, Network(), target)
        schema = with_column_nodes(
            table, Network(), config.columns, continuous=config.search.continuous
        )
    else:
        check_prediction_target(network, target)
        schema = lower_for_learning(network)

    target = resolve_node_name(target, table, schema, config)
    if schema.is_temporal or not schema[target].states:
        raise DataError("Cross-validation needs a discrete target, and no temporal arcs.")
    target_index = list(schema).index(target)
    dataset = encode_table(table, schema, config.columns)

    warnings = list(dataset.warnings)
    fixed_nodes: list[Node] = []
    if network is None:
        config, fixed_nodes = freeze_column_roles(table, config, schema, target)
    elif is_structure_learned_from_table(schema, table):
        warnings.insert(0, _STRUCTURE_LEAKAGE_WARNING)

    table, fold_indices = assign_stratified_folds(
        table, schema, config, dataset, target_index, fold_count
    )
    dataset = encode_table(table, schema, config.columns)  # Rows may have been split.
    state_count = len(schema[target].states)
    limits.check_predicted_cells(len(table), state_count)

    def create_fit_task(rows: IntArray) -> Task[StructureResult | FitResult]:
        if network is None:
            return learn_network_task(Network(fixed_nodes), table.select_rows(rows), config)
        training_data = dataset.select_rows(rows)
        return fit_network_task(schema, training_data, config.fit, smooth_by_default=True)

    tested_rows = np.flatnonzero(fold_indices != _NO_FOLD)
    posteriors = np.empty((len(table), state_count))
    for fold in np.unique(fold_indices[tested_rows]).tolist():
        fit_task = create_fit_task(np.flatnonzero(fold_indices != fold))
        fit_result = yield from scale_progress(fit_task, fold, fold_count)
        warnings += _select_convergence_warnings(fit_result.warnings)

        test_rows = np.flatnonzero(fold_indices == fold)
        test_data = encode_table(table, fit_result.network, config.columns).select_rows(test_rows)
        predict_task = predict_posteriors_task(fit_result.network, test_data, target)
        posteriors[test_rows] = yield from scale_progress(predict_task, fold, fold_count)

    posteriors = posteriors[tested_rows]
    warnings += _build_impossible_row_warnings(posteriors)
    result = build_validation_result(
        schema[target], dataset.select_rows(tested_rows), target_index, posteriors
    )
    return replace(result, warnings=tuple(dict.fromkeys(warnings)))


def _select_convergence_warnings(warnings: Sequence[str]) -> list[str]:
    return [warning for warning in warnings if warning.startswith(_CONVERGENCE_WARNING_PREFIX)]


def _build_impossible_row_warnings(posteriors: FloatArray) -> list[str]:
    """Return one warning that counts the rows of NaN, or none if there are no such rows."""
    impossible_count = int(np.isnan(posteriors[:, 0]).sum())
    if impossible_count == 0:
        return []
    row_count = format_count(impossible_count, "held-out row")
    return [f"The model gives probability zero to {row_count}, counted as misclassified."]


def freeze_column_roles(
    table: DataTable, config: LearningConfig, schema: Network, target: str
) -> tuple[LearningConfig, list[Node]]:
    """Fix what would otherwise be inferred differently from each fold's training rows.

    Returns
    -------
    config
        The options with each column's role set explicitly, `target` as the target of the
        structure search, and no bootstrap.
    fixed_nodes
        The nodes of `schema` whose states every fold must use: the categorical ones and `target`.
    """
    config = config.with_values(target=target, bootstrap=0, favour=0.0)
    fixed_nodes = []
    for parsed_column, node_name, _ in match_columns(table, Network(), config.columns):
        role = _get_role(parsed_column)
        config = config.with_column(parsed_column.column.name, role=role)
        if node_name in schema and (role == "labels" or node_name == target):
            fixed_nodes.append(schema[node_name])
    return config, fixed_nodes


def assign_stratified_folds(
    table: DataTable,
    schema: Network,
    config: LearningConfig,
    dataset: EncodedDataset,
    target_index: int,
    fold_count: int,
) -> tuple[DataTable, IntArray]:
    """Assign rows to folds at random, in a way that does not depend on their order.

    A row with a frequency weight represents several cases, so it is split into a row for each
    fold. A row with a survey weight is one respondent, who must stay in one fold.

    Parameters
    ----------
    dataset
        `table`, encoded for the nodes of `schema`.
    target_index
        The index in `schema` of the node by which to stratify.

    Returns
    -------
    table
        The table, with new rows if they were split.
    fold_indices
        The fold of each of its rows, or -1 if the row's target is missing.
    """
    parsed_columns = [match.parsed_column for match in match_columns(table, schema, config.columns)]
    weight_columns = [
        parsed.column.name for parsed in parsed_columns if _get_role(parsed) == "weight"
    ]
    row_order = _sort_rows_by_content(dataset, parsed_columns)
    frequencies = _get_frequency_weights(dataset, weight_columns)

    target_codes = dataset.codes[target_index]
    is_labelled = target_codes >= 0
    case_count = is_labelled.sum() if frequencies is None else frequencies[is_labelled].sum()
    if not 2 <= fold_count <= min(case_count, _MAX_FOLDS):
        raise DataError(
            f"There must be from 2 to {_MAX_FOLDS:,} folds, and no more than the "
            f"{case_count:,.0f} cases whose target is known."
        )

    rng = np.random.default_rng(config.fit.seed)
    if frequencies is None:
        # Round-robin assignment of rows that are sorted by state spreads each state evenly.
        shuffled_rows = rng.permutation(row_order[is_labelled[row_order]])
        stratified_rows = shuffled_rows[target_codes[shuffled_rows].argsort(kind="stable")]
        fold_indices = np.full(len(table), _NO_FOLD)
        fold_indices[stratified_rows] = np.arange(len(stratified_rows)) % fold_count
        return table, fold_indices

    limits.check_data_cells(len(table) * fold_count)
    fold_probabilities = np.full(fold_count, 1 / fold_count)
    counts_by_fold = rng.multinomial(frequencies[row_order].astype(np.int64), fold_probabilities)
    order_indices, fold_indices = counts_by_fold.nonzero()
    source_rows = row_order[order_indices]
    split_weights = counts_by_fold[order_indices, fold_indices].astype(np.float64)

    split_table = _with_weights(table.select_rows(source_rows), weight_columns, split_weights)
    return split_table, np.where(is_labelled[source_rows], fold_indices, _NO_FOLD)


def _get_role(parsed_column: ParsedColumn) -> str:
    role, _ = parsed_column.role_and_reason
    return role


def _sort_rows_by_content(
    dataset: EncodedDataset, parsed_columns: Sequence[ParsedColumn]
) -> IntArray:
    """Return the row indices, sorted by state codes and then by the sum of the numeric cells."""
    numeric_sums = np.zeros(len(dataset))
    for parsed_column in parsed_columns:
        if _get_role(parsed_column) in ("number", "weight"):
            numeric_sums += np.nan_to_num(parsed_column.numeric_values)

    _, distinct_row_indices = dataset.deduplicate_rows()
    return np.lexsort((numeric_sums, distinct_row_indices))


def _get_frequency_weights(
    dataset: EncodedDataset, weight_columns: Sequence[str]
) -> FloatArray | None:
    """Return the weights if they count cases, or None if they are absent or survey weights."""
    if dataset.weights is None or (dataset.weights % 1).any():
        return None
    if any(normalise_name(name) in _FREQUENCY_COLUMN_NAMES for name in weight_columns):
        return dataset.weights
    return None


def _with_weights(
    table: DataTable, weight_columns: Sequence[str], weights: FloatArray
) -> DataTable:
    """Return `table` with `weights` as the content of each of `weight_columns`."""
    new_columns = {name: Column.from_numbers(name, weights) for name in weight_columns}
    return replace(table, columns={**table.columns, **new_columns})
