"""The bucket tree of an elimination order: a junction tree with one clique for each variable.

Bucket b belongs to the b-th variable eliminated. Its *scope* is that variable, followed by the
*separator*: the variable's neighbours when it was eliminated, in elimination order. Its parent is
the bucket of the separator's first variable. A bucket with an empty separator is a root.

A bucket has a *cell* for each joint state of its scope, numbered in C order. The bucket's variable
is the slowest axis, so

    cell = state * (number of separator configurations) + separator configuration

Kernels process the cells in *rows* of equal width, each of which spans the scope's last few axes.
"""

from typing import NamedTuple

import numpy as np

from bnstudio.core.model.flat_network import FlatGraph
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.jit.kernel import inline_kernel, tiered_kernel

type TreeArrays = tuple[IntArray, IntArray, IntArray, IntArray]
"""A `BucketTree` as kernels take it: elimination order, scopes, scope lengths, cardinalities."""

MAX_SCOPE_LENGTH = 64
"""A longer scope would have more than `triangulation.MAX_ELIMINATION_CELLS` cells."""

TARGET_ROW_WIDTH = 1024
"""A row has at most this many cells, unless it would then be narrower than `_MIN_ROW_WIDTH`."""

_MIN_ROW_WIDTH = 32
_BYTES_PER_MESSAGE_ENTRY = 16  # A float64 in each of the two message buffers.
_BYTES_PER_OFFSET = 4


class BucketTree(NamedTuple):
    """The scopes and sizes of all buckets.

    Attributes
    ----------
    elimination_order
        The variable of each bucket.
    scopes
        Shape (buckets, `MAX_SCOPE_LENGTH`). The first `scope_lengths[b]` entries of row b are the
        scope of bucket b in ascending order. Each variable is given by the index of its bucket.
    scope_lengths
        The number of variables in each bucket's scope.
    cell_counts
        The number of cells in each bucket.
    required_bytes
        The memory needed for the message buffers and offset maps of a plan for this tree.
    cardinalities
        The state count of each variable, or 1 if the tree treats it as observed.
    """

    elimination_order: IntArray
    scopes: IntArray
    scope_lengths: IntArray
    cell_counts: FloatArray
    required_bytes: float
    cardinalities: IntArray

    def get_bucket_variables(self, bucket_index: int) -> IntArray:
        """Return the variables of a bucket's scope: its variable, then its separator."""
        return self.elimination_order[self.scopes[bucket_index, : self.scope_lengths[bucket_index]]]

    def get_kernel_arrays(self) -> TreeArrays:
        """Return the arrays that kernels need to assign states to the variables."""
        return self.elimination_order, self.scopes, self.scope_lengths, self.cardinalities


def build_bucket_tree(
    graph: FlatGraph, cardinalities: IntArray, elimination_order: IntArray
) -> BucketTree:
    """Build the tree of an order. A variable of cardinality 1 is in no scope but its bucket's."""
    scopes, scope_lengths, cell_counts, required_bytes = _build_scopes(
        cardinalities, graph.family_members, graph.family_offsets, elimination_order
    )
    return BucketTree(
        elimination_order, scopes, scope_lengths, cell_counts, required_bytes, cardinalities
    )


@tiered_kernel(lambda family_members: 12 * len(family_members))
def _build_scopes(
    cardinalities: IntArray, family_members: IntArray, family_offsets: IntArray, order: IntArray
) -> tuple[IntArray, IntArray, FloatArray, float]:
    """Return the `scopes`, `scope_lengths`, `cell_counts` and `required_bytes` of a `BucketTree`.

    This is variable elimination on scopes alone: each CPT, then each message, is merged into the
    bucket of its first-eliminated variable. No scope may exceed `MAX_SCOPE_LENGTH`.
    """
    bucket_count = len(order)
    variable_buckets = invert_permutation(order)
    scopes = np.empty((bucket_count, MAX_SCOPE_LENGTH), np.int64)
    lengths = np.empty(bucket_count, np.int64)
    cell_counts = np.empty(bucket_count)
    cpt_scope = np.empty(MAX_SCOPE_LENGTH, np.int64)
    link_counts = np.empty(bucket_count)
    required_bytes = 0.0
    for bucket in range(bucket_count):
        scopes[bucket, 0] = bucket
        lengths[bucket] = 1
        link_counts[bucket] = 2  # The evidence on its variable, and its outgoing message.

    for cpt in range(len(family_offsets) - 1):
        cpt_scope_length = write_cpt_scope(
            cardinalities, family_members, family_offsets, variable_buckets, cpt, cpt_scope
        )
        bucket = cpt_scope[0]
        link_counts[bucket] += 1
        for i in range(1, cpt_scope_length):
            lengths[bucket] = _insert_sorted(scopes[bucket], lengths[bucket], cpt_scope[i])

    for bucket in range(bucket_count):
        cell_counts[bucket] = 1
        for i in range(lengths[bucket]):
            cell_counts[bucket] *= cardinalities[order[scopes[bucket, i]]]
            if i > 1:
                parent = scopes[bucket, 1]
                lengths[parent] = _insert_sorted(scopes[parent], lengths[parent], scopes[bucket, i])
        if lengths[bucket] > 1:
            link_counts[scopes[bucket, 1]] += 1

        width = compute_row_width(scopes[bucket], lengths[bucket], order, cardinalities)
        cardinality = cardinalities[order[bucket]]
        required_bytes += _BYTES_PER_MESSAGE_ENTRY * cell_counts[bucket] / cardinality
        offsets_per_link = cell_counts[bucket] / width + width
        required_bytes += _BYTES_PER_OFFSET * link_counts[bucket] * offsets_per_link
    return scopes, lengths, cell_counts, required_bytes


@inline_kernel
def compute_row_width(
    scope: IntArray, scope_length: int, order: IntArray, cardinalities: IntArray
) -> int:
    """Return a bucket's row width: the product of the cardinalities of its last few variables."""
    width = 1
    for i in range(scope_length - 1, -1, -1):
        cardinality = cardinalities[order[scope[i]]]
        if width * cardinality > TARGET_ROW_WIDTH and width >= _MIN_ROW_WIDTH:
            break
        width *= cardinality
    return width


@inline_kernel
def write_cpt_scope(
    cardinalities: IntArray,
    family_members: IntArray,
    family_offsets: IntArray,
    variable_buckets: IntArray,
    cpt: int,
    scope: IntArray,
) -> int:
    """Write the buckets of a CPT's variables to `scope` in ascending order, and return their count.

    Variables of cardinality 1 are omitted. If that leaves none, the scope is the child's bucket.
    """
    length = 0
    family_end = family_offsets[cpt + 1]
    for i in range(family_offsets[cpt], family_end):
        if cardinalities[family_members[i]] > 1:
            length = _insert_sorted(scope, length, variable_buckets[family_members[i]])
    if length:
        return length
    return _insert_sorted(scope, length, variable_buckets[family_members[family_end - 1]])


@inline_kernel
def invert_permutation(permutation: IntArray) -> IntArray:
    """Return the array `inverse` for which `inverse[permutation[i]] == i`."""
    inverse = np.empty(len(permutation), np.int64)
    for i in range(len(permutation)):
        inverse[permutation[i]] = i
    return inverse


@inline_kernel
def _insert_sorted(values: IntArray, length: int, value: int) -> int:
    """Insert `value` into the sorted set `values[:length]`, and return the set's new length."""
    index = length
    while index and values[index - 1] > value:
        index -= 1
    if index and values[index - 1] == value:
        return length

    for i in range(length, index, -1):
        values[i] = values[i - 1]
    values[index] = value
    return length + 1
