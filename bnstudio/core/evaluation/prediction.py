"""Batch inference over a data table: prediction of a target, and imputation of missing values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, override

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.data.column_parser import MISSING_CODE, ParsedColumn
from bnstudio.core.data.csv_writer import write_table_task
from bnstudio.core.data.encoding import (
    EncodedDataset,
    encode_table,
    match_columns,
    with_temporal_gaps,
)
from bnstudio.core.data.table import EMPTY_CODE, Column, DataTable
from bnstudio.core.errors import DataError, ModelError
from bnstudio.core.evaluation.metrics import ValidationResult
from bnstudio.core.inference.exact.batch import impute_missing_states_task
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.inference.hybrid.batch import HybridBatchSolver
from bnstudio.core.inference.temporal.query import query_timeline_task
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.pipeline import resolve_node_name
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.flat_network import flatten_network
from bnstudio.core.model.lowering import lower_for_learning
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress

# Discrete inference reports progress after each batch of rows. Costs are in junction tree cells.
_COST_PER_BATCH = 50_000_000
_MAX_TREE_COST_PER_ROW = 1e6
_COST_PER_NODE = 200

# The number of posterior values that hybrid inference holds in memory at a time.
_BELIEFS_PER_CHUNK = 5_000_000
_MAX_LISTED_ROWS = 5


@dataclass(frozen=True, eq=False)
class AugmentedTable:
    """A data table with computed columns added, or with its missing values imputed.

    Attributes
    ----------
    table
        The resulting table.
    warnings
        Messages about the data, such as rows that are impossible under the network.
    """

    table: DataTable
    warnings: tuple[str, ...]

    def describe(self) -> str:
        """Return a one-sentence summary."""
        return f"It has {format_count(len(self.table), 'row')}."

    def save(self, path: PathLike) -> None:
        """Write the table to a file.

        Parameters
        ----------
        path
            The output file. Its extension selects the format.

        Raises
        ------
        FileError
            If the file cannot be written, or is one from which the table was derived.
        """
        run_task(write_table_task(path, self.table))


@dataclass(frozen=True, eq=False)
class PredictionResult(AugmentedTable):
    """The posterior of a target in each row, and the table with those predictions added.

    Attributes
    ----------
    states
        The target's states. They are empty if it is continuous.
    probabilities
        The posteriors, of shape (rows, states) or, for a continuous target, (rows, 2) with the
        mean and the standard deviation. A row that is impossible under the network is NaN.
    checked
        The metrics over the rows in which a discrete target is observed, or None if there are none.
    """

    states: tuple[str, ...]
    probabilities: FloatArray
    checked: ValidationResult | None = None

    @property
    def predicted(self) -> list[str | float | None]:
        """Each row's most probable state or posterior mean, or None if the row is impossible."""
        predictions: list[str | float | None] = []
        for posterior in self.probabilities:
            if np.isnan(posterior[0]):
                predictions.append(None)
            elif self.states:
                predictions.append(self.states[posterior.argmax()])
            else:
                predictions.append(float(posterior[0]))
        return predictions

    @override
    def describe(self) -> str:
        if self.checked is None:
            return super().describe()
        return f"Against the data's own {self.checked.target}: {self.checked.describe()}."


def check_prediction_target(network: Network, target: str) -> None:
    """Raise `ModelError` if `target` is a decision or a utility node of `network`."""
    if target not in network:
        return
    kind = network[target].kind
    if kind != "chance":
        raise ModelError(f"{target!r} is a {kind}, and only a chance node can be predicted.")


def predict_target_task(
    network: Network, table: DataTable, config: LearningConfig, target: str
) -> Task[PredictionResult]:
    """Predict `target` in each row of `table` from the other columns.

    If the table has a column for the target, it is used only to score the predictions.
    """
    check_prediction_target(network, target)
    network = _check_and_lower(network)
    node = network[resolve_node_name(target, table, network, config)]
    limits.check_predicted_cells(len(table), _get_posterior_width(node))
    if not network.is_temporal:
        network = _prune_barren_nodes(network, table, config, node.name)

    table = with_temporal_gaps(table, network, config.columns)
    dataset = encode_table(table, network, config.columns)
    target_index = list(network).index(node.name)
    if network.is_temporal and len({*dataset.hidden_node_indices, target_index}) == len(network):
        raise DataError(
            f"{node.name!r} is hidden in every row to predict it, which leaves nothing to go on. "
            "Forecast it in the timeline, or fill its missing values."
        )

    posteriors = yield from predict_posteriors_task(network, dataset, node.name)
    result = build_prediction_result(table, node.name, node.states, posteriors, dataset.warnings)
    if not node.states:
        return result

    labelled_rows = np.flatnonzero(dataset.codes[target_index] >= 0)
    validation = build_validation_result(
        node, dataset.select_rows(labelled_rows), target_index, posteriors[labelled_rows]
    )
    if not validation.weights.any():
        return result
    return replace(result, checked=validation)


def _prune_barren_nodes(
    network: Network, table: DataTable, config: LearningConfig, target: str
) -> Network:
    """Keep `target`, the nodes that have a column, and their ancestors. The rest sum out to 1."""
    matches = match_columns(table, network, config.columns)
    observed_names = [match.node_name for match in matches if match.node is not None]
    return network.extract_ancestral_subnetwork([target, *observed_names])


def predict_posteriors_task(
    network: Network, dataset: EncodedDataset, target: str
) -> Task[FloatArray]:
    """Compute the posterior of `target` in each row, given the row's other observed nodes.

    The result is laid out as `PredictionResult.probabilities`.
    """
    target_index = list(network).index(target)
    network = _check_and_lower(network)
    limits.check_predicted_cells(len(dataset), _get_posterior_width(network[target]))
    dataset = _mask_node(dataset, target_index)

    if network.has_continuous_nodes or network.is_temporal:
        posteriors = yield from _summarise_posteriors_task(
            network, dataset, [target], lambda _node, posterior: posterior
        )
        return posteriors[target]
    return (yield from _predict_discrete_task(network, dataset, target, target_index))


def _mask_node(dataset: EncodedDataset, node_index: int) -> EncodedDataset:
    """Return a copy of `dataset` in which one node is missing in every row."""
    codes = dataset.codes.copy()
    codes[node_index] = MISSING_CODE
    if dataset.continuous_values is None:
        return replace(dataset, codes=codes)

    continuous_values = dataset.continuous_values.copy()
    continuous_values[node_index] = np.nan
    return replace(dataset, codes=codes, continuous_values=continuous_values)


def _predict_discrete_task(
    network: Network, dataset: EncodedDataset, target: str, target_index: int
) -> Task[FloatArray]:
    """Compute the target's posteriors on a junction tree, once for each distinct row."""
    flat_network = flatten_network(network)
    distinct_rows, inverse_indices = EncodedDataset(dataset.codes).deduplicate_rows()
    junction_tree = JunctionTree(flat_network.graph, limits.MAX_INFERENCE_BYTES)
    solver = ExactSolver(flat_network, junction_tree)
    target_slice = flat_network.graph.get_state_slice(target_index)

    tree_cost = min(junction_tree.cell_count, _MAX_TREE_COST_PER_ROW)
    row_cost = tree_cost + _COST_PER_NODE * len(network)
    batch_size = max(2, int(_COST_PER_BATCH / row_cost))

    posteriors = np.empty((len(distinct_rows), len(network[target].states)))
    for start in range(0, len(distinct_rows), batch_size):
        batch = slice(start, start + batch_size)
        batch_codes = np.ascontiguousarray(distinct_rows.codes[:, batch].T, np.int64)
        marginals, _ = solver.compute_batch_marginals(batch_codes)
        posteriors[batch] = marginals[:, target_slice]
        yield Progress(start / len(distinct_rows))
    return posteriors[inverse_indices]


def build_validation_result(
    target: Node, dataset: EncodedDataset, target_index: int, posteriors: FloatArray
) -> ValidationResult:
    """Pair `posteriors` with the true states in `dataset`. NaN in `posteriors` is set to 0."""
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    true_codes = dataset.codes[target_index].astype(np.int64)
    posteriors[np.isnan(posteriors)] = 0
    return ValidationResult(target.name, target.states, true_codes, posteriors, weights)


def build_prediction_result(
    table: DataTable,
    target: str,
    states: tuple[str, ...],
    posteriors: FloatArray,
    warnings: Sequence[str],
    extra_columns: Mapping[str, FloatArray] = frozendict(),
) -> PredictionResult:
    """Append columns for the `posteriors` of `target`, then `extra_columns`, to `table`."""
    is_impossible = np.isnan(posteriors[:, 0])
    prediction_heading = f"Predicted {target}"
    new_columns = []
    if states:
        predicted_codes = np.where(is_impossible, EMPTY_CODE, posteriors.argmax(axis=1))
        new_columns.append(Column(prediction_heading, states, predicted_codes))
        posterior_headings = [f"P({target}={state})" for state in states]
    else:
        posterior_headings = [prediction_heading, f"SD of {target}"]

    for heading, values in zip(posterior_headings, posteriors.T, strict=True):
        new_columns.append(Column.from_numbers(heading, values))
    for heading, values in extra_columns.items():
        new_columns.append(Column.from_numbers(heading, values))

    all_warnings = (*warnings, *_build_impossible_row_warnings(table, is_impossible))
    return PredictionResult(table.with_columns(new_columns), all_warnings, states, posteriors)


def impute_missing_values_task(
    network: Network, table: DataTable, config: LearningConfig
) -> Task[AugmentedTable]:
    """Impute the missing values in `table`, and add a column for each node that has none."""
    original_names = network.keys()  # Lowering can add auxiliary nodes, which get no column.
    network = _check_and_lower(network)
    if not network.is_temporal:
        table = table.with_empty_records()
    table = with_temporal_gaps(table, network, config.columns)
    dataset = encode_table(table, network, config.columns)
    imputed_values = yield from _impute_dataset_task(network, dataset)

    parsed_columns = {
        match.node_name: match.parsed_column
        for match in match_columns(table, network, config.columns)
        if match.node is not None
    }
    is_impossible = np.zeros(len(table), np.bool_)
    columns = dict(table.columns)
    new_columns = []
    for node in network.nodes:
        # `pop` frees each node's arrays as soon as its column is built.
        values = imputed_values.pop(node.name)
        is_impossible |= np.isnan(values) if node.is_continuous else values < 0
        if node.name not in original_names:
            continue

        parsed_column = parsed_columns.pop(node.name, None)
        if parsed_column is not None:
            columns[parsed_column.column.name] = _fill_column(parsed_column, node, values)
        elif node.is_continuous:
            new_columns.append(Column.from_numbers(node.name, values))
        else:
            new_columns.append(Column(node.name, node.states, values))

    warnings = (*dataset.warnings, *_build_impossible_row_warnings(table, is_impossible))
    imputed_table = replace(table, columns=columns).with_columns(new_columns)
    return AugmentedTable(imputed_table, warnings)


def _impute_dataset_task(
    network: Network, dataset: EncodedDataset
) -> Task[dict[str, NDArray[Any]]]:
    """Return each node's state code or value in every row; negative or NaN if it is impossible.

    In a discrete network, a row gets its most probable explanation. In a hybrid or dynamic one,
    each node gets the mode or the mean of its marginal posterior.
    """
    if network.has_continuous_nodes or network.is_temporal:
        return (
            yield from _summarise_posteriors_task(
                network, dataset, list(network), _compute_point_estimates
            )
        )

    distinct_rows, inverse_indices = dataset.deduplicate_rows()
    flat_network = flatten_network(network)
    imputed_codes = yield from impute_missing_states_task(flat_network, distinct_rows.codes)
    return {
        name: codes[inverse_indices] for name, codes in zip(network, imputed_codes, strict=True)
    }


def _compute_point_estimates(node: Node, posteriors: FloatArray) -> NDArray[Any]:
    """Return each row's mean or most probable state; NaN or `MISSING_CODE` if it is impossible."""
    if node.is_continuous:
        return posteriors[:, 0]
    is_impossible = np.isnan(posteriors[:, 0])
    return np.where(is_impossible, MISSING_CODE, posteriors.argmax(axis=1)).astype(np.int32)


def _fill_column(parsed_column: ParsedColumn, node: Node, values: NDArray[Any]) -> Column:
    """Return the column with its missing cells taken from `values`, of shape (rows,)."""
    missing_rows = parsed_column.missing_indices
    if node.is_continuous:
        return parsed_column.column.with_filled_numbers(missing_rows, values[missing_rows])
    return parsed_column.column.with_filled_labels(missing_rows, node.states, values[missing_rows])


def _summarise_posteriors_task(
    network: Network,
    dataset: EncodedDataset,
    node_names: Sequence[str],
    summarise: Callable[[Node, FloatArray], NDArray[Any]],
) -> Task[dict[str, NDArray[Any]]]:
    """Return `summarise(node, posteriors)` for each named node of a hybrid or dynamic network.

    Only the posteriors of one chunk of rows are in memory at a time. In a dynamic Bayesian
    network, the rows are time slices, and a chunk is one sequence.
    """
    if network.is_temporal:
        chunk_bounds = dataset.sequence_bounds.tolist()
    else:
        row_width = sum(_get_posterior_width(node) for node in network.nodes)
        chunk_size = _BELIEFS_PER_CHUNK // row_width + 1
        chunk_bounds = [*range(0, len(dataset), chunk_size), len(dataset)]
    chunk_count = len(chunk_bounds) - 1

    summaries: dict[str, NDArray[Any]] = {}
    for chunk_index, (start, stop) in enumerate(pairwise(chunk_bounds)):
        chunk = dataset.select_rows(np.arange(start, stop))
        chunk_task = _compute_marginals_task(network, chunk)
        posteriors = yield from scale_progress(chunk_task, chunk_index, chunk_count)
        for name in node_names:
            summary = summarise(network[name], posteriors[name])
            if name not in summaries:
                summaries[name] = np.empty((len(dataset), *summary.shape[1:]), summary.dtype)
            summaries[name][start:stop] = summary
    return summaries


def _compute_marginals_task(
    network: Network, dataset: EncodedDataset
) -> Task[Mapping[str, FloatArray]]:
    """Return every node's posterior in each row. In a dynamic network, it is the smoothed one."""
    if network.is_temporal:
        timeline = yield from query_timeline_task(network, {}, len(dataset), dataset)
        return timeline.smoothed
    solver = HybridBatchSolver(network, dataset)
    return (yield from solver.compute_marginals_task(network))


def _check_and_lower(network: Network) -> Network:
    """Return the lowered network, or raise `ModelError` if a node's definition is invalid."""
    warnings = build_definition_warnings(network)
    if warnings:
        raise ModelError(warnings[0])
    return lower_for_learning(network)


def _get_posterior_width(node: Node) -> int:
    """Return the state count or, for a continuous node, 2 for the mean and the sd."""
    return len(node.states) or 2


def _build_impossible_row_warnings(table: DataTable, is_impossible: BoolArray) -> list[str]:
    """Return one warning that lists the impossible rows, or none if there are no such rows."""
    row_numbers = table.row_numbers[np.flatnonzero(is_impossible)]
    if len(row_numbers) == 0:
        return []
    row_count = format_count(len(row_numbers), "row")
    row_list = format_list((f"{row_number:,}" for row_number in row_numbers), _MAX_LISTED_ROWS)
    return [f"The network gives probability zero to {row_count}, left empty: {row_list}."]
