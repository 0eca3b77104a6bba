"""Limits on input size, and the checks that enforce them before memory is allocated.

Each `check_*` function raises `LimitError` with a message that states the limit. A *cell* is one
element of a CPT, a data table or a result array.
"""

import math
from collections.abc import Iterable

from bnstudio.core.errors import LimitError

_MEGABYTE = 2**20
_GIGABYTE = 2**30
_FLOAT_BYTES = 8

# Networks.
MAX_NODES = 20_000
MAX_PARENTS = 60  # A NumPy array has at most 64 axes.
MAX_NOISY_MAX_PARENTS = 1000
MAX_CPT_CELLS = 50_000_000
MAX_NETWORK_CELLS = 200_000_000
MAX_COMPUTED_CPT_CELLS = 100_000_000

# Files and data tables.
MAX_FILE_BYTES = 256 * _MEGABYTE
MAX_DATA_BYTES = 4 * _GIGABYTE
MAX_DATA_CELLS = 200_000_000
MAX_WORKBOOK_BYTES = 512 * _MEGABYTE
MAX_WORKSHEET_CELLS = 20_000_000
MAX_CONTINUOUS_MAGNITUDE = 1e100  # Sums of squares and products of such values stay finite.

# Inference and learning.
MAX_INFERENCE_BYTES = 2 * _GIGABYTE
MAX_JOINT_STATES_PER_SLICE = 1024
MAX_UNOBSERVED_CELLS = 50_000_000
MAX_LEARNED_NODES = 2000

# Results.
MAX_PREDICTED_CELLS = 100_000_000
MAX_SAMPLED_CELLS = 50_000_000  # In memory, a continuous value takes 32 bytes.
MAX_PRINTED_CELLS = 5_000_000

# Tagging.
MAX_TAGS = 1000
MAX_TAGGER_BYTES = _GIGABYTE
MAX_K_BEST_PATHS = 1000


def check_node_count(node_count: int) -> None:
    """Check the number of nodes in a network."""
    if node_count > MAX_NODES:
        raise LimitError(
            f"A network can have {MAX_NODES:,} nodes, and this one would have {node_count:,}."
        )


def check_cpt_shape(
    name: str, shape: Iterable[int], extra_advice: str = ", or make it a noisy-MAX"
) -> None:
    """Check the cell count and the parent count of the CPT of the node `name`.

    `shape` has the state counts of the parents, then of the node. `extra_advice` is the clause
    that ends the error message; pass "" if a noisy-MAX definition would not help.
    """
    state_counts = list(shape)
    cell_count = math.prod(state_counts)
    if cell_count > MAX_CPT_CELLS:
        raise LimitError(
            f"The CPT of {name!r} would have {cell_count:,} cells, and the limit is "
            f"{MAX_CPT_CELLS:,}. Give it fewer parents or states{extra_advice}."
        )

    parent_count = len(state_counts) - 1
    if parent_count > MAX_PARENTS:
        raise LimitError(f"{name!r} would have {parent_count} parents; the limit is {MAX_PARENTS}.")


def check_noisy_max_parent_count(name: str, parent_count: int) -> None:
    """Check the number of parents of the noisy-MAX node `name`."""
    if parent_count > MAX_NOISY_MAX_PARENTS:
        raise LimitError(
            f"{name!r} would have {parent_count:,} parents; the limit is {MAX_NOISY_MAX_PARENTS:,}."
        )


def check_network_cells(cell_count: int) -> None:
    """Check the total size of the CPTs that a network stores."""
    if cell_count > MAX_NETWORK_CELLS:
        raise LimitError(
            f"The CPTs would have {cell_count:,} cells in all, and the limit is "
            f"{MAX_NETWORK_CELLS:,}."
        )


def check_computed_cpt_cells(cell_count: int) -> None:
    """Check the total size of the CPTs that are computed from other kinds of definition."""
    if cell_count > MAX_COMPUTED_CPT_CELLS:
        raise LimitError(
            f"The nodes' definitions would expand to CPTs of {cell_count:,} cells in all, and the "
            f"limit is {MAX_COMPUTED_CPT_CELLS:,}. Give the largest nodes fewer parents or states."
        )


def check_data_cells(cell_count: int) -> None:
    """Check the size of a data table, in rows times columns."""
    if cell_count > MAX_DATA_CELLS:
        raise LimitError(
            f"The data would have {cell_count:,} cells, and the limit is {MAX_DATA_CELLS:,}."
        )


def check_data_bytes(byte_count: int) -> None:
    """Check the uncompressed size of a data file."""
    if byte_count > MAX_DATA_BYTES:
        raise LimitError(f"The file holds more than the limit, {MAX_DATA_BYTES // _GIGABYTE} GB.")


def check_workbook_bytes(byte_count: int) -> None:
    """Check the uncompressed size of a workbook's archive."""
    if byte_count > MAX_WORKBOOK_BYTES:
        raise LimitError(
            f"The workbook unpacks to {byte_count:,} bytes, and the limit is "
            f"{MAX_WORKBOOK_BYTES:,}. Save it as CSV."
        )


def check_worksheet_cells(name: str, row_count: int, column_count: int) -> None:
    """Check the size of the used range of the worksheet `name`."""
    if row_count * column_count > MAX_WORKSHEET_CELLS:
        raise LimitError(
            f"The sheet {name!r} spans {row_count:,} rows and {column_count:,} columns, and the "
            f"limit is {MAX_WORKSHEET_CELLS:,} cells. Delete any stray cells, or save it as CSV."
        )


def check_loaded_worksheets(sheets: Iterable[tuple[str, int, int]]) -> None:
    """Check worksheets that are in memory together, each as (name, row count, column count)."""
    cell_count = 0
    for name, row_count, column_count in sheets:
        check_worksheet_cells(name, row_count, column_count)
        cell_count += row_count * column_count

    if cell_count > MAX_WORKSHEET_CELLS:
        raise LimitError(
            f"The sheets span {cell_count:,} cells in all, and the limit is "
            f"{MAX_WORKSHEET_CELLS:,}. Delete any stray cells, or save the sheet as CSV."
        )


def check_unobserved_cells(row_count: int, node_count: int) -> None:
    """Check the size of the state codes for `node_count` nodes that have no data column."""
    if row_count * node_count > MAX_UNOBSERVED_CELLS:
        raise LimitError(
            f"The data have {row_count:,} rows and no column for {node_count:,} nodes. The limit "
            f"on rows times such nodes is {MAX_UNOBSERVED_CELLS:,}: use at most "
            f"{MAX_UNOBSERVED_CELLS // node_count:,} rows."
        )


def check_learned_node_count(node_count: int) -> None:
    """Check the number of nodes in a structure search."""
    if node_count > MAX_LEARNED_NODES:
        raise LimitError(
            f"A structure can be learned over {MAX_LEARNED_NODES:,} nodes, not {node_count:,}."
        )


def check_gaussian_group_size(name: str, component_count: int, dimension: int) -> None:
    """Check the size of the covariance matrices of the Gaussian mixture that includes `name`.

    The mixture has a component for each configuration of its discrete parents, and `dimension`
    continuous nodes.
    """
    if component_count * dimension**2 > MAX_CPT_CELLS / 2:
        raise LimitError(
            f"Exact inference for {name!r} needs {component_count:,} Gaussians over {dimension:,} "
            "continuous nodes, which is too many."
        )


def check_state_space_size(state_count: int, dimension: int, max_lag: int) -> None:
    """Check the state space of one slice of a dynamic Bayesian network.

    It has `state_count` joint discrete states, and a continuous state of `dimension` values.
    """
    covariance_cell_count = state_count * (max_lag + 1) * dimension**2
    if state_count > MAX_JOINT_STATES_PER_SLICE or covariance_cell_count > MAX_CPT_CELLS / 4:
        raise LimitError(
            f"A slice would have {state_count:,} joint states and {dimension:,} continuous values, "
            f"and the limit is {MAX_JOINT_STATES_PER_SLICE:,} states."
        )


def check_timeline_memory(float_count: int) -> None:
    """Check the memory for the `float_count` values that a query stores over all slices."""
    byte_count = _FLOAT_BYTES * float_count
    if byte_count > MAX_INFERENCE_BYTES:
        raise LimitError(
            f"So many slices would need {math.ceil(byte_count / _MEGABYTE):,} MB, and the limit is "
            f"{MAX_INFERENCE_BYTES // _MEGABYTE:,} MB."
        )


def check_predicted_cells(row_count: int, values_per_row: int) -> None:
    """Check the size of an array of predictions."""
    if row_count * values_per_row > MAX_PREDICTED_CELLS:
        raise LimitError(
            f"The result would have {values_per_row:,} values for each of {row_count:,} rows, and "
            f"the limit is {MAX_PREDICTED_CELLS:,} in all. Use at most "
            f"{MAX_PREDICTED_CELLS // values_per_row:,} rows at a time."
        )


def check_sampled_cells(cell_count: int) -> None:
    """Check the size of a sample that is returned in memory."""
    if cell_count > MAX_SAMPLED_CELLS:
        raise LimitError(
            f"The sample would have {cell_count:,} cells, and the limit in memory is "
            f"{MAX_SAMPLED_CELLS:,}. Write it to a file with save_sample."
        )


def check_printed_cells(cell_count: int) -> None:
    """Check the size of a result that is written to standard output."""
    if cell_count > MAX_PRINTED_CELLS:
        raise LimitError(
            f"The result has {cell_count:,} values, and the limit for printing is "
            f"{MAX_PRINTED_CELLS:,}. Write it to a file with -o."
        )


def check_tagger_size(tag_count: int, attribute_count: int) -> None:
    """Check the size of a tag set, and `attribute_count`, which is tokens times templates."""
    if tag_count > MAX_TAGS:
        raise LimitError(
            f"There are {tag_count:,} different tags, and the limit is {MAX_TAGS:,}. Is that the "
            "column of tags?"
        )
    if attribute_count > MAX_DATA_CELLS:
        raise LimitError(
            f"The token count times the template count is {attribute_count:,}, and the limit is "
            f"{MAX_DATA_CELLS:,}."
        )


def check_sentence_length(token_count: int, tag_count: int) -> None:
    """Check the size of one sentence's lattice, which has a cell for each token and tag."""
    if token_count * tag_count > MAX_CPT_CELLS:
        raise LimitError(
            f"With these tags a sentence can have {MAX_CPT_CELLS // tag_count:,} tokens, and one "
            f"has about {token_count:,}. Put a blank line after each sentence."
        )
