"""Zero compression: a plan that skips the cells of prior probability 0.

In a compressed plan, a bucket is a list of its possible cells. Its CPTs are multiplied into one
table with an entry for each such cell, and each of its other links has an offset for each cell.
The plan is valid for any evidence, but only for the CPTs from which it was built.
"""

import math
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.exact.bucket_tree import TARGET_ROW_WIDTH
from bnstudio.core.inference.exact.plan import (
    BUCKET_DTYPE,
    LINK_DTYPE,
    BucketFields,
    LinkFields,
    PropagationPlan,
)
from bnstudio.core.inference.exact.propagation_kernels import compute_bucket_support
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray, IntArray


class BoundPlan(NamedTuple):
    """A plan, the concatenated CPTs that it reads, and lower bounds on their positive entries."""

    plan: PropagationPlan
    cpts: FloatArray
    cpt_minima: FloatArray


def compress_plan(
    flat_network: FlatNetwork,
    plan: PropagationPlan,
    upward: FloatArray,
    downward: FloatArray,
    max_offset_count: float,
) -> BoundPlan | None:
    """Return the compressed form of `plan`, or None if it would be too large.

    Parameters
    ----------
    upward, downward
        The message buffers after a propagation of `plan` in log space, without evidence.
    max_offset_count
        The limit on the number of possible cells, each counted once for each link of its
        compressed bucket.
    """
    supports = _find_supports(flat_network, plan, upward, downward, max_offset_count)
    if supports is None:
        return None

    # The buffers shrink too: each retained entry moves to its rank among the retained entries.
    is_retained = downward[: plan.buffer_size] > -np.inf
    is_retained[: flat_network.graph.state_offsets[-1]] = True
    new_offsets = np.concatenate([[0], np.cumsum(is_retained, dtype=np.uint32)])

    builder = _CompressedPlanBuilder()
    for bucket_index, cells in enumerate(supports):
        bucket = plan.get_bucket(bucket_index)
        cpt_product = np.ones(len(cells))
        cpt_minimum = 1.0
        for link_index in range(bucket.first_cpt_link, bucket.first_input_link):
            offsets = plan.compute_link_offsets(bucket_index, link_index, cells)
            cpt_product *= flat_network.cpts[offsets]
            cpt_minimum *= flat_network.min_positive_entries[plan.links[link_index]["source"]]

        buffer_links = []
        for link_index in range(bucket.first_input_link, bucket.output_link + 1):
            offsets = plan.compute_link_offsets(bucket_index, link_index, cells)
            buffer_links.append((plan.links[link_index]["source"], new_offsets[offsets]))

        message_offset = new_offsets[bucket.message_offset]
        message_size = new_offsets[bucket.message_offset + bucket.message_size] - message_offset
        builder.add_bucket(cpt_product, cpt_minimum, buffer_links, message_offset, message_size)
    return builder.build_plan(buffer_size=int(new_offsets[-1]))


def _find_supports(
    flat_network: FlatNetwork,
    plan: PropagationPlan,
    upward: FloatArray,
    downward: FloatArray,
    max_offset_count: float,
) -> list[IntArray] | None:
    """Return each bucket's possible cells, or None as soon as they exceed `max_offset_count`."""
    supports = []
    offset_count = 0
    for bucket in plan.buckets:
        is_possible = compute_bucket_support(
            bucket, plan.links, plan.offset_maps, flat_network.log_cpts, upward, downward
        )
        input_count = int(bucket["output_link"] - bucket["first_input_link"])
        link_count = input_count + 2  # With the merged CPT and the output.
        offset_count += int(np.count_nonzero(is_possible)) * link_count
        if offset_count > max_offset_count:
            return None
        supports.append(np.flatnonzero(is_possible))
    return supports


class _CompressedPlanBuilder:
    """The arrays of a compressed plan, accumulated one bucket at a time."""

    def __init__(self) -> None:
        self._buckets: list[BucketFields] = []
        self._links: list[LinkFields] = []
        self._offset_maps: list[IntArray] = []
        self._cpts: list[FloatArray] = []
        self._cpt_minima: list[float] = []
        self._offset_count = 0
        self._cpt_entry_count = 0

    def add_bucket(
        self,
        cpt_product: FloatArray,
        cpt_minimum: float,
        buffer_links: list[tuple[int, IntArray]],
        message_offset: int,
        message_size: int,
    ) -> None:
        """Append a bucket that has a cell for each entry of `cpt_product`.

        `buffer_links` has the source, and each cell's buffer offset, for each input and then for
        the output. The cells are split into rows of equal width, padded with cells of value 0.
        """
        cell_count = len(cpt_product)
        row_count = math.ceil(cell_count / TARGET_ROW_WIDTH)
        row_width = math.ceil(cell_count / row_count)
        padding = row_count * row_width - cell_count
        first_link = len(self._links)

        # Each row is a single run of consecutive entries of the merged CPT.
        row_map = self._append_map(self._cpt_entry_count + row_width * np.arange(row_count))
        zero_map = self._append_map(np.zeros(row_count, np.int64))
        cpt_index = len(self._buckets)
        self._links.append(
            LinkFields(
                cpt_index, row_map, zero_map, run_map_stride=0, run_length=row_width, run_step=1
            )
        )
        self._cpts += [cpt_product, np.zeros(padding)]
        self._cpt_minima.append(cpt_minimum)
        self._cpt_entry_count += row_count * row_width

        # In the other links each cell is a run. Padding cells repeat a valid offset.
        for source, offsets in buffer_links:
            padded_offsets = np.concatenate([offsets, offsets[:1].repeat(padding)])
            run_map = self._append_map(padded_offsets)
            self._links.append(
                LinkFields(
                    source, zero_map, run_map, run_map_stride=row_width, run_length=1, run_step=0
                )
            )

        bucket = BucketFields(
            row_count=row_count,
            row_width=row_width,
            first_cpt_link=first_link,
            first_input_link=first_link + 1,
            output_link=len(self._links) - 1,
            message_offset=message_offset,
            message_size=message_size,
        )
        self._buckets.append(bucket)

    def build_plan(self, buffer_size: int) -> BoundPlan:
        """Return the plan of the buckets added so far, bound to their merged CPTs."""
        buckets = np.array(self._buckets, BUCKET_DTYPE)
        links = np.array(self._links, LINK_DTYPE)
        plan = PropagationPlan(buckets, links, np.concatenate(self._offset_maps), buffer_size)
        return BoundPlan(plan, np.concatenate(self._cpts), np.array(self._cpt_minima))

    def _append_map(self, offsets: IntArray) -> int:
        """Append an offset map, and return the index of its first entry."""
        start = self._offset_count
        self._offset_maps.append(offsets.astype(np.uint32))
        self._offset_count += len(offsets)
        return start
