"""Operations on the rows of a CPT, and descriptions of invalid definitions.

`rows` has the shape (parent configurations, states), and `selection` is a mask of that shape.
"""

import numpy as np

from bnstudio.core.errors import DefinitionError, FormulaError, ModelError
from bnstudio.core.model.definitions.cpt import is_invalid_row_sum, normalise_rows
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import BoolArray, FloatArray
from bnstudio.core.utils.formatting import format_count


def normalise_selected_rows(rows: FloatArray, selection: BoolArray) -> FloatArray:
    """Scale each row that has a selected cell to sum to 1. A row of zeros is unchanged."""
    should_normalise = selection.any(axis=1, keepdims=True) & rows.any(axis=1, keepdims=True)
    return np.where(should_normalise, normalise_rows(rows), rows)


def make_rows_uniform(rows: FloatArray, selection: BoolArray) -> FloatArray:
    """Make each row that has a selected cell uniform."""
    return np.where(selection.any(axis=1, keepdims=True), 1 / rows.shape[1], rows)


def mark_rows_impossible(rows: FloatArray, selection: BoolArray) -> FloatArray:
    """Set each row that has a selected cell to zeros, which means that it cannot occur."""
    return np.where(selection.any(axis=1, keepdims=True), 0.0, rows)


def fill_complement(rows: FloatArray, selection: BoolArray) -> FloatArray:
    """Divide 1 minus the sum of a row's unselected cells equally among its selected cells."""
    # Rounded, so that the complement of 0.7 is 0.3 and not 0.30000000000000004.
    remainders = np.round(1 - np.where(selection, 0.0, rows).sum(axis=1), 15)
    if (remainders[selection.any(axis=1)] < -1e-12).any():
        raise ModelError("The other cells of the row already add up to more than 1.")
    cell_values = np.maximum(remainders, 0) / np.maximum(selection.sum(axis=1), 1)
    return np.where(selection, cell_values[:, None], rows)


def fill_down(rows: FloatArray, selection: BoolArray) -> FloatArray:
    """Copy the first selected cell of each column to its other selected cells."""
    return np.where(selection, rows[selection.argmax(axis=0), np.arange(rows.shape[1])], rows)


def set_state_probability(
    row: FloatArray, probability: float, edited_states: list[int]
) -> FloatArray:
    """Return `row` with `probability` for the last of `edited_states`, still summing to 1.

    The unedited states absorb the difference in proportion, and then the earliest edited ones.
    """
    new_row = np.zeros(len(row))
    remainder = 1.0
    for state in reversed(edited_states):
        requested = probability if state == edited_states[-1] else row[state]
        new_row[state] = min(requested, remainder)
        remainder = round(remainder - new_row[state], 12)

    unedited_states = [state for state in range(len(row)) if state not in edited_states]
    if unedited_states:
        new_row[unedited_states] = remainder * normalise_rows(row[unedited_states])
    else:
        new_row[edited_states[0]] += remainder
    return new_row.round(12)


def paste_block(rows: FloatArray, selection: BoolArray, block: FloatArray) -> FloatArray:
    """Paste `block` at the first selected cell. A NaN leaves its cell unchanged.

    A single number fills every selected cell, and a single row every selected row. The block is
    transposed if only then it fits, or if only then its rows sum to 1.
    """
    if block.size == 1 and selection.any():
        return np.where(selection & ~np.isnan(block), block, rows)

    top, left = map(int, np.unravel_index(selection.argmax(), rows.shape))
    state_count = rows.shape[1]
    block = _orient_block(block, len(rows) - top, state_count - left, state_count)
    if len(block) == 1 and selection.any():
        row_indices = np.flatnonzero(selection.any(axis=1))
    else:
        row_indices = top + np.arange(len(block))

    columns = slice(left, left + block.shape[1])
    new_rows = rows.copy()
    new_rows[row_indices, columns] = np.where(np.isnan(block), rows[row_indices, columns], block)
    return new_rows


def _orient_block(
    block: FloatArray, max_rows: int, max_columns: int, state_count: int
) -> FloatArray:
    """Return `block` or its transpose, whichever fits, preferring one with valid CPT rows."""
    candidates = [
        candidate
        for candidate in (block, block.T)
        if candidate.shape[0] <= max_rows and candidate.shape[1] <= max_columns
    ]
    if not candidates:
        raise ModelError(
            f"The block is {block.shape[0]:,} by {block.shape[1]:,}, and from this cell there is "
            f"room for {format_count(max_rows, 'row')} of {format_count(max_columns, 'state')}."
        )
    for candidate in candidates:
        has_all_states = candidate.shape[1] == state_count
        if has_all_states and not is_invalid_row_sum(candidate.sum(axis=1)).any():
            return candidate
    return candidates[0]


def describe_row(network: Network, name: str, row: int) -> str:
    """Return a phrase that identifies a CPT row by its parent configuration."""
    configuration = network.get_parent_configuration(name, row)
    if not configuration:
        return f"The table of {name!r}"
    condition = ", ".join(f"{parent} = {state}" for parent, state in configuration.items())
    return f"The row of {name!r} for {condition}"


def find_definition_error(network: Network, name: str) -> str:
    """Return why the definition of node `name` is invalid, or an empty string if it is valid."""
    node = network[name]
    if invalid_rows := node.definition.invalid_row_indices:
        first_row = invalid_rows[0]
        row_sum = node.cpt.row_sums[first_row]
        message = f"{describe_row(network, name, first_row)} sums to {row_sum:.6g}, not 1"
        if len(invalid_rows) > 1:
            message += f" ({format_count(len(invalid_rows), 'such row')} in all)"
        return f"{message}."
    if node.has_cpt:
        return ""
    try:
        node.definition.check_evaluation(network.get_family_domains(node))
    except FormulaError as error:
        return f"The formula of {name!r} fails at character {error.position + 1}. {error.reason}"
    except DefinitionError as error:
        return str(error)
    return ""


def find_definition_errors(network: Network) -> dict[str, str]:
    """Return the error message of each node or transition variant with an invalid definition."""
    errors = {}
    for variant in network.node_variants:
        if message := find_definition_error(network, variant.name):
            errors[variant.name] = message
    return errors


def build_definition_warnings(network: Network) -> list[str]:
    """Return a warning for each node with an invalid definition."""
    return [
        f"{message} Beliefs that depend on it are withheld until it is fixed."
        for message in find_definition_errors(network).values()
    ]
