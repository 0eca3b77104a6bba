"""The inner loops of propagation, which combine one row of a bucket with a factor.

`plan` defines the link records and offset maps. Here, offset(c) is the index of the factor entry
that a link maps column c of the row to. `row` is scratch space at least as wide as the bucket's
rows. Products and sums are those of the `semiring`. Nothing checks bounds.
"""

from typing import Any

import numpy as np

from bnstudio.core.inference.exact.semiring import Semiring, add_values, get_one, multiply_values
from bnstudio.core.utils.array_types import FloatArray, OffsetArray, RecordArray
from bnstudio.core.utils.jit.kernel import inline_kernel


@inline_kernel
def compute_bucket_row(
    row: FloatArray,
    bucket: Any,
    row_index: int,
    links: RecordArray,
    offset_maps: OffsetArray,
    cpts: FloatArray,
    upward: FloatArray,
    input_minima: FloatArray,
    semiring: Semiring,
) -> None:
    """Set row[c] to the product of factor[offset(c)] over the bucket's CPTs and inputs.

    An input whose entry in `input_minima` is 0 belongs to a variable without evidence. It is all
    ones, and is skipped.
    """
    width = bucket["row_width"]
    identity = get_one(semiring)
    for i in range(width):
        row[i] = identity
    for link_index in range(bucket["first_cpt_link"], bucket["first_input_link"]):
        multiply_row(row, width, cpts, links[link_index], row_index, offset_maps, semiring)
    for link_index in range(bucket["first_input_link"], bucket["output_link"]):
        if input_minima[links[link_index]["source"]]:
            multiply_row(row, width, upward, links[link_index], row_index, offset_maps, semiring)


@inline_kernel
def multiply_row(
    row: FloatArray,
    width: int,
    factor: FloatArray,
    link: Any,
    row_index: int,
    offset_maps: OffsetArray,
    semiring: Semiring,
) -> None:
    """Compute row[c] *= factor[offset(c)] for each c < `width`."""
    row_offset = offset_maps[link["row_map"] + row_index]
    run_map = link["run_map"] + row_index * link["run_map_stride"]
    run_length = link["run_length"]
    if run_length == 1:  # Each cell has an offset.
        for i in range(width):
            offset = row_offset + offset_maps[run_map + i]
            row[i] = multiply_values(row[i], factor[offset], semiring)
    elif link["run_step"]:  # Each run maps to consecutive entries.
        for run in range(width // run_length):
            offset = row_offset + offset_maps[run_map + run]
            for i in range(run_length):
                column = run * run_length + i
                row[column] = multiply_values(row[column], factor[offset + i], semiring)
    else:  # Each run maps to one entry.
        for run in range(width // run_length):
            entry = factor[row_offset + offset_maps[run_map + run]]
            for i in range(run_length):
                column = run * run_length + i
                row[column] = multiply_values(row[column], entry, semiring)


@inline_kernel
def accumulate_row(
    row: FloatArray,
    width: int,
    target: FloatArray,
    link: Any,
    row_index: int,
    offset_maps: OffsetArray,
    maximise: bool,
    semiring: Semiring,
) -> None:
    """Compute target[offset(c)] += row[c] for each c < `width`, or with `maximise` the maximum."""
    row_offset = offset_maps[link["row_map"] + row_index]
    run_map = link["run_map"] + row_index * link["run_map_stride"]
    run_length = link["run_length"]
    if run_length == 1:  # Each cell has an offset.
        for i in range(width):
            offset = row_offset + offset_maps[run_map + i]
            target[offset] = add_values(target[offset], row[i], maximise, semiring)
    elif link["run_step"]:  # Each run maps to consecutive entries.
        for run in range(width // run_length):
            offset = row_offset + offset_maps[run_map + run]
            for i in range(run_length):
                column = run * run_length + i
                target[offset + i] = add_values(target[offset + i], row[column], maximise, semiring)
    else:  # Each run maps to one entry.
        for run in range(width // run_length):
            offset = row_offset + offset_maps[run_map + run]
            total = target[offset]
            for i in range(run_length):
                total = add_values(total, row[run * run_length + i], maximise, semiring)
            target[offset] = total


@inline_kernel
def compute_cell_offset(link: Any, row_index: Any, column: Any, offset_maps: OffsetArray) -> Any:
    """Return offset(`column`). The indices are uint64, and the plan must not be compressed."""
    row_offset = offset_maps[link["row_map"] + row_index]
    run_length = link["run_length"]
    if run_length == 1:
        return row_offset + offset_maps[link["run_map"] + column]

    # The comparisons avoid a division in the first run, which is often the whole row.
    index_in_run = column if column < run_length else column % run_length
    run = np.uint64(0) if column < run_length else column // run_length
    return row_offset + offset_maps[link["run_map"] + run] + link["run_step"] * index_in_run


@inline_kernel
def find_max_row_width(buckets: RecordArray) -> Any:
    """Return the largest row width of any bucket, as a uint64."""
    max_width: Any = np.uint64(0)
    for index in range(len(buckets)):
        max_width = max(max_width, buckets[index]["row_width"])
    return max_width
