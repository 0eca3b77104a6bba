"""Padded and aligned array layouts, for kernels that use the vector intrinsics."""

import numpy as np

from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.jit.intrinsics import LANE_COUNT
from bnstudio.core.utils.jit.kernel import inline_kernel


def pad_to_lanes(count: int) -> int:
    """Round `count` up to a multiple of `LANE_COUNT`."""
    vector_count = (count + LANE_COUNT - 1) // LANE_COUNT
    return vector_count * LANE_COUNT


@inline_kernel
def allocate_aligned(row_count: int, width: int) -> FloatArray:
    """Return an uninitialised array of shape (row_count, width) that starts on a cache line.

    If `width` is a multiple of `LANE_COUNT`, so does every row. Accessing a vector that straddles
    two cache lines takes twice as long.
    """
    size = row_count * width
    buffer = np.empty(size + LANE_COUNT)
    address = np.int64(buffer.ctypes.data)
    start = (-address // buffer.itemsize) % LANE_COUNT
    return buffer[start : start + size].reshape(row_count, width)
