"""Bit-counting and SIMD intrinsics for kernels, as the interpreter runs them.

`llvm_intrinsics` has a function of the same name for each, which compiled kernels call instead.

A *vector* is `LANE_COUNT` floats that a kernel handles as one value, with `+` and `*`. Explicit
vectors are needed because numba vectorises only long loops, and those over the states of a Markov
chain are short. No intrinsic checks bounds, so rows must be padded to whole vectors (see `simd`).
"""

import numpy as np

from bnstudio.core.utils.array_types import FloatArray

LANE_COUNT = 8
"""The number of float64 values in a vector, which then fills one 64-byte cache line."""


def count_set_bits(word: np.uint64) -> int:
    """Return the population count of a 64-bit word."""
    return int(word).bit_count()


def count_trailing_zeros(word: np.uint64) -> int:
    """Return the index of the lowest set bit of a nonzero 64-bit word."""
    lowest_set_bit = int(word) & -int(word)
    return lowest_set_bit.bit_length() - 1


def load_vector(array: FloatArray, offset: int) -> FloatArray:
    """Read the vector at a flat `offset` of a C-contiguous array."""
    return array.flat[offset : offset + LANE_COUNT]


def store_vector(array: FloatArray, offset: int, vector: FloatArray) -> FloatArray:
    """Write `vector` at a flat `offset` of a C-contiguous array, and return it."""
    array.flat[offset : offset + LANE_COUNT] = vector
    return vector


def broadcast(value: float) -> FloatArray:
    """Return the vector with `value` in every lane."""
    return np.full(LANE_COUNT, value)


def maximum(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the lane-wise maximum. Where either is NaN, it is the lane of `second`."""
    return np.where(first > second, first, second)


def minimum(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the lane-wise minimum. Where either is NaN, it is the lane of `second`."""
    return np.where(first < second, first, second)


def reduce_sum(vector: FloatArray) -> float:
    """Return the sum of the lanes."""
    return np.float64(vector.sum())


def reduce_max(vector: FloatArray) -> float:
    """Return the largest lane."""
    return np.float64(vector.max())


def reduce_min(vector: FloatArray) -> float:
    """Return the smallest lane."""
    return np.float64(vector.min())
