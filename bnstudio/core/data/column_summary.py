"""Summaries of a table's columns: the inferred type, missing values and state frequencies."""

from typing import NamedTuple

import numpy as np

from bnstudio.core.data.column_parser import UNKNOWN_CODE, ParsedColumn
from bnstudio.core.data.encoding import (
    ColumnMatch,
    ColumnSettingsMap,
    encode_supervision_classes,
    match_columns,
)
from bnstudio.core.data.settings import NON_NODE_ROLES
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count
from bnstudio.core.utils.tasks import Progress, Task

_HISTOGRAM_BIN_COUNT = 24


class ColumnSummary(NamedTuple):
    """How one column is interpreted.

    Attributes
    ----------
    name
        The column's name.
    type_description
        A phrase for the user, such as "3 labels", "numbers, 4 bins" or "left out: free text".
    node_name
        The matching node, or "" if the network has none.
    states
        The states of that node, or those that a new node would have.
    state_counts
        The number of cells in each of `states`.
    missing_count
        The number of missing values.
    warnings
        The assumptions and errors to report.
    has_invalid_values
        Whether a value matches no state, or the column cannot be parsed.
    histogram
        The counts in equal-width bins for a numeric column, or else `state_counts`.
    uses_number_settings
        Whether the bins and the decimal mark apply. True also if the column cannot be parsed.
    """

    name: str
    type_description: str
    node_name: str = ""
    states: tuple[str, ...] = ()
    state_counts: tuple[int, ...] = ()
    missing_count: int = 0
    warnings: tuple[str, ...] = ()
    has_invalid_values: bool = False
    histogram: tuple[int, ...] = ()
    uses_number_settings: bool = False


def summarise_columns_task(
    table: DataTable, network: Network, settings: ColumnSettingsMap
) -> Task[list[ColumnSummary]]:
    """Summarise every column. A `DataError` in a column becomes a warning in its summary."""
    matches = match_columns(table, network, settings)
    summaries = []
    for index, match in enumerate(matches):
        try:
            summary = _summarise_column(match, table, matches)
        except DataError as error:
            name = match.parsed_column.column.name
            summary = ColumnSummary(
                name,
                "unclear",
                warnings=(str(error),),
                has_invalid_values=True,
                uses_number_settings=True,
            )
        summaries.append(summary)
        match.parsed_column.clear_cache()
        yield Progress(index / len(matches))
    return summaries


def _summarise_column(
    match: ColumnMatch, table: DataTable, matches: list[ColumnMatch]
) -> ColumnSummary:
    parsed_column = match.parsed_column
    node = match.node
    name = parsed_column.column.name
    role = parsed_column.role
    missing_count = len(parsed_column.missing_indices)
    if node is None and role in NON_NODE_ROLES:
        return ColumnSummary(
            name, _describe_non_node_role(parsed_column), missing_count=missing_count
        )

    if node is None:
        classes = encode_supervision_classes(parsed_column, table, matches)
        states = parsed_column.infer_states(classes)
    else:
        states = node.states
    codes = parsed_column.encode_states(states)
    state_counts = tuple(np.bincount(codes[codes >= 0], minlength=len(states)).tolist())

    is_continuous = node is not None and node.is_continuous
    if is_continuous:
        type_description = "numbers, continuous"
    elif role == "number":
        type_description = f"numbers, {format_count(len(states), 'bin')}"
    else:
        type_description = format_count(len(states), "label")

    warnings = parsed_column.describe_unknown_values(codes, states, table.row_numbers)
    warnings += parsed_column.collect_warnings()
    histogram = state_counts
    if role == "number":
        histogram = _compute_histogram(parsed_column.numeric_values)
    return ColumnSummary(
        name,
        type_description,
        node_name="" if node is None else node.name,
        states=states,
        state_counts=state_counts,
        missing_count=missing_count,
        warnings=tuple(warnings),
        has_invalid_values=UNKNOWN_CODE in codes,
        histogram=histogram,
        uses_number_settings=is_continuous or role == "number",
    )


def _describe_non_node_role(parsed_column: ParsedColumn) -> str:
    role, reason = parsed_column.role_and_reason
    if role == "weight":
        return "case weights"
    if role == "sequence":
        return "names the sequence"
    return f"left out: {reason}"


def _compute_histogram(values: FloatArray) -> tuple[int, ...]:
    """Return counts in equal-width bins. The node's own quantile bins would look uniform."""
    scaled_values = values[~np.isnan(values)] / 2  # Halved so that the range cannot overflow.
    if len(scaled_values) > 0:
        value_range = np.ptp(scaled_values) or 1
        scaled_values = (scaled_values - scaled_values.min()) / value_range
    counts, _ = np.histogram(scaled_values, _HISTOGRAM_BIN_COUNT, range=(0, 1))
    return tuple(counts.tolist())
