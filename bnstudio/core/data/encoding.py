"""Matching a table's columns to a network's nodes, and encoding its cells as state indices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.data.column_parser import MISSING_CODE, UNKNOWN_CODE, ParsedColumn
from bnstudio.core.data.settings import DEFAULT_COLUMN_SETTINGS, NON_NODE_ROLES, ColumnSettings
from bnstudio.core.data.table import Column, DataTable, normalise_name
from bnstudio.core.errors import DataError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_list

type StateCodes = NDArray[np.int16]
type ColumnSettingsMap = Mapping[str, ColumnSettings]

_MAX_STATE_COUNT = 10_000


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """Cases encoded for a network. `len(dataset)` is the number of cases.

    Attributes
    ----------
    codes
        State indices of shape (nodes, cases), in the network's node order, with `MISSING_CODE`
        for a missing value. An observed value of a continuous node has the code 0.
    weights
        The weight of each case, or None if all are 1.
    warnings
        The assumptions that were made in reading and encoding the table.
    continuous_values
        The values of the continuous nodes, in the shape of `codes`, with NaN elsewhere. None if
        the network has no continuous nodes.
    sequence_offsets
        The index of each sequence's first case, followed by the number of cases. None if no
        column identifies sequences.
    """

    codes: StateCodes
    weights: FloatArray | None = None
    warnings: tuple[str, ...] = ()
    continuous_values: FloatArray | None = None
    sequence_offsets: IntArray | None = None

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    @property
    def total_weight(self) -> float:
        """The sum of the case weights."""
        return float(len(self) if self.weights is None else self.weights.sum())

    @property
    def sequence_bounds(self) -> IntArray:
        """`sequence_offsets`, or the bounds of a single sequence if that is None."""
        return np.array([0, len(self)]) if self.sequence_offsets is None else self.sequence_offsets

    @cached_property
    def hidden_node_indices(self) -> list[int]:
        """The indices of the nodes that are missing in every case."""
        return [
            index
            for index, node_codes in enumerate(self.codes)
            if node_codes.max(initial=MISSING_CODE) < 0
        ]

    @cached_property
    def is_complete(self) -> bool:
        """Whether no value is missing."""
        return bool(self.codes.min(initial=0) >= 0)

    def select_first_sequence(self) -> EncodedDataset:
        """Return the cases of the first sequence, with a warning if there are other sequences."""
        bounds = self.sequence_bounds
        sequence_count = len(bounds) - 1
        if sequence_count <= 1:
            return self
        warning = f"The data hold {sequence_count:,} sequences, and this is the first."
        first_sequence = self.select_rows(np.arange(bounds[1]))
        return replace(first_sequence, warnings=(*self.warnings, warning))

    def select_rows(self, rows: IntArray) -> EncodedDataset:
        """Return the cases at the indices `rows`, without `sequence_offsets`."""
        continuous_values = self.continuous_values
        if continuous_values is not None:
            continuous_values = continuous_values.take(rows, axis=1)
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            weights=None if self.weights is None else self.weights[rows],
            continuous_values=continuous_values,
            sequence_offsets=None,
        )

    def deduplicate_rows(self) -> tuple[EncodedDataset, IntArray]:
        """Merge identical cases, summing their weights.

        Returns
        -------
        dataset : EncodedDataset
            The distinct cases, in an order that does not depend on the original one. With
            continuous values, no cases are merged or reordered. It always has `weights`.
        inverse : IntArray
            For each original case, its index in `dataset`.
        """
        if self.continuous_values is not None:
            weights = np.ones(len(self)) if self.weights is None else self.weights
            return replace(self, weights=weights), np.arange(len(self))

        # Hidden nodes cannot distinguish cases. One is kept so that a key is never empty.
        key_nodes = np.setdiff1d(np.arange(len(self.codes)), self.hidden_node_indices[1:])
        key_codes = self.codes.T.take(key_nodes, axis=1)
        # Each case is viewed as one byte string, so that np.unique sorts a 1-D array.
        keys = key_codes.view(f"V{len(key_nodes) * key_codes.itemsize}").ravel()
        _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)

        unique_codes = self.codes.take(first_indices, axis=1)
        weights = np.bincount(inverse, self.weights).astype(np.float64)
        return EncodedDataset(unique_codes, weights, self.warnings), inverse


class ColumnMatch(NamedTuple):
    """A column and its node. If `node` is None, `node_name` is the name for a new node."""

    parsed_column: ParsedColumn
    node_name: str
    node: Node | None


def match_columns(
    table: DataTable, network: Network, settings: ColumnSettingsMap
) -> list[ColumnMatch]:
    """Match each column of `table` to a node of `network`, if there is one.

    A column asks for the node named in its settings, or else for its own name. Without an exact
    match, nodes' names and titles are compared by `normalise_name`, so "LUNG_CANCER" matches "Lung
    cancer", unless another column asks for that node by its exact name.
    """
    node_by_normalised_name = {
        normalise_name(text): node
        for node in network.nodes
        for text in (node.title, node.name)
        if text
    }
    settings_by_column = _resolve_column_settings(table, settings)
    claimed_names = {
        column_settings.node or column_name
        for column_name, column_settings in settings_by_column.items()
        if column_settings.role not in NON_NODE_ROLES
    }

    matches = []
    for column in table.columns.values():
        column_settings = settings_by_column[column.name]
        requested_name = column_settings.node or column.name
        if column_settings.role in NON_NODE_ROLES:
            node = None
        elif requested_name in network:
            node = network[requested_name]
        else:
            node = node_by_normalised_name.get(normalise_name(requested_name))
            if node is not None and node.name in claimed_names:
                node = None

        if node is None:
            parsed_column = ParsedColumn(column, column_settings, table.decimal_mark)
            matches.append(ColumnMatch(parsed_column, requested_name, None))
        else:
            parsed_column = ParsedColumn(
                column, column_settings, table.decimal_mark, node.states, node.scale
            )
            matches.append(ColumnMatch(parsed_column, node.name, node))
    return matches


def _resolve_column_settings(table: DataTable, settings: ColumnSettingsMap) -> ColumnSettingsMap:
    """Return the settings of every column: by exact name, by normalised name, or the default."""
    settings_by_normalised_name = {
        normalise_name(name): column_settings for name, column_settings in settings.items()
    }
    resolved_settings = {}
    for name in table.columns:
        fallback = settings_by_normalised_name.get(normalise_name(name), DEFAULT_COLUMN_SETTINGS)
        resolved_settings[name] = settings.get(name, fallback)
    return resolved_settings


def with_column_nodes(
    table: DataTable, network: Network, settings: ColumnSettingsMap, *, continuous: bool = False
) -> Network:
    """Return `network` with a new root node for each usable column that matches no node.

    A numeric column is discretised or, with `continuous`, becomes a linear Gaussian node.
    """
    matches = match_columns(table, network, settings)
    new_nodes = []
    for parsed_column, name, node in matches:
        if node is not None or parsed_column.role not in ("labels", "number"):
            continue
        if continuous and parsed_column.role == "number":
            standard_normal = LinearGaussian([0, 1])
            new_nodes.append(
                Node(name, (), (), standard_normal, unreviewed_mask=unreviewed_rows.ALL)
            )
        else:
            classes = encode_supervision_classes(parsed_column, table, matches)
            new_nodes.append(_create_discrete_node(name, parsed_column.infer_states(classes)))
            parsed_column.clear_cache()

    if not network and not new_nodes:
        raise DataError("No column can be used: all are identifiers, free text or empty.")
    return network.with_nodes(*new_nodes)


def _create_discrete_node(name: str, states: tuple[str, ...]) -> Node:
    if not states:
        raise DataError(f"The column {name!r} has only missing values.")
    if len(states) > _MAX_STATE_COUNT:
        raise DataError(
            f"The column {name!r} has {len(states):,} distinct values, and the limit is "
            f"{_MAX_STATE_COUNT:,}. Leave it out, or discretise it."
        )
    return Node(name, states, (), CPT.create_uniform([len(states)]))


def encode_supervision_classes(
    parsed_column: ParsedColumn, table: DataTable, matches: list[ColumnMatch]
) -> IntArray | None:
    """Return each row's class for the supervised discretisation of `parsed_column`.

    The classes are the states of the column `settings.bins.against`, or `MISSING_CODE`. The result
    is None if supervised discretisation does not apply.
    """
    options = parsed_column.settings.bins
    if options.method != "supervised" or parsed_column.role != "number":
        return None
    if not options.against:
        raise DataError(
            f"Supervised bins for {parsed_column.column.name!r} need a column of classes."
        )

    target_column = table[options.against]
    [target] = [
        match.parsed_column for match in matches if match.parsed_column.column is target_column
    ]
    classes = target.encode_states(target.infer_states())
    return np.maximum(classes, MISSING_CODE)  # An unknown value counts as missing.


def with_temporal_gaps(
    table: DataTable, network: Network, settings: ColumnSettingsMap
) -> DataTable:
    """Return `table` with its empty rows as unobserved time slices, if it is one time series.

    With a sequence column, an empty row may only separate two sequences, so it is not a slice.
    """
    if not network.is_temporal:
        return table
    if any(column_settings.role == "sequence" for column_settings in settings.values()):
        return table
    return table.with_gap_rows()


def encode_table(table: DataTable, network: Network, settings: ColumnSettingsMap) -> EncodedDataset:
    """Encode the rows of `table` as cases of `network`.

    A node with no column is missing in every case. A value that matches no state is treated as
    missing, with a warning.

    Raises
    ------
    DataError
        If no column matches a node, two columns match the same node, or a column of numbers,
        weights or sequence identifiers is invalid.
    LimitError
        If the nodes with no column would need too many cells.
    """
    table = with_temporal_gaps(table, network, settings)
    matches = match_columns(table, network, settings)
    observed_count = len({match.node_name for match in matches if match.node is not None})
    limits.check_unobserved_cells(len(table), len(network) - observed_count)

    encoder = _DatasetEncoder(table, network)
    for parsed_column, _, node in matches:
        if node is None:
            encoder.add_unmatched_column(parsed_column)
        else:
            encoder.add_node_column(parsed_column, node)
    return encoder.build_dataset()


class _DatasetEncoder:
    """An accumulator that fills the arrays of an `EncodedDataset` one column at a time."""

    def __init__(self, table: DataTable, network: Network) -> None:
        shape = (len(network), len(table))
        self._table = table
        self._index_by_node_name = {name: index for index, name in enumerate(network)}
        self._codes = np.full(shape, MISSING_CODE, np.int16)
        self._continuous_values = np.full(shape, np.nan) if network.has_continuous_nodes else None
        self._weights: FloatArray | None = None
        self._sequence_offsets: IntArray | None = None
        self._warnings = list(table.warnings)
        self._unused_columns: list[str] = []
        self._column_name_by_node_name: dict[str, str] = {}
        self._has_unknown_values = False

    def add_unmatched_column(self, parsed_column: ParsedColumn) -> None:
        """Read a column of weights or sequence identifiers, or record the column as unused."""
        column = parsed_column.column
        role, reason = parsed_column.role_and_reason
        if role == "weight":
            self._weights = _parse_weights(parsed_column, self._table)
        elif role == "sequence":
            self._sequence_offsets = _find_sequence_offsets(column)
        elif parsed_column.settings.role != "ignore":
            self._unused_columns.append(f"{column.name!r} ({reason or 'no node uses it'})")

    def add_node_column(self, parsed_column: ParsedColumn, node: Node) -> None:
        """Encode a column as the observations of `node`."""
        column_name = parsed_column.column.name
        first_column_name = self._column_name_by_node_name.setdefault(node.name, column_name)
        if first_column_name != column_name:
            raise DataError(
                f"The columns {first_column_name!r} and {column_name!r} both match the node "
                f"{node.name!r}."
            )

        node_index = self._index_by_node_name[node.name]
        codes = parsed_column.encode_states(node.states)
        self._codes[node_index] = np.maximum(codes, MISSING_CODE)  # Unknown becomes missing.
        self._has_unknown_values |= UNKNOWN_CODE in codes
        if self._continuous_values is not None and node.is_continuous:
            check_magnitudes(parsed_column, self._table)
            self._continuous_values[node_index] = parsed_column.numeric_values

        self._warnings += parsed_column.collect_warnings()
        self._warnings += parsed_column.describe_unknown_values(
            codes, node.states, self._table.row_numbers
        )
        parsed_column.clear_cache()

    def build_dataset(self) -> EncodedDataset:
        """Return the dataset, or raise `DataError` if no column or no value was matched."""
        warnings = self._warnings
        has_only_unknown_values = (
            self._has_unknown_values and self._codes.max(initial=MISSING_CODE) < 0
        )
        if not self._column_name_by_node_name or has_only_unknown_values:
            sentences = ["No column matches a node by name and states.", *warnings[:2]]
            raise DataError(" ".join(sentences))

        if self._unused_columns:
            warnings = [*warnings, f"Left out: {format_list(self._unused_columns)}."]
        return EncodedDataset(
            self._codes,
            self._weights,
            tuple(warnings),
            self._continuous_values,
            self._sequence_offsets,
        )


def check_magnitudes(parsed_column: ParsedColumn, table: DataTable) -> None:
    """Raise `DataError` if a number in the column is too large for sums of squares."""
    is_too_large = np.abs(parsed_column.numeric_values) > limits.MAX_CONTINUOUS_MAGNITUDE
    if not is_too_large.any():
        return
    row = int(is_too_large.argmax())
    column = parsed_column.column
    raise DataError(
        f"The column {column.name!r} has {column.get_cell_text(row)} in row "
        f"{table.row_numbers[row]:,}, and the limit on a number's magnitude is "
        f"{limits.MAX_CONTINUOUS_MAGNITUDE:g}. Correct it, or list it as a missing-value code."
    )


def extract_row_evidence(
    table: DataTable, row: int, network: Network, settings: ColumnSettingsMap
) -> dict[str, str]:
    """Return the row at index `row` as evidence: for each observed node, a state or a number."""
    single_row_table = table.select_rows(np.array([row]))
    evidence = {}
    for parsed_column, _, node in match_columns(single_row_table, network, settings):
        if node is None or node.kind == "utility":
            continue
        [code] = parsed_column.encode_states(node.states)
        if code < 0:
            continue
        if node.states:
            evidence[node.name] = node.states[code]
        else:
            evidence[node.name] = str(parsed_column.numeric_values[0])
    return evidence


def read_case_weights(table: DataTable, settings: ColumnSettingsMap) -> FloatArray:
    """Return the values of the first column of case weights, or ones if there is none."""
    for parsed_column, _, _ in match_columns(table, Network(), settings):
        # `can_be_node` rules out most columns without the cost of inferring their role.
        if not parsed_column.can_be_node and parsed_column.role == "weight":
            return _parse_weights(parsed_column, table)
    return np.ones(len(table))


def _parse_weights(parsed_column: ParsedColumn, table: DataTable) -> FloatArray:
    check_magnitudes(parsed_column, table)
    weights = parsed_column.numeric_values
    is_invalid = np.isnan(weights) | (weights < 0)
    if is_invalid.any() or not weights.any():
        row = int(is_invalid.argmax())  # The first invalid row, or 0 if all weights are 0.
        column = parsed_column.column
        raise DataError(
            f"The weights in {column.name!r} must be numbers, none negative and not all 0, "
            f"but row {table.row_numbers[row]:,} has {column.get_cell_text(row)!r}."
        )
    return weights


def _find_sequence_offsets(column: Column) -> IntArray:
    """Return the start of each run of equal identifiers in `column`, followed by its length."""
    identifiers = np.array(column.to_strings())
    is_start = np.append(True, identifiers[1:] != identifiers[:-1])
    starts = np.flatnonzero(is_start)
    if len(set(identifiers[starts])) < len(starts):
        raise DataError(
            f"The rows of each sequence must be together. Sort them by {column.name!r}, and then "
            "by time."
        )
    return np.append(starts, len(identifiers))
