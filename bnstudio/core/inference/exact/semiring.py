"""The arithmetic of propagation: sum-product in linear space, or either kind in log space.

Linear space is fast, but a product of probabilities can underflow. Log space cannot underflow,
and can maximise over variables as well as sum over them.
"""

import math
from typing import Any

import numpy as np

from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.jit.kernel import inline_kernel

type Semiring = int | None
"""None for sum-product in linear space. For log space, the index of the first maximising bucket.

So 0 is max-product and the number of buckets is sum-product. A value in between sums out the
earlier buckets and maximises over the rest, as marginal MAP requires. CPTs must be given in the
same space. Numba compiles None and int separately, so `semiring is None` costs nothing at run time.
"""

_SMALLEST_SUBNORMAL = 5e-324


@inline_kernel
def get_zero(semiring: Semiring) -> float:
    """Return the additive identity, which represents probability 0."""
    return 0.0 if semiring is None else -math.inf


@inline_kernel
def get_one(semiring: Semiring) -> float:
    """Return the multiplicative identity, which represents probability 1."""
    return 1.0 if semiring is None else 0.0


@inline_kernel
def is_maximising(bucket_index: int, semiring: Semiring) -> bool:
    """Return whether a bucket eliminates its variable by maximisation instead of summation."""
    if semiring is None:
        return False
    return bucket_index >= semiring


@inline_kernel
def multiply_values(left: float, right: float, semiring: Semiring) -> float:
    """Return the product of two values."""
    return left * right if semiring is None else left + right


@inline_kernel
def add_values(left: float, right: float, maximise: bool, semiring: Semiring) -> float:
    """Return the sum of two values or, in log space with `maximise`, their maximum."""
    if semiring is None:
        return left + right
    larger = max(left, right)
    smaller = min(left, right)
    if maximise or smaller == -math.inf:
        return larger
    return larger + math.log1p(math.exp(smaller - larger))


@inline_kernel
def clear_range(values: FloatArray, start: Any, end: Any, semiring: Semiring) -> None:
    """Set `values[start:end]` to the semiring's zero."""
    for i in range(start, end):
        values[i] = get_zero(semiring)


@inline_kernel
def rescale_range(
    values: FloatArray, start: Any, end: Any, semiring: Semiring
) -> tuple[float, float]:
    """Divide `values[start:end]` by its maximum, in the semiring's arithmetic.

    Returns that maximum, and the smallest positive entry after scaling (always 1.0 in log space).
    If the maximum is the semiring's zero, the scaled values are undefined.
    """
    if semiring is not None:
        maximum = -math.inf
        for i in range(start, end):
            maximum = max(maximum, values[i])
        for i in range(start, end):
            values[i] -= maximum
        return maximum, 1.0

    # Non-negative floats are ordered like their bit patterns, and only integer minima and maxima
    # vectorise. Subtracting 1 wraps a zero to the largest integer, so the minimum ignores it.
    bits = values.view(np.uint64)
    lowest_bit = np.uint64(1)
    max_bits = np.uint64(0)
    min_bits = ~np.uint64(0)
    for i in range(start, end):
        max_bits = max(max_bits, bits[i])
        min_bits = min(min_bits, bits[i] - lowest_bit)

    maximum = np.uint64(max_bits).view(np.float64)
    for i in range(start, end):
        values[i] /= maximum
    min_positive = np.uint64(min_bits + lowest_bit).view(np.float64)
    return maximum, max(min_positive / maximum, _SMALLEST_SUBNORMAL)
