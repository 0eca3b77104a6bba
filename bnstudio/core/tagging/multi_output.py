"""Joint prediction of several related columns of a table, with a `TabularCRF`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.column_parser import IDENTIFIER_ROLE, ParsedColumn
from bnstudio.core.data.encoding import (
    check_magnitudes,
    encode_table,
    match_columns,
    with_column_nodes,
)
from bnstudio.core.data.settings import DEFAULT_COLUMN_SETTINGS
from bnstudio.core.data.table import Column, DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.evaluation.prediction import AugmentedTable
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.learning.pipeline import resolve_node_name, with_target_included
from bnstudio.core.model.network import Network
from bnstudio.core.tagging.general_crf import OutputLink
from bnstudio.core.tagging.tabular_crf import (
    MISSING_OUTPUT,
    TabularCRF,
    TabularSamples,
    build_design_matrix,
)
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.tasks import Task, scale_progress

_HOLDOUT_DIVISOR = 5  # One in this many complete rows is held out.
_MAX_Z_SCORE = 5.0  # Inputs are clipped, so that one outlier cannot decide a prediction.
_MIN_CASE_WEIGHT = 1e-300  # Keeps an average defined if every held-out row has weight 0.


@dataclass(frozen=True, eq=False)
class MultiOutputPredictions(AugmentedTable):
    """A table with each target's predicted state and state probabilities as further columns.

    Attributes
    ----------
    links
        The pairs of targets that have a pairwise potential.
    predicted
        For each target, its state in the most probable joint state of each row.
    together
        The fraction of held-out rows in which every target was predicted correctly.
    separately
        The same fraction for a model without links.
    """

    links: list[tuple[str, str]]
    predicted: dict[str, list[str]]
    together: float
    separately: float

    def describe(self) -> str:
        """Return a summary of the links, and of the held-out accuracy with and without them."""
        links = format_list(f"{first} – {second}" for first, second in self.links) or "none"
        return (
            f"Links: {links}. Every target is correct in {self.together:.1%} of held-out rows, "
            f"against {self.separately:.1%} without links."
        )


class _ModelPair(NamedTuple):
    """Two models of the same rows, without links and with them."""

    independent: TabularCRF
    linked: TabularCRF


class _TableEncoder:
    """An encoder of tables as samples, with the states and scales of a training table.

    Attributes
    ----------
    schema
        A network without arcs that has a discrete node for each column in use.
    targets
        The node names of the outputs. Every other node is an input.
    """

    def __init__(self, training_table: DataTable, config: LearningConfig) -> None:
        target_columns = config.together.targets
        for name in target_columns:
            _check_not_identifier(name, training_table, config)
            config = with_target_included(config, training_table, Network(), name)

        self._training_table = training_table
        self._config = config
        self.schema = with_column_nodes(training_table, Network(), config.columns)
        self.targets = list(dict.fromkeys(map(self._resolve_name, target_columns)))
        if len(self.targets) < 2:
            raise DataError("Choose at least two targets to predict together.")
        self._inputs = [name for name in self.schema if name not in self.targets]

    def get_state_counts(self, names: Sequence[str]) -> list[int]:
        """Return the number of states of each named node."""
        return [len(self.schema[name].states) for name in names]

    def encode_links(self, links: Sequence[tuple[str, str]]) -> list[OutputLink]:
        """Convert pairs of column names to sorted, distinct pairs of target indices."""
        index_pairs = set()
        for link in links:
            names = set(map(self._resolve_name, link))
            if len(names) < 2 or not names <= set(self.targets):
                raise DataError(
                    f"The link from {link[0]!r} to {link[1]!r} must join two of the targets."
                )
            first, second = sorted(map(self.targets.index, names))
            index_pairs.add((first, second))
        return sorted(index_pairs)

    def encode_samples(self, table: DataTable) -> tuple[TabularSamples, list[str]]:
        """Return the samples of `table`, and warnings.

        A numeric input enters twice: as its discretised state, and as its z-score.
        """
        if table is not self._training_table:
            table = self._drop_weight_columns(table)
        dataset = encode_table(table, self.schema, self._config.columns)
        codes_by_node = dict(zip(self.schema, dataset.codes.astype(np.int64), strict=True))

        columns_by_node = {
            match.node_name: match.parsed_column
            for match in match_columns(table, self.schema, self._config.columns)
            if match.node is not None
        }
        for column in columns_by_node.values():
            if _is_numeric(column):
                check_magnitudes(column, table)

        inputs = build_design_matrix(
            [codes_by_node[name] for name in self._inputs],
            self.get_state_counts(self._inputs),
            self._standardise_inputs(columns_by_node, len(table)),
            len(table),
        )
        outputs = np.stack([codes_by_node[name] for name in self.targets], axis=1)
        weights = np.ones(len(table)) if dataset.weights is None else dataset.weights

        warnings = list(dataset.warnings)
        for name in self._inputs:
            if name not in columns_by_node:
                warnings.append(f"There is no column {name!r}, so its values count as missing.")
        return TabularSamples(inputs, outputs, weights), warnings

    def _resolve_name(self, column_name: str) -> str:
        return resolve_node_name(column_name, self._training_table, self.schema, self._config)

    def _drop_weight_columns(self, table: DataTable) -> DataTable:
        """Remove the case weights, which prediction does not use."""
        columns = {
            name: column
            for name, column in table.columns.items()
            if self._config.columns.get(name, DEFAULT_COLUMN_SETTINGS).role != "weight"
        }
        return replace(table, columns=columns)

    def _standardise_inputs(
        self, columns_by_node: dict[str, ParsedColumn], row_count: int
    ) -> list[FloatArray]:
        """Return the z-scores of each input that is numeric in the training table."""
        z_scores = []
        matches = match_columns(self._training_table, self.schema, self._config.columns)
        for training_column, name, _ in matches:
            if name not in self._inputs or not _is_numeric(training_column):
                continue
            if name in columns_by_node:
                values = columns_by_node[name].numeric_values
            else:
                values = np.full(row_count, np.nan)
            z_scores.append(_compute_z_scores(values, training_column.numeric_values))
        return z_scores


def predict_multi_output_task(
    table: DataTable, config: LearningConfig, new_table: DataTable | None = None
) -> Task[MultiOutputPredictions]:
    """Fit a CRF to the rows of `table` that have every target, and predict the targets jointly.

    The predictions are for `new_table`, or for `table` if that is None. A row's missing targets are
    conditioned on its observed ones. If none is missing, all are predicted from the inputs alone.
    """
    options = config.together
    encoder = _TableEncoder(table, config)
    targets = encoder.targets
    links = None if options.links is None else encoder.encode_links(options.links)
    state_counts = encoder.get_state_counts(targets)

    samples, warnings = encoder.encode_samples(table)
    complete_samples = samples.select_rows(np.flatnonzero(samples.is_complete))
    training_samples, test_samples = _split_samples(complete_samples, config.fit.seed)
    limits.check_data_cells(sum(state_counts) * max(samples.inputs.shape))

    validation_task = _fit_models_task(state_counts, links, training_samples, options.penalty)
    validation_models = yield from scale_progress(validation_task, 0, 2)
    final_task = _fit_models_task(state_counts, links, complete_samples, options.penalty)
    final_models = yield from scale_progress(final_task, 1, 2)
    model = final_models.linked

    output_table = table
    if new_table is not None:
        output_table = new_table
        samples, new_warnings = encoder.encode_samples(new_table)
        warnings += new_warnings
    limits.check_predicted_cells(len(samples), sum(state_counts))
    map_states, marginals = model.predict(_mask_complete_rows(samples))

    columns = []
    predicted = {}
    for name, codes, probabilities in zip(targets, map_states.T, marginals, strict=True):
        states = encoder.schema[name].states
        columns += _build_prediction_columns(name, states, codes, probabilities)
        predicted[name] = [states[code] for code in codes.tolist()]

    return MultiOutputPredictions(
        output_table.with_columns(columns).with_input_path(table.path),
        tuple(dict.fromkeys(warnings)),
        links=[(targets[i], targets[j]) for i, j in model.links],
        predicted=predicted,
        together=_compute_subset_accuracy(validation_models.linked, test_samples),
        separately=_compute_subset_accuracy(validation_models.independent, test_samples),
    )


def _split_samples(samples: TabularSamples, seed: int) -> tuple[TabularSamples, TabularSamples]:
    """Split complete samples at random into a training set and a test set."""
    if len(samples) < _HOLDOUT_DIVISOR:
        raise DataError(
            f"Training needs at least {_HOLDOUT_DIVISOR} rows with a value for every target, and "
            f"the table has {format_count(len(samples), 'such row')}."
        )
    order = np.random.default_rng(seed).permutation(len(samples))
    test_count = len(samples) // _HOLDOUT_DIVISOR
    return samples.select_rows(order[test_count:]), samples.select_rows(order[:test_count])


def _fit_models_task(
    state_counts: list[int], links: list[OutputLink] | None, samples: TabularSamples, penalty: float
) -> Task[_ModelPair]:
    """Fit a model without links, and then one with `links`, or with a learned tree if None."""
    independent_model = TabularCRF(state_counts, [], samples, penalty)
    yield from scale_progress(independent_model.fit_weights_task(), 0, 2)

    if links is None:
        links = independent_model.learn_link_tree(samples)
    linked_model = TabularCRF(state_counts, links, samples, penalty)
    coefficients = independent_model.weights
    linked_model.weights[: len(coefficients)] = coefficients  # A warm start.
    yield from scale_progress(linked_model.fit_weights_task(), 1, 2)
    return _ModelPair(independent_model, linked_model)


def _build_prediction_columns(
    target: str, states: tuple[str, ...], codes: IntArray, probabilities: FloatArray
) -> list[Column]:
    """Return a column of the predicted states, and a column of probabilities for each state."""
    columns = [Column(f"Predicted {target}", states, codes)]
    for state, state_probabilities in zip(states, probabilities.T, strict=True):
        columns.append(Column.from_numbers(f"P({target}={state})", state_probabilities))
    return columns


def _check_not_identifier(name: str, table: DataTable, config: LearningConfig) -> None:
    column = table[name]
    settings = config.columns.get(column.name, DEFAULT_COLUMN_SETTINGS)
    if ParsedColumn(column, settings).role_and_reason == IDENTIFIER_ROLE:
        raise DataError(f"{name!r} is an identifier, so it cannot be predicted.")


def _is_numeric(column: ParsedColumn) -> bool:
    role, _ = column.role_and_reason
    return role == "number"


def _compute_z_scores(values: FloatArray, training_values: FloatArray) -> FloatArray:
    """Standardise and clip `values`. A missing value becomes 0, the training mean."""
    standard_deviation = np.nanstd(training_values) or 1
    z_scores = (values - np.nanmean(training_values)) / standard_deviation
    return np.clip(np.nan_to_num(z_scores), -_MAX_Z_SCORE, _MAX_Z_SCORE)


def _mask_complete_rows(samples: TabularSamples) -> TabularSamples:
    """Mark the outputs of each complete row as missing, so that they are predicted."""
    outputs = np.where(samples.is_complete[:, None], MISSING_OUTPUT, samples.outputs)
    return replace(samples, outputs=outputs)


def _compute_subset_accuracy(model: TabularCRF, samples: TabularSamples) -> float:
    """Return the weighted fraction of complete rows whose outputs are all predicted correctly."""
    map_states, _ = model.predict(_mask_complete_rows(samples))
    is_correct = (map_states == samples.outputs).all(axis=1)
    return float(np.average(is_correct, weights=samples.weights + _MIN_CASE_WEIGHT))
