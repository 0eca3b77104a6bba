"""The propagation plan: a bucket tree laid out in the flat arrays that the kernels read.

`bucket_tree` defines buckets, cells and rows. A bucket's table is never stored. Kernels compute it
one row at a time, as the product of the bucket's *factors*: some CPTs, the evidence on some
variables, and the messages of some earlier buckets. Summing the bucket's variable out of that
product gives its message.

Message buffers
---------------
A buffer has `buffer_size` floats: an entry for each state of each variable, indexed by
`FlatGraph.state_offsets`, and then each bucket's message. Propagation uses two buffers. `upward`
holds the evidence and the messages sent towards the roots. `downward` holds, at the same offsets,
the posterior marginals and the messages sent back.

Links
-----
A *link* maps a bucket's cells to the entries of one factor. Each bucket has a contiguous range of
the plan's links:

    first_cpt_link <= link < first_input_link     CPTs, in the concatenated CPT array
    first_input_link <= link < output_link        *inputs*: evidence and messages, in a buffer
    link == output_link                           the bucket's outgoing message, in a buffer

Offset maps
-----------
An offset for every cell would take more memory than the messages do. So a link divides each row
into *runs* of cells that map to consecutive entries (`run_step` 1) or all to one entry (`run_step`
0), and stores one offset for each row and one for each run. Column c of row r maps to the entry

    offset_maps[row_map + r]
    + offset_maps[run_map + r * run_map_stride + c // run_length]
    + run_step * (c % run_length)

In a plan that this module builds, a link's run map directly follows its row map, and all rows
share it (`run_map_stride` is 0). `zero_compression` builds plans with a run map for each row.
"""

from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.exact.bucket_tree import (
    MAX_SCOPE_LENGTH,
    BucketTree,
    compute_row_width,
    invert_permutation,
    write_cpt_scope,
)
from bnstudio.core.model.flat_network import FlatGraph
from bnstudio.core.utils.array_types import FloatArray, IntArray, OffsetArray, RecordArray
from bnstudio.core.utils.jit.kernel import inline_kernel, tiered_kernel


class BucketFields(NamedTuple):
    """The fields of a bucket record. `message_offset` is the start of its message in a buffer."""

    row_count: int
    row_width: int
    first_cpt_link: int
    first_input_link: int
    output_link: int
    message_offset: int
    message_size: int


class LinkFields(NamedTuple):
    """The fields of a link record.

    `source` identifies the factor. For a CPT it is the CPT's index, for evidence the variable's
    index, and for a message the number of buckets plus the index of the bucket that sends it.
    """

    source: int
    row_map: int
    run_map: int
    run_map_stride: int
    run_length: int
    run_step: int


# Unsigned, so that numba adds no check for negative indices, which would prevent vectorisation.
BUCKET_DTYPE = np.dtype([(field, np.uint64) for field in BucketFields._fields], align=True)
LINK_DTYPE = np.dtype([(field, np.uint64) for field in LinkFields._fields], align=True)

_MIN_RUN_LENGTH = 8  # Shorter runs are replaced by an offset for each cell of the row.
_MAX_CANDIDATE_BUCKETS = 100


class PropagationPlan(NamedTuple):
    """The buckets in elimination order, their links and offset maps, and the length of a buffer."""

    buckets: RecordArray
    links: RecordArray
    offset_maps: OffsetArray
    buffer_size: int

    def get_bucket(self, bucket_index: int) -> BucketFields:
        """Return a bucket's fields as Python integers."""
        return BucketFields._make(self.buckets[bucket_index].item())

    def compute_link_offsets(self, bucket_index: int, link_index: int, cells: IntArray) -> IntArray:
        """Return the offset of the factor entry that a link maps each of a bucket's `cells` to."""
        link = LinkFields._make(self.links[link_index].item())
        rows, columns = np.divmod(cells, int(self.buckets[bucket_index]["row_width"]))
        runs, indices_in_run = np.divmod(columns, link.run_length)
        offsets: IntArray = link.run_step * indices_in_run + self.offset_maps[link.row_map + rows]
        offsets += self.offset_maps[link.run_map + rows * link.run_map_stride + runs]
        return offsets


def build_propagation_plan(
    graph: FlatGraph, tree: BucketTree, fixed_states: IntArray
) -> PropagationPlan:
    """Build the plan of a bucket tree.

    `fixed_states` has the state of each variable whose cardinality in `tree` is 1, and 0 for the
    others. The links read only the CPT entries that are consistent with those states.
    """
    buckets, links, offset_maps, buffer_size = _build_plan_arrays(
        graph.cardinalities,
        graph.family_members,
        graph.family_offsets,
        graph.cpt_offsets,
        graph.state_offsets,
        tree.elimination_order,
        tree.scopes,
        tree.scope_lengths,
        tree.cell_counts,
        tree.cardinalities,
        fixed_states,
    )
    return PropagationPlan(buckets, links, offset_maps, buffer_size)


@tiered_kernel(lambda scope_lengths, cell_counts: 120 * scope_lengths.sum() + cell_counts.sum() / 4)
def _build_plan_arrays(
    graph_cardinalities: IntArray,
    family_members: IntArray,
    family_offsets: IntArray,
    cpt_offsets: IntArray,
    state_offsets: IntArray,
    order: IntArray,
    scopes: IntArray,
    scope_lengths: IntArray,
    cell_counts: FloatArray,
    cardinalities: IntArray,
    fixed_states: IntArray,
) -> tuple[RecordArray, RecordArray, OffsetArray, int]:
    """Return the fields of a `PropagationPlan`, given those of a `FlatGraph` and a `BucketTree`.

    Factors are numbered in one sequence: the CPTs, each variable's evidence, each bucket's message.
    Every offset must fit in 32 bits.
    """
    bucket_count = len(order)
    first_evidence_factor = len(family_offsets) - 1
    first_message_factor = first_evidence_factor + bucket_count
    factor_buckets = _assign_factors_to_buckets(
        cardinalities, family_members, family_offsets, order, scopes, scope_lengths, cell_counts
    )
    factor_offsets, grouped_factors = _group_indices_by_key(factor_buckets, bucket_count)

    # Size the buckets, and lay their messages out in the buffer.
    buckets = np.empty(bucket_count, BUCKET_DTYPE)
    links = np.empty(factor_offsets[bucket_count] + bucket_count, LINK_DTYPE)
    buffer_size = state_offsets[bucket_count]
    map_capacity = 0
    for index in range(bucket_count):
        bucket = buckets[index]
        row_width = compute_row_width(scopes[index], scope_lengths[index], order, cardinalities)
        row_count = int(cell_counts[index]) // row_width
        message_size = int(cell_counts[index]) // cardinalities[order[index]]
        bucket["row_count"] = row_count
        bucket["row_width"] = row_width
        bucket["message_offset"] = buffer_size
        bucket["message_size"] = message_size
        buffer_size += message_size
        link_count = factor_offsets[index + 1] - factor_offsets[index] + 1
        map_capacity += link_count * (row_count + row_width)

    # Link each bucket to its factors, and last to its outgoing message.
    offset_maps = np.empty(map_capacity, np.uint32)
    variable_strides = np.zeros(bucket_count, np.int64)
    shape = np.empty(MAX_SCOPE_LENGTH, np.int64)
    strides = np.empty(MAX_SCOPE_LENGTH, np.int64)
    link_index = 0
    map_size = 0
    for index in range(bucket_count):
        bucket = buckets[index]
        bucket["first_cpt_link"] = link_index
        bucket["first_input_link"] = link_index
        for slot in range(factor_offsets[index], factor_offsets[index + 1] + 1):
            is_output = slot == factor_offsets[index + 1]
            factor = first_message_factor + index if is_output else grouped_factors[slot]

            # Find the factor's first entry, and each variable's stride in it (0 if absent).
            for axis in range(scope_lengths[index]):
                variable_strides[order[scopes[index, axis]]] = 0
            if factor < first_evidence_factor:
                base_offset = cpt_offsets[factor]
                stride = 1
                for i in range(family_offsets[factor + 1] - 1, family_offsets[factor] - 1, -1):
                    variable = family_members[i]
                    variable_strides[variable] = stride
                    base_offset += stride * fixed_states[variable]
                    stride *= graph_cardinalities[variable]
                bucket["first_input_link"] = link_index + 1
            elif factor < first_message_factor:
                variable = factor - first_evidence_factor
                variable_strides[variable] = 1
                base_offset = state_offsets[variable] + fixed_states[variable]
            else:
                sender = factor - first_message_factor
                base_offset = np.int64(buckets[sender]["message_offset"])
                stride = 1
                for axis in range(scope_lengths[sender] - 1, 0, -1):
                    variable = order[scopes[sender, axis]]
                    variable_strides[variable] = stride
                    stride *= cardinalities[variable]

            for axis in range(scope_lengths[index]):
                variable = order[scopes[index, axis]]
                shape[axis] = cardinalities[variable]
                strides[axis] = variable_strides[variable]
            link = links[link_index]
            is_cpt = factor < first_evidence_factor
            link["source"] = factor if is_cpt else factor - first_evidence_factor
            axis_count = scope_lengths[index]
            map_size = _append_link_maps(
                link, bucket, base_offset, shape, strides, axis_count, offset_maps, map_size
            )
            link_index += 1
        bucket["output_link"] = link_index - 1
    return buckets, links, offset_maps, buffer_size


@inline_kernel
def _assign_factors_to_buckets(
    cardinalities: IntArray,
    family_members: IntArray,
    family_offsets: IntArray,
    order: IntArray,
    scopes: IntArray,
    scope_lengths: IntArray,
    cell_counts: FloatArray,
) -> IntArray:
    """Return the bucket that multiplies in each factor, or -1 for the message of a root.

    The bucket of a factor's first-eliminated variable always covers the factor's scope. A smaller
    bucket that also covers it is preferred, provided that a message goes to a later bucket than
    its sender. At most `_MAX_CANDIDATE_BUCKETS` are tried.
    """
    bucket_count = len(order)
    first_evidence_factor = len(family_offsets) - 1
    first_message_factor = first_evidence_factor + bucket_count
    variable_buckets = invert_permutation(order)

    # Build an inverted index from each variable to the buckets whose scopes contain it.
    entry_count = 0
    for length in scope_lengths:  # With `sum()`, loading this kernel would import scipy.linalg.
        entry_count += length
    entry_variables = np.empty(entry_count, np.int64)
    entry_buckets = np.empty(entry_count, np.int64)
    entry = 0
    for bucket in range(bucket_count):
        for i in range(scope_lengths[bucket]):
            entry_variables[entry] = scopes[bucket, i]
            entry_buckets[entry] = bucket
            entry += 1
    entry_offsets, grouped_entries = _group_indices_by_key(entry_variables, bucket_count)

    factor_buckets = np.empty(first_message_factor + bucket_count, np.int64)
    scope = np.empty(MAX_SCOPE_LENGTH, np.int64)
    for factor in range(len(factor_buckets)):
        sender = -1
        if factor < first_evidence_factor:
            length = write_cpt_scope(
                cardinalities, family_members, family_offsets, variable_buckets, factor, scope
            )
        elif factor < first_message_factor:
            scope[0] = variable_buckets[factor - first_evidence_factor]
            length = 1
        else:
            sender = factor - first_message_factor
            length = scope_lengths[sender] - 1
            for i in range(length):
                scope[i] = scopes[sender, i + 1]
        if length == 0:
            factor_buckets[factor] = -1
            continue

        default_bucket = scope[0]
        factor_buckets[factor] = default_bucket
        end = entry_offsets[default_bucket + 1]
        start = max(entry_offsets[default_bucket], end - _MAX_CANDIDATE_BUCKETS)
        for slot in range(start, end):
            candidate = entry_buckets[grouped_entries[slot]]
            if candidate > sender and cell_counts[candidate] < cell_counts[factor_buckets[factor]]:
                match_count = 0  # Both scopes are sorted, so one pass tests for a subset.
                for i in range(scope_lengths[candidate]):
                    if match_count < length and scopes[candidate, i] == scope[match_count]:
                        match_count += 1
                if match_count == length:
                    factor_buckets[factor] = candidate
    return factor_buckets


@inline_kernel
def _append_link_maps(
    link: RecordArray,
    bucket: RecordArray,
    base_offset: int,
    shape: IntArray,
    strides: IntArray,
    axis_count: int,
    offset_maps: OffsetArray,
    map_size: int,
) -> int:
    """Append a link's row map and run map to `offset_maps[:map_size]`, and return the new size.

    The cell with state x[a] on each axis a of the bucket maps to the factor entry
    `base_offset + sum(x[a] * strides[a])`. Sets every field of `link` except `source`.
    """
    row_width = np.int64(bucket["row_width"])
    run_step = min(strides[axis_count - 1], 1)
    first_row_axis = axis_count
    covered_cells = 1
    while covered_cells < row_width:
        first_row_axis -= 1
        covered_cells *= shape[first_row_axis]

    # A run spans the trailing axes along which the factor is contiguous, or constant.
    first_run_axis = axis_count
    run_length = 1
    while first_run_axis > first_row_axis and strides[first_run_axis - 1] == run_length * run_step:
        first_run_axis -= 1
        run_length *= shape[first_run_axis]
    if run_length < _MIN_RUN_LENGTH and run_length < row_width:
        first_run_axis = axis_count
        run_length = 1

    link["run_length"] = run_length
    link["run_step"] = run_step
    link["run_map_stride"] = 0
    link["row_map"] = map_size
    run_map = _append_offsets(offset_maps, map_size, base_offset, shape, strides, 0, first_row_axis)
    link["run_map"] = run_map
    return _append_offsets(offset_maps, run_map, 0, shape, strides, first_row_axis, first_run_axis)


@inline_kernel
def _append_offsets(
    offset_maps: OffsetArray,
    map_size: int,
    base_offset: int,
    shape: IntArray,
    strides: IntArray,
    first_axis: int,
    end_axis: int,
) -> int:
    """Append `base_offset + sum(x[a] * strides[a])` for each joint state x of a range of axes.

    The joint states are in C order. Returns the new size of `offset_maps`.
    """
    offset_maps[map_size] = base_offset
    offset_count = 1
    for axis in range(end_axis - 1, first_axis - 1, -1):
        for state in range(1, shape[axis]):
            for i in range(offset_count):
                source = np.uint64(map_size + i)
                target = source + np.uint64(state * offset_count)
                offset_maps[target] = offset_maps[source] + state * strides[axis]
        offset_count *= shape[axis]
    return map_size + offset_count


@inline_kernel
def _group_indices_by_key(keys: IntArray, key_count: int) -> tuple[IntArray, IntArray]:
    """Return `(offsets, indices)` from a stable counting sort that omits negative keys.

    `indices[offsets[k]:offsets[k + 1]]` are the indices at which `keys` equals k.
    """
    offsets = np.zeros(key_count + 2, np.int64)
    for key in keys:
        if key >= 0:
            offsets[key + 2] += 1
    for key in range(key_count):
        offsets[key + 2] += offsets[key + 1]

    # `offsets[k + 1]` is now the start of group k. Filling the group advances it to the end.
    indices = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        if keys[index] >= 0:
            indices[offsets[keys[index] + 1]] = index
            offsets[keys[index] + 1] += 1
    return offsets, indices
