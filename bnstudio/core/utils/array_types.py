"""Aliases for NumPy array types, and small array functions that several packages use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import expit, ndtr

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
type OffsetArray = NDArray[np.uint32]
type RecordArray = NDArray[Any]


def make_read_only[ArrayT: NDArray[Any]](array: ArrayT) -> ArrayT:
    """Mark `array` as read-only and return it, so that snapshots and threads can share it."""
    array.flags.writeable = False
    return array


def compute_offsets(lengths: IntArray | list[int]) -> IntArray:
    """Return the len(lengths) + 1 offsets of concatenated segments with these `lengths`.

    Segment i is `offsets[i]:offsets[i + 1]`.
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def compute_normal_mass(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Return P(lower < Z < upper) elementwise, for a standard normal variable Z.

    An interval above zero is reflected, since the difference of two values of the CDF near 1
    would lose all precision.
    """
    reflected_mass = ndtr(-lower) - ndtr(-upper)
    direct_mass = ndtr(upper) - ndtr(lower)
    return np.array(np.where(lower > 0, reflected_mass, direct_mass))


def compute_sigmoid(log_odds: FloatArray) -> FloatArray:
    """Return the logistic function 1 / (1 + exp(-log_odds)) elementwise."""
    return np.array(expit(log_odds))
