"""Reading experts' workbooks. Rows and columns are matched by label, not by position."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bnstudio.core.data.table_builder import normalise_cell
from bnstudio.core.data.workbooks import read_workbook_sheets
from bnstudio.core.elicitation.opinion_pool import (
    ExpertAssessment,
    OpinionPoolResult,
    pool_opinions,
)
from bnstudio.core.elicitation.parameter_tables import NoisyMaxParameterTable, ParameterTable
from bnstudio.core.errors import FileError, ParseError
from bnstudio.core.formats.workbook_writer import (
    NODE_HEADING,
    build_elicitation_table,
    compute_row_hash,
)
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list, make_unique_name
from bnstudio.core.utils.number_parsing import parse_number, parse_weight
from bnstudio.core.utils.path_types import PathLike

_SUM_TOLERANCE = 0.011  # Three answers of 33% mean thirds.
_MAX_NAME_ROW = 20
_MAX_HEADER_ROW = 40


def pool_workbooks(
    network: Network, paths: Iterable[PathLike], weights: Sequence[float] | None = None
) -> OpinionPoolResult:
    """Set a network's parameters from the workbooks that experts filled in.

    Parameters
    ----------
    network
        The network from which `save_workbook` made the workbooks.
    paths
        One workbook for each expert.
    weights
        A positive weight for each workbook. By default they are equal.

    Returns
    -------
    OpinionPoolResult
        Its `network` has the weighted mean of each answered row. It also has the rows on which the
        experts disagree, and a warning for each row that could not be read.
    """
    if isinstance(paths, str | Path):
        paths = [paths]
    assessments: dict[str, ExpertAssessment] = {}
    warnings: list[str] = []
    for path in paths:
        expert_name = make_unique_name(Path(path).stem, assessments)
        assessments[expert_name] = _read_assessment(network, path, warnings)
    return replace(pool_opinions(network, assessments, weights), warnings=tuple(warnings))


def _read_assessment(network: Network, path: PathLike, warnings: list[str]) -> ExpertAssessment:
    """Read one workbook, and append to `warnings` a line for each sheet or row that is skipped."""
    assessment: dict[str, FloatArray] = {}
    has_node_sheet = False
    node_names = [node.name for node in network.node_variants]
    for title, cells in read_workbook_sheets(path):
        lines = [[normalise_cell(cell) for cell in row] for row in cells]
        label = _find_node_label(lines)
        if label is None:
            continue
        has_node_sheet = True
        name = label
        if label not in node_names:
            name = next((name for name in node_names if normalise_cell(name) == label), label)
        if name in assessment:
            raise FileError(path, f"Two sheets are for {name!r}. Delete one of them.")

        errors: list[ParseError] = []
        table = build_elicitation_table(network, name) if name in node_names else None
        if table is None:
            errors.append(ParseError(f"The network has no table for {name!r}."))
        else:
            rows = _parse_sheet(table, lines, errors)
            if not np.isnan(rows).all():
                assessment[name] = rows
        for error in errors:
            location = f"sheet {title!r}, row {error.line}" if error.line else f"sheet {title!r}"
            warnings.append(f"{Path(path).name}, {location} was left out. {error}")
    if not has_node_sheet:
        raise FileError(
            path, "This is not a workbook of tables. Export one first, and fill that in."
        )
    return assessment


def _find_node_label(lines: list[list[str]]) -> str | None:
    """Return the cell that follows `NODE_HEADING`, near the top of a sheet."""
    for line in lines[:_MAX_NAME_ROW]:
        cells = [cell for cell in line if cell]
        if len(cells) > 1 and cells[0] == NODE_HEADING:
            return cells[1]
    return None


def _parse_sheet(
    table: ParameterTable, lines: list[list[str]], errors: list[ParseError]
) -> FloatArray:
    """Return the answers in the shape of `table.rows`, with NaN for each unanswered row."""
    rows = np.full(table.rows.shape, np.nan)
    headings = [*(name for name, _ in table.header_levels), *table.column_labels]
    header = _find_header(headings, lines)
    if header is None:
        columns = format_list(map(repr, headings), max_items=30)
        errors.append(ParseError(f"It needs the columns {columns}. Has the node changed since?"))
        return rows

    header_index, column_indices = header
    label_indices = [
        {normalise_cell(label): index for index, label in enumerate(labels)}
        for _, labels in table.header_levels
    ]
    level_sizes = [len(labels) for _, labels in table.header_levels]
    row_hashes = {cell for line in lines for cell in line if cell.startswith("#")}
    extra_headings = [
        cell
        for index, cell in enumerate(lines[header_index][: column_indices[-1]])
        if cell and index not in column_indices
    ]
    answered_rows: set[int] = set()
    for line_number, line in enumerate(lines[header_index + 1 :], header_index + 2):
        cells = [line[index] for index in column_indices]
        labels = cells[: len(level_sizes)]
        texts = cells[len(level_sizes) :]
        if not any(texts):
            continue
        try:
            row = _find_row_index(labels, label_indices, level_sizes)
            if row in answered_rows:
                rows[row] = np.nan
                message = "An earlier row is for the same case, and was left out too."
                if extra_headings:
                    message += f" The column {extra_headings[0]!r} is not a parent now."
                raise ParseError(message)
            answered_rows.add(row)
            rows[row] = _parse_row(table, row, texts, row_hashes)
        except ParseError as error:
            errors.append(ParseError(str(error), line_number))
    return rows


def _find_row_index(
    labels: list[str], label_indices: list[dict[str, int]], level_sizes: list[int]
) -> int:
    row = 0
    for label, indices, size in zip(labels, label_indices, level_sizes, strict=True):
        if label not in indices:
            raise ParseError(f"There is no row for {label!r}.")
        row = row * size + indices[label]
    return row


def _parse_row(
    table: ParameterTable, row: int, texts: list[str], row_hashes: set[str]
) -> FloatArray:
    """Parse one answer, or return NaN if the expert did not give one.

    A row whose hash is in `row_hashes` is as it was exported. It counts as agreement, unless it
    was exported unreviewed or the network's reviewed row has changed since.
    """
    parse = parse_weight if table.has_probabilities else parse_number
    current_values = table.rows[row]
    values = np.array([parse(text) if text else np.nan for text in texts])
    # A workbook keeps 15 significant digits.
    is_unchanged = np.isclose(values, current_values, rtol=1e-13, atol=0)
    row_hash = compute_row_hash(table.get_row_labels(row), values)
    is_outdated = row_hash in row_hashes and not (is_unchanged.all() or table.unreviewed_flags[row])
    if f"{row_hash}?" in row_hashes or is_outdated:
        return np.full(len(values), np.nan)
    if is_unchanged.all():
        return np.array(current_values)
    if not table.has_probabilities:
        return values

    if isinstance(table, NoisyMaxParameterTable) and all(texts):
        off_index = table.off_state_index
        if is_unchanged[off_index]:  # The off state then takes the remainder.
            texts = [*texts[:off_index], "", *texts[off_index + 1 :]]
    return _parse_probabilities(texts)


def _find_header(headings: list[str], lines: list[list[str]]) -> tuple[int, list[int]] | None:
    """Return the index of the first line that has all `headings`, and their column indices."""
    expected_cells = [normalise_cell(heading) for heading in headings]
    for line_index, line in enumerate(lines[:_MAX_HEADER_ROW]):
        # Each cell matches once, because a parent and a state may have the same name.
        unmatched_cells: list[str | None] = list(line)
        column_indices = []
        for cell in expected_cells:
            if cell not in unmatched_cells:
                break
            column_indices.append(unmatched_cells.index(cell))
            unmatched_cells[column_indices[-1]] = None
        else:
            return line_index, column_indices
    return None


def _parse_probabilities(texts: list[str]) -> FloatArray:
    """Parse a distribution. One empty cell takes the remainder, and a sum of 100 means percent."""
    values = np.array([parse_weight(text) if text else np.nan for text in texts])
    percent_values = np.array(
        [parse_weight(text, in_percent=True) if text else np.nan for text in texts]
    )
    is_empty = np.isnan(values)
    total = float(np.nansum(values))
    percent_total = float(np.nansum(percent_values))
    if total > 1 + _SUM_TOLERANCE:
        is_complete = abs(percent_total - 1) <= _SUM_TOLERANCE
        if is_complete or (is_empty.any() and percent_total <= 1 and np.nanmax(values) > 1):
            values = percent_values
            total = percent_total

    if is_empty.sum() == 1 and total <= 1:
        return np.where(is_empty, round(1 - total, 15), values)
    if abs(total - 1) > _SUM_TOLERANCE:
        raise ParseError(f"Its numbers add up to {total:.6g}, not 1.")
    if abs(total - 1) > 1e-13:
        values = values / total
    probabilities: FloatArray = np.nan_to_num(values)
    return probabilities
